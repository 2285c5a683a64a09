package benchmarks

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
)

const idPipeline = "sources: {s: {prefix: raw/, key: [id], columns: [{name: id, type: INT64}]}}"

// putRun is one `put` of a folder into a new sandbox on disk.
type putRun struct {
	took, cpu time.Duration
	// batches counts the jobs, of which each batch of these sources has one.
	batches int
}

func putFolder(b *testing.B, freshet, pipeline, dir, destination string, rows int) (run putRun) {
	configuration := filepath.Join(b.TempDir(), "freshet.yaml")
	must(b, os.WriteFile(configuration, []byte(pipeline), 0o644))
	command := exec.Command(freshet, "put", dir, destination, "--json", "--config", configuration)
	var out []byte
	var err error
	run.took = timed(func() { out, err = command.Output() })
	var result struct {
		Sources []struct{ Jobs, Inserted int }
	}
	if err != nil || json.Unmarshal(out, &result) != nil || len(result.Sources) != 1 || result.Sources[0].Inserted != rows {
		b.Fatalf("%v: %s", err, out)
	}
	run.cpu, run.batches = command.ProcessState.UserTime()+command.ProcessState.SystemTime(), result.Sources[0].Jobs
	return run
}

func writeFile(b *testing.B, path, content string) {
	must(b, os.MkdirAll(filepath.Dir(path), 0o755))
	must(b, os.WriteFile(path, []byte(content), 0o644))
}

// BenchmarkPutABackfill has five years of a daily feed, in small CSV files of 21 regions. They gain a column each year, up to 30.
func BenchmarkPutABackfill(b *testing.B) {
	const days, regions, counters = 1781, 21, 28
	columns := "{name: at, type: DATETIME}, {name: region, type: STRING}"
	for i := range counters {
		columns += fmt.Sprintf(", {name: count_%d, type: INT64}", i)
	}
	dir, freshet := b.TempDir(), build(b, "../../cmd/freshet")
	for age := 1; age <= days; age++ {
		var text strings.Builder
		text.WriteString("at,region")
		for i := range counters - age/365 {
			fmt.Fprintf(&text, ",count_%d", i)
		}
		for region := range regions {
			fmt.Fprintf(&text, "\n%sT17:00:00,Region %d", daysAgo(age).Format(time.DateOnly), region)
			for i := range counters - age/365 {
				fmt.Fprintf(&text, ",%d", (days-age)*(region+1)*i%100_000)
			}
		}
		writeFile(b, filepath.Join(dir, folder(daysAgo(age)), "regions.csv"), text.String())
	}
	pipeline := "sources: {s: {prefix: raw/, format: csv, key: [at, region], columns: [" + columns + "]}}"
	batches := 0
	theirs, ours := medians(3, func() time.Duration {
		db := duckDB(b, filepath.Join(b.TempDir(), "baseline.db"), "")
		return timed(func() { execute(b, db, "CREATE TABLE s AS FROM read_csv('"+dir+"/raw/*/*.csv', union_by_name = true)") })
	}, func() time.Duration {
		run := putFolder(b, freshet, pipeline, dir, ".", days*regions)
		batches = max(batches, run.batches)
		return run.took
	})
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds(), "s")
	b.ReportMetric(theirs.Seconds(), "s-baseline")
	b.ReportMetric(ours.Seconds()/theirs.Seconds(), "x-baseline-time")
	b.ReportMetric(float64(batches), "batches")
}

// BenchmarkManyFilesInOneDay has the CPU of a `put` of 3,000 files, and that of 300 as its baseline.
func BenchmarkManyFilesInOneDay(b *testing.B) {
	freshet := build(b, "../../cmd/freshet")
	cpu := func(files int) func() time.Duration {
		dir := b.TempDir()
		for i := range files {
			writeFile(b, filepath.Join(dir, fmt.Sprint(i)), fmt.Sprintf(`{"id":%d}`, i))
		}
		return func() time.Duration { return putFolder(b, freshet, idPipeline, dir, folder(daysAgo(0)), files).cpu }
	}
	few, many := medians(3, cpu(300), cpu(3000))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(many.Seconds(), "CPU-s")
	b.ReportMetric(few.Seconds(), "CPU-s-baseline")
	b.ReportMetric(many.Seconds()/few.Seconds(), "x-baseline-CPU")
}

// traffic counts the calls to Cloud Storage, and their bytes both ways.
type traffic struct {
	next         http.RoundTripper
	calls, bytes atomic.Int64
	// dear counts the writes and listings, which cost more than other calls.
	dear atomic.Int64
}

func (t *traffic) RoundTrip(r *http.Request) (*http.Response, error) {
	if strings.HasPrefix(r.URL.Path, "/bigquery/") {
		return t.next.RoundTrip(r)
	}
	if t.calls.Add(1); strings.HasSuffix(r.URL.Path, "/o") {
		t.dear.Add(1)
	}
	if r.Body != nil {
		r.Body = countedBody{r.Body, &t.bytes}
	}
	response, err := t.next.RoundTrip(r)
	if err == nil {
		response.Body = countedBody{response.Body, &t.bytes}
	}
	return response, err
}

func (t *traffic) wrap(next http.RoundTripper) http.RoundTripper {
	t.next = next
	return t
}

type countedBody struct {
	io.ReadCloser
	bytes *atomic.Int64
}

func (c countedBody) Read(into []byte) (int, error) {
	n, err := c.ReadCloser.Read(into)
	c.bytes.Add(int64(n))
	return n, err
}

// BenchmarkAFileInACrowdedDay lands files one at a time, each in a batch of its own, in a day whose ledger has many already.
func BenchmarkAFileInACrowdedDay(b *testing.B) {
	const files = 20
	for _, crowd := range []int{0, 1250, 10_250, 100_250} { // The last segment of a crowded day is half full.
		b.Run(fmt.Sprintf("files=%d", crowd), func(b *testing.B) {
			var storage traffic
			p := pipelinetest.New(b, idPipeline, pipelinetest.Options{Transport: storage.wrap})
			p.Put(folder(daysAgo(1))+"first", `{"id":0}`)
			done := ledger.Open(p.Env(), "s").Ledger(0)
			first, err := done.Record(b.Context(), folder(daysAgo(1))+"first", civil.DateOf(daysAgo(1)))
			must(b, err)
			edits := ledger.Edits{}
			for i := range crowd {
				edits.Set(ledger.Place{Shard: landing.Shard("", civil.DateOf(daysAgo(0))), Name: fmt.Sprint(folder(daysAgo(0)), "earlier-", i)}, first)
			}
			must(b, done.Apply(b.Context(), 1, edits))
			p.Put(folder(daysAgo(0))+"warm-up", `{"id":0}`)

			calls, dear, bytes := storage.calls.Load(), storage.dear.Load(), storage.bytes.Load()
			took := timed(func() {
				for i := range files {
					p.Put(fmt.Sprint(folder(daysAgo(0)), i), fmt.Sprintf(`{"id":%d}`, i+1))
				}
			})
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(took.Seconds()/files, "s/file")
			b.ReportMetric(float64(storage.calls.Load()-calls)/files, "storage-calls/file")
			b.ReportMetric(float64(storage.dear.Load()-dear)/files, "writes-and-listings/file")
			b.ReportMetric(float64(storage.bytes.Load()-bytes)/files/1e6, "MB/file")
			p.Expect("SELECT COUNT(*) FROM lake.s", fmt.Sprint(files+1))
		})
	}
}
