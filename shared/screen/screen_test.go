package screen

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"cloud.google.com/go/civil"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/lines"
	"github.com/freshet-data/freshet/shared/screen/reject"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// source reads the inside of a flow mapping, such as `format: csv, columns: [...]`.
func source(t testing.TB, settings string) *config.Source {
	t.Helper()
	cfg, err := config.Parse("freshet.yaml", []byte("sources: {s: {"+settings+"}}"), config.Options{Sandbox: true})
	if err != nil {
		t.Fatal(err)
	}
	return cfg.Sources["s"]
}

var testDay = civil.Date{Year: 2026, Month: time.April, Day: 3}

type screened struct {
	report.Summary
	// Reasons are the summary's, with their values.
	Reasons []string
	// rows holds each good row under the names of its columns, and lines where each started.
	rows    []string
	lines   []string
	rejects []reject.Record
	err     error
}

func screenWith(t testing.TB, s *config.Source, size int, run func(Job) (report.Summary, error)) screened {
	t.Helper()
	var rows, rejects bytes.Buffer
	var result screened
	result.Summary, result.err = run(Job{
		Source: s, Day: testDay, Rows: &rows, Rejects: &rejects,
		Object: landing.Object{Name: "f", Generation: 7, Size: int64(size), Uploaded: testDay.In(time.UTC)},
	})
	for _, reason := range result.Summary.Reasons {
		result.Reasons = append(result.Reasons, private.Reveal(reason))
	}
	if result.err != nil {
		return result
	}
	names := map[string]string{}
	for _, f := range append(s.FileColumns(nil), schema.Stated) {
		names[s.Columns.Fields.LeanName(f)] = f.CopyName()
	}
	for copied := range bytes.Lines(rows.Bytes()) {
		copied = bytes.TrimSuffix(copied, []byte{'\n'})
		line, lineErr := lineOf(copied)
		named, err := renamed(copied, names)
		if err != nil || lineErr != nil || !json.Valid(copied) {
			t.Fatalf("the copy holds an invalid row: %s", copied)
		}
		result.rows, result.lines = append(result.rows, string(named)), append(result.lines, fmt.Sprint(line))
	}
	for decoder := json.NewDecoder(&rejects); decoder.More(); {
		var record reject.Record
		if err := decoder.Decode(&record); err != nil {
			t.Fatal(err)
		}
		result.rejects = append(result.rejects, record)
	}
	return result
}

func screenText(t testing.TB, s *config.Source, content string) screened {
	t.Helper()
	return screenWith(t, s, len(content), func(j Job) (report.Summary, error) { return j.Run(strings.NewReader(content)) })
}

func gzipped(text string) string {
	var out strings.Builder
	writer := gzip.NewWriter(&out)
	_, _ = io.WriteString(writer, text)
	_ = writer.Close()
	return out.String()
}

const people = "columns: [{name: id, type: INT64}, {name: full_name, type: STRING}], key: [id]"

