package plan_test

import (
	"testing"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/plan/plantest"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/screen/report"
	"github.com/freshet-data/freshet/shared/warehouse"
)

func TestWhenTheIndexOfKeysSparesALookup(t *testing.T) {
	const days, idsADay = 200, 1024
	// indexed has a large table whose ids grow, and a file that has those of so many last days.
	indexed := func(reach int64, then func(*world)) func(*world) {
		return func(w *world) {
			w.Lake().NumRows, w.Lake().LastModifiedTime, w.State.Rows = 1e8, w.Now, new(int64(1e8))
			w.KeyIndex = ledger.KeyIndex{KeyRanges: report.KeyRanges{Column: "id"}, Through: 1, Modified: []time.Time{w.Now}, Measured: w.Now.AddDate(0, 0, -29)}
			for i, day := range plantest.Days(0, days).Starts {
				w.KeyIndex.Ranges = append(w.KeyIndex.Ranges, report.NewKeyRange(day, int64(i)*idsADay, int64(i+1)*idsADay-1))
			}
			w.Upload("9/a", func(file *ledger.Screened) {
				file.Partitions = plantest.Days(days, 1)
				file.Keys = report.KeyRanges{Column: "id"}.With(report.NewKeyRange(file.Partitions.Starts[0], (days-reach)*idsADay, (days+1)*idsADay))
			})
			then(w)
		}
	}
	const byDay, spared, measured = "key: id, partition_by: day", "merge 9/a", "MeasureKeys, merge 9/a"
	nothing, feedsMart := func(*world) {}, func(w *world) { w.FeedsPartitionedMart = true }
	plantest.Check(t, []plantest.Case{
		{Name: "recent ids", Settings: byDay, Given: indexed(26, nothing), Want: spared},
		{Name: "ids from all over", Settings: byDay, Given: indexed(27, nothing), Want: "LookUp, merge 9/a"},
		{Name: "a mart builds few days in vain", Settings: byDay, Given: indexed(10, feedsMart), Want: spared},
		{Name: "and no more", Settings: byDay, Given: indexed(11, feedsMart), Want: "LookUp, merge 9/a"},
		{Name: "someone has written", Settings: byDay, Given: indexed(0, func(w *world) { w.Lake().LastModifiedTime = w.Now.Add(time.Millisecond) }), Want: measured},
		{Name: "someone is streaming", Settings: byDay, Given: indexed(0, func(w *world) { w.Lake().StreamingBuffer = &bigquery.StreamingBuffer{} }), Want: measured},
		{Name: "a month has passed", Settings: byDay, Given: indexed(0, func(w *world) { w.Now = w.Now.AddDate(0, 0, 1) }), Want: measured},
		{Name: "no index", Settings: byDay, Given: indexed(0, func(w *world) { w.KeyIndex = ledger.KeyIndex{} }), Want: measured},
		{Name: "a key may be NULL", Settings: byDay + ", null_keys: match", Given: indexed(0, nothing), Want: "LookUp, merge 9/a"},
	})
}

func TestTheIndexIsKeptOnlyIfTheBatchWroteAlone(t *testing.T) {
	ended := time.Unix(100, 0)
	outcome := ledger.Outcome{Jobs: []warehouse.Result{{Ended: ended}, {}}, State: ledger.State{Rows: new(int64(5))}}
	for _, c := range []struct {
		table *bigquery.TableMetadata
		want  bool
	}{
		{&bigquery.TableMetadata{LastModifiedTime: ended, NumRows: 5}, true},
		{&bigquery.TableMetadata{LastModifiedTime: ended.Add(time.Millisecond), NumRows: 5}, false},
		{&bigquery.TableMetadata{LastModifiedTime: ended, NumRows: 6}, false},
		{nil, false},
	} {
		if _, kept := plan.KeptIndex(outcome, []*bigquery.TableMetadata{c.table}); kept != c.want {
			t.Errorf("%+v: kept is %t", c.table, kept)
		}
	}
}
