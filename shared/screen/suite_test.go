package screen

import (
	gocmp "cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/civil"
	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
	"github.com/xuri/excelize/v2"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/reject"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file is the suite that every format passes. Each writes the same rows in its own way.

// suiteRow has a text where a number is declared, so that a typed file can hold a bad value too.
type suiteRow struct {
	ID     *int64  `json:"id" parquet:"id" avro:"id"`
	Day    string  `json:"day" parquet:"day" avro:"day"`
	Amount string  `json:"Total Amount" parquet:"Total Amount" avro:"Total Amount"`
	Op     *string `json:"op" parquet:"op" avro:"op"`
	Secret string  `json:"secret" parquet:"secret" avro:"secret"`
}

var suiteRows = []suiteRow{
	{new(int64(1)), "2026-04-01", "12.50", new("I"), "s1"},
	{new(int64(2)), "2026-04-01", "n/a", new("D"), "s2"},
	{nil, "2026-04-02", "3", new("I"), "s3"},
	{new(int64(1000)), "2026-04-03", "4", nil, "s4"},
}

func cellsOf(delimiter rune) func(io.Writer) error {
	return func(out io.Writer) error {
		records := [][]string{{"id", "day", "Total Amount", "op", "secret"}}
		for _, r := range suiteRows {
			records = append(records, []string{"", r.Day, r.Amount, *gocmp.Or(r.Op, new("")), r.Secret})
			if r.ID != nil {
				records[len(records)-1][0] = fmt.Sprint(*r.ID)
			}
		}
		writer := csv.NewWriter(out)
		writer.Comma = delimiter
		return writer.WriteAll(records)
	}
}

var suiteWriters = map[config.Format]func(io.Writer) error{
	config.CSV: cellsOf(','), config.TSV: cellsOf('\t'),
	config.JSON:    func(out io.Writer) error { return json.NewEncoder(out).Encode(suiteRows) },
	config.Parquet: func(out io.Writer) error { return parquet.Write(out, suiteRows, parquet.MaxRowsPerRowGroup(3)) },
	config.NDJSON: func(out io.Writer) (err error) {
		for _, r := range suiteRows {
			err = errors.Join(err, json.NewEncoder(out).Encode(r))
		}
		return err
	},
	config.XLSX: func(out io.Writer) (err error) {
		book := excelize.NewFile()
		err = book.SetSheetRow("Sheet1", "A1", &[]string{"id", "day", "Total Amount", "op", "secret"})
		for i, r := range suiteRows {
			if r.ID != nil {
				err = errors.Join(err, book.SetCellInt("Sheet1", fmt.Sprint("A", i+2), *r.ID))
			}
			err = errors.Join(err, book.SetSheetRow("Sheet1", fmt.Sprint("B", i+2), &[]string{r.Day, r.Amount, *gocmp.Or(r.Op, new("")), r.Secret}))
		}
		return errors.Join(err, book.Write(out))
	},
	config.Avro: func(out io.Writer) error {
		writer, err := ocf.NewWriter(out, avro.MustParse(`{"type": "record", "name": "row", "fields": [{"name": "id", "type": ["null", "long"]}, {"name": "day", "type": "string"},
			{"name": "Total Amount", "type": "string"}, {"name": "op", "type": ["null", "string"]}, {"name": "secret", "type": "string"}]}`, avro.WithLaxNames(nil)))
		for _, r := range suiteRows {
			err = errors.Join(err, writer.Encode(&r))
		}
		return errors.Join(err, writer.Close())
	},
}

// describe gives the values of each row in order of name, and then what the summary says.
func (s screened) describe() string {
	if s.err != nil {
		return s.err.Error()
	}
	var parts []string
	for _, text := range s.rows {
		var values map[string]json.RawMessage
		_ = json.Unmarshal([]byte(text), &values)
		var cells []string
		for _, name := range slices.Sorted(maps.Keys(values)) {
			cells = append(cells, strings.Trim(string(values[name]), `"`))
		}
		parts = append(parts, strings.Join(cells, " "))
	}
	for _, record := range s.rejects {
		var message reject.Message
		_ = json.Unmarshal([]byte(record.ErrorMessage), &message)
		parts = append(parts, fmt.Sprintf("row %d: bad %s", message.Index, message.Errors[0].Location))
	}
	return fmt.Sprintf("%s; unknown %v absent %v fill %s doubts %d", strings.Join(parts, ", "), s.Unknown, s.Absent, s.Fill, s.Doubts)
}

func TestEveryFormatPassesTheSuite(t *testing.T) {
	const id, amount = "columns: [{name: id, type: INT64}, ", "{name: total_amount, type: NUMERIC}"
	const usual = id + amount + "], ignore_fields: [day, op, secret]"
	for format := range formats {
		var file strings.Builder
		if err := suiteWriters[format](&file); err != nil {
			t.Fatal(err)
		}
		sourceOf := func(settings string) *config.Source { return source(t, "format: "+string(format)+", "+settings) }
		for settings, want := range map[string]string{
			usual:                           "1 12.5, 3, 1000 4, row 1: bad total_amount; unknown [] absent [] fill sa doubts 0",
			usual + ", null_markers: [n/a]": "1 12.5, 2, 3, 1000 4; unknown [] absent [] fill ss doubts 0",
			id + "{name: total_amount, type: NUMERIC, null_markers: [n/a, D]}, {name: op, type: STRING}]": "1 I 12.5, 2 D, I 3, 1000 4;",
			usual + ", key: id":                "1 12.5, 1000 4, row 1: bad total_amount, row 2: bad id; unknown [] absent [] fill aa doubts 0",
			usual + ", key: id, where: id > 0": "1 12.5, 3, 1000 4, row 1: bad total_amount; unknown [] absent [] fill sa doubts 1",
			usual + ", max_bad_share: 0.1":     "1 of its 4 rows are bad",
			id + amount + ", {name: op, type: STRING}], key: id, delete_when: op = 'D', ignore_fields: [day, secret]": "1 I 12.5, 2 D, 1000 4, row 2: bad id; unknown [] absent []",
			id + "{name: gone, type: STRING}, {name: x, type: STRING, from: [other, op]}]":                            "1 I, 2 D, I, 1000; unknown [",
			id + "{name: gone, type: STRING}], ignore_fields: [T*, d*]":                                               "unknown [op secret] absent [gone] fill s- doubts 0",
			id + "{name: x, type: STRING, from: [op, secret]}, {name: y, type: STRING, from: op}]":                    "1 I I, 2 D D, I I, 1000 s4;",
			id + "{name: op, type: STRING, mode: REQUIRED}]":                                                          "1 I, 2 D, I, row 3: bad op;",
			id + "], unknown_fields: reject, ignore_fields: [day, op, T*]":                                            "row 0: bad secret, row 1: bad secret, row 2: bad secret, row 3: bad secret;",
			"columns: [{name: other, type: INT64}, {name: op, type: STRING}], key: other":                             "other",
		} {
			if got := screenText(t, sourceOf(settings), file.String()).describe(); !strings.Contains(got, want) {
				t.Errorf("%s under %s:\n got %s\nwant %s", format, settings, got, want)
			}
		}
		checkExtent(t, screenText(t, sourceOf(id+"{name: day, type: DATE}], key: id, partition_by: day, event_time: day"), gzipped(file.String())))
		checkReplay(t, sourceOf, file.String())
		if got := screenText(t, sourceOf(id+amount+"], unknown_fields: add"), file.String()); !cmp.Equal(got.Discovered.Names(), []string{"day", "op", "secret"}) {
			t.Errorf("%s adds %q", format, got.Discovered.Names())
		}
	}
}

func checkExtent(t *testing.T, got screened) {
	first, third := testDay.AddDays(-2), testDay
	want := report.KeyRanges{Column: "id", Ranges: []report.KeyRange{{Partition: first, Least: 0, Greatest: 127}, {Partition: third, Least: 896, Greatest: 1023}}}
	if !cmp.Equal(got.Keys, want) || !cmp.Equal(got.Partitions, schema.Partitions{Starts: []civil.Date{first, third}}) || civil.DateOf(got.EventTime) != third {
		t.Errorf("keys %v, partitions %v, event time %v, error %v", got.Keys, got.Partitions, got.EventTime, got.err)
	}
}

// checkReplay requires an error record to hold the fields that no column has read, but for the ignored ones.
func checkReplay(t *testing.T, sourceOf func(string) *config.Source, file string) {
	const columns = "ignore_fields: [secret], columns: [{name: id, type: INT64}, {name: total_amount, type: "
	record := screenText(t, sourceOf(columns+"NUMERIC}]"), file).rejects[0]
	again := screenWith(t, sourceOf(columns+"STRING}, {name: op, type: STRING}]"), 0, func(j Job) (report.Summary, error) {
		return j.Rerun([]report.Payload{{Line: record.Line, Header: record.Header, Bytes: record.PayloadBytes}})
	})
	if got := again.describe(); !strings.HasPrefix(got, "2 D n/a;") || again.lines[0] != fmt.Sprint(record.Line) || strings.Contains(record.PayloadString, "s2") {
		t.Errorf("the record %q is replayed as %s", record.PayloadString, got)
	}
}
