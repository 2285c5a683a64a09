package merge

import (
	"context"
	"slices"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// countTask labels the job that counts filtered rows.
const countTask = "count"

// countRows accounts for each row of a batch whose jobs succeeded, in its outcome and in its ledger edits.
func (w writer) countRows(ctx context.Context, batch ledger.Batch, outcome *ledger.Outcome) error {
	totals := outcome.Totals()
	merged := mergedRows{inserted: totals.Inserted, updated: totals.Updated, filterKnown: batch.Before.Shape.Where == ""}
	if failure := batch.Before.Failure; failure != nil {
		merged.inserted += failure.Inserted
		merged.updated += failure.Updated
		totals.Deleted += failure.Deleted
	}
	if batch.Before.Shape.DeleteWhen != "" { // Otherwise what went was an earlier file's, and no row of these.
		merged.deleted = totals.Deleted
	}
	inputs := map[string]bool{}
	for _, job := range batch.Jobs {
		if job.Input != nil {
			for _, uri := range job.Input.URIs {
				inputs[uri] = true
			}
		}
	}
	var offered int64
	for _, file := range batch.Files {
		if inputs[w.book.Copies.URI(file.RowsCopy)] {
			merged.files, offered = append(merged.files, file), offered+file.Rows
		}
	}
	if offered == totals.Inserted+totals.Updated {
		merged.filterKnown = true // Every row was written, so none was filtered.
	} else if batch.CountFiltered != nil {
		var err error
		merged.filtered, err = w.countFiltered(ctx, *batch.CountFiltered, outcome)
		if cloud.Transient(err) {
			return err
		}
		merged.filterKnown = err == nil // The rows are in the lake, and a count is no reason to stop.
	}

	var byFile map[string]ledger.Counts
	outcome.Counts, byFile = merged.split()
	for _, file := range batch.Files {
		counts, wasMerged := byFile[file.ID()]
		noRows := file.Tombstones + file.Skipped
		rest := ledger.Counts{Read: file.Rejected + noRows, Rejected: file.Rejected, Filtered: noRows}
		if !wasMerged {
			rest.Read, rest.Superseded = rest.Read+file.Rows, file.Rows
		}
		outcome.Counts = outcome.Counts.Plus(rest)
		recordCounts(batch.Edits[file.Shard()][file.Name], file, counts.Plus(rest))
	}
	return nil
}

func recordCounts(record ledger.Record, file ledger.Screened, counts ledger.Counts) {
	i := slices.IndexFunc(record.Versions, func(v ledger.Version) bool { return v.Generation == file.Generation })
	if i < 0 {
		return
	}
	if earlier := record.Versions[i].Counts; earlier != (ledger.Counts{}) {
		counts = earlier.Replayed(counts)
	}
	record.Versions[i].Counts = counts
}

// countFiltered returns the number of filtered rows by file id.
func (w writer) countFiltered(ctx context.Context, job warehouse.Job, outcome *ledger.Outcome) (map[string]int64, error) {
	type fileCount struct {
		File              string
		Generation, Count int64
	}
	result, err := w.warehouse.Run(ctx, job)
	if err != nil {
		return nil, err
	}
	var rows []fileCount
	if result.Error == nil {
		outcome.Jobs = append(outcome.Jobs, result)
		rows, err = warehouse.RowsOf[fileCount](ctx, w.warehouse, job)
	}
	if result.Error != nil || err != nil && !cloud.Transient(err) {
		// A job's rows last a day, and only its creator may read them. So ask again, under a new id.
		job.ID = ""
		rows, err = warehouse.Rows[fileCount](ctx, w.warehouse, job)
	}
	filtered := map[string]int64{}
	for _, row := range rows {
		filtered[landing.Object{Name: row.File, Generation: row.Generation}.ID()] = row.Count
	}
	return filtered, err
}

// mergedRows is what is known about the good rows that went into a batch's MERGE.
type mergedRows struct {
	files                      []ledger.Screened
	inserted, updated, deleted int64
	filtered                   map[string]int64
	filterKnown                bool
}

// split returns the counts of all the rows, and those of each file as far as they follow from that.
func (r mergedRows) split() (total ledger.Counts, byFile map[string]ledger.Counts) {
	contributors := 0
	for _, file := range r.files {
		total.Read += file.Rows
		total.Filtered += r.filtered[file.ID()]
		if file.Rows > r.filtered[file.ID()] {
			contributors++
		}
	}
	// Rows that a failed batch wrote may belong to files that this one does not have.
	passed := total.Read - total.Filtered
	total.Inserted = min(r.inserted, passed)
	total.Updated = min(r.updated, passed-total.Inserted)
	total.Deleted = min(r.deleted, passed-total.Inserted-total.Updated)
	if rest := passed - total.Inserted - total.Updated - total.Deleted; r.filterKnown {
		total.Superseded = rest
	} else {
		total.Unsplit = rest
	}

	byFile = map[string]ledger.Counts{}
	for _, file := range r.files {
		counts := ledger.Counts{Read: file.Rows, Filtered: r.filtered[file.ID()]}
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
