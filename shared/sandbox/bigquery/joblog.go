package bigquery

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	bq "google.golang.org/api/bigquery/v2"
)

// maxRecentJobs is how many finished jobs stay in memory. All stay in the job log for good.
const maxRecentJobs = 256

// jobRecord is a job as of one moment.
type jobRecord struct {
	Job    *bq.Job `json:"job"`
	Result result  `json:"result"`
	// Sequence orders jobs by creation, whatever the sandbox's clock does.
	Sequence int64 `json:"sequence"`
}

func jobKey(ref *bq.JobReference) string { return ref.ProjectId + ":" + ref.Location + "." + ref.JobId }

// job is a job that is running, or was looked up.
type job struct {
	record atomic.Pointer[jobRecord]
	done   chan struct{}
	cancel context.CancelCauseFunc
}

func finishedJob(record *jobRecord) *job {
	j := &job{done: make(chan struct{}), cancel: func(error) {}}
	j.record.Store(record)
	close(j.done)
	return j
}

// wait returns the job once it is done, or as it is when patience runs out.
func (j *job) wait(ctx context.Context, patience time.Duration) *jobRecord {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case <-j.done:
	case <-ctx.Done():
	}
	return j.record.Load()
}

type jobRegistry struct {
	mu       sync.Mutex
	inMemory map[string]*job
	recent   []string
	// submitted has the key of each job since the server started.
	submitted map[string]bool
	sequence  atomic.Int64
}

// nextSequence follows the real clock, so that it needs nothing from earlier runs.
func (r *jobRegistry) nextSequence() int64 {
	for {
		last := r.sequence.Load()
		if next := max(last+1, time.Now().UnixMicro()); r.sequence.CompareAndSwap(last, next) {
			return next
		}
	}
}

// isTaken reports whether a job has the key. Only a log on disk can have one from before this server. The caller holds s.jobs.mu.
func (s *Server) isTaken(ctx context.Context, key string) (bool, error) {
	if s.opts.Dir == "" {
		return s.jobs.submitted[key], nil
	}
	existing, err := s.findJob(ctx, key)
	return existing != nil, err
}

// findJob returns nil if there is no such job. The caller holds s.jobs.mu.
func (s *Server) findJob(ctx context.Context, key string) (*job, error) {
	if j := s.jobs.inMemory[key]; j != nil {
		return j, nil
	}
	var text []byte
	err := s.db.QueryRowContext(ctx, `SELECT record FROM job_log WHERE key = ? ORDER BY final DESC LIMIT 1`, key).Scan(&text)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	record, err := decode[jobRecord](text)
	return finishedJob(record), err
}

// finish publishes a job's last record.
func (r *jobRegistry) finish(j *job, record *jobRecord) {
	r.mu.Lock()
	defer r.mu.Unlock()
	j.record.Store(record)
	close(j.done)
	for len(r.recent) >= maxRecentJobs {
		delete(r.inMemory, r.recent[0])
		r.recent = r.recent[1:]
	}
	r.recent = append(r.recent, jobKey(record.Job.JobReference))
}

// saveJob appends to the job log. A record that is not final stands in for a script that gets no further.
func saveJob(ctx context.Context, conn *sql.Conn, record jobRecord, final bool) error {
	if record.Result.spool != nil {
		record.Result = result{Expired: true}
	}
	text, err := json.Marshal(record)
	if err != nil {
		return err
	}
	ref, statistics := record.Job.JobReference, record.Job.Statistics
	_, err = conn.ExecContext(ctx, `INSERT INTO job_log VALUES (?, ?, ?, ?, ?, ?, ?)`,
		jobKey(ref), final, ref.ProjectId, statistics.ParentJobId, record.Sequence, statistics.CreationTime, string(text))
	return err
}
