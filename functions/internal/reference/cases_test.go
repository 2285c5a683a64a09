package reference

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-data/freshet/functions/backup"
	"github.com/freshet-data/freshet/functions/watchdog"
	"github.com/freshet-data/freshet/shared/backuplog"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/warehouse"
)

const day = 24 * time.Hour

// aboutQuotas names the case that keeps to Google's rate limits, so that the sandbox can enforce its quotas.
const aboutQuotas = "a partitioned mart built all day"

// cases are pipelines that practitioners have built by hand, with the results that they got, and then those of bigquery_test.go.
var cases = map[string]func(*stage){
	"A daily weather": dailyWeather,
	"B sales upsert":  salesUpsert,
	"C sales mart":    salesMart,
	"D schema drift from files": func(s *stage) {
		files := 0
		schemaDrift(s, "", func(record string) {
			files++
			s.put(fmt.Sprintf("events/dt=2026-10-11/%d.ndjson", files), record)
		})
	},
	"D schema drift from messages": func(s *stage) {
		topic := "freshet-test-" + s.id + "-events"
		schemaDrift(s, "topic: "+topic+", mode: append", func(record string) { s.publish(topic, record) })
	},
	"E dataset copy": datasetCopy,

	"every type at its extremes":     everyType,
	"replacing a file is pruned":     replacingIsPruned,
	"a job that runs out of time":    jobTimeout,
	aboutQuotas:                      martRefill,
	"a mart keyed by a FLOAT64":      floatKey,
	"Source table values":            sourceValues,
	"Source table values of Parquet": parquetSourceValues,
}

const weather = `
x-weather: &weather
  description: Daily temperatures
  columns:
    - {name: date, type: DATE, description: Day observed}
    - {name: location_id, type: STRING}
    - {name: temperature_max, type: FLOAT64}
    - {name: temperature_min, type: FLOAT64}
    - {name: fetched_at, type: TIMESTAMP}
  where: temperature_max IS NOT NULL AND temperature_min IS NOT NULL
  order_by: [dt, fetched_at]
  partition_by: date
  cluster_by: [location_id]
  fresh_within: 26h
sources:
  actual: {<<: *weather, prefix: raw/actual/, key: [date, location_id]}
  forecast: {<<: *weather, prefix: raw/forecast/, key: [date, location_id, dt]}
`

func dailyWeather(s *stage) {
	reading := func(date, high, fetched string) string {
		return fmt.Sprintf(`{"date":"2026-%s","location_id":"tokyo","temperature_max":%s,"temperature_min":10,"fetched_at":"2026-%s:00:00Z","wind":3}`, date, high, fetched)
	}
	s.deploy(weather)
	for _, kind := range []string{"actual", "forecast"} {
		s.put("raw/"+kind+"/dt=2026-10-09/tokyo.ndjson", reading("10-08", "20", "10-09T00"), reading("10-09", "21", "10-09T00"))
		s.put("raw/"+kind+"/dt=2026-10-10/tokyo.ndjson", reading("10-08", "null", "10-10T00"), reading("10-09", "22", "10-10T00"))
		s.put("raw/"+kind+"/dt=2026-10-10/tokyo.ndjson", reading("10-08", "null", "10-10T06"), reading("10-09", "23", "10-10T06"))
	}
	s.expect("SELECT date, temperature_max, dt FROM lake.actual ORDER BY date", "2026-10-08 20 2026-10-09", "2026-10-09 23 2026-10-10")
	s.expect("SELECT date, dt, temperature_max FROM lake.forecast ORDER BY date, dt",
		"2026-10-08 2026-10-09 20", "2026-10-09 2026-10-09 21", "2026-10-09 2026-10-10 23")

	// A file far outside any look-back window is merged, and loses to what was fetched later.
	s.put("raw/actual/dt=2026-06-01/tokyo.ndjson", reading("05-31", "25", "06-01T00"), reading("10-09", "99", "06-01T00"))
	s.put("raw/actual/hourly/dt=2026-10-10/tokyo.ndjson", reading("10-10", "30", "10-10T00"))
	s.expect("SELECT date, temperature_max FROM lake.actual ORDER BY date", "2026-05-31 25", "2026-10-08 20", "2026-10-09 23")
	s.sweep()
	s.expect("SELECT COUNT(*) FROM source.actual", "6")
	notes, err := ledger.Open(s.env(), "actual").Notes(s.Context())
	s.must(err)
	s.contains("the refusal of a folder before dt=", fmt.Sprint(notes), "lengthen the prefix", "by file name or a column")

	lake := s.table("lake", "actual")
	equal(s, "the layout", []string{warehouse.PartitioningOf(lake), strings.Join(warehouse.ClusterColumns(lake), ",")}, []string{"date by day", "location_id"})
	for _, layer := range []string{"source", "lake"} {
		table := s.table(layer, "actual")
		equal(s, layer+" descriptions", []string{table.Description, table.Schema[0].Description}, []string{"Daily temperatures", "Day observed"})
	}

	// The feed stops for three months, while every sweep succeeds.
	actual := watchdog.ID{Layer: watchdog.Landing, Name: "actual"}
	s.advance(90 * day)
	s.sweep()
	report := watchdog.Check(s.Context(), s.env(), watchdog.Options{})
	equal(s, "the stopped feed", report.Row(actual).State, watchdog.Stale)

	cfg, err := s.parse(strings.Replace(weather, "key: [date, location_id]", "key: [date, location_id, fetched_at]", 1))
	s.must(err)
	s.contains("the warning about a fetch time in the key", fmt.Sprint(cfg.Warnings), "sources.actual.key", "fetched_at")
	_, err = s.parse(strings.Replace(weather, "{name: temperature_min,", "{name: dt,", 1))
	s.contains("the refusal of dt as a column", fmt.Sprint(err), "sources.actual.columns[3]")
}

