package merge

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"cloud.google.com/go/storage"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/intake"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/schema"
)

// screener screens the files that no event did, and keeps the pending markers fit to merge.
type screener struct {
	source *config.Source
	book   ledger.Book
	bucket landing.Bucket
	intake intake.Intake
	log    *slog.Logger
}

// eachFile works on a few files at a time, and returns the first error. A file that fails holds up no other.
func eachFile[T any](files []T, work func(T) error) error {
	return cmp.Or(parallel.Map(parallel.Files, files, work)...)
}

// place returns the object with what its name says.
func (s screener) place(object landing.Object) landing.File {
	return landing.File{Object: object, Placement: landing.Place(s.bucket.Config, s.source, object.Name)}
}

// unscreened returns the files that are neither done nor pending, newest first.
func (s screener) unscreened(ctx context.Context, epoch int64, files []landing.File) ([]landing.File, error) {
	markers, err := s.book.Markers(ctx, 0)
	if err != nil {
		return nil, err
	}
	difference, err := s.book.Ledger(epoch).Compare(ctx, files, false)
	files = slices.DeleteFunc(difference.New, func(file landing.File) bool {
		_, marked := slices.BinarySearch(markers, ledger.MarkerOf(file))
		return marked
	})
	slices.Reverse(files)
	slices.SortStableFunc(files, func(a, b landing.File) int { return b.Day.Compare(a.Day) })
	return files, err
}

// tooBig reports whether the call has a deadline that the file is known to pass.
func tooBig(ctx context.Context, notes []ledger.Note, file landing.File) bool {
	_, limited := ctx.Deadline()
	return limited && noted(notes, ledger.Oversize, file.Object)
}

func noted(notes []ledger.Note, kind ledger.NoteKind, object landing.Object) bool {
	return slices.ContainsFunc(notes, func(n ledger.Note) bool {
		return n.Kind == kind && n.Object.Name == object.Name && n.Object.Generation == object.Generation
	})
}

// take screens a file that a listing showed. One that has since vanished or is too big gets a note instead.
func (s screener) take(ctx context.Context, file landing.File, replay int) error {
	switch _, err := s.intake.Take(ctx, file, replay); {
	case errors.Is(err, intake.ErrGone):
		return s.intake.NoteMissed(ctx, file.Object)
	case errors.Is(err, intake.ErrOversize):
		return nil
	default:
		return err
	}
}

// takeAll screens those of the files that are neither done nor pending. It reports false if one is too big,
// and returns errReplan if one has gone.
func (s screener) takeAll(ctx context.Context, epoch int64, files []landing.File) (bool, error) {
	files, err := s.unscreened(ctx, epoch, files)
	if err != nil || len(files) == 0 {
		return true, err
	}
	notes, err := s.book.Notes(ctx)
	if err != nil || slices.ContainsFunc(files, func(file landing.File) bool { return tooBig(ctx, notes, file) }) {
		return false, err
	}
	var oversize atomic.Bool
	err = eachFile(files, func(file landing.File) error {
		_, err := s.intake.Take(ctx, file, 0)
		if errors.Is(err, intake.ErrOversize) {
			oversize.Store(true)
			return nil
		} else if errors.Is(err, intake.ErrGone) {
			return errReplan
		}
		return err
	})
	return !oversize.Load(), err
}

// discardStale removes the markers that are done, and screens again those whose copies will not do.
// It returns errReplan if it found any.
func (s screener) discardStale(ctx context.Context, state ledger.State, work *workload) error {
	stale, current := make([]staleMarker, len(work.files)), s.source.Fingerprint()
	err := parallel.Each(ctx, work.files, func(ctx context.Context, i int, file ledger.Screened) (err error) {
		stale[i].file = file
		stale[i].fix, err = s.fixFor(ctx, state, work, file, current)
		return err
	})
	stale = slices.DeleteFunc(stale, func(marker staleMarker) bool { return marker.fix == nil })
	if err != nil || len(stale) == 0 {
		return err
	}
	return cmp.Or(eachFile(stale, func(marker staleMarker) error { return marker.fix(ctx, marker.file) }), errReplan)
}

type staleMarker struct {
	file ledger.Screened
	fix  markerFix
}

type markerFix func(context.Context, ledger.Screened) error

// fixFor returns nil for a marker that can be merged as it is, under the current fingerprint.
func (s screener) fixFor(ctx context.Context, state ledger.State, work *workload, file ledger.Screened, current string) (markerFix, error) {
	if work.done(file) {
		return s.unmark, nil
	}
	if _, known := work.record(file).Version(file.Generation); file.Partial && !known {
		// A replay's rows alone must not pass for the whole file, in a ledger that began after the replay.
		_, exists, err := s.bucket.Stat(ctx, file.Name, file.Generation)
		if err != nil || exists || state.Rebuild != nil {
			return s.replaceByWholeFile, err
		}
	}
	if file.Fingerprint != current {
		return s.screenAgain, nil
	}
	if file.RowsCopy != "" && !file.Lean {
		return s.makeLean, nil
	}
	if state.Failure != nil && state.Failure.Cause == ledger.CopyCause {
		if lost, err := lostCopy(ctx, s.book, file); lost || err != nil {
			return s.screenAgain, err
		}
	}
	return nil, nil
}

