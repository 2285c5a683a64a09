package googlesql

import (
	"fmt"
	"slices"
	"strings"

	gsql "github.com/goccy/go-googlesql"
)

// requireGroupable refuses a type whose equal values may differ as text.
func requireGroupable(t *sqlType) {
	if t.contains(kindInterval) {
		panic(unsupported("comparing or grouping INTERVAL values"))
	}
}

// sortable returns a value that DuckDB orders as BigQuery orders v, NaN apart.
func (r *renderer) sortable(v value) value {
	switch v.typ.kind {
	case kindBigNumeric:
		return r.callGo("$sort_key", stringType, v)
	case kindInterval, kindRange, kindJSON, kindGeography, kindStruct, kindArray:
		panic(unsupported("ordering %s values", v.typ.kind))
	}
	return v
}

// compare renders = and the ordering operators.
func (r *renderer) compare(operator string, a, b value) value {
	requireGroupable(a.typ)
	switch {
	case a.typ.kind == kindStruct:
		return r.bind([]value{a, b}, func(v []value) value {
			var parts []string
			for i, field := range v[0].fields() {
				parts = append(parts, r.compare("=", field, v[1].field(i)).sql)
			}
			return boolType.of("%s", allOf(parts...))
		})
	case a.typ.kind == kindFloat:
		// DuckDB's NaN equals itself and is the greatest number; BigQuery's fails every comparison.
		return r.bind([]value{a, b}, func(v []value) value {
			return boolType.of("(%s %s %s AND (isnan(%[1]s) OR isnan(%[3]s)) IS NOT TRUE OR (%[1]s IS NULL OR %[3]s IS NULL) AND NULL)", v[0].sql, operator, v[1].sql)
		})
	case operator != "=":
		a, b = r.sortable(a), r.sortable(b)
	}
	return boolType.of("(%s %s %s)", a.sql, operator, b.sql)
}

func negate(v value) value { return boolType.of("(NOT %s)", v.sql) }

// nativeEquality reports whether DuckDB's = means the same as BigQuery's for the type.
func nativeEquality(t *sqlType) bool { return !t.contains(kindFloat, kindStruct, kindInterval) }

func (r *renderer) in(v value, list []value) value {
	if len(list) == 0 {
		return boolType.constant(false)
	}
	if nativeEquality(v.typ) {
		return boolType.of("(%s IN (%s))", v.sql, commas(sqlOf(list)))
	}
	return r.bind(append([]value{v}, list...), func(a []value) value {
		return boolType.of("%s", anyOf(each(a[1:], func(e value) string { return r.compare("=", a[0], e).sql })...))
	})
}

func (r *renderer) inArray(v, array value) value {
	if array.known && nativeEquality(v.typ) { // DuckDB turns a long list into a hash join
		elements, _ := array.val.([]any)
		return r.in(v, each(elements, array.typ.elem.constant))
	}
	return r.enclose([]value{v, array}, func(a []value) value {
		matches := r.transform(a[1], func(e value) value { return r.compare("=", a[0], e) })
		return r.bind([]value{matches}, func(m []value) value {
			return boolType.of("(CASE WHEN list_contains(%s, true) THEN true WHEN list_count(%[1]s) < len(%[1]s) THEN NULL ELSE false END)", m[0].sql)
		})
	})
}

// condition renders a WHERE or ON, where NULL and FALSE are the same.
func (r *renderer) condition(node gsql.ResolvedExprNode) string {
	return strings.Join(each(r.conjuncts(node), func(c conjunct) string { return c.sql }), " AND ")
}

type conjunct struct {
	sql string
	usage
}

