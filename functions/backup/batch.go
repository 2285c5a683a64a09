package backup

import (
	"math"
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
)

// This file enters a source's batches in the accounts of its tables, without any I/O.

// role is what a table is to its source. It is the label of the jobs that write the table.
type role string

const (
	lakeRole    role = "lake"
	errorsRole  role = ledger.ErrorsTask
	changesRole role = ledger.ChangesTask
	historyRole role = ledger.HistoryTask
)

func roleOf(task string) role {
	switch {
	case ledger.WritesLake(task):
		return lakeRole
	case task == ledger.MovesTask:
		return changesRole
	}
	return role(task)
}

// batch is a batch that has ended.
type batch struct {
	ledger.Outcome
	// entry is zero unless needsEntry asked for it.
	entry ledger.Batch
	// files is set for a swap.
	files reread
	// accepted says that the table holds a snapshot which someone let through.
	accepted bool
}

func (b batch) keyed() bool { return b.State.Shape.Mode.Promise().Replaces == config.ByKey }

func (b batch) followsDeletions() bool { return b.State.Shape.Mode.Promise().Deletion == config.RowsGo }

func (b batch) swapped() bool { return b.Kind == ledger.SwapBatch && b.State.Rebuild == nil }

// appliedSnapshot reports whether a snapshot took the place of all the lake table's rows.
func (b batch) appliedSnapshot() bool {
	return b.Whole && b.State.Rebuild == nil && b.State.Failure == nil
}

// gained is the net number of rows that the batch added to a table, or to the one that a rebuild fills in its place.
func (b batch) gained(r role) (rows int64) {
	for _, job := range b.Jobs {
		if roleOf(job.Task) == r {
			rows += job.Inserted - job.Deleted
		}
	}
	return rows
}

// needsEntry reports whether the outcome alone cannot say where the batch's rows came from or went.
func (b batch) needsEntry(lake *account) bool {
	switch {
	case b.Kind != ledger.MergeBatch:
		return b.swapped()
	case b.State.Rebuild != nil:
		return b.gained(errorsRole) > 0
	}
	return b.State.Refill != nil || lake.Adopted || b.appliedSnapshot() ||
		b.followsDeletions() && (b.Totals().Deleted > 0 || lake.Turnover.Gone > 0)
}

// enter adds the batch to a table's account.
func (b batch) enter(a *account, r role, kept tableCopy) {
	a.Through = b.Number
	if r != lakeRole && a.Created.IsZero() && b.Kind != ledger.MergeBatch && b.State.Rebuild == nil {
		a.Removed += max(0, -b.gained(r))
	}
	switch rebuilding := b.State.Rebuild != nil; {
	case b.Kind == ledger.AdoptBatch && r != lakeRole:
		a.Created = time.Time{} // It may have been restored in place.
	case r == errorsRole:
		a.wrote(b.gained(r), b.refilled(r, rebuilding, kept))
	case rebuilding && b.State.Epoch == b.Number:
		a.Staged = 0
	case rebuilding:
		a.Staged += b.gained(r)
	case b.swapped():
		b.enterSwap(a, r)
	case r == lakeRole:
		b.enterInLake(a, kept)
	default:
		a.wrote(b.gained(r), b.refilled(r, false, kept))
	}
}

func (b batch) enterSwap(a *account, r role) {
	if r == lakeRole && b.State.Rows != nil {
		a.rebuilt(*b.State.Rows, b.files)
		a.Created, a.Logged = b.State.Created, a.Rows
		if !b.accepted {
			a.cut(b.files.cutRows)
		}
	} else {
		a.rebuilt(a.Staged, reread{goneRows: b.files.goneRows})
	}
	if b.entry.Before.Rebuild.AllowLoss {
		a.forgive()
	}
}

func (b batch) enterInLake(a *account, kept tableCopy) {
	gained, refilled := b.gained(lakeRole), b.refilled(lakeRole, a.Adopted, kept)
	a.wrote(gained, refilled)
	a.Logged += gained
	a.Refilled = 0 // Merge counts the lake table before each batch, so any loss was seen.

	switch rows, isNew := b.State.Rows, !b.State.Created.Equal(a.Created); {
	case rows == nil:
	case isNew || b.Kind == ledger.AdoptBatch:
		if isNew || *rows == kept.rows {
			a.replaced(*rows, kept.rows)
		} else {
			a.counted(*rows)
		}
		a.Created, a.Logged, a.Untracked, a.Adopted = b.State.Created, *rows, a.Missing, a.Missing > 0
		if *rows >= kept.rows && isNew {
			a.forgive()
		}
	case *rows != a.Logged:
		a.counted(*rows)
		a.Logged = *rows
	}

	switch {
	case b.appliedSnapshot() && (b.accepted || b.Kind.Repairs()):
		a.forgive()
	case b.appliedSnapshot():
		a.shrank(a.Missing-gained, b.Counts.Erased) // The new snapshot would have replaced the lost rows too.
		a.setMissing(0)
	case b.Kind == ledger.EraseBatch:
		a.Erased -= gained
	case b.Kind != ledger.MergeBatch || b.keyed(), b.State.ShrinkAccepted:
	case b.followsDeletions():
		m := b.movement()
		m.arrived = max(0, gained+m.gone-m.returned-refilled)
		a.moved(b.Time, m)
		a.shrank(m.returned+refilled-gained-m.gone, b.Counts.Erased)
	default:
		a.shrank(refilled-gained, b.Counts.Erased)
	}
}

