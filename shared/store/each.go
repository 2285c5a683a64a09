package store

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// Each runs storage calls for the items, several at a time, and stops at the first error.
func Each[T any](ctx context.Context, items []T, call func(ctx context.Context, i int, item T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i, item := range items {
		group.Go(func() error { return call(ctx, i, item) })
	}
	return group.Wait()
}
