package config

import (
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/schema"
)

// decidingColumn is a column, or a member of a record, whose value decides a row's key, rank or
// partition, or whether the row is filtered out or is a delete.
type decidingColumn struct {
	schema.Field
	source *Source
	// path is the dotted path of a member, and the name of a top-level column.
	path string
	// decides is the first setting that depends on the column.
	decides string
	// feedsExpr says that the setting depends on the column through an expr.
	feedsExpr bool
}

// decidingColumns lists the declared columns that the settings of Shape depend on, directly or through exprs.
func (s *Source) decidingColumns() []decidingColumn {
	var columns []decidingColumn
	positions, declared := map[string]int{}, s.asInDeleteRows()
	add := func(decides string, paths [][]string, feedsExpr bool) {
		for _, c := range reachedBy(paths, declared, "") {
			if _, listed := positions[c.path]; !listed {
				c.source, c.decides, positions[c.path] = s, decides, len(columns)
				columns = append(columns, c)
			}
			if feedsExpr {
				columns[positions[c.path]].feedsExpr = true
			}
		}
	}
	for _, use := range []struct {
		setting string
		paths   [][]string
	}{
		{"key", asPaths(s.Key...)}, {"order_by", asPaths(s.OrderBy...)}, {"partition_by", asPaths(s.PartitionBy)},
		{"delete_when", pathsIn(s.DeleteWhen)}, {"where", pathsIn(s.Where)},
	} {
		var inputs [][]string
		for _, f := range s.withInputs(nil, firstNames(use.paths)) {
			inputs = append(inputs, pathsIn(f.Expr)...)
		}
		add(use.setting, use.paths, false)
		add(use.setting, inputs, true)
	}
	return columns
}

func asPaths(names ...string) [][]string {
	var paths [][]string
	for _, name := range names {
		paths = append(paths, []string{strings.ToLower(name)})
	}
	return paths
}

// reachedBy lists the fields that the paths lead to or through. A path that ends at a record reaches all of its members.
func reachedBy(paths [][]string, fields schema.Schema, parent string) []decidingColumn {
	isWhole, rests := false, map[string][][]string{}
	for _, path := range paths {
		if len(path) == 0 {
			isWhole = true
		} else {
			rests[path[0]] = append(rests[path[0]], path[1:])
		}
	}
	var reached []decidingColumn
	for _, f := range fields {
		inside := rests[strings.ToLower(f.Name)]
		if isWhole {
			inside = [][]string{nil}
		}
		if len(inside) > 0 {
			reached = append(reached, decidingColumn{Field: f, path: parent + f.Name})
			reached = append(reached, reachedBy(inside, f.Fields, parent+f.Name+".")...)
		}
	}
	return reached
}

func (c decidingColumn) isKey() bool { return slices.Contains(c.source.Key, c.path) }

// takesNull reports whether a row with a NULL in the column is loaded.
func (c decidingColumn) takesNull() bool {
	return c.Mode != schema.Required && (!c.isKey() || !c.source.RejectsNullKeys())
}

// inRecord reports whether the value comes from the file's records, and not from its name or an expr.
func (c decidingColumn) inRecord() bool {
	return !c.Computed() && !slices.Contains(c.source.Template().Columns(), c.path)
}

// inCell reports whether the value comes from a cell of a CSV or TSV file.
func (c decidingColumn) inCell() bool { return c.inRecord() && c.source.Format.HasCells() }

// valueType is the column's type or, for a RANGE, that of its ends.
func (c decidingColumn) valueType() schema.Type {
	if c.Type == schema.Range {
		return c.Element.Type
	}
	return c.Type
}

// isText reports whether the column takes nearly any characters. Other types reject a value that was cut or decoded wrongly.
func (c decidingColumn) isText() bool { return c.Type == schema.String || c.Type == schema.JSON }
