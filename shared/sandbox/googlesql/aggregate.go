package googlesql

import (
	"fmt"
	"slices"
	"strings"

	gsql "github.com/goccy/go-googlesql"
)

func (r *renderer) aggregate(n *gsql.ResolvedAggregateScan) relation {
	input := r.scan(get(n.InputScan()))
	var computed, keys []string
	for _, key := range get(n.GroupByList()) {
		v := r.expr(get(key.Expr()))
		requireGroupable(v.typ)
		c := r.define(get(key.Column()))
		computed, keys = append(computed, v.sql+" AS "+c.sql), append(keys, c.sql)
	}
	items := slices.Clone(keys)
	for _, c := range get(n.AggregateList()) {
		call, ok := get(c.Expr()).(*gsql.ResolvedAggregateFunctionCall)
		if !ok {
			panic(unsupportedNode(c))
		}
		items = append(items, r.aggregateCall(call, &input).sql+" AS "+r.define(get(c.Column())).sql)
	}
	for _, c := range get(n.GroupingCallList()) {
		items = append(items, intType.cast("grouping("+r.expr(get(c.GroupByColumn())).sql+")").sql+" AS "+r.define(get(c.OutputColumn())).sql)
	}
	if items == nil {
		items = []string{"count(*) AS " + r.newName()}
	}
	var order []sortKey
	// DISTINCT over an array keeps the order of first occurrences, as in the reference's examples.
	if len(items) == len(keys) && len(input.order) == 1 && input.order[0].typ == intType && get(n.GroupingSetListSize()) == 0 {
		order = []sortKey{{value: r.newColumn(intType).value}}
		items = append(items, "min("+input.order[0].sql+") AS "+order[0].sql)
	}
	sql := input.adding(computed...).selecting(items...)
	if sets := get(n.GroupingSetList()); len(sets) > 0 {
		sql += " GROUP BY GROUPING SETS (" + commas(each(sets, r.groupingSet)) + ")"
	} else if keys != nil {
		sql += " GROUP BY " + commas(keys)
	}
	return relation{sql: sql, order: order}
}

func (r *renderer) columnList(refs []*gsql.ResolvedColumnRef) string {
	return commas(each(refs, func(ref *gsql.ResolvedColumnRef) string { return r.expr(ref).sql }))
}

func (r *renderer) groupingSet(node gsql.ResolvedGroupingSetBaseNode) string {
	group := func(g *gsql.ResolvedGroupingSetMultiColumn) string {
		return "(" + r.columnList(get(g.ColumnList())) + ")"
	}
	switch n := node.(type) {
	case *gsql.ResolvedGroupingSet:
		return "(" + r.columnList(get(n.GroupByColumnList())) + ")"
	case *gsql.ResolvedRollup:
		return "ROLLUP (" + commas(each(get(n.RollupColumnList()), group)) + ")"
	case *gsql.ResolvedCube:
		return "CUBE (" + commas(each(get(n.CubeColumnList()), group)) + ")"
	}
	panic(unsupportedNode(node))
}

// aggregation is a call of an aggregate or window function, with its modifiers.
type aggregation struct {
	name                  string
	args                  []value
	typ                   *sqlType
	distinct, ignoreNulls bool
	respectNulls          bool
	order                 []sortKey
	limit                 int64  // negative for none
	over                  string // empty for an aggregate
}

