// Package textfile reads NDJSON and CSV by the rules of BigQuery's file reader.
//
// DuckDB's readers accept other formats than BigQuery's. So every value is checked here and
// written out again as NDJSON in the one format that DuckDB is sure to read the same way.
package textfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/columns"
	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
)

const (
	maxRowBytes = 100 << 20
	chunkBytes  = 1 << 20
)

var byteOrderMark = []byte("\xef\xbb\xbf")

// File is one object to read.
type File struct {
	URI, Path string
	Size      int64
	// Constants are JSON members, each followed by a comma, that every row of the file gets.
	Constants []byte
}

// Key is the name under which the column at index is written.
func Key(index int) string { return strconv.Itoa(index) }

// Written is the field as it is written: BYTES become base64 in a STRING. It returns f itself
// if that changes nothing.
func Written(f *columns.Field) *columns.Field {
	written := *f
	written.Fields = nil
	for _, child := range f.Fields {
		written.Fields = append(written.Fields, Written(child))
	}
	if f.Type == "BYTES" {
		written.Type = "STRING"
	} else if slices.Equal(written.Fields, f.Fields) {
		return f
	}
	return &written
}

// Reader rewrites the files of one table into one stream, in no particular order.
type Reader struct {
	config      *bq.ExternalDataConfiguration
	root        *column
	valueFormat valueFormat
	encoding    encoding.Encoding
	csv         *csvDialect

	mu         sync.Mutex
	out        io.Writer
	badRecords int64
	longestRow int
}

// column is a field, prepared for quick lookups.
type column struct {
	*columns.Field
	key      []byte // `"name":`, as written
	wanted   bool
	children []*column
	byName   map[string]int
}

func newColumn(f *columns.Field, key string) *column {
	c := &column{Field: f, key: append(appendQuoted(nil, []byte(key)), ':'), wanted: true, byName: map[string]int{}}
	for i, child := range f.Fields {
		c.children = append(c.children, newColumn(child, child.Name))
		c.byName[strings.ToLower(child.Name)] = i
	}
	return c
}

// NewReader checks the options. All fields are validated, but only the wanted ones are written to out.
func NewReader(config *bq.ExternalDataConfiguration, fields []*columns.Field, wanted func(name string) bool, out io.Writer) (*Reader, error) {
	r := &Reader{config: config, out: out, root: newColumn(&columns.Field{Fields: fields}, "")}
	for i, c := range r.root.children {
		c.key, c.wanted = []byte(`"`+Key(i)+`":`), wanted(c.Name)
	}
	var err error
	r.valueFormat, err = newValueFormat(config)
	if err != nil {
		return nil, err
	}
	encodingName := ""
	if config.SourceFormat == "CSV" {
		r.csv, err = newCSVDialect(config.CsvOptions, fields)
		if err != nil {
			return nil, err
		}
		encodingName = r.csv.Encoding
	} else if config.JsonOptions != nil {
		encodingName = config.JsonOptions.Encoding
	}
	r.encoding, err = findEncoding(encodingName, r.csv != nil)
	return r, err
}

// findEncoding returns nil for UTF-8.
func findEncoding(name string, csv bool) (encoding.Encoding, error) {
	switch strings.ToUpper(name) {
	case "", "UTF-8":
		return nil, nil
	case "UTF-16BE":
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), nil
	case "UTF-16LE":
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), nil
	case "UTF-32BE":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), nil
	case "UTF-32LE":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), nil
	case "ISO-8859-1":
		if csv {
			return charmap.ISO8859_1, nil
		}
	}
	return nil, fault.Invalid.Errorf("Unsupported encoding: %s", name)
}

// Read rewrites the files. It fails once there are more bad rows than the table allows.
func (r *Reader) Read(ctx context.Context, files []File) error {
	for _, file := range files {
		if err := r.readFile(ctx, file); err != nil {
			return err
		}
	}
	return nil
}

// LongestRow is the size in bytes of the longest row written.
func (r *Reader) LongestRow() int { return r.longestRow }

func (r *Reader) readFile(ctx context.Context, file File) error {
	if file.Size == 0 {
		return nil
	}
	stored, err := os.Open(file.Path)
	if errors.Is(err, os.ErrNotExist) {
		return fault.NotFound.Errorf("Not found: Files %s", file.URI)
	} else if err != nil {
		return err
	}
	defer stored.Close()
	var in io.Reader = stored
	if r.config.Compression == "GZIP" {
		in, err = gzip.NewReader(stored)
		if err != nil {
			return unreadable(file, fmt.Errorf("the file is not gzip: %w", err))
		}
	}
	if r.encoding != nil {
		in = r.encoding.NewDecoder().Reader(in)
	}
	if r.csv != nil {
		return r.readCSV(ctx, file, in)
	}
	return r.readJSON(ctx, file, in)
}

func unreadable(file File, cause error) error {
	return fault.Invalid.Errorf("%v File: %s", cause, file.URI)
}

// reject counts a bad row, and returns an error if it is one too many.
func (r *Reader) reject(file File, cause error) error {
	var refusal *fault.Error
	if errors.As(cause, &refusal) && refusal.Unsupported {
		return refusal
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.badRecords++
	if r.badRecords > r.config.MaxBadRecords {
		return unreadable(file, cause)
	}
	return nil
}

// rows collects rewritten rows.
type rows struct {
	text    []byte
	longest int
}

// add appends the row whose members write produces, or nothing if write fails.
func (b *rows) add(file File, write func(out []byte) ([]byte, error)) error {
	out, err := write(append(append(b.text, '{'), file.Constants...))
	if err != nil {
		return err
	}
	out = append(closeWith(out, '}'), '\n')
	b.text, b.longest = out, max(b.longest, len(out)-len(b.text))
	return nil
}

// closeWith ends a list whose items are each followed by a comma.
func closeWith(out []byte, bracket byte) []byte {
	return append(bytes.TrimSuffix(out, []byte{','}), bracket)
}

func (r *Reader) flush(b *rows) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.longestRow = max(r.longestRow, b.longest)
	_, err := r.out.Write(b.text)
	b.text = b.text[:0]
	return err
}
