package merge_test

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/internal/target"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/event"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/sandbox"
)

// pipeline is a configuration with one source, s, under raw/.
func pipeline(settings string) string {
	if !strings.Contains(settings, "columns:") {
		settings += ", columns: [{name: id, type: INT64}, {name: day, type: DATE}, {name: v, type: STRING}]"
	}
	return "sources: {s: {prefix: raw/, " + strings.TrimPrefix(settings, ", ") + "}}"
}

func start(t *testing.T, settings string) *pipelinetest.Pipeline {
	t.Parallel()
	return pipelinetest.New(t, pipeline(settings), pipelinetest.Options{})
}

// rows writes NDJSON from "id day v" triples, in which - is NULL.
func rows(triples ...string) string {
	var text strings.Builder
	for _, triple := range triples {
		cells := strings.Fields(triple)
		text.WriteString(strings.ReplaceAll(fmt.Sprintf(`{"id":%q,"day":%q,"v":%q}`+"\n", cells[0], cells[1], cells[2]), `"-"`, "null"))
	}
	return text.String()
}

func merger(p *pipelinetest.Pipeline) *merge.Merger {
	return merge.New(p.Env(), p.Env().Config.Sources["s"])
}

func wantFault(t *testing.T, p *pipelinetest.Pipeline, text string) {
	t.Helper()
	health, err := ledger.Open(p.Env(), "s").Health(t.Context())
	p.Must(err)
	if !strings.Contains(health.Fault, text) || (text == "") != (health.Fault == "") {
		t.Errorf("the recorded fault is %q, want %q", health.Fault, text)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want %q", err, text)
	}
}

const (
	lake       = "SELECT id, v FROM lake.s ORDER BY id, v"
	openErrors = "SELECT file, line FROM lake.s_error_records WHERE resolved_at IS NULL ORDER BY file, line"
)

func TestNewestWinsWhateverTheOrderOfArrival(t *testing.T) {
	p := start(t, "key: [id, day], null_keys: match, partition_by: day")
	p.Put("raw/dt=2026-10-10/a", rows("1 2026-10-09 first", "1 2026-10-09 new", "- - null-key"))
	p.Put("raw/dt=2026-10-09/a", rows("1 2026-10-09 old", "- - old"))
	p.Put("raw/dt=2025-09-06/400-days-late", rows("2 2025-09-05 late"))
	p.Put("raw/dt=2026-10-10/b", rows("- - null-key-again"))
	p.Expect(lake, "NULL null-key-again", "1 new", "2 late")
}

func TestOrderByOutranksDtAndNullIsLowest(t *testing.T) {
	p := start(t, "key: [id], order_by: [rank], columns: [{name: id, type: INT64}, {name: rank, type: FLOAT64}, {name: v, type: STRING}]")
	p.Put("raw/dt=2026-10-01/a", `{"id":1,"rank":2,"v":"keep"}
{"id":2,"rank":-1,"v":"keep"}
{"id":3,"v":"lose"}
{"id":4,"rank":"NaN","v":"lose"}
{"id":5,"rank":"NaN","v":"lose"}
{"id":6,"rank":0,"v":"keep"}
{"id":7,"rank":"NaN","v":"keep"}`)
	p.Put("raw/dt=2026-10-02/a", `{"id":1,"rank":1,"v":"lose"}
{"id":2,"v":"lose"}
{"id":3,"rank":"NaN"}
{"id":4,"rank":"-inf","v":"keep"}
{"id":5,"rank":"NaN","v":"keep"}
{"id":6,"rank":"NaN","v":"lose"}
{"id":7,"v":"lose"}`)
	p.Expect(lake, "1 keep", "2 keep", "3 NULL", "4 keep", "5 keep", "6 keep", "7 keep")
}

func TestARowMayMoveToAnotherPartition(t *testing.T) {
	p := start(t, "key: [id], partition_by: day")
	p.Put("raw/dt=2026-10-01/a", rows("1 2026-01-01 before"))
	p.Put("raw/dt=2026-10-02/a", rows("1 2026-09-09 after"))
	p.Expect(lake, "1 after")
}

