//go:build cgo

package merge_test

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/event"
	"github.com/freshet-data/freshet/shared/mart"
)

// A script that appends shows every build, and so any that ran twice or out of turn.
const journalMart = "marts:\n  journal: {kind: script, sql: journal.sql}\n"

var journalFiles = map[string]string{"journal.sql": `CREATE TABLE IF NOT EXISTS ${self()} (amount INT64);
	INSERT ${self()} SELECT SUM(amount) FROM ${ref("sales")}`}

const journalRows = "SELECT amount FROM mart.journal ORDER BY amount"

// mergeOnly merges a sale of 1 as a function would that then dies before it builds.
func (r *martRig) mergeOnly(id string) {
	r.PutQuietly(r.file(id, "1"))
	r.Must(merge.New(r.Env(), r.Env().Config.Sources["sales"]).Sync(r.t.Context()))
}

type martHookKey struct{}

// beforeCalls has hook run ahead of each REST call that is made under the context it returns.
func beforeCalls(ctx context.Context, hook func()) context.Context {
	return context.WithValue(ctx, martHookKey{}, hook)
}

type martHookTransport struct{ http.RoundTripper }

func (h martHookTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if hook, ok := request.Context().Value(martHookKey{}).(func()); ok {
		hook()
	}
	return h.RoundTripper.RoundTrip(request)
}

var martHooks = pipelinetest.Options{Transport: func(next http.RoundTripper) http.RoundTripper { return martHookTransport{next} }}

func TestMartSweepMakesGoodACrashAfterTheMerge(t *testing.T) {
	r := newMartRig(t, journalMart, journalFiles)
	r.sell("1", "1")
	r.Advance(time.Hour)
	first := r.Env().Now()
	for id := 2; id <= 5; id++ {
		r.mergeOnly(strconv.Itoa(id))
		r.Advance(time.Hour)
	}
	if lag := r.standing("journal").BehindSince.Sub(first); lag < 0 || lag > 30*time.Minute {
		t.Errorf("the mart is behind since %s after the first change that it lacks", lag)
	}
	r.Sweep()
	r.Expect(journalRows, "1", "5")
}

// interruptEachCall makes the journal due, and runs a builder with interrupt ahead of its nth call,
// for each n in turn. Each time, what follows must bring the journal up to date with exactly one entry.
func interruptEachCall(t *testing.T, interrupt func(r *martRig, die context.CancelFunc), follow func(r *martRig)) {
	const constant = "marts: {journal: {kind: script, sql: journal.sql}}"
	r := newMartRig(t, "", nil, martHooks)
	r.Query("CREATE SCHEMA mart; CREATE TABLE mart.journal (amount INT64)")
	var want []string
	for n, reached := int64(1), true; reached; n++ {
		r.WriteFile("journal.sql", fmt.Sprintf("INSERT ${self()} VALUES (%d)", n))
		r.Configure(constant)
		ctx, die := context.WithTimeout(t.Context(), 5*time.Minute)
		var calls atomic.Int64
		err := mart.NewBuilder(r.Env(), mart.AfterMerge).Run(beforeCalls(ctx, func() {
			if calls.Add(1) == n {
				interrupt(r, die)
			}
		}))
		if ctx.Err() == nil {
			r.Must(err)
		}
		die()
		follow(r)
		r.wantSound("journal")
		reached, want = calls.Load() >= n, append(want, fmt.Sprint(n))
	}
	r.Expect(journalRows, want...)
	if len(want) < 10 {
		t.Errorf("only %d calls were interrupted", len(want))
	}
}

func TestMartBuilderThatStallsWhileAnotherOvertakesDoesNoHarm(t *testing.T) {
	interruptEachCall(t, func(r *martRig, _ context.CancelFunc) {
		r.Must(mart.NewBuilder(r.Env(), mart.Sweep).Run(t.Context()))
	}, func(*martRig) {})
}

func TestMartBuilderThatGivesUpIsMadeGoodByTheNextTrigger(t *testing.T) {
	interruptEachCall(t, func(_ *martRig, die context.CancelFunc) { die() }, func(r *martRig) {
		r.Must(merge.Run(t.Context(), r.Env(), event.Trigger{}))
	})
}

