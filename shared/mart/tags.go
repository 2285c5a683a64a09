package mart

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file keeps a mart's policy tags. No SQL statement can set one, so a table that has any is
// changed in place and never replaced, and its rows are never left in another table.

const hasPolicyTags finding.Code = "policy_tags"

func (p *planner) tagged() bool { return p.stored != nil && len(warehouse.TaggedColumns(p.stored)) > 0 }

func (p *planner) wouldLoseTags(because string, remedy finding.Remedy) error {
	return finding.Error{Code: hasPolicyTags, Remedy: remedy,
		Cause: fmt.Sprintf("%s would lose the policy tags of %s, because %s", p.node.Table, strings.Join(warehouse.TaggedColumns(p.stored), ", "), because)}
}

// cannotAlter refuses a change that takes a new table.
func (p *planner) cannotAlter(change string) error {
	return p.wouldLoseTags(change+" takes a new table", finding.Remedy{
		Text:  "undo the change, or create that table yourself, with the tags and any rows to keep, and run {other}",
		Other: finding.NewCommand("build", p.node.Name, "--take-over"),
	})
}

// checkRenamed refuses new columns while the query lacks a tagged one, whose values they may hold.
func (p *planner) checkRenamed(added schema.Schema) error {
	for _, tagged := range warehouse.TaggedColumns(p.stored) {
		if len(added) > 0 && p.wanted.Index(tagged) < 0 {
			names := strings.Join(added.Names(), ", ")
			return p.wouldLoseTags(fmt.Sprintf("the query no longer returns %s, and may have its values in %s", tagged, names), finding.Remedy{
				Text:  "with ALTER TABLE, rename that column or, if the values are others, add what is new; then run {other}",
				Other: finding.NewCommand("build", p.node.Name),
			})
		}
	}
	return nil
}

// dropLeftover removes what a swap left behind before the table got its tags.
func (p *planner) dropLeftover(ctx context.Context) error {
	staging := p.node.Mart.StagingID()
	leftover, err := p.warehouse.Table(ctx, staging)
	if leftover != nil {
		p.add("drop.sql", statement{Type: "TABLE", Table: staging.SQL()})
	}
	return err
}

// recluster reports whether an update of its clustering gives a tagged table the mart's layout, and plans that update.
func (p *planner) recluster() bool {
	if !p.tagged() || !p.samePartitioning() || len(p.node.Mart.ClusterBy) == 0 {
		return false
	}
	p.cluster = p.node.Mart.ClusterBy
	return true
}

// alterAndRefill is replaceTable for a tagged table. New columns go at the end.
func (p *planner) alterAndRefill(s statement) error {
	if !p.sameLayout() && !p.recluster() {
		return p.cannotAlter("this change of partition_by or cluster_by")
	}
	stored := schema.FromBigQuery(p.stored.Schema)
	var dropped []sqltext.Column
	for _, have := range sqltext.Columns(stored) {
		switch want, kept := p.wanted.Find(have.Name); {
		case kept && sqltext.Column(want).FullType() != have.FullType():
			return p.cannotAlter("the new type of " + have.Name)
		case kept:
		case slices.Contains(warehouse.TaggedColumns(p.stored), have.Name): // Its values may be back under another name.
			return p.wouldLoseTags("the query no longer returns "+have.Name, finding.Remedy{
				Text: "rename or drop that column with ALTER TABLE, and run {other}", Other: finding.NewCommand("build", p.node.Name),
			})
		case slices.ContainsFunc(warehouse.ClusterColumns(p.stored), func(name string) bool { return strings.EqualFold(name, have.Name) }):
			return p.cannotAlter("dropping the cluster column " + have.Name)
		default:
			dropped = append(dropped, have)
		}
	}
	if all := p.addColumns(stored); len(all) > len(stored) || len(dropped) > 0 || p.storedKind() != p.node.Mart.Kind {
		p.days = nil
	}
	p.refill(s)
	if len(dropped) > 0 {
		p.add("drop_columns.sql", statement{Table: s.Table, Columns: dropped})
	}
	p.describeTable(s)
	return nil
}
