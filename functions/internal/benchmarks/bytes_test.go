package benchmarks

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"
	"google.golang.org/api/iterator"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// usualModel is the incremental model that dbt users write: the last 12 days of dt, against the whole target.
const usualModel = `MERGE lake.by_hand AS t
USING (
  SELECT * FROM source.weather WHERE dt > DATE_SUB(DATE '2026-10-11', INTERVAL 12 DAY)
  QUALIFY ROW_NUMBER() OVER (PARTITION BY date, location_id ORDER BY dt DESC, fetched_at DESC) = 1
) AS s ON t.date = s.date AND t.location_id = s.location_id
WHEN MATCHED THEN UPDATE SET temperature_max = s.temperature_max, temperature_min = s.temperature_min, fetched_at = s.fetched_at, dt = s.dt
WHEN NOT MATCHED THEN INSERT ROW`

// putHistory leaves today's file to come.
func putHistory(p *pipelinetest.Pipeline, days, locations int) {
	p.Put(folder(daysAgo(12))+"history", fetch(daysAgo(12), days-12, locations))
	putRecentDays(p, locations)
}

func putRecentDays(p *pipelinetest.Pipeline, locations int) {
	for age := 11; age > 0; age-- {
		p.Put(folder(daysAgo(age))+"daily", fetch(daysAgo(age), 3, locations))
	}
}

// spent sums the jobs that run during the work, as BigQuery lists them.
func spent(b *testing.B, p *pipelinetest.Pipeline, work func()) (total warehouse.Result) {
	add := func(sign int64) {
		for jobs := p.Env().BigQuery.Jobs(b.Context()); ; {
			job, err := jobs.Next()
			if errors.Is(err, iterator.Done) {
				return
			}
			must(b, err)
			if stats, isQuery := job.LastStatus().Statistics.Details.(*bigquery.QueryStatistics); isQuery {
				total.BytesProcessed += sign * stats.TotalBytesProcessed
				total.BytesBilled += sign * stats.TotalBytesBilled
			}
		}
	}
	add(-1)
	work()
	add(+1)
	return total
}

func reportBytes(b *testing.B, ours, theirs warehouse.Result) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(ours.BytesProcessed)/1e6, "MB-processed")
	b.ReportMetric(float64(theirs.BytesProcessed)/1e6, "MB-processed-baseline")
	b.ReportMetric(float64(ours.BytesBilled)/1e6, "MB-billed")
	b.ReportMetric(float64(theirs.BytesBilled)/1e6, "MB-billed-baseline")
	b.ReportMetric(float64(theirs.BytesProcessed)/float64(ours.BytesProcessed), "x-fewer")
	b.ReportMetric(float64(theirs.BytesBilled)/float64(ours.BytesBilled), "x-fewer-billed")
}

func compareWithUsualModel(b *testing.B, p *pipelinetest.Pipeline, locations int) {
	p.Query(`CREATE TABLE lake.by_hand PARTITION BY date CLUSTER BY location_id AS
		SELECT date, location_id, temperature_max, temperature_min, fetched_at, dt FROM lake.weather`)
	ours := spent(b, p, func() { p.Put(folder(daysAgo(0))+"daily", fetch(daysAgo(0), 3, locations)) })
	head, err := ledger.Open(p.Env(), "weather").Log.Head(b.Context())
	must(b, err)
	client := warehouse.New(p.Env())
	theirs, err := client.Run(b.Context(), warehouse.Job{ID: "usual", SQL: usualModel, Task: "baseline"})
	must(b, err)
	if inserted := head.Last.Totals().Inserted; theirs.Error != nil || theirs.Inserted != int64(locations) || inserted != theirs.Inserted {
		b.Fatalf("the two did not add the same rows: %+v and %d", theirs, inserted)
	}
	table, err := client.Table(b.Context(), p.Env().Config.Sources["weather"].LakeID)
	must(b, err)
	b.ReportMetric(float64(table.NumBytes)/float64(table.NumRows), "B/lake-row")
	reportBytes(b, ours, theirs)
}

func BenchmarkBytesForADailyFile(b *testing.B) {
	const locations = 1000
	for _, days := range []int{110, 1100} {
		b.Run(fmt.Sprintf("history=%d_days", days), func(b *testing.B) {
			p := pipelinetest.New(b, weatherPipeline, pipelinetest.Options{})
			putHistory(p, days, locations)
			compareWithUsualModel(b, p, locations)
		})
	}
}

// BenchmarkBilledBytesForALargeDailyFile is just past BigQuery's minimum charge. SQL writes its 37 million old rows.
func BenchmarkBilledBytesForALargeDailyFile(b *testing.B) {
	const locations = 34_000
	p := pipelinetest.New(b, weatherPipeline, pipelinetest.Options{})
	putRecentDays(p, locations)
	for first := 15; first <= 1100; first += 181 {
		p.Query(fmt.Sprintf(`INSERT lake.weather SELECT date - age, location_id, * EXCEPT (date, location_id, age)
			FROM lake.weather, UNNEST(GENERATE_ARRAY(%d - 14, %[1]d + 180 - 14)) AS age WHERE date = '%s'`, first, daysAgo(14).Format(time.DateOnly)))
	}
	p.Expect("SELECT COUNT(*) FROM lake.weather", fmt.Sprint(1099*locations))
	compareWithUsualModel(b, p, locations)
}

