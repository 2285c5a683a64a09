package mode

import (
	"maps"
	"slices"
	"strings"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
)

// This file chooses the day that the latest mode applies. It goes by the bucket and not by the markers,
// since a snapshot is all the files that a day has at that moment, and may be none.

// completeDay is a day in the bucket that has all its files.
type completeDay struct {
	day       civil.Date
	folder    string
	files     []landing.File
	completer landing.Object
	// stray is an object in the day's folder that may be part of it, and that the source does not take.
	stray landing.File
}

// chooser looks for the newest day that is fit to apply.
type chooser struct {
	*plan.Facts
	applied ledger.Snapshot
	// pending holds the newest marker of each generation, by id.
	pending map[string]ledger.BatchFile
	// mayDefer says that no marker is one that this call must see merged.
	mayDefer bool

	// holds has those of each day that is not fit.
	holds map[civil.Date][]ledger.Hold
}

// keptHolds bounds the holds that the state lists. It has those of the newest days.
const keptHolds = 20

// chooseSnapshot returns the files of the snapshot to apply, if there is one, and what becomes of the other marked files.
func chooseSnapshot(f *plan.Facts) (*plan.Work, plan.Step) {
	c := &chooser{Facts: f, applied: f.State().Snapshot, pending: map[string]ledger.BatchFile{}, holds: map[civil.Date][]ledger.Hold{}}
	markers, step := c.readMarkers()
	if step != nil {
		return nil, step
	} else if f.Listing == nil {
		last := f.Config.Today(f.Now).AddDays(1)
		for _, marker := range markers {
			last = slices.MaxFunc([]civil.Date{last, marker.Day}, civil.Date.Compare)
		}
		return nil, plan.ListDays{First: c.applied.Day, Last: last}
	}
	listing := withoutRetracted(*f.Listing, f.Pending.Orders)
	days, step := c.completeDays(listing)
	if step != nil {
		return nil, step
	}
	work, step := c.choose(days)
	if work == nil {
		return nil, step
	} else if work.Whole {
		if work.Ended, step = c.retired(work); step != nil {
			return nil, step
		}
	}
	work.Holds = &ledger.Holds{}
	for _, day := range days {
		if day.day.Compare(work.Snapshot.Day) >= 0 && len(work.Holds.List) < keptHolds {
			work.Holds.List = append(work.Holds.List, c.holds[day.day]...)
		}
	}
	step = c.addOthers(work, markers, listing)
	if step != nil || len(work.Files) == 0 && !work.Whole && slices.EqualFunc(work.Holds.List, f.State().Holds.List, ledger.Hold.Equal) {
		return nil, step
	}
	return work, nil
}

// readMarkers reads the pending ones and the held ones.
func (c *chooser) readMarkers() ([]ledger.Marker, plan.Step) {
	var keys []string
	for _, each := range c.Pending.Waiting {
		keys = append(keys, each.Key)
	}
	pending, step := c.Usable(keys)
	if step != nil {
		return nil, step
	}
	c.mayDefer = !c.applied.Day.IsZero() && !slices.ContainsFunc(pending, c.Call.Wants)
	held, step := c.HeldMarkers()
	markers := slices.Concat(pending, held)
	for _, marker := range markers {
		if known, found := c.pending[marker.ID()]; !found || marker.Replay > known.Replay {
			c.pending[marker.ID()] = marker.InBatch()
		}
	}
	return markers, step
}

// withoutRetracted leaves out retracted files. If a retraction leaves a day without files, the object that completes it goes too.
func withoutRetracted(listing landing.Listing, orders ledger.Retractions) landing.Listing {
	lost, left := map[civil.Date]bool{}, map[civil.Date]bool{}
	listing.Files = slices.DeleteFunc(slices.Clone(listing.Files), func(file landing.File) bool {
		retracted := orders.InForce(file.Object)
		lost[file.Day], left[file.Day] = lost[file.Day] || retracted, left[file.Day] || !retracted && file.Verdict == landing.Admitted
		return retracted && file.Verdict == landing.Admitted
	})
	listing.Files = slices.DeleteFunc(listing.Files, func(file landing.File) bool { return file.Completes && lost[file.Day] && !left[file.Day] })
	return listing
}

