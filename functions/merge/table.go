package merge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// The error table is partitioned by its files' upload day, which is known before a job runs.
const (
	errorsPartition = "timestamp"
	errorsGrain     = config.Daily
)

// target is the table that batches fill.
func target(source *config.Source, state ledger.State) schema.TableID {
	if state.Rebuild != nil {
		return state.Rebuild.Staging
	}
	return source.LakeID
}

// tablePlan is how a stored table differs from the configuration.
type tablePlan struct {
	// stored is nil for a table that is yet to be created.
	stored   *bigquery.TableMetadata
	declared schema.Schema
	// update holds what a table update can do, if needsUpdate.
	update      bigquery.TableMetadataToUpdate
	needsUpdate bool
	widen       []warehouse.Job
	// retyped says that an added field must take the type of a stored column of its name.
	retyped bool
	// restored names declared columns that the table once had.
	restored []string
	changes  []string
	// kept describes the stored columns that are not declared.
	kept []string
}

// inspect reads the target and compares it. Its error is permanent when the source must stop.
func (m *Merger) inspect(ctx context.Context, state ledger.State, added schema.Schema) (tablePlan, error) {
	id := target(m.Source, state)
	stored, err := m.warehouse.Table(ctx, id)
	if err != nil {
		return tablePlan{}, err
	}
	if state.Rebuild == nil {
		err = state.CheckOwnership(m.Source, stored)
	} else if stored == nil {
		err = cloud.Permanentf("table %s of the rebuild under way is missing; start again with `freshet rebuild %s`", id, m.Source.Name)
	}
	if err != nil {
		return tablePlan{}, err
	}
	plan, obstacles := m.compare(id, stored, state.Columns, added)
	if !state.Created.IsZero() || state.Rebuild != nil {
		obstacles = append(m.reshaped(state), obstacles...)
	}
	if len(obstacles) > 0 {
		return plan, cloud.Permanentf("merging has stopped, because %s; undo the change, or run `freshet rebuild %s`", strings.Join(obstacles, ", and "), m.Source.Name)
	}
	return plan, nil
}

// reshaped describes the changes of configuration that would make stored rows wrong.
func (m *Merger) reshaped(state ledger.State) []string {
	differences := m.Source.Differences(state.Shape)
	if state.Layout != m.Source.Layout {
		differences = append(differences, fmt.Sprintf("layout changed from %s to %s", state.Layout, m.Source.Layout))
	}
	return differences
}

func (m *Merger) compare(id schema.TableID, stored *bigquery.TableMetadata, had []string, added schema.Schema) (plan tablePlan, obstacles []string) {
	plan = tablePlan{stored: stored}
	if stored != nil {
		added, plan.retyped = added.TypedLike(schema.FromBigQuery(stored.Schema), m.Source.RowColumns())
	}
	plan.declared = m.Source.LakeColumns(added)
	if stored == nil {
		plan.changes = []string{"create the table"}
		return plan, nil
	}
	if have, want := warehouse.PartitioningOf(stored), warehouse.PartitioningOf(m.metadata(nil)); have != want {
		obstacles = append(obstacles, fmt.Sprintf("the table is partitioned by %s and the configuration says %s", orNothing(have), orNothing(want)))
	}
	evolved, changes := schema.Evolve(schema.FromBigQuery(stored.Schema), plan.declared)
	for _, change := range changes {
		switch {
		case change.Kind == schema.Keep:
			plan.kept = append(plan.kept, change.String())
			continue
		case change.Kind == schema.Incompatible:
			obstacles = append(obstacles, change.String())
			continue
		case change.Kind == schema.Widen:
			statement := tableStatement{Table: id.SQL(), Column: column{Name: change.Column}, Type: change.To}
			plan.widen = append(plan.widen, warehouse.Job{Task: string(ledger.SchemaBatch), SQL: render("widen.sql", statement)})
		case change.Kind == schema.Add && slices.Contains(had, change.Column):
			plan.restored = append(plan.restored, change.Column)
			plan.update.Schema, plan.needsUpdate = evolved.Over(stored.Schema), true
			plan.changes = append(plan.changes, fmt.Sprintf("restore column %s, which someone dropped; `freshet rebuild %s` recovers its values", change.Column, m.Source.Name))
			continue
		default:
			plan.update.Schema, plan.needsUpdate = evolved.Over(stored.Schema), true
		}
		plan.changes = append(plan.changes, change.String())
	}
	if want := m.Source.Description; want != "" && want != stored.Description {
		plan.update.Description, plan.needsUpdate = want, true
		plan.changes = append(plan.changes, "update its description")
	}
	if want := m.Source.ClusterBy; len(want) > 0 && !sameNames(want, warehouse.ClusterColumns(stored)) {
		plan.update.Clustering, plan.needsUpdate = warehouse.Clustering(want), true
		plan.changes = append(plan.changes, "cluster new rows by "+strings.Join(want, ", "))
	}
	return plan, obstacles
}

