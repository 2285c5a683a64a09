package merge_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
)

// watched is a pipeline whose test sees the SQL of each job that Freshet submits, and can fail the job.
type watched struct {
	*pipelinetest.Pipeline
	sqlByJob sync.Map
	onSubmit atomic.Pointer[func(sql string)]
	verdict  atomic.Pointer[func(sql string) *bq.ErrorProto]
}

func watch(t *testing.T, settings string) *watched {
	t.Parallel()
	w := &watched{}
	w.Pipeline = pipelinetest.New(t, pipeline(settings), pipelinetest.Options{Transport: onEachJob(w.see), BeforeCommit: w.beforeCommit})
	return w
}

// onEachJob returns a transport that shows each job to see before it is submitted. A request whose context then has ended is not sent.
func onEachJob(see func(bq.Job)) func(http.RoundTripper) http.RoundTripper {
	return func(next http.RoundTripper) http.RoundTripper {
		return transportFunc(func(request *http.Request) (*http.Response, error) {
			if request.Method != http.MethodPost || !strings.HasSuffix(request.URL.Path, "/jobs") {
				return next.RoundTrip(request)
			}
			body, err := io.ReadAll(request.Body)
			var job bq.Job
			if err := errors.Join(err, json.Unmarshal(body, &job)); err != nil {
				return nil, err
			}
			if see(job); request.Context().Err() != nil {
				return nil, request.Context().Err()
			}
			request.Body = io.NopCloser(bytes.NewReader(body))
			return next.RoundTrip(request)
		})
	}
}

func (w *watched) see(job bq.Job) {
	sql := job.Configuration.Query.Query
	w.sqlByJob.Store(job.JobReference.JobId, sql)
	if hook := w.onSubmit.Load(); hook != nil && !job.Configuration.DryRun {
		(*hook)(sql)
	}
}

func (w *watched) beforeCommit(id string) *bq.ErrorProto {
	sql, known := w.sqlByJob.Load(id)
	if verdict := w.verdict.Load(); known && verdict != nil {
		return (*verdict)(sql.(string))
	}
	return nil
}

// beforeEachJob calls the hook with the SQL of each job that the work submits.
func (w *watched) beforeEachJob(hook func(sql string), work func()) {
	w.onSubmit.Store(&hook)
	defer w.onSubmit.Store(nil)
	work()
}

// fail fails the next jobs whose SQL has the text. It returns a function that ends the fault, and says how many have failed.
func (w *watched) fail(text string, times int32, reason, message string) (mend func() int32) {
	var seen atomic.Int32
	w.verdict.Store(new(func(sql string) *bq.ErrorProto {
		if strings.Contains(sql, text) && seen.Add(1) <= times {
			return &bq.ErrorProto{Reason: reason, Message: message}
		}
		return nil
	}))
	return func() int32 {
		w.verdict.Store(nil)
		return min(seen.Load(), times)
	}
}

// killBefore ends the command as it is about to submit a job whose SQL has the text.
func (w *watched) killBefore(t *testing.T, text string, command func(context.Context) error) {
	t.Helper()
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	w.beforeEachJob(func(sql string) {
		if strings.Contains(sql, text) {
			kill()
		}
	}, func() { wantError(t, command(ctx), "context canceled") })
}

// lakeMerge is how a statement that writes the source's table begins.
const lakeMerge = "MERGE `sandbox.lake.s` "
