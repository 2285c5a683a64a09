package merge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/intake"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/sourcetable"
	"github.com/freshet-data/freshet/shared/store"
)

const (
	// sliceSize is about how many older objects each scheduled sweep looks at, in rotation.
	sliceSize = 900
	// takeSize is how many files are screened between batches.
	takeSize = 500
	// keepMissed is how long `status` shows a generation that vanished unread.
	keepMissed = 7 * 24 * time.Hour
	// orphanAge is far longer than any function runs, so an older copy without a marker has no owner.
	orphanAge = 24 * time.Hour
	// maxMisplaced bounds the notes that one sweep writes when a prefix is plainly wrong.
	maxMisplaced = 100
)

// Sweep merges what no event announced, in the recent folders and one slice of the older ones.
func (m *Merger) Sweep(ctx context.Context) error { return m.sweep(ctx, false) }

// Sync merges whatever in the bucket is not yet merged.
func (m *Merger) Sync(ctx context.Context) error { return m.sweep(ctx, true) }

func (m *Merger) sweep(ctx context.Context, everything bool) error {
	m.thorough = true
	started := m.Env.Now().UTC()
	health, err := m.Book.Health(ctx)
	if err != nil {
		return m.record(ctx, err, nil)
	}
	notes, err := m.Book.Notes(ctx)
	if err != nil {
		return m.record(ctx, err, nil)
	}
	listings, fault := m.survey(ctx, everything, &health.Cursor, notes)
	if errors.Is(fault, errSwapRefused) {
		if err := m.cancel(ctx); err != nil {
			return m.record(ctx, err, nil)
		}
		// What came meanwhile goes to the lake table after all, unless the new settings stop the source.
		if _, err := m.survey(ctx, true, &health.Cursor, notes); cloud.Transient(err) {
			fault = err
		}
	}
	if !cloud.Transient(fault) && len(listings) > 0 {
		if err := m.keepHouse(ctx, listings, notes); err != nil {
			fault = err
		}
	}
	return m.record(ctx, fault, func(h *ledger.Health) { h.SweptAt, h.Cursor = started, health.Cursor })
}

// survey lists the bucket and merges what is new. It moves the cursor past what it has covered.
func (m *Merger) survey(ctx context.Context, everything bool, cursor *string, notes []ledger.Note) ([]landing.Listing, error) {
	state, err := m.Book.State(ctx)
	if err != nil {
		return nil, err
	}
	recent := landing.Recent(m.Env.Config, m.Source, m.Env.Now())
	if everything || m.Source.Mode == config.Mirror {
		recent = landing.Span{}
	}
	listing, err := m.Landing.List(ctx, m.Source, recent, 0)
	if err != nil {
		return nil, err
	}
	listings := []landing.Listing{listing}
	_, fault := m.catchUp(ctx, state, listing, notes)
	for more := recent.From != ""; more; {
		listing, err = m.Landing.List(ctx, m.Source, landing.Span{From: min(*cursor, recent.From), Before: recent.From}, sliceSize)
		if err != nil {
			return nil, err
		}
		listings = append(listings, listing)
		*cursor = listing.Span.Before
		if *cursor == recent.From {
			*cursor = ""
		}
		found, err := m.catchUp(ctx, state, listing, notes)
		// A slice with new files suggests a backfill, so the sweep goes on to the next.
		fault, more = cmp.Or(fault, err), found > 0 && *cursor != ""
	}
	return listings, cmp.Or(m.drain(ctx), fault)
}

// unscreened returns the listed files that are neither done nor pending, newest first.
func (m *Merger) unscreened(ctx context.Context, state ledger.State, listing landing.Listing) ([]landing.File, error) {
	markers, err := m.Book.Markers(ctx, 0)
	if err != nil {
		return nil, err
	}
	difference, err := m.Book.Ledger(state.Epoch).Compare(ctx, listing.With(landing.Admitted), false)
	files := slices.DeleteFunc(difference.New, func(file landing.File) bool {
		_, marked := slices.BinarySearch(markers, ledger.MarkerOf(file))
		return marked
	})
	slices.Reverse(files)
	return files, err
}

// catchUp screens a listing's new files, merging as it goes so that an interruption loses little.
// A stopped source still has its files screened, so that they are safe from being overwritten, and a
// file that cannot be read holds up no other: the first such fault is returned at the end.
func (m *Merger) catchUp(ctx context.Context, state ledger.State, listing landing.Listing, notes []ledger.Note) (int, error) {
	files, err := m.unscreened(ctx, state, listing)
	if err != nil {
		return 0, err
	}
	if _, limited := ctx.Deadline(); limited {
		files = slices.DeleteFunc(files, func(file landing.File) bool { return noted(notes, ledger.Oversize, file.Object) })
	}
	var mutex sync.Mutex
	var fault error
	done := 0
	for chunk := range slices.Chunk(files, takeSize) {
		err := inParallel(ctx, chunk, func(ctx context.Context, file landing.File) error {
			err := m.take(ctx, file, 0)
			mutex.Lock()
			defer mutex.Unlock()
			done++
			if m.Progress != nil {
				m.Progress(done, len(files))
			}
			return err
		})
		fault = cmp.Or(fault, err)
		if ctx.Err() != nil {
			return 0, ctx.Err()
		}
		if done < len(files) {
			if err := m.drainFiles(ctx); cloud.Transient(err) {
				return 0, err
			}
		}
	}
	return len(files), fault
}

