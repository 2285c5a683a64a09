package delimited

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/excerpt"
	"github.com/freshet-data/freshet/shared/screen/internal/lines"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// headerReading is one way to read a file's start: a line as the header, cut by a delimiter.
type headerReading struct {
	// index is the line's place among those that were searched.
	index     int
	text      string
	delimiter string
	// matched counts the columns that it names, and undeclared its other names.
	matched, undeclared int
}

// readHeader leaves the splitter at the first row, with the file's delimiter.
func (t *Table) readHeader() error {
	s := t.splitter
	if !t.row.Source.HasHeader() {
		t.header = t.byPosition()
		return nil
	}
	if err := t.findHeader(); err != nil {
		return err
	}
	first, ok := s.input.Next()
	if !ok {
		return s.input.Err()
	}
	record, err := s.split(first)
	if record.Garbled || bytes.IndexByte(record.Text, 0) >= 0 {
		return report.Refuse("line %d: %s", record.Number, lines.GarbledMessage(t.row.Source.Encoding))
	} else if err != nil {
		return report.Refuse("line %d: %v", record.Number, err)
	}
	names, fields := s.cells, fieldsOf(record.Text)
	if t.hasDirectives = fields != nil; t.hasDirectives {
		names = fields
		t.misread.Note(report.OddHeader)
	}
	t.header = t.byName(names)
	t.header.line, t.header.number = string(record.Text), record.Number
	if len(t.header.filled) == 0 && len(t.row.Columns()) > 0 {
		return report.Refuse("%s names none of the declared columns; give them from: with the names as they are written, or set header: false to match them by position",
			excerpt.Line(record.Number, record.Text))
	}
	t.noteHeader(names)
	return nil
}

// noteHeader notes where BigQuery's own reader would take the header, which has these cells, otherwise.
func (t *Table) noteHeader(cells []Cell) {
	h := t.header
	if h.number != int64(t.row.Source.SkipLines)+1 || string(t.splitter.delimiter) != t.row.Source.Delimiter {
		t.misread.Note(report.OddHeader)
	}
	for _, filled := range h.filled {
		for _, position := range filled.cells {
			c, written := t.row.Columns()[filled.index], string(cells[position].Text)
			names := func(path schema.FieldPath) bool { return strings.EqualFold(path[0].Name, written) }
			if !slices.ContainsFunc(c.FromPaths(), names) && (len(c.From) > 0 || !strings.EqualFold(c.Name, written)) {
				c.Values.Misread(report.OtherName)
			}
		}
	}
	for _, each := range h.headings {
		if each.repeats == 0 || !schema.IsPlain(each.written) {
			continue
		}
		if first := h.headings[each.repeats-1]; first.taken && strings.EqualFold(first.written, each.written) {
			t.misread.Note(report.OddHeader)
		}
	}
}

// findHeader passes over what is above the header. The declared columns say where that is: it is
// the one reading that names more of them than any other.
func (t *Table) findHeader() error {
	s := t.splitter
	candidates := FirstLines(s.input, string(s.delimiter))
	if len(candidates) == 0 {
		return nil
	} else if i := FieldsLine(candidates); i >= 0 {
		s.input.HandBack(candidates[i:]...)
		return nil
	}
	plain := t.tryHeader(candidates, 0, string(s.delimiter))
	best := plain
	if plain.matched < len(t.row.Source.FileColumns(nil)) { // A column that the path fills may be there too.
		readings := t.headerReadings(candidates, string(s.delimiter))
		best = slices.MaxFunc(append([]headerReading{plain}, readings...), func(a, b headerReading) int { return a.matched - b.matched })
		if best != plain && !t.mayTake(best, plain, readings) {
			return report.Refuse("%s does not name the declared columns: %s",
				excerpt.Line(candidates[0].Number, candidates[0].Text), adviceFor(best, plain, candidates[best.index].Number))
		}
		if i := t.rowAbove(candidates, best); i >= 0 {
			return report.Refuse("%s looks like a row, and the header is on line %d; put the header first, or set skip_lines: %d if what is above it is a title",
				excerpt.Line(candidates[i].Number, candidates[i].Text), candidates[best.index].Number, candidates[best.index].Number-1)
		}
	}
	s.delimiter = []byte(best.delimiter)
	s.input.HandBack(candidates[best.index:]...)
	return nil
}

