package screen

import (
	"errors"
	"io"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/screen/internal/avrojson"
	"github.com/freshet-data/freshet/shared/screen/internal/parquetjson"
	"github.com/freshet-data/freshet/shared/screen/internal/typed"
)

// typedFormat is a format whose files carry their own types. Each row is screened as JSON, so that
// every format obeys the same rules. A row's number stands in for its line.
type typedFormat struct {
	name, signature string
	open            func(part, typed.Options) (typed.Reader, error)
	// remedy is for a file of the format that cannot be read.
	remedy string
}

var (
	parquetFormat = typedFormat{"Parquet", parquetFile, openParquet, "write it again, or check format"}
	avroFormat    = typedFormat{"Avro", avroFile, openAvro,
		"write it again, with the codec null, deflate, snappy or zstandard and blocks of up to " + humanize.IBytes(avrojson.MaxBlockBytes)}
)

func openParquet(file part, options typed.Options) (typed.Reader, error) {
	whole, err := file.randomAccess()
	if err != nil {
		return nil, err
	}
	return parquetjson.Open(whole, whole.Size(), options)
}

func openAvro(file part, options typed.Options) (typed.Reader, error) {
	return avrojson.Open(file, options)
}

func (typedFormat) reread(p *pass, payload Payload) error {
	if p.values.swapsISODates() {
		return refuse("they do not say which dates were typed, and date_format %s would swap the day and month of those; upload the file again", p.Source.DateFormat)
	}
	return p.jsonRow(utf8Line(payload.Line, payload.Bytes))
}

func (f typedFormat) read(p *pass, file part) error {
	head := file.head()
	if len(head) == 0 {
		p.misreadFile(NoBytes)
		return file.err()
	}
	if found, known := identify(head); known && found.name != f.signature {
		return refuse("it is %s, not %s; %s", found.name, f.name, found.wayOut)
	}
	rows, err := f.open(file, p.typedOptions())
	if err != nil {
		return f.refusal(err)
	}
	if closer, holdsMemory := rows.(io.Closer); holdsMemory {
		defer closer.Close()
	}
	if p.sample != nil {
		p.sample.addColumns(rows.Columns())
		return nil
	}
	if err := p.checkTypedDates(rows); err != nil {
		return err
	}
	if parquet, isParquet := rows.(*parquetjson.Reader); isParquet { // Avro has no Source table.
		p.noteTypes(parquet.Columns())
		p.rebases = parquet.Rebases()
	}
	return p.screenRecords(jsonRows, func(take rowFunc) error { return f.cut(rows, take) })
}

func (f typedFormat) cut(rows typed.Reader, take rowFunc) error {
	var r cutRecord
	for number, size := int64(1), int64(0); ; number++ {
		text, err := rows.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return f.refusal(err)
		}
		size += int64(len(text))
		if size > maxFileBytes {
			return refuse("its rows hold more than %s; split it into smaller files", humanize.IBytes(maxFileBytes))
		}
		r.line = utf8Line(number, text)
		if err := take(&r); err != nil {
			return err
		}
	}
}

func utf8Line(number int64, text []byte) line {
	return line{number: number, raw: text, text: text, garbled: !utf8.Valid(text)}
}

func (f typedFormat) refusal(cause error) error {
	if limit, isLimit := errors.AsType[*typed.LimitError](cause); isLimit {
		return refuse("%s", limit.Reason)
	}
	if refusal, isRefused := errors.AsType[*Refusal](cause); isRefused {
		return refusal
	}
	// A library's message may quote what it read.
	return refuse("it is not a readable %s file%s; %s", f.name, private.Withhold(" ("+shorten(cause.Error(), 300)+")", ""), f.remedy)
}
