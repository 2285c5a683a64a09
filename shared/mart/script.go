package mart

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/sqltext"
)

// This file plans a mart of kind: script. One with gates runs in a single transaction, so it may hold only what a transaction can.

// statementsOf splits a script, and leaves out the BEGIN and END of its blocks.
func statementsOf(script sqltext.Tokens) []sqltext.Tokens {
	var statements []sqltext.Tokens
	for _, s := range script.Split(";") {
		for s[0].Is("BEGIN") && !boundsTransaction(s) {
			s = s[1:]
		}
		if len(s) > 1 || !s[0].Is("END") {
			statements = append(statements, s)
		}
	}
	return statements
}

// placement is where a statement of a gated script runs.
type placement int

const (
	nowhere placement = iota
	// declaredFirst is that of a DECLARE that stays as it is.
	declaredFirst
	// declaredThenSet is that of a DECLARE whose default is worked out in the transaction.
	declaredThenSet
	beforeTransaction
	inTransaction
	// asDefinition is that of the statement that definition finds.
	asDefinition
)

// placements puts whatever reads an input's rows in the transaction, with all that follows it and can stand there.
func (t *Template) placements() []placement {
	statements := statementsOf(t.tokens)
	places := make([]placement, len(statements))
	var variables, temporary []string // The temporary objects are those of the transaction.
	began, definition := false, t.definition()
	for i, s := range statements {
		readsInput := slices.ContainsFunc(t.holes, func(h hole) bool { return h.name != "" && s[0].From <= h.from && h.to <= s.Last().To })
		mayLead := !began && !readsInput
		switch {
		case i == definition:
			places[i] = asDefinition
		case s[0].Is("DECLARE"):
			d := declarationOf(s)
			isFirst := !slices.ContainsFunc(places[:i], func(p placement) bool { return p != declaredFirst && p != declaredThenSet })
			switch {
			case slices.ContainsFunc(d.names, func(name sqltext.Token) bool { return slices.Contains(variables, nameOf(name)) }):
			case len(d.value) == 0 || isFirst && mayLead:
				places[i] = declaredFirst
			case d.typed || isFirst:
				places[i] = declaredThenSet
			}
			for _, name := range d.names {
				variables = append(variables, nameOf(name))
			}
		case mayLead && (s[0].Is("SET") || createsTemporary(s) || createsIfMissing(s)):
			places[i] = beforeTransaction
		case createsIfMissing(s) && createsNoRows(s) && !takesColumnsFrom(s, temporary) && (definition < 0 || i < definition):
			places[i] = beforeTransaction
		case fitsTransaction(s):
			places[i] = inTransaction
			if createsTemporary(s) {
				temporary = append(temporary, createdName(s))
			}
		}
		began = began || places[i] != declaredFirst && places[i] != beforeTransaction
	}
	return places
}

// declaration is a DECLARE statement.
type declaration struct {
	names []sqltext.Token
	typed bool
	// bare is the statement without its DEFAULT, and value is that default.
	bare, value sqltext.Tokens
}

func declarationOf(s sqltext.Tokens) declaration {
	var d declaration
	d.bare, d.value, _ = s.Cut("DEFAULT")
	for _, part := range d.bare[1:].Split(",") {
		d.names, d.typed = append(d.names, part[0]), len(part) > 1
	}
	return d
}

func createsIfMissing(s sqltext.Tokens) bool {
	return s.StartsWith("CREATE") && s.From(2).StartsWith("IF", "NOT", "EXISTS")
}

// createsNoRows reports whether a CREATE statement takes no more than columns from what it reads.
func createsNoRows(s sqltext.Tokens) bool {
	_, query, hasQuery := s.Cut("AS")
	for len(query) == 1 && query[0].Is("(") {
		query = query[0].Inner
	}
	switch selects := query.Index("SELECT"); {
	case !hasQuery:
		return !s.Has("COPY", "CLONE")
	case query.At(len(query)-2).Is("LIMIT") && query.Last().Text == "0":
		return true
	case selects < 0 || query.Has("UNION", "|>"):
		return false
	default:
		return slices.ContainsFunc(conjuncts(clausesOf(query[selects:]).where), func(term sqltext.Tokens) bool {
			return slices.Contains([]string{"false", "1 = 0", "0 = 1", "1 = 2"}, spelling(term))
		})
	}
}

// createdName is that of the table or function that a CREATE statement makes.
func createdName(s sqltext.Tokens) string {
	rest := s.From(s.Index("TABLE", "FUNCTION") + 1)
	if rest.StartsWith("IF", "NOT", "EXISTS") {
		rest = rest[3:]
	}
	return nameOf(rest.At(0))
}

// takesColumnsFrom reports whether one of the names follows a CREATE statement's AS or LIKE.
func takesColumnsFrom(s sqltext.Tokens, names []string) bool {
	_, origin, _ := s.Cut("AS", "LIKE")
	return slices.ContainsFunc(slices.Collect(origin.All()), func(rest sqltext.Tokens) bool { return slices.Contains(names, nameOf(rest[0])) })
}

func createsTemporary(s sqltext.Tokens) bool {
	return s.StartsWith("CREATE") && (s.At(1).Is("TEMP", "TEMPORARY") || s.At(3).Is("TEMP", "TEMPORARY") && s.At(1).Is("OR"))
}

// boundsTransaction reports whether a statement is the script's own BEGIN or COMMIT, which Freshet's take the place of.
func boundsTransaction(s sqltext.Tokens) bool {
	return s[0].Is("BEGIN", "COMMIT") && (len(s) == 1 || len(s) == 2 && s[1].Is("TRANSACTION"))
}

