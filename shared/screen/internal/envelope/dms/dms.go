// Package dms is the envelope of AWS Database Migration Service. It writes a full load as LOAD00000001.csv, and then
// changes in files that are named by their time. A row may start with its operation, and then with a time.
package dms

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/convert"
	"github.com/freshet-data/freshet/shared/screen/internal/envelope/change"
	"github.com/freshet-data/freshet/shared/screen/report"
)

const kind = string(config.DMS)

var (
	operations = map[string]schema.Operation{"I": schema.Insert, "U": schema.Update, "D": schema.Delete}
	addedTime  = regexp.MustCompile(`^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?$`)
	ownName    = regexp.MustCompile(`^(LOAD[0-9A-F]{8}|\d{8}-\d{9})\.`)
	timeInName = regexp.MustCompile(`^(\d{8}-\d{6})(\d{3})`)
)

type reader struct {
	file *change.File
	// written is the time in the file's name, which is zero for a full load.
	written time.Time
	// header is nil unless the first record has named the cells.
	header  []string
	records uint64
}

// NamesFile reports whether DMS may have given a file its name.
func NamesFile(name string) bool { return ownName.MatchString(path.Base(name)) }

// Open returns the reader of a file.
func Open(file *change.File) change.Reader {
	r := &reader{file: file, written: writtenAt(file.Name)}
	if r.written.IsZero() && !strings.HasPrefix(path.Base(file.Name), "LOAD") {
		return func([]byte) ([]change.Change, error) {
			return nil, report.Refuse("its name is like neither LOAD00000001.csv nor 20261001-090000123.csv, so its changes cannot be put in order; keep the names that DMS gives, and leave PreserveTransactions off")
		}
	}
	return r.read
}

func (r *reader) read(text []byte) ([]change.Change, error) {
	r.records++
	fields, err := r.fields(text)
	if err != nil || fields == nil {
		return nil, err
	}
	// A load has no place among the changes, and loses to each.
	c := change.Change{Operation: schema.Insert, Position: change.Position{0}}
	if !r.written.IsZero() {
		c.Position, c.Time = change.Position{uint64(r.written.UnixMilli()), r.records}, r.written
	}
	if letter, _ := change.Text(fields[0].Value); operations[letter] != "" && r.isAdded(fields[0]) {
		c.Operation, fields = operations[letter], fields[1:]
	} else if !r.written.IsZero() {
		return nil, errors.New("the row does not start with I, U or D; keep the files as DMS writes them, or set AddColumnName")
	}
	if len(fields) > 0 && r.isAdded(fields[0]) {
		text, _ := change.Text(fields[0].Value)
		if parsed, isTime := convert.ParseTime([]byte(text), ""); isTime {
			c.Time, fields = parsed.Instant(), fields[1:]
		}
	}
	if len(fields) > 0 && fields[0].Name == "" {
		return nil, errors.New("the row has no real time after its operation; keep the files as DMS writes them, or set AddColumnName")
	} else if c.Time.IsZero() && r.file.NeedsTime {
		return nil, report.Refuse("its rows have no time, which a history needs; set TimestampColumnName on the endpoint")
	}
	for _, field := range fields {
		c.Row = append(c.Row, change.Field{Name: field.Name, Value: r.converted(field, text[0] == '[')})
	}
	return []change.Change{c}, nil
}

// isAdded reports whether a field may be one that DMS has put before the table's own.
func (r *reader) isAdded(field change.Field) bool { return r.file.Column(field.Name).Name == "" }

func (r *reader) converted(field change.Field, isCell bool) jsontext.Value {
	if isCell {
		return change.FromText(field.Value, r.file.Column(field.Name))
	}
	return change.FromDocument(field.Value, r.file.Column(field.Name))
}

// fields reads a row of Parquet, or an array of cells. Without a header, the cells before the declared columns have no name.
// It returns nil for the header.
func (r *reader) fields(text []byte) (change.Fields, error) {
	if text[0] != '[' {
		return change.Decode[change.Fields](kind, text)
	}
	cells, err := change.Decode[[]jsontext.Value](kind, text)
	if err != nil {
		return nil, err
	}
	names := r.header
	if names == nil && r.records == 1 && r.takeHeader(cells) {
		return nil, nil
	} else if names == nil {
		names = append(make([]string, r.addedCells(cells)), r.file.Columns.Names()...)
	}
	if len(cells) > len(names) || len(cells) < len(names) && !r.file.HasShortRows {
		return nil, fmt.Errorf("the row has %d cells where %d are expected; declare all the table's columns in order, "+
			"with jagged_rows: true if older rows lack the last ones, or set AddColumnName", len(cells), len(names))
	}
	fields := make(change.Fields, len(cells))
	for i := range cells {
		fields[i] = change.Field{Name: names[i], Value: cells[i]}
	}
	return fields, nil
}

// addedCells counts the operation and the time at the start of a row without a header. It goes by their form and not
// by the number of cells, so that a column which the table gains cannot shift the others.
func (r *reader) addedCells(cells []jsontext.Value) (added int) {
	textAt := func(i int) (text string) {
		if i < len(cells) {
			text, _ = change.Text(cells[i])
		}
		return text
	}
	if !r.written.IsZero() || textAt(0) == "I" {
		added++
	}
	mayBeOwn := len(r.file.Columns) > 0 && r.file.Columns[0].Type.Temporal() && len(cells) <= added+len(r.file.Columns)
	if addedTime.MatchString(textAt(added)) && !mayBeOwn {
		added++
	}
	return added
}

// takeHeader reports whether most of the declared columns are named by the cells.
func (r *reader) takeHeader(cells []jsontext.Value) bool {
	names := make([]string, len(cells))
	for i, cell := range cells {
		names[i], _ = change.Text(cell)
	}
	declared := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return r.file.Column(name).Name == "" })
	if 2*len(declared) > len(r.file.Columns) {
		r.header = names
	}
	return r.header != nil
}

// ColumnsOf names the table's own columns, given a file's first record: by its header or fields if it has them, and else by their positions.
func ColumnsOf(name string, first []byte) (columns schema.Schema) {
	var names []string
	if fields, err := change.Decode[change.Fields](kind, first); err == nil {
		for _, field := range fields {
			names = append(names, field.Name)
		}
	}
	cells, _ := change.Decode[[]jsontext.Value](kind, first) // A row of Parquet has none.
	for _, cell := range cells {
		text, _ := change.Text(cell)
		names = append(names, text)
	}
	if slices.ContainsFunc(names, func(name string) bool { return cells != nil && !schema.IsPlain(name) || operations[name] != "" }) {
		r := &reader{file: new(change.File), written: writtenAt(name)}
		names = nil
		for i := range len(cells) - r.addedCells(cells) {
			names = append(names, fmt.Sprint("column_", i+1))
		}
	}
	for i, name := range names {
		if i > 1 || !addedName.MatchString(name) {
			columns = append(columns, schema.Field{Name: name, Type: schema.String})
		}
	}
	return columns
}

// addedName matches the operation's, and what people call the column of TimestampColumnName.
var addedName = regexp.MustCompile(`^Op$|(?i)^_*(dms|cdc|tx|transact|commit).*(time|ts)|^timestamp$`)

// writtenAt is the time in a file's name, or zero.
func writtenAt(name string) time.Time {
	var written time.Time
	if parts := timeInName.FindStringSubmatch(path.Base(name)); parts != nil {
		written, _ = time.Parse("20060102-150405.000", parts[1]+"."+parts[2]) // It stays zero if that is no time.
	}
	return written
}
