package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/phrase"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/reject"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file brings the table that batches fill, and the error table, in line with the configuration.

const stagingMissing finding.Code = "staging_missing"

// Target compares the table that batches fill with the configuration. The facts must have that table, and Pending.
func (f *Facts) Target() Table {
	id := f.State().Target(f.Source)
	return CompareTable(f.Source, id, f.Tables[id], f.State().Columns, f.Pending.Added)
}

// Lake is that table for a statement.
func (f *Facts) Lake() statement.Lake {
	target := f.Target()
	return statement.Lake{
		Source: f.Source, ID: target.ID, Columns: target.Columns(), RequiresFilter: warehouse.RequiresFilter(target.Stored),
		AdoptedThrough: f.State().AdoptedThrough, RecordedDays: f.State().RecordedDays,
	}
}

// CheckTarget returns the reason why no batch can fill that table, if there is one.
func (f *Facts) CheckTarget() error {
	state, target := f.State(), f.Target()
	if state.Rebuild != nil && target.Stored == nil && !state.Rebuild.NeedsStaging {
		return finding.Error{Code: stagingMissing, Cause: fmt.Sprintf("table %s of the rebuild under way is missing", target.ID),
			Remedy: finding.Remedy{Text: "start again with {next}", Next: finding.NewCommand("rebuild", f.Source.Name)}}
	}
	if obstacles := append(state.Changes(f.Source), target.Obstacles...); len(obstacles) > 0 {
		return ledger.NeedsRebuild(f.Source, obstacles)
	}
	return nil
}

func prepareTable(f *Facts) Step {
	if step := f.NeedTable(f.State().Target(f.Source)); step != nil {
		return step
	} else if err := f.CheckTarget(); err != nil {
		return Stop{err}
	}
	switch target := f.Target(); {
	case target.retyped:
		return Retype{schema.FromBigQuery(target.Stored.Schema)}
	case target.Stored == nil:
		return first(f.NeedErrorTable(), Create{target.ID, Definition(f.Source, target.Declared, f.Life.Table)})
	case f.Life.Phase == ledger.New:
		batch := f.NewBatch(ledger.SchemaBatch)
		batch.After = batch.After.WithTable(f.Source, target.Stored)
		return Log{batch}
	case f.Life.Phase == ledger.Rebuilding && f.State().Rebuild.NeedsStaging:
		batch := f.NewBatch(ledger.SchemaBatch)
		batch.After = batch.After.WithRebuild(func(r *ledger.Rebuild) { r.NeedsStaging = false })
		batch.After.Columns = schema.FromBigQuery(target.Stored.Schema).Paths()
		return Log{batch}
	default:
		return first(target.alter(f), f.recordTable(target))
	}
}

// recordTable returns the batch that widens columns, and records what has changed in the table or the settings. It is nil if nothing has.
func (f *Facts) recordTable(target Table) Step {
	batch, source := f.NewBatch(ledger.SchemaBatch), f.Source
	before, after := batch.Before, &batch.After
	guarded := []schema.TableID{target.ID}
	for _, companion := range source.Companions() {
		if slices.Contains(before.Companions, companion) {
			guarded = append(guarded, companion.Of(target.ID))
		}
	}
	batch.Jobs, batch.Notes = target.widening(guarded...), target.Changes
	after.Columns, after.Restored, after.Basis = target.Declared.Paths(), union(before.Restored, target.restored), before.NextBasis(source)
	after.Unknown = slices.DeleteFunc(source.Undeclared(before.Unknown), func(name string) bool { return containsFold(after.Columns, name) })
	if len(after.Unknown) == 0 {
		after.UnknownIn = ledger.UnknownIn{}
	}
	after.Retired = nil
	for _, kept := range target.Kept {
		if WasDeclared(before, kept.Column) {
			after.Retired = append(after.Retired, kept.Column)
		}
		if containsFold(before.Columns, kept.Column) {
			after.RetiredIn = batch.Number
		}
	}
	wasStored := func(column string) bool { return slices.Contains(before.Columns, column) }
	if unwanted := source.MustNotStore(schema.FromBigQuery(target.Stored.Schema)); slices.ContainsFunc(unwanted, wasStored) {
		batch.Notes = append(batch.Notes, fmt.Sprintf("it still has the earlier values of %s, until a rebuild drops them", strings.Join(unwanted, ", ")))
	}
	recount := f.Life.Phase == ledger.Running && (before.Rows == nil || *before.Rows != int64(target.Stored.NumRows))
	if recount {
		*after = after.Recounted(batch, target.Stored)
		if removed := after.Removed.Rows; removed > 0 {
			batch.Notes = append(batch.Notes, fmt.Sprintf("something other than Freshet has deleted %s; a reload or a rebuild brings them back", phrase.Counted(removed, "row")))
		}
	}
	if recount || len(target.Changes) > 0 || !slices.Equal(before.Columns, after.Columns) || !before.Equal(after.Basis) {
		return Log{batch}
	}
	return nil
}

