// Package mart builds the tables downstream of the lake, and runs the checks.
//
// NewGraph reads the dependencies from the configuration, ReadStatus says where each mart and check
// stands, and a Builder does what is due. It keeps these records in the work bucket:
//
//	marts/log/            steps (a build, a table's checks or an erasure) and their outcomes
//	marts/attendant.json  who waits for a step whose author has gone
package mart

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
)

// NodeKind is what a name in ref() stands for.
type NodeKind string

// The kinds of node.
const (
	SourceNode      NodeKind = "source"
	DeclarationNode NodeKind = "declaration"
	MartNode        NodeKind = "mart"
)

// Node is a source's lake or history table, a declared table or a mart.
type Node struct {
	Name  string
	Kind  NodeKind
	Table schema.TableID
	// Inputs names the nodes that a mart's SQL reads, and CheckInputs the others that its checks read.
	Inputs, CheckInputs []string
	// Filtered names the inputs of a partitioned mart whose changes call for only the same days to be built.
	Filtered []string
	// Whole says why a partitioned mart has no such inputs. It is nil if it has some, or is at fault.
	Whole  *config.Problem
	Checks []Check
	// Guarded lists the sources whose stop checks each build runs again, and byDay those of them that it reads only by day.
	Guarded, byDay []*Node
	// awaited lists the sources with stop checks whose history a mart reads. They hold it up as an input would.
	awaited []*Node
	// readsChangeHistory says that a mart's query cannot run in a transaction.
	readsChangeHistory bool

	// Mart and Query are set for a mart, and Source for a source.
	Mart   *config.Mart
	Query  *Template
	Source *config.Source
	// Implied marks a declaration that is not in the configuration, because SQL names its table directly.
	Implied bool
}

// Check is a configured check.
type Check struct {
	config.Check
	// Key is its place in the configuration.
	Key string
	// Template is set for a check that may read other tables.
	Template *Template
}

// Edge says that the mart To reads From.
type Edge struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Graph is the pipeline's tables and what each one reads. It never has a cycle: a ref that would
// close one, like a ref to an unknown name, is left out and becomes a problem of the SQL that holds it.
type Graph struct {
	// Nodes lists every node after all that it reads.
	Nodes []*Node

	config *config.Config
	byName map[string]*Node
}

// NewGraph reads the graph from the configuration alone.
func NewGraph(cfg *config.Config) *Graph {
	g := &Graph{config: cfg, byName: map[string]*Node{}}
	var nodes []*Node
	for _, source := range cfg.SourceList() {
		nodes = append(nodes, &Node{Name: source.Name, Kind: SourceNode, Table: source.LakeID, Source: source,
			Checks: newChecks(cfg, "sources."+source.Name, source, source.Checks)})
		if source.KeepHistory {
			nodes = append(nodes, &Node{Name: source.HistoryName(), Kind: SourceNode, Table: config.HistoryTable.Of(source.LakeID), Source: source})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Declarations)) {
		nodes = append(nodes, &Node{Name: name, Kind: DeclarationNode, Table: cfg.Declarations[name].ID})
	}
	for _, m := range cfg.MartList() {
		nodes = append(nodes, &Node{Name: m.Name, Kind: MartNode, Table: m.ID, Mart: m, Query: newQuery(cfg, m),
			Checks: newChecks(cfg, "marts."+m.Name, nil, m.Checks)})
	}
	for _, node := range nodes {
		g.byName[node.Name] = node
	}
	for _, node := range nodes {
		for _, t := range node.templates() {
			g.findDirectNames(t, node, nodes)
			t.findClockReads(cfg.Timezone.Location())
		}
	}
	g.cutDirectCycles(nodes)
	for _, node := range nodes {
		g.awaitSourcesOfHistories(node)
	}
	for _, node := range nodes {
		g.place(node, nil)
	}
	for _, node := range g.Marts() {
		node.Query.mustSuit(node.Mart.Kind)
		g.placeGates(node)
	}
	return g
}

