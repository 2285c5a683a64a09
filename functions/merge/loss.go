package merge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// origin counts a table's rows from one generation on one day. File is NULL for adopted rows.
type origin struct {
	File       bigquery.NullString
	Generation bigquery.NullInt64
	Uploaded   bigquery.NullTimestamp
	Day        bigquery.NullDate
	Count      int64
}

func hasProvenance(table *bigquery.TableMetadata) bool {
	return schema.FromBigQuery(table.Schema).Index(schema.FileColumn) >= 0
}

// checkReadable refuses a table that cannot be read whole.
func (m *Merger) checkReadable(table *bigquery.TableMetadata) error {
	if !table.RequirePartitionFilter && (table.TimePartitioning == nil || !table.TimePartitioning.RequirePartitionFilter) {
		return nil
	}
	return cloud.Permanentf("%s requires a partition filter, and Freshet must check all of it; first run ALTER TABLE %s SET OPTIONS (require_partition_filter = FALSE)",
		m.Source.LakeID, m.Source.LakeID.SQL())
}

// origins asks the lake table where its rows came from, by day of a column if one is named.
func (m *Merger) origins(ctx context.Context, dayColumn string) ([]origin, error) {
	statement := tableStatement{Table: m.Source.LakeID.SQL()}
	if dayColumn != "" {
		statement.Partition = schema.Quote(dayColumn)
	}
	return warehouse.Rows[origin](ctx, m.warehouse, m.query("origins", render("origins.sql", statement)))
}

func (m *Merger) query(task, sql string) warehouse.Job {
	return warehouse.Job{Task: task, Subject: m.Source.Name, SQL: sql}
}

// storedOrigins says where the lake table's rows came from. For a missing table the ledger must
// answer, since a rebuild would let the next backup overwrite the only copy of those rows.
func (m *Merger) storedOrigins(ctx context.Context, state ledger.State, live *bigquery.TableMetadata) ([]origin, error) {
	if live != nil {
		if err := m.checkReadable(live); err != nil || !hasProvenance(live) {
			return nil, err
		}
		return m.origins(ctx, "")
	}
	if state.AdoptedRows {
		return nil, cloud.Permanentf("%s is missing and held adopted rows, which the landed files may lack; restore it and run `freshet adopt %s`, "+
			"or go ahead without them with `freshet rebuild %[2]s --allow-data-loss`", m.Source.LakeID, m.Source.Name)
	}
	shards, err := m.Book.Ledger(state.Epoch).ReadAll(ctx)
	var origins []origin
	for _, shard := range shards {
		for name, record := range shard.Records {
			for _, v := range record.Versions {
				if v.Fate == ledger.Merged && (m.Source.Mode == config.Merge || slices.Contains(record.Holds, v.Generation)) {
					origins = append(origins, origin{
						File: bigquery.NullString{StringVal: name, Valid: true}, Generation: bigquery.NullInt64{Int64: v.Generation}, Count: v.Rows,
					})
				}
			}
		}
	}
	return origins, err
}

// checkLossAhead refuses a rebuild that could not bring back all stored rows, before it costs anything.
func (m *Merger) checkLossAhead(ctx context.Context, state ledger.State) error {
	live, err := m.warehouse.Table(ctx, m.Source.LakeID)
	if err != nil {
		return err
	}
	origins, err := m.storedOrigins(ctx, state, live)
	if err != nil {
		return err
	}
	listing, err := m.Landing.List(ctx, m.Source, landing.Span{}, 0)
	if err != nil {
		return err
	}
	generations := map[string]int64{}
	for _, file := range listing.With(landing.Admitted) {
		generations[file.Name] = file.Generation
	}
	return m.refuseLoss(origins, "are gone from the bucket or overwritten", func(name string, generation int64) bool {
		now, exists := generations[name]
		return now == generation || m.Source.Mode == config.Mirror || m.Source.Mode == config.Append && exists
	})
}

