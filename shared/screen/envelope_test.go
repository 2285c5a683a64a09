package screen

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-data/freshet/shared/screen/report"
)

const idAndV = "key: [id], columns: [{name: id, type: INT64}, {name: v, type: %s}]"

var suppliedFields = regexp.MustCompile(`,"_source_(position|changed_at)":"[^"]*"|_source_|"`)

// screenChanges returns each row without quotes, its position and its time.
func screenChanges(t *testing.T, envelope, valueType, name, content string) (screened, []string) {
	t.Helper()
	result := screenWith(t, source(t, "envelope: "+envelope+", "+fmt.Sprintf(idAndV, valueType)), len(content), func(j Job) (report.Summary, error) {
		j.Object.Name = name
		return j.Run(strings.NewReader(content))
	})
	var rows []string
	for _, row := range result.rows {
		rows = append(rows, strings.Trim(suppliedFields.ReplaceAllString(row, ""), "{}"))
	}
	return result, rows
}

func debezium(op, source, rest string) string {
	return fmt.Sprintf(`{"op":%q,"source":{"table":"t",%s},%s}`+"\n", op, source, rest)
}

func canal(kind string, es int, rest string) string {
	return fmt.Sprintf(`{"type":%q,"database":"d","table":"t","es":%d,"ts":7,"id":1,%s}`+"\n", kind, es, rest)
}

func datastream(method, metadata, v string) string {
	return fmt.Sprintf(`{"read_method":%q,"source_timestamp":"2026-10-01T10:00:00Z","source_metadata":{"table":"t",%s},"payload":{"id":1,"v":%s}}`+"\n", method, metadata, v)
}

func wal2json(action, lsn, rest string) string {
	return fmt.Sprintf(`{"action":%q,"lsn":%q,"schema":"public","table":"t"%s}`+"\n", action, lsn, rest)
}

const (
	rowOne  = `"after":{"id":1,"v":"a"}`
	walOne  = `,"columns":[{"name":"id","value":1},{"name":"v","value":"a"}]`
	dmsName = "20261001-090000123.csv"
)

func TestEachRecordOfAFeedGivesItsChanges(t *testing.T) {
	for name, c := range map[string]struct {
		envelope, content string
		want              []string
		filtered          int64
	}{
		"debezium": {"debezium", debezium("r", `"lsn":1`, rowOne) + debezium("u", `"lsn":2`, `"after":{"id":1,"v":"__debezium_unavailable_value"}`) +
			debezium("d", `"lsn":3`, `"before":{"id":1,"v":""}`) + debezium("t", `"lsn":4`, `"after":null`),
			[]string{"id:1,v:a,operation:insert", "id:1,operation:update,stated:", "id:1,operation:delete", "operation:truncate"}, 0},
		"debezium's marks": {"debezium", "null\n" + `{"ts_ms":1}` + "\n" + `{"status":"BEGIN","id":"5","event_count":null}` + "\n" + `{"schema":null,"payload":null}`, nil, 4},
		"a declared key that is not the primary one": {"debezium", debezium("u", `"lsn":1`, `"before":{"id":2,"v":"a"},`+rowOne),
			[]string{"id:2,operation:delete", "id:1,v:a,operation:move"}, 0},
		"another table's values are not typed": {"{kind: wal2json, table: public.t}",
			`{"action":"B"}` + "\n" + strings.Replace(wal2json("I", "0/1", `,"columns":[{"name":"id","value":"x"}]`), `"t"`, `"u"`, 1) + wal2json("I", "0/2", walOne),
			[]string{"id:1,v:a,operation:insert"}, 2},
		"canal": {"canal", canal("UPDATE", 5, `"data":[{"id":"1","v":"a"},{"id":"3","v":null}],"old":[{"v":"x"},{"id":"2"}]`) + canal("ALTER", 6, `"data":null`),
			[]string{"id:1,v:a,operation:update", "id:2,operation:delete", "id:3,operation:move"}, 1},
		"datastream":              {"datastream", datastream("mysql-cdc-binlog", `"change_type":"UPDATE-DELETE","log_file":"b.01","log_position":4`, `"a"`), []string{"id:1,operation:delete"}, 0},
		"dms":                     {"dms", "U,2026-10-01 08:59:00,1,\"\"\nD,2026-10-01 08:59:10,2,\n", []string{"id:1,v:,operation:update", "id:2,operation:delete"}, 0},
		"dms before a new column": {"dms, jagged_rows: true", "U,2026-10-01 08:59:00,1\n", []string{"id:1,operation:update"}, 0},
		"dms with AddColumnName":  {"dms", "Op,v,id\nI,\"a,b\",1\n", []string{"v:a,b,id:1,operation:insert"}, 1},
		"an empty or padded text": {"wal2json", wal2json("I", "0/2", strings.Replace(walOne, `"a"`, `" "`, 1)), []string{"id:1,v: ,operation:insert"}, 0},
	} {
		result, rows := screenChanges(t, c.envelope, "STRING", dmsName, c.content)
		if !slices.Equal(rows, c.want) || result.Tombstones != c.filtered || result.Rejected > 0 || result.err != nil {
			t.Errorf("%s: got %q and %d filtered, with %v %v", name, rows, result.Tombstones, result.Reasons, result.err)
		}
	}
}

