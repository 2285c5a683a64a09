package watchdog_test

import (
	"html"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/internal/target"
	"github.com/freshet-data/freshet/functions/internal/tracing"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/functions/watchdog"
	"github.com/freshet-data/freshet/functions/watchdog/page"
	"github.com/freshet-data/freshet/shared/finding"
	landed "github.com/freshet-data/freshet/shared/landing"
)

// appended is a feed that has no key, lets its rows expire, and may stay quiet.
var appended = strings.Replace(keyless("mode: append\n    partition_by: dt\n    keep: 5d\n    delivers: [irregular]"), "26h", "30d", 1)

var markup = regexp.MustCompile(`(?s)<style>.*</style>|<script>.*</script>|<[^>]*>`)

// expectShown checks that the page's words have each pattern, and returns them.
func (w *watched) expectShown(patterns ...string) string {
	w.t.Helper()
	var document strings.Builder
	w.Must(page.Gather(w.t.Context(), w.Env(), watchdog.Check(w.t.Context(), w.Env(), watchdog.Options{})).Render(&document))
	words := strings.Join(strings.Fields(html.UnescapeString(markup.ReplaceAllString(document.String(), " "))), " ")
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(words) {
			w.t.Errorf("the page does not say %s:\n%s", pattern, regexp.MustCompile(`dt=\S+ no files `).ReplaceAllString(words, ""))
		}
	}
	return words
}

// counted matches a batch's time, then its files and its inserted, updated, deleted and rejected rows, then its bytes.
func counted(counts string) string { return ` \S+ \S+ ` + counts + ` [\d.]+ \w*B ` }

func (w *watched) retract(name string, undo bool) {
	w.Must(pipelinetest.Retract(w.t.Context(), w.merger(), merge.Retraction{Files: []landed.Object{{Name: name}}, Undo: undo}))
}

func (w *watched) erase(id string) {
	merger := w.merger()
	surveyed, err := merger.SurveyErasure(w.t.Context(), "id", []string{id})
	w.Must(err)
	w.Must(merger.Erase(w.t.Context(), surveyed))
}

func TestOnlyAFileThatIsStillUnresolvedIsNamed(t *testing.T) {
	t.Parallel()
	w := watch(t, appended, pipelinetest.Options{})
	const bad, lasting = `{"id":700,"seen":"n/a"}`, `{"id":"x"}`
	expectNamed := func(after, rejected string) {
		t.Helper()
		w.expectFinding(w.expectStates(), lake, watchdog.RejectedRows, `1 unresolved row in lake.feed_error_records, last from "`+rejected+`": line 2: id:`)
		if w.expectShown(`1 open error record ` + rejected + ` 1 open`); t.Failed() {
			t.Fatalf("after %s", after)
		}
	}
	w.Put(w.today("dismissed"), w.rows(1)+lasting)
	w.Must(w.merger().Dismiss(t.Context()))
	w.PutQuietly(w.today("expiring"), w.rows(1)+lasting)
	w.Advance(2 * day)
	open := w.today("open")
	w.Put(open, w.rows(1)+lasting)
	w.Sweep()
	w.Advance(4 * day)
	w.Sweep()
	expectNamed("a dismissal and an expiry", open)

	for _, way := range []struct {
		name    string
		resolve func(file string)
	}{
		{"correction", func(file string) { w.Put(file, w.rows(2)) }},
		{"retraction", func(file string) { w.retract(file, false) }},
		{"replay", func(string) {
			w.Configure(appended + "    null_markers: [n/a]\n")
			w.Must(w.merger().Replay(t.Context(), false))
		}},
	} {
		w.Put(w.today(way.name), w.rows(1)+bad)
		w.expectFinding(w.expectStates(), lake, watchdog.RejectedRows, `2 unresolved rows in lake.feed_error_records, last from "`+w.today(way.name))
		way.resolve(w.today(way.name))
		expectNamed("a "+way.name, open)
	}
	w.Put(w.today("erased"), w.rows(1)+`{"id":701,"seen":"never"}`)
	w.erase("701")
	expectNamed("an erasure", open)
	for _, alert := range w.expectAlerts("opened lake feed rejected_rows") {
		w.expectText(alert.Reason, open)
	}

	const cutOff = "\x1f\x8b\x08 cut off"
	w.Put(w.today("refused"), cutOff)
	w.Put(w.today("sent-again"), cutOff+" too")
	w.Put(w.today("sent-again"), w.rows(1))
	w.expectFinding(w.expectStates(), lake, watchdog.RefusedFiles, `1 refused file, last "`+w.today("refused"))
}

func TestARetractionIsShownUntilItIsUndone(t *testing.T) {
	t.Parallel()
	w := watch(t, feed, pipelinetest.Options{})
	w.deliver()
	w.Advance(day)
	wrong := w.today("wrong")
	w.Put(wrong, w.rows(3))
	w.retract(wrong, false)
	w.expectShown(`dt=2026-10-12 1 file retracted`, `1 row read · 0 missing days · 0 low days · 1 retracted day`,
		`1 retracted file `+wrong+` retracted .* freshet retract --undo '`+wrong+`#\d+'`,
		`feed retract`+counted("0 0 0 3 0")+`retract "`+wrong+`" feed merge`+counted("1 3 0 0 0")+`1 file retracted since feed merge`+counted("1 1 0 0 0")+`done`)
	w.expectFinding(w.expectStates(), landing, watchdog.RetractedDays, "dt=2026-10-12")
	w.expectAlerts()

	w.Put(w.today("right"), w.rows(2))
	w.expectShown(`dt=2026-10-12 2 rows read from 1 file; 1 file retracted`)
	w.retract(wrong, true)
	if words := w.expectShown(`dt=2026-10-12 5 rows read from 2 files dt=`); strings.Contains(words, "retracted file") || strings.Contains(words, "retracted since") {
		t.Errorf("the retraction is still shown: %s", words)
	}
}

