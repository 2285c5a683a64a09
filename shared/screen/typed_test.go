package screen

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// timesRow holds one time in each of the ways that the formats have. Only Parquet has INT96.
type timesRow struct {
	Day   int32            `parquet:"day,date" avro:"day"`
	At    int64            `parquet:"at,timestamp(microsecond)" avro:"at"`
	Local int64            `parquet:"local,timestamp(microsecond:local)" avro:"local"`
	Old   deprecated.Int96 `parquet:"old" avro:"-"`
	Text  string           `parquet:"text" avro:"text"`
}

var timesSchema = avro.MustParse(`{"type": "record", "name": "row", "fields": [
	{"name": "day", "type": {"type": "int", "logicalType": "date"}}, {"name": "at", "type": {"type": "long", "logicalType": "timestamp-micros"}},
	{"name": "local", "type": {"type": "long", "logicalType": "local-timestamp-micros"}}, {"name": "text", "type": "string"}]}`)

// timesFiles returns a file of each format, with midnight of the stored day. Spark's metadata is written as KEY=VALUE.
func timesFiles(t *testing.T, stored, text, sparkMetadata string) map[config.Format]string {
	t.Helper()
	day, err := time.Parse(time.DateOnly, stored)
	days := int32(day.Unix() / 86400)
	row := timesRow{days, day.UnixMicro(), day.UnixMicro(), deprecated.Int96{2: uint32(days + 2440588)}, text}
	var options []parquet.WriterOption
	metadata := map[string][]byte{}
	for entry := range strings.FieldsSeq(sparkMetadata) {
		key, value, _ := strings.Cut("org.apache.spark."+entry, "=")
		options, metadata[key] = append(options, parquet.KeyValueMetadata(key, value)), []byte(value)
	}
	var inParquet, inAvro bytes.Buffer
	writer, openErr := ocf.NewWriter(&inAvro, timesSchema, ocf.WithMetadata(metadata))
	if err := errors.Join(err, openErr, writer.Encode(&row), writer.Close(), parquet.Write(&inParquet, []timesRow{row}, options...)); err != nil {
		t.Fatal(err)
	}
	return map[config.Format]string{config.Parquet: inParquet.String(), config.Avro: inAvro.String()}
}

func TestATypedDateIsTheSameUnderAnyDateFormat(t *testing.T) {
	for dateFormat, text := range map[string]string{"DD/MM/YYYY": "03/04/2026", "YYYY-DD-MM": "2026-03-04", "YYYY/DD/MM": "2026/03/04"} {
		for format, file := range timesFiles(t, "2026-04-03", text, "") {
			settings := "format: " + string(format) + ", date_format: " + dateFormat + ", columns: [{name: text, type: DATE}, "
			for _, columns := range []string{
				"{name: day, type: DATE}, {name: at, type: TIMESTAMP}, {name: local, type: DATETIME}]",
				"{name: day, type: STRING}, {name: at, type: STRING}, {name: local, type: STRING}]",
				"{name: day, type: JSON}, {name: at, type: JSON}, {name: local, type: JSON}]",
			} {
				const want = `{"day":"2026-04-03","at":"2026-04-03T00:00:00Z","local":"2026-04-03 00:00:00","text":"2026-04-03"}`
				expectRows(t, screenText(t, source(t, settings+columns), file), want)
			}
			got := screenText(t, source(t, settings+"{name: day, type: BOOL}]"), file)
			if len(got.rejects) != 1 || !strings.HasPrefix(got.rejects[0].PayloadString, `{"day":"2026-04-03","at":"2026-04-03T00:00:00Z"`) {
				t.Errorf("%s under %s: error %v, rejects %+v", format, dateFormat, got.err, got.rejects)
			}
		}
	}
}

