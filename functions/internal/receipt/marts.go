package receipt

import (
	"cmp"
	"context"
	"slices"

	"github.com/freshet-data/freshet/functions/internal/watching"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/erasure"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/mart"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Mart is one that reads the source, however indirectly.
type Mart struct {
	Name   string          `json:"name"`
	Table  string          `json:"table"`
	Kind   config.MartKind `json:"kind"`
	Result Result          `json:"result"`
	// Rows counts those that are deleted from it, and Reason says why it is behind.
	Rows   int64  `json:"rows,omitempty"`
	Reason string `json:"reason,omitempty"`
	// MayKeepVersions says that it keeps the rows of a key if none of them has had the value there.
	MayKeepVersions bool `json:"may_keep_versions,omitempty"`

	id     schema.TableID
	billed int64
	search erasure.Search
}

// Result is what an erasure does to a mart.
type Result string

// The results.
const (
	Built       Result = "built_again"
	Erased      Result = "erased"
	LacksColumn Result = "lacks_column" // It keeps its own rows, and nothing in it tells whose they are.
	ReadsFiles  Result = "reads_files"
	Behind      Result = "behind"
)

// martsOf lists those that have a table, with what is meant to become of each.
func martsOf(ctx context.Context, env *cloud.Env, source *config.Source, orders erasure.Orders) ([]Mart, error) {
	graph, marts := mart.NewGraph(env.Config), []Mart{}
	for _, node := range graph.Marts() {
		feeders := graph.Feeders(node.Name)
		readsFiles := slices.ContainsFunc(feeders, func(n *mart.Node) bool { return n.Table == source.SourceID })
		if !readsFiles && (node.Is(config.ViewMart) || !slices.ContainsFunc(feeders, func(n *mart.Node) bool { return n.Source == source })) {
			continue
		}
		search, err := graph.Search(ctx, warehouse.New(env), node, source, orders)
		if err != nil {
			return nil, err
		}
		m := Mart{Name: node.Name, Table: node.Table.String(), Kind: node.Mart.Kind, Result: Erased, id: node.Table, search: search}
		if readsFiles {
			m.Result = ReadsFiles
		} else if node.Mart.Kind.HoldsResult() {
			m.Result = Built
		} else if len(search.Rules) == 0 {
			m.Result = LacksColumn
		} else if !slices.Equal(source.Key, orders.List[0].Columns) && len(source.Key) > 0 {
			m.MayKeepVersions = search.DoubtsKeys || !slices.ContainsFunc(search.Rules, func(rule erasure.Order) bool { return !rule.NamesValues() })
		}
		if search.Table != nil || node.Is(config.ScriptMart) {
			marts = append(marts, m)
		}
	}
	return marts, nil
}

// ForeseeMarts counts what the orders would delete from the marts.
func ForeseeMarts(ctx context.Context, env *cloud.Env, source *config.Source, orders erasure.Orders) ([]Mart, error) {
	marts, err := martsOf(ctx, env, source, orders)
	if err != nil || !slices.ContainsFunc(marts, func(m Mart) bool { return m.search.CanMatch() }) {
		return marts, err
	}
	book := ledger.Open(env, source.Name)
	input, err := book.WriteInput(ctx, orders)
	for i := 0; i < len(marts) && err == nil; i++ {
		if m := &marts[i]; m.search.CanMatch() {
			m.search.URI = book.Copies.URI(input)
			err = m.count(ctx, warehouse.New(env))
		}
	}
	return marts, cloud.First(err, book.DeleteCopies(ctx, input))
}

func (m *Mart) count(ctx context.Context, client warehouse.Client) error {
	job := m.search.Find(nil)
	job.Subject = m.Name
	matches, cost, err := warehouse.RowsAndCost[erasure.Match](ctx, client, job)
	for _, match := range matches {
		m.Rows += match.Count
	}
	m.billed = 2*cost.BytesBilled + m.search.Table.NumBytes // The statement reads the same, and may rewrite all of it.
	return err
}

// ReadMarts says what has become of the marts since a step. The commands that it suggests get the flags.
func ReadMarts(ctx context.Context, env *cloud.Env, source *config.Source, orders erasure.Orders, lastStep int64, flags finding.Flags) ([]Mart, error) {
	marts, err := martsOf(ctx, env, source, orders)
	if err != nil || len(marts) == 0 {
		return marts, err
	}
	status, err := mart.ReadStatus(ctx, env)
	if err != nil {
		return nil, err
	}
	builds, err := mart.OpenBuilds(env).Between(ctx, lastStep+1, status.Position)
	report := watching.NewMartReport(status, lastStep, status.Graph.Nodes, flags)
	for i := range marts {
		m := &marts[i]
		for _, build := range builds {
			if build.Mart == m.Name && build.IsPurged() {
				m.Rows += build.Purge.Rows
			}
		}
		if slices.ContainsFunc(status.Marts, func(s mart.MartStatus) bool { return s.Name == m.Name && slices.Contains(s.Unerased, source.Name) }) {
			m.Result, m.Reason = Behind, "it has not been built since"
			if at := slices.IndexFunc(report.Marts, func(built watching.BuiltMart) bool { return built.Name == m.Name }); at >= 0 {
				m.Reason = cmp.Or(report.Marts[at].Reason, m.Reason)
			}
		}
	}
	return marts, err
}