func TestOrdinaryFilesGiveTheCleanFilesRows(t *testing.T) {
	const clean = "id,full_name\n1,壱\n2,b\n"
	const cleanJSON = `{"id":1,"full_name":"壱"}` + "\n" + `{"id":2,"full_name":"b"}` + "\n"
	want := strings.Fields(cleanJSON)
	for name, tc := range map[string]struct{ settings, content string }{
		"csv":                  {"format: csv", clean},
		"BOM":                  {"format: csv", "\ufeff" + clean},
		"CRLF":                 {"format: csv", strings.ReplaceAll(clean, "\n", "\r\n")},
		"CR":                   {"format: csv", strings.ReplaceAll(clean, "\n", "\r")},
		"blank lines":          {"format: csv", "\nid,full_name\n\n1,壱\n  \n,\n2,b\n\n"},
		"no final newline":     {"format: csv", strings.TrimSuffix(clean, "\n")},
		"all quoted":           {"format: csv", "\"id\",\"full_name\"\n\"1\",\"壱\"\n\"2\", \"b\"\n"},
		"padded, other case":   {"format: csv", " ID , Full Name \n 1 ,壱\n2,b\n"},
		"space after commas":   {"format: csv", strings.ReplaceAll(clean, ",", ", ")},
		"padded values":        {"format: csv, trim: true", "id,full_name\n1, 壱 \n2,\"b \"\n"},
		"full-width digits":    {"format: csv", "id,full_name\n１,壱\n２,b\n"},
		"trailing delimiter":   {"format: csv", "id,full_name,\n1,壱,\n2,b,\n"},
		"gzip":                 {"format: csv", gzipped(clean)},
		"gzip in two members":  {"format: csv", gzipped(clean[:16]) + gzipped(clean[16:])},
		"title":                {"format: csv, skip_lines: 2", "Report \"Q1\n\n" + clean},
		"semicolons":           {`format: csv, delimiter: ";"`, strings.ReplaceAll(clean, ",", ";")},
		"tsv":                  {"format: tsv", strings.ReplaceAll(clean, ",", "\t")},
		"no header":            {"format: csv, header: false", "1,壱\n2,b\n"},
		"Shift_JIS":            {"format: csv, encoding: Shift_JIS", "id,full_name\n1,\x88\xeb\n2,b\n"},
		"dt that agrees":       {"format: csv", "id,full_name,dt\n1,壱,2026-04-03\n2,b,\n"},
		"ndjson":               {"format: ndjson", cleanJSON},
		"ndjson, BOM and CRLF": {"format: ndjson", "\ufeff" + strings.ReplaceAll(cleanJSON, "\n", "\r\n \r\n")},
		"ndjson, spaced":       {"format: ndjson", ` { "ID" : "1", "Full_Name": "\u58f1" } ` + "\n" + `{"id":2.0,"dt":"2026-04-03","full_name":"b"}`},
		"title, found":         {"format: csv", "Report \"Q1\n\n" + clean},
		"title with id":        {"format: csv", "id,\n" + clean},
		"export details":       {"format: csv", "Exported by,ann\nRows,2\n,\n" + clean},
		"semicolons, found":    {"format: csv", strings.ReplaceAll(clean, ",", ";")},
		"tabs and a title":     {"format: csv", "Report, Q1\n" + strings.ReplaceAll(clean, ",", "\t")},
		"Excel's sep line":     {"format: csv", "sep=^\r\n" + strings.ReplaceAll(clean, ",", "^")},
		"two bars, found":      {"format: csv", strings.ReplaceAll(clean, ",", "||")},
		"long delimiter":       {`format: csv, delimiter: "~|~"`, "id~|~full_name\n\"1\"~|~壱\n2~|~\"b\"\n"},
		"footer":               {"format: csv, skip_last_lines: 2", clean + "\n2 rows\n\n\"END\n\n"},
		"surplus empty cells":  {"format: csv, jagged_rows: true", "id,full_name\n1,壱,,\n2,b\n"},
		"PostgreSQL dump":      {"format: tsv, escape: backslash, header: false", "1\t壱\n2\tb\n\\.\n"},
		"array, found":         {"", `[{"id":1,"full_name":"壱"},{"id":2,"full_name":"b"}]`},
		"pretty, found":        {"", "{\n \"id\": 1,\n \"full_name\": \"壱\"\n}\n{\"id\": 2,\n\"full_name\": \"b\"}"},
		"back to back, found":  {"", strings.ReplaceAll(cleanJSON, "\n", "")},
		"json, one to a line":  {"format: json", "\ufeff" + cleanJSON},
		"json in Shift_JIS":    {"format: json, encoding: Shift_JIS", "[{\"x\":\"\x95\x5c\",\"id\":1,\"full_name\":\"\x88\xeb\"},{\"id\":2,\"full_name\":\"b\"}]"},
		"records, two pages":   {"records: $.data.items", `{"n":{"items":[{"id":9}]},"data":{"s":"]\"}","items":[{"id":1,"full_name":"壱"}]}} {"data":{"items":[{"id":2,"full_name":"b"}],"next":null}}`},
		"UTF-16 with a BOM":    {"format: csv", "\xff\xfe" + strings.Replace(strings.Join(strings.Split(clean, ""), "\x00")+"\x00", "壱\x00", "\xf1\x58", 1)},
	} {
		t.Run(name, func(t *testing.T) {
			got := screenText(t, source(t, people+", "+tc.settings), tc.content)
			if diff := cmp.Diff(want, got.rows); diff != "" || got.err != nil || got.Rejected > 0 {
				t.Errorf("error %v, reasons %q, rows (-want +got):\n%s", got.err, got.Reasons, diff)
			}
		})
	}
}

