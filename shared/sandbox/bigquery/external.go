package bigquery

import (
	"cmp"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/columns"
	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/parquetfile"
	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/textfile"
)

const (
	formatJSON    = "NEWLINE_DELIMITED_JSON"
	formatParquet = "PARQUET"
	maxSourceURIs = 10_000
)

var (
	fileNameColumn  = &columns.Field{Name: "_FILE_NAME", Type: "STRING"}
	repeatedSlashes = regexp.MustCompile(`//+`)
)

// externalFile is an object that an external table reads.
type externalFile struct {
	Object
	uri string
	// keys holds the values of the Hive keys, nil for NULL.
	keys []*string
}

// defineExternal turns the definition of a new external table into its stored form: the schema
// at the top level only, with the Hive keys appended.
func (s *Server) defineExternal(meta *bq.Table) error {
	config := *meta.ExternalDataConfiguration
	outer, outerErr := columns.Normalize(fieldsOf(meta.Schema))
	fields, err := columns.Normalize(fieldsOf(config.Schema))
	keys, keysErr := hiveKeys(&config)
	if err := cmp.Or(outerErr, err, keysErr); err != nil {
		return err
	}
	switch {
	case len(outer) > 0 && len(fields) > 0 && !reflect.DeepEqual(outer, fields):
		return fault.Invalid.Errorf("Schemas are specified for both the table and its external data configuration, and they differ.")
	case len(outer) > 0:
		fields = outer
	case len(fields) == 0:
		fields, err = s.inferSchema(&config, meta.Location)
		if err != nil {
			return err
		}
	}
	for _, key := range keys {
		if columns.Find(fields, key.Name) != nil {
			return fault.InvalidQuery.Errorf("Duplicate column name %s: it is both a column of the files and a Hive partition key", key.Name)
		}
	}
	config.Schema = nil
	meta.Schema, meta.ExternalDataConfiguration = &bq.TableSchema{Fields: append(fields, keys...)}, &config
	return s.checkExternal(meta)
}

func (s *Server) inferSchema(config *bq.ExternalDataConfiguration, location string) ([]*columns.Field, error) {
	switch {
	case config.SourceFormat != formatParquet && config.Autodetect:
		return nil, fault.Unsupported("schema auto-detection")
	case config.SourceFormat != formatParquet:
		return nil, fault.Invalid.Errorf("An external table over CSV or JSON needs a schema.")
	case config.ReferenceFileSchemaUri != "":
		config = &bq.ExternalDataConfiguration{SourceUris: []string{config.ReferenceFileSchemaUri}, ParquetOptions: config.ParquetOptions, DecimalTargetTypes: config.DecimalTargetTypes}
	}
	files, err := s.listFiles(config, location)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fault.Invalid.Errorf("Error while reading table: the URIs matched no files to take the schema from.")
	}
	last := slices.MaxFunc(files, func(a, b externalFile) int { return cmp.Compare(a.uri, b.uri) })
	return parquetfile.Schema(last.uri, last.Path, config, nil)
}

// evolveExternal applies the rules of tables.patch to an external table.
func evolveExternal(old *table, meta *bq.Table, schemaSent bool) error {
	config := meta.ExternalDataConfiguration
	update, err := columns.Normalize(fieldsOf(meta.Schema))
	inner, innerErr := columns.Normalize(fieldsOf(config.Schema))
	keys, keysErr := hiveKeys(config)
	oldKeys, _ := hiveKeys(old.Meta.ExternalDataConfiguration)
	switch err := cmp.Or(err, innerErr, keysErr); {
	case err != nil:
		return err
	case !reflect.DeepEqual(keys, oldKeys):
		return fault.Invalid.Errorf("The Hive partition keys of table %s cannot change. Recreate the table.", old.id())
	case inner != nil && !schemaSent:
		return fault.Unsupported("patching externalDataConfiguration.schema, which Google leaves undefined; send the top-level schema with the Hive keys kept")
	case inner != nil && !reflect.DeepEqual(inner, update):
		return fault.Invalid.Errorf("Schemas are specified for both the table and its external data configuration, and they differ.")
	}
	if _, err := columns.Evolve(old.fields(), update); err != nil {
		return fault.Unsupported("this change to external table %s, which Google does not document as allowed (%v); recreate the table", old.id(), err)
	}
	// BigQuery derives the Hive keys from the paths, and does not promise to keep what is said about them.
	for _, key := range keys {
		columns.Find(update, key.Name).Description = ""
	}
	meta.Schema, config.Schema = &bq.TableSchema{Fields: update}, nil
	return nil
}

