// Package row is what every format fills. A Row maps one record at a time to the declared columns, and a Writer
// then sorts it into good or bad and accounts for it.
package row

import (
	"bytes"
	"slices"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/erasure"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/convert"
	"github.com/freshet-data/freshet/shared/screen/internal/excerpt"
	"github.com/freshet-data/freshet/shared/screen/reject"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// File is what rows are read from.
type File struct {
	Source *config.Source
	// Added holds the fields that `unknown_fields: add` has created.
	Added   schema.Schema
	Object  landing.Object
	Day     civil.Date
	Horizon config.Horizon
	// Erasures and OnErased are as in the screen's job.
	Erasures erasure.Set
	OnErased func(report.ErasedRow)
}

// LeanName is a top-level column's name in the file's copy.
func (f File) LeanName(column schema.Field) string { return f.Source.Columns.Fields.LeanName(column) }

// Row builds the rows of one file, one after the other.
type Row struct {
	File
	Rules *convert.Rules

	// root has the columns that are read from the file.
	root            *record
	uses            map[string]fieldUse
	picked          []pickedArray
	pathValues      []pathValue
	identity        identity
	changes         changeColumns
	neededByDeletes []string
	// dayText is the last text that was found to be the file's day.
	dayText string
	// stamps counts the records so far, nested ones too.
	stamps uint64
	// undeclared and padded are what the rows so far have shown. Padded names the first field that had spaces around a value.
	undeclared undeclaredFields
	padded     string

	// out is the row being read, as far as it goes.
	out    []byte
	faults []reject.Fault
	// faultyFields names the top-level fields of all faults, also those past maxFaults.
	faultyFields []string
	current
}

// current is what else is known of the row being read.
type current struct {
	stamp uint64
	// isCounted says that the columns have counted its values, and it has not been written.
	isCounted   bool
	isTombstone bool
	// isPartial says that it has a list of the columns that it states. Those of statedOthers are yet to be added.
	isPartial    bool
	statedOthers []string
	// known and unknown count the top-level fields that are declared, and that are not.
	known, unknown int
	// hasUndeclared says that it has such a field at any depth. hasNews says that the summary names something of it.
	hasUndeclared, hasNews bool
	// excuse is the one that all its faults have, if there is one.
	excuse reject.Excuse
	// unreadable says that BigQuery's own reader could fail on it too.
	unreadable bool
	// misfits are the first values that their columns did not take.
	misfits []string
}

const maxFaults = 10

// New refuses a file whose name has a value that its column does not take.
func New(file File) (*Row, error) {
	r := &Row{File: file, Rules: convert.NewRules(file.Source), neededByDeletes: file.Source.NeededByDeletes(), undeclared: newUndeclared(file.Source)}
	r.root = compile(r.Fields(), nil, r.Rules, file.LeanName)
	for _, c := range r.root.columns {
		c.FromPath = file.Source.FromPath(c.Field)
	}
	r.uses, r.identity = fieldUses(r.root), identityOf(file.Source, r.root)
	r.picked, r.changes = r.pickedArrays(), r.findChangeColumns()
	return r, r.readPath()
}

// Fields are the columns that are read from the file.
func (r *Row) Fields() schema.Schema { return r.Source.FileColumns(r.Added) }

// Columns are the same, compiled.
func (r *Row) Columns() []*Column { return r.root.columns }

// Declares reports whether a field of that name would fill a column of its own name.
func (r *Row) Declares(name string) bool { return r.root.find([]byte(name)) >= 0 }

// column returns the top-level one of a name, or nil.
func (r *Row) column(name string) *Column {
	if i := slices.IndexFunc(r.root.columns, func(c *Column) bool { return c.Name == name }); i >= 0 {
		return r.root.columns[i]
	}
	return nil
}

// Begin starts the next row.
func (r *Row) Begin() {
	r.uncount()
	r.stamps++
	r.out, r.faults, r.faultyFields = append(r.out[:0], '{'), r.faults[:0], r.faultyFields[:0]
	r.current = current{stamp: r.stamps, isCounted: true}
}

// uncount takes back the values of the last row, unless that was written.
func (r *Row) uncount() {
	if !r.isCounted {
		return
	}
	r.isCounted = false
	r.root.walk(func(_ *record, c *Column) bool {
		if c.countedIn == r.stamp {
			c.filledRows, c.countedIn = c.filledRows-1, 0
		}
		return true
	})
}

// Len is the size of the row so far.
func (r *Row) Len() int { return len(r.out) }

// See notes that the record has a field for a top-level column, with or without a value.
func (r *Row) See(c *Column) { c.seen, r.known = r.stamp, r.known+1 }

// Put gives such a column a value in the form that the copy has.
func (r *Row) Put(c *Column, canonical []byte) {
	r.open(c, r.stamp)
	r.out = append(convert.AppendShort(r.out, canonical), ',')
}

// PutCell gives it a cell that is whole for its Verbatim.
func (r *Row) PutCell(c *Column, cell []byte) {
	r.open(c, r.stamp)
	r.out = append(c.Values.Verbatim.AppendCell(r.out, cell), ',')
}

// PutValue gives it any value, or notes why it does not take that.
func (r *Row) PutValue(c *Column, v convert.Value) {
	r.open(c, r.stamp)
	r.scalar(c, v)
	r.out = append(r.out, ',')
}

// Close ends a record whose fields could all be read.
func (r *Row) Close() {
	r.root.opened = true
	if len(r.pathValues) > 0 {
		r.addPathValues()
	}
	r.checkRequired(r.root, r.stamp)
}

// open starts a field's value. Each field ends in a comma; whoever closes the record drops the last.
func (r *Row) open(c *Column, stamp uint64) {
	r.out = convert.AppendShort(r.out, c.key)
	r.place(c, stamp, len(r.out))
}

// place notes where in the row a field's value starts.
func (r *Row) place(c *Column, stamp uint64, at int) {
	c.filled, c.at = stamp, at
	r.count(c)
}

func (r *Row) count(c *Column) {
	if c.countedIn != r.stamp {
		c.filledRows, c.countedIn = c.filledRows+1, r.stamp
	}
}

// valueOf returns the row from a top-level column's value on, or nil if it has none. The column may be nil.
func (r *Row) valueOf(c *Column) []byte {
	if c == nil || c.filled != r.stamp {
		return nil
	}
	return r.out[c.at:]
}

func (r *Row) scalar(c *Column, v convert.Value) {
	if n := len(v.Text); n > 0 && (v.Text[0] == ' ' || v.Text[n-1] == ' ') && c.Type == schema.String && r.Source.Trim == nil && r.padded == "" &&
		!slices.Contains(r.identity.notPadded, c) {
		r.padded, r.hasNews = c.dotted(), true
	}
	out, err := c.Values.Append(r.out, v)
	if err != nil {
		if r.fail(c.path, "%s %v", excerpt.Value(v.Text), err); len(r.misfits) < maxFaults {
			r.misfits = append(r.misfits, string(v.Text))
		}
		return
	}
	r.out = out
}

func (r *Row) checkRequired(of *record, stamp uint64) {
	for _, c := range of.required {
		if c.filled != stamp && (c.seen == stamp || of != r.root || !r.mayLack(c)) {
			r.fail(c.path, "the field is REQUIRED and has no value; supply one, or make it NULLABLE")
		}
	}
}

// IsDay reports whether a top-level field clashes with the day in the file's name.
func (r *Row) IsDay(name []byte) bool {
	return bytes.EqualFold(name, []byte(schema.DayColumn)) && r.Source.Dated() && !r.Source.Ignores(schema.DayColumn)
}

// CheckDay lets a record repeat its folder's date, and nothing else, as dt.
func (r *Row) CheckDay(text []byte) {
	if len(text) > 0 && string(text) == r.dayText {
		return
	}
	if day, ok := r.Rules.Day(text); !ok || day != r.Day {
		r.fail([]string{schema.DayColumn}, "%s is not the day of its folder, dt=%s; upload the file under its own date, or declare {name: record_dt, type: DATE, from: dt}", excerpt.Value(text), r.Day)
	} else {
		r.dayText = string(text)
	}
}
