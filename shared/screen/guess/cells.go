package guess

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/freshet-data/freshet/shared/screen/internal/convert"
	"github.com/freshet-data/freshet/shared/screen/internal/delimited"
	"github.com/freshet-data/freshet/shared/screen/internal/lines"
)

// This file takes the rows of a delimited file, and tells its footer from them.

// rowsOfFile holds the last lines back until it is known whether the file ends with them.
type rowsOfFile struct {
	*survey
	table *delimited.Table
	names []string
	held  []heldLine
	// sums adds up each position's numbers, and fewestFilled is the least number of cells that a row has filled.
	sums         []float64
	rows         int
	fewestFilled int
}

type heldLine struct {
	cells []delimited.Cell
	// texts are nil for NULL.
	texts   [][]byte
	flaw    *delimited.Flaw
	isEnded bool
}

// maxFooter is the most lines that a footer is taken to have.
const maxFooter = 10

func newRowsOfFile(v *survey, table *delimited.Table) *rowsOfFile {
	names := table.Names()
	for _, name := range names {
		if name != "" { // Each is a column, even if it holds no value.
			v.row.member(name).isInFile = true
		}
	}
	return &rowsOfFile{survey: v, table: table, names: names, sums: make([]float64, len(names)), fewestFilled: len(names)}
}

func (r *rowsOfFile) take(record *lines.Line) {
	cells, flaw := r.table.Cells(record)
	line := heldLine{cells: slices.Clone(cells), flaw: flaw, isEnded: record.Ending != "", texts: make([][]byte, len(r.names))}
	for i := range line.cells {
		line.cells[i].Text = bytes.Clone(cells[i].Text)
	}
	for i := range line.texts {
		if text, isPresent := r.table.Text(line.cells, i); isPresent {
			line.texts[i] = text
		}
	}
	if r.held = append(r.held, line); len(r.held) > maxFooter {
		r.see(r.held[0])
		r.held = r.held[1:]
	}
}

func (r *rowsOfFile) see(line heldLine) {
	if r.dialect.see(line.cells, line.flaw); line.flaw != nil {
		return
	}
	r.row.objects, r.rows, r.fewestFilled = r.row.objects+1, r.rows+1, min(r.fewestFilled, delimited.FilledCells(line.cells))
	for i, text := range line.texts {
		if text == nil {
			continue
		}
		r.sums[i] += digitsOf(text)
		switch isStored := r.table.IsStoredNumber(line.cells[i]); {
		case isStored && delimited.IsPastExcelsDigits(text):
			r.column(i).filledInFile++
			r.column(i).of[code]++
		case isStored:
			r.column(i).seeLiteral(text)
		default:
			r.column(i).seeCell(text)
		}
	}
}

func (r *rowsOfFile) column(position int) *field {
	return r.row.member(cmp.Or(r.names[position], delimited.Unnamed(position)))
}

// end takes the lines that were held back. A flawed last line is no evidence for any setting, as it may just be cut off.
func (r *rowsOfFile) end(isWhole bool) {
	first := len(r.held)
	for isWhole && first > 0 && r.mayBeFooter(r.held[first-1]) {
		first--
	}
	for i, line := range r.held {
		switch {
		case i >= first && !slices.ContainsFunc(r.held[i:], func(later heldLine) bool { return !r.isFooter(later) }):
			r.dialect.footers = append(r.dialect.footers, len(r.held)-i)
			return
		case i < len(r.held)-1 || line.flaw == nil || line.isEnded:
			r.see(line)
		}
	}
	if isWhole {
		r.dialect.footers = append(r.dialect.footers, 0)
	}
}

func (r *rowsOfFile) mayBeFooter(line heldLine) bool {
	return delimited.HasFooterLabel(line.cells) || line.flaw != nil && len(line.cells) == 1
}

// isFooter judges a line by the rows above it. A lone cell may be a row that is cut off, and Total may be a name.
func (r *rowsOfFile) isFooter(line heldLine) bool {
	first, isTyped := line.cells[0].Text, len(r.names) > 0 && r.column(0).isTyped()
	switch {
	case !delimited.HasFooterLabel(line.cells):
		return line.isEnded && formOf(first) == plainText && (isTyped || bytes.ContainsAny(first, " *=-#:"))
	case line.flaw != nil || isTyped || r.rows > 0 && delimited.FilledCells(line.cells) < r.fewestFilled:
		return true
	}
	for i, text := range line.texts {
		if total := digitsOf(text); total != 0 && r.rows > 1 && math.Abs(total-r.sums[i]) <= 1e-9*math.Abs(total) {
			return true
		}
	}
	return false
}

// digitsOf reads a number well enough to check a total. With a decimal comma and fixed decimals, all are off by the same factor.
func digitsOf(text []byte) float64 {
	if len(text) > maxNumberBytes || !bytes.ContainsAny(text, "0123456789") {
		return 0
	}
	n, _ := strconv.ParseFloat(strings.TrimFunc(convert.Ungroup.Replace(string(text)), unicode.IsSymbol), 64) // Any other text adds nothing.
	return n
}
