package screen

import (
	"bytes"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/container"
	"github.com/freshet-data/freshet/shared/screen/internal/convert"
	"github.com/freshet-data/freshet/shared/screen/internal/row"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// screenSlowly has every value go by the general rules.
func screenSlowly(t *testing.T, s *config.Source, content string) screened {
	return screenWith(t, s, len(content), func(j Job) (report.Summary, error) {
		r, _ := row.New(j.file())
		for _, c := range r.Columns() {
			c.Values.Verbatim = convert.NoValue
		}
		w := row.NewWriter(r, j.Rows, j.Rejects)
		return w.Finish(container.Open("f", strings.NewReader(content), j.Object.Size).Each(nil, func(part container.Part) error {
			return formats[s.Format].Read(part, w)
		}))
	})
}

func expectSameAsSlowly(t *testing.T, s *config.Source, content string) {
	t.Helper()
	want := screenSlowly(t, s, content)
	if want.Rows < 400 || want.Rejected < 40 {
		t.Fatalf("the records prove nothing: %d good, %d bad, error %v", want.Rows, want.Rejected, want.err)
	}
	if diff := cmp.Diff(want, screenText(t, s, content), cmp.AllowUnexported(screened{}, schema.Region{})); diff != "" {
		t.Errorf("(-general +short cut):\n%.2000s", diff)
	}
}

const shortCutColumns = `max_bad_share: 1, partition_by: d, event_time: t, columns: [{name: i, type: INT64}, {name: f, type: FLOAT64}, {name: s, type: STRING},
	{name: d, type: DATE}, {name: t, type: TIMESTAMP}, {name: b, type: BOOL}], `

func TestTheShortCutsReadTextAsTheGeneralRulesDo(t *testing.T) {
	const object, cells = `{"i":-10,"f": 0.25, "s":"a b","d":"2024-02-29","t":"2026-01-31T23:59:59.5Z","b":false}`, `-10,0.25,"a b",2024-02-29,2026-01-31 23:59:59.5,false`
	for settings, sound := range map[string]string{
		"format: ndjson":             object,
		"format: csv, header: false": cells,
		`format: csv, header: false, null_markers: ["0", a], timestamp_zone: Asia/Tokyo, decimal_separator: ","`: strings.Replace(cells, "0.25", "25", 1),
	} {
		random, content := rand.New(rand.NewPCG(18, 1)), bytes.NewBufferString(sound+"\n")
		for range 8000 {
			record := sound
			for range 1 + random.IntN(2) {
				at, with := random.IntN(len(record)), random.IntN(20)
				record = record[:at] + `019-.e"\ ,:}TZé+0`[min(with, 18):min(with+1, 18)] + record[at+random.IntN(2):]
			}
			if random.IntN(10) == 0 {
				record = record[:random.IntN(len(record))]
			}
			content.WriteString(record + "\n")
		}
		t.Run(settings, func(t *testing.T) { expectSameAsSlowly(t, source(t, shortCutColumns+settings), content.String()) })
	}
}

func TestTheConvertersReadTypedValuesAsTheGeneralRulesDo(t *testing.T) {
	type typedRow struct {
		I     int64   `parquet:"i"`
		F     float64 `parquet:"f"`
		S     string  `parquet:"s,dict"`
		D     int32   `parquet:"d,date,dict"`
		T     int64   `parquet:"t,timestamp(microsecond)"`
		Local int64   `parquet:"local,timestamp(nanosecond:local)"`
		Milli int64   `parquet:"milli,timestamp(millisecond),optional"`
		B     bool    `parquet:"b"`
	}
	random := rand.New(rand.NewPCG(18, 2))
	// anySize is as likely to have few digits as many.
	anySize := func(bits int) int64 {
		return (random.Int64() >> (63 - random.IntN(bits+1))) * int64(1-2*(random.IntN(5)/4))
	}
	texts := []string{"", "a", " a", "a\"b", "é", "\xff", "a\n", "a b"}
	var rows []typedRow
	for range 3000 {
		rows = append(rows, typedRow{
			anySize(63), []float64{float64(anySize(40)) / 100, math.NaN(), math.Inf(-1), 1e300, 0.1}[random.IntN(5)], texts[random.IntN(len(texts))],
			int32(anySize(22)), anySize(58), anySize(63), anySize(48), random.IntN(2) == 0,
		})
	}
	columns := strings.Replace(shortCutColumns, "]", ", {name: local, type: TIMESTAMP}, {name: milli, type: TIMESTAMP}]", 1)
	expectSameAsSlowly(t, source(t, columns+"format: parquet"), writeParquet(t, rows...))
}
