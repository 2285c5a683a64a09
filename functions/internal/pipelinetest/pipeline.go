// Package pipelinetest runs a pipeline for a test: the real functions under the Functions
// Framework, with Google's clients, against a sandbox of the test's own.
package pipelinetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/googleapis/gax-go/v2/callctx"
	bq "google.golang.org/api/bigquery/v2"
	"google.golang.org/api/iterator"

	"github.com/freshet-data/freshet/functions/internal/host"
	"github.com/freshet-data/freshet/functions/internal/target"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/event"
	"github.com/freshet-data/freshet/shared/sandbox"
	"github.com/freshet-data/freshet/shared/sandbox/gcs"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Start is where the clock of a pipeline starts.
var Start = time.Date(2026, time.October, 11, 6, 0, 0, 0, time.UTC)

// Options adjust a pipeline. The zero value is an ordinary one.
type Options struct {
	// Files are written beside the configuration.
	Files map[string]string
	// Variables are the functions' environment.
	Variables map[string]string
	// Transport wraps the REST calls that the functions and Env make.
	Transport func(http.RoundTripper) http.RoundTripper
	// Unrouted leaves the triggers out, so that the test delivers every event itself.
	Unrouted      bool
	EnforceQuotas bool
	BeforeCommit  func(jobID string) *bq.ErrorProto
}

// Pipeline is a running pipeline. Its methods fail the test on any error.
type Pipeline struct {
	Sandbox   *sandbox.Sandbox
	Functions host.Functions
	// Dir holds freshet.yaml.
	Dir string

	t       testing.TB
	options Options
	env     atomic.Pointer[cloud.Env]
	// direct bypasses Options.Transport.
	direct *cloud.Env
	log    syncBuffer
}

// New starts a pipeline from the text of a freshet.yaml.
func New(t testing.TB, configuration string, options Options) *Pipeline {
	t.Helper()
	p := &Pipeline{Dir: t.TempDir(), t: t, options: options}
	for name, content := range options.Files {
		p.WriteFile(name, content)
	}
	cfg := p.load(configuration)
	var err error
	p.Sandbox, err = sandbox.Start(sandbox.Options{
		Dir: filepath.Join(p.Dir, ".freshet"), Config: cfg, Now: Start, Ephemeral: true,
		EnforceQuotas: options.EnforceQuotas, BeforeCommit: options.BeforeCommit,
	})
	p.Must(err)
	t.Cleanup(func() {
		if err := p.Sandbox.Close(); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			t.Logf("the functions' log ends:\n%s", p.Log()[max(0, len(p.Log())-4000):])
		}
	})

	p.direct = p.connect(cfg, nil)
	p.env.Store(p.connect(cfg, options.Transport))
	p.Functions, err = host.Serve(target.Instance{
		Connect: func(context.Context) (*cloud.Env, error) { return p.Env(), nil }, Log: p.Env().Log, Getenv: p.getenv,
	})
	p.Must(err)
	t.Cleanup(p.Functions.Close)
	if !options.Unrouted {
		p.Sandbox.Route(p.Functions.URL(target.Ingest), p.Functions.URL(target.Merge))
	}
	return p
}

func (p *Pipeline) connect(cfg *config.Config, wrap func(http.RoundTripper) http.RoundTripper) *cloud.Env {
	endpoints := p.Sandbox.Endpoints()
	endpoints.Transport = transportTo(p.t, p.Sandbox.Mux)
	if wrap != nil {
		endpoints.Transport = wrap(endpoints.Transport)
	}
	env, err := cloud.Connect(p.t.Context(), cfg, endpoints, cloud.NewLogger(&p.log))
	p.Must(err)
	env.Now = p.Sandbox.Clock.Now
	p.t.Cleanup(func() { _ = env.Close() })
	return env
}

func (p *Pipeline) getenv(name string) string { return p.options.Variables[name] }

func (p *Pipeline) load(configuration string) *config.Config {
	p.t.Helper()
	p.WriteFile("freshet.yaml", configuration)
	cfg, err := config.Load(filepath.Join(p.Dir, "freshet.yaml"), config.Options{Getenv: p.getenv, Sandbox: true})
	p.Must(err)
	return cfg
}

// Must fails the test on an error.
func (p *Pipeline) Must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// WriteFile writes a file beside the configuration.
func (p *Pipeline) WriteFile(name, content string) {
	path := filepath.Join(p.Dir, name)
	p.Must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)))
}

// Env is the environment that the functions run in.
func (p *Pipeline) Env() *cloud.Env { return p.env.Load() }

