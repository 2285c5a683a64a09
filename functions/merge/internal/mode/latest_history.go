package mode

import (
	"cmp"
	"slices"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
)

// recorded is mode: latest with a history. The table of changes then has the rows of every complete day, so no day is passed over.
type recorded struct{ latest }

// recordedTogether bounds the days of one batch.
const recordedTogether = 100

func (recorded) Choose(f *plan.Facts) (*plan.Work, plan.Step) { return chooseSnapshot(f, everyDay{}) }

// everyDay is the course of that mode. It goes from the oldest day on, so that each batch only adds to the history.
type everyDay struct{}

func (everyDay) wants(c *chooser, file landing.File) bool {
	return !c.State().Snapshots.Outdates(file.Placement) || !c.isRecorded(file.Day) || c.marked[file.Day]
}

func (everyDay) nextRun(_ *chooser, days []completeDay) (run, rest []completeDay) {
	first, files := len(days)-1, len(days[len(days)-1].files)
	for ; first > 0 && len(days)-first < recordedTogether && files+len(days[first-1].files) <= plan.MaxBatchFiles; first-- {
		files += len(days[first-1].files)
	}
	return days[first:], days[:first]
}

// before measures a day against the last one up to it that the history has, or is about to have.
func (everyDay) before(c *chooser, day completeDay, passed []ledger.Snapshot) (ledger.Snapshot, plan.Step) {
	recorded := c.State().RecordedDays
	count, isRecorded := slices.BinarySearchFunc(recorded, day.Day, civil.Date.Compare)
	if isRecorded {
		count++
	}
	switch {
	case len(passed) > 0 && (count == 0 || passed[len(passed)-1].Day.After(recorded[count-1])):
		return passed[len(passed)-1], nil
	case count == 0:
		return ledger.Snapshot{}, nil
	case recorded[count-1] == c.applied.Day:
		return c.applied, nil
	}
	var earlier ledger.Snapshot
	name := landing.Shard("", recorded[count-1])
	records := c.Shards[name].Records
	if len(records) == 0 { // A trial has read only some of the days.
		records = c.LakeShards[name].Records
	}
	for _, record := range records {
		for _, version := range stored(record) {
			earlier.Rows, earlier.Rejected = earlier.Rows+max(0, version.Rows-version.Counts.Filtered), earlier.Rejected+version.Counts.Rejected
		}
	}
	return earlier, c.NeedShards(name)
}

func (everyDay) take(work *plan.Work, snapshot ledger.Snapshot, files []ledger.BatchFile) {
	work.Snapshots, work.Files = append(work.Snapshots, snapshot), append(work.Files, files...)
}

func (everyDay) replacedShards(_ *chooser, work *plan.Work) (names []string, step plan.Step) {
	for _, snapshot := range work.Snapshots {
		names = append(names, landing.Shard("", snapshot.Day))
	}
	return names, nil
}

func (m recorded) Write(d *plan.Draft) plan.Step {
	if len(d.Snapshots) == 0 {
		return nil
	}
	var days []civil.Date
	for _, snapshot := range d.Snapshots {
		days = append(days, snapshot.Day)
	}
	batch, before := d.Incoming(), d.State()
	batch.RecordedDays = schema.Partitions{Starts: before.RecordedDays}.Union(schema.Partitions{Starts: days}).Starts
	// Days that follow all the others only carry the history on. A failed batch may have left any day half done.
	var since civil.Date
	if n := len(before.RecordedDays); n > 0 && days[0].After(before.RecordedDays[n-1]) && before.Failure == nil {
		since = before.RecordedDays[n-1]
	}
	d.Batch.After.RecordedDays, d.Batch.Indivisible = batch.RecordedDays, true
	d.Batch.Jobs = append(d.Batch.Jobs, statement.RecordDays(batch, days))
	newest := slices.DeleteFunc(slices.Clone(batch.Files), func(file ledger.Screened) bool { return file.Day != days[len(days)-1] })
	if d.Batch.Whole {
		if step := m.replaceAll(d, batch.With(newest...)); step != nil {
			return step
		}
	}
	d.Batch.Jobs = append(d.Batch.Jobs, statement.SnapshotHistory(batch.Lake, since))
	return nil
}

// GivesBack asks for each day's own rows, which a newer day does not replace.
func (recorded) GivesBack(file landing.File, rebuilt plan.Rebuilt) bool {
	version, _ := rebuilt.Version(file.Object)
	current, stands := rebuilt.Records[file.Name].Current()
	return version.Status == ledger.Retracted || stands && current.Status == ledger.Merged
}

// Reread has a trial read the named days again. If the lake table holds one of them, it also reads the day that would come back.
func (m recorded) Reread(s plan.Survey) plan.Rereading {
	named, applied := map[civil.Date]bool{}, s.State.Snapshots.Of("")
	for _, file := range s.Named {
		named[file.Day] = true
	}
	isNamed := func(day civil.Date) bool { return named[day] }
	var r plan.Rereading
	if slices.ContainsFunc(s.Named, func(file landing.File) bool { return !file.Day.Before(applied.Day) }) {
		r = m.latest.Reread(s)
	}
	if r.Choice == nil && len(s.Retracted) > 0 && !s.HasRows && !slices.ContainsFunc(s.State.RecordedDays, isNamed) {
		return r
	}
	r.Choice = cmp.Or(r.Choice, &plan.Choice{})
	floor := applied.Day
	if others := slices.DeleteFunc(slices.Clone(s.State.RecordedDays), isNamed); named[floor] && len(s.Retracted) > 0 && len(others) > 0 {
		floor = others[len(others)-1]
	}
	isRead := func(day civil.Date) bool { return named[day] || len(r.Choice.From) > 0 && !day.Before(floor) }
	r.Choice.Takes = func(file landing.Placement) bool { return isRead(file.Day) }
	r.Choice.RecordedDays = slices.DeleteFunc(slices.Clone(s.State.RecordedDays), isRead)
	for at, record := range s.Shards.All() {
		current, _ := record.Current()
		if file := s.Place(current.Object(at.Name)); len(s.Retracted) > 0 && named[file.Day] && file.Day.Before(applied.Day) && current.Status == ledger.Merged {
			r.Rivals = append(r.Rivals, plan.Done{File: file, Version: current})
		}
	}
	return r
}
