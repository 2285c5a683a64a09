package mart

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-data/freshet/shared/sqltext"
)

// This file guards incremental marts that read only new rows, through a condition on ${self()}.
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
	n := &newRows{template: t, with: map[string]relation{}}
	if cut := n.query(t.tokens).cut; cut != nil {
		t.fail(cut.call.From, "this "+cut.call.Text+" needs earlier rows too, and the condition on ${self()} leaves them out; "+cut.advice+
			", or remove that condition")
	}
}

// newRows follows the rows that a condition on ${self()} lets through. Where in doubt, it takes a group to be whole.
type newRows struct {
	template *Template
	// tested holds the columns and calls that the conditions compare, on either side, and the names that the query gives them.
	tested []string
	// rounded says that a stored value is converted before it is compared, as to the start of its day.
	rounded bool
	with    map[string]relation
}

// extent is how much of its input a query returns.
type extent int

const (
	allRows extent = iota
	// newKeys only say which groups have new rows. A join to them brings in those groups whole.
	newKeys
	onlyNewRows
)

// relation is what a query yields.
type relation struct {
	extent extent
	// cut is the first total or window in it that lacks rows.
	cut *cutGroup
}

type cutGroup struct {
	call   sqltext.Token
	advice string
}

func (r relation) and(other relation) relation {
	return relation{max(r.extent, other.extent), cmp.Or(r.cut, other.cut)}
}

func (n *newRows) query(tokens sqltext.Tokens) relation {
	var r relation
	for i, token := range tokens {
		switch {
		case token.Is("SELECT"):
			r = r.and(n.selection(clausesOf(tokens[i:]), tokens.At(i+1).Is("DISTINCT")))
		case token.Is("(") && tokens.At(i-1).Is("AS") && tokens.At(i-3).Is("WITH", "RECURSIVE", ",") && token.Inner.IsQuery():
			n.with[nameOf(tokens[i-2])] = n.query(token.Inner)
		case token.Is("(") && (i == 0 || isSetOperator(tokens.From(max(0, i-2)))):
			r = r.and(n.query(token.Inner))
		}
	}
	return r
}

func (n *newRows) from(joins []join) relation {
	var r relation
	readsWholeTable := false
	for _, j := range joins {
		first := j.table.At(0)
		table := n.with[nameOf(first)]
		if first.Inner.IsQuery() {
			table = n.query(first.Inner)
		}
		r, readsWholeTable = r.and(table), readsWholeTable || table.extent == allRows
	}
	if r.extent == newKeys && readsWholeTable {
		return relation{}
	}
	return r
}

func (n *newRows) selection(s selectClauses, distinct bool) relation {
	r := n.from(joinsOf(s.from))
	onlyNew := n.filters(s.where) || r.extent != allRows
	if onlyNew {
		r.cut = cmp.Or(r.cut, n.firstCut(s))
	}
	// QUALIFY comes after this SELECT's own totals and windows, so it cuts only those further out.
	if !n.filters(s.qualify) && !onlyNew {
		return r
	}
	n.followNames(s)
	r.extent = onlyNewRows
	if picksKeys(s, distinct) {
		r.extent = newKeys
	}
	return r
}

// picksKeys reports whether a SELECT returns keys or bounds, and no amounts.
func picksKeys(s selectClauses, distinct bool) bool {
	items := s.items()
	hasStar := slices.ContainsFunc(items, func(item selectItem) bool {
		star := item.expression.Index("*")
		return star == 0 || item.expression.At(star-1).Is(".")
	})
	adds := slices.ContainsFunc(outsideSubqueries(s.list), func(rest sqltext.Tokens) bool { return isTotal(rest) && !rest[0].Is("MIN", "MAX") })
	return !hasStar && !adds && (distinct || len(s.groupBy) > 0 || len(items) == 1 || hasTotal(s.list))
}

// filters reports whether a condition reads ${self()}, and notes what it tests.
func (n *newRows) filters(condition sqltext.Tokens) bool {
	found := false
	for _, term := range conjuncts(condition) {
		if n.readsSelf(term) {
			found, n.tested = true, append(n.tested, operandsOf(term)...)
			n.noteBound(term)
		}
	}
	return found
}

func (n *newRows) readsSelf(tokens sqltext.Tokens) bool {
	return len(tokens) > 0 && n.template.readsSelf(tokens[0].From, tokens.Last().To)
}

// noteBound notes the stored columns that a condition compares with, and whether it rounds them.
func (n *newRows) noteBound(condition sqltext.Tokens) {
	for _, rest := range outsideSubqueries(condition) {
		if inner := rest[0].Inner; inner.StartsWith("SELECT") && n.readsSelf(inner) {
			list := clausesOf(inner).list
			n.tested = append(n.tested, columnsOf(list)...)
			n.rounded = n.rounded || slices.ContainsFunc(outsideSubqueries(list), mayRound)
		}
		n.rounded = n.rounded || mayRound(rest) && n.readsSelf(rest[1].Inner)
	}
}

