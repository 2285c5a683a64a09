package bigquery

import (
	"fmt"
	"net/http"
	"strconv"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/columns"
	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
	"github.com/freshet-data/freshet/shared/sandbox/googlesql"
)

func requestedTable(r *http.Request) tableID {
	return requestedDataset(r).table(r.PathValue("tableId"))
}

func (s *Server) getTable(r *http.Request) (*bq.Table, error) {
	head, id := s.head.Load(), requestedTable(r)
	if id.isAnonymous() {
		return s.getAnonymous(r.Context(), id)
	}
	t, err := head.table(id)
	if err != nil {
		return nil, err
	}
	if r.URL.Query().Get("view") == "BASIC" {
		basic := *t.Meta
		basic.LastModifiedTime = 0
		return &basic, nil
	}
	return s.describe(head, t), nil
}

func (s *Server) listTables(r *http.Request) (*bq.TableList, error) {
	head, dataset := s.head.Load(), requestedDataset(r)
	if _, err := head.dataset(dataset); err != nil {
		return nil, err
	}
	all := head.tableNames(dataset)
	names, token, err := pageOfNames(r, all)
	list := &bq.TableList{Kind: "bigquery#tableList", NextPageToken: token, TotalItems: int64(len(all))}
	for _, name := range names {
		meta := head.tables[dataset.table(name)].Meta
		list.Tables = append(list.Tables, &bq.TableListTables{
			Kind: meta.Kind, Id: meta.Id, TableReference: meta.TableReference, Type: meta.Type, FriendlyName: meta.FriendlyName,
			Labels: meta.Labels, CreationTime: meta.CreationTime, ExpirationTime: meta.ExpirationTime,
			TimePartitioning: meta.TimePartitioning, Clustering: meta.Clustering,
		})
	}
	return list, err
}

func (s *Server) insertTable(r *http.Request) (*bq.Table, error) {
	meta, err := readBody[bq.Table](r)
	if err != nil {
		return nil, err
	}
	if meta.TableReference == nil {
		return nil, fault.Invalid.Errorf("Required parameter is missing: tableReference")
	}
	if err := s.quotas.spend(tableInserts, ""); err != nil {
		return nil, err
	}
	id := requestedDataset(r).table(meta.TableReference.TableId)
	err = s.write(r.Context(), func(tx *session) error {
		if tx.next.tables[id] != nil {
			return alreadyExists(id)
		}
		if err := tx.resolveView(id, meta); err != nil {
			return err
		}
		t, err := tx.createTable(id, *meta, "")
		if err == nil {
			meta = s.describe(tx.next, t)
		}
		return err
	})
	return meta, err
}

func alreadyExists(id tableID) error { return fault.Duplicate.Errorf("Already Exists: Table %s", id) }

// resolveView gives a view the schema of its query, and keeps the column descriptions it was sent with.
func (tx *session) resolveView(id tableID, meta *bq.Table) error {
	if meta.View == nil {
		return nil
	}
	if meta.View.UseLegacySql {
		return fault.Unsupported("legacy SQL")
	}
	dataset, err := tx.next.dataset(id.datasetID)
	if err != nil {
		return err
	}
	names := &scope{server: tx.server, catalog: tx.next, project: id.project, location: dataset.Location}
	fields, err := googlesql.Analyze(meta.View.Query, names)
	if err != nil {
		return names.explain(err)
	}
	if len(fields) == 0 {
		return fault.Invalid.Errorf("The definition of view %s is not a query", id)
	}
	for _, f := range fields {
		if sent := columns.Find(fieldsOf(meta.Schema), f.Name); sent != nil {
			f.Description = sent.Description
		}
	}
	meta.Schema = &bq.TableSchema{Fields: fields}
	return nil
}