func (r *renderer) newAggregation(n *gsql.ResolvedNonScalarFunctionCallBase, input *relation) aggregation {
	// DuckDB would give an aggregate of outer columns to the outer query, so they join the input first.
	local := func(node gsql.ResolvedExprNode) value {
		v, used := r.track(func() value { return r.expr(node) })
		if !used.correlated && !used.opaque {
			return v
		}
		c := r.newColumn(v.typ)
		*input = input.adding(v.sql + " AS " + c.sql)
		return c.value
	}
	a := aggregation{
		name: get(get(n.Function()).Name()), args: each(get(n.ArgumentList()), local), typ: typeOf(get(n.Type())), distinct: get(n.Distinct()), limit: -1,
		ignoreNulls:  get(n.NullHandlingModifier()) == gsql.ResolvedNonScalarFunctionCallBaseEnums_NullHandlingModifierIgnoreNulls,
		respectNulls: get(n.NullHandlingModifier()) == gsql.ResolvedNonScalarFunctionCallBaseEnums_NullHandlingModifierRespectNulls,
	}
	if get(n.ErrorMode()) == gsql.ResolvedFunctionCallBaseEnums_ErrorModeSafeErrorMode {
		panic(unsupported("SAFE with an aggregate or window function"))
	}
	if get(n.WhereExpr()) != nil {
		panic(unsupported("WHERE inside an aggregate function"))
	}
	if a.distinct {
		requireGroupable(a.args[0].typ)
	}
	return a
}

// aggregateCall renders an aggregate. Without ORDER BY it takes its input's order, if that has one.
func (r *renderer) aggregateCall(n *gsql.ResolvedAggregateFunctionCall, input *relation) value {
	if get(n.GroupByListSize()) > 0 {
		panic(unsupported("GROUP BY inside an aggregate function"))
	}
	a := r.newAggregation(n.ResolvedNonScalarFunctionCallBase, input)
	a.order = r.sortKeys(get(n.OrderByItemList()))
	if a.order == nil {
		a.order = input.order
	}
	if limit := get(n.Limit()); limit != nil {
		a.limit = r.count(limit, "LIMIT")
	}
	if having := get(n.HavingModifier()); having != nil {
		if a.name != "any_value" {
			panic(unsupported("HAVING MAX and HAVING MIN outside ANY_VALUE"))
		}
		a.name, a.args = "min_by", append(a.args, r.expr(get(having.HavingExpr())))
		if get(having.Kind()) == gsql.ResolvedAggregateHavingModifierEnums_HavingModifierKindMax {
			a.name = "max_by"
		}
	}
	return r.reduce(a)
}

// apply renders one DuckDB function with the call's DISTINCT and OVER.
func (a aggregation) apply(function string, args ...value) string {
	list := commas(sqlOf(args))
	if a.distinct {
		list = "DISTINCT " + list
	}
	if a.ignoreNulls {
		list += " IGNORE NULLS"
	}
	return function + "(" + list + ")" + a.over
}

// plainAggregates are the same in DuckDB, under these names.
var plainAggregates = map[string]string{
	"$count_star": "count", "count": "count", "logical_and": "bool_and", "logical_or": "bool_or",
	"bit_and": "bit_and", "bit_or": "bit_or", "bit_xor": "bit_xor",
	"row_number": "row_number", "rank": "rank", "dense_rank": "dense_rank", "percent_rank": "percent_rank", "cume_dist": "cume_dist",
	"ntile": "ntile", "lag": "lag", "lead": "lead", "first_value": "first_value", "last_value": "last_value", "nth_value": "nth_value",
}

func (r *renderer) reduce(a aggregation) value {
	var x value
	if len(a.args) > 0 {
		x = a.args[0]
	}
	switch a.name {
	case "array_agg":
		return r.collect(a, a.ignoreNulls)
	case "array_concat_agg":
		return a.typ.cast("flatten(" + r.collect(a, true).sql + ")")
	case "string_agg":
		delimiter := x.typ.constant(checked(",", x.typ.kind))
		if len(a.args) > 1 {
			delimiter = a.args[1]
		}
		return r.callGo("array_to_string", a.typ, r.collect(a, true), delimiter)
	case "any_value":
		return a.typ.cast(a.apply("any_value", x))
	case "approx_count_distinct":
		a.distinct = true
		return a.typ.cast(a.apply("count", x))
	case "countif":
		return a.typ.cast(a.apply("count", boolType.of("nullif(%s, false)", x.sql)))
	case "min", "max":
		return r.extremeOf(a, x, x)
	case "min_by", "max_by":
		return r.extremeOf(a, x, a.args[1])
	case "lag", "lead", "nth_value", "ntile":
		if len(a.args) > 1 || a.name == "ntile" {
			least := map[string]int64{"nth_value": 1, "ntile": 1}[a.name]
			if n, ok := a.args[min(1, len(a.args)-1)].val.(int64); !ok || n < least {
				panic(invalid("The count given to %s must be a constant of at least %d", strings.ToUpper(a.name), least))
			}
		}
	}
	if function := plainAggregates[a.name]; function != "" {
		return a.typ.cast(a.apply(function, a.args...))
	}
	return r.arithmetic(a, x)
}