// conjuncts splits a condition at AND, and writes equalities so that DuckDB can join on them by hash.
func (r *renderer) conjuncts(node gsql.ResolvedExprNode) []conjunct {
	name, args := callOf(node)
	if name == "$and" {
		return slices.Concat(each(args, r.conjuncts)...)
	}
	one := func(render func() value) conjunct {
		v, used := r.track(render)
		return conjunct{v.sql, used}
	}
	operands, nullSafe, nanSafe := equality(node)
	if operands == nil {
		return []conjunct{one(func() value { return r.expr(node) })}
	}
	typ := typeOf(get(operands[0].Type()))
	if typ.kind != kindFloat && !nativeEquality(typ) {
		return []conjunct{one(func() value { return r.expr(node) })}
	}
	operator := "="
	if nullSafe {
		operator = "IS NOT DISTINCT FROM"
	}
	out := []conjunct{one(func() value {
		return boolType.of("(%s %s %s)", r.expr(operands[0]).sql, operator, r.expr(operands[1]).sql)
	})}
	if typ.kind == kindFloat && !nanSafe {
		out = append(out, one(func() value { return boolType.of("(isnan(%s) IS NOT TRUE)", r.expr(operands[0]).sql) }))
	}
	return out
}

// equality recognises a = b, optionally with OR (a IS NULL AND b IS NULL) and OR (IS_NAN(a) AND IS_NAN(b)).
func equality(node gsql.ResolvedExprNode) (operands []gsql.ResolvedExprNode, nullSafe, nanSafe bool) {
	tested := map[string][]string{}
	for _, option := range disjuncts(node) {
		name, args := callOf(option)
		if name == "$equal" && operands == nil {
			operands = args
			continue
		}
		if name != "$and" || len(args) != 2 {
			return nil, false, false
		}
		test, left := callOf(args[0])
		other, right := callOf(args[1])
		if test != other || test != "$is_null" && test != "is_nan" || tested[test] != nil {
			return nil, false, false
		}
		tested[test] = fingerprints(left[0], right[0])
	}
	for _, pair := range tested {
		if operands == nil || !slices.Equal(pair, fingerprints(operands...)) {
			return nil, false, false
		}
	}
	return operands, tested["$is_null"] != nil, tested["is_nan"] != nil
}

func disjuncts(node gsql.ResolvedExprNode) []gsql.ResolvedExprNode {
	if name, args := callOf(node); name == "$or" {
		return slices.Concat(each(args, disjuncts)...)
	}
	return []gsql.ResolvedExprNode{node}
}

func fingerprints(nodes ...gsql.ResolvedExprNode) []string {
	return slices.Sorted(slices.Values(each(nodes, func(n gsql.ResolvedExprNode) string { return get(n.DebugString()) })))
}

type sortKey struct {
	value
	descending, nullsLast bool
}

func (r *renderer) sortKeys(items []*gsql.ResolvedOrderByItem) []sortKey {
	return each(items, func(item *gsql.ResolvedOrderByItem) sortKey {
		key := sortKey{value: r.expr(get(item.ColumnRef())), descending: get(item.IsDescending())}
		switch get(item.NullOrder()) {
		case gsql.ResolvedOrderByItemEnums_NullOrderModeNullsLast:
			key.nullsLast = true
		case gsql.ResolvedOrderByItemEnums_NullOrderModeOrderUnspecified:
			key.nullsLast = key.descending
		}
		return key
	})
}

func (k sortKey) term(sql string) string {
	direction, nulls := "ASC", "FIRST"
	if k.descending {
		direction = "DESC"
	}
	if k.nullsLast {
		nulls = "LAST"
	}
	return fmt.Sprintf("%s %s NULLS %s", sql, direction, nulls)
}

// orderBy renders the clause, in which NaN sorts below every number.
func (r *renderer) orderBy(keys []sortKey) string {
	var terms []string
	for _, key := range keys {
		if key.typ.kind == kindFloat {
			terms = append(terms, key.term("NOT isnan("+key.sql+")"))
		}
		terms = append(terms, key.term(r.sortable(key.value).sql))
	}
	if terms == nil {
		return ""
	}
	return " ORDER BY " + commas(terms)
}
