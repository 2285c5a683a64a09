package page

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// activity is what Merge has done lately, newest first.
type activity struct {
	Merges     []merge
	Rejections []rejection
	Err        error
}

type merge struct {
	warehouse.Result
	Source   string
	Time     time.Time
	Files    int64
	Rejected int64
}

type rejection struct {
	ledger.Trouble //nolint:staticcheck // The field has been released under this name.
	Source         string
}

// shown is the length of each list, and how many of each source's batches are read for them.
const shown = 12

// readActivity reads the batch logs. The error tables would cost a query, and show rows that a page passed around should not.
func readActivity(ctx context.Context, env *cloud.Env) activity {
	sources := env.Config.SourceList()
	each := make([]activity, len(sources))
	var all activity
	_ = parallel.Each(ctx, sources, func(ctx context.Context, i int, source *config.Source) error { // Each keeps its own error.
		each[i] = readSource(ctx, ledger.Open(env, source.Name), source.Name)
		return nil
	})
	for _, one := range each {
		all = activity{append(all.Merges, one.Merges...), append(all.Rejections, one.Rejections...), cmp.Or(all.Err, one.Err)}
	}
	slices.SortStableFunc(all.Merges, func(a, b merge) int { return b.Time.Compare(a.Time) })
	slices.SortStableFunc(all.Rejections, func(a, b rejection) int { return b.At.Compare(a.At) })
	all.Merges, all.Rejections = all.Merges[:min(len(all.Merges), shown)], all.Rejections[:min(len(all.Rejections), shown)]
	return all
}

func readSource(ctx context.Context, book ledger.Book, name string) (found activity) {
	head, err := book.Log.Head(ctx)
	if err != nil {
		return activity{Err: err}
	}
	var outcomes []ledger.Outcome
	outcomes, found.Err = book.Log.Outcomes(ctx, head.Number-shown+1, head.Number)
	reject := func(problem ledger.Problem) {
		if r := (rejection{problem, name}); !slices.Contains(found.Rejections, r) {
			found.Rejections = append(found.Rejections, r)
		}
	}
	for _, outcome := range outcomes {
		if outcome.Kind == ledger.MergeBatch {
			found.Merges = append(found.Merges, merge{outcome.Totals(), name, outcome.Time, int64(outcome.Files), outcome.Rejected})
		}
		for _, problem := range outcome.Troubles {
			reject(problem)
		}
	}
	// An error that is still open is shown however many clean batches have followed it.
	if state := ledger.StateOf(head); len(found.Rejections) == 0 {
		if state.OpenErrors > state.OpenRefusals {
			reject(state.LastError)
		}
		if state.OpenRefusals > 0 {
			reject(state.LastRefusal)
		}
	}
	return found
}
