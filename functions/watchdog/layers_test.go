package watchdog_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/internal/target"
	"github.com/freshet-data/freshet/functions/watchdog"
	"github.com/freshet-data/freshet/shared/ledger"
)

func TestEachLayerIsNamedAsTheCause(t *testing.T) {
	const whole = feed + marts + backups
	behindLake := []string{"mart totals < lake feed", "mart report < lake feed", "backup copy < lake feed"}
	lakeIs := func(code string) []string { return append([]string{"lake feed: " + code}, behindLake...) }
	query := func(sql string) func(*watched) { return func(w *watched) { w.Query(sql) } }
	// Failing is the part of a job's id that makes it fail, and denied that of a path that Google refuses.
	tests := []struct {
		name            string
		failing, denied string
		harm            func(*watched)
		states          []string
		next            string
	}{
		{name: "source dropped", harm: query("DROP TABLE source.feed"), states: []string{"source feed: source_table_missing"}, next: "sync feed"},
		{
			name: "source replaced", harm: query("DROP TABLE source.feed; CREATE TABLE source.feed (id INT64)"),
			states: []string{"source feed: source_table_foreign"}, next: "adopt feed",
		},
		{
			name: "source lacks a folder", denied: "/datasets/source/", harm: func(w *watched) { w.Put("feed/dt=2026-10-10/late.ndjson", w.rows(1)) },
			states: []string{"source feed: source_table_differs"}, next: "sync feed",
		},
		{name: "lake dropped", harm: query("DROP TABLE lake.feed"), states: lakeIs("lake_stopped"), next: "rebuild feed"},
		{name: "lake emptied", harm: query("DELETE FROM lake.feed WHERE TRUE"), states: lakeIs("lake_empty"), next: "rebuild feed"},
		{
			name: "key changed", harm: func(w *watched) { w.Configure(strings.Replace(whole, "key: [id]", "key: [id, dt]", 1)) },
			states: lakeIs("lake_stopped"), next: "rebuild feed",
		},
		{
			name: "event lost", harm: func(w *watched) { w.PutQuietly("feed/dt=2026-10-12/data.ndjson", w.rows(1)) },
			states: lakeIs("files_waiting"), next: "sync feed",
		},
		{name: "merge fails", failing: "freshet_feed_", harm: (*watched).deliver, states: lakeIs("merge_failing"), next: "sync feed"},
		{
			name: "jobs denied", denied: "/jobs", harm: (*watched).deliver, states: lakeIs("lake_stopped"), next: "sync feed",
		},
		{
			name: "paused", states: lakeIs("paused"), next: "resume feed",
			harm: func(w *watched) {
				w.control(func(c *ledger.Controls) { c.Paused["feed"] = true })
				w.Put("feed/dt=2026-10-12/data.ndjson", w.rows(1))
			},
		},
		{
			name: "source check stops", states: lakeIs("data_check_fails"),
			next: "query 'SELECT `id`, `seen`, `_source_file`, `_source_line` FROM `sandbox.lake.feed` AS _checked WHERE _checked.`seen` IS NULL'",
			harm: func(w *watched) {
				w.Configure(feed + "    checks: [{not_null: [seen]}]\n" + marts + backups)
				w.Put(w.today("more.ndjson"), `{"id":99,"seen":null}`)
			},
		},
		{
			name: "mart fails", states: []string{"mart totals: mart_failing", "mart report < mart totals"}, next: "build totals",
			harm: func(w *watched) {
				w.WriteFile("totals.sql", `SELECT DIV(1, COUNT(*) - COUNT(*)) AS n FROM ${ref("feed")}`)
				w.Configure(whole)
				w.deliver()
			},
		},
		{
			name: "mart behind", states: []string{"mart totals: mart_behind", "mart report < mart totals"}, next: "build totals",
			harm: func(w *watched) {
				w.Configure(feed + backups)
				w.deliver()
				w.Configure(whole)
			},
		},
		{name: "mart dropped", harm: query("DROP TABLE mart.report"), states: []string{"mart report: mart_missing"}, next: "build report"},
		{
			name: "backup stopped", states: []string{"backup copy: backup_overdue"}, next: "backup copy",
			harm: func(w *watched) {
				w.Advance(26 * time.Hour)
				w.deliver()
			},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			var harming atomic.Bool
			options := intercept(func(r *http.Request) bool {
				return harming.Load() && test.denied != "" && strings.Contains(r.URL.Path, test.denied)
			})
			options.BeforeCommit = func(jobID string) *bq.ErrorProto {
				if harming.Load() && test.failing != "" && strings.Contains(jobID, test.failing) {
					return &bq.ErrorProto{Reason: "accessDenied", Message: "no permission"}
				}
				return nil
			}
			w := watch(t, whole, options)
			w.deliver()
			w.call(target.Backup)
			w.expectStates()
			w.expectAlerts()

			harming.Store(true)
			test.harm(w)
			harming.Store(false)
			w.Advance(time.Hour)
			w.expectStates(test.states...)
			w.call(target.Watchdog)
			w.Advance(30 * time.Minute)
			for _, alert := range w.expectAlerts("opened " + strings.Replace(test.states[0], ":", "", 1)) {
				if alert.Next != "freshet "+test.next || len(alert.Affected) != len(test.states)-1 {
					t.Errorf("got %+v, want the step %q and the layers behind", alert, test.next)
				}
			}
		})
	}
}

