package columns

import (
	"fmt"
	"strings"

	"github.com/freshet-data/freshet/shared/sandbox/googlesql"
)

// Name is the quoted DuckDB name of a top-level column.
func Name(column string) string { return googlesql.QuoteIdent(googlesql.ColumnName(column)) }

// Definitions lists the columns as in a DuckDB CREATE TABLE.
func Definitions(fields []*Field) (string, error) {
	definitions := make([]string, len(fields))
	for i, f := range fields {
		duckType, err := googlesql.ColumnType(f)
		if err != nil {
			return "", err
		}
		definitions[i] = Name(f.Name) + " " + duckType
	}
	return strings.Join(definitions, ", "), nil
}

func element(f *Field) *Field {
	e := *f
	e.Mode = ""
	return &e
}

func member(record string, f *Field) string {
	return fmt.Sprintf("struct_extract(%s, %s)", record, googlesql.QuoteString(f.Name))
}

// mapList applies body to each element. The variable's name is unique along a chain of
// nested lambdas, and holds a character that no column name may.
func mapList(list string, body func(element string) string) string {
	variable := fmt.Sprintf(`"@%d"`, len(list))
	for strings.Contains(list, variable) {
		variable = `"@` + variable[1:]
	}
	return fmt.Sprintf("list_transform(%s, lambda %s: %s)", list, variable, body(variable))
}

var fixedSizes = map[string]int{
	"BOOLEAN": 1, "INTEGER": 8, "FLOAT": 8, "DATE": 8, "TIME": 8, "DATETIME": 8, "TIMESTAMP": 8,
	"NUMERIC": 16, "INTERVAL": 16, "RANGE": 16, "BIGNUMERIC": 32,
}

// TotalSize is an aggregate: the column's logical bytes, by Google's table of data type sizes.
func TotalSize(f *Field) string {
	if bytes, fixed := fixedSizes[f.Type]; fixed && f.Mode != Repeated {
		return fmt.Sprintf("count(%s) * %d", Name(f.Name), bytes)
	}
	return fmt.Sprintf("coalesce(sum(%s), 0)::BIGINT", size(Name(f.Name), f))
}

// size is NULL for a NULL, which takes no space.
func size(value string, f *Field) string {
	if f.Mode == Repeated {
		return "list_sum(" + mapList(value, func(e string) string { return size(e, element(f)) }) + ")"
	}
	switch f.Type {
	case "STRING":
		return "2 + strlen(" + value + ")"
	case "BYTES":
		return "2 + octet_length(" + value + ")"
	case "JSON":
		return "strlen(" + value + ")"
	case "GEOGRAPHY":
		// In WKT, commas separate the vertices.
		return fmt.Sprintf("16 + 24 * len(string_split(%s, ','))", value)
	case "RECORD":
		parts := make([]string, len(f.Fields))
		for i, child := range f.Fields {
			parts[i] = "coalesce(" + size(member(value, child), child) + ", 0)"
		}
		return strings.Join(parts, " + ")
	}
	return fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN %d END", value, fixedSizes[f.Type])
}

// Violation is an expression over one row: the message for a constraint it breaks, or NULL.
func Violation(fields []*Field) string {
	checks := []string{"NULL::VARCHAR"}
	for _, f := range fields {
		checks = append(checks, violations(Name(f.Name), f, f.Name)...)
	}
	return coalesce(checks)
}

func coalesce(values []string) string { return "coalesce(" + strings.Join(values, ", ") + ")" }

func violations(value string, f *Field, path string) []string {
	if f.Mode == Repeated {
		if len(violations(value, element(f), path)) == 0 {
			return nil
		}
		return []string{"list_min(" + mapList(value, func(e string) string { return coalesce(violations(e, element(f), path)) }) + ")"}
	}
	var checks []string
	if f.Mode == Required {
		checks = append(checks, fmt.Sprintf("CASE WHEN %s IS NULL THEN %s END", value, googlesql.QuoteString("Required field "+path+" cannot be null")))
	}
	for _, child := range f.Fields {
		if nested := violations(member(value, child), child, path+"."+child.Name); len(nested) > 0 {
			checks = append(checks, fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN %s END", value, coalesce(nested)))
		}
	}
	return checks
}

// OutOfRange is a condition over one value: it holds a date, a time or a null element that DuckDB has and BigQuery does not.
func OutOfRange(value string, f *Field) string {
	switch {
	case f.Mode == Repeated:
		return "list_bool_or(" + mapList(value, func(e string) string { return e + " IS NULL OR " + OutOfRange(e, element(f)) }) + ")"
	case IsDated(f.Type):
		return fmt.Sprintf("NOT (isfinite(%[1]s) AND year(%[1]s) BETWEEN 1 AND 9999)", value)
	case f.Type == "TIME":
		return "hour(" + value + ") > 23"
	}
	conditions := []string{"false"}
	for _, child := range f.Fields {
		conditions = append(conditions, OutOfRange(member(value, child), child))
	}
	return "(" + strings.Join(conditions, " OR ") + ")"
}

// Convert reads value, a from, as a to: with more fields, of a wider type, or decoded from base64.
// A nil from is a column that does not exist yet. The result is fit to be inserted into a column of type to.
func Convert(value string, from, to *Field) string {
	switch {
	case from == nil && to.Mode == Repeated:
		return "[]"
	case from == nil:
		return "NULL"
	case from == to:
		return value
	case to.Mode == Repeated:
		return "coalesce(" + mapList(value, func(e string) string { return Convert(e, element(from), element(to)) }) + ", [])"
	case to.Type == "RECORD":
		members := make([]string, len(to.Fields))
		for i, child := range to.Fields {
			old, source := Find(from.Fields, child.Name), ""
			if old != nil {
				source = member(value, old)
			}
			members[i] = googlesql.QuoteIdent(child.Name) + " := " + Convert(source, old, child)
		}
		return fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN struct_pack(%s) END", value, strings.Join(members, ", "))
	case from.Type == "STRING" && to.Type == "BYTES":
		return "from_base64(" + value + ")"
	case from.Type == "NUMERIC" && to.Type == "FLOAT":
		// Through text, because DuckDB's direct cast does not round to the nearest.
		return value + "::VARCHAR::DOUBLE"
	case to.Type == "BIGNUMERIC":
		// DuckDB pads a decimal with zeros, and may leave out the one before the point.
		return fmt.Sprintf(`regexp_replace(regexp_replace(%s::VARCHAR, '^(-?)\.', '\10.'), '(\.\d*[1-9])0+$|\.0+$', '\1')`, value)
	}
	return value
}
