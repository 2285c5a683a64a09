package screen

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

type cell struct {
	text   []byte
	quoted bool
}

// splitter cuts delimited records into cells. Unlike encoding/csv it keeps each record's stored
// bytes, tells "" from an empty cell, and goes on after a quote that is never closed.
type splitter struct {
	input     *lines
	delimiter byte
	quotes    bool
	cells     []cell
	// unquoted holds the text of quoted cells.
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
)

// split reads the record that starts at first, and returns it whole. A record with broken quoting
// is its first line alone; the lines after it are read again on their own.
func (s *splitter) split(first line) (line, error) {
	s.cells, s.unquoted = s.cells[:0], s.unquoted[:0]
	if !s.quotes || bytes.IndexByte(first.text, '"') < 0 {
		for text := range bytes.SplitSeq(first.text, []byte{s.delimiter}) {
			if len(s.cells) == maxCells {
				return first, errManyCells
			}
			s.cells = append(s.cells, cell{text: text})
		}
		return first, nil
	}
	s.parts, s.size = append(s.parts[:0], first.clone()), len(first.raw)
	if err := s.splitQuoted(); err != nil {
		if len(s.parts) > 1 {
			if errors.Is(err, errManyCells) {
				err = errOpenQuote
			}
			s.brokenLine, s.brokenErr = s.parts[len(s.parts)-1].number, err
			s.input.unread = slices.Concat(s.parts[1:], s.input.unread)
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
	if len(s.parts) > 1 && (whole.ending == "\r\n" || whole.ending == "") {
		for i := range s.cells {
			s.cells[i].text = bytes.ReplaceAll(s.cells[i].text, []byte("\r\n"), []byte("\n"))
		}
	}
	return whole, nil
}

func (s *splitter) splitQuoted() error {
	rest := s.parts[0].text
	for more := true; more; {
		if len(s.cells) == maxCells {
			return errManyCells
		}
		inside, quoted := bytes.CutPrefix(s.trimPadding(rest), []byte{'"'})
		if !quoted {
			var text []byte
			text, rest, more = bytes.Cut(rest, []byte{s.delimiter})
			s.cells = append(s.cells, cell{text: text})
			continue
		}
		after, err := s.readQuoted(inside)
		if err != nil {
			return err
		}
		rest, more = bytes.CutPrefix(s.trimPadding(after), []byte{s.delimiter})
		if !more && len(rest) > 0 {
			return errAfterQuote
		}
	}
	return nil
}

// readQuoted reads a cell from after its opening quote, and returns what follows the closing one.
func (s *splitter) readQuoted(inside []byte) ([]byte, error) {
	start := len(s.unquoted)
	for {
		text, after, closed := bytes.Cut(inside, []byte{'"'})
		s.unquoted = append(s.unquoted, text...)
		switch {
		case !closed:
			if err := s.continueRecord(); err != nil {
				return nil, err
			}
			inside = s.parts[len(s.parts)-1].text
		case bytes.HasPrefix(after, []byte{'"'}):
			s.unquoted, inside = append(s.unquoted, '"'), after[1:]
		default:
			s.cells = append(s.cells, cell{text: s.unquoted[start:], quoted: true})
			return after, nil
		}
	}
}

// continueRecord adds the next line to a record whose quote is still open.
func (s *splitter) continueRecord() error {
	last := s.parts[len(s.parts)-1]
	if last.number < s.brokenLine {
		return s.brokenErr
	}
	if s.size > maxRecordBytes || len(s.parts) > maxRecordLines {
		return errOpenQuote
	}
	next, ok := s.input.next()
	if !ok {
		return errOpenQuote
	}
	s.unquoted = append(s.unquoted, last.ending...)
	s.parts, s.size = append(s.parts, next.clone()), s.size+len(next.raw)
	return nil
}

func (s *splitter) trimPadding(text []byte) []byte {
	if s.delimiter == ' ' {
		return text
	}
	return bytes.TrimLeft(text, " ")
}

// empty reports whether the record is a blank line, or a spreadsheet's row of empty cells.
func (s *splitter) empty() bool {
	if len(s.cells) == 1 && s.cells[0].quoted {
		return false
	}
	return !slices.ContainsFunc(s.cells, func(c cell) bool { return len(bytes.TrimSpace(c.text)) > 0 })
}
