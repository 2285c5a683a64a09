package delimited

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/convert"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
	"github.com/freshet-data/freshet/shared/screen/internal/lines"
	"github.com/freshet-data/freshet/shared/screen/internal/row"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// decoder fills one Row from a table's records.
type decoder struct {
	*Table
	splitter *splitter
	columns  []boundColumn
	others   []otherCell
	// byPosition has the column of each cell. It is nil unless ordinary lines can be read without splitting them.
	byPosition []*row.Column
	// headerStart is how a line starts that may repeat the header.
	headerStart []byte
	// isLast is nil unless the records come straight from the end of a file.
	isLast func(*lines.Line) bool
}

// boundColumn is a column with the positions that may fill it.
type boundColumn struct {
	*row.Column
	positions []int
	// verbatim is the kind of value that it takes from the first of them unread.
	verbatim convert.Verbatim
}

// otherCell is a position that no column reads. Its field is nil if it repeats the day in the file's name.
type otherCell struct {
	position int
	field    *row.Undeclared
	isNamed  bool
}

func (t *Table) newDecoder(r *row.Row, s *splitter) *decoder {
	d := &decoder{Table: t, splitter: s}
	for _, filled := range t.header.filled {
		c := boundColumn{Column: r.Columns()[filled.index], positions: filled.cells}
		if !t.header.padded || c.Type != schema.String {
			c.verbatim = c.Values.Verbatim
		}
		d.columns = append(d.columns, c)
	}
	for position, each := range t.header.headings {
		if other := (otherCell{position: position, isNamed: each.written != ""}); !each.taken {
			if !r.IsDay([]byte(each.name)) {
				other.field = r.Undeclared(each.name)
			}
			d.others = append(d.others, other)
		}
	}
	if d.takesWholeLines(r) {
		d.byPosition, d.headerStart = make([]*row.Column, len(t.header.headings)), []byte(cmp.Or(t.header.headings[0].written, string(s.delimiter)))
		for _, c := range d.columns {
			d.byPosition[c.positions[0]] = c.Column
		}
	}
	return d
}

// takesWholeLines reports whether the dialect is the usual one, each column has one cell that can be verbatim, and no other cell's value matters.
func (d *decoder) takesWholeLines(r *row.Row) bool {
	s, fed := d.splitter, map[int]bool{}
	for _, c := range d.columns {
		if len(c.positions) > 1 || c.verbatim == convert.NoValue || fed[c.positions[0]] {
			return false
		}
		fed[c.positions[0]] = true
	}
	matters := func(other otherCell) bool {
		return other.field == nil || !other.isNamed || r.Source.UnknownFields == config.Add
	}
	return len(s.delimiter) == 1 && bytes.ContainsAny(s.delimiter, ",;|\t") && s.quotes && !s.escapes && !r.Rules.HasNullMarkers() &&
		len(d.columns) > 0 && !slices.ContainsFunc(d.others, matters)
}

// fillWhole is the short cut for such a line. If it reports false, the row has begun again.
func (d *decoder) fillWhole(r *row.Row, record *lines.Line) bool {
	text := record.Text
	if d.byPosition == nil || record.Garbled || record.Broken != nil || d.mayRepeatHeader(text) {
		return false
	}
	if r.PutCells(d.byPosition, text, d.splitter.delimiter[0]) {
		for _, other := range d.others {
			r.Meet(other.field)
		}
		if r.Close(); !r.IsFaulty() {
			return true
		}
	}
	r.Begin()
	return false
}

func (d *decoder) mayRepeatHeader(text []byte) bool {
	if len(text) > 0 && jsonscan.IsDigit(text[0]) {
		return text[0] == d.headerStart[0]
	}
	text = bytes.TrimLeft(text, ` "`)
	return len(text) >= len(d.headerStart) && bytes.EqualFold(text[:len(d.headerStart)], d.headerStart)
}

// Decode implements row.Decoder.
func (d *decoder) Decode(r *row.Row, record *lines.Line) {
	if d.fillWhole(r, record) {
		return
	}
	if flaw := d.cut(d.splitter, record); flaw != nil {
		r.Fail(flaw.Message)
	} else {
		d.fill(r, d.splitter.cells, record)
	}
	if !r.IsFaulty() || d.isLast == nil || record.Broken != nil {
		return
	}
	if cells, width := d.splitter.cells, len(d.header.headings); FilledCells(cells) < width && len(cells) <= width && d.isLast(record) {
		r.Advise(fmt.Sprintf("if this last line is a footer, set skip_last_lines: %d", r.Source.SkipLastLines+1))
	}
}

func (d *decoder) fill(r *row.Row, cells []Cell, record *lines.Line) {
	hasMarkers := r.Rules.HasNullMarkers()
	for i := range d.columns {
		c := &d.columns[i]
		r.See(c.Column)
		if at := c.positions[0]; at < len(cells) && c.verbatim.IsWhole(cells[at].Text) && (!hasMarkers || !r.Rules.IsNullMarker(cells[at].Text)) {
			r.PutCell(c.Column, cells[at].Text)
		} else {
			d.fillSlowly(r, c, cells, record)
		}
	}
	for _, other := range d.others {
		switch text, present := d.Text(cells, other.position); {
		case other.field == nil && present:
			r.CheckDay(text)
		case other.field == nil:
		case present:
			r.Meet(other.field).See(jsonscan.Scalar{Text: text})
		case other.isNamed:
			r.Meet(other.field)
		}
	}
	r.Close()
}

// fillSlowly gives the column the first of its cells that is not NULL.
func (d *decoder) fillSlowly(r *row.Row, c *boundColumn, cells []Cell, record *lines.Line) {
	for _, position := range c.positions {
		if position >= len(cells) {
			continue
		}
		text, present := d.textAt(cells, position, c.Type)
		if stored := cells[position]; len(text) != len(stored.Text) {
			c.Values.Cleaned()
		} else if stored.quoted && bytes.IndexByte(text, '\n') >= 0 && bytes.IndexByte(text, '\r') < 0 && bytes.IndexByte(record.Raw, '\r') >= 0 {
			c.Values.Misread(report.Cleaned)
		}
		if present && !c.Values.IsOwnNull(text) {
			r.PutValue(c.Column, d.valueOf(cells[position], text))
			return
		}
	}
}

// Header implements row.Decoder.
func (d *decoder) Header() string { return d.header.line }

// WithoutIgnored implements row.Decoder.
func (d *decoder) WithoutIgnored(r *row.Row, record []byte) ([]byte, bool) {
	headings := d.header.headings
	isIgnored := func(each heading) bool {
		return !each.taken && (r.Source.Ignores(each.name) || r.Source.Ignores(each.written))
	}
	if !slices.ContainsFunc(headings, isIgnored) {
		return record, true
	}
	s := d.splitter.alone()
	if _, err := s.split(lines.Line{Text: record}); err != nil || len(s.cells) != len(headings) {
		return nil, false
	}
	cells := make([][]byte, len(s.cells))
	for i, c := range s.cells {
		if !isIgnored(headings[i]) {
			cells[i] = s.write(c)
		}
	}
	return bytes.Join(cells, s.delimiter), true
}
