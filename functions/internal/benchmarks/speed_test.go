package benchmarks

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/civil"
	_ "github.com/duckdb/duckdb-go/v2" // The baselines run on DuckDB itself.
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/event"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/sandbox"
	"github.com/freshet-data/freshet/shared/sandbox/gcs"
	"github.com/freshet-data/freshet/shared/screen"
)

const (
	duckColumns = `columns = {date: 'DATE', location_id: 'VARCHAR', temperature_max: 'DOUBLE', temperature_min: 'DOUBLE', fetched_at: 'TIMESTAMP'}`
	readJSON    = `read_json('%s', format = 'newline_delimited', ` + duckColumns + `)`
	readCSV     = `read_csv('%s', header = true, auto_detect = false, ` + duckColumns + `)`
)

func duckDB(b *testing.B, path, settings string) *sql.DB {
	db, err := sql.Open("duckdb", path+"?autoinstall_known_extensions=false"+settings)
	must(b, err)
	b.Cleanup(func() { _ = db.Close() })
	return db
}

func execute(b *testing.B, db *sql.DB, statement string) {
	_, err := db.ExecContext(b.Context(), statement)
	must(b, err)
}

// screenFile times the screening of a local file into a copy beside it.
func screenFile(b *testing.B, path, format string) time.Duration {
	cfg, err := config.Parse("freshet.yaml", []byte(weatherPipeline+"    format: "+format), config.Options{Sandbox: true})
	must(b, err)
	in, err := os.Open(path)
	must(b, err)
	defer in.Close()
	out, err := os.CreateTemp(filepath.Dir(path), "copy")
	must(b, err)
	defer os.Remove(out.Name())
	defer out.Close()
	job := screen.Job{
		Source: cfg.Sources["weather"], Day: civil.DateOf(daysAgo(0)), Rows: out, Rejects: io.Discard,
		Object: landing.Object{Name: folder(daysAgo(0)) + "weather", Generation: time.Now().UnixMicro(), Uploaded: time.Now(), Size: sizeOf(b, path)},
	}
	return timed(func() {
		if summary, err := job.Run(in); err != nil || summary.Rows != 1_000_000 {
			b.Fatal(summary, err)
		}
	})
}

func sizeOf(b *testing.B, path string) int64 {
	info, err := os.Stat(path)
	must(b, err)
	return info.Size()
}

// compareOnOneCore screens a file, and has DuckDB read it with the given table function.
func compareOnOneCore(b *testing.B, path, format, reader string) {
	db, size := duckDB(b, "", "&threads=1"), sizeOf(b, path)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	theirs, ours := medians(11, func() time.Duration {
		return timed(func() { execute(b, db, "SELECT MAX(COLUMNS(*)) FROM "+fmt.Sprintf(reader, path)) })
	}, func() time.Duration { return screenFile(b, path, format) })
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(size)/1e6/ours.Seconds(), "MB/s")
	b.ReportMetric(float64(size)/1e6/theirs.Seconds(), "MB/s-baseline")
	b.ReportMetric(theirs.Seconds()/ours.Seconds(), "x-baseline-speed")
}

// BenchmarkScreening reads a local NDJSON file and writes its copy to another, on one core.
func BenchmarkScreening(b *testing.B) {
	path := millionRows(b)
	compareOnOneCore(b, path, "ndjson", readJSON)
}

// asAvro writes the rows of an NDJSON file again. DuckDB cannot, without an extension.
func asAvro(b *testing.B, path string) string {
	type row struct {
		Date      civil.Date `json:"date" avro:"-"`
		Day       time.Time  `json:"-" avro:"date"`
		Location  string     `json:"location_id" avro:"location_id"`
		Max       float64    `json:"temperature_max" avro:"temperature_max"`
		Min       float64    `json:"temperature_min" avro:"temperature_min"`
		FetchedAt time.Time  `json:"fetched_at" avro:"fetched_at"`
	}
	text, err := os.ReadFile(path)
	must(b, err)
	var file bytes.Buffer
	writer, err := ocf.NewWriter(&file, avro.MustParse(`{"type": "record", "name": "weather", "fields": [{"name": "date", "type": {"type": "int", "logicalType": "date"}},
		{"name": "location_id", "type": "string"}, {"name": "temperature_max", "type": "double"}, {"name": "temperature_min", "type": "double"},
		{"name": "fetched_at", "type": {"type": "long", "logicalType": "timestamp-micros"}}]}`), ocf.WithCodec(ocf.SnappyCodec()))
	must(b, err)
	for line := range bytes.Lines(text) {
		var r row
		must(b, json.Unmarshal(line, &r))
		r.Day = r.Date.In(time.UTC)
		must(b, writer.Encode(&r))
	}
	must(b, errors.Join(writer.Close(), os.WriteFile(path+".avro", file.Bytes(), 0o644)))
	return path + ".avro"
}

