package googlesql

import (
	"fmt"
	"regexp"
	"strings"

	gsql "github.com/goccy/go-googlesql"
	bq "google.golang.org/api/bigquery/v2"
)

// Split cuts a script into its statements. A syntax error anywhere fails the whole script.
func Split(script string) ([]Source, error) {
	return withSession(Env{}, func(s *session) []Source {
		return each(s.parse(Source{Text: script}), func(statement *syntax) Source {
			src := sourceOf(statement.node, statement.script)
			src.parsed, src.InBlock = statement, statement.inBlock
			return src
		})
	})
}

// Compile resolves one statement and renders it for DuckDB.
func Compile(src Source, env Env) (*Statement, error) {
	return withSession(env, func(s *session) *Statement {
		r := newRenderer(s)
		statement := r.statement(s.parseOne(src))
		statement.SQL = r.finish(statement.SQL)
		statement.Scans = r.reportScans()
		return statement
	})
}

func (r *renderer) statement(parsed *syntax) *Statement {
	switch n := parsed.node.(type) {
	case *gsql.ASTVariableDeclaration:
		return r.declare(n, parsed.script)
	case *gsql.ASTSingleAssignment:
		return r.assign(n, parsed.script)
	case *gsql.ASTAssignmentFromStruct:
		return r.assignFields(n, parsed.script)
	}
	if !get(parsed.node.IsSqlStatement()) {
		panic(unsupported("%s", describe(get(parsed.node.GetNodeKindString()))))
	}
	switch n := r.analyze(parsed).(type) {
	case *gsql.ResolvedQueryStmt:
		outputs, valueTable := get(n.OutputColumnList()), get(n.IsValueTable())
		schema := outputSchema(outputs, valueTable)
		return &Statement{Kind: Select, Schema: schema, SQL: r.query(get(n.Query()), outputs, valueTable, schema)}
	case *gsql.ResolvedInsertStmt:
		return r.insert(n)
	case *gsql.ResolvedUpdateStmt:
		return r.update(n)
	case *gsql.ResolvedDeleteStmt:
		return r.deleteRows(n)
	case *gsql.ResolvedTruncateStmt:
		return r.truncate(n)
	case *gsql.ResolvedMergeStmt:
		return r.merge(n)
	case *gsql.ResolvedAssertStmt:
		return r.assert(n)
	case *gsql.ResolvedBeginStmt:
		return &Statement{Kind: Begin}
	case *gsql.ResolvedCommitStmt:
		return &Statement{Kind: Commit}
	case *gsql.ResolvedRollbackStmt:
		return &Statement{Kind: Rollback}
	case *gsql.ResolvedCreateTableAsSelectStmt:
		statement := r.definition(n)
		statement.SQL = r.query(get(n.Query()), get(n.OutputColumnList()), get(n.IsValueTable()), statement.Schema)
		return statement
	default:
		return r.definition(n)
	}
}

var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

// describe turns a node's kind into words: CreateFunctionStmt becomes "CREATE FUNCTION".
func describe(kind string) string {
	for _, suffix := range []string{"Stmt", "Statement", "Scan", "Action"} {
		kind = strings.TrimSuffix(kind, suffix)
	}
	return strings.ToUpper(wordStart.ReplaceAllString(kind, "$1 $2"))
}

func unsupportedNode(node gsql.ResolvedNode) abort {
	return unsupported("%s", describe(get(node.NodeKindString())))
}

func typeOfColumn(c *gsql.ResolvedColumn) *sqlType { return typeOf(get(c.Type())) }

// outputSchema names a result's columns as BigQuery does: f0_ for the first anonymous one,
// and a_1 for a second a. The fields of SELECT AS STRUCT become columns.
func outputSchema(outputs []*gsql.ResolvedOutputColumn, valueTable bool) []*bq.TableFieldSchema {
	columns := each(outputs, func(o *gsql.ResolvedOutputColumn) structField {
		return structField{get(o.Name()), typeOfColumn(get(o.Column()))}
	})
	if valueTable && columns[0].typ.kind == kindStruct {
		columns = columns[0].typ.fields
	}
	taken, anonymous := map[string]bool{}, 0
	return each(columns, func(c structField) *bq.TableFieldSchema {
		if c.name == "" || c.name[0] == '$' {
			c.name = fmt.Sprintf("f%d_", anonymous)
			anonymous++
		}
		name := c.name
		for n := 1; taken[strings.ToLower(name)]; n++ {
			name = fmt.Sprintf("%s_%d", c.name, n)
		}
		taken[strings.ToLower(name)] = true
		return c.typ.field(name)
	})
}

// outputValues lists the value of each column of outputSchema.
func (r *renderer) outputValues(outputs []*gsql.ResolvedOutputColumn, valueTable bool) []value {
	values := each(outputs, func(o *gsql.ResolvedOutputColumn) value { return r.read(get(o.Column())) })
	if valueTable && values[0].typ.kind == kindStruct {
		return values[0].fields()
	}
	return values
}

// query renders a statement's outermost SELECT.
func (r *renderer) query(scan gsql.ResolvedScanNode, outputs []*gsql.ResolvedOutputColumn, valueTable bool, schema []*bq.TableFieldSchema) string {
	rel := r.scan(scan)
	var items []string
	for i, v := range r.outputValues(outputs, valueTable) {
		items = append(items, r.storable(v, schema[i], schema[i].Name).sql+" AS "+QuoteIdent(ColumnName(schema[i].Name)))
	}
	return rel.selecting(items...) + r.orderBy(rel.order)
}

// storable makes a value fit to be written to a field, and fails the query where it cannot be.
func (r *renderer) storable(v value, f *bq.TableFieldSchema, path string) value {
	v = r.constrained(v, f, path)
	switch strings.ToUpper(f.Mode) {
	case "REQUIRED":
		return required(v, "Required field "+path+" cannot be null")
	case "REPEATED":
		return v.typ.cast("coalesce(" + v.sql + ", [])")
	}
	return v.typ.cast(v.sql)
}

func required(v value, message string) value {
	return v.typ.of("coalesce(%s, %s)", v.sql, v.typ.cast("error("+QuoteString(message)+")").sql)
}

func (r *renderer) constrained(v value, f *bq.TableFieldSchema, path string) value {
	switch {
	case v.typ.kind == kindArray:
		return r.transform(v, func(e value) value {
			return required(r.constrained(e, f, path), "Array cannot have a null element; error in writing field "+path)
		})
	case v.typ.kind == kindStruct:
		return r.rebuild(v, typeOfField(&bq.TableFieldSchema{Type: f.Type, Fields: f.Fields}), func(i int, field value) value {
			return r.storable(field, f.Fields[i], path+"."+f.Fields[i].Name)
		})
	case f.MaxLength > 0:
		return r.callGo("$fit_length", v.typ, v, intType.constant(f.MaxLength), stringType.constant(path))
	case f.Precision > 0:
		return r.callGo("$fit_digits", v.typ, v, intType.constant(f.Precision), intType.constant(f.Scale),
			stringType.constant(f.RoundingMode), stringType.constant(path))
	}
	return v
}
