package watchdog_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/internal/target"
	"github.com/freshet-data/freshet/functions/watchdog"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/notify"
)

const day = 24 * time.Hour

// feed ends inside the source, so that a test can add keys to it.
const feed = `alerts: {format: json, remind_every: 7d}
sources:
  feed:
    prefix: feed/
    columns: [{name: id, type: INT64}, {name: seen, type: TIMESTAMP}]
    key: [id]
    fresh_within: 26h
`

// irregularFeed may skip a day without an incident.
const irregularFeed = feed + "    delivers: [irregular]\n"

const marts = `marts:
  totals: {sql: totals.sql}
  report: {sql: report.sql}
`

const backups = `backups:
  copy: {from: lake, to: {dataset: spare}, every: 24h, overwrite: true, service_account: copier@sandbox.iam.gserviceaccount.com}
`

var (
	landing = watchdog.ID{Layer: watchdog.Landing, Name: "feed"}
	lake    = watchdog.ID{Layer: watchdog.Lake, Name: "feed"}
)

// watched is a pipeline whose webhook is a receiver on loopback.
type watched struct {
	*pipelinetest.Pipeline
	t       testing.TB
	webhook string
	lastID  int

	mutex    sync.Mutex
	received []notify.Alert
	refusing bool
}

func watch(t testing.TB, configuration string, options pipelinetest.Options) *watched {
	w := &watched{t: t}
	receiver := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		var alert notify.Alert
		if w.refusing || json.NewDecoder(r.Body).Decode(&alert) != nil {
			answer.WriteHeader(http.StatusInternalServerError)
			return
		}
		w.received = append(w.received, alert)
	}))
	t.Cleanup(receiver.Close)
	w.webhook = receiver.URL + "/secret-token"
	options.Variables = map[string]string{notify.URLVariable: w.webhook}
	if options.Files == nil {
		options.Files = map[string]string{
			"totals.sql": `SELECT COUNT(*) AS n, MAX(id) AS top FROM ${ref("feed")}`, "report.sql": `SELECT n FROM ${ref("totals")}`,
		}
	}
	w.Pipeline = pipelinetest.New(t, configuration, options)
	return w
}

func (w *watched) refuse(refusing bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.refusing = refusing
}

// today names a file in today's folder.
func (w *watched) today(file string) string {
	return "feed/dt=" + w.Env().Now().UTC().Format(time.DateOnly) + "/" + file
}

// rows makes up rows that no earlier file had.
func (w *watched) rows(n int) string {
	var rows strings.Builder
	for range n {
		w.lastID++
		fmt.Fprintf(&rows, `{"id":%d,"seen":"%s"}`+"\n", w.lastID, w.Env().Now().UTC().Format(time.RFC3339))
	}
	return rows.String()
}

func (w *watched) deliver() { w.Put(w.today("data.ndjson"), w.rows(1)) }

func (w *watched) control(change func(*ledger.Controls)) {
	w.Must(ledger.UpdateControls(w.t.Context(), w.Env(), change))
}

// call does what Cloud Scheduler does.
func (w *watched) call(function string) {
	response, err := http.Post(w.Functions.URL(function), "", nil)
	if err != nil {
		w.t.Error(err)
		return
	}
	response.Body.Close()
	if response.StatusCode != http.StatusOK {
		w.t.Errorf("%s answered %s", function, response.Status)
	}
}

// run calls the Watchdog and returns the alerts that have come since the last time.
func (w *watched) run() []notify.Alert {
	w.call(target.Watchdog)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	alerts := w.received
	w.received = nil
	return alerts
}

// expectAlerts calls the Watchdog, and checks what it sent as "EVENT LAYER NAME CODE".
func (w *watched) expectAlerts(want ...string) []notify.Alert {
	w.t.Helper()
	alerts := w.run()
	var got []string
	for _, alert := range alerts {
		got = append(got, fmt.Sprintf("%s %s %s %s", alert.Event, alert.Layer, alert.Name, alert.Code))
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		w.t.Errorf("alerts at %s (-want +got):\n%s%+v", w.Env().Now(), diff, alerts)
	}
	return alerts
}

// expectStates checks the layers that are not fresh, each as "LAYER NAME: CODE" or "LAYER NAME < CAUSE".
func (w *watched) expectStates(want ...string) watchdog.Report {
	w.t.Helper()
	report := watchdog.Check(w.t.Context(), w.Env(), watchdog.Options{})
	var got []string
	for _, row := range report.Layers {
		if row.State == watchdog.StaleUpstream {
			got = append(got, fmt.Sprintf("%s < %s", row.ID, row.Cause))
		} else if row.State != watchdog.Fresh {
			got = append(got, fmt.Sprintf("%s: %s", row.ID, row.Code))
		}
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" || report.OK != (len(want) == 0) {
		text, _ := json.MarshalIndent(report, "", " ")
		w.t.Errorf("states (-want +got):\n%s%s", diff, text)
	}
	return report
}

func (w *watched) expectFinding(report watchdog.Report, id watchdog.ID, code finding.Code, text string) {
	w.t.Helper()
	findings := report.Row(id).Findings
	if !slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Code == code && strings.Contains(f.Message, text) }) {
		w.t.Errorf("%s has no finding %s with %q: %+v", id, code, text, findings)
	}
}

func (w *watched) expectText(got, want string) {
	w.t.Helper()
	if !strings.Contains(got, want) {
		w.t.Errorf("got %q, want it to contain %q", got, want)
	}
}

type entry struct{ Message, Severity, Layer, Name, State, Reason string }

// logged returns the functions' log entries with a message.
func (w *watched) logged(message string) []entry {
	var entries []entry
	for line := range strings.Lines(w.Log()) {
		var e entry
		if json.Unmarshal([]byte(line), &e) == nil && e.Message == message {
			entries = append(entries, e)
		}
	}
	return entries
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// intercept shows each REST call to deny, and answers 403 to those that it picks.
func intercept(deny func(*http.Request) bool) pipelinetest.Options {
	return pipelinetest.Options{Transport: func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if !deny(r) {
				return next.RoundTrip(r)
			}
			answer := httptest.NewRecorder()
			http.Error(answer, `{"error":{"code":403,"message":"access denied"}}`, http.StatusForbidden)
			return answer.Result(), nil
		})
	}}
}

var feedIsQuiet = []string{"landing feed: feed_quiet", "source feed < landing feed", "lake feed < landing feed"}
