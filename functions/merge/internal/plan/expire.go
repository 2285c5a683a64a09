package plan

import (
	"fmt"
	"slices"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
)

// This file follows `keep`. The tables have it as their expiry, so rows go even while Freshet stands still. As BigQuery may
// take days over that, and tells nobody, a batch a day deletes the same partitions, and records that they have gone.

// Horizon says which rows have expired.
func (f *Facts) Horizon() config.Horizon { return f.Source.Horizon(f.Now) }

// HasExpired reports whether all rows that a generation has brought have.
func (f *Facts) HasExpired(file landing.File) bool {
	record := f.Shards.Record(ledger.PlaceOf(file))
	version, _ := record.Version(file.Generation)
	return f.LiesBehind(f.Horizon(), file.Day, record, version) || version.Rows == 0 && version.Counts.Expired > 0
}

// LiesBehind reports whether a generation's day, or the partitions that the ledger has for it, have expired.
func (s Setup) LiesBehind(h config.Horizon, day civil.Date, record ledger.Record, version ledger.Version) bool {
	return s.Source.FileHasExpired(day, h) || h.DropsAll(version.Region) || h.DropsAll(record.Region)
}

// withoutExpired leaves out the names whose rows have all expired.
func (f *Facts) withoutExpired(names []string) []string {
	if f.Source.Keep == 0 {
		return names
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		file := f.Place(landing.Object{Name: name})
		current, _ := f.Shards.Record(ledger.PlaceOf(file)).Current()
		return f.HasExpired(f.Place(current.Object(name)))
	})
}

// expire comes before the table is recounted, which would take the missing rows for a change anywhere in it.
func expire(f *Facts) Step {
	state, source := f.State(), f.Source
	if state.Keep == source.Keep && state.Horizon == f.Horizon() || f.Life.Phase == ledger.New {
		return nil
	}
	target := state.Target(source)
	ids := []schema.TableID{source.ErrorsID(), target}
	for _, companion := range state.Companions {
		ids = append(ids, companion.Of(target))
	}
	for _, id := range ids {
		if step := f.NeedTable(id); step != nil {
			return step
		}
	}
	if f.Tables[target] == nil || f.CheckTarget() != nil { // Under other settings, the partitions may mean something else.
		return nil
	}
	ids = slices.DeleteFunc(ids, func(id schema.TableID) bool { return f.Tables[id] == nil || f.Tables[id].TimePartitioning == nil })
	for _, id := range ids {
		if step := f.setExpiry(id); step != nil {
			return step
		}
	}
	d := f.newDraft(ledger.ExpireBatch, nil)
	d.Batch.After.Keep, d.Batch.After.Horizon = source.Keep, f.Horizon()
	if source.Keep == 0 {
		return Log{d.Batch}
	}
	for _, id := range ids {
		d.deleteExpired(id)
	}
	if step := d.forgetExpiredErrors(); step != nil || state.History == nil || len(source.Track) == 0 || !state.Horizon.Rows.Before(f.Horizon().Rows) {
		return first(step, Log{d.Batch})
	}
	// Under track, an interval that began in an expired partition may go on in versions that are kept.
	return f.withJobs(d.Batch, statement.History)
}

func (f *Facts) setExpiry(id schema.TableID) Step {
	stored := f.Tables[id]
	if f.Altered[id] || stored.TimePartitioning.Expiration == f.Source.Keep.Std() {
		return nil
	}
	result, partitioning := *stored, *stored.TimePartitioning
	partitioning.Expiration, result.TimePartitioning = f.Source.Keep.Std(), &partitioning
	return Alter{id, &bigquery.TableMetadataToUpdate{TimePartitioning: &partitioning}, stored, &result}
}

func (d *Draft) deleteExpired(id schema.TableID) {
	batch, table, before := d.Batch, d.Tables[id], d.State()
	first, task := d.Horizon().Rows, ledger.ChangesTask
	switch {
	case id == d.Source.ErrorsID():
		first, task = d.Horizon().Uploads, ledger.ErrorsTask
	case !before.Horizon.Rows.Before(first):
		return
	case id == before.Target(d.Source):
		task = string(ledger.ExpireBatch)
		if hadRows := table.NumRows > 0 || before.Rows != nil && *before.Rows > 0; hadRows && before.Rebuild == nil {
			batch.After.Changed, batch.After.ChangedAt, batch.Extent = batch.Number, d.Now, d.newlyExpired()
			batch.After.Rows, batch.After.Shrank = new(int64(table.NumRows)), true
			batch.Notes = []string{fmt.Sprintf("let the rows before %s expire", first)}
		}
	}
	if table.NumRows > 0 {
		column, _ := schema.FromBigQuery(table.Schema).Find(table.TimePartitioning.Field)
		batch.Jobs = append(batch.Jobs, statement.Expire(task, id, column, first))
	}
}

// newlyExpired returns nil the first time, when any older partition may go.
func (f *Facts) newlyExpired() *ledger.Extent {
	start, end := f.State().Horizon.Rows, f.Horizon().Rows
	if start.IsZero() {
		return nil
	}
	var extent ledger.Extent
	for ; start.Before(end); start = f.Source.PartitionGrain.Next(start) {
		extent.Partitions.Starts = append(extent.Partitions.Starts, start)
	}
	return &extent
}

// forgetExpiredErrors takes them out of the ledger's counts.
func (d *Draft) forgetExpiredErrors() Step {
	if d.State().OpenErrors == 0 {
		return nil
	}
	question := ListShards{OpenErrors: d.State().OpenErrors}
	if step := d.NeedShardNames(question); step != nil {
		return step
	}
	shards, step := d.ShardsNamed(d.ShardNames[question])
	if step != nil {
		return step
	}
	for at, record := range shards.All() {
		hasExpired := func(v ledger.Version) bool { return v.OpenErrors > 0 && d.Horizon().DropsErrorsOf(v.Uploaded) }
		for _, version := range record.Versions {
			if hasExpired(version) {
				version.OpenErrors = 0
				d.edit(at, d.record(at).With(version))
			}
		}
	}
	return nil
}
