package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sourcetable"
)

// This file composes the batch that merges some work.

// compose accounts for each of the work's files. The mode then adds the jobs for their rows.
func (f *Facts) compose(work *Work) *Draft {
	hasArrived := func(delivery ledger.Delivery) bool {
		version, _ := f.Version(f.Place(delivery.Object))
		return version.Status == ledger.Held
	}
	d := f.newDraft(ledger.MergeBatch, slices.DeleteFunc(slices.Clone(work.Deliveries), hasArrived))
	batch := d.Batch
	batch.Files, batch.Whole, batch.Queries, batch.PartialEdits = slices.Clone(work.Files), work.Whole, f.Call.Queries, ledger.Edits{}
	d.Snapshots, d.SkipsLake = work.Snapshots, work.Refills && !f.State().Refill.WithLake
	for _, snapshot := range work.Snapshots {
		batch.After.Snapshots = batch.After.Snapshots.WithNewer(snapshot)
	}
	batch.Profiles, batch.After.Holds, d.teaching = work.Lessons.Pages, d.withHolds(work), work.Lessons.Taught
	batch.After.ShrinksTo, batch.After.ShrinkAccepted = work.ShrinksTo, work.ShrinkAccepted

	files, ended, taken := map[ledger.Place][]*ledger.BatchFile{}, map[ledger.Place]bool{}, map[string]bool{}
	for _, at := range work.Ended {
		files[at], ended[at] = nil, true
	}
	for i, file := range batch.Files {
		files[file.Place()], taken[file.Key()] = append(files[file.Place()], &batch.Files[i]), true
	}
	for _, at := range slices.SortedFunc(maps.Keys(files), func(a, b ledger.Place) int { return cmp.Compare(a.Name, b.Name) }) {
		d.addObject(at, files[at], ended[at], work.Refills)
	}
	for _, file := range batch.Files {
		// Columns that a file lacks altogether are reported as absent.
		if blank, judged := work.Blank[file.ID()]; judged && file.Loads() {
			batch.After.Blank = batch.After.Blank.WithLacking(file, slices.DeleteFunc(blank, func(column string) bool { return slices.Contains(file.Absent, column) }))
		}
	}
	batch.After.Suspects = slices.DeleteFunc(f.suspects(), func(key string) bool { return taken[key] })
	batch.After.SetAside = slices.DeleteFunc(f.setAside(), func(aside ledger.SetAside) bool { return taken[aside.Marker] })
	if i := slices.IndexFunc(batch.Files, func(file ledger.BatchFile) bool { return file.Padded != "" }); i >= 0 {
		batch.Notes = append(batch.Notes, "kept the spaces around values of "+batch.Files[i].Padded+"; set trim: true if they are padding, or trim: false if they belong")
	}
	return d
}

// addObject accounts for all the batch's generations of one object.
func (d *Draft) addObject(at ledger.Place, files []*ledger.BatchFile, ended, refills bool) {
	before := d.record(at)
	object := Object{Name: at.Name, Before: before, After: before, Ended: ended}
	for _, file := range files {
		version, _ := before.Version(file.Generation)
		if refills {
			version.Replay, version.Reread, version.Due = file.Replay, d.Batch.Number, ""
		} else {
			d.note(*file, file.Replay > 0 || version.OpenErrors > 0 || d.State().Rebuild != nil)
			version = d.versionOf(*file, version)
		}
		object.After = object.After.With(version)
		if file.Fate == ledger.Merged {
			object.Offered = append(object.Offered, file.Screened)
		}
	}
	after, rows := d.Mode.Place(d.Source, object)
	for _, file := range files {
		if file.Loads() && !slices.ContainsFunc(rows.Loaded, func(loaded ledger.Screened) bool { return loaded.Generation == file.Generation }) {
			file.Fate = ledger.Superseded
		}
	}
	d.addRows(at, before, after, rows)
	d.edit(at, d.closeOutdated(at.Name, after, ended))
	d.closeForLake(at, after)
}

func (d *Draft) addRows(at ledger.Place, before, after ledger.Record, rows Rows) {
	if len(rows.Loaded)+len(rows.Replaced) == 0 {
		return
	}
	all := &d.Rows
	all.Loaded, all.Replaced, all.Kept = append(all.Loaded, rows.Loaded...), append(all.Replaced, rows.Replaced...), append(all.Kept, rows.Kept...)
	all.Region = all.Region.Union(rows.Region)
	// If only some of the jobs succeed, the table may have the rows from before and those from after.
	before.Stored, before.Region = slices.Compact(slices.Sorted(slices.Values(slices.Concat(before.Stored, after.Stored)))), rows.Region
	if len(before.Stored) > 0 && !d.Batch.Whole {
		d.Batch.PartialEdits.Set(at, before)
	}
}

