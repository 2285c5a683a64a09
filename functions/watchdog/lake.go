package watchdog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/phrase"
	"github.com/freshet-data/freshet/shared/schema"
)

// judgeLake asks whether what has landed reaches the table.
func (c *checker) judgeLake(e *evidence) Row {
	name := e.Source.Name
	row := Row{ID: ID{Lake, name}, Inputs: []ID{{Landing, name}}, Paused: c.controls.IsPaused(name)}
	if err := cmp.Or(e.lakeErr, e.filesErr); err != nil {
		c.unknown(&row, err)
		return row
	}
	c.noteLake(&row, e)
	if life := ledger.LifecycleOf(e.Source, e.head, e.table, false); life.Phase == ledger.Swapping && e.table == nil {
		// The table is missing for a moment in every swap of two jobs, so report it only if it stays missing.
		detail, _ := errors.AsType[finding.Error](life.Allows(ledger.MergeAction))
		if failure := life.State.Failure; failure != nil {
			detail.Cause += " (" + c.describe(failure.Message, failure.Detail) + ")"
		}
		row.setPatientFault(Stale, *c.stopped(e, LakeStopped, "", detail, time.Time{}), c.secondRun())
		return row
	}
	// The first fault explains those after it.
	for _, check := range []func(*evidence) *finding.Finding{c.wrongTable, c.missingCompanion, c.failingMerge, c.stuckBatch, c.waitingFiles, c.emptyTable, c.overdueSweep} {
		if fault := check(e); fault != nil {
			row.setFault(*fault)
			return row
		}
	}
	reason := "no table yet"
	if e.table != nil {
		reason = phrase.Counted(int64(e.table.NumRows), "row")
	}
	if day := e.state.Snapshots.Newest(); !day.IsZero() && len(e.state.Snapshots) > 1 {
		reason += fmt.Sprintf(" of %d snapshots up to dt=%s", len(e.state.Snapshots), day)
	} else if !day.IsZero() {
		reason += " of dt=" + day.String()
	}
	if changed := e.state.ChangedAt; !changed.IsZero() {
		reason += ", changed " + c.age(changed) + " ago"
	}
	if waiting := e.waiting(); len(waiting) > 0 {
		reason += "; " + e.countWaiting(waiting) + " waiting"
	}
	if len(e.incomplete) > 0 {
		reason += "; " + e.describeWait(e.incomplete)
	}
	if row.Paused {
		reason = "paused; " + reason
	}
	row.setFresh(reason, e.state.ChangedAt)
	return row
}

func (c *checker) grace() time.Duration { return c.Config.Alerts.MergeGrace.Std() }

// stopped reports an error of Merge. Unless that names a command, a sync shows whether it still holds.
func (c *checker) stopped(e *evidence, code finding.Code, text string, detail finding.Error, since time.Time) *finding.Finding {
	next := cmp.Or(detail.Remedy.Next, finding.NewCommand("sync", e.Source.Name))
	return &finding.Finding{Code: code, Message: c.describe(text, detail), Since: since, Next: c.complete(next)}
}

// wrongTable asks the life cycle whether the lake table is in order. The table may be ahead of the
// log while a batch is open, so the heads from before and after it was read must agree.
func (c *checker) wrongTable(e *evidence) *finding.Finding {
	if open := e.head.Open; open != nil && (open.Kind == ledger.SwapBatch || open.Kind == ledger.AdoptBatch) {
		return nil
	}
	refusal := func(head ledger.Head) error {
		life := ledger.LifecycleOf(e.Source, head, e.table, false)
		if life.Phase == ledger.Rebuilding { // Merging goes on, but readers still need the old table.
			return life.State.CheckOwnership(e.Source, e.table)
		}
		return life.Allows(ledger.MergeAction)
	}
	if detail, ok := errors.AsType[finding.Error](refusal(e.head)); ok && refusal(e.earlierHead) != nil {
		return c.stopped(e, LakeStopped, "", detail, e.health.FaultSince)
	}
	return nil
}

// missingCompanion notices a dropped history table or table of changes before Merge does. A swap drops them for a moment.
func (c *checker) missingCompanion(e *evidence) *finding.Finding {
	if e.mayHaveSwapped() {
		return nil
	}
	for _, companion := range e.Source.Companions() {
		table := e.companions[companion]
		detail, isGone := errors.AsType[finding.Error](e.state.CheckKept(e.Source, companion, table))
		if isGone && e.earlier.CheckKept(e.Source, companion, table) != nil {
			return c.stopped(e, LakeStopped, "", detail, e.health.FaultSince)
		}
	}
	return nil
}

