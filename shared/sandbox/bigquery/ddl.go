package bigquery

import (
	"cmp"
	"fmt"
	"strings"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
	"github.com/freshet-data/freshet/shared/sandbox/googlesql"
)

// The values of statistics.query.ddlOperationPerformed.
const (
	ddlCreate  = "CREATE"
	ddlReplace = "REPLACE"
	ddlAlter   = "ALTER"
	ddlDrop    = "DROP"
	ddlSkip    = "SKIP"
)

func (s *statementRun) runDDL() (err error) {
	ddl, performed := s.statement.DDL, &s.out.statistics.DdlOperationPerformed
	if existing := s.names.temporaryTable(ddl.Path); ddl.Temp || existing != nil && (s.kind == googlesql.DropTable || s.kind == googlesql.AlterTable) {
		*performed, err = s.temporaryDDL(existing)
		return err
	}
	if s.inTransaction() {
		return fault.InvalidQuery.Errorf("DDL statements that create, alter or drop permanent objects are not supported in a transaction")
	}
	if err := s.beforeWrite(); err != nil {
		return err
	}
	if !s.tx.current() {
		return errStale
	}
	if s.kind == googlesql.CreateSchema || s.kind == googlesql.AlterSchema || s.kind == googlesql.DropSchema {
		*performed, err = s.datasetDDL(s.names.datasetID(ddl.Path))
		return err
	}
	id, err := s.names.tableID(ddl.Path)
	if err != nil {
		return err
	}
	s.out.statistics.DdlTargetTable, s.out.target = id.reference(), id.reference()
	*performed, err = s.tableDDL(id, s.tx.next.tables[id])
	return err
}

func (s *statementRun) tableDDL(id tableID, old *table) (performed string, err error) {
	ddl := s.statement.DDL
	drops, alters := s.kind == googlesql.DropTable || s.kind == googlesql.DropView, s.kind == googlesql.AlterTable || s.kind == googlesql.AlterView
	switch {
	case !drops && !alters:
		return s.createTable(id, old)
	case old == nil && ddl.IfExists:
		return ddlSkip, nil
	case old == nil:
		return "", s.names.notFound("Table " + id.String())
	case (old.Meta.Type == typeView) != (s.kind == googlesql.DropView || s.kind == googlesql.AlterView):
		return "", wrongType(old)
	case drops:
		return ddlDrop, s.tx.dropTable(old, droppedByUser, s.server.nowMillis())
	}
	return ddlAlter, s.tx.alterTable(old, ddl.Actions)
}

func (s *statementRun) createTable(id tableID, old *table) (performed string, err error) {
	switch ddl := s.statement.DDL; {
	case old == nil:
		performed = ddlCreate
	case ddl.IfNotExists:
		s.cost = cost{}
		return ddlSkip, nil
	case ddl.OrReplace:
		performed = ddlReplace
	default:
		return "", alreadyExists(id)
	}
	meta, rows, err := s.declaredTable()
	if err == nil {
		err = s.tx.resolveView(id, &meta) // A view cannot see the script's temporary tables and variables.
	}
	if err == nil && rows != "" {
		err = s.server.quotas.spend(tableModifications, id.String())
	}
	if err != nil {
		return "", err
	}
	t, err := s.tx.createTable(id, meta, rows)
	if err == nil && s.statement.DDL.Copy == nil {
		err = checkPartitionLimits(t, len(t.Partitions))
	}
	if err == nil && meta.TimePartitioning != nil {
		err = s.server.quotas.spendMany(partitionModifications, id.String(), len(t.Partitions))
	}
	return performed, err
}

