package watchdog_test

import (
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/internal/target"
	"github.com/freshet-data/freshet/functions/watchdog"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/notify"
)

func TestAMistypedEventTimeDoesNotKeepAFeedStale(t *testing.T) {
	for name, repeated := range map[string]bool{"once": false, "in every file": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const mistyped = `{"id":0,"seen":"2027-01-11T00:00:00Z"}` + "\n"
			w := watch(t, feed+"    event_time: seen\n", pipelinetest.Options{})
			w.Put(w.today("data.ndjson"), w.rows(1)+mistyped)
			for range 3 {
				w.Advance(24 * time.Hour)
				rows := w.rows(1)
				if repeated {
					rows += mistyped
				}
				w.Put(w.today("data.ndjson"), rows)
				w.expectStates()
			}
		})
	}
}

func TestRowsDeletedByHandRaiseOneIncident(t *testing.T) {
	t.Parallel()
	w := watch(t, feed, pipelinetest.Options{})
	w.Put(w.today("data.ndjson"), w.rows(3))
	w.Query("DELETE FROM lake.feed WHERE id < 3")
	w.expectFinding(w.expectStates(), lake, watchdog.RowsDeleted, "deleted 2 rows")
	w.expectAlerts("opened lake feed rows_deleted")
	w.Put(w.today("more.ndjson"), w.rows(5))
	w.expectFinding(w.expectStates(), lake, watchdog.RowsDeleted, "deleted 2 rows")
	w.expectAlerts()
	w.Must(w.merger().Rebuild(t.Context(), false))
	w.expectAlerts("recovered lake feed rows_deleted")
}

func TestAFailedCheckShowsNoValueAndItsQueryShowsTheRows(t *testing.T) {
	t.Parallel()
	const secret = "987654321"
	w := watch(t, feed+`    checks:
      - {not_null: [seen], on_failure: warn}
      - {query: "SELECT * FROM ${self()} WHERE ERROR(CAST(id AS STRING))"}
`, pipelinetest.Options{})
	w.Put(w.today("data.ndjson"), `{"id":`+secret+`,"seen":null}`)
	report := w.expectStates("lake feed: data_check_fails")
	told, err := json.Marshal(struct {
		Report watchdog.Report
		Alerts []notify.Alert
	}{report, w.run()})
	w.Must(err)
	// A generation is a long number too, so the value is looked for with what stands around it.
	if found := regexp.MustCompile(`.{0,80}\D` + secret + `\D`).FindString(string(told) + w.Log()); found != "" {
		t.Errorf("a value was told: %s", found)
	}
	w.Expect("SELECT id FROM ("+report.Row(lake).Findings[0].Statement+")", secret)
}

func TestStorageAdviceIsAnnouncedAndOutlivesAFailedAudit(t *testing.T) {
	t.Parallel()
	w := watch(t, strings.Replace(feed, "26h", "30d", 1)+`prices: {active_physical: 1073741824, active_logical: 1073741824}
backups:
  copy: {from: lake, to: {dataset: spare}, every: 24h, overwrite: true, max_monthly_usd: 1, service_account: copier@sandbox.iam.gserviceaccount.com}
`, pipelinetest.Options{})
	w.Advance(15 * 24 * time.Hour) // Advice on billing waits for a whole period of time travel.
	w.deliver()
	w.call(target.Backup)
	var codes []string
	for _, alert := range w.run() {
		codes = append(codes, alert.Code)
	}
	if !slices.Contains(codes, "over_budget") || len(codes) < 2 {
		t.Fatalf("the alerts are %v, want the budget and some advice", codes)
	}
	w.Sandbox.BigQuery.SetStorageViewEnabled(false)
	w.Advance(25 * time.Hour)
	w.call(target.Backup)
	w.expectAlerts()
	w.expectFinding(w.expectStates(), watchdog.ID{Layer: watchdog.Backup, Name: "copy"}, watchdog.AuditFailing, "is not enabled")
}

func TestMissedAndOversizeFilesAreReported(t *testing.T) {
	t.Parallel()
	w := watch(t, feed, pipelinetest.Options{})
	missed := w.PutQuietly(w.today("data.ndjson"), w.rows(1))
	w.deliver()
	w.Sandbox.Announce(missed)
	w.Idle()
	w.expectFinding(w.expectStates(), landing, watchdog.MissedFiles, "1 missed file")

	big := w.PutQuietly(w.today("big.ndjson"), w.rows(1))
	note := ledger.Note{Kind: ledger.Oversize, Reason: "it is too big"}
	note.Object.Name, note.Object.Generation = big.Name, big.Generation
	w.Must(ledger.Open(w.Env(), "feed").Note(t.Context(), note))
	w.Advance(time.Hour)
	w.expectText(w.expectStates("lake feed: oversize_file").Row(lake).Reason, "it is too big")
}

func TestARestoredColumnAndItsRebuildAreReported(t *testing.T) {
	t.Parallel()
	w := watch(t, feed, pipelinetest.Options{})
	w.deliver()
	w.Query("ALTER TABLE lake.feed DROP COLUMN seen")
	w.Sweep()
	w.expectFinding(w.expectStates(), lake, watchdog.RestoredColumns, "seen")

	ctx, interrupt := context.WithCancel(t.Context())
	m := w.merger()
	m.Progress = func(int, int) { interrupt() }
	if err := m.Rebuild(ctx, false); err == nil {
		t.Fatal("the rebuild was not interrupted")
	}
	w.expectFinding(w.expectStates(), lake, watchdog.Rebuilding, "under way")
	w.Sweep()
	if findings := w.expectStates().Row(lake).Findings; len(findings) > 0 {
		t.Errorf("after the rebuild: %+v", findings)
	}
}

func TestASwapThatHasDroppedTheTableIsStale(t *testing.T) {
	t.Parallel()
	ctx, kill := context.WithCancel(t.Context())
	var w *watched
	w = watch(t, feed, intercept(func(r *http.Request) bool {
		if ctx.Err() == nil && r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/jobs") {
			if _, err := w.TryQuery("SELECT 1 FROM lake.feed"); err != nil {
				kill()
				return true
			}
		}
		return false
	}))
	w.deliver()
	w.Configure(feed + "    partition_by: seen\n")
	if err := w.merger().Rebuild(ctx, false); err == nil {
		t.Fatal("the rebuild was not interrupted")
	}
	w.expectText(w.expectStates("lake feed: lake_stopped").Row(lake).Next, "freshet rebuild feed")
	w.Sweep()
	w.expectStates()
}