func fitsTransaction(s sqltext.Tokens) bool {
	dropsTemporary := s.StartsWith("DROP", "TABLE") && s.Last().Kind == sqltext.Word
	return s[0].Is("SELECT", "WITH", "FROM", "(", "INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE", "SET") ||
		createsTemporary(s) || dropsTemporary || boundsTransaction(s)
}

// definition returns the position of the script's CREATE OR REPLACE TABLE ${self()} ... AS, or -1.
// It must be the first use of that table, so that a temporary one can stand in until the gates have passed.
func (t *Template) definition() int {
	return slices.IndexFunc(statementsOf(t.tokens), func(s sqltext.Tokens) bool {
		_, query, _ := s.Cut("AS")
		name := s.At(4).From
		return s.StartsWith("CREATE", "OR", "REPLACE", "TABLE") && len(query) > 0 &&
			t.readsSelf(name, query[0].From) && !t.readsSelf(0, name) && !t.readsSelf(query[0].From, s.Last().To)
	})
}

func (n *Node) mustFitTransaction() {
	t := n.Query
	at := slices.Index(t.placements(), nowhere)
	if at < 0 {
		return
	}
	s := statementsOf(t.tokens)[at]
	var otherwise []string
	for _, source := range n.Guarded {
		otherwise = append(otherwise, "read "+source.Name+" through a mart of kind: table")
	}
	if n.stops() {
		otherwise = append(otherwise, "give its own checks on_failure: warn")
	}
	name, rewrite := rewriteOf(s)
	t.fail(s[0].From, fmt.Sprintf("the script runs in one transaction with the stop checks of %s, and this %s cannot stand in one; %s, or else %s",
		strings.Join(n.gateOwners(), ", "), name, rewrite, strings.Join(otherwise, " and ")))
}

// rewriteOf names a statement that has no place in a gated script, and says what does the same there.
func rewriteOf(s sqltext.Tokens) (name, rewrite string) {
	name = strings.ToUpper(s[0].Text)
	if object := s.Index("TABLE", "VIEW", "FUNCTION", "PROCEDURE", "SCHEMA"); object > 0 && s[0].Is("CREATE", "DROP", "ALTER") {
		name = strings.ToUpper(spelling(s[:object+1]))
	}
	switch {
	case s[0].Is("DECLARE"):
		return name, "give the variable a type and a name of its own"
	case s[0].Is("EXCEPTION", "ROLLBACK"):
		return name, "remove it and the rest of its handler, since any error rolls the build back"
	case s[0].Is("ASSERT", "RAISE"):
		return name, "write SELECT IF(condition, TRUE, ERROR('message'))"
	case s[0].Is("IF", "CASE"):
		return name, "move its condition into the WHERE of each statement"
	case s[0].Is("CREATE", "DROP") && strings.HasSuffix(name, " TABLE"):
		return name, "start the script with CREATE TABLE IF NOT EXISTS and a list of columns, and fill that table with TRUNCATE TABLE and INSERT"
	}
	return name, "move it to a script of its own that reads no checked table"
}

func (p *planner) runScript(ctx context.Context) error {
	t := p.node.Query
	if t.replacesSelf() {
		var err error
		if p.stored, err = p.warehouse.Table(ctx, p.node.Table); err != nil {
			return err
		} else if p.tagged() {
			return p.wouldLoseTags("its script replaces it", finding.Remedy{Text: "have the script use TRUNCATE TABLE and INSERT"})
		}
	}
	if p.node.gated() {
		p.gateScript()
	} else {
		p.script = []string{t.SQL()}
	}
	return nil
}

func (p *planner) gateScript() {
	t := p.node.Query
	sql, rows := t.SQL(), p.node.Table.SQL()
	if t.definition() >= 0 {
		sql, rows = t.withSelf(resultTable), resultTable
	}
	textOf := func(tokens sqltext.Tokens) string { return sql[tokens.At(0).From:tokens.Last().To] }
	var declarations, before, body, publish []string
	places := t.placements()
	for i, s := range statementsOf(sqltext.Tokenize(sql).Nest()) {
		switch place := places[i]; {
		case place == declaredFirst:
			declarations = append(declarations, textOf(s))
		case place == declaredThenSet:
			d := declarationOf(s)
			if d.typed { // Otherwise only the default tells the type.
				s = d.bare
			}
			declarations = append(declarations, textOf(s))
			value := textOf(d.value)
			for _, name := range d.names {
				body, value = append(body, render("set.sql", assignment{name.Text, value})), name.Text
			}
		case place == beforeTransaction:
			before = append(before, textOf(s))
		case place == asDefinition:
			clauses, query, _ := s[5:].Cut("AS")
			defined := definedTable{Table: p.node.Table.SQL(), Clauses: textOf(clauses), Query: textOf(query)}
			if clauses.StartsWith("(") {
				defined.Columns = textOf(clauses[:1])
			}
			body, publish = append(body, render("script_result.sql", defined)), []string{render("script_table.sql", defined), dropResult()}
		case !boundsTransaction(s):
			body = append(body, textOf(s))
		}
	}
	p.script = slices.Concat(declarations, before)
	p.transaction(p.sourceGates(), body, p.ownGates(rows))
	p.script = append(p.script, publish...)
}

// replacesSelf reports whether a script drops or replaces its own table.
func (t *Template) replacesSelf() bool {
	for rest := range t.tokens.All() {
		if !rest[0].Is("DROP", "REPLACE") || !rest.At(1).Is("TABLE") {
			continue
		}
		table := rest.At(2)
		if table.Is("IF") {
			table = rest.At(4)
		}
		if slices.ContainsFunc(t.holes, func(h hole) bool { return h.name == "" && h.from == table.From }) {
			return true
		}
	}
	return false
}
