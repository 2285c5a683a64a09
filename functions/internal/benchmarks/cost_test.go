package benchmarks

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/merge"
)

func BenchmarkBurstOfAThousandFiles(b *testing.B) {
	const files = 1000
	for _, folders := range []int{1, files} {
		b.Run(fmt.Sprintf("folders=%d", folders), func(b *testing.B) {
			var storage traffic
			p := pipelinetest.New(b, weatherPipeline+"sandbox: {job_latency: 3s}", pipelinetest.Options{EnforceQuotas: true, Transport: storage.wrap})
			for i := range files {
				p.Upload(b.Context(), fmt.Sprint(folder(daysAgo(i%folders)), i), strings.NewReader(fetch(daysAgo(i), 1, 10)))
			}
			p.Idle()
			b.StopTimer()
			stats := p.Sandbox.BigQuery.Stats()
			p.Expect("SELECT (SELECT COUNT(*) FROM lake.weather), (SELECT COUNT(*) FROM source.weather)", "10000 10000")
			b.ReportMetric(float64(stats.Jobs["MERGE"]), "MERGE-jobs")
			b.ReportMetric(float64(storage.calls.Load())/files, "storage-calls/file")
			b.ReportMetric(float64(storage.dear.Load())/files, "writes-and-listings/file")
			b.ReportMetric(files, "MERGE-jobs-baseline")
			b.ReportMetric(float64(stats.TableUpdates), "table-updates")
			b.ReportMetric(float64(stats.QuotaRefusals+p.Sandbox.Storage.Throttled()), "quota-refusals")
		})
	}
}

func BenchmarkDoingNothing(b *testing.B) {
	for _, days := range []int{110, 1100, 3300} {
		b.Run(fmt.Sprintf("history=%d_days", days), func(b *testing.B) {
			var storage traffic
			calls := &storage.calls
			p := pipelinetest.New(b, weatherPipeline, pipelinetest.Options{Transport: storage.wrap})
			for age := days; age > 0; age-- {
				p.PutQuietly(folder(daysAgo(age))+"daily", fetch(daysAgo(age), 1, 1))
			}
			must(b, merge.New(p.Env(), p.Env().Config.Sources["weather"]).Sync(b.Context()))
			object := p.Put(folder(daysAgo(0))+"daily", fetch(daysAgo(0), 1, 1))
			p.Sweep() // It fills freshet_loads.

			jobs := p.Jobs()
			calls.Store(0)
			p.Sandbox.Announce(object)
			p.Idle()
			b.ReportMetric(float64(calls.Swap(0)), "storage-calls/repeated-event")
			const sweeps = 4
			for range sweeps {
				p.Sweep()
			}
			b.ReportMetric(float64(calls.Load())/sweeps, "storage-calls/idle-sweep")
			b.ReportMetric(float64(p.Jobs()-jobs), "jobs")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// BenchmarkIdleSweepByPath counts storage calls where a day's files do not lie in one dt= folder.
func BenchmarkIdleSweepByPath(b *testing.B) {
	for _, c := range []struct {
		name, path, layout string
		regions            int
		histories          []int
	}{
		{"day_in_the_name", "prices_{yyyy}{mm}{dd}.json", "prices_20060102.json", 1, []int{110, 3300}},
		{"unpadded", "year={yyyy}/month={mm}/day={dd}/*", "year=2006/month=1/day=2/part", 1, []int{110, 3300}},
		{"50_regions", "region={region}/dt={dt}/*", "region=REGION/dt=2006-01-02/part", 50, []int{30, 300}},
	} {
		for _, days := range c.histories {
			b.Run(fmt.Sprintf("%s/history=%d_days", c.name, days), func(b *testing.B) {
				var storage traffic
				calls := &storage.calls
				p := pipelinetest.New(b, "sources: {t: {path: '"+c.path+"', columns: [{name: id, type: INT64}, {name: region, type: INT64, often_absent: true}]}}", pipelinetest.Options{Transport: storage.wrap})
				for i := range days * c.regions {
					p.PutQuietly(strings.Replace(daysAgo(i/c.regions).Format(c.layout), "REGION", fmt.Sprint(i%c.regions), 1), `{"id":1}`)
				}
				must(b, merge.New(p.Env(), p.Env().Config.Sources["t"]).Sync(b.Context()))
				p.Expect("SELECT COUNT(*) FROM lake.t", fmt.Sprint(days*c.regions))
				p.Sweep() // It fills freshet_loads.
				calls.Store(0)
				const sweeps = 4
				for range sweeps {
					p.Sweep()
				}
				b.ReportMetric(float64(calls.Load())/sweeps, "storage-calls/idle-sweep")
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}
