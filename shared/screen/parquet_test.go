package screen

import (
	"bytes"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
)

func TestParquetLogicalTypesAndNesting(t *testing.T) {
	type item struct {
		Name *string `parquet:"name,optional"`
		Tags []int32 `parquet:"tags"`
	}
	type row struct {
		ID    uint64           `parquet:"id"`
		Day   int32            `parquet:"day,date"`
		At    time.Time        `parquet:"at,timestamp(nanosecond)"`
		Price int64            `parquet:"price,decimal(2:18)"`
		Wide  [9]byte          `parquet:"wide,decimal(1:20)"`
		Ratio float32          `parquet:"ratio"`
		Raw   []byte           `parquet:"raw"`
		Items []item           `parquet:"items,list"`
		Pairs map[string]int64 `parquet:"pairs"`
	}
	minusOne := [9]byte(bytes.Repeat([]byte{0xff}, 9))
	at := time.Date(2026, 4, 3, 1, 2, 3, 123456789, time.UTC)
	var file bytes.Buffer
	err := parquet.Write(&file, []row{
		{1, 365, at, -1050, minusOne, 0.1, []byte{0xff}, []item{{new("a"), []int32{1, 2}}, {nil, nil}}, map[string]int64{"k": 5}},
		{ID: 1 << 63, At: at},
		{ID: 3, Day: -1, At: at},
	})
	if err != nil {
		t.Fatal(err)
	}
	got := screenText(t, source(t, `format: parquet, columns: [{name: id, type: INT64}, {name: day, type: DATE}, {name: at, type: TIMESTAMP},
		{name: price, type: NUMERIC}, {name: wide, type: NUMERIC}, {name: ratio, type: FLOAT64}, {name: raw, type: BYTES},
		{name: items, type: RECORD, mode: REPEATED, fields: [{name: name, type: STRING}, {name: tags, type: INT64, mode: REPEATED}]},
		{name: pairs, type: RECORD, mode: REPEATED, fields: [{name: key, type: STRING}, {name: value, type: INT64}]}]`), file.String())
	want := []string{
		`{"id":1,"day":"1971-01-01","at":"2026-04-03T01:02:03.123456Z","price":"-10.5","wide":"-0.1","ratio":0.1,"raw":"/w==",` +
			`"items":[{"name":"a","tags":[1,2]},{"tags":[]}],"pairs":[{"key":"k","value":5}]}`,
		`{"id":3,"day":"1969-12-31","at":"2026-04-03T01:02:03.123456Z","price":"0","wide":"0","ratio":0.0,"raw":"","items":[],"pairs":[]}`,
	}
	if diff := cmp.Diff(want, got.rows); diff != "" || len(got.rejects) != 1 || got.rejects[0].Line != 2 {
		t.Errorf("error %v, reasons %q, rows (-want +got):\n%s", got.err, got.Reasons, diff)
	}
}