// checkExternal checks an external table in its stored form. As in BigQuery, that reads no
// file, but a Hive table's paths must already fit.
func (s *Server) checkExternal(meta *bq.Table) error {
	config := meta.ExternalDataConfiguration
	switch {
	case !slices.Contains([]string{formatJSON, "CSV", formatParquet}, config.SourceFormat):
		return fault.Unsupported("the source format %q", config.SourceFormat)
	case config.FileSetSpecType == "FILE_SET_SPEC_TYPE_NEW_LINE_DELIMITED_MANIFEST" || config.JsonExtension != "" || config.MetadataCacheMode != "" || config.ObjectMetadata != "":
		return fault.Unsupported("manifests, GeoJSON files, metadata caching and object tables")
	case !slices.Contains([]string{"", "NONE", "GZIP"}, config.Compression):
		return fault.Invalid.Errorf("Invalid value for compression: %s", config.Compression)
	case len(config.SourceUris) == 0 || len(config.SourceUris) > maxSourceURIs:
		return fault.Invalid.Errorf("An external table needs between 1 and %d source URIs, found %d", maxSourceURIs, len(config.SourceUris))
	}
	for _, uri := range config.SourceUris {
		if _, _, err := splitURI(uri); err != nil {
			return err
		}
	}
	if err := columns.CheckExternal(fieldsOf(meta.Schema), config.SourceFormat); err != nil {
		return err
	}
	if config.SourceFormat != formatParquet {
		if _, err := textfile.NewReader(config, fileColumns(meta), func(string) bool { return false }, io.Discard); err != nil {
			return err
		}
	}
	keys := hiveKeyNames(config)
	if len(keys) == 0 {
		return nil
	}
	hive := *config.HivePartitioningOptions
	hive.Fields, config.HivePartitioningOptions = keys, &hive
	_, err := s.tableFiles(meta)
	return err
}

// fileColumns is the schema without the Hive keys.
func fileColumns(meta *bq.Table) []*columns.Field {
	keys := hiveKeyNames(meta.ExternalDataConfiguration)
	return slices.DeleteFunc(slices.Clone(fieldsOf(meta.Schema)), func(f *columns.Field) bool { return slices.Contains(keys, f.Name) })
}

func splitURI(uri string) (bucket, pattern string, err error) {
	rest, isStorage := strings.CutPrefix(uri, "gs://")
	bucket, pattern, _ = strings.Cut(rest, "/")
	switch {
	case !isStorage || bucket == "" || pattern == "" || strings.Contains(bucket, "*"):
		return "", "", fault.Invalid.Errorf("Source URI must be a Google Cloud Storage location: %s", uri)
	case strings.Count(pattern, "*") > 1:
		return "", "", fault.Invalid.Errorf("Using multiple asterisks in Google Cloud Storage source URI is not supported: %s", uri)
	}
	return bucket, repeatedSlashes.ReplaceAllString(pattern, "/"), nil
}

// tableFiles lists what an external table reads now, with the values of its Hive keys.
func (s *Server) tableFiles(meta *bq.Table) ([]externalFile, error) {
	files, err := s.listFiles(meta.ExternalDataConfiguration, meta.Location)
	if err != nil {
		return nil, err
	}
	return files, readHiveKeys(meta, files)
}

func (s *Server) listFiles(config *bq.ExternalDataConfiguration, location string) ([]externalFile, error) {
	var files []externalFile
	seen := map[string]bool{}
	for _, uri := range config.SourceUris {
		bucket, pattern, err := splitURI(uri)
		if err != nil {
			return nil, err
		}
		bucketLocation, exists := s.opts.Objects.Location(bucket)
		if !exists {
			return nil, fault.NotFound.Errorf("Not found: Files %s", uri)
		}
		if !colocated(canonicalLocation(bucketLocation), location) {
			return nil, fault.Invalid.Errorf("Cannot read and write in different locations: source: %s, destination: %s", canonicalLocation(bucketLocation), location)
		}
		prefix, suffix, wild := strings.Cut(pattern, "*")
		before := len(files)
		for _, object := range s.opts.Objects.List(bucket, prefix) {
			if wild && !matchesWildcard(object.Name, prefix, suffix) || !wild && object.Name != pattern {
				continue
			}
			file := externalFile{Object: object, uri: "gs://" + bucket + "/" + object.Name}
			if seen[file.uri] {
				return nil, fault.Unsupported("source URIs that match %s twice, which Google leaves undefined", file.uri)
			}
			files, seen[file.uri] = append(files, file), true
		}
		if !wild && len(files) == before {
			return nil, fault.NotFound.Errorf("Not found: Files %s", uri)
		}
	}
	return files, nil
}

// matchesWildcard follows Google's examples: p/*.csv and p/x* reach into subfolders, p/x*.csv does not.
func matchesWildcard(name, prefix, suffix string) bool {
	middle, matches := strings.CutSuffix(name[len(prefix):], suffix)
	deep := suffix == "" || prefix == "" || strings.HasSuffix(prefix, "/")
	return matches && !strings.HasSuffix(name, "/") && (deep || !strings.Contains(middle, "/"))
}

func colocated(bucket, dataset string) bool {
	alsoFrom := map[string][]string{"US": {"us-central1", "nam4"}, "EU": {"europe-west1", "europe-west4", "eur4"},
		"us-central1": {"nam4"}, "europe-west4": {"eur4"}, "asia-northeast1": {"asia1"}, "asia-northeast2": {"asia1"}}
	return bucket == dataset || dataset == "" || slices.Contains(alsoFrom[dataset], bucket)
}
