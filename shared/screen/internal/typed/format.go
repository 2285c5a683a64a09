package typed

import (
	"errors"
	"unicode/utf8"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/container"
	"github.com/freshet-data/freshet/shared/screen/internal/excerpt"
	"github.com/freshet-data/freshet/shared/screen/internal/lines"
	"github.com/freshet-data/freshet/shared/screen/internal/row"
	"github.com/freshet-data/freshet/shared/screen/internal/spread"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// Format is one whose files carry their own types. A row's number stands in for its line.
type Format struct {
	Name      string
	Signature container.Kind
	Open      func(container.Part, Options) (Reader, error)
	// Remedy is for a file of the format that cannot be read.
	Remedy string
}

// asJSON reads a whole row, once it is text.
var asJSON = row.JSON{Garbled: "a text field holds bytes that are not valid UTF-8; declare it BYTES, or have the producer write UTF-8"}

func lineOf(number int64, text []byte) *lines.Line {
	return &lines.Line{Number: number, Raw: text, Text: text, Garbled: !utf8.Valid(text)}
}

// Reread takes one rejected row again.
func (Format) Reread(payload report.Payload, w *row.Writer) error {
	if w.Row.Rules.SwapsISODates() {
		return report.Refuse("they do not say which dates were typed, and date_format %s would swap the day and month of those; upload the file again", w.Row.Source.DateFormat)
	}
	return w.Write(asJSON, lineOf(payload.Line, payload.Bytes))
}

// Read takes a whole file.
func (f Format) Read(file container.Part, w *row.Writer) error {
	if len(file.Head()) == 0 {
		w.Misread(report.NoBytes)
		return file.Err()
	}
	reader, err := f.open(file, optionsFor(w.Row))
	if err != nil {
		return err
	}
	defer reader.Close()
	if err := checkDates(w.Row, reader.Columns()); err != nil {
		return err
	}
	if w.Row.Source.Format == config.Parquet { // Avro has no Source table.
		noteTypes(w.Row, reader.Columns())
		w.Row.Rules.LegacyCalendar = reader.Calendars() != Calendars{}
	}
	return newRows(reader, w, f.refusal).writeAll()
}

// Records hands over each row as a JSON object.
func (f Format) Records(file container.Part, w *row.Writer, take spread.Take) error {
	if len(file.Head()) == 0 {
		return file.Err()
	}
	reader, err := f.open(file, optionsFor(w.Row))
	if err != nil {
		return err
	}
	defer reader.Close()
	r := &rows{reader: reader, refuse: f.refusal, keys: keysOf(reader)}
	return r.each(nil, func(at int) error {
		text, err := r.wholeRow(at)
		if r.size += int64(len(text)); err != nil {
			return r.refuse(err)
		}
		return take(lineOf(r.number, text))
	})
}

// Columns returns the file's own.
func (f Format) Columns(file container.Part) (schema.Schema, error) {
	reader, err := f.open(file, Options{})
	if err != nil {
		return nil, err
	}
	return reader.Columns(), reader.Close()
}

func (f Format) open(file container.Part, options Options) (Reader, error) {
	if found, known := file.Identify(); known && found.Kind != f.Signature {
		return nil, report.Refuse("it is %s, not %s; %s", found.Kind, f.Name, found.WayOut)
	}
	reader, err := f.Open(file, options)
	if err != nil {
		return nil, f.refusal(err)
	}
	return reader, nil
}

// refusal explains an error of a reader.
func (f Format) refusal(cause error) error {
	if limit, isLimit := errors.AsType[*LimitError](cause); isLimit {
		return report.Refuse("%s", limit.Reason)
	}
	if refusal, isRefused := errors.AsType[*report.Refusal](cause); isRefused {
		return refusal
	}
	// A library's message may quote what it read.
	return report.Refuse("it is not a readable %s file%s; %s", f.Name, private.Withhold(" ("+excerpt.Shorten(cause.Error(), 300)+")", ""), f.Remedy)
}
