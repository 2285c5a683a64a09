package googlesql

import (
	"fmt"
	"slices"
	"strings"

	gsql "github.com/goccy/go-googlesql"
	bq "google.golang.org/api/bigquery/v2"
)

func (r *renderer) scan(node gsql.ResolvedScanNode) relation {
	switch n := node.(type) {
	case *gsql.ResolvedSingleRowScan:
		return r.singleRow()
	case *gsql.ResolvedTableScan:
		return r.table(n)
	case *gsql.ResolvedProjectScan:
		return r.project(n)
	case *gsql.ResolvedFilterScan:
		rel, condition := r.scan(get(n.InputScan())), get(n.FilterExpr())
		rel = rel.where(r.condition(condition))
		r.prune(rel.prunable, condition)
		return rel
	case *gsql.ResolvedJoinScan:
		return r.join(n)
	case *gsql.ResolvedArrayScan:
		return r.unnest(n)
	case *gsql.ResolvedAggregateScan:
		return r.aggregate(n)
	case *gsql.ResolvedAnalyticScan:
		return r.analytic(n)
	case *gsql.ResolvedOrderByScan:
		rel := r.scan(get(n.InputScan()))
		rel.order = r.sortKeys(get(n.OrderByItemList()))
		return rel
	case *gsql.ResolvedLimitOffsetScan:
		rel := r.scan(get(n.InputScan()))
		sql := rel.selecting("*") + r.orderBy(rel.order) + fmt.Sprintf(" LIMIT %d", r.count(get(n.Limit()), "LIMIT"))
		if offset := get(n.Offset()); offset != nil {
			sql += fmt.Sprintf(" OFFSET %d", r.count(offset, "OFFSET"))
		}
		return relation{sql: sql, order: rel.order}
	case *gsql.ResolvedSetOperationScan:
		return r.setOperation(n)
	case *gsql.ResolvedWithScan:
		return r.withEntries(n)
	case *gsql.ResolvedWithRefScan:
		return r.withReference(n)
	case *gsql.ResolvedRecursiveScan:
		return r.recursive(n)
	case *gsql.ResolvedRecursiveRefScan:
		return r.recursiveReference(n)
	}
	panic(unsupportedNode(node))
}

func (r *renderer) singleRow() relation {
	return relation{sql: "SELECT true AS " + r.newName(), single: true}
}

// count reads a constant that must not be NULL or negative.
func (r *renderer) count(node gsql.ResolvedExprNode, clause string) int64 {
	n, ok := r.expr(node).val.(int64)
	if !ok || n < 0 {
		panic(invalid("%s expects a non-negative integer literal or parameter", clause))
	}
	return n
}

func (r *renderer) table(n *gsql.ResolvedTableScan) relation {
	if get(n.ForSystemTimeExpr()) != nil {
		panic(unsupported("FOR SYSTEM_TIME AS OF"))
	}
	table := r.tableOf(get(n.Table()))
	var rel relation
	var columns []*column
	if table.View != "" {
		rel, columns = r.view(r.views[table].query)
	} else {
		var scan *tableScan
		scan, rel = r.openScan(table)
		scan.columns = each(slices.Concat(table.Schema, table.Pseudo), func(f *bq.TableFieldSchema) *column {
			c := r.newColumn(typeOfField(f))
			c.scan, c.field = scan, f.Name
			return c
		})
		columns = scan.columns
	}
	indexes := get(n.ColumnIndexList())
	for i, c := range get(n.ColumnList()) {
		r.alias(c, columns[indexes[i]])
	}
	return rel
}

func (r *renderer) view(query *gsql.ResolvedQueryStmt) (relation, []*column) {
	outer := r.scope
	r.scope = newScope()
	defer func() { r.scope = outer }()
	rel, outputs := r.scan(get(query.Query())), get(query.OutputColumnList())
	if !get(query.IsValueTable()) {
		return rel, each(outputs, func(o *gsql.ResolvedOutputColumn) *column { return r.columnOf(get(o.Column())) })
	}
	var items []string
	columns := each(r.outputValues(outputs, true), func(v value) *column {
		c := r.newColumn(v.typ)
		items = append(items, v.sql+" AS "+c.sql)
		return c
	})
	return rel.adding(items...), columns
}

