package merge

import (
	"fmt"
	"slices"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
)

// rank lists the columns that decide which version of a row wins, weightiest first.
func rank(source *config.Source) []string {
	names := slices.Clone(source.OrderBy)
	if source.Dated() && !slices.Contains(names, schema.DayColumn) {
		names = append(names, schema.DayColumn)
	}
	// The versions of a row agree on its key.
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(source.Key, name) })
	return append(names, schema.UploadedColumn, schema.FileColumn, schema.GenerationColumn, schema.LineColumn)
}

// ranking is those columns in a statement.
type ranking []sqltext.Column

// textRank is a STRING in order_by. As text 9999 is greater than 10000, so a statement fails
// when such a column has to decide between numbers or log positions of unlike lengths.
type textRank struct {
	sqltext.Column
	// Above are the weightier columns, in which two versions must agree before this one decides.
	Above []sqltext.Column
}

// Texts returns the user's STRING columns.
func (r ranking) Texts() []textRank {
	var texts []textRank
	for i, c := range r {
		if c.Type == schema.String && c.Name != schema.FileColumn {
			texts = append(texts, textRank{c, r[:i]})
		}
	}
	return texts
}

// Fault is the statement's message.
func (t textRank) Fault() string {
	return fmt.Sprintf("order_by %s is a STRING with numbers of unlike lengths, which sort wrongly as text; declare it INT64 or BIGNUMERIC, or for a log position "+
		"order by a column that pads each part, with an expr such as LPAD(SPLIT(%[2]s, '/')[0], 20, '0') || LPAD(SPLIT(%[2]s, '/')[1], 20, '0')", t.Name, t.Column)
}
