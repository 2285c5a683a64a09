package mart

import (
	"cmp"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/sqltext"
)

// This file is the part of the proof in byday.go that follows the day through a FROM clause.

// fromItem is a table or subquery of a FROM clause.
type fromItem struct {
	join
	alias string
	// input is set for a table of the graph.
	input *Node
	days  dayColumns
	// optional says that an outer join may leave the item's columns NULL.
	optional bool
}

type fromItems []*fromItem

func (f fromItems) startsAt(offset int) bool {
	return slices.ContainsFunc(f, func(item *fromItem) bool { return item.table.At(0).From == offset })
}

// dayOf returns the item whose day an expression is, or nil. An optional item has no day to give.
func (f fromItems) dayOf(expression sqltext.Tokens) *fromItem {
	for _, item := range f {
		if !item.optional && item.isDay(expression) {
			return item
		}
	}
	return nil
}

func (item *fromItem) isDay(expression sqltext.Tokens) bool {
	column := withoutDayCalls(expression)
	if len(column) == 3 && column[1].Is(".") && nameOf(column[0]) == item.alias {
		column = column[2:]
	}
	return len(column) == 1 && column[0].IsName() && item.days.has(nameOf(column[0]))
}

// returned finds the day columns of a select list.
func (f fromItems) returned(items []selectItem) dayColumns {
	var days dayColumns
	afterStar := false
	for position, item := range items {
		qualifier, modifiers, multiplies := item.expression.Cut("*")
		if multiplies && (len(qualifier) == 0 || qualifier.Last().Is(".")) {
			days, afterStar = append(days, f.underStar(qualifier, modifiers)...), true
		} else if f.dayOf(item.expression) != nil && afterStar {
			days = append(days, dayColumn{item.name, -1})
		} else if f.dayOf(item.expression) != nil {
			days = append(days, dayColumn{item.name, position})
		}
	}
	return days
}

// underStar returns the day columns that a star stands for, apart from those that its EXCEPT or REPLACE lists.
func (f fromItems) underStar(qualifier, modifiers sqltext.Tokens) dayColumns {
	var listed []string
	for _, modifier := range modifiers {
		for _, entry := range modifier.Inner.Split(",") {
			listed = append(listed, nameOf(entry.Last()))
		}
	}
	var days dayColumns
	for _, item := range f {
		if item.optional || len(qualifier) > 0 && (len(qualifier) != 2 || nameOf(qualifier[0]) != item.alias) {
			continue
		}
		for _, column := range item.days {
			if !slices.Contains(listed, column.name) {
				days = append(days, dayColumn{column.name, -1})
			}
		}
	}
	return days
}

// from reads a SELECT's tables, and requires those that are narrowed to be joined on the day.
func (p *dayProof) from(s selectClauses, with withClauses) fromItems {
	var items fromItems
	for _, j := range joinsOf(s.from) {
		for _, earlier := range items {
			earlier.optional = earlier.optional || j.kind == rightJoin || j.kind == fullJoin
		}
		items = append(items, p.item(j, with))
	}
	for i, item := range items {
		switch item.kind {
		case innerJoin:
			p.narrow(item.on, items[:i+1].required())
		case leftJoin:
			p.narrow(item.on, items[i:i+1])
		}
	}
	p.narrow(s.where, items.required())

	var narrowed fromItems
	for _, item := range items {
		switch at := item.table.At(0).From; {
		case len(item.days) == 0 && len(narrowed) > 0 && item.kind >= rightJoin, len(item.days) > 0 && len(narrowed) == 0 && item.optional && item != items[0]:
			p.doubt(at, "this outer join keeps the rows that the changed days do not match; start from the table that has ${changed()}, and use LEFT JOIN")
		case len(item.days) > 0 && len(narrowed) > 0 && !item.joinsOnDay(narrowed, s.where):
			p.doubt(at, "this join can pair rows of different days; add an equality of the two days, or remove one side's ${changed()}")
		}
		if len(item.days) > 0 {
			narrowed = append(narrowed, item)
		}
	}
	return append(items, items.sharedDay()...)
}

func (f fromItems) required() fromItems {
	return slices.DeleteFunc(slices.Clone(f), func(item *fromItem) bool { return item.optional })
}

