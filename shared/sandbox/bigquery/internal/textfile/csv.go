package textfile

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/columns"
	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
)

const noQuote = -1

type csvDialect struct {
	bq.CsvOptions
	delimiter   byte
	quote       int
	nullMarkers []string
}

func newCSVDialect(options *bq.CsvOptions, fields []*columns.Field) (*csvDialect, error) {
	d := &csvDialect{delimiter: ',', quote: '"'}
	if options != nil {
		d.CsvOptions = *options
	}
	switch delimiter := d.FieldDelimiter; {
	case delimiter == `\t` || delimiter == "tab":
		d.delimiter = '\t'
	case len(delimiter) == 1:
		d.delimiter = delimiter[0]
	case delimiter != "":
		return nil, fault.Unsupported("the field delimiter %q, which is not one ASCII character", delimiter)
	}
	if d.Quote != nil {
		switch quote := *d.Quote; len(quote) {
		case 0:
			d.quote = noQuote
		case 1:
			d.quote = int(quote[0])
		default:
			return nil, fault.Invalid.Errorf("The quote must be a single character, found %q", quote)
		}
	}
	d.nullMarkers = d.NullMarkers
	if d.NullMarker != "" {
		d.nullMarkers = []string{d.NullMarker}
	}
	switch {
	case d.NullMarker != "" && len(d.NullMarkers) > 0:
		return nil, fault.Invalid.Errorf("nullMarker and nullMarkers cannot both be set")
	case !slices.Contains([]string{"", "POSITION", "NAME"}, d.SourceColumnMatch):
		return nil, fault.Invalid.Errorf("Invalid value for sourceColumnMatch: %s", d.SourceColumnMatch)
	case d.SourceColumnMatch == "NAME" && d.SkipLeadingRows < 1:
		return nil, fault.Invalid.Errorf("sourceColumnMatch NAME needs a header row: set skipLeadingRows")
	}
	for _, f := range fields {
		if f.Type == "RECORD" || f.Mode == columns.Repeated {
			return nil, fault.Invalid.Errorf("Cannot load CSV data with a nested or repeated field. Field: %s", f.Name)
		}
	}
	return d, nil
}

type cell struct {
	start, end int
	quoted     bool
}

// csvScanner cuts records. encoding/csv cannot: it hides whether an empty cell was quoted, has
// one quote character, and does not end a record at a lone carriage return.
type csvScanner struct {
	*csvDialect
	in    *bufio.Reader
	text  []byte
	cells []cell
	flaw  error // what makes the current record a bad one
}

// next reads one record. An empty line gives a record without cells.
func (s *csvScanner) next() error {
	s.text, s.cells, s.flaw = s.text[:0], s.cells[:0], nil
	var current cell
	inQuotes := false
	for {
		b, err := s.in.ReadByte()
		empty := len(s.cells) == 0 && len(s.text) == 0 && !current.quoted
		if err != nil && (err != io.EOF || empty) {
			return err
		}
		isLineEnd := b == '\n' || b == '\r'
		switch {
		case len(s.text)+len(s.cells) > maxRowBytes:
			return errRowTooLarge
		case err != nil, isLineEnd && (!inQuotes || !s.AllowQuotedNewlines):
			if b == '\r' {
				s.skip('\n')
			}
			if inQuotes {
				s.flaw = errors.New("missing close quote character")
			}
			current.end = len(s.text)
			if !empty {
				s.cells = append(s.cells, current)
			}
			return nil
		case inQuotes && int(b) == s.quote:
			inQuotes = s.skip(b)
			if inQuotes {
				s.text = append(s.text, b)
			}
		case !inQuotes && b == s.delimiter:
			current.end = len(s.text)
			s.cells, current = append(s.cells, current), cell{start: len(s.text)}
		case !inQuotes && current.quoted:
			s.flaw = errors.New("data between close quote character and field separator")
		case int(b) == s.quote && len(s.text) == current.start:
			inQuotes, current.quoted = true, true
		case b == 0 && !s.PreserveAsciiControlCharacters:
			s.flaw = errors.New("bad character (ASCII 0) encountered")
			fallthrough
		default:
			s.text = append(s.text, b)
		}
	}
}

