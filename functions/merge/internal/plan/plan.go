// Package plan decides what Merge does next, without any I/O. Next takes the Facts and returns one Step.
// If it needs to know more, that step is a Question. The engine answers it into the same Facts, and asks again.
package plan

import (
	"errors"
	"maps"
	"slices"

	"github.com/freshet-data/freshet/shared/ledger"
)

// Next returns the step that follows a head whose batch has ended.
func Next(f *Facts) Step {
	step := decide(f)
	switch step := step.(type) {
	case Log:
		if changesHistory(step.Batch) && f.Call.historyChanges >= maxHistoryChanges {
			return Stop{errOtherConfiguration}
		}
	case Evaluate, CountRows, CountStanding, LookUp, MeasureKeys, Probe, Obey, Seek:
	default:
		return step
	}
	return first(f.afterFailure(), step) // These steps are paid for, so they wait after a failure.
}

func decide(f *Facts) Step {
	switch {
	case f.Life.Phase == ledger.Swapping:
		return Log{f.Swap(nil)}
	case f.Life.Paused, f.Call.Goal == UntilIdle && f.Now.Before(f.YieldUntil):
		return Idle{}
	}
	if err := f.Life.Allows(ledger.MergeAction); err != nil {
		return Stop{err}
	}
	if f.Pending == nil {
		return ListPending{}
	}
	for _, stage := range []func(*Facts) Step{finishRepair, expire, prepareTable, prepareCompanions, withhold, erase, obey, settle, study, gather, merge, refill} {
		if step := stage(f); step != nil {
			return step
		}
	}
	return rest(f)
}

// first returns the first step that is not nil.
func first(steps ...Step) Step {
	if i := slices.IndexFunc(steps, func(step Step) bool { return step != nil }); i >= 0 {
		return steps[i]
	}
	return nil
}

// maxHistoryChanges is how often one call sets history or track. During a deployment, calls with
// two configurations would otherwise undo each other, and read every landed file each time.
const maxHistoryChanges = 2

var errOtherConfiguration = errors.New("a call with another configuration keeps changing its history settings; the next call will try again")

func changesHistory(batch *ledger.Batch) bool {
	return batch.After.History != batch.Before.History && batch.Before.Failure == nil
}

// obey puts the orders to retract files before any merge, so that no new row can lose to one that is about to go.
func obey(f *Facts) Step {
	if f.Pending.Orders.Revision == f.State().Retractions {
		return nil
	}
	return first(f.NeedErrorTable(), Obey{})
}

// merge has the mode choose some work, and composes its batch.
func merge(f *Facts) Step {
	work, step := f.Mode.Choose(f)
	if work == nil {
		return step
	} else if step := f.markDismissed(work.Files); step != nil {
		return step
	}
	draft := f.compose(work)
	if step := f.Mode.Write(draft); step != nil {
		return step
	}
	if draft.finish(); draft.writesErrors() {
		return first(f.NeedErrorTable(), Log{draft.Batch})
	}
	return Log{draft.Batch}
}

// rest ends a call that has done all it can. It reports a file that is left behind.
func rest(f *Facts) Step {
	if aside := f.setAside(); len(aside) > 0 {
		return Stop{aside[0].Why}
	}
	for _, id := range slices.Sorted(maps.Keys(f.Call.Unread)) {
		if err := f.Call.Unread[id].Err; err != nil {
			return Stop{err}
		}
	}
	return Idle{}
}
