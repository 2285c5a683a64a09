package googlesql

import gsql "github.com/goccy/go-googlesql"

// syntax is a parsed statement. The analyzer does not change it, so one parse serves every attempt to compile it.
type syntax struct {
	node gsql.ASTNode
	// script is the text that the node's positions count in.
	script  Source
	tables  [][]string
	inBlock bool
	// options own the arena that holds the tree, and output the tree itself.
	options *gsql.ParserOptions
	output  *gsql.ParserOutput
}

// parserOptions are made anew each time, since they own an arena.
func (s *session) parserOptions() *gsql.ParserOptions {
	return hold(s, get(gsql.NewParserOptions2(nil, nil, s.language)))
}

// parse returns the statements of a script, those inside plain BEGIN ... END blocks included.
func (s *session) parse(script Source) []*syntax {
	options := s.parserOptions()
	output, err := gsql.ParseScript(script.Text, options, &gsql.ErrorMessageOptions{
		Mode: gsql.ErrorMessageModeErrorMessageOneLine, Stability: gsql.ErrorMessageStabilityProduction,
		InputOriginalStartLine: 1, InputOriginalStartColumn: 1,
	})
	if err != nil {
		panic(abort{positioned(err, script)})
	}
	statements := flatten(get(get(hold(s, output).Script()).StatementListNode()), false)
	for _, statement := range statements {
		statement.script, statement.options, statement.output = script, options, output
	}
	return statements
}

// parseOne returns the statement that Split found at src, or else the only one in its text.
func (s *session) parseOne(src Source) *syntax {
	if src.parsed != nil {
		return hold(s, src.parsed)
	}
	statements := s.parse(src)
	if len(statements) != 1 {
		panic(invalid("Expected one statement but got %d", len(statements)))
	}
	return statements[0]
}

func flatten(list *gsql.ASTStatementList, inBlock bool) []*syntax {
	var statements []*syntax
	for _, statement := range children(list) {
		if block, ok := statement.(*gsql.ASTBeginEndBlock); ok && !get(block.HasExceptionHandler()) {
			statements = append(statements, flatten(get(block.StatementListNode()), true)...)
		} else {
			statements = append(statements, &syntax{node: statement, tables: tablePaths(statement), inBlock: inBlock})
		}
	}
	return statements
}

func children(node gsql.ASTNode) []gsql.ASTNode {
	nodes := make([]gsql.ASTNode, get(node.NumChildren()))
	for i := range nodes {
		nodes[i] = get(node.Child(int32(i)))
	}
	return nodes
}

const tabWidth = 8

// sourceOf cuts a node's text out of the source that it was parsed from.
func sourceOf(node gsql.ASTNode, src Source) Source {
	start := get(get(node.StartLocation()).GetByteOffset())
	end := get(get(node.EndLocation()).GetByteOffset())
	out := Source{Text: src.Text[start:end], Line: max(src.Line, 1), Column: max(src.Column, 1)}
	for _, r := range src.Text[:start] {
		switch r {
		case '\n':
			out.Line, out.Column = out.Line+1, 1
		case '\t': // The analyzer counts as a terminal does.
			out.Column += tabWidth - (out.Column-1)%tabWidth
		default:
			out.Column++
		}
	}
	return out
}

// tablePaths lists the names in a tree that may be tables. Some turn out to be WITH entries or arrays.
func tablePaths(root gsql.ASTNode) [][]string {
	owners := tableSources(root)
	var paths []*gsql.ASTPathExpression
	switch n := root.(type) {
	case *gsql.ASTInsertStatement, *gsql.ASTUpdateStatement, *gsql.ASTDeleteStatement, *gsql.ASTMergeStatement,
		*gsql.ASTTruncateStatement, *gsql.ASTAlterTableStatement, *gsql.ASTAlterViewStatement, *gsql.ASTAuxLoadDataStatement:
		owners = append(owners, root)
	case *gsql.ASTCreateTableStatement:
		if like := get(n.LikeTableName()); like != nil {
			paths = append(paths, like)
		}
	}
	for _, owner := range owners {
		for _, child := range children(owner) {
			if path, ok := child.(*gsql.ASTPathExpression); ok {
				paths = append(paths, path)
				break
			}
		}
	}
	return each(paths, func(p *gsql.ASTPathExpression) []string { return get(p.ToIdentifierVector()) })
}

// tableSources walks the tree itself, since the binding's GetDescendantsWithKinds finds nothing.
func tableSources(node gsql.ASTNode) []gsql.ASTNode {
	var found []gsql.ASTNode
	switch node.(type) {
	case *gsql.ASTPathExpression:
		return nil
	case *gsql.ASTTablePathExpression, *gsql.ASTCopyDataSource, *gsql.ASTCloneDataSource:
		found = append(found, node)
	}
	for _, child := range children(node) {
		found = append(found, tableSources(child)...)
	}
	return found
}
