package mart

import (
	"slices"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
)

// This file makes inputs of the tables that SQL names directly, without ${ref()}.

// findDirectNames gives each such table a hole. One that is not among the configured nodes gets a declaration.
func (g *Graph) findDirectNames(t *Template, owner *Node, configured []*Node) {
	uses := t.tokens.Tables()
	idOf := func(use sqltext.TableUse) (schema.TableID, bool) {
		id, err := schema.ParseTableID(use.Path, g.config.Project)
		return id, err == nil && !use.Called && !strings.Contains(strings.ToUpper(use.Path), "INFORMATION_SCHEMA")
	}
	for _, use := range uses {
		id, isTable := idOf(use)
		at := slices.IndexFunc(configured, func(n *Node) bool { return n.Table == id })
		isWritten := slices.ContainsFunc(uses, func(other sqltext.TableUse) bool {
			written, _ := idOf(other)
			return other.Written && written == id
		})
		h := hole{from: use.From, to: use.To, table: t.text[use.From:use.To], direct: true}
		switch {
		case isTable && id == owner.Table:
		case isTable && isWritten: // As an input, it would make each run of the script call for another.
			continue
		case isTable && at >= 0:
			h.name = configured[at].Name
		case !strings.Contains(use.Path, "."), use.Written, t.isArrayPath(use, uses):
			continue
		case isTable:
			h.name = g.imply(id).Name
		default: // Nothing tells when a wildcard, a table function or INFORMATION_SCHEMA has changed.
			t.zones = append(t.zones, time.UTC)
			continue
		}
		t.holes = append(t.holes, h)
	}
}

// cutDirectCycles leaves out the directly named tables that would make a cycle. Those of checks go first,
// because a mart that loses an input is no longer built after it.
func (g *Graph) cutDirectCycles(nodes []*Node) {
	cut := func(t *Template, owner *Node) {
		if t == nil {
			return
		}
		t.holes = slices.DeleteFunc(slices.Clone(t.holes), func(h hole) bool {
			if !h.direct || h.name == "" {
				return false
			}
			input := g.byName[h.name]
			writer := g.writerOf(input)
			return g.leadsTo(input, owner) || writer != nil && writer != owner && g.leadsTo(writer, owner)
		})
	}
	for _, node := range nodes {
		for _, check := range node.Checks {
			cut(check.Template, node)
		}
	}
	for _, node := range nodes {
		cut(node.Query, node)
	}
}

// isArrayPath reports whether a path starts with a name of the query's own, as that in `FROM orders AS o, o.items` does.
func (t *Template) isArrayPath(path sqltext.TableUse, uses []sqltext.TableUse) bool {
	first, _, _ := strings.Cut(path.Path, ".")
	for _, use := range uses {
		if strings.EqualFold(use.Alias, first) || use.Alias == "" && strings.EqualFold(lastPart(use.Path), first) {
			return use.From != path.From && !strings.Contains(t.text[path.From:path.To], "`"+first+".")
		}
	}
	for rest := range t.tokens.All() {
		if rest[0].Is("(") && strings.EqualFold(rest[1:].Alias(), first) {
			return true
		}
	}
	return false
}

func lastPart(path string) string { return path[strings.LastIndex(path, ".")+1:] }

// imply returns the declaration of a table that the configuration does not have. No name there has a dot.
func (g *Graph) imply(id schema.TableID) *Node {
	name := id.String()
	if id.Project != g.config.Project {
		name = id.Project + "." + name
	}
	if g.byName[name] == nil {
		g.byName[name] = &Node{Name: name, Kind: DeclarationNode, Table: id, Implied: true}
	}
	return g.byName[name]
}

// writerOf returns the source whose merges write a declared table, or nil. A mart that reads the table
// is built straight after them. The sweep finds the batches that changed that table alone.
func (g *Graph) writerOf(declared *Node) *Node {
	for _, source := range g.config.SourceList() {
		if declared.Table == config.ChangesTable.Of(source.LakeID) || declared.Table == source.ErrorsID() {
			return g.byName[source.Name]
		}
	}
	return nil
}

// directNames lists the inputs that the text names directly.
func (t *Template) directNames() []string {
	var names []string
	for _, h := range t.holes {
		if h.direct && h.name != "" {
			names = append(names, h.name)
		}
	}
	return names
}
