package bigquery_test

import (
	"fmt"
	"strings"
	"testing"

	client "cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery"
)

const weatherColumns = "(day DATE, station STRING, n INT64, high FLOAT64, low FLOAT64, fetched TIMESTAMP, file STRING, generation INT64, uploaded TIMESTAMP)"

// putWeather stores rows of about 250 bytes, and returns their size.
func (s *sandbox) putWeather(rows int) int64 {
	var file strings.Builder
	for n := range rows {
		fmt.Fprintf(&file, `{"day":"2026-01-%02d","station":"station-%06d","n":%d,"high":%d.5,"low":-3.25,"fetched":"2026-02-01T03:04:05Z",`+
			`"file":"raw/actual_daily/dt=2026-02-01/observations.ndjson","generation":1790000000000000,"uploaded":"2026-02-01T03:04:05.123456Z"}`+"\n", 1+n%28, n%5000, n, n%40)
	}
	s.put("weather", file.String())
	return int64(file.Len())
}

func benchmarkBatch(b *testing.B, rows int, sql string) {
	s := start(b, bigquery.Options{Dir: b.TempDir()})
	s.run("CREATE TABLE lake.t " + weatherColumns + " PARTITION BY day")
	b.SetBytes(s.putWeather(rows))
	q := s.client.Query(sql)
	q.TableDefinitions = map[string]client.ExternalData{"batch": &client.ExternalDataConfig{
		SourceFormat: client.JSON, SourceURIs: []string{"gs://b/weather"}, Schema: s.metadata("t").Schema,
	}}
	for b.Loop() {
		job, err := q.Run(b.Context())
		s.must(err)
		s.must(s.finish(job).Err())
	}
}

const upsert = `MERGE lake.t t USING batch b ON t.n = b.n AND t.day = b.day AND t.day BETWEEN '2026-01-01' AND '2026-01-28'
	WHEN MATCHED THEN UPDATE SET high = b.high WHEN NOT MATCHED THEN INSERT ROW`

func BenchmarkSmallSelect(b *testing.B) { benchmarkBatch(b, 0, "SELECT 1") }
func BenchmarkSmallMerge(b *testing.B)  { benchmarkBatch(b, 5, upsert) }
func BenchmarkLargeMerge(b *testing.B)  { benchmarkBatch(b, 1_000_000, upsert) }
func BenchmarkLargeRead(b *testing.B) {
	benchmarkBatch(b, 1_000_000, "SELECT * FROM batch LIMIT 1")
}
