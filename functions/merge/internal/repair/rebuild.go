package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/googleapis/gax-go/v2"

	"github.com/freshet-data/freshet/functions/merge/internal/engine"
	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/parallel"
)

// This file begins, finishes and cancels rebuilds. In between, ordinary batches fill the staging table.

// BeginRebuild starts one, unless the one under way will do.
func BeginRebuild(ctx context.Context, e *engine.Engine, allowLoss bool) error {
	head, err := e.Book.Log.Head(ctx)
	if err != nil || head.Open != nil && head.Open.Kind == ledger.SwapBatch {
		return err // The sweep that follows finishes it.
	}
	checked, err := e.Settle(ctx, ledger.RebuildAction)
	if err == nil {
		err = e.Learn(ctx, checked)
	}
	if err == nil {
		err = checked.Pending.Erasures.Check(e.Source.FileColumns(checked.Pending.Added))
	}
	if err != nil {
		return err
	}
	// One that has dropped the lake table is finished whatever the configuration says.
	phase := checked.Life.Phase
	resume := phase == ledger.Swapping && checked.Target().Stored != nil || phase == ledger.Rebuilding && checked.CheckTarget() == nil
	if !resume {
		if err := checkRebuild(ctx, e, checked, allowLoss, (*lossCheck).aheadOfRebuild); err != nil {
			return err
		}
	}
	// The checks are slow, so they are not repeated when a merge comes first. The swap repeats them.
	_, err = e.Submit(ctx, ledger.RebuildAction, func(f *plan.Facts) (*ledger.Batch, error) {
		batch, running := f.NewBatch(ledger.RebuildBatch), f.State().Rebuild
		switch {
		case f.State().Epoch != checked.State().Epoch || (running == nil) != (checked.State().Rebuild == nil):
			return nil, errors.New("another command has begun or ended a rebuild or an adoption meanwhile; run this one again if it is still wanted")
		case !resume && f.Life.Phase == ledger.Swapping && phase != ledger.Swapping:
			return nil, f.Life.Allows(ledger.CancelAction)
		case !resume:
			batch.After = f.State().Rebuilding(batch, e.Source, e.Source.NewStagingID(), allowLoss)
		case allowLoss && !running.AllowLoss:
			batch.After = batch.After.WithRebuild(func(rebuild *ledger.Rebuild) { rebuild.AllowLoss = true })
		default:
			return nil, nil
		}
		return batch, nil
	})
	return err
}

// CancelRebuild gives up the one under way. A sweep drops its table.
func CancelRebuild(ctx context.Context, e *engine.Engine) error {
	return cancelEpoch(ctx, e, anyEpoch, finding.Error{})
}

const anyEpoch = -1

func cancelEpoch(ctx context.Context, e *engine.Engine, epoch int64, refusal finding.Error) error {
	outcome, err := e.Submit(ctx, ledger.CancelAction, func(f *plan.Facts) (_ *ledger.Batch, err error) {
		if epoch != anyEpoch && f.State().Epoch != epoch {
			return nil, nil
		}
		if f.Shards, err = e.Book.Ledger(f.State().Epoch).ReadAll(ctx); err == nil {
			f.LakeShards, err = e.Book.Ledger(f.State().Lake().Epoch).ReadAll(ctx)
		}
		err = cloud.First(err, e.Answer(ctx, f, plan.ReadTable{ID: e.Source.ErrorsID()}))
		return f.Cancel(refusal), err
	})
	if failure := outcome.State.Failure; failure != nil {
		return fmt.Errorf("the rebuild is still under way, so try again: %s", failure.Message)
	}
	return err
}

// maxSwaps is how often one call tries a swap that fails for a transient cause.
const maxSwaps = 5

// FinishRebuild completes the one under way, if there is one. If the swap would lose something, it gives
// the rebuild up, which would otherwise keep new rows from the lake table.
func FinishRebuild(ctx context.Context, e *engine.Engine) (gaveUp bool, err error) {
	backoff := engine.NewBackoff()
	for swaps := 1; ; swaps++ {
		if state, err := e.Book.State(ctx); err != nil || state.Rebuild == nil {
			return false, err
		}
		f, err := fill(ctx, e)
		switch {
		case err == nil && f.Life.Phase == ledger.Swapping: // Another call was quicker, and this one sees it through.
			return false, e.Drain(ctx, plan.BacklogOnly)
		case err != nil || f.Life.Phase != ledger.Rebuilding || f.Life.Paused:
			return false, err
		}
		if refusal := checkRebuild(ctx, e, f, f.State().Rebuild.AllowLoss, (*lossCheck).atSwap); refusal != nil {
			return giveUp(ctx, e, f.State(), refusal)
		}
		state, err := swap(ctx, e, f.State().Epoch)
		switch {
		case err != nil:
			return false, err
		case state.Failure == nil && state.Epoch != f.State().Epoch: // Another call has ended the rebuild, or begun a new one.
		case state.Failure == nil || state.Rebuild.LakeDropped:
			// This merges what came meanwhile, after trying again a swap that was cut short.
			return false, e.Drain(ctx, plan.BacklogOnly)
		case state.Failure.Cause == ledger.PermanentCause:
			return false, state.Failure.Detail
		case swaps >= maxSwaps:
			return false, fmt.Errorf("the swap failed %d times in a row, and the next call will try again: %s", swaps, state.Failure.Message)
		default:
			if err := gax.Sleep(ctx, backoff.Pause()); err != nil {
				return false, err
			}
		}
	}
}

