package plan

import (
	"slices"

	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file works out a batch's outcome from the results of its jobs.

const keptProblems = 5

// Describe adds to the outcome of a batch that succeeded what it has to say of its files.
func Describe(batch ledger.Batch, outcome *ledger.Outcome) {
	outcome.Notes = batch.Notes
	for _, file := range batch.Files {
		if file.Fate != ledger.Held {
			outcome.Rows, outcome.Rejected = outcome.Rows+file.Rows, outcome.Rejected+file.Rejected
			outcome.CopyBytes += file.CopyBytes
			outcome.Unknown, outcome.Absent = union(outcome.Unknown, file.Unknown), union(outcome.Absent, file.Absent)
		} else {
			outcome.Files--
		}
		for _, hold := range file.Holds {
			if file.Fate == ledger.Held && len(outcome.Holds) < keptProblems && !slices.ContainsFunc(outcome.Holds, hold.Equal) {
				outcome.Holds = append(outcome.Holds, hold)
			}
		}
		for _, reason := range file.Reasons {
			if !file.Dismissed && len(outcome.Problems) < keptProblems {
				outcome.Problems = append(outcome.Problems, ledger.Problem{File: file.Name, Reason: reason.String(), At: file.Uploaded})
			}
		}
	}
	if totals := outcome.Totals(); batch.Before.Shape.DeleteWhen != "" && totals.Inserted+totals.Updated == 0 {
		outcome.Absent, outcome.State.Absence = nil, batch.Before.Absence // Deletes alone say nothing of the feed's columns.
	}
}

// WithWrittenRows returns the outcome's state with what its jobs did to the table, even if a later one failed.
func WithWrittenRows(outcome ledger.Outcome) ledger.State {
	state, totals := outcome.State, outcome.Totals()
	if totals.Error != nil && !outcome.Kind.Repairs() {
		state.Failure.Inserted += totals.Inserted
		state.Failure.Updated += totals.Updated
		state.Failure.Deleted += totals.Deleted
	}
	wroteRows := func(job warehouse.Result) bool {
		return (ledger.WritesLake(job.Task) || job.Task == ledger.HistoryTask) && job.Inserted+job.Updated+job.Deleted > 0
	}
	if slices.ContainsFunc(outcome.Jobs, wroteRows) && state.Rebuild == nil {
		state.Changed, state.ChangedAt = outcome.Number, outcome.Time
	}
	if outcome.Kind == ledger.ReloadBatch {
		state.Removed.Rows = max(0, state.Removed.Rows-totals.Inserted)
	}
	if gained := totals.Inserted - totals.Deleted; state.Rows != nil && gained != 0 {
		state.Rows, state.Shrank = new(*state.Rows+gained), gained < 0
	}
	return state
}

// NeedsCount reports whether it takes a query to tell the filtered rows from the superseded ones.
func NeedsCount(batch ledger.Batch, totals warehouse.Result) bool {
	var offered int64
	for _, file := range batch.Files {
		if file.Loads() {
			offered += file.Rows
		}
	}
	return batch.CountFiltered != nil && offered != totals.Inserted+totals.Updated
}

// Filtered counts by file id the rows that `where` has kept out. Known is false if they could not be counted.
type Filtered struct {
	Rows  map[string]int64
	Known bool
}

// Count accounts for each row of a batch. It returns the sum, and writes each file's counts into the batch's edits.
func Count(batch ledger.Batch, totals warehouse.Result, filtered Filtered) ledger.Counts {
	written := ledger.Counts{Inserted: totals.Inserted, Updated: totals.Updated, Deleted: totals.Deleted}
	if failure := batch.Before.Failure; failure != nil {
		written = written.Plus(ledger.Counts{Inserted: failure.Inserted, Updated: failure.Updated, Deleted: failure.Deleted})
	}
	if batch.Before.Shape.DeleteWhen == "" {
		written.Deleted = 0 // What went was an earlier file's, and no row of these.
	}
	loaded := slices.DeleteFunc(slices.Clone(batch.Files), func(file ledger.BatchFile) bool { return !file.Loads() })
	total, byFile := split(loaded, written, filtered)
	for _, file := range batch.Files {
		if file.Fate == ledger.Held {
			continue
		}
		noRows := file.Tombstones + file.Skipped
		rest := ledger.Counts{Read: file.Rejected + noRows + file.LetGo(), Rejected: file.Rejected, Filtered: noRows, Expired: file.Expired, Erased: file.Erased}
		if !file.Loads() {
			rest.Read, rest.Superseded = rest.Read+file.Rows, file.Rows
		}
		total = total.Plus(rest)
		versions := batch.Edits[file.Shard()][file.Name].Versions
		if i := slices.IndexFunc(versions, func(v ledger.Version) bool { return v.Generation == file.Generation && v.Batch == batch.Number }); i >= 0 {
			versions[i].Counts = versions[i].Counts.Replayed(byFile[file.ID()].Plus(rest))
		}
	}
	return total
}

// split returns the counts of all the loaded rows, and those of each file as far as they follow from that.
func split(files []ledger.BatchFile, written ledger.Counts, filtered Filtered) (total ledger.Counts, byFile map[string]ledger.Counts) {
	contributors := 0
	for _, file := range files {
		total.Read += file.Rows
		total.Filtered += filtered.Rows[file.ID()]
		if file.Rows > filtered.Rows[file.ID()] {
			contributors++
		}
	}
	// Rows that a failed batch or a repair wrote may belong to files that this batch does not have.
	passed := total.Read - total.Filtered
	total.Inserted = min(written.Inserted, passed)
	total.Updated = min(written.Updated, passed-total.Inserted)
	total.Deleted = min(written.Deleted, passed-total.Inserted-total.Updated)
	if rest := passed - total.Inserted - total.Updated - total.Deleted; filtered.Known {
		total.Superseded = rest
	} else {
		total.Unsplit = rest
	}

	byFile = map[string]ledger.Counts{}
	for _, file := range files {
		counts := ledger.Counts{Read: file.Rows, Filtered: filtered.Rows[file.ID()]}
		switch own := counts.Read - counts.Filtered; {
		case own == 0:
		case contributors == 1:
			counts.Inserted, counts.Updated, counts.Deleted = total.Inserted, total.Updated, total.Deleted
			counts.Superseded, counts.Unsplit = total.Superseded, total.Unsplit
		case total.Inserted == passed:
			counts.Inserted = own
		case total.Updated == passed:
			counts.Updated = own
		case total.Superseded == passed:
			counts.Superseded = own
		default:
			counts.Unsplit = own
		}
		byFile[file.ID()] = counts
	}
	return total, byFile
}
