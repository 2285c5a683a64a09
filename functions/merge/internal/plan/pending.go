package plan

import (
	"slices"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/private"
)

// This file has what every mode does with pending files before it can put them in a batch.

// Usable reads markers and their shards. It returns a step until all that are left can be merged as they are.
func (f *Facts) Usable(keys []string) ([]ledger.Marker, Step) {
	if unknown := missing(f.Markers, keys); len(unknown) > 0 {
		return nil, ReadMarkers{unknown}
	}
	var markers, needless, stale, unsifted []ledger.Marker
	var moves []Move
	var shards []string
	for _, key := range keys {
		if marker := f.Markers[key]; marker != nil {
			markers, shards = append(markers, *marker), append(shards, marker.Shard())
		}
	}
	if step := f.NeedShards(shards...); step != nil {
		return nil, step
	}
	for _, marker := range markers {
		version, _ := f.Shards.Record(marker.Place()).Version(marker.Generation)
		switch isStale := marker.Fingerprint != f.Fingerprint || marker.WideCopy; {
		case f.isDone(marker), f.isLeftOut(marker) && !f.awaitsSettings(marker, version):
			needless = append(needless, marker)
		case f.isLeftOut(marker):
			if marker.Stage != ledger.OnHold {
				moves = append(moves, Move{marker, marker.At(ledger.OnHold)})
			}
		case isStale && marker.Stage == ledger.OnHold:
			moves = append(moves, Move{marker, marker.At(ledger.Returned)})
		case isStale:
			stale = append(stale, marker)
		case marker.Erasures < f.State().Erasures:
			unsifted = append(unsifted, marker)
		case marker.Stage == "" && version.Status == ledger.Held && version.Fingerprint == marker.Fingerprint: // Its batch has ended, and did not get to this.
			moves = append(moves, Move{marker, marker.At(ledger.OnHold)})
		}
	}
	switch failure := f.State().Failure; {
	case len(needless) > 0:
		return nil, Unmark{needless}
	case len(moves) > 0:
		return nil, Refile{moves}
	case len(stale) > 0:
		return nil, Renew{stale}
	case len(unsifted) > 0:
		return nil, Sift{unsifted}
	case failure != nil && failure.Cause == ledger.CopyCause && !f.CopiesChecked:
		return nil, CheckCopies{markers}
	}
	return markers, nil
}

func (f *Facts) isLeftOut(marker ledger.Marker) bool {
	return f.Place(marker.Object).Verdict != landing.Admitted
}

// awaitsSettings reports whether a held file that the source no longer takes is kept, in case that is a mistake.
// Its copies may be all that is left of it. Only exclude gives it up.
func (f *Facts) awaitsSettings(marker ledger.Marker, version ledger.Version) bool {
	isHeld := marker.Stage != ledger.Dropped && (marker.Stage != "" || version.Status == ledger.Held)
	return isHeld && f.Mode.OutlivesFile() && !f.Place(marker.Object).Excluded
}

// Version returns what the ledger says of a file, if it is done.
func (f *Facts) Version(file landing.File) (ledger.Version, bool) {
	return f.Shards.Record(ledger.PlaceOf(file)).Version(file.Generation)
}

// isDone reports whether the ledger accounts for the marker. A file that a mirror has let go can come back.
func (f *Facts) isDone(marker ledger.Marker) bool {
	record := f.Shards.Record(marker.Place())
	version, known := record.Version(marker.Generation)
	return known && (version.Status == ledger.Retracted || version.Status != ledger.Held && version.Replay >= marker.Replay && !record.Deleted)
}

// Unscreened returns the step that screens those of the files which have no marker, unless this call has failed to.
// It reports whether all of them have one.
func (f *Facts) Unscreened(files []Reading) (step Step, ready bool) {
	files = slices.DeleteFunc(slices.Clone(files), func(file Reading) bool { return f.Pending.Has(ledger.MarkerKey(file.File, file.Replay)) })
	ready = len(files) == 0
	files = slices.DeleteFunc(files, func(file Reading) bool {
		_, failed := f.Call.Unread[file.ID()]
		return failed
	})
	if len(files) == 0 {
		return nil, ready
	}
	return Screen{files}, false
}

