package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/event"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sourcetable"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// commit carries out a batch, or finishes what another instance began. Each step may be repeated
// by anyone at any later time: job ids are fixed, the ledger skips batches it has seen, and the
// outcome can be written only once.
func (l live) commit(ctx context.Context, batch ledger.Batch) error {
	outcome, err := l.carryOut(ctx, batch)
	if err == nil {
		// The message goes before the outcome, so that whoever takes over from an instance that dies sends it.
		err = l.publish(ctx, batch, outcome)
	}
	if err != nil {
		return err
	}
	succeeded, err := l.conclude(ctx, batch, outcome)
	if succeeded {
		l.noticeFiles(ctx, batch)
	}
	return err
}

// carryOut runs a batch's jobs up to the first that fails, and edits the ledger.
func (e *Engine) carryOut(ctx context.Context, batch ledger.Batch) (ledger.Outcome, error) {
	outcome, edits := ledger.Outcome{Number: batch.Number, Kind: batch.Kind, Files: len(batch.Files), Whole: batch.Whole, Extent: batch.Extent, State: batch.After}, batch.Edits
	for i, job := range batch.Jobs {
		result, err := e.run(ctx, batch, job)
		if err != nil {
			return outcome, err
		}
		if outcome.Jobs = append(outcome.Jobs, result); result.Error != nil {
			evidence, err := e.examine(ctx, batch, i, result.Error)
			if err != nil {
				return outcome, err
			}
			outcome.State, edits = e.Setup.Failed(batch, evidence, e.Now())
			break
		}
	}
	outcome.Time, outcome.Jobs = e.Now(), append(outcome.Jobs, batch.Queries...)
	if outcome.State.Failure == nil {
		plan.Describe(batch, &outcome)
		outcome.State = plan.WithUnsettled(batch, outcome)
		if err := cloud.First(e.count(ctx, batch, &outcome), e.countUnstated(ctx, batch, &outcome), e.Book.AddProfiles(ctx, batch.Number, batch.Profiles), e.eraseKeys(ctx, batch)); err != nil {
			return outcome, err
		}
	}
	outcome.State = plan.WithWrittenRows(outcome)
	if last := edits.LastUpload(); last.After(outcome.State.LastUpload) {
		outcome.State.LastUpload = last
	}
	edits = stamp(edits, batch.Number, outcome.Totals().JobID)
	return outcome, cloud.First(e.keepKeys(ctx, batch, outcome), e.Book.Ledger(batch.After.Epoch).Apply(ctx, batch.Number, edits))
}

func (e *Engine) run(ctx context.Context, batch ledger.Batch, job warehouse.Job) (warehouse.Result, error) {
	result, err := e.Warehouse.Run(ctx, job)
	if err != nil || result.Error != nil || job.Task != ledger.ReplaceTask {
		return result, err
	}
	table, err := e.Warehouse.Table(ctx, batch.Before.Target(e.Source))
	if table != nil {
		result.Inserted, result.Deleted = int64(table.NumRows), *cmp.Or(batch.Before.Rows, new(int64))
	}
	return result, err
}

// examine looks for the cause of a job's failure.
func (e *Engine) examine(ctx context.Context, batch ledger.Batch, job int, fault *warehouse.JobError) (plan.Evidence, error) {
	evidence := plan.Evidence{Job: job, Fault: fault}
	if fault.Transient() || batch.Jobs[job].Input == nil {
		return evidence, nil
	}
	markers := make([]ledger.Marker, len(batch.Files))
	for i, file := range batch.Files {
		markers[i] = file.Marker
	}
	lost, err := e.withLostCopies(ctx, markers)
	if evidence.LostCopy = len(lost) > 0; err != nil || evidence.LostCopy || !plan.BlamesRows(fault) {
		return evidence, err
	}
	if _, err = e.Warehouse.DryRun(ctx, batch.Jobs[job]); cloud.Transient(err) {
		return evidence, err
	}
	evidence.Analyses = err == nil
	return evidence, nil
}

// count fills in the counts of a batch that succeeded, or those of the table that a swap has made.
func (e *Engine) count(ctx context.Context, batch ledger.Batch, outcome *ledger.Outcome) error {
	if batch.Kind == ledger.SwapBatch {
		table, err := e.swappedIn(ctx, batch, *outcome)
		if table != nil {
			outcome.State = outcome.State.Swapped(table)
		}
		return err
	}
	totals, filtered := outcome.Totals(), plan.Filtered{Rows: batch.Filtered, Known: true}
	if plan.NeedsCount(batch, totals) {
		rows, err := countAfter[statement.FileCount](ctx, e, *batch.CountFiltered, outcome)
		if cloud.Transient(err) {
			return err
		}
		filtered = plan.Filtered{Rows: map[string]int64{}, Known: err == nil} // The rows are in the lake, and a count is no reason to stop.
		for _, row := range rows {
			filtered.Rows[row.ID()] = row.Count
		}
	}
	outcome.Counts = plan.Count(batch, totals, filtered)
	return nil
}

