package watchdog_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/internal/target"
	"github.com/freshet-data/freshet/functions/watchdog"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/notify"
)

func TestNinetyDaysOfADeadFeedAreOneIncident(t *testing.T) {
	t.Parallel()
	w := watch(t, "schedules: {sweep: 24h, watchdog: 12h}\n"+feed, pipelinetest.Options{})
	due := w.Put(w.today("data.ndjson"), w.rows(1)).Created.Add(26 * time.Hour)
	var alerts []notify.Alert
	for range 90 {
		w.Sweep()
		for range 2 {
			w.Advance(12 * time.Hour)
			alerts = append(alerts, w.run()...)
		}
	}
	// It opens on day 1.5, and 88.5 days hold 12 weekly reminders.
	if len(alerts) != 13 {
		t.Fatalf("got %d alerts, want 13: %+v", len(alerts), alerts)
	}
	first := alerts[0]
	if late := first.At.Sub(due); first.Event != notify.Opened || first.Layer != "landing" || late < 0 || late > 12*time.Hour || first.Since.Sub(due).Abs() > time.Second {
		t.Errorf("the deadline was %s, and the first alert is %+v", due, first)
	}
	for _, alert := range alerts[1:] {
		if alert.Event != notify.Reminder || alert.Incident != first.Incident {
			t.Errorf("not a reminder of the first: %+v", alert)
		}
	}
	if beats := len(w.logged("watchdog heartbeat")); beats != 180 {
		t.Errorf("got %d heartbeats from 180 runs", beats)
	}
	stale := w.logged("layer stale")
	if len(stale) != 178 || stale[0] != (entry{"layer stale", "ERROR", "landing", "feed", "stale", first.Reason}) {
		t.Errorf("got %d entries, want one from each of the last 178 runs; the first: %+v", len(stale), stale[:min(1, len(stale))])
	}

	w.deliver()
	// The feed is back, and the days that it has not sent again are a fault of their own.
	if told := w.expectAlerts("opened landing feed missing_days", "recovered landing feed feed_quiet"); len(told) == 2 && told[1].Incident != first.Incident {
		t.Errorf("the recovery is of incident %s", told[1].Incident)
	}
	w.expectAlerts()
}

func TestNinetyHealthyDaysRaiseNothing(t *testing.T) {
	t.Parallel()
	const twiceAWeek = "    delivers: [mon, tue]\n    event_time: seen\nmarts: {totals: {sql: totals.sql}}\n"
	w := watch(t, "schedules: {sweep: 24h, watchdog: 24h}\n"+feed+twiceAWeek+strings.Replace(backups, "24h", "7d", 1), pipelinetest.Options{})
	w.Advance(day) // To a Monday.
	for i := range 90 {
		if i%7 < 2 {
			w.deliver()
		}
		w.Sweep()
		if i%7 == 0 {
			w.call(target.Backup)
		}
		w.Advance(day) // The feed and the backup are now as late as they ever get.
		w.expectAlerts()
	}
	if findings := w.expectStates().Row(landing).Findings; len(findings) > 0 || len(w.logged("layer stale")) > 0 {
		t.Errorf("findings %+v, log %+v", findings, w.logged("layer stale"))
	}
}

func TestDelivery(t *testing.T) {
	t.Parallel()
	w := watch(t, irregularFeed, pipelinetest.Options{})
	w.deliver()
	w.Advance(2 * day)

	// A failed delivery is tried again by the next run, and of many at once only one sends.
	w.refuse(true)
	w.expectAlerts()
	w.expectText(strings.Join(w.expectStates(feedIsQuiet...).Warnings, ""), "answered 500")
	w.refuse(false)
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() { w.call(target.Watchdog) })
	}
	calls.Wait()
	w.expectAlerts("opened landing feed feed_quiet")

	// So is a recovery.
	w.deliver()
	w.refuse(true)
	w.expectAlerts()
	w.refuse(false)
	w.expectAlerts("recovered landing feed feed_quiet")
	if strings.Contains(w.Log(), "secret-token") || len(w.logged("alert not delivered; the next run tries again")) != 2 {
		t.Error("the log must have both failures, and never the URL")
	}
}

func TestAFloodIsOneSlackMessage(t *testing.T) {
	t.Parallel()
	configuration := "sources:\n"
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		configuration += "  " + name + ": {prefix: " + name + "/, columns: [{name: id, type: INT64}]}\n"
	}
	w := watch(t, configuration, pipelinetest.Options{})
	w.control(func(c *ledger.Controls) { c.MutedUntil["c"] = w.Env().Now().Add(day) })
	bodies := make(chan []byte, 10)
	slack := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
	}))
	defer slack.Close()
	for range 2 {
		w.Must(watchdog.Run(t.Context(), w.Env(), slack.URL))
	}
	if len(bodies) != 1 {
		t.Fatalf("got %d messages, want 1", len(bodies))
	}
	w.expectText(string(<-bodies), `Likewise for 3 more: b, d, e\nNext: freshet sync a`)
}