func (t *Table) tryHeader(candidates []lines.Line, index int, delimiter string) headerReading {
	r := headerReading{index: index, text: string(candidates[index].Text), delimiter: delimiter}
	if cells, ok := SplitAt(t.row.Source.Reading, candidates, index, delimiter); ok {
		h := t.byName(cells)
		r.matched = len(h.filled)
		for _, each := range h.headings {
			if !each.taken && each.written != "" {
				r.undeclared++
			}
		}
	}
	return r
}

// headerReadings lists the readings that name any column, by line.
func (t *Table) headerReadings(candidates []lines.Line, configured string) []headerReading {
	delimiters := slices.Concat([]string{configured}, UsualDelimiters)
	if declared, found := ExcelSeparator(candidates[0]); found {
		delimiters = append(delimiters, declared)
	}
	var readings []headerReading
	for index, candidate := range candidates {
		for i, delimiter := range delimiters {
			if i > 0 && (slices.Index(delimiters, delimiter) < i || !bytes.Contains(candidate.Text, []byte(delimiter))) {
				continue
			}
			if r := t.tryHeader(candidates, index, delimiter); r.matched > 0 {
				readings = append(readings, r)
			}
		}
	}
	return readings
}

// mayTake reports whether the best reading is beyond doubt, and no stated setting rules it out.
func (t *Table) mayTake(best, plain headerReading, readings []headerReading) bool {
	moves := best.index > 0
	expected := len(t.row.Source.Expected(t.row.Source.FileColumns(nil).Without(t.row.Source.FromPath).Names()))
	if moves && (t.row.Source.Stated.SkipLines || 2*best.matched <= expected) || best.delimiter != plain.delimiter && t.row.Source.Stated.Delimiter {
		return false
	}
	return !slices.ContainsFunc(readings, func(other headerReading) bool {
		if other.index < best.index { // It may be a header itself, with rows below it.
			return 2*other.matched > best.matched || other.undeclared == 0 && other.index < best.index-2
		}
		sameHeader := other.text == best.text && strings.Contains(best.delimiter, other.delimiter)
		return other.matched == best.matched && !sameHeader
	})
}

// rowAbove finds a line above the header that could be one of its rows, as in a file that was sorted whole. It returns -1 for none.
func (t *Table) rowAbove(candidates []lines.Line, best headerReading) int {
	names, _ := SplitAt(t.row.Source.Reading, candidates, best.index, best.delimiter)
	h := t.byName(names)
	for i := range best.index {
		cells, ok := SplitAt(t.row.Source.Reading, candidates, i, best.delimiter)
		misfits := func(filled filledColumn) bool {
			c, text := t.row.Columns()[filled.index], bytes.TrimSpace(cells[filled.cells[0]].Text)
			return c.Type != schema.String && len(text) > 0 && !c.Values.Takes(t.valueOf(cells[filled.cells[0]], text))
		}
		if ok && len(cells) == len(names) && 2*FilledCells(cells) > len(cells) && !slices.ContainsFunc(h.filled, misfits) {
			return i
		}
	}
	return -1
}

func adviceFor(best, plain headerReading, number int64) string {
	var fixes []string
	if best.index > 0 {
		fixes = append(fixes, fmt.Sprintf("the header seems to be on line %d, so set skip_lines: %d", number, number-1))
	}
	if best.delimiter != plain.delimiter {
		fixes = append(fixes, fmt.Sprintf("cells seem to be separated by %[1]q, so set delimiter: %[1]q", best.delimiter))
	}
	return strings.Join(fixes, "; ")
}