func TestAMergeReadsOnlyThePartitionsItTouches(t *testing.T) {
	p := start(t, "key: [id, day], partition_by: day")
	scanned := func(name string) int64 {
		p.Put(name, rows("1 2026-10-09 x"))
		head, err := ledger.Open(p.Env(), "s").Log.Head(t.Context())
		p.Must(err)
		return head.Last.Totals().BytesProcessed
	}
	scanned("raw/dt=2026-10-09/a")
	before := scanned("raw/dt=2026-10-09/b")
	p.Put("raw/dt=2026-01-02/history", rows("1 2026-01-01 x", "2 2026-01-02 x", "3 - x"))
	if after := scanned("raw/dt=2026-10-09/c"); after > before+8 || before == 0 { // An upload time's format varies by a few bytes.
		t.Errorf("the same file scanned %d bytes, and %d once there was more history", before, after)
	}
}

func TestARepeatedEventAndAnIdleSweepWriteNothingToBigQuery(t *testing.T) {
	p := start(t, "key: [id]")
	object := p.Put("raw/dt=2026-10-10/a", rows("1 - a", "x - bad"))
	p.Sweep() // It writes the file's row in the table of loads.
	jobs, updates := p.AllJobs(), p.Sandbox.BigQuery.Stats().TableUpdates
	p.Advance(time.Minute)
	p.Sandbox.Announce(object)
	p.Sweep()
	if p.AllJobs() != jobs || p.Sandbox.BigQuery.Stats().TableUpdates != updates {
		t.Errorf("%d more jobs and %d more table updates", p.AllJobs()-jobs, p.Sandbox.BigQuery.Stats().TableUpdates-updates)
	}
	p.Expect(openErrors, "raw/dt=2026-10-10/a 2")
	for _, left := range p.Sandbox.Storage.Objects(p.Env().Config.WorkBucket, "sources/s/") {
		if strings.Contains(left.Name, "/pending/") || strings.Contains(left.Name, "/copies/") {
			t.Errorf("%s was left behind", left.Name)
		}
	}
}

func TestTheSweepFindsLostEventsInOldFolders(t *testing.T) {
	p := start(t, "key: [id]")
	for i := range 1000 { // Markers fill more than one slice without costing a merge each.
		p.PutQuietly(fmt.Sprintf("raw/dt=2020-01-01/.%d", i), "")
	}
	p.PutQuietly("raw/dt=2026-10-10/recent", rows("1 - recent"))
	p.PutQuietly("raw/dt=2021-01-01/old", rows("2 - old"))
	p.Sweep()
	p.Expect(lake, "1 recent")
	p.Sweep()
	p.Expect(lake, "1 recent", "2 old")
}

