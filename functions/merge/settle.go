package merge

import (
	"context"
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/sourcetable"
)

// settle carries out a batch, or finishes what another instance began. Each step may be repeated
// by anyone at any later time: job ids are fixed, the ledger skips batches it has seen, and the
// outcome can be written only once.
func (m *Merger) settle(ctx context.Context, batch ledger.Batch) error {
	outcome := ledger.Outcome{Number: batch.Number, Kind: batch.Kind, Files: len(batch.Files), State: batch.After}
	edits := batch.Edits
	for i, job := range batch.Jobs {
		result, err := m.warehouse.Run(ctx, job)
		if err != nil {
			return err
		}
		outcome.Jobs = append(outcome.Jobs, result)
		if result.Error == nil {
			continue
		}
		outcome.State, err = m.failed(ctx, batch, job, result.Error)
		if err != nil {
			return err
		}
		edits = nil
		if i > 0 {
			edits = batch.PartialEdits
		}
		break
	}
	outcome.Time = m.Env.Now().UTC()
	totals := outcome.Totals()
	if totals.Error != nil {
		outcome.State.Failure.Inserted += totals.Inserted
		outcome.State.Failure.Updated += totals.Updated
	} else if err := m.succeeded(ctx, batch, &outcome); err != nil {
		return err
	}
	if totals.Inserted+totals.Updated+totals.Deleted > 0 && outcome.State.Rebuild == nil {
		outcome.State.Changed, outcome.State.ChangedAt = batch.Number, outcome.Time
	}

	if err := m.Book.Ledger(batch.After.Epoch).Apply(ctx, batch.Number, stamp(edits, batch.Number, totals.JobID)); err != nil {
		return err
	}
	outcome, first, err := m.Book.Log.Commit(ctx, batch.Number, outcome)
	if err != nil || !first {
		return err
	}
	m.logOutcome(outcome)
	if outcome.State.Failure != nil {
		return nil
	}
	return m.tidy(ctx, batch)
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

func (m *Merger) succeeded(ctx context.Context, batch ledger.Batch, outcome *ledger.Outcome) error {
	outcome.Notes = batch.Notes
	for _, file := range batch.Files {
		outcome.Rows += file.Rows
		outcome.Rejected += file.Rejected
		outcome.Unknown = union(outcome.Unknown, file.Unknown)
		outcome.Absent = union(outcome.Absent, file.Absent)
		for _, reason := range file.Reasons[:min(len(file.Reasons), keptProblems-len(outcome.Troubles))] {
			outcome.Troubles = append(outcome.Troubles, ledger.Problem{File: file.Name, Reason: reason, At: file.Uploaded})
		}
	}
	if batch.Kind != ledger.SwapBatch {
		return m.countRows(ctx, batch, outcome)
	}
	table, err := m.warehouse.Table(ctx, batch.After.Table)
	if table != nil {
		outcome.State.Created = table.CreationTime.UTC()
	}
	return err
}

// keptNames bounds a list of users' field names.
const keptNames = 50

func union(a, b []string) []string {
	names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
	return names[:min(len(names), keptNames)]
}

func (m *Merger) logOutcome(outcome ledger.Outcome) {
	totals := outcome.Totals()
	log := m.Env.Log.With("batch", outcome.Number, "kind", outcome.Kind, "job_id", totals.JobID, "files", outcome.Files)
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

// tidy removes what a committed batch no longer needs. If this instance dies first, a later plan or sweep does.
func (m *Merger) tidy(ctx context.Context, batch ledger.Batch) error {
	if old := batch.Before.Rebuild; old != nil && batch.Kind != ledger.MergeBatch && batch.Kind != ledger.SchemaBatch {
		if err := m.warehouse.Drop(ctx, old.Staging); err != nil {
			return err
		}
	}
	if err := m.Book.Unmark(ctx, batch.Files); err != nil || len(batch.Files) == 0 {
		return err
	}
	files := make([]landing.File, len(batch.Files))
	for i, file := range batch.Files {
		files[i] = landing.File{Object: file.Object, Placement: landing.Placement{Verdict: landing.Admitted, Day: file.Day}}
	}
	m.refreshSourceTable(ctx, func(ctx context.Context, table sourcetable.Table) error { return table.Notice(ctx, files, false) })
	return nil
}

// refreshSourceTable only logs a failure: the lake does not depend on the Source table, and the watchdog checks it.
func (m *Merger) refreshSourceTable(ctx context.Context, refresh func(context.Context, sourcetable.Table) error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := refresh(ctx, sourcetable.Of(m.Intake)); err != nil {
		m.Env.Log.Warn("the Source table is left for the next sweep", "error", err.Error())
	}
}
