package ledger_test

import (
	"fmt"
	"testing"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/sandbox/storetest"
	"github.com/freshet-data/freshet/shared/screen/report"
)

func TestMisreadingsAreFoundHoweverManyAShardHas(t *testing.T) {
	env := storetest.Start(t, "sources: {s: {columns: [{name: id, type: INT64}]}}")
	for epoch, count := range []int{4, 2000} {
		shards, edits := ledger.Open(env, "s").Ledger(int64(epoch)), ledger.Edits{}
		var files []landing.File
		for i := range count {
			file := landing.File{Object: landing.Object{Name: fmt.Sprint(i), Generation: 1}, Placement: landing.Placement{Day: civil.Date{Year: 2026, Month: 10, Day: 10}}}
			edits.Set(ledger.PlaceOf(file), ledger.Record{}.With(ledger.Version{Generation: 1, Misread: &report.Misreading{BadRows: int64(i % 2)}}))
			files = append(files, file)
		}
		storetest.Must(t, shards.Apply(t.Context(), 1, edits))
		found, err := shards.Misreadings(t.Context(), files)
		storetest.Must(t, err)
		for i, file := range files {
			if found[file.Name].BadRows != int64(i%2) {
				t.Fatalf("file %d of %d: %+v", i, count, found[file.Name])
			}
		}
	}
}