func TestMartIsBuiltThoughMergingNeverPauses(t *testing.T) {
	built := make(chan struct{})
	var hold atomic.Bool
	var once sync.Once
	r := newMartRig(t, journalMart, journalFiles, pipelinetest.Options{BeforeCommit: func(jobID string) *bq.ErrorProto {
		if strings.HasPrefix(jobID, "freshet_mart_") {
			once.Do(func() { close(built) })
		} else if hold.Swap(false) {
			select {
			case <-built:
			case <-time.After(20 * time.Second):
				t.Error("no build began while the merge was running")
			}
		}
		return nil
	}})
	r.mergeOnly("1")
	r.Configure(martSource + journalMart + "timeouts: {function: 2s}")
	hold.Store(true)
	r.sell("2", "1")
	r.Expect("SELECT COUNT(*), MAX(amount) FROM mart.journal", "2 2")
}

func TestMartSlowBuildHoldsUpNoMergeAndLosesNoTrigger(t *testing.T) {
	building, release := make(chan struct{}), make(chan struct{})
	var once sync.Once
	r := newMartRig(t, totalMart, map[string]string{"total.sql": totalSQL}, pipelinetest.Options{BeforeCommit: func(jobID string) *bq.ErrorProto {
		if strings.HasPrefix(jobID, "freshet_mart_") {
			once.Do(func() { close(building); <-release })
		}
		return nil
	}})
	r.Upload(t.Context(), "first.ndjson", strings.NewReader(`{"id": 0, "amount": 1}`))
	<-building
	for id := 1; id <= 4; id++ {
		r.mergeOnly(strconv.Itoa(id))
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		if err := mart.NewBuilder(r.Env(), mart.AfterMerge).Run(ctx); err != nil {
			t.Errorf("a trigger message waited for another's build: %v", err)
		}
		cancel()
	}
	close(release)
	r.Idle()
	r.Expect("SELECT * FROM mart.total", "5")
	if step := r.standing("total").Built.Step; step != 2 {
		t.Errorf("four batches behind a running build took %d more builds, want 1", step-1)
	}
}

func TestMartIsLeftToTheLastMergeOfABurst(t *testing.T) {
	merging, release := make(chan struct{}), make(chan struct{})
	var hold atomic.Bool
	r := newMartRig(t, journalMart, journalFiles, pipelinetest.Options{BeforeCommit: func(string) *bq.ErrorProto {
		if hold.Swap(false) {
			close(merging)
			<-release
		}
		return nil
	}})
	r.mergeOnly("1")
	hold.Store(true)
	r.Upload(t.Context(), "last.ndjson", strings.NewReader(`{"id": 2, "amount": 1}`))
	<-merging
	err := mart.NewBuilder(r.Env(), mart.AfterMerge).Run(t.Context())
	close(release)
	r.Must(err)
	r.Idle()
	r.Expect(journalRows, "2")
}

func TestMartIsRetriedAfterATransientError(t *testing.T) {
	var faults atomic.Int64
	r := newMartRig(t, "    checks: [{not_null: [id]}]\n"+totalMart, map[string]string{"total.sql": totalSQL},
		pipelinetest.Options{BeforeCommit: func(jobID string) *bq.ErrorProto {
			if ours := strings.HasPrefix(jobID, "freshet_mart_") || strings.HasPrefix(jobID, "freshet_check_"); ours && faults.Add(1)%2 == 1 {
				return &bq.ErrorProto{Reason: "backendError", Message: "Backend error"}
			}
			return nil
		}})
	r.sell("1", "10")
	r.wantSound("total")
	r.Expect("SELECT * FROM mart.total", "10")
	if faults.Load() != 4 {
		t.Errorf("%d jobs ran, want the check and the build twice each", faults.Load())
	}
}

func TestMartIdleTriggerTakesFewCalls(t *testing.T) {
	r := newMartRig(t, totalMart+"  again: {sql: total.sql, checks: [{not_null: [amount]}]}", map[string]string{"total.sql": totalSQL}, martHooks)
	r.sell("1", "10")
	// Two calls for each log and one for the controls; a sweep also looks at each mart's table.
	for occasion, want := range map[mart.Trigger]int64{mart.AfterMerge: 5, mart.Sweep: 7} {
		var calls atomic.Int64
		r.wantJobs(0, func() {
			r.Must(mart.NewBuilder(r.Env(), occasion).Run(beforeCalls(t.Context(), func() { calls.Add(1) })))
		})
		if calls.Load() != want {
			t.Errorf("occasion %d took %d calls, want %d", occasion, calls.Load(), want)
		}
	}
}
