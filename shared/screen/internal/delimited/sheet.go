package delimited

import (
	"bytes"
	"slices"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/convert"
	"github.com/freshet-data/freshet/shared/screen/internal/excerpt"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
)

// This file has what differs in the text that package workbook makes of a sheet. There each text is in quotes, so a cell
// without them that starts with # is an error, such as #DIV/0!.

// Uncalculated stands for a formula whose result the workbook does not hold.
const Uncalculated = "#UNCALCULATED"

func (t *Table) isSheet() bool { return t.row.Source.Format == config.XLSX }

func (t *Table) isError(c Cell) bool {
	return !c.quoted && bytes.HasPrefix(c.Text, []byte{'#'}) && t.isSheet()
}

// IsStoredNumber reports whether it is a sheet's number, which no setting for texts changes.
func (t *Table) IsStoredNumber(c Cell) bool {
	return t.isSheet() && !c.quoted && len(c.Text) > 0 && jsonscan.NumberLength(c.Text) == len(c.Text)
}

func (t *Table) valueOf(c Cell, text []byte) convert.Value {
	return convert.Value{Text: text, Literal: t.IsStoredNumber(c)}
}

// IsPastExcelsDigits reports whether a whole number has more than the 15 digits that Excel keeps of what is typed.
func IsPastExcelsDigits(number []byte) bool {
	return len(bytes.TrimPrefix(number, []byte{'-'})) > 15 && !bytes.ContainsAny(number, ".E")
}

// sheetFlaw finds a cell that would be loaded and must not be, or a cell beside the table.
func (t *Table) sheetFlaw(cells []Cell) *Flaw {
	headings, source := t.header.headings, t.row.Source
	if len(cells) > len(headings) && FilledCells(cells[len(headings):]) > 0 {
		return &Flaw{Message: private.Plain("the row has a cell to the right of the table; give that column a heading, or clear the cell")}
	}
	for i, c := range cells[:min(len(cells), len(headings))] {
		name := headings[i].name
		isLoaded := headings[i].taken || source.UnknownFields == config.Add && !source.Ignores(name)
		switch {
		case !isLoaded:
		case IsPastExcelsDigits(c.Text) && t.IsStoredNumber(c) && bytes.HasSuffix(c.Text, []byte{'0'}) && t.fieldAt(i).Type == schema.Int64:
			return &Flaw{Message: private.Sprintf("%s has more than Excel's 15 digits and may have lost digits; format the column as text, and export it again", name)}
		case !t.isError(c) || t.row.Rules.IsNullMarker(c.Text) || slices.Contains(t.fieldAt(i).NullMarkers, string(c.Text)):
		case string(c.Text) == Uncalculated:
			return &Flaw{Message: private.Sprintf("%s is a formula whose result is not in the file; open the workbook and save it, or write values", name)}
		default:
			return &Flaw{Message: private.Sprintf("%s is the error %s; fix its formula, or list it in null_markers if it means NULL", name, excerpt.Quote(c.Text))}
		}
	}
	return nil
}

// fieldAt returns the first column that reads a position, or one without a name.
func (t *Table) fieldAt(position int) schema.Field {
	for _, filled := range t.header.filled {
		if slices.Contains(filled.cells, position) {
			return t.row.Columns()[filled.index].Field
		}
	}
	return schema.Field{}
}