// Configure deploys another configuration to the running pipeline.
func (p *Pipeline) Configure(configuration string) {
	p.t.Helper()
	env := *p.Env()
	env.Config = p.load(configuration)
	p.Must(p.Sandbox.Provision(env.Config))
	p.env.Store(&env)
}

// Advance moves the clock forward.
func (p *Pipeline) Advance(by time.Duration) { p.Sandbox.Clock.Set(p.Sandbox.Clock.Now().Add(by)) }

// Put uploads an object and waits until the pipeline is idle.
func (p *Pipeline) Put(name, content string) gcs.Object {
	p.t.Helper()
	object := p.Upload(p.t.Context(), name, strings.NewReader(content))
	p.Idle()
	return object
}

// PutQuietly uploads an object whose event is lost.
func (p *Pipeline) PutQuietly(name, content string) gcs.Object {
	p.t.Helper()
	return p.Upload(callctx.SetHeaders(p.t.Context(), gcs.NoEventHeader, "1"), name, strings.NewReader(content))
}

// Upload writes an object to the landing bucket, without waiting for the pipeline.
func (p *Pipeline) Upload(ctx context.Context, name string, content io.Reader) gcs.Object {
	p.t.Helper()
	writer := p.direct.Storage.Bucket(p.Env().Config.Bucket).Object(name).NewWriter(ctx)
	writer.ChunkSize = 0
	_, err := io.Copy(writer, content)
	p.Must(errors.Join(err, writer.Close()))
	attrs := writer.Attrs()
	return gcs.Object{Bucket: attrs.Bucket, Name: name, Generation: attrs.Generation, Size: attrs.Size, CRC32C: attrs.CRC32C, Created: attrs.Created}
}

// Remove deletes a landed object.
func (p *Pipeline) Remove(name string) {
	p.t.Helper()
	p.Must(p.direct.Storage.Bucket(p.Env().Config.Bucket).Object(name).Delete(p.t.Context()))
}

// Idle waits until every event is acknowledged.
func (p *Pipeline) Idle() {
	p.t.Helper()
	p.Must(p.Sandbox.Idle(p.t.Context()))
}

// Sweep does what Cloud Scheduler does for the sweep, and waits for the result.
func (p *Pipeline) Sweep() {
	p.t.Helper()
	p.Must(event.Trigger{Sweep: true}.Publish(p.t.Context(), p.Env()))
	p.Idle()
}

// Jobs counts the BigQuery jobs so far, apart from those by which sweeps catch up the table of loads.
func (p *Pipeline) Jobs() int {
	return p.AllJobs() - p.Sandbox.BigQuery.Stats().Labelled["freshet_task=loads"]
}

// AllJobs counts those too.
func (p *Pipeline) AllJobs() int {
	total := 0
	for _, count := range p.Sandbox.BigQuery.Stats().Jobs {
		total += count
	}
	return total
}

// Query runs GoogleSQL and returns each row as its values joined by spaces, with NULL as "NULL".
func (p *Pipeline) Query(sql string) []string {
	p.t.Helper()
	rows, err := p.TryQuery(sql)
	if err != nil {
		p.t.Fatalf("%s: %v", sql, err)
	}
	return rows
}

// TryQuery is Query for a statement that may fail.
func (p *Pipeline) TryQuery(sql string) ([]string, error) { return Query(p.t.Context(), p.direct, sql) }

// Query is Pipeline.TryQuery in any environment.
func Query(ctx context.Context, env *cloud.Env, sql string) ([]string, error) {
	found, err := warehouse.New(env).Read(ctx, warehouse.Job{SQL: sql, Task: "test"})
	var rows []string
	for err == nil {
		var values []bigquery.Value
		err = found.Next(&values)
		if err == nil {
			cells := make([]string, len(values))
			for i, value := range values {
				cells[i] = fmt.Sprint(value)
				if value == nil {
					cells[i] = "NULL"
				}
			}
			rows = append(rows, strings.Join(cells, " "))
		}
	}
	if errors.Is(err, iterator.Done) {
		err = nil
	}
	return rows, err
}

// Expect checks a query's rows, written as Query returns them.
func (p *Pipeline) Expect(sql string, want ...string) {
	p.t.Helper()
	if diff := cmp.Diff(want, p.Query(sql), cmpopts.EquateEmpty()); diff != "" {
		p.t.Errorf("%s (-want +got):\n%s", sql, diff)
	}
}

// Log returns what the functions have logged.
func (p *Pipeline) Log() string { return p.log.String() }

type syncBuffer struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (b *syncBuffer) Write(data []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.Write(data)
}

func (b *syncBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.String()
}
