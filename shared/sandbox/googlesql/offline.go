package googlesql

import (
	"slices"
	"time"

	gsql "github.com/goccy/go-googlesql"
	bq "google.golang.org/api/bigquery/v2"
)

// scriptCatalog lays the tables that a script creates, alters and drops over a catalog.
type scriptCatalog struct {
	Catalog
	changed map[string]*Table
}

func (c scriptCatalog) Table(path Path) (*Table, error) {
	if len(path) == 2 && path[0] == "_SESSION" {
		path = path[1:]
	}
	if table, ok := c.changed[path.String()]; ok || c.Catalog == nil {
		return table, nil
	}
	return c.Catalog.Table(path)
}

// apply records what a DDL statement leaves behind. It reports false if that cannot be known.
func (c scriptCatalog) apply(statement *Statement) bool {
	ddl := statement.DDL
	name := ddl.Path.String()
	if ddl.Temp {
		name = ddl.Path[len(ddl.Path)-1]
	}
	switch statement.Kind {
	case CreateTable, CreateTableAsSelect, CreateView, CreateExternalTable:
		if existing, _ := c.Table(ddl.Path); existing == nil || !ddl.IfNotExists {
			c.changed[name] = &Table{ID: name, Schema: slices.Concat(statement.Schema, ddl.HiveColumns)}
		}
		return len(statement.Schema) > 0
	case DropTable, DropView:
		c.changed[name] = nil
	case AlterTable:
		return !slices.ContainsFunc(ddl.Actions, func(a Action) bool { return a.Kind != SetOptions && a.Kind != SetColumnOptions })
	}
	return true
}

// Analyze checks a query or a script without a database, and returns the schema of its last
// statement if that is a query. Tables that the script creates are known to its later
// statements. What BigQuery accepts is no error here, even if the sandbox cannot run it.
// Names and types are checked up to the first statement whose effect on the catalog it cannot follow.
func Analyze(script string, catalog Catalog) ([]*bq.TableFieldSchema, error) {
	sources, err := Split(script)
	if err != nil {
		return nil, err
	}
	tables := scriptCatalog{catalog, map[string]*Table{}}
	env := Env{Catalog: tables, Variables: &Variables{}, Now: time.Unix(0, 0)}
	var schema []*bq.TableFieldSchema
	for _, src := range sources {
		statement, err := withSession(env, func(s *session) *Statement { return s.outline(src) })
		if hasReason(err, Unsupported) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		schema = nil
		if statement.Kind == Select {
			schema = statement.Schema
		}
		if statement.DDL != nil && !tables.apply(statement) {
			return nil, nil
		}
	}
	return schema, nil
}

// outline resolves a statement and reports what later statements need, rendering no query.
func (s *session) outline(src Source) *Statement {
	parsed := s.parseOne(src)
	switch n := parsed.node.(type) {
	case *gsql.ASTVariableDeclaration:
		names, typ, _ := s.declaration(n, parsed.script)
		s.env.Variables.declare(names, typ.constant(nil))
		return &Statement{Kind: Declare}
	case *gsql.ASTSingleAssignment:
		s.assignment(n, parsed.script)
		return &Statement{Kind: Set}
	case *gsql.ASTAssignmentFromStruct:
		s.structAssignment(n, parsed.script)
		return &Statement{Kind: Set}
	}
	if !get(parsed.node.IsSqlStatement()) {
		panic(unsupported("procedural statements"))
	}
	switch n := s.analyze(parsed).(type) {
	case *gsql.ResolvedQueryStmt:
		return &Statement{Kind: Select, Schema: outputSchema(get(n.OutputColumnList()), get(n.IsValueTable()))}
	case *gsql.ResolvedInsertStmt, *gsql.ResolvedUpdateStmt, *gsql.ResolvedDeleteStmt, *gsql.ResolvedMergeStmt, *gsql.ResolvedTruncateStmt,
		*gsql.ResolvedAssertStmt, *gsql.ResolvedBeginStmt, *gsql.ResolvedCommitStmt, *gsql.ResolvedRollbackStmt:
		return &Statement{}
	default:
		return newRenderer(s).definition(n)
	}
}

func checkExpression(text string, columns []*bq.TableFieldSchema, isCondition bool) error {
	_, err := withSession(Env{}, func(s *session) bool {
		options := s.options()
		for _, f := range columns {
			if err := options.AddExpressionColumn(f.Name, typeOfField(f).forAnalyzer(s.types)); err != nil {
				panic(invalid("Invalid column: %v", err))
			}
		}
		if kind := typeOf(get(s.analyzeExpression(Source{Text: text}, options).Type())).kind; isCondition && kind != kindBool {
			panic(abort{&Error{Message: "The condition should return type BOOL, but returns " + string(kind), Line: 1, Column: 1}})
		}
		return true
	})
	if hasReason(err, Unsupported) {
		return nil
	}
	return err
}