func orNothing(text string) string {
	if text == "" {
		return "nothing"
	}
	return text
}

// inputColumns are the declared columns as the table has them, because a record can only be
// assigned to one with the very same fields.
func (p tablePlan) inputColumns() schema.Schema {
	columns := slices.Clone(p.declared)
	if p.stored != nil {
		stored := schema.FromBigQuery(p.stored.Schema)
		for i, declared := range columns {
			if have, found := stored.Find(declared.Name); found {
				columns[i].Fields = have.Fields.Union(declared.Fields)
			}
		}
	}
	return undescribed(columns)
}

func (m *Merger) metadata(columns schema.Schema) *bigquery.TableMetadata {
	return &bigquery.TableMetadata{
		Description: m.Source.Description, Schema: columns.BigQuery(),
		TimePartitioning: warehouse.Partitioning(m.Source.PartitionBy, m.Source.PartitionGrain),
		Clustering:       warehouse.Clustering(m.Source.ClusterBy),
	}
}

// prepareTable brings the target in line with the configuration. It returns the columns that a
// batch's input has, or a batch that must go into the log first.
func (m *Merger) prepareTable(ctx context.Context, head ledger.Head, added schema.Schema) (schema.Schema, *ledger.Batch, error) {
	state := head.Last.State
	plan, err := m.inspect(ctx, state, added)
	if err != nil {
		return nil, nil, err
	}
	if plan.retyped {
		return nil, nil, cmp.Or(m.retypeAdded(ctx, schema.FromBigQuery(plan.stored.Schema)), errReplan)
	}
	id := target(m.Source, state)
	batch := m.newBatch(head, ledger.SchemaBatch)
	batch.Notes = plan.changes

	if state.Created.IsZero() && state.Rebuild == nil {
		if err := m.ensureErrorTable(ctx); err != nil {
			return nil, nil, err
		}
		if plan.stored == nil {
			if _, err := m.warehouse.Create(ctx, id, *m.metadata(plan.declared)); err != nil {
				return nil, nil, err
			}
			return nil, nil, errReplan // Whatever table now stands must pass inspection.
		}
		batch.Notes = nil
		batch.After.Table, batch.After.Created = id, plan.stored.CreationTime.UTC()
		batch.After.Shape, batch.After.Layout = m.Source.Shape, m.Source.Layout
		batch.After.Columns = schema.FromBigQuery(plan.stored.Schema).Paths()
		return nil, batch, nil
	}
	if plan.needsUpdate {
		if _, err := m.warehouse.Update(ctx, id, plan.update, plan.stored.ETag); err != nil {
			if cloud.StatusCode(err) == http.StatusPreconditionFailed {
				return nil, nil, errReplan
			}
			return nil, nil, err
		}
	}
	batch.Jobs = plan.widen
	batch.After.Columns = plan.declared.Paths()
	batch.After.Restored = union(state.Restored, plan.restored)
	batch.After.Unknown = slices.DeleteFunc(slices.Clone(state.Unknown), func(name string) bool {
		return slices.ContainsFunc(batch.After.Columns, func(path string) bool { return strings.EqualFold(path, name) })
	})
	if len(plan.changes) > 0 || !slices.Equal(state.Columns, batch.After.Columns) {
		return nil, batch, nil
	}
	return plan.inputColumns(), nil, nil
}

// retypeAdded gives added fields the types of the table's columns, and screens the pending files under those.
// Ingest cannot do so itself, as it may not read the lake table.
func (m *Merger) retypeAdded(ctx context.Context, stored schema.Schema) error {
	_, err := m.Book.UpdateAdded(ctx, func(added *schema.Schema) (changed bool) {
		*added, changed = added.TypedLike(stored, m.Source.RowColumns())
		return changed
	})
	if err != nil {
		return err
	}
	pending, err := m.Book.Pending(ctx, 0)
	if err != nil {
		return err
	}
	return inParallel(ctx, pending, m.screenAgain)
}

func (m *Merger) ensureErrorTable(ctx context.Context) error {
	id := m.Source.ErrorsID()
	table, err := m.warehouse.Table(ctx, id)
	if err == nil && table == nil {
		table, err = m.warehouse.Create(ctx, id, bigquery.TableMetadata{
			Description: "Rows and files that Freshet could not load into " + m.Source.LakeID.String(),
			Schema:      screen.ErrorColumns.BigQuery(), TimePartitioning: warehouse.Partitioning(errorsPartition, errorsGrain),
		})
	}
	if err != nil {
		return err
	}
	_, changes := schema.Evolve(schema.FromBigQuery(table.Schema), undescribed(screen.ErrorColumns))
	if slices.ContainsFunc(changes, func(c schema.Change) bool { return c.Kind != schema.Keep }) {
		return cloud.Permanentf("table %s exists without the columns of Freshet's error records; rename it, and Freshet will create its own", id)
	}
	return nil
}