func TestARunThatDiesLosesItsLease(t *testing.T) {
	t.Parallel()
	var writes atomic.Int32
	var dying atomic.Bool
	w := watch(t, feed, intercept(func(r *http.Request) bool { return dying.Load() && r.Method == http.MethodPost && writes.Add(1) > 1 }))
	dying.Store(true)
	if err := watchdog.Run(t.Context(), w.Env(), ""); err == nil {
		t.Fatal("the run recorded its work")
	}
	dying.Store(false)
	w.expectAlerts()
	w.Advance(15 * time.Minute)
	w.expectAlerts("opened landing feed no_data")
}

func TestMute(t *testing.T) {
	t.Parallel()
	w := watch(t, irregularFeed, pipelinetest.Options{})
	mute := func() {
		w.control(func(c *ledger.Controls) { c.MutedUntil["feed"] = w.Env().Now().Add(3 * day) })
	}
	w.deliver()
	mute()
	w.Advance(2 * day)
	w.expectAlerts()
	if w.expectStates(feedIsQuiet...).Row(landing).MutedUntil.IsZero() || len(w.logged("layer stale")) > 0 {
		t.Error("status must show the mute, and no log entry may raise an alert")
	}
	w.Advance(2 * day)
	w.expectAlerts("opened landing feed feed_quiet")

	// A recovery waits for the mute to end.
	mute()
	w.Advance(3*day - time.Hour)
	w.deliver()
	w.expectAlerts()
	w.Advance(2 * time.Hour)
	w.expectAlerts("recovered landing feed feed_quiet")

	// An incident that begins and ends under a mute is never heard of.
	mute()
	w.Advance(3*day - time.Hour)
	w.expectAlerts()
	w.deliver()
	w.Advance(2 * time.Hour)
	w.expectAlerts()
}

func TestOneIncidentDoesNotHideAnother(t *testing.T) {
	t.Parallel()
	w := watch(t, feed, pipelinetest.Options{})
	w.deliver()
	w.Query("DROP TABLE lake.feed")
	w.expectAlerts("opened lake feed lake_stopped")
	w.Advance(2 * day)
	w.expectFinding(w.expectStates(feedIsQuiet...), lake, watchdog.LakeStopped, "is missing")
	w.expectAlerts("opened landing feed feed_quiet")
}

func TestAnUnreadFileEndsNoIncident(t *testing.T) {
	t.Parallel()
	w := watch(t, irregularFeed, pipelinetest.Options{})
	w.deliver()
	w.Advance(2 * day)
	w.expectAlerts("opened landing feed feed_quiet")
	w.PutQuietly(w.today("blank.ndjson"), "\n")
	w.expectAlerts()
	w.Sweep()
	w.expectStates(feedIsQuiet...)
	w.expectAlerts()
}

func TestRefusedFilesAlertAndLeaveTheLayerFresh(t *testing.T) {
	t.Parallel()
	w := watch(t, feed+"    max_bad_share: 0.5\n", pipelinetest.Options{})
	w.deliver()
	name := w.today("it's bad.ndjson")
	w.Put(name, "not JSON\n")
	w.expectFinding(w.expectStates(), lake, watchdog.RefusedFiles, "1 refused file")

	deployed := *w.Env()
	deployed.Sandboxed = false
	w.Must(watchdog.Run(t.Context(), &deployed, w.webhook))
	for _, alert := range w.expectAlerts("opened lake feed refused_files") {
		w.expectText(alert.Next, `freshet trace 'feed/dt=2026-10-11/it'"'"'s bad.ndjson' --cloud`)
	}
	w.Put(name, w.rows(1))
	w.expectAlerts("recovered lake feed refused_files")
}

func TestACheckThatFailsIsUnknown(t *testing.T) {
	t.Parallel()
	var denying atomic.Bool
	w := watch(t, feed, intercept(func(r *http.Request) bool { return denying.Load() && strings.Contains(r.URL.Path, "/bigquery/") }))
	w.deliver()
	w.Query("DROP TABLE lake.feed")
	w.expectAlerts("opened lake feed lake_stopped")

	// Landing is still judged. The lake has not recovered, and one failed check wakes nobody.
	denying.Store(true)
	row := w.expectStates("source feed: could_not_check", "lake feed: could_not_check").Row(lake)
	w.expectText(string(row.State)+" "+row.Reason, "unknown could not check: look up table lake.feed: googleapi: Error 403: access denied")
	w.expectAlerts()
	w.Advance(15 * time.Minute)
	w.expectAlerts("opened source feed could_not_check")
	denying.Store(false)
	w.expectAlerts("recovered source feed could_not_check")
}
