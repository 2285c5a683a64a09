package mode_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-data/freshet/functions/merge/internal/plan/plantest"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
)

const completed = latest + ", complete_when: _SUCCESS"

// The cases are those of docs/paths.md. The table holds 8/a and 8/b.
func TestWhichDayIsApplied(t *testing.T) {
	upload := func(files string) func(*world) { return func(w *world) { w.Upload(files) } }
	for _, c := range []struct {
		name, settings string
		given          func(*world)
		day            int
		rows           int64
	}{
		{"a newer day", latest, upload("9/a"), 9, 10},
		{"the newest of two", latest, upload("9/a 9/b 10/a"), 10, 10},
		{"an older day comes late", latest, upload("7/a"), 8, 20},
		{"the applied day gets a file", latest, upload("8/c"), 8, 30},
		{"a file is only deleted", latest, func(w *world) { w.Delete("8/b") }, 8, 20},
		{"and the day is completed again", completed, func(w *world) { w.Delete("8/b"); w.Upload("8/_SUCCESS#6") }, 8, 10},
		{"an event is lost", latest, func(w *world) { w.Upload("9/a"); w.Land("9/b") }, 9, 20},
		{"a day is not complete", completed, upload("9/a 9/_SUCCESS#5 10/a"), 9, 10},
		{"a day has its object and no rows", "mode: latest, complete_when: _SUCCESS, allow: [shrink]", upload("9/_SUCCESS"), 9, 0},
		{"some rows are rejected", latest + ", max_bad_share: 0.5", func(w *world) { w.Upload("9/a", plantest.Rows(17, 3)) }, 9, 17},
		{"the newest day is held", latest, func(w *world) { w.Upload("9/a"); w.Upload("10/a", plantest.Refused) }, 9, 10},
		{"exactly min_snapshot_share", latest + ", min_snapshot_share: 0.5", upload("9/a"), 9, 10},
		{"the newest day is retracted", completed, func(w *world) {
			w.Land("9/a 9/_SUCCESS#5")
			w.Orders = w.Orders.With(landing.Objects(w.Files("9/a")), false, w.Now)
		}, 8, 20},
	} {
		w := plantest.Running(t, c.settings)
		w.Merge("8/a 8/b 8/_SUCCESS#5")
		c.given(w)
		if steps := w.Run(); w.State.Snapshots.Of("").Day != plantest.October(c.day) || w.State.Snapshots.Of("").Rows != c.rows {
			t.Errorf("%s: after %q the table has %+v, want %d rows of day %d", c.name, steps, w.State.Snapshots, c.rows, c.day)
		}
		w.Expect("")
	}
}

func TestWhyADayIsHeld(t *testing.T) {
	for _, c := range []struct {
		settings string
		given    func(*world)
		reason   string
	}{
		{latest, func(w *world) { w.Upload("9/a"); w.Upload("9/b", plantest.Refused) }, `"dt=2026-10-09/b" is refused`},
		{latest, func(w *world) { w.Upload("9/a 9/x=1/b") }, `"dt=2026-10-09/x=1/b" is not loaded`},
		{completed + ", exclude: '*.txt'", func(w *world) { w.Upload("9/a.txt 9/_SUCCESS#5") }, `"dt=2026-10-09/a.txt" is not loaded`},
		{latest, func(w *world) { w.Upload("9/a", plantest.Rows(0, 3)) }, "all its rows are rejected"},
		{latest, func(w *world) { w.Upload("9/a", plantest.Rows(0, 0)) }, "it would empty the table"},
		{latest + ", min_snapshot_share: 0.5", func(w *world) { w.Upload("9/a", plantest.Rows(4, 0)) }, "it would leave 4 rows in place of the table's 10"},
		{latest, func(w *world) {
			seen := map[string]ledger.Record{} // Files that are done spare the test ten batches.
			for i := range 10_000 {
				w.Land(fmt.Sprint("9/", i))
				seen[fmt.Sprint("dt=2026-10-09/", i)] = ledger.Record{Versions: []ledger.Version{{Generation: 1, Status: ledger.Merged, Rows: 10}}}
			}
			w.Shards[w.File("9/a").Shard()] = ledger.Shard{Records: seen}
			w.Upload("9/a")
		}, "more than the 10000 files"},
	} {
		w := plantest.Running(t, c.settings)
		w.Merge("8/a 8/_SUCCESS#5")
		c.given(w)
		w.Run()
		if got := w.State.Holds.List; w.State.Snapshots.Of("").Day != plantest.October(8) || len(got) != 1 || got[0].Day != plantest.October(9) || !strings.Contains(got[0].Reason, c.reason) {
			t.Errorf("got %+v, want a hold because %s", got, c.reason)
		}
		w.Expect("") // A hold costs nothing while it lasts.
	}
}

func TestANewerSnapshotResolvesTheErrorRecordsOfEarlierOnes(t *testing.T) {
	w := plantest.Running(t, latest+", max_bad_share: 0.5")
	w.Merge("7/a", plantest.Rows(7, 3))
	w.Merge("8/a", plantest.Refused)
	before := w.State.OpenErrors
	if w.Merge("9/a"); before != 4 || w.State.OpenErrors != 0 || w.State.OpenRefusals != 0 {
		t.Errorf("of %d records, %d stay open", before, w.State.OpenErrors)
	}
}

func TestASnapshotOfTooManyPartitionsGoesThroughAScratchTable(t *testing.T) {
	for stored, want := range map[int]string{1000: "replace", 1001: "stage replace"} {
		w := plantest.Running(t, latest+", partition_by: day")
		w.Found = schema.Within(plantest.Days(3000, stored))
		if w.Merge("9/a", plantest.In(plantest.Days(0, 3000))); plantest.Tasks(w.Last) != want {
			t.Errorf("3,000 partitions in place of %d: got %q, want %q", stored, plantest.Tasks(w.Last), want)
		}
	}
}
