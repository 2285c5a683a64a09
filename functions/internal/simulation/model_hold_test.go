package simulation

import (
	"fmt"
	"slices"
)

// This file is the model of holds. A held delivery waits, and is then merged as if it had only been late.

// holdKind is a name that `allow` takes.
type holdKind string

const (
	futureDay       holdKind = "future_day"
	renamedColumn   holdKind = "renamed_column"
	repeatedFile    holdKind = "repeated_file"
	rewrittenFolder holdKind = "rewritten_folder"
	shrink          holdKind = "shrink"
	rejectedRows    holdKind = "rejected_rows"
	noMarker        holdKind = "no_marker"
)

// The days of October that ordinary traffic leaves alone. A schedule begins on usualFolder, and never comes near futureFolder.
const (
	usualFolder  = 11
	nextFolder   = 12
	futureFolder = 31
)

// allowed names the holds that ordinary traffic would trip.
func (s settings) allowed() []holdKind {
	return without([]holdKind{noMarker, repeatedFile, rewrittenFolder, rejectedRows, shrink}, func(kind holdKind) bool {
		return kind == s.guards || kind == shrink && s.holdsSmall
	})
}

// isDoubtful relies on the schedule, which merges a usual file before one that renames a column or repeats it.
func (u *upload) isDoubtful() bool { return u.folder == futureFolder || u.renames || u.repeats != nil }

// isHeld reports whether the file waits for an answer, in the modes that merge file by file.
func (m model) isHeld(f file) bool {
	return m.mode != latestMode && f.isDoubtful() && f.pending && !f.accepted && !f.retracted
}

func (m model) deliveryOf(day int) string { return fmt.Sprint(day, texts(m.filesOf(day), file.String)) }

// holdsDay reports whether the day waits for an answer, after a snapshot of so many rows. No table here is big enough to be held for halving.
func (m model) holdsDay(day, before int) bool {
	files := m.filesOf(day)
	rows := m.passingRows(files)
	isSmall := m.holdsSmall && float64(rows) < smallShare*float64(before) || m.guards == shrink && rows == 0 && before > 0
	isDoubtful := slices.ContainsFunc(files, func(f file) bool {
		return f.isDoubtful() || m.guards == rejectedRows && len(m.read(f.upload).rejected) > 0
	})
	return (isSmall || isDoubtful) && !slices.Contains(m.acceptedDays, m.deliveryOf(day))
}

// heldDays returns the snapshots that wait for an answer, once nothing is due.
func (m model) heldDays() []int {
	return only(allFolders, func(day int) bool {
		return m.mode == latestMode && day >= m.snapshot.day && m.isFit(day) && !m.isApplied(day)
	})
}

func (m model) awaitsAnswer() bool {
	return len(m.heldDays()) > 0 || slices.ContainsFunc(m.files, m.isHeld)
}

// accept takes all that is held.
func (m model) accept() []outcome {
	m = m.clone()
	m.update(m.isHeld, func(f *file) { f.accepted = true })
	for _, day := range m.heldDays() {
		m.acceptedDays = slices.Concat(m.acceptedDays, []string{m.deliveryOf(day)})
		m.update(func(f file) bool { return f.folder == day }, func(f *file) { f.dayIsHeld = false })
	}
	return losingNothing(m.catchUp())
}

// afterHeldFileWent returns what may become of a held file that was overwritten or deleted. None is lost by waiting.
func (m model) afterHeldFileWent(u *upload) []model {
	isOverwritten := slices.ContainsFunc(m.files, m.files[u.order].precedes)
	switch {
	case m.mode == latestMode:
	case m.mode == mirrorMode, u.repeats != nil, m.mode == appendMode && isOverwritten:
		// The table should have none of its rows, or has them already.
		m.files[u.order].pending, m.files[u.order].unsure = false, true
	case isOverwritten:
		// The correction may end the hold, if readers would see none of its rows. The file is then passed over.
		merged, passed := m.clone(), m.clone()
		merged.files[u.order].accepted = true
		passed.files[u.order].pending, passed.files[u.order].unsure = false, true
		if !slices.ContainsFunc(merged.catchUp()[0].lake, fileSet{u: true}.gave) {
			return []model{m, passed}
		}
	}
	return []model{m}
}
