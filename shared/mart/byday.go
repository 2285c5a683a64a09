package mart

import (
	"maps"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/sqltext"
)

// This file proves that a query can be run day by day: each row of its result comes from the rows of that
// row's own day in the filtered inputs. A query that the proof does not cover is built whole.

// filtered returns the inputs whose changes call for only the same days to be built, or else why there are none.
func (g *Graph) filtered(node *Node) ([]string, *config.Problem) {
	t := node.Query
	if len(t.Problems) > 0 {
		return nil, nil
	}
	p := &dayProof{graph: g, template: t, proven: map[int]bool{}}
	result := p.query(t.tokens, nil)
	for _, f := range t.filters {
		if !p.proven[f.from] {
			p.doubt(f.from, "this ${changed()} does not simply select rows of a table; join it by AND to the WHERE of the SELECT that has its ref")
		}
	}
	if !result.has(strings.ToLower(node.Mart.PartitionBy)) {
		p.doubt(0, node.Mart.PartitionBy+" is not the day of the rows that are read; return the column of ${changed()}, or its DATE(), under that name")
	}
	inputs := slices.DeleteFunc(slices.Clone(node.Inputs), func(name string) bool {
		return !slices.ContainsFunc(t.holes, func(h hole) bool { return h.name == name }) ||
			slices.ContainsFunc(t.holes, func(h hole) bool { return h.name == name && !p.proven[h.from] })
	})
	if len(inputs) == 0 {
		p.doubt(0, "each input is also read without ${changed()}; move that part to a table that reads this mart")
	}
	if p.obstacle != nil {
		return nil, p.obstacle
	}
	return inputs, nil
}

// dayProof reads one query.
type dayProof struct {
	graph    *Graph
	template *Template
	// proven holds the offsets of the filters that select an input's days, and of those inputs.
	proven map[int]bool
	// obstacle is the first thing found that may make one day depend on another.
	obstacle *config.Problem
}

// dayColumn holds the day of the rows that its row is made from. Its position is negative if a star hides it.
type dayColumn struct {
	name     string
	position int
}

// dayColumns are those of a relation that ${changed()} has narrowed. Any other relation has none.
type dayColumns []dayColumn

func (d dayColumns) has(name string) bool {
	return slices.ContainsFunc(d, func(c dayColumn) bool { return c.name == name })
}

// withClauses holds the named subqueries that are in scope.
type withClauses map[string]dayColumns

const moveIt = "; move it to a table that reads this mart"

func (p *dayProof) doubt(offset int, reason string) {
	if p.obstacle == nil {
		p.obstacle = new(p.template.problemAt(offset, reason))
	}
}

// narrowed reports whether the tokens may depend on which days are built.
func (p *dayProof) narrowed(tokens sqltext.Tokens, with withClauses) bool {
	return slices.ContainsFunc(p.template.filters, func(f filter) bool { return tokens.At(0).From <= f.from && f.to <= tokens.Last().To }) ||
		slices.ContainsFunc(tokens.Tables(), func(use sqltext.TableUse) bool { return len(with[strings.ToLower(use.Path)]) > 0 })
}

func (p *dayProof) query(tokens sqltext.Tokens, with withClauses) dayColumns {
	if !p.narrowed(tokens, with) {
		return nil
	}
	if tokens.StartsWith("WITH", "RECURSIVE") {
		p.doubt(tokens[0].From, "a recursive query can reach other days"+moveIt)
	}
	inScope := withClauses{}
	maps.Copy(inScope, with)
	for ; tokens.At(0).Is("WITH", ",") && tokens.At(2).Is("AS"); tokens = tokens.From(4) {
		inScope[nameOf(tokens[1])] = p.query(tokens.At(3).Inner, inScope)
	}
	if !p.narrowed(tokens, inScope) {
		return nil
	}
	if at := tokens.Index("LIMIT"); at >= 0 {
		p.doubt(tokens[at].From, "LIMIT chooses among the rows of all days"+moveIt)
	}
	if tokens.StartsWith("FROM") || tokens.Has("|>") {
		p.doubt(tokens[0].From, "Freshet cannot follow the day through pipe syntax; write this as a SELECT")
	}
	for i := range tokens {
		if isSetOperator(tokens[i:]) {
			return p.setOperation(tokens, i, inScope)
		}
	}
	if tokens.StartsWith("(") && !p.narrowed(tokens[1:], inScope) {
		return p.query(tokens[0].Inner, inScope)
	}
	return p.selection(tokens, inScope)
}

