package sieve

import (
	"slices"
	"strings"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/erasure"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file adds to a file's summary the keys whose other versions must go too.

// maxKeys bounds those that a summary lists. The rows past it are erased all the same.
const maxKeys = 100_000

// version is a row of a key. It is named if it has an erased value itself.
type version struct {
	key      erasure.Hash
	position string
	isNamed  bool
}

// NoteKey takes an erased row. IsUnsound tells a column that has a fault.
// A row that `where` keeps out is no version of any key, and only BigQuery can tell such a row. Its key is returned instead.
// So is the key of any row whose key BigQuery computes, since other inputs may give the same one.
func (s *Sieve) NoteKey(summary *report.Summary, row Row, isUnsound func(column int) bool) (doubted erasure.Hash) {
	if s.key == nil || s.key.Reads(isUnsound) {
		return ""
	}
	takesAllVersions := func(rule Rule) bool {
		return !slices.ContainsFunc(rule.Columns, func(column string) bool { return !slices.Contains(s.key.Columns, column) }) && s.ErasesBy(rule, row)
	}
	key := s.hash(*s.key, row)
	if slices.ContainsFunc(s.source.Key, func(column string) bool { return !slices.Contains(s.key.Columns, column) }) {
		doubted = key
	}
	switch {
	case slices.ContainsFunc(s.Rules, takesAllVersions):
	case s.source.Where != "":
		s.lastDelete = version{}
		return key
	default:
		add(summary, key, s.partitionOf(row, isUnsound))
	}
	if s.FollowsMoves() {
		s.follow(summary, row, slices.ContainsFunc(s.Rules, func(rule Rule) bool { return rule.NamesValues() && s.ErasesBy(rule, row) }))
	}
	return doubted
}

// FollowsMoves reports whether the source's keys can change, so that NoteKept must see the other rows.
func (s *Sieve) FollowsMoves() bool { return s.key != nil && s.change != nil }

// NoteKept takes a row that is not erased.
func (s *Sieve) NoteKept(summary *report.Summary, row Row) { s.follow(summary, row, false) }

// follow adds the other key of a move, if one of its two rows is named. An erased key is not enough, as someone else may have had it then.
func (s *Sieve) follow(summary *report.Summary, row Row, isNamed bool) {
	old, position := s.lastDelete, string(s.textAt(s.change.places[1], row))
	s.lastDelete = version{}
	switch operation := schema.Operation(s.textAt(s.change.places[0], row)); {
	case operation == schema.Delete:
		s.lastDelete = version{s.hash(*s.key, row), position, isNamed}
	case operation != schema.Move || old.key == "" || old.position != position || old.isNamed == isNamed:
	case isNamed:
		add(summary, old.key, schema.Anywhere())
	default:
		add(summary, s.hash(*s.key, row), schema.Anywhere())
	}
}

func add(summary *report.Summary, key erasure.Hash, region schema.Region) {
	if summary.ErasedKeys == nil {
		summary.ErasedIn = schema.Nowhere()
	}
	if len(summary.ErasedKeys) < maxKeys {
		summary.ErasedKeys, summary.ErasedIn = append(summary.ErasedKeys, key), summary.ErasedIn.Union(region)
	}
}

func (s *Sieve) partitionOf(row Row, isUnsound func(column int) bool) schema.Region {
	if by := s.locate(erasure.Order{Columns: []string{s.source.PartitionBy}}); by != nil && !by.Reads(isUnsound) {
		day, _, _ := strings.Cut(string(s.textAt(by.places[0], row)), " ")
		if parsed, err := civil.ParseDate(day); err == nil {
			return schema.Within(schema.Partitions{Starts: []civil.Date{s.source.PartitionGrain.Start(parsed)}})
		}
	}
	return schema.Anywhere()
}