func TestHeaderIsMatchedByName(t *testing.T) {
	got := screenText(t, source(t, people+", format: csv"), "extra,full_name,id\nx,a,1\n")
	if diff := cmp.Diff([]string{`{"full_name":"a","id":1}`}, got.rows); diff != "" || !cmp.Equal(got.Unknown, []string{"extra"}) {
		t.Errorf("unknown %q, rows (-want +got):\n%s", got.Unknown, diff)
	}
}

func TestPaddingIsKeptAndReported(t *testing.T) {
	for settings, want := range map[string]string{"": "full_name", "trim: false": ""} {
		got := screenText(t, source(t, people+", format: csv, "+settings), "id,full_name\n1,a \n")
		if got.rows[0] != `{"id":1,"full_name":"a "}` || got.Padded != want {
			t.Errorf("%q: row %s, reported %q", settings, got.rows[0], got.Padded)
		}
	}
}

func TestEmptyFilesHaveNoRows(t *testing.T) {
	for _, format := range []string{"ndjson", "json", "csv", "parquet", "avro"} {
		if got := screenText(t, source(t, people+", format: "+format), ""); got.err != nil || got.Rows+got.Rejected != 0 {
			t.Errorf("%s: %+v", format, got)
		}
	}
}

func TestRefusalsNameTheCauseAndTheSetting(t *testing.T) {
	for name, tc := range map[string]struct{ settings, content, want string }{
		"semicolons":      {`format: csv, delimiter: ","`, "id;full_name\n1;a\n", `set delimiter: ";"`},
		"tabs":            {`format: csv, delimiter: ","`, "id\tfull_name\n1\ta\n", `set delimiter: "\t"`},
		"title":           {"format: csv, skip_lines: 0", "Sales report\n\nid,full_name\n1,a\n", "set skip_lines: 2"},
		"two headers":     {"format: csv", "id\n1\n2\nid,full_name\n3,a\n", "set skip_lines: 3"},
		"sorted whole":    {"format: csv", "1,a\n2,b\nid,full_name\n", "line 1, \"1,a\", looks like a row"},
		"no data member":  {"format: csv", zipped("_export/a.csv", "id\n1\n", "README.txt", "Hello"), "all its members"},
		"two readings":    {"format: csv", "Report\nid;full_name\n1;a\nid|full_name\n", "set skip_lines: 1"},
		"array cut short": {"", `[{"id":1},{"id":2}`, "line 1 is never closed"},
		"value cut short": {"format: json", "{\"id\":1}\n{\"id\":2\n{\"id\":3}", "line 2 is never closed"},
		"stray bracket":   {"format: json", `{"id":1}]`, "belongs to nothing"},
		"other records":   {"records: $.data.items", `{"data":{"rows":[{"id":1}]}}`, "nothing at $.data.items"},
		"long value":      {"format: json", `{"data":"` + strings.Repeat("x", lines.MaxRecordBytes), "give their path in records"},
		"UTF-8 in json":   {"format: json, encoding: sjis", `[{"id":1,"full_name":"é"}]`, "it is UTF-8"},
		"not Avro":        {"format: avro", "id,full_name\n1,a\n", "not a readable Avro"},
		"no header":       {"format: csv", "1,a\n2,b\n", "header: false"},
		"key missing":     {"format: csv", "identifier,full_name\n1,a\n", "lacks id"},
		"column twice":    {"format: csv", "id,ID,full_name\n1,2,a\n", `names id twice, and the repeat goes by "ID_2"`},
		"other encoding":  {"format: csv", "id,full_name,\x88\xeb\n", "set encoding"},
		"BOM, Shift_JIS":  {"format: csv, encoding: sjis", "\ufeffid,full_name\n", "not valid shift_jis"},
		"UTF-8 after all": {"format: csv, encoding: sjis", "id,full_name\n1,東京都\n", "it is UTF-8"},
		"key renamed":     {"format: ndjson", `{"id_":1,"full_name":"a"}`, "no record has the key field id"},
		"JSON array":      {"format: ndjson", "[\n{\"id\":1}\n]", "JSON array, and format: ndjson needs one object per line; set format: json"},
		"pretty JSON":     {"format: ndjson", "{\n  \"id\": 1\n}\n", "pretty-printed"},
		"cut gzip":        {"format: ndjson", gzipped(`{"id":1}`)[:15], "gzip"},
		"long line":       {"format: ndjson", strings.Repeat("x", lines.MaxRecordBytes+1), "longer than 16 MiB"},
		"not Parquet":     {"format: parquet", "id,full_name\n1,a\n", "not a readable Parquet"},
		"share":           {"max_bad_share: 0.25", "{\"id\":1}\n{\"id\":2}\nx\n", "1 of its 3 rows"},
		"default share":   {"format: ndjson", strings.Repeat("x\n", 101), "101 of its 101 rows"},
	} {
		t.Run(name, func(t *testing.T) {
			got := screenText(t, source(t, people+", "+tc.settings), tc.content)
			expectRefusal(t, got, tc.want)
		})
	}
}

