package bigquery

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/columns"
	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
	"github.com/freshet-data/freshet/shared/sandbox/googlesql"
)

const (
	maxHiveKeys = 10
	hiveNull    = "__HIVE_DEFAULT_PARTITION__"
)

var (
	hiveKeySpec  = regexp.MustCompile(`^\{(\w+):(\w+)\}$`)
	hiveKeyTypes = map[string]string{"STRING": "VARCHAR", "INTEGER": "BIGINT", "DATE": "DATE", "TIMESTAMP": "TIMESTAMP"}
)

// hiveKeys reads the keys from a CUSTOM prefix. Without a mode, the table is not partitioned.
func hiveKeys(config *bq.ExternalDataConfiguration) ([]*columns.Field, error) {
	hive := config.HivePartitioningOptions
	switch {
	case hive == nil || hive.Mode == "":
		return nil, nil
	case hive.Mode == "AUTO" || hive.Mode == "STRINGS":
		return nil, fault.Unsupported("Hive partitioning in %s mode; use CUSTOM", hive.Mode)
	case hive.Mode != "CUSTOM":
		return nil, fault.Invalid.Errorf("Invalid Hive partitioning mode: %s", hive.Mode)
	}
	var keys []*columns.Field
	for spec := range strings.SplitSeq(strings.TrimSuffix(hive.SourceUriPrefix[len(hivePrefix(hive)):], "/"), "/") {
		m := hiveKeySpec.FindStringSubmatch(spec)
		if m == nil || hiveKeyTypes[columns.LegacyType(m[2])] == "" || len(keys) == maxHiveKeys {
			return nil, fault.Invalid.Errorf("In CUSTOM mode, sourceUriPrefix must end in 1 to %d keys such as {dt:DATE}, of type STRING, INTEGER, DATE or TIMESTAMP: %s", maxHiveKeys, hive.SourceUriPrefix)
		}
		keys = append(keys, &columns.Field{Name: m[1], Type: columns.LegacyType(m[2]), Mode: "NULLABLE"})
	}
	return keys, nil
}

// hivePrefix is the part of sourceUriPrefix before the keys.
func hivePrefix(hive *bq.HivePartitioningOptions) string {
	if at := strings.Index(hive.SourceUriPrefix, "/{"); at >= 0 {
		return hive.SourceUriPrefix[:at+1]
	}
	return hive.SourceUriPrefix
}

// hiveKeyNames takes a configuration that hiveKeys has accepted.
func hiveKeyNames(config *bq.ExternalDataConfiguration) []string {
	keys, _ := hiveKeys(config)
	var names []string
	for _, key := range keys {
		names = append(names, key.Name)
	}
	return names
}

// readHiveKeys fills in each file's keys. One path that does not fit fails the whole table.
func readHiveKeys(meta *bq.Table, files []externalFile) error {
	config, name := meta.ExternalDataConfiguration, "this table"
	if meta.TableReference != nil {
		name = "table " + meta.TableReference.TableId
	}
	keys, err := hiveKeys(config)
	if err != nil || len(keys) == 0 {
		return err
	}
	if len(files) == 0 {
		return fault.InvalidQuery.Errorf("Cannot query hive partitioned data for %s without any associated files.", name)
	}
	prefix, want := hivePrefix(config.HivePartitioningOptions), hiveKeyNames(config)
	for i, file := range files {
		files[i].keys, err = parseHivePath(file.uri, prefix, keys, want)
		if err != nil {
			return fault.InvalidQuery.Errorf("Error while reading %s, error message: %v. File: %s", name, err, file.uri)
		}
	}
	return nil
}

func parseHivePath(uri, prefix string, keys []*columns.Field, want []string) ([]*string, error) {
	path, under := strings.CutPrefix(uri, prefix)
	if !under {
		return nil, fmt.Errorf("the file is not under the source URI prefix %s", prefix)
	}
	levels := strings.Split(path, "/")
	var names, texts []string
	for _, level := range levels[:len(levels)-1] {
		if name, text, isKey := strings.Cut(level, "="); isKey {
			names, texts = append(names, name), append(texts, text)
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("hive partitioning was requested, but no partition keys were detected; expected %v", want)
	}
	if !slices.Equal(names, want) {
		return nil, fault.InvalidQuery.Errorf("Partition keys should be invariant from table creation across all partitions. Expected %v, found %v", want, names)
	}
	values := make([]*string, len(keys))
	for i, key := range keys {
		if texts[i] == hiveNull {
			continue
		}
		value, err := parseHiveValue(texts[i], key.Type)
		if err != nil {
			return nil, fmt.Errorf("the value %q of partition key %s cannot be parsed as %s", texts[i], key.Name, key.Type)
		}
		values[i] = &value
	}
	return values, nil
}

func parseHiveValue(text, typeName string) (string, error) {
	if unescaped, err := url.PathUnescape(text); err == nil {
		text = unescaped
	}
	switch typeName {
	case "INTEGER":
		n, err := strconv.ParseInt(text, 10, 64)
		return strconv.FormatInt(n, 10), err
	case "DATE":
		day, err := time.Parse("2006-1-2", text)
		return day.Format(time.DateOnly), err
	case "TIMESTAMP":
		instant, err := time.Parse(time.DateTime, strings.TrimSuffix(strings.Replace(text, "T", " ", 1), "Z"))
		return instant.Format("2006-01-02 15:04:05.999999"), err
	}
	return text, nil
}

// hiveLiteral is a key's value as a DuckDB expression.
func hiveLiteral(value *string, key *columns.Field) string {
	if value == nil {
		return "NULL::" + hiveKeyTypes[key.Type]
	}
	return googlesql.QuoteString(*value) + "::" + hiveKeyTypes[key.Type]
}

// pruneFiles keeps the files whose keys pass a DuckDB predicate.
func (tx *session) pruneFiles(files []externalFile, keys []*columns.Field, filter string) ([]externalFile, error) {
	if filter == "" {
		return files, nil
	}
	names, tuples := []string{`"@file"`}, make([]string, len(files))
	for _, key := range keys {
		names = append(names, columns.Name(key.Name))
	}
	for i, file := range files {
		values := []string{strconv.Itoa(i)}
		for k, key := range keys {
			values = append(values, hiveLiteral(file.keys[k], key))
		}
		tuples[i] = "(" + strings.Join(values, ", ") + ")"
	}
	var (
		kept  []externalFile
		index int
	)
	query := fmt.Sprintf(`SELECT "@file" FROM (VALUES %s) AS files(%s) WHERE %s`, strings.Join(tuples, ", "), strings.Join(names, ", "), filter)
	err := tx.eachRow(query, []any{&index}, func() error {
		kept = append(kept, files[index])
		return nil
	})
	return kept, err
}
