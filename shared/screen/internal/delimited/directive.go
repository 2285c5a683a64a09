package delimited

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/freshet-data/freshet/shared/screen/internal/lines"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file reads the logs of CloudFront, IIS and Zeek, in which a line such as "#Fields: date time" names the columns.

var (
	fieldsDirective = regexp.MustCompile(`^#(?:Fields:|fields\t)`)
	directive       = regexp.MustCompile(`^#([A-Z][A-Za-z -]+:|[a-z_]+[\t ])`)
)

// FieldsLine finds that line among the directives that a file starts with. It returns -1 for none.
func FieldsLine(candidates []lines.Line) int {
	i := slices.IndexFunc(candidates, func(l lines.Line) bool { return fieldsDirective.Match(l.Text) || !IsDirective(l) })
	if i < 0 || !fieldsDirective.Match(candidates[i].Text) {
		return -1
	}
	return i
}

// IsDirective reports whether a line of such a log is no row.
func IsDirective(l lines.Line) bool { return directive.Match(l.Text) }

// fieldsOf returns the names in a header that is such a line, or else nil.
func fieldsOf(header []byte) (cells []Cell) {
	if at := fieldsDirective.FindIndex(header); at != nil {
		for name := range bytes.FieldsFuncSeq(header[at[1]:], func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
			cells = append(cells, Cell{Text: name})
		}
	}
	return cells
}

// checkDirective takes one that comes among the rows, as after a server's restart.
func (t *Table) checkDirective(l *lines.Line) error {
	if fieldsDirective.Match(l.Text) && string(bytes.TrimSpace(l.Text)) != strings.TrimSpace(t.header.line) {
		return report.Refuse("line %d names other fields than line %d; split the file there", l.Number, t.header.number)
	}
	return nil
}
