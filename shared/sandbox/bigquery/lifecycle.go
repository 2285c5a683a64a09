package bigquery

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/columns"
	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
)

// createTable creates a table or replaces the one of that name. A native table gets the rows
// of the DuckDB query rows, if there is one.
func (tx *session) createTable(id tableID, meta bq.Table, rows string) (*table, error) {
	dataset, err := tx.next.dataset(id.datasetID)
	if err != nil {
		return nil, err
	}
	meta.Location, meta.CreationTime = dataset.Location, tx.next.stamp
	if meta.ExpirationTime == 0 && dataset.DefaultTableExpirationMs != 0 {
		meta.ExpirationTime = meta.CreationTime + dataset.DefaultTableExpirationMs
	}
	if meta.ExternalDataConfiguration != nil {
		if err := tx.server.defineExternal(&meta); err != nil {
			return nil, err
		}
	}
	if err := define(id, &meta); err != nil {
		return nil, err
	}
	t, old := &table{Meta: &meta}, tx.next.tables[id]
	if old != nil {
		if err := checkReplacement(old, &meta); err != nil {
			return nil, err
		}
		t.Retired = retire(old.Retired, tx.server.nowMillis(), old.physicalBytes())
	}
	if err := tx.spendTableUpdate(t); err != nil {
		return nil, err
	}
	if err := tx.fill(t, "TABLE", rows); err != nil {
		return nil, err
	}
	tx.putTable(t)
	return t, tx.dropStorage(old)
}

func checkReplacement(old *table, meta *bq.Table) error {
	if old.Meta.Type != meta.Type {
		return wrongType(old)
	}
	if layoutSpec(old.Meta) != layoutSpec(meta) {
		return fault.Invalid.Errorf("Cannot replace a table with a different partitioning spec. Instead, DROP the table, and then recreate it. New partitioning spec is %s and existing spec is %s",
			layoutSpec(meta), layoutSpec(old.Meta))
	}
	return nil
}

func wrongType(t *table) error {
	return fault.Invalid.Errorf("%s is not allowed for this operation because it currently has type %s.", t.id(), t.Meta.Type)
}

// fill gives a native table new storage, a DuckDB "TABLE" or "TEMP TABLE", with the rows of a query.
func (tx *session) fill(t *table, kind, rows string) error {
	if t.Meta.Type != typeTable || len(t.fields()) == 0 {
		return nil
	}
	definitions, err := columns.Definitions(t.fields())
	if err != nil {
		return err
	}
	t.Storage, t.Partitions = "t_"+rand.Text(), nil
	if err := tx.exec(fmt.Sprintf("CREATE %s %s (%s)", kind, t.Storage, definitions)); err != nil || rows == "" {
		return err
	}
	if err := tx.exec(fmt.Sprintf("INSERT INTO %s %s", t.Storage, rows)); err != nil {
		return err
	}
	t.Partitions, err = tx.measure(t, nil)
	return err
}

// updateTable changes a table's metadata. renamed maps new column names to the old ones.
func (tx *session) updateTable(old *table, meta bq.Table, renamed map[string]string) (*table, error) {
	meta.Location, meta.CreationTime = old.Meta.Location, old.Meta.CreationTime
	if meta.ExternalDataConfiguration != nil {
		if err := tx.server.checkExternal(&meta); err != nil {
			return nil, err
		}
	}
	if err := define(old.id(), &meta); err != nil {
		return nil, err
	}
	t := old.clone()
	t.Meta = &meta
	if err := tx.spendTableUpdate(t); err != nil {
		return nil, err
	}
	if meta.Type == typeTable && (len(renamed) > 0 || !sameStorage(old.fields(), t.fields())) {
		if err := tx.reshape(old, t, renamed); err != nil {
			return nil, err
		}
	}
	tx.putTable(t)
	return t, nil
}

func sameStorage(a, b []*columns.Field) bool {
	return slices.EqualFunc(a, b, func(a, b *columns.Field) bool {
		return a.Name == b.Name && a.Type == b.Type && sameStorage(a.Fields, b.Fields)
	})
}

// reshape moves the rows of old into storage with the columns of t.
func (tx *session) reshape(old, t *table, renamed map[string]string) error {
	rows := ""
	if old.Storage != "" {
		values := make([]string, len(t.fields()))
		for i, f := range t.fields() {
			name, wasRenamed := renamed[f.Name]
			if !wasRenamed {
				name = f.Name
			}
			values[i] = columns.Convert(columns.Name(name), columns.Find(old.fields(), name), f)
		}
		rows = fmt.Sprintf("SELECT %s FROM %s", strings.Join(values, ", "), old.Storage)
	}
	if err := tx.fill(t, "TABLE", rows); err != nil {
		return err
	}
	// BigQuery rewrites no data for a schema change.
	for id, p := range t.Partitions {
		p.Written = old.Partitions[id].Written
		t.Partitions[id] = p
	}
	return tx.dropStorage(old)
}

func (tx *session) putTable(t *table) {
	t.Meta.Etag, t.Meta.LastModifiedTime = rand.Text(), uint64(tx.next.stamp)
	tx.next.tables[t.id()] = t
}

func (tx *session) spendTableUpdate(t *table) error {
	limit := tableUpdates
	if t.Meta.TimePartitioning != nil {
		limit = partitionedTableUpdates
	}
	tx.tableUpdates++
	return tx.server.quotas.spend(limit, t.id().String())
}

func (tx *session) dropTable(t *table, reason deletionReason, at int64) error {
	delete(tx.next.tables, t.id())
	maps.DeleteFunc(tx.next.deleted, func(_ string, d *deletedTable) bool { return at-d.At >= longestRetention })
	if t.Storage != "" {
		tx.next.deleted[t.Storage] = newDeletedTable(t, tx.next.datasets[t.id().datasetID], reason, at)
	}
	return tx.dropStorage(t)
}

func (tx *session) dropStorage(t *table) error {
	if t == nil || t.Storage == "" {
		return nil
	}
	return tx.exec("DROP TABLE " + t.Storage)
}

// likeTable is the metadata that a copy inherits.
func likeTable(source *bq.Table) bq.Table {
	return bq.Table{
		Schema: source.Schema, TimePartitioning: source.TimePartitioning, Clustering: source.Clustering,
		RequirePartitionFilter: source.RequirePartitionFilter,
		Description:            source.Description, FriendlyName: source.FriendlyName, Labels: source.Labels,
	}
}

// allRows is the DuckDB query for a native table's rows; it is empty for a table without columns.
func (t *table) allRows() string {
	if t.Storage == "" {
		return ""
	}
	return "SELECT * FROM " + t.Storage
}
