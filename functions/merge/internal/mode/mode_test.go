package mode_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-data/freshet/functions/merge/internal/mode"
	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/plan/plantest"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
)

type world = plantest.World

const keyed, appending, mirror, latest = "key: id", "mode: append", "mode: mirror", "mode: latest, allow: [no_marker]"

var modes = [...]string{keyed, appending, mirror, latest}

// byMode has a value for each of modes.
type byMode[T any] [len(modes)]T

func TestEachModeIsImplemented(t *testing.T) {
	for _, each := range config.Modes() {
		var source config.Source
		if source.Mode = each; mode.Of(&source) == nil {
			t.Errorf("%s is not", each)
		}
	}
}

func errorPage(s *ledger.Screened) {
	s.Rows, s.Absent, s.Unknown = 1, []string{"id"}, []string{"error"}
}

// The files 8/a and 9/a have been merged, one after the other.
func TestWhoseRowsTheTableHolds(t *testing.T) {
	const both, kept = "8/a 9/a", "8/a 9/a 9/a#2"
	upload := func(files string, contents ...plantest.Content) func(*world) {
		return func(w *world) { w.Upload(files, contents...) }
	}
	for _, c := range []struct {
		name  string
		given func(*world)
		want  byMode[string]
	}{
		{"a new file", upload("9/b"), byMode[string]{both + " 9/b", both + " 9/b", both + " 9/b", "9/a 9/b"}},
		{"an overwrite", upload("9/a#2"), byMode[string]{kept, "8/a 9/a#2", "8/a 9/a#2", "9/a#2"}},
		{"two in one batch", upload("9/a#2 9/a#3"), byMode[string]{kept + " 9/a#3", "8/a 9/a#3", "8/a 9/a#3", "9/a#3"}},
		{"a late event", func(w *world) { w.Merge("9/a#3"); w.Upload("9/a#2"); w.Land("9/a#3") }, byMode[string]{kept + " 9/a#3", "8/a 9/a#3", "8/a 9/a#3", "9/a#3"}},
		{"a refused overwrite", upload("9/a#2", plantest.Refused), byMode[string]{both, both, both, "9/a"}},
		{"an empty overwrite", upload("9/a#2", plantest.Rows(0, 0)), byMode[string]{both, both, both, "9/a"}},
		{"an error page", upload("9/a#2", errorPage), byMode[string]{both, both, both, "9/a"}},
		{"an empty overwrite whose event came first", func(w *world) {
			w.Merge("9/b#2", plantest.Rows(0, 0))
			w.Upload("9/b")
			w.Land("9/b#2", plantest.Rows(0, 0))
		},
			byMode[string]{both + " 9/b", both + " 9/b", both + " 9/b", "9/a 9/b#2"}},
		{"a deletion", func(w *world) { w.Delete("9/a") }, byMode[string]{both, both, "8/a", "9/a"}},
		{"deleted while pending", func(w *world) { w.Upload("9/b"); w.Delete("9/b") }, byMode[string]{both + " 9/b", both + " 9/b", both, "9/a"}},
	} {
		for i, settings := range modes {
			w := plantest.Running(t, settings)
			w.Merge("8/a")
			w.Merge("9/a")
			c.given(w)
			w.Run()
			var held []landing.Object
			for at, record := range w.Shards.All() {
				for _, version := range w.Mode.Stored(record) {
					held = append(held, version.Object(at.Name))
				}
			}
			if got := plantest.Names(held); got != c.want[i] || len(w.Facts().Pending.Waiting) > 0 {
				t.Errorf("%s with %s: got %q and %d pending, want %q", c.name, settings, got, len(w.Facts().Pending.Waiting), c.want[i])
			}
		}
	}
}