func TestABadRowIsSetAsideWithItsLineAndBytes(t *testing.T) {
	for name, tc := range map[string]struct{ settings, bad, want string }{
		"text in a number": {"format: csv", "x,b", `id: "x" is not a number`},
		"too many cells":   {"format: csv", "2,Smith, John", "expected 2 cells and found 3"},
		"too few cells":    {"format: csv", "2", "set jagged_rows: true"},
		"escaped quote":    {"format: csv", `2,"b \"c\""`, "set escape: backslash"},
		"Cloud SQL's NULL": {"format: csv", `2,"N`, `set null_markers: ['"N']`},
		"surplus cell":     {"format: csv, jagged_rows: true", "2,b,c", "expected 2 cells and found 3"},
		"broken record":    {"format: json", `{"id":2,}`, "not valid JSON"},
		"open quote":       {"format: csv", `2,"b`, "never closed"},
		"inner quote":      {"format: csv", `2,"b"c"`, "follows a closing quote"},
		"endless cells":    {"format: csv", strings.Repeat("a,", 20_000), "more than 20000 cells"},
		"second header":    {"format: csv", "id,full_name", "repeats the header"},
		"not UTF-8":        {"format: csv", "2,\x88\xeb", "set encoding"},
		"not Shift_JIS":    {"format: csv, encoding: Shift_JIS", "2,\x88\xeb\x88", "not valid shift_jis"},
		"broken JSON":      {"format: ndjson", `{"id":2,`, "not valid JSON"},
		"trailing text":    {"format: ndjson", `{"id":2}{"id":4}`, "not valid JSON"},
		"no object":        {"format: ndjson", `2`, "not a JSON object"},
		"field twice":      {"format: ndjson", `{"id":2,"ID":4}`, "twice"},
		"other dt":         {"format: ndjson", `{"id":2,"dt":"2026-04-04"}`, "is not the day of its folder, dt=2026-04-03"},
		"nothing declared": {"format: ndjson", `{"data":{"id":2}}`, "none of the declared columns"},
		"object as text":   {"format: ndjson", `{"id":2,"full_name":{}}`, "not a single STRING"},
		"half a surrogate": {"format: ndjson", `{"id":2,"full_name":"\ud800"}`, "broken escape"},
		"too deep":         {"format: ndjson", `{"id":2,"x":` + strings.Repeat("[", 1e5), "deeper than 100"},
		"unknown field":    {"unknown_fields: reject", `{"id":2,"col3":1}`, "col3: no such field"},
	} {
		t.Run(name, func(t *testing.T) {
			s := source(t, people+", "+tc.settings)
			before, after := "\n"+`{"id":1,"full_name":"a"}`, `{"id":3,"full_name":"c"}`
			if s.Format == config.CSV {
				before, after = "id,full_name\n1,a", "3,c"
			}
			got := screenText(t, s, before+"\n"+tc.bad+"\n"+after+"\n")
			if !cmp.Equal(got.lines, []string{"2", "4"}) || len(got.rejects) != 1 {
				t.Fatalf("good lines %q, reasons %q, error %v", got.lines, got.Reasons, got.err)
			}
			if record := got.rejects[0]; record.Line != 3 || string(record.PayloadBytes) != tc.bad || !strings.Contains(got.Reasons[0], tc.want) {
				t.Errorf("line %d, bytes %.40q, reason %q; want line 3, the row's bytes, and %q", record.Line, record.PayloadBytes, got.Reasons[0], tc.want)
			}
		})
	}
}

