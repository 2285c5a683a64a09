package store_test

import (
	"context"
	"errors"
	"testing"

	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/sandbox/sandboxtest"
	"github.com/freshet-data/freshet/shared/store"
)

const pipeline = "sources: {s: {key: id, columns: [{name: id, type: INT64}]}}"

var must = sandboxtest.Must

func TestConcurrentUpdatesAreAllApplied(t *testing.T) {
	root := store.Root(sandboxtest.Start(t, pipeline))
	must(t, parallel.Each(t.Context(), make([]int, 12), func(ctx context.Context, _, _ int) error {
		_, err := store.Update(ctx, root, "n", func(n *int) bool { *n++; return true })
		return err
	}))
	if n, _, err := store.Read[int](t.Context(), root, "n"); n != 12 || err != nil {
		t.Errorf("got %d, error %v", n, err)
	}
}

func TestALogKeepsTheFirstEntryAndTheFirstOutcome(t *testing.T) {
	ctx, log := t.Context(), store.Log[string, string]{Folder: store.Root(sandboxtest.Start(t, pipeline))}
	for number := int64(1); number <= 11; number++ { // Past 9, so that the order is not that of digits.
		must(t, errors.Join(log.Append(ctx, number, "first"), log.Append(ctx, number, "second")))
		if head, err := log.Head(ctx); err != nil || head.Number != number || head.Open == nil || *head.Open != "first" {
			t.Fatalf("open head %+v, error %v", head, err)
		}
		for i, offered := range []string{"done", "late"} {
			if outcome, first, err := log.Commit(ctx, number, offered); err != nil || outcome != "done" || first != (i == 0) {
				t.Fatalf("%s: %s, %v, %v", offered, outcome, first, err)
			}
		}
		if head, err := log.Head(ctx); err != nil || head != (store.Head[string, string]{Number: number, Last: "done"}) {
			t.Fatalf("committed head %+v, error %v", head, err)
		}
	}
}

func TestDeleteSparesANewerGeneration(t *testing.T) {
	ctx, root := t.Context(), store.Root(sandboxtest.Start(t, pipeline))
	_, err := store.Write(ctx, root, "n", 1, 0)
	must(t, err)
	_, old, err := store.Read[int](ctx, root, "n")
	must(t, err)
	_, err = store.Write(ctx, root, "n", 2, old)
	must(t, errors.Join(err, root.Delete(ctx, "n", old)))
	if n, _, err := store.Read[int](ctx, root, "n"); n != 2 || err != nil {
		t.Errorf("got %d, error %v", n, err)
	}
}
