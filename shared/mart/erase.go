package mart

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/erasure"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file has the marts follow an erasure. Most do so by being built again. One that keeps its own rows
// takes a step that deletes them, and takes it again if it has since read an input that had not followed yet.

// erasures has, by source, the batch of an erasure.
type erasures map[string]int64

// Purge is the last step that has deleted erased rows from a mart's table.
type Purge struct {
	Step int64     `json:"step"`
	At   time.Time `json:"at"`
	Rows int64     `json:"rows"`
}

// mark changes the mart's version, so that those which read it are built again.
func (p Purge) mark() string {
	if p.Step == 0 {
		return ""
	}
	return strconv.FormatInt(p.Step, 10)
}

// IsPurged reports whether rows have been deleted for an erasure since the build.
func (b Build) IsPurged() bool { return b.Purge.Step > b.Step }

// LastErasures rises with each erasure that the build's inputs have followed.
func (b Build) LastErasures() (sum int64) {
	for _, batch := range b.Erasures {
		sum += batch
	}
	return sum
}

// stamp tells a table from a restored copy of it, which may have erased rows. It is zero for a missing one.
type stamp struct {
	Created int64 `json:"created"`
	Rows    int64 `json:"rows"`
}

func stampOf(table *bigquery.TableMetadata) stamp {
	if table == nil || table.Type != bigquery.RegularTable {
		return stamp{}
	}
	return stamp{table.CreationTime.UnixMilli(), int64(table.NumRows)}
}

// differsFrom reports whether the table is not as the last step has left it.
func (b Build) differsFrom(found stamp) bool {
	return found != stamp{} && b.Left != stamp{} && found != b.Left
}

// isRestored reports whether the call has found the table of a mart so, and that matters.
func (b *Builder) isRestored(s *progress, node *Node) bool {
	built := s.state[node.Name].Built
	return built != nil && built.Step <= b.opened && built.differsFrom(b.stamps[node.Name]) && len(s.latest(node)) > 0
}

// keepsRows reports whether a build may leave rows that the mart's inputs no longer give.
func (n *Node) keepsRows() bool {
	return n.Kind == MartNode && (n.Mart.Kind.Accumulates() || n.Mart.Kind == config.ScriptMart)
}

// Feeders lists the sources' tables and the declared ones that a node is or reads, however indirectly. What only checks read gives it no rows.
func (g *Graph) Feeders(name string) (feeders []*Node) {
	read := []string{name}
	for _, node := range slices.Backward(g.Nodes) {
		if slices.Contains(read, node.Name) {
			if read = append(read, node.Inputs...); node.Kind != MartNode {
				feeders = append(feeders, node)
			}
		}
	}
	return feeders
}

// latest returns the last erasure of each source that feeds the node.
func (s *progress) latest(node *Node) erasures {
	var latest erasures
	for _, feeder := range s.graph.Feeders(node.Name) {
		if feeder.Kind == SourceNode && s.lake(feeder.Name).ErasedIn > 0 {
			latest = latest.with(feeder.Source.Name, s.lake(feeder.Name).ErasedIn)
		}
	}
	return latest
}

func (e erasures) with(source string, batch int64) erasures {
	with := erasures{}
	maps.Copy(with, e)
	with[source] = batch
	return with
}

// followed returns those that the node's rows have followed.
func (s *progress) followed(node *Node) erasures {
	switch built := s.state[node.Name].Built; {
	case node.Is(config.ViewMart):
		return s.followedByInputs(node)
	case node.Kind == MartNode && built != nil:
		return built.Follows
	}
	return s.latest(node)
}

func (s *progress) followedByInputs(node *Node) erasures {
	all := s.latest(node)
	for i := 0; i < len(node.Inputs) && len(all) > 0; i++ {
		input := s.graph.Node(node.Inputs[i])
		followed := s.followed(input)
		for source := range s.latest(input) {
			all[source] = min(all[source], followed[source])
		}
	}
	return all
}

// unfollowed names the sources whose last erasure the mart has yet to follow.
func (s *progress) unfollowed(node *Node) []string {
	latest, followed := s.latest(node), s.followed(node)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(latest)), func(source string) bool { return followed[source] >= latest[source] })
}

func (s *progress) awaitsErasure(node *Node) bool {
	return node.keepsRows() && len(s.unfollowed(node)) > 0
}

// follows returns the erasures that the table has followed once the build has succeeded. The earlier build may be nil.
func (s step) follows(earlier *Build) erasures {
	if !s.KeepsRows {
		return s.Erasures
	}
	if earlier == nil || earlier.differsFrom(s.Found) {
		return nil
	}
	var both erasures
	for source, batch := range s.Erasures {
		both = both.with(source, min(batch, earlier.Follows[source]))
	}
	return both
}

