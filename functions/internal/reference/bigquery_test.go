package reference

import (
	"fmt"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// The cases here hold Freshet to what Google documents of BigQuery's types, costs and quotas.

// extreme is a column with values as a file has them, and as show gives them back.
type extreme struct {
	declaration, show string
	written, want     []string
}

func asText(declaration string, values ...string) extreme {
	e := extreme{declaration: declaration, show: "CAST(%s AS STRING)", want: values}
	for _, value := range values {
		e.written = append(e.written, fmt.Sprintf("%q", value))
	}
	return e
}

func asJSON(declaration string, values ...string) extreme {
	return extreme{declaration, "TO_JSON_STRING(%s)", values, values}
}

// extremes takes its ranges from Google's reference of data types.
var extremes = []extreme{
	asText("INT64", "-9223372036854775808", "9223372036854775807", "9007199254740993"),
	asText("NUMERIC", "-99999999999999999999999999999.999999999", "99999999999999999999999999999.999999999", "0.000000001"),
	asText("BIGNUMERIC", "578960446186580977117854925043439539266.34992332820282019728792003956564819967", "-0.00000000000000000000000000000000000001"),
	asText("NUMERIC, precision: 5, scale: 2", "-999.99", "999.99"),
	asText("FLOAT64", "-inf", "inf", "nan"),
	{"FLOAT64", "%s", []string{"1.7976931348623157e308", "5e-324"}, []string{"1.7976931348623157e+308", "5e-324"}},
	asText("BOOL", "true", "false"),
	asText("STRING", "", "壱\"\\\n😀"),
	asText("STRING, maxLength: 2", "😀壱"),
	{"BYTES, maxLength: 2", "TO_HEX(%s)", []string{`""`, `"AP8="`}, []string{"", "00ff"}},
	asText("DATE", "0001-01-01", "9999-12-31"),
	asText("TIME", "00:00:00", "23:59:59.999999"),
	asText("DATETIME", "0001-01-01 00:00:00", "9999-12-31 23:59:59.999999"),
	asText("TIMESTAMP", "0001-01-01 00:00:00+00", "9999-12-31 23:59:59.999999+00"),
	asText("INTERVAL", "-10000-0 -3660000 -87840000:0:0", "10000-0 3660000 87840000:0:0", "-0-1 1 -0:0:0.000001"),
	asJSON("RANGE, rangeElementType: {type: DATE}", `{"start":"0001-01-01","end":"9999-12-31"}`, `{"start":null,"end":null}`),
	asJSON("RANGE, rangeElementType: {type: DATETIME}", `{"start":"0001-01-01T00:00:00","end":null}`),
	asJSON("RANGE, rangeElementType: {type: TIMESTAMP}", `{"start":null,"end":"9999-12-31T23:59:59.999999Z"}`),
	{"GEOGRAPHY", "ST_ASTEXT(%s)", []string{`"POINT(139.5 -35.25)"`}, []string{"POINT(139.5 -35.25)"}},
	asJSON("JSON", `{"a":[1,null,"b"]}`, `"text"`),
	asJSON("INT64, mode: REPEATED", "[]", "[2,1]"),
	asJSON("RECORD, mode: REPEATED, fields: [{name: took, type: INTERVAL, mode: REPEATED}, {name: during, type: RANGE, rangeElementType: {type: DATE}}]",
		`[{"took":["P2D","P1Y"],"during":{"start":"2026-01-01","end":null}},{"took":[],"during":null}]`),
	asJSON("RECORD, fields: [{name: took, type: INTERVAL}]", `{"took":"PT1S"}`, `{"took":null}`, "null"),
}

func everyType(s *stage) {
	declared, records := []string{"{name: id, type: INT64}"}, []string{`{"id":0`, `{"id":1`, `{"id":2`}
	for i, e := range extremes {
		declared = append(declared, fmt.Sprintf("{name: c%d, type: %s}", i, e.declaration))
		for row, value := range e.written {
			records[row] += fmt.Sprintf(`,"c%d":%s`, i, value)
		}
	}
	s.deploy("sources: {types: {prefix: types/, key: [id], columns: [" + strings.Join(declared, ", ") + "]}}")
	// The first file inserts each value, and the second updates it.
	for _, name := range []string{"first", "second"} {
		s.put("types/dt=2026-10-11/"+name, strings.Join(records, "}\n")+"}")
		for i, e := range extremes {
			value := fmt.Sprintf(e.show, fmt.Sprint("c", i))
			s.expect(fmt.Sprintf("SELECT %s FROM lake.types WHERE id < %d AND ENDS_WITH(_source_file, '%s') ORDER BY id", value, len(e.want), name), e.want...)
		}
	}
	s.expect("SELECT errorMessage FROM lake.types_error_records")
	equal(s, "the length on the lake table", s.table("lake", "types").Schema[9].MaxLength, 2)
	equal(s, "the length on the Source table", s.table("source", "types").Schema[9].MaxLength, 0)
}

func (s *stage) lastBatch(source string) ledger.Outcome {
	head, err := ledger.Open(s.env(), source).Log.Head(s.Context())
	s.must(err)
	return head.Last
}

// replacingIsPruned overwrites and replays a small file beside a megabyte of rows and one of error records.
func replacingIsPruned(s *stage) {
	s.deploy(strings.Replace(daily, "key: [day, id]", "max_bad_share: 1", 1))
	var history []string
	for id := range 1000 {
		history = append(history, sale("01", id, strings.Repeat("x", 1000)))
	}
	s.put("sales/dt=2026-10-01/history.ndjson", history...)
	s.query(`INSERT lake.sales_error_records (timestamp, id)
		SELECT TIMESTAMP '2026-01-01', CONCAT(REPEAT('x', 1000), CAST(n AS STRING)) FROM UNNEST(GENERATE_ARRAY(1, 1000)) AS n`)
	cheap := func(what string) {
		if batch := s.lastBatch("sales"); batch.Files != 1 || batch.Totals().BytesProcessed > 100_000 {
			s.Errorf("%s must not read the other partitions: %+v", what, batch.Jobs)
		}
	}
	s.put("sales/dt=2026-10-11/today.ndjson", sale("11", 1, "old"), "bad")
	cheap("a file with a bad row")
	s.put("sales/dt=2026-10-11/today.ndjson", sale("11", 2, "new"), `{"day":"11/10/2026","id":3}`, "bad")
	cheap("an overwrite")
	s.deploy(strings.Replace(daily, "key: [day, id]", "date_format: DD/MM/YYYY", 1))
	s.query("DELETE lake.sales_error_records WHERE file IS NULL AND timestamp < TIMESTAMP '2026-01-02'")
	s.must(s.merger("sales").Replay(s.Context(), false))
	cheap("a replay")
	s.expect("SELECT id FROM lake.sales WHERE day = '2026-10-11' ORDER BY id", "2", "3")
	s.expect("SELECT line FROM lake.sales_error_records WHERE resolved_at IS NULL", "3")
}

// jobTimeout shows the error by which a batch is known to be too big.
func jobTimeout(s *stage) {
	s.deploy(daily + "timeouts: {query: 1s}\nsandbox: {job_latency: 2s}\n")
	result, err := warehouse.New(s.env()).Run(s.Context(), warehouse.Job{Task: "test", SQL: s.platform.slowQuery()})
	s.must(err)
	if result.Error == nil || !result.Error.TooHeavy() {
		s.Errorf("a job that ran out of time would not have its batch halved: %+v", result.Error)
	}
}

// martRefill builds a mart of 1,100 partitions more often than 30,000 modifications a day would allow it to be replaced.
func martRefill(s *stage) {
	s.writeFile("days.sql", `SELECT DATE '2020-01-01' + n AS day, (SELECT COUNT(*) FROM ${ref("sales")}) AS sales FROM UNNEST(GENERATE_ARRAY(1, 1100)) AS n`)
	s.deploy(daily + "marts: {days: {sql: days.sql, partition_by: day}}\n")
	const builds = 30_000/1100 + 2
	for id := range builds {
		s.platform.pause(10 * time.Second)
		s.put(fmt.Sprintf("sales/dt=2026-10-11/%d.ndjson", id), sale("11", id, ""))
	}
	s.expect("SELECT sales, COUNT(*) FROM mart.days GROUP BY sales", fmt.Sprint(builds, " 1100"))
}

// floatKey has a MERGE join on a FLOAT64 alone, in which NULL, NaN and zero are three keys.
func floatKey(s *stage) {
	s.writeFile("levels.sql", `SELECT SAFE_CAST(note AS FLOAT64) AS level, MAX(id) AS id FROM ${ref("sales")} GROUP BY 1`)
	s.deploy(daily + "marts: {levels: {kind: incremental, sql: levels.sql, key: [level]}}\n")
	s.put("sales/dt=2026-10-11/a.ndjson", sale("11", 1, "none"), sale("11", 2, "nan"), sale("11", 3, "0.5"))
	s.put("sales/dt=2026-10-11/b.ndjson", sale("11", 4, "none"), sale("11", 5, "nan"), sale("11", 6, "0"))
	s.expect("SELECT level, id FROM mart.levels ORDER BY id", "0.5 3", "NULL 4", "NaN 5", "0 6")
}

// sourceValues has each Source table show the lake's value, or else the file's own text, and never a third one.
func sourceValues(s *stage) {
	s.deploy(`
x-dates: &dates {layout: flat, format: csv, columns: [{name: v, type: DATE}]}
sources:
  unpadded: {<<: *dates, prefix: unpadded/, date_format: M/D/YYYY}
  short_year: {<<: *dates, prefix: short_year/, date_format: DD.MM.YY}
  kanji: {<<: *dates, prefix: kanji/, date_format: YYYY年M月D日}
  commas: {prefix: commas/, layout: flat, format: csv, decimal_separator: ",", columns: [{name: v, type: NUMERIC}]}
  counted: {prefix: counted/, layout: flat, columns: [{name: v, type: TIMESTAMP, unit: ms}]}
`)
	for source, c := range map[string]struct{ file, lake, shown string }{
		"unpadded":   {"v\n4/3/2026", "2026-04-03", "2026-04-03"},
		"short_year": {"v\n03.04.75", "1975-04-03", "03.04.75"},
		"kanji":      {"v\n2026年4月3日", "2026-04-03", "2026年4月3日"},
		"commas":     {"v\n1.234", "1234", "1.234"},
		"counted":    {`{"v":86400000}`, "1970-01-02 00:00:00+00", "86400000"},
	} {
		s.put(source+"/a", c.file)
		s.expect("SELECT CAST(v AS STRING) FROM lake."+source, c.lake)
		s.expect("SELECT CAST(v AS STRING) FROM source."+source, c.shown)
	}
}

func parquetSourceValues(s *stage) {
	type reading struct {
		Level float32 `parquet:"level"`
		Local int64   `parquet:"local,timestamp(microsecond:local)"`
		Count int64   `parquet:"count"`
		Doc   string  `parquet:"doc"`
		Took  string  `parquet:"took"`
	}
	var file strings.Builder
	s.must(parquet.Write(&file, []reading{{0.1, 9 * 3600e6, 86400000, `{"a": 1}`, "P1D"}}))
	s.deploy(`sources: {readings: {layout: flat, format: parquet, timestamp_zone: Asia/Tokyo,
  columns: [{name: level, type: FLOAT64}, {name: local, type: TIMESTAMP}, {name: count, type: DATE, unit: ms},
    {name: doc, type: JSON}, {name: took, type: INTERVAL}]}}`)
	s.must(s.write(s.bucket().Object("a.parquet"), file.String()))
	s.platform.settle(s)
	const values = "SELECT level, CAST(local AS STRING), count FROM "
	s.expect(values+"lake.readings", "0.10000000149011612 1970-01-01 00:00:00+00 1970-01-02")
	s.expect(values+"source.readings", "0.10000000149011612 1970-01-01 09:00:00 86400000")
	s.expect("SELECT TO_JSON_STRING(doc), CAST(took AS STRING) FROM lake.readings", `{"a":1} 0-0 1 0:0:0`)
	s.expect("SELECT doc, took FROM source.readings", `{"a": 1} P1D`)
}
