package store_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/sandbox/storetest"
	"github.com/freshet-data/freshet/shared/store"
)

const pipeline = "sources: {s: {key: id, columns: [{name: id, type: INT64}]}}"

var must = storetest.Must

func TestConcurrentUpdatesAreAllApplied(t *testing.T) {
	root := store.Root(storetest.Start(t, pipeline))
	must(t, parallel.Each(t.Context(), make([]int, 12), func(ctx context.Context, _, _ int) error {
		_, err := store.Update(ctx, root, "n", func(n *int) bool { *n++; return true })
		return err
	}))
	if n, _, err := store.Read[int](t.Context(), root, "n"); n != 12 || err != nil {
		t.Errorf("got %d, error %v", n, err)
	}
}

func TestALogKeepsTheFirstEntryAndTheFirstOutcome(t *testing.T) {
	ctx, log := t.Context(), store.Log[string, string]{Folder: store.Root(storetest.Start(t, pipeline))}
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
	ctx, root := t.Context(), store.Root(storetest.Start(t, pipeline))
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

// A draft must answer as the bucket does, so the same random changes go to both.
func TestADraftBehavesAsTheBucketAndLeavesItAlone(t *testing.T) {
	ctx, root, random := t.Context(), store.Root(storetest.Start(t, pipeline)), rand.New(rand.NewPCG(1, 2))
	model, base := root.In("model"), root.In("base")
	change := func(folders ...store.Folder) {
		name, value, action := fmt.Sprint(random.IntN(8)), random.Int(), random.IntN(4)
		for _, folder := range folders {
			_, generation, err := store.Read[int](ctx, folder, name)
			must(t, err)
			switch action {
			case 0:
				err = folder.Delete(ctx, name, generation)
			case 1: // It succeeds only if there is no such document.
				_, err = store.Write(ctx, folder, name, value, 0)
			default:
				_, err = store.Write(ctx, folder, name, value, generation)
			}
			must(t, err)
		}
	}
	contents := func(folder store.Folder, q store.Query) (all []string) {
		entries, err := folder.List(ctx, q)
		must(t, err)
		for _, entry := range entries {
			value, _, err := store.Read[int](ctx, folder, entry.Name)
			must(t, err)
			all = append(all, fmt.Sprint(entry.Name, "=", value))
		}
		return all
	}
	for range 10 {
		change(model, base)
	}
	draft, before := base.Draft(), contents(base, store.Query{})
	for range 60 {
		change(model, draft)
		q := store.Query{From: fmt.Sprint(random.IntN(4)), Before: fmt.Sprint(4 + random.IntN(5)), Limit: random.IntN(4)}
		if got, want := contents(draft, q), contents(model, q); !slices.Equal(got, want) {
			t.Fatalf("%+v gives %q, want %q", q, got, want)
		}
	}
	if after := contents(base, store.Query{}); len(before) == 0 || !slices.Equal(after, before) || len(contents(base.Blank(), store.Query{})) > 0 {
		t.Errorf("the bucket had %q and has %q", before, after)
	}
}
