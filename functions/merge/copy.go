package merge

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/store"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// batchRows is how a job reads a batch's screened copies as rows of the source.
//
// The copies are an external table. They are lean: their columns have short names, and what is the
// same in all of a file's rows comes from parameters. Google documents its JSON reader for most types,
// so the others are read in a form that it does take, and converted in SQL. The computed columns are
// then added one by one, so that each can use those before it.
type batchRows struct {
	// copied are the columns that the copies and their parameters give, and external those of the external table.
	copied, external schema.Schema
	Dated            bool
	Converted        []copiedValue
	Computed         []sqltext.Column
	// skippedByDeletes names the last of Computed, which are NULL in a row that meets DeleteWhen.
	skippedByDeletes []string
	DeleteWhen       string
	// Only is set to read just some rows.
	Only *inputRange
}

// batchRowsOf takes the columns of the lake table.
func batchRowsOf(source *config.Source, lake schema.Schema) batchRows {
	computed := source.ComputedColumns()
	unstored := undescribed(source.Columns.Fields.Without(schema.Field.Stored))
	r := batchRows{Dated: source.Dated(), skippedByDeletes: source.SkippedByDeletes(), DeleteWhen: source.DeleteWhen}
	isSkipped := func(f schema.Field) bool { return slices.Contains(r.skippedByDeletes, f.Name) }
	r.Computed = append(sqltext.Columns(computed.Without(isSkipped)), pick(computed, r.skippedByDeletes)...)
	r.copied = slices.Concat(lake, unstored).Without(func(f schema.Field) bool { return computed.Index(f.Name) >= 0 })
	inRows := r.copied.Without(func(f schema.Field) bool {
		return f.Name != schema.LineColumn && schema.Provenance.Index(f.Name) >= 0 || r.Dated && f.Name == schema.DayColumn
	})
	r.external = copyColumns(inRows)
	for i, f := range inRows {
		r.external[i].Name = source.Columns.Fields.LeanName(f)
		if value := (copiedValue{From: schema.Quote(r.external[i].Name), Column: sqltext.Column(f)}); r.external[i].Name != f.Name || value.NeedsConverting() {
			r.Converted = append(r.Converted, value)
		}
	}
	return r
}

// Last is the column that is computed last, and BeforeLast the rows that it is computed from.
func (r batchRows) Last() sqltext.Column { return r.Computed[len(r.Computed)-1] }

// SkipsDeletes reports whether Last is left NULL in a delete row.
func (r batchRows) SkipsDeletes() bool { return slices.Contains(r.skippedByDeletes, r.Last().Name) }

func (r batchRows) BeforeLast() batchRows {
	r.Computed = r.Computed[:len(r.Computed)-1]
	return r
}

// Copies is all the rows, with no column computed.
func (r batchRows) Copies() batchRows {
	r.Only, r.Computed = nil, nil
	return r
}

// input leaves out the files that have no rows.
func (r batchRows) input(copies store.Folder, files []ledger.Screened) *warehouse.Input {
	var uris, names, generations, uploads, days []string
	for _, file := range files {
		if file.RowsCopy != "" {
			uris, names, days = append(uris, copies.URI(file.RowsCopy)), append(names, file.Name), append(days, file.Day.String())
			generations = append(generations, strconv.FormatInt(file.Generation, 10))
			uploads = append(uploads, file.Uploaded.UTC().Format("2006-01-02 15:04:05.999999+00"))
		}
	}
	lists := []warehouse.List{{Name: "copies", Values: uris}, {Name: "names", Values: names}, {Name: "generations", Values: generations}, {Name: "uploads", Values: uploads}}
	if r.Dated {
		lists = append(lists, warehouse.List{Name: "days", Values: days})
	}
	return &warehouse.Input{URIs: uris, Columns: r.external, Lists: lists}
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