func TestABatchThatNeverEndsIsStuck(t *testing.T) {
	t.Parallel()
	started, release := make(chan struct{}), make(chan struct{})
	w := watch(t, feed, pipelinetest.Options{BeforeCommit: func(string) *bq.ErrorProto {
		close(started)
		<-release
		return nil
	}})
	w.Upload(t.Context(), w.today("data.ndjson"), strings.NewReader(w.rows(1)))
	<-started
	w.expectStates()
	w.Advance(time.Hour)
	w.expectStates("lake feed: batch_stuck")
	close(release)
	w.Idle()
	w.expectStates()
}

func TestWhatDoesNotMakeAFeedFresh(t *testing.T) {
	t.Parallel()
	w := watch(t, feed+"    event_time: seen\n    max_bad_share: 0.5\n", pipelinetest.Options{})
	w.expectStates("landing feed: no_data", "source feed < landing feed", "lake feed < landing feed")
	first := w.rows(1)
	w.Put(w.today("data.ndjson"), first)
	w.expectStates()
	w.Advance(27 * time.Hour)
	for _, upload := range []struct{ name, content, why string }{
		{w.today("_SUCCESS"), "done", "it is a marker"},
		{w.today("empty.ndjson"), "", "it has no new rows"},
		{w.today("bad.ndjson"), "not JSON\n", "it was refused"},
		{"feed/loose.ndjson", w.rows(1), "it is misplaced"},
		{w.today("same.ndjson"), first, "it repeats an earlier file"},
		{w.today("old.ndjson"), `{"id":50,"seen":"2026-10-01T00:00:00Z"}`, "its seen does not advance"},
		{"feed/dt=2026-09-01/data.ndjson", w.rows(1), "it is a backfill"},
	} {
		w.Put(upload.name, upload.content)
		w.expectText(w.expectStates(feedIsQuiet...).Row(landing).Reason, upload.name+`" does not count, as `+upload.why)
	}
	w.Advance(time.Minute)
	w.deliver()
	w.expectStates()
}

func TestOptingOut(t *testing.T) {
	t.Parallel()
	w := watch(t, feed+"    allow_identical: true\n", pipelinetest.Options{})
	same := w.rows(1)
	w.Put(w.today("data.ndjson"), same)
	w.Advance(2 * day)
	w.Put(w.today("data.ndjson"), same)
	w.expectStates()

	w.Advance(400 * day)
	w.expectStates(feedIsQuiet...)
	w.Configure(strings.Replace(feed, "fresh_within: 26h", "", 1))
	w.expectStates()
}

func TestLandingIsJudgedWithoutMerge(t *testing.T) {
	for name, configuration := range map[string]string{
		"hive": feed + "    event_time: seen\n", "flat": feed + "    layout: flat\n", "monthly": feed + "    delivers: [11]\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := watch(t, configuration, pipelinetest.Options{})
			w.deliver()
			w.Advance(31 * day)
			w.PutQuietly(w.today("lost.ndjson"), w.rows(1))
			w.expectText(w.expectStates().Row(lake).Reason, "1 file waiting")
			w.Advance(time.Hour)
			if name == "monthly" { // Its folder is no longer a recent one.
				w.Advance(20 * day)
			}
			w.expectStates("lake feed: files_waiting")
			w.Sweep()
			w.expectStates()
		})
	}
}

func TestAFeedWhoseRowsAreAllFilteredIsAnnounced(t *testing.T) {
	t.Parallel()
	w := watch(t, feed+"    where: id < 0\n", pipelinetest.Options{})
	for days := range 3 {
		w.Put(w.today("data.ndjson"), w.rows(2))
		if days < 2 {
			w.expectAlerts()
			w.Advance(day)
		}
	}
	w.expectFinding(w.expectStates(), lake, watchdog.RowsFiltered, "none of their rows has passed `where`")
	w.expectAlerts("opened lake feed rows_filtered")
}

