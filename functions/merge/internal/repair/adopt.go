package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/merge/internal/engine"
	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sourcetable"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Adopt takes over a table that the ledger does not describe. Files up to mergedThrough, if that is set, count as loaded.
func Adopt(ctx context.Context, e *engine.Engine, mergedThrough civil.Date) error {
	_, err := e.Submit(ctx, ledger.AdoptAction, func(f *plan.Facts) (*ledger.Batch, error) { return adoption(ctx, e, f, mergedThrough) })
	if errors.Is(err, plan.ErrUnattributed) {
		err = BeginRebuild(ctx, e, false)
	}
	if err != nil {
		return err
	}
	return sourcetable.New(e.Env, e.Source).Adopt(ctx)
}

// adoption labels the table and returns the batch that adopts it, or nil when it needs no adopting.
func adoption(ctx context.Context, e *engine.Engine, f *plan.Facts, mergedThrough civil.Date) (*ledger.Batch, error) {
	stored, id := f.Life.Table, e.Source.LakeID
	switch {
	case f.Life.Phase == ledger.New, f.Life.Phase == ledger.Stopped && f.State().CheckOwnership(e.Source, stored) == nil:
		return nil, nil // Nothing is stored yet, or what is stored takes a rebuild.
	case stored == nil:
		return nil, finding.Error{Code: ledger.TableMissing, Cause: fmt.Sprintf("there is no table %s to adopt", id),
			Remedy: finding.Remedy{Text: "restore it first, or run {other}", Other: finding.NewCommand("rebuild", e.Source.Name)}}
	}
	added, err := e.Book.Added(ctx)
	if err != nil {
		return nil, err
	}
	table := plan.CompareTable(e.Source, id, stored, nil, added)
	if err := cmp.Or(plan.CheckAdoptable(e.Source, f.State(), table), checkReadable(id, stored)); err != nil {
		return nil, err
	}
	found, err := examine(ctx, e, f)
	if err != nil {
		return nil, err
	}
	companions, err := readCompanions(ctx, e) // The next batch makes them agree with the lake table.
	if err != nil {
		return nil, err
	}
	if _, hasChanges := companions[config.ChangesTable]; hasChanges && e.Source.RecordsSnapshots() {
		lake := statement.Lake{Source: e.Source, ID: id, Columns: schema.FromBigQuery(stored.Schema)}
		if found.OfChanges, err = engine.Query[statement.Origin](ctx, e, statement.OriginsOfChanges(lake, statement.Files{All: true})); err != nil {
			return nil, err
		}
	}
	found.Through = mergedThrough
	batch, err := f.Adopt(found)
	if err != nil {
		return nil, err
	}
	batch.After.Companions, batch.After.Columns = slices.Sorted(maps.Keys(companions)), table.Declared.Paths()
	batch.Notes = slices.Concat([]string{fmt.Sprintf("adopt the table with its %d rows", stored.NumRows)}, table.Changes, batch.Notes)
	update := cmp.Or(table.Update, new(bigquery.TableMetadataToUpdate))
	warehouse.Claim(update)
	if outdated, err := e.Alter(ctx, id, update, stored); outdated || err != nil {
		return nil, cmp.Or(err, engine.ErrOutdated)
	}
	return batch, e.EnsureErrorTable(ctx, f)
}

// examine finds out where the table's rows came from.
func examine(ctx context.Context, e *engine.Engine, f *plan.Facts) (found plan.Found, err error) {
	stored := f.Life.Table
	lake, hasProvenance := statement.Lake{Source: e.Source, ID: e.Source.LakeID, Columns: schema.FromBigQuery(stored.Schema)}, statement.HasProvenance(stored)
	if err := checkKeyIsUnique(ctx, e, lake); err != nil {
		return found, err
	}
	if found.Earlier, err = e.Book.Ledger(f.State().Epoch).ReadAll(ctx); err != nil {
		return found, err
	}
	if found.Bucket, err = e.ListAll(ctx); err != nil {
		return found, err
	}
	if found.Unattributed = stored.NumRows > 0; hasProvenance {
		origins, err := engine.Query[statement.Origin](ctx, e, statement.Origins(lake, statement.Files{All: true}))
		if err != nil {
			return found, err
		}
		found.Origins = slices.DeleteFunc(slices.Clone(origins), func(o statement.Origin) bool { return !o.File.Valid })
		found.Unattributed = len(found.Origins) < len(origins)
	}
	if !found.Unattributed {
		return found, nil
	}
	written, err := engine.Query[statement.Written](ctx, e, statement.LastWritten(lake.ID))
	if err != nil {
		return found, err
	}
	if found.Written = cmp.Or(written[0].Written.Timestamp, stored.LastModifiedTime); !e.Source.Dated() || lake.Columns.Index(schema.DayColumn) < 0 {
		return found, nil
	}
	days, err := engine.Query[statement.Day](ctx, e, statement.AdoptedDays(lake.ID, hasProvenance))
	for i := 0; i < len(days) && days[0].Day.Valid; i++ { // NULL comes first.
		found.Days = append(found.Days, days[i].Day.Date)
	}
	return found, err
}

func checkKeyIsUnique(ctx context.Context, e *engine.Engine, lake statement.Lake) error {
	if len(e.Source.Key) == 0 {
		return nil
	}
	repeated, err := engine.Query[statement.RepeatedKey](ctx, e, statement.RepeatedKeys(lake))
	if err != nil || len(repeated) == 0 {
		return err
	}
	var examples []string
	for _, r := range repeated {
		examples = append(examples, fmt.Sprintf("%s %d times", r.Key, r.Count))
	}
	return cloud.Permanentf("%s cannot be adopted, because its key is not unique: it holds %w; remove the duplicates, or fix the key",
		lake.ID, private.Withhold(strings.Join(examples, ", "), "some keys more than once"))
}

// checkReadable refuses a table that cannot be read whole.
func checkReadable(id schema.TableID, table *bigquery.TableMetadata) error {
	if !warehouse.RequiresFilter(table) {
		return nil
	}
	return cloud.Permanentf("%s requires a partition filter, and Freshet must check all of it; first run %s", id, warehouse.AllowUnfiltered(id))
}
