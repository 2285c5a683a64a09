// Package typed is what the formats whose files carry their own types share: Parquet and Avro. Their readers hand
// over flat columns as typed vectors. Nested values, and whole rows that are rejected, are written as JSON.
package typed

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/lines"
)

// Reader reads one file, in batches of rows.
type Reader interface {
	// Columns gives the file's fields under their own names, each in the type that holds its values.
	Columns() schema.Schema
	// Kinds says how each of those is handed over.
	Kinds() []Kind
	// Calendars are those of the file's old dates.
	Calendars() Calendars
	// Next reads the next batch into a vector for each of the fields, which must be the same each time and not Nested.
	// It returns the number of rows, or io.EOF after the last.
	Next(fields []int, vectors []Vector) (rows int, err error)
	// AppendJSON appends any field's value in a row of that batch. A field without a vector gives its rows once, and in order.
	AppendJSON(out []byte, field, row int) ([]byte, error)
	// Close releases what it holds.
	Close() error
}

// Options say how values are written.
type Options struct {
	// Declared decides between two readings of a value, such as text or bytes.
	Declared Declared
	// SlashesDates writes YYYY/MM/DD where a date or timestamp is declared. All other dates are YYYY-MM-DD.
	SlashesDates bool
	// Calendars are set by the reader, from the file's metadata.
	Calendars Calendars
}

// CheckRowSize stops a row from growing past its limit.
func CheckRowSize(size int) error {
	if size > lines.MaxRecordBytes {
		return TooBig("a row is larger than %s; write smaller rows", humanize.IBytes(lines.MaxRecordBytes))
	}
	return nil
}

// LimitError reports a file that may be sound, but is too big in some respect.
type LimitError struct{ Reason string }

func (e *LimitError) Error() string { return e.Reason }

// TooBig returns a *LimitError.
func TooBig(format string, args ...any) error { return &LimitError{fmt.Sprintf(format, args...)} }

// DecimalType is the narrowest type that keeps every digit of a decimal.
func DecimalType(precision, scale int) schema.Type {
	switch whole := precision - scale; {
	case whole <= 29 && scale <= 9:
		return schema.Numeric
	case whole <= 38 && scale <= 38:
		return schema.BigNumeric
	}
	return schema.String
}

// ArrayOf returns the field for an array of item. BigQuery has no arrays of arrays, so those are JSON.
func ArrayOf(item schema.Field) schema.Field {
	if item.Mode == schema.Repeated {
		return schema.Field{Type: schema.JSON}
	}
	item.Mode = schema.Repeated
	return item
}

// Declared is what a source declares for a field of the file. The zero value is nothing.
type Declared struct {
	Type         schema.Type
	Mode         schema.Mode
	exact, loose map[string]Declared
}

// Declare describes a row whose fields are named and nested as in the file.
func Declare(fields schema.Schema) Declared {
	row := Declared{Type: schema.Record, exact: map[string]Declared{}, loose: map[string]Declared{}}
	for _, f := range fields {
		if f.Type == schema.Range {
			f.Fields = schema.Schema{{Name: "start", Type: f.Element.Type}, {Name: "end", Type: f.Element.Type}}
		}
		member := Declare(f.Fields)
		member.Type, member.Mode = f.Type, f.Mode
		row.exact[f.Name], row.loose[schema.Loose(f.Name)] = member, member
	}
	return row
}

// Member returns what is declared for a field of the record.
func (d Declared) Member(name string) Declared {
	if member, found := d.exact[name]; found || len(d.loose) == 0 {
		return member
	}
	return d.loose[schema.Loose(name)]
}

// Item returns what is declared for the items of an array. If the whole array is a JSON column, that is nothing.
func (d Declared) Item() Declared {
	if d.Type == schema.JSON && d.Mode != schema.Repeated {
		return Declared{}
	}
	return d
}
