package screen

import (
	"archive/tar"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
	"github.com/pierrec/lz4/v4"

	"github.com/freshet-data/freshet/shared/screen/report"
)

func TestAFileWithoutAKeyColumnIsRefused(t *testing.T) {
	const columns = "key: [country, id], columns: [{name: id, type: INT64}, {name: country, type: STRING"
	type row struct {
		ID int64 `parquet:"id"`
	}
	for format, content := range map[string]string{"ndjson": `{"id":1}`, "parquet": writeParquet(t, row{1}), "csv": "id\n1\n"} {
		expectRefusal(t, screenText(t, source(t, columns+"}], format: "+format), content), "country")
		if got := screenText(t, source(t, columns+", often_absent: true}], null_keys: match, format: "+format), content); got.err != nil || got.Rows != 1 {
			t.Errorf("%s, often_absent: %d rows, error %v", format, got.Rows, got.err)
		}
	}
	if got := screenText(t, source(t, columns+"}], null_keys: match"), `{"id":1,"country":null}`); got.err != nil || got.Rows != 1 {
		t.Errorf("an explicit null: %d rows, error %v", got.Rows, got.err)
	}
}

func TestAbsentColumnsAreNamed(t *testing.T) {
	const flat = "columns: [{name: id, type: INT64}, {name: a, type: STRING}, {name: rare, type: STRING, often_absent: true}]"
	const deep = "columns: [{name: r, type: RECORD, fields: [{name: x, type: INT64}, {name: y, type: INT64}]}, {name: id, type: INT64}]"
	for _, tc := range []struct {
		settings, content string
		want              []string
	}{
		{flat, `{"id":1,"renamed":"x"}`, []string{"a"}},
		{flat, `{"id":1}` + "\n" + `{"id":2,"A":null}`, nil},
		{flat, "", nil},
		{flat + ", format: csv", "id,renamed\n1,x\n", []string{"a"}},
		{flat + ", format: csv", "id,a\n1,\n", nil},
		{deep, `{"id":1,"r":{"x":1}}`, []string{"r.y"}},
		{deep, `{"id":1,"r":null}`, nil},
		{deep, `{"id":1}`, []string{"r"}},
	} {
		if got := screenText(t, source(t, tc.settings), tc.content); got.err != nil || !cmp.Equal(got.Absent, tc.want) {
			t.Errorf("%q: absent %q, error %v; want %q", tc.content, got.Absent, got.err, tc.want)
		}
	}
}

func TestOneColumnNeverHasTwoUnits(t *testing.T) {
	s := source(t, "columns: [{name: a, type: TIMESTAMP}, {name: b, type: TIMESTAMP}]")
	for _, pair := range [][2]string{
		{"1209600000", "1690366967048"}, {"1690366967048", "1209600000"}, {"1209600000", "631152000000"}, {"1690366967", "20260403"},
	} {
		expectRefusal(t, screenText(t, s, `{"a":`+pair[0]+"}\n"+`{"a":`+pair[1]+"}"), "give the column unit")
	}
	got := screenText(t, s, `{"a":1690366967,"b":1690366967000}`+"\n"+`{"a":253402300799}`+"\n"+`{"a":0}`)
	want := []string{`{"a":"2023-07-26T10:22:47Z","b":"2023-07-26T10:22:47Z"}`, `{"a":"1970-01-01T00:00:00Z"}`}
	if diff := cmp.Diff(want, got.rows); diff != "" || got.Rejected != 1 {
		t.Errorf("error %v, %d rejected, rows (-want +got):\n%s", got.err, got.Rejected, diff)
	}
}

