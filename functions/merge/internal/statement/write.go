package statement

import (
	"slices"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file has the statements that write a batch's rows. Each may be repeated.

// Upsert gives each key of the batch its newest version.
func Upsert(b Batch, s Scope) warehouse.Job {
	type upsert struct {
		scope
		Table        string
		Batch        rows
		Columns, Key columns
		Join         keyJoin
		Rank         ranking
		// Deletes is the table of changes, if the source has delete_when.
		Deletes string
	}
	data := upsert{scope: b.scope(s), Table: b.ID.SQL(), Batch: b.rows(), Columns: b.all(), Key: b.key(), Join: b.keyJoin(), Rank: b.rank()}
	if b.Source.DeleteWhen != "" {
		data.Deletes = b.changes()
	}
	return warehouse.Job{Task: mergeTask, SQL: render("upsert.sql", data), Input: data.Batch.input}
}

// Append inserts the batch's rows and deletes those of the replaced files. Of the kept files, the table may have rows already.
func Append(b Batch, s Scope, replaced, kept Files) warehouse.Job {
	type appending struct {
		scope
		Table          string
		Batch          rows
		Columns        columns
		Replaced, Kept *selection
	}
	data := appending{b.scope(s), b.ID.SQL(), b.rows(), b.all(), replaced.as("replaced"), kept.as("kept")}
	return warehouse.Job{Task: mergeTask, SQL: render("append.sql", data), Input: data.Batch.input, Lists: parameters(data.Replaced, data.Kept)}
}

// removal is the data of remove.sql.
type removal struct {
	Table   string
	Touched *sqltext.PartitionFilter
	Files   *selection
}

func (r removal) job(task string) warehouse.Job {
	return warehouse.Job{Task: task, SQL: render("remove.sql", r), Lists: parameters(r.Files)}
}

// Remove deletes the rows of some files.
func Remove(l Lake, touched schema.Region, files Files) warehouse.Job {
	return removal{l.ID.SQL(), l.filter(touched), files.as("replaced")}.job(mergeTask)
}

// Changes puts the batch's deletes, or all its versions, into the table of changes.
func Changes(b Batch, s Scope) warehouse.Job {
	type changes struct {
		scope
		Table                      string
		Batch                      rows
		Columns, Version, Identity columns
		Join                       keyJoin
		Rank                       ranking
		OnlyDeletes                bool
	}
	data := changes{
		b.scope(s), b.changes(), b.rows(), b.changeColumns(), b.changeVersion(), b.changeIdentity(), b.keyJoin(), b.rankInChanges(), b.onlyDeletes(),
	}
	return warehouse.Job{Task: ledger.ChangesTask, SQL: render("changes.sql", data), Input: data.Batch.input}
}

// History works out the history of some keys from the table of changes. That of snapshots is worked out whole.
func History(l Lake, s Scope, of *Keys) warehouse.Job {
	if l.Source.RecordsSnapshots() {
		return SnapshotHistory(l, civil.Date{})
	}
	type history struct {
		scope
		Table, Changes string
		Keys           *Keys
		Join           keyJoin
		// Rows are the columns of the lake table, and Columns those of the history.
		Rows, Columns, Key, Version, Identity, Track columns
		// Time gives _valid_from. IsLogged says that it is not what orders the versions.
		Time     column
		IsLogged bool
		// Parts is set if a version may have several rows, of which the last is whole.
		Parts ranking
	}
	data := history{
		l.scope(s), l.history(), l.changes(), of, of.join(l),
		l.all(), l.historyColumns(), l.key(), l.version(), slices.Concat(l.key(), l.version()), pick(l.Columns, l.Source.Track),
		named(l.Source.ValidityColumn()), l.Source.HasEnvelope(), nil,
	}
	if l.Source.PartialUpdates {
		data.Parts = l.rankInChanges()
	}
	return of.job(ledger.HistoryTask, render("history.sql", data))
}