func TestErrorMessageHasTheDataflowTemplatesShape(t *testing.T) {
	got := screenText(t, source(t, people+", unknown_fields: reject"), `{"id":1}`+"\n"+`{"id":2,"col3":"x"}`)
	var message struct {
		Index  int
		Errors []map[string]string
	}
	if err := json.Unmarshal([]byte(got.rejects[0].ErrorMessage), &message); err != nil {
		t.Fatal(err)
	}
	want := []map[string]string{{"location": "col3", "message": "no such field.", "reason": "invalid"}}
	withoutHint := cmpopts.IgnoreMapEntries(func(key, _ string) bool { return key == "debugInfo" })
	if diff := cmp.Diff(want, message.Errors, withoutHint); diff != "" || message.Index != 1 || message.Errors[0]["debugInfo"] == "" {
		t.Errorf("index %d, errors (-want +got):\n%s", message.Index, diff)
	}
}

func TestQuotedCells(t *testing.T) {
	want := []string{`{"id":1,"full_name":"a,\n\n\"b\""}`, `{"id":2,"full_name":""}`, `{"id":3}`, `{"id":4,"full_name":"5\" disk"}`}
	const content = "id,full_name\n1,\"a,\n\n\"\"b\"\"\"\n2,\"\"\n3,\n4,5\" disk\n"
	for _, ending := range []string{"\n", "\r\n"} {
		got := screenText(t, source(t, people+", format: csv"), strings.ReplaceAll(content, "\n", ending))
		if diff := cmp.Diff(want, got.rows); diff != "" || !cmp.Equal(got.lines, []string{"2", "5", "6", "7"}) {
			t.Errorf("ending %q: lines %q, rows (-want +got):\n%s", ending, got.lines, diff)
		}
	}
}

