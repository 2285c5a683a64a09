package backup

import (
	"time"

	"github.com/freshet-data/freshet/shared/backuplog"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/mart"
)

// This file decides, without any I/O, which of the rows that a table has lost nobody asked to remove.

type account backuplog.Account

// wrote records the net number of rows that Freshet has added. Refilled of them are old rows that a repair loaded again.
func (a *account) wrote(gained, refilled int64) {
	back := min(refilled, a.Missing)
	a.Rows += gained
	a.Refilled += refilled - back
	a.setMissing(a.Missing - back)
}

// counted records the table's true size. Rows that someone added by hand make up for earlier losses only.
func (a *account) counted(rows int64) {
	a.OneDay = a.OneDay && rows <= a.Rows+a.Missing
	a.setMissing(a.Missing + a.Rows - rows - a.Refilled)
	a.Short = max(0, a.Short-max(0, rows-a.Rows))
	a.Rows, a.Refilled, a.Earlier = rows, 0, max(0, a.Earlier-max(0, a.Rows-rows))
}

// replaced records the size of a table that was restored. It can lack no more than its copy has beyond it,
// leaving aside the rows that Freshet was asked to remove since.
func (a *account) replaced(rows, copied int64) {
	a.counted(rows)
	a.setMissing(min(a.Missing, copied-rows-a.Removed))
	a.Short, a.Removed = min(a.Short, max(0, copied-rows)), 0
}

// rebuilt records the size of a table that a rebuild has filled from the landed files.
// Only the rows of files that it could not read can be missing from it.
func (a *account) rebuilt(rows int64, files reread) {
	a.setMissing(min(a.Missing+a.Rows-(rows-files.newRows), files.goneRows+a.Untracked))
	a.Rows, a.Refilled, a.Untracked = rows, 0, a.Missing
}

// built records a build of a mart, whose copy has that many rows.
func (a *account) built(kind config.MartKind, build mart.Build, origin string, copied int64) {
	if build.RowsBefore != nil {
		a.counted(*build.RowsBefore)
	}
	if build.Rows == nil {
		return
	}
	rows := *build.Rows
	if build.LastErasures() > a.Erasures {
		a.Erased, a.Erasures = a.Erased+max(0, a.Rows-rows), build.LastErasures()
	}
	if kind.Accumulates() && origin == a.Origin {
		// The last build wrote the same rows, so any that this one adds had been deleted.
		a.setMissing(a.Missing - max(0, rows-a.Rows))
	}
	switch {
	case kind == config.SnapshotMart:
		if build.Day != a.Day {
			a.OneDay = !a.Day.IsValid() && a.Rows == 0
			a.Day, a.Earlier, a.Short = build.Day, a.Rows, max(a.Short, copied-a.Rows)
		}
		if a.OneDay {
			a.setMissing(0)
		}
		a.setMissing(a.Missing + max(0, a.Earlier-rows))
		a.Earlier = min(a.Earlier, rows)
	case kind.Accumulates():
		a.setMissing(a.Missing + max(0, a.Rows-rows))
	case recomputes(kind) && !build.Partial:
		a.setMissing(0)
	}
	a.Rows, a.Origin, a.Starved = rows, origin, a.Starved && a.Short > 0
}

// erased records rows that a mart has lost to an erasure. Nothing says of which days they were.
func (a *account) erased(rows int64) {
	a.Rows, a.Earlier, a.Erased = a.Rows-rows, max(0, a.Earlier-rows), a.Erased+rows
}

// shrunk reports whether a mart has fewer rows than its copy, leaving aside the days that a snapshot has added.
func (a *account) shrunk(copied int64) bool { return a.Rows < copied || a.Short > 0 }

// recomputes reports whether a whole build gives a mart all its rows again.
func recomputes(kind config.MartKind) bool { return !kind.Accumulates() && kind != config.ScriptMart }

// forgive lets go of every loss so far.
func (a *account) forgive() {
	a.setMissing(0)
	a.Turnover, a.Cut, a.Short, a.Starved = backuplog.Turnover{}, 0, 0, false
}

