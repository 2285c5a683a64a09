package repair

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/functions/merge/internal/engine"
	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file checks a rebuild twice: before it costs anything, and against what it has really loaded.

func checkRebuild(ctx context.Context, e *engine.Engine, f *plan.Facts, allowLoss bool, ofRows func(*lossCheck, context.Context, *plan.Facts, replacement) error) error {
	companions, err := checkPolicies(ctx, e, f.Life.Table)
	if err != nil || allowLoss {
		return err
	}
	c := newLossCheck(e, allowLoss, "a rebuild", "rebuild", e.Source.Name)
	r := replacement{state: f.State().Lake(), table: f.Life.Table, lake: statement.Lake{Source: e.Source, ID: e.Source.LakeID}}
	if by, isDeclared := e.Source.LakeColumns(nil).Find(e.Source.PartitionBy); isDeclared && e.Source.Keep > 0 && r.state.Shape.PartitionBy == by.Name {
		r.lake.Columns = schema.Schema{by} // The origins then show which rows have expired.
	}
	r.withChanges = len(r.state.Companions) > 0 && companions[config.ChangesTable] != nil
	if r.origins, err = c.storedOrigins(ctx, r); err != nil {
		return err
	}
	if err := ofRows(c, ctx, f, r); err != nil || r.table == nil {
		return err
	}
	added, err := e.Book.Added(ctx)
	if err != nil {
		return err
	}
	unwanted := e.Source.MustNotStore(schema.FromBigQuery(r.table.Schema))
	foreign := plan.ForeignColumns(plan.CompareTable(e.Source, e.Source.LakeID, r.table, nil, added), r.state, unwanted)
	return c.ofColumns(ctx, r, statement.Filled, foreign, statement.Files{All: true})
}

// checkPolicies refuses tables that must not be replaced. It returns the companions that exist.
func checkPolicies(ctx context.Context, e *engine.Engine, lake *bigquery.TableMetadata) (map[config.Companion]*bigquery.TableMetadata, error) {
	companions, err := readCompanions(ctx, e)
	if err == nil && lake != nil {
		err = checkReplaceable(ctx, e, e.Source.LakeID, lake)
	}
	for companion, table := range companions {
		if err == nil {
			err = checkReplaceable(ctx, e, companion.Of(e.Source.LakeID), table)
		}
	}
	return companions, err
}

func checkReplaceable(ctx context.Context, e *engine.Engine, id schema.TableID, table *bigquery.TableMetadata) error {
	if warehouse.RequiresFilter(table) {
		return cloud.Permanentf("%s requires a partition filter, which replacing the table would drop; first run %s, and turn it on again afterwards", id, warehouse.AllowUnfiltered(id))
	}
	return e.Warehouse.CheckReplaceable(ctx, id, finding.Remedy{
		Text:  "take away its readers' access, drop the policies, run {other}, and then create them again",
		Other: finding.NewCommand("rebuild", e.Source.Name),
	})
}

// readCompanions returns those of the lake table that the source needs, and that exist. Someone else's table of such a name is an error.
func readCompanions(ctx context.Context, e *engine.Engine) (map[config.Companion]*bigquery.TableMetadata, error) {
	tables := map[config.Companion]*bigquery.TableMetadata{}
	for _, companion := range e.Source.Companions() {
		id := companion.Of(e.Source.LakeID)
		table, err := e.Warehouse.Table(ctx, id)
		if err = cmp.Or(err, plan.CheckCompanion(e.Source, companion, id, table)); err != nil {
			return nil, err
		} else if table != nil {
			tables[companion] = table
		}
	}
	return tables, nil
}

// storedOrigins says where the stored rows came from. For a missing table the ledger must
// answer, since a rebuild would let the next backup overwrite the only copy of those rows.
func (c *lossCheck) storedOrigins(ctx context.Context, r replacement) ([]statement.Origin, error) {
	if r.table != nil {
		if !statement.HasProvenance(r.table) {
			return nil, nil
		}
		stored, changes, err := origins(ctx, c.Engine, r.lake, statement.Files{All: true}, r.withChanges)
		return together(stored, changes, r.withChanges && (r.state.History != nil || r.state.Shape.InParts()) && c.Source.KeepsVersions()), err
	}
	if r.state.AdoptedRows {
		return nil, finding.Error{Code: WouldLoseRows, Cause: fmt.Sprintf("%s is missing and held adopted rows, which the landed files may lack", r.lake.ID),
			Remedy: finding.Remedy{Text: "restore it and adopt it, or go ahead without them with {other}", Other: c.allowing}}
	}
	shards, err := c.Book.Ledger(r.state.Epoch).ReadAll(ctx)
	var origins []statement.Origin
	for at, record := range shards.All() {
		for _, v := range c.Setup.Mode.Stored(record) {
			if c.Setup.LiesBehind(c.Horizon(), c.Source.ReadName(at.Name).Day, record, v) {
				continue
			}
			origins = append(origins, statement.Origin{File: bigquery.NullString{StringVal: at.Name, Valid: true}, Generation: bigquery.NullInt64{Int64: v.Generation}, Count: v.Rows})
		}
	}
	return origins, err
}

// aheadOfRebuild takes every file that is now in the bucket to load.
func (c *lossCheck) aheadOfRebuild(ctx context.Context, _ *plan.Facts, r replacement) error {
	listing, err := c.ListAll(ctx)
	var live []plan.Done
	for _, file := range listing.With(landing.Admitted) {
		live = append(live, plan.Done{File: file})
	}
	if err := cmp.Or(err, c.ofFiles(r.origins, plan.Foreseen(live), "are gone from the bucket or overwritten")); err != nil {
		return err
	}
	waiting := c.Setup.Waiting(listing)
	complete := plan.Foreseen(slices.DeleteFunc(live, func(file plan.Done) bool { return waiting[file.Name] }))
	complete.Waiting = waiting
	return c.ofFiles(r.origins, complete, "lie in a folder that lacks its "+c.Source.CompleteWhen)
}

func (c *lossCheck) atSwap(ctx context.Context, f *plan.Facts, r replacement) error {
	state := f.State()
	shards, err := c.Book.Ledger(state.Epoch).ReadAll(ctx)
	if err != nil {
		return err
	}
	r.rebuilt, r.rebuiltLake = plan.RebuiltIn(state, shards), statement.Lake{Source: c.Source, ID: state.Rebuild.Staging}
	if c.Source.CompleteWhen != "" {
		listing, err := c.ListAll(ctx)
		if err != nil {
			return err
		}
		r.rebuilt.Waiting = c.Setup.Waiting(listing)
	}
	if reason, rows, files := c.Setup.HeldShrink(r.origins, r.rebuilt); rows > 0 {
		return c.refuse(rows, fmt.Sprintf("whose files are deleted or overwritten (%s), and %s", nameSome(files), reason), "put those files back whole, or ")
	}
	return c.ofRows(ctx, r)
}
