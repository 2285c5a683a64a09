//go:build cgo

package watchdog_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/googleapis/gax-go/v2/callctx"

	"github.com/freshet-data/freshet/functions/watchdog"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/intake"
	landingbucket "github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/sandbox/gcs"
	"github.com/freshet-data/freshet/shared/sourcetable"
	"github.com/freshet-data/freshet/shared/store"
)

// meter counts REST calls, and can make each as slow as a real one.
type meter struct{ reads, writes, delay atomic.Int64 }

func (m *meter) see(r *http.Request) bool {
	if time.Sleep(time.Duration(m.delay.Load())); r.Method == http.MethodGet {
		m.reads.Add(1)
	} else {
		m.writes.Add(1)
	}
	return false
}

// withHistory starts sources that have each had a file a day. Today's is merged. Each earlier one is put
// in the bucket, the ledger and the Source table directly, as merging them all would take far longer.
func withHistory(t testing.TB, sources, days int, m *meter) *watched {
	configuration := "sources:\n"
	for i := range sources {
		configuration += fmt.Sprintf("  s%d: {prefix: s%[1]d/, columns: [{name: id, type: INT64}], key: [id], fresh_within: 26h}\n", i)
	}
	w := watch(t, configuration, intercept(m.see))
	env := w.Env()
	today := env.Config.Today(env.Now())
	for _, source := range env.Config.SourceList() {
		w.Put(landingbucket.Folder(source, today)+"data.ndjson", `{"id":0}`)
	}
	quietly := callctx.SetHeaders(t.Context(), gcs.NoEventHeader, "1")
	w.Must(store.Each(quietly, env.Config.SourceList(), func(ctx context.Context, _ int, source *config.Source) error {
		in, edits := intake.New(env, source), ledger.Edits{}
		for age := 1; age < days; age++ {
			date := today.AddDays(-age)
			file := w.Upload(ctx, landingbucket.Folder(source, date)+"data.ndjson", strings.NewReader(fmt.Sprintf(`{"id":%d}`, age)))
			version := ledger.Version{Generation: file.Generation, Uploaded: file.Created, Fate: ledger.Merged, Rows: 1}
			edits.Set(landingbucket.Shard(file.Name, date), file.Name, ledger.Record{}.With(version))
		}
		if err := in.Book.Ledger(0).Apply(ctx, 1, edits); err != nil {
			return err
		}
		listing, err := in.Landing.List(ctx, source, landingbucket.Span{}, 0)
		if err != nil {
			return err
		}
		return sourcetable.Of(in).Refresh(ctx, listing)
	}))
	w.expectStates()
	return w
}

func TestACheckOnlyReadsAndNoMoreForALongHistory(t *testing.T) {
	t.Parallel()
	reads := map[int]int64{}
	for _, days := range []int{10, 1095} {
		var m meter
		w := withHistory(t, 1, days, &m)
		jobs := w.Jobs()
		m.reads.Store(0)
		m.writes.Store(0)
		w.expectStates()
		if reads[days] = m.reads.Load(); m.writes.Load() > 0 || w.Jobs() > jobs {
			t.Errorf("a check made %d writes and %d jobs", m.writes.Load(), w.Jobs()-jobs)
		}
	}
	if reads[10] != reads[1095] {
		t.Errorf("reads by days of history: %v", reads)
	}
}

// BenchmarkRun is the Watchdog over 100 sources, on loopback and with each call delayed as in a cloud.
func BenchmarkRun(b *testing.B) {
	for _, days := range []int{91, 1095} {
		b.Run(fmt.Sprintf("days=%d", days), func(b *testing.B) {
			var m meter
			w := withHistory(b, 100, days, &m)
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
