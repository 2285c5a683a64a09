package mode

import (
	"fmt"
	"slices"
	"time"

	"github.com/freshet-data/freshet/functions/merge/internal/hold"
	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
)

// This file judges the complete days, in latest mode.

const (
	// maxSnapshotFiles is BigQuery's limit on the URIs of the one job that applies a snapshot.
	maxSnapshotFiles = 10_000
	// judgedTogether is how many of the newest days are read, so that the last has enough before it. Older ones are passed over unread.
	judgedTogether = hold.UsualDeliveries + 1
)

// newestDay is the course of a table without a history. It goes from the newest day back, and stops at one that is fit.
type newestDay struct{}

func (newestDay) wants(c *chooser, file landing.File) bool {
	return !c.State().Snapshots.Outdates(file.Placement)
}

func (newestDay) nextRun(c *chooser, days []completeDay) (run, rest []completeDay) {
	count := min(len(days), judgedTogether)
	if i := slices.IndexFunc(days[:count], c.wasApplied); i >= 0 {
		count = i + 1
	}
	return days[:count], days[count:]
}

func (newestDay) before(c *chooser, _ completeDay, passed []ledger.Snapshot) (ledger.Snapshot, plan.Step) {
	if len(passed) > 0 {
		return passed[0], nil
	}
	return c.applied, nil
}

func (newestDay) take(work *plan.Work, snapshot ledger.Snapshot, files []ledger.BatchFile) {
	work.Snapshots, work.Files = []ledger.Snapshot{snapshot}, files
}

func (newestDay) replacedShards(c *chooser, work *plan.Work) ([]string, plan.Step) {
	passed := plan.ListShards{First: c.applied.Day, Last: work.Snapshots[0].Day}
	return c.ShardNames[passed], c.NeedShardNames(passed)
}

// choose takes the days newest first. It returns work with the first run that has any which are fit, or work without a snapshot.
// The work is nil if a step must come first, or if the days are left to the call that their own events bring.
func (c *chooser) choose(days []completeDay) (*plan.Work, plan.Step) {
	for len(days) > 0 {
		run, _ := c.course.nextRun(c, days) // What the shards say may make it shorter.
		var shards []string
		for _, day := range run {
			shards = append(shards, landing.Shard("", day.Day))
		}
		if step := c.NeedShards(shards...); step != nil {
			return nil, step
		}
		run, days = c.course.nextRun(c, days)
		if work, step := c.chooseAmong(run); work == nil || len(work.Snapshots) > 0 {
			return work, step
		}
	}
	return &plan.Work{}, nil
}

// wasApplied reports whether the day has passed once as it is, and is read again for another table or after a retraction.
func (c *chooser) wasApplied(day completeDay) bool {
	lake := c.LakeSnapshots
	if rebuild := c.State().Rebuild; rebuild != nil {
		lake = rebuild.Previous.Snapshots
	}
	return lake.Of(day.Branch).ID() == day.snapshot().ID() || len(day.files) > 0 && !slices.ContainsFunc(day.files, func(file landing.File) bool {
		at := ledger.PlaceOf(file)
		return !plan.WasMerged(c.LakeShards, at, file.Generation) && (c.holdsDay(day) || !plan.WasMerged(c.Shards, at, file.Generation))
	})
}

func (d completeDay) snapshot() ledger.Snapshot {
	d.Digest, d.Completer = ledger.DigestOf(d.files), d.completer.Generation
	return d.Snapshot
}

// holdsDay reports whether the tables have rows of that delivery, though perhaps of other files than it has now.
func (c *chooser) holdsDay(day completeDay) bool {
	if c.Source.KeepHistory {
		recorded, isRecorded := c.State().RecordedDays.Of(day.Day)
		return isRecorded && day.Time == recorded.Time
	}
	return day.Compare(c.applied) == 0
}

