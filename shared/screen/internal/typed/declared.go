package typed

import (
	"cmp"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/row"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file compares a file's own types with the declared ones.

// optionsFor says how values are written for the row. Typed dates are YYYY-MM-DD, but for the one date_format that would misread that.
func optionsFor(r *row.Row) Options {
	fields, swaps := r.Fields().AsInFiles(), r.Rules.SwapsISODates()
	if swaps && r.Source.Dated() { // A field of that name is read as a date, to compare it with the folder's.
		fields = fields.Union(schema.Schema{{Name: schema.DayColumn, Type: schema.Date}})
	}
	return Options{Declared: Declare(fields), SlashesDates: swaps}
}

// checkDates fails if a typed date would have to be written in two ways at once.
func checkDates(r *row.Row, inFile schema.Schema) error {
	if !r.Rules.SwapsISODates() {
		return nil
	}
	declare := func(temporal bool) Declared { return Declare(leavesOf(r.Fields(), temporal).AsInFiles()) }
	if name := fillsBoth(inFile, declare(true), declare(false)); name != "" {
		return report.Refuse("its typed field %s fills both a date and a text, which date_format %s cannot keep apart; compute one of the two columns with expr",
			name, r.Source.DateFormat)
	}
	return nil
}

// leavesOf keeps the columns that hold dates and times, or the others.
func leavesOf(fields schema.Schema, temporal bool) schema.Schema {
	var kept schema.Schema
	for _, f := range fields {
		f.Fields = leavesOf(f.Fields, temporal)
		if len(f.Fields) > 0 || f.Type != schema.Record && temporal == (f.Type.Temporal() || f.Type == schema.Range) {
			kept = append(kept, f)
		}
	}
	return kept
}

// fillsBoth names a typed date of the file that both declare.
func fillsBoth(inFile schema.Schema, dates, texts Declared) (name string) {
	for _, f := range inFile {
		date, text := dates.Member(f.Name), texts
		if texts.Type != schema.JSON {
			text = texts.Member(f.Name)
		}
		if f.Type.Temporal() && date.Type != "" && text.Type != "" {
			return f.Name
		}
		name = cmp.Or(name, fillsBoth(f.Fields, date, text))
	}
	return name
}

// noteTypes notes the columns that BigQuery's own reader would find in another type.
func noteTypes(r *row.Row, inFile schema.Schema) {
	for _, c := range r.Columns() {
		if !typesFit(r.Source.Reading, schema.Schema{c.Field}.AsInFiles(), inFile) {
			c.Values.Misread(report.OtherType)
		}
	}
}

func typesFit(reading config.Reading, declared, inFile schema.Schema) bool {
	for _, f := range declared {
		i := inFile.Index(f.Name)
		if i < 0 {
			continue
		}
		found, want := inFile[i], cmp.Or(report.RawType(reading, f), f.Type)
		sameType := found.Type == want || want == schema.Timestamp && found.Type == schema.DateTime
		if !sameType || (found.Mode == schema.Repeated) != (f.Mode == schema.Repeated) || !typesFit(reading, f.Fields, found.Fields) {
			return false
		}
	}
	return true
}
