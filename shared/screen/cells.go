package screen

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
)

type cell struct {
	text   []byte
	quoted bool
	// null says that the cell is \N, or a null marker that starts with a quote.
	null bool
}

// splitter cuts delimited records into cells. Unlike encoding/csv it keeps each record's stored
// bytes, tells "" from an empty cell, and goes on after a quote that is never closed.
type splitter struct {
	input           *lines
	delimiter       []byte
	quotes, escapes bool
	// openNulls are the null markers that would otherwise open a quote, such as Cloud SQL's "N.
	openNulls [][]byte
	cells     []cell
	// padsQuotes says that a cell has had spaces outside its quotes.
	padsQuotes bool
	// unquoted holds the text of quoted and escaped cells.
	unquoted []byte
	// parts holds the lines of the record being read, and size their length.
	parts []line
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

func newSplitter(input *lines, reading config.Reading, delimiter string) *splitter {
	s := &splitter{input: input, delimiter: []byte(delimiter), quotes: reading.HasQuotes(), escapes: reading.Escape == config.Backslash}
	for _, marker := range reading.NullMarkers {
		if strings.HasPrefix(marker, `"`) && strings.Count(marker, `"`) == 1 {
			s.openNulls = append(s.openNulls, []byte(marker))
		}
	}
	return s
}

// split reads the record that starts at first, and returns it whole. A record with broken quoting
// is its first line alone; the lines after it are read again on their own.
func (s *splitter) split(first line) (line, error) {
	s.cells, s.unquoted = s.cells[:0], s.unquoted[:0]
	if (!s.quotes || bytes.IndexByte(first.text, '"') < 0) && (!s.escapes || bytes.IndexByte(first.text, '\\') < 0) {
		for text := range bytes.SplitSeq(first.text, s.delimiter) {
			if len(s.cells) == maxCells {
				return first, errManyCells
			}
			s.cells = append(s.cells, cell{text: text})
		}
		return first, nil
	}
	s.parts, s.size = append(s.parts[:0], first.clone()), len(first.raw)
	if err := s.splitSlowly(); err != nil {
		if len(s.parts) > 1 {
			if errors.Is(err, errManyCells) {
				err = errOpenQuote
			}
			s.brokenLine, s.brokenErr = s.parts[len(s.parts)-1].number, err
			s.input.handBack(s.parts[1:]...)
		}
		return s.parts[0], err
	}
	whole := s.parts[0]
	for i, part := range s.parts[1:] {
		whole.raw = append(append(whole.raw, s.parts[i].ending...), part.raw...)
		whole.text = append(append(whole.text, s.parts[i].ending...), part.text...)
		whole.ending, whole.garbled = part.ending, whole.garbled || part.garbled
	}
	// In a file that ends its records with CRLF, that is simply how a line break is written.
	if len(s.parts) > 1 && !s.escapes && (whole.ending == "\r\n" || whole.ending == "") {
		for i := range s.cells {
			s.cells[i].text = bytes.ReplaceAll(s.cells[i].text, []byte("\r\n"), []byte("\n"))
		}
	}
	return whole, nil
}

func (s *splitter) splitSlowly() error {
	rest := s.parts[0].text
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
		s.cells = append(s.cells, cell{text: marker, null: true})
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
	s.cells = append(s.cells, cell{text: content})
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
			inside = s.parts[len(s.parts)-1].text
		case inside[0] == '\\':
			s.unquoted, inside = append(s.unquoted, unescape(inside[1])), inside[2:]
		case bytes.HasPrefix(inside, []byte(`""`)):
			s.unquoted, inside = append(s.unquoted, '"'), inside[2:]
		default:
			s.cells = append(s.cells, cell{text: s.unquoted[start:], quoted: true})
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
			text = s.parts[len(s.parts)-1].text
		}
	}
	s.cells = append(s.cells, cell{text: s.unquoted[start:]})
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
	if last.number < s.brokenLine {
		return s.brokenErr
	}
	if s.size > maxRecordBytes || len(s.parts) > maxRecordLines {
		return neverClosed
	}
	next, ok := s.input.next()
	if !ok {
		return neverClosed
	}
	s.unquoted = append(s.unquoted, last.ending...)
	s.parts, s.size = append(s.parts, next.clone()), s.size+len(next.raw)
	return nil
}

func (s *splitter) trimPadding(text []byte) []byte {
	if s.delimiter[0] == ' ' {
		return text
	}
	return bytes.TrimLeft(text, " ")
}

// empty reports whether the record is a blank line, a spreadsheet's row of empty cells, or the end of a PostgreSQL dump.
func (s *splitter) empty(record line) bool {
	if len(s.cells) == 1 && s.cells[0].quoted {
		return false
	}
	if s.escapes && string(record.text) == `\.` {
		return true
	}
	return !slices.ContainsFunc(s.cells, cell.isFilled)
}

func (c cell) isFilled() bool { return len(bytes.TrimSpace(c.text)) > 0 }

func filledCells(cells []cell) int {
	count := 0
	for _, c := range cells {
		if c.isFilled() {
			count++
		}
	}
	return count
}

// write gives a cell in a form that the splitter reads as the same cell.
func (s *splitter) write(c cell) []byte {
	if c.null {
		return c.text
	}
	text := string(c.text)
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
