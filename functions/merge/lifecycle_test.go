package merge_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/civil"
	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/shared/ledger"
)

// swapRig is a pipeline whose next rebuild changes the partitioning, so that its swap takes two jobs.
// One of its files was overwritten, which the ledger alone cannot show to be harmless.
type swapRig struct {
	*pipelinetest.Pipeline
	// dieAt, if it is in the SQL of a job, ends the call before that job is submitted.
	dieAt     atomic.Pointer[string]
	die       context.CancelFunc
	copyFails atomic.Bool
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func newSwapRig(t *testing.T) *swapRig {
	t.Parallel()
	r := &swapRig{}
	var copies sync.Map
	r.Pipeline = pipelinetest.New(t, pipeline("key: [id]"), pipelinetest.Options{
		BeforeCommit: func(id string) *bq.ErrorProto {
			if _, isCopy := copies.Load(id); isCopy && r.copyFails.Load() {
				return &bq.ErrorProto{Reason: "stopped", Message: "Job timed out"}
			}
			return nil
		},
		Transport: onEachJob(func(job bq.Job) {
			if at := r.dieAt.Load(); at != nil && strings.Contains(job.Configuration.Query.Query, *at) {
				r.die()
			} else if strings.Contains(job.Configuration.Query.Query, " COPY ") {
				copies.Store(job.JobReference.JobId, true)
			}
		}),
	})
	r.Put("raw/dt=2026-10-09/a", rows("1 2026-10-09 old"))
	r.Put("raw/dt=2026-10-09/a", rows("1 2026-10-09 a"))
	r.Configure(pipeline("key: [id], partition_by: day"))
	return r
}

func (r *swapRig) killRebuildBefore(t *testing.T, sql string) {
	var ctx context.Context
	ctx, r.die = context.WithCancel(t.Context())
	r.dieAt.Store(&sql)
	wantError(t, merger(r.Pipeline).Rebuild(ctx, false), "context canceled")
	r.dieAt.Store(nil)
}

func wantStagingTables(t *testing.T, p *pipelinetest.Pipeline, want int) {
	t.Helper()
	got := 0
	for listing := p.Env().BigQuery.Dataset("lake").Tables(t.Context()); ; {
		table, err := listing.Next()
		if err != nil {
			break
		} else if strings.Contains(table.TableID, "_rebuild_") {
			got++
		}
	}
	if got != want {
		t.Errorf("there are %d staging tables, want %d", got, want)
	}
}

func TestASwapThatFailsHalfWayKeepsTheRowsAndIsFinished(t *testing.T) {
	r := newSwapRig(t)
	r.killRebuildBefore(t, " COPY ")
	wantError(t, merger(r.Pipeline).CancelRebuild(t.Context()), "has begun to replace lake.s")
	r.copyFails.Store(true)
	for range 2 {
		r.Sweep()
		wantFault(t, r.Pipeline, "Job timed out")
		wantError(t, merger(r.Pipeline).CancelRebuild(t.Context()), "has begun to replace lake.s")
		wantError(t, merger(r.Pipeline).Adopt(t.Context(), civil.Date{}), "has begun to replace lake.s")
		wantStagingTables(t, r.Pipeline, 1)
	}
	r.copyFails.Store(false)
	r.Sweep()
	r.Expect(lake, "1 a")
	wantFault(t, r.Pipeline, "")
	wantStagingTables(t, r.Pipeline, 0)
}

func TestCancelWithdrawsASwapThatHasNotRun(t *testing.T) {
	r := newSwapRig(t)
	r.killRebuildBefore(t, "DROP TABLE")
	r.Configure(pipeline("key: [id]"))
	r.Must(merger(r.Pipeline).CancelRebuild(t.Context()))
	r.Put("raw/dt=2026-10-10/b", rows("2 - b")) // A table partitioned by day would stop the source.
	r.Expect(lake, "1 a", "2 b")
	wantStagingTables(t, r.Pipeline, 0)
}

func TestARebuildOfADroppedTableIsNeitherCancelledNorGivenUp(t *testing.T) {
	r := newSwapRig(t)
	interruptRebuild(t, r.Pipeline)
	r.Query("DROP TABLE lake.s")
	r.Sweep()
	wantFault(t, r.Pipeline, "would lose 1 of the rows")
	wantError(t, merger(r.Pipeline).CancelRebuild(t.Context()), "may be the only one with its rows")
	wantStagingTables(t, r.Pipeline, 1)
	r.Must(merger(r.Pipeline).Rebuild(t.Context(), true))
	r.Expect(lake, "1 a")
}

func TestAdoptDoesNotPassOldRowsOffAsMatchingNewSettings(t *testing.T) {
	p := start(t, "key: [id]")
	p.Put("raw/dt=2026-10-09/a", rows("1 - a", "2 - b"))
	p.Configure(pipeline("key: [id], where: id > 1"))
	interruptRebuild(t, p)
	wantError(t, merger(p).Adopt(t.Context(), civil.Date{}), "a rebuild is under way")
	wantError(t, merger(p).CancelRebuild(t.Context()), "the rebuild is cancelled")
	p.Query("CREATE TABLE lake.saved COPY lake.s; CREATE OR REPLACE TABLE lake.s COPY lake.saved")
	wantError(t, merger(p).Adopt(t.Context(), civil.Date{}), "where changed from nothing to id > 1")
}

func TestANewDescriptionDoesNotHideALateFileFromAdopt(t *testing.T) {
	p := start(t, "mode: append")
	p.PutQuietly("raw/dt=2026-10-10/a", rows("1 - a"))
	p.Advance(time.Minute)
	p.Query("CREATE TABLE lake.s AS SELECT 1 AS id, 'a' AS v, DATE '2026-10-10' AS dt")
	p.Advance(time.Hour)
	p.PutQuietly("raw/dt=2026-10-10/b", rows("2 - b"))
	p.Advance(time.Hour)
	p.Query("ALTER TABLE lake.s SET OPTIONS (description = 'Sales')")
	p.Must(merger(p).Adopt(t.Context(), civil.Date{Year: 2026, Month: 10, Day: 10}))
	p.Expect(lake, "1 a", "2 b")
}

func TestAdoptPlansAgainWhenTheTableChangesUnderIt(t *testing.T) {
	t.Parallel()
	var p *pipelinetest.Pipeline
	var once sync.Once
	p = pipelinetest.New(t, pipeline("key: [id]"), pipelinetest.Options{Transport: func(next http.RoundTripper) http.RoundTripper {
		return transportFunc(func(r *http.Request) (*http.Response, error) {
			if r.Method == http.MethodPatch {
				once.Do(func() { p.Query("ALTER TABLE lake.s SET OPTIONS (description = 'Sales')") })
			}
			return next.RoundTrip(r)
		})
	}})
	p.Query("CREATE TABLE lake.s AS SELECT 1 AS id, 'a' AS v")
	p.Must(merger(p).Adopt(t.Context(), civil.Date{}))
	p.Put("raw/dt=2026-10-10/b", rows("2 - b"))
	p.Expect(lake, "1 a", "2 b")
}

func addRowPolicy(t *testing.T, p *pipelinetest.Pipeline, dataset, table string) {
	t.Helper()
	_, err := p.Env().RowAccessPolicies.Insert("sandbox", dataset, table, &bq.RowAccessPolicy{
		RowAccessPolicyReference: &bq.RowAccessPolicyReference{PolicyId: "own"}, FilterPredicate: "id = 1",
	}).Do()
	p.Must(err)
}

func TestRowAccessPoliciesStopARebuild(t *testing.T) {
	p := start(t, "key: [id]")
	p.Put("raw/dt=2026-10-09/a", rows("1 - a"))
	interruptRebuild(t, p)
	addRowPolicy(t, p, "lake", "s")
	wantError(t, merger(p).Sync(t.Context()), "given up and the table left as it was: lake.s has row access policies")
	wantError(t, merger(p).Rebuild(t.Context(), true), "lake.s has row access policies")
	p.Must(p.Env().RowAccessPolicies.Delete("sandbox", "lake", "s", "own").Force(true).Do())
	p.Must(merger(p).Rebuild(t.Context(), false))
}

func TestATableMartKeepsItsRowAccessPoliciesOrStops(t *testing.T) {
	t.Parallel()
	const marts = "marts: {m: {sql: m.sql}}"
	r := newMartRig(t, marts, map[string]string{"m.sql": `SELECT id FROM ${ref("sales")}`})
	r.sell("1", "5")
	addRowPolicy(t, r.Pipeline, "mart", "m")
	r.sell("2", "5")
	r.deploy(marts, "m.sql", `SELECT id, amount FROM ${ref("sales")}`)
	r.wantFailure("m", "mart.m has row access policies")
	r.Expect("SELECT * FROM mart.m ORDER BY id", "1", "2")
}

func TestDismissedRecordsStayResolvedUnlessOthersAreRejected(t *testing.T) {
	const columns = "key: [id], columns: [{name: id, type: INT64}, {name: day, type: %s}, {name: v, type: %s}]"
	p := start(t, fmt.Sprintf(columns, "DATE", "STRING"))
	p.Put("raw/dt=2026-10-09/a", rows("1 - 1", "2 soon 2", "3 - c"))
	p.Put("raw/dt=2026-10-09/refused", "[{}")
	p.Must(merger(p).Dismiss(t.Context()))
	p.Must(merger(p).Rebuild(t.Context(), false))
	p.Expect(openErrors)
	if state, err := ledger.Open(p.Env(), "s").State(t.Context()); err != nil || state.OpenErrors != 0 {
		t.Errorf("%d open errors are counted, error %v", state.OpenErrors, err)
	}
	p.Configure(pipeline(fmt.Sprintf(columns, "STRING", "INT64")))
	p.Must(merger(p).Rebuild(t.Context(), true))
	p.Expect(openErrors, "raw/dt=2026-10-09/a 3")
}

func TestReplayOnAPausedSourceRecordsNoFault(t *testing.T) {
	p := start(t, "key: [id]")
	setPaused(t, p, true)
	wantError(t, merger(p).Replay(t.Context(), false), "it is paused")
	wantFault(t, p, "")
}

func TestMartsAreBuiltAgainAfterRowsAreDeletedByHand(t *testing.T) {
	t.Parallel()
	r := newMartRig(t, "marts: {m: {sql: m.sql}}", map[string]string{"m.sql": `SELECT id FROM ${ref("sales")}`})
	r.sell("1", "5")
	r.sell("2", "5")
	r.Query("DELETE FROM lake.sales WHERE id = 1")
	r.Sweep()
	r.Expect("SELECT id FROM mart.m", "2")
}
