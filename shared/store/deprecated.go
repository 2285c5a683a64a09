package store

import (
	"context"

	"github.com/freshet-data/freshet/shared/parallel"
)

// Settle records an entry's outcome.
//
// Deprecated: use [Log.Commit].
func (l Log[Entry, Outcome]) Settle(ctx context.Context, number int64, outcome Outcome) (Outcome, bool, error) {
	return l.Commit(ctx, number, outcome)
}

// Each makes a call for each item, several at a time.
//
// Deprecated: use [parallel.Each].
func Each[T any](ctx context.Context, items []T, call func(ctx context.Context, i int, item T) error) error {
	return parallel.Each(ctx, items, call)
}
