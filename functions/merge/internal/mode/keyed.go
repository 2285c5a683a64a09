package mode

import (
	"cmp"
	"slices"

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

// keyed is mode: merge. The table holds the newest row of each key. Every generation of a file is merged, and none takes rows away.
type keyed struct{}

func (keyed) Choose(f *plan.Facts) (*plan.Work, plan.Step) { return plan.ChooseFiles(f) }

func (keyed) Safeguards() []config.Safeguard {
	return []config.Safeguard{config.FutureDay, config.RenamedColumn, config.BlankColumn}
}

func (keyed) Refuses(plan.Overwrite) (private.Text, bool) { return private.Text{}, false }

// keptPartitions bounds those that the ledger lists for a file.
const keptPartitions = 40

func (keyed) Place(source *config.Source, o plan.Object) (ledger.Record, plan.Rows) {
	record, rows := o.After, plan.Rows{Region: schema.Nowhere()}
	for _, file := range o.Offered {
		if file.Rows == 0 {
			continue
		}
		region := plan.RegionOf(source, file)
		rows.Loaded, rows.Region = append(rows.Loaded, file), rows.Region.Union(region)
		if _, readBefore := o.Before.Version(file.Generation); !readBefore && !region.Exceeds(keptPartitions) {
			version, _ := record.Version(file.Generation)
			version.Region = region
			record = record.With(version)
		}
	}
	return record, rows
}

func (k keyed) Write(d *plan.Draft) plan.Step {
	if len(d.Rows.Loaded) == 0 {
		return nil
	}
	batch, incoming := d.Incoming(), d.Rows.Region
	changes := func(scope statement.Scope) warehouse.Job { return statement.Changes(batch, scope) }
	if since := d.TakeFeeds(d.Rows.Loaded...); since != "" {
		region, step := d.Everywhere()
		if region = region.Union(incoming); step == nil {
			linked := plan.Parted{Lake: batch.Lake, Keys: batch.LinkedKeys(since), Region: region, Since: since}
			d.Add(plan.Scopes(incoming, &region), changes)
			d.Truncate(linked)
			d.Apply(linked)
		}
		return step
	}
	stored, step := k.locate(d)
	if step != nil {
		return step
	}
	touched := incoming.Union(*cmp.Or(stored, &incoming))
	keys := batch.ChangedKeys(touched)
	if _, limited := touched.Partitions(); limited && stored != nil {
		keys = batch.Keys() // The partitions that were found may have only some versions of any other key.
	}
	if d.Source.InParts() {
		d.Add(plan.Scopes(incoming, stored), changes)
		d.Apply(plan.Parted{Lake: batch.Lake, Keys: keys, Region: touched})
		return nil
	}

	// The lake table goes first. If a later job fails, the files stay pending and all is repeated.
	for _, scope := range plan.Scopes(incoming, stored) {
		if !d.SkipsLake {
			d.Batch.Jobs = append(d.Batch.Jobs, statement.Upsert(batch, scope))
		}
		if len(d.Source.Companions()) > 0 {
			d.Batch.Jobs = append(d.Batch.Jobs, changes(scope))
		}
	}
	if d.Source.KeepHistory {
		d.Add(plan.Parts(touched), func(scope statement.Scope) warehouse.Job { return statement.History(batch.Lake, scope, keys) })
	}
	if d.Covers(touched, false); d.Batch.Extent == nil {
		d.Covers(incoming, true)
	}
	return nil
}

// locate returns where the stored rows of the batch's keys lie. That is nil if it is where the batch's own do.
func (k keyed) locate(d *plan.Draft) (*schema.Region, plan.Step) {
	if k.Reach(d.Source, d.State()) != plan.FoundPartitions {
		return nil, nil
	}
	found, step := d.Locate()
	if d.Batch.After.Feed.Partial {
		found = plan.WithNull(found)
	}
	return &found, step
}

func (keyed) Reach(source *config.Source, state ledger.State) plan.Reach {
	switch {
	case source.PartitionBy == "":
		return plan.WholeTable
	// Whoever wrote adopted rows may have computed their partitions otherwise.
	case slices.Contains(source.Key, source.PartitionBy), source.PartitionFollowsKey() && !state.AdoptedRows:
		return plan.OwnPartitions
	}
	return plan.FoundPartitions
}

func (keyed) SkipsOlder() bool { return false }

func (keyed) WatchesDeletions() bool { return false }

func (keyed) Stored(record ledger.Record) []ledger.Version {
	return slices.DeleteFunc(slices.Clone(record.Versions), func(v ledger.Version) bool {
		return v.Status != ledger.Adopted && (v.Status != ledger.Merged || v.Rows == 0)
	})
}

func (keyed) GivesBack(file landing.File, rebuilt plan.Rebuilt) bool {
	version, _ := rebuilt.Version(file.Object)
	return version.Status == ledger.Retracted || version.Status == ledger.Merged && version.HadRows()
}

func (keyed) LostAdopted(stored statement.Lake, rebuilt schema.TableID, hasProvenance bool) warehouse.Job {
	return statement.LostKeys(stored, rebuilt, hasProvenance)
}

func (keyed) OutlivesFile() bool { return true }

// Uncovers reopens the error records that the retracted generation had resolved. The earlier rows compete as those of any file do.
func (keyed) Uncovers(earlier ledger.Version) bool { return earlier.Counts.Rejected > 0 }

func (k keyed) Reread(s plan.Survey) (r plan.Rereading) {
	r.Adopted = s.State.AdoptedRows
	days := map[civil.Date]bool{}
	for _, file := range s.Named {
		days[file.Day] = true
	}
	sharesDay := s.Source.Dated() && slices.Contains(s.Source.Key, schema.DayColumn)
	sharesPartition := k.Reach(s.Source, s.State) == plan.OwnPartitions
	for at, record := range s.Shards.All() {
		file := s.Place(landing.Object{Name: at.Name})
		if sharesDay && !days[file.Day] {
			continue
		}
		if record.Forgot {
			r.Forgotten = append(r.Forgotten, file.Object)
		}
		for _, version := range k.Stored(record) {
			if file.Object = version.Object(at.Name); !sharesPartition || version.Region.Overlaps(s.Region) {
				r.Rivals = append(r.Rivals, plan.Done{File: file, Version: version})
			}
		}
	}
	return r
}

func (keyed) Adopt(a *plan.Adoption) error {
	a.SeedOrigins(a.MayBeOlder)
	// A retraction must still know of the merged files that are gone, though all their rows were superseded.
	a.Carry(func(file landing.File, v ledger.Version) bool {
		return v.Status == ledger.Merged && !a.IsLive(file.Object)
	})
	stored := schema.FromBigQuery(a.Life.Table.Schema)
	ranks := a.Days != nil || slices.ContainsFunc(a.Source.OrderBy, func(name string) bool { return stored.Index(name) >= 0 })
	switch {
	case !a.Unattributed:
	case !a.Through.IsZero():
		a.Batch.After.AdoptedThrough = a.Through
		a.SeedDays(func(day civil.Date) bool { return !day.After(a.Through) })
	case a.CarryAdopted(), statement.HasProvenance(a.Life.Table):
		a.Batch.After.AdoptedThrough = a.State().AdoptedThrough
	case !ranks && len(a.Bucket.With(landing.Admitted)) > 0:
		return a.NeedsThrough("has neither dt nor a column of order_by, so a landed file would overwrite its rows however old it is")
	}
	return nil
}
