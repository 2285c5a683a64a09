package googlesql

import (
	"cmp"
	"context"
	"slices"
	"strings"

	gsql "github.com/goccy/go-googlesql"
)

type variable struct {
	name string
	value
}

func (vs *Variables) find(name string) *variable {
	if vs == nil {
		return nil
	}
	i := slices.IndexFunc(vs.declared, func(v variable) bool { return strings.EqualFold(v.name, name) })
	if i < 0 {
		return nil
	}
	return &vs.declared[i]
}

func (vs *Variables) declare(names []string, v value) {
	for _, name := range names {
		vs.declared = append(vs.declared, variable{name, v})
	}
}

// declaration resolves a DECLARE. The initial value is nil if it has none.
func (s *session) declaration(n *gsql.ASTVariableDeclaration, src Source) (names []string, typ *sqlType, initial gsql.ResolvedExprNode) {
	if s.env.Variables == nil {
		panic(unsupported("DECLARE outside a script"))
	}
	for _, node := range children(get(n.VariableList())) {
		name := get(node.(*gsql.ASTIdentifier).GetAsString())
		if s.env.Variables.find(name) != nil || slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) }) {
			panic(invalidAt(sourceOf(node, src), "Variable '"+name+"' redeclaration"))
		}
		names = append(names, name)
	}
	if node := get(n.Type()); node != nil {
		typeSrc := sourceOf(node, src)
		if strings.Contains(typeSrc.Text, "(") {
			panic(unsupported("a variable of a parameterized type"))
		}
		declared, err := gsql.AnalyzeType(typeSrc.Text, s.options(), s.builtins, s.types)
		if err != nil {
			panic(abort{positioned(err, typeSrc)})
		}
		typ = typeOf(declared)
	}
	node := get(n.DefaultValue())
	switch {
	case node == nil:
	case typ == nil:
		initial = s.analyzeExpression(sourceOf(node, src), s.options())
		typ = typeOf(get(initial.Type()))
	default:
		initial = s.coerced(sourceOf(node, src), typ)
	}
	return names, typ, initial
}

func (s *session) assignment(n *gsql.ASTSingleAssignment, src Source) (string, gsql.ResolvedExprNode) {
	v := s.assigned(get(n.Variable()), src)
	return v.name, s.coerced(sourceOf(get(n.Expression()), src), v.typ)
}

// structAssignment resolves SET (a, b) = expression, whose fields go to the variables by position.
func (s *session) structAssignment(n *gsql.ASTAssignmentFromStruct, src Source) (names []string, expr gsql.ResolvedExprNode) {
	typ := &sqlType{kind: kindStruct}
	for _, node := range children(get(n.Variables())) {
		v := s.assigned(node.(*gsql.ASTIdentifier), src)
		names, typ.fields = append(names, v.name), append(typ.fields, structField{v.name, v.typ})
	}
	return names, s.coerced(sourceOf(get(n.StructExpression()), src), typ)
}

func (s *session) assigned(identifier *gsql.ASTIdentifier, src Source) *variable {
	name := get(identifier.GetAsString())
	v := s.env.Variables.find(name)
	if v == nil {
		panic(invalidAt(sourceOf(identifier, src), "Undeclared variable: "+name))
	}
	return v
}

// coerced resolves an expression as a value of the given type. A struct constructor applies
// the rules of implicit coercion, which the binding offers no other way to reach.
func (s *session) coerced(src Source, typ *sqlType) gsql.ResolvedExprNode {
	s.analyzeExpression(src, s.options()) // for errors with their true position
	name := typeName(typ.forAnalyzer(s.types))
	expr, err := attempt(func() gsql.ResolvedExprNode {
		return s.analyzeExpression(Source{Text: "STRUCT<v " + name + ">(" + src.Text + ").v"}, s.options())
	})
	if err != nil {
		panic(invalidAt(src, "Cannot coerce expression "+src.Text+" to type "+name))
	}
	return expr
}

func invalidAt(src Source, message string) abort {
	return abort{&Error{Message: message, Line: src.Line, Column: src.Column}}
}

func (r *renderer) declare(n *gsql.ASTVariableDeclaration, src Source) *Statement {
	names, typ, initial := r.declaration(n, src)
	v := typ.constant(nil)
	if initial != nil {
		v = r.expr(initial)
	}
	variables := r.env.Variables
	return r.evaluating(Declare, v, func(result value) { variables.declare(names, result) })
}

func (r *renderer) assign(n *gsql.ASTSingleAssignment, src Source) *Statement {
	name, expr := r.assignment(n, src)
	variables := r.env.Variables
	return r.evaluating(Set, r.expr(expr), func(result value) { variables.find(name).value = result })
}

func (r *renderer) assignFields(n *gsql.ASTAssignmentFromStruct, src Source) *Statement {
	names, expr := r.structAssignment(n, src)
	variables := r.env.Variables
	return r.evaluating(Set, r.expr(expr), func(result value) {
		for i, name := range names {
			variables.find(name).value = result.field(i)
		}
	})
}

func (r *renderer) assert(n *gsql.ResolvedAssertStmt) *Statement {
	message := cmp.Or(get(n.Description()), "Assertion failed")
	return r.evaluating(Assert, r.expr(get(n.Expression())), func(result value) {
		if result.val != true {
			panic(invalid("%s", message))
		}
	})
}

// evaluating makes a statement that computes one value and hands it on as a constant.
func (r *renderer) evaluating(kind Kind, v value, use func(value)) *Statement {
	query := r.finish("SELECT " + v.typ.cast(v.sql).sql)
	return &Statement{Kind: kind, exec: func(ctx context.Context, conn Conn) (_ *Changes, err error) {
		defer catch(&err)
		eachRow(ctx, conn, query, func(row []any) { use(v.typ.constant(row[0])) })
		return &Changes{}, nil
	}}
}
