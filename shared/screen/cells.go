package screen

import (
	"bytes"
	"errors"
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
}

var (
	errOpenQuote  = errors.New("a quoted cell is never closed; close it, or set quotes: false if the producer does not quote")
	errAfterQuote = errors.New(`text follows a closing quote; double each quote inside a cell (""), check delimiter, or set quotes: false`)
)

// split reads the record that starts at first, and returns it whole. A record with broken quoting
// is its first line alone; the lines after it are read again on their own.
func (s *splitter) split(first line) (line, error) {
	s.cells, s.unquoted = s.cells[:0], s.unquoted[:0]
	if !s.quotes || bytes.IndexByte(first.text, '"') < 0 {
		for text := range bytes.SplitSeq(first.text, []byte{s.delimiter}) {
			s.cells = append(s.cells, cell{text: text})
		}
		return first, nil
	}
	parts := []line{first.clone()}
	if err := s.splitQuoted(&parts); err != nil {
		s.input.unread = slices.Concat(parts[1:], s.input.unread)
		return parts[0], err
	}
	whole := parts[0]
	for i, part := range parts[1:] {
		whole.raw = append(append(whole.raw, parts[i].ending...), part.raw...)
		whole.text = append(append(whole.text, parts[i].ending...), part.text...)
		whole.ending, whole.garbled = part.ending, whole.garbled || part.garbled
	}
	// In a file that ends its records with CRLF, that is simply how a line break is written.
	if len(parts) > 1 && (whole.ending == "\r\n" || whole.ending == "") {
		for i := range s.cells {
			s.cells[i].text = bytes.ReplaceAll(s.cells[i].text, []byte("\r\n"), []byte("\n"))
		}
	}
	return whole, nil
}

// maxRecordLines keeps the search for a closing quote short.
const maxRecordLines = 100_000

func (s *splitter) splitQuoted(parts *[]line) error {
	rest := (*parts)[0].text
	for more := true; more; {
		inside, quoted := bytes.CutPrefix(s.trimPadding(rest), []byte{'"'})
		if !quoted {
			var text []byte
			text, rest, more = bytes.Cut(rest, []byte{s.delimiter})
			s.cells = append(s.cells, cell{text: text})
			continue
		}
		start := len(s.unquoted)
		for {
			text, after, closed := bytes.Cut(inside, []byte{'"'})
			s.unquoted = append(s.unquoted, text...)
			if !closed {
				s.unquoted = append(s.unquoted, (*parts)[len(*parts)-1].ending...)
				if len(s.unquoted) > maxRecordBytes || len(*parts) > maxRecordLines {
					return errOpenQuote
				}
				next, ok := s.input.next()
				if !ok {
					return errOpenQuote
				}
				*parts = append(*parts, next.clone())
				inside = (*parts)[len(*parts)-1].text
				continue
			}
			var doubled bool
			if inside, doubled = bytes.CutPrefix(after, []byte{'"'}); !doubled {
				break
			}
			s.unquoted = append(s.unquoted, '"')
		}
		s.cells = append(s.cells, cell{text: s.unquoted[start:], quoted: true})
		if rest, more = bytes.CutPrefix(s.trimPadding(inside), []byte{s.delimiter}); !more && len(rest) > 0 {
			return errAfterQuote
		}
	}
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
