package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/parallel"
)

// Answer reads what a question asks for into the facts.
func (e *Engine) Answer(ctx context.Context, f *plan.Facts, question plan.Step) (err error) {
	switch q := question.(type) {
	case plan.ListPending:
		f.Pending, err = e.listPending(ctx)
		f.Call.Backlog = cmp.Or(f.Call.Backlog, f.Pending)
	case plan.ReadMarkers:
		err = e.readMarkers(ctx, f, q.Keys)
	case plan.ReadTable:
		f.Tables[q.ID], err = e.world.table(ctx, q.ID)
	case plan.ReadShards:
		err = e.readShards(ctx, f, q.Names)
	case plan.ListShards:
		var tallies map[string]ledger.Tally
		tallies, err = e.Book.Ledger(f.State().Epoch).Tallies(ctx, q.First, q.Last)
		f.ShardNames[q] = q.Among(tallies)
	case plan.ListDays:
		var listings landing.Listings
		listings, _, err = e.Landing.Since(ctx, e.Source, q.First, q.Last, 0)
		f.Listing = new(listings.All())
	case plan.CompareBucket:
		f.Listing, f.Difference = new(landing.Listing), new(ledger.Difference)
		if *f.Listing, err = e.ListAll(ctx); err == nil {
			*f.Difference, err = e.Book.Ledger(f.State().Epoch).Compare(ctx, f.Listing.With(landing.Admitted), true)
		}
	case plan.FindCompleters:
		f.Completion = new(landing.Completion)
		*f.Completion, err = e.Landing.Completion(ctx, e.Source, q.Names...)
	case plan.ListFolders:
		err = e.listFolders(ctx, f, q.Folders)
	case plan.ReadDismissals:
		err = answerEach(ctx, q.Files, f.Dismissals, landing.Object.ID, e.Book.Dismissal)
	case plan.ListHeld:
		f.OnHold = new([]ledger.Waiting)
		*f.OnHold, err = e.Book.Held(ctx)
	case plan.ReadAnswers:
		f.Answers = new(ledger.Answers)
		*f.Answers, err = e.Book.Answers(ctx)
	case plan.ReadPages:
		err = answerEach(ctx, q.Names, f.Pages, itself, e.Book.Page)
	case plan.ReadKeyIndex:
		f.KeyIndex = new(ledger.KeyIndex)
		*f.KeyIndex, err = e.Book.KeyIndex(ctx)
	case plan.FindLive:
		err = answerEach(ctx, q.Names, f.Live, itself, func(ctx context.Context, name string) (int64, error) {
			object, _, err := e.Landing.Stat(ctx, name, 0)
			return object.Generation, err
		})
	default:
		panic(fmt.Sprintf("%T is no question", question))
	}
	return err
}

// answerEach makes a small call for each item, and files the answers by key.
func answerEach[Item, Answer any](ctx context.Context, items []Item, answers map[string]Answer, key func(Item) string, ask func(context.Context, Item) (Answer, error)) error {
	found := make([]Answer, len(items))
	err := parallel.Each(ctx, items, func(ctx context.Context, i int, item Item) (err error) {
		found[i], err = ask(ctx, item)
		return err
	})
	for i, item := range items {
		answers[key(item)] = found[i]
	}
	return err
}

func itself(key string) string { return key }

// ListAll lists all of the source's objects.
func (e *Engine) ListAll(ctx context.Context) (landing.Listing, error) {
	return e.Landing.List(ctx, e.Source, landing.Span{}, 0)
}

func (e *Engine) listPending(ctx context.Context) (pending *plan.Pending, err error) {
	pending = new(plan.Pending)
	if pending.Waiting, err = e.Book.Waiting(ctx); err != nil {
		return nil, err
	}
	if pending.Added, err = e.Book.Added(ctx); err != nil {
		return nil, err
	}
	if pending.Erasures, err = e.Book.Erasures(ctx); err != nil {
		return nil, err
	}
	pending.Orders, err = e.Book.Retractions(ctx)
	return pending, err
}

func (e *Engine) readMarkers(ctx context.Context, f *plan.Facts, keys []string) error {
	return answerEach(ctx, keys, f.Markers, itself, func(ctx context.Context, key string) (*ledger.Marker, error) {
		if marker, found, err := e.Book.Marked(ctx, key); found || err != nil {
			return &marker, err
		}
		return nil, nil
	})
}

func (e *Engine) readShards(ctx context.Context, f *plan.Facts, names []string) error {
	shards, err := e.Book.Ledger(f.State().Epoch).Read(ctx, names...)
	maps.Copy(f.Shards, shards)
	if lake, isOther := e.world.lakeLedger(f.State()); isOther && err == nil {
		shards, err = lake.Read(ctx, names...)
		maps.Copy(f.LakeShards, shards)
	}
	return err
}

func (e *Engine) listFolders(ctx context.Context, f *plan.Facts, folders []plan.Folder) error {
	return answerEach(ctx, folders, f.Folders, plan.Folder.Key, func(ctx context.Context, folder plan.Folder) (*landing.Listing, error) {
		listing, err := e.Landing.List(ctx, e.Source, landing.Under(folder.Prefix), 0)
		if err != nil {
			return nil, err
		}
		if _, stands, err := e.Landing.Stat(ctx, folder.Completer.Name, folder.Completer.Generation); err != nil || !stands {
			return nil, err
		}
		return &listing, nil
	})
}

// Learn answers what a command needs before it can speak of the tables: Pending, and the table that batches fill.
func (e *Engine) Learn(ctx context.Context, f *plan.Facts) error {
	err := e.Answer(ctx, f, plan.ListPending{})
	if question := f.NeedTable(f.State().Target(e.Source)); question != nil && err == nil {
		err = e.Answer(ctx, f, question)
	}
	return err
}
