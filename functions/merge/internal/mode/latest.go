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

// latest is mode: latest. The table holds the rows of the newest complete day, which latest_day.go chooses.
type latest struct{}

func (latest) Choose(f *plan.Facts) (*plan.Work, plan.Step) { return chooseSnapshot(f) }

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
	return record, rows
}

func (latest) Write(d *plan.Draft) plan.Step {
	if !d.Batch.Whole {
		return nil
	}
	batch, hasRows, region := d.Incoming(), len(d.Rows.Loaded) > 0, d.Rows.Region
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
	return version.Status == ledger.Retracted || rebuilt.Day.After(file.Day) || rebuilt.Day == file.Day && stands
}

func (latest) LostAdopted(stored statement.Lake, rebuilt schema.TableID, hasProvenance bool) warehouse.Job {
	return statement.LostRows(stored, rebuilt, hasProvenance)
}

func (latest) OutlivesFile() bool { return false }

func (latest) Uncovers(ledger.Version) bool { return false }

// Reread has a trial choose the snapshot anew. After a retraction, that is the one which would stand had the file never landed.
func (latest) Reread(s plan.Survey) plan.Rereading {
	applied := s.State.Snapshot
	wasApplied := func(file landing.File) bool {
		version, _ := s.Before.Record(ledger.PlaceOf(file)).Version(file.Generation)
		return file.Day == applied.Day && version.Status != ledger.Held && !file.Completes
	}
	if len(s.Retracted) == 0 {
		return plan.Rereading{From: &ledger.Snapshot{Rows: applied.Rows, Rejected: applied.Rejected}}
	} else if !s.HasRows && !slices.ContainsFunc(s.Retracted, wasApplied) {
		return plan.Rereading{}
	}
	files, rows := map[civil.Date][]plan.Done{}, map[civil.Date]int64{}
	var newest, lastApplied civil.Date
	for at, record := range s.Shards.All() { // These come in order of day.
		current, _ := record.Current()
		file := s.Place(current.Object(at.Name))
		if neverRead := current.Status == ledger.Superseded && current.Rows == 0; file.Day.After(applied.Day) || current.Status != ledger.Merged && !neverRead {
			continue
		}
		newest, files[file.Day] = file.Day, append(files[file.Day], plan.Done{File: file, Version: current})
		if current.Status == ledger.Merged && file.Day.Before(applied.Day) {
			lastApplied, rows[file.Day] = file.Day, rows[file.Day]+current.Rows
		}
	}
	return plan.Rereading{Rivals: files[newest], From: &ledger.Snapshot{Rows: rows[lastApplied]}}
}

// Adopt finds the day that the table holds, so that no older one replaces it.
func (latest) Adopt(a *plan.Adoption) error {
	snapshot := &a.Batch.After.Snapshot
	a.SeedOrigins(func(landing.File, ledger.Version) bool { return false })
	a.SeedHolds()
	for _, origin := range a.Origins {
		snapshot.Day = slices.MaxFunc([]civil.Date{snapshot.Day, a.Place(origin.Object()).Day}, civil.Date.Compare)
	}
	if a.Unattributed && len(a.Origins) == 0 {
		if a.Through.IsZero() && len(a.Days) != 1 {
			return plan.ErrUnattributed
		}
		snapshot.Day = slices.MaxFunc(append(a.Days, a.Through), civil.Date.Compare)
		a.SeedDays(func(day civil.Date) bool { return !day.After(snapshot.Day) })
	}
	if snapshot.Day.IsZero() {
		return nil
	}
	a.Carry(func(file landing.File, v ledger.Version) bool { // The table cannot show the day's empty files.
		return file.Day == snapshot.Day && v.Status == ledger.Merged && v.Rows == v.Counts.Filtered
	})
	files := slices.DeleteFunc(a.Bucket.With(landing.Admitted), func(file landing.File) bool { return file.Day != snapshot.Day })
	snapshot.Digest, snapshot.Rows = ledger.DigestOf(files), int64(a.Life.Table.NumRows)
	if len(files) > 0 {
		snapshot.Completer = a.Bucket.Completion(a.Source).Of(files[0].Name).Generation
	}
	if before := a.State().Snapshot; before.Day == snapshot.Day {
		snapshot.Rows, snapshot.Rejected = before.Rows, before.Rejected
	}
	return nil
}
