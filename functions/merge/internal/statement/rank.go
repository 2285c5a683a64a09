package statement

import (
	"fmt"
	"slices"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
)

// Rank names the columns that decide which version of a row wins, weightiest first.
func Rank(source *config.Source) []string {
	names := slices.Clone(source.OrderBy)
	if source.Dated() && !slices.Contains(names, schema.DayColumn) {
		names = append(names, schema.DayColumn)
	}
	// The versions of a row agree on its key.
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(source.Key, name) })
	return append(names, schema.UploadedColumn, schema.FileColumn, schema.GenerationColumn, schema.LineColumn)
}

// ranking prints as an ORDER BY that puts the winner first. NULL comes last.
type ranking []rankTerm

type rankTerm struct {
	column
	// otherwise stands in for a NULL, if it is set.
	otherwise civil.Date
}

func (l Lake) rank() ranking {
	var terms ranking
	for _, c := range pick(l.Columns, Rank(l.Source)) {
		term := rankTerm{column: c}
		if c.Name == schema.DayColumn {
			term.otherwise = l.AdoptedThrough
		}
		terms = append(terms, term)
	}
	return terms
}

// Of formats the term for a table's prefix.
func (t rankTerm) Of(prefix string) string {
	if t.otherwise.IsZero() {
		return prefix + t.String()
	}
	return fmt.Sprintf("IFNULL(%s%s, DATE '%s')", prefix, t.column, t.otherwise)
}

func (r ranking) String() string { return r.Of("") }

// Of formats the order for a table's prefix.
func (r ranking) Of(prefix string) string {
	return join(r, ", ", func(t rankTerm) string { return t.Of(prefix) + " DESC" })
}

// Rising formats the opposite order.
func (r ranking) Rising() string { return join(r, ", ", func(t rankTerm) string { return t.Of("") }) }

// Columns returns those that the terms read.
func (r ranking) Columns() (read columns) {
	for _, term := range r {
		read = append(read, term.column)
	}
	return read
}

// withinVersion leaves out the terms on which the rows of one version agree.
func (r ranking) withinVersion(version columns) ranking {
	return slices.DeleteFunc(slices.Clone(r), func(t rankTerm) bool { return version.has(t.column) })
}

// textRank is a STRING of order_by, for text_order.sql.
type textRank struct {
	Column column
	// Above are the weightier columns, in which two versions must agree before this one decides.
	Above columns
}

// Texts returns the user's STRING columns.
func (r ranking) Texts() (texts []textRank) {
	for i, term := range r {
		if term.Type == schema.String && term.Name != schema.FileColumn && term.Name != schema.PositionColumn {
			texts = append(texts, textRank{term.column, r[:i].Columns()})
		}
	}
	return texts
}

// Fault is the statement's message.
func (t textRank) Fault() string {
	return fmt.Sprintf("order_by %s is a STRING with numbers of unlike lengths, which sort wrongly as text; declare it INT64 or BIGNUMERIC, or for a log position "+
		"order by a column that pads each part, with an expr such as LPAD(SPLIT(%[2]s, '/')[0], 20, '0') || LPAD(SPLIT(%[2]s, '/')[1], 20, '0')", t.Column.Name, t.Column)
}
