package plan

import (
	"fmt"
	"slices"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file keeps the tables beside a lake table. The table of changes has the best row of each
// version of a key: of the deletes only, or of all if the source KeepsVersions. The history is computed from it.

// CheckCompanion refuses someone else's table under a companion's name. The table may be nil.
func CheckCompanion(source *config.Source, c config.Companion, id schema.TableID, table *bigquery.TableMetadata) error {
	columns := source.CompanionColumns(c, schema.Provenance)
	if own := columns[len(columns)-1].Name; table != nil && (!statement.HasProvenance(table) || schema.FromBigQuery(table.Schema).Index(own) < 0) {
		return cloud.Permanentf("table %s exists without Freshet's columns, such as %s; rename it, and Freshet will create its own", id, own)
	}
	return nil
}

func prepareCompanions(f *Facts) Step {
	if state := f.State(); f.Source.KeepHistory && state.History == nil && state.Feed.Untimed {
		return Stop{finding.Error{Code: ledger.SettingsChanged, Cause: "merging has stopped, because history is on and the stored changes do not say when they were made",
			Remedy: finding.Remedy{Text: "turn history off; for one, have the producer write times, and load the table anew under another source"}}}
	}
	for _, companion := range f.Source.Companions() {
		if step := f.prepareCompanion(companion); step != nil {
			return step
		}
	}
	batch, source := f.NewBatch(ledger.SchemaBatch), f.Source
	switch history := batch.Before.History; {
	case batch.Before.LacksCompanions(source):
		return f.fillCompanions(batch)
	case history != nil && !source.KeepHistory:
		batch.After.History, batch.After.RecordedDays, batch.Notes = nil, nil, []string{"stop keeping its history; that table stays as it is"}
		return Log{batch}
	case history != nil && !slices.Equal(history.Track, source.Track):
		batch.After.History, batch.Notes = &ledger.History{Track: source.Track}, []string{"work its history out again, because track changed"}
		return f.withJobs(batch, statement.History)
	}
	return nil
}

// prepareCompanion creates one, or gives it the columns of the lake table.
func (f *Facts) prepareCompanion(companion config.Companion) Step {
	state, name, target := f.State(), f.Source.Name, f.State().Target(f.Source)
	id, lake, isKept := companion.Of(target), f.Tables[target], slices.Contains(state.Companions, companion)
	if step := f.NeedTable(id); step != nil {
		return step
	} else if err := CheckCompanion(f.Source, companion, id, f.Tables[id]); err != nil {
		return Stop{err}
	} else if err := state.CheckKept(f.Source, companion, f.Tables[id]); err != nil {
		return Stop{err}
	}
	adopt, rebuild := finding.NewCommand("adopt", name), finding.NewCommand("rebuild", name)
	t := Table{ID: id, Stored: f.Tables[id], Declared: f.Source.CompanionColumns(companion, schema.FromBigQuery(lake.Schema))}
	switch {
	case t.Stored == nil:
		table := Definition(f.Source, t.Declared, lake)
		if f.Source.RecordsSnapshots() && companion == config.ChangesTable { // A batch then reads only its own days and the last.
			table.TimePartitioning = warehouse.Partitioning(schema.DayColumn, config.Daily)
		}
		table.Description = fmt.Sprintf("The %s of %s, kept by Freshet", companion[1:], f.Source.LakeID)
		if state.Rebuild == nil { // The label tells Backup that the table may lack the rows of its copy.
			table.Labels = map[string]string{warehouse.StartedLabel: warehouse.StartedAt(f.Now)}
		}
		return Create{id, table}
	case !isKept && t.Stored.NumRows > 0:
		return Stop{finding.Error{Code: ledger.TableForeign, Cause: fmt.Sprintf("table %s has rows that were not merged with those of %s", id, target),
			Remedy: finding.Remedy{Text: "keep them with {next}, or replace them with {other}", Next: adopt, Other: rebuild}}}
	}
	if t.evolve(f.Source, nil); len(t.Obstacles) > 0 {
		return Stop{ledger.NeedsRebuild(f.Source, t.Obstacles)}
	} else if step := t.alter(f); step != nil || len(t.widened) == 0 {
		return step
	}
	batch := f.NewBatch(ledger.SchemaBatch)
	batch.Jobs = t.widening()
	return Log{batch}
}

// fillCompanions puts into new or adopted companions what the lake table knows, and begins to read the landed files for the rest.
func (f *Facts) fillCompanions(batch *ledger.Batch) Step {
	before, after, source := batch.Before, &batch.After, f.Source
	after.Companions, after.CompanionsFilled = slices.Compact(slices.Sorted(slices.Values(slices.Concat(before.Companions, source.Companions())))), true
	if len(before.Companions) > 0 { // One that was not kept for a time may have rows of retracted files, or erased ones.
		after.Retractions, after.Erasures = 0, 0
	}
	// After an adoption the lake table may be older than its companions, or newer. Otherwise it is right as it is.
	adopted := !before.CompanionsFilled && (source.DeleteWhen != "" || len(before.Companions) > 0)
	hasAllVersions := source.InParts() && before.CompanionsFilled
	var writers []writer
	if source.KeepsVersions() && !hasAllVersions {
		writers = append(writers, ofEveryKey(statement.SeedChanges))
	}
	if source.RecordsSnapshots() { // The mode itself finds the days that the history lacks.
		if applied := before.Snapshots.Of(""); !applied.Day.IsZero() && !before.AdoptedRows {
			after.RecordedDays = after.RecordedDays.With(applied)
		}
		after.History = &ledger.History{Track: source.Track}
		return f.withJobs(batch, append(writers, statement.History)...)
	}
	if adopted {
		writers = append(writers, ofEveryKey(statement.Restore))
	}
	if source.KeepHistory {
		after.History, writers = &ledger.History{Track: source.Track}, append(writers, statement.History)
	}
	if step := f.NeedShardNames(ListShards{}); step != nil {
		return step
	} else if len(f.ShardNames[ListShards{}]) > 0 && !hasAllVersions {
		after.Refill = &ledger.Refill{Since: batch.Number, WithLake: adopted || before.Refill != nil && before.Refill.WithLake}
		batch.Notes = []string{"read the landed files again, for the deletes and versions that it does not show"}
	}
	return f.withJobs(batch, writers...)
}

// writer is a statement that writes one table from the others.
type writer func(statement.Lake, statement.Scope, *statement.Keys) warehouse.Job

func ofEveryKey(write func(statement.Lake, statement.Scope) warehouse.Job) writer {
	return func(l statement.Lake, s statement.Scope, _ *statement.Keys) warehouse.Job { return write(l, s) }
}

// withJobs logs the batch with each statement for every key, unless the tables are empty.
func (f *Facts) withJobs(batch *ledger.Batch, writers ...writer) Step {
	lake, region := f.Lake(), schema.Anywhere()
	if !slices.ContainsFunc(lake.Tables(), func(id schema.TableID) bool { return f.Tables[id] != nil && f.Tables[id].NumRows > 0 }) {
		return Log{batch}
	}
	if f.Source.PartitionBy != "" && len(writers) > 0 {
		if f.Found == nil {
			return LookUp{statement.Partitions(lake, lake.Tables(), nil)}
		}
		region = *f.Found
	}
	for _, write := range writers {
		for _, scope := range Throughout(region) {
			batch.Jobs = append(batch.Jobs, write(lake, scope, nil))
		}
	}
	batch.Queries = f.Call.Queries
	return Log{batch}
}
