package jsonfile

import (
	"bufio"
	"bytes"
	"io"

	"github.com/dustin/go-humanize"

	"github.com/freshet-data/freshet/shared/screen/internal/lines"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// valueStream cuts JSON into values by its brackets and quotes alone. What is inside a value is
// checked later, so that one bad record does not stop the file.
type valueStream struct {
	in   *bufio.Reader
	line int64
	// afterCR keeps a CRLF from counting twice.
	afterCR bool
	value   []byte
	err     error
}

const endOfFile = -1

// peek returns the first byte of the next token. Commas, BOMs and the separators of RFC 7464 count as space.
func (s *valueStream) peek() int {
	for s.hasMore() {
		ahead, _ := s.in.Peek(1)
		switch b := ahead[0]; b {
		case ' ', '\t', '\r', '\n', ',', '\x1e':
			s.step()
		default:
			if start, _ := s.in.Peek(len(lines.BOM)); !bytes.Equal(start, lines.BOM) {
				return int(b)
			}
			_, _ = s.in.Discard(len(lines.BOM)) // They are buffered.
		}
	}
	return endOfFile
}

// step passes the byte that peek has seen.
func (s *valueStream) step() {
	b, _ := s.in.ReadByte() // It is buffered.
	s.countLine(b)
}

func (s *valueStream) countLine(b byte) {
	if b == '\r' || b == '\n' && !s.afterCR {
		s.line++
	}
	s.afterCR = b == '\r'
}

// take returns the next value, which is valid until the next call.
func (s *valueStream) take() ([]byte, error) {
	s.value = s.value[:0]
	start := s.line
	err := s.scan(func(piece []byte) error {
		if len(s.value)+len(piece) > lines.MaxRecordBytes {
			return report.Refuse("the value on line %d is longer than %s; if it holds the records, give their path in records, and else check that it is closed",
				start, humanize.IBytes(lines.MaxRecordBytes))
		}
		s.value = append(s.value, piece...)
		return nil
	})
	return s.value, err
}

func (s *valueStream) skip() error { return s.scan(func([]byte) error { return nil }) }

// scan hands over the next value in pieces.
func (s *valueStream) scan(keep func(piece []byte) error) error {
	first := s.peek()
	if first == ']' || first == '}' || first == ':' {
		return report.Refuse("line %d has a %c that belongs to nothing, so its records cannot be told apart; fix it at the producer", s.line, first)
	}
	start, at := s.line, valuePosition{bare: first != '{' && first != '[' && first != '"'}
	for s.hasMore() {
		piece, _ := s.in.Peek(s.in.Buffered())
		length, ended := s.advance(&at, piece)
		if err := keep(piece[:length]); err != nil {
			return err
		}
		_, _ = s.in.Discard(length) // They are buffered.
		if ended {
			return nil
		}
	}
	if at.bare && first != endOfFile {
		return s.err
	}
	return s.cutShort(start)
}

func (s *valueStream) hasMore() bool {
	_, err := s.in.Peek(1)
	if err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is a fault.
		s.err = err
	}
	return err == nil
}

// valuePosition is how far inside a value a scan is. A bare value, such as null, has no quotes or brackets.
type valuePosition struct {
	bare, inString, escaped bool
	depth                   int
}

// advance returns how much of the piece belongs to the value, and whether that is its end.
func (s *valueStream) advance(at *valuePosition, piece []byte) (length int, ended bool) {
	if at.bare {
		s.afterCR = false
		if end := bytes.IndexAny(piece, " \t\r\n,\x1e{}[]\""); end >= 0 {
			return end, true
		}
		return len(piece), false
	}
	for i, b := range piece {
		s.countLine(b)
		switch {
		case at.escaped:
			at.escaped = false
		case b == '"':
			at.inString = !at.inString
		case at.inString:
			at.escaped = b == '\\'
		case b == '{' || b == '[':
			at.depth++
		case b == '}' || b == ']':
			at.depth--
		}
		if at.depth == 0 && !at.inString {
			return i + 1, true
		}
	}
	return len(piece), false
}

func (s *valueStream) cutShort(start int64) error {
	if s.err != nil {
		return s.err
	}
	return report.Refuse("the value on line %d is never closed, so the file is cut short or its records cannot be told apart; upload it again whole", start)
}
