package config

import (
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/schema"
)

// This file holds what follows from delete_when and history.

// Companion is a table that Merge keeps beside a lake table, named by its suffix.
type Companion string

// The companions.
const (
	// ChangesTable holds the delete rows and, if the source KeepsVersions, every other version too.
	ChangesTable Companion = "_changes"
	// HistoryTable holds each version with the time in which it was current.
	HistoryTable Companion = "_history"
)

// Of names the companion of a lake or staging table.
func (c Companion) Of(table schema.TableID) schema.TableID { return table.WithSuffix(string(c)) }

// Companions lists those that the source needs.
func (s *Source) Companions() []Companion {
	switch {
	case s.KeepHistory:
		return []Companion{ChangesTable, HistoryTable}
	case s.DeleteWhen != "", s.InParts():
		return []Companion{ChangesTable}
	}
	return nil
}

// KeepsVersions reports whether the table of changes has every version of each key.
func (s *Source) KeepsVersions() bool { return s.KeepHistory || s.InParts() }

// RecordsSnapshots reports whether the table of changes has all the rows of each day's snapshot.
func (s *Source) RecordsSnapshots() bool { return s.KeepHistory && s.Mode.Promise().Replaces == ByDay }

// HistoryName is what ref() calls the history table.
func (s *Source) HistoryName() string { return s.Name + string(HistoryTable) }

// VersionColumns tell one version of a key from another.
func (s *Source) VersionColumns() []string {
	inKey := func(name string) bool { return slices.Contains(s.Key, name) }
	switch ordering := slices.DeleteFunc(slices.Clone(s.OrderBy), inKey); {
	case len(ordering) > 0 && !s.RecordsSnapshots():
		return ordering
	case s.Dated() && !inKey(schema.DayColumn):
		return []string{schema.DayColumn}
	}
	return []string{schema.UploadedColumn}
}

// ValidityColumn gives a version's _valid_from.
func (s *Source) ValidityColumn() string {
	if s.HasEnvelope() {
		return schema.ChangedAtColumn
	}
	return s.VersionColumns()[0]
}

// CompanionColumns are the columns of a companion, given those of the lake table.
func (s *Source) CompanionColumns(c Companion, lake schema.Schema) schema.Schema {
	columns := lake.Optional()
	if c == ChangesTable && s.InParts() {
		columns = append(columns, schema.Stated)
	}
	if c == ChangesTable {
		return append(columns, schema.Field{Name: schema.DeletedColumn, Type: schema.Bool, Description: "Whether the row met delete_when"})
	}
	by, _ := columns.Find(s.ValidityColumn())
	return append(columns,
		schema.Field{Name: schema.ValidFromColumn, Type: by.Type, Description: "The version's " + by.Name},
		schema.Field{Name: schema.ValidToColumn, Type: by.Type, Description: "The next change's " + by.Name + ", or NULL while the version is current"})
}

// RequiredUnlessDeleted names the REQUIRED columns that a delete row may lack. Only BigQuery can tell such a row, so Merge checks them.
// An envelope tells the screen.
func (s *Source) RequiredUnlessDeleted() []string {
	if s.DeleteWhen == "" || s.HasEnvelope() {
		return nil
	}
	return s.Columns.Fields.Without(func(f schema.Field) bool {
		return f.Mode != schema.Required || slices.Contains(s.Key, f.Name) || slices.Contains(s.OrderBy, f.Name)
	}).Names()
}

// NeededByDeletes names the columns that decide whether a row is a delete, of which key, and of what rank.
// It includes the columns that those are computed from.
func (s *Source) NeededByDeletes() []string {
	return s.withInputs(nil, slices.Concat(s.Key, s.OrderBy, namesIn(s.DeleteWhen), namesIn(s.Where))).Names()
}

// LackedByDeletes names the columns of a file that a delete row can do without.
func (s *Source) LackedByDeletes() []string {
	if s.DeleteWhen == "" {
		return nil
	}
	needed := s.NeededByDeletes()
	return s.OwnColumns(nil).Without(func(f schema.Field) bool { return slices.Contains(needed, f.Name) }).Names()
}

// SkippedByDeletes names the computed columns that are NULL in a delete row, so that no expr can fail on a value that it does not need.
func (s *Source) SkippedByDeletes() []string {
	if s.DeleteWhen == "" {
		return nil
	}
	needed := s.withInputs(nil, append(s.NeededByDeletes(), s.PartitionBy, s.EventTime))
	if s.HasEnvelope() && !s.PartitionFollowsKey() { // Its deletes have only their key.
		needed = s.withInputs(nil, s.NeededByDeletes())
	}
	return s.ComputedColumns().Without(func(f schema.Field) bool { return needed.Index(f.Name) >= 0 }).Names()
}

// asInDeleteRows returns the declared columns, with those that a delete row may lack as NULLABLE.
func (s *Source) asInDeleteRows() schema.Schema {
	columns := slices.Clone(s.Columns.Fields)
	for _, name := range s.RequiredUnlessDeleted() {
		columns[columns.Index(name)].Mode = schema.Nullable
	}
	return columns
}

func (l *loader) changeFeed(at string, s *Source) {
	s.DeleteWhen = strings.TrimSpace(s.DeleteWhen)
	switch unit := s.Mode.Promise().Replaces; {
	case s.DeleteWhen != "" && unit != ByKey:
		l.fail(at+".delete_when", "delete_when works on the versions of a key, and mode %s has none; set a key and mode: merge", s.Mode)
	case s.KeepHistory && unit == ByFile:
		l.fail(at+".history", "history works on the versions of a key, and mode %s has none; set a key, and mode: merge or latest", s.Mode)
	}
	if call := nondeterministicCall(s.DeleteWhen); call != "" {
		l.fail(at+".delete_when", "%s can differ from one run to the next, so the same files would give another lake; use the row's own values", call)
	}
	for _, name := range namesIn(s.DeleteWhen) {
		if f, isColumn := s.Columns.Fields.Find(name); isColumn && slices.Contains(namesIn(s.Where), name) {
			l.warn(at+".where", "it reads %s, as delete_when does, and a delete that it keeps out deletes nothing; make sure that delete rows pass", f.Name)
			break
		}
	}
	if len(s.Track) > 0 && !s.KeepHistory {
		l.fail(at+".track", "only a history has versions to collapse; set history: true, or remove track")
	}
	for i, name := range s.Track {
		if f, found := s.RowColumns().Find(name); found {
			s.Track[i] = f.Name
		} else {
			l.fail(at+".track", "%q is not a stored column; %s", name, Suggest(name, s.RowColumns().Names()))
		}
	}
	l.envelope(at, s)
	for _, companion := range s.Companions() {
		l.claim(at+".table", "the table "+companion.Of(s.LakeID).String())
	}
	if !s.KeepHistory {
		return
	}
	l.claimName(at+".history", s.HistoryName())
	for _, name := range []string{schema.ValidFromColumn, schema.ValidToColumn} {
		if s.Columns.Fields.Index(name) >= 0 {
			l.fail(at+".history", "the history has a column %s of its own; give the file's another name, with from: %[1]s", name)
		}
	}
}