// declaredTable is the table that a CREATE describes, and the DuckDB query for its rows.
func (s *statementRun) declaredTable() (meta bq.Table, rows string, err error) {
	ddl := s.statement.DDL
	meta, rows = bq.Table{Schema: &bq.TableSchema{Fields: s.statement.Schema}}, s.statement.SQL
	if model := cmp.Or(ddl.Copy, ddl.Like); model != nil {
		source := s.names.found[model.ID].table
		if source == nil || source.Meta.Type != typeTable {
			return meta, "", fault.Invalid.Errorf("%s is not a table, so it cannot be the source of LIKE or COPY", model.ID)
		}
		meta = likeTable(source.Meta)
		if ddl.Copy != nil {
			rows, s.cost = source.allRows(), cost{}
		}
	}
	meta.TimePartitioning, meta.Clustering = cmp.Or(ddl.TimePartitioning, meta.TimePartitioning), cmp.Or(ddl.Clustering, meta.Clustering)
	meta.RangePartitioning = ddl.RangePartitioning
	switch s.kind {
	case googlesql.CreateView:
		meta.View = &bq.ViewDefinition{Query: ddl.View, ForceSendFields: []string{"UseLegacySql"}}
	case googlesql.CreateExternalTable:
		meta.ExternalDataConfiguration = &bq.ExternalDataConfiguration{}
	}
	if err := setTableOptions(&meta, ddl.Options); err != nil || !ddl.HivePartitioned {
		return meta, rows, err
	}
	hive := meta.ExternalDataConfiguration.HivePartitioningOptions
	if hive == nil || hive.SourceUriPrefix == "" {
		return meta, "", fault.InvalidQuery.Errorf("WITH PARTITION COLUMNS needs the option hive_partition_uri_prefix")
	}
	hive.Mode = "AUTO"
	for _, key := range ddl.HiveColumns {
		hive.Mode, hive.SourceUriPrefix = "CUSTOM", fmt.Sprintf("%s/{%s:%s}", strings.TrimSuffix(hive.SourceUriPrefix, "/"), key.Name, key.Type)
	}
	return meta, rows, nil
}

func (s *statementRun) temporaryDDL(old *table) (performed string, err error) {
	ddl := s.statement.DDL
	name := ddl.Path[len(ddl.Path)-1]
	id := datasetID{s.ref.ProjectId, sessionDataset}.table(name)
	switch {
	case !s.isScript:
		return "", fault.InvalidQuery.Errorf("Use of CREATE TEMPORARY TABLE requires a script or session")
	case s.kind == googlesql.DropTable:
		delete(s.temporary, name)
		return ddlDrop, s.tx.dropStorage(old)
	case s.kind != googlesql.CreateTable && s.kind != googlesql.CreateTableAsSelect:
		return "", fault.Unsupported("%s for a temporary table or view", s.kind)
	case len(ddl.Path) > 1 && ddl.Path[0] != sessionDataset:
		return "", fault.InvalidQuery.Errorf("Temporary tables may not be qualified: %s", ddl.Path)
	case old != nil && ddl.IfNotExists:
		return ddlSkip, nil
	case old != nil && !ddl.OrReplace:
		return "", alreadyExists(id)
	}
	meta, rows, err := s.declaredTable()
	if err := cmp.Or(err, define(id, &meta)); err != nil {
		return "", err
	}
	t := &table{Meta: &meta}
	s.tx.dirty = true
	if err := s.tx.fill(t, "TEMP TABLE", rows); err != nil {
		return "", err
	}
	s.temporary[name] = t
	if old != nil {
		return ddlReplace, s.tx.dropStorage(old)
	}
	return ddlCreate, nil
}

func (s *statementRun) datasetDDL(id datasetID) (performed string, err error) {
	ddl, old := s.statement.DDL, s.tx.next.datasets[id]
	s.out.statistics.DdlTargetDataset = &bq.DatasetReference{ProjectId: id.project, DatasetId: id.dataset}
	switch {
	case old != nil && ddl.IfNotExists, old == nil && ddl.IfExists:
		return ddlSkip, nil
	case s.kind == googlesql.CreateSchema:
		dataset := bq.Dataset{Location: s.ref.Location}
		if err := setDatasetOptions(&dataset, ddl.Options); err != nil {
			return "", err
		}
		if datasetLocation(&dataset) != s.ref.Location {
			return "", fault.Invalid.Errorf("Location specified in query %s is not consistent with current execution region %s", dataset.Location, s.ref.Location)
		}
		return ddlCreate, s.tx.createDataset(id, dataset)
	case old == nil || old.Location != s.ref.Location:
		return "", s.names.notFound("Dataset " + id.String())
	case s.kind == googlesql.DropSchema:
		return ddlDrop, s.tx.dropDataset(id, ddl.Cascade)
	}
	dataset := *old
	for _, action := range ddl.Actions {
		if err := setDatasetOptions(&dataset, action.Options); err != nil {
			return "", err
		}
	}
	return ddlAlter, s.tx.putDataset(id, dataset)
}