func (r *renderer) project(n *gsql.ResolvedProjectScan) relation {
	rel := r.scan(get(n.InputScan()))
	var items []string
	for _, computed := range get(n.ExprList()) {
		expr := get(computed.Expr())
		if ref, ok := expr.(*gsql.ResolvedColumnRef); ok && !get(ref.IsCorrelated()) {
			r.alias(get(computed.Column()), r.columnOf(get(ref.Column())))
			continue
		}
		items = append(items, r.expr(expr).sql+" AS "+r.define(get(computed.Column())).sql)
	}
	return rel.adding(items...)
}

// unnest expands an array in the select list, which unlike a lateral join costs no join at all.
func (r *renderer) unnest(n *gsql.ResolvedArrayScan) relation {
	rel, ordered := r.singleRow(), true
	if input := get(n.InputScan()); input != nil {
		rel = r.scan(input)
		ordered = rel.order != nil
	}
	array := r.expr(get(n.ArrayExprList())[0])
	list := r.newName()
	rel = rel.adding(array.sql + " AS " + list)
	rel.single = false
	element, offset := r.define(get(n.ElementColumnList())[0]), r.newColumn(intType)
	if holder := get(n.ArrayOffsetColumn()); holder != nil {
		r.alias(get(holder.Column()), offset)
	}
	if ordered {
		rel.order = append(slices.Clone(rel.order), sortKey{value: offset.value})
	}
	elements, offsets := list, "range(len("+list+"))"
	expand := func() []string {
		return []string{"unnest(" + elements + ") AS " + element.sql, "unnest(" + offsets + ") AS " + offset.sql}
	}
	condition, outer := get(n.JoinExpr()), get(n.IsOuter())
	switch {
	case outer && condition != nil:
		rel.sql = fmt.Sprintf("SELECT * FROM (%s) LEFT JOIN LATERAL (SELECT * FROM (SELECT %s) WHERE %s) ON true", rel.sql, commas(expand()), r.condition(condition))
		return rel
	case outer: // the longer list decides the number of rows, and the shorter is padded with NULL
		offsets = "CASE WHEN len(" + list + ") > 0 THEN " + offsets + " ELSE [NULL] END"
	}
	rel = rel.adding(expand()...)
	if condition != nil {
		rel = rel.where(r.condition(condition))
	}
	return rel
}

var setOperators = map[gsql.ResolvedSetOperationScanEnums_SetOperationType]string{
	gsql.ResolvedSetOperationScanEnums_SetOperationTypeUnionAll:          "UNION ALL",
	gsql.ResolvedSetOperationScanEnums_SetOperationTypeUnionDistinct:     "UNION",
	gsql.ResolvedSetOperationScanEnums_SetOperationTypeIntersectDistinct: "INTERSECT",
	gsql.ResolvedSetOperationScanEnums_SetOperationTypeExceptDistinct:    "EXCEPT",
}

func (r *renderer) setOperation(n *gsql.ResolvedSetOperationScan) relation {
	operator, ok := setOperators[get(n.OpType())]
	if !ok {
		panic(invalid("INTERSECT and EXCEPT must be followed by DISTINCT"))
	}
	columns := each(get(n.ColumnList()), r.define)
	if operator != "UNION ALL" {
		for _, c := range columns {
			requireGroupable(c.typ)
		}
	}
	outer := r.recursion
	r.recursion = nil // the count of iterations cannot pass through
	defer func() { r.recursion = outer }()
	terms := each(get(n.InputItemList()), func(item *gsql.ResolvedSetOperationItem) relation { return r.term(item, columns) })
	var order []sortKey
	// Rows written out one by one keep their order, as in the reference's examples.
	if operator == "UNION ALL" && !slices.ContainsFunc(terms, func(term relation) bool { return !term.single }) {
		position := r.newColumn(intType)
		order = []sortKey{{value: position.value}}
		for i := range terms {
			terms[i] = terms[i].adding(fmt.Sprintf("%d AS %s", i, position.sql))
		}
	}
	return relation{sql: strings.Join(each(terms, func(term relation) string { return "(" + term.sql + ")" }), " "+operator+" "), order: order}
}