// refilled is the least number of a table's new rows that came from files which were loaded before.
// While catching up after a rebuild or an adoption, those are the files that are older than the copy.
func (b batch) refilled(r role, catchingUp bool, kept tableCopy) int64 {
	rows, anyOld := b.gained(r), b.Kind == ledger.ReloadBatch
	for _, file := range b.entry.Files {
		switch {
		case b.refills(file) || catchingUp && file.Uploaded.Before(kept.made):
			anyOld = true
		case r == errorsRole:
			rows -= file.Rejected
		default:
			rows -= file.Rows
		}
	}
	if !anyOld {
		return 0
	}
	return max(0, rows)
}

// refills reports whether the file is merged again, for a table that may lack its rows.
func (b batch) refills(file ledger.BatchFile) bool {
	return file.Replay > 0 && b.entry.Before.Refill != nil
}

// movement finds the files that have left a mirror, and those that are back under their names.
// The partial edits name every generation that the table held before the batch or after it.
func (b batch) movement() (m movement) {
	for shard, records := range b.entry.Edits {
		for name, record := range records {
			for _, generation := range b.entry.PartialEdits[shard][name].Stored {
				if version, _ := record.Version(generation); record.Deleted {
					m.gone, m.left = m.gone+version.Rows, append(m.left, version)
				}
			}
		}
	}
	for _, file := range b.entry.Files {
		record, held := b.entry.Edits[file.Shard()][file.Name], b.entry.PartialEdits[file.Shard()][file.Name].Stored
		known := len(record.Versions) > 1 || file.Replay > 0
		if known && slices.Equal(held, []int64{file.Generation}) && !b.refills(file) {
			m.returned += file.Rows
		}
	}
	// A batch that failed, or that repeats one, has changed fewer rows than its files have.
	totals := b.Totals()
	return movement{gone: min(m.gone, totals.Deleted), returned: min(m.returned, totals.Inserted), left: m.left}
}

// reread compares the files of a rebuilt table with those of the table that it replaced.
type reread struct {
	// goneRows is the most that the old table had from files which the rebuild did not load.
	goneRows int64
	// newRows is the most that the rebuilt table has from files which the old one lacked.
	newRows int64
	// cutRows is how many fewer rows its files have than the earlier generations or snapshot that the old table held.
	cutRows int64
}

// countless stands for rows that no ledger has counted. Sums of it do not overflow.
const countless = math.MaxInt64 / 4

// compareLedgers takes the ledgers of the two tables of a swap.
func compareLedgers(swap batch, oldShards, newShards ledger.Shards) (files reread) {
	lake := swap.entry.Before.Lake()
	if lake.IsSupersededBy(swap.State.Snapshots) {
		return reread{cutRows: lake.Snapshots.Rows() - swap.State.Snapshots.Rows()}
	}
	old, rebuilt := oldShards.ByName(), newShards.ByName()
	uncounted := lake.AdoptedRows
	for name, record := range old {
		current, loaded := rebuilt[name].Current()
		for _, v := range record.Versions {
			again, _ := rebuilt[name].Version(v.Generation)
			held := v.Status == ledger.Adopted || v.Status == ledger.Merged && (swap.keyed() || slices.Contains(record.Stored, v.Generation))
			switch {
			case !held || again.Status == ledger.Merged || again.Status == ledger.Retracted:
			case loaded && !swap.keyed():
				files.cutRows += v.Rows - current.Rows
			default:
				files.goneRows += v.Rows
				uncounted = uncounted || v.Status == ledger.Adopted
			}
		}
	}
	for name, record := range rebuilt {
		for _, v := range record.Versions {
			if _, known := old[name].Version(v.Generation); !known && v.Status == ledger.Merged && v.Batch < swap.Number {
				files.newRows += v.Rows
			}
		}
	}
	if uncounted {
		files.goneRows = countless
	}
	return files
}
