// Package sieve tells the rows that an order has erased, from their values as a copy has them.
package sieve

import (
	"slices"
	"strings"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/erasure"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
)

// Row returns a row's text from the value of a top-level column on, or nil for NULL. The column goes by its index among those of the files.
type Row func(column int) []byte

// Sieve judges the rows of one file.
type Sieve struct {
	erasure.Set
	source  *config.Source
	columns schema.Schema
	day     civil.Date
	// Rules are those whose columns the file gives.
	Rules []Rule
	// key is nil without rules or without a key, and change without an envelope. That has a row's operation and position.
	key, change *Rule
	// lastDelete is the last row, if that was a delete. A move follows the delete of its old key.
	lastDelete version
}

// Rule is an order, with where its columns are.
type Rule struct {
	erasure.Order
	places []place
}

// place is a column at any depth.
type place struct {
	// top is the index of the top-level column, or fromName for dt.
	top int
	// inside leads from there to the field, by the names that a copy has.
	inside []string
	kind   schema.Type
}

const fromName = -1

// New takes the columns that are read from the file, and the day in its name.
func New(orders erasure.Set, source *config.Source, columns schema.Schema, day civil.Date) *Sieve {
	s := &Sieve{Set: orders, source: source, columns: columns, day: day}
	for _, order := range orders.Rules {
		if rule := s.locate(order); rule != nil {
			s.Rules = append(s.Rules, *rule)
		}
	}
	if len(s.Rules) > 0 && len(source.Key) > 0 {
		s.key = s.locate(erasure.Order{Columns: source.Inputs(source.Key)})
		s.change = s.locate(erasure.Order{Columns: []string{schema.OperationColumn, schema.PositionColumn}})
	}
	return s
}

func (s *Sieve) locate(order erasure.Order) *Rule {
	rule := Rule{Order: order}
	for _, column := range order.Columns {
		steps := strings.Split(column, ".")
		field, found := s.columns.At(steps)
		at := place{top: s.columns.Index(steps[0]), kind: field.Type}
		if !found && (column != schema.DayColumn || !s.source.Dated()) {
			return nil
		}
		for depth := 2; depth <= len(steps); depth++ {
			member, _ := s.columns.At(steps[:depth])
			at.inside = append(at.inside, member.CopyName())
		}
		rule.places = append(rule.places, at)
	}
	return &rule
}

// Reads reports whether the rule reads any top-level column for which the test holds.
func (r Rule) Reads(test func(column int) bool) bool {
	return slices.ContainsFunc(r.places, func(at place) bool { return at.top != fromName && test(at.top) })
}

// Erases reports whether any rule erases the row.
func (s *Sieve) Erases(row Row) bool {
	return slices.ContainsFunc(s.Rules, func(rule Rule) bool { return s.ErasesBy(rule, row) })
}

// ErasesBy reports whether that one does.
func (s *Sieve) ErasesBy(rule Rule, row Row) bool {
	if rule.NamesValues() {
		text := s.textAt(rule.places[0], row)
		return text != nil && s.Names(rule.Order, text)
	}
	return s.Has(s.hash(rule, row))
}

func (s *Sieve) hash(rule Rule, row Row) erasure.Hash {
	texts := make([][]byte, len(rule.places))
	for i, at := range rule.places {
		texts[i] = s.textAt(at, row)
	}
	return s.Hash(rule.Columns, texts...)
}

func (s *Sieve) textAt(at place, row Row) []byte {
	if at.top == fromName {
		return []byte(s.day.String())
	}
	value := row(at.top)
	for _, name := range at.inside {
		value = Member(value, name)
	}
	if value == nil {
		return nil
	}
	c := jsonscan.Cursor{Data: value}
	if c.Peek() == '"' {
		return erasure.Text(at.kind, append([]byte{}, c.Text().Text...))
	}
	return c.Skip()
}

// Member returns the value that the JSON object at the start of a text has for a name, or nil.
func Member(object []byte, name string) []byte {
	c := jsonscan.Cursor{Data: object}
	for more := c.Peek() == '{' && c.Enter('}'); more; more = c.More('}') {
		if isWanted, value := string(c.Key()) == name, c.Skip(); isWanted {
			return value
		}
	}
	return nil
}