// Each feed is in the order of its log, where its positions would sort otherwise as they are written.
func TestPositionsSortAsTheProducerMeansThem(t *testing.T) {
	const backfill, binlog = "mysql-backfill-fulldump", "mysql-cdc-binlog"
	for _, c := range [][2]string{
		{"wal2json", wal2json("I", "0/FFFFF0", walOne) + wal2json("U", "0/1000010", walOne) + wal2json("U", "A/0", walOne) + wal2json("U", "10/0", walOne)},
		{"debezium", debezium("u", `"lsn":9,"ts_ms":9`, rowOne) + debezium("r", `"lsn":10,"ts_ms":8`, rowOne) + debezium("u", `"lsn":10,"ts_ms":7`, rowOne)},
		{"debezium", debezium("r", `"lsn":50`, rowOne) + debezium("u", `"lsn":40,"sequence":"[\"60\",\"40\"]"`, rowOne) +
			debezium("r", `"sequence":"[\"60\",\"40\"]"`, rowOne) + debezium("u", `"lsn":41,"sequence":"[\"60\",\"41\"]"`, rowOne)},
		{"debezium", debezium("r", `"scn":"7"`, rowOne) + debezium("u", `"scn":"7","rs_id":"0x01.02.03"`, rowOne) + debezium("u", `"scn":"7","rs_id":"0x01.02.04"`, rowOne)},
		{"debezium", debezium("u", `"file":"b.999999","pos":93`, rowOne) + debezium("u", `"file":"b.999999","pos":410`, rowOne) +
			debezium("u", `"file":"b.999999","pos":410,"row":1`, rowOne) + debezium("u", `"file":"b.1000000","pos":4`, rowOne)},
		{"debezium", debezium("r", `"commit_lsn":"00000027:00000758:0005"`, rowOne) + debezium("u", `"commit_lsn":"00000027:00000ac0:0002","change_lsn":"00000027:00000ac0:0001"`, rowOne)},
		{"datastream", datastream(backfill, `"log_file":""`, "1") + datastream(binlog, `"log_file":"b.02","log_position":93,"is_deleted":true`, "1") +
			datastream(binlog, `"log_file":"b.02","log_position":93`, "1") + datastream(binlog, `"log_file":"b.02","log_position":410`, "1")},
		{"canal", canal("INSERT", 999, `"data":[{"id":"1"}]`) + canal("TRUNCATE", 999, `"data":null`) + canal("INSERT", 999, `"data":[{"id":"1"}]`) + canal("DELETE", 1000, `"data":[{"id":"1"}]`)},
		{"dms", strings.Repeat("U,1,a\n", 17)},
	} {
		result, _ := screenChanges(t, c[0], "STRING", dmsName, c[1])
		positions := regexp.MustCompile(`"_source_position":"[^"]*`).FindAllString(strings.Join(result.rows, ""), -1)
		if len(slices.Compact(slices.Clone(positions))) != strings.Count(c[1], "\n") || !slices.IsSorted(positions) {
			t.Errorf("%s: got %q, %v %v", c[0], positions, result.Reasons, result.err)
		}
	}
}

