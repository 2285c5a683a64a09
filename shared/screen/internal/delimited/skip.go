package delimited

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/excerpt"
	"github.com/freshet-data/freshet/shared/screen/internal/lines"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file keeps skip_lines and skip_last_lines from dropping a row. A file that lacks its title or
// its footer has rows in their place. It is refused, because it may well be cut off.

// cellFit is how a cell suits its column. It is zero for a blank one.
type cellFit int

const (
	// anyText is in a column that takes whatever it gets.
	anyText cellFit = iota + 1
	// typedValue is a number, a date or the like, in a column of that type.
	typedValue
	// mistyped has digits, and is no value of its column's type. A word has none.
	mistyped
	word
)

// footerLabel matches the first cell of a line of totals, of a count of rows, or of a mark for the end.
var footerLabel = regexp.MustCompile(`(?i)^\W*((grand |sub)?total(s|e|es|aal)?(:.*)?|sum|summe|gesamt|trailer|footer|eof|end( of \w+)?|` +
	`((row|record|line|total) )?(count|rows|records)\W*\d*|[\d,]+ (rows?|records?|lines?)( \w+)?|[合総小]?計)\W*$`)

// HasFooterLabel reports whether the first filled cell is such a label.
func HasFooterLabel(cells []Cell) bool {
	i := slices.IndexFunc(cells, Cell.isFilled)
	return i >= 0 && footerLabel.Match(cells[i].Text)
}

// looksLikeRow judges the cells of a line that has no footer's label. The width is that of the
// header, and fewestFilled the least number of cells that a row above has filled.
func looksLikeRow(cells []cellFit, width, fewestFilled int) bool {
	fitting := len(slices.DeleteFunc(slices.Clone(cells), func(fit cellFit) bool { return fit != anyText && fit != typedValue }))
	switch {
	case cells[0] == word:
		return false
	case len(cells) != width: // It may be a row that is cut off.
		return len(cells) > 1 && 2*fitting > fewestFilled
	}
	return cells[0] == typedValue || 2*fitting >= fewestFilled
}

// fitsOf cuts one line on its own. It returns nil if the line cannot be a row.
func (t *Table) fitsOf(l lines.Line) []cellFit {
	s := t.splitter.alone()
	if _, err := s.split(l); err != nil || s.empty(l) {
		return nil
	}
	if HasFooterLabel(s.cells) {
		return nil
	}
	fits := make([]cellFit, len(s.cells))
	for i := range fits {
		if s.cells[i].isFilled() {
			fits[i] = anyText
		}
	}
	for _, filled := range t.header.filled {
		position, c := filled.cells[0], t.row.Columns()[filled.index]
		text, present := t.textAt(s.cells, position, c.Type)
		if !present || c.Type == schema.String {
			continue
		}
		switch {
		case c.Values.Takes(t.valueOf(s.cells[position], text)):
			fits[position] = typedValue
		case bytes.ContainsAny(text, "0123456789"):
			fits[position] = mistyped
		default:
			fits[position] = word
		}
	}
	return fits
}

// checkTitle takes the lines that were skipped at the start of a file without a header.
func (t *Table) checkTitle(title []lines.Line) error {
	for _, l := range title {
		if fits := t.fitsOf(l); len(fits) == len(t.header.headings) && slices.Max(fits) == typedValue {
			return report.Refuse("%s looks like a row, and skip_lines would drop it; upload the file with its title, or lower skip_lines", excerpt.Line(l.Number, l.Text))
		}
	}
	return nil
}

// skipFooter counts the lines that were held back at the end of the file.
func (t *Table) skipFooter(summary *report.Summary) error {
	held := slices.DeleteFunc(t.splitter.input.Footer(), func(l lines.Line) bool { return l.Blank() })
	if len(t.header.headings) == 0 { // The header was held back too.
		if len(held) > 1 {
			return report.Refuse("it has only %d lines, too few for a header and the footer of skip_last_lines; upload it whole", len(held))
		}
		return nil
	}
	for _, l := range held {
		if fits := t.fitsOf(l); fits != nil && looksLikeRow(fits, len(t.header.headings), t.fewestFilled) {
			return report.Refuse("%s looks like a row and not like the footer of skip_last_lines, so the file may be cut off; upload it whole, "+
				"or if footers do look like rows, remove skip_last_lines and keep them out with where", excerpt.Line(l.Number, l.Text))
		}
		summary.Skipped++
	}
	return nil
}