// planErasure returns the step that has the mart follow one source's erasures, if that is due. Only a later sweep repeats one that failed.
func (b *Builder) planErasure(ctx context.Context, s *progress, node *Node) (*step, error) {
	failed, due := s.state[node.Name].Unerased, s.unfollowed(node)
	if b.isRestored(s, node) {
		due = slices.Sorted(maps.Keys(s.latest(node)))
	}
	if !node.keepsRows() || len(due) == 0 || failed != nil && (failed.Step > b.opened || !failed.Transient && b.trigger < Sweep) {
		return nil, nil
	}
	delete(b.stamps, node.Name)
	source := b.config.Sources[due[0]]
	book := b.sources.book(source.Name)
	orders, err := book.Erasures(ctx)
	if err != nil {
		return nil, err
	}
	next := &step{Node: node.Name, Task: EraseTask, Table: node.Table, Attempt: Attempt{Erasures: erasures{source.Name: s.latest(node)[source.Name]}}}
	search, err := b.graph.Search(ctx, b.warehouse, node, source, orders)
	if next.Found = stampOf(search.Table); err != nil || !search.CanMatch() {
		return next, err
	}
	input, err := book.WriteInput(ctx, orders)
	search.URI = book.Copies.URI(input)
	next.Job = new(search.Delete())
	return next, err
}

// Search returns that for a source's erased rows in the table of a mart. It has no rules unless the mart keeps its rows and has a column
// that an order names. It then goes by the keys too, unless it reads other tables, whose keys may be the same.
func (g *Graph) Search(ctx context.Context, client warehouse.Client, node *Node, source *config.Source, orders erasure.Orders) (search erasure.Search, err error) {
	search.ID = node.Table
	if search.Table, err = client.Table(ctx, node.Table); search.Table == nil || search.Table.Type != bigquery.RegularTable || !node.keepsRows() {
		return search, err
	}
	columns, rules := schema.FromBigQuery(search.Table.Schema), orders.Set().Rules
	readsOthers := slices.ContainsFunc(g.Feeders(node.Name), func(feeder *Node) bool { return feeder.Source != source })
	rules = slices.DeleteFunc(rules, func(rule erasure.Order) bool {
		return !erasure.CanFind(columns, rule.Columns...) || readsOthers && !rule.NamesValues()
	})
	if slices.ContainsFunc(rules, erasure.Order.NamesValues) {
		search.Rules, search.DoubtsKeys = rules, !g.sharesKey(node, source)
	}
	return search, nil
}

// sharesKey reports whether the mart is upserted by the source's key, and no SQL on the way gives another column such a name.
func (g *Graph) sharesKey(node *Node, source *config.Source) bool {
	renames := func(upstream *Node) bool {
		return upstream.Query != nil && slices.ContainsFunc(source.Key, func(column string) bool {
			return regexp.MustCompile("(?i)\\bAS\\s+`?" + regexp.QuoteMeta(column) + `\b`).MatchString(upstream.Query.SQL())
		})
	}
	return len(source.Key) > 0 && slices.Equal(node.Mart.Key, source.Key) && !slices.ContainsFunc(g.Upstream(node.Name), renames)
}

func (b *Builder) finishErasure(ctx context.Context, open step, record *record) (jobs []warehouse.Result, err error) {
	var result warehouse.Result
	if open.Job != nil {
		if result, err = b.warehouse.Run(ctx, *open.Job); err != nil {
			return nil, err
		}
		jobs = append(jobs, result)
	}
	if open.At = b.now().UTC(); result.Error != nil {
		record.Unerased = failureOf(open, result, nil, record.Unerased)
		record.Unerased.Detail.Cause = "it still has erased rows, because " + record.Unerased.Detail.Cause
		record.Unerased.Message = record.Unerased.Detail.Error()
	} else {
		record.Built, record.Unerased = open.purged(*record.Built, result.Deleted), nil
	}
	return jobs, nil
}

// purged returns a mart's last build, once the step has deleted so many rows from its table.
func (s step) purged(built Build, deleted int64) *Build {
	if built.differsFrom(s.Found) {
		built.Follows = nil
	}
	if built.Left.Created != s.Found.Created && built.Rows != nil {
		built.Rows = &s.Found.Rows
	}
	built.Left = stamp{s.Found.Created, s.Found.Rows - deleted}
	for source, batch := range s.Erasures {
		built.Follows = built.Follows.with(source, batch)
	}
	if deleted > 0 {
		if built.Purge = (Purge{s.Step, s.At, deleted}); built.Rows != nil {
			built.Rows = new(*built.Rows - deleted)
		}
	}
	return &built
}
