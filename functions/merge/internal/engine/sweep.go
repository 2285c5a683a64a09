package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/sourcetable"
	"github.com/freshet-data/freshet/shared/store"
)

const (
	// sliceSize is about how many older objects each scheduled sweep looks at, in rotation.
	sliceSize = 900
	// keepMissed is how long `status` shows a generation that vanished unread.
	keepMissed = 7 * 24 * time.Hour
	// OrphanAge is far longer than any function runs, so an older copy without a marker has no owner.
	OrphanAge = 24 * time.Hour
	// maxMisplaced bounds the notes that one sweep writes when a prefix is plainly wrong.
	maxMisplaced = 100
)

// Sweep compares the bucket with the ledger, and does whatever no event brings about.
type Sweep struct {
	*Engine
	// Cursor is the object name at which the next slice of older files starts.
	Cursor string
	// Listings are what MergeNew has covered.
	Listings landing.Listings

	notes []ledger.Note
}

// Extent is how much of the bucket a sweep lists.
type Extent int

// The extents.
const (
	RecentFolders Extent = iota // and one slice of the older ones
	WholeBucket
)

// MergeNew lists the bucket and merges what is new. It moves the cursor past what it has covered.
func (s *Sweep) MergeNew(ctx context.Context, extent Extent) error {
	state, err := s.Book.State(ctx)
	if err == nil {
		s.notes, err = s.Book.Notes(ctx)
	}
	if err != nil {
		return err
	}
	s.Rereads = state.Rebuild != nil
	var listings landing.Listings
	var unreadable error
	// cover screens the new files of some listings, and returns their number.
	cover := func(more ...landing.Listing) (int, error) {
		listings = append(listings, more...)
		files, err := s.Unscreened(ctx, state.Epoch, landing.Listings(more).All().With(landing.Admitted))
		if err != nil {
			return 0, err
		}
		files = slices.DeleteFunc(files, func(file landing.File) bool { return TooBig(ctx, s.notes, file.Object) })
		unreadable = cloud.First(unreadable, s.CatchUp(ctx, files))
		return len(files), nil
	}

	var first civil.Date
	cfg := s.Env.Config
	rotates := extent == RecentFolders && s.Source.Dated() && !s.Setup.Mode.WatchesDeletions()
	if rotates {
		first = landing.FirstRecentDay(cfg, s.Now())
	}
	recent, _, err := s.Landing.Since(ctx, s.Source, first, cfg.Today(s.Now()).AddDays(1), 0)
	if err == nil {
		_, err = cover(recent...)
	}
	if err != nil {
		return err
	}
	// The older files end where the last of those listings begins, as that runs to the end.
	end := recent[len(recent)-1].Span.From
	for more := rotates && end != ""; more; {
		slice, err := s.Landing.List(ctx, s.Source, landing.Span{From: min(s.Cursor, end), Before: end}, sliceSize)
		if err != nil {
			return err
		}
		found, err := cover(slice)
		if err != nil {
			return err
		}
		if s.Cursor = slice.Span.Before; s.Cursor == end {
			s.Cursor = ""
		}
		// A slice with new files suggests a backfill, so the sweep goes on to the next.
		more = found > 0 && s.Cursor != ""
	}
	s.Listings = listings
	return cloud.First(s.Drain(ctx, plan.BacklogOnly), unreadable)
}

// CleanUp brings the Source table and the notes in line with the listings, and removes what was left behind.
func (s *Sweep) CleanUp(ctx context.Context) error {
	controls, err := s.world.controls(ctx)
	if err != nil {
		return err
	}
	state, err := s.Book.State(ctx)
	if err != nil {
		return err
	}
	if !controls.IsPaused(s.Source.Name) {
		s.refreshSourceTable(ctx, state, func(ctx context.Context, table sourcetable.Table) error { return table.Refresh(ctx, s.Listings...) })
	}
	isOld := func(c store.Entry) bool { return s.Now().Sub(c.Created) >= OrphanAge }
	return errors.Join(s.reviseNotes(ctx, state), s.discardAbandoned(ctx), s.removeOrphans(ctx, isOld, 1000))
}

