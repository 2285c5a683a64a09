package bigquery

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/columns"
	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
)

const (
	maxLabels            = 64
	maxLabelCharacters   = 63
	maxTableDescription  = 16_384
	maxClusteringColumns = 4
)

var (
	tableName       = regexp.MustCompile(`^[\p{L}\p{M}\p{N}\p{Pc}\p{Pd}\p{Zs}]+$`)
	labelKey        = regexp.MustCompile(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]*$`)
	labelValue      = regexp.MustCompile(`^[\p{Ll}\p{Lo}\p{N}_-]*$`)
	clusteringTypes = []string{"STRING", "INTEGER", "NUMERIC", "BIGNUMERIC", "BOOLEAN", "DATE", "DATETIME", "TIMESTAMP", "GEOGRAPHY", "RANGE"}
)

func checkLabels(labels map[string]string) error {
	if len(labels) > maxLabels {
		return fault.Invalid.Errorf("Too many labels: at most %d are allowed", maxLabels)
	}
	for key, value := range labels {
		if !labelKey.MatchString(key) || utf8.RuneCountInString(key) > maxLabelCharacters {
			return fault.Invalid.Errorf("Label key %q has invalid characters or is too long.", key)
		}
		if !labelValue.MatchString(value) || utf8.RuneCountInString(value) > maxLabelCharacters {
			return fault.Invalid.Errorf("Label value %q has invalid characters or is too long.", value)
		}
	}
	return nil
}

func typeOf(meta *bq.Table) string {
	switch {
	case meta.View != nil:
		return typeView
	case meta.ExternalDataConfiguration != nil:
		return typeExternal
	}
	return typeTable
}

// define checks what a user says about a table, and rewrites it as tables.get reports it.
func define(id tableID, meta *bq.Table) error {
	switch {
	case !tableName.MatchString(id.name) || len(id.name) > maxNameBytes:
		return fault.Invalid.Errorf("Invalid table ID %q.", id.name)
	case utf8.RuneCountInString(meta.Description) > maxTableDescription:
		return fault.Invalid.Errorf("The description of table %s is too long. The maximum length is %d characters.", id, maxTableDescription)
	case meta.MaterializedView != nil || meta.RangePartitioning != nil || meta.DefaultCollation != "":
		return fault.Unsupported("materialized views, range partitioning and collations")
	}
	meta.Kind, meta.Id, meta.TableReference, meta.Type = "bigquery#table", id.String(), id.reference(), typeOf(meta)
	if meta.Type != typeTable && (meta.TimePartitioning != nil || meta.Clustering != nil) {
		return fault.Invalid.Errorf("A table of type %s cannot be partitioned or clustered", meta.Type)
	}
	fields, err := columns.Normalize(fieldsOf(meta.Schema))
	if err != nil {
		return err
	}
	meta.Schema = &bq.TableSchema{Fields: fields}
	return cmp.Or(checkLabels(meta.Labels), definePartitioning(meta), checkClustering(meta))
}

func definePartitioning(meta *bq.Table) error {
	if meta.TimePartitioning == nil {
		return nil
	}
	spec := *meta.TimePartitioning
	spec.Type = cmp.Or(spec.Type, "DAY")
	column := columns.Find(meta.Schema.Fields, spec.Field)
	switch {
	case spec.Field == "":
		return fault.Unsupported("ingestion-time partitioning")
	case spec.ExpirationMs < 0:
		return fault.Invalid.Errorf("The partition expiration must be positive")
	case column == nil:
		return fault.Invalid.Errorf("The field specified for time partitioning cannot be found in the schema: %s", spec.Field)
	case !columns.IsDated(column.Type) || column.Mode == columns.Repeated:
		return fault.Invalid.Errorf("The field specified for time partitioning can only be of type TIMESTAMP, DATE or DATETIME, and not repeated. The type found is: %s.", column.Type)
	case !slices.Contains([]string{"HOUR", "DAY", "MONTH", "YEAR"}, spec.Type) || spec.Type == "HOUR" && column.Type == "DATE":
		return fault.Invalid.Errorf("Time partitioning by %s is not possible on a %s column", spec.Type, column.Type)
	}
	spec.Field, meta.TimePartitioning = column.Name, &spec
	return nil
}

func checkClustering(meta *bq.Table) error {
	if meta.Clustering == nil {
		return nil
	}
	names := meta.Clustering.Fields
	if len(names) > maxClusteringColumns {
		return fault.Invalid.Errorf("%d clustering fields specified, exceeding the limit of %d", len(names), maxClusteringColumns)
	}
	for i, name := range names {
		switch column := columns.Find(meta.Schema.Fields, name); {
		case column == nil:
			return fault.Invalid.Errorf("The field specified for clustering cannot be found in the schema. Invalid field: %s", name)
		case column.Mode == columns.Repeated || !slices.Contains(clusteringTypes, column.Type):
			return fault.Invalid.Errorf("Field %s has type %s, which is not supported for clustering, or is repeated", name, column.Type)
		case slices.Index(names, name) < i:
			return fault.Invalid.Errorf("Duplicate clustering field: %s", name)
		}
	}
	return nil
}

func partitioningSpec(meta *bq.Table) string {
	if meta.TimePartitioning == nil {
		return "none"
	}
	return strings.ToLower(fmt.Sprintf("interval(type:%s,field:%s)", cmp.Or(meta.TimePartitioning.Type, "DAY"), meta.TimePartitioning.Field))
}

// layoutSpec describes partitioning and clustering, which replacing a table may not change.
func layoutSpec(meta *bq.Table) string {
	if meta.Clustering == nil || len(meta.Clustering.Fields) == 0 {
		return partitioningSpec(meta)
	}
	return partitioningSpec(meta) + " clustering(" + strings.ToLower(strings.Join(meta.Clustering.Fields, ",")) + ")"
}