func TestFindingsLeaveALayerFresh(t *testing.T) {
	t.Parallel()
	w := watch(t, feed+"    checks: [{not_null: [seen], on_failure: warn}]\n", pipelinetest.Options{})
	for _, rows := range []int{20, 21, 0, 0, 19, 20, 0, 22, 4, 6} { // From the 11th.
		if rows > 0 {
			w.Put(w.today("data.ndjson"), w.rows(rows))
		}
		w.Advance(day)
	}
	w.Put(w.today("data.ndjson"), w.rows(20)+`{"id":"x"}`+"\n"+`{"id":0,"extra":1}`)
	w.Put("feed/loose.ndjson", w.rows(1))

	report := w.expectStates()
	w.expectFinding(report, landing, watchdog.MissingDays, "3 missing days: 2026-10-17, 2026-10-13 to 2026-10-14")
	w.expectFinding(report, landing, watchdog.LowVolume, "dt=2026-10-19 has 4 rows (usually 20)")
	w.expectFinding(report, landing, watchdog.MisplacedObjects, `1 misplaced object, last "feed/loose.ndjson"`)
	w.expectFinding(report, lake, watchdog.RejectedRows, "1 unresolved row in lake.feed_error_records")
	w.expectFinding(report, lake, watchdog.UnknownFields, "extra")
	w.expectAlerts("opened lake feed data_check_fails", "opened lake feed rejected_rows", "opened landing feed low_volume", "opened landing feed missing_days")

	w.Remove("feed/loose.ndjson")
	w.Configure(feed + "    delivers: [irregular]\n")
	if findings := w.expectStates().Row(landing).Findings; len(findings) != 1 || strings.Contains(findings[0].Message, "10-20") {
		t.Errorf("want only the 19th's low volume, got %+v", findings)
	}
}

func TestSweepsAreExpectedOnlyOfAScheduler(t *testing.T) {
	t.Parallel()
	w := watch(t, irregularFeed, pipelinetest.Options{})
	later := func(by time.Duration) {
		w.Advance(by)
		w.deliver()
	}
	w.deliver()
	w.expectAlerts()
	later(3 * day)
	w.expectAlerts()

	deployed := watchdog.Check(t.Context(), w.Env(), watchdog.Options{Deployed: true})
	row := deployed.Row(lake)
	w.expectText(string(row.Code)+" "+row.Next+" "+row.Reason, "sweep_overdue freshet doctor --cloud no sweep has ever run")

	// One sweep is no schedule.
	w.Sweep()
	w.expectAlerts()
	later(day)
	w.expectAlerts()

	for range 2 {
		w.Advance(15 * time.Minute)
		w.Sweep()
		w.expectAlerts()
	}
	later(35 * time.Minute)
	w.expectStates()
	later(10 * time.Minute)
	w.expectStates("lake feed: sweep_overdue")
	w.expectAlerts("opened lake feed sweep_overdue")
	w.Must(watchdog.ExcuseSweeps(t.Context(), w.Env()))
	w.expectStates()

	later(time.Hour)
	w.expectText(strings.Join(watchdog.Check(t.Context(), w.Env(), watchdog.Options{Deployed: true}).Warnings, ""), "the Watchdog last ran 1h ago")
}

func TestBackupFindings(t *testing.T) {
	t.Parallel()
	w := watch(t, feed+backups, pipelinetest.Options{})
	w.deliver()
	w.expectStates("backup copy: backup_overdue")
	w.expectAlerts() // A new backup has time for its first copy.
	w.call(target.Backup)
	w.expectStates()

	w.Configure(feed + strings.Replace(backups, "every: 24h", "every: 24h, max_monthly_usd: 0.000000000001", 1))
	w.Advance(day)
	w.deliver()
	w.call(target.Backup)
	w.expectStates()
	w.expectAlerts("opened backup copy over_budget")

	w.Configure(feed + backups)
	w.call(target.Backup)
	w.expectAlerts("recovered backup copy over_budget")

	// A backup that is held back for a lost lake table is part of the lake's incident.
	w.Query("DROP TABLE lake.feed")
	w.Advance(day)
	w.call(target.Backup)
	held := w.expectStates("lake feed: lake_stopped", "backup copy < lake feed")
	w.expectFinding(held, watchdog.ID{Layer: watchdog.Backup, Name: "copy"}, "source_in_doubt", "lake.feed")
	w.expectAlerts("opened lake feed lake_stopped")
	w.Advance(4 * time.Hour)
	w.PutQuietly(w.today("data.ndjson"), w.rows(1))
	w.expectAlerts()
}
