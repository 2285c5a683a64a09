// Package screen reads a landed file once and sorts its rows into good and bad. Good rows are
// written in one canonical NDJSON format that BigQuery's reader cannot take two ways.
//
// A container takes the data out of the file, a format cuts that into records, an envelope may turn those
// into changes, and a row.Writer maps, types and accounts for them in the same way for all formats.
package screen

import (
	"io"
	"strings"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/erasure"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/avrofile"
	"github.com/freshet-data/freshet/shared/screen/internal/container"
	"github.com/freshet-data/freshet/shared/screen/internal/delimited"
	"github.com/freshet-data/freshet/shared/screen/internal/envelope"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonfile"
	"github.com/freshet-data/freshet/shared/screen/internal/parquetfile"
	"github.com/freshet-data/freshet/shared/screen/internal/row"
	"github.com/freshet-data/freshet/shared/screen/internal/spread"
	"github.com/freshet-data/freshet/shared/screen/internal/workbook"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// format reads one kind of file into a writer.
type format interface {
	reader
	// Records hands over each record of a file as JSON, for an envelope to read.
	Records(file container.Part, w *row.Writer, take spread.Take) error
}

var formats = map[config.Format]format{
	config.NDJSON:  jsonfile.Format{},
	config.JSON:    jsonfile.Format{},
	config.CSV:     delimited.Format{},
	config.TSV:     delimited.Format{},
	config.Parquet: parquetfile.Format,
	config.Avro:    avrofile.Format,
	config.XLSX:    workbook.Format{},
}

// reader is the part of a format that the screen calls, which an envelope around the format has too.
type reader interface {
	// Read takes a whole file, already decompressed.
	Read(file container.Part, w *row.Writer) error
	// Reread takes one rejected record again, as its error record keeps it.
	Reread(payload report.Payload, w *row.Writer) error
}

func readerOf(source *config.Source) reader {
	if source.HasEnvelope() {
		return envelope.Around(formats[source.Format].Records)
	}
	return formats[source.Format]
}

// Job is one file to screen.
type Job struct {
	Source *config.Source
	// Added holds the fields that `unknown_fields: add` has created.
	Added  schema.Schema
	Object landing.Object
	Day    civil.Date
	// Horizon says which rows have expired.
	Horizon config.Horizon
	// Erasures say which are erased. OnErased, if set, hears of each.
	Erasures erasure.Set
	OnErased func(report.ErasedRow)
	// Rows receives the good rows, under their lean names and with their line. Rejects receives the error records. Both are NDJSON.
	Rows, Rejects io.Writer
}

func (j Job) file() row.File {
	return row.File{Source: j.Source, Added: j.Added, Object: j.Object, Day: j.Day, Horizon: j.Horizon, Erasures: j.Erasures, OnErased: j.OnErased}
}

// Run screens the content. Any error but a *report.Refusal comes from the reader or the writers.
func (j Job) Run(content container.Content) (report.Summary, error) {
	r, err := row.New(j.file())
	if err != nil {
		return report.Summary{}, err
	}
	w, file := row.NewWriter(r, j.Rows, j.Rejects), container.Open(j.Object.Name, content, j.Object.Size)
	// The Source table knows gzip by the file's name, and reads no other compression.
	var readable container.Kind
	if strings.HasSuffix(j.Object.Name, ".gz") && j.Source.Format != config.Parquet {
		readable = container.Gzip
	}
	if file.Packing() != readable {
		w.Misread(report.OddCompression)
	}
	holdsData := func(member string) bool { return landing.HoldsData(j.Source, member) }
	return w.Finish(file.Each(holdsData, func(part container.Part) error {
		return w.ReadPart(part.Member, func() error { return readerOf(j.Source).Read(part, w) })
	}))
}

// Rerun screens rejected rows again without their file.
func (j Job) Rerun(payloads []report.Payload) (report.Summary, error) {
	r, err := row.New(j.file())
	if err != nil {
		return report.Summary{}, err
	}
	w := row.NewWriter(r, j.Rows, j.Rejects)
	w.Summary.OfRecords = true
	for i := 0; i < len(payloads) && err == nil; i++ {
		err = reread(j.Source, payloads[i], w)
	}
	return w.Finish(err)
}

func reread(source *config.Source, payload report.Payload, w *row.Writer) error {
	if len(payload.Bytes) == 0 {
		return w.WriteTyped(payload.Line, []byte(payload.Typed))
	}
	return readerOf(source).Reread(payload, w)
}

// CanRerun reports whether every payload holds its row in a form that the source can read. A row that BigQuery has rejected was
// taken out of a copy, so its record has the typed row. That stands in for the file while the source reads files as it did then.
func CanRerun(source *config.Source, payloads []report.Payload) bool {
	readsLike := map[string]bool{}
	for _, payload := range payloads {
		if len(payload.Bytes) > 0 || readsLike[payload.TypedAs] {
			continue
		}
		if payload.Typed == "" || !source.ReadsLike(payload.TypedAs) {
			return false
		}
		readsLike[payload.TypedAs] = true
	}
	return true
}
