// Package delimited is the formats csv and tsv.
package delimited

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/container"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
	"github.com/freshet-data/freshet/shared/screen/internal/lines"
	"github.com/freshet-data/freshet/shared/screen/internal/row"
	"github.com/freshet-data/freshet/shared/screen/internal/spread"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// Format reads both.
type Format struct{}

// Read takes a whole file.
func (Format) Read(file container.Part, w *row.Writer) error {
	t, err := Open(file, w.Row, &w.Summary.Misread)
	if err == nil {
		err = cmp.Or(t.checkHeader(), t.checkTitle(t.title))
	}
	if err != nil {
		return err
	}
	main := t.newDecoder(w.Row, t.splitter)
	main.isLast = t.isLast
	inFork := func(r *row.Row) row.Decoder { return t.newDecoder(r, t.splitter.alone()) }
	if err := spread.Write(w, main, inFork, t.Each); err != nil {
		return err
	}
	return t.skipFooter(&w.Summary)
}

// Records hands over each as a JSON array of its cells, and takes no line for a header.
func (Format) Records(file container.Part, w *row.Writer, take spread.Take) error {
	t, err := start(file, w.Row, &w.Summary.Misread)
	if err != nil {
		return err
	}
	return t.Each(func(record *lines.Line) error {
		if s := t.splitter; record.Broken == nil && s.cellsOf != record.Number {
			_, record.Broken = s.split(*record)
		}
		if record.Broken == nil {
			record.Text = t.asJSON(t.splitter.cells)
		}
		return take(record)
	})
}

func (t *Table) asJSON(cells []Cell) []byte {
	array := []byte{'['}
	for position := range cells {
		if text, present := t.textAt(cells, position, schema.String); present {
			array = append(jsonscan.AppendString(array, text), ',')
		} else {
			array = append(array, "null,"...)
		}
	}
	return append(bytes.TrimSuffix(array, []byte{','}), ']')
}

// Reread takes one rejected record again.
func (Format) Reread(payload report.Payload, w *row.Writer) error {
	t := newTable(lines.NewReader(strings.NewReader(payload.Header), ""), w.Row, &w.Summary.Misread)
	if err := cmp.Or(t.readHeader(), t.checkHeader()); err != nil {
		return err
	}
	input := lines.NewReader(bytes.NewReader(payload.Bytes), w.Row.Source.Encoding)
	input.NumberFrom(payload.Line)
	t.splitter.input, input.KeepsCR = input, t.splitter.escapes
	decoder := t.newDecoder(w.Row, t.splitter)
	return t.Each(func(record *lines.Line) error { return w.Write(decoder, record) })
}

// Table is a delimited file, from its header on.
type Table struct {
	// row has the declared columns.
	row      *row.Row
	misread  *report.Misreading
	splitter *splitter
	// title has the lines that were skipped in a file without a header.
	title  []lines.Line
	header header
	// hasDirectives says that the header is a #Fields: line.
	hasDirectives bool
	// first is the number of the first record, and last that of the latest line that is not blank.
	first, last int64
	// fewestFilled is the least number of cells that a row has filled, in a file with a footer.
	fewestFilled int
}

func newTable(input *lines.Reader, r *row.Row, misread *report.Misreading) *Table {
	return &Table{row: r, misread: misread, splitter: newSplitter(input, r.Source.Reading, r.Source.Delimiter)}
}

// Open reads a file up to its first row. It notes what BigQuery's own reader would misread.
func Open(file container.Part, r *row.Row, misread *report.Misreading) (*Table, error) {
	t, err := start(file, r, misread)
	if err != nil {
		return nil, err
	}
	return t, t.readHeader()
}