// completeDays returns those from the applied one on, newest first.
func (c *chooser) completeDays(listing landing.Listing) ([]completeDay, plan.Step) {
	byDay, examples := map[civil.Date]*completeDay{}, map[civil.Date]string{}
	for _, file := range listing.Files {
		if file.Day.IsZero() || file.Day.Before(c.applied.Day) || file.Verdict != landing.Admitted && !file.Completes {
			continue
		}
		if byDay[file.Day] == nil {
			byDay[file.Day], examples[file.Day] = &completeDay{day: file.Day, folder: file.Folder}, file.Name
		}
		if file.Verdict == landing.Admitted {
			byDay[file.Day].files, examples[file.Day] = append(byDay[file.Day].files, file), file.Name
		}
	}
	// The object must have stood before the listing and after it, or the listing may be of half a rewrite.
	if c.Completion == nil {
		return nil, plan.FindCompleters{Names: slices.Collect(maps.Values(examples))}
	}
	listed := listing.Completion(c.Source)
	untaken := slices.DeleteFunc(slices.Clone(listing.Files), func(file landing.File) bool {
		return file.Verdict == landing.Admitted || file.Completes || file.Size == 0
	})
	var days []completeDay
	for date, day := range byDay {
		day.completer = c.Completion.Of(examples[date])
		if day.completer != listed.Of(examples[date]) && c.Source.Template().DayHasFolder() {
			return nil, plan.Again{}
		}
		if c.Completion.Awaited(examples[date]) == "" {
			day.stray = day.findStray(untaken)
			days = append(days, *day)
		}
	}
	slices.SortFunc(days, func(a, b completeDay) int { return b.day.Compare(a.day) })
	return days, nil
}

func (d *completeDay) findStray(untaken []landing.File) landing.File {
	for _, file := range untaken {
		name, inFolder := strings.CutPrefix(file.Name, d.folder)
		if inFolder && (file.Verdict == landing.Misplaced || len(d.files) == 0 && landing.HoldsData(new(config.Source), name)) {
			return file
		}
	}
	return landing.File{}
}

// retired finds the objects whose rows or open errors end with the new snapshot.
func (c *chooser) retired(work *plan.Work) (ended []ledger.Place, step plan.Step) {
	passed := plan.ListShards{First: c.applied.Day, Last: work.Snapshot.Day}
	if step := c.NeedShardNames(passed); step != nil {
		return nil, step
	}
	shards, step := c.ShardsNamed(c.ShardNames[passed])
	if step != nil {
		return nil, step
	}
	kept := map[string]bool{}
	for _, file := range work.Files {
		kept[file.Name] = true
	}
	for at, record := range shards.All() {
		if !kept[at.Name] && (len(record.Stored) > 0 || record.HasOpenErrors()) {
			ended = append(ended, at)
		}
	}
	return ended, nil
}

// addOthers adds the marked files that the batch holds, refuses or passes over. Those of a day that is not complete wait on.
// It returns a step for the markers that need no batch.
func (c *chooser) addOthers(work *plan.Work, markers []ledger.Marker, listing landing.Listing) plan.Step {
	live, taken, limit := map[string]bool{}, map[string]bool{}, len(work.Files)+plan.MaxBatchFiles
	for _, file := range listing.With(landing.Admitted) {
		live[file.ID()] = true
	}
	for _, file := range work.Files {
		taken[file.ID()], work.Deliveries = true, append(work.Deliveries, file.Delivery())
	}
	var needless plan.Unmark
	var refile plan.Refile
	for _, marker := range markers {
		if taken[marker.ID()] || len(work.Files) == limit {
			continue
		}
		file, holds := c.pending[marker.ID()], c.holds[marker.Day]
		version, _ := c.Version(c.Place(file.Object))
		delivery, isRecorded := file.Delivery(), version.Status == ledger.Merged || version.Status == ledger.Held && version.Fingerprint == file.Fingerprint
		switch isPassed := file.Day.Before(work.Snapshot.Day) || !live[file.ID()]; {
		case version.Status == ledger.Merged && file.Stage == ledger.OnHold && (isPassed || holds == nil): // It was read again for a day that is no longer held.
			needless.Markers = append(needless.Markers, file.Marker)
			continue
		case isPassed:
			file = file.Superseded()
		case holds == nil:
			continue
		case file.Fate == ledger.Merged && isRecorded:
			if next := c.Held(file, holds).At(ledger.OnHold); !plan.Unmoved(file.Marker, next) {
				refile.Moves = append(refile.Moves, plan.Move{From: file.Marker, To: next})
			}
			continue
		case file.Fate == ledger.Merged:
			file = c.Held(file, holds)
		}
		work.Files, work.Deliveries, taken[file.ID()] = append(work.Files, file), append(work.Deliveries, delivery), true
	}
	if len(needless.Markers) > 0 {
		return needless
	} else if len(refile.Moves) > 0 {
		return refile
	}
	return nil
}
