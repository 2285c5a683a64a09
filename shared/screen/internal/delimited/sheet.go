package delimited

import (
	"bytes"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/screen/internal/excerpt"
)

// This file has what differs in the text that package workbook makes of a sheet. There each text is in quotes, so a cell
// without them that starts with # is an error, such as #DIV/0!.

// Uncalculated stands for a formula whose result the workbook does not hold.
const Uncalculated = "#UNCALCULATED"

func (t *Table) isSheet() bool { return t.row.Source.Format == config.XLSX }

func (t *Table) isError(c Cell) bool {
	return !c.quoted && bytes.HasPrefix(c.Text, []byte{'#'}) && t.isSheet()
}

// sheetFlaw finds an error in a cell that would be loaded, or a cell beside the table.
func (t *Table) sheetFlaw(cells []Cell) *Flaw {
	headings, source := t.header.headings, t.row.Source
	if len(cells) > len(headings) && FilledCells(cells[len(headings):]) > 0 {
		return &Flaw{Message: private.Plain("the row has a cell to the right of the table; give that column a heading, or clear the cell")}
	}
	for i, c := range cells[:min(len(cells), len(headings))] {
		isLoaded := headings[i].taken || source.UnknownFields == config.Add && !source.Ignores(headings[i].name)
		switch {
		case !isLoaded || !t.isError(c) || t.row.Rules.IsNullMarker(c.Text):
		case string(c.Text) == Uncalculated:
			return &Flaw{Message: private.Sprintf("%s is a formula whose result is not in the file; open the workbook and save it, or write values", headings[i].name)}
		default:
			return &Flaw{Message: private.Sprintf("%s is the error %s; fix its formula, or list it in null_markers if it means NULL", headings[i].name, excerpt.Quote(c.Text))}
		}
	}
	return nil
}