// settle starts afresh for a new copy. Files that have just come to a mirror may still replace some that are yet to leave.
func (a *account) settle() {
	t := a.Turnover
	if unused := t.Arrived - t.Gone; unused > 0 {
		t.Spare = [2]backuplog.Spare{t.Spare[1], {Rows: unused, At: t.ArrivedAt, FirstBatch: t.FirstBatch, LastBatch: a.Through}}
	}
	a.forgive()
	a.Turnover.Spare, a.Erased = t.Spare, 0
}

// cut records how many fewer rows some files have than those that they replaced. A negative number makes up for earlier cuts.
func (a *account) cut(rows int64) { a.Cut = max(0, a.Cut+rows) }

// shrank is cut for a batch, some of whose rows were erased as they were read. Those are no loss.
func (a *account) shrank(rows, erased int64) {
	if rows > 0 {
		a.Erased = min(rows, erased)
		rows -= a.Erased
	}
	a.cut(rows)
}

// cutDown reports whether smaller files have made a table collapse. Rows whose removal was asked for do not count.
func (a *account) cutDown(copied int64) bool {
	rows := a.Rows + a.Erased
	return collapsed(rows, min(copied, rows+a.Cut))
}

func (a *account) setMissing(rows int64) {
	a.Missing = max(0, rows)
	a.Untracked, a.Adopted = min(a.Untracked, a.Missing), a.Adopted && a.Missing > 0
}

// replacementTime is how far apart a file's deletion and the arrival of its replacement may be.
const replacementTime = 24 * time.Hour

// movement is what one batch did to a mirror.
type movement struct {
	// gone counts the rows of files that have left the bucket, and returned those of such files that are back.
	gone, returned int64
	// arrived counts the other rows that the table has gained.
	arrived int64
	// left lists the generations that have left.
	left []ledger.Version
}

// moved records a batch of a mirror.
func (a *account) moved(at time.Time, m movement) {
	t := &a.Turnover
	if t.Gone == 0 && at.Sub(t.ArrivedAt) > replacementTime {
		t.Arrived = 0
	}
	if m.gone > 0 {
		t.Gone, t.GoneAt = t.Gone+m.gone, at
	}
	back := min(m.returned, t.Gone)
	t.Gone -= back
	if arrived := m.arrived + m.returned - back; arrived > 0 && (t.Gone == 0 || at.Sub(t.GoneAt) <= replacementTime) {
		if t.Arrived <= t.Gone || t.FirstBatch == 0 {
			t.FirstBatch = a.Through
		}
		t.Arrived, t.ArrivedAt = t.Arrived+arrived, at
	}
	if m.gone > 0 {
		a.useSpare(at, m.left)
	}
}

// useSpare lets files that came shortly before a copy take the place of those that have now left.
func (a *account) useSpare(at time.Time, left []ledger.Version) {
	t := &a.Turnover
	for i := range t.Spare {
		spare := &t.Spare[i]
		for _, file := range left {
			if spare.FirstBatch <= file.Batch && file.Batch <= spare.LastBatch {
				spare.Rows = max(0, spare.Rows-file.Rows) // A file does not replace itself.
			}
		}
		if at.Sub(spare.At) <= replacementTime {
			used := min(spare.Rows, max(0, t.Gone-t.Arrived))
			spare.Rows, t.Arrived = spare.Rows-used, t.Arrived+used
		}
	}
}

// vanished reports whether files have left a mirror, and too little has come in their place.
func (a *account) vanished(copied int64) bool {
	t := a.Turnover
	return t.Gone > 0 && (2*t.Arrived < t.Gone || 2*(a.Rows+a.Erased) < copied)
}

// leastToHalve is the size below which only an emptied table counts as having collapsed.
const leastToHalve = 20

// collapsed judges a table that loses rows in ways that Freshet cannot follow.
func collapsed(rows, copied int64) bool {
	return rows == 0 && copied > 0 || copied >= leastToHalve && 2*rows < copied
}