func (s screener) unmark(ctx context.Context, file ledger.Screened) error {
	return s.book.Unmark(ctx, []ledger.Screened{file})
}

func (s screener) replaceByWholeFile(ctx context.Context, partial ledger.Screened) error {
	if err := s.unmark(ctx, partial); err != nil {
		return err
	}
	object, exists, err := s.bucket.Stat(ctx, partial.Name, partial.Generation)
	if file := s.place(object); exists && file.Verdict == landing.Admitted {
		return s.take(ctx, file, partial.Replay)
	}
	return err
}

func (s screener) screenAgain(ctx context.Context, stale ledger.Screened) error {
	if current := s.source.Fingerprint(); stale.Fingerprint != current && s.source.ReadsLike(stale.Fingerprint) {
		_, exists, err := s.bucket.Stat(ctx, stale.Name, stale.Generation)
		if err != nil {
			return err
		}
		if !exists { // The copy is all that is left of the file.
			stale.Fingerprint, stale.EventTime, stale.EventTimes = current, time.Time{}, nil
			return s.book.Remark(ctx, stale)
		}
	}
	if err := s.unmark(ctx, stale); err != nil {
		return err
	}
	file := s.place(stale.Object)
	if stale.Partial || file.Verdict != landing.Admitted {
		return nil
	}
	return s.take(ctx, file, stale.Replay)
}

// makeLean rewrites a copy of the first release, whose file has left the bucket.
func (s screener) makeLean(ctx context.Context, file ledger.Screened) error {
	lean, err := s.intake.MakeLean(ctx, file)
	if errors.Is(err, storage.ErrObjectNotExist) {
		err = cmp.Or(s.replaceLostCopies(ctx, []ledger.Screened{file}), err)
	} else if err == nil {
		_, err = s.replaceCopies(ctx, file, lean)
	}
	return err
}

// replaceCopies rewrites a file's marker, and deletes the copies that no marker then names.
// It returns errReplan if another instance has changed the marker first.
func (s screener) replaceCopies(ctx context.Context, file, rewritten ledger.Screened) (ledger.Screened, error) {
	if err := s.book.Remark(ctx, rewritten); err != nil {
		return file, err
	}
	current, found, err := s.book.Marked(ctx, file.Marker())
	switch {
	case err != nil:
		return file, err
	case !found || !slices.Equal(current.CopyNames(), rewritten.CopyNames()):
		return file, cmp.Or(s.book.DeleteCopies(ctx, rewritten), errReplan)
	}
	return current, s.book.DeleteCopies(ctx, file)
}

// replaceLostCopies screens again the files whose copies are gone. It returns errReplan if there were any.
func (s screener) replaceLostCopies(ctx context.Context, files []ledger.Screened) error {
	var replaced atomic.Bool
	err := eachFile(files, func(file ledger.Screened) error {
		if lost, err := lostCopy(ctx, s.book, file); err != nil || !lost {
			return err
		}
		replaced.Store(true)
		if current, _, err := s.book.Marked(ctx, file.Marker()); err != nil || current.MarkerGeneration != file.MarkerGeneration {
			return err // Another instance has merged or amended it.
		}
		return s.screenAgain(ctx, file)
	})
	if err == nil && replaced.Load() {
		return errReplan
	}
	return err
}

// retypeAdded gives added fields the types of the table's columns, and screens the pending files under those.
// Ingest cannot do so itself, as it may not read the lake table.
func (s screener) retypeAdded(ctx context.Context, stored schema.Schema) error {
	_, err := s.book.UpdateAdded(ctx, func(added *schema.Schema) (changed bool) {
		*added, changed = added.TypedLike(stored, s.source.RowColumns())
		return changed
	})
	if err != nil {
		return err
	}
	pending, err := s.book.Pending(ctx, 0)
	if err != nil {
		return err
	}
	return eachFile(pending, func(file ledger.Screened) error { return s.screenAgain(ctx, file) })
}

// review refuses the files that cannot be merged, and marks those whose error records were dismissed.
func (s screener) review(ctx context.Context, state ledger.State, work *workload) error {
	before := *work
	before.files = slices.Clone(work.files)
	return parallel.Each(ctx, before.files, func(ctx context.Context, i int, file ledger.Screened) (err error) {
		if reason, refused := before.unmergeable(s.source, state, file); refused {
			s.log.Error("file refused", "object", file.Name, "generation", file.Generation, "reason", reason)
			file.VoidCopies = file.CopyNames()
			file, err = s.intake.Refuse(ctx, file, reason)
		}
		if mayBeReadAgain := state.Epoch > 0 || file.Replay > 0; err == nil && mayBeReadAgain && file.Rejected > 0 {
			var dismissal ledger.Dismissal
			dismissal, err = s.book.Dismissal(ctx, file.Object)
			file.Dismissed = dismissal.Covers(file)
		}
		version, _ := work.record(file).Version(file.Generation)
		file.Refilled = version.Reload == ledger.Refill
		work.files[i] = file
		return err
	})
}
