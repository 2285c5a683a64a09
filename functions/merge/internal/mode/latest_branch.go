package mode

import (
	"maps"
	"slices"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
)

// This file gathers the marked files and the listed ones for the latest mode, and takes their branches in turn.
// A path without branches has just one.

// chooseSnapshot returns the work of the first branch that has any.
func chooseSnapshot(f *plan.Facts, way course) (*plan.Work, plan.Step) {
	var keys []string
	for _, each := range f.Pending.Waiting {
		keys = append(keys, each.Key)
	}
	pending, step := f.Usable(keys)
	if step != nil {
		return nil, step
	}
	held, step := f.HeldMarkers()
	markers := slices.Concat(pending, held)
	if step != nil {
		return nil, step
	} else if f.Listing == nil {
		return nil, listDays(f, markers)
	}
	mayDefer := !slices.ContainsFunc(pending, f.Call.Wants)
	var busy []*chooser
	var examples []string
	for _, c := range choosers(f, way, markers) {
		if c.mayDefer = mayDefer && !c.applied.Day.IsZero(); !c.isIdle() {
			busy, examples = append(busy, c), append(examples, c.groupDays()...)
		}
	}
	// A day's object must have stood before the listing and after it, or the listing may be of half a rewrite.
	if f.Completion == nil && len(busy) > 0 {
		return nil, plan.FindCompleters{Names: examples}
	}
	for _, c := range busy {
		if work, step := c.work(); work != nil || step != nil {
			return work, step
		}
	}
	return nil, nil
}

func listDays(f *plan.Facts, markers []ledger.Marker) plan.ListDays {
	days := plan.ListDays{First: f.State().Snapshots.Of("").Day, Last: f.Config.Today(f.Now).AddDays(1)}
	if f.Source.KeepHistory {
		days.First = civil.Date{}
	}
	for _, marker := range markers {
		days.Last = slices.MaxFunc([]civil.Date{days.Last, marker.Day}, civil.Date.Compare)
	}
	return days
}

// choosers returns one for each branch that has files, markers or holds.
func choosers(f *plan.Facts, way course, markers []ledger.Marker) (all []*chooser) {
	byBranch := map[string]*chooser{}
	of := func(branch string) *chooser {
		if byBranch[branch] == nil {
			byBranch[branch] = &chooser{
				Facts: f, course: way, applied: f.State().Snapshots.Of(branch),
				pending: map[string]ledger.BatchFile{}, touched: map[civil.Date]bool{}, holds: map[ledger.Snapshot][]ledger.Hold{},
			}
		}
		return byBranch[branch]
	}
	for _, marker := range markers {
		c := of(f.Place(marker.Object).Branch)
		c.markers, c.touched[marker.Day] = append(c.markers, marker), true
		if known, found := c.pending[marker.ID()]; !found || marker.Replay > known.Replay {
			c.pending[marker.ID()] = marker.InBatch()
		}
	}
	for _, file := range f.Listing.Files {
		if c := of(file.Branch); f.Takes == nil || f.Takes(file.Placement) {
			c.listing.Files = append(c.listing.Files, file)
			c.touched[file.Day] = c.touched[file.Day] || c.completesAgain(file)
		}
	}
	for _, hold := range f.State().Holds.List {
		c := of(f.Source.ReadName(hold.Name).Branch)
		c.stored = append(c.stored, hold)
	}
	for _, branch := range slices.Sorted(maps.Keys(byBranch)) {
		c := byBranch[branch]
		c.listing, all = withoutRetracted(c.listing, f.Pending.Orders), append(all, c)
	}
	return all
}

// completesAgain reports whether the object completes a day of the history, and is not the one that did when that was recorded.
func (c *chooser) completesAgain(file landing.File) bool {
	recorded, isRecorded := c.State().RecordedDays.Of(file.Day)
	return isRecorded && file.Completes && file.Time >= recorded.Time && recorded.Completer != 0 && file.Generation != recorded.Completer &&
		landing.Completers(c.Source, file.Name)[0] == file.Name
}

// isIdle reports whether the listing shows that a branch is as it was applied, which spares many branches a request each.
func (c *chooser) isIdle() bool {
	if !c.Source.Template().Branched() || len(c.markers)+len(c.stored) > 0 {
		return false
	}
	var files []landing.File
	for _, file := range c.listing.Files {
		switch {
		case c.State().Snapshots.Outdates(file.Placement):
		case file.Completes && file.Generation != c.applied.Completer:
			return false
		case file.Verdict == landing.Admitted:
			files = append(files, file)
		}
	}
	return len(files) == 0 || ledger.DigestOf(files) == c.applied.Digest
}

// withoutRetracted leaves out retracted files. If a retraction leaves a delivery without files, the object that completes it goes too.
func withoutRetracted(listing landing.Listing, orders ledger.Retractions) landing.Listing {
	lost, left := map[ledger.Snapshot]bool{}, map[ledger.Snapshot]bool{}
	listing.Files = slices.DeleteFunc(listing.Files, func(file landing.File) bool {
		retracted, of := orders.InForce(file.Object), ledger.SnapshotOf(file.Placement)
		lost[of], left[of] = lost[of] || retracted, left[of] || !retracted && file.Verdict == landing.Admitted
		return retracted && file.Verdict == landing.Admitted
	})
	listing.Files = slices.DeleteFunc(listing.Files, func(file landing.File) bool {
		of := ledger.SnapshotOf(file.Placement)
		return file.Completes && lost[of] && !left[of]
	})
	return listing
}
