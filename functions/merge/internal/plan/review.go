package plan

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/functions/merge/internal/hold"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
)

// This file holds files, and looks at the held ones again, for the modes that merge each file as it comes.

// precedents is how many of the older pending files are judged before a batch that cannot take them all.
const precedents = 4 * hold.UsualDeliveries

// deliveries groups the files that have rows, in order of day. With complete_when, the new ones of a folder are one.
func (f *Facts) deliveries(files []ledger.BatchFile) (all []Delivery, step Step) {
	files = slices.DeleteFunc(slices.Clone(files), func(file ledger.BatchFile) bool { return !file.Loads() })
	var watched []string
	for _, file := range files {
		if f.mindsDeletion(file) {
			watched = append(watched, file.Name)
		}
	}
	if step := f.NeedLive(watched...); step != nil {
		return nil, step
	}
	slices.SortFunc(files, func(a, b ledger.BatchFile) int { return cmp.Or(a.Day.Compare(b.Day), a.Compare(b.Object)) })
	index := map[string]int{}
	for _, file := range files {
		name, group := file.Name, file.ID()
		if f.Source.CompleteWhen != "" {
			name, _ = path.Split(file.Name)
			group = fmt.Sprint(name, file.Day, f.hasPassed(file), f.hasLeft(file) && isHeldFor(file.Marker, config.RewrittenFolder))
		}
		if _, found := index[group]; !found {
			index[group], all = len(all), append(all, Delivery{Name: file.Name, Day: file.Day})
		} else {
			all[index[group]].Name = name
		}
		d := &all[index[group]]
		d.Files, d.Arrived = append(d.Files, file), file.Uploaded
	}
	return all, nil
}

// mindsDeletion reports whether the file is held, and its hold depends on whether it is still in the bucket.
func (f *Facts) mindsDeletion(file ledger.BatchFile) bool {
	return slices.ContainsFunc(file.Holds, func(h ledger.Hold) bool {
		return !f.Mode.OutlivesFile() || slices.Contains([]config.Safeguard{config.FutureDay, config.RepeatedFile, config.RewrittenFolder}, h.Kind)
	})
}

// hasLeft reports whether such a file has been deleted, and not overwritten.
func (f *Facts) hasLeft(file ledger.BatchFile) bool {
	return f.Mode.OutlivesFile() && f.mindsDeletion(file) && f.Live[file.Name] == 0
}

// judge gives the work's doubtful files the fate Held.
func (f *Facts) judge(work *Work) Step {
	older, step := f.precedents(work.Files)
	if step != nil {
		return step
	}
	judge, inWork := f.NewJudge(), map[string]*ledger.BatchFile{}
	for i, file := range work.Files {
		inWork[file.Key()] = &work.Files[i]
	}
	deliveries, step := f.deliveries(slices.Concat(older, work.Files))
	if step != nil {
		return step
	}
	work.Lessons, work.Blank = NewLessons(), map[string][]string{}
	for _, d := range deliveries {
		verdict := judge.Hear(d)
		if inWork[d.Files[0].Key()] == nil {
			continue
		} else if len(verdict.Holds) == 0 {
			f.Learn(work.Lessons, d)
			work.Blank[d.Files[len(d.Files)-1].ID()] = verdict.Blank
			continue
		}
		work.Held = append(work.Held, verdict.Holds...)
		for _, file := range d.Files {
			if inWork[file.Key()] != nil {
				*inWork[file.Key()] = f.Held(file, verdict.Holds)
			}
		}
	}
	return judge.Question()
}

// Held returns the file with that fate.
func (f *Facts) Held(file ledger.BatchFile, holds []ledger.Hold) ledger.BatchFile {
	file.Fate, file.Holds, file.Counted = ledger.Held, holds, f.counted(file.Marker)
	return file
}

// precedents returns the pending files that come just before the oldest of a batch, so that where a batch ends changes no verdict.
func (f *Facts) precedents(files []ledger.BatchFile) ([]ledger.BatchFile, Step) {
	last := slices.MaxFunc(files, func(a, b ledger.BatchFile) int { return strings.Compare(a.Key(), b.Key()) }).Key()
	var keys []string
	for _, each := range f.Pending.Waiting {
		if each.Key > last && len(keys) < precedents && f.Source.Dated() && (f.Completion == nil || f.Completion.Awaited(each.Object) == "") {
			keys = append(keys, each.Key)
		}
	}
	return f.usableFiles(keys)
}

// HeldMarkers returns the markers that are on hold, once all can be judged as they are.
func (f *Facts) HeldMarkers() ([]ledger.Marker, Step) {
	if f.OnHold == nil {
		return nil, ListHeld{}
	}
	var keys []string
	for _, each := range *f.OnHold {
		keys = append(keys, each.Key)
	}
	markers, step := f.Usable(keys)
	return slices.DeleteFunc(markers, f.isLeftOut), step
}