// drainFiles merges what is pending, without going on to finish a rebuild.
func (m *Merger) drainFiles(ctx context.Context) error {
	between := *m
	between.thorough = false
	return between.drain(ctx)
}

// take screens a file that a listing showed. One that has since vanished or is too big gets a note instead.
func (m *Merger) take(ctx context.Context, file landing.File, replay int) error {
	switch _, err := m.Take(ctx, file, replay); {
	case errors.Is(err, intake.ErrGone):
		return m.NoteMissed(ctx, file.Object)
	case errors.Is(err, intake.ErrOversize):
		return nil
	default:
		return err
	}
}

// inParallel screens a few files at a time. A file that fails does not hold up the others.
func inParallel[T any](ctx context.Context, files []T, screen func(context.Context, T) error) error {
	var group errgroup.Group
	group.SetLimit(4)
	for _, file := range files {
		group.Go(func() error { return screen(ctx, file) })
	}
	return group.Wait()
}

func noted(notes []ledger.Note, kind ledger.NoteKind, object landing.Object) bool {
	return slices.ContainsFunc(notes, func(n ledger.Note) bool {
		return n.Kind == kind && n.Object.Name == object.Name && n.Object.Generation == object.Generation
	})
}

func (m *Merger) keepHouse(ctx context.Context, listings []landing.Listing, notes []ledger.Note) error {
	controls, err := ledger.ReadControls(ctx, m.Env)
	if err != nil {
		return err
	}
	if !controls.IsPaused(m.Source.Name) {
		m.refreshSourceTable(ctx, func(ctx context.Context, table sourcetable.Table) error { return table.Refresh(ctx, listings...) })
	}
	return errors.Join(m.reviseNotes(ctx, listings, notes), m.removeOrphans(ctx))
}

// reviseNotes notes misplaced objects that raised no event, and forgets what no longer holds.
func (m *Merger) reviseNotes(ctx context.Context, listings []landing.Listing, notes []ledger.Note) error {
	misplaced := map[string]bool{}
	for _, listing := range listings {
		for _, file := range listing.With(landing.Misplaced) {
			misplaced[file.ID()] = true
			if len(misplaced) <= maxMisplaced && !noted(notes, ledger.Misplaced, file.Object) {
				if err := m.Note(ctx, ledger.Misplaced, file.Object, file.Reason); err != nil {
					return err
				}
			}
		}
	}
	return parallel.Each(ctx, notes, func(ctx context.Context, _ int, note ledger.Note) (err error) {
		var outdated bool
		if note.Kind == ledger.Misplaced {
			listed := slices.ContainsFunc(listings, func(l landing.Listing) bool { return l.Span.Has(note.Object.Name) })
			outdated = listed && !misplaced[note.Object.ID()]
		} else if outdated, err = m.outdated(ctx, note); err != nil {
			return err
		}
		if outdated {
			return m.Book.Forget(ctx, note)
		}
		return nil
	})
}

// outdated reports whether a missed or oversize generation has been merged after all, or no longer matters.
func (m *Merger) outdated(ctx context.Context, note ledger.Note) (bool, error) {
	if note.Kind == ledger.Missed && m.Env.Now().Sub(note.At) > keepMissed {
		return true, nil
	}
	if note.Kind == ledger.Oversize {
		if _, exists, err := m.Landing.Stat(ctx, note.Object.Name, note.Object.Generation); err != nil || !exists {
			return !exists, err
		}
	}
	state, err := m.Book.State(ctx)
	if err != nil {
		return false, err
	}
	record, err := m.Book.Ledger(state.Epoch).Record(ctx, note.Object.Name, landing.Place(m.Env.Config, m.Source, note.Object.Name).Day)
	_, done := record.Version(note.Object.Generation)
	return done, err
}

// removeOrphans deletes the copies of instances that died before they wrote a marker.
func (m *Merger) removeOrphans(ctx context.Context) error {
	copies, err := m.Book.Copies.List(ctx, store.Query{Limit: 1000})
	copies = slices.DeleteFunc(copies, func(c store.Entry) bool { return m.Env.Now().Sub(c.Created) < orphanAge })
	if err != nil || len(copies) == 0 {
		return err
	}
	pending, err := m.Book.Pending(ctx, 0)
	if err != nil {
		return err
	}
	owned := map[string]bool{}
	for _, file := range pending {
		owned[file.RowsCopy], owned[file.RejectsCopy] = true, true
	}
	copies = slices.DeleteFunc(copies, func(c store.Entry) bool { return owned[c.Name] })
	return parallel.Each(ctx, copies, func(ctx context.Context, _ int, c store.Entry) error { return m.Book.Copies.Delete(ctx, c.Name, 0) })
}
