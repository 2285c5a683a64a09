package bigquery

import (
	"maps"
	"slices"
	"strings"
	"time"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/columns"
	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
)

// The values of a table's type.
const (
	typeTable    = "TABLE"
	typeView     = "VIEW"
	typeExternal = "EXTERNAL"
)

type datasetID struct{ project, dataset string }

func (id datasetID) String() string { return id.project + ":" + id.dataset }

func (id datasetID) table(name string) tableID { return tableID{id, name} }

type tableID struct {
	datasetID
	name string
}

func (id tableID) String() string { return id.datasetID.String() + "." + id.name }

func (id tableID) reference() *bq.TableReference {
	return &bq.TableReference{ProjectId: id.project, DatasetId: id.dataset, TableId: id.name}
}

func idOfTable(ref *bq.TableReference) tableID {
	return datasetID{ref.ProjectId, ref.DatasetId}.table(ref.TableId)
}

func idOfDataset(ref *bq.DatasetReference) datasetID { return datasetID{ref.ProjectId, ref.DatasetId} }

// catalog is the metadata as of one commit. Once published, nothing in it changes.
type catalog struct {
	datasets map[datasetID]*bq.Dataset
	tables   map[tableID]*table
	// deleted holds, by storage name, the dropped tables whose bytes are still retained.
	deleted map[string]*deletedTable
	version int64
	// stamp is the time of the commit in milliseconds. It moves on even if the clock stands still.
	stamp int64
}

// table is a table or a view. A change makes a new one.
type table struct {
	Meta *bq.Table `json:"meta"`
	// Storage names the DuckDB table with the rows. Its columns never change: a new schema gets a new one.
	Storage    string                    `json:"storage,omitempty"`
	Partitions map[partitionID]partition `json:"partitions,omitempty"`
	Retired    []retiredBytes            `json:"retired,omitempty"`
	// RowPolicies go with the table when it is replaced or dropped.
	RowPolicies []*bq.RowAccessPolicy `json:"row_policies,omitempty"`
	// Mutations counts the statements that updated or deleted rows.
	Mutations int64 `json:"mutations,omitempty"`
}

func (t *table) id() tableID { return idOfTable(t.Meta.TableReference) }

func (t *table) fields() []*columns.Field { return fieldsOf(t.Meta.Schema) }

func fieldsOf(schema *bq.TableSchema) []*columns.Field {
	if schema == nil {
		return nil
	}
	return schema.Fields
}

func (t *table) clone() *table {
	next, meta := *t, *t.Meta
	next.Meta = &meta
	return &next
}

// successor starts the catalog of the next commit.
func (c *catalog) successor(now int64) *catalog {
	next := c.clone()
	next.version++
	if next.stamp++; !c.isJustAhead(now) {
		next.stamp = now
	}
	return next
}

// isJustAhead reports whether the stamp goes before the clock. A clock that was set far back is believed.
func (c *catalog) isJustAhead(now int64) bool {
	return now <= c.stamp && c.stamp-now <= time.Hour.Milliseconds()
}

func (c *catalog) clone() *catalog {
	return &catalog{maps.Clone(c.datasets), maps.Clone(c.tables), maps.Clone(c.deleted), c.version, c.stamp}
}

func (c *catalog) dataset(id datasetID) (*bq.Dataset, error) {
	if dataset := c.datasets[id]; dataset != nil {
		return dataset, nil
	}
	return nil, fault.NotFound.Errorf("Not found: Dataset %s", id)
}

func (c *catalog) table(id tableID) (*table, error) {
	if _, err := c.dataset(id.datasetID); err != nil {
		return nil, err
	}
	if t := c.tables[id]; t != nil {
		return t, nil
	}
	return nil, fault.NotFound.Errorf("Not found: Table %s", id)
}

func (c *catalog) tableNames(dataset datasetID) []string {
	var names []string
	for id := range c.tables {
		if id.datasetID == dataset {
			names = append(names, id.name)
		}
	}
	slices.Sort(names)
	return names
}

// canonicalLocation formats multi-regions in upper case and regions in lower case, as BigQuery does.
func canonicalLocation(location string) string {
	if len(location) == len("US") {
		return strings.ToUpper(location)
	}
	return strings.ToLower(location)
}
