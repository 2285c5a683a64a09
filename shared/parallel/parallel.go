// Package parallel runs loops on several goroutines.
package parallel

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// How many items are worked on at once.
const (
	// Calls suits small requests, which mostly wait.
	Calls = 16
	// Files suits work that reads whole files, and so takes CPU and memory.
	Files = 4
)

// Each makes a small call for each item. The first error cancels the other calls, and is returned.
func Each[T any](ctx context.Context, items []T, call func(ctx context.Context, i int, item T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Calls)
	for i, item := range items {
		group.Go(func() error { return call(ctx, i, item) })
	}
	return group.Wait()
}

// Map returns the result of work on each item, in the items' order. One item's failure stops no other.
func Map[T, Result any](limit int, items []T, work func(T) Result) []Result {
	results := make([]Result, len(items))
	var group errgroup.Group
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error {
			results[i] = work(item)
			return nil
		})
	}
	_ = group.Wait() // No goroutine returns an error.
	return results
}