// Evaluated returns the files with what only BigQuery can work out, or the step that asks it.
func (f *Facts) Evaluated(files []ledger.BatchFile) ([]ledger.BatchFile, Step) {
	always := f.Source.NeedsEvaluating() || len(f.Source.RequiredUnlessDeleted()) > 0
	files = slices.Clone(files)
	var unknown []ledger.Marker
	for i, file := range files {
		if !file.Loads() || !always && file.Doubts == 0 {
			continue
		}
		found, known := f.Call.Evaluated[file.RowsCopy]
		switch {
		case !known:
			unknown = append(unknown, file.Marker)
		case found.TooHeavy != nil:
			return nil, f.setFileAside(file.Marker, found.TooHeavy)
		case found.Partitions != nil:
			files[i].Partitions = *found.Partitions
		}
		if !found.EventTime.IsZero() {
			files[i].EventTime = found.EventTime
		}
	}
	if len(unknown) > 0 {
		return nil, Evaluate{unknown}
	}
	return files, nil
}

// Reviewed refuses the files that cannot be merged whatever the screen found.
func (f *Facts) Reviewed(files []ledger.BatchFile) ([]ledger.BatchFile, Step) {
	byName := map[string][]ledger.Screened{}
	for _, file := range files {
		if file.Fate == ledger.Merged {
			byName[file.Name] = append(byName[file.Name], file.Screened)
		}
	}
	files = slices.Clone(files)
	var unwritten []Refusal
	for i := range files {
		file := &files[i]
		reason, refused := f.refuses(*file, byName[file.Name])
		if !refused && file.Fate == ledger.Merged {
			reason, refused = f.mixesTables(*file, files)
		}
		if refused {
			written, isWritten := f.Refused[file.Key()]
			if !isWritten {
				unwritten = append(unwritten, Refusal{file.Marker, reason})
				continue
			}
			file.Unused, file.Screened, file.Fate = file.CopyNames(), written, ledger.Refused
		}
	}
	if len(unwritten) > 0 {
		return nil, Refuse{unwritten}
	}
	return files, nil
}

// markDismissed finds the files whose error records were dismissed when they were read before.
func (f *Facts) markDismissed(files []ledger.BatchFile) Step {
	var undecided []landing.Object
	for i, file := range files {
		mayBeReadAgain := f.State().Epoch > 0 || f.State().Retractions > 0 || file.Replay > 0 || file.Stage != ""
		if f.Horizon().DropsErrorsOf(file.Uploaded) {
			files[i].Dismissed = file.Rejected > 0
		} else if mayBeReadAgain && file.Rejected > 0 {
			dismissal, known := f.Dismissals[file.ID()]
			if !known {
				undecided = append(undecided, file.Object)
			}
			files[i].Dismissed = dismissal.Covers(file.Screened)
		}
	}
	if len(undecided) > 0 {
		return ReadDismissals{undecided}
	}
	return nil
}

func (f *Facts) refuses(file ledger.BatchFile, sameName []ledger.Screened) (private.Text, bool) {
	if file.Fate != ledger.Merged {
		return private.Text{}, false
	}
	if message, blamed := f.blames(file.Key()); blamed {
		return FailsOnRows(message), true
	}
	return f.Mode.Refuses(Overwrite{file.Screened, f.Shards.Record(file.Place()), f.LakeShards.Record(file.Place()), sameName})
}

// FailsOnRows is the refusal of a file on whose rows a statement has failed, with a message that quotes none of them.
func FailsOnRows(message string) private.Text {
	return private.Sprintf("its rows make the MERGE fail (%s); upload a fixed file, or fix its `where`, `delete_when` or `order_by` and rebuild the source", message)
}