func TestAnOverwriteReplacesItsRowsWhereverTheyLie(t *testing.T) {
	w := plantest.Running(t, "partition_by: day")
	w.Merge("9/a", plantest.In(plantest.Days(0, 2)))
	w.Merge("9/a#2", plantest.In(plantest.Days(5, 1)))
	got := fmt.Sprint(w.Last.Jobs[0].Lists, w.Last.Extent.Partitions.Starts)
	if want := "[{replaced [1/dt=2026-10-09/a]}] [2000-01-01 2000-01-02 2000-01-06]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRefuses(t *testing.T) {
	w := plantest.Empty(t, keyed)
	holding := func(status ledger.Status, rows int64) ledger.Record {
		return ledger.Record{Stored: []int64{1}, Versions: []ledger.Version{{Generation: 1, Uploaded: w.File("9/a").Uploaded, Status: status, Rows: rows}}}
	}
	good, empty, stored := w.Screened("9/a#2"), w.Screened("9/a#2", plantest.Rows(0, 0)), holding(ledger.Merged, 10)
	replacing := byMode[bool]{false, true, true, true}
	for _, c := range []struct {
		name      string
		overwrite plan.Overwrite
		want      byMode[bool]
	}{
		{"a good file", plan.Overwrite{File: good, Record: stored}, byMode[bool]{}},
		{"one good row", plan.Overwrite{File: w.Screened("9/a#2", plantest.Rows(1, 0)), Record: stored}, byMode[bool]{}},
		{"an empty file under a new name", plan.Overwrite{File: empty}, byMode[bool]{}},
		{"an empty file over rows", plan.Overwrite{File: empty, Record: stored}, replacing},
		{"over rows of the same batch", plan.Overwrite{File: empty, Beside: []ledger.Screened{w.Screened("9/a")}}, replacing},
		{"over rows of the lake table, in a rebuild", plan.Overwrite{File: empty, LakeRecord: stored}, replacing},
		{"before a newer good one", plan.Overwrite{File: empty, Beside: []ledger.Screened{w.Screened("9/a#3")}}, byMode[bool]{}},
		{"an error page", plan.Overwrite{File: w.Screened("9/a#2", errorPage), Record: stored}, replacing},
		{"over an adopted file", plan.Overwrite{File: good, Record: holding(ledger.Adopted, 0)}, byMode[bool]{false, true, true, false}},
	} {
		for i, settings := range modes {
			if reason, refused := plantest.Empty(t, settings).Mode.Refuses(c.overwrite); refused != c.want[i] {
				t.Errorf("%s with %s: got %v, %q", c.name, settings, refused, reason)
			}
		}
	}
}

func TestAMirrorKeepsTheRowsOfAFolderThatIsBeingRewritten(t *testing.T) {
	w := plantest.Running(t, mirror+", complete_when: _SUCCESS")
	w.Merge("9/old 9/_SUCCESS#2")
	w.Delete("9/_SUCCESS")
	w.Delete("9/old")
	w.Upload("9/new#3")
	w.Expect("")
	w.Upload("9/_SUCCESS#4")
	if w.Expect("merge 9/new#3"); !w.Record("9/old").Deleted {
		t.Error("the old file's rows stay")
	}
}

func TestWhenAKeyedBatchLooksUpItsPartitions(t *testing.T) {
	stored := func(rows uint64, feedsMart bool) func(*world) {
		return func(w *world) {
			w.Lake().NumRows, w.State.Rows, w.FeedsPartitionedMart = rows, new(int64(rows)), feedsMart
			w.Upload("9/a", plantest.In(plantest.Days(0, 1)))
		}
	}
	const byDay = "key: id, partition_by: day"
	plantest.Check(t, []plantest.Case{
		{Name: "a large table", Settings: byDay, Given: stored(1e8, false), Want: "LookUp, merge 9/a"},
		{Name: "a small one", Settings: byDay, Given: stored(10, false), Want: "merge 9/a"},
		{Name: "a mart must know where rows leave", Settings: byDay, Given: stored(10, true), Want: "LookUp, merge 9/a"},
		{Name: "the key has the partition column", Settings: "key: [id, day], partition_by: day", Given: stored(1e8, true), Want: "merge 9/a"},
		{Name: "no partitions", Settings: keyed, Given: stored(1e8, true), Want: "merge 9/a"},
	})
}

