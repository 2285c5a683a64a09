package watchdog_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/watchdog"
	"github.com/freshet-data/freshet/shared/intake"
	landingbucket "github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/sourcetable"
)

// meter counts REST calls and what Cloud Storage answers, and can make each call as slow as a real one.
type meter struct{ reads, writes, storageBytes, delay atomic.Int64 }

func (m *meter) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		time.Sleep(time.Duration(m.delay.Load()))
		if r.Method == http.MethodGet {
			m.reads.Add(1)
		} else {
			m.writes.Add(1)
		}
		response, err := next.RoundTrip(r)
		if err != nil || strings.HasPrefix(r.URL.Path, "/bigquery/") {
			return response, err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		m.storageBytes.Add(int64(len(body)))
		response.Body = io.NopCloser(bytes.NewReader(body))
		return response, err
	})
}

// withHistory starts sources that share a file a day. Today's is merged. The earlier ones are put in the
// ledgers and the Source tables directly, as merging them all would take far longer.
func withHistory(t testing.TB, sources, days int, m *meter) *watched {
	configuration := "sources:\n"
	for i := range sources {
		configuration += fmt.Sprintf("  s%d: {prefix: feed/, columns: [{name: id, type: INT64}], key: [id], fresh_within: 26h}\n", i)
	}
	w := watch(t, configuration, pipelinetest.Options{Transport: m.wrap})
	w.deliver()
	env, edits := w.Env(), ledger.Edits{}
	for age := 1; age < days; age++ {
		folder := "dt=" + env.Config.Today(env.Now()).AddDays(-age).String()
		file := w.PutQuietly("feed/"+folder+"/data.ndjson", w.rows(1))
		version := ledger.Version{Generation: file.Generation, Uploaded: file.Created, Status: ledger.Merged, Rows: 1}
		edits.Set(ledger.Place{Shard: folder, Name: file.Name}, ledger.Record{}.With(version))
	}
	for _, source := range env.Config.SourceList() {
		in := intake.New(env, source)
		w.Must(in.Book.Ledger(0).Apply(t.Context(), 1, edits))
		listing, err := in.Landing.List(t.Context(), source, landingbucket.Span{}, 0)
		w.Must(err)
		w.Must(sourcetable.New(in.Env, in.Source).Refresh(t.Context(), listing))
	}
	return w
}

func TestACheckOnlyReadsAndNoMoreForALongerHistory(t *testing.T) {
	t.Parallel()
	measure := func(days int) (reads, bytes int64) {
		var m meter
		w := withHistory(t, 1, days, &m)
		m.reads.Store(0)
		m.writes.Store(0)
		m.storageBytes.Store(0)
		w.expectStates()
		if m.writes.Load() > 0 { // A job is a write too.
			t.Errorf("a check made %d writes", m.writes.Load())
		}
		return m.reads.Load(), m.storageBytes.Load()
	}
	reads, bytes := measure(91)
	if longReads, longBytes := measure(140); longReads != reads || longBytes > bytes*105/100 {
		t.Errorf("91 days took %d reads of %d bytes, and 140 days %d of %d", reads, bytes, longReads, longBytes)
	}
}

// BenchmarkRun is the Watchdog over 100 sources, on loopback and with each call delayed as in a cloud.
func BenchmarkRun(b *testing.B) {
	for _, days := range []int{91, 1095} {
		b.Run(fmt.Sprintf("days=%d", days), func(b *testing.B) {
			var m meter
			w := withHistory(b, 100, days, &m)
			w.expectStates()
			for _, delay := range []time.Duration{0, 100 * time.Millisecond} {
				b.Run(fmt.Sprint("latency=", delay), func(b *testing.B) {
					m.delay.Store(int64(delay))
					before := m.reads.Load() + m.writes.Load()
					for b.Loop() {
						if err := watchdog.Run(b.Context(), w.Env(), ""); err != nil {
							b.Fatal(err)
						}
					}
					b.ReportMetric(float64(m.reads.Load()+m.writes.Load()-before)/float64(b.N), "calls/op")
					b.ReportMetric(100*b.Elapsed().Seconds()/float64(b.N)/w.Env().Config.Timeouts.Function.Std().Seconds(), "%timeout")
				})
			}
		})
	}
}
