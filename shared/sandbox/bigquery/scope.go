package bigquery

import (
	"cmp"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/columns"
	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
	"github.com/freshet-data/freshet/shared/sandbox/googlesql"
)

const (
	informationSchema = "INFORMATION_SCHEMA"
	regionPrefix      = "region-"
	// sessionDataset is the qualifier of a script's temporary tables.
	sessionDataset = "_SESSION"
)

// scope resolves the table names of one statement.
type scope struct {
	server  *Server
	catalog *catalog
	project string
	// location is the job's. If empty, the first dataset named decides it.
	location       string
	defaultDataset *bq.DatasetReference
	definitions    map[string]bq.ExternalDataConfiguration
	temporary      map[string]*table

	found map[string]*source // by googlesql.Table.ID
}

// source is a table that the statement names. A system view has no table.
type source struct {
	table    *table
	compiled *googlesql.Table
}

func (t *table) isTemporary() bool { return t.id().dataset == sessionDataset }

// Table implements googlesql.Catalog.
func (sc *scope) Table(path googlesql.Path) (*googlesql.Table, error) {
	if at := slices.IndexFunc(path, func(part string) bool { return strings.EqualFold(part, informationSchema) }); at >= 0 {
		return sc.systemView(path, at)
	}
	if config, defined := sc.definitions[path.String()]; defined {
		return sc.definedTable(path.String(), config)
	}
	if len(path) > 1 && path[len(path)-2] == anonymousDataset {
		return nil, fault.Unsupported("a query of another job's anonymous table; list its rows instead")
	}
	if len(path) > 1 && path[len(path)-1] == "__TABLES__" {
		return nil, fault.Unsupported("%s; list the dataset's tables instead", path)
	}
	t := sc.temporaryTable(path)
	if t == nil {
		id, err := sc.tableID(path)
		t = sc.catalog.tables[id]
		if err != nil || t == nil {
			return nil, nil //nolint:nilerr // The analyzer also asks for names that turn out not to be tables; explain reports the rest.
		}
	}
	return sc.remember(t), nil
}

func (sc *scope) temporaryTable(path googlesql.Path) *table {
	if len(path) == 1 || len(path) == 2 && path[0] == sessionDataset {
		return sc.temporary[path[len(path)-1]]
	}
	return nil
}

func (sc *scope) definedTable(name string, config bq.ExternalDataConfiguration) (*googlesql.Table, error) {
	id := datasetID{}.table(name)
	if known := sc.found[id.String()]; known != nil {
		return known.compiled, nil
	}
	meta := &bq.Table{TableReference: id.reference(), Type: typeExternal, Location: sc.location, ExternalDataConfiguration: &config}
	if err := sc.server.defineExternal(meta); err != nil {
		return nil, err
	}
	return sc.remember(&table{Meta: meta}), nil
}

func (sc *scope) remember(t *table) *googlesql.Table {
	if known := sc.found[t.id().String()]; known != nil {
		return known.compiled
	}
	compiled := &googlesql.Table{ID: t.id().String(), Schema: t.fields(), Relation: t.Storage, ReadOnly: t.Meta.Type != typeTable}
	switch {
	case t.Meta.View != nil:
		compiled.View = t.Meta.View.Query
	case t.Meta.ExternalDataConfiguration != nil:
		compiled.Relation = "files_" + rand.Text()
		compiled.Pseudo = []*columns.Field{fileNameColumn}
		compiled.PartitionColumns = hiveKeyNames(t.Meta.ExternalDataConfiguration)
	case t.Meta.TimePartitioning != nil:
		compiled.PartitionColumns = []string{t.Meta.TimePartitioning.Field}
	}
	sc.add(&source{t, compiled})
	return compiled
}

func (sc *scope) add(s *source) {
	if sc.found == nil {
		sc.found = map[string]*source{}
	}
	sc.found[s.compiled.ID] = s
}

func (sc *scope) systemView(path googlesql.Path, at int) (*googlesql.Table, error) {
	view := strings.Join(path[at+1:], ".")
	if view == "PARTITIONS" && at > 0 {
		id, err := sc.tableID(append(slices.Clone(path[:at]), view))
		if err != nil {
			return nil, err
		}
		compiled := partitionsView(sc.catalog, id.datasetID)
		sc.add(&source{compiled: compiled})
		return compiled, nil
	}
	if at < 1 || at > 2 || !strings.HasPrefix(strings.ToLower(path[at-1]), regionPrefix) || strings.TrimSuffix(view, "_BY_PROJECT") != "TABLE_STORAGE" {
		return nil, fault.Unsupported("%s; of INFORMATION_SCHEMA there are only `region-R`.INFORMATION_SCHEMA.TABLE_STORAGE and DATASET.INFORMATION_SCHEMA.PARTITIONS", path)
	}
	project, location := sc.project, canonicalLocation(path[at-1][len(regionPrefix):])
	if at == 2 {
		project = path[0]
	}
	sc.location = cmp.Or(sc.location, location)
	if sc.location != location {
		return nil, fault.NotFound.Errorf("Not found: Table %s was not found in location %s", path, sc.location)
	}
	compiled, err := sc.server.storageView(sc.catalog, project, location)
	if err == nil {
		sc.add(&source{compiled: compiled})
	}
	return compiled, err
}

// tableID qualifies a name, and checks that its dataset is in the job's location.
func (sc *scope) tableID(path googlesql.Path) (tableID, error) {
	qualifier := path[:len(path)-1]
	if len(qualifier) == 0 {
		if sc.defaultDataset == nil {
			return tableID{}, fault.Invalid.Errorf("Table %q must be qualified with a dataset (e.g. dataset.table).", path.String())
		}
		qualifier = googlesql.Path{cmp.Or(sc.defaultDataset.ProjectId, sc.project), sc.defaultDataset.DatasetId}
	}
	id := sc.datasetID(qualifier)
	dataset := sc.catalog.datasets[id]
	if dataset != nil {
		sc.location = cmp.Or(sc.location, dataset.Location)
	}
	if dataset == nil || dataset.Location != sc.location {
		return tableID{}, sc.notFound("Dataset " + id.String())
	}
	return id.table(path[len(path)-1]), nil
}

func (sc *scope) datasetID(path googlesql.Path) datasetID {
	return datasetID{cmp.Or(path[:len(path)-1].String(), sc.project), path[len(path)-1]}
}

func (sc *scope) notFound(what string) error {
	return fault.NotFound.Errorf("Not found: %s was not found in location %s", what, cmp.Or(sc.location, defaultLocation))
}

// explain turns the compiler's report of a missing table into BigQuery's.
func (sc *scope) explain(err error) error {
	var missing *googlesql.Error
	if !errors.As(err, &missing) || missing.Reason != googlesql.NotFound || len(missing.Table) == 0 {
		return err
	}
	id, err := sc.tableID(missing.Table)
	if err != nil {
		return err
	}
	return sc.notFound("Table " + id.String())
}
