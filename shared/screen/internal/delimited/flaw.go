package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/screen/internal/lines"
)

// This file says why a record's cells cannot be given to the header's columns.

// Flaw is such a reason. Its message names the setting that would help, if there is one.
type Flaw struct {
	Message private.Text
	Cure    Cure
}

// Cure is that setting, where it changes no other row for the worse.
type Cure int

// The cures.
const (
	NoCure Cure = iota
	CloudSQLNulls
	Backslashes
	NoQuotes
	JaggedRows
)

// CloudSQLNull is how Cloud SQL for MySQL exports a NULL.
const CloudSQLNull = `"N`

// cut leaves the record's cells in the splitter. It returns nil if they fit the header.
func (t *Table) cut(s *splitter, record *lines.Line) *Flaw {
	err := record.Broken
	if err == nil && s.cellsOf != record.Number {
		_, err = s.split(*record)
	}
	cells, width, source := s.cells, len(t.header.headings), t.row.Source
	switch {
	case record.Garbled:
		return &Flaw{Message: private.Plain(lines.GarbledMessage(source.Encoding))}
	case err != nil:
		return t.quotingFlaw(s, record, err)
	case t.isSheet():
		if flaw := t.sheetFlaw(cells); flaw != nil {
			return flaw
		}
	case len(cells) != width:
		if jagged := len(cells) < width || FilledCells(cells[width:]) == 0; !jagged || !source.JaggedRows {
			return t.cellCountFlaw(s, jagged)
		}
	}
	switch {
	case !t.isHeader(cells, record.Number):
		return nil
	case source.HasHeader():
		return &Flaw{Message: private.Plain("the line repeats the header; upload files one by one instead of joining them")}
	}
	return &Flaw{Message: private.Plain("the line is a header; remove header: false")}
}

func (t *Table) quotingFlaw(s *splitter, record *lines.Line, err error) *Flaw {
	delimiter := string(s.delimiter)
	switch text := delimiter + string(record.Text) + delimiter; {
	case errors.Is(err, errManyCells):
	case strings.Contains(text, delimiter+CloudSQLNull+delimiter) && !t.row.Rules.IsNullMarker([]byte(CloudSQLNull)):
		return &Flaw{private.Plain(`it has "N, as Cloud SQL writes NULL; set null_markers: ['"N']`), CloudSQLNulls}
	case strings.Contains(text, `\"`) && !s.escapes:
		return &Flaw{private.Plain("it has a backslash before a quote; set escape: backslash"), Backslashes}
	}
	return &Flaw{private.Plain(err.Error()), NoQuotes}
}

// isHeader reports whether each cell is its column's name. A lone cell in another letter case
// is an ordinary value, unless it comes where a file without a header would have one.
func (t *Table) isHeader(cells []Cell, number int64) bool {
	headings := t.header.headings
	if len(cells) < len(headings) {
		return false
	}
	same := bytes.EqualFold
	if len(headings) == 1 && (t.row.Source.HasHeader() || number != t.first) {
		same = bytes.Equal
	}
	return slices.EqualFunc(cells[:len(headings)], headings, func(c Cell, each heading) bool { return same(bytes.TrimSpace(c.Text), []byte(each.written)) })
}

func (t *Table) cellCountFlaw(s *splitter, jagged bool) *Flaw {
	var advice string
	headings, cure := t.header.headings, NoCure
	doubled := len(headings) > 2
	for i := 1; i < len(headings); i += 2 {
		doubled = doubled && headings[i].written == ""
	}
	switch {
	case doubled:
		advice = fmt.Sprintf("set delimiter: %q", bytes.Repeat(s.delimiter, 2))
	case !s.escapes && slices.ContainsFunc(s.cells, func(c Cell) bool { return bytes.HasSuffix(c.Text, []byte(`\`)) }):
		advice, cure = "a cell ends in a backslash, so set escape: backslash", Backslashes
	case !s.quotes && slices.ContainsFunc(s.cells, func(c Cell) bool { return bytes.HasPrefix(c.Text, []byte(`"`)) }):
		advice = `it has quotes, so set quotes: true, and set escape: backslash if it writes \" inside them`
	case jagged:
		advice, cure = "if the missing or surplus cells are the last ones, set jagged_rows: true", JaggedRows
	default:
		advice = fmt.Sprintf("quote cells that hold %q, or check delimiter", s.delimiter)
	}
	return &Flaw{private.Sprintf("expected %d cells and found %d; %s", len(headings), len(s.cells), advice), cure}
}
