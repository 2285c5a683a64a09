package watchdog_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/watchdog"
	"github.com/freshet-data/freshet/functions/watchdog/page"
)

// keyless is the feed in a mode without a key.
func keyless(settings string) string { return strings.Replace(feed, "key: [id]", settings, 1) }

func TestEachKindOfHoldIsOneIncident(t *testing.T) {
	t.Parallel()
	const future = "feed/dt=2062-01-01/a.ndjson"
	w := watch(t, feed+marts, pipelinetest.Options{})
	w.deliver()
	var renamed []string
	for id := range 2 {
		w.Advance(day)
		renamed = append(renamed, w.today("renamed.ndjson"))
		w.Put(renamed[id], fmt.Sprintf(`{"id":%d,"seen_at":"PLANTED"}`+"\n"+`{"id":"PLANTED"}`, 100+id))
	}
	w.Put(future, w.rows(1))
	w.deliver()
	w.Advance(day / 2)
	report := w.expectStates("lake feed: delivery_held", "mart totals < lake feed", "mart report < lake feed")
	alerts := w.expectAlerts("opened lake feed delivery_held", "opened lake feed delivery_held")
	if len(alerts) != 2 {
		return
	}
	w.expectText(alerts[0].Kind+" "+alerts[1].Kind, "future_day renamed_column")
	w.expectText(alerts[1].Next, renamed[0])
	w.expectText(alerts[1].Reason, "is held (renamed_column, 2 files in all), because it lacks seen")
	w.expectText(alerts[1].Reason, "`freshet accept feed`")
	w.expectText(strings.Join(alerts[1].Affected, ", "), "mart totals, mart report")
	var html strings.Builder
	w.Must(page.Gather(t.Context(), w.Env(), report).Render(&html))
	w.expectText(html.String(), "0 missing days · 0 low days · 2 held days")
	if strings.Contains(html.String(), "PLANTED") || strings.Contains(report.Row(lake).Reason, "waiting") {
		t.Errorf("the page has a value, or a held file is said to wait: %s", report.Row(lake).Reason)
	}

	w.Advance(7 * day)
	w.expectAlerts("opened landing feed feed_quiet", "reminder lake feed delivery_held", "reminder lake feed delivery_held")
	w.retract(future, false)
	w.expectText(w.expectAlerts("recovered lake feed delivery_held")[0].Title, "holds nothing more for future_day")
	w.Must(w.merger().Accept(t.Context()))
	w.expectAlerts("opened lake feed rejected_rows", "recovered lake feed delivery_held")
}

func TestAFeedWhoseFilesAreAllHeldIsNotQuiet(t *testing.T) {
	t.Parallel()
	w := watch(t, feed, pipelinetest.Options{})
	w.deliver()
	for id := range 3 {
		w.Advance(day)
		w.Put(w.today("renamed.ndjson"), fmt.Sprintf(`{"id":%d,"seen_at":"x"}`, 100+id))
	}
	w.expectStates("lake feed: delivery_held")
	w.expectAlerts("opened lake feed delivery_held")
}

func TestAHoldHidesNoFailedCheck(t *testing.T) {
	t.Parallel()
	w := watch(t, feed+"    checks: [{name: small, condition: id < 0, on_failure: stop}]\n", pipelinetest.Options{})
	w.deliver()
	w.Put("feed/dt=2062-01-01/a.ndjson", w.rows(1))
	w.expectAlerts("opened lake feed data_check_fails", "opened lake feed delivery_held")
}

func TestAHeldSnapshotIsOneIncident(t *testing.T) {
	for kind, content := range map[string]string{"rejected_rows": `{"id":7,"seen":null}` + "\n" + `{"id":"x"}`, "unfit_snapshot": "\x1f\x8b\x08 cut off"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			w := watch(t, strings.Replace(keyless("mode: latest\n    allow: [no_marker]"), "26h", "30d", 1), pipelinetest.Options{})
			w.deliver()
			w.Advance(day)
			w.Put(w.today("data.ndjson"), content)
			w.expectStates("lake feed: snapshot_held")
			w.expectShown(`dt=2026-10-12 (1 file held|its delivery is held; 1 file refused)`, `feed merge`+counted(`\d 0 0 0 \d`)+`‖ held "feed/dt=2026-10-12/\S*" \(`+kind)
			for _, alert := range w.expectAlerts("opened lake feed snapshot_held") {
				w.expectText(alert.Kind, kind)
				w.expectText(alert.Next, w.today("data.ndjson"))
			}
			w.deliver()
			w.expectAlerts("recovered lake feed snapshot_held")
			w.expectShown(`Result feed merge` + counted(`\d 1 0 1 0`) + `[^‖]`)
		})
	}
}

func TestABlankColumnThatIsNotHeldIsAnIncident(t *testing.T) {
	for _, mode := range []string{"append", "mirror"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			w := watch(t, keyless("mode: "+mode), pipelinetest.Options{})
			for range 7 {
				w.PutQuietly(w.today("data.ndjson"), w.rows(20))
				w.Advance(day)
			}
			w.Sweep()
			w.Put(w.today("data.ndjson"), strings.Repeat(`{"id":1,"seen":null}`+"\n", 20))
			w.expectFinding(w.expectStates(), lake, watchdog.BlankColumns, "has only NULL in columns that are usually filled: seen")
			w.expectAlerts("opened lake feed blank_columns")
			w.Put(w.today("data.ndjson"), w.rows(20))
			w.expectAlerts("recovered lake feed blank_columns")
		})
	}
}

func TestATableThatARebuildLeavesEmptyWasNotTruncated(t *testing.T) {
	t.Parallel()
	w := watch(t, feed, pipelinetest.Options{})
	w.deliver()
	w.Configure(strings.Replace(feed, "key: [id]", "key: [id]\n    where: id < 0", 1))
	w.Must(w.merger().Rebuild(t.Context(), false))
	w.expectStates()
}
