package screen

import (
	"cmp"
	"time"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/typed"
)

// Typed dates are screened as YYYY-MM-DD. This file keeps them from the one date_format that would misread that.

// swapsISODates reports whether date_format is YYYY-DD-MM, however it is spelled.
func (s *valueFormat) swapsISODates() bool {
	read, err := time.Parse(s.dateLayout, "2001-02-03")
	return err == nil && read.Month() != time.February
}

// typedOptions say how the rows of a Parquet or Avro file are written.
func (p *pass) typedOptions() typed.Options {
	fields, swaps := p.columns.AsInFiles(), p.values.swapsISODates()
	if swaps && p.Source.Dated() { // A field of that name is read as a date, to compare it with the folder's.
		fields = fields.Union(schema.Schema{{Name: schema.DayColumn, Type: schema.Date}})
	}
	return typed.Options{Declared: typed.Declare(fields), SlashesDates: swaps, MaxRowBytes: maxRecordBytes}
}

// checkTypedDates fails if a typed date would have to be written in two ways at once.
func (p *pass) checkTypedDates(rows typed.Reader) error {
	if !p.values.swapsISODates() {
		return nil
	}
	declare := func(temporal bool) typed.Declared { return typed.Declare(leavesOf(p.columns, temporal).AsInFiles()) }
	if name := fillsBoth(rows.Columns(), declare(true), declare(false)); name != "" {
		return refuse("its typed field %s fills both a date and a text, which date_format %s cannot keep apart; compute one of the two columns with expr",
			name, p.Source.DateFormat)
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
func fillsBoth(inFile schema.Schema, dates, texts typed.Declared) (name string) {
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
