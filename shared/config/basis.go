package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/sqltext"
)

// Basis is the settings that a table's rows were chosen by. It is stored with the table's state.
type Basis struct {
	Shape  Shape  `json:"shape,omitzero"`
	Layout Layout `json:"layout,omitempty"`
	Path   string `json:"path,omitempty"`
	// Exprs holds the SQL of each computed column, by its name in lower case.
	Exprs map[string]string `json:"exprs,omitempty"`
	// Values says how each deciding column has been read, by its dotted path in lower case.
	// It is empty for a source without such columns, and nil only in format version 1.
	Values map[string]ValueReading `json:"values,omitzero"`
}

// Basis returns the basis of a table that is filled under the source's settings alone.
func (s *Source) Basis() Basis {
	return Basis{Shape: s.Shape, Layout: s.Layout, Path: s.Path, Exprs: s.exprs(), Values: s.valueReadings()}
}

func (s *Source) exprs() map[string]string {
	exprs := map[string]string{}
	for _, f := range s.ComputedColumns() {
		exprs[strings.ToLower(f.Name)] = f.Expr
	}
	return exprs
}

// Diff lists the changes that make the stored rows wrong under the source's settings. All of them stop the source.
// Columns are those that the table has: giving one of them an expr is such a change, and adding a computed column is not.
func (b Basis) Diff(columns []string, source *Source) Changes {
	b = b.upgraded(source)
	return slices.Concat(b.shapeChanges(source), b.pathChanges(source), b.exprChanges(columns, source), b.valueChanges(source))
}

// Next returns the basis of the table once it also holds rows that were read under the source's settings.
// If that is not Equal to the stored basis, it must be stored before any such row is merged.
//
// Next remembers how values were read even after the setting is removed. Otherwise removing
// timestamp_zone and then stating another would pass as two harmless changes.
func (b Basis) Next(source *Source) Basis {
	earlier, next := b.upgraded(source).Values, source.Basis()
	for path, now := range next.Values {
		if was, known := earlier[path]; known {
			next.Values[path], _ = was.join(now)
		}
	}
	return next
}

// ForEmptyTable returns the basis of a table that has never had a row, whose files may be read in any way from now on.
func (b Basis) ForEmptyTable(source *Source) Basis {
	b = b.upgraded(source)
	b.Values = map[string]ValueReading{}
	return b
}

// Equal reports whether the two are stored as the same JSON.
func (b Basis) Equal(other Basis) bool { return fingerprint(b) == fingerprint(other) }

func (b Basis) shapeChanges(source *Source) Changes {
	var changes Changes
	earlier := settingsWith(needsRebuild, &b.Shape)
	for i, now := range settingsWith(needsRebuild, &source.Shape) {
		if !now.meansSame(earlier[i]) {
			changes = append(changes, stop(now.key, "%s changed from %s to %s", now.key, earlier[i], now))
		}
	}
	return changes
}

func (b Basis) pathChanges(source *Source) Changes {
	switch was, is := cmp.Or(b.Path, (&Source{Layout: b.Layout}).Template().String()), source.Template().String(); {
	case was == is:
		return nil
	case b.Path == "" && source.Path == "":
		return Changes{stop("layout", "layout changed from %s to %s", b.Layout, source.Layout)}
	default:
		return Changes{stop("path", "path changed from %s to %s", was, is)}
	}
}

func (b Basis) exprChanges(columns []string, source *Source) Changes {
	// A deciding column counts as existing even if the table does not store it.
	existed := map[string]bool{}
	for _, name := range slices.Concat(columns, slices.Collect(maps.Keys(b.Exprs)), slices.Collect(maps.Keys(b.Values))) {
		existed[strings.ToLower(name)] = true
	}
	var changes Changes
	for _, f := range source.Columns.Fields {
		if name := strings.ToLower(f.Name); existed[name] && !sqltext.Same(b.Exprs[name], f.Expr) {
			changes = append(changes, stop("expr", "the expr of %s changed", f.Name))
		}
	}
	return changes
}

// valueChanges names each setting once, with the first column that it would read differently.
func (b Basis) valueChanges(source *Source) Changes {
	var changes Changes
	for _, column := range source.decidingColumns() {
		was, known := b.Values[strings.ToLower(column.path)]
		if !known { // Another change has made the column a deciding one, or has just declared it.
			continue
		}
		now := column.reading()
		_, conflicts := was.join(now)
		for _, key := range conflicts {
			if !slices.ContainsFunc(changes, func(c Change) bool { return c.Stopper == key }) {
				changes = append(changes, stop(key, "%s changed from %s to %s for the column %s, which %s depends on",
					key, was.describe(key), now.describe(key), column.path, column.decides))
			}
		}
	}
	return changes
}
