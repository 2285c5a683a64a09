// Package jsonfile is the formats ndjson and json.
package jsonfile

import (
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/container"
	"github.com/freshet-data/freshet/shared/screen/internal/lines"
	"github.com/freshet-data/freshet/shared/screen/internal/row"
	"github.com/freshet-data/freshet/shared/screen/internal/spread"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// Format reads both.
type Format struct{}

// Read takes a whole file.
func (Format) Read(file container.Part, w *row.Writer) error {
	decoder := decoderOf(w.Row)
	return spread.Write(w, decoder, decoderOf, func(take spread.Take) error {
		return Cut(file, w.Row.Source.Reading, w.Row.PathsAround(), &w.Summary.Misread, take)
	})
}

// Records hands over each as it is.
func (Format) Records(file container.Part, w *row.Writer, take spread.Take) error {
	return Cut(file, w.Row.Source.Reading, nil, &w.Summary.Misread, take)
}

// Reread takes one rejected record again.
func (Format) Reread(payload report.Payload, w *row.Writer) error {
	record, charset := lines.Line{Number: payload.Line, Raw: payload.Bytes}, lines.NewCharset(w.Row.Source.Encoding)
	charset.Decode(&record)
	return w.Write(decoderOf(w.Row), &record)
}

func decoderOf(r *row.Row) row.Decoder {
	return row.JSON{Garbled: lines.GarbledMessage(r.Source.Encoding)}
}

// Cut hands over each record of a file, with what the object around it has at the given paths.
// For ndjson, which has a Source table, it notes what BigQuery's own reader would misread.
func Cut(file container.Part, reading config.Reading, around []schema.FieldPath, misread *report.Misreading, take spread.Take) error {
	isByLine := reading.Format == config.NDJSON
	if isByLine {
		misread.Note(lines.OddStart(file, reading))
	}
	text, err := lines.Open(file, reading.Encoding)
	if err != nil {
		return err
	}
	switch layout := LayoutOf(text); {
	case layout == wideText:
		return report.Refuse("%s", lines.GarbledMessage(reading.Encoding))
	case !isByLine:
	case layout == OneToALine, layout == backToBack && reading.Stated.Format:
		return cutLines(lines.NewReader(text, reading.Encoding), reading, misread, take)
	case reading.Stated.Format:
		return report.Refuse("it is %s, and format: ndjson needs one object per line; set format: json", layout)
	default:
		misread.Note(report.NotOneToALine)
	}
	return cutValues(text, reading, around, take)
}

func cutLines(input *lines.Reader, reading config.Reading, misread *report.Misreading, take spread.Take) error {
	var line lines.Line
	for input.Read(&line) {
		blank := line.Blank()
		if blank && len(line.Text) > 0 || line.Ending == "\r" {
			misread.Note(report.OddLines)
		}
		if blank {
			continue
		}
		if err := take(&line); err != nil {
			return err
		}
	}
	misread.Note(input.Charset.Oddity(reading))
	return input.Err()
}
