package mart

import (
	"context"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
)

// This file plans a snapshot or an incremental mart, whose table holds rows that no query can bring back.

func (p *planner) accumulate(ctx context.Context) error {
	m := p.node.Mart
	if p.storedKind() != m.Kind {
		p.days = nil
	}
	if p.stored == nil {
		staged, err := p.warehouse.Table(ctx, m.StagingID())
		if err != nil {
			return err
		}
		if staged != nil && staged.Labels[kindLabel] == string(m.Kind) { // A swap was cut short.
			p.stored = staged
			p.add("move.sql", p.definition())
		}
	}
	if !p.storedIsTable() || p.storedKind().HoldsResult() {
		p.start()
		return nil
	}
	return p.extend()
}

// start makes the table from the query's first rows.
func (p *planner) start() {
	s := p.definition()
	result := statement{Query: p.node.Query.SQL(), Key: s.Key}
	if p.stored == nil && p.node.Query.ReadsSelf() {
		p.add("empty.sql", s)
		result.Query = p.node.Query.withSelf(emptyTable)
	}
	s.Query = p.node.firstRows(resultTable, p.day)
	p.checkResult(result, "("+s.Query+")")
	if p.stored != nil {
		p.dropStored()
	}
	p.add("create_table.sql", s)
	p.script = append(p.script, dropResult())
}

// extend merges the query's rows into the table.
func (p *planner) extend() error {
	s := p.definition()
	moves := len(p.script)
	if err := p.evolve(s); err != nil {
		return err
	}
	read := append(p.sourceGates(), render("result.sql", statement{Query: p.node.Query.SQL(), Key: s.Key}))
	file := "upsert.sql"
	if p.node.Is(config.SnapshotMart) {
		file = "snapshot.sql"
	}
	s.Columns = sqltext.Columns(p.result)
	write := slices.Concat([]string{render(file, s)}, p.ownGates(s.Table), []string{dropResult()})
	if p.tagged() { // The result must not outlive the transaction.
		p.transaction(read, write)
		return nil
	}
	// The query runs before the table is altered, so that its failure changes nothing.
	alterations := slices.Clone(p.script[moves:])
	p.script = p.script[:moves]
	p.together(len(p.node.Guarded) > 0, read)
	p.script = append(p.script, alterations...)
	p.together(p.node.stops() || p.node.Is(config.SnapshotMart), write)
	return nil
}

// CheckKept fails if a mart that keeps its rows cannot store the query's columns beside them.
func (n *Node) CheckKept(stored, wanted schema.Schema) error {
	positions := stored.Positions()
	for _, field := range wanted {
		if i, found := positions[strings.ToLower(field.Name)]; found && !fits(stored[i], field) {
			return cloud.Permanentf("%s: the query's column %s is %s, and the rows kept in %s have %s; CAST it, or give it a new name",
				n.Mart.SQL, field.Name, sqltext.Column(field).FullType(), n.Table, sqltext.Column(stored[i]).FullType())
		}
	}
	return nil
}

// evolve brings a table whose rows must stay up to its definition. Columns that the query has lost stay too.
func (p *planner) evolve(s statement) error {
	stored := schema.FromBigQuery(p.stored.Schema)
	if err := p.node.CheckKept(stored, p.wanted); err != nil {
		return err
	}
	all := p.addColumns(stored)
	if err := p.checkRenamed(all[len(stored):]); err != nil {
		return err
	}
	if p.sameLayout() || p.recluster() {
		p.describeTable(s)
		return nil
	}
	s.Columns, s.Query = sqltext.Columns(all), "SELECT * FROM "+s.Table
	p.swapIn(s)
	return nil
}
