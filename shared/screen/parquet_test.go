package screen

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/screen/report"
)

func readFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func expectRefusal(t *testing.T, got screened, want string) {
	t.Helper()
	if refusal, ok := errors.AsType[*report.Refusal](got.err); !ok || !strings.Contains(private.Reveal(refusal), want) {
		t.Errorf("got %v with %d rows, want a refusal with %q", got.err, got.Rows, want)
	}
}

// arrowColumns are those of the files that testdata/write_parquet.py has pyarrow write.
const arrowColumns = `format: parquet, columns: [{name: tiny, type: INT64}, {name: qty, type: INT64}, {name: price, type: NUMERIC}, {name: born, type: DATE},
	{name: half, type: FLOAT64}, {name: at, type: DATETIME}, {name: ok, type: BOOL}, {name: word, type: STRING}, {name: tags, type: INT64, mode: REPEATED}]`

var arrowFiles = []string{"testdata/dictionary.parquet", "testdata/int96.parquet", "testdata/pages_v2.parquet"}

func TestParquetThatPyarrowWrote(t *testing.T) {
	want := []string{
		`{"tiny":-128,"qty":-3,"price":"-12.5","born":"1965-03-04","half":1.0,"at":"1969-12-31 23:59:59.999999","ok":true,"word":"prefix-a","tags":[1,2]}`,
		`{"qty":2147483647,"price":"0.01","half":-2.5,"at":"1970-01-01 00:00:00","ok":false,"word":"prefix-ab","tags":[]}`,
		`{"tiny":-3,"qty":-2147483648,"price":"-12.5","born":"0001-01-01","half":65504.0,"at":"2026-04-03 00:00:00"}`,
		`{"tiny":-3,"price":"9999999.99","born":"1970-01-01","ok":true,"word":"","tags":[-1]}`,
	}
	for _, file := range arrowFiles {
		// A date_format is for texts, and must not reach typed dates.
		for _, settings := range []string{"", ", date_format: YYYY-DD-MM"} {
			got := screenText(t, source(t, arrowColumns+settings), readFile(t, file))
			if diff := cmp.Diff(want, got.rows); diff != "" {
				t.Errorf("%s%s: error %v, reasons %q, rows (-want +got):\n%s", file, settings, got.err, got.Reasons, diff)
			}
		}
	}
}

