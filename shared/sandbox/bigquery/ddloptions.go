package bigquery

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
	"github.com/freshet-data/freshet/shared/sandbox/googlesql"
)

// optionSetter stores the value of one DDL option. NULL resets it.
type optionSetter func(googlesql.Option) error

func setOptions(options googlesql.Options, setters map[string]optionSetter) error {
	for _, name := range slices.Sorted(maps.Keys(options)) {
		set, known := setters[name]
		if !known {
			return fault.Unsupported("the option %s here", name)
		}
		if err := set(options[name]); err != nil {
			return fault.InvalidQuery.Errorf("Invalid value for option %s: %v", name, err)
		}
	}
	return nil
}

func option[Value any](target *Value, parse func(googlesql.Option) (Value, error)) optionSetter {
	return func(o googlesql.Option) (err error) {
		var reset Value
		*target = reset
		if !o.Null {
			*target, err = parse(o)
		}
		return err
	}
}

func textOption(target *string) optionSetter {
	return option(target, func(o googlesql.Option) (string, error) { return o.Text, nil })
}

func keywordOption(target *string) optionSetter {
	return option(target, func(o googlesql.Option) (string, error) { return strings.ToUpper(o.Text), nil })
}

func boolOption(target *bool) optionSetter {
	return option(target, func(o googlesql.Option) (bool, error) { return strconv.ParseBool(o.Text) })
}

func intOption(target *int64) optionSetter {
	return option(target, func(o googlesql.Option) (int64, error) { return strconv.ParseInt(o.Text, 10, 64) })
}

func listOption(target *[]string) optionSetter {
	return option(target, func(o googlesql.Option) ([]string, error) { return o.List, nil })
}

func labelsOption(target *map[string]string) optionSetter {
	return option(target, func(o googlesql.Option) (map[string]string, error) { return o.Pairs, nil })
}

func setDatasetOptions(d *bq.Dataset, options googlesql.Options) error {
	return setOptions(options, map[string]optionSetter{
		"description":           textOption(&d.Description),
		"friendly_name":         textOption(&d.FriendlyName),
		"labels":                labelsOption(&d.Labels),
		"location":              textOption(&d.Location),
		"max_time_travel_hours": intOption(&d.MaxTimeTravelHours),
		"storage_billing_model": keywordOption(&d.StorageBillingModel),
	})
}

func setTableOptions(meta *bq.Table, options googlesql.Options) error {
	setters := map[string]optionSetter{
		"description":              textOption(&meta.Description),
		"friendly_name":            textOption(&meta.FriendlyName),
		"labels":                   labelsOption(&meta.Labels),
		"require_partition_filter": boolOption(&meta.RequirePartitionFilter),
		"expiration_timestamp": option(&meta.ExpirationTime, func(o googlesql.Option) (int64, error) {
			at, err := time.Parse(time.RFC3339, o.Text)
			return at.UnixMilli(), err
		}),
	}
	config := meta.ExternalDataConfiguration
	if config == nil {
		return setOptions(options, setters)
	}
	csv, parquet, hive := &bq.CsvOptions{}, &bq.ParquetOptions{}, &bq.HivePartitioningOptions{}
	maps.Copy(setters, map[string]optionSetter{
		"uris":                              listOption(&config.SourceUris),
		"format":                            keywordOption(&config.SourceFormat),
		"compression":                       keywordOption(&config.Compression),
		"max_bad_records":                   intOption(&config.MaxBadRecords),
		"ignore_unknown_values":             boolOption(&config.IgnoreUnknownValues),
		"time_zone":                         textOption(&config.TimeZone),
		"date_format":                       textOption(&config.DateFormat),
		"reference_file_schema_uri":         textOption(&config.ReferenceFileSchemaUri),
		"hive_partition_uri_prefix":         textOption(&hive.SourceUriPrefix),
		"require_hive_partition_filter":     boolOption(&hive.RequirePartitionFilter),
		"enable_list_inference":             boolOption(&parquet.EnableListInference),
		"allow_jagged_rows":                 boolOption(&csv.AllowJaggedRows),
		"allow_quoted_newlines":             boolOption(&csv.AllowQuotedNewlines),
		"encoding":                          keywordOption(&csv.Encoding),
		"field_delimiter":                   textOption(&csv.FieldDelimiter),
		"null_marker":                       textOption(&csv.NullMarker),
		"null_markers":                      listOption(&csv.NullMarkers),
		"preserve_ascii_control_characters": boolOption(&csv.PreserveAsciiControlCharacters),
		"quote":                             option(&csv.Quote, func(o googlesql.Option) (*string, error) { return &o.Text, nil }),
		"skip_leading_rows":                 intOption(&csv.SkipLeadingRows),
		"source_column_match":               keywordOption(&csv.SourceColumnMatch),
	})
	err := setOptions(options, setters)
	switch config.SourceFormat {
	case "CSV":
		config.CsvOptions = csv
	case formatParquet:
		config.ParquetOptions = parquet
	case "JSON", formatJSON:
		config.SourceFormat, config.JsonOptions = formatJSON, &bq.JsonOptions{Encoding: csv.Encoding}
	}
	if hive.SourceUriPrefix != "" {
		config.HivePartitioningOptions = hive
	}
	return err
}
