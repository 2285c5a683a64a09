package config

import (
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/schema"
)

// The checks here cover where a column's values come from: `from` and `expr`.

func (l *loader) from(at string, f schema.Field) {
	for _, text := range f.From {
		if _, err := schema.ParseFieldPath(text); err != nil {
			l.fail(at, "%v", err)
		}
	}
}

// mapping checks a top-level column of a source.
func (l *loader) mapping(at string, s *Source, f schema.Field) {
	isNested := func(path schema.FieldPath) bool { return len(path) > 1 }
	switch call := nondeterministicCall(f.Expr); {
	case call != "":
		l.fail(at+".expr", "%s can differ from one run to the next, so the same files would give another lake; use the row's own values, dt or _source_uploaded_at", call)
	case f.Computed() && (len(f.From) > 0 || f.Unit != "" || f.OftenAbsent || len(f.NullMarkers) > 0):
		l.fail(at, "%s has an expr, so it is not read from the files; remove from, unit, null_markers and often_absent, or put them on the column that it uses", f.Name)
	case f.Computed() && f.MaxLength+f.Precision > 0:
		l.fail(at, "%s has an expr, whose results nothing holds to a length or precision; remove those, and use LEFT or ROUND", f.Name)
	case !f.Stored() && s.KeepPayloads != nil && *s.KeepPayloads:
		l.fail(at+".store", "%s would be kept in the payloads of error records; remove keep_payloads: true", f.Name)
	case len(f.From) > 0 && s.Format.HasCells() && !s.HasHeader():
		l.fail(at+".from", "without a header, cells go to the columns by position; remove from, or header: false")
	case s.Format.HasCells() && slices.ContainsFunc(f.FromPaths(), isNested):
		l.fail(at+".from", "%s has no nested fields; declare the cell as JSON, and take the value with an expr such as JSON_VALUE(cell, '$.id')", s.Format)
	}
}

// private checks that a column with store: false is not stored by way of another setting.
func (l *loader) private(at string, s *Source, f schema.Field) {
	at += ".store"
	for _, other := range s.Columns.Fields.Without(unstored).Without(schema.Field.Computed) {
		if slices.ContainsFunc(readsFrom(f), func(path schema.FieldPath) bool { return stores(other, path) }) {
			l.fail(at, "the column %s stores the value of %s too; remove it from there, or declare only the other members", other.Name, f.Name)
		}
	}
	if s.UnknownFields == Add {
		l.warn(at, "unknown_fields: add stores any new field, also one that repeats %s under another name; use ignore or reject", f.Name)
	}
	if strings.Contains(s.Path, "{"+f.Name+"}") {
		l.warn(at, "%s is part of each file's name, which every row has in %s; have the producer name files otherwise", f.Name, schema.FileColumn)
	}
}

// readsFrom lists the paths that a field is read from, below its record.
func readsFrom(f schema.Field) []schema.FieldPath {
	if len(f.From) > 0 {
		return f.FromPaths()
	}
	return []schema.FieldPath{{{Name: f.Name}}}
}

// stores reports whether the field holds what a file has at the path.
func stores(f schema.Field, path schema.FieldPath) bool {
	return slices.ContainsFunc(readsFrom(f), func(own schema.FieldPath) bool {
		for i := range min(len(own), len(path)) {
			if !strings.EqualFold(own[i].Name, path[i].Name) || own[i].Name == "" && own[i].Index != path[i].Index {
				return false
			}
		}
		if len(own) >= len(path) || f.Type != schema.Record {
			return len(own) <= len(path)
		}
		inside := path[len(own):]
		if f.Mode == schema.Repeated { // The next step picks one of the records.
			inside = inside[1:]
		}
		return len(inside) == 0 || slices.ContainsFunc(f.Fields, func(member schema.Field) bool { return stores(member, inside) })
	})
}
