package watchdog_test

import (
	"strings"
	"testing"
	"time"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/functions/watchdog"
	"github.com/freshet-data/freshet/functions/watchdog/page"
)

func (w *watched) expectHeadline(want string) {
	w.t.Helper()
	w.expectText(page.Page{Report: w.expectStates()}.Verdict().Headline, want)
}

func (w *watched) merger() *merge.Merger { return merge.New(w.Env(), w.Env().Config.Sources["feed"]) }

func TestRejectedRowsAreOneIncidentUntilTheyAreResolved(t *testing.T) {
	t.Parallel()
	w := watch(t, strings.Replace(feed, "26h", "30d", 1), pipelinetest.Options{})
	w.Put(w.today("a.ndjson"), w.rows(1)+`{"id":"PLANTED"}`)
	w.expectHeadline("lake feed has rejected rows")
	alerts := w.expectAlerts("opened lake feed rejected_rows")
	w.Put(w.today("b.ndjson"), w.rows(1)+`{"id":"PLANTED"}`)
	w.expectAlerts()
	w.Advance(7 * day)
	alerts = append(alerts, w.expectAlerts("reminder lake feed rejected_rows")...)
	w.Must(w.merger().Dismiss(t.Context()))
	for _, alert := range append(alerts, w.expectAlerts("recovered lake feed rejected_rows")...) {
		if strings.Contains(alert.Reason, "PLANTED") {
			t.Errorf("a value was told: %s", alert.Reason)
		}
	}
	w.expectHeadline("Every layer is fresh")
}

func TestAConditionThatWarnsCountsOnlyTheRowsInWhichItIsFalse(t *testing.T) {
	t.Parallel()
	w := watch(t, feed+"    checks: [{name: recent, condition: \"EXTRACT(YEAR FROM seen) > 2000 -- no epoch\", on_failure: warn}]\n", pipelinetest.Options{})
	w.Put(w.today("a.ndjson"), w.rows(1)+`{"id":7,"seen":null}`+"\n"+`{"id":8,"seen":"1970-01-01T00:00:00Z"}`)
	report := w.expectStates()
	w.expectFinding(report, lake, watchdog.DataCheckFails, "check recent found 1 row")
	w.Expect("SELECT id FROM ("+report.Row(lake).Findings[0].Statement+")", "8")
}

func TestAGoodFileDoesNotHideOneThatLackedAColumn(t *testing.T) {
	const lacking = `{"id":100}`
	for name, end := range map[string]func(w *watched, file string){
		"overwritten": func(w *watched, file string) { w.Put(file, `{"id":100,"seen":null}`) },
		"retracted": func(w *watched, file string) {
			w.retract(file, false)
		},
		"often_absent": func(w *watched, _ string) {
			w.Configure(strings.Replace(feed, "TIMESTAMP", "TIMESTAMP, often_absent: true", 1))
		},
		"old": func(w *watched, _ string) {
			for range 3 {
				w.Advance(day)
				w.deliver()
			}
			w.expectFinding(w.expectStates(), lake, watchdog.AbsentColumns, "an earlier file")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := watch(t, feed, pipelinetest.Options{})
			file := w.today("lacking.ndjson")
			w.PutQuietly(file, lacking)
			w.Advance(day)
			w.PutQuietly(w.today("good.ndjson"), w.rows(1))
			w.Sweep()
			w.expectText(w.expectAlerts("opened lake feed absent_columns")[0].Reason, file)
			w.expectHeadline("lake feed has a file that lacks columns")
			end(w, file)
			w.expectAlerts("recovered lake feed absent_columns")
		})
	}
}

func TestAGapAndALowDayAreIncidentsWhileTheyAreNews(t *testing.T) {
	for name, lag := range map[string]int{"on its day": 0, "five days late": 5} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := watch(t, strings.Replace(feed, "26h", "30d", 1), pipelinetest.Options{})
			deliver := func(counts ...int) {
				for _, rows := range counts {
					if w.Advance(day); rows > 0 {
						w.Put("feed/dt="+w.Env().Config.Today(w.Env().Now()).AddDays(-lag).String()+"/data.ndjson", w.rows(rows))
					}
				}
			}
			deliver(20, 0, 20, 20, 20, 20, 20)
			w.expectFinding(w.expectStates(), landing, watchdog.MissingDays, "1 missing day")
			w.expectAlerts() // A gap that is old when it is first seen alerts nobody.
			deliver(0, 2)
			w.expectAlerts("opened landing feed low_volume", "opened landing feed missing_days")
			w.expectHeadline("2 things need attention")
			w.Advance(3 * day)
			w.expectAlerts()
			w.Advance(day)
			ended := w.expectAlerts("recovered landing feed low_volume", "recovered landing feed missing_days")
			w.expectText(ended[1].Title, "still has missing days")
		})
	}
}

func TestAValueThatNoUpdateStatesIsAnIncidentIfItLasts(t *testing.T) {
	t.Parallel()
	w := watch(t, feed+"    partial_updates: true\n", pipelinetest.Options{})
	w.Put(w.today("b.ndjson"), `{"id":100}`)
	w.expectFinding(w.expectStates(), lake, watchdog.UnstatedValues, "seen in 1 row")
	w.expectAlerts()
	w.Advance(time.Hour)
	w.expectAlerts("opened lake feed unstated_values")
	w.Put(w.today("a.ndjson"), `{"id":100,"seen":null}`)
	w.expectAlerts("recovered lake feed unstated_values")
}