// checkLossAtSwap repeats the check against what the rebuild really loaded.
func (m *Merger) checkLossAtSwap(ctx context.Context, state ledger.State, live *bigquery.TableMetadata) error {
	origins, err := m.storedOrigins(ctx, state.Rebuild.Previous, live)
	if err != nil {
		return err
	}
	shards, err := m.Book.Ledger(state.Epoch).ReadAll(ctx)
	if err != nil {
		return err
	}
	err = m.refuseLoss(origins, "are now gone or refused", func(name string, generation int64) bool {
		record, known := shards[landing.Shard(name, landing.Place(m.Env.Config, m.Source, name).Day)].Records[name]
		if m.Source.Mode == config.Merge {
			version, _ := record.Version(generation)
			return version.Fate == ledger.Merged
		}
		_, loaded := record.Current()
		return loaded || m.Source.Mode == config.Mirror && !known
	})
	if err == nil && live != nil && (!hasProvenance(live) || slices.ContainsFunc(origins, func(o origin) bool { return !o.File.Valid })) {
		err = m.checkAdoptedRows(ctx, state, live)
	}
	if err != nil && !cloud.Transient(err) {
		return cloud.Permanentf("%w: %w", errSwapRefused, err)
	}
	return err
}

// errSwapRefused ends a rebuild. Left under way, it would keep new rows from the lake table, and
// might pass its check later for the wrong reason.
var errSwapRefused = errors.New("the rebuild was given up and the table left as it was")

func (m *Merger) refuseLoss(origins []origin, because string, kept func(name string, generation int64) bool) error {
	var rows int64
	var files []string
	for _, o := range origins {
		if o.File.Valid && !kept(o.File.StringVal, o.Generation.Int64) {
			rows, files = rows+o.Count, append(files, fmt.Sprintf("%q", o.File.StringVal))
		}
	}
	if rows == 0 {
		return nil
	}
	files = slices.Compact(slices.Sorted(slices.Values(files)))
	if len(files) > 3 {
		files = append(files[:3], fmt.Sprintf("and %d more", len(files)-3))
	}
	return m.lossError(rows, fmt.Sprintf("whose files %s (%s)", because, strings.Join(files, ", ")))
}

func (m *Merger) lossError(rows int64, which string) error {
	return cloud.Permanentf("a rebuild would lose %d of the rows in %s, %s; to go ahead without them run `freshet rebuild %s --allow-data-loss`",
		rows, m.Source.LakeID, which, m.Source.Name)
}

// checkAdoptedRows looks for each row without provenance in the rebuilt table: under its key with at
// least its rank, or without a key as often as it occurs.
func (m *Merger) checkAdoptedRows(ctx context.Context, state ledger.State, live *bigquery.TableMetadata) error {
	stored := schema.FromBigQuery(live.Schema)
	sameType := slices.DeleteFunc(slices.Clone(m.Source.RowColumns()), func(declared schema.Field) bool {
		have, found := stored.Find(declared.Name)
		return !found || have.Type != declared.Type
	})
	statement := tableStatement{
		Table: m.Source.LakeID.SQL(), Staging: state.Rebuild.Staging.SQL(), HasProvenance: hasProvenance(live),
		Columns: pick(stored, m.Source.RowColumns().Names()), Key: pick(stored, m.Source.Key), Rank: pick(sameType, rank(m.Source)),
	}
	file, identifies := "lost_rows.sql", len(statement.Columns) > 0
	if m.Source.Mode == config.Merge {
		file, identifies = "lost_keys.sql", len(statement.Key) > 0
	}
	lost := int64(live.NumRows)
	if identifies {
		counts, err := warehouse.Rows[struct{ Count int64 }](ctx, m.warehouse, m.query("origins", render(file, statement)))
		if err != nil {
			return err
		}
		lost = counts[0].Count
	}
	if lost > 0 {
		return m.lossError(lost, "which Freshet did not load and no landed file holds")
	}
	return nil
}
