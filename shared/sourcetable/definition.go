package sourcetable

import (
	"fmt"
	"strings"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/screen/report"
)

func (t Table) bucketURI() string { return "gs://" + t.landing.Config.Bucket + "/" }

func (t Table) patternsOf(table *bigquery.TableMetadata) patterns {
	var found patterns
	if table != nil && table.ExternalDataConfig != nil {
		for _, uri := range table.ExternalDataConfig.SourceURIs {
			found = append(found, strings.TrimPrefix(uri, t.bucketURI()))
		}
	}
	return found
}

func isGzip(table *bigquery.TableMetadata) bool {
	return table != nil && table.ExternalDataConfig != nil && table.ExternalDataConfig.Compression == bigquery.Gzip
}

// bigQueryEncodings are the ones that BigQuery's CSV reader has besides UTF-8.
var bigQueryEncodings = map[string]bigquery.Encoding{"windows-1252": bigquery.ISO_8859_1, "utf-16le": "UTF-16LE", "utf-16be": "UTF-16BE"}

// definition tells BigQuery's own reader as much of the source's settings as it can follow.
func (t Table) definition(uris patterns, gzip bool) *bigquery.ExternalDataConfig {
	source := t.source
	external := &bigquery.ExternalDataConfig{SourceFormat: bigquery.JSON}
	for _, pattern := range uris {
		external.SourceURIs = append(external.SourceURIs, t.bucketURI()+pattern)
	}
	if constant, keys := source.Template().HiveKeys(); len(keys) > 0 {
		var specs []string
		for _, key := range t.hiveKeys().BigQuery() {
			specs = append(specs, fmt.Sprintf("{%s:%s}", key.Name, key.Type))
		}
		external.HivePartitioningOptions = &bigquery.HivePartitioningOptions{
			Mode: bigquery.CustomHivePartitioningMode, SourceURIPrefix: t.bucketURI() + source.Prefix + constant + strings.Join(specs, "/"),
		}
	}
	if source.Format == config.Parquet {
		external.SourceFormat, external.Options = bigquery.Parquet, &bigquery.ParquetOptions{EnableListInference: true, EnumAsString: true}
		external.DecimalTargetTypes = []bigquery.DecimalTargetType{bigquery.NumericTargetType, bigquery.BigNumericTargetType, bigquery.StringTargetType}
		return external
	}
	external.IgnoreUnknownValues, external.MaxBadRecords = true, source.SourceBadRecords
	external.DateFormat = report.ReaderDateFormat(source.DateFormat)
	if zone := source.TimestampZone.Location().String(); zone != "UTC" {
		external.TimeZone = zone
	}
	if gzip {
		external.Compression = bigquery.Gzip
	}
	if source.Format.HasCells() {
		csv := &bigquery.CSVOptions{
			FieldDelimiter: source.Delimiter, AllowQuotedNewlines: true, AllowJaggedRows: true, ForceZeroQuote: !source.HasQuotes(),
			SkipLeadingRows: int64(source.SkipLines), Encoding: bigQueryEncodings[source.Encoding], PreserveASCIIControlCharacters: true,
		}
		if len(source.NullMarkers) > 0 {
			csv.NullMarkers = append([]string{""}, source.NullMarkers...)
		}
		if source.HasHeader() {
			csv.SkipLeadingRows++
			csv.SourceColumnMatch = bigquery.SourceColumnMatchName
		}
		external.SourceFormat, external.Options = bigquery.CSV, csv
	}
	return external
}

// reader describes the options that decide how files are read, so that two definitions can be compared.
func reader(external *bigquery.ExternalDataConfig) string {
	text := fmt.Sprintln(external.SourceFormat, external.MaxBadRecords, external.DateFormat, external.TimeZone)
	if hive := external.HivePartitioningOptions; hive != nil {
		// BigQuery may hand the prefix back without its keys.
		prefix, _, _ := strings.Cut(hive.SourceURIPrefix, "{")
		text += fmt.Sprintln(strings.TrimSuffix(prefix, "/"))
	}
	if csv, ok := external.Options.(*bigquery.CSVOptions); ok {
		text += fmt.Sprintln(csv.FieldDelimiter, csv.SkipLeadingRows, csv.ForceZeroQuote, csv.NullMarkers, csv.PreserveASCIIControlCharacters,
			strings.TrimPrefix(string(csv.Encoding), string(bigquery.UTF_8)), csv.SourceColumnMatch == bigquery.SourceColumnMatchName)
	}
	return text
}
