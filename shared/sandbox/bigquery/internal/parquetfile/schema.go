// Package parquetfile maps Parquet schemas to BigQuery's, by Google's table of conversions.
package parquetfile

import (
	"errors"
	"os"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/columns"
	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
)

// Schema is the schema that BigQuery detects in the file at path. Errors name it by uri.
func Schema(uri, path string, options *bq.ParquetOptions) ([]*columns.Field, error) {
	stored, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fault.NotFound.Errorf("Not found: Files %s", uri)
	} else if err != nil {
		return nil, err
	}
	defer stored.Close()
	info, err := stored.Stat()
	if err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(stored, info.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, fault.Invalid.Errorf("Input file is not in Parquet format: %v. File: %s", err, uri)
	}
	return record(file.Root(), options != nil && options.EnableListInference)
}

func record(group *parquet.Column, inferLists bool) ([]*columns.Field, error) {
	var fields []*columns.Field
	for _, column := range group.Columns() {
		f, err := field(column, inferLists)
		if err != nil {
			return nil, err
		}
		fields = append(fields, f)
	}
	return fields, nil
}

func field(column *parquet.Column, inferLists bool) (*columns.Field, error) {
	f := &columns.Field{Name: column.Name(), Mode: "NULLABLE"}
	if column.Repeated() {
		f.Mode = columns.Repeated
	}
	var err error
	switch kind := column.Type().String(); {
	case column.Leaf():
		f.Type, err = leafType(column)
	case kind == "MAP", kind == "LIST" && !inferLists:
		err = fault.Unsupported("the Parquet %s column %s; only lists can be read, with enableListInference", kind, f.Name)
	case kind == "LIST":
		item := column.Columns()[0]
		if !item.Leaf() && len(item.Columns()) == 1 {
			item = item.Columns()[0]
			if item.Type().String() == "LIST" {
				return nil, fault.Unsupported("the Parquet column %s, a list of lists", f.Name)
			}
		}
		f, err = field(item, inferLists)
		if err == nil {
			f.Name, f.Mode = column.Name(), columns.Repeated
		}
	default:
		f.Type = "RECORD"
		f.Fields, err = record(column, inferLists)
	}
	return f, err
}

var physicalTypes = map[parquet.Kind]string{
	parquet.Boolean: "BOOLEAN", parquet.Int32: "INTEGER", parquet.Int64: "INTEGER", parquet.Int96: "TIMESTAMP",
	parquet.Float: "FLOAT", parquet.Double: "FLOAT", parquet.ByteArray: "BYTES", parquet.FixedLenByteArray: "BYTES",
}

func leafType(column *parquet.Column) (string, error) {
	var annotation format.LogicalTypeValue
	if logical := column.Type().LogicalType(); logical != nil {
		annotation = logical.Value
	}
	fitsMicros := func(unit format.TimeUnit) bool {
		_, nanos := unit.Value.(*format.NanoSeconds)
		return !nanos
	}
	switch logical := annotation.(type) {
	case nil, *format.IntType:
		if column.Type().String() != "INTERVAL" {
			return physicalTypes[column.Type().Kind()], nil
		}
	case *format.StringType:
		return "STRING", nil
	case *format.DateType:
		return "DATE", nil
	case *format.TimeType:
		if fitsMicros(logical.Unit) {
			return "TIME", nil
		}
	case *format.TimestampType:
		if fitsMicros(logical.Unit) {
			return "TIMESTAMP", nil
		}
	case *format.DecimalType:
		if logical.Precision <= 38 && logical.Scale <= 9 {
			return "NUMERIC", nil
		}
	}
	return "", fault.Unsupported("the Parquet type %s of column %s", column.Type(), column.Name())
}

// readableAs lists the declared types, other than its own, that a detected type may be read as.
var readableAs = map[string][]string{"TIMESTAMP": {"DATETIME"}, "NUMERIC": {"BIGNUMERIC"}}

// Check refuses a file whose columns do not fit the table's. They are matched by name.
func Check(uri string, inFile, declared []*columns.Field) error {
	for _, want := range declared {
		switch have := columns.Find(inFile, want.Name); {
		case have == nil && want.Mode == columns.Required:
			return fault.Invalid.Errorf("Missing required field: %s. File: %s", want.Name, uri)
		case have == nil:
		case have.Type == "STRING" && (want.Type == "JSON" || want.Type == "GEOGRAPHY"):
			return fault.Unsupported("reading Parquet column %s as %s", want.Name, want.Type)
		case have.Type != want.Type && !slices.Contains(readableAs[have.Type], want.Type),
			(have.Mode == columns.Repeated) != (want.Mode == columns.Repeated):
			return fault.Invalid.Errorf("Parquet column '%s' has type %s (%s) which does not match the target type %s. File: %s", want.Name, have.Type, have.Mode, want.Type, uri)
		default:
			if err := Check(uri, have.Fields, want.Fields); err != nil {
				return err
			}
		}
	}
	return nil
}
