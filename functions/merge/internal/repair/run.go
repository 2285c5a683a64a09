package repair

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/freshet-data/freshet/functions/merge/internal/engine"
	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/parallel"
)

// This file has what the commands share: how one begins, runs and ends.

// maxStarts is how often a reload or a replay starts over.
const maxStarts = 5

// run carries out a reload or a replay. Choose returns nil if there is nothing to repair.
func run(ctx context.Context, e *engine.Engine, action ledger.Action, choose func(*plan.Facts) (*repair, error)) error {
	once := func() error {
		f, err := settle(ctx, e, action)
		if err != nil {
			return err
		}
		r, err := choose(f)
		if err != nil || r == nil {
			return err
		}
		defer r.close(ctx)
		if err := r.look(ctx); err != nil {
			return err
		}
		if err := r.prepare(ctx); err != nil {
			return err
		}
		if err := r.finish(ctx, action); err != nil {
			return err
		}
		return r.markHeld(ctx)
	}
	err := once()
	for starts := 1; errors.Is(err, errStale) && starts < maxStarts; starts++ {
		err = once()
	}
	if err != nil {
		return err
	}
	return e.Drain(ctx, plan.BacklogOnly) // This finishes the repair if one of its jobs has failed.
}

// study reads all that a repair is planned from.
func study(ctx context.Context, e *engine.Engine, f *plan.Facts) (err error) {
	if err = e.Learn(ctx, f); err == nil {
		f.Shards, err = e.Book.Ledger(f.State().Epoch).ReadAll(ctx)
	}
	return err
}

// settle merges what is pending, and returns the facts then. A file that cannot be merged may be the very reason for a repair, and stops none.
func settle(ctx context.Context, e *engine.Engine, action ledger.Action) (*plan.Facts, error) {
	if _, err := e.Settle(ctx, action); err != nil {
		return nil, err
	}
	stuck := e.Drain(ctx, plan.BacklogOnly)
	if cloud.Transient(stuck) {
		return nil, stuck
	}
	f, err := e.Settle(ctx, action)
	if err == nil {
		err = study(ctx, e, f)
	}
	if err != nil {
		return nil, err
	}
	if unready := f.CheckReady(); unready != nil || stuck != nil && (len(f.Target().Changes) > 0 || f.Pending.Orders.Revision != f.State().Retractions) {
		return nil, cmp.Or(stuck, unready)
	}
	return f, e.EnsureErrorTable(ctx, f)
}

// readable sorts files into those that the source still takes and the bucket still has, with their sizes, and the others.
func readable(ctx context.Context, e *engine.Engine, files []landing.File) (present []landing.File, gone []landing.Object, err error) {
	stored := make([]landing.Object, len(files))
	err = parallel.Each(ctx, files, func(ctx context.Context, i int, file landing.File) (err error) {
		if file.Verdict == landing.Admitted {
			stored[i], _, err = e.Landing.Stat(ctx, file.Name, file.Generation)
		}
		return err
	})
	for i, file := range files {
		if stored[i].Generation == 0 {
			gone = append(gone, file.Object)
		} else {
			present = append(present, e.Setup.Place(stored[i]))
		}
	}
	return present, gone, err
}

func closeTrial(ctx context.Context, e *engine.Engine, trial *engine.Trial) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if err := trial.Close(ctx); err != nil {
		e.Env.Log.Warn("scratch tables are left to expire", "error", err.Error())
	}
}
