package mode

import (
	"slices"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// latest is mode: latest. The table holds the rows of the newest complete day of each branch, which latest_day.go chooses.
type latest struct{}

func (latest) Choose(f *plan.Facts) (*plan.Work, plan.Step) { return chooseSnapshot(f, newestDay{}) }

func (latest) Safeguards() []config.Safeguard {
	return []config.Safeguard{config.FutureDay, config.RenamedColumn, config.BlankColumn, config.Shrink, config.RejectedRows}
}

func (latest) Refuses(o plan.Overwrite) (private.Text, bool) { return failedUpload(o) }

func (latest) Place(source *config.Source, o plan.Object) (ledger.Record, plan.Rows) {
	record, rows := o.After, plan.Rows{Region: schema.Nowhere()}
	if o.Ended {
		record.Stored = nil
	}
	for _, file := range o.Offered { // A snapshot has one generation of a name.
		record.Stored = []int64{file.Generation}
		if file.Rows > 0 {
			rows.Loaded, rows.Region = []ledger.Screened{file}, plan.RegionOf(source, file)
		}
	}
	if source.Template().Branched() && (o.Ended || len(o.Offered) > 0) { // Otherwise its rows go with all the others.
		record.Region = rows.Region
		for _, generation := range o.Before.Stored {
			rows.Replaced, rows.Region = append(rows.Replaced, landing.Object{Name: o.Name, Generation: generation}), rows.Region.Union(o.Before.Region)
		}
	}
	return record, rows
}

func (m latest) Write(d *plan.Draft) plan.Step {
	if d.Batch.Whole {
		return m.replaceAll(d, d.Incoming())
	}
	rows := d.Rows
	if len(rows.Loaded)+len(rows.Replaced) == 0 {
		return nil
	}
	// The batch's own rows are replaced too, in case its first job has run before.
	replaced := statement.Files{Objects: rows.Replaced}
	for _, file := range rows.Loaded {
		replaced.Objects = append(replaced.Objects, file.Object)
	}
	d.Add(plan.Scopes(rows.Region, nil), func(scope statement.Scope) warehouse.Job {
		if len(rows.Loaded) == 0 {
			return statement.Remove(d.Lake(), scope.Touched, replaced)
		}
		return statement.Replace(d.Incoming(), scope, replaced)
	})
	d.Batch.Indivisible = true
	d.Covers(rows.Region, false)
	return nil
}

// replaceAll puts the batch's rows in place of all that the lake table has.
func (latest) replaceAll(d *plan.Draft, batch statement.Batch) plan.Step {
	hasRows, region := len(batch.Files) > 0, d.Rows.Region
	if d.Source.PartitionBy != "" && (d.IsWary() || region.Exceeds(plan.MaxJobPartitions/2)) {
		if d.Found == nil {
			return plan.LookUp{Job: statement.Partitions(batch.Lake, batch.Tables(), nil)}
		}
		region = region.Union(*d.Found)
	}
	d.Batch.After.AdoptedRows = false
	switch wide, pieces := region.Exceeds(plan.MaxJobPartitions), region.Split(plan.MaxJobPartitions-1); {
	case wide && hasRows && d.Tables[d.Scratch] == nil:
		return plan.CreateScratch{Table: d.AsScratch(&bigquery.TableMetadata{Schema: batch.Columns.Over(d.Target().Stored.Schema)})}
	case wide && hasRows:
		d.Batch.Scratch = []schema.TableID{d.Scratch}
		d.Batch.Jobs = append(d.Batch.Jobs, statement.StageSnapshot(batch, d.Scratch), statement.WideSnapshot(batch.Lake, d.Scratch, pieces))
	case wide:
		d.Batch.Jobs = append(d.Batch.Jobs, statement.WideSnapshot(batch.Lake, schema.TableID{}, pieces))
	default:
		d.Batch.Jobs = append(d.Batch.Jobs, statement.Snapshot(batch))
	}
	return nil
}

func (latest) Reach(*config.Source, ledger.State) plan.Reach { return plan.WholeSnapshot }

func (latest) SkipsOlder() bool { return true }

func (latest) WatchesDeletions() bool { return false }

func (latest) Stored(record ledger.Record) []ledger.Version { return stored(record) }

// GivesBack asks for the day too, because a file that loads may belong to a day that is held.
func (latest) GivesBack(file landing.File, rebuilt plan.Rebuilt) bool {
	version, _ := rebuilt.Version(file.Object)
	_, stands := rebuilt.Records[file.Name].Current()
	return version.Status == ledger.Retracted || rebuilt.Snapshots.Outdates(file.Placement) || rebuilt.Snapshots.Has(file.Placement) && stands
}

func (latest) LostAdopted(stored statement.Lake, rebuilt schema.TableID, hasProvenance bool) warehouse.Job {
	return statement.LostRows(stored, rebuilt, hasProvenance)
}

func (latest) OutlivesFile() bool { return false }

func (latest) Uncovers(ledger.Version) bool { return false }

// Reread has a trial choose the snapshot of each named branch anew. After a retraction, that is the one which would stand had the file never landed.
func (latest) Reread(s plan.Survey) (r plan.Rereading) {
	var from ledger.Snapshots
	chosen := map[string]bool{}
	for _, file := range s.Named {
		version, _ := s.Before.Record(ledger.PlaceOf(file)).Version(file.Generation)
		wasApplied := s.State.Snapshots.Has(file.Placement) && version.Status != ledger.Held && !file.Completes
		switch applied := s.State.Snapshots.Of(file.Branch); {
		case chosen[file.Branch]:
		case len(s.Retracted) == 0:
			chosen[file.Branch], from = true, from.With(ledger.Snapshot{Branch: file.Branch, Rows: applied.Rows, Rejected: applied.Rejected})
		case s.HasRows || wasApplied:
			rivals, rows := fallBack(s, applied)
			chosen[file.Branch], from, r.Rivals = true, from.With(ledger.Snapshot{Branch: file.Branch, Rows: rows}), append(r.Rivals, rivals...)
		}
	}
	if len(from) > 0 {
		r.Choice = &plan.Choice{From: from, Takes: func(file landing.Placement) bool { return chosen[file.Branch] }}
	}
	return r
}

// fallBack returns the files of a branch's newest delivery that is not retracted, and the size of the last that was applied before.
func fallBack(s plan.Survey, applied ledger.Snapshot) (files []plan.Done, rows int64) {
	var newest, lastApplied ledger.Snapshot
	for at, record := range s.Shards.All() { // These come in order of day, and then of name.
		current, _ := record.Current()
		file := s.Place(current.Object(at.Name))
		of, neverRead := ledger.SnapshotOf(file.Placement), current.Status == ledger.Superseded && current.Rows == 0
		if file.Branch != applied.Branch || of.Compare(applied) > 0 || current.Status != ledger.Merged && !neverRead {
			continue
		}
		if of.Compare(newest) > 0 {
			newest, files = of, nil
		}
		if of == newest {
			files = append(files, plan.Done{File: file, Version: current})
		}
		if current.Status != ledger.Merged || of.Compare(applied) == 0 {
			continue
		}
		if of.Compare(lastApplied) > 0 {
			lastApplied, rows = of, 0
		}
		if of == lastApplied {
			rows += current.Rows
		}
	}
	return files, rows
}

// Adopt finds the delivery that the table holds of each branch, so that no older one replaces it.
func (latest) Adopt(a *plan.Adoption) error {
	a.SeedOrigins(func(landing.File, ledger.Version) bool { return false })
	a.SeedHolds()
	var found ledger.Snapshots
	rows := map[string]int64{}
	for _, origin := range a.Origins {
		file := a.Place(origin.Object())
		found, rows[file.Branch] = found.WithNewer(ledger.SnapshotOf(file.Placement)), rows[file.Branch]+origin.Count
	}
	switch branched := a.Source.Template().Branched(); {
	case !a.Unattributed:
	case branched, len(found) == 0 && a.Through.IsZero() && len(a.Days) != 1:
		return plan.ErrUnattributed
	case len(found) == 0:
		day := slices.MaxFunc(append(a.Days, a.Through), civil.Date.Compare)
		a.SeedDays(func(other civil.Date) bool { return !other.After(day) })
		found = ledger.Snapshots{{Day: day}}
	}
	if a.Unattributed {
		rows[""] = int64(a.Life.Table.NumRows)
	}
	a.Carry(func(file landing.File, v ledger.Version) bool { // The table cannot show a delivery's empty files.
		return found.Has(file.Placement) && v.Status == ledger.Merged && v.Rows == v.Counts.Filtered
	})
	completion, files := a.Bucket.Completion(a.Source), map[string][]landing.File{}
	for _, file := range a.Bucket.With(landing.Admitted) {
		if found.Has(file.Placement) {
			files[file.Branch] = append(files[file.Branch], file)
		}
	}
	for _, snapshot := range found {
		own := files[snapshot.Branch]
		if snapshot.Digest, snapshot.Rows = ledger.DigestOf(own), rows[snapshot.Branch]; len(own) > 0 {
			snapshot.Completer = completion.Of(own[0].Name).Generation
		}
		if before := a.State().Snapshots.Of(snapshot.Branch); before.Compare(snapshot) == 0 {
			snapshot.Rows, snapshot.Rejected = before.Rows, before.Rejected
		}
		a.Batch.After.Snapshots = a.Batch.After.Snapshots.With(snapshot)
	}
	return nil
}