func TestADamagedDictionaryIsFoundByItsChecksum(t *testing.T) {
	damaged := strings.Replace(readFile(t, "testdata/dictionary.parquet"), "prefix-ab", "prefix-xy", 1)
	expectRefusal(t, screenText(t, source(t, arrowColumns), damaged), "a page of column word is damaged: its checksum does not match")
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestASmallParquetFileIsRefusedBeforeItExpands(t *testing.T) {
	for file, want := range map[string]string{
		"huge_value": "a page of more than 128 MiB", "huge_prefixes": "a page of more than 128 MiB", "huge_list": "a row is larger than 16 MiB",
	} {
		allocated := allocatedBy(func() {
			expectRefusal(t, screenText(t, source(t, arrowColumns), readFile(t, "testdata/"+file+".parquet")), want)
		})
		if allocated > 200<<20 {
			t.Errorf("%s: allocated %d MiB on the way", file, allocated>>20)
		}
	}
}

func writeParquet[Row any](t *testing.T, rows ...Row) string {
	var file bytes.Buffer
	if err := parquet.Write(&file, rows); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestParquetValuesThatCannotBeKeptRejectTheirRow(t *testing.T) {
	type row struct {
		ID    uint64 `parquet:"id"`
		Clock int64  `parquet:"clock,time(microsecond)"`
		Note  string `parquet:"note"`
		Doc   string `parquet:"doc"`
	}
	s := source(t, "format: parquet, columns: [{name: id, type: INT64}, {name: clock, type: TIME}, {name: note, type: STRING}, {name: doc, type: JSON}]")
	for want, bad := range map[string]row{
		"does not fit INT64": {ID: 1 << 63}, "is not a TIME": {Clock: 86400e6}, "declare it BYTES": {Note: "\xff"}, "JSON cannot keep": {Doc: "[1e400]"},
	} {
		got := screenText(t, s, writeParquet(t, row{}, bad))
		if got.Rows != 1 || len(got.rejects) != 1 || !strings.Contains(got.Reasons[0], want) {
			t.Fatalf("%d rows, reasons %q, error %v; want one row rejected with %q", got.Rows, got.Reasons, got.err, want)
		}
		replayed := screenWith(t, s, 0, func(j Job) (report.Summary, error) {
			return j.Rerun([]report.Payload{{Line: 2, Bytes: got.rejects[0].PayloadBytes}})
		})
		if replayed.Rejected != 1 {
			t.Errorf("%s: a replay loads %q", want, replayed.rows)
		}
	}
}

// FuzzParquet damages files that pyarrow wrote. Each must be read or refused, within bounded memory.
func FuzzParquet(f *testing.F) {
	declared, added := source(f, arrowColumns), source(f, "format: parquet, unknown_fields: add, columns: [{name: qty, type: INT64}]")
	fuzzDamage(f, arrowFiles, declared, added)
}

func fuzzDamage(f *testing.F, files []string, declared, added *config.Source) {
	for _, file := range files {
		f.Add(readFile(f, file))
	}
	f.Fuzz(func(t *testing.T, content string) {
		allocated := allocatedBy(func() {
			checkAccounted(t, screenText(t, declared, content))
			checkAccounted(t, screenText(t, added, content))
		})
		if allocated > 1<<30 {
			t.Fatalf("%d bytes of input allocated %d MiB", len(content), allocated>>20)
		}
	})
}

func TestAParquetColumnThatIsNotDeclaredIsNotRead(t *testing.T) {
	damaged := strings.Replace(readFile(t, "testdata/dictionary.parquet"), "prefix-ab", "prefix-xy", 1)
	got := screenText(t, source(t, "format: parquet, columns: [{name: qty, type: INT64}]"), damaged)
	expectRows(t, got, `{"qty":-3}`, `{"qty":2147483647}`, `{"qty":-2147483648}`, `{}`)
	if !slices.Contains(got.Unknown, "word") {
		t.Errorf("the unknown fields are %q", got.Unknown)
	}
}

func TestARejectedParquetRowHasItsOwnValuesInEveryColumn(t *testing.T) {
	type row struct {
		Text   string  `parquet:"text,dict"`
		Nested []int64 `parquet:"nested,list"`
		Unread []int64 `parquet:"unread,list"`
		Sparse *int64  `parquet:"sparse"`
	}
	var rows []row
	var want []string
	for i := range int64(5000) {
		rows = append(rows, row{"1", []int64{i}, []int64{i, i, i}[:i%4], nil})
		if i%3 == 0 {
			rows[i].Sparse = &i
		}
		if i%999 == 0 {
			rows[i].Text = "x"
			want = append(want, fmt.Sprintf(`{"text":"x","nested":[%d],"unread":%s,"sparse":%[1]d}`, i, strings.ReplaceAll(fmt.Sprint(rows[i].Unread), " ", ",")))
		}
	}
	var file strings.Builder
	if err := parquet.Write(&file, rows, parquet.PageBufferSize(700), parquet.MaxRowsPerRowGroup(1500)); err != nil {
		t.Fatal(err)
	}
	got := screenText(t, source(t, "format: parquet, columns: [{name: text, type: INT64}, {name: nested, type: INT64, mode: REPEATED}]"), file.String())
	var payloads []string
	for _, record := range got.rejects {
		payloads = append(payloads, record.PayloadString)
	}
	if diff := cmp.Diff(want, payloads); diff != "" || got.err != nil || got.rows[len(got.rows)-1] != `{"text":1,"nested":[4999]}` {
		t.Errorf("error %v, payloads (-want +got):\n%s", got.err, diff)
	}
}
