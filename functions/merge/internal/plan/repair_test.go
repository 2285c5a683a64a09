package plan_test

import (
	"fmt"
	"slices"
	"testing"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/plan/plantest"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
)

// trialOf merges files into new tables, as a trial does.
func trialOf(t *testing.T, settings, files string, contents ...plantest.Content) plan.Trial {
	w := plantest.Running(t, settings)
	w.Merge(files, contents...)
	trial := plan.Trial{Rebuilt: plan.RebuiltIn(w.State, w.Shards), Files: map[string]ledger.BatchFile{}}
	for _, file := range w.Last.Files {
		trial.Files[file.ID()] = file
	}
	lake := w.Facts().Lake()
	trial.Statement = &statement.Repair{Lake: lake, Trial: lake, Task: "patch"}
	return trial
}

func patch(w *world, r plan.Repair, trial plan.Trial) {
	f := w.Facts()
	f.Shards = w.Shards
	f.Name(r, trial, trial.Statement)
	w.Commit(f.Patch(r, trial))
}

func TestLostFilesCountsTheRowsThatNoFileGivesBack(t *testing.T) {
	w := plantest.Empty(t, "key: id")
	origins := []statement.Origin{{Count: 100}} // Adopted rows have a check of their own.
	for i, file := range w.Files("9/a 9/gone 8/gone") {
		origins = append(origins, statement.Origin{File: bigquery.NullString{StringVal: file.Name, Valid: true}, Generation: bigquery.NullInt64{Int64: 1}, Count: 1 << i})
	}
	if rows, files := w.LostFiles(origins, trialOf(t, "key: id", "9/a").Rebuilt); rows != 6 || plantest.Names(files) != "9/gone 8/gone" {
		t.Errorf("got %d rows of %s", rows, plantest.Names(files))
	}
}

func TestARivalMustGiveAllItsRowsAgain(t *testing.T) {
	w := plantest.Empty(t, "key: id")
	rivals := []plan.Done{{File: w.File("9/a"), Version: ledger.Version{Rows: 10}}}
	for _, c := range []struct {
		name, files string
		rows        int64
		lost        string
	}{
		{"the same rows", "9/a", 10, ""}, {"more", "9/a", 11, ""}, {"fewer", "9/a", 9, "9/a"}, {"overwritten", "9/a#2", 10, "9/a"}, {"gone", "9/b", 10, "9/a"},
	} {
		if got := plantest.Names(w.LostRivals(rivals, trialOf(t, "key: id", c.files, plantest.Rows(c.rows, 0)).Rebuilt)); got != c.lost {
			t.Errorf("%s: lost %q, want %q", c.name, got, c.lost)
		}
	}
}

func TestARetractionIsOneBatchThatTouchesOnlyItsFile(t *testing.T) {
	for settings, want := range map[string]string{
		"key: id": "patch errors", "key: id, history: true": "changes patch history errors", "mode: append": "patch errors",
	} {
		t.Run(settings, func(t *testing.T) {
			w := plantest.Running(t, settings)
			w.Merge("9/a 8/a", plantest.Rows(9, 1))
			w.Orders = w.Orders.With([]landing.Object{w.File("9/a").Object}, false, w.Now)
			trial := trialOf(t, settings, "8/a", plantest.Rows(9, 1))
			patch(w, plan.Repair{Kind: ledger.RetractBatch, Orders: w.Orders.Orders, Revision: w.Orders.Revision}, trial)
			got := fmt.Sprintf("%s; replaces %s; %s; %d open, %d edited, holds %v", plantest.Tasks(w.Last), plantest.Names(trial.Statement.Replaced.Objects),
				plantest.Versions(w.Shards.ByName()), w.State.OpenErrors, len(w.Last.Edits), w.Record("9/a").Stored)
			if want += "; replaces 9/a; 8/a:merged 9/a:retracted; 1 open, 1 edited, holds []"; got != want {
				t.Errorf("\n got %s\nwant %s", got, want)
			}
			w.Upload("9/a")
			w.Expect("Unmark 9/a")

			w.Orders = w.Orders.With([]landing.Object{w.File("9/a").Object}, true, w.Now)
			patch(w, plan.Repair{Kind: ledger.RetractBatch, Orders: w.Orders.Orders, Revision: w.Orders.Revision}, trial)
			w.Upload("9/a")
			w.Expect("merge 9/a")
		})
	}
}

// The file had 7 good rows and 3 rejected ones.
func TestAFileThatIsReadAgainHasOneReading(t *testing.T) {
	for _, c := range []struct {
		name               string
		kind               ledger.BatchKind
		gone               bool
		good, rejected     int64
		replaces, replayed string
		// rows and open are what the ledger then has, and read is what the batch counts as loaded.
		rows, open, read int64
	}{
		{"a reload", ledger.ReloadBatch, false, 9, 1, "9/a", "", 9, 1, 9},
		{"a replay", ledger.ReplayBatch, false, 9, 1, "9/a", "9/a", 9, 1, 2},
		{"a replay that finds other lines", ledger.ReplayBatch, false, 12, 0, "9/a", "", 12, 0, 12},
		{"a replay from the error records", ledger.ReplayBatch, true, 2, 1, "", "", 9, 1, 2},
	} {
		for _, settings := range []string{"key: id", "mode: append"} {
			w := plantest.Running(t, settings)
			w.Merge("9/a", plantest.Rows(7, 3))
			repair, trial := plan.Repair{Kind: c.kind, Reread: w.Files("9/a")}, trialOf(t, settings, "9/a", plantest.Rows(c.good, c.rejected))
			if c.gone {
				repair.Reread, repair.FromRecords = nil, repair.Reread
			}
			patch(w, repair, trial)
			version, _ := w.Record("9/a").Version(1)
			var replayed []landing.Object
			for _, file := range trial.Statement.Replayed {
				replayed = append(replayed, file.Object)
			}
			names := []string{plantest.Names(trial.Statement.Replaced.Objects), plantest.Names(replayed)}
			numbers := []int64{version.Rows, w.State.OpenErrors, w.Last.Files[0].Rows, version.Counts.Read, version.Counts.Rejected}
			if !slices.Equal(names, []string{c.replaces, c.replayed}) || !slices.Equal(numbers, []int64{c.rows, c.open, c.read, c.rows + c.open, c.open}) {
				t.Errorf("%s with %s: got %q and %v", c.name, settings, names, numbers)
			}
		}
	}
}
