package statement

import (
	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file has the statements that alter, replace or examine a whole table.

// table is the data of a statement that needs only the table's name.
type table struct{ Table string }

// Widen changes the type of a column.
func Widen(id schema.TableID, name, to string) warehouse.Job {
	type widen struct {
		Table, Type string
		Column      column
	}
	return warehouse.Job{Task: string(ledger.SchemaBatch), SQL: render("widen.sql", widen{id.SQL(), to, named(name)})}
}

// FitsFloat fails if FLOAT64 would round a value of the column.
func FitsFloat(id schema.TableID, name string) warehouse.Job {
	type fitsFloat struct {
		Table  string
		Column column
	}
	return warehouse.Job{Task: string(ledger.SchemaBatch), SQL: render("fits_float.sql", fitsFloat{id.SQL(), named(name)})}
}

// Drop drops a table, as part of a swap.
func Drop(task string, id schema.TableID) warehouse.Job {
	return warehouse.Job{Task: task, SQL: render("drop.sql", table{id.SQL()})}
}

// Expire deletes the partitions before a day.
func Expire(task string, id schema.TableID, by schema.Field, first civil.Date) warehouse.Job {
	type expire struct {
		Table  string
		Column sqltext.Column
		First  civil.Date
	}
	return warehouse.Job{Task: task, SQL: render("expire.sql", expire{id.SQL(), sqltext.Column(by), first})}
}

// Swap replaces a table by a copy of its staging table.
func Swap(task string, id, staging schema.TableID) warehouse.Job {
	type swap struct{ Table, Staging string }
	return warehouse.Job{Task: task, SQL: render("swap.sql", swap{id.SQL(), staging.SQL()})}
}

// HasProvenance reports whether a table has Freshet's columns.
func HasProvenance(table *bigquery.TableMetadata) bool {
	return schema.FromBigQuery(table.Schema).Index(schema.FileColumn) >= 0
}

// RepeatedKey is a key that a table has more than once.
type RepeatedKey struct {
	Key   string `bigquery:"_source_key"`
	Count int64  `bigquery:"_source_count"`
}

// RepeatedKeys gives the first few.
func RepeatedKeys(l Lake) warehouse.Job {
	type repeatedKeys struct {
		Table string
		Key   columns
	}
	return warehouse.Job{Task: "adopt", SQL: render("repeated_keys.sql", repeatedKeys{l.ID.SQL(), l.key()})}
}

// AdoptedDays gives, in order, each dt of the rows that have no provenance as a Day.
func AdoptedDays(id schema.TableID, hasProvenance bool) warehouse.Job {
	type adoptedDays struct {
		Table         string
		HasProvenance bool
	}
	return warehouse.Job{Task: "adopt", SQL: render("adopted_days.sql", adoptedDays{id.SQL(), hasProvenance})}
}

// Written is the row of LastWritten.
type Written struct{ Written bigquery.NullTimestamp }

// LastWritten finds when rows were last written to a table.
func LastWritten(id schema.TableID) warehouse.Job {
	type lastWritten struct{ Dataset string }
	sql := render("last_written.sql", lastWritten{schema.Quote(id.Project) + "." + schema.Quote(id.Dataset)})
	return warehouse.Job{Task: "adopt", SQL: sql, Lists: []warehouse.List{{Name: "tables", Values: []string{id.Table}}}}
}