func (r *renderer) arithmetic(a aggregation, x value) value {
	switch {
	case x.typ == nil:
	case x.typ.kind == kindBigNumeric && (a.name == "sum" || a.name == "avg"):
		a.order = nil
		return r.callGo("$"+a.name+"_exact", a.typ, r.collect(a, true))
	case x.typ.kind.heldAsText():
		panic(unsupported("%s on %s", functionLabel(a.name), x.typ.kind))
	case a.name == "avg" && x.typ.kind == kindNumeric:
		return r.callGo("$divide", a.typ, a.typ.cast(a.apply("sum", x)), intType.cast(a.apply("count", x)))
	case a.name == "sum" || a.name == "avg":
		return a.typ.cast(a.apply(a.name, x))
	case statistics[a.name] > 0:
		return a.statistic()
	case strings.HasPrefix(a.name, "percentile_"):
		fraction, ok := a.args[1].val.(float64)
		if a.respectNulls || !ok || a.name == "percentile_cont" && x.typ.kind != kindFloat {
			panic(unsupported("%s with RESPECT NULLS or NUMERIC arguments", functionLabel(a.name)))
		}
		if !(fraction >= 0 && fraction <= 1) {
			panic(invalid("The percentile given to %s must be in the range [0, 1]", strings.ToUpper(a.name)))
		}
		a.ignoreNulls = false
		return a.typ.cast(a.apply(strings.Replace(a.name, "percentile", "quantile", 1), withoutNaN(x, "a percentile"), a.args[1]))
	}
	panic(unsupported("%s", functionLabel(a.name)))
}

// statistics maps each function to the fewest rows for which it is not NULL.
var statistics = map[string]int{
	"stddev": 2, "stddev_samp": 2, "variance": 2, "var_samp": 2, "covar_samp": 2, "corr": 2, "stddev_pop": 1, "var_pop": 1, "covar_pop": 1,
}

// statistic gives NaN for an input that is not finite, where DuckDB fails.
func (a aggregation) statistic() value {
	finite := each(a.args, func(v value) value { return v.typ.of("CASE WHEN isfinite(%s) THEN %[1]s END", v.sql) })
	count := map[int]string{1: "count", 2: "regr_count"}[len(a.args)]
	rows := a.apply(count, a.args...)
	return a.typ.cast(fmt.Sprintf("CASE WHEN %s < %d THEN NULL WHEN %s < %[1]s THEN 'nan'::DOUBLE ELSE %[4]s END",
		rows, statistics[a.name], a.apply(count, finite...), a.apply(a.name, finite...)))
}

// withoutNaN refuses NaN where DuckDB would rank it above every number.
func withoutNaN(v value, use string) value {
	if v.typ.kind != kindFloat {
		return v
	}
	return v.typ.of("(CASE WHEN isnan(%s) THEN error('%sNaN in %s') ELSE %[1]s END)", v.sql, unsupportedPrefix, use)
}

// extremeOf renders the x of the row with the least or greatest key. NaN wins either way.
func (r *renderer) extremeOf(a aggregation, x, key value) value {
	pick := func(direction string) string {
		if len(a.args) == 1 && x.typ.kind != kindBigNumeric {
			return a.apply(direction, r.sortable(x))
		}
		return a.apply("arg_"+direction+"_null", x, r.sortable(key))
	}
	a.distinct = false
	if key.typ.kind == kindFloat && a.name[:3] == "min" {
		return a.typ.cast("CASE WHEN isnan(" + a.apply("max", key) + ") THEN " + pick("max") + " ELSE " + pick("min") + " END")
	}
	return a.typ.cast(pick(a.name[:3]))
}