func TestYearDayMonthNeverSwapsATypedDate(t *testing.T) {
	type period struct {
		Start int32 `parquet:"start,date"`
		End   int32 `parquet:"end,date"`
	}
	type row struct {
		Dt   int32  `parquet:"dt,date"`
		Stay period `parquet:"stay"`
	}
	const april3 = 20546
	file := writeParquet(t, row{april3, period{april3, april3 + 2}})
	declaring := func(columns string) *config.Source {
		return source(t, "format: parquet, date_format: YYYY-DD-MM, columns: ["+columns+"]")
	}
	asRange := declaring("{name: stay, type: RANGE, rangeElementType: {type: DATE}}")
	expectRows(t, screenText(t, asRange, file), `{"stay":{"start":"2026-04-03","end":"2026-04-05"}}`)
	expectRefusal(t, screenText(t, declaring("{name: stay, type: JSON}, {name: since, type: DATE, from: $.stay.start}"), file), "its typed field start fills both")
	payloads := []report.Payload{{Line: 1, Bytes: []byte(`{"stay":{"start":"2026-04-03"}}`)}}
	expectRefusal(t, screenWith(t, asRange, 0, func(j Job) (report.Summary, error) { return j.Rerun(payloads) }), "upload the file again")
}

func TestSparksLegacyCalendar(t *testing.T) {
	const stored, meant, rejected = "1000-01-06", "1000-01-01", ""
	for _, c := range []struct{ metadata, stored, day, at, old string }{
		{"", stored, stored, stored, stored},
		{"version=3.5.1", stored, stored, stored, stored},
		{"version=3.5.1 legacyDateTime timeZone=UTC", stored, meant, meant, stored},
		{"version=3.5.1 legacyINT96 timeZone=Etc/UTC", stored, stored, stored, meant},
		{"version=3.5.1 legacyDateTime legacyINT96 timeZone=UTC", "0000-12-30", "0001-01-01", "0001-01-01", "0001-01-01"},
		{"version=3.5.1 legacyDateTime legacyINT96 timeZone=UTC", "1899-12-31", "1899-12-31", "1899-12-31", "1899-12-31"},
		{"version=3.5.1 legacyDateTime legacyINT96 timeZone=Asia/Tokyo", "1899-12-31", "1899-12-31", rejected, rejected},
		{"version=3.0.3", stored, stored, stored, rejected},
		{"version=2.4.8", stored, meant, rejected, rejected},
		{"version=2.4.8", "1900-01-01", "1900-01-01", "1900-01-01", "1900-01-01"},
		{"sql.parquet.row.metadata={}", stored, rejected, rejected, rejected},
		{"sql.parquet.row.metadata={}", "1582-10-15", "1582-10-15", rejected, rejected},
	} {
		for format, file := range timesFiles(t, c.stored, "", c.metadata) {
			wants := map[string]string{"day, type: DATE": c.day, "at, type: TIMESTAMP": c.at, "at, type: DATETIME": c.at}
			if format == config.Parquet {
				wants["old, type: TIMESTAMP"] = c.old
			}
			if c.stored == stored {
				wants["local, type: DATETIME"] = stored
			}
			for column, want := range wants {
				got := screenText(t, source(t, "format: "+string(format)+", columns: [{name: "+column+"}]"), file)
				if want == rejected && !strings.Contains(strings.Join(got.Reasons, ""), "set to CORRECTED") || want != rejected && !strings.Contains(strings.Join(got.rows, ""), `:"`+want) {
					t.Errorf("%s with %q, %s: rows %q, reasons %q, error %v; want %q", format, c.metadata, column, got.rows, got.Reasons, got.err, want)
				}
			}
		}
	}
}

func TestAnAmbiguousTimeSaysSoAsText(t *testing.T) {
	file := timesFiles(t, "1000-01-06", "", "version=2.4.8")[config.Parquet]
	expectRows(t, screenText(t, source(t, "format: parquet, columns: [{name: at, type: STRING}]"), file), `{"at":"ambiguous Spark time 1000-01-06T00:00:00Z"}`)
}