// start reads a file up to the end of the lines that are skipped.
func start(file container.Part, r *row.Row, misread *report.Misreading) (*Table, error) {
	reading := r.Source.Reading
	misread.Note(lines.OddStart(file, reading))
	text, err := lines.Open(file, reading.Encoding)
	if err != nil {
		return nil, err
	}
	input := lines.NewReader(text, reading.Encoding)
	input.KeepsCR = reading.Escape != ""
	input.HoldBack(reading.SkipLastLines)
	t := newTable(input, r, misread)
	for range reading.SkipLines {
		next, ok := input.Next()
		if !ok {
			break
		}
		if !reading.HasHeader() && len(t.title) < HeaderSearch { // Above a header, nothing is a row.
			t.title = append(t.title, next.Clone())
		}
	}
	return t, nil
}

// Each hands over the records that are not empty. It splits only those whose end, or whose emptiness, shows no other way.
func (t *Table) Each(take spread.Take) error {
	s, hasFooter := t.splitter, t.row.Source.SkipLastLines > 0
	s.cellsOf, t.fewestFilled = 0, len(t.header.headings)
	var record lines.Line
	for s.input.Read(&record) {
		if t.hasDirectives && IsDirective(record) {
			if err := t.checkDirective(&record); err != nil {
				return err
			}
			continue
		}
		if !record.Blank() {
			t.last = record.Number
		}
		if hasFooter || !s.startsFilled(record.Text) || s.isSpecial(record.Text) {
			whole, err := s.split(record)
			whole.Broken = err
			if record = whole; err == nil && s.empty(record) {
				if len(record.Text) > 0 {
					t.misread.Note(report.OddLines)
				}
				continue
			} else if err == nil && hasFooter {
				t.fewestFilled = min(t.fewestFilled, FilledCells(s.cells))
			}
		}
		if t.first == 0 {
			t.first = record.Number
		}
		if err := take(&record); err != nil {
			return err
		}
	}
	if t.misread.Note(s.input.Charset.Oddity(t.row.Source.Reading)); s.padsQuotes {
		t.misread.Note(report.PaddedQuotes)
	}
	return s.input.Err()
}

// isLast reports whether only blank lines follow the record. It gives the record bytes of its own, as it reads on.
func (t *Table) isLast(record *lines.Line) bool {
	*record = record.Clone()
	return record.Number == t.last && t.splitter.input.AtEnd()
}

// Names returns that of each position, which is empty for a blank heading.
func (t *Table) Names() (names []string) {
	for _, each := range t.header.headings {
		if names = append(names, each.name); each.written == "" {
			names[len(names)-1] = ""
		}
	}
	return names
}

// Widen gives a file without a header and without declared columns so many positions.
func (t *Table) Widen(width int) {
	for position := range width {
		t.header.headings = append(t.header.headings, heading{written: Unnamed(position), name: Unnamed(position)})
	}
}

// Cells returns those of the record that Each has handed over, and why they cannot be given to the header's columns, if they cannot.
func (t *Table) Cells(record *lines.Line) ([]Cell, *Flaw) {
	flaw := t.cut(t.splitter, record)
	return t.splitter.cells, flaw
}

// Text returns a cell as a field without a type takes it, and false for NULL.
func (t *Table) Text(cells []Cell, position int) ([]byte, bool) { return t.textAt(cells, position, "") }

// textAt returns a cell as a column of the type takes it, and false for NULL.
func (t *Table) textAt(cells []Cell, position int, as schema.Type) ([]byte, bool) {
	if position >= len(cells) || cells[position].null || t.isError(cells[position]) {
		return nil, false
	}
	c, rules := cells[position], t.row.Rules
	if as != "" && as != schema.String || (t.header.padded || rules.Trims) && !c.quoted {
		c.Text = bytes.TrimSpace(c.Text)
	}
	// An empty text is a value only in quotes or where NULL is \N, and only of a type that has one.
	keepsEmpty := (c.quoted || t.row.Source.Escape != "") && (as == schema.String || as == schema.Bytes)
	return c.Text, (len(c.Text) > 0 || keepsEmpty) && !rules.IsNullMarker(c.Text)
}
