package statement

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file has the statements for a source whose rows come in parts. Its table of changes has every version,
// and each is completed there. The lake table and the history then take whole rows from it. Each statement may be repeated.

// listed is a column's name in schema.Stated and schema.Unstated.
func listed(name string) string { return strings.ToLower(name) }

// states returns the condition that a row has not left out any of the named columns. It is empty if no row can.
func states(source *config.Source, names ...string) string {
	var conditions []string
	for _, f := range source.Inheritable(source.Columns.Fields) {
		if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, f.Name) }) {
			conditions = append(conditions, fmt.Sprintf("%q IN UNNEST(SPLIT(%s))", listed(f.Name), schema.StatedColumn))
		}
	}
	if conditions == nil {
		return ""
	}
	return fmt.Sprintf("(%s IS NULL OR %s)", schema.StatedColumn, strings.Join(conditions, " AND "))
}

// allOf joins the conditions that are not empty.
func allOf(conditions ...string) string {
	return strings.Join(slices.DeleteFunc(conditions, func(condition string) bool { return condition == "" }), " AND ")
}

// inheritable is a column that a version may leave out.
type inheritable struct {
	column
	// IsExpected says that a value which no version has stated is reported.
	IsExpected bool
}

func (c inheritable) Listed() string { return listed(c.Name) }

// OrEmpty returns a value as it would be stored, so that the two compare as equal.
func (c inheritable) OrEmpty(value string) string {
	if c.Mode == schema.Repeated {
		return "IFNULL(" + value + ", [])"
	}
	return value
}

// inheritance is the data of inherit.sql and move.sql.
type inheritance struct {
	scope
	Table                  string
	Keys                   *Keys
	Join                   keyJoin
	Key, Version, Identity columns
	Rank                   ranking
	Inheritable            []inheritable
	// Written are those, and the list of the ones that are still unknown.
	Written, Database columns
	HasMoves          bool
	Since             string
}

func (l Lake) inheritance(s Scope, of *Keys) inheritance {
	data := inheritance{
		scope: l.scope(s), Table: l.changes(), Keys: of, Join: of.join(l), Key: l.key(), Version: l.changeVersion(), Identity: l.changeIdentity(),
		Rank: l.rank(), Written: pick(l.Columns, l.Source.Inheritable(l.Columns).Names()), Database: l.database(), HasMoves: l.Source.HasEnvelope(),
	}
	for _, c := range data.Written {
		declared, _ := l.Source.Columns.Fields.Find(c.Name)
		data.Inheritable = append(data.Inheritable, inheritable{c, len(l.Source.Expected([]string{c.Name})) > 0 && !declared.Computed()})
	}
	data.Written = append(data.Written, named(schema.UnstatedColumn))
	return data
}

// database returns the columns of the key that a file's name fills. They tell apart the shards of a table, each of which has its own log.
func (l Lake) database() columns {
	return l.key().among(pick(l.Columns, l.Source.Template().Columns()))
}

// Inherit completes the versions of some keys.
func Inherit(l Lake, s Scope, of *Keys) warehouse.Job {
	return of.job(ledger.ChangesTask, render("inherit.sql", l.inheritance(s, of)))
}

// Move completes the changes of key from a position on. If it updates any, Inherit and Move must follow once more.
func Move(l Lake, s Scope, since string) warehouse.Job {
	data := l.inheritance(s, nil)
	data.Since = since
	return warehouse.Job{Task: ledger.MovesTask, SQL: render("move.sql", data)}
}

// Truncate applies every truncate to every key.
func Truncate(l Lake, s Scope) warehouse.Job {
	type truncate struct {
		scope
		Table string
		// OfKey are the columns that a key's own delete takes from the key, and OfTruncate those that it takes from the truncate.
		Key, Database, OfKey, OfTruncate columns
	}
	data := truncate{scope: l.scope(s), Table: l.changes(), Key: l.key(), Database: l.database(), OfKey: l.key()}
	if l.Source.PartitionFollowsKey() {
		data.OfKey = l.all().among(l.key(), columns{named(l.Source.PartitionBy)})
	}
	data.OfTruncate = append(l.rank().Columns(), named(schema.ChangedAtColumn))
	return warehouse.Job{Task: ledger.ChangesTask, SQL: render("truncate.sql", data)}
}

// Apply gives some keys their newest version.
func Apply(l Lake, s Scope, of *Keys) warehouse.Job {
	type apply struct {
		scope
		Table, Changes string
		Keys           *Keys
		Join           keyJoin
		Columns, Key   columns
		Rank           ranking
	}
	return of.job(mergeTask, render("apply.sql", apply{l.scope(s), l.ID.SQL(), l.changes(), of, of.join(l), l.all(), l.key(), l.rank()}))
}

// CountUnstated gives a ledger.Unstated for each column that has any.
func CountUnstated(l Lake) warehouse.Job {
	type unstated struct {
		Table   string
		Touched *sqltext.PartitionFilter
	}
	return warehouse.Job{Task: "count", SQL: render("unstated.sql", unstated{l.ID.SQL(), l.filter(schema.Anywhere())})}
}