// The table has rows of 9/a, and a rebuild reads what is in the bucket.
func TestGivesBack(t *testing.T) {
	for _, c := range []struct {
		name, files string
		content     plantest.Content
		want        byMode[bool]
	}{
		{"the file is there", "9/a", plantest.Rows(10, 0), byMode[bool]{true, true, true, true}},
		{"it is refused now", "9/a", plantest.Refused, byMode[bool]{}},
		{"all its rows are rejected now", "9/a", plantest.Rows(0, 10), byMode[bool]{}},
		{"it is overwritten", "9/a#2", plantest.Rows(10, 0), byMode[bool]{false, true, true, true}},
		{"by a refused file", "9/a#2", plantest.Refused, byMode[bool]{}},
		{"it is gone", "9/b", plantest.Rows(10, 0), byMode[bool]{false, false, true, false}},
		{"and only an older day is left", "8/a", plantest.Rows(10, 0), byMode[bool]{false, false, true, false}},
		{"and a newer day has come", "10/a", plantest.Rows(10, 0), byMode[bool]{false, false, true, true}},
	} {
		for i, settings := range modes {
			w := plantest.Running(t, settings)
			w.Merge(c.files, c.content)
			file, rebuilt := w.File("9/a"), plan.RebuiltIn(w.State, w.Shards)
			if got := w.Mode.GivesBack(file, rebuilt); got != c.want[i] {
				t.Errorf("%s with %s: got %v", c.name, settings, got)
			}
			rebuilt.Records[file.Name] = rebuilt.Records[file.Name].With(ledger.Version{Generation: 1, Status: ledger.Retracted})
			if !w.Mode.GivesBack(file, rebuilt) {
				t.Errorf("%s with %s: a retracted file counts as lost", c.name, settings)
			}
		}
	}
}

// The cases are those of the table in docs/change-feeds.md. The last file is retracted.
func TestWhatARetractionReadsAgain(t *testing.T) {
	for _, c := range []struct{ settings, merged, want string }{
		{keyed, "7/a 8/a 9/b 9/a", "7/a 8/a 9/b"},
		{"key: [id, dt]", "7/a 8/a 9/b 9/a", "9/b"},
		{"key: [id, day], partition_by: day", "7/a 8/a 9/b 9/a", "7/a 9/b"},
		{"key: id, partition_by: day", "7/a 8/a 9/b 9/a", "7/a 8/a 9/b"},
		{appending, "8/a 9/a 9/a#2", "9/a"},
		{appending, "8/a 9/a", ""},
		{mirror, "9/a 9/a#2", ""},
		{latest, "8/a 9/b 9/a", "9/b"},
		{latest, "7/a 8/a 9/a", "8/a"},
		{latest, "9/a 8/a", ""},
	} {
		w, names := plantest.Running(t, c.settings), strings.Fields(c.merged)
		var region schema.Region
		for _, name := range names {
			partitions := plantest.Days(w.File(name).Day.Day%2, 1) // Odd days share a partition.
			w.Merge(name, plantest.In(partitions))
			region = schema.Within(partitions)
		}
		f, retracted := w.Facts(), w.Files(names[len(names)-1])
		f.Shards = w.Shards
		shards, _ := f.Obeyed([]ledger.Retraction{{Object: retracted[0].Object}})
		hasRows := slices.ContainsFunc(w.Mode.Stored(w.Record(names[len(names)-1])), func(v ledger.Version) bool { return v.Generation == retracted[0].Generation })
		rereading := w.Mode.Reread(plan.Survey{Setup: w.Setup, State: w.State, Shards: shards, Retracted: retracted, Named: retracted, Region: region, HasRows: hasRows})
		if got := plantest.Shorts(rereading.Rivals, func(d plan.Done) landing.Object { return d.Object }); got != c.want {
			t.Errorf("%s with %s: got %q, want %q", c.merged, c.settings, got, c.want)
		}
	}
}

func TestAKeyedRepairKnowsWhatItCannotReadAgain(t *testing.T) {
	w := plantest.Running(t, keyed)
	for generation := range 21 {
		w.Merge(fmt.Sprint("8/a#", generation+1))
	}
	rereading := w.Mode.Reread(plan.Survey{Setup: w.Setup, State: ledger.State{AdoptedRows: true}, Shards: w.Shards, Named: w.Files("9/a")})
	if got := plantest.Names(rereading.Forgotten); got != "8/a" || !rereading.Adopted {
		t.Errorf("forgotten %q, adopted %v", got, rereading.Adopted)
	}
}
