package bigquery

import (
	"context"
	"database/sql"
	"maps"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
)

var errShutDown = fault.Backend.Errorf("The sandbox stopped before the job finished. Retrying the job may solve the problem.")

// Server is a local BigQuery.
type Server struct {
	opts   Options
	db     *sql.DB
	routes *http.ServeMux
	jobs   jobRegistry
	quotas quotas

	// head is the committed catalog. commitMu keeps it in step with DuckDB's own snapshots.
	head     atomic.Pointer[catalog]
	commitMu sync.RWMutex
	// writer is a lock that a context can stop waiting for. Its holder alone changes tables.
	writer chan struct{}

	storageViewOff atomic.Bool

	life     context.Context
	shutDown context.CancelCauseFunc
	busy     sync.WaitGroup

	mu    sync.Mutex // guards stats, and orders busy.Add before Close
	stats Stats
}

// Open starts a server on the state in opts.Dir, which no other server may be using.
func Open(opts Options) (*Server, error) {
	if opts.Now == nil {
		opts.Now = time.Now
	}
	if opts.Objects == nil {
		opts.Objects = noObjects{}
	}
	db, head, err := openStore(opts.Dir)
	if err != nil {
		return nil, err
	}
	s := &Server{opts: opts, db: db, writer: make(chan struct{}, 1), stats: Stats{Jobs: map[string]int{}, Labelled: map[string]int{}}}
	s.quotas = quotas{enforced: opts.EnforceQuotas, now: opts.Now}
	s.head.Store(head)
	s.life, s.shutDown = context.WithCancelCause(context.Background())
	s.routes = s.newRoutes()
	return s, nil
}

type noObjects struct{}

func (noObjects) Location(string) (string, bool) { return "", false }
func (noObjects) List(_, _ string) []Object      { return nil }

// Close stops the server. Unfinished jobs end as backendError, and what they had not committed is lost.
func (s *Server) Close() error {
	s.mu.Lock()
	s.shutDown(errShutDown)
	s.mu.Unlock()
	s.busy.Wait()
	return s.db.Close()
}

// enter registers work that Close must wait for. The context ends when the server closes.
func (s *Server) enter(parent context.Context) (ctx context.Context, leave func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return nil, nil, errShutDown
	}
	s.busy.Add(1)
	ctx, cancel := context.WithCancelCause(parent)
	detach := context.AfterFunc(s.life, func() { cancel(errShutDown) })
	return ctx, func() { detach(); cancel(nil); s.busy.Done() }, nil
}

// Stats reports what the server has done since it was opened.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := s.stats
	stats.Jobs, stats.Labelled = maps.Clone(stats.Jobs), maps.Clone(stats.Labelled)
	return stats
}

func (s *Server) count(change func(*Stats)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.stats)
}

func (s *Server) countRefusal(failure *fault.Error) {
	if failure.Reason == fault.RateLimitExceeded || failure.Reason == fault.QuotaExceeded || failure.Reason == fault.ResourcesExceeded {
		s.count(func(stats *Stats) { stats.QuotaRefusals++ })
	}
}

func (s *Server) nowMillis() int64 { return s.opts.Now().UnixMilli() }
