// Package transfer serves the Data Transfer Service's dataset copy for the local sandbox.
//
// It starts no run on a schedule: every run comes from startManualRuns.
package transfer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	bq "google.golang.org/api/bigquery/v2"
	dts "google.golang.org/api/bigquerydatatransfer/v1"
)

const (
	stateFile   = "transfer.json"
	stateFormat = 1
	maxPageSize = 1000
)

// Warehouse is the BigQuery that runs copy within. A *bigquery.Server is one.
type Warehouse interface {
	Dataset(ctx context.Context, project, name string) (*bq.Dataset, []*bq.Table, error)
	CopyTable(ctx context.Context, from, to *bq.TableReference) error
}

// Options configures a Server.
type Options struct {
	// Dir holds the persistent state. Empty means in memory.
	Dir       string
	Warehouse Warehouse
	// Now is the sandbox's clock.
	Now func() time.Time
	// RunLatency is how long a run is active, on Now. Its tables are copied when it ends.
	RunLatency time.Duration
	// PageSize caps the items of a list reply. Zero means Google's 1,000.
	PageSize int
	// FailRun is asked before a run copies anything. An error fails the run with that text.
	// It must not call the Server.
	FailRun func(run *dts.TransferRun) error
}

// Server is a local Data Transfer Service. Time passes for its runs whenever it is called.
type Server struct {
	opts   Options
	routes *http.ServeMux

	mu      sync.Mutex
	state   state
	unsaved bool
}

type state struct {
	Format  int       `json:"format"`
	Configs []*config `json:"configs"`
}

// config is a transfer configuration and its history.
type config struct {
	Resource *dts.TransferConfig `json:"resource"`
	// Runs are in the order they were requested.
	Runs []*run `json:"runs,omitempty"`
	// Copied has, by table ID, the last-modified time of each source table when it was last copied.
	Copied map[string]uint64 `json:"copied,omitempty"`
}

// Open starts a server on the state in opts.Dir. It needs no closing.
func Open(opts Options) (*Server, error) {
	if opts.Warehouse == nil {
		return nil, errors.New("the transfer sandbox needs a Warehouse to copy within")
	}
	if opts.Now == nil {
		opts.Now = time.Now
	}
	opts.PageSize = cmp.Or(opts.PageSize, maxPageSize)
	s := &Server{opts: opts, state: state{Format: stateFormat}}
	s.routes = s.newRoutes()
	if opts.Dir == "" {
		return s, nil
	}
	path := filepath.Join(opts.Dir, stateFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return s, os.MkdirAll(opts.Dir, 0o750)
	}
	if err == nil {
		err = json.Unmarshal(text, &s.state)
	}
	if err == nil && s.state.Format != stateFormat {
		err = fmt.Errorf("it has format %d and this program reads format %d", s.state.Format, stateFormat)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w; delete the file to forget the sandbox's past copies", path, err)
	}
	return s, nil
}

// Advance starts and ends the runs that are due. Every REST call does so too; call it after
// moving the clock to have the tables copied without one.
func (s *Server) Advance(ctx context.Context) error {
	return s.update(ctx, func() error { return nil })
}

// update calls change with the runs up to date, and saves the state.
func (s *Server) update(ctx context.Context, change func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A run belongs to the service, not to the call that happens to notice it is due.
	ctx = context.WithoutCancel(ctx)
	s.advance(ctx)
	err := change()
	s.advance(ctx)
	return cmp.Or(err, s.save())
}

func (s *Server) save() error {
	if !s.unsaved || s.opts.Dir == "" {
		return nil
	}
	text, err := json.Marshal(s.state)
	if err != nil {
		return err
	}
	// The rename keeps the old state whole if the process dies while writing.
	path := filepath.Join(s.opts.Dir, stateFile)
	err = os.WriteFile(path+".new", text, 0o600)
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	s.unsaved = err != nil
	return err
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }
