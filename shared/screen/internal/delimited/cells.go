package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/screen/internal/lines"
)

// Cell is one value of a record, without its quotes and escapes.
type Cell struct {
	Text   []byte
	quoted bool
	// null says that the cell is \N, or a null marker that starts with a quote.
	null bool
}

// splitter cuts delimited records into cells. Unlike encoding/csv it keeps each record's stored
// bytes, tells "" from an empty cell, and goes on after a quote that is never closed.
type splitter struct {
	input           *lines.Reader
	delimiter       []byte
	quotes, escapes bool
	// openNulls are the null markers that would otherwise open a quote, such as Cloud SQL's "N.
	openNulls [][]byte
	// cells are those of the record on the line cellsOf.
	cells   []Cell
	cellsOf int64
	// padsQuotes says that a cell has had spaces outside its quotes.
	padsQuotes bool
	// unquoted holds the text of quoted and escaped cells.
	unquoted []byte
	// parts holds the lines of the record being read, and size their length.
	parts []lines.Line
	size  int
	// A quote that is open at the end of a line before brokenLine runs into brokenErr there.
	// Remembering that keeps a file full of such lines from being searched once for each.
	brokenLine int64
	brokenErr  error
}

// The limits of one record.
const (
	maxRecordLines = 100_000
	maxCells       = 20_000
)

var (
	errOpenQuote  = errors.New("a quoted cell is never closed; close it, or set quotes: false if the producer does not quote")
	errAfterQuote = errors.New(`text follows a closing quote; double each quote inside a cell (""), check delimiter, or set quotes: false`)
	errManyCells  = fmt.Errorf("the line has more than %d cells; check delimiter, and that each record ends in a line break", maxCells)
	errOpenEscape = errors.New("it ends in a backslash that escapes nothing; write two, or remove escape")
)

func newSplitter(input *lines.Reader, reading config.Reading, delimiter string) *splitter {
	s := &splitter{input: input, delimiter: []byte(delimiter), quotes: reading.HasQuotes(), escapes: reading.Escape == config.Backslash || reading.Format == config.XLSX}
	for _, marker := range reading.NullMarkers {
		if strings.HasPrefix(marker, `"`) && strings.Count(marker, `"`) == 1 {
			s.openNulls = append(s.openNulls, []byte(marker))
		}
	}
	return s
}

// alone returns a splitter of the same dialect for whole records.
func (s *splitter) alone() *splitter {
	return &splitter{input: inputOf(), delimiter: s.delimiter, quotes: s.quotes, escapes: s.escapes, openNulls: s.openNulls}
}

// split reads the record that starts at first, and returns it whole. A record with broken quoting
// is its first line alone; the lines after it are read again on their own. A whole record can be split again.
func (s *splitter) split(first lines.Line) (lines.Line, error) {
	if s.cellsOf = first.Number; s.splitSimply(first.Text) {
		return first, nil
	}
	s.cells, s.unquoted = s.cells[:0], s.unquoted[:0]
	s.parts, s.size = append(s.parts[:0], first.Clone()), len(first.Raw)
	if err := s.splitSlowly(); err != nil {
		if len(s.parts) > 1 {
			if errors.Is(err, errManyCells) {
				err = errOpenQuote
			}
			s.brokenLine, s.brokenErr = s.parts[len(s.parts)-1].Number, err
			s.input.HandBack(s.parts[1:]...)
		}
		return s.parts[0], err
	}
	whole := s.parts[0]
	for i, part := range s.parts[1:] {
		whole.Raw = append(append(whole.Raw, s.parts[i].Ending...), part.Raw...)
		whole.Text = append(append(whole.Text, s.parts[i].Ending...), part.Text...)
		whole.Ending, whole.Garbled = part.Ending, whole.Garbled || part.Garbled
	}
	// In a file that ends its records with CRLF, that is simply how a line break is written.
	if !s.escapes && bytes.Contains(whole.Text, []byte("\r\n")) && (whole.Ending == "\r\n" || whole.Ending == "") {
		for i := range s.cells {
			s.cells[i].Text = bytes.ReplaceAll(s.cells[i].Text, []byte("\r\n"), []byte("\n"))
		}
	}
	return whole, nil
}

// isSpecial reports whether a line has a quote or an escape, and so may not be a whole record.
func (s *splitter) isSpecial(text []byte) bool {
	return s.quotes && bytes.IndexByte(text, '"') >= 0 || s.escapes && bytes.IndexByte(text, '\\') >= 0
}

// startsFilled reports whether a line that is not special starts with a cell that is not blank.
func (s *splitter) startsFilled(text []byte) bool {
	first, size := utf8.DecodeRune(text)
	return size > 0 && text[0] != s.delimiter[0] && !unicode.IsSpace(first)
}

// splitSimply cuts a line in place, if it has no escape and its only quotes are around whole cells.
func (s *splitter) splitSimply(text []byte) bool {
	hasQuotes := s.quotes && bytes.IndexByte(text, '"') >= 0
	if len(s.delimiter) > 1 || hasQuotes && len(s.openNulls) > 0 || s.escapes && bytes.IndexByte(text, '\\') >= 0 {
		return false
	}
	cells, delimiter := s.cells[:0], s.delimiter[0]
	for len(cells) < maxCells {
		var end int
		if hasQuotes && len(text) > 0 && text[0] == '"' {
			end = bytes.IndexByte(text[1:], '"') + 2
			if end == 1 || end < len(text) && text[end] != delimiter || bytes.IndexByte(text[:end], '\r') >= 0 {
				return false
			}
			cells = append(cells, Cell{Text: text[1 : end-1], quoted: true})
		} else {
			if end = bytes.IndexByte(text, delimiter); end < 0 {
				end = len(text)
			}
			if hasQuotes && bytes.IndexByte(text[:end], '"') >= 0 {
				return false
			}
			cells = append(cells, Cell{Text: text[:end]})
		}
		if end == len(text) {
			s.cells = cells
			return true
		}
		text = text[end+1:]
	}
	return false
}

func (s *splitter) splitSlowly() error {
	rest := s.parts[0].Text
	for more := true; more; {
		if len(s.cells) == maxCells {
			return errManyCells
		}
		after, err := s.readCell(rest)
		if err != nil {
			return err
		}
		rest, more = bytes.CutPrefix(after, s.delimiter)
		if !more && len(rest) > 0 {
			return errAfterQuote
		}
	}
	return nil
}

var backslashNull = []byte(`\N`)

// readCell reads the cell at the start of text, and returns what follows it.
func (s *splitter) readCell(text []byte) ([]byte, error) {
	trimmed := s.trimPadding(text)
	isWholeCell := func(marker []byte) bool {
		after, found := bytes.CutPrefix(trimmed, marker)
		return found && (len(after) == 0 || bytes.HasPrefix(after, s.delimiter))
	}
	marker := backslashNull
	if i := slices.IndexFunc(s.openNulls, isWholeCell); i >= 0 {
		marker = s.openNulls[i]
	} else if !s.escapes || !isWholeCell(marker) {
		marker = nil
	}
	switch inside, quoted := bytes.CutPrefix(trimmed, []byte{'"'}); {
	case marker != nil:
		s.cells = append(s.cells, Cell{Text: marker, null: true})
		return trimmed[len(marker):], nil
	case quoted && s.quotes:
		after, err := s.readQuoted(inside)
		rest := s.trimPadding(after)
		s.padsQuotes = s.padsQuotes || len(trimmed) != len(text) || len(rest) != len(after)
		return rest, err
	case s.escapes:
		return s.readEscaped(text)
	}
	content, _, _ := bytes.Cut(text, s.delimiter)
	s.cells = append(s.cells, Cell{Text: content})
	return text[len(content):], nil
}

// readQuoted reads a cell from after its opening quote, and returns what follows the closing one.
func (s *splitter) readQuoted(inside []byte) ([]byte, error) {
	start, special := len(s.unquoted), `"`
	if s.escapes {
		special = `"\`
	}
	for {
		at := bytes.IndexAny(inside, special)
		if at < 0 {
			at = len(inside)
		}
		s.unquoted, inside = append(s.unquoted, inside[:at]...), inside[at:]
		switch {
		case len(inside) == 0, string(inside) == `\`:
			if err := s.continueRecord(errOpenQuote); err != nil {
				return nil, err
			}
			inside = s.parts[len(s.parts)-1].Text
		case inside[0] == '\\':
			s.unquoted, inside = append(s.unquoted, unescape(inside[1])), inside[2:]
		case bytes.HasPrefix(inside, []byte(`""`)):
			s.unquoted, inside = append(s.unquoted, '"'), inside[2:]
		default:
			s.cells = append(s.cells, Cell{Text: s.unquoted[start:], quoted: true})
			return inside[1:], nil
		}
	}
}

// readEscaped reads a cell without quotes, in which a backslash can escape the delimiter and the line's end.
func (s *splitter) readEscaped(text []byte) ([]byte, error) {
	start := len(s.unquoted)
	for len(text) > 0 && !bytes.HasPrefix(text, s.delimiter) {
		switch {
		case text[0] != '\\':
			s.unquoted, text = append(s.unquoted, text[0]), text[1:]
		case len(text) > 1:
			s.unquoted, text = append(s.unquoted, unescape(text[1])), text[2:]
		default:
			if err := s.continueRecord(errOpenEscape); err != nil {
				return nil, err
			}
			text = s.parts[len(s.parts)-1].Text
		}
	}
	s.cells = append(s.cells, Cell{Text: s.unquoted[start:]})
	return text, nil
}

// unescape knows what MySQL and PostgreSQL write after a backslash. Any other character stands for itself.
func unescape(b byte) byte {
	if i := strings.IndexByte("0bfnrtvZ", b); i >= 0 {
		return "\x00\b\f\n\r\t\v\x1a"[i]
	}
	return b
}

// continueRecord adds the next line to a record that is still open. If it cannot, it returns neverClosed.
func (s *splitter) continueRecord(neverClosed error) error {
	last := s.parts[len(s.parts)-1]
	if last.Number < s.brokenLine {
		return s.brokenErr
	}
	if s.size > lines.MaxRecordBytes || len(s.parts) > maxRecordLines {
		return neverClosed
	}
	next, ok := s.input.Next()
	if !ok {
		return neverClosed
	}
	s.unquoted = append(s.unquoted, last.Ending...)
	s.parts, s.size = append(s.parts, next.Clone()), s.size+len(next.Raw)
	return nil
}

func (s *splitter) trimPadding(text []byte) []byte {
	if s.delimiter[0] == ' ' {
		return text
	}
	return bytes.TrimLeft(text, " ")
}

// empty reports whether the record is a blank line, a spreadsheet's row of empty cells, or the end of a PostgreSQL dump.
func (s *splitter) empty(record lines.Line) bool {
	if len(s.cells) == 1 && s.cells[0].quoted {
		return false
	}
	if s.escapes && string(record.Text) == `\.` {
		return true
	}
	return !slices.ContainsFunc(s.cells, Cell.isFilled)
}

// IsQuoted reports whether it was written in quotes.
func (c Cell) IsQuoted() bool { return c.quoted }

func (c Cell) isFilled() bool { return len(bytes.TrimSpace(c.Text)) > 0 }

// FilledCells counts those that have more than white space.
func FilledCells(cells []Cell) int {
	count := 0
	for _, c := range cells {
		if c.isFilled() {
			count++
		}
	}
	return count
}

// write gives a cell in a form that the splitter reads as the same cell.
func (s *splitter) write(c Cell) []byte {
	if c.null {
		return c.Text
	}
	text := string(c.Text)
	if s.escapes {
		first := string(s.delimiter[:1])
		text = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, first, `\`+first).Replace(text)
	} else if c.quoted {
		text = strings.ReplaceAll(text, `"`, `""`)
	}
	if c.quoted {
		text = `"` + text + `"`
	}
	return []byte(text)
}
