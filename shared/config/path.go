package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/internal/pathtemplate"
	"github.com/freshet-data/freshet/shared/schema"
)

// Layout names one of two paths. In a source with a path of its own, it says whether names have a day.
type Layout string

// The layouts.
const (
	Hive Layout = "hive"
	Flat Layout = "flat"
)

func (Layout) choices() []string { return []string{"hive", "flat"} }

// ReadName says what the template makes of an object's whole name.
func (s *Source) ReadName(name string) pathtemplate.Match {
	return s.Template().Match(strings.TrimPrefix(name, s.Prefix))
}

// Template maps the names below the prefix to their days, values and folders.
func (s *Source) Template() *pathtemplate.Template {
	switch {
	case s.template != nil:
		return s.template
	case s.Layout == Hive:
		return pathtemplate.Hive
	}
	return pathtemplate.Flat
}

// Dated reports whether each file has a day, which its rows get as dt.
func (s *Source) Dated() bool { return s.Template().Dated() }

// FromPath reports whether a placeholder fills the column.
func (s *Source) FromPath(f schema.Field) bool {
	return slices.Contains(s.Template().Columns(), f.Name)
}

// Completes reports whether a file's own name is one that complete_when stands for.
func (s *Source) Completes(name string) bool {
	return s.completion != nil && s.completion.MatchString(name)
}

func (l *loader) path(at string, s *Source) {
	if s.Path != "" && s.Layout != "" {
		l.fail(at+".layout", "path describes the layout already; remove one")
	}
	s.Layout = cmp.Or(s.Layout, Hive)
	if s.Path == "" {
		return
	}
	template, err := pathtemplate.Parse(s.Path, s.Columns.Fields)
	if err != nil {
		l.fail(at+".path", "%q: %v", s.Path, err)
		return
	}
	s.template, s.Path, s.Layout = template, template.String(), Flat
	if template.Dated() {
		s.Layout = Hive
	}
	for _, name := range template.Columns() {
		switch f, declared := s.Columns.Fields.Find(name); {
		case !declared:
			l.fail(at+".path", "{%s} fills the column of that name, and none is declared; add {name: %[1]s, type: STRING}, or write * to pass over that part", name)
		case f.Computed() || f.Mode == schema.Repeated || f.Type == schema.Record:
			l.fail(at+".path", "{%s} is one plain value; declare the column without expr, fields or mode: REPEATED", name)
		}
	}
}

var placeholder = regexp.MustCompile(`\{([^{}]*)\}`)

func (l *loader) completion(at string, s *Source) {
	if s.CompleteWhen == "" {
		if s.CompleteWithin != 0 {
			l.fail(at+".complete_within", "no folder waits without complete_when; set that, or remove this")
		}
		return
	}
	s.CompleteWithin = cmp.Or(s.CompleteWithin, Duration(time.Hour))
	at += ".complete_when"
	template, literals := s.Template(), placeholder.Split(s.CompleteWhen, -1)
	for i, literal := range literals {
		literals[i] = regexp.QuoteMeta(literal)
	}
	s.completion = regexp.MustCompile("^" + strings.Join(literals, ".+") + "$")
	for _, used := range placeholder.FindAllStringSubmatch(s.CompleteWhen, -1) {
		if !strings.Contains(template.String(), used[0]) && (used[1] != schema.DayColumn || !template.Dated()) {
			l.fail(at, "the path has no %s; use its placeholders only", used[0])
		}
	}
	switch {
	case strings.ContainsAny(s.CompleteWhen, "/*") || strings.Join(literals, "") == "":
		l.fail(at, "%q is not the name of one object in a folder; write it like _SUCCESS", s.CompleteWhen)
	case template.Dated() && !template.DayHasFolder() && len(literals) == 1:
		l.fail(at, "the days share a folder, so one %s would stand for all of them; put the day in it, as in \"{dt}.done\"", s.CompleteWhen)
	case s.Topic != "":
		l.fail(at, "a topic's messages come with no such object; remove complete_when")
	}
}

// snapshots checks what the latest mode needs of the path.
func (l *loader) snapshots(at string, s *Source) {
	switch template := s.Template(); {
	case s.MinSnapshotShare != 0 && s.Mode.Promise().Replaces != ByDay && s.Mode.Promise().Deletion != RowsGo:
		l.fail(at+".min_snapshot_share", "a table shrinks only in mode: latest or mirror; set one of those, or remove this")
	case !(s.MinSnapshotShare <= 1):
		l.fail(at+".min_snapshot_share", "a share lies between 0 and 1; write 0.5 for half")
	case s.MinSnapshotShare != 0 && s.Allows(Shrink):
		l.fail(at+".min_snapshot_share", "allow has shrink, so nothing would be held for its size; remove one of the two")
	case s.Mode.Promise().Replaces != ByDay:
	case !template.Dated():
		l.fail(at+".mode", "latest keeps the newest day, and these names have none; set a path with {dt}, or use mode: mirror")
	case template.Branched() && s.KeepHistory:
		l.fail(at+".history", "a history follows one series of snapshots, and each branch of this path is its own; make a source for each, or put the day first in path")
	case len(s.Key) > 0 && slices.ContainsFunc(template.BranchParts(), func(part string) bool { return !slices.Contains(s.Key, part) }):
		l.fail(at+".key", "each branch of the path is replaced on its own, so a key could be in several; give what comes before the day a {placeholder}, and add its column to key")
	case s.KeepHistory && (len(s.Key) == 0 || slices.Contains(s.Key, schema.DayColumn)):
		l.fail(at+".history", "a history follows each row from one snapshot to the next; set key to the columns that identify it, without dt")
	case s.Topic != "":
		l.fail(at+".mode", "a topic's messages are no snapshot; use mode: merge or append")
	case s.CompleteWhen == "" && !template.OneFileADelivery() && !s.Allows(NoMarker):
		l.fail(at+".mode", "a day can have several files and nothing says when all have come, so readers would get part of a snapshot; "+
			"set complete_when, or a path that names the one file, such as \"dt={dt}/prices.csv\"; if a day only ever has one, add allow: [no_marker]")
	}
}
