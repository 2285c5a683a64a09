package plan

import (
	"slices"

	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file composes the one batch of a repair. Its facts have every shard.

// Patch returns the batch that gives the tables and the ledger what the trial has.
func (f *Facts) Patch(r Repair, t Trial) *ledger.Batch {
	files := f.taken(r, t)
	var deliveries []ledger.Delivery
	for _, file := range files {
		if earlier, _ := f.Shards.Record(file.Place()).Version(file.Generation); earlier.Status == ledger.Refused && file.Loads() {
			deliveries = append(deliveries, file.Delivery())
		}
	}
	d := f.newDraft(r.Kind, deliveries)
	batch := d.Batch
	batch.Notes, batch.Filtered, batch.After.Retractions = r.Notes, map[string]int64{}, max(r.Revision, batch.Before.Retractions)
	batch.Whole = len(f.replaced(t)) > 0
	if t.Statement != nil { // The trial may have read rows of a key that was erased meanwhile.
		batch.After.Erasures = min(t.Erasures, batch.Before.Erasures)
	}
	d.addOrders(r.Orders)
	for _, file := range files {
		d.take(file, r, t)
	}
	if t.Choice != nil {
		d.takeSnapshots(t)
	}
	for _, file := range r.Outdated {
		at := ledger.PlaceOf(file)
		if version, known := d.record(at).Version(file.Generation); known {
			version.OpenErrors = 0
			d.edit(at, d.record(at).With(version))
		}
		d.close(file.Object)
	}
	var records statement.Records
	if s := t.Statement; s != nil {
		batch.Scratch, batch.Queries, records = t.Scratch, []warehouse.Result{t.Cost}, statement.RecordsInTable(s.Trial.Source.ErrorsID())
		d.addPatchJobs(*s, t)
	}
	d.addErrorJobs(records)
	if retracted := r.Retracted(); len(retracted) > 0 {
		batch.Jobs = append(batch.Jobs, statement.DeleteErrors(f.Source, retracted))
		d.forgetTable()
	}
	return batch
}

// take puts a file's version from the trial into the ledger.
func (d *Draft) take(file ledger.BatchFile, r Repair, t Trial) {
	at, read := file.Place(), t.Records[file.Name]
	record := d.record(at)
	earlier, _ := record.Version(file.Generation)
	again, _ := read.Version(file.Generation)
	filtered := again.Counts.Filtered - file.Tombstones - file.Skipped

	file.Replay, file.Revision, file.RowsCopy, file.RejectsCopy, file.Unused, file.Stage = earlier.Replay, 0, "", "", nil, ""
	version := d.versionOf(file, earlier)
	version.Status, version.Region, version.Reread = again.Status, again.Region, d.Batch.Number
	switch {
	case r.isFromRecords(file):
		file.Absent = nil // Some rows say nothing of the file's columns.
		version.Rows, version.Absent, version.Fingerprint, version.Misread = earlier.Rows+file.Rows, earlier.Absent, earlier.Fingerprint, earlier.Misread
		version.Counts, version.LetGo = earlier.Counts, earlier.LetGo+file.LetGo()
		if earlier.Rows > 0 {
			version.Region, read.Region = version.Region.Union(earlier.Region), read.Region.Union(record.Region)
		}
	case r.isReplayed(file, earlier) && !d.Batch.Whole: // Only the rows that were rejected count as read.
		version.Counts, filtered = earlier.Counts, max(0, again.Counts.Filtered-earlier.Counts.Filtered)
		stillKept := max(0, earlier.Rows+earlier.LetGo-file.LetGo())
		file.Rows, file.Tombstones, file.Skipped, file.Expired, file.Erased = max(0, file.Rows-min(earlier.Rows, stillKept)), 0, 0, 0, 0
	}
	switch {
	case len(read.Stored) > 0:
		record.Stored, record.Region = read.Stored, read.Region
	case !r.isFromRecords(file):
		record.Stored = slices.DeleteFunc(slices.Clone(record.Stored), func(held int64) bool { return held == file.Generation })
	}
	d.note(file, true)
	d.edit(at, d.closeOutdated(at.Name, record.With(version), false))
	d.Batch.Files, d.Batch.Filtered[file.ID()] = append(d.Batch.Files, file), min(filtered, file.Rows)
}

// takeSnapshots has the trial's snapshots replace the stored ones, whose files then hold no rows and no open errors.
func (d *Draft) takeSnapshots(t Trial) {
	after, replaced := &d.Batch.After, d.replaced(t)
	for _, from := range t.Choice.From {
		kept, chosen := after.Snapshots.Of(from.Branch), t.Snapshots.Of(from.Branch)
		kept.Rows, kept.Rejected = chosen.Rows, chosen.Rejected
		after.Snapshots = after.Snapshots.With(kept)
	}
	for _, chosen := range replaced {
		after.Snapshots, after.AdoptedRows = after.Snapshots.With(chosen), false
	}
	after.RecordedDays = t.RecordedDays
	for at := range d.Shards.All() {
		record, file := d.record(at), d.Place(landing.Object{Name: at.Name})
		wasInLake := len(record.Stored) > 0 && (after.History == nil || d.State().Snapshots.Has(file.Placement))
		if isOfAny(replaced, file) && len(t.Records[at.Name].Stored) == 0 && (wasInLake || after.Outdates(file.Placement) && record.HasOpenErrors()) {
			record.Stored = nil
			isLater := !after.Snapshots.Outdates(file.Placement) && !after.Snapshots.Has(file.Placement) // Then it is held, and its errors say why.
			d.edit(at, d.closeOutdated(at.Name, record, !isLater))
		}
	}
}

// addPatchJobs changes the lake table in one statement, unless its partitions are too many for that.
func (d *Draft) addPatchJobs(s statement.Repair, t Trial) {
	region, since := t.Region, ""
	s.Lake.RecordedDays = d.Batch.After.RecordedDays
	for _, file := range d.Batch.Files {
		d.TakeFeeds(file.Screened)
	}
	if feed := d.Batch.After.Feed; feed.LinksKeys() { // Nothing says where in the log a retracted file was.
		since, region = everyPosition, schema.Anywhere()
		d.Batch.After.Unsettled = since
	} else if feed.Partial {
		region = WithNull(region)
	}
	if len(d.Source.Companions()) > 0 {
		d.Add(Throughout(region), func(scope statement.Scope) warehouse.Job { return statement.PatchChanges(s, scope) })
	}
	parted := Parted{s.Lake, s.Keys(), region, since}
	d.Truncate(parted)
	d.Complete(parted)
	if t.Choice == nil || len(t.Choice.From) > 0 { // Otherwise it is about a snapshot that only the history has.
		d.Add(Throughout(region), func(scope statement.Scope) warehouse.Job { return statement.PatchLake(s, scope) })
	}
	if d.Source.KeepHistory {
		d.Add(Parts(region), func(scope statement.Scope) warehouse.Job { return statement.History(s.Lake, scope, s.Keys()) })
	}
	d.Covers(region, false)
}
