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
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sourcetable"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Adopt takes over a lake table that Freshet did not create, or one restored from a backup, and
// merges the files that it lacks. Files up to mergedThrough, if that is set, count as loaded.
//
// On a table that is already Freshet's, it reconciles the ledger with the rows, as after a restore in place.
//
// An adopted row has no provenance. It ranks by order_by and dt like any other, and loses every tie.
func (m *Merger) Adopt(ctx context.Context, mergedThrough civil.Date) error {
	err := m.commit(ctx, func(head ledger.Head) (*ledger.Batch, error) { return m.planAdoption(ctx, head, mergedThrough) })
	if err == nil {
		err = sourcetable.Of(m.Intake).Adopt(ctx)
	}
	if err != nil {
		return fmt.Errorf("source %s: %w", m.Source.Name, err)
	}
	return m.Sync(ctx)
}

// planAdoption returns nil when the lake table needs no adopting.
func (m *Merger) planAdoption(ctx context.Context, head ledger.Head, mergedThrough civil.Date) (*ledger.Batch, error) {
	state, id := head.Last.State, m.Source.LakeID
	table, err := m.warehouse.Table(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case table == nil && !state.Created.IsZero():
		return nil, cloud.Permanentf("there is no table %s to adopt; restore it first, or run `freshet rebuild %s`", id, m.Source.Name)
	case state.CheckOwnership(m.Source, table) == nil && (state.Created.IsZero() || len(m.reshaped(state)) > 0):
		return nil, nil // Nothing is stored yet, or what is stored takes a rebuild.
	case table == nil || table.Type != bigquery.RegularTable:
		return nil, cloud.Permanentf("%s is not an ordinary table, so rows cannot be merged into it; set table to another name", id)
	}
	if err := m.checkReadable(table); err != nil {
		return nil, err
	}
	added, err := m.Book.Added(ctx)
	if err != nil {
		return nil, err
	}
	plan, obstacles := m.compare(id, table, nil, added)
	stored := schema.FromBigQuery(table.Schema)
	for _, name := range m.Source.Key {
		if stored.Index(name) < 0 {
			obstacles = append(obstacles, "it lacks the key column "+name)
		}
	}
	if len(obstacles) > 0 {
		return nil, cloud.Permanentf("%s cannot be adopted, because %s; make the configuration match it (`freshet init --from-table %[1]s` writes one that does)", id, strings.Join(obstacles, ", and "))
	}
	if err := m.checkKeyIsUnique(ctx, stored); err != nil {
		return nil, err
	}

	batch := m.newBatch(head, ledger.AdoptBatch)
	batch.After = m.freshState(batch)
	seeds, err := m.seed(ctx, batch, table, mergedThrough)
	if errors.Is(err, errUnattributed) {
		// A mirror must know each row's file, so its table is built again and swapped in if no row would go.
		if len(plan.kept) > 0 {
			return nil, cloud.Permanentf("a mirror is adopted by loading its files anew, which cannot %s; declare or drop that column first", plan.kept[0])
		}
		if err := m.requireRunning(ctx); err != nil {
			return nil, err
		}
		return m.planRebuild(ctx, head, false)
	} else if err != nil {
		return nil, err
	}

	warehouse.Claim(&plan.update)
	if _, err := m.warehouse.Update(ctx, id, plan.update, table.ETag); err != nil {
		return nil, err
	}
	batch.Edits, batch.Notes = seeds, slices.Concat([]string{fmt.Sprintf("adopt the table with its %d rows", table.NumRows)}, plan.changes, batch.Notes)
	batch.After.Table, batch.After.Created, batch.After.Columns = id, table.CreationTime.UTC(), plan.declared.Paths()
	batch.After.Changed, batch.After.ChangedAt = batch.Number, batch.Time
	return batch, m.ensureErrorTable(ctx)
}

func (m *Merger) checkKeyIsUnique(ctx context.Context, stored schema.Schema) error {
	if m.Source.Mode != config.Merge {
		return nil
	}
	type repeatedKey struct {
		Key   string `bigquery:"_source_key"`
		Count int64  `bigquery:"_source_count"`
	}
	sql := render("repeated_keys.sql", tableStatement{Table: m.Source.LakeID.SQL(), Key: pick(stored, m.Source.Key)})
	repeated, err := warehouse.Rows[repeatedKey](ctx, m.warehouse, m.query("adopt", sql))
	if err != nil || len(repeated) == 0 {
		return err
	}
	var examples []string
	for _, r := range repeated {
		examples = append(examples, fmt.Sprintf("%s %d times", r.Key, r.Count))
	}
	return cloud.Permanentf("%s cannot be adopted, because its key is not unique: it holds %s; remove the duplicates, or fix the key",
		m.Source.LakeID, strings.Join(examples, ", "))
}