// BenchmarkBytesWithAMartAndChecks counts every job for a daily file. Its baseline has the mart as a table.
func BenchmarkBytesWithAMartAndChecks(b *testing.B) {
	const (
		locations = 1000
		query     = `SELECT date, AVG(temperature_max) AS mean FROM ${ref("weather")} %s GROUP BY date`
		checked   = weatherPipeline + "    checks: [{not_null: [temperature_max]}, {unique: [date, location_id]}]\nmarts:\n  daily: {partition_by: date, checks: [{not_null: [mean]}], "
	)
	files := map[string]string{"by_day.sql": fmt.Sprintf(query, `WHERE ${changed("date")}`), "whole.sql": fmt.Sprintf(query, "")}
	for _, days := range []int{110, 1100} {
		b.Run(fmt.Sprintf("history=%d_days", days), func(b *testing.B) {
			measure := func(mart string) warehouse.Result {
				p := pipelinetest.New(b, checked+mart, pipelinetest.Options{Files: files})
				putHistory(p, days, locations)
				defer p.Expect("SELECT COUNT(*) FROM mart.daily", fmt.Sprint(days))
				return spent(b, p, func() { p.Put(folder(daysAgo(0))+"daily", fetch(daysAgo(0), 3, locations)) })
			}
			reportBytes(b, measure("kind: partitioned, sql: by_day.sql}"), measure("sql: whole.sql}"))
		})
	}
}

// lookupRefuser has BigQuery refuse each look-up once it is on, which leaves the MERGE unpruned.
type lookupRefuser struct {
	next http.RoundTripper
	on   *atomic.Bool
}