func (r *renderer) term(item *gsql.ResolvedSetOperationItem, columns []*column) relation {
	rel := r.scan(get(item.Scan()))
	var items []string
	for i, c := range get(item.OutputColumnList()) {
		items = append(items, r.cast(r.read(c), columns[i].typ, false).sql+" AS "+columns[i].sql)
	}
	return relation{sql: rel.selecting(items...), single: rel.single}
}

func (r *renderer) withEntries(n *gsql.ResolvedWithScan) relation {
	// The analyzer has made the names unique.
	for _, entry := range get(n.WithEntryList()) {
		r.with[get(entry.WithQueryName())] = get(entry.WithSubquery())
	}
	return r.scan(get(n.Query()))
}

// withReference expands a WITH entry in place. BigQuery too evaluates, and prunes, each reference apart.
func (r *renderer) withReference(n *gsql.ResolvedWithRefScan) relation {
	entry := r.with[get(n.WithQueryName())]
	var rel relation
	var columns []*column
	r.nested(func() {
		rel = r.scan(entry)
		columns = each(columnsOf(entry), r.columnOf)
	})
	for i, c := range get(n.ColumnList()) {
		r.alias(c, columns[i])
	}
	return rel
}

// maxIterations is BigQuery's limit on a recursive WITH entry.
const maxIterations = 500

// recursion is the recursive WITH entry being rendered.
type recursion struct {
	name    string
	columns []*column
	// depth counts iterations, and previous is its name where the recursive term reads it.
	depth, previous string
}

func (r *renderer) recursive(n *gsql.ResolvedRecursiveScan) relation {
	if get(n.OpType()) != gsql.ResolvedRecursiveScanEnums_RecursiveSetOperationTypeUnionAll {
		panic(invalid("A recursive WITH entry must use UNION ALL"))
	}
	outer := r.recursion
	rec := &recursion{name: r.newName(), columns: each(get(n.ColumnList()), r.define), depth: r.newName(), previous: r.newName()}
	base := r.term(get(n.NonRecursiveTerm()), rec.columns)
	r.recursion = rec
	item := get(n.RecursiveTerm())
	step := r.scan(get(item.Scan()))
	r.recursion = outer
	items := sqlOf(each(get(item.OutputColumnList()), r.read))
	items = append(items, fmt.Sprintf("CASE WHEN %s < %d THEN %[1]s + 1 ELSE error('A recursive CTE has reached the maximum number of iterations: %[2]d') END", rec.previous, maxIterations))
	return relation{sql: fmt.Sprintf("WITH RECURSIVE %s AS (SELECT *, 0 AS %s FROM (%s) UNION ALL %s) SELECT * FROM %[1]s WHERE %[2]s >= 0",
		rec.name, rec.depth, base.sql, step.selecting(items...))}
}

func (r *renderer) recursiveReference(n *gsql.ResolvedRecursiveRefScan) relation {
	rec := r.recursion
	if rec == nil {
		panic(unsupported("a set operation inside the recursive term of a WITH entry"))
	}
	items := []string{rec.depth + " AS " + rec.previous}
	for i, c := range get(n.ColumnList()) {
		items = append(items, rec.columns[i].sql+" AS "+r.define(c).sql)
	}
	return relation{sql: "SELECT " + commas(items) + " FROM " + rec.name}
}

// columnsOf reaches a method that every scan has and the interface leaves out.
func columnsOf(scan gsql.ResolvedScanNode) []*gsql.ResolvedColumn {
	return get(scan.(interface {
		ColumnList() ([]*gsql.ResolvedColumn, error)
	}).ColumnList())
}
