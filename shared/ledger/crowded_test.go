package ledger_test

import (
	"fmt"
	"testing"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/sandbox/storetest"
)

func TestACrowdedDayReadsAsOne(t *testing.T) {
	const batches, each = 3, 700
	done, day := ledger.Open(storetest.Start(t, pipeline), "s").Ledger(0), civil.Date{Year: 2026, Month: 10, Day: 10}
	fileOf := func(i int, generation int64) landing.File {
		object := landing.Object{Name: fmt.Sprint(i), Generation: generation, Uploaded: time.Unix(int64(i)+generation*10_000, 0)}
		return landing.File{Object: object, Placement: landing.Placement{Day: day}}
	}
	apply := func(batch int64, files []landing.File) {
		edits := ledger.Edits{}
		for _, file := range files {
			edits.Set(ledger.PlaceOf(file), ledger.Record{}.With(ledger.Version{Generation: file.Generation, Uploaded: file.Uploaded, Status: ledger.Merged, Rows: 2}))
		}
		for _, err := range parallel.Map(3, make([]int, 3), func(int) error { return done.Apply(t.Context(), batch, edits) }) {
			must(t, err)
		}
	}
	var files []landing.File
	for i := range batches * each {
		if files = append(files, fileOf(i, 1)); len(files)%each == 0 {
			apply(int64(len(files)/each), files[len(files)-each:])
		}
	}
	overwritten := files[800]
	files[800] = fileOf(800, 2)
	apply(batches+1, files[800:801])
	apply(2, []landing.File{overwritten}) // A stalled instance comes late.

	tallies, err := done.Tallies(t.Context(), day, day)
	must(t, err)
	if tally := tallies[files[0].Shard()]; len(tallies) != 1 || tally.Files != batches*each || tally.Rows != 2*batches*each {
		t.Errorf("the tallies are %+v", tallies)
	}
	if difference, err := done.Compare(t.Context(), files, false); err != nil || len(difference.New)+len(difference.Shards) > 0 {
		t.Errorf("the same files gave %d new ones, and %d shards were read: %v", len(difference.New), len(difference.Shards), err)
	}
	fresh := fileOf(5000, 1)
	if difference, err := done.Compare(t.Context(), append(files, fresh), true); err != nil || len(difference.New) != 1 || difference.New[0].Name != fresh.Name {
		t.Errorf("one more file gave %d new ones: %v", len(difference.New), err)
	}
	for file, want := range map[*landing.File]bool{&files[0]: true, &files[800]: true, &files[2099]: true, &overwritten: false, &fresh: false} {
		if _, known, err := done.Version(t.Context(), *file); err != nil || known != want {
			t.Errorf("%s#%d is known: %t, %v", file.Name, file.Generation, known, err)
		}
	}
}