// millionRowsAs writes the rows in a format.
func millionRowsAs(b *testing.B, format string) string {
	path := millionRows(b)
	if format == "avro" {
		return asAvro(b, path)
	} else if format != "ndjson" {
		execute(b, duckDB(b, "", ""), fmt.Sprintf("COPY (FROM "+readJSON+") TO '%[1]s.%[2]s' (FORMAT %[2]s)", path, format))
		path += "." + format
	}
	return path
}

func BenchmarkScreeningOtherFormats(b *testing.B) {
	b.Run("csv", func(b *testing.B) { compareOnOneCore(b, millionRowsAs(b, "csv"), "csv", readCSV) })
	b.Run("parquet", func(b *testing.B) { compareOnOneCore(b, millionRowsAs(b, "parquet"), "parquet", "read_parquet('%s')") })
}

// BenchmarkScreeningTypedRows has the same rows as NDJSON as its baseline, on one core.
func BenchmarkScreeningTypedRows(b *testing.B) {
	for _, format := range []string{"parquet", "avro"} {
		b.Run(format, func(b *testing.B) {
			text, typed := millionRows(b), millionRowsAs(b, format)
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
			theirs, ours := medians(7, func() time.Duration { return screenFile(b, text, "ndjson") }, func() time.Duration { return screenFile(b, typed, format) })
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(sizeOf(b, typed))/1e6/ours.Seconds(), "MB/s")
			b.ReportMetric(theirs.Seconds()/ours.Seconds(), "x-baseline-speed")
		})
	}
}

// BenchmarkScreeningOnAllCores has the screen on one core as its baseline.
func BenchmarkScreeningOnAllCores(b *testing.B) {
	for _, format := range []string{"ndjson", "csv", "parquet"} {
		b.Run(format, func(b *testing.B) {
			path := millionRowsAs(b, format)
			one, all := medians(7, func() time.Duration {
				defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
				return screenFile(b, path, format)
			}, func() time.Duration { return screenFile(b, path, format) })
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(sizeOf(b, path))/1e6/all.Seconds(), "MB/s")
			b.ReportMetric(one.Seconds()/all.Seconds(), "x-baseline-speed")
		})
	}
}

// BenchmarkPutAMillionRows times the whole command, in a new sandbox on disk.
func BenchmarkPutAMillionRows(b *testing.B) {
	path := millionRows(b)
	freshet := build(b, "../../cmd/freshet")
	theirs, ours := medians(5, func() time.Duration {
		db := duckDB(b, filepath.Join(b.TempDir(), "baseline.db"), "")
		execute(b, db, "CREATE TABLE weather (date DATE, location_id VARCHAR, temperature_max DOUBLE, temperature_min DOUBLE, fetched_at TIMESTAMP)")
		return timed(func() {
			execute(b, db, `MERGE INTO weather AS t USING (SELECT * FROM `+fmt.Sprintf(readJSON, path)+`
				QUALIFY ROW_NUMBER() OVER (PARTITION BY date, location_id ORDER BY fetched_at DESC) = 1) AS s
				ON t.date = s.date AND t.location_id = s.location_id WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT`)
		})
	}, func() time.Duration {
		configuration := filepath.Join(b.TempDir(), "freshet.yaml")
		must(b, os.WriteFile(configuration, []byte(weatherPipeline), 0o644))
		return timed(func() {
			out, err := exec.Command(freshet, "put", path, folder(daysAgo(0)), "--json", "--config", configuration).CombinedOutput()
			if err != nil || !strings.Contains(string(out), `"inserted": 1000000`) {
				b.Fatalf("%v: %s", err, out)
			}
		})
	})
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds(), "s")
	b.ReportMetric(theirs.Seconds(), "s-baseline")
	b.ReportMetric(ours.Seconds()/theirs.Seconds(), "x-baseline-time")
}