// collect gathers the first argument into a list, with DISTINCT, ORDER BY and LIMIT applied.
func (r *renderer) collect(a aggregation, skipNulls bool) value {
	x := a.args[0]
	// DuckDB orders a DISTINCT list only by its own elements.
	native := !slices.ContainsFunc(a.order, func(k sortKey) bool { return k.sql != x.sql || k.typ.contains(kindFloat, kindBigNumeric) })
	sql := x.sql + r.orderBy(a.order)
	if a.distinct && native {
		sql = "DISTINCT " + sql
	}
	sql = "list(" + sql + ")"
	if skipNulls {
		sql += " FILTER (WHERE " + x.sql + " IS NOT NULL)"
	}
	list := value{sql: sql + a.over, typ: arrayOf(x.typ)}
	if a.distinct && !native {
		list = r.expand("list_filter($1, lambda e, i: list_position($1, e) = i)", []value{list}, list.typ, false)
	}
	if a.limit >= 0 {
		list = list.typ.of("list_slice(%s, 1, %d)", list.sql, a.limit)
	}
	return list.typ.cast(list.sql)
}

func (r *renderer) analytic(n *gsql.ResolvedAnalyticScan) relation {
	input := r.scan(get(n.InputScan()))
	var items []string
	for _, group := range get(n.FunctionGroupList()) {
		var partition string
		if by := get(group.PartitionBy()); by != nil {
			for _, ref := range get(by.PartitionByList()) {
				t := typeOf(get(ref.Type()))
				requireGroupable(t)
				if t.kind == kindFloat {
					panic(invalid("Partitioning by expressions of type FLOAT64 is not allowed"))
				}
			}
			partition = "PARTITION BY " + r.columnList(get(by.PartitionByList()))
		}
		var order []sortKey
		if by := get(group.OrderBy()); by != nil {
			order = r.sortKeys(get(by.OrderByItemList()))
		}
		for _, c := range get(group.AnalyticFunctionList()) {
			call, ok := get(c.Expr()).(*gsql.ResolvedAnalyticFunctionCall)
			if !ok {
				panic(unsupportedNode(c))
			}
			a := r.newAggregation(call.ResolvedNonScalarFunctionCallBase, &input)
			a.over = " OVER (" + partition + r.frame(get(call.WindowFrame()), order) + ")"
			items = append(items, r.reduce(a).sql+" AS "+r.define(get(c.Column())).sql)
		}
	}
	return relation{sql: input.adding(items...).sql, order: input.order}
}

// frame renders a window's ORDER BY and frame.
func (r *renderer) frame(n *gsql.ResolvedWindowFrame, order []sortKey) string {
	if n == nil {
		return r.orderBy(order)
	}
	unit, orderBy := get(n.GetFrameUnitString()), r.orderBy(order)
	bound := func(b *gsql.ResolvedWindowFrameExpr) string {
		words := get(b.GetBoundaryTypeString())
		offset := get(b.Expression())
		if offset == nil {
			return words
		}
		if unit == "RANGE" { // an offset needs a single key
			if order[0].typ.kind == kindBigNumeric {
				panic(unsupported("a RANGE window over BIGNUMERIC"))
			}
			orderBy = " ORDER BY " + order[0].term(withoutNaN(order[0].value, "the order of a RANGE window").sql)
		}
		return r.expr(offset).sql + strings.TrimPrefix(words, "OFFSET")
	}
	start, end := bound(get(n.StartExpr())), bound(get(n.EndExpr()))
	return fmt.Sprintf("%s %s BETWEEN %s AND %s", orderBy, unit, start, end)
}
