package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

var errUnattributed = errors.New("the mirror holds rows without provenance")

// seed works out the ledger of an adopted table: from its provenance columns, and for rows
// without any from mergedThrough or from an earlier adoption.
func (a adopter) seed(ctx context.Context, batch *ledger.Batch, table *bigquery.TableMetadata, mergedThrough civil.Date) (ledger.Edits, error) {
	earlier, err := a.book.Ledger(batch.Before.Epoch).ReadAll(ctx)
	if err != nil {
		return nil, err
	}
	seeds := ledger.Edits{}
	if a.source.Mode.Rules().Snapshots { // The newest snapshot replaces whatever the table holds.
		return seeds, nil
	}
	unattributed := table.NumRows > 0
	if hasProvenance(table) {
		origins, err := a.tables.origins(ctx, a.source.LakeID, a.source.PartitionBy)
		if err != nil {
			return nil, err
		}
		unattributed = slices.ContainsFunc(origins, func(o origin) bool { return !o.File.Valid })
		a.seedOrigins(batch, seeds, origins, earlier)
	}
	batch.After.AdoptedRows = unattributed
	if !unattributed {
		return seeds, nil
	}
	if a.source.Mode.Rules().FollowsDeletions {
		return nil, errUnattributed
	}
	if !mergedThrough.IsZero() {
		return seeds, a.seedThrough(ctx, batch, seeds, table, mergedThrough)
	}
	adoptedBefore := false
	for shard, content := range earlier {
		for name, record := range content.Records {
			for _, version := range record.Versions {
				if version.Status == ledger.Adopted {
					adoptedBefore = true
					seeds.Set(shard, name, seeds[shard][name].With(version))
				}
			}
		}
	}
	if !a.source.Mode.Rules().Keyed && !adoptedBefore {
		return nil, cloud.Permanentf("%s has no key, so Freshet cannot tell which files it already holds; give the last day that was loaded with --merged-through YYYY-MM-DD", a.source.LakeID)
	}
	return seeds, nil
}

func (a adopter) seedOrigins(batch *ledger.Batch, seeds ledger.Edits, origins []origin, earlier ledger.Shards) {
	for _, o := range origins {
		if !o.File.Valid {
			continue
		}
		name, generation := o.File.StringVal, o.Generation.Int64
		shard := landing.Shard(name, landing.Place(a.bucket.Config, a.source, name).Day)
		record := seeds[shard][name]
		if !a.source.Mode.Rules().Keyed {
			record.Holds = slices.Compact(slices.Sorted(slices.Values(append(record.Holds, generation))))
			record.Partitions = record.Partitions.Union(o.partition(a.source))
		}
		version, known := earlier[shard].Records[name].Version(generation)
		seeded, isSeeded := record.Version(generation)
		switch {
		case known && (version.Replay > 0 || version.Reload != "" || version.Status == ledger.Retracted):
			// The copy may be older than the replay, so the file is merged again, which doubles nothing. A retracted one is taken out again.
		case known && !isSeeded:
			record = record.With(version)
			batch.After.OpenErrors += version.OpenErrors
		case !known:
			record = record.With(ledger.Version{
				Generation: generation, Uploaded: o.Uploaded.Timestamp.UTC(), Status: ledger.Merged, Batch: batch.Number, Rows: seeded.Rows + o.Count,
			})
		}
		seeds.Set(shard, name, record)
	}
}

// seedThrough counts the files up to a day as loaded: by the day in their name, or without one by their upload.
func (a adopter) seedThrough(ctx context.Context, batch *ledger.Batch, seeds ledger.Edits, table *bigquery.TableMetadata, through civil.Date) error {
	loaded, err := a.adoptedDays(ctx, table, through)
	if err != nil {
		return err
	}
	listing, err := a.bucket.List(ctx, a.source, landing.Span{}, 0)
	if err != nil {
		return err
	}
	written, err := a.lastWritten(ctx, table)
	if err != nil {
		return err
	}
	files := listing.With(landing.Admitted)
	// A file that came after the table was last written cannot be in it. If all did, they were
	// moved here from elsewhere, and their times say nothing.
	isLate := func(file landing.File) bool { return file.Uploaded.After(written) }
	timesTell := slices.ContainsFunc(files, func(file landing.File) bool { return !isLate(file) })
	var adopted []ledger.Screened
	for _, file := range files {
		day := file.Day
		if !a.source.Dated() {
			day = a.bucket.Config.Today(file.Uploaded)
		}
		record := seeds[file.Shard()][file.Name]
		if day.After(through) || loaded != nil && !loaded[day] || len(record.Versions)+len(record.Holds) > 0 {
			continue
		}
		if timesTell && isLate(file) {
			batch.Notes = append(batch.Notes, fmt.Sprintf("merge %q, which was uploaded after the table was last written", file.Name))
			continue
		}
		seeds.Set(file.Shard(), file.Name, record.With(ledger.Version{
			Generation: file.Generation, Uploaded: file.Uploaded, Status: ledger.Adopted, Batch: batch.Number,
		}))
		adopted = append(adopted, ledger.Unread(file))
	}
	batch.After.Arrivals = batch.After.Arrivals.With(a.bucket.Config, a.source, adopted)
	return nil
}

// lastWritten returns when rows were last written to the table.
func (a adopter) lastWritten(ctx context.Context, table *bigquery.TableMetadata) (time.Time, error) {
	id := a.source.LakeID
	sql := render("last_written.sql", schema.Quote(id.Project)+"."+schema.Quote(id.Dataset))
	rows, err := query[struct{ Written bigquery.NullTimestamp }](ctx, a.tables, "adopt", sql, warehouse.List{Name: "tables", Values: []string{id.Table}})
	if err != nil {
		return time.Time{}, err
	}
	return cmp.Or(rows[0].Written.Timestamp, table.LastModifiedTime), nil
}

// adoptedDays returns the folders that an appending table has rows of, or nil if it cannot say.
// A folder that the old pipeline skipped is then merged, and one past mergedThrough is not doubled.
func (a adopter) adoptedDays(ctx context.Context, table *bigquery.TableMetadata, through civil.Date) (map[civil.Date]bool, error) {
	if a.source.Mode.Rules().Keyed || !a.source.Dated() || schema.FromBigQuery(table.Schema).Index(schema.DayColumn) < 0 {
		return nil, nil
	}
	sql := render("adopted_days.sql", tableStatement{Table: a.source.LakeID.SQL(), HasProvenance: hasProvenance(table)})
	days, err := query[struct{ Day bigquery.NullDate }](ctx, a.tables, "adopt", sql)
	if err != nil {
		return nil, err
	}
	loaded := map[civil.Date]bool{}
	for _, row := range slices.Backward(days) {
		if !row.Day.Valid {
			return nil, nil
		}
		if row.Day.Date.After(through) {
			return nil, cloud.Permanentf("%s already has rows of dt=%s, which merging again would double; pass --merged-through %[2]s", a.source.LakeID, row.Day.Date)
		}
		loaded[row.Day.Date] = true
	}
	return loaded, nil
}
