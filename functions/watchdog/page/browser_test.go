package page

import (
	"bytes"
	"encoding/json"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/civil"
	"github.com/google/go-cmp/cmp"

	"github.com/freshet-data/freshet/functions/watchdog"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/ledger"
)

// shownLater returns the document as Chromium has it five minutes after loading, by a clock that skips the waits.
func shownLater(t *testing.T, address string) []byte {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("install chromium to test the page's script")
	}
	flags := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + t.TempDir(), "--virtual-time-budget=300000", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // Chromium does not start as root otherwise.
	}
	document, err := exec.CommandContext(t.Context(), chromium, append(flags, address)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return bytes.ReplaceAll(document, []byte(script), nil)
}

// pageOf is a live page with the rows.
func pageOf(t *testing.T, rows ...watchdog.Row) Page {
	cfg, err := config.Parse("freshet.yaml", []byte("sources: {orders: {columns: [{name: id, type: INT64}]}}"), config.Options{Sandbox: true})
	if err != nil {
		t.Fatal(err)
	}
	return Page{Config: cfg, Refresh: 30 * time.Second, Report: watchdog.Report{Layers: rows}}
}

func serving(t *testing.T, shown Page) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := shown.Render(w); err != nil {
			t.Error(err)
		}
	}
}

func layer(layer watchdog.Layer, name string, state watchdog.State) watchdog.Row {
	return watchdog.Row{ID: watchdog.ID{Layer: layer, Name: name}, State: state}
}

// TestWhatAReaderDoes has testdata/reader.html use the page in a frame, and report what it sees.
func TestWhatAReaderDoes(t *testing.T) {
	const query = "freshet query 'SELECT 1 -- all\nFROM t WHERE name = \"a  b\" OR name = \"a_name_that_is_far_too_long_for_one_line_on_a_phone\"'"
	pipeline := func(rows int64, age string, visits watchdog.State, findings ...finding.Finding) Page {
		landing, lake := layer(watchdog.Landing, "orders", watchdog.Fresh), layer(watchdog.Lake, "orders", watchdog.Stale)
		landing.Days = []watchdog.Day{{Date: civil.Date{Year: 2026, Month: 10, Day: 11}, Kind: watchdog.LoadedDay, Tally: ledger.Tally{Files: 1, Rows: rows}}}
		lake.Reason = "it has waited " + age + " for part-7.csv"
		lake.Findings = append(findings, finding.Finding{Code: watchdog.DataCheckFails, Message: "found in " + age, Next: query})
		other := layer(watchdog.Landing, "visits", visits)
		other.Findings = findings
		return pageOf(t, other, landing, lake, layer(watchdog.Landing, "stock", watchdog.Stale), layer(watchdog.Lake, "stock", watchdog.StaleUpstream))
	}
	missing := finding.Finding{Code: watchdog.MissingDays, Message: "1 missing day", Next: "freshet sync orders"}
	// Each refresh changes the ages. The first adds a finding and puts another source first, and the second puts that one last again.
	pages := []Page{pipeline(5, "9m", watchdog.Fresh), pipeline(8, "10m", watchdog.Stale, missing), pipeline(8, "1h 1m", watchdog.Fresh, missing)}
	var served atomic.Int64
	routes := http.NewServeMux()
	routes.Handle("/", http.FileServer(http.Dir("testdata")))
	routes.HandleFunc("/page", func(w http.ResponseWriter, r *http.Request) { serving(t, pages[min(served.Add(1), 3)-1])(w, r) })
	server := httptest.NewServer(routes)
	defer server.Close()

	_, text, _ := strings.Cut(string(shownLater(t, server.URL+"/reader.html")), "<output>")
	text, _, _ = strings.Cut(text, "</output>")
	var seen map[string]string
	if err := json.Unmarshal([]byte(html.UnescapeString(text)), &seen); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	if diff := cmp.Diff(map[string]string{
		"title":                       "✕ 2 layers are stale: lake orders, landing stock · Freshet",
		"links in the headline":       "lake orders, landing stock",
		"filter by the headline":      "orders stock",
		"filter by the title":         "orders stock",
		"filter by a stale lake":      "orders",
		"filter by a finding":         "orders",
		"filter by fresh":             "visits",
		"filter by nonsense":          "Nothing matches.",
		"a link to a hidden one":      "orders stock visits",
		"overflow on a phone":         "0",
		"overflow on a desk":          "0",
		"copied query":                query,
		"tapped day":                  "dt=2026-10-11 5 rows read from 1 file",
		"tapped day, refreshed":       "dt=2026-10-11 8 rows read from 1 file",
		"order, refreshed":            "visits orders stock",
		"copied query, refreshed":     query,
		"focus, refreshed":            "Each day as a list",
		"order, again":                "orders stock visits",
		"selected name, again":        "part-7.csv",
		"focus, again":                "Each day as a list",
		"differences from a new page": "",
	}, seen); diff != "" {
		t.Errorf("the reader sees (-want +got):\n%s", diff)
	}
}

func TestAPageOpenedAtAFragmentRefreshesOrSaysItsAge(t *testing.T) {
	serve := func(state watchdog.State) http.HandlerFunc {
		return serving(t, pageOf(t, layer(watchdog.Landing, "orders", state)))
	}
	for name, c := range map[string]struct {
		later http.HandlerFunc
		want  string
	}{
		"nothing changes":   {serve(watchdog.Fresh), `id="age"[^>]* hidden(?s:.*)Every layer is fresh(?s:.*)id="group-source-orders"[^>]* open`},
		"the feed dies":     {serve(watchdog.Stale), `<span>landing orders is stale`},
		"the services fail": {func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "<b>down", http.StatusServiceUnavailable) }, `class="outdated"(?s:.*)minutes old. It cannot refresh: &lt;b&gt;down`},
		"the server stops":  {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, `minutes old. It cannot refresh: freshet dev does not answer`},
	} {
		t.Run(name, func(t *testing.T) {
			var loaded atomic.Bool
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if loaded.Swap(true) {
					c.later(w, r)
				} else {
					serve(watchdog.Fresh)(w, r)
				}
			}))
			defer server.Close()
			if document := shownLater(t, server.URL+"/#landing-orders"); !regexp.MustCompile(c.want).Match(document) {
				_, body, _ := bytes.Cut(document, []byte("</style>"))
				t.Errorf("the page does not match %s:\n%s", c.want, body)
			}
		})
	}
}
