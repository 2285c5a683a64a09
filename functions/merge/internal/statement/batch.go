package statement

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// UnlistedCopy is the text of the ERROR that guards the join of copies and files. No row is to blame for it.
const UnlistedCopy = "the batch does not list this copy"

// Batch is some screened files, on their way into a lake table.
type Batch struct {
	Lake
	// Copies is the start of the URI of each copy.
	Copies string
	Files  []ledger.Screened
}

// With returns the batch with other files.
func (b Batch) With(files ...ledger.Screened) Batch {
	b.Files = files
	return b
}

func (b Batch) objects() (objects []landing.Object) {
	for _, file := range b.Files {
		objects = append(objects, file.Object)
	}
	return objects
}

// rows is the data of batch.sql, and prints as its CTEs.
//
// The copies are an external table. They are lean: their columns have short names, and what is the
// same in all of a file's rows comes from parameters. Google documents its JSON reader for most types,
// so the others are read in a form that it does take, and converted in SQL. The computed columns are
// then added one by one, so that each can use those before it.
type rows struct {
	Source    *config.Source
	Dated     bool
	Converted []copiedValue
	Computed  []computedColumn
	// Where and DeleteWhen are empty for a statement that does not depend on them, and so must not fail on them.
	Where, DeleteWhen string
	// Inputs is set to read just some rows.
	Inputs *inputs
	// Unlisted is UnlistedCopy.
	Unlisted string

	input *warehouse.Input
}

type computedColumn struct {
	sqltext.Column
	// SkipsDeletes leaves the column NULL in a delete row.
	SkipsDeletes bool
	// Needs is any other condition without which it is NULL.
	Needs string
}

// notTruncate holds for a row of an envelope that has a key.
const notTruncate = schema.OperationColumn + " != 'truncate'"

func (r rows) String() string { return render("batch.sql", r) }

// rows returns the batch's rows, and whether each passes `where` and is a delete.
func (b Batch) rows() rows {
	r := b.unjudged()
	r.Where, r.DeleteWhen = b.Source.Where, b.Source.DeleteWhen
	if r.Where != "" && b.Source.HasEnvelope() {
		r.Where = fmt.Sprintf("IF(%s, (%s\n), NULL)", notTruncate, r.Where)
	}
	return r
}

func (b Batch) unjudged() rows {
	source := b.Source
	r := rows{Source: source, Dated: source.Dated(), Unlisted: UnlistedCopy}
	skipped := source.SkippedByDeletes()
	for _, skips := range []bool{false, true} {
		for _, f := range source.ComputedColumns() {
			needs := states(source, f.Name)
			if needs == "" && source.HasEnvelope() {
				needs = notTruncate
			}
			if slices.Contains(skipped, f.Name) == skips {
				r.Computed = append(r.Computed, computedColumn{sqltext.Column(f), skips, needs})
			}
		}
	}
	inRows := b.copied().Without(func(f schema.Field) bool {
		return f.Name != schema.LineColumn && schema.Provenance.Index(f.Name) >= 0 || r.Dated && f.Name == schema.DayColumn
	})
	external := copyColumns(inRows)
	for i, f := range inRows {
		external[i].Name = source.Columns.Fields.LeanName(f)
		if value := (copiedValue{From: schema.Quote(external[i].Name), Column: sqltext.Column(f)}); external[i].Name != f.Name || value.NeedsConverting() {
			r.Converted = append(r.Converted, value)
		}
	}
	r.input = b.input(external)
	return r
}

// copied returns the columns that the copies and their parameters give.
func (b Batch) copied() schema.Schema {
	unstored, computed := Bare(b.Source.Columns.Fields.Without(schema.Field.Stored)), b.Source.ComputedColumns()
	if b.Source.InParts() {
		unstored = append(unstored, Bare(schema.Schema{schema.Stated})...)
	}
	return slices.Concat(b.Columns, unstored).Without(func(f schema.Field) bool { return computed.Index(f.Name) >= 0 })
}

const timestampLayout = "2006-01-02 15:04:05.999999+00"

// input leaves out the files that have no rows.
func (b Batch) input(external schema.Schema) *warehouse.Input {
	var uris, names, generations, uploads, days []string
	for _, file := range b.Files {
		if file.RowsCopy != "" {
			uris, names, days = append(uris, b.Copies+file.RowsCopy), append(names, file.Name), append(days, file.Day.String())
			generations = append(generations, strconv.FormatInt(file.Generation, 10))
			uploads = append(uploads, file.Uploaded.UTC().Format(timestampLayout))
		}
	}
	lists := []warehouse.List{{Name: "copies", Values: uris}, {Name: "names", Values: names}, {Name: "generations", Values: generations}, {Name: "uploads", Values: uploads}}
	if b.Source.Dated() {
		lists = append(lists, warehouse.List{Name: "days", Values: days})
	}
	return &warehouse.Input{URIs: uris, Columns: external, Lists: lists}
}

// Bare returns columns with only their names and types.
func Bare(columns schema.Schema) schema.Schema {
	return columns.Optional().Map(func(f *schema.Field) {
		f.Description, f.Unit, f.OftenAbsent, f.NullMarkers, f.From, f.Expr, f.Store = "", "", false, nil, nil, "", nil
	})
}

// copyColumns returns the external table's columns for those of the lake.
func copyColumns(columns schema.Schema) schema.Schema {
	return columns.Map(func(f *schema.Field) {
		f.Name = f.CopyName()
		switch f.Type {
		case schema.Interval: // Only `bq load` is said to read one.
			f.Type = schema.String
		case schema.Range:
			f.Fields = schema.Schema{{Name: "start", Type: f.Element.Type}, {Name: "end", Type: f.Element.Type}}
			f.Type, f.Element = schema.Record, schema.Element{}
		}
	})
}

// copiedValue is an expression over the external table, and the column that it is to fill.
type copiedValue struct {
	From   string
	Column sqltext.Column
	// depth keeps the aliases of nested arrays apart.
	depth int
}

func (v copiedValue) NeedsConverting() bool {
	return v.Column.Type == schema.Interval || v.Column.Type == schema.Range || slices.ContainsFunc(v.Members(), copiedValue.differs)
}

func (v copiedValue) differs() bool {
	return v.NeedsConverting() || schema.Field(v.Column).CopyName() != v.Column.Name
}

// Members are the values inside a record.
func (v copiedValue) Members() []copiedValue { return v.fields(v.From+".", v.Column.Fields) }

// Item is one element of an array.
func (v copiedValue) Item() copiedValue {
	v.Column.Mode = schema.Nullable
	return copiedValue{fmt.Sprint("_source_item", v.depth), v.Column, v.depth + 1}
}

func (v copiedValue) fields(prefix string, fields schema.Schema) []copiedValue {
	values := make([]copiedValue, len(fields))
	for i, f := range fields {
		values[i] = copiedValue{prefix + schema.Quote(f.CopyName()), sqltext.Column(f), v.depth}
	}
	return values
}
