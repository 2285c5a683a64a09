package guess

import (
	"encoding/json"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/avrofile"
	"github.com/freshet-data/freshet/shared/screen/internal/container"
	"github.com/freshet-data/freshet/shared/screen/internal/delimited"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonfile"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
	"github.com/freshet-data/freshet/shared/screen/internal/lines"
	"github.com/freshet-data/freshet/shared/screen/internal/parquetfile"
	"github.com/freshet-data/freshet/shared/screen/internal/row"
	"github.com/freshet-data/freshet/shared/screen/internal/typed"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file reads the samples, until their flaws call for no other setting.

var typedFormats = map[config.Format]typed.Format{config.Parquet: parquetfile.Format, config.Avro: avrofile.Format}

// survey is what one reading of the samples shows.
type survey struct {
	// row has the fields that were read as text, and ownColumns are those of a format that has types.
	row        *field
	ownColumns schema.Schema
	dialect    dialect
	changes    changeLog
	// records counts those of the sample that is being read, which may have maxRecords.
	records, maxRecords int
}

// maxTrials bounds the passes over the samples, each of which changes a setting or some types.
const maxTrials = 8

func surveyAll(files []Sample, table Table) (*survey, config.Reading, error) {
	starts := make([]start, len(files))
	for i, file := range files {
		var err error
		if starts[i], err = file.sniff(table.Reading); err != nil {
			return nil, table.Reading, err
		}
	}
	reading := commonReading(starts)
	if table.Envelope.Kind != "" { // The envelope finds the rows, and any header.
		reading.Header, reading.SkipLines, reading.Records = nil, 0, ""
	}
	for trial := 0; ; trial++ {
		v := &survey{row: newRow()}
		for i, file := range files {
			if err := v.read(file, starts[i], reading, table.Envelope); err != nil {
				return nil, reading, err
			}
		}
		if trial == maxTrials || !v.dialect.adjust(&reading) {
			return v, reading, nil
		}
	}
}

func (v *survey) read(file Sample, own start, reading config.Reading, envelope config.Envelope) error {
	v.records, v.maxRecords = 0, file.MaxRecords
	defer v.row.endFile()
	switch typedFormat, isTyped := typedFormats[reading.Format]; {
	case own.isEmpty:
		return nil
	case envelope.Kind != "":
		return v.readChanges(file, reading, envelope)
	case isTyped:
		return file.eachPart(func(part container.Part) error {
			columns, err := typedFormat.Columns(part)
			v.addOwnColumns(columns)
			return err
		})
	case reading.Format.HasCells():
		reading.SkipLines, reading.Delimiter = own.SkipLines, own.Delimiter
		reading.DecimalSeparator, reading.DateFormat = "", "" // A sheet's numbers and dates then come in one form.
		return file.eachText(reading, func(text container.Part, r *row.Row) error { return v.readCells(text, r, own.width) })
	}
	return file.eachText(reading, v.readJSON)
}

// count ends the reading at the sample's limit.
func (v *survey) count() error {
	if v.records++; v.records == v.maxRecords {
		return errEnough
	}
	return nil
}

// addOwnColumns marks those that only some files have.
func (v *survey) addOwnColumns(columns schema.Schema) {
	earlier := v.ownColumns
	if v.ownColumns = columns; earlier == nil {
		return
	}
	v.ownColumns = columns.Union(earlier)
	for i, f := range v.ownColumns {
		was, wasThere := earlier.Find(f.Name)
		v.ownColumns[i].OftenAbsent = was.OftenAbsent || !wasThere || columns.Index(f.Name) < 0
	}
}

func (v *survey) readJSON(file container.Part, r *row.Row) error {
	return jsonfile.Cut(file, r.Source.Reading, nil, new(report.Misreading), func(record *lines.Line) error {
		if c := (jsonscan.Cursor{Data: record.Text}); !record.Garbled && c.Peek() == '{' && json.Valid(record.Text) {
			v.row.read(&c)
		}
		return v.count()
	})
}

func (v *survey) readCells(file container.Part, r *row.Row, width int) error {
	table, err := delimited.Open(file, r, new(report.Misreading))
	if err != nil {
		return err
	}
	table.Widen(width)
	rows := newRowsOfFile(v, table)
	err = table.Each(func(record *lines.Line) error {
		rows.take(record)
		return v.count()
	})
	rows.end(err == nil)
	return err
}

func (v *survey) names() []string {
	names := v.ownColumns.Names()
	for _, member := range v.row.members {
		names = append(names, member.name)
	}
	return names
}
