package merge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sourcetable"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// adopter takes over a table that the ledger does not describe.
type adopter struct {
	source    *config.Source
	book      ledger.Book
	bucket    landing.Bucket
	tables    tables
	writer    writer
	rebuilder rebuilder
	external  sourcetable.Table
}

func (a adopter) adopt(ctx context.Context, mergedThrough civil.Date) error {
	err := a.writer.submit(ctx, ledger.AdoptAction, func(head ledger.Head, life ledger.Lifecycle) (*ledger.Batch, error) {
		return a.plan(ctx, head, life, mergedThrough)
	})
	if errors.Is(err, errUnattributed) {
		// A mirror must know each row's file, so its table is built again and swapped in if no row would go.
		err = a.rebuilder.begin(ctx, false)
	}
	if err != nil {
		return err
	}
	return a.external.Adopt(ctx)
}

// plan labels the table and returns the batch that adopts it, or nil when it needs no adopting.
func (a adopter) plan(ctx context.Context, head ledger.Head, life ledger.Lifecycle, mergedThrough civil.Date) (*ledger.Batch, error) {
	state, table, id := life.State, life.Table, a.source.LakeID
	switch {
	case life.Phase == ledger.New, life.Phase == ledger.Stopped && state.CheckOwnership(a.source, table) == nil:
		return nil, nil // Nothing is stored yet, or what is stored takes a rebuild.
	case table == nil:
		return nil, cloud.Permanentf("there is no table %s to adopt; restore it first, or run `freshet rebuild %s`", id, a.source.Name)
	}
	added, err := a.book.Added(ctx)
	if err != nil {
		return nil, err
	}
	plan := planTable(a.source, id, table, nil, added)
	if err := checkAdoptable(a.source, state, plan); err != nil {
		return nil, err
	}
	if err := a.tables.checkReadable(table); err != nil {
		return nil, err
	}
	if err := a.checkKeyIsUnique(ctx, schema.FromBigQuery(table.Schema)); err != nil {
		return nil, err
	}

	batch := newBatch(head, ledger.AdoptBatch, a.writer.now())
	batch.After = state.Adopting(batch, a.source, table)
	batch.Edits, err = a.seed(ctx, batch, table, mergedThrough)
	if errors.Is(err, errUnattributed) && len(plan.kept) > 0 {
		return nil, cloud.Permanentf("a mirror is adopted by loading its files anew, which cannot %s; declare or drop that column first", plan.kept[0])
	} else if err != nil {
		return nil, err
	}
	if err := a.adoptCompanions(ctx, batch); err != nil {
		return nil, err
	}
	warehouse.Claim(&plan.update)
	if err := a.tables.update(ctx, id, plan); err != nil {
		return nil, err
	}
	batch.Notes = slices.Concat([]string{fmt.Sprintf("adopt the table with its %d rows", table.NumRows)}, plan.changes, batch.Notes)
	batch.After.Columns = plan.declared.Paths()
	return batch, a.tables.ensureErrorTable(ctx)
}

// adoptCompanions takes over those that exist. The next batch makes them agree with the lake table.
func (a adopter) adoptCompanions(ctx context.Context, batch *ledger.Batch) error {
	for _, companion := range a.source.Companions() {
		if table, err := a.tables.companion(ctx, companion, a.source.LakeID); err != nil {
			return err
		} else if table != nil {
			batch.After.Companions = append(batch.After.Companions, companion)
		}
	}
	return nil
}

// checkAdoptable refuses a table that does not match the configuration, as far as its metadata and the state can tell.
func checkAdoptable(source *config.Source, state ledger.State, plan tablePlan) error {
	table, id := plan.stored, source.LakeID
	if table.Type != bigquery.RegularTable {
		return cloud.Permanentf("%s is not an ordinary table, so rows cannot be merged into it; set table to another name", id)
	}
	// The partitioning can be seen in the table. Nothing in it shows which settings chose its rows.
	state.Shape.PartitionBy, state.Shape.PartitionGrain = source.PartitionBy, source.PartitionGrain
	if changes := state.Changes(source); len(changes) > 0 && state.Table == id && hasProvenance(table) {
		return cloud.Permanentf("%s cannot be adopted, because %s since Freshet loaded its rows; undo the change and adopt it, or run `freshet rebuild %s`",
			id, strings.Join(changes, ", and "), source.Name)
	}
	obstacles, stored := plan.obstacles, schema.FromBigQuery(table.Schema)
	for _, name := range source.Key {
		if stored.Index(name) < 0 {
			obstacles = append(obstacles, "it lacks the key column "+name)
		}
	}
	if len(obstacles) > 0 {
		return cloud.Permanentf("%s cannot be adopted, because %s; make the configuration match it (`freshet init --from-table %[1]s` writes one that does)", id, strings.Join(obstacles, ", and "))
	}
	return nil
}

func (a adopter) checkKeyIsUnique(ctx context.Context, stored schema.Schema) error {
	if !a.source.Mode.Rules().Keyed {
		return nil
	}
	type repeatedKey struct {
		Key   string `bigquery:"_source_key"`
		Count int64  `bigquery:"_source_count"`
	}
	sql := render("repeated_keys.sql", tableStatement{Table: a.source.LakeID.SQL(), Key: pick(stored, a.source.Key)})
	repeated, err := query[repeatedKey](ctx, a.tables, "adopt", sql)
	if err != nil || len(repeated) == 0 {
		return err
	}
	var examples []string
	for _, r := range repeated {
		examples = append(examples, fmt.Sprintf("%s %d times", r.Key, r.Count))
	}
	return cloud.Permanentf("%s cannot be adopted, because its key is not unique: it holds %w; remove the duplicates, or fix the key",
		a.source.LakeID, private.Withhold(strings.Join(examples, ", "), "some keys more than once"))
}
