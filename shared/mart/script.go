package mart

import (
	"context"
	"fmt"
	"slices"

	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/sqltext"
)

// This file plans a mart of kind: script. One with gates runs in a single transaction, so it may hold only what a transaction can.

// preamble counts the leading statements that read no input and cannot stand in a transaction.
func (t *Template) preamble() int {
	statements := t.tokens.Split(";")
	for i, s := range statements {
		readsInput := slices.ContainsFunc(t.holes, func(h hole) bool { return h.name != "" && s[0].From <= h.from && h.to <= s.Last().To })
		createsEmpty := s.StartsWith("CREATE") && s.From(2).StartsWith("IF", "NOT", "EXISTS")
		if readsInput || !(createsEmpty || s[0].Is("DECLARE", "SET") || createsTemporary(s)) {
			return i
		}
	}
	return len(statements)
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
	return slices.IndexFunc(t.tokens.Split(";"), func(s sqltext.Tokens) bool {
		_, query, _ := s.Cut("AS")
		name := s.At(4).From
		return s.StartsWith("CREATE", "OR", "REPLACE", "TABLE") && len(query) > 0 &&
			t.readsSelf(name, query[0].From) && !t.readsSelf(0, name) && !t.readsSelf(query[0].From, s.Last().To)
	})
}

func (n *Node) mustFitTransaction() {
	t := n.Query
	for i, s := range t.tokens.Split(";") {
		if i < t.preamble() || i == t.definition() || fitsTransaction(s) {
			continue
		}
		checks, otherwise := "its own stop checks", "or set on_failure: warn"
		if len(n.Guarded) > 0 {
			checks, otherwise = "the stop checks of "+n.Guarded[0].Name, "or read "+n.Guarded[0].Name+" through a mart of kind: table"
		}
		t.fail(s[0].From, fmt.Sprintf("the script runs in one transaction with %s, and this statement cannot stand in one; "+
			"start with CREATE OR REPLACE TABLE ${self()} AS or an empty CREATE TABLE IF NOT EXISTS, and then use DML, %s", checks, otherwise))
		return
	}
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
	var body, publish []string
	for i, s := range sqltext.Tokenize(sql).Nest().Split(";") {
		switch {
		case i < t.preamble():
			p.script = append(p.script, textOf(s))
		case i == t.definition():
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
