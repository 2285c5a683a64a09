package mart

import (
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/sqltext"
)

// This file takes a query's tokens apart, as far as Freshet needs to. Deployed code has no analyzer.

// isSetOperator tells the EXCEPT between two queries from that after a star.
func isSetOperator(rest sqltext.Tokens) bool {
	return rest.At(0).Is("UNION", "INTERSECT", "EXCEPT") && rest.At(1).Is("ALL", "DISTINCT")
}

// clauseLength counts the tokens before the next clause.
func clauseLength(tokens sqltext.Tokens) int {
	for i, t := range tokens {
		isDistinctFrom := tokens.At(i-1).Is("DISTINCT") && tokens.At(i-2).Is("IS", "NOT")
		if t.Is("FROM") && !isDistinctFrom || t.Is("WHERE", "GROUP", "HAVING", "QUALIFY", "WINDOW", "ORDER", "LIMIT", "|>", ";") || isSetOperator(tokens[i:]) {
			return i
		}
	}
	return len(tokens)
}

// selectClauses are those of one SELECT, without their keywords.
type selectClauses struct {
	list, from, where, groupBy, qualify, windows, orderBy sqltext.Tokens
}

// clausesOf reads the SELECT that the tokens start with, up to a set operator or their end.
func clausesOf(tokens sqltext.Tokens) selectClauses {
	var s selectClauses
	into := map[string]*sqltext.Tokens{
		"SELECT": &s.list, "FROM": &s.from, "WHERE": &s.where, "GROUP": &s.groupBy, "QUALIFY": &s.qualify, "WINDOW": &s.windows, "ORDER": &s.orderBy,
	}
	for len(tokens) > 0 && !isSetOperator(tokens) && !tokens[0].Is("|>", ";") {
		end := 1 + clauseLength(tokens[1:])
		if clause := into[strings.ToUpper(tokens[0].Text)]; clause != nil {
			*clause = tokens[1:end]
		}
		tokens = tokens[end:]
	}
	if s.list.At(0).Is("ALL", "DISTINCT") {
		s.list = s.list[1:]
	}
	s.groupBy = s.groupBy.From(1)
	return s
}

// selectItem is an expression of a select list, and the name of its column in lower case.
type selectItem struct {
	expression sqltext.Tokens
	name       string
}

func (s selectClauses) items() []selectItem {
	var items []selectItem
	for _, tokens := range s.list.Split(",") {
		item, n := selectItem{expression: tokens}, len(tokens)
		if last, before := tokens.Last(), tokens.At(n-2); last.IsName() {
			item.name = nameOf(last)
			if before.Is("AS") {
				item.expression = tokens[:n-2]
			} else if n > 1 && before.Kind != sqltext.Symbol && !before.Is("NOT") {
				item.expression = tokens[:n-1]
			}
		}
		items = append(items, item)
	}
	return items
}

func nameOf(t sqltext.Token) string { return strings.ToLower(t.Unquoted()) }

// partitionOf returns the expressions that a window is partitioned by. It takes what follows OVER.
func (s selectClauses) partitionOf(window sqltext.Token) []sqltext.Tokens {
	spec := window.Inner
	if window.Kind != sqltext.Group {
		spec = sqltext.Tokens{window}
	}
	if spec.StartsWith("PARTITION", "BY") {
		partition, _, _ := spec[2:].Cut("ORDER", "ROWS", "RANGE")
		return partition.Split(",")
	}
	// A named window can only build on those before it.
	for _, named := range s.windows.Split(",") {
		if len(spec) > 0 && nameOf(named[0]) == nameOf(spec[0]) {
			s.windows = s.windows[:slices.IndexFunc(s.windows, func(t sqltext.Token) bool { return t.From == named[0].From })]
			return s.partitionOf(named.Last())
		}
	}
	return nil
}

// outsideSubqueries returns each position in an expression as the run that starts there. A subquery is one position.
func outsideSubqueries(tokens sqltext.Tokens) []sqltext.Tokens {
	var positions []sqltext.Tokens
	for i, t := range tokens {
		positions = append(positions, tokens[i:])
		if !t.Inner.IsQuery() {
			positions = append(positions, outsideSubqueries(t.Inner)...)
		}
	}
	return positions
}

// conjuncts splits a condition into terms that must all hold.
func conjuncts(condition sqltext.Tokens) []sqltext.Tokens {
	if len(condition) == 1 && condition[0].Is("(") && !condition[0].Inner.IsQuery() {
		return conjuncts(condition[0].Inner)
	}
	var ands []int
	cases, betweens := 0, 0
	for i, t := range condition {
		switch {
		case t.Is("CASE"):
			cases++
		case t.Is("END"):
			cases--
		case cases > 0:
		case t.Is("OR"):
			return []sqltext.Tokens{condition}
		case t.Is("BETWEEN"):
			betweens++
		case t.Is("AND") && betweens > 0:
			betweens--
		case t.Is("AND"):
			ands = append(ands, i)
		}
	}
	if len(ands) == 0 {
		return []sqltext.Tokens{condition}
	}
	return append(conjuncts(condition[:ands[0]]), conjuncts(condition[ands[0]+1:])...)
}

// joinKind says which side of a join keeps its rows that have no match.
type joinKind int

const (
	innerJoin joinKind = iota
	leftJoin
	rightJoin
	fullJoin
)

// join is a table of a FROM clause, and how it is joined to those before it.
type join struct {
	kind joinKind
	// table runs through the alias.
	table, on, using sqltext.Tokens
}

func joinsOf(from sqltext.Tokens) []join {
	var joins []join
	for kind := innerJoin; len(from) > 0; {
		var tokens sqltext.Tokens
		tokens, from, _ = from.Cut(",", "JOIN")
		j := join{kind: kind}
		for kind = innerJoin; tokens.Last().Is("INNER", "CROSS", "OUTER", "LEFT", "RIGHT", "FULL"); tokens = tokens[:len(tokens)-1] {
			kind = max(kind, map[string]joinKind{"LEFT": leftJoin, "RIGHT": rightJoin, "FULL": fullJoin}[strings.ToUpper(tokens.Last().Text)])
		}
		tokens, j.on, _ = tokens.Cut("ON")
		j.table, j.using, _ = tokens.Cut("USING")
		joins = append(joins, j)
	}
	return joins
}
