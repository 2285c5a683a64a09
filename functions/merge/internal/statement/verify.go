package statement

import (
	"slices"
	"strconv"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/warehouse"
)

const verifyTask = "verify"

// Comparison holds a source's tables against those of a trial.
type Comparison struct {
	Lake, Trial Lake
	// Checked is a scratch table that lists the files whose stored rows must be as the trial has them.
	Checked schema.TableID
	// ChecksUnattributed says the same of the rows that have no provenance.
	ChecksUnattributed bool
}

// CheckedColumns are those of the table Checked.
func CheckedColumns() schema.Schema {
	return schema.Schema{{Name: schema.FileColumn, Type: schema.String}, {Name: schema.GenerationColumn, Type: schema.Int64}}
}

// ListChecked adds files to the table Checked.
func ListChecked(c Comparison, files []landing.Object) warehouse.Job {
	names, generations := warehouse.List{Name: "names"}, warehouse.List{Name: "generations"}
	for _, file := range files {
		names.Values, generations.Values = append(names.Values, file.Name), append(generations.Values, strconv.FormatInt(file.Generation, 10))
	}
	return warehouse.Job{Task: verifyTask, SQL: render("list_checked.sql", table{c.Checked.SQL()}), Lists: []warehouse.List{names, generations}}
}

// Differences returns, for each of the Tables of the lake, a query for the rows that differ.
func Differences(c Comparison) []string {
	// stored is the table itself, or the table of changes beside it, which shows the keys that a file which was not read has decided.
	type stored struct {
		Table, Side, Columns string
		OnlyDeletes          bool
	}
	type differences struct {
		Stored                               []stored
		Trial, Checked                       string
		Columns, Key, Identity               columns
		Rank                                 ranking
		Touched                              *sqltext.PartitionFilter
		ChecksUnattributed, NeedsAllVersions bool
		// SkipsUnattributed is set without a key, where such rows have no say on others.
		SkipsUnattributed bool
		// Linked is the condition of a row that depends on those of other keys.
		Linked string
	}
	l := c.Lake
	compare := func(table, trial string, compared, identity columns, onlyDeletes bool) differences {
		own := stored{table, "stored", compared.Of("stored.").String(), onlyDeletes}
		d := differences{
			[]stored{own}, trial, c.Checked.SQL(), compared, l.key(), identity, l.rank(), l.filter(l.Within), c.ChecksUnattributed, l.Source.InParts(),
			!c.ChecksUnattributed && len(l.Source.Key) == 0, "",
		}
		if l.Source.InParts() && l.Source.HasEnvelope() {
			d.Linked = schema.OperationColumn + " = 'move'"
		}
		return d
	}
	beside := func(d differences, onlyDeletes bool) differences {
		read := d.Columns.Of("stored.").Only(l.key(), l.rank().Columns(), columns{named(schema.OperationColumn)})
		d.Stored = append(d.Stored, stored{l.changes(), "beside", read, onlyDeletes})
		return d
	}
	tables := []differences{compare(l.ID.SQL(), c.Trial.ID.SQL(), l.all(), l.key(), false)}
	if l.hasChanges() {
		// A change that was taken from an adopted table does not say which columns it states.
		compared := slices.DeleteFunc(l.changeColumns(), func(c column) bool { return c.Name == schema.StatedColumn })
		tables = []differences{beside(tables[0], !l.Source.InParts()), compare(l.changes(), c.Trial.changes(), compared, l.changeIdentity(), l.onlyDeletes())}
	}
	if l.Source.KeepHistory {
		tables = append(tables, beside(compare(l.history(), c.Trial.history(), l.historyColumns(), slices.Concat(l.key(), l.version()), false), false))
		if tables[2].NeedsAllVersions = true; l.Source.RecordsSnapshots() { // A day closes the keys that it lacks.
			tables[2].Linked = "TRUE"
		}
	}
	var queries []string
	for _, data := range tables {
		queries = append(queries, render("differences.sql", data))
	}
	return queries
}

// Tally is the row of CountDifferences.
type Tally struct {
	Missing   int64 `json:"missing"`
	Extra     int64 `json:"extra"`
	Different int64 `json:"different"`
}

// CountDifferences counts the rows of a view that has one of those queries.
func CountDifferences(view schema.TableID) warehouse.Job {
	type countDifferences struct{ View string }
	return warehouse.Job{Task: verifyTask, SQL: render("count_differences.sql", countDifferences{view.SQL()})}
}
