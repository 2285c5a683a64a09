package engine

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/intake"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
)

// This file takes in the files that a listing has shown and no event has announced.

// Unscreened returns the files that are neither done nor pending, newest first.
func (e *Engine) Unscreened(ctx context.Context, epoch int64, files []landing.File) ([]landing.File, error) {
	marked, err := e.Book.MarkedIDs(ctx)
	if err != nil {
		return nil, err
	}
	difference, err := e.Book.Ledger(epoch).Compare(ctx, files, false)
	// A held file has no marker if only a trial has held it, or a rebuild that was given up has taken it.
	files = slices.DeleteFunc(slices.Concat(difference.Held, difference.New), func(file landing.File) bool { return marked[file.ID()] })
	slices.Reverse(files)
	slices.SortStableFunc(files, func(a, b landing.File) int { return b.Day.Compare(a.Day) })
	return files, err
}

// CatchUp screens such files and merges as it goes, so that an interruption loses little. It leaves the last
// chunk pending. A stopped source still has its files screened, so that they are safe from being
// overwritten. A file that cannot be read holds up no other: its error is returned at the end.
func (e *Engine) CatchUp(ctx context.Context, files []landing.File) error {
	files, err := e.passOver(ctx, files)
	if err != nil {
		return err
	}
	var mutex sync.Mutex
	var unreadable error
	done := 0
	for chunk := range slices.Chunk(files, plan.ScreenChunk) {
		unreadable = cloud.First(unreadable, EachFile(chunk, func(file landing.File) error {
			err := e.takeListed(ctx, file)
			mutex.Lock()
			defer mutex.Unlock()
			if done++; e.Progress != nil {
				e.Progress(done, len(files))
			}
			return err
		}))
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if done < len(files) {
			if err := e.Drain(ctx, plan.PartOfBacklog); cloud.Transient(err) {
				return err
			}
		}
	}
	return unreadable
}

// takeListed notes a file that has since vanished. One that is too big has been noted by then.
func (e *Engine) takeListed(ctx context.Context, file landing.File) error {
	switch _, err := e.Take(ctx, file, 0); {
	case errors.Is(err, intake.ErrGone):
		return e.NoteMissed(ctx, file.Object)
	case errors.Is(err, intake.ErrOversize):
		return nil
	default:
		return err
	}
}

// passOver records without reading them the files that cannot bear on the table any more. It returns the others.
func (e *Engine) passOver(ctx context.Context, files []landing.File) ([]landing.File, error) {
	if len(files) == 0 || !e.Setup.Mode.SkipsOlder() {
		return files, nil
	}
	if err := e.Drain(ctx, plan.BacklogOnly); cloud.Transient(err) { // The planner finds the newest files itself.
		return nil, err
	}
	state, err := e.Book.State(ctx)
	if err == nil {
		files, err = e.Unscreened(ctx, state.Epoch, files)
	}
	if err != nil {
		return nil, err
	}
	isOlder := func(file landing.File) bool { return state.Outdates(file.Placement) }
	older := slices.DeleteFunc(slices.Clone(files), func(file landing.File) bool { return !isOlder(file) })
	for chunk := range slices.Chunk(older, plan.MaxBatchFiles) {
		_, err := e.Submit(ctx, ledger.MergeAction, func(f *plan.Facts) (*ledger.Batch, error) {
			var shards plan.ReadShards
			for _, file := range chunk {
				shards.Names = append(shards.Names, file.Shard())
			}
			if err := e.Answer(ctx, f, shards); err != nil {
				return nil, err
			}
			return f.PassOver(chunk), nil
		})
		if cloud.Transient(err) { // A source that is paused or stopped leaves them to a later sweep.
			return nil, err
		}
	}
	return slices.DeleteFunc(files, isOlder), nil
}