// closeForLake resolves the error records of generations that only the lake table's ledger knows, once a rebuild has loaded a newer one.
func (d *Draft) closeForLake(at ledger.Place, rebuilt ledger.Record) {
	current, loaded := rebuilt.Current()
	for _, version := range d.LakeShards.Record(at).Versions {
		if object := version.Object(at.Name); d.State().Rebuild != nil && loaded && version.OpenErrors > 0 && object.Compare(current.Object(at.Name)) < 0 {
			d.close(object)
		}
	}
}

// Incoming returns the files that the batch loads, for its statements.
func (d *Draft) Incoming() statement.Batch { return d.BatchOf(d.Rows.Loaded...) }

// BatchOf returns some files for a statement.
func (f *Facts) BatchOf(files ...ledger.Screened) statement.Batch {
	return statement.Batch{Lake: f.Lake(), Copies: f.Copies, Files: files}
}

// finish adds what follows the rows. Until its error records have committed too, a file is not done.
func (d *Draft) finish() {
	var rejects []string
	for _, file := range d.Batch.Files {
		if file.RejectsCopy != "" {
			rejects = append(rejects, d.Copies+file.RejectsCopy)
		}
	}
	d.addErrorJobs(statement.RecordsInCopies(rejects))
	d.noteUnsearched()
	if d.Source.Where != "" && len(d.Rows.Loaded) > 0 {
		d.countFiltered()
	}
	for _, file := range d.Batch.Files {
		if file.Rejected > 0 || file.Misread.BadRows > 0 || file.Misread.IsZero() {
			continue
		}
		if remark := sourcetable.Remark(d.Source, d.Lake().Columns, d.Batch.After.Misread, file.Screened); remark != "" {
			d.Batch.Notes = append(d.Batch.Notes, remark)
			return
		}
	}
}

// countFiltered spares the query after the jobs, if a hold has had the rows counted.
func (d *Draft) countFiltered() {
	filtered := map[string]int64{}
	for _, file := range d.Batch.Files {
		if file.Loads() && d.counted(file.Marker) == nil {
			d.Batch.CountFiltered = new(statement.Filtered(d.Incoming()))
			return
		} else if file.Loads() {
			filtered[file.ID()] = file.Rows - d.CountOf(file).Passing
		}
	}
	d.Batch.Filtered = filtered
}

// PassOver returns the batch that records files as superseded without reading them. The facts must have their shards.
func (f *Facts) PassOver(files []landing.File) *ledger.Batch {
	work := &Work{}
	for _, file := range files {
		if version, done := f.Version(file); (!done || version.Status == ledger.Held) && f.State().Outdates(file.Placement) {
			work.Files = append(work.Files, ledger.Marker{Screened: ledger.Screened{Object: file.Object, Day: file.Day}}.InBatch().Superseded())
		}
	}
	if len(work.Files) == 0 {
		return nil
	}
	return f.compose(work).Batch
}

// Scopes cuts work into jobs that each change few enough partitions. The incoming rows lie in one region, and the
// stored rows of their keys in another, which is nil if it is the same.
func Scopes(incoming schema.Region, stored *schema.Region) (scopes []statement.Scope) {
	for _, piece := range pieces(incoming, maxBatchPartitions) {
		scope := statement.Scope{Touched: piece}
		if incoming.Exceeds(maxBatchPartitions) {
			scope.Incoming = piece
		}
		if stored == nil {
			scopes = append(scopes, scope)
			continue
		}
		for _, part := range Parts(incoming.Union(*stored)) {
			scope.Touched, scope.Changed = part.Touched, part.Changed
			scopes = append(scopes, scope)
		}
	}
	return scopes
}

// Parts cuts work that may change any partition of a region into jobs.
func Parts(region schema.Region) (scopes []statement.Scope) {
	if !region.Exceeds(MaxJobPartitions) {
		return []statement.Scope{{Touched: region}}
	}
	for _, piece := range pieces(region, maxBatchPartitions) {
		scopes = append(scopes, statement.Scope{Touched: region, Changed: piece})
	}
	return scopes
}

// Throughout cuts work that may move rows between any partitions of a region into jobs.
func Throughout(region schema.Region) []statement.Scope {
	if !region.Exceeds(MaxJobPartitions) {
		return Parts(region)
	}
	return Scopes(region, &region)
}

func pieces(region schema.Region, size int) []schema.Region {
	if !region.Exceeds(size) {
		return []schema.Region{region}
	}
	return region.Split(size - 1) // The NULL partition comes on top.
}

// Covers records where the batch may change the lake table.
func (d *Draft) Covers(region schema.Region, moves bool) {
	if partitions, limited := region.Partitions(); limited {
		d.Batch.Extent = &ledger.Extent{Partitions: partitions, Moves: moves}
	}
}