// fill merges into the staging table every file of one listing, and returns the facts then.
// Files that land later are not waited for, or a steady feed would keep the swap from ever coming.
func fill(ctx context.Context, e *engine.Engine) (*plan.Facts, error) {
	var lacking []landing.File
	for epoch := int64(anyEpoch); ; {
		f, err := e.Observe(ctx)
		if err != nil || f.Life.Phase != ledger.Rebuilding || f.Life.Paused {
			return f, err
		}
		state := f.State()
		if state.Epoch != epoch {
			listing, err := e.ListAll(ctx)
			if err != nil {
				return f, err
			}
			epoch, lacking = state.Epoch, listing.With(landing.Admitted)
		}
		difference, err := e.Book.Ledger(epoch).Compare(ctx, lacking, false)
		if err != nil {
			return f, err
		}
		// Files that wait for their folder go into the new table when that is complete.
		completion, err := e.Landing.Completion(ctx, e.Source, landing.Names(difference.New)...)
		lacking = slices.DeleteFunc(difference.New, func(file landing.File) bool { return completion.Awaited(file.Name) != "" })
		if err != nil || len(lacking) == 0 && !state.Rebuild.NeedsStaging && !state.LacksCompanions(e.Source) {
			return f, err
		}
		if lacking, err = load(ctx, e, epoch, lacking); err != nil {
			return f, err
		}
	}
}

// load screens and merges the files, each in the generation that it has now. It returns those.
func load(ctx context.Context, e *engine.Engine, epoch int64, files []landing.File) ([]landing.File, error) {
	err := parallel.Each(ctx, files, func(ctx context.Context, i int, file landing.File) (err error) {
		files[i].Object, _, err = e.Landing.Stat(ctx, file.Name, 0)
		return err
	})
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(file landing.File) bool { return file.Generation == 0 })
	unscreened, err := e.Unscreened(ctx, epoch, files)
	if err != nil {
		return nil, err
	}
	notes, err := e.Book.Notes(ctx)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(unscreened, func(file landing.File) bool { return engine.TooBig(ctx, notes, file.Object) }) {
		return nil, finding.Error{Code: plan.OversizeFile, Cause: "the rebuild lacks a file that is too big for a function",
			Remedy: finding.Remedy{Text: "finish it with {next}, which has no deadline", Next: finding.NewCommand("sync", e.Source.Name)}}
	}
	unreadable := e.CatchUp(ctx, unscreened)
	return files, cloud.First(e.Drain(ctx, plan.BacklogOnly), unreadable)
}

// giveUp cancels a rebuild that was refused its swap, if the life cycle allows that. It returns the refusal.
func giveUp(ctx context.Context, e *engine.Engine, checked ledger.State, refusal error) (bool, error) {
	if cloud.Transient(refusal) {
		return false, refusal
	}
	f, err := e.Observe(ctx)
	switch {
	case err != nil:
		return false, err
	case f.Life.Phase != ledger.Rebuilding || f.State().Epoch != checked.Epoch:
		return false, nil // Another call has ended the rebuild, perhaps while this one was checking.
	case f.State().Rebuild.AllowLoss != checked.Rebuild.AllowLoss:
		return false, nil // The command that allowed the loss finishes it.
	case f.Life.Allows(ledger.CancelAction) != nil:
		return false, refusal
	}
	why, isFinding := errors.AsType[finding.Error](refusal)
	if !isFinding {
		why.Cause = refusal.Error()
	}
	if err := cancelEpoch(ctx, e, checked.Epoch, why); err != nil {
		return false, err
	}
	return true, givenUp(refusal)
}

func givenUp(why error) error {
	return fmt.Errorf("the rebuild was given up and the table left as it was: %w", why)
}

// CheckRebuilt fails if any call has given up a rebuild since the state was read.
func CheckRebuilt(ctx context.Context, e *engine.Engine, since ledger.State) error {
	state, err := e.Book.State(ctx)
	i := len(state.Discarded) - 1
	switch {
	case err != nil || state.Rebuild != nil || i < 0 || state.Discarded[i].Epoch == 0 || slices.Contains(since.Discarded, state.Discarded[i]):
		return err
	case state.Discarded[i].Refusal.Cause == "":
		return givenUp(cloud.Permanentf("another command has cancelled it"))
	}
	return givenUp(state.Discarded[i].Refusal)
}

// swap logs and runs the swap of the epoch that was checked, and returns the state then. Batches since the check have only added newer files.
func swap(ctx context.Context, e *engine.Engine, epoch int64) (ledger.State, error) {
	outcome, err := e.Submit(ctx, ledger.SwapAction, func(f *plan.Facts) (*ledger.Batch, error) {
		if f.State().Epoch != epoch {
			return nil, nil
		}
		return f.Swap(f.Life.Table), nil
	})
	if _, refused := errors.AsType[finding.Error](err); refused {
		err = nil // Another call has swapped, cancelled or paused meanwhile.
	}
	return outcome.State, err
}