func TestValuesAreReadAsTheProducerWritesThem(t *testing.T) {
	described := func(fieldType, v string) string {
		event := debezium("c", `"lsn":1`, `"after":{"id":1,"v":`+v+"}")
		return `{"schema":{"fields":[{"field":"after","fields":[{"field":"v",` + fieldType + `}]}]},"payload":` + strings.TrimSpace(event) + "}"
	}
	bare := func(v string) string { return debezium("c", `"lsn":1`, `"after":{"id":1,"v":`+v+"}") }
	ofMySQL := func(mysqlType, v string) string {
		return canal("INSERT", 1, fmt.Sprintf(`"mysqlType":{"v":%q},"data":[{"id":"1","v":%q}]`, mysqlType, v))
	}
	const decimal = `"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}`
	for _, c := range []struct{ envelope, valueType, content, want string }{
		{"debezium", "NUMERIC", described(decimal, `"B88="`), "19.99"},
		{"debezium", "NUMERIC", described(decimal, `"/wY="`), "-2.5"},
		{"debezium", "NUMERIC", described(decimal, `"1234"`), "-26588.24"},
		{"debezium", "NUMERIC, precision: 10, scale: 2", bare(`"B88="`), "19.99"},
		{"debezium", "NUMERIC", bare(`{"scale":3,"value":"B88="}`), "1.999"},
		{"debezium", "NUMERIC", bare(`"19.99"`), "19.99"},
		{"debezium", "DATE", bare("20727"), "2026-10-01"},
		{"debezium", "DATETIME", described(`"type":"int64","name":"io.debezium.time.MicroTimestamp"`, "-1"), "1969-12-31 23:59:59.999999"},
		{"debezium", "TIME", described(`"type":"int64","name":"io.debezium.time.MicroTime"`, "36803000000"), "10:13:23"},
		{"debezium", "JSON", bare(`"{\"a\": 1}"`), "{a:1}"},
		{"debezium", "GEOGRAPHY", bare(`{"wkb":"AQEAAAAAAAAAAADwPwAAAAAAAABA","srid":null}`), "POINT(1 2)"},
		{"canal", "STRING", ofMySQL("enum('a','it''s')", "2"), "it's"},
		{"canal", "STRING", ofMySQL("set('a','b','c')", "5"), "a,c"},
		{"canal", "BYTES", ofMySQL("blob", "ÿ"), "/w=="},
		{"datastream", "BYTES", datastream("mysql-backfill-fulldump", `"log_file":""`, `"ff"`), "/w=="},
		{"datastream", "TIME", datastream("mysql-backfill-fulldump", `"log_file":""`, "29730000000"), "08:15:30"},
		{"datastream", "STRING, mode: REPEATED", datastream("postgresql-cdc", `"lsn":"0/1"`, `{"nestedArray":[{"nestedArray":null,"elementValue":"a"}],"elementValue":null}`), "[a]"},
	} {
		if result, rows := screenChanges(t, c.envelope, c.valueType, "f", c.content); !slices.Equal(rows, []string{"id:1,v:" + c.want + ",operation:insert"}) {
			t.Errorf("%s: got %q, want %s, with %v %v", c.content, rows, c.want, result.Reasons, result.err)
		}
	}
}

func TestWhatAFeedLacksIsNamed(t *testing.T) {
	for _, c := range []struct{ envelope, valueType, name, content, want string }{
		{"wal2json", "STRING", "f", wal2json("I", "", walOne), "include-lsn=1"},
		{"wal2json, history: true", "STRING", "f", wal2json("I", "0/1", walOne), "include-timestamp=1"},
		{"wal2json", "STRING", "f", wal2json("I", "0/1", walOne) + strings.Replace(wal2json("I", "0/2", walOne), `"t"`, `"u"`, 1), `envelope: {kind: wal2json, table: "public.t"}`},
		{"debezium", "STRING", "f", debezium("c", `"ts_ms":1`, rowOne), "no log position"},
		{"debezium", "STRING", "f", `{"id":1,"v":"a"}`, "not a whole debezium event"},
		{"debezium", "STRING", "f", debezium("d", `"lsn":1`, `"before":null`), "REPLICA IDENTITY"},
		{"debezium", "NUMERIC", "f", debezium("c", `"lsn":1`, `"after":{"id":1,"v":"B88="}`), "decimal.handling.mode=string"},
		{"debezium", "NUMERIC, precision: 10, scale: 2", "f", debezium("c", `"lsn":1`, `"after":{"id":1,"v":"1234"}`), "schemas.enable=true"},
		{"debezium", "STRING, mode: REQUIRED", "f", debezium("c", `"lsn":1`, `"after":{"id":1}`), "REQUIRED"},
		{"canal", "STRING", "f", canal("INSERT", 0, `"data":[{"id":"1"}]`), "flatMessage=true"},
		{"dms", "STRING", "renamed.csv", "U,1,a\n", "keep the names that DMS gives"},
		{"dms", "STRING", dmsName, "U,20261001,1,a\n", "set AddColumnName"},
		{"dms", "STRING", "LOAD00000001.csv", "2026-10-01 08:00:00.000000,1\n", "jagged_rows: true"},
		{"dms", "STRING", "LOAD00000001.csv", "I,1\n", "jagged_rows: true"},
		{"debezium, null_keys: match", "STRING", "f", debezium("d", `"lsn":1`, `"before":{"v":"a"}`), "REPLICA IDENTITY"},
		{"canal", "INT64", "f", canal("INSERT", 1, `"data":[{"id":"1","v":"x"},{"id":"2","v":"x"}]`), "line 2 (a change from line 1 of the file)"},
	} {
		result, rows := screenChanges(t, c.envelope, c.valueType, c.name, c.content)
		if said := fmt.Sprint(result.Reasons, result.err); len(rows) > 0 || !strings.Contains(said, c.want) {
			t.Errorf("%s: got %q and %s, want %q", c.content, rows, said, c.want)
		}
	}
}

