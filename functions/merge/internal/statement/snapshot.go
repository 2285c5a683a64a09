package statement

import (
	"fmt"
	"slices"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file has the statements for snapshots. Each may be repeated.

// snapshotRows is the data of snapshot_rows.sql, and prints as that query.
type snapshotRows struct {
	Batch        rows
	Columns, Key columns
	Rank         ranking
}

func (r snapshotRows) String() string { return render("snapshot_rows.sql", r) }

func (b Batch) snapshotRows() snapshotRows {
	return snapshotRows{b.rows(), b.all(), pick(b.Columns, b.Source.Key), b.rank()}
}

// Snapshot replaces all the table's rows by the batch's, which may have none.
func Snapshot(b Batch) warehouse.Job {
	type snapshot struct {
		Table   string
		Rows    *snapshotRows
		Columns columns
		// Touched is set if the table requires a filter.
		Touched *sqltext.PartitionFilter
	}
	data, job := snapshot{Table: b.ID.SQL(), Columns: b.all(), Touched: b.filter(schema.Anywhere())}, warehouse.Job{Task: ledger.ReplaceTask}
	if len(b.Files) > 0 {
		data.Rows = new(b.snapshotRows())
		job.Input = data.Rows.Batch.input
	}
	job.SQL = render("snapshot.sql", data)
	return job
}

// StageSnapshot writes a snapshot's rows to a scratch table, so that WideSnapshot need not read the copies for each piece.
func StageSnapshot(b Batch, scratch schema.TableID) warehouse.Job {
	type stage struct {
		Scratch string
		Columns columns
		Rows    snapshotRows
	}
	data := stage{scratch.SQL(), b.all(), b.snapshotRows()}
	return warehouse.Job{Task: "stage", SQL: render("stage_snapshot.sql", data), Input: data.Rows.Batch.input}
}

// WideSnapshot replaces the rows of each piece by those of the scratch table, or by none if that is zero.
func WideSnapshot(l Lake, scratch schema.TableID, pieces []schema.Region) warehouse.Job {
	type wide struct {
		Table, Scratch string
		Columns        columns
		Pieces         []*sqltext.PartitionFilter
	}
	data := wide{Table: l.ID.SQL(), Columns: l.all()}
	if scratch != (schema.TableID{}) {
		data.Scratch = scratch.SQL()
	}
	for _, piece := range pieces {
		data.Pieces = append(data.Pieces, l.filter(piece))
	}
	return warehouse.Job{Task: ledger.ReplaceTask, SQL: render("wide_snapshot.sql", data)}
}

// replacement is the data of replace.sql.
type replacement struct {
	scope
	Table    string
	Rows     snapshotRows
	Replaced *selection
}

func (r replacement) job(task string) warehouse.Job {
	return warehouse.Job{Task: task, SQL: render("replace.sql", r), Input: r.Rows.Batch.input, Lists: parameters(r.Replaced)}
}

// Replace puts the batch's rows, of which it must have some, in place of those of some files.
func Replace(b Batch, s Scope, replaced Files) warehouse.Job {
	return replacement{b.scope(s), b.ID.SQL(), b.snapshotRows(), replaced.as("replaced")}.job(mergeTask)
}

// RecordDays puts the batch's rows in place of all that the table of changes has of some days.
func RecordDays(b Batch, days []civil.Date) warehouse.Job {
	touched := &sqltext.PartitionFilter{Column: sqltext.Column(schema.Day), Grain: config.Daily, Partitions: schema.Partitions{Starts: days}}
	if len(b.Files) == 0 {
		return removal{b.changes(), touched, Files{All: true}.as("")}.job(ledger.ChangesTask)
	}
	rows := snapshotRows{b.rows(), b.changeColumns(), b.changeIdentity(), b.rank()}
	return replacement{scope{Touched: touched}, b.changes(), rows, Files{All: true}.as("")}.job(ledger.ChangesTask)
}

// SnapshotHistory works out the history from the days in the table of changes. Given a day up to which that is right, it reads no earlier one.
func SnapshotHistory(l Lake, since civil.Date) warehouse.Job {
	type history struct {
		Table, Changes            string
		Rows, Columns, Key, Track columns
		// Since is a literal. Unless the history GoesOn from there, it is before every day.
		Since  string
		GoesOn bool
	}
	data := history{l.history(), l.changes(), l.all(), l.historyColumns(), l.key(), pick(l.Columns, l.Source.Track), "DATE '0001-01-01'", !since.IsZero()}
	if data.GoesOn {
		data.Since = fmt.Sprintf("DATE '%s'", since)
	}
	if len(data.Track) == 0 { // A snapshot repeats every row, and a repeat is no new version.
		data.Track = slices.DeleteFunc(l.all(), func(c column) bool { return c.Name == schema.DayColumn || schema.Provenance.Index(c.Name) >= 0 })
	}
	days := warehouse.List{Name: "days"}
	for _, recorded := range l.RecordedDays {
		if !recorded.Day.Before(since) {
			days.Values = append(days.Values, recorded.Day.String())
		}
	}
	return warehouse.Job{Task: ledger.HistoryTask, SQL: render("snapshot_history.sql", data), Lists: []warehouse.List{days}}
}
