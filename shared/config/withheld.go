package config

import (
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/schema"
)

// This file holds what follows from store: false, keep_payloads and ignore_fields.

// Withheld is what a source keeps out of its error records.
type Withheld struct {
	// Payloads says that they hold no part of a row.
	Payloads bool `json:"payloads,omitempty"`
	// Fields are the patterns of ignore_fields.
	Fields []string `json:"fields,omitempty"`
}

// Withheld returns what the source keeps out of its error records.
func (s *Source) Withheld() Withheld { return Withheld{!s.KeepsPayloads(), s.IgnoreFields} }

// KeepsHeldFiles reports whether a held file may be copied to the work bucket as it landed.
// A `store: false` column is no obstacle, since the screened copy has its values anyway.
func (s *Source) KeepsHeldFiles() bool {
	return (s.KeepPayloads == nil || *s.KeepPayloads) && len(s.IgnoreFields) == 0
}

// IsZero reports whether error records may hold and quote anything.
func (w Withheld) IsZero() bool { return !w.Payloads && len(w.Fields) == 0 }

// Exceeds reports whether records that were written under earlier may hold something that w keeps out.
func (w Withheld) Exceeds(earlier Withheld) bool {
	isNew := func(pattern string) bool { return !slices.Contains(earlier.Fields, pattern) }
	return !earlier.Payloads && (w.Payloads || slices.ContainsFunc(w.Fields, isNew))
}

// MustNotStore lists the columns of a stored table whose values the source no longer keeps.
func (s *Source) MustNotStore(stored schema.Schema) []string {
	kept, declared := pathsOf(s.LakeColumns(nil)), pathsOf(s.Columns.Fields)
	return slices.DeleteFunc(stored.Paths(), func(path string) bool {
		return kept[strings.ToLower(path)] || !declared[strings.ToLower(path)] && !s.Ignores(path)
	})
}

func pathsOf(columns schema.Schema) map[string]bool {
	paths := map[string]bool{}
	for _, path := range columns.Paths() {
		paths[strings.ToLower(path)] = true
	}
	return paths
}

// withoutIgnored takes the fields that ignore_fields names out of those that `unknown_fields: add` created earlier.
func (s *Source) withoutIgnored(added schema.Schema, parent string) schema.Schema {
	if len(s.IgnoreFields) == 0 {
		return added
	}
	var kept schema.Schema
	for _, f := range added {
		f.Fields = s.withoutIgnored(f.Fields, parent+f.Name+".")
		if !s.Ignores(parent+f.Name) && (f.Type != schema.Record || len(f.Fields) > 0) {
			kept = append(kept, f)
		}
	}
	return kept
}