func newQuery(cfg *config.Config, m *config.Mart) *Template {
	query := parse(m.Text, func(line int, message string) config.Problem {
		return config.Problem{File: cfg.Beside(m.SQL), Line: line, Key: "marts." + m.Name, Message: message}
	})
	if m.Kind != config.ScriptMart {
		query.mustBeQuery("write one query, or set kind: script")
	}
	switch isPartitioned := m.Kind == config.PartitionedMart; {
	case !isPartitioned:
		query.mustNotFilter("set kind: partitioned and partition_by, or remove it")
	case len(query.filters) == 0 && len(query.Problems) == 0:
		query.fail(0, `a partitioned mart reads only the days that changed, and nothing here selects them; add WHERE ${changed("COLUMN")}, with its input's partition column`)
	}
	return query
}

// mustSuit refuses the ways of reading ${self()} that give a mart of the kind wrong values.
func (t *Template) mustSuit(kind config.MartKind) {
	for _, h := range t.holes {
		if h.name == "" && (kind.HoldsResult() || kind == config.ViewMart) {
			t.fail(h.from, fmt.Sprintf("a %s is replaced whole, so it cannot read ${self()}; set kind: incremental or script", kind))
		}
	}
	if kind == config.IncrementalMart {
		t.mustReadWholeGroups()
	}
}

// newChecks takes a nil source for those of a mart. It leaves out those that reject, which Merge has applied before the write.
func newChecks(cfg *config.Config, owner string, source *config.Source, configured []config.Check) []Check {
	var checks []Check
	for i, c := range configured {
		check := Check{Check: c, Key: fmt.Sprintf("%s.checks[%d]", owner, i)}
		switch {
		case c.Rejects():
			continue
		case c.Relationships != nil:
			check.Template = parse(relationshipsQuery(source, *c.Relationships), func(_ int, message string) config.Problem {
				return cfg.ProblemAt(check.Key+".relationships", "%s", strings.Replace(message, "inside _checked", "in the checked table", 1))
			})
		case c.Query != "":
			check.Template = parse(c.Query, func(line int, message string) config.Problem {
				if line > 1 {
					message = fmt.Sprintf("line %d of the query: %s", line, message)
				}
				return cfg.ProblemAt(check.Key+".query", "%s", message)
			})
			check.Template.mustBeQuery("write one query")
			check.Template.mustNotFilter("remove it")
		}
		checks = append(checks, check)
	}
	return checks
}

// place appends the node after its inputs. The path holds the nodes that wait for it.
func (g *Graph) place(node *Node, path []string) {
	if slices.Contains(g.Nodes, node) {
		return
	}
	path = append(slices.Clip(path), node.Name)
	for _, source := range node.awaited {
		g.place(source, path)
	}
	if node.Query != nil {
		node.Inputs = g.resolve(node.Query, node, path)
		if node.Mart.Kind == config.PartitionedMart && len(node.Query.filters) > 0 {
			node.Filtered, node.Whole = g.filtered(node)
		}
	}
	for _, check := range node.Checks {
		if check.Template != nil {
			node.CheckInputs = sortedSet(node.CheckInputs, g.resolve(check.Template, node, path))
		}
	}
	g.Nodes = append(g.Nodes, node)
}

// resolve fills the template's holes, and returns the other nodes that it reads.
func (g *Graph) resolve(t *Template, owner *Node, path []string) []string {
	var inputs []string
	for i, h := range t.holes {
		input, cycle := g.byName[h.name], slices.Index(path, h.name)
		switch {
		case h.name == "", input == owner && t != owner.Query:
			input = owner
		case input == nil:
			t.fail(h.from, fmt.Sprintf("%q is no source, mart or declaration; %s", h.name, config.Suggest(h.name, slices.Sorted(maps.Keys(g.byName)))))
			continue
		case input == owner:
			t.fail(h.from, fmt.Sprintf("this ref makes a cycle: %s reads itself; an incremental mart, a snapshot or a script may use ${self()}", owner.Name))
		case cycle >= 0:
			t.fail(h.from, fmt.Sprintf("this ref makes a cycle: %s reads %s; remove one of these refs", owner.Name, strings.Join(path[cycle:], ", which reads ")))
		default:
			g.place(input, path)
			inputs = append(inputs, h.name)
			if source := g.writerOf(input); source != nil && source != owner {
				g.place(source, path)
				inputs = append(inputs, source.Name)
			}
		}
		if !h.direct {
			t.holes[i].table = input.Table.SQL()
		}
	}
	return sortedSet(inputs)
}

