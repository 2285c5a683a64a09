package statement

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/report"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file has the queries that a hold may need.

// CountedFile is a row of CountRows.
type CountedFile struct {
	OfFile
	Passing, Live int64
	// Filled counts the live rows with a value, for each of the source's countable columns.
	Filled []int64
}

// Counted returns what a marker keeps of the row. The screen's levels stand for the columns that were not counted.
func (c CountedFile) Counted(source *config.Source, screened report.Fill) ledger.Counted {
	levels := map[string]report.Level{}
	for i, path := range countable(source) {
		levels[path] = report.LevelOf(c.Filled[i], c.Live)
	}
	return ledger.Counted{Passing: c.Passing, Live: c.Live, Fill: screened.With(source, levels)}
}

// maxCounted keeps the statement short.
const maxCounted = 1000

// countable lists the dotted paths of the fields that files fill, apart from arrays and what is in them.
func countable(source *config.Source) []string {
	columns := source.FileColumns(nil).Without(source.FromPath)
	paths := slices.DeleteFunc(columns.Paths(), func(path string) bool {
		_, isArray := outermostArray(columns, path)
		return isArray
	})
	return paths[:min(len(paths), maxCounted)]
}

// CountRows counts the rows of each file that pass `where`, those of them that are no deletes, and their values.
func CountRows(b Batch) warehouse.Job {
	type countRows struct {
		Batch  rows
		Values []string
	}
	data := countRows{Batch: b.rows()}
	for _, path := range countable(b.Source) {
		steps := strings.Split(path, ".")
		hasValue := "incoming." + join(steps, ".", schema.Quote) + " IS NOT NULL"
		if stated := states(b.Source, steps[0]); stated != "" { // A column that is left out keeps its value.
			hasValue = fmt.Sprintf("(%s OR NOT %s)", hasValue, stated)
		}
		data.Values = append(data.Values, hasValue)
	}
	return warehouse.Job{Task: "count", SQL: render("count_rows.sql", data), Input: data.Batch.input}
}

// Standing counts the batch's rows that would change the lake table or its history. The stored rows of their keys lie in the region.
func Standing(b Batch, touched schema.Region) warehouse.Job {
	type standing struct {
		Batch              rows
		Tables             []versions
		Touched            *sqltext.PartitionFilter
		Compared, Identity columns
		Rank               ranking
	}
	data := standing{b.rows(), []versions{{Table: b.ID.SQL()}}, b.filter(touched), b.all().among(b.key(), b.rank().Columns()), b.key(), b.rank()}
	if b.hasChanges() {
		data.Tables = append(data.Tables, versions{Table: b.changes(), OnlyDeletes: b.onlyDeletes()})
	}
	if b.Source.KeepsVersions() {
		data.Identity = slices.Concat(b.key(), b.version())
	}
	return warehouse.Job{Task: "count", SQL: render("standing.sql", data), Input: data.Batch.input}
}
