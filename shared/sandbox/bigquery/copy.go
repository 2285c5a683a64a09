package bigquery

import (
	"context"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
)

// Dataset returns a dataset and its tables, sorted by name, as the REST API reports them.
// The caller must not change them.
func (s *Server) Dataset(ctx context.Context, project, name string) (*bq.Dataset, []*bq.Table, error) {
	if err := s.expireTables(ctx); err != nil {
		return nil, nil, err
	}
	head, id := s.head.Load(), datasetID{project, name}
	dataset, err := head.dataset(id)
	var tables []*bq.Table
	for _, name := range head.tableNames(id) {
		tables = append(tables, s.describe(head, head.tables[id.table(name)]))
	}
	return dataset, tables, err
}

// CopyTable copies a native table to any location, as the Data Transfer Service does. An existing
// destination is emptied and refilled, schema included, and must be partitioned like the source.
func (s *Server) CopyTable(ctx context.Context, from, to *bq.TableReference) error {
	return s.write(ctx, func(tx *session) error {
		source, err := tx.next.table(idOfTable(from))
		if err != nil {
			return err
		}
		if source.Meta.Type != typeTable {
			return wrongType(source)
		}
		old := tx.next.tables[idOfTable(to)]
		if old != nil && old.Meta.Type == typeTable && layoutSpec(old.Meta) != layoutSpec(source.Meta) {
			return fault.Invalid.Errorf("Incompatible table partitioning specification: %s has %s, but %s has %s",
				old.id(), layoutSpec(old.Meta), source.id(), layoutSpec(source.Meta))
		}
		copied, err := tx.createTable(idOfTable(to), likeTable(source.Meta), source.allRows())
		if err == nil && old != nil {
			copied.Meta.CreationTime = old.Meta.CreationTime
		}
		return err
	})
}
