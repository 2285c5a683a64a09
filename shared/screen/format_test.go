package screen

import (
	"archive/zip"
	"io"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func expectRows(t *testing.T, got screened, want ...string) {
	t.Helper()
	inAnyOrder := cmpopts.AcyclicTransformer("sorted", func(row string) string {
		sorted := jsontext.Value(row)
		_ = sorted.Format(jsontext.ReorderRawObjects(true), jsontext.PreserveRawStrings(true)) // A row that is no JSON stays as it is.
		return string(sorted)
	})
	if diff := cmp.Diff(want, got.rows, inAnyOrder); diff != "" || got.err != nil || got.Rejected > 0 {
		t.Errorf("error %v, reasons %q, rows (-want +got):\n%s", got.err, got.Reasons, diff)
	}
}

// zipped takes names and contents in turn.
func zipped(members ...string) string {
	var out strings.Builder
	archive := zip.NewWriter(&out)
	for i := 0; i < len(members); i += 2 {
		member, _ := archive.Create(members[i])
		_, _ = io.WriteString(member, members[i+1])
	}
	_ = archive.Close()
	return out.String()
}

func TestCompressedFilesThatPythonWrote(t *testing.T) {
	for _, file := range []string{"rows.ndjson.zst", "rows.ndjson.bz2", "rows.ndjson.xz", "two_files.zip"} {
		got := screenText(t, source(t, people+", exclude: README*"), readFile(t, "testdata/"+file))
		expectRows(t, got, `{"id":1,"full_name":"壱"}`, `{"id":2,"full_name":"b"}`)
		if !cmp.Equal(got.lines, []string{"1", "2"}) {
			t.Errorf("%s: lines %q", file, got.lines)
		}
	}
}

func TestEachMemberOfAZipHasItsOwnHeader(t *testing.T) {
	s := source(t, people+", format: csv")
	got := screenText(t, s, zipped("a.csv", "id,full_name\n1,a\n", "b.csv", "full_name;id\nb;2\nc;x\n"))
	if !cmp.Equal(got.rows, []string{`{"id":1,"full_name":"a"}`, `{"full_name":"b","id":2}`}) || !strings.HasPrefix(got.Reasons[0], `line 5 (line 3 of "b.csv")`) {
		t.Errorf("rows %q, reasons %q", got.rows, got.Reasons)
	}
	expectRefusal(t, screenText(t, s, zipped("a.csv", "id\n1\n", "README.txt", "Hello\n", "doc/NOTES", "Hello\n")), `exclude: "NOTES"`)
	expectRefusal(t, screenText(t, s, zipped("[Content_Types].xml", "", "xl/workbook.xml", "")), "set format: xlsx")
}

func TestARecordsNumberFindsIt(t *testing.T) {
	for content, want := range map[string][]string{
		"[\r\n  {\r\n    \"id\": 1\r\n  },\r\n  null,\r\n  {\"id\": 2}\r\n]": {"2", "6"},
		`[{"id":1},null,{"id":2}]`:     {"1", "3"},
		"{\"id\":1}\nnull\n{\"id\":2}": {"1", "3"},
	} {
		if got := screenText(t, source(t, people), content); !cmp.Equal(got.lines, want) || got.Tombstones != 1 || got.Rejected != 0 {
			t.Errorf("%q: lines %q, %d tombstones, reasons %q", content, got.lines, got.Tombstones, got.Reasons)
		}
	}
}

func TestDumpsWithBackslashes(t *testing.T) {
	// MySQL escapes a tab or a line break by a backslash before it, and PostgreSQL by a letter.
	got := screenText(t, source(t, people+", format: tsv, escape: backslash, header: false"),
		"1\ta\\\tb\\\nc\rd\\0\n2\ta\\tb\\nc\\\\N\n3\t\\N\n4\t\n5\t\"x\n")
	expectRows(t, got, `{"id":1,"full_name":"a\tb\nc\rd\u0000"}`, `{"id":2,"full_name":"a\tb\nc\\N"}`, `{"id":3}`, `{"id":4,"full_name":""}`, `{"id":5,"full_name":"\"x"}`)

	got = screenText(t, source(t, people+", format: csv, escape: backslash"), "id,full_name\n"+`1,"a \"b\", c\\"`+"\n"+`2,a\,b`+"\n"+`3,"\\N"`+"\n"+`4,\N`)
	expectRows(t, got, `{"id":1,"full_name":"a \"b\", c\\"}`, `{"id":2,"full_name":"a,b"}`, `{"id":3,"full_name":"\\N"}`, `{"id":4}`)
}

func TestCloudSQLsNull(t *testing.T) {
	s := source(t, `format: csv, header: false, null_markers: ['"N'], columns: [{name: a, type: STRING}, {name: b, type: INT64}, {name: c, type: STRING}]`)
	expectRows(t, screenText(t, s, `"N,"N,"x"`+"\n"+`"N",1,"N`+"\n"+`"No",2,"N"`), `{"c":"x"}`, `{"a":"N","b":1}`, `{"a":"No","b":2,"c":"N"}`)
}

func TestShortRowsAndFooters(t *testing.T) {
	const content = "id,full_name\n1\n2,b\n*** END ***\n\n"
	got := screenText(t, source(t, people+", format: csv"), content)
	if len(got.Reasons) != 2 || strings.Contains(got.Reasons[0], "skip_last_lines") || !strings.Contains(got.Reasons[1], "set skip_last_lines: 1") {
		t.Errorf("reasons %q", got.Reasons)
	}
	expectRows(t, screenText(t, source(t, people+", format: csv, jagged_rows: true, skip_last_lines: 1"), content), `{"id":1}`, `{"id":2,"full_name":"b"}`)
}

func TestEraDatesAndZeroDates(t *testing.T) {
	s := source(t, "format: csv, columns: [{name: d, type: DATE}]")
	for text, want := range map[string]string{
		"令和8年4月1日": "2026-04-01", "令和元年５月１日": "2019-05-01", "R8.4.1": "2026-04-01", "H31/04/30": "2019-04-30", "平成32年1月1日": "2020-01-01",
		"昭和64年1月7日": "1989-01-07", "㍽15年12月24日": "1926-12-24", "明治45年7月29日": "1912-07-29", "平1.1.8": "1989-01-08",
	} {
		expectRows(t, screenText(t, s, "d\n"+text), `{"d":"`+want+`"}`)
	}
	for text, want := range map[string]string{
		"令和0年4月1日": "not a DATE", "明治5年1月1日": "not a DATE", "令和8年2月30日": "not a DATE",
		"0000-00-00": "null_markers", "0000-00-00 00:00:00": "null_markers", "00000000": "null_markers",
	} {
		if got := screenText(t, s, "d\n"+text); got.Rejected != 1 || !strings.Contains(got.Reasons[0], want) {
			t.Errorf("%s: rows %q, reasons %q", text, got.rows, got.Reasons)
		}
	}
}
