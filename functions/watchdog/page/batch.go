package page

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/phrase"
)

// batch is one entry of a source's log that has ended.
type batch struct {
	ledger.Outcome
	Source     string
	heldBefore []ledger.Hold
	// retracted counts its files that have been taken back since.
	retracted int
}

// isWorthShowing leaves out the batches that only keep Freshet's own records.
func (b batch) isWorthShowing() bool {
	return b.Kind != ledger.SchemaBatch && b.Files+len(b.Jobs)+len(b.Notes)+len(b.NewHolds()) > 0
}

// NewHolds are those that the batch has raised. That of a snapshot or of a mirror's change may have no file in it.
func (b batch) NewHolds() []ledger.Hold {
	holds := slices.Clone(b.Holds)
	for _, hold := range b.State.Holds.List {
		isSame := func(other ledger.Hold) bool { return other.Kind == hold.Kind && other.Name == hold.Name }
		isOfFiles := hold.Delivery == "" && hold.Kind != ledger.UnfitSnapshot
		if !isOfFiles && !slices.ContainsFunc(slices.Concat(b.heldBefore, holds), isSame) {
			holds = append(holds, hold)
		}
	}
	return holds
}

// Remarks say what the batch did that its counts of the lake table's rows do not show.
func (b batch) Remarks() []string {
	var remarks []string
	for _, hold := range b.NewHolds() {
		remarks = append(remarks, fmt.Sprintf("held %q (%s)", hold.Name, hold.Kind))
	}
	remarks = append(remarks, b.Notes...)
	c := b.Counts
	if others := describeShares(share{c.Superseded, "superseded"}, share{c.Filtered, "filtered"}, share{c.Expired, "expired"}, share{c.Erased, "erased"}); others != "" {
		remarks = append(remarks, "of the rows read, "+others)
	}
	if beside := b.DeletedBeside(); beside != "" {
		remarks = append(remarks, "also deleted "+beside)
	}
	if b.Kind == ledger.MergeBatch && b.State.Rebuild != nil {
		remarks = append(remarks, "into the table of a rebuild")
	}
	if b.retracted > 0 {
		remarks = append(remarks, phrase.Counted(b.retracted, "file")+" retracted since")
	}
	return remarks
}

// DeletedBeside says what an erasure has deleted from other tables than the lake table.
func (b batch) DeletedBeside() string {
	deleted := map[string]int64{}
	for _, job := range b.Jobs {
		deleted[job.Task] += job.Deleted
	}
	var parts []string
	for _, table := range []struct{ task, noun, of string }{
		{ledger.HistoryTask, "row", " of the history table"}, {ledger.ChangesTask, "row", " of the table of changes"}, {ledger.ErrorsTask, "error record", ""},
	} {
		if b.Kind == ledger.EraseBatch && deleted[table.task] > 0 {
			parts = append(parts, phrase.Counted(deleted[table.task], table.noun)+table.of)
		}
	}
	return strings.Join(parts, ", ")
}