// setOperation takes the position of the operator. Both sides must have the day in the same place.
func (p *dayProof) setOperation(tokens sqltext.Tokens, at int, with withClauses) dayColumns {
	left, right := p.query(tokens[:at], with), p.query(tokens[at+2:], with)
	common := slices.DeleteFunc(slices.Clone(left), func(c dayColumn) bool {
		return c.position < 0 || !slices.ContainsFunc(right, func(other dayColumn) bool { return other.position == c.position })
	})
	if len(common) == 0 {
		p.doubt(tokens[at].From, "the two sides of this do not line up by day; give each a ${changed()}, and list its day in the same place, before any *")
	}
	return common
}

func (p *dayProof) selection(tokens sqltext.Tokens, with withClauses) dayColumns {
	s := clausesOf(tokens)
	if !tokens.StartsWith("SELECT") || s.list.At(0).Is("AS", "WITH") {
		p.doubt(tokens.At(0).From, "Freshet cannot follow the day through this form of query; write a plain SELECT")
		return nil
	}
	from := p.from(s, with)
	for _, rest := range outsideSubqueries(tokens) {
		if t := rest[0]; t.Inner.IsQuery() && !from.startsAt(t.From) && p.narrowed(t.Inner, with) {
			p.doubt(t.From, "this subquery reads only the changed days, and any day may use its result; join it on the day, or remove its ${changed()}")
		}
	}
	if at := s.groupBy.Index("ROLLUP", "CUBE", "GROUPING"); at >= 0 {
		p.doubt(s.groupBy[at].From, "these grouping sets can total several days"+moveIt)
	}
	p.windows(s, from)
	// A day that is returned as it is must be among the groups, so this also rules out aggregates over several days.
	days := from.returned(s.items())
	if len(days) == 0 {
		p.doubt(tokens[0].From, "this SELECT does not return the day of the rows that it reads; return the column of ${changed()}, or its DATE(), and group by it")
	}
	return days
}

// windows requires each to be partitioned by the day.
func (p *dayProof) windows(s selectClauses, from fromItems) {
	for _, rest := range slices.Concat(outsideSubqueries(s.list), outsideSubqueries(s.qualify), outsideSubqueries(s.orderBy)) {
		seesAliases := rest[0].From > s.list.Last().To
		isDay := func(expression sqltext.Tokens) bool {
			column := withoutDayCalls(expression)
			for _, item := range s.items() {
				if seesAliases && len(column) == 1 && item.name == nameOf(column[0]) {
					return from.dayOf(item.expression) != nil
				}
			}
			return from.dayOf(column) != nil
		}
		if rest[0].Is("OVER") && !slices.ContainsFunc(s.partitionOf(rest.At(1)), isDay) {
			p.doubt(rest[0].From, "this window spans days; add the day to its PARTITION BY, or move it to a table that reads this mart")
		}
	}
}

// withoutDayCalls strips the functions that keep a value on its day in UTC.
func withoutDayCalls(expression sqltext.Tokens) sqltext.Tokens {
	call, inner := expression.At(0), expression.Last().Inner
	switch n := len(inner); {
	case len(expression) == 1 && call.Is("("), len(expression) == 2 && call.Is("DATE"):
		return withoutDayCalls(inner)
	case len(expression) != 2:
	case call.Is("CAST") && inner.From(max(0, n-2)).StartsWith("AS", "DATE"),
		call.Is("DATE_TRUNC", "DATETIME_TRUNC", "TIMESTAMP_TRUNC") && inner.From(max(0, n-2)).StartsWith(",", "DAY"):
		return withoutDayCalls(inner[:n-2])
	}
	return expression
}
