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
// Given a table's columns it looks at no others, whose types then do not matter.
func Schema(uri, path string, config *bq.ExternalDataConfiguration, declared []*columns.Field) ([]*columns.Field, error) {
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
	found := slices.DeleteFunc(slices.Clone(file.Root().Columns()), func(column *parquet.Column) bool {
		return declared != nil && columns.Find(declared, column.Name()) == nil
	})
	d := detector{config.ParquetOptions != nil && config.ParquetOptions.EnableListInference, config.DecimalTargetTypes}
	return d.record(found)
}

// detector has the options of a table that bear on the types.
type detector struct {
	inferLists     bool
	decimalTargets []string
}

func (d detector) record(members []*parquet.Column) ([]*columns.Field, error) {
	var fields []*columns.Field
	for _, column := range members {
		f, err := d.field(column)
		if err != nil {
			return nil, err
		}
		fields = append(fields, f)
	}
	return fields, nil
}

func (d detector) field(column *parquet.Column) (*columns.Field, error) {
	f := &columns.Field{Name: column.Name(), Mode: "NULLABLE"}
	if column.Repeated() {
		f.Mode = columns.Repeated
	}
	var err error
	switch kind := column.Type().String(); {
	case column.Leaf():
		f.Type, err = d.leafType(column)
	case kind == "MAP", kind == "LIST" && !d.inferLists:
		err = fault.Unsupported("the Parquet %s column %s; only lists can be read, with enableListInference", kind, f.Name)
	case kind == "LIST":
		item := column.Columns()[0]
		if !item.Leaf() && len(item.Columns()) == 1 {
			item = item.Columns()[0]
			if item.Type().String() == "LIST" {
				return nil, fault.Unsupported("the Parquet column %s, a list of lists", f.Name)
			}
		}
		f, err = d.field(item)
		if err == nil {
			f.Name, f.Mode = column.Name(), columns.Repeated
		}
	default:
		f.Type = "RECORD"
		f.Fields, err = d.record(column.Columns())
	}
	return f, err
}

var physicalTypes = map[parquet.Kind]string{
	parquet.Boolean: "BOOLEAN", parquet.Int32: "INTEGER", parquet.Int64: "INTEGER", parquet.Int96: "TIMESTAMP",
	parquet.Float: "FLOAT", parquet.Double: "FLOAT", parquet.ByteArray: "BYTES", parquet.FixedLenByteArray: "BYTES",
}

func (d detector) leafType(column *parquet.Column) (string, error) {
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
		if target := decimalTarget(d.decimalTargets, logical); isReadExactly(logical, target) {
			return target, nil
		}
	}
	return "", fault.Unsupported("the Parquet type %s of column %s", column.Type(), column.Name())
}

// The most digits that each type has before and after the point.
const (
	numericWhole, numericScale       = 29, 9
	bigNumericWhole, bigNumericScale = 38, 38
)

// decimalTarget applies decimalTargetTypes: the narrowest listed type that has room, or else the widest listed.
func decimalTarget(listed []string, decimal *format.DecimalType) string {
	whole, target := decimal.Precision-decimal.Scale, "NUMERIC"
	for _, candidate := range []struct {
		name    string
		hasRoom bool
	}{
		{"NUMERIC", whole <= numericWhole && decimal.Scale <= numericScale},
		{"BIGNUMERIC", whole <= bigNumericWhole && decimal.Scale <= bigNumericScale},
		{"STRING", true},
	} {
		if slices.Contains(listed, candidate.name) {
			if target = candidate.name; candidate.hasRoom {
				break
			}
		}
	}
	return target
}

// maxEngineDigits is the precision past which DuckDB reads a decimal as a float.
const maxEngineDigits = 38

// isReadExactly rules out that too, and what Google leaves open: how digits are rounded off, and written as text.
func isReadExactly(decimal *format.DecimalType, target string) bool {
	return decimal.Precision <= maxEngineDigits && (target == "BIGNUMERIC" || target == "NUMERIC" && decimal.Scale <= numericScale)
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