func TestTwentyMergeCallsAtOnceLeaveOneRowPerKey(t *testing.T) {
	t.Parallel()
	p := pipelinetest.New(t, pipeline("key: [id]")+"\nsandbox: {job_latency: 100ms}", pipelinetest.Options{Unrouted: true})
	p.Sandbox.Route(p.Functions.URL(target.Ingest), "")
	for i := range 5 {
		p.Put(fmt.Sprintf("raw/dt=2026-10-0%d/a", i+1), rows(fmt.Sprint("1 - v", i), fmt.Sprint(i+2, " - only")))
	}
	trigger := sandbox.NewEvent(event.PublishedType, "test", "", time.Now(), map[string]map[string][]byte{"message": {"data": []byte(`{"source":"s"}`)}})
	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() {
			if err := sandbox.Deliver(t.Context(), http.DefaultClient, p.Functions.URL(target.Merge), trigger); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
	if merges := p.Sandbox.BigQuery.Stats().Jobs["MERGE"]; merges != 1 {
		t.Errorf("%d MERGE jobs ran, want 1", merges)
	}
	p.Expect(lake, "1 v4", "2 only", "3 only", "4 only", "5 only", "6 only")
}

func TestAppendAndMirror(t *testing.T) {
	for mode, afterDelete := range map[string][]string{"append": {"1 a", "1 a", "3 c"}, "mirror": {"3 c"}} {
		t.Run(mode, func(t *testing.T) {
			p := start(t, "layout: flat, partition_by: day, mode: "+mode)
			p.Put("raw/one", rows("1 2026-01-01 a", "1 2026-01-01 a"))
			p.Put("raw/it's \"two\" `%`", rows("2 2026-01-02 b", "2 - b"))
			p.Put("raw/it's \"two\" `%`", rows("3 2026-05-05 c"))
			p.Expect(lake, "1 a", "1 a", "3 c")
			p.Put("raw/one", "[{}")
			p.Expect(lake, "1 a", "1 a", "3 c") // An unreadable upload takes nothing away.
			p.Remove("raw/one")
			p.Sweep()
			p.Expect(lake, afterDelete...)
		})
	}
}

func TestAFileThatSpansMorePartitionsThanAJobMayTouch(t *testing.T) {
	var triples []string
	for i := range 4100 {
		triples = append(triples, "1 "+time.Date(2000, 1, 1+i, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)+" x")
	}
	for _, settings := range []string{"key: [id, day], null_keys: match", "mode: append"} {
		t.Run(settings, func(t *testing.T) {
			p := start(t, "partition_by: day, "+settings)
			p.Put("raw/dt=2026-10-10/a", rows(triples...))
			p.Put("raw/dt=2026-10-10/a", rows(append(triples[:4100:4100], "1 - x")...))
			p.Expect("SELECT COUNT(*), COUNT(DISTINCT day), COUNT(DISTINCT _source_generation) FROM lake.s", "4101 4100 1")
		})
	}
}

func TestAFileThatMakesWhereThrowIsRefusedAlone(t *testing.T) {
	p := start(t, `key: [id], where: "CAST(v AS INT64) > 0 -- positive"`)
	for i, v := range []string{"1", "2", "boom", "4", "0"} {
		p.PutQuietly(fmt.Sprintf("raw/dt=2026-10-10/%d", i), rows(fmt.Sprint(i, " - ", v)))
	}
	p.Sweep()
	p.Expect(lake, "0 1", "1 2", "3 4")
	p.Expect(openErrors, "raw/dt=2026-10-10/2 NULL")
	wantFault(t, p, "")
}

func TestAWhereThatCannotCompileRefusesNoFile(t *testing.T) {
	p := start(t, "key: [id], where: nonsense > 0")
	p.Put("raw/dt=2026-10-10/a", rows("1 - a"))
	wantFault(t, p, "nonsense")
	p.Expect(openErrors)
}

func TestTransientFailuresAreRetriedAndPermanentOnesRecorded(t *testing.T) {
	t.Parallel()
	var failures atomic.Int32
	failures.Store(2)
	p := pipelinetest.New(t, pipeline("key: [id]"), pipelinetest.Options{BeforeCommit: func(id string) *bq.ErrorProto {
		if strings.HasPrefix(id, "freshet_s_") && failures.Add(-1) >= 0 {
			return &bq.ErrorProto{Reason: "invalidQuery", Message: "Could not serialize access to table due to concurrent update"}
		}
		return nil
	}})
	p.Put("raw/dt=2026-10-10/a", rows("1 - a"))
	p.Expect(lake, "1 a")

	p.Configure(pipeline("key: [id]") + "\nmax_bytes_billed: 1KiB")
	p.Put("raw/dt=2026-10-10/b", rows("2 - b"))
	wantFault(t, p, "raise max_bytes_billed")
	jobs := p.Jobs()
	p.Put("raw/dt=2026-10-10/c", rows("3 - c"))
	if p.Jobs() != jobs {
		t.Error("a trigger message repeated a job that cannot succeed")
	}
	p.Configure(pipeline("key: [id]"))
	p.Sweep()
	p.Expect(lake, "1 a", "2 b", "3 c")
	wantFault(t, p, "")
}

func TestALostCopyIsScreenedAgain(t *testing.T) {
	t.Parallel()
	p := pipelinetest.New(t, pipeline("key: [id]"), pipelinetest.Options{Unrouted: true})
	p.Sandbox.Route(p.Functions.URL(target.Ingest), "")
	p.Put("raw/dt=2026-10-10/a", rows("1 - a"))
	book := ledger.Open(p.Env(), "s")
	pending, err := book.Pending(t.Context())
	p.Must(err)
	p.Must(book.DeleteCopies(t.Context(), pending[0].RowsCopy))
	p.Must(merger(p).Merge(t.Context()))
	p.Expect(lake, "1 a")
}

func TestAJobOutlivesItsFunction(t *testing.T) {
	t.Parallel()
	p := pipelinetest.New(t, pipeline("key: [id]")+"\ntimeouts: {function: 1s}\nsandbox: {job_latency: 1500ms}", pipelinetest.Options{})
	p.Put("raw/dt=2026-10-10/a", rows("1 - a"))
	if merges := p.Sandbox.BigQuery.Stats().Jobs["MERGE"]; merges != 1 || !strings.Contains(p.Log(), "out of time") {
		t.Errorf("%d MERGE jobs ran; want one, handed over to the next call", merges)
	}
	p.Expect(lake, "1 a")
}

func TestNOAAWeatherShuffledAndDoubled(t *testing.T) {
	file, err := os.Open(pipelinetest.PublicData(t, "noaa-weather/weather.csv"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	if len(records) != 1+2922 {
		t.Fatalf("the data set has %d lines", len(records))
	}
	checkShuffledAndDoubled(t, records)
}

func TestGeneratedWeatherShuffledAndDoubled(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	tenths := func(low, high int) string { return fmt.Sprintf("%.1f", float64(low+random.IntN(high-low))/10) }
	records := [][]string{{"location", "date", "precipitation", "temp_max", "temp_min", "wind", "weather"}}
	for day := range 200 {
		for _, location := range []string{"North Cape", "Sapporo"} {
			date := time.Date(2015, 1, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
			records = append(records, []string{location, date, tenths(0, 300), tenths(0, 350), tenths(-150, 0), tenths(0, 90), []string{"sun", "snow"}[random.IntN(2)]})
		}
	}
	checkShuffledAndDoubled(t, records)
}

// checkShuffledAndDoubled cuts a header and its rows into overlapping fetches, and lands those in any order, each with two events.
func checkShuffledAndDoubled(t *testing.T, records [][]string) {
	p := start(t, `format: csv, key: [location, date], partition_by: date, columns: [{name: location, type: STRING}, {name: date, type: DATE},
		{name: precipitation, type: FLOAT64}, {name: temp_max, type: FLOAT64}, {name: temp_min, type: FLOAT64}, {name: wind, type: FLOAT64}, {name: weather, type: STRING}]`)
	header, records := strings.Join(records[0], ",")+"\n", records[1:]
	slices.SortFunc(records, func(a, b []string) int { return cmp.Or(cmp.Compare(a[1], b[1]), cmp.Compare(a[0], b[0])) })

	// Each fetch has 60 rows for good, and the next 30 with a provisional label that the next fetch corrects.
	const step, overlap = 60, 30
	random := rand.New(rand.NewPCG(1, 2))
	for _, fetch := range random.Perm((len(records) + step - 1) / step) {
		content := header
		for i, record := range records[fetch*step : min(len(records), fetch*step+step+overlap)] {
			if i >= step {
				record = append(slices.Clone(record[:6]), "provisional")
			}
			content += strings.Join(record, ",") + "\n"
		}
		name := "raw/dt=" + time.Date(2016, 1, 1+fetch, 0, 0, 0, 0, time.UTC).Format(time.DateOnly) + "/weather.csv"
		p.Sandbox.Announce(p.Upload(t.Context(), name, strings.NewReader(content)))
	}
	p.Idle()

	var want []string
	for _, record := range records {
		want = append(want, strings.ReplaceAll(strings.Join(record, " "), ".0 ", " "))
	}
	p.Expect("SELECT location, date, precipitation, temp_max, temp_min, wind, weather FROM lake.s ORDER BY date, location", want...)
}
