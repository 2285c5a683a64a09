package mode

import (
	"cmp"
	"slices"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
)

// recorded is mode: latest with a history. The table of changes then has the rows of every complete day, so no day is passed over.
type recorded struct{ latest }

// recordedTogether bounds the days of one batch.
const recordedTogether = 100

func (recorded) Choose(f *plan.Facts) (*plan.Work, plan.Step) { return chooseSnapshot(f, everyDay{}) }

// everyDay is the course of that mode. It goes from the oldest day on, so that each batch only adds to the history.
type everyDay struct{}

func (everyDay) wants(c *chooser, file landing.File) bool {
	_, isRecorded := c.State().RecordedDays.Of(file.Day)
	return !c.State().Snapshots.Outdates(file.Placement) || !isRecorded || c.touched[file.Day]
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
	count, isRecorded := recorded.Find(day.Day)
	if isRecorded {
		count++
	}
	switch {
	case len(passed) > 0 && (count == 0 || !passed[len(passed)-1].Day.Before(recorded[count-1].Day)):
		return passed[len(passed)-1], nil
	case count == 0:
		return ledger.Snapshot{}, nil
	case recorded[count-1].Day == c.applied.Day:
		return c.applied, nil
	}
	var earlier ledger.Snapshot
	name := landing.Shard("", recorded[count-1].Day)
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
	work.Snapshots = append(slices.DeleteFunc(work.Snapshots, func(earlier ledger.Snapshot) bool { return earlier.Day == snapshot.Day }), snapshot)
	work.Files = append(slices.DeleteFunc(work.Files, func(earlier ledger.BatchFile) bool { return earlier.Day == snapshot.Day }), files...)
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
	batch, before := d.Incoming(), d.State()
	batch.RecordedDays = before.RecordedDays
	for _, snapshot := range d.Snapshots {
		days, batch.RecordedDays = append(days, snapshot.Day), batch.RecordedDays.With(snapshot)
	}
	// Days that follow all the others only carry the history on. A failed batch may have left any day half done.
	var since civil.Date
	if last := before.RecordedDays.Last(); days[0].After(last) && before.Failure == nil {
		since = last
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
	others := s.State.RecordedDays.Without(isNamed)
	if r.Choice == nil && len(s.Retracted) > 0 && !s.HasRows && len(others) == len(s.State.RecordedDays) {
		return r
	}
	r.Choice = cmp.Or(r.Choice, &plan.Choice{})
	floor := applied.Day
	if named[floor] && len(s.Retracted) > 0 && len(others) > 0 {
		floor = others.Last()
	}
	isRead := func(day civil.Date) bool { return named[day] || len(r.Choice.From) > 0 && !day.Before(floor) }
	r.Choice.Takes = func(file landing.Placement) bool { return isRead(file.Day) }
	r.Choice.RecordedDays = s.State.RecordedDays.Without(isRead)
	if len(s.Retracted) > 0 {
		r.Rivals = append(r.Rivals, lastDeliveries(s, func(day civil.Date) bool { return named[day] && day.Before(applied.Day) })...)
	}
	return r
}

// lastDeliveries returns the merged files of the last delivery of each of some days.
func lastDeliveries(s plan.Survey, isWanted func(civil.Date) bool) (files []plan.Done) {
	last := map[civil.Date]string{}
	for at, record := range s.Shards.All() {
		current, _ := record.Current()
		if file := s.Place(current.Object(at.Name)); isWanted(file.Day) && current.Status == ledger.Merged {
			files, last[file.Day] = append(files, plan.Done{File: file, Version: current}), max(last[file.Day], file.Time)
		}
	}
	return slices.DeleteFunc(files, func(file plan.Done) bool { return file.Time < last[file.Day] })
}

// Adopt keeps the earlier days whose rows in the table of changes are those that the ledger knows. The others are recorded again.
func (m recorded) Adopt(a *plan.Adoption) error {
	err := m.latest.Adopt(a)
	applied := a.Batch.After.Snapshots
	hadRows, hasRows, hasOthers := map[civil.Date]bool{}, map[civil.Date]bool{}, map[civil.Date]bool{}
	a.Carry(func(file landing.File, v ledger.Version) bool {
		hadRows[file.Day] = hadRows[file.Day] || v.Rows > 0 && slices.Contains(a.Earlier.Record(ledger.PlaceOf(file)).Stored, v.Generation)
		return v.Status == ledger.Merged && applied.Outdates(file.Placement)
	})
	a.CarryStored(func(file landing.File) bool { return applied.Outdates(file.Placement) })
	for _, origin := range a.OfChanges {
		file := a.Place(origin.Object())
		hasRows[file.Day] = true
		hasOthers[file.Day] = hasOthers[file.Day] || !slices.Contains(a.Earlier.Record(ledger.PlaceOf(file)).Stored, file.Generation)
	}
	a.Batch.After.RecordedDays = a.State().RecordedDays.Without(func(day civil.Date) bool {
		return hadRows[day] != hasRows[day] || hasOthers[day] || !day.Before(applied.Newest())
	})
	return err
}