// WasDeclared reports whether Freshet has filled a column from the landed files.
func WasDeclared(state ledger.State, path string) bool {
	return containsFold(state.Columns, path) || containsFold(state.Retired, path)
}

// NeedErrorTable returns a step until the error table is known to exist.
func (f *Facts) NeedErrorTable() Step {
	id := f.Source.ErrorsID()
	table, known := f.Tables[id]
	if !known {
		return ReadTable{id}
	} else if table == nil {
		byUpload := warehouse.Partitioning(statement.ErrorsPartition, statement.ErrorsGrain)
		byUpload.Expiration = f.Source.Keep.Std()
		return Create{id, &bigquery.TableMetadata{
			Description: "Rows and files that Freshet could not load into " + f.Source.LakeID.String(),
			Labels:      map[string]string{warehouse.StartedLabel: warehouse.StartedAt(f.Now)},
			Schema:      reject.Columns.BigQuery(), TimePartitioning: byUpload,
		}}
	}
	_, changes := schema.Evolve(schema.FromBigQuery(table.Schema), statement.Bare(reject.Columns))
	if slices.ContainsFunc(changes, func(c schema.Change) bool { return c.Kind != schema.Keep }) {
		return Stop{cloud.Permanentf("table %s exists without the columns of Freshet's error records; rename it, and Freshet will create its own", id)}
	}
	return nil
}

// Swap returns the batch that replaces the lake table, which is nil if it is missing, by the staging table.
func (f *Facts) Swap(lake *bigquery.TableMetadata) *ledger.Batch {
	batch, source := f.NewBatch(ledger.SwapBatch), f.Source
	staging, task := batch.Before.Rebuild.Staging, string(ledger.SwapBatch)
	// BigQuery will not replace a table with one that is partitioned or clustered otherwise.
	if lake != nil && (warehouse.PartitioningOf(lake) != warehouse.PartitioningOf(Definition(source, nil, nil)) || !sameNames(warehouse.ClusterColumns(lake), source.ClusterBy)) {
		batch.Jobs = append(batch.Jobs, statement.Drop(task, source.LakeID))
	}
	batch.Jobs = append(batch.Jobs, statement.Swap(task, source.LakeID, staging))
	for _, companion := range batch.Before.Companions {
		id := companion.Of(source.LakeID)
		batch.Jobs = append(batch.Jobs, statement.Drop(ledger.ChangesTask, id), statement.Swap(ledger.ChangesTask, id, companion.Of(staging)))
	}
	batch.After, batch.Notes = batch.Before.Swapping(batch, source), []string{"swap in the rebuilt table"}
	return batch
}

// swapShowsWithin is how long after a swap a missing table is put down to BigQuery, and not to someone who dropped it.
const swapShowsWithin = 5 * time.Minute

// AwaitsSwapped reports whether BigQuery has yet to show the table of a swap whose jobs have succeeded. It shows none, or the old one.
func AwaitsSwapped(batch ledger.Batch, outcome ledger.Outcome, shown *bigquery.TableMetadata) bool {
	isNew := shown != nil && !shown.CreationTime.Equal(batch.Before.Created)
	return !isNew && outcome.Time.Sub(outcome.Jobs[len(outcome.Jobs)-1].Ended) < swapShowsWithin
}

// Cancel returns the batch that gives the rebuild up. It takes back the error records of files that the lake table has whole.
// The facts must have both ledgers, and the error table.
func (f *Facts) Cancel(refusal finding.Error) *ledger.Batch {
	batch, lake := f.NewBatch(ledger.RebuildBatch), f.LakeShards.ByName()
	batch.After, batch.Notes = f.State().Cancelling(batch, refusal), []string{"cancel the rebuild"}
	var whole []landing.Object
	for at, record := range f.Shards.All() {
		for _, staged := range record.Versions {
			stored, _ := lake[at.Name].Version(staged.Generation)
			if staged.Counts.Rejected > 0 && stored.Status == ledger.Merged && stored.Counts.Rejected == 0 && stored.Reread == 0 {
				whole = append(whole, staged.Object(at.Name))
			}
		}
	}
	if len(whole) > 0 && f.Tables[f.Source.ErrorsID()] != nil {
		batch.Jobs = append(batch.Jobs, statement.DeleteErrors(f.Source, whole[:min(len(whole), MaxNamedFiles)]))
	}
	return batch
}
