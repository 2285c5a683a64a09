package mart

import (
	"context"
	"slices"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/store"
)

// This file finds the days that a task must read, from the logs of what has happened since it last ran.
// Throughout, nil stands for all days.

const (
	// maxDays keeps a partial build far from the 4,000 partitions that a job may write.
	maxDays = 2000
	// maxBuilds bounds the builds of another mart that are traced back.
	maxBuilds = 500
)

// ChangesByDay reports whether a routine change to the node's table is known to lie in some of its partitions.
func (n *Node) ChangesByDay() bool {
	switch n.Kind {
	case SourceNode:
		return n.Source.PartitionBy != "" && n.Source.Mode.Promise().Replaces != config.ByDay
	case MartNode:
		return len(n.Filtered) > 0 || n.Mart.Kind == config.SnapshotMart && partitionColumn(n.Mart) == extractDate.Name
	}
	return false
}

// changes reads the logs of the sources and the marts.
type changes struct {
	*progress
	sources sources
	log     store.Log[step, outcome]
}

// toBuild returns the days that a build of the mart writes, if its table is as the last one left it.
func (c changes) toBuild(ctx context.Context, node *Node, now Attempt) (*schema.Partitions, error) {
	record := c.state[node.Name]
	switch built := record.Built; {
	// A whole build that failed may have got as far as replacing the table.
	case !node.ChangesByDay(), built == nil, built.Recipe != now.Recipe, record.Failure != nil && !record.Failure.Partial:
		return nil, nil
	case node.Mart.Kind == config.SnapshotMart:
		return &schema.Partitions{Starts: []civil.Date{now.Day}}, nil
	case built.expired(c.now):
		return nil, nil
	}
	var days schema.Partitions
	for _, name := range node.Inputs {
		was := record.Built.Inputs[name]
		if was == now.Inputs[name] {
			continue
		} else if !slices.Contains(node.Filtered, name) {
			return nil, nil
		}
		extent, err := c.since(ctx, c.graph.Node(name), was)
		if extent == nil || extent.Moves {
			return nil, err
		}
		days = days.Union(extent.Partitions)
	}
	if days.Len() > maxDays {
		return nil, nil
	}
	return &days, nil
}

// toCheck returns the days that rows have entered since the node was last checked.
func (c changes) toCheck(ctx context.Context, node *Node, now Attempt) (*schema.Partitions, error) {
	checked := c.state[node.Name].Checked
	if checked == nil || checked.Recipe != now.Recipe || !slices.ContainsFunc(node.Checks, func(check Check) bool { return check.ByDay(node) }) {
		return nil, nil
	}
	extent, err := c.since(ctx, node, checked.Inputs[node.Name])
	if extent == nil {
		return nil, err
	}
	return &extent.Partitions, nil
}

// since returns the extent, in days, of the changes to a table since one of its versions.
func (c changes) since(ctx context.Context, node *Node, was version) (*ledger.Extent, error) {
	now := c.version(node.Name)
	if !node.ChangesByDay() || was.Mark != now.Mark {
		return nil, nil
	} else if node.Kind == MartNode {
		return c.builtBetween(ctx, was.Number, now.Number)
	}
	extent, err := c.sources.book(node.Source.Name).ChangedBetween(ctx, was.Number, now.Number, node.Source.Shape)
	if extent == nil {
		return nil, err
	}
	var days []civil.Date
	for _, start := range extent.Partitions.Starts {
		for day := start; day.Before(node.Source.PartitionGrain.Next(start)); day = day.AddDays(1) {
			days = append(days, day)
		}
	}
	extent.Partitions.Starts = days
	return extent, nil
}

// builtBetween follows one mart's good builds back, from a step to an earlier one.
func (c changes) builtBetween(ctx context.Context, after, through int64) (*ledger.Extent, error) {
	extent := &ledger.Extent{}
	for builds := 0; through != after; builds++ {
		if through < after || builds == maxBuilds {
			return nil, nil
		}
		found, err := c.log.Outcome(ctx, through)
		if found.Days == nil {
			return nil, err
		}
		extent.Partitions, through = extent.Partitions.Union(*found.Days), found.Previous
	}
	return extent, nil
}