// review lifts the holds that no longer apply, and brings the state's sum of them up to date. Every sweep and command does so.
// A trigger message does only if the settings or another generation may have changed a verdict.
func (f *Facts) review() Step {
	stored := f.State().Holds
	if f.Call.Goal != BacklogOnly && (len(stored.List) == 0 || stored.Settings == f.Settings) {
		return nil
	}
	markers, step := f.HeldMarkers()
	if step != nil {
		return step
	}
	var files []ledger.BatchFile
	var moves []Move
	for _, marker := range markers {
		if _, known := f.Shards.Record(marker.Place()).Version(marker.Generation); !known { // It was held for another table.
			moves = append(moves, Move{marker, marker.At(ledger.Returned)})
		} else if len(marker.Holds) > 0 && marker.Holds[0].Delivery != "" {
			continue
		} else if marker.Rows == 0 && marker.Erased > 0 { // Nothing is left to hold.
			moves = append(moves, Move{marker, marker.At(ledger.Lifted)})
		} else {
			files = append(files, marker.InBatch())
		}
	}
	holds := ledger.Holds{List: slices.DeleteFunc(slices.Clone(stored.List), func(h ledger.Hold) bool { return h.Delivery == "" })}
	deliveries, step := f.deliveries(files)
	if step != nil {
		return step
	}
	judge := f.NewJudge()
	for _, d := range deliveries {
		verdict := judge.Hear(d)
		holds = holds.With(verdict.Holds...)
		for _, file := range d.Files {
			if next := judge.next(file, d, verdict.Holds); !Unmoved(file.Marker, next) {
				moves = append(moves, Move{file.Marker, next})
			}
		}
	}
	if step := judge.Question(); step != nil || len(moves) > 0 {
		return first(step, Refile{moves})
	}
	if len(holds.List) > 0 {
		holds.Settings = f.Settings
	}
	if holds.Settings == stored.Settings && slices.EqualFunc(holds.List, stored.List, ledger.Hold.Equal) {
		return nil
	}
	batch := f.NewBatch(ledger.SchemaBatch)
	batch.After.Holds = holds
	return Log{batch}
}

// Unmoved reports whether a held marker would be written as it is.
func Unmoved(from, to ledger.Marker) bool {
	return from.Stage == to.Stage && from.Outlives == to.Outlives && (from.Counted == nil) == (to.Counted == nil) && slices.EqualFunc(from.Holds, to.Holds, ledger.Hold.Equal)
}

// next returns the marker of a delivery's held file as it should be, now that the delivery has these holds.
func (j *Judge) next(file ledger.BatchFile, d Delivery, holds []ledger.Hold) ledger.Marker {
	marker := file.Marker
	if marker.Holds, marker.Counted = holds, j.counted(marker); len(holds) == 0 {
		return marker.At(ledger.Lifted)
	}
	// A mirror has no rows of a file that is gone, and another file has those of a repeat.
	isGone := j.mindsDeletion(file) && j.Live[marker.Name] != marker.Generation
	if isGone && (!j.Mode.OutlivesFile() || isHeldFor(marker, config.RepeatedFile) && j.hasTwin(file, d.Files)) {
		return marker.At(ledger.Dropped)
	}
	newer, _ := j.Shards.Record(marker.Place()).Current()
	if newer.Status != ledger.Merged || newer.Rows == 0 || newer.Object(marker.Name).Compare(marker.Object) < 0 || marker.Outlives == newer.Generation {
		return marker
	}
	// The file was corrected. With a key, that ends the hold only if none of its rows would stand.
	switch standing, asked := j.Standing[marker.Key()]; {
	case len(j.Source.Key) == 0 || asked && standing == 0:
		return marker.At(ledger.Dropped)
	case asked:
		marker.Outlives = newer.Generation
	case j.other == nil:
		region := schema.Anywhere()
		if j.Mode.Reach(j.Source, j.State()) == OwnPartitions {
			region = RegionOf(j.Source, marker.Screened)
		}
		j.other = CountStanding{marker.Key(), statement.Standing(j.BatchOf(marker.Screened), region)}
	}
	return marker
}

// withHolds returns the state's holds after a batch that holds more deliveries.
func (d *Draft) withHolds(work *Work) ledger.Holds {
	holds := *cmp.Or(work.Holds, new(d.State().Holds))
	if len(holds.List) == 0 && len(work.Held) > 0 {
		holds.Settings = d.Settings
	}
	mayLift := func(file ledger.BatchFile) bool {
		return slices.ContainsFunc(d.Shards.Record(file.Place()).Versions, func(v ledger.Version) bool { return v.Status == ledger.Held })
	}
	if slices.ContainsFunc(work.Files, mayLift) {
		holds.Settings = "" // The review that follows counts them anew.
	}
	return holds.With(work.Held...)
}