func (s *Server) patchTable(r *http.Request) (*bq.Table, error) {
	patch, err := readBody[jsonObject](r)
	if err != nil {
		return nil, err
	}
	var meta *bq.Table
	err = s.write(r.Context(), func(tx *session) error {
		old, err := tx.next.table(requestedTable(r))
		if err != nil {
			return err
		}
		if err := checkETag(r, old.Meta.Etag); err != nil {
			return err
		}
		meta, err = patched(old.Meta, *patch)
		if err != nil {
			return err
		}
		if err := tx.evolve(old, meta, *patch); err != nil {
			return err
		}
		t, err := tx.updateTable(old, *meta, nil)
		if err == nil {
			meta = s.describe(tx.next, t)
		}
		return err
	})
	return meta, err
}

// evolve applies the rules of tables.patch to meta, the result of patching old.
func (tx *session) evolve(old *table, meta *bq.Table, patch jsonObject) error {
	switch {
	case typeOf(meta) != old.Meta.Type:
		return fault.Invalid.Errorf("Cannot change the type of table %s from %s to %s", old.id(), old.Meta.Type, typeOf(meta))
	case partitioningSpec(meta) != partitioningSpec(old.Meta):
		return fault.Invalid.Errorf("Cannot change the partitioning of table %s from %s to %s", old.id(), partitioningSpec(old.Meta), partitioningSpec(meta))
	case meta.View != nil && (patch["view"] != nil || patch["schema"] != nil):
		return tx.resolveView(old.id(), meta)
	case meta.ExternalDataConfiguration != nil:
		return evolveExternal(old, meta, patch["schema"] != nil)
	}
	update, err := columns.Normalize(fieldsOf(meta.Schema))
	if err != nil || len(old.fields()) == 0 {
		return err
	}
	fields, err := columns.Evolve(old.fields(), update)
	if err != nil {
		return fault.Invalid.Errorf("Provided Schema does not match Table %s. %v", old.id(), err)
	}
	meta.Schema = &bq.TableSchema{Fields: fields}
	return nil
}

func (s *Server) deleteTable(r *http.Request) (*noContent, error) {
	return nil, s.write(r.Context(), func(tx *session) error {
		t, err := tx.next.table(requestedTable(r))
		if err != nil {
			return err
		}
		return tx.dropTable(t, droppedByUser, s.nowMillis())
	})
}

type tableData struct {
	Kind      string    `json:"kind"`
	TotalRows int64     `json:"totalRows,string"`
	Rows      []wireRow `json:"rows,omitempty"`
	PageToken string    `json:"pageToken,omitempty"`
}

func newTableData(page rowPage, rows []wireRow, total int64) *tableData {
	data := &tableData{Kind: "bigquery#tableDataList", TotalRows: total, Rows: rows}
	if next := page.start + int64(len(rows)); next < total {
		data.PageToken = strconv.FormatInt(next, 10)
	}
	return data
}

func (s *Server) listTableData(r *http.Request) (*tableData, error) {
	if r.URL.Query().Get("selectedFields") != "" {
		return nil, fault.Unsupported("selectedFields in tabledata.list")
	}
	page, err := requestedPage(r)
	if err != nil {
		return nil, err
	}
	id := requestedTable(r)
	if id.isAnonymous() {
		return s.listAnonymous(r.Context(), id, page)
	}
	var (
		rows  []wireRow
		total int64
	)
	err = s.read(r.Context(), func(tx *session) error {
		t, err := tx.snapshot.table(id)
		if err != nil {
			return err
		}
		if t.Meta.Type != typeTable {
			return fault.Invalid.Errorf("Cannot list a table of type %s.", t.Meta.Type)
		}
		if total = t.rows(); total == 0 {
			return nil
		}
		query := fmt.Sprintf("SELECT * FROM %s ORDER BY rowid LIMIT %d OFFSET %d", t.Storage, page.size, page.start)
		found, err := tx.readRows(query, t.fields())
		if err == nil {
			rows, err = page.format(found.from(0), t.fields())
		}
		return err
	})
	return newTableData(page, rows, total), err
}
