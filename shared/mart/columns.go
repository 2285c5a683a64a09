package mart

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
)

// extractDate is the column that Freshet adds to a snapshot.
var extractDate = schema.Field{Name: "extract_date", Type: schema.Date, Description: "Day on which the snapshot was taken"}

// Misfit is a setting of a mart that does not suit its query's columns.
type Misfit struct {
	// Setting is the key under the mart, and is empty when the query itself is at fault.
	Setting string
	Message string
}

// unnamed matches what BigQuery calls a result column that has no name.
var unnamed = regexp.MustCompile(`^f\d+_$`)

// Columns returns those of the mart's table, given those of its query, and the settings that do not fit.
func Columns(m *config.Mart, result schema.Schema) (schema.Schema, []Misfit) {
	var misfits []Misfit
	fail := func(setting, format string, args ...any) {
		misfits = append(misfits, Misfit{setting, fmt.Sprintf(format, args...)})
	}
	first := result.Positions()
	for i, field := range result {
		if field.Name == "" || unnamed.MatchString(field.Name) {
			fail("", "column %d of the query has no name; give it one with AS", i+1)
		} else if first[strings.ToLower(field.Name)] < i {
			fail("", "the query has two columns named %s; rename one with AS", field.Name)
		}
	}
	table := slices.Clone(result)
	if m.Kind == config.SnapshotMart {
		if result.Index(extractDate.Name) >= 0 {
			fail("", "the query has a column %s, which Freshet adds to a snapshot; rename it or leave it out", extractDate.Name)
		}
		table = slices.Insert(table, 0, extractDate)
	}
	need := func(setting string, names ...string) {
		for _, name := range names {
			if table.Index(name) < 0 {
				fail(setting, "%s names %q, which the query does not return; %s", setting, name, config.Suggest(name, table.Names()))
			}
		}
	}
	need("key", m.Key...)
	need("cluster_by", m.ClusterBy...)
	if field, found := table.Find(m.PartitionBy); found && m.PartitionBy != "" && (!field.Type.Temporal() || field.Mode == schema.Repeated) {
		fail("partition_by", "partition_by names %s, which is %s; use a DATE, DATETIME or TIMESTAMP column", field.Name, field.TypeName())
	} else if m.PartitionBy != "" {
		need("partition_by", m.PartitionBy)
	}
	for name, description := range m.Columns {
		if i := table.Index(name); i >= 0 {
			table[i].Description = description
		}
	}
	return table, misfits
}

// partitionColumn is empty for a mart that is not partitioned.
func partitionColumn(m *config.Mart) string {
	if m.Kind == config.SnapshotMart {
		return cmp.Or(m.PartitionBy, extractDate.Name)
	}
	return m.PartitionBy
}

// byDay formats the partitioning of a column for DDL.
func byDay(fields schema.Schema, name string) string {
	field, found := fields.Find(name)
	switch {
	case !found:
		return ""
	case field.Type == schema.Date:
		return sqltext.Column(field).String()
	}
	return fmt.Sprintf("%s_TRUNC(%s, DAY)", field.Type, sqltext.Column(field))
}

// coercions lists, in order, the types of which each can be written to a column of any later one.
var coercions = []schema.Type{schema.Int64, schema.Numeric, schema.BigNumeric, schema.Float64}

// fits reports whether a stored column takes the values of a query's. BigQuery assigns a record's
// members by position, so those must match by name too, or values would land in the wrong ones.
func fits(stored, incoming schema.Field) bool {
	if (stored.Mode == schema.Repeated) != (incoming.Mode == schema.Repeated) {
		return false
	}
	if stored.Type != incoming.Type {
		from := slices.Index(coercions, incoming.Type)
		return stored.Mode != schema.Repeated && from >= 0 && from < slices.Index(coercions, stored.Type)
	}
	return slices.EqualFunc(stored.Fields, incoming.Fields, func(a, b schema.Field) bool {
		return strings.EqualFold(a.Name, b.Name) && fits(a, b)
	})
}