// leadsTo reports whether a node is the goal or must come after it. It reads the templates, so it works before any node is placed.
func (g *Graph) leadsTo(start, goal *Node) bool {
	found := []*Node{start}
	for i := 0; i < len(found); i++ {
		next := slices.Clone(found[i].awaited)
		for _, t := range found[i].templates() {
			for _, h := range t.holes {
				if input := g.byName[h.name]; input != nil {
					next = append(next, input, g.writerOf(input))
				}
			}
		}
		for _, node := range next {
			if node != nil && !slices.Contains(found, node) {
				found = append(found, node)
			}
		}
	}
	return slices.Contains(found, goal)
}

func sortedSet(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// Node returns the named node, or nil.
func (g *Graph) Node(name string) *Node { return g.byName[name] }

// Marts lists the marts in the order in which they are built.
func (g *Graph) Marts() []*Node {
	return slices.DeleteFunc(slices.Clone(g.Nodes), func(n *Node) bool { return n.Kind != MartNode })
}

// Edges lists what each mart's SQL reads.
func (g *Graph) Edges() []Edge {
	edges := []Edge{}
	for _, node := range g.Nodes {
		for _, input := range node.Inputs {
			edges = append(edges, Edge{input, node.Name})
		}
	}
	return edges
}

// Upstream lists, in order, the named nodes and all that they or their checks read, however indirectly.
func (g *Graph) Upstream(names ...string) []*Node {
	var nodes []*Node
	for _, node := range slices.Backward(g.Nodes) {
		if slices.Contains(names, node.Name) {
			nodes, names = append(nodes, node), slices.Concat(names, node.needs(), node.CheckInputs)
		}
	}
	slices.Reverse(nodes)
	return nodes
}

// IsHistory reports whether the node is a source's history table.
func (n *Node) IsHistory() bool { return n.Source != nil && n.Name != n.Source.Name }

// PartitionColumn is empty for a table without partitions, or whose layout Freshet does not know.
func (n *Node) PartitionColumn() string {
	switch n.Kind {
	case SourceNode:
		return n.Source.PartitionBy
	case MartNode:
		return partitionColumn(n.Mart)
	}
	return ""
}

// FollowsPartitions reports whether a mart is built by the partitions that the source's batches touch.
func (g *Graph) FollowsPartitions(source *config.Source) bool {
	return slices.ContainsFunc(g.Nodes, func(n *Node) bool {
		return slices.ContainsFunc(n.Filtered, func(name string) bool {
			return name == source.Name || source.KeepHistory && name == source.HistoryName()
		})
	})
}

// Key is the node's place in the configuration.
func (n *Node) Key() string { return string(n.Kind) + "s." + n.Name }

// templates lists the node's query, if it has one, and those of its checks.
func (n *Node) templates() []*Template {
	templates := []*Template{n.Query}
	for _, check := range n.Checks {
		templates = append(templates, check.Template)
	}
	return slices.DeleteFunc(templates, func(t *Template) bool { return t == nil })
}

// Problems lists the faults that show in the node's SQL without an analyzer, such as cycles and unknown names.
func (n *Node) Problems() config.Problems {
	var problems config.Problems
	for _, t := range n.templates() {
		problems = append(problems, t.Problems...)
	}
	return problems
}

// Is reports whether the node is a mart of the kind.
func (n *Node) Is(kind config.MartKind) bool { return n.Kind == MartNode && n.Mart.Kind == kind }

// active lists the nodes that are built or checked, and those that they read.
func (g *Graph) active() []*Node {
	var names []string
	for _, node := range g.Nodes {
		if node.Kind == MartNode || len(node.Checks) > 0 {
			names = append(names, node.Name)
		}
	}
	return g.Upstream(names...)
}

// Differs reports whether a change from another configuration's node calls for the task again.
func (n *Node) Differs(before *Node, task Task) bool { return recipe(n, task) != recipe(before, task) }
