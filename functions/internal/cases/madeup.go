package cases

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/civil"
	"github.com/parquet-go/parquet-go"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
)

// This file makes up a file for a source that init drafted. It sees only the source, and none of the rows of the sample.

var madeUpRows = []int{1, 2}

// madeUpValues take a row's number. The rows differ in every column, so that any may become the key.
var madeUpValues = map[schema.Type]string{
	schema.String: "text%d", schema.Int64: "%d", schema.Float64: "%d.5", schema.Numeric: "%d.5", schema.BigNumeric: "%d.5",
	schema.Date: "2026-01-%02d", schema.Time: "%02d:00:00", schema.DateTime: "2026-01-%02d 09:00:00", schema.Timestamp: "2026-01-%02dT09:00:00Z",
}

// madeUpValue is empty for a type that is left NULL.
func madeUpValue(t schema.Type, row int) string {
	if t == schema.Bool {
		return strconv.FormatBool(row == 1)
	} else if format, known := madeUpValues[t]; known {
		return fmt.Sprintf(format, row)
	}
	return ""
}

var wildcards = regexp.MustCompile(`\*+`)

// madeUpName fits the source's path. A sample's own name will not do, as folders hold values too.
func madeUpName(source *config.Source, day civil.Date) string {
	template := source.Path
	if template == "" {
		template = map[config.Layout]string{config.Hive: "dt={dt}/*", config.Flat: "*"}[source.Layout]
	}
	if strings.HasSuffix(template, "*") {
		template += "." + string(source.Format)
	}
	date := day.String()
	fills := []string{"{dt}", date, "{yyyy}", date[:4], "{mm}", date[5:7], "{dd}", date[8:]}
	for _, f := range source.Columns.Fields {
		fills = append(fills, "{"+f.Name+"}", madeUpValue(f.Type, 1))
	}
	return source.Prefix + strings.NewReplacer(fills...).Replace(wildcards.ReplaceAllString(template, "example"))
}

func madeUpFile(source *config.Source) ([]byte, error) {
	columns := source.FileColumns(nil).Without(source.FromPath)
	var text string
	switch source.Format {
	case config.Parquet:
		return madeUpParquet(textRows(columns))
	case config.Avro:
		return madeUpAvro(textRows(columns))
	case config.CSV, config.TSV:
		text = madeUpCells(source.Reading, columns)
	default:
		text = madeUpJSON(source.Reading, columns)
	}
	charset, err := htmlindex.Get(cmp.Or(source.Encoding, "utf-8"))
	if err != nil {
		return nil, err
	}
	return charset.NewEncoder().Bytes([]byte(text))
}

func nameInFile(f schema.Field) string {
	if paths := f.FromPaths(); len(paths) > 0 {
		return paths[0][0].Name
	}
	return f.Name
}

func madeUpCells(reading config.Reading, columns schema.Schema) string {
	lineOf := func(cell func(schema.Field) string) string {
		cells := make([]string, len(columns))
		for i, f := range columns {
			cells[i] = cell(f)
			if reading.HasQuotes() && strings.ContainsAny(cells[i], reading.Delimiter+"\"\r\n") {
				cells[i] = `"` + strings.ReplaceAll(cells[i], `"`, `""`) + `"`
			}
		}
		return strings.Join(cells, reading.Delimiter) + "\n"
	}
	text := strings.Repeat("title\n", reading.SkipLines)
	if reading.HasHeader() {
		text += lineOf(nameInFile)
	}
	for _, row := range madeUpRows {
		text += lineOf(func(f schema.Field) string {
			return strings.Replace(madeUpValue(f.Type, row), ".", cmp.Or(string(reading.DecimalSeparator), "."), 1)
		})
	}
	return text + strings.Repeat("footer\n", reading.SkipLastLines)
}

func madeUpJSON(reading config.Reading, columns schema.Schema) string {
	var records []string
	for _, row := range madeUpRows {
		records = append(records, jsonValue(schema.Field{Type: schema.Record, Fields: columns}, row))
	}
	if reading.Format == config.NDJSON {
		return strings.Join(records, "\n") + "\n"
	}
	text := "[\n" + strings.Join(records, ",\n") + "\n]"
	if reading.Records != "" {
		path, _ := schema.ParseFieldPath(reading.Records) // The configuration has checked it.
		for _, step := range slices.Backward(path) {
			text = "{" + jsonString(step.Name) + ": " + text + "}"
		}
	}
	return text + "\n"
}

func jsonValue(f schema.Field, row int) string {
	switch value := madeUpValue(f.Type, row); {
	case f.Mode == schema.Repeated:
		f.Mode = schema.Nullable
		return "[" + jsonValue(f, row) + "]"
	case f.Type == schema.Record, f.Type == schema.JSON:
		var members []string
		for _, member := range f.Fields {
			members = append(members, jsonString(nameInFile(member))+": "+jsonValue(member, row))
		}
		return "{" + strings.Join(members, ", ") + "}"
	case json.Valid([]byte(value)): // A number or a boolean.
		return value
	default:
		return jsonString(value)
	}
}

func jsonString(text string) string {
	quoted, _ := json.Marshal(text) // Any string can be written.
	return string(quoted)
}

// textRows are for the formats that have types. Their values are texts, which the screen reads by the declared types.
func textRows(columns schema.Schema) (names []string, rows []map[string]string) {
	columns = columns.Without(func(f schema.Field) bool { return f.Mode == schema.Repeated || madeUpValue(f.Type, 1) == "" })
	for _, f := range columns {
		names = append(names, nameInFile(f))
	}
	for _, row := range madeUpRows {
		values := map[string]string{}
		for i, f := range columns {
			values[names[i]] = madeUpValue(f.Type, row)
		}
		rows = append(rows, values)
	}
	return names, rows
}

func madeUpParquet(names []string, rows []map[string]string) ([]byte, error) {
	if len(names) == 0 {
		return nil, errors.New("a Parquet file needs a column")
	}
	fields := parquet.Group{}
	for _, name := range names {
		fields[name] = parquet.String()
	}
	var file bytes.Buffer
	writer := parquet.NewWriter(&file, parquet.NewSchema("row", fields))
	for _, row := range rows {
		if err := writer.Write(row); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return file.Bytes(), err
}

func madeUpAvro(names []string, rows []map[string]string) ([]byte, error) {
	var fields []string
	for _, name := range names {
		fields = append(fields, `{"name": `+jsonString(name)+`, "type": "string"}`)
	}
	record, err := avro.Parse(`{"type": "record", "name": "row", "fields": [`+strings.Join(fields, ", ")+`]}`, avro.WithLaxNames(nil))
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	writer, err := ocf.NewWriter(&file, record)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		err = errors.Join(err, writer.Encode(row))
	}
	err = errors.Join(err, writer.Close())
	return file.Bytes(), err
}
