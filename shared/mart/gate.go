package mart

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file puts the stop checks inside a build's transaction, as gates. Those of the sources see the very
// rows that the query reads, and the mart's own see its new rows before any reader can.

// gate is a check that fails the build's job. The job's error tells which, so whoever finishes the step can know.
type gate struct {
	Verdict FailedCheck `json:"verdict"`
	Error   string      `json:"error"`
	// Days is nil if the gate reads the whole table.
	Days *schema.Partitions `json:"days,omitempty"`
	// IsQuery marks a check that a user wrote, which can fail to run.
	IsQuery bool `json:"is_query,omitempty"`
}

// Stops reports whether the check keeps rows from being published.
func (c Check) Stops() bool { return c.OnFailure == config.Stop }

func (n *Node) stops() bool { return slices.ContainsFunc(n.Checks, Check.Stops) }

// gated reports whether the mart's builds run any check.
func (n *Node) gated() bool { return n.stops() || len(n.Guarded) > 0 }

// GuardedByDay reports whether a partial build of the mart checks only its own days of a source.
func (n *Node) GuardedByDay(source *Node) bool { return slices.Contains(n.byDay, source) }

// awaitSourcesOfHistories puts a mart that reads a history behind its source's stop checks, unless one of those reads the mart.
func (g *Graph) awaitSourcesOfHistories(node *Node) {
	if node.Query == nil {
		return
	}
	for _, h := range node.Query.holes {
		if history := g.byName[h.name]; history != nil && history.IsHistory() {
			if source := g.byName[history.Source.Name]; source.stops() && !g.leadsTo(source, node) {
				node.awaited = append(node.awaited, source)
			}
		}
	}
}

// needs names the nodes whose failure holds the node up.
func (n *Node) needs() []string { return n.withAwaited(n.Inputs) }

// withAwaited adds to some of the node's inputs the sources that it awaits for them.
func (n *Node) withAwaited(inputs []string) []string {
	for _, source := range n.awaited {
		if slices.Contains(inputs, source.Source.HistoryName()) {
			inputs = append(slices.Clip(inputs), source.Name)
		}
	}
	return inputs
}

// checkedSources returns the sources and views with stop checks that are among the named nodes, or under a view that is.
// Any other mart changes only between builds, and has passed its own gates.
func (g *Graph) checkedSources(names []string) []*Node {
	var sources []*Node
	for _, input := range slices.Backward(g.Nodes) {
		if !slices.Contains(names, input.Name) {
			continue
		}
		if input.Is(config.ViewMart) {
			names = slices.Concat(names, input.needs())
		}
		if (input.Kind == SourceNode || input.Is(config.ViewMart)) && input.stops() {
			sources = append(sources, input)
		}
	}
	slices.Reverse(sources)
	return sources
}

// placeGates finds the sources that a mart's builds check, and refuses a mart that no gate can protect.
func (g *Graph) placeGates(node *Node) {
	if node.Is(config.ViewMart) { // It stores nothing to hold back. Its checks are gates of the marts that read it.
		return
	}
	node.Guarded = g.checkedSources(node.needs())
	readWhole := g.checkedSources(node.withAwaited(node.unfiltered()))
	node.byDay = slices.DeleteFunc(slices.Clone(node.Guarded), func(source *Node) bool { return slices.Contains(readWhole, source) })
	if node.Is(config.ScriptMart) && node.gated() {
		node.mustFitTransaction()
	}
	if at, call := g.changeHistoryCall(node); call != "" && node.gated() {
		node.Query.fail(at, fmt.Sprintf("this reads %s(), which BigQuery does not allow in the transaction that runs the stop checks of %s; "+
			"select the new rows by a column instead, or give those checks on_failure: warn", call, strings.Join(node.gateOwners(), ", ")))
	} else {
		node.readsChangeHistory = call != ""
	}
}

// gateOwners names the nodes whose stop checks the mart's builds run.
func (n *Node) gateOwners() []string {
	var names []string
	for _, source := range n.Guarded {
		names = append(names, source.Name)
	}
	if n.stops() {
		names = append(names, n.Name)
	}
	return names
}