func (l lookupRefuser) RoundTrip(r *http.Request) (*http.Response, error) {
	if l.on.Load() && r.Body != nil && strings.HasSuffix(r.URL.Path, "/jobs") {
		body, _ := io.ReadAll(r.Body) // The client has it in memory.
		if bytes.Contains(body, []byte(`"freshet_task":"lookup"`)) {
			return &http.Response{StatusCode: http.StatusBadRequest, Body: http.NoBody, Request: r}, nil
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	return l.next.RoundTrip(r)
}

// BenchmarkBytesForAnyKey has ids that are spread at random, so that each batch has to look its keys up.
func BenchmarkBytesForAnyKey(b *testing.B) {
	compareWithUnpruned(b, 1100, func(order int) uint64 { return uint64(order) * 0x9E3779B97F4A7C15 % (1 << 62) })
}

func BenchmarkBytesForAGrowingKey(b *testing.B) {
	for _, days := range []int{110, 1100} {
		b.Run(fmt.Sprintf("history=%d_days", days), func(b *testing.B) {
			compareWithUnpruned(b, days, func(order int) uint64 { return uint64(order) })
		})
	}
}

// compareWithUnpruned has a table that is keyed by id alone. A daily file has a day's new orders, and changes a tenth as many of the week before.
func compareWithUnpruned(b *testing.B, days int, idOf func(order int) uint64) {
	const orders = 2000
	var unpruned atomic.Bool
	p := pipelinetest.New(b, `sources: {orders: {prefix: raw/, key: [id], order_by: [updated_at], partition_by: day, columns: [
		{name: id, type: INT64}, {name: day, type: DATE}, {name: amount, type: FLOAT64}, {name: updated_at, type: TIMESTAMP}]}}`,
		pipelinetest.Options{Transport: func(next http.RoundTripper) http.RoundTripper { return lookupRefuser{next, &unpruned} }})
	put := func(age, first, last int, has func(id int) bool) {
		var text strings.Builder
		for id := first; id < last; id++ {
			if has(id) {
				fmt.Fprintf(&text, `{"id":%d,"day":"%s","amount":%d.5,"updated_at":"%s"}`+"\n",
					idOf(id), daysAgo(days+1-id/orders).Format(time.DateOnly), id%100, daysAgo(age).Format(time.RFC3339))
			}
		}
		p.Put(folder(daysAgo(age))+"daily", text.String())
	}
	put(2, 0, days*orders, func(int) bool { return true })
	daily := func(age int) warehouse.Result {
		today := (days + 1 - age) * orders
		return spent(b, p, func() { put(age, today-7*orders, today+orders, func(id int) bool { return id >= today || id%70 == 0 }) })
	}
	ours := daily(1)
	unpruned.Store(true)
	p.Query("UPDATE lake.orders SET amount = 1 WHERE id = 0") // An edit by hand outdates the index of keys.
	theirs := daily(0)
	p.Expect("SELECT COUNT(*), COUNT(DISTINCT id) FROM lake.orders", fmt.Sprint((days+2)*orders, (days+2)*orders))
	reportBytes(b, ours, theirs)
}

// BenchmarkBytesWithDeletesAndHistory counts every job of a daily batch that also deletes a day's rows.
func BenchmarkBytesWithDeletesAndHistory(b *testing.B) {
	const locations = 1000
	for _, days := range []int{110, 1100} {
		b.Run(fmt.Sprintf("history=%d_days", days), func(b *testing.B) {
			feed := strings.Replace(weatherPipeline, "    key:", "    history: true\n    delete_when: temperature_max IS NULL\n    key:", 1)
			p := pipelinetest.New(b, feed, pipelinetest.Options{})
			putHistory(p, days, locations)
			deletes := regexp.MustCompile(`"temperature_max":[^,]*`).ReplaceAllString(fetch(daysAgo(3), 1, locations), `"temperature_max":null`)
			p.Put(folder(daysAgo(0))+"daily", fetch(daysAgo(0), 3, locations)+deletes)
			head, err := ledger.Open(p.Env(), "weather").Log.Head(b.Context())
			must(b, err)
			totals := head.Last.Totals()
			if totals.Inserted != locations || totals.Deleted != locations || len(head.Last.Jobs) != 4 {
				b.Fatalf("the batch was not a count followed by inserts, deletes and history: %+v", head.Last.Jobs)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(totals.BytesProcessed)/1e6, "MB-processed")
			b.ReportMetric(float64(totals.BytesBilled)/1e6, "MB-billed")
		})
	}
}

// reportSpent reports every job of the work.
func reportSpent(b *testing.B, p *pipelinetest.Pipeline, work func()) {
	total := spent(b, p, work)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(total.BytesProcessed)/1e6, "MB-processed")
	b.ReportMetric(float64(total.BytesBilled)/1e6, "MB-billed")
}

// BenchmarkBytesWithPartialUpdates has Debezium's events for orders with a growing id. A daily file has a day's new orders,
// and updates a tenth as many of the week before, without their notes.
func BenchmarkBytesWithPartialUpdates(b *testing.B) {
	const orders = 500
	for _, days := range []int{110, 1100} {
		b.Run(fmt.Sprintf("history=%d_days", days), func(b *testing.B) {
			p := pipelinetest.New(b, `sources: {orders: {prefix: raw/, envelope: debezium, key: [id], partition_by: day, columns: [
				{name: id, type: INT64}, {name: day, type: DATE}, {name: amount, type: FLOAT64}, {name: note, type: STRING}]}}`, pipelinetest.Options{})
			var text strings.Builder
			position := 0
			event := func(op string, id int, note string) {
				position++
				fmt.Fprintf(&text, `{"op":%q,"source":{"lsn":%d},"after":{"id":%d,"day":"%s","amount":%[2]d.5,"note":%[5]q}}`+"\n",
					op, position, id, daysAgo(days+1-id/orders).Format(time.DateOnly), note)
			}
			put := func(age, first, last int) {
				for id := first; id < last; id++ {
					event("c", id, "a note")
				}
				for id := max(0, first-7*orders); id < first; id += 70 {
					event("u", id, "__debezium_unavailable_value")
				}
				p.Put(folder(daysAgo(age))+"daily", text.String())
				text.Reset()
			}
			put(1, 0, (days+1)*orders)
			reportSpent(b, p, func() { put(0, (days+1)*orders, (days+2)*orders) })
			p.Expect("SELECT COUNTIF(note = 'a note'), COUNTIF(_source_operation = 'update') >= 50 FROM lake.orders", fmt.Sprint((days+2)*orders, " true"))
		})
	}
}

// BenchmarkBytesForAHistoryOfSnapshots has 1,000 rows a day, of which one changes.
func BenchmarkBytesForAHistoryOfSnapshots(b *testing.B) {
	for _, days := range []int{30, 300} {
		b.Run(fmt.Sprintf("history=%d_days", days), func(b *testing.B) {
			p := pipelinetest.New(b, `sources: {plans: {prefix: raw/, path: "dt={dt}/all", mode: latest, key: [id], history: true, allow_identical: true,
				columns: [{name: id, type: INT64}, {name: paid, type: BOOL}]}}`, pipelinetest.Options{})
			snapshot := func(age int) (name, content string) {
				for id := range 1000 {
					content += fmt.Sprintf(`{"id":%d,"paid":%t}`+"\n", id, id < days-age)
				}
				return folder(daysAgo(age)) + "all", content
			}
			for age := days; age > 0; age-- {
				p.PutQuietly(snapshot(age))
			}
			p.Sweep()
			reportSpent(b, p, func() { p.Put(snapshot(0)) })
			p.Expect("SELECT COUNT(*) FROM lake.plans_history", fmt.Sprint(1000+days))
		})
	}
}
