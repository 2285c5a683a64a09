package statement

import (
	"strings"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file has the queries of the loss check, which holds stored tables against rebuilt ones.

const lossTask = "origins"

// Origin counts a table's rows from one generation on one day. File is NULL for rows that Freshet did not load.
type Origin struct {
	File       bigquery.NullString
	Generation bigquery.NullInt64
	Uploaded   bigquery.NullTimestamp
	Day        bigquery.NullDate
	Count      int64
}

// Object is the generation.
func (o Origin) Object() landing.Object {
	return landing.Object{Name: o.File.StringVal, Generation: o.Generation.Int64, Uploaded: o.Uploaded.Timestamp.UTC()}
}

// Origins gives each Origin of the lake table's rows of some files.
func Origins(l Lake, files Files) warehouse.Job { return l.origins(l.ID.SQL(), false, files) }

// OriginsOfChanges is Origins for the table of changes.
func OriginsOfChanges(l Lake, files Files) warehouse.Job {
	return l.origins(l.changes(), l.onlyDeletes(), files)
}

func (l Lake) origins(table string, onlyDeletes bool, files Files) warehouse.Job {
	type origins struct {
		Table       string
		Partition   columns
		Touched     *sqltext.PartitionFilter
		Files       *selection
		OnlyDeletes bool
	}
	data := origins{table, pick(l.Columns, []string{l.Source.PartitionBy}), l.filter(l.Within), files.as("files"), onlyDeletes}
	return warehouse.Job{Task: lossTask, SQL: render("origins.sql", data), Lists: parameters(data.Files)}
}

// NewlyRejected counts the stored rows whose lines the rebuilt tables have rejected, of files with any rejected line.
// It gives a query for the lake table and, withChanges, one for the table of changes.
func NewlyRejected(stored, rebuilt Lake, files []landing.Object, withChanges bool) []warehouse.Job {
	type newlyRejected struct {
		Table, Rebuilt, Errors string
		Touched, Uploads       *sqltext.PartitionFilter
		OnlyDeletes            bool
	}
	errors, touched := rebuilt.Source.ErrorsID().SQL(), stored.filter(stored.Within)
	pairs := []newlyRejected{{stored.ID.SQL(), rebuilt.ID.SQL(), errors, touched, uploads(files), false}}
	if withChanges {
		pairs = append(pairs, newlyRejected{stored.changes(), rebuilt.changes(), errors, touched, uploads(files), stored.onlyDeletes()})
	}
	var jobs []warehouse.Job
	for _, data := range pairs {
		jobs = append(jobs, warehouse.Job{Task: lossTask, SQL: render("newly_rejected.sql", data), Lists: []warehouse.List{ids("files", files)}})
	}
	return jobs
}

// LostKeys counts the adopted rows whose key the rebuilt table lacks, or has with a lower rank.
// The columns of stored are those that both tables have.
func LostKeys(stored Lake, rebuilt schema.TableID, hasProvenance bool) warehouse.Job {
	type lostKeys struct {
		Table, Rebuilt string
		Key, Compared  columns
		Rank           ranking
		HasProvenance  bool
	}
	data := lostKeys{stored.ID.SQL(), rebuilt.SQL(), stored.key(), stored.all().among(stored.key(), stored.rank().Columns()), stored.rank(), hasProvenance}
	return warehouse.Job{Task: lossTask, SQL: render("lost_keys.sql", data)}
}

// LostRows is LostKeys for tables without a key.
func LostRows(stored Lake, rebuilt schema.TableID, hasProvenance bool) warehouse.Job {
	type lostRows struct {
		Table, Rebuilt string
		Columns        columns
		HasProvenance  bool
	}
	return warehouse.Job{Task: lossTask, SQL: render("lost_rows.sql", lostRows{stored.ID.SQL(), rebuilt.SQL(), stored.all(), hasProvenance})}
}

// Filled counts the rows of some files that have a value under any of the dotted paths of the stored columns.
// For a field inside an array, any element of that array counts.
func Filled(l Lake, stored schema.Schema, paths []string, files Files) warehouse.Job {
	return l.filled(stored, paths, files, nil)
}

// FilledRepeats is Filled for the rows that are stored more than once.
func FilledRepeats(l Lake, stored schema.Schema, paths []string, files Files) warehouse.Job {
	return l.filled(stored, paths, files, l.key())
}

func (l Lake) filled(stored schema.Schema, paths []string, files Files, repeated columns) warehouse.Job {
	type value struct {
		Path    string
		IsArray bool
	}
	type filled struct {
		Table    string
		Files    *selection
		Touched  *sqltext.PartitionFilter
		Values   []value
		Repeated columns
	}
	data := filled{Table: l.ID.SQL(), Files: files.as("files"), Touched: l.filter(l.Within), Repeated: repeated}
	for _, path := range paths {
		steps, isArray := outermostArray(stored, path)
		data.Values = append(data.Values, value{join(steps, ".", schema.Quote), isArray})
	}
	return warehouse.Job{Task: lossTask, SQL: render("filled.sql", data), Lists: parameters(data.Files)}
}

// outermostArray returns the steps of a dotted path up to its first array, or all of them if it has none.
func outermostArray(columns schema.Schema, path string) (steps []string, found bool) {
	steps = strings.Split(path, ".")
	for n := range steps {
		if f, _ := columns.At(steps[:n+1]); f.Mode == schema.Repeated {
			return steps[:n+1], true
		}
	}
	return steps, false
}

// RowsOfFiles is a query for people, which shows the rows of some files.
func RowsOfFiles(id schema.TableID, files []landing.Object) string {
	type rowsOfFiles struct {
		Table string
		Files []landing.Object
	}
	return render("rows_of_files.sql", rowsOfFiles{id.SQL(), files})
}