// changeHistoryCall finds APPENDS or CHANGES in a mart's query or under a view that it reads, and gives the place in that query.
func (g *Graph) changeHistoryCall(node *Node) (at int, call string) {
	for _, use := range node.Query.tokens.Tables() {
		if name := strings.ToUpper(use.Path); use.Called && (name == "APPENDS" || name == "CHANGES") {
			return use.From, name
		}
	}
	for _, h := range node.Query.holes {
		if slices.Contains(node.Inputs, h.name) && g.byName[h.name].Is(config.ViewMart) {
			if _, call := g.changeHistoryCall(g.byName[h.name]); call != "" {
				return h.from, call
			}
		}
	}
	return 0, ""
}

// gatesOf returns the statements that check a node's rows, and notes them for the step.
func (p *planner) gatesOf(node *Node, rows string, days *schema.Partitions) []string {
	var statements []string
	for i, check := range node.Checks {
		if !check.Stops() {
			continue
		}
		g := gate{
			Verdict: FailedCheck{Of: node.Name, Check: check.Title, OnFailure: check.OnFailure},
			Error:   fmt.Sprintf("nothing is published, because %s.checks[%d] found rows", node.Key(), i),
			IsQuery: check.Query != "",
		}
		if check.ByDay(node) {
			g.Days = days
		}
		p.gates = append(p.gates, g)
		statements = append(statements, render("gate.sql", gateStatement{Query: check.over(node, rows, days), Error: g.Error}))
	}
	return statements
}

// sourceGates must share a transaction with the statement that reads the sources.
func (p *planner) sourceGates() []string {
	var statements []string
	for _, source := range p.node.Guarded {
		var days *schema.Partitions
		if p.node.GuardedByDay(source) {
			days = p.days
		}
		statements = append(statements, p.gatesOf(source, source.Table.SQL(), days)...)
	}
	return statements
}

// ownGates check the mart's table, or the rows that are about to become it.
func (p *planner) ownGates(rows string) []string { return p.gatesOf(p.node, rows, p.days) }

// closedGate returns the gate that failed a job, or nil.
func closedGate(gates []gate, fault *warehouse.JobError) *gate {
	for _, g := range gates {
		if fault != nil && strings.Contains(fault.Message, g.Error) {
			return &g
		}
	}
	return nil
}

// suspects is a clause that names the checks that can have failed a job in which no gate closed, or is empty.
func suspects(gates []gate) string {
	var names []string
	for _, g := range gates {
		if g.IsQuery {
			names = append(names, "check "+g.Verdict.Check+" of "+g.Verdict.Of)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "; the fault is in the mart's SQL or in " + strings.Join(names, " or ") + ", which the same job runs"
}

// withClosedGate returns a source's inspection after a build found rows that it had not. Running
// the checks again counts them, or finds that they are gone.
func (i *inspection) withClosedGate(g gate, at time.Time) *inspection {
	var next inspection
	if i != nil {
		next = *i
	}
	g.Verdict.Since = at
	next.Recheck, next.FailingDays = true, map[string]schema.Partitions{}
	next.Failed = append(slices.Clip(next.Failed), g.Verdict)
	if i != nil {
		maps.Copy(next.FailingDays, i.FailingDays)
	}
	if g.Days != nil {
		next.FailingDays[g.Verdict.Check] = *g.Days
	}
	return &next
}

// passedBefore reports whether the mart's table, as it stands, is known to pass the stop checks of an attempt.
func (s *progress) passedBefore(node *Node, checks Attempt) bool {
	checked := s.state[node.Name].Checked
	return checked != nil && checked.Recipe == checks.Recipe && checked.Inputs[node.Name] == s.version(node.Name) &&
		!slices.ContainsFunc(checked.Failed, func(f FailedCheck) bool { return f.OnFailure == config.Stop })
}

// gatesCover reports whether the last build's gates have done the work of the stop checks of an attempt.
func (r record) gatesCover(checks Attempt, now time.Time) bool {
	if r.Built == nil || r.Built.Passed == nil {
		return false
	}
	passed := r.Built.Passed
	return passed.Recipe == checks.Recipe && maps.Equal(passed.Inputs, checks.Inputs) && !passed.expired(now)
}
