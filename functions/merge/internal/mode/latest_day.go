package mode

import (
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

// completeDay is a delivery in the bucket that has all its files.
type completeDay struct {
	// Snapshot has only its branch, its day and its time.
	ledger.Snapshot
	folder string
	// example is a name that shows which object completes it.
	example   string
	files     []landing.File
	completer landing.Object
	// stray is an object in the day's folder that may be part of it, and that the source does not take.
	stray landing.File
}

// course is what differs between applying only the newest day and recording each for a history.
type course interface {
	// wants reports whether a listed file can still bear on the tables.
	wants(c *chooser, file landing.File) bool
	// nextRun cuts off the days that are judged together. All three lists have the newest first.
	nextRun(c *chooser, days []completeDay) (run, rest []completeDay)
	// before returns the snapshot that a day is measured against, given those of its run that the work has taken.
	before(c *chooser, day completeDay, passed []ledger.Snapshot) (ledger.Snapshot, plan.Step)
	// take puts a day that has passed into the work.
	take(work *plan.Work, snapshot ledger.Snapshot, files []ledger.BatchFile)
	// replacedShards names those that have the files whose rows the work replaces.
	replacedShards(c *chooser, work *plan.Work) ([]string, plan.Step)
}

// chooser looks for the days of one branch that are fit to apply.
type chooser struct {
	*plan.Facts
	course  course
	applied ledger.Snapshot
	listing landing.Listing
	// markers are the branch's, and pending has the newest of them for each generation, by id.
	markers []ledger.Marker
	pending map[string]ledger.BatchFile
	// touched has their days, and those of the history that have been completed again.
	touched map[civil.Date]bool
	// mayDefer says that no marker is one that this call must see merged.
	mayDefer bool
	// listed are the deliveries that it wants, complete or not.
	listed map[ledger.Snapshot]*completeDay

	// stored are the branch's holds in the state, and holds those of each delivery that it has found unfit.
	stored []ledger.Hold
	holds  map[ledger.Snapshot][]ledger.Hold
}

// keptHolds bounds the holds that the state lists for a branch. It has those of the newest days.
const keptHolds = 20

// work returns the files of the snapshots to apply, if there are any, and what becomes of the other marked files.
func (c *chooser) work() (*plan.Work, plan.Step) {
	days, step := c.completeDays()
	if step != nil {
		return nil, step
	}
	work, step := c.choose(days)
	if work == nil {
		return nil, step
	}
	after := c.State()
	for _, snapshot := range work.Snapshots {
		after.Snapshots = after.Snapshots.WithNewer(snapshot)
		work.Whole = !c.Source.Template().Branched() && after.Snapshots.Of("") == snapshot
	}
	if work.Ended, step = c.retired(work); step != nil {
		return nil, step
	}
	var holds []ledger.Hold
	for _, day := range days {
		if !after.Outdates(day.placement()) && !c.isReplaced(day.Snapshot, work.Snapshots...) && len(holds) < keptHolds {
			holds = append(holds, c.holds[day.Snapshot]...)
		}
	}
	others := slices.DeleteFunc(slices.Clone(c.State().Holds.List), func(h ledger.Hold) bool { return slices.ContainsFunc(c.stored, h.Equal) })
	work.Holds = &ledger.Holds{List: slices.Concat(others, holds)}
	step = c.addOthers(work, after)
	if step != nil || len(work.Files)+len(work.Snapshots) == 0 && slices.EqualFunc(holds, c.stored, ledger.Hold.Equal) {
		return nil, step
	}
	return work, nil
}

func (d completeDay) placement() landing.Placement {
	return landing.Placement{Branch: d.Branch, Day: d.Day, Time: d.Time}
}

// isReplaced reports whether the tables have, or are about to have, a later delivery of the same day.
func (c *chooser) isReplaced(of ledger.Snapshot, taken ...ledger.Snapshot) bool {
	recorded, _ := c.State().RecordedDays.Of(of.Day)
	return of.Time < recorded.Time || slices.ContainsFunc(append(slices.Clip(taken), c.applied), func(s ledger.Snapshot) bool { return s.Day == of.Day && of.Time < s.Time })
}

// groupDays sorts the listed files into deliveries, and returns the example of each.
func (c *chooser) groupDays() (examples []string) {
	c.listed = map[ledger.Snapshot]*completeDay{}
	for _, file := range c.listing.Files {
		of := ledger.SnapshotOf(file.Placement)
		if file.Day.IsZero() || file.Verdict != landing.Admitted && !file.Completes || c.isReplaced(of) || !c.course.wants(c, file) {
			continue
		}
		if c.listed[of] == nil {
			c.listed[of] = &completeDay{Snapshot: of, folder: folderOf(file), example: file.Name}
		}
		if day := c.listed[of]; file.Verdict == landing.Admitted {
			day.files, day.example = append(day.files, file), file.Name
		}
	}
	for _, day := range c.listed {
		examples = append(examples, day.example)
	}
	return examples
}

// folderOf is the start of the names of a delivery's files.
func folderOf(file landing.File) string {
	if file.Time == "" {
		return file.Folder
	}
	timeEnd := strings.LastIndex(file.Name[:min(len(file.Name), len(file.Folder+file.Time))], file.Time) + len(file.Time)
	return file.Name[:timeEnd] + strings.SplitAfterN(file.Name[timeEnd:], "/", 2)[0]
}

// completeDays returns them newest first.
func (c *chooser) completeDays() ([]completeDay, plan.Step) {
	listed := c.listing.Completion(c.Source)
	untaken := slices.DeleteFunc(slices.Clone(c.listing.Files), func(file landing.File) bool {
		return file.Verdict == landing.Admitted || file.Completes || file.Size == 0
	})
	var days []completeDay
	for _, day := range c.listed {
		day.completer = c.Completion.Of(day.example)
		if day.completer != listed.Of(day.example) && c.Source.Template().DayHasFolder() {
			return nil, plan.Again{}
		}
		if c.Completion.Awaited(day.example) == "" {
			day.stray = day.findStray(untaken)
			days = append(days, *day)
		}
	}
	slices.SortFunc(days, func(a, b completeDay) int { return b.Compare(a.Snapshot) })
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

// retired finds the objects whose rows or open errors end with the work's snapshots.
func (c *chooser) retired(work *plan.Work) (ended []ledger.Place, step plan.Step) {
	if len(work.Snapshots) == 0 {
		return nil, nil
	}
	names, step := c.course.replacedShards(c, work)
	if step != nil {
		return nil, step
	}
	shards, step := c.ShardsNamed(names)
	if step != nil {
		return nil, step
	}
	kept := map[string]bool{}
	for _, file := range work.Files {
		kept[file.Name] = true
	}
	for at, record := range shards.All() {
		if !kept[at.Name] && (len(record.Stored) > 0 || record.HasOpenErrors()) && c.Source.ReadName(at.Name).Branch == c.applied.Branch {
			ended = append(ended, at)
		}
	}
	return ended, nil
}

// addOthers adds the marked files that the batch holds, refuses or passes over. Those of a day that is not complete wait on.
// It returns a step for the markers that need no batch.
func (c *chooser) addOthers(work *plan.Work, after ledger.State) plan.Step {
	live, taken, limit := map[string]bool{}, map[string]bool{}, len(work.Files)+plan.MaxBatchFiles
	for _, file := range c.listing.With(landing.Admitted) {
		live[file.ID()] = true
	}
	for _, file := range work.Files {
		taken[file.ID()], work.Deliveries = true, append(work.Deliveries, file.Delivery())
	}
	var needless plan.Unmark
	var refile plan.Refile
	for _, marker := range c.markers {
		if taken[marker.ID()] || len(work.Files) == limit {
			continue
		}
		file, at := c.pending[marker.ID()], c.Place(marker.Object).Placement
		holds := c.holds[ledger.SnapshotOf(at)]
		version, _ := c.Version(c.Place(file.Object))
		delivery, isRecorded := file.Delivery(), version.Status == ledger.Merged || version.Status == ledger.Held && version.Fingerprint == file.Fingerprint
		switch isPassed := after.Outdates(at) || c.isReplaced(ledger.SnapshotOf(at), work.Snapshots...) || !live[file.ID()]; {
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