func TestErasedAndExpiredRowsAreCountedAndNoValueIsShown(t *testing.T) {
	t.Parallel()
	const person = "987654321"
	w := watch(t, appended, pipelinetest.Options{})
	row := `{"id":` + person + `,"seen":null}` + "\n"
	w.Put(w.today("a"), w.rows(1)+row+row+`{"id":`+person+`,"seen":"never"}`+"\n"+`{"id":"x"}`)
	w.erase(person)
	w.Advance(day)
	w.Put(w.today("b"), w.rows(2)+row)
	w.Put("feed/dt=2026-09-01/old", w.rows(4))
	words := w.expectShown(`feed erase`+counted("0 0 0 2 0")+`carry out the orders to erase; also deleted 1 error record`,
		`Last erasure \S+ \S+ It deleted 2 rows of the lake table, and 1 error record`,
		`dt=2026-10-12 3 rows read from 1 file \(1 erased\)`, counted("1 2 0 0 0")+`of the rows read, 1 erased`,
		`dt=2026-09-01 4 rows read from 1 file \(4 expired\); older than keep`, counted("1 0 0 0 0")+`of the rows read, 4 expired`,
		`1 open error record feed/dt=2026-10-11/a 1 open`)
	if strings.Contains(words, person) || strings.Contains(words, "line 4") {
		t.Errorf("the page has the erased value, or the line of its error record: %s", words)
	}
	for name, isAffected := range map[string]bool{"feed/dt=2026-10-11/a": true, w.today("b"): false} {
		trace, err := tracing.Object(t.Context(), w.Env(), name, finding.Flags{})
		w.Must(err)
		if reasons := strings.Join(trace.Steps[0].Reasons, "; "); strings.Contains(reasons, "an erasure has run since") != isAffected {
			t.Errorf("the trace of %s says %q", name, reasons)
		}
	}
}

func TestAFolderSaysWhatItWaitsForAndNoMarkerIsBlamed(t *testing.T) {
	t.Parallel()
	w := watch(t, feed+"    complete_when: _SUCCESS\n", pipelinetest.Options{})
	complete := func() {
		w.Advance(20 * time.Minute)
		w.Put(w.today("_SUCCESS"), "")
	}
	rows := w.rows(3)
	w.Put(w.today("part-0"), rows)
	w.Advance(time.Second)
	w.Put(w.today("part-1"), "")
	const marker = `"feed/dt=2026-10-11/_SUCCESS"`
	w.expectShown(`dt=2026-10-11 2 files waiting for `+marker, `its folder is not complete without `+marker)
	complete()
	w.Advance(27 * time.Hour)
	if quiet := w.expectStates(feedIsQuiet...).Row(landing); strings.Contains(quiet.Reason, "does not count") || !strings.HasSuffix(quiet.Next, "part-0") {
		t.Errorf("a part of the last delivery is blamed: %s; %s", quiet.Reason, quiet.Next)
	}
	w.Put(w.today("part-0"), rows)
	complete()
	w.expectText(w.expectStates(feedIsQuiet...).Row(landing).Reason, `part-0" does not count, as it repeats`)

	w.PutQuietly(w.today("late"), w.rows(1))
	w.expectShown(`dt=2026-10-12 3 rows read from 1 file; 1 file waiting for the next merge`)
}

func TestADroppedCompanionIsStaleBeforeASweep(t *testing.T) {
	t.Parallel()
	w := watch(t, feed+"    history: true\n", pipelinetest.Options{})
	w.deliver()
	for _, table := range []string{"lake.feed_history", "lake.feed_changes"} {
		w.Query("DROP TABLE " + table)
		w.expectText(w.expectStates("lake feed: lake_stopped").Row(lake).Reason, "table "+table+" is missing")
	}
	for _, alert := range w.expectAlerts("opened lake feed lake_stopped") {
		w.expectText(alert.Next, "freshet rebuild feed")
	}
	w.Must(w.merger().Rebuild(t.Context(), false))
	w.expectAlerts("recovered lake feed lake_stopped")
}

func TestAdviceThatSavesLittleIsOnlyListed(t *testing.T) {
	t.Parallel()
	w := watch(t, feed+strings.Replace(backups, "dataset: spare", "dataset: spare, billing: physical", 1), pipelinetest.Options{})
	w.deliver()
	w.call(target.Backup)
	w.Advance(day)
	w.deliver()
	w.call(target.Backup)
	w.expectShown(`^✓ Every layer is fresh`, `backup ✓ fresh .* frees .*\(<\$0.01 a month\).* keeps it ALTER SCHEMA `+"`sandbox.spare`"+` SET OPTIONS \(max_time_travel_hours = 48\) Next`)
	w.expectAlerts()
}
