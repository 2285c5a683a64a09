package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Table is how a stored table differs from the configuration.
type Table struct {
	ID schema.TableID
	// Stored is nil for a table that is yet to be created.
	Stored   *bigquery.TableMetadata
	Declared schema.Schema
	// Update is nil unless a table update has something to do.
	Update *bigquery.TableMetadataToUpdate
	// Changes describes what the update and the jobs that widen columns do.
	Changes []string
	// Obstacles describes the differences that only a rebuild can remove.
	Obstacles []string
	// Kept are the stored columns that are not declared.
	Kept []schema.Change

	widened []schema.Change
	// retyped says that an added field must take the type of a stored column of its name.
	retyped bool
	// restored names declared columns that the table once had.
	restored []string
}

// CompareTable takes a table, which is nil if it does not exist, the columns that it is known to have had, and the added fields.
func CompareTable(source *config.Source, id schema.TableID, stored *bigquery.TableMetadata, had []string, added schema.Schema) Table {
	t := Table{ID: id, Stored: stored}
	if stored != nil {
		added, t.retyped = added.TypedLike(schema.FromBigQuery(stored.Schema), source.RowColumns())
	}
	t.Declared = source.LakeColumns(added)
	if stored == nil {
		return t
	}
	if have, want := warehouse.PartitioningOf(stored), warehouse.PartitioningOf(Definition(source, nil, nil)); have != want {
		t.Obstacles = append(t.Obstacles, fmt.Sprintf("the table is partitioned by %s and the configuration says %s", cmp.Or(have, "nothing"), cmp.Or(want, "nothing")))
	}
	t.evolve(source, had)
	if want := source.Description; want != "" && want != stored.Description {
		t.update("update its description").Description = want
	}
	return t
}

func (t *Table) update(change string) *bigquery.TableMetadataToUpdate {
	t.Update, t.Changes = cmp.Or(t.Update, new(bigquery.TableMetadataToUpdate)), append(t.Changes, change)
	return t.Update
}

// evolve plans the changes of columns and clustering.
func (t *Table) evolve(source *config.Source, had []string) {
	clustered := source.ClusterBy
	if len(clustered) == 0 {
		clustered = warehouse.ClusterColumns(t.Stored)
	}
	evolved, changes := schema.Evolve(schema.FromBigQuery(t.Stored.Schema), t.Declared)
	for _, change := range changes {
		switch {
		case change.Kind == schema.Keep:
			t.Kept = append(t.Kept, change)
		case change.Kind == schema.Incompatible:
			t.Obstacles = append(t.Obstacles, change.String())
		case change.Kind == schema.Widen && containsFold(clustered, change.Column):
			t.Obstacles = append(t.Obstacles, fmt.Sprintf("BigQuery cannot widen the cluster column %s to %s", change.Column, change.To))
		case change.Kind == schema.Widen:
			t.widened, t.Changes = append(t.widened, change), append(t.Changes, change.String())
		case change.Kind == schema.Add && slices.Contains(had, change.Column):
			t.restored = append(t.restored, change.Column)
			t.update(fmt.Sprintf("restore column %s, which someone dropped; a rebuild recovers its values", change.Column)).Schema = evolved.Over(t.Stored.Schema)
		default:
			t.update(change.String()).Schema = evolved.Over(t.Stored.Schema)
		}
	}
	if want := source.ClusterBy; len(want) > 0 && !sameNames(want, warehouse.ClusterColumns(t.Stored)) {
		t.update("cluster new rows by " + strings.Join(want, ", ")).Clustering = warehouse.Clustering(want)
	}
}

func sameNames(a, b []string) bool { return slices.EqualFunc(a, b, strings.EqualFold) }

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(each string) bool { return strings.EqualFold(each, name) })
}

// alter returns the step that updates the table, unless it needs no change or this plan has taken that step.
func (t Table) alter(f *Facts) Step {
	if len(t.Changes) == 0 || f.Altered[t.ID] {
		return nil
	}
	result := *t.Stored
	columns, _ := schema.Evolve(schema.FromBigQuery(t.Stored.Schema), t.Declared)
	for _, change := range t.widened {
		columns[columns.Index(change.Column)], _ = t.Declared.Find(change.Column)
	}
	result.Schema, result.Description = columns.BigQuery(), cmp.Or(f.Source.Description, result.Description)
	result.Clustering = cmp.Or(warehouse.Clustering(f.Source.ClusterBy), result.Clustering)
	return Alter{t.ID, t.Update, t.Stored, &result}
}

// widening returns the jobs that widen its columns. First come those that fail if FLOAT64 would round a value in one of
// the guarded tables, so that no table is changed then.
func (t Table) widening(guarded ...schema.TableID) (jobs []warehouse.Job) {
	var guards []warehouse.Job
	for _, change := range t.widened {
		jobs = append(jobs, statement.Widen(t.ID, change.Column, change.To))
		for i := 0; i < len(guarded) && change.To == string(schema.Float64); i++ {
			guards = append(guards, statement.FitsFloat(guarded[i], change.Column))
		}
	}
	return append(guards, jobs...)
}

// Columns are the declared ones as the table has them, because a record can only be assigned to one with the very same fields.
func (t Table) Columns() schema.Schema {
	columns := slices.Clone(t.Declared)
	if t.Stored != nil {
		stored := schema.FromBigQuery(t.Stored.Schema)
		for i, declared := range columns {
			if have, found := stored.Find(declared.Name); found {
				columns[i].Fields = have.Fields.Union(declared.Fields)
			}
		}
	}
	return statement.Bare(columns)
}

// Definition is a table as the configuration describes it. From the lake table, which may be nil, it takes
// over what protects the data: policy tags, the encryption key, and the expiry of partitions unless `keep` gives one.
func Definition(source *config.Source, columns schema.Schema, lake *bigquery.TableMetadata) *bigquery.TableMetadata {
	table := &bigquery.TableMetadata{
		Description: source.Description, Schema: columns.BigQuery(),
		TimePartitioning: warehouse.Partitioning(source.PartitionBy, source.PartitionGrain), Clustering: warehouse.Clustering(source.ClusterBy),
	}
	if lake != nil {
		table.Schema, table.EncryptionConfig = columns.Over(lake.Schema), lake.EncryptionConfig
		if lake.TimePartitioning != nil && warehouse.PartitioningOf(lake) == warehouse.PartitioningOf(table) {
			table.TimePartitioning.Expiration = lake.TimePartitioning.Expiration
		}
	}
	if source.Keep > 0 {
		table.TimePartitioning.Expiration = source.Keep.Std()
	}
	return table
}
