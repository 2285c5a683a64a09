package page

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// activity is what Merge has done lately, newest first, and what it has set aside.
type activity struct {
	Merges []merge
	// Open are the open error records, by source.
	Open map[string]*rejections
	Err  error
}

type merge struct {
	warehouse.Result
	Source   string
	Time     time.Time
	Files    int64
	Rejected int64
}

// shown is the length of each list, and how many of each source's batches are read for them.
const shown = 12

// readActivity reads the batch logs and the ledger. The error tables would cost a query, and show rows that a page passed around should not.
func readActivity(ctx context.Context, env *cloud.Env) activity {
	sources := env.Config.SourceList()
	all := activity{Open: map[string]*rejections{}}
	for _, one := range parallel.Map(parallel.Calls, sources, func(source *config.Source) activity {
		return readSource(ctx, ledger.Open(env, source.Name), source)
	}) {
		all.Merges, all.Err = append(all.Merges, one.Merges...), cmp.Or(all.Err, one.Err)
		maps.Copy(all.Open, one.Open)
	}
	slices.SortStableFunc(all.Merges, func(a, b merge) int { return b.Time.Compare(a.Time) })
	all.Merges = all.Merges[:min(len(all.Merges), shown)]
	return all
}

func readSource(ctx context.Context, book ledger.Book, source *config.Source) (found activity) {
	head, err := book.Log.Head(ctx)
	if err != nil {
		return activity{Err: err}
	}
	outcomes, err := book.Log.Outcomes(ctx, head.Number-shown+1, head.Number)
	for _, outcome := range outcomes {
		if outcome.Kind == ledger.MergeBatch {
			found.Merges = append(found.Merges, merge{outcome.Totals(), source.Name, outcome.Time, int64(outcome.Files), outcome.Rejected})
		}
	}
	if state := ledger.StateOf(head); state.OpenErrors > 0 {
		open, listErr := readRejections(ctx, book, source, state)
		found.Open, err = map[string]*rejections{source.Name: open}, cmp.Or(err, listErr)
	}
	found.Err = err
	return found
}