const salesColumns = `layout: flat, format: tsv, columns: [{name: id, type: INT64}, {name: sales_amount, type: INT64}]`

func salesUpsert(s *stage) {
	s.deploy(`sources: {sales: {prefix: sales/, key: [id], ` + salesColumns + `}}`)
	s.put("sales/one.tsv", "id\tsales_amount", "1\t100", "2\t200", "3\t300", "4\t400", "5\t500")
	s.remove("sales/one.tsv")
	s.put("sales/two.tsv", "id\tsales_amount", "6\t6000", "5\t5000")
	s.expect("SELECT sales_amount FROM lake.sales ORDER BY id", "100", "200", "300", "400", "5000", "6000")
}

func salesMart(s *stage) {
	s.writeFile("totals.sql", `SELECT id, name, SUM(sales_amount) AS total FROM ${ref("sales")} LEFT JOIN ${ref("id_master")} USING (id) GROUP BY id, name`)
	s.writeFile("history.sql", `SELECT * FROM ${ref("totals")}`)
	s.deploy(`
sources: {sales: {match: "*.tsv", mode: mirror, ` + salesColumns + `}}
declarations: {id_master: "reference_${ID}.id_master"}
marts:
  totals: {kind: table, sql: totals.sql}
  history: {kind: snapshot, sql: history.sql, tags: [daily]}
`)
	s.query("CREATE SCHEMA IF NOT EXISTS reference_" + s.id)
	s.query(`CREATE TABLE reference.id_master AS SELECT at_index + 1 AS id, name FROM UNNEST(["壱", "弐", "参", "肆", "伍"]) AS name WITH OFFSET AS at_index`)
	rows := []string{"id\tsales_amount", "1\t100", "2\t200", "3\t300", "4\t400", "5\t500", "1\t1000", "3\t1500", "4\t1200"}
	s.put("first.tsv", rows...)
	s.remove("first.tsv")
	s.put("second.tsv", rows...)
	s.sweep()
	s.expect("SELECT name, total FROM mart.totals ORDER BY id", "壱 1100", "弐 200", "参 1800", "肆 1600", "伍 500")

	tokyo := time.FixedZone("JST", 9*60*60)
	today := s.env().Now().In(tokyo)
	const days = "SELECT extract_date, COUNT(*), SUM(total) FROM mart.history GROUP BY extract_date ORDER BY extract_date"
	s.expect(days, today.Format(time.DateOnly)+" 5 5200")
	s.advance(day)
	s.sweep()
	s.expect(days, today.Format(time.DateOnly)+" 5 5200", today.Add(day).Format(time.DateOnly)+" 5 5200")
}

func schemaDrift(s *stage, setting string, arrive func(record string)) {
	declare := func(columns ...string) {
		s.deploy(fmt.Sprintf("sources: {events: {prefix: events/, unknown_fields: reject, columns: [{name: %s, type: STRING}], %s}}",
			strings.Join(columns, ", type: STRING}, {name: "), setting))
	}
	// Pub/Sub may land a message twice, so the queries look at distinct rows.
	const rejected = `
		SELECT DISTINCT payloadString, CAST(payloadBytes AS STRING) = payloadString, JSON_VALUE(errorMessage, '$.errors[0].location') AS field,
			JSON_VALUE(errorMessage, '$.errors[0].message'), JSON_VALUE(errorMessage, '$.errors[0].reason'), timestamp IS NOT NULL
		FROM lake.events_error_records ORDER BY field DESC`
	const extra, dropped = `{"col1":"b","col2":"2","col3":"x"}`, `{"col1":"e","col2":"5"}`

	declare("col1", "col2")
	arrive(`{"col1":"a","col2":"1"}`)
	arrive(extra)
	arrive(`{"col1":"c"}`)
	s.expect("SELECT DISTINCT col1, col2 FROM lake.events ORDER BY col1", "a 1", "c NULL")
	s.expect(rejected, extra+" true col3 no such field. invalid true")

	declare("col1", "col2", "col3")
	arrive(`{"col1":"d","col2":"4"}`)
	declare("col1", "col3")
	arrive(dropped)
	s.expect("SELECT DISTINCT col1, col2, col3 FROM lake.events ORDER BY col1", "a 1 NULL", "c NULL NULL", "d 4 NULL")
	s.expect(rejected, extra+" true col3 no such field. invalid true", dropped+" true col2 no such field. invalid true")
}