func TestNestedAndRepeatedFields(t *testing.T) {
	s := source(t, `columns: [{name: a, type: RECORD, mode: REPEATED, fields: [{name: x, type: INT64, mode: REQUIRED}, {name: y, type: DATE, mode: REPEATED}]}]`)
	got := screenText(t, s, strings.Join([]string{
		`{"a":[{"X":"1","y":["2026/4/3"]},{"x":2,"y":null,"z":0}]}`, `{"a":[]}`, `{"a":[{}]}`, `{"a":[null]}`, `{"a":{"x":1}}`,
	}, "\n"))
	if diff := cmp.Diff([]string{`{"a":[{"x":1,"y":["2026-04-03"]},{"x":2}]}`, `{"a":[]}`}, got.rows); diff != "" {
		t.Error(diff)
	}
	for i, want := range []string{"a.x: the field is REQUIRED", "holds a null", "is not an array"} {
		if !strings.Contains(got.Reasons[i], want) {
			t.Errorf("reason %q lacks %q", got.Reasons[i], want)
		}
	}
	if !cmp.Equal(got.Unknown, []string{"a.z"}) {
		t.Errorf("unknown fields %q", got.Unknown)
	}
}

func TestSummaryHasPartitionsAndEventTime(t *testing.T) {
	s := source(t, "columns: [{name: at, type: TIMESTAMP}, {name: n, type: INT64}], partition_by: at, event_time: at")
	got := screenText(t, s, `{"at":"2026-04-03T08:00:00+09:00"}`+"\n"+`{"at":"2026-01-01 00:00:00.5"}`+"\n"+`{"n":1}`+"\n"+`{"at":"2030-01-01","n":"bad"}`)
	want := schema.Partitions{Starts: []civil.Date{{Year: 2026, Month: 1, Day: 1}, {Year: 2026, Month: 4, Day: 2}}, Null: true}
	if diff := cmp.Diff(want, got.Partitions); diff != "" || !got.EventTime.Equal(time.Date(2026, 4, 2, 23, 0, 0, 0, time.UTC)) {
		t.Errorf("event time %v, partitions (-want +got):\n%s", got.EventTime, diff)
	}
}

func TestTypesOfAddedFields(t *testing.T) {
	s := source(t, "columns: [{name: a, type: RECORD, fields: [{name: x, type: INT64}]}], unknown_fields: add")
	got := screenText(t, s, `{"a":{"y":true},"i":1,"f":1,"s":"2026-01-01","long":123456789012345678901,"list":[{"n":1}],"mixed":1,"nothing":null,"bad.name":1,"a b":1}`+"\n"+
		`{"a":{},"f":1.5,"mixed":{"n":1},"grid":[[1]]}`)
	var described []string
	for _, f := range got.Discovered {
		described = append(described, fmt.Sprint(f.Name, " ", f.TypeName(), f.Fields.Names()))
	}
	want := []string{"a RECORD[y]", "i INT64[]", "f FLOAT64[]", "s STRING[]", "long STRING[]", "list ARRAY<RECORD>[n]", "mixed JSON[]", "a b INT64[]", "grid JSON[]"}
	if diff := cmp.Diff(want, described); diff != "" {
		t.Error(diff)
	}
}

func TestRejectedRowsCanBeScreenedWithoutTheirFile(t *testing.T) {
	const columns = "format: csv, encoding: Shift_JIS, columns: [{name: day, type: DATE}, {name: note, type: STRING}]"
	first := screenText(t, source(t, columns), "note,day\nok,2026-01-01\n\"\x88\xeb\nb\",03/04/2026\n")
	record := first.rejects[0]
	again := screenWith(t, source(t, columns+", date_format: DD/MM/YYYY"), 0, func(j Job) (report.Summary, error) {
		return j.Rerun([]report.Payload{{Line: record.Line, Header: record.Header, Bytes: record.PayloadBytes}})
	})
	if diff := cmp.Diff([]string{`{"note":"壱\nb","day":"2026-04-03"}`}, again.rows); diff != "" || again.lines[0] != "3" {
		t.Errorf("lines %q, rows (-want +got):\n%s", again.lines, diff)
	}
}

type brokenStorage struct {
	io.Reader
	io.ReaderAt
}