// reviseNotes notes misplaced objects that raised no event, and forgets what no longer holds.
func (s *Sweep) reviseNotes(ctx context.Context, state ledger.State) error {
	misplaced := map[string]bool{}
	for _, file := range s.Listings.All().With(landing.Misplaced) {
		misplaced[file.ID()] = true
		if len(misplaced) <= maxMisplaced && !noted(s.notes, ledger.Misplaced, file.Object) {
			if err := s.Note(ctx, ledger.Misplaced, file.Object, file.Reason); err != nil {
				return err
			}
		}
	}
	return parallel.Each(ctx, s.notes, func(ctx context.Context, _ int, note ledger.Note) (err error) {
		var outdated bool
		if note.Kind == ledger.Misplaced {
			outdated = s.Listings.Has(note.Object.Name) && !misplaced[note.Object.ID()]
		} else {
			outdated, err = s.outdated(ctx, state, note)
		}
		if err != nil || !outdated {
			return err
		}
		return s.Book.Forget(ctx, note)
	})
}

// outdated reports whether a missed or oversize generation has been merged after all, or no longer matters.
func (s *Sweep) outdated(ctx context.Context, state ledger.State, note ledger.Note) (bool, error) {
	if note.Kind == ledger.Missed && s.Now().Sub(note.At) > keepMissed {
		return true, nil
	}
	if note.Kind == ledger.Oversize {
		if _, exists, err := s.Landing.Stat(ctx, note.Object.Name, note.Object.Generation); err != nil || !exists {
			return !exists, err
		}
	}
	record, err := s.Book.Ledger(state.Epoch).Record(ctx, note.Object.Name, s.Setup.Place(note.Object).Day)
	_, done := record.Version(note.Object.Generation)
	return done, err
}

// discardAbandoned removes the markers of files that were deleted while they waited for their folder.
func (s *Sweep) discardAbandoned(ctx context.Context) error {
	if s.Source.CompleteWhen == "" {
		return nil
	}
	waiting, err := s.Book.Waiting(ctx)
	if err != nil {
		return err
	}
	listed := map[string]bool{}
	for _, file := range s.Listings.All().Files {
		listed[file.Name] = true
	}
	waiting = slices.DeleteFunc(waiting, func(w ledger.Waiting) bool { return w.IsReplay || listed[w.Object] || !s.Listings.Has(w.Object) })
	return EachFile(waiting, func(w ledger.Waiting) error {
		marker, marked, err := s.Book.Marked(ctx, w.Key)
		if err != nil || !marked {
			return err
		}
		completion, err := s.Landing.Completion(ctx, s.Source, w.Object)
		if err != nil || completion.Awaited(w.Object) == "" {
			return err
		}
		if _, exists, err := s.Landing.Stat(ctx, w.Object, 0); err != nil || exists {
			return err
		}
		return s.Book.Unmark(ctx, marker)
	})
}

// removeOrphans deletes the copies of instances that died before they wrote a marker. It looks at so many copies, or at all for zero.
func (e *Engine) removeOrphans(ctx context.Context, isMeant func(store.Entry) bool, limit int) error {
	copies, err := e.Book.Copies.List(ctx, store.Query{Limit: limit})
	copies = slices.DeleteFunc(copies, func(c store.Entry) bool { return !isMeant(c) })
	if err != nil || len(copies) == 0 {
		return err
	}
	pending, err := e.Book.Pending(ctx)
	if err != nil {
		return err
	}
	owned := map[string]bool{}
	for _, marker := range pending {
		owned[marker.RowsCopy], owned[marker.RejectsCopy], owned[ledger.KeptFile(marker.Object)] = true, true, true
	}
	copies = slices.DeleteFunc(copies, func(c store.Entry) bool { return owned[c.Name] })
	return parallel.Each(ctx, copies, func(ctx context.Context, _ int, c store.Entry) error { return e.Book.DeleteCopies(ctx, c.Name) })
}