// countUnstated keeps the earlier counts if its query is refused.
func (e *Engine) countUnstated(ctx context.Context, batch ledger.Batch, outcome *ledger.Outcome) error {
	if batch.CountUnstated == nil {
		return nil
	}
	counts, err := countAfter[ledger.Unstated](ctx, e, *batch.CountUnstated, outcome)
	if err == nil {
		plan.NoteUnstated(outcome, counts)
	}
	return ifTransient(err)
}

// countAfter runs a query that follows a batch's jobs, and adds its cost to the outcome.
func countAfter[Row any](ctx context.Context, e *Engine, job warehouse.Job, outcome *ledger.Outcome) ([]Row, error) {
	result, err := e.Warehouse.Run(ctx, job)
	if err != nil {
		return nil, err
	}
	var rows []Row
	if result.Error == nil {
		outcome.Jobs = append(outcome.Jobs, result)
		rows, err = warehouse.RowsOf[Row](ctx, e.Warehouse, job)
	}
	if result.Error != nil || err != nil && !cloud.Transient(err) {
		// A job's rows last a day, and only its creator may read them. So ask again, under a new id.
		job.ID = ""
		return Query[Row](ctx, e, job)
	}
	return rows, err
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

// conclude writes the outcome. If that is the first and a good one, it removes what the batch has used, and reports true.
// If this instance dies in between, a later plan or sweep removes the markers and copies, and the scratch tables expire.
func (e *Engine) conclude(ctx context.Context, batch ledger.Batch, outcome ledger.Outcome) (bool, error) {
	outcome, first, err := e.Book.Log.Commit(ctx, batch.Number, outcome)
	if err != nil || !first {
		return false, err
	}
	if e.logOutcome(outcome); outcome.State.Failure != nil {
		return false, nil
	}
	err = parallel.Each(ctx, batch.Files, func(ctx context.Context, _ int, file ledger.BatchFile) error {
		if file.Fate == ledger.Held {
			return nil
		}
		return e.Book.Unmark(ctx, file.Marker, file.Unused...)
	})
	return true, cloud.First(err, e.refile(ctx, heldIn(batch)), e.Drop(ctx, batch.Scratch...))
}

// heldIn returns the moves that put a batch's held files on hold. The files of a repair have no markers.
func heldIn(batch ledger.Batch) (moves []plan.Move) {
	for _, file := range batch.Files {
		if file.Fate == ledger.Held && file.Revision != 0 {
			moves = append(moves, plan.Move{From: file.Marker, To: file.At(ledger.OnHold)})
		}
	}
	return moves
}

func (e *Engine) logOutcome(outcome ledger.Outcome) {
	totals := outcome.Totals()
	log := e.Env.Log.With("batch", outcome.Number, "kind", outcome.Kind, "job_id", totals.JobID, "files", outcome.Files)
	for _, hold := range outcome.Holds {
		log.Warn("delivery held", "object", hold.Name, "hold", hold.Kind, "reason", hold.Reason)
	}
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

// publish announces a batch that has changed the lake table, or has merged files into it.
func (e *Engine) publish(ctx context.Context, batch ledger.Batch, outcome ledger.Outcome) error {
	state := outcome.State
	changed := state.Changed == outcome.Number
	if !changed && (batch.Kind != ledger.MergeBatch || outcome.Files == 0 && len(batch.Files) > 0 || state.Failure != nil || state.Rebuild != nil) {
		return nil
	}
	var partitions *schema.Partitions
	if !changed {
		partitions = &schema.Partitions{}
	} else if extent := outcome.Extent; extent != nil && !extent.Moves {
		partitions = &extent.Partitions
	}
	commit := event.NewCommit(event.SourceCommit, e.Source.Name, e.Source.LakeID, batch.Number, batch.Nonce, partitions)
	commit.Time, commit.Changed, commit.Counts, commit.Rows = outcome.Time, changed, &outcome.Counts, state.Rows
	return event.NewAnnouncer(e.Env)(ctx, commit)
}

// noticeFiles has the Source table follow a batch's files.
func (e *Engine) noticeFiles(ctx context.Context, batch ledger.Batch) {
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
		e.refreshSourceTable(ctx, batch.After, func(ctx context.Context, table sourcetable.Table) error { return table.Notice(ctx, files, false) })
	}
}

// refreshSourceTable only logs a failure: the lake does not depend on the Source table, and the watchdog checks it.
func (e *Engine) refreshSourceTable(ctx context.Context, state ledger.State, refresh func(context.Context, sourcetable.Table) error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := refresh(ctx, sourcetable.New(e.Env, e.Source).Knowing(state)); err != nil {
		e.Env.Log.Warn("the Source table is left for the next sweep", "error", err.Error())
	}
}
