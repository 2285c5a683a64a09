package mode

import (
	"slices"

	"github.com/freshet-data/freshet/functions/merge/internal/hold"
	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
)

// This file holds the change that would take most of a mirror's rows away. That change is one delivery:
// the deletions, the overwrites, and the new files in their folders.

// seeHeld keeps the rows that a held file may replace, unless it is held for that very change.
func (v *mirrorView) seeHeld(markers []ledger.Marker) {
	for _, file := range v.work.Files {
		if file.Fate == ledger.Held {
			v.unsettled[v.unit(file.Name)] = true
		} else if file.Stage != "" {
			v.filling[v.folder(file.Name)] = true
		}
	}
	for _, marker := range markers {
		if len(marker.Holds) > 0 && marker.Holds[0].Kind == config.Shrink {
			v.shrinking, v.filling[v.folder(marker.Name)] = append(v.shrinking, marker.InBatch()), true
		} else {
			v.unsettled[v.unit(marker.Name)] = true
		}
	}
}

// change is what following the bucket would do to the table.
type change struct {
	// removed counts the stored rows that would go, from the folders.
	removed int64
	folders map[string]bool
	// files are those that bring rows, and objects all that take some away.
	files   []ledger.BatchFile
	objects []landing.File
}

func (v *mirrorView) change() change {
	c, live := change{folders: map[string]bool{}}, map[string]bool{}
	remove := func(name string, generation int64, record ledger.Record) {
		for _, version := range stored(record) {
			if v.HasExpired(v.Place(version.Object(name))) {
				continue
			}
			c.removed += version.Counts.Read - version.Counts.Rejected - version.Counts.Filtered - version.Counts.Expired - version.Counts.Erased
			c.folders[v.folder(name)], c.objects = true, append(c.objects, v.Place(landing.Object{Name: name, Generation: generation}))
		}
	}
	for _, file := range v.gone {
		if v.fateOf(file) == goes {
			remove(file.Name, file.record.Newest().Generation, file.record)
		}
	}
	for _, file := range v.Listing.Files {
		live[file.ID()] = true
	}
	for _, file := range slices.Concat(v.work.Files, v.shrinking) {
		if file.Loads() && live[file.ID()] {
			c.files = append(c.files, file)
			remove(file.Name, file.Generation, v.Shards.Record(file.Place()))
		}
	}
	return c
}

// judgeSize takes such a change out of the work, or lifts its hold. It returns the step that must come first, if there is one.
func (v *mirrorView) judgeSize() plan.Step {
	c, state, judge := v.change(), v.State(), v.NewJudge()
	var holds []ledger.Hold
	if c.removed > 0 && state.Rows != nil && state.Rebuild == nil && !v.Source.Allows(config.Shrink) {
		size := v.sizeOf(c, judge)
		if v.work.ShrinkAccepted = state.ShrinkAccepted; state.ShrinksTo == nil || size.After < *state.ShrinksTo {
			verdict := judge.Hear(v.deliveryOf(c, size))
			if holds, v.work.ShrinkAccepted = verdict.Holds, verdict.Accepted; len(holds) > 0 {
				holds[0].TableRows = size.Before
			}
		}
		if len(holds) == 0 && len(v.work.Ended) >= plan.MaxBatchFiles {
			v.work.ShrinksTo = &size.After
		}
	}
	if step := judge.Question(); step != nil {
		return step
	} else if len(holds) > 0 {
		v.hold(c, holds[0])
	} else if len(v.shrinking) > 0 {
		var lift plan.Refile
		for _, file := range v.shrinking {
			lift.Moves = append(lift.Moves, plan.Move{From: file.Marker, To: file.At(ledger.Lifted)})
		}
		return lift
	} else {
		v.record(nil)
	}
	return nil
}

// sizeOf lets new files in other folders make up for a deletion that they come with, as when a job writes other days than before.
// Once the change is held, they must be large enough to be its replacement, so that it does not pass merely because the table has grown.
func (v *mirrorView) sizeOf(c change, judge *plan.Judge) hold.Size {
	before, files := *v.State().Rows, c.files
	if i := slices.IndexFunc(v.State().Holds.List, isShrink); i >= 0 {
		before = v.State().Holds.List[i].TableRows
		if 2*judge.Passing(files) < c.removed {
			files = slices.DeleteFunc(slices.Clone(files), func(file ledger.BatchFile) bool { return !c.folders[v.folder(file.Name)] })
		}
	}
	return hold.Size{Before: before, After: max(0, before-c.removed) + judge.Passing(files)}
}

func (v *mirrorView) deliveryOf(c change, size hold.Size) plan.Delivery {
	d := plan.Delivery{Name: c.objects[0].Name, Day: c.objects[0].Day, ID: ledger.Snapshot{Digest: ledger.DigestOf(c.objects)}.ID(), Size: &size, Arrived: v.Now}
	if i := slices.IndexFunc(v.State().Holds.List, isShrink); i >= 0 {
		d.Arrived = v.State().Holds.List[i].Since
	}
	return d
}

func isShrink(h ledger.Hold) bool { return h.Kind == config.Shrink }

func (v *mirrorView) hold(c change, hold ledger.Hold) {
	hold.Files, hold.Reason = len(c.objects), "with the files that are deleted or overwritten, "+hold.Reason
	v.work.Ended = nil
	for i, file := range v.work.Files {
		if !v.present[file.Name] {
			v.work.Files[i] = file.Superseded()
		} else if file.Fate == ledger.Merged && c.folders[v.folder(file.Name)] {
			v.work.Files[i] = v.Held(file, []ledger.Hold{hold})
		}
	}
	v.record([]ledger.Hold{hold})
}

// record has the work replace the state's hold of the kind, if that differs.
func (v *mirrorView) record(holds []ledger.Hold) {
	stored := v.State().Holds
	before := slices.DeleteFunc(slices.Clone(stored.List), func(h ledger.Hold) bool { return !isShrink(h) })
	if !slices.EqualFunc(before, holds, ledger.Hold.Equal) {
		if len(stored.List) == 0 {
			stored.Settings = v.Settings
		}
		stored.List = append(slices.DeleteFunc(slices.Clone(stored.List), isShrink), holds...)
		if len(stored.List) == 0 {
			stored.Settings = ""
		}
		v.work.Holds = &stored
	}
}