func (e *evidence) rebuilding() bool { return ledger.StateOf(e.head).Rebuild != nil }

func (c *checker) failingMerge(e *evidence) *finding.Finding {
	switch failure := ledger.StateOf(e.head).Failure; {
	case failure != nil && failure.Cause == ledger.PermanentCause:
		return c.stopped(e, MergeFailing, failure.Message, failure.Detail, failure.Since)
	case e.health.Fault != "":
		return c.stopped(e, LakeStopped, e.health.Fault, e.health.Detail, e.health.FaultSince)
	case failure != nil && c.now.Sub(failure.Since) > c.grace():
		return c.stopped(e, MergeFailing, fmt.Sprintf("merges have failed for %s: %s", c.age(failure.Since), failure.Message), finding.Error{}, failure.Since)
	}
	return nil
}

func (c *checker) stuckBatch(e *evidence) *finding.Finding {
	batch := e.head.Open
	if batch == nil || c.now.Sub(batch.Time) <= c.grace() {
		return nil
	}
	message := fmt.Sprintf("batch %d began %s ago and has not ended", batch.Number, c.age(batch.Time))
	if len(batch.Jobs) > 0 {
		message += " (job " + batch.Jobs[0].ID + ")"
	}
	return &finding.Finding{Code: BatchStuck, Message: message, Since: batch.Time.Add(c.grace()), Next: c.command("sync", e.Source.Name)}
}

func (c *checker) waitingFiles(e *evidence) *finding.Finding {
	name, waiting := e.Source.Name, e.waiting()
	if len(waiting) == 0 || c.now.Sub(e.due(waiting[0])) <= c.grace() {
		return nil
	}
	oldest := waiting[0]
	fault := &finding.Finding{
		Code: FilesWaiting, Since: e.due(oldest).Add(c.grace()), Next: c.command("sync", name),
		Message: fmt.Sprintf("%s landed and not merged; %q has waited %s", e.countWaiting(waiting), oldest.Name, c.age(e.due(oldest))),
	}
	isOldest := func(note ledger.Note) bool { return note.Object.ID() == oldest.ID() }
	oversize := e.notesOf(ledger.Oversize)
	switch i := slices.IndexFunc(oversize, isOldest); {
	case c.controls.IsPaused(name):
		fault.Code, fault.Message, fault.Next = Paused, "paused: "+fault.Message, c.command("resume", name)
	case i >= 0:
		fault.Code, fault.Message = OversizeFile, fault.Message+": "+c.flags().Advise(oversize[i].Reason, oversize[i].Remedy)
	case e.rebuilding():
		fault.Message, fault.Next = fault.Message+" for a rebuild to end", c.command("rebuild", name)
	case !e.moreWaiting && !slices.ContainsFunc(e.marked, func(file ledger.Delivery) bool { return file.ID() == oldest.ID() }):
		fault.Message += ", and neither an event nor a sweep has picked it up"
	}
	return fault
}

func (e *evidence) countWaiting(waiting []ledger.Delivery) string {
	if e.moreWaiting {
		return "at least " + phrase.Counted(len(waiting), "file")
	}
	return phrase.Counted(len(waiting), "file")
}

// emptyTable notices a truncation. With a key, only a delete or a retraction removes a row.
func (c *checker) emptyTable(e *evidence) *finding.Finding {
	if e.table == nil || e.table.NumRows > 0 || e.Source.Mode.Promise().Replaces != config.ByKey || e.earlier.Changed <= e.earlier.Epoch || e.earlier.EmptiedByMerge() || e.rebuilding() {
		return nil
	}
	return &finding.Finding{
		Code: LakeEmpty, Next: c.command("rebuild", e.Source.Name),
		Message: fmt.Sprintf("table %s is empty, though rows were merged into it on %s", e.Source.LakeID, c.formatTime(e.earlier.ChangedAt)),
	}
}

// twoMissed is how long a scheduled call may stay away: one lost call is not yet an incident.
func (c *checker) twoMissed(every config.Duration) time.Duration {
	return 2*every.Std() + c.Config.Timeouts.Function.Std()
}

// overdueSweep always expects sweeps in a deployment. A sandbox has a scheduler only under
// `freshet dev`, so there it expects them only once they have been seen to keep their schedule.
func (c *checker) overdueSweep(e *evidence) *finding.Finding {
	every, last, watched := c.Config.Schedules.Sweep, e.health.SweptAt, c.watchSweep(e)
	if !c.Deployed && !watched.OnSchedule {
		return nil
	}
	message := "the last sweep was " + c.age(last) + " ago"
	if last.IsZero() {
		message, last = "no sweep has ever run", watched.FirstSeen
		if created := e.state.Created; !created.IsZero() && created.Before(last) && !e.adopted() {
			last = created
		}
	}
	due := last.Add(c.twoMissed(every))
	if !c.now.After(due) {
		return nil
	}
	fault := &finding.Finding{Code: SweepOverdue, Since: due, Next: c.command("sync", e.Source.Name)}
	fault.Message = fmt.Sprintf("%s, and one is due every %s; without it, a file whose event is lost is never merged", message, every)
	if c.Deployed {
		fault.Next = c.command("doctor")
	}
	return fault
}