// mayRound reports whether a run starts with a call that can move a column's value to the start of a period.
func mayRound(rest sqltext.Tokens) bool {
	name := strings.ToUpper(rest[0].Text)
	return isCall(rest) && slices.ContainsFunc(rest[1].Inner, func(t sqltext.Token) bool { return t.IsName() || t.Kind == sqltext.Group }) &&
		!rest[0].Is("MAX", "MIN", "IFNULL", "COALESCE", "GREATEST", "LEAST") && !strings.HasSuffix(name, "_SUB") && !strings.HasSuffix(name, "_ADD")
}

// followNames takes an item of a select list as tested if its expression or its name is.
func (n *newRows) followNames(s selectClauses) {
	for _, item := range s.items() {
		if n.isTestedItem(item) {
			n.tested = append(n.tested, item.name, spelling(item.expression))
		}
	}
}

func (n *newRows) isTestedItem(item selectItem) bool {
	return !hasTotal(item.expression) && (n.isTested(item.expression) || item.name != "" && slices.Contains(n.tested, item.name))
}

func (n *newRows) firstCut(s selectClauses) *cutGroup {
	n.followNames(s)
	groups := s.groupBy.Split(",")
	groupedByTested := slices.ContainsFunc(groups, n.isTested)
	for i, item := range s.items() {
		groupedByTested = groupedByTested || n.isTestedItem(item) && slices.ContainsFunc(groups, func(group sqltext.Tokens) bool {
			return slices.Contains([]string{"all", strconv.Itoa(i + 1)}, spelling(group))
		})
	}
	for _, rest := range outsideSubqueries(s.list) {
		switch isWindow := rest.At(2).Is("OVER"); {
		case isWindow && !rest[0].Is("ROW_NUMBER") && !slices.ContainsFunc(s.partitionOf(rest.At(3)), n.isTested):
			return &cutGroup{rest[0], "add the very expression that it tests to the window's PARTITION BY"}
		case isTotal(rest) && !groupedByTested && (!rest[0].Is("MAX") || !n.isTested(rest[1].Inner)): // The latest time is among the new rows.
			return &cutGroup{rest[0], "group by the very expression that it tests"}
		}
	}
	return nil
}

func hasTotal(tokens sqltext.Tokens) bool {
	return slices.ContainsFunc(outsideSubqueries(tokens), isTotal)
}

// isTotal reports whether a run starts with an aggregate over all the rows of a group. ARRAY_AGG with a LIMIT only picks some.
func isTotal(rest sqltext.Tokens) bool {
	return rest[0].Is(needAllRows...) && rest.At(1).Is("(") && !rest.At(2).Is("OVER") && !rest[1].Inner.Has("LIMIT")
}

// isTested also takes what is worked out from a tested column, such as its day, if the bound is rounded.
func (n *newRows) isTested(expression sqltext.Tokens) bool {
	isListed := func(spelled string) bool { return slices.Contains(n.tested, spelled) }
	return isListed(spelling(expression)) || n.rounded && slices.ContainsFunc(columnsOf(expression), isListed)
}

// operandsOf spells the columns and calls that a condition tests. Inside a subquery only a qualified column can be one of
// the outer SELECT. One that is matched there with = only finds the stored row, so it counts only if nothing else is tested.
func operandsOf(condition sqltext.Tokens) []string {
	compared, uses := columnsOf(condition), condition.Tables()
	var matched []string
	flat := slices.Collect(condition.All())
	for i, rest := range flat {
		isInner := slices.ContainsFunc(uses, func(use sqltext.TableUse) bool { return strings.EqualFold(use.Alias, rest[0].Unquoted()) })
		if !rest.At(1).Is(".") || isInner {
			continue
		}
		if rest.At(3).Is("=") || i > 1 && flat[i-1][0].Is("=") && !flat[i-2][0].Is("<", ">", "!") {
			matched = append(matched, nameOf(rest.At(2)))
		} else {
			compared = append(compared, nameOf(rest.At(2)))
		}
	}
	if len(compared) == 0 {
		return matched
	}
	for _, rest := range outsideSubqueries(condition) {
		if isCall(rest) {
			compared = append(compared, spelling(rest[:2]))
		}
	}
	return compared
}

// operatorWords are the keywords of an expression.
var operatorWords = strings.Fields("AND AS BETWEEN CASE ELSE END EXISTS FALSE IN INTERVAL IS LIKE NOT NULL OR THEN TRUE WHEN")

func isCall(rest sqltext.Tokens) bool {
	return rest[0].IsName() && !rest[0].Is(operatorWords...) && rest.At(1).Is("(")
}

// columnsOf names the columns of an expression, outside its subqueries.
func columnsOf(expression sqltext.Tokens) []string {
	var names []string
	for i, t := range expression {
		next := expression.At(i + 1)
		isLiteral := next.Kind == sqltext.String || expression.At(i-2).Is("INTERVAL")
		if t.IsName() && !t.Is(operatorWords...) && !next.Is("(", ".") && !isLiteral {
			names = append(names, nameOf(t))
		} else if !t.Inner.IsQuery() {
			names = append(names, columnsOf(t.Inner)...)
		}
	}
	return names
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
