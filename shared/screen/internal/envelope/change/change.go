// Package change is what every envelope turns its records into, and the parts that they share.
package change

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/freshet-data/freshet/shared/schema"
)

// Change is one thing that happened to a table.
type Change struct {
	Operation schema.Operation
	Position  Position
	// Time is when it was committed, or zero if the feed does not say.
	Time time.Time
	// Row has the values that it states, and Old those that it says the row had before. A delete may have its key in either.
	Row, Old Fields
	// Key names the table's primary key, where the record does.
	Key []string
}

// Reader turns one record into its changes, of which a heartbeat has none. An error rejects the record, unless it is a *report.Refusal.
type Reader func(record []byte) ([]Change, error)

// File is what an envelope is told of the file that it reads.
type File struct {
	Name string
	// Columns are the declared ones, under their names in the feed.
	Columns schema.Schema
	// Takes reports whether the changes of a table are wanted.
	Takes func(table string) bool
	// NeedsTime says that a history is kept.
	NeedsTime bool
	// HasShortRows says that a row of cells may lack the last columns.
	HasShortRows bool

	byLooseName map[string]schema.Field
}

// Column returns what is declared for a field, which is zero if nothing is.
func (f *File) Column(name string) schema.Field {
	if f.byLooseName == nil {
		f.byLooseName = map[string]schema.Field{}
		for _, column := range f.Columns {
			f.byLooseName[column.Name], f.byLooseName[schema.Loose(column.Name)] = column, column
		}
	}
	if column, isExact := f.byLooseName[name]; isExact {
		return column
	}
	return f.byLooseName[schema.Loose(name)]
}

// Position is a place in a producer's log, weightiest part first.
type Position []uint64

// String sorts as the positions do: each part is written in hexadecimal, behind one character for its length.
func (p Position) String() string {
	parts := make([]string, len(p))
	for i, part := range p {
		digits := strconv.FormatUint(part, 16)
		parts[i] = strconv.FormatInt(int64(len(digits)), 17) + digits
	}
	return strings.Join(parts, ".")
}

// ParseHex reads a position such as 16/CB002DB0, 0000002a:00000bf8:0003 or 0x0073c9.000a4e4c.01d0. It is nil for any other text.
func ParseHex(text string) (p Position) {
	for _, group := range strings.FieldsFunc(strings.TrimPrefix(strings.TrimSpace(text), "0x"), func(r rune) bool { return strings.ContainsRune("/:.", r) }) {
		for digits := range slices.Chunk([]byte(group), 16) {
			part, err := strconv.ParseUint(string(digits), 16, 64)
			if err != nil {
				return nil
			}
			p = append(p, part)
		}
	}
	return p
}

// BinlogNumber is that of a file such as mysql-bin.000014.
func BinlogNumber(file string) (uint64, bool) {
	number, err := strconv.ParseUint(file[strings.LastIndexByte(file, '.')+1:], 10, 64)
	return number, err == nil
}

// Field is a column's name and its value.
type Field struct {
	Name  string
	Value jsontext.Value
}

// Fields are the members of an object, in order.
type Fields []Field

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (fs *Fields) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	opener, err := in.ReadToken()
	if *fs = nil; err != nil || opener.Kind() == 'n' {
		return err
	} else if opener.Kind() != '{' {
		return fmt.Errorf("a %s is no row", opener.Kind())
	}
	for in.PeekKind() == '"' {
		name, _ := in.ReadToken() // A fault comes again with the value.
		field := Field{Name: name.String()}
		value, err := in.ReadValue()
		if err != nil {
			return err
		}
		field.Value = bytes.Clone(value)
		*fs = append(*fs, field)
	}
	_, err = in.ReadToken()
	return err
}

// Value returns that of a name, or nil.
func (fs Fields) Value(name string) jsontext.Value {
	if i := slices.IndexFunc(fs, func(f Field) bool { return f.Name == name }); i >= 0 {
		return fs[i].Value
	}
	return nil
}

// NotOf is the error for a record that is not in the envelope.
func NotOf(kind string) error {
	return fmt.Errorf("the record is not a whole %s event; have the producer write those, or check envelope", kind)
}

// Decode reads a record. It leaves out the library's message, which may quote a value.
func Decode[Event any](kind string, record []byte) (event Event, err error) {
	if json.Unmarshal(record, &event) != nil {
		return event, NotOf(kind)
	}
	return event, nil
}

// TableName joins those parts of a name that the feed states.
func TableName(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ".")
}