// deployBackups starts a pipeline that is copied to another region twice, with overwrite on and off.
func deployBackups(s *stage) {
	if s.platform.variables()["TRANSFER_ACCOUNT"] == "" {
		s.Skip("FRESHET_LIVE_TRANSFER_ACCOUNT names no service account to run the copies as")
	}
	// A transfer configuration is found by its backup's name, so that carries the id too.
	s.deploy(`
x-feed: &feed {layout: flat, description: Sales, key: [day, id], partition_by: day, cluster_by: [id],
  columns: [{name: day, type: DATE, description: Day sold}, {name: id, type: INT64}]}
sources:
  busy: {<<: *feed, prefix: busy/}
  quiet: {<<: *feed, prefix: quiet/}
backups:
  replaced_` + s.id + `: {from: "lake_${ID}", to: {dataset: "replaced_${ID}", location: "${BACKUP_LOCATION}"}, service_account: "${TRANSFER_ACCOUNT}", overwrite: true}
  kept_` + s.id + `: {from: "lake_${ID}", to: {dataset: "kept_${ID}", location: "${BACKUP_LOCATION}"}, service_account: "${TRANSFER_ACCOUNT}"}
`)
	s.put("busy/1.ndjson", `{"day":"2026-10-10","id":1}`)
	s.put("quiet/1.ndjson", `{"day":"2026-10-10","id":1}`)
}

// copyNow runs a backup to its end, and returns what became of each table.
func copyNow(s *stage, name string) func(table string) backuplog.Outcome {
	s.Helper()
	results, err := backup.Run(s.Context(), s.env(), backup.Request{Only: s.env().Config.Backups[name+"_"+s.id], Wait: 2 * s.platform.patience()})
	s.must(err)
	// Freshet counts a copy that overwrite off has left behind as a failure, though the run went as it should.
	behind := slices.ContainsFunc(results[0].Findings, func(f finding.Finding) bool { return f.Code == backuplog.TableBehind })
	if results[0].State != backup.Done && (name != "kept" || !behind) {
		s.Fatalf("backup %s: %+v", name, results[0])
	}
	return func(table string) backuplog.Outcome {
		if i := slices.IndexFunc(results[0].Tables, func(c backuplog.TableCopy) bool { return c.Table == table }); i >= 0 {
			return results[0].Tables[i].Outcome
		}
		return ""
	}
}

func datasetCopy(s *stage) {
	deployBackups(s)
	for _, name := range []string{"replaced", "kept"} {
		_, err := warehouse.New(s.env()).Read(s.Context(), warehouse.Job{
			SQL: s.qualify("CREATE TABLE " + name + ".own AS SELECT 1 AS id"), Task: "test", Location: s.env().Config.Backups[name+"_"+s.id].To.Location,
		})
		s.must(err)
		copyNow(s, name)
		copied := s.table(name, "busy")
		equal(s, name+": a table that was absent", fmt.Sprintln(copied.NumRows, warehouse.PartitioningOf(copied), warehouse.ClusterColumns(copied),
			copied.Description, copied.Schema[0].Description), "1 day by day [id] Sales Day sold\n")
	}

	s.put("busy/2.ndjson", `{"day":"2026-10-11","id":2}`)
	for name, want := range map[string]uint64{"replaced": 2, "kept": 1} {
		quiet, own := s.table(name, "quiet"), s.table(name, "own")
		outcome := copyNow(s, name)
		equal(s, name+": rows of the table whose source changed", s.table(name, "busy").NumRows, want)
		equal(s, name+": its outcome", outcome("busy"), map[string]backuplog.Outcome{"replaced": backuplog.Copied, "kept": backuplog.LeftAlone}[name])
		equal(s, name+": the table whose source did not change", s.table(name, "quiet").LastModifiedTime, quiet.LastModifiedTime)
		equal(s, name+": the table without a counterpart", s.table(name, "own").LastModifiedTime, own.LastModifiedTime)
	}
}
