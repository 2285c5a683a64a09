package guess

import (
	"cmp"
	"slices"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/avrofile"
	"github.com/freshet-data/freshet/shared/screen/internal/container"
	"github.com/freshet-data/freshet/shared/screen/internal/delimited"
	"github.com/freshet-data/freshet/shared/screen/internal/infer"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonfile"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
	"github.com/freshet-data/freshet/shared/screen/internal/lines"
	"github.com/freshet-data/freshet/shared/screen/internal/parquetfile"
	"github.com/freshet-data/freshet/shared/screen/internal/row"
	"github.com/freshet-data/freshet/shared/screen/internal/typed"
	"github.com/freshet-data/freshet/shared/screen/report"
)

var typedFormats = map[config.Format]typed.Format{config.Parquet: parquetfile.Format, config.Avro: avrofile.Format}

// survey is what one reading of a sample shows.
type survey struct {
	source *config.Source
	// width is the number of cells in a file without a header.
	width int
	// fields has the types of the values, and ownColumns are those of a format that has types.
	fields     *infer.Type
	ownColumns schema.Schema

	// cure is that of the first flaw that has one.
	cure delimited.Cure
	// footer counts the flawed lines of one cell at the end.
	footer int
	// endsInNumber says that the last line is a lone number, which may be a count of the rows or a row cut short.
	endsInNumber bool
	// hasBackslashNull says that a cell is \N.
	hasBackslashNull bool
}

// infer types the fields of the whole sample, under their own names.
func (s Sample) infer(reading config.Reading, width int) (schema.Schema, *survey, error) {
	source, err := sourceOf(reading, nil)
	if err != nil {
		return nil, nil, err
	}
	v := &survey{source: source, width: width, fields: infer.NewRow(policyFor(source.Format))}
	read := v.readJSON
	if _, isTyped := typedFormats[source.Format]; isTyped {
		read = v.readTypes
	} else if source.Format.HasCells() {
		read = v.readCells
	}
	err = s.eachPart(read)
	return slices.Concat(v.ownColumns, v.fields.Fields()), v, err
}

func (v *survey) readTypes(file container.Part) error {
	columns, err := typedFormats[v.source.Format].Columns(file)
	if v.ownColumns != nil {
		columns = v.ownColumns.Union(columns)
	}
	v.ownColumns = columns
	return err
}

func (v *survey) readJSON(file container.Part) error {
	return jsonfile.Cut(file, v.source.Reading, nil, new(report.Misreading), func(record *lines.Line) error {
		if c := (jsonscan.Cursor{Data: record.Text}); !record.Garbled && c.Peek() == '{' {
			for more := c.Enter('}'); more; more = c.More('}') {
				if name := c.Key(); c.Err == nil {
					v.fields.Member(string(name)).Read(&c)
				}
			}
		}
		return nil
	})
}

func (v *survey) readCells(file container.Part) error {
	undeclared, _ := row.New(row.File{Source: v.source}) // Without columns it takes any name.
	table, err := delimited.Open(file, undeclared, new(report.Misreading))
	if err != nil {
		return err
	}
	table.Widen(v.width)
	names := table.Names()
	for _, name := range names {
		if name != "" { // Each is a column, even if it holds no value.
			v.fields.Member(name)
		}
	}
	return table.Each(func(record *lines.Line) error {
		cells, flaw := table.Cells(record)
		v.seeRecord(cells, flaw)
		for position := 0; position < len(names) && flaw == nil; position++ {
			if text, present := table.Text(cells, position); present {
				name := names[position]
				if name == "" {
					name = delimited.Unnamed(position)
				}
				v.fields.Member(name).See(jsonscan.Scalar{Text: text})
			}
		}
		return nil
	})
}

func (v *survey) seeRecord(cells []delimited.Cell, flaw *delimited.Flaw) {
	if v.footer++; flaw == nil || len(cells) > 1 {
		v.footer = 0
	}
	if flaw != nil {
		v.cure = cmp.Or(v.cure, flaw.Cure)
	}
	v.endsInNumber = v.footer > 0 && len(cells) == 1 && jsonscan.NumberLength(cells[0].Text) == len(cells[0].Text)
	v.hasBackslashNull = v.hasBackslashNull || slices.ContainsFunc(cells, func(c delimited.Cell) bool { return string(c.Text) == `\N` })
}

// adjust changes the one setting that the sample calls for next, and reports whether there was one.
func (v *survey) adjust(reading *config.Reading) bool {
	switch {
	case v.hasBackslashNull && reading.Escape == "":
		reading.Escape = config.Backslash
	case v.endsInNumber:
		return false
	case v.footer > 0 && v.footer <= delimited.HeaderSearch && reading.SkipLastLines == 0:
		reading.SkipLastLines = v.footer
	case v.cure == delimited.Backslashes:
		reading.Escape = config.Backslash
	case v.cure == delimited.CloudSQLNulls:
		reading.NullMarkers = append(reading.NullMarkers, delimited.CloudSQLNull)
	case v.cure == delimited.NoQuotes:
		reading.Quotes = new(false)
	case v.cure == delimited.JaggedRows:
		reading.JaggedRows = true
	default:
		return false
	}
	return true
}