// chooseAmong judges the days in order, each against the last that was fit, as if each had come with its own events.
func (c *chooser) chooseAmong(days []completeDay) (*plan.Work, plan.Step) {
	gathered, unread := make([][]ledger.BatchFile, len(days)), []plan.Reading(nil)
	states := make([]readiness, len(days))
	for i, day := range days {
		var needed []plan.Reading
		if gathered[i], needed, states[i] = c.gather(day); states[i] == deferred {
			return nil, nil
		}
		unread = append(unread, needed...)
	}
	if len(unread) > 0 {
		if step := c.screen(unread); step != nil {
			return nil, step
		}
	}
	judge, work := c.NewJudge(), &plan.Work{Lessons: plan.NewLessons()}
	for i, day := range slices.Backward(days) {
		if states[i] != ready {
			continue
		}
		files, state, step := c.review(day, gathered[i])
		before, question := c.course.before(c, day, work.Snapshots)
		if step != nil {
			return nil, step
		} else if question != nil {
			return nil, question
		} else if state != ready {
			continue
		}
		delivery, snapshot := c.deliveryOf(day, files), day.snapshot()
		snapshot.Rows, delivery.LackedRows = judge.Passing(files), before.Rejected
		delivery.Size, delivery.Exempt = &hold.Size{Before: before.Rows, After: snapshot.Rows}, c.wasApplied(day)
		for _, file := range files {
			snapshot.Rejected, snapshot.Rows = snapshot.Rejected+file.Rejected, snapshot.Rows-file.Erased // The next one may rightly lack those.
		}
		if c.holds[day.Snapshot] = judge.Hear(delivery).Holds; c.holds[day.Snapshot] == nil {
			c.course.take(work, snapshot, files)
			c.Learn(work.Lessons, delivery)
		}
	}
	step := judge.Question()
	if step == nil {
		work.Files, step = c.Evaluated(work.Files)
	}
	if failure := c.State().Failure; step == nil && len(work.Snapshots) > 0 && failure != nil && failure.Cause == ledger.DataCause && c.Failing == nil {
		var probe plan.Probe
		for _, file := range work.Files {
			if file.Loads() {
				probe.Markers = append(probe.Markers, file.Marker)
			}
		}
		step = probe
	}
	if step != nil {
		return nil, step
	}
	return work, nil
}

func (c *chooser) deliveryOf(day completeDay, files []ledger.BatchFile) plan.Delivery {
	d := plan.Delivery{Name: day.folder, Day: day.Day, Files: files, ID: day.snapshot().ID(), Arrived: day.completer.Uploaded}
	for _, file := range day.files {
		d.Arrived = slices.MaxFunc([]time.Time{d.Arrived, file.Uploaded}, time.Time.Compare)
	}
	if len(day.files) == 1 && !c.Source.Template().DayHasFolder() {
		d.Name = day.files[0].Name
	}
	return d
}

// readiness is how far a complete day can be judged.
type readiness int

const (
	// ready days have all their files screened.
	ready readiness = iota
	// settled days need no judging: the table holds them, or they cannot be applied.
	settled
	// deferred days are left to the call that their own events bring.
	deferred
)

// daySum counts a day's rows, and names a file that is refused.
type daySum struct {
	rows, rejected int64
	refused        string
}

func (s *daySum) add(name string, status ledger.Status, rows, rejected int64) {
	s.rows, s.rejected = s.rows+rows, s.rejected+rejected
	if status == ledger.Refused {
		s.refused = name
	}
}

// gather returns a day's files, or those that must be screened first.
func (c *chooser) gather(day completeDay) (files []ledger.BatchFile, unread []plan.Reading, state readiness) {
	var unscreened, done []plan.Reading
	var sum daySum
	unchanged, counted := true, true
	for _, file := range day.files {
		version, isDone := c.Version(file)
		unchanged = unchanged && (version.Status == ledger.Merged || version.Status == ledger.Adopted)
		switch marked, isMarked := c.pending[file.ID()]; {
		case isMarked && marked.Replay == 0 && marked.Stage == "" && c.mayDefer:
			return nil, nil, deferred
		case isMarked:
			files, unchanged = append(files, marked), unchanged && marked.Stage != ""
			sum.add(file.Name, marked.Fate, marked.Rows+marked.Erased, marked.Rejected)
		case isDone:
			done = append(done, plan.Reading{File: file, Replay: version.Replay + 1})
			// A file that was skipped while a newer snapshot was applied, or that was adopted, has no count of rows.
			counted = counted && (version.Status == ledger.Merged || version.Status == ledger.Refused)
			sum.add(file.Name, version.Status, version.Rows+version.LetGo, version.Counts.Rejected)
		default:
			unscreened = append(unscreened, plan.Reading{File: file})
		}
	}
	// A deletion alone drops no rows: it takes a new file, or the folder being completed again.
	isApplied := c.holdsDay(day) && unchanged && !c.isCompletedAgain(day)
	switch {
	case len(unscreened) > 0:
		return nil, unscreened, settled
	case isApplied, !c.holdsDay(day) && len(files) == 0 && c.hasLostFiles(day), (counted || sum.refused != "") && c.isUnfit(day, sum):
		return nil, nil, settled
	case len(done) > 0: // The copies of these files were deleted when they were done.
		return nil, done, settled
	}
	return files, nil, ready
}

// isCompletedAgain takes a delivery that the tables have.
func (c *chooser) isCompletedAgain(day completeDay) bool {
	if day.Compare(c.applied) == 0 {
		return day.completer.Generation != c.applied.Completer && ledger.DigestOf(day.files) != c.applied.Digest
	}
	recorded, _ := c.State().RecordedDays.Of(day.Day)
	return recorded.Completer != 0 && day.completer.Generation != recorded.Completer
}

