package page

import (
	"cmp"
	"context"
	"slices"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/parallel"
)

// activity is what Merge has done lately.
type activity struct {
	// Batches has the newest first.
	Batches []batch
	// Removals are by source.
	Removals map[string]removals
	Err      error
}

// removals are what people have taken out of a source's tables. They stay on the page after their batches have left it.
type removals struct {
	// Retracted has the orders in force, newest first.
	Retracted []ledger.Retraction
	// Erasure is the last batch that erased values, if any has.
	Erasure *batch
}

// Any reports whether there is something to show.
func (r removals) Any() bool { return len(r.Retracted) > 0 || r.Erasure != nil }

// Listed are the newest retractions.
func (r removals) Listed() []ledger.Retraction {
	return r.Retracted[:min(len(r.Retracted), shownRetractions)]
}

// Unlisted counts the others.
func (r removals) Unlisted() int { return len(r.Retracted) - len(r.Listed()) }

const (
	// shown is the length of each list, and how many of each source's batches are read for them.
	shown            = 12
	shownRetractions = 4
)

func readActivity(ctx context.Context, env *cloud.Env) activity {
	type ofSource struct {
		batches  []batch
		removals removals
		err      error
	}
	sources := env.Config.SourceList()
	all := activity{Removals: map[string]removals{}}
	for i, one := range parallel.Map(parallel.Calls, sources, func(source *config.Source) (one ofSource) {
		one.batches, one.removals, one.err = readSource(ctx, ledger.Open(env, source.Name), source.Name)
		return one
	}) {
		all.Batches, all.Removals[sources[i].Name], all.Err = append(all.Batches, one.batches...), one.removals, cmp.Or(all.Err, one.err)
	}
	slices.SortStableFunc(all.Batches, func(a, b batch) int { return b.Time.Compare(a.Time) })
	all.Batches = all.Batches[:min(len(all.Batches), shown)]
	all.Err = cmp.Or(all.Err, parallel.Each(ctx, all.Batches, func(ctx context.Context, i int, b batch) error {
		return all.Batches[i].countRetracted(ctx, ledger.Open(env, b.Source), all.Removals[b.Source].Retracted)
	}))
	return all
}

// readSource returns the batches newest first.
func readSource(ctx context.Context, book ledger.Book, source string) (batches []batch, removed removals, err error) {
	head, err := book.Log.Head(ctx)
	if err != nil {
		return nil, removed, err
	}
	outcomes, err := book.Log.Outcomes(ctx, head.Number-shown, head.Number)
	for i, outcome := range slices.Backward(outcomes) {
		b := batch{Outcome: outcome, Source: source}
		if i > 0 {
			b.heldBefore = outcomes[i-1].State.Holds.List
		}
		if (i > 0 || outcome.Number == 1) && b.isWorthShowing() { // The oldest is read only for its holds.
			batches = append(batches, b)
		}
	}
	if err != nil {
		return batches, removed, err
	}
	state := ledger.StateOf(head)
	if state.ErasedIn > 0 {
		outcome, err := book.Log.Outcome(ctx, state.ErasedIn)
		if err != nil {
			return batches, removed, err
		}
		removed.Erasure = &batch{Outcome: outcome, Source: source}
	}
	orders, err := book.Retractions(ctx)
	for _, order := range slices.Backward(orders.Orders) {
		if !order.Undone {
			removed.Retracted = append(removed.Retracted, order)
		}
	}
	return batches, removed, err
}

// countRetracted looks for the batch's files among the orders. Only its entry in the log names them, and that can be large.
func (b *batch) countRetracted(ctx context.Context, book ledger.Book, orders []ledger.Retraction) error {
	retracted := map[string]bool{}
	for _, order := range orders {
		if !order.At.Before(b.Time) {
			retracted[order.Object.ID()] = true
		}
	}
	if len(retracted) == 0 || b.Kind == ledger.RetractBatch {
		return nil
	}
	entry, err := book.Log.Entry(ctx, b.Number)
	for _, file := range entry.Files {
		if retracted[file.ID()] {
			b.retracted++
		}
	}
	return err
}