func (s *csvScanner) skip(b byte) bool {
	if next, err := s.in.Peek(1); err != nil || next[0] != b {
		return false
	}
	_, _ = s.in.Discard(1)
	return true
}

func (r *Reader) readCSV(ctx context.Context, file File, in io.Reader) error {
	s := &csvScanner{csvDialect: r.csv, in: bufio.NewReaderSize(in, 64<<10)}
	byName := s.SourceColumnMatch == "NAME"
	firstRowMatters := s.SkipLeadingRows == 0 || byName && s.SkipLeadingRows == 1
	if start, _ := s.in.Peek(len(byteOrderMark)); firstRowMatters && bytes.Equal(start, byteOrderMark) {
		return unreadable(file, errors.New("the file starts with a byte order mark, which must be removed"))
	}
	layout := csvLayout{width: len(r.root.children)}
	for i := range r.root.children {
		layout.positions = append(layout.positions, i)
	}
	var batch rows
	for record := int64(1); ctx.Err() == nil; record++ {
		err := s.next()
		switch {
		case errors.Is(err, io.EOF):
			return r.flush(&batch)
		case err != nil:
			return unreadable(file, err)
		case byName && record == s.SkipLeadingRows:
			layout, err = r.matchHeader(file, s)
		case record <= s.SkipLeadingRows || len(s.cells) == 0:
		default:
			if bad := batch.add(file, func(out []byte) ([]byte, error) { return r.csvRow(out, s, layout) }); bad != nil {
				err = r.reject(file, fmt.Errorf("CSV processing error in row %d: %w", record, bad))
			} else if len(batch.text) > chunkBytes {
				err = r.flush(&batch)
			}
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// csvLayout says where each column is in a record of width cells.
type csvLayout struct {
	positions []int
	width     int
}

func (r *Reader) matchHeader(file File, s *csvScanner) (csvLayout, error) {
	layout := csvLayout{positions: slices.Repeat([]int{-1}, len(r.root.children)), width: len(s.cells)}
	for position, c := range s.cells {
		name := string(s.text[c.start:c.end])
		switch i, known := r.root.byName[strings.ToLower(name)]; {
		case known && layout.positions[i] >= 0:
			return layout, unreadable(file, fmt.Errorf("the header has column %q twice", name))
		case known:
			layout.positions[i] = position
		case !r.config.IgnoreUnknownValues:
			return layout, unreadable(file, fmt.Errorf("the header has column %q, which the schema lacks", name))
		}
	}
	if i := slices.Index(layout.positions, -1); i >= 0 && !s.AllowJaggedRows {
		return layout, fault.Unsupported("matching by name when the header of %s lacks column %s, which Google leaves undefined; set allowJaggedRows to read it as NULL",
			file.URI, r.root.children[i].Name)
	}
	return layout, nil
}

func (r *Reader) csvRow(out []byte, s *csvScanner, layout csvLayout) ([]byte, error) {
	switch {
	case s.flaw != nil:
		return nil, s.flaw
	case len(s.cells) > layout.width && !r.config.IgnoreUnknownValues:
		return nil, fmt.Errorf("too many values in line: found %d column(s) when expecting %d", len(s.cells), layout.width)
	case len(s.cells) <= slices.Max(layout.positions) && !s.AllowJaggedRows:
		return nil, fmt.Errorf("too few values in line: found %d column(s) when expecting %d", len(s.cells), layout.width)
	}
	for i, c := range r.root.children {
		position := layout.positions[i]
		if position < 0 || position >= len(s.cells) || s.isNull(s.cells[position], c.Type) {
			if c.Mode == columns.Required {
				return nil, missingRequired(c)
			}
			continue
		}
		start := len(out)
		var err error
		out, err = r.valueFormat.append(append(out, c.key...), c.Field, s.text[s.cells[position].start:s.cells[position].end])
		if err != nil {
			return nil, err
		}
		out = append(out, ',')
		if !c.wanted {
			out = out[:start]
		}
	}
	return out, nil
}

func (s *csvScanner) isNull(c cell, typeName string) bool {
	text := s.text[c.start:c.end]
	if c.quoted && len(text) == 0 && (typeName == "STRING" || typeName == "BYTES") {
		return false
	}
	if len(s.nullMarkers) == 0 {
		return len(text) == 0
	}
	return slices.Contains(s.nullMarkers, string(text))
}