// hasLostFiles reports whether an earlier day once had a file with rows that it now lacks, so that a history would get half of it.
func (c *chooser) hasLostFiles(day completeDay) bool {
	for name, record := range c.Shards[landing.Shard("", day.Day)].Records {
		current, _ := record.Current()
		at := c.Place(current.Object(name)).Placement
		if current.Status == ledger.Merged && current.Rows > 0 && at.Branch == day.Branch && at.Time >= day.Time && c.State().Snapshots.Outdates(at) &&
			!slices.ContainsFunc(day.files, func(file landing.File) bool { return file.Name == name }) {
			return true
		}
	}
	return false
}

// screen has files read. It returns nil if this call cannot read them, and their day is then passed over.
func (c *chooser) screen(files []plan.Reading) plan.Step {
	step, marked := c.Unscreened(files)
	if marked { // They were listed as pending, and another call has taken them since.
		step = plan.Again{}
	}
	for _, file := range files {
		if unread, failed := c.Call.Unread[file.ID()]; step == nil && failed && file.Replay > 0 && unread == (plan.Unread{}) {
			step = plan.Stop{Err: finding.Error{Code: plan.OversizeFile, Cause: fmt.Sprintf("the snapshot needs %q again, which is too big for a function", file.Name),
				Remedy: finding.Remedy{Text: "run {next}, which has no deadline", Next: finding.NewCommand("sync", c.Source.Name)}}}
		}
	}
	return step
}

// review has BigQuery judge the rows of a day whose files all have copies, unless it did before they were held.
// It refuses the files on whose rows the day's job has failed.
func (c *chooser) review(day completeDay, files []ledger.BatchFile) (_ []ledger.BatchFile, state readiness, step plan.Step) {
	if slices.ContainsFunc(files, func(file ledger.BatchFile) bool { return file.Stage != ledger.OnHold }) {
		files, step = c.Evaluated(files)
	}
	if step == nil {
		files, step = c.Reviewed(files)
	}
	var sum daySum
	for _, file := range files {
		c.pending[file.ID()] = file
		sum.add(file.Name, file.Fate, file.Rows+file.Erased, file.Rejected)
	}
	if step != nil || c.isUnfit(day, sum) {
		return nil, settled, step
	}
	return files, ready, nil
}

// isUnfit reports whether the day cannot replace the table's rows whatever anyone answers, and remembers why.
func (c *chooser) isUnfit(day completeDay, sum daySum) bool {
	var reason string
	remedy := finding.Remedy{Text: "upload it again, or fix the configuration and run {other}", Other: finding.NewCommand("replay", c.Source.Name)}
	switch {
	case sum.refused != "":
		reason = fmt.Sprintf("its file %q is refused", sum.refused)
	case c.Pending.Orders.InForce(day.completer):
		reason, remedy = fmt.Sprintf("its %s is retracted, so nothing says that it is complete", c.Source.CompleteWhen), finding.Remedy{Text: "write that again"}
	case day.stray.Name != "":
		reason, remedy = fmt.Sprintf("its file %q is not loaded (%s)", day.stray.Name, day.stray.Reason), finding.Remedy{Text: "move that, or change the configuration to take it"}
	case c.mayBeSeveral(day):
		reason, remedy = "its folders may be its parts, or deliveries at several times", finding.Remedy{Text: "in path, write {time} in place of the * after the day, or the name of a column if they are parts"}
	case sum.rows == 0 && sum.rejected > 0:
		reason = "all its rows are rejected"
	case sum.rows == 0 && c.Source.CompleteWhen == "" && c.applied.Rows == 0 && !c.Source.AllowIdentical: // Otherwise it is held for emptying the table.
		reason, remedy = "it has no rows, and nothing says that it is complete", finding.Remedy{Text: "upload it again, or set complete_when"}
	case len(day.files) > maxSnapshotFiles:
		reason, remedy = fmt.Sprintf("it has more than the %d files that one job can read", maxSnapshotFiles), finding.Remedy{Text: "have the producer write fewer"}
	default:
		return false
	}
	unfit := c.deliveryOf(day, nil).Hold(ledger.UnfitSnapshot, reason, remedy)
	unfit.Files = len(day.files)
	c.holds[day.Snapshot] = []ledger.Hold{unfit}
	return true
}

func (c *chooser) mayBeSeveral(day completeDay) bool {
	times := map[string]bool{}
	for _, file := range day.files {
		times[c.Source.ReadName(file.Name).MaybeTime] = true
	}
	return len(times) > 1
}
