package sourcetable

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// unreadable says why BigQuery's own reader cannot follow the source's settings, or is empty.
func (t Table) unreadable(chosen selection) string {
	s := t.source
	switch {
	case s.HasEnvelope():
		return "the files hold events, and not the table's rows"
	case s.Format == config.JSON || s.Format == config.Avro || s.Format == config.XLSX:
		return "Freshet makes none for format: " + string(s.Format)
	case s.Escape != "", s.SkipLastLines > 0, len(s.Delimiter) > 1:
		return "BigQuery's reader takes no escape, skip_last_lines or delimiter of several characters"
	case s.Format.HasCells() && slices.ContainsFunc(s.NullMarkers, func(marker string) bool { return strings.HasPrefix(marker, `"`) }):
		return "BigQuery's reader takes no null marker that opens a quote"
	case !s.HasHeader() && len(t.fileColumns(newSelection(s, nil, ledger.MisreadCounts{}))) < len(s.FileColumns(nil).Without(s.FromPath)):
		return "without a header, it could not leave out a column that is not stored"
	case len(t.fileColumns(chosen)) == 0 && len(chosen.omitted) > 0:
		return "BigQuery's reader would misread each of its columns"
	case len(t.fileColumns(chosen)) == 0:
		return "no field of its files has a name that an external table can have"
	}
	return ""
}

// shown keeps the fields whose names an external table can have.
func shown(fields schema.Schema) schema.Schema {
	var kept schema.Schema
	for _, f := range fields {
		f.Fields = shown(f.Fields)
		if schema.IsPlain(f.Name) && (f.Type != schema.Record || len(f.Fields) > 0) {
			kept = append(kept, f)
		}
	}
	return kept
}

// fileColumns are the columns that BigQuery's reader looks for: the stored ones, under their names in
// the files. None is constrained, so that one incomplete row does not fail a query.
func (t Table) fileColumns(chosen selection) schema.Schema {
	columns := slices.Clone(chosen.columns)
	for i, f := range columns {
		if !t.source.HasHeader() && !schema.IsPlain(f.Name) {
			columns[i].Name = fmt.Sprint("column_", i+1)
		}
	}
	columns = schema.Schema{}.Union(shown(columns.Without(func(f schema.Field) bool { return !f.Stored() }).AsInFiles()))
	keys := t.hiveKeys()
	columns = columns.Without(func(f schema.Field) bool { return keys.Index(f.Name) >= 0 })
	return columns.Unconstrained().Map(func(f *schema.Field) {
		if raw := report.RawType(t.source.Reading, *f); raw != "" {
			f.Type, f.Element = raw, schema.Element{}
		}
	})
}

// hiveKeys have no description, because BigQuery may not keep one, and the table would then differ
// from its definition at every sweep.
func (t Table) hiveKeys() schema.Schema {
	var fields schema.Schema
	_, keys := t.source.Template().HiveKeys()
	for _, key := range keys {
		fields = append(fields, schema.Field{Name: key.Name, Type: key.Type})
	}
	return fields
}

// columns adds the Hive keys, which BigQuery keeps last.
func (t Table) columns(chosen selection) schema.Schema {
	return t.fileColumns(chosen).Union(t.hiveKeys())
}