// serveOne starts a server as Ingest and sends it an object's event. It returns the time from the
// start of the process to the answer, and the process's peak resident memory in MiB.
func serveOne(b *testing.B, server string, p *pipelinetest.Pipeline, object gcs.Object) (time.Duration, float64) {
	spare, err := net.Listen("tcp", "127.0.0.1:0")
	must(b, err)
	address := spare.Addr().(*net.TCPAddr)
	must(b, spare.Close())
	command := exec.CommandContext(b.Context(), server)
	command.Env = []string{
		"FUNCTION_TARGET=Ingest", "PORT=" + strconv.Itoa(address.Port), "FRESHET_CONFIG=" + p.Env().Config.Path,
		cloud.RESTVariable + "=" + p.Sandbox.Endpoints().REST, cloud.PubSubVariable + "=" + p.Sandbox.Endpoints().PubSub,
	}
	finalized := sandbox.NewEvent(event.FinalizedType, "storage", "", object.Created, object.Resource())
	took := timed(func() {
		must(b, command.Start())
		for range 10_000 {
			if connection, err := net.Dial("tcp", address.String()); err == nil && connection.Close() == nil {
				break
			}
			time.Sleep(time.Millisecond)
		}
		must(b, sandbox.Deliver(b.Context(), http.DefaultClient, "http://"+address.String(), finalized))
	})
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
	_ = command.Process.Kill()
	_ = command.Wait()
	if err != nil {
		b.Skip("peak memory is read from /proc")
	}
	kib, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	must(b, err)
	return took, kib / 1024
}

// BenchmarkFunctionStart has the first request do real work: screen a new file, wake Merge and check the Source table.
func BenchmarkFunctionStart(b *testing.B) {
	empty, server := build(b, "./testdata/emptyserver"), build(b, "../../cmd/server")
	p := pipelinetest.New(b, weatherPipeline, pipelinetest.Options{Unrouted: true})
	var theirMemory, ourMemory float64
	start := func(binary string, memory *float64) func() time.Duration {
		return func() time.Duration {
			took, resident := serveOne(b, binary, p, p.PutQuietly(folder(daysAgo(0))+"daily", fetch(daysAgo(0), 3, 10)))
			*memory = max(*memory, resident)
			return took
		}
	}
	theirs, ours := medians(15, start(empty, &theirMemory), start(server, &ourMemory))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()*1000, "ms")
	b.ReportMetric(theirs.Seconds()*1000, "ms-baseline")
	b.ReportMetric(ourMemory, "MiB")
	b.ReportMetric(theirMemory, "MiB-baseline")
}

// BenchmarkIngestMemory has the deployed server screen a file from the bucket into the work bucket.
func BenchmarkIngestMemory(b *testing.B) {
	server := build(b, "../../cmd/server")
	for _, days := range []int{10, 100} {
		b.Run(fmt.Sprintf("rows=%d00000", days), func(b *testing.B) {
			p := pipelinetest.New(b, weatherPipeline, pipelinetest.Options{Unrouted: true})
			content, writer := io.Pipe()
			go func() {
				writeFetch(writer, daysAgo(0), days, 100_000)
				_ = writer.Close()
			}()
			object := p.Upload(b.Context(), folder(daysAgo(0))+"big", content)
			took, resident := serveOne(b, server, p, object)
			pending, err := ledger.Open(p.Env(), "weather").Pending(b.Context())
			must(b, err)
			if len(pending) != 1 || pending[0].Rows != int64(days)*100_000 {
				b.Fatalf("pending: %+v", pending)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(object.Size)/(1<<20), "MiB-file")
			b.ReportMetric(float64(object.Size)/1e6/took.Seconds(), "MB/s")
			b.ReportMetric(resident, "MiB-resident")
		})
	}
}