func TestWithoutAnEnvelopeItsSignsAreNotStored(t *testing.T) {
	for _, c := range [][3]string{
		{"STRING", `{"id":1,"v":"__debezium_unavailable_value"}`, "set envelope: debezium, or partial_updates: true"},
		{"BYTES", `{"id":1,"v":"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="}`, "placeholder"},
		{"JSON", `{"id":1,"v":"__debezium_unavailable_value"}`, "placeholder"},
		{"STRING, mode: REPEATED", `{"id":1,"v":[ "__debezium_unavailable_value" ]}`, "placeholder"},
		{"INT64, mode: REPEATED", `{"id":1,"v":` + strings.ReplaceAll(fmt.Sprintf("%d", []byte("__debezium_unavailable_value")), " ", ", ") + "}", "placeholder"},
		{"RECORD, fields: [{name: w, type: STRING}]", `{"id":1,"v":{"w":"__debezium_unavailable_value"}}`, "placeholder"},
		{"STRING", `{"id":null,"op":"t"}`, "set envelope: debezium"},
		{"STRING", `{"action":"T","table":"t"}`, "set envelope: wal2json"},
	} {
		result := screenText(t, source(t, "null_keys: match, "+fmt.Sprintf(idAndV, c[0])), c[1]+"\n"+`{"id":2,"op":"t"}`)
		if len(result.rows) != 1 || !strings.Contains(fmt.Sprint(result.Reasons), c[2]) {
			t.Errorf("%s: got %q and %v, want %q", c[1], result.rows, result.Reasons, c[2])
		}
	}
}

func TestAPartialUpdateListsWhatItStates(t *testing.T) {
	const columns = "partial_updates: true, key: [id], columns: [{name: id, type: INT64}, {name: A, type: INT64}, {name: b, type: STRING}"
	for _, c := range []struct{ settings, content, want string }{
		{"]", `{"id":1,"a":null,"b":"x"}`, `{"id":1,"b":"x"}`},
		{"]", `{"id":1,"a":null}`, `{"id":1,"_source_stated":"a"}`},
		{"]", `{"id":1,"b":"__debezium_unavailable_value","a":2}`, `{"id":1,"A":2,"_source_stated":"a"}`},
		{"], format: csv", "id,b\n1,\n", `{"id":1,"_source_stated":"b"}`},
		{"], unknown_fields: add", `{"id":1,"a":1,"b":"x","New":null}`, `{"id":1,"A":1,"b":"x","_source_stated":"a,b,new"}`},
		{", {name: c, type: INT64, expr: id + a}]", `{"id":1,"a":1}`, `{"id":1,"A":1,"_source_stated":"a,c"}`},
		{", {name: c, type: INT64, expr: id + a}]", `{"id":1}`, `{"id":1,"_source_stated":""}`},
		{", {name: c, type: STRING, expr: 'REPEAT(b, a)'}]", `{"id":1,"a":1}`, "b: the record lacks this field and changes another that the expr of c reads"},
		{"], where: a > 0", `{"id":1,"b":"x"}`, "A: the record lacks this field, so `where` cannot tell"},
	} {
		result := screenText(t, source(t, columns+c.settings), c.content)
		if got := strings.Join(slices.Concat(result.rows, result.Reasons), ""); !strings.Contains(got, c.want) || len(result.Absent) > 0 {
			t.Errorf("%s: got %s, want %s; absent are %v", c.content, got, c.want, result.Absent)
		}
	}
}

func TestARejectedChangeIsReadAgainFromItsErrorRecord(t *testing.T) {
	rejected, _ := screenChanges(t, "debezium", "INT64", "f", debezium("u", `"lsn":1`, rowOne))
	payload := report.Payload{Line: 1, Bytes: rejected.rejects[0].PayloadBytes}
	again := screenWith(t, source(t, "envelope: debezium, "+fmt.Sprintf(idAndV, "STRING")), 0, func(j Job) (report.Summary, error) { return j.Rerun([]report.Payload{payload}) })
	if want, _ := screenChanges(t, "debezium", "STRING", "f", debezium("u", `"lsn":1`, rowOne)); len(want.rows) != 1 || !slices.Equal(again.rows, want.rows) {
		t.Errorf("got %q, want %q", again.rows, want.rows)
	}
}
