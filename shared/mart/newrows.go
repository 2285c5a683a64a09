package mart

import (
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-data/freshet/shared/sqltext"
)

// This file guards incremental marts that read only new rows, through a WHERE on ${self()}.
// Such a mart cannot be built whole, because that condition may be part of its meaning.

// needAllRows lists the aggregates whose result depends on every row of a group.
var needAllRows = []string{
	"APPROX_COUNT_DISTINCT", "APPROX_QUANTILES", "APPROX_TOP_COUNT", "APPROX_TOP_SUM", "ARRAY_AGG", "ARRAY_CONCAT_AGG", "AVG", "BIT_AND", "BIT_OR", "BIT_XOR",
	"CORR", "COUNT", "COUNTIF", "COVAR_POP", "COVAR_SAMP", "LOGICAL_AND", "LOGICAL_OR", "MAX", "MIN", "STDDEV", "STDDEV_POP", "STDDEV_SAMP", "STRING_AGG", "SUM",
	"VAR_POP", "VAR_SAMP", "VARIANCE",
}

// mustReadWholeGroups refuses a total or a window whose groups the condition cuts through. Its value
// over the new rows alone would overwrite that over all of them.
func (t *Template) mustReadWholeGroups() {
	conditions := t.conditionsOnSelf()
	for _, h := range t.holes {
		if h.name == "" && !slices.ContainsFunc(conditions, func(c sqltext.Tokens) bool { return c[0].From <= h.from && h.to <= c.Last().To }) {
			return // The query has the stored values, and can add to them.
		}
	}
	n := &newRows{template: t, with: map[string]bool{}}
	n.query(t.tokens)
}

// newRows follows the rows that a condition on ${self()} lets through.
type newRows struct {
	template *Template
	// tested holds the columns and calls that the conditions test, and the names that the query gives them.
	tested []string
	// with says of each WITH clause whether it has only new rows.
	with map[string]bool
}

// query reports whether the tokens yield only new rows.
func (n *newRows) query(tokens sqltext.Tokens) bool {
	onlyNew := false
	for i, token := range tokens {
		switch {
		case token.Is("SELECT"):
			onlyNew = n.selection(clausesOf(tokens[i:])) || onlyNew
		case token.Is("(") && tokens.At(i-1).Is("AS") && tokens.At(i-3).Is("WITH", "RECURSIVE", ",") && token.Inner.IsQuery():
			n.with[nameOf(tokens[i-2])] = n.query(token.Inner)
		case token.Is("(") && (i == 0 || isSetOperator(tokens.From(max(0, i-2)))):
			onlyNew = n.query(token.Inner) || onlyNew
		}
	}
	return onlyNew
}

func (n *newRows) selection(s selectClauses) bool {
	onlyNew := false
	for _, j := range joinsOf(s.from) {
		first := j.table.At(0)
		onlyNew = first.Inner.IsQuery() && n.query(first.Inner) || n.with[nameOf(first)] || onlyNew
	}
	for _, term := range conjuncts(s.where) {
		if len(term) > 0 && n.template.readsSelf(term[0].From, term.Last().To) {
			onlyNew, n.tested = true, append(n.tested, operandsOf(term)...)
		}
	}
	if !onlyNew {
		return false
	}
	var aliases []string
	groupedByTested := slices.ContainsFunc(s.groupBy.Split(","), n.isTested)
	for i, item := range s.items() {
		if n.isTested(item.expression) {
			aliases = append(aliases, item.name)
			groupedByTested = groupedByTested || slices.ContainsFunc(s.groupBy.Split(","), func(group sqltext.Tokens) bool {
				return slices.Contains([]string{"all", item.name, strconv.Itoa(i + 1)}, spelling(group))
			})
		}
	}
	for _, rest := range outsideSubqueries(s.list) {
		switch isWindow := rest.At(2).Is("OVER"); {
		case isWindow && !rest[0].Is("ROW_NUMBER") && !slices.ContainsFunc(s.partitionOf(rest.At(3)), n.isTested):
			n.refuse(rest[0], "add the very expression that it tests to the window's PARTITION BY")
		case isTotal(rest) && !groupedByTested && !(rest[0].Is("MAX") && n.isTested(rest[1].Inner)): // The latest time is among the new rows.
			n.refuse(rest[0], "group by the very expression that it tests")
		}
	}
	n.tested = append(n.tested, aliases...)
	return true
}

func (n *newRows) refuse(call sqltext.Token, advice string) {
	n.template.fail(call.From, "this "+call.Text+" needs earlier rows too, and the WHERE on ${self()} leaves them out; "+advice+
		", or remove that condition")
}

// isTotal reports whether a run starts with an aggregate over all the rows of a group. ARRAY_AGG with a LIMIT only picks some.
func isTotal(rest sqltext.Tokens) bool {
	return rest[0].Is(needAllRows...) && rest.At(1).Is("(") && !rest.At(2).Is("OVER") && !rest[1].Inner.Has("LIMIT")
}

func (n *newRows) isTested(expression sqltext.Tokens) bool {
	return slices.Contains(n.tested, spelling(expression))
}

// operandsOf spells the columns and calls of a condition. Inside a subquery only a qualified column can be one of the outer SELECT.
func operandsOf(condition sqltext.Tokens) []string {
	var operands []string
	for _, rest := range outsideSubqueries(condition) {
		if rest[0].IsName() && rest.At(1).Is("(") {
			operands = append(operands, spelling(rest[:2]))
		} else if rest[0].IsName() {
			operands = append(operands, spelling(rest[:1]))
		}
	}
	for rest := range condition.All() {
		if rest.At(1).Is(".") {
			operands = append(operands, nameOf(rest.At(2)))
		}
	}
	return operands
}

// spelling is an expression without its case, spacing and qualifiers.
func spelling(expression sqltext.Tokens) string {
	var words []string
	for i, t := range expression {
		if t.Kind == sqltext.Group {
			words = append(words, "("+spelling(t.Inner)+")")
		} else if !t.Is(".") && !expression.At(i+1).Is(".") {
			words = append(words, nameOf(t))
		}
	}
	return strings.Join(words, " ")
}