func TestABrokenConnectionIsNoFaultOfTheFile(t *testing.T) {
	cut := io.MultiReader(strings.NewReader(gzipped(`{"id":1}`)[:15]), iotest.ErrReader(io.ErrUnexpectedEOF))
	got := screenWith(t, source(t, people), 0, func(j Job) (report.Summary, error) { return j.Run(brokenStorage{Reader: cut}) })
	if _, refused := errors.AsType[*report.Refusal](got.err); refused || !errors.Is(got.err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v, want the reader's own error", got.err)
	}
}

// checkAccounted requires a refusal, or a good row or an error record for each row that was counted.
func checkAccounted(t *testing.T, got screened) {
	_, refused := errors.AsType[*report.Refusal](got.err)
	if !refused && (got.err != nil || int64(len(got.rows)) != got.Rows || int64(len(got.rejects)) != got.Rejected) {
		t.Fatalf("rows are not accounted for: %+v", got)
	}
}

// FuzzScreen holds the screen against encoding/json, and checks that what it writes is a fixed point.
func FuzzScreen(f *testing.F) {
	const columns = `columns: [{name: s, type: STRING}, {name: i, type: INT64}, {name: f, type: FLOAT64}, {name: n, type: NUMERIC},
		{name: t, type: TIMESTAMP}, {name: d, type: DATE}, {name: l, type: DATETIME}, {name: v, type: INTERVAL}, {name: b, type: BYTES},
		{name: u, type: DATETIME, unit: ms}, {name: j, type: JSON}, {name: g, type: GEOGRAPHY}], partition_by: t, event_time: d`
	ndjson := source(f, columns)
	sources := []*config.Source{ndjson}
	for _, settings := range []string{
		"format: csv", "format: parquet", "format: json", `records: "$.a[0].b"`, `format: csv, escape: backslash, delimiter: "||", jagged_rows: true, skip_last_lines: 1, null_markers: ['"N']`,
	} {
		sources = append(sources, source(f, columns+", "+settings))
	}
	f.Add(`[{"i":1},null,{"s":"]"}]{"a":[{"b":[{"i":2}]}]}`)
	f.Add("Title\ns||i||d\n\"a\\\"\"||\"N||R8.4.1\nb\\\n||\\N\nEND")
	f.Add(gzipped(`{"i":1}`))
	for _, file := range []string{"two_files.zip", "rows.ndjson.zst", "rows.ndjson.bz2"} {
		f.Add(readFile(f, "testdata/"+file))
	}
	f.Add(`{"s":"a\u00e9","i":1e3,"f":-0.5,"n":"1,234.5","t":1775174400,"d":"3 Apr 2026","x":[{"y":null}]}`)
	f.Add("s,i,f,t,l,v,b\r\n\"a\"\"\n\",+7,1e-3,2026-04-03 1:02 PM +09,2026-04-03T01:02:03.1234567,P1Y-2DT-0.5S,AA\n")
	f.Add(`{"u":-1.5e3,"j":{"a":[1e30,"b"]},"g":"GEOMETRYCOLLECTION(POINT(1 2),POLYGON((0 0,1 1,1 0,0 0)))"}`)
	f.Add("PAR1\x00\x00\x00\x00PAR1")
	f.Fuzz(func(t *testing.T, content string) {
		for _, s := range sources {
			got := screenText(t, s, content)
			checkAccounted(t, got)
			if got.err != nil {
				continue
			}
			if again := screenText(t, ndjson, strings.Join(got.rows, "\n")); again.Rows != got.Rows {
				t.Fatalf("%s: canonical rows %q are rejected: %q", s.Format, got.rows, again.Reasons)
			}
			lenient := regexp.MustCompile(`NaN|Infinity|[\r\n]|^\s*[^\s{]|\}\s*\{`)
			if s == ndjson && got.Rows == 1 && !lenient.MatchString(content) && !json.Valid([]byte(content)) {
				t.Fatal("invalid JSON was accepted")
			}
		}
	})
}
