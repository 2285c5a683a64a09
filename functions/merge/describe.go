package merge

import (
	"github.com/freshet-data/freshet/functions/merge/internal/mode"
	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
)

// This file answers questions about a source from its configuration alone.

// Deploying compares the columns of a lake table that was made under one configuration with another.
// If there are any obstacles, the source stops until it is rebuilt. config.Diff compares the other settings.
func Deploying(before, after *config.Source) (effects, obstacles []string) {
	// config.Diff reports a change of partitioning, so the table is given the new one.
	old := *before
	old.PartitionBy, old.PartitionGrain = after.PartitionBy, after.PartitionGrain
	columns := before.LakeColumns(nil)
	table := plan.CompareTable(after, after.LakeID, plan.Definition(&old, columns, nil), columns.Paths(), nil)
	for _, kept := range table.Kept {
		table.Changes = append(table.Changes, kept.String())
	}
	return table.Changes, table.Obstacles
}

// BatchCost is what one batch of a source reads.
type BatchCost struct {
	// Reads says so in words, and Grows says that it grows with the table.
	Reads string
	Grows bool
	// LeastBilled is what BigQuery bills at least, without error records. LeastForLookup is what a look-up adds, if the source needs any.
	LeastBilled, LeastForLookup int64
	// CopyReads is how often it reads its copies.
	CopyReads int64
}

// CostOf returns that of the source.
func CostOf(source *config.Source) BatchCost {
	m, cost := mode.Of(source), BatchCost{LeastBilled: plan.LeastBilled(source), CopyReads: plan.CopyReads(source)}
	switch m.Reach(source, ledger.State{}) {
	case plan.OwnPartitions:
		cost.Reads = "new files and their partitions"
	case plan.FoundPartitions:
		cost.Reads, cost.Grows, cost.LeastForLookup = "new files, all keys, and their partitions", true, plan.LeastForLookup(source)
		if source.IndexesKeys() {
			cost.Reads = "new files and their partitions; all keys unless " + source.RangedKey() + " grows"
		}
	case plan.NewRows:
		cost.Reads, cost.Grows = "new files; the whole table to replace one", m.WatchesDeletions()
	case plan.WholeTable:
		cost.Reads, cost.Grows = "new files and the whole table", true
	case plan.WholeSnapshot:
		cost.Reads = "the new snapshot"
		if source.KeepHistory {
			cost.Reads, cost.Grows = "the new snapshot, the last one and the history", true
		} else if source.Template().Branched() {
			cost.Reads = "the new snapshot, and the partitions of the one that it replaces"
		}
	}
	return cost
}
