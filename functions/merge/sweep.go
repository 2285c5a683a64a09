package merge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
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
	// orphanAge is far longer than any function runs, so an older copy without a marker has no owner.
	orphanAge = 24 * time.Hour
	// maxMisplaced bounds the notes that one sweep writes when a prefix is plainly wrong.
	maxMisplaced = 100
)

// sweeper compares the bucket with the ledger, and does whatever no event brings about.
type sweeper struct {
	source    *config.Source
	book      ledger.Book
	bucket    landing.Bucket
	screener  screener
	writer    writer
	planner   planner
	rebuilder rebuilder
}

// extent is how much of the bucket a sweep lists.
type extent int

const (
	recentFolders extent = iota // and one slice of the older ones
	wholeBucket
)

// sweep merges what is new, finishes a rebuild, and cleans up. It returns the cursor for the next sweep.
func (s sweeper) sweep(ctx context.Context, extent extent, cursor string) (string, error) {
	notes, err := s.book.Notes(ctx)
	if err != nil {
		return cursor, err
	}
	state, err := s.book.State(ctx)
	if err != nil {
		return cursor, err
	}
	listings, fault := s.mergeNew(ctx, state, extent, &cursor, notes)
	if fault == nil {
		var givenUp bool
		givenUp, fault = s.rebuilder.finish(ctx)
		if givenUp {
			// What came meanwhile goes to the lake table after all, unless the new settings stop the source.
			state, err = s.book.State(ctx)
			if err == nil {
				_, err = s.mergeNew(ctx, state, wholeBucket, &cursor, notes)
			}
			if cloud.Transient(err) {
				fault = err
			}
		}
	}
	if !cloud.Transient(fault) && len(listings) > 0 {
		fault = cmp.Or(s.cleanUp(ctx, state, listings, notes), fault)
	}
	return cursor, fault
}

// mergeNew lists the bucket and merges what is new. It moves the cursor past what it has covered.
func (s sweeper) mergeNew(ctx context.Context, state ledger.State, extent extent, cursor *string, notes []ledger.Note) (landing.Listings, error) {
	var listings landing.Listings
	var fault error
	// cover screens the new files of some listings, and returns their number.
	cover := func(more ...landing.Listing) (int, error) {
		listings = append(listings, more...)
		files, err := s.screener.unscreened(ctx, state.Epoch, landing.Listings(more).All().With(landing.Admitted))
		if err != nil {
			return 0, err
		}
		files = slices.DeleteFunc(files, func(file landing.File) bool { return tooBig(ctx, notes, file) })
		fault = cmp.Or(fault, s.planner.catchUp(ctx, files))
		return len(files), nil
	}

	var first civil.Date
	now := s.writer.now()
	rotates := extent == recentFolders && s.source.Dated() && !s.source.Mode.Rules().FollowsDeletions
	if rotates {
		first = landing.FirstRecentDay(s.bucket.Config, now)
	}
	recent, _, err := s.bucket.Since(ctx, s.source, first, s.bucket.Config.Today(now).AddDays(1), 0)
	if err == nil {
		_, err = cover(recent...)
	}
	if err != nil {
		return nil, err
	}
	// The older files end where the last of those listings begins, as that runs to the end.
	end := recent[len(recent)-1].Span.From
	for more := rotates && end != ""; more; {
		slice, err := s.bucket.List(ctx, s.source, landing.Span{From: min(*cursor, end), Before: end}, sliceSize)
		if err != nil {
			return nil, err
		}
		found, err := cover(slice)
		if err != nil {
			return nil, err
		}
		*cursor = slice.Span.Before
		if *cursor == end {
			*cursor = ""
		}
		// A slice with new files suggests a backfill, so the sweep goes on to the next.
		more = found > 0 && *cursor != ""
	}
	return listings, cmp.Or(s.planner.drain(ctx, backlogOnly), fault)
}

func (s sweeper) cleanUp(ctx context.Context, state ledger.State, listings landing.Listings, notes []ledger.Note) error {
	controls, err := s.writer.controls(ctx)
	if err != nil {
		return err
	}
	if state.Rebuild != nil { // This sweep may have ended it.
		if state, err = s.book.State(ctx); err != nil {
			return err
		}
	}
	if !controls.IsPaused(s.source.Name) {
		s.writer.refreshSourceTable(ctx, func(ctx context.Context, table sourcetable.Table) error {
			return table.Knowing(state).Refresh(ctx, listings...)
		})
	}
	return errors.Join(s.reviseNotes(ctx, listings, notes), s.planner.discardAbandoned(ctx, listings), s.removeOrphans(ctx), s.rebuilder.dropDiscarded(ctx))
}

// reviseNotes notes misplaced objects that raised no event, and forgets what no longer holds.
func (s sweeper) reviseNotes(ctx context.Context, listings landing.Listings, notes []ledger.Note) error {
	misplaced := map[string]bool{}
	for _, listing := range listings {
		for _, file := range listing.With(landing.Misplaced) {
			misplaced[file.ID()] = true
			if len(misplaced) <= maxMisplaced && !noted(notes, ledger.Misplaced, file.Object) {
				if err := s.screener.intake.Note(ctx, ledger.Misplaced, file.Object, file.Reason); err != nil {
					return err
				}
			}
		}
	}
	return parallel.Each(ctx, notes, func(ctx context.Context, _ int, note ledger.Note) (err error) {
		var outdated bool
		if note.Kind == ledger.Misplaced {
			outdated = listings.Has(note.Object.Name) && !misplaced[note.Object.ID()]
		} else {
			outdated, err = s.outdated(ctx, note)
		}
		if err != nil || !outdated {
			return err
		}
		return s.book.Forget(ctx, note)
	})
}

// outdated reports whether a missed or oversize generation has been merged after all, or no longer matters.
func (s sweeper) outdated(ctx context.Context, note ledger.Note) (bool, error) {
	if note.Kind == ledger.Missed && s.writer.now().Sub(note.At) > keepMissed {
		return true, nil
	}
	if note.Kind == ledger.Oversize {
		if _, exists, err := s.bucket.Stat(ctx, note.Object.Name, note.Object.Generation); err != nil || !exists {
			return !exists, err
		}
	}
	state, err := s.book.State(ctx)
	if err != nil {
		return false, err
	}
	record, err := s.book.Ledger(state.Epoch).Record(ctx, note.Object.Name, s.screener.place(note.Object).Day)
	_, done := record.Version(note.Object.Generation)
	return done, err
}

// removeOrphans deletes the copies of instances that died before they wrote a marker.
func (s sweeper) removeOrphans(ctx context.Context) error {
	copies, err := s.book.Copies.List(ctx, store.Query{Limit: 1000})
	copies = slices.DeleteFunc(copies, func(c store.Entry) bool { return s.writer.now().Sub(c.Created) < orphanAge })
	if err != nil || len(copies) == 0 {
		return err
	}
	pending, err := s.book.Pending(ctx, 0)
	if err != nil {
		return err
	}
	owned := map[string]bool{}
	for _, file := range pending {
		owned[file.RowsCopy], owned[file.RejectsCopy] = true, true
	}
	copies = slices.DeleteFunc(copies, func(c store.Entry) bool { return owned[c.Name] })
	return parallel.Each(ctx, copies, func(ctx context.Context, _ int, c store.Entry) error { return s.book.Copies.Delete(ctx, c.Name, 0) })
}