// sharedDay returns the column that FULL JOIN ... USING makes of the days of all tables, as an item without a name.
func (f fromItems) sharedDay() fromItems {
	if len(f) == 0 || !f[0].optional {
		return nil
	}
	days := slices.DeleteFunc(slices.Clone(f[0].days), func(day dayColumn) bool {
		return slices.ContainsFunc(f[1:], func(item *fromItem) bool {
			sharesDay := item.days.has(day.name) && slices.Contains(item.usingNames(), day.name)
			return item.kind >= rightJoin && !sharesDay
		})
	})
	return fromItems{{days: days}}
}

func (p *dayProof) item(j join, with withClauses) *fromItem {
	item := &fromItem{join: j, optional: j.kind == leftJoin || j.kind == fullJoin}
	first, rest := j.table.At(0), j.table.From(1)
	if at := slices.IndexFunc(p.template.holes, func(h hole) bool { return h.from == first.From }); at >= 0 {
		h := p.template.holes[at]
		for len(rest) > 0 && rest[0].From < h.to {
			rest = rest[1:]
		}
		if item.input = p.graph.byName[h.name]; item.input != nil {
			item.alias = item.input.Table.Table
		}
	} else if first.Inner.IsQuery() {
		item.days = p.query(first.Inner, with)
	} else if first.IsName() && !rest.At(0).Is(".", "(") {
		item.days, item.alias = with[nameOf(first)], first.Unquoted()
	} else if p.narrowed(append(sqltext.Tokens{{Kind: sqltext.Word, Text: "FROM", From: first.From}}, j.table...), with) {
		p.doubt(first.From, "Freshet cannot follow the day through this; join plain tables and subqueries, without parentheses around a join")
	}
	item.alias = strings.ToLower(cmp.Or(rest.Alias(), item.alias))
	if at := rest.Index("PIVOT", "UNPIVOT", "TABLESAMPLE", "MATCH_RECOGNIZE", "FOR"); at >= 0 && (item.input != nil || len(item.days) > 0) {
		p.doubt(rest[at].From, "Freshet cannot follow the day through "+strings.ToUpper(rest[at].Text)+moveIt)
	}
	return item
}

// narrow applies the filters that a condition requires to the items whose partition column they name.
func (p *dayProof) narrow(condition sqltext.Tokens, items fromItems) {
	terms := conjuncts(condition)
	for _, f := range p.template.filters {
		if !slices.ContainsFunc(terms, func(term sqltext.Tokens) bool { return len(term) == 1 && term[0].From == f.from }) {
			continue
		}
		var layouts []string
		for _, item := range items {
			if item.input == nil || f.alias != "" && !strings.EqualFold(f.alias, item.alias) {
				continue
			}
			layouts = append(layouts, item.input.Name+" is partitioned by "+cmp.Or(item.input.PartitionColumn(), "nothing"))
			if strings.EqualFold(f.column, item.input.PartitionColumn()) {
				item.days = dayColumns{{strings.ToLower(f.column), -1}}
				p.proven[f.from], p.proven[item.table[0].From] = true, true
			}
		}
		if !p.proven[f.from] && len(layouts) > 0 {
			p.doubt(f.from, "this ${changed()} must name its input's partition column, and "+strings.Join(layouts, ", and "))
		}
	}
}

func (j join) usingNames() []string {
	var names []string
	for _, name := range j.using.At(0).Inner.Split(",") {
		names = append(names, nameOf(name[0]))
	}
	return names
}

// joinsOnDay reports whether the item's rows meet only those of the same day in the earlier narrowed items.
func (item *fromItem) joinsOnDay(earlier fromItems, where sqltext.Tokens) bool {
	terms := conjuncts(item.on)
	if item.kind == innerJoin {
		terms = append(terms, conjuncts(where)...)
	}
	return slices.ContainsFunc(earlier, func(other *fromItem) bool {
		return slices.ContainsFunc(item.usingNames(), func(name string) bool {
			return item.days.has(name) && other.days.has(name) && (!other.optional || other == earlier[0])
		}) ||
			slices.ContainsFunc(terms, func(term sqltext.Tokens) bool {
				left, right, _ := term.Cut("=")
				return item.isDay(left) && other.isDay(right) || item.isDay(right) && other.isDay(left)
			})
	})
}
