package merge

import (
	"context"
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/event"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sourcetable"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// commit carries out a batch, or finishes what another instance began. Each step may be repeated
// by anyone at any later time: job ids are fixed, the ledger skips batches it has seen, and the
// outcome can be written only once.
func (w writer) commit(ctx context.Context, batch ledger.Batch) error {
	outcome, edits, err := w.runJobs(ctx, batch)
	if err != nil {
		return err
	}
	outcome.Time, outcome.Jobs = w.now().UTC(), append(outcome.Jobs, batch.Queries...)
	totals := outcome.Totals()
	if totals.Error == nil {
		if err := w.succeeded(ctx, batch, &outcome); err != nil {
			return err
		}
	}
	outcome.State = withWrittenRows(outcome, totals)

	if err := w.book.Ledger(batch.After.Epoch).Apply(ctx, batch.Number, stamp(edits, batch.Number, totals.JobID)); err != nil {
		return err
	}
	// The message goes before the outcome, so that whoever takes over from an instance that dies sends it.
	if err := w.publish(ctx, batch, outcome); err != nil {
		return err
	}
	outcome, first, err := w.book.Log.Commit(ctx, batch.Number, outcome)
	if err != nil || !first {
		return err
	}
	w.logOutcome(outcome)
	if outcome.State.Failure != nil {
		return nil
	}
	return w.cleanUp(ctx, batch)
}

// publish announces a batch that has changed the lake table, or has merged files into it.
func (w writer) publish(ctx context.Context, batch ledger.Batch, outcome ledger.Outcome) error {
	state := outcome.State
	changed := state.Changed == outcome.Number
	if !changed && (batch.Kind != ledger.MergeBatch || state.Failure != nil || state.Rebuild != nil) {
		return nil
	}
	var partitions *schema.Partitions
	if !changed {
		partitions = &schema.Partitions{}
	} else if extent := outcome.Extent; extent != nil && !extent.Moves {
		partitions = &extent.Partitions
	}
	commit := event.NewCommit(event.SourceCommit, w.source.Name, w.source.LakeID, batch.Number, batch.Nonce, partitions)
	commit.Time, commit.Changed, commit.Counts, commit.Rows = outcome.Time, changed, &outcome.Counts, state.Rows
	return w.announce(ctx, commit)
}

// runJobs stops at the first job that fails. It returns the ledger edits that hold for the jobs which succeeded.
func (w writer) runJobs(ctx context.Context, batch ledger.Batch) (ledger.Outcome, ledger.Edits, error) {
	outcome := ledger.Outcome{Number: batch.Number, Kind: batch.Kind, Files: len(batch.Files), Extent: batch.Extent, State: batch.After}
	for i, job := range batch.Jobs {
		result, err := w.warehouse.Run(ctx, job)
		if err != nil {
			return outcome, nil, err
		}
		outcome.Jobs = append(outcome.Jobs, result)
		if result.Error == nil {
			continue
		}
		outcome.State, err = w.failed(ctx, batch, job, result.Error)
		if i == 0 {
			return outcome, nil, err
		}
		if batch.Kind == ledger.SwapBatch {
			outcome.State = outcome.State.SwapInterrupted(job.Task != string(ledger.SwapBatch))
		}
		return outcome, batch.PartialEdits, err
	}
	return outcome, batch.Edits, nil
}

// withWrittenRows returns the outcome's state with what its jobs did to the table, even if a later one failed.
func withWrittenRows(outcome ledger.Outcome, totals warehouse.Result) ledger.State {
	state := outcome.State
	if totals.Error != nil {
		state.Failure.Inserted += totals.Inserted
		state.Failure.Updated += totals.Updated
		state.Failure.Deleted += totals.Deleted
	}
	wroteRows := func(job warehouse.Result) bool {
		return job.Task != ledger.ErrorsTask && job.Task != ledger.ChangesTask && job.Inserted+job.Updated+job.Deleted > 0
	}
	if slices.ContainsFunc(outcome.Jobs, wroteRows) && state.Rebuild == nil {
		state.Changed, state.ChangedAt = outcome.Number, outcome.Time
	}
	if gained := totals.Inserted - totals.Deleted; state.Rows != nil && gained != 0 {
		state.Rows, state.Shrank = new(*state.Rows+gained), gained < 0
	}
	return state
}

// stamp names the job in the versions that the batch wrote.
func stamp(edits ledger.Edits, batch int64, jobID string) ledger.Edits {
	for _, records := range edits {
		for _, record := range records {
			for i := range record.Versions {
				if record.Versions[i].Batch == batch {
					record.Versions[i].JobID = jobID
				}
			}
		}
	}
	return edits
}

const keptProblems = 5

func (w writer) succeeded(ctx context.Context, batch ledger.Batch, outcome *ledger.Outcome) error {
	outcome.Notes = batch.Notes
	for _, file := range batch.Files {
		outcome.Rows += file.Rows
		outcome.Rejected += file.Rejected
		outcome.Unknown = union(outcome.Unknown, file.Unknown)
		outcome.Absent = union(outcome.Absent, file.Absent)
		if file.Dismissed || file.Refilled {
			continue
		}
		for _, reason := range file.Reasons[:min(len(file.Reasons), keptProblems-len(outcome.Problems))] {
			outcome.Problems = append(outcome.Problems, ledger.Problem{File: file.Name, Reason: reason.String(), At: file.Uploaded})
		}
	}
	if totals := outcome.Totals(); batch.Before.Shape.DeleteWhen != "" && totals.Inserted+totals.Updated == 0 {
		outcome.Absent, outcome.State.Absence = nil, batch.Before.Absence // Deletes alone say nothing of the feed's columns.
	}
	if batch.Kind != ledger.SwapBatch {
		return w.countRows(ctx, batch, outcome)
	}
	table, err := w.warehouse.Table(ctx, batch.After.Table)
	if table != nil {
		outcome.State = outcome.State.Swapped(table)
	}
	return err
}

// keptNames bounds a list of users' field names.
const keptNames = 50

func union(a, b []string) []string {
	names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
	return names[:min(len(names), keptNames)]
}

func (w writer) logOutcome(outcome ledger.Outcome) {
	totals := outcome.Totals()
	log := w.log.With("batch", outcome.Number, "kind", outcome.Kind, "job_id", totals.JobID, "files", outcome.Files)
	switch failure := outcome.State.Failure; {
	case failure == nil:
		log.Info("batch committed", "read", outcome.Counts.Read, "superseded", outcome.Counts.Superseded, "filtered", outcome.Counts.Filtered,
			"rows", outcome.Rows, "inserted", totals.Inserted, "updated", totals.Updated, "deleted", totals.Deleted,
			"rejected", outcome.Rejected, "bytes_processed", totals.BytesProcessed, "bytes_billed", totals.BytesBilled, "notes", outcome.Notes)
	case failure.Cause == ledger.PermanentCause:
		log.Error("batch failed", "cause", failure.Cause, "error", failure.Message)
	default:
		log.Warn("batch failed and will be planned again", "cause", failure.Cause, "error", failure.Message)
	}
}

// cleanUp removes the markers and copies of a committed batch. If this instance dies first, a later plan or sweep does.
func (w writer) cleanUp(ctx context.Context, batch ledger.Batch) error {
	if err := w.book.Unmark(ctx, batch.Files); err != nil {
		return err
	}
	var files []sourcetable.File
	for _, records := range batch.Edits {
		for name, record := range records {
			if newest := record.Newest(); newest.Batch == batch.Number && newest.Status != ledger.Adopted && !record.Deleted {
				file := landing.File{Object: newest.Object(name), Placement: landing.Placement{Verdict: landing.Admitted}}
				files = append(files, sourcetable.File{File: file, Misread: newest.Misreading()})
			}
		}
	}
	if len(files)+len(batch.Files) > 0 {
		w.refreshSourceTable(ctx, func(ctx context.Context, table sourcetable.Table) error {
			return table.Knowing(batch.After).Notice(ctx, files, false)
		})
	}
	return nil
}

// refreshSourceTable only logs a failure: the lake does not depend on the Source table, and the watchdog checks it.
func (w writer) refreshSourceTable(ctx context.Context, refresh func(context.Context, sourcetable.Table) error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := refresh(ctx, w.external); err != nil {
		w.log.Warn("the Source table is left for the next sweep", "error", err.Error())
	}
}
