package googlesql

import (
	"slices"
	"strings"

	gsql "github.com/goccy/go-googlesql"
)

func (r *renderer) expr(node gsql.ResolvedExprNode) value {
	if ref, ok := node.(*gsql.ResolvedColumnRef); ok {
		r.usage.correlated = r.usage.correlated || get(ref.IsCorrelated())
		return r.read(get(ref.Column()))
	}
	typ := typeOf(get(node.Type()))
	switch n := node.(type) {
	case *gsql.ResolvedLiteral:
		return typ.constant(literalValue(get(n.Value()), typ))
	case *gsql.ResolvedParameter:
		if position := get(n.Position()); position > 0 {
			return r.parameters[position-1].value
		}
		name := get(n.Name())
		return r.parameters[slices.IndexFunc(r.parameters, func(p parameter) bool { return strings.EqualFold(p.name, name) })].value
	case *gsql.ResolvedConstant:
		return r.env.Variables.find(get(get(n.Constant()).Name())).value
	case *gsql.ResolvedFunctionCall:
		return r.function(n, typ)
	case *gsql.ResolvedCast:
		if get(n.Format()) != nil {
			panic(unsupported("CAST with FORMAT"))
		}
		if !get(get(n.TypeParameters()).IsEmpty()) {
			panic(invalid("Parameterized types are not allowed in CAST expressions"))
		}
		return r.cast(r.expr(get(n.Expr())), typ, get(n.ReturnNullOnError()))
	case *gsql.ResolvedMakeStruct:
		return typ.makeStruct(each(get(n.FieldList()), r.expr))
	case *gsql.ResolvedGetStructField:
		return r.expr(get(n.Expr())).field(int(get(n.FieldIdx())))
	case *gsql.ResolvedGetJsonField:
		return r.callGo("$subscript", typ, r.expr(get(n.Expr())), stringType.constant(get(n.FieldName())))
	case *gsql.ResolvedSubqueryExpr:
		return r.subquery(n, typ)
	}
	panic(unsupportedNode(node))
}

// callOf returns the name and arguments of a scalar function call, and nothing for any other node.
func callOf(node gsql.ResolvedExprNode) (string, []gsql.ResolvedExprNode) {
	call, ok := node.(*gsql.ResolvedFunctionCall)
	if !ok {
		return "", nil
	}
	return get(get(call.Function()).Name()), get(call.ArgumentList())
}

func (r *renderer) subquery(n *gsql.ResolvedSubqueryExpr, typ *sqlType) value {
	r.usage.opaque = true
	scan := get(n.Subquery())
	rel := r.scan(scan)
	if get(n.SubqueryType()) == gsql.ResolvedSubqueryExprEnums_SubqueryTypeExists {
		return typ.of("(EXISTS (%s))", rel.sql)
	}
	result := r.read(columnsOf(scan)[0])
	switch get(n.SubqueryType()) {
	case gsql.ResolvedSubqueryExprEnums_SubqueryTypeScalar:
		return typ.of("(%s)", rel.selecting(result.sql))
	case gsql.ResolvedSubqueryExprEnums_SubqueryTypeArray:
		return typ.cast("coalesce((" + rel.selecting("list("+result.sql+r.orderBy(rel.order)+")") + "), [])")
	case gsql.ResolvedSubqueryExprEnums_SubqueryTypeIn:
		needle := r.expr(get(n.InExpr()))
		if nativeEquality(needle.typ) {
			return typ.of("(%s IN (%s))", needle.sql, rel.selecting(result.sql))
		}
		// A value equals itself unless it holds NULL or NaN. DuckDB's IN finds those by hash, and only
		// the few with NULL are compared with every row.
		result = r.cast(result, needle.typ, false)
		whole := func(v value) string { return r.compare("=", v, v).sql }
		unknown := func(v value) string {
			return "EXISTS (" + rel.where(whole(v)+" IS NULL AND "+r.compare("=", needle, result).sql+" IS NULL").sql + ")"
		}
		return typ.of("(CASE WHEN %s AND %s IN (%s) THEN true WHEN %s OR %s THEN NULL ELSE false END)",
			whole(needle), needle.sql, rel.selecting(result.sql), unknown(needle), unknown(result))
	}
	panic(unsupported("LIKE with a subquery"))
}

// cast converts a value. The analyzer has checked that the conversion is legal.
func (r *renderer) cast(v value, to *sqlType, safe bool) value {
	from := v.typ
	switch {
	case v.known && v.val == nil:
		return to.constant(nil)
	case sameType(from, to):
		v.typ = to
		return v
	case from.kind == kindStruct || from.kind == kindArray:
		if safe {
			panic(unsupported("SAFE_CAST of a %s", from.kind))
		}
		if from.kind == kindArray {
			return r.transform(v, func(e value) value { return r.cast(e, to.elem, false) })
		}
		return r.rebuild(v, to, func(i int, field value) value { return r.cast(field, to.fields[i].typ, false) })
	case !v.known && slices.Contains(nativeCasts, [2]typeKind{from.kind, to.kind}):
		return to.cast(v.sql)
	case to.kind == kindRange || from.kind == kindRange:
		panic(unsupported("CAST from %s to %s", from.kind, to.kind))
	}
	return r.callGo(safePrefix(safe)+"$cast", to, v)
}

// nativeCasts cannot fail, and give in DuckDB what they give in BigQuery.
var nativeCasts = [][2]typeKind{
	{kindInt, kindFloat}, {kindInt, kindNumeric}, {kindInt, kindString}, {kindInt, kindBigNumeric}, {kindInt, kindBool},
	{kindBool, kindInt}, {kindBool, kindString}, {kindDate, kindString}, {kindDate, kindDatetime}, {kindDate, kindTimestamp},
	{kindDatetime, kindDate}, {kindDatetime, kindTime}, {kindDatetime, kindTimestamp},
	{kindTimestamp, kindDate}, {kindTimestamp, kindTime}, {kindTimestamp, kindDatetime},
	{kindBigNumeric, kindString}, {kindInterval, kindString},
}

func sameType(a, b *sqlType) bool {
	return a.kind == b.kind && (a.elem == nil || sameType(a.elem, b.elem)) &&
		slices.EqualFunc(a.fields, b.fields, func(x, y structField) bool { return x.name == y.name && sameType(x.typ, y.typ) })
}
