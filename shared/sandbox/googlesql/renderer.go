package googlesql

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	gsql "github.com/goccy/go-googlesql"
)

// renderer turns one resolved statement into DuckDB SQL. Every column gets a name that is unique
// in the statement, so a scan passes its input on with SELECT * and nothing needs a qualifier.
type renderer struct {
	*session
	scope
	scans []*tableScan
	names int
	// usage collects what the expression being rendered depends on.
	usage *usage
	// unqualified renders table columns under their own names, for Scan.Filter.
	unqualified bool
}

// scope is what the analyzer's ids and names mean within one analysis: a statement, or a view.
type scope struct {
	columns   map[int32]*column
	with      map[string]gsql.ResolvedScanNode
	recursion *recursion
}

func newScope() scope {
	return scope{columns: map[int32]*column{}, with: map[string]gsql.ResolvedScanNode{}}
}

func newRenderer(s *session) *renderer {
	return &renderer{session: s, scope: newScope(), usage: &usage{}}
}

// column is a column of a rendered relation.
type column struct {
	value
	// serial rises as rendering goes on, so a relation's columns fill a span.
	serial int
	// scan and field are set while it is still a table's own column.
	scan  *tableScan
	field string
	used  bool
}

type usage struct {
	columns []*column
	// opaque is set by a subquery or a function whose result varies.
	opaque bool
	// correlated is set by a column of an enclosing query.
	correlated bool
}

// track renders something and reports what it depends on.
func (r *renderer) track(render func() value) (value, usage) {
	outer := r.usage
	r.usage = &usage{}
	v := render()
	inner := *r.usage
	outer.columns, outer.opaque = append(outer.columns, inner.columns...), outer.opaque || inner.opaque
	outer.correlated = outer.correlated || inner.correlated
	r.usage = outer
	return v, inner
}

const maxNames = 200_000

func (r *renderer) newName() string {
	r.names++
	if r.names > maxNames {
		panic(unsupported("a query this large once its views and WITH entries are expanded"))
	}
	return fmt.Sprintf(`"$%d"`, r.names)
}

func (r *renderer) newColumn(typ *sqlType) *column {
	name := r.newName()
	return &column{value: value{sql: name, typ: typ}, serial: r.names}
}

// define gives one of the analyzer's columns a new name.
func (r *renderer) define(c *gsql.ResolvedColumn) *column {
	defined := r.newColumn(typeOfColumn(c))
	r.alias(c, defined)
	return defined
}

func (r *renderer) alias(c *gsql.ResolvedColumn, to *column) { r.columns[get(c.ColumnId())] = to }

func (r *renderer) columnOf(c *gsql.ResolvedColumn) *column {
	found := r.columns[get(c.ColumnId())]
	if found == nil {
		panic(unsupported("this reference to the column %s", get(c.Name())))
	}
	return found
}

func (r *renderer) read(c *gsql.ResolvedColumn) value { return r.use(r.columnOf(c)) }

func (r *renderer) use(c *column) value {
	c.used = true
	r.usage.columns = append(r.usage.columns, c)
	if r.unqualified && c.scan != nil {
		return value{sql: QuoteIdent(ColumnName(c.field)), typ: c.typ}
	}
	return c.value
}

// relation is a rendered scan.
type relation struct {
	sql string
	// order is the order of its rows, which the consumer applies if it cares.
	order []sortKey
	// prunable lists the table scans that a filter on this relation reaches.
	prunable []*tableScan
	// single is set when it has no FROM, and so at most one row.
	single bool
}

func (rel relation) selecting(items ...string) string {
	return "SELECT " + commas(items) + " FROM (" + rel.sql + ")"
}

// adding appends computed columns.
func (rel relation) adding(items ...string) relation {
	if len(items) > 0 {
		rel.sql = rel.selecting(append([]string{"*"}, items...)...)
	}
	return rel
}

func (rel relation) where(condition string) relation {
	rel.sql = rel.selecting("*") + " WHERE " + condition
	return rel
}

// tableScan is one read of a table. Which columns it needs is known only at the end, so its
// select list is a placeholder until finish.
type tableScan struct {
	table       *Table
	columns     []*column
	filters     []string
	placeholder string
}

func (r *renderer) openScan(table *Table) (*tableScan, relation) {
	scan := &tableScan{table: table, placeholder: fmt.Sprintf("\x00%d\x00", len(r.scans))}
	r.scans = append(r.scans, scan)
	return scan, relation{sql: "SELECT " + scan.placeholder + " FROM " + table.Relation, prunable: []*tableScan{scan}}
}

// finish fills in the select list of each table scan.
func (r *renderer) finish(sql string) string {
	var pairs []string
	for _, scan := range r.scans {
		items := []string{"true AS " + r.newName()}
		for _, c := range scan.columns {
			if c.used {
				items = append(items, QuoteIdent(ColumnName(c.field))+" AS "+c.sql)
			}
		}
		pairs = append(pairs, scan.placeholder, commas(items))
	}
	return strings.NewReplacer(pairs...).Replace(sql)
}

func (r *renderer) reportScans() []Scan {
	return each(r.scans, func(scan *tableScan) Scan {
		report := Scan{Table: scan.table, Filter: strings.Join(scan.filters, " AND ")}
		for _, c := range scan.columns {
			if c.used {
				report.Columns = append(report.Columns, c.field)
			}
		}
		return report
	})
}

// nested renders with a copy of the current scope, so that what it defines is forgotten.
func (r *renderer) nested(render func()) {
	outer := r.scope
	r.scope = scope{columns: maps.Clone(outer.columns), with: maps.Clone(outer.with), recursion: outer.recursion}
	render()
	r.scope = outer
}

var plainOperand = regexp.MustCompile(`^"([^"]|"")*"$`)

// bind evaluates each argument once, outside body, which may then mention it freely.
func (r *renderer) bind(args []value, body func([]value) value) value {
	if slices.ContainsFunc(args, func(v value) bool { return !v.known && !plainOperand.MatchString(v.sql) }) {
		return r.enclose(args, body)
	}
	return body(args)
}

// enclose passes the arguments to body through a lambda. Even plain columns go in as arguments,
// since in a correlated subquery DuckDB cannot always resolve a column that a lambda captures.
func (r *renderer) enclose(args []value, body func([]value) value) value {
	name, bound := r.newName(), slices.Clone(args)
	var packed []string
	for i, arg := range args {
		if !arg.known {
			packed = append(packed, fmt.Sprintf("v%d := %s", i, arg.sql))
			bound[i] = arg.typ.of("struct_extract_at(%s, %d)", name, len(packed))
		}
	}
	result := body(bound)
	if packed == nil {
		return result
	}
	return result.typ.of("list_transform([struct_pack(%s)], lambda %s: %s)[1]", commas(packed), name, result.sql)
}

// transform maps an array's elements.
func (r *renderer) transform(array value, f func(value) value) value {
	element := value{sql: r.newName(), typ: array.typ.elem}
	result := f(element)
	return arrayOf(result.typ).of("list_transform(%s, lambda %s: %s)", array.sql, element.sql, result.sql)
}

// rebuild maps a struct's fields, and keeps NULL as it is.
func (r *renderer) rebuild(record value, to *sqlType, f func(int, value) value) value {
	return r.bind([]value{record}, func(a []value) value {
		fields := a[0].fields()
		for i := range fields {
			fields[i] = f(i, fields[i])
		}
		if a[0].known && a[0].val != nil {
			return to.makeStruct(fields)
		}
		return to.of("(CASE WHEN %s IS NOT NULL THEN %s END)", a[0].sql, to.makeStruct(fields).sql)
	})
}
