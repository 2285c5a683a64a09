// Package statement writes the SQL that Merge sends. Each statement is one function here, with the
// data that its template needs, and one file in sql/. Some files are parts of others: batch.sql reads a batch's
// copies, keys.sql names the keys that a statement is about, and text_order.sql guards a STRING order_by.
//
// Every CTE and column that a statement adds to a row starts with _source_, which no user's column can.
package statement

import (
	"embed"
	"fmt"
	"slices"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/warehouse"
)

//go:embed sql
var sqlFiles embed.FS

var templates = sqltext.Parse(sqlFiles)

func render[Data any](file string, data Data) string { return sqltext.Render(templates, file, data) }

// Lake is a source's lake table, or one that is filled in its place, with its companions.
type Lake struct {
	Source *config.Source
	ID     schema.TableID
	// Columns are those that Freshet writes.
	Columns schema.Schema
	// RequiresFilter says that BigQuery refuses to read the table without a filter on its partitions.
	RequiresFilter bool
	// AdoptedThrough is the dt by which an adopted row ranks if it has none.
	AdoptedThrough civil.Date
	// RecordedDays are those of the snapshots that a history has.
	RecordedDays ledger.RecordedDays
	// Within confines the queries of a repair or a verification to the partitions that can have its rows.
	Within schema.Region
}

// Tables lists the lake table and its companions.
func (l Lake) Tables() []schema.TableID {
	tables := []schema.TableID{l.ID}
	for _, companion := range l.Source.Companions() {
		tables = append(tables, companion.Of(l.ID))
	}
	return tables
}

// Identity names the columns that tell a lake row from the others: the key or, without one, the row's file and line.
func (l Lake) Identity() []string {
	if len(l.Source.Key) > 0 {
		return l.Source.Key
	}
	return []string{schema.FileColumn, schema.GenerationColumn, schema.LineColumn}
}

func (l Lake) key() columns     { return pick(l.Columns, l.Identity()) }
func (l Lake) version() columns { return pick(l.Columns, l.Source.VersionColumns()) }
func (l Lake) all() columns     { return pick(l.Columns, l.Columns.Names()) }

func (l Lake) hasChanges() bool { return len(l.Source.Companions()) > 0 }
func (l Lake) changes() string  { return config.ChangesTable.Of(l.ID).SQL() }
func (l Lake) history() string  { return config.HistoryTable.Of(l.ID).SQL() }

// onlyDeletes reports whether the table of changes is kept for its deletes alone. It may still have versions from a history that was turned off.
func (l Lake) onlyDeletes() bool { return !l.Source.KeepsVersions() }

// changeColumns are those that Freshet writes in the table of changes. If that has only deletes, nothing else of such a row is kept.
func (l Lake) changeColumns() columns {
	kept := l.all()
	if l.onlyDeletes() {
		kept = kept.among(l.key(), l.rank().Columns(), pick(l.Columns, []string{l.Source.PartitionBy}))
	} else if l.Source.InParts() {
		kept = append(kept, named(schema.StatedColumn))
	}
	return append(kept, named(schema.DeletedColumn))
}

// changeVersion tells the rows of one key apart in that table. Partial updates of one version may each state other columns, so all are kept.
func (l Lake) changeVersion() columns {
	if l.Source.PartialUpdates {
		return l.all().among(l.version(), pick(l.Columns, []string{schema.FileColumn, schema.GenerationColumn, schema.LineColumn}))
	}
	return l.version()
}

func (l Lake) changeIdentity() columns { return slices.Concat(l.key(), l.changeVersion()) }

// rankInChanges decides between two rows for the same place in that table.
func (l Lake) rankInChanges() ranking { return l.rank().withinVersion(l.version()) }

func (l Lake) historyColumns() columns {
	return append(l.all(), named(schema.ValidFromColumn), named(schema.ValidToColumn))
}

// filter selects the stored rows that a statement reads. It is nil for the whole table, unless that requires a filter.
func (l Lake) filter(region schema.Region) *sqltext.PartitionFilter {
	by, partitioned := l.Columns.Find(l.Source.PartitionBy)
	if _, limited := region.Partitions(); !limited && partitioned && l.RequiresFilter {
		return sqltext.EveryPartition(sqltext.Column(by))
	}
	return l.limit(region)
}

// limit returns nil for a region that is the whole table.
func (l Lake) limit(region schema.Region) *sqltext.PartitionFilter {
	partitions, limited := region.Partitions()
	by, partitioned := l.Columns.Find(l.Source.PartitionBy)
	if !limited || !partitioned {
		return nil
	}
	return &sqltext.PartitionFilter{Column: sqltext.Column(by), Grain: l.Source.PartitionGrain, Partitions: partitions}
}

// Scope confines a job to parts of its table. BigQuery lets one change 4,000 partitions, so some work takes several jobs.
type Scope struct {
	// Touched has all the stored rows that the work bears on.
	Touched schema.Region
	// Incoming has the rows that this job writes, and Changed the stored rows that it may update or delete.
	Incoming, Changed schema.Region
}

// scope is a Scope in a template.
type scope struct{ Touched, Incoming, Changed *sqltext.PartitionFilter }

func (l Lake) scope(s Scope) scope {
	return scope{l.filter(s.Touched), l.limit(s.Incoming), l.limit(s.Changed)}
}

// Files selects the rows of some generations.
type Files struct {
	// Objects are those generations, unless All is set. All also takes the rows that have no provenance.
	Objects []landing.Object
	All     bool
}

// as gives the parameter of the selection its name. It returns nil if that selects nothing.
func (f Files) as(name string) *selection {
	if !f.All && len(f.Objects) == 0 {
		return nil
	}
	return &selection{f, name}
}

type selection struct {
	Files
	parameter string
}

// On formats the condition for the columns with a table's prefix.
func (s *selection) On(prefix string) string {
	switch {
	case s == nil:
		return "FALSE"
	case s.All:
		return "TRUE"
	}
	return fmt.Sprintf("CONCAT(CAST(%[1]s_source_generation AS STRING), '/', %[1]s_source_file) IN UNNEST(@%[2]s)", prefix, s.parameter)
}

func parameters(selections ...*selection) (lists []warehouse.List) {
	for _, s := range slices.DeleteFunc(selections, func(s *selection) bool { return s == nil || s.All }) {
		list := warehouse.List{Name: s.parameter}
		for _, object := range s.Objects {
			list.Values = append(list.Values, fmt.Sprint(object.Generation, "/", object.Name))
		}
		lists = append(lists, list)
	}
	return lists
}

// mergeTask labels the jobs that write a batch's rows to the lake table.
const mergeTask = string(ledger.MergeBatch)

// Count is the one row of a query that counts.
type Count struct{ Count int64 }
