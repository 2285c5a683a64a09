package plan

import (
	"fmt"
	"slices"

	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/ledger"
)

// This file finishes a repair of which a job has failed.

// finishRepair repeats the jobs that are left, as long as the scratch tables that they read are there.
func finishRepair(f *Facts) Step {
	left := f.State().Unfinished
	if left == nil {
		return nil
	}
	for _, id := range left.Scratch {
		if step := f.NeedTable(id); step != nil {
			return step
		} else if f.Tables[id] == nil {
			return f.abandon(*left)
		}
	}
	batch := f.NewBatch(left.Kind)
	batch.Jobs, batch.Whole, batch.Extent, batch.Scratch, batch.After.Unfinished = slices.Clone(left.Jobs), left.Whole, left.Extent, left.Scratch, nil
	return Log{batch}
}

// abandon makes the history agree with the changes again, and has a retraction or a snapshot start over.
func (f *Facts) abandon(left ledger.Unfinished) Step {
	for _, id := range (statement.Lake{Source: f.Source, ID: f.State().Target(f.Source)}).Tables() {
		if step := f.NeedTable(id); step != nil {
			return step
		}
	}
	batch := f.NewBatch(ledger.SchemaBatch)
	batch.After.Unfinished, batch.Notes = nil, []string{fmt.Sprintf("the scratch tables of an unfinished %s are gone; run that again", left.Kind)}
	if left.Kind == ledger.RetractBatch {
		batch.After.Retractions, batch.Notes = 0, []string{"start an unfinished retraction again, because its scratch tables are gone"}
	}
	if left.Whole {
		batch.After.Snapshots = batch.Before.Snapshots.Sizes()
	}
	if batch.Before.History == nil || !f.Source.KeepHistory {
		return Log{batch}
	}
	return f.withJobs(batch, statement.History)
}
