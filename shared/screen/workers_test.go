package screen

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/freshet-data/freshet/shared/erasure"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// The records are numbered. Each format's odd ones are what a worker must report or hand back.
func TestWorkersGiveWhatOnePassGives(t *testing.T) {
	const columns = "columns: [{name: id, type: INT64}, {name: at, type: TIMESTAMP}, {name: note, type: STRING}, {name: rare, type: BOOL}], partition_by: at, event_time: at, "
	jsonRecords := []string{
		`{"id":%d,"at":"2026-01-02T03:04:05Z","note":"an ordinary row of a fair length"}`,
		`{"id":"x%d"}`, `{"id":%d,"rare":true}`, `{"id":1,"field_%d":{"a":1}}`, `{"id":%d,"note":" padded"}`, `{"at":17%08d}`, "null",
		`{"id":%d,"note":"` + strings.Repeat("long ", (256<<10)/5) + `"}`,
	}
	csvRecords := []string{
		`%d,2026-01-02T03:04:05Z,an ordinary row of a fair length,`,
		`x%d,,,`, "%d,,\"two\nlines\",", `%d,,"open,`, `%d,, padded,extra`, `1,17%08d,,`, `%d,`, `%d,,` + strings.Repeat("long ", (256<<10)/5) + `,`,
	}
	for _, c := range []struct {
		settings, first, last string
		records               []string
	}{
		{"format: ndjson", "", "", jsonRecords},
		{"format: json, unknown_fields: add", "", `{"id":`, jsonRecords},
		{"unknown_fields: add", "", "", jsonRecords},
		{"format: csv", "id,at,note,other\n", "Total\n", csvRecords},
		{"format: csv, max_bad_share: 0, encoding: Shift_JIS", "id,at,note,other\n", "", csvRecords},
	} {
		t.Run(c.settings, func(t *testing.T) {
			random, content := rand.New(rand.NewPCG(18, 0)), bytes.NewBufferString(c.first)
			for i := 0; content.Len() < 6*(1<<20); i++ {
				kind := 0
				if content.Len() > (1<<20) && random.IntN(100) == 0 {
					kind = random.IntN(len(c.records) - 1)
				} else if i == 40_000 {
					kind = len(c.records) - 1
				}
				fmt.Fprintln(content, numbered(c.records[kind], i))
			}
			content.WriteString(c.last)
			erased := erasure.Orders{}.Blank().WithValues("note", schema.String, [][]byte{[]byte("padded")}, time.Time{}).Set()
			type result struct {
				Summary              report.Summary
				Rows, Rejects, Error string
			}
			run := func(cores int) result {
				defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
				var rows, rejects strings.Builder
				summary, err := Job{Source: source(t, columns+c.settings), Day: testDay, Erasures: erased, Rows: &rows, Rejects: &rejects}.Run(bytes.NewReader(content.Bytes()))
				if err != nil {
					return result{Summary: summary, Error: err.Error()}
				}
				return result{summary, rows.String(), rejects.String(), ""}
			}
			want := run(1)
			if want.Summary.Rows < 50_000 || want.Summary.Rejected < 20 || want.Summary.Erased == 0 {
				t.Fatalf("the file is too plain to prove anything: %+v, %s", want.Summary, want.Error)
			}
			if diff := cmp.Diff(want, run(4), cmp.AllowUnexported(schema.Region{})); diff != "" {
				t.Errorf("(-one pass +workers):\n%.2000s", diff)
			}
		})
	}
}

func numbered(record string, i int) string {
	if !strings.Contains(record, "%") {
		return record
	}
	return fmt.Sprintf(record, i)
}