// adopted reports whether the table may be older than the pipeline.
func (e *evidence) adopted() bool { return e.state.Epoch > 0 }

// watchSweep returns what is remembered of the source's sweeps, brought up to date.
func (c *checker) watchSweep(e *evidence) sweepWatch {
	watched, last := c.memory.Sweeps[e.Source.Name], e.health.SweptAt
	watched.FirstSeen = cmp.Or(watched.FirstSeen, c.now.UTC())
	if e.lakeErr == nil && !last.Equal(watched.Last) {
		// Between two of the Watchdog's runs, several sweeps may have come and gone.
		longest := c.twoMissed(c.Config.Schedules.Sweep) + c.Config.Schedules.Watchdog.Std()
		watched.Last, watched.OnSchedule = last, last.Sub(watched.Last).Abs() <= longest
	}
	return watched
}

// noteLake reports what needs a person while merging goes on.
func (c *checker) noteLake(row *Row, e *evidence) {
	name, state := e.Source.Name, e.state
	if row.Paused {
		row.note(finding.Finding{Code: Paused, Message: "merging is paused; files keep landing", Next: c.command("resume", name)})
	}
	if e.rebuilding() {
		row.note(finding.Finding{Code: Rebuilding, Message: "a rebuild is under way; the table stays as it is until that ends", Next: c.command("rebuild", name)})
	}
	c.noteUnresolved(row, e)
	if ignored := e.Source.Undeclared(state.Unknown); len(ignored) > 0 {
		row.note(finding.Finding{Code: UnknownFields, Message: "fields that are not declared were ignored: " + phrase.Few(ignored)})
	}
	c.noteLackingColumns(row, e)
	c.noteUnstated(row, e)
	changed := cmp.Or(state.ChangedAt, state.Created)
	if within := e.Source.FreshWithin.Std(); e.Source.Where != "" && within > 0 && state.Arrivals.At.Sub(changed) > within && !e.rebuilding() && len(e.held.kinds) == 0 {
		row.raise(finding.Finding{
			Code: RowsFiltered, Since: changed, Next: c.trace(state.Arrivals.File),
			Message: "files keep arriving, but for longer than fresh_within none of their rows has passed `where`",
		}, "gets no new rows")
	}
	c.noteDeletedRows(row, e)
	c.noteStoredValues(row, e)
	if len(state.Restored) > 0 {
		row.note(finding.Finding{
			Code: RestoredColumns, Next: c.command("rebuild", name),
			Message: "columns were dropped and put back without their old values: " + phrase.Few(state.Restored),
		})
	}
}

// noteDeletedRows compares the table's size with what the batches have left in it.
func (c *checker) noteDeletedRows(row *Row, e *evidence) {
	state := e.state
	if e.table == nil || state.CheckOwnership(e.Source, e.table) != nil || c.emptyTable(e) != nil {
		return // The layer's fault says more.
	}
	if !e.atRest() {
		state.Rows = nil // Only what Merge has recorded is certain.
	}
	if removed := state.RemovedFrom(e.table, c.now); removed.Rows > 0 {
		row.raise(finding.Finding{
			Code: RowsDeleted, Since: state.Removed.At, Next: c.command("rebuild", e.Source.Name),
			Message: fmt.Sprintf("something other than Freshet has deleted %s from %s; a rebuild loads them again", phrase.Counted(removed.Rows, "row"), e.Source.LakeID),
		}, "has lost rows")
	}
}

// noteStoredValues reports columns that the table still has, though the source no longer keeps their values.
func (c *checker) noteStoredValues(row *Row, e *evidence) {
	if e.table == nil {
		return
	}
	if columns := e.Source.MustNotStore(schema.FromBigQuery(e.table.Schema)); len(columns) > 0 {
		row.raise(finding.Finding{
			Code: ValuesStillStored, Next: c.command("rebuild", e.Source.Name),
			Message: fmt.Sprintf("%s still has the earlier values of %s, which store: false or ignore_fields now keeps out; a rebuild drops them",
				e.Source.LakeID, phrase.Few(columns)),
		}, "still stores values that it should not")
	}
}
