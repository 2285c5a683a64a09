package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"cloud.google.com/go/storage"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/intake"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
)

// This file screens the files that no event did, and keeps the pending markers fit to merge.

// screen marks files pending. One that cannot be read is noted in the call, and holds up no other.
func (e *Engine) screen(ctx context.Context, call *plan.Call, files []plan.Reading) error {
	notes, err := e.Book.Notes(ctx)
	if err != nil {
		return err
	}
	var mutex sync.Mutex
	return EachFile(files, func(file plan.Reading) error {
		var unread plan.Unread
		switch err := e.read(ctx, file, notes); {
		case errors.Is(err, intake.ErrGone):
			unread.Gone = true
		case errors.Is(err, intake.ErrOversize):
		case err == nil || cloud.Transient(err):
			return err
		default:
			unread.Err = err
		}
		mutex.Lock()
		defer mutex.Unlock()
		call.Unread[file.ID()] = unread
		return nil
	})
}

func (e *Engine) read(ctx context.Context, file plan.Reading, notes []ledger.Note) error {
	if TooBig(ctx, notes, file.Object) {
		return intake.ErrOversize
	}
	if file.Size == 0 { // The ledger does not keep a file's size.
		object, exists, err := e.Landing.Stat(ctx, file.Name, file.Generation)
		if err != nil || !exists {
			return cmp.Or(err, intake.ErrGone)
		}
		file.Object = object
	}
	_, err := e.Take(ctx, file.File, file.Replay)
	return err
}

// TooBig reports whether the call has a deadline that the file is known to pass.
func TooBig(ctx context.Context, notes []ledger.Note, file landing.Object) bool {
	_, limited := ctx.Deadline()
	return limited && noted(notes, ledger.Oversize, file)
}

func noted(notes []ledger.Note, kind ledger.NoteKind, object landing.Object) bool {
	return slices.ContainsFunc(notes, func(n ledger.Note) bool {
		return n.Kind == kind && n.Object.Name == object.Name && n.Object.Generation == object.Generation
	})
}

// renew screens the markers' files again. Where a file has left the bucket, its copy is all that is left of it, and is kept if it will do.
func (e *Engine) renew(ctx context.Context, call *plan.Call, markers []ledger.Marker) error {
	var mutex sync.Mutex
	var again []plan.Reading
	err := EachFile(markers, func(marker ledger.Marker) error {
		if kept, err := e.renewInPlace(ctx, marker); kept || err != nil {
			return err
		}
		mutex.Lock()
		again = append(again, plan.Reading{File: e.Setup.Place(marker.Object), Replay: marker.Replay})
		mutex.Unlock()
		return e.Book.Unmark(ctx, marker)
	})
	if err != nil {
		return err
	}
	if err := e.screen(ctx, call, slices.DeleteFunc(again, func(file plan.Reading) bool { return file.Verdict != landing.Admitted })); err != nil {
		return err
	}
	return EachFile(markers, func(marker ledger.Marker) error {
		if marker.Replay == 0 && call.Unread[marker.ID()].Gone {
			return e.NoteMissed(ctx, marker.Object)
		}
		return nil
	})
}

// renewInPlace reports whether it has renewed the marker without removing it first. That of a held file may be all that leads to it.
func (e *Engine) renewInPlace(ctx context.Context, marker ledger.Marker) (bool, error) {
	if marker.Counted, marker.Outlives = nil, 0; marker.Stage == "" {
		return e.keepCopy(ctx, marker)
	}
	screened, err := e.Screen(ctx, e.Setup.Place(marker.Object))
	if errors.Is(err, intake.ErrGone) {
		return e.keepCopy(ctx, marker)
	} else if err == nil {
		err = e.replaceCopies(ctx, marker, screened)
	}
	if err == nil && (!e.Source.KeepsHeldFiles() || screened.Erased > 0) {
		err = e.Book.DeleteCopies(ctx, ledger.KeptFile(marker.Object))
	}
	return true, err
}

func (e *Engine) keepCopy(ctx context.Context, marker ledger.Marker) (bool, error) {
	if marker.Fingerprint == e.Setup.Fingerprint && !marker.WideCopy || !e.Source.ReadsLike(marker.Fingerprint) {
		return false, nil
	}
	if _, exists, err := e.Landing.Stat(ctx, marker.Name, marker.Generation); err != nil || exists {
		return false, err
	}
	marker.Fingerprint, marker.EventTime, marker.EventTimes = e.Setup.Fingerprint, time.Time{}, nil
	if !marker.WideCopy {
		return true, e.Book.Remark(ctx, marker)
	}
	lean, err := e.MakeLean(ctx, marker.Screened)
	if errors.Is(err, storage.ErrObjectNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, e.replaceCopies(ctx, marker, lean)
}

// replaceCopies rewrites a marker, and deletes the copies that no marker then names.
func (e *Engine) replaceCopies(ctx context.Context, marker ledger.Marker, rewritten ledger.Screened) error {
	unused := marker.CopyNames()
	marker.Screened, marker.Counted = rewritten, nil
	if err := e.Book.Remark(ctx, marker); err != nil {
		return err
	}
	current, _, err := e.Book.Marked(ctx, marker.Key())
	if err != nil {
		return err
	} else if !slices.Equal(current.CopyNames(), rewritten.CopyNames()) { // Another instance has changed the marker first.
		unused = rewritten.CopyNames()
	}
	return e.Book.DeleteCopies(ctx, unused...)
}

// renewLost screens again the files whose copies are gone, and reports whether there were any.
func (e *Engine) renewLost(ctx context.Context, call *plan.Call, markers []ledger.Marker) (bool, error) {
	lost, err := e.withLostCopies(ctx, markers)
	if err != nil || len(lost) == 0 {
		return false, err
	}
	var unchanged []ledger.Marker
	for _, marker := range lost {
		if current, _, err := e.Book.Marked(ctx, marker.Key()); err != nil {
			return false, err
		} else if current.Revision == marker.Revision { // Otherwise another instance has merged or amended it.
			unchanged = append(unchanged, marker)
		}
	}
	return true, e.renew(ctx, call, unchanged)
}

func (e *Engine) withLostCopies(ctx context.Context, markers []ledger.Marker) ([]ledger.Marker, error) {
	lost := map[string]bool{}
	err := answerEach(ctx, markers, lost, ledger.Marker.Key, func(ctx context.Context, marker ledger.Marker) (bool, error) {
		for _, name := range marker.CopyNames() {
			if _, err := e.Book.Copies.Object(name).Attrs(ctx); errors.Is(err, storage.ErrObjectNotExist) {
				return true, nil
			} else if err != nil {
				return false, fmt.Errorf("look up %s: %w", e.Book.Copies.URI(name), err)
			}
		}
		return false, nil
	})
	return slices.DeleteFunc(slices.Clone(markers), func(marker ledger.Marker) bool { return !lost[marker.Key()] }), err
}

// retype is Merge's work, because Ingest may not read the lake table.
func (e *Engine) retype(ctx context.Context, call *plan.Call, stored schema.Schema) error {
	if err := e.retypeAdded(ctx, stored); err != nil {
		return err
	}
	pending, err := e.Book.Pending(ctx)
	if err != nil {
		return err
	}
	return e.renew(ctx, call, pending)
}

func (e *Engine) retypeAdded(ctx context.Context, stored schema.Schema) error {
	_, err := e.Book.UpdateAdded(ctx, func(added *schema.Schema) (changed bool) {
		*added, changed = added.TypedLike(stored, e.Source.RowColumns())
		return changed
	})
	return err
}