func TestOtherKindsOfFileAreRefusedByName(t *testing.T) {
	const text = "\n" + `{"id":1,"full_name":"a"}` + "\n"
	pack := func(open func(io.Writer) (io.Writer, io.Closer)) string {
		var out strings.Builder
		writer, closer := open(&out)
		if _, err := io.WriteString(writer, text); errors.Join(err, closer.Close()) != nil {
			t.Fatal("cannot write the sample")
		}
		return out.String()
	}
	both := func(w io.WriteCloser) (io.Writer, io.Closer) { return w, w }
	tarred := pack(func(w io.Writer) (io.Writer, io.Closer) {
		archive := tar.NewWriter(w)
		_ = archive.WriteHeader(&tar.Header{Name: "a", Size: int64(len(text))})
		return both(archive)
	})
	for want, content := range map[string]string{
		"LZ4":                             pack(func(w io.Writer) (io.Writer, io.Closer) { return both(lz4.NewWriter(w)) }),
		"Snappy":                          pack(func(w io.Writer) (io.Writer, io.Closer) { return both(s2.NewWriter(w, s2.WriterSnappyCompat())) }),
		"zlib":                            pack(func(w io.Writer) (io.Writer, io.Closer) { return both(zlib.NewWriter(w)) }),
		"bzip2-compressed, and cut short": "BZh91AY&SY" + text,
		"zstd-compressed, and cut short":  readFile(t, "testdata/rows.ndjson.zst")[:20],
		"zip archive, and cut short":      readFile(t, "testdata/two_files.zip")[:200],
		"set format: avro":                readFile(t, "testdata/null.avro"),
		"a tar":                           tarred,
		"tar arch":                        gzipped(tarred),
		"only once":                       gzipped(gzipped(text)),
		"Parquet":                         readFile(t, arrowFiles[0]),
	} {
		for _, format := range []string{"ndjson", "csv"} {
			expectRefusal(t, screenText(t, source(t, people+", format: "+format), content), want)
		}
	}
	expectRefusal(t, screenWith(t, source(t, people), 0, func(j Job) (report.Summary, error) {
		j.Object.Name = "a.json.br"
		return j.Run(strings.NewReader(text))
	}), "Brotli")
}

func TestAFileOfBadRowsIsRefusedWithoutReadingItAll(t *testing.T) {
	rest := strings.NewReader(strings.Repeat("x\n", 10*100_000))
	_, err := Job{Source: source(t, people), Rows: io.Discard, Rejects: io.Discard}.Run(rest)
	expectRefusal(t, screened{err: err}, "100000 of its first 100000 rows")
	if int64(rest.Len()) < rest.Size()/2 {
		t.Errorf("only %d of %d bytes were left unread", rest.Len(), rest.Size())
	}
}

func TestOpenQuotesTakeLinearWork(t *testing.T) {
	s := source(t, "format: csv, max_bad_share: 1, columns: [{name: id, type: INT64}, {name: a, type: STRING}, {name: b, type: STRING}]")
	work := func(rows int) uint64 {
		return allocatedBy(func() {
			got := screenText(t, s, "id,a,b\n"+strings.Repeat(`1,a","b`+"\n", rows)+"2,a,b\n")
			if got.Rows != 1 || got.Rejected != int64(rows) || !strings.Contains(got.Reasons[0], "never closed") {
				t.Fatalf("%d rows and %d rejected, reasons %q", got.Rows, got.Rejected, got.Reasons)
			}
		})
	}
	if small, large := work(300), work(3000); large > 20*small {
		t.Errorf("ten times the rows allocated %d times the memory", large/small)
	}
}

func TestARowThatOutgrowsBigQueryIsRejected(t *testing.T) {
	got := screenText(t, source(t, "columns: [{name: at, type: TIMESTAMP, mode: REPEATED}]"), `{"at":[`+strings.Repeat("0,", 3<<20)+"0]}\n"+`{"at":[0]}`)
	if got.Rows != 1 || got.Rejected != 1 || !strings.Contains(got.Reasons[0], "more than 64 MiB") {
		t.Errorf("%d rows, reasons %q", got.Rows, got.Reasons)
	}
}
