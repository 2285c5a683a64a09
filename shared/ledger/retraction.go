package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/erasure"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/store"
)

// Retractions are the orders to take files back. They are kept apart from the epochs, so that a
// rebuilt or restored table obeys them too. Merge carries out those past State.Retractions.
type Retractions struct {
	// Revision rises with each command.
	Revision int64        `json:"revision"`
	Orders   []Retraction `json:"orders"`
}

// Retraction is the last order about one generation.
type Retraction struct {
	Object   landing.Object `json:"object"`
	Undone   bool           `json:"undone,omitempty"`
	Revision int64          `json:"revision"`
	At       time.Time      `json:"at"`
}

// InForce reports whether the generation is retracted.
func (r Retractions) InForce(object landing.Object) bool {
	return slices.ContainsFunc(r.Orders, func(order Retraction) bool {
		return !order.Undone && order.Object.Generation == object.Generation && order.Object.Name == object.Name
	})
}

// Since returns the orders after a revision.
func (r Retractions) Since(revision int64) []Retraction {
	return slices.DeleteFunc(slices.Clone(r.Orders), func(order Retraction) bool { return order.Revision <= revision })
}

const retractionsName = "retractions.json"

// Retractions reads the orders.
func (b Book) Retractions(ctx context.Context) (Retractions, error) {
	retractions, _, err := store.Read[Retractions](ctx, b.orders, retractionsName)
	return retractions, err
}

// OrderedRemovalAfter reports whether a retraction or an erasure may have been carried out after a time. That can take a while to follow its order.
func (b Book) OrderedRemovalAfter(ctx context.Context, t time.Time) (bool, error) {
	retractions, err := b.Retractions(ctx)
	erasures, unread := b.Erasures(ctx)
	since := t.Add(-time.Hour)
	return slices.ContainsFunc(retractions.Orders, func(order Retraction) bool { return order.At.After(since) }) ||
		slices.ContainsFunc(erasures.List, func(order erasure.Order) bool { return order.At.After(since) }), cloud.First(err, unread)
}

// With returns the orders after one more command, which retracts the generations or undoes that.
func (r Retractions) With(objects []landing.Object, undo bool, now time.Time) Retractions {
	r.Revision++
	named := map[string]bool{}
	var added []Retraction
	for _, object := range objects {
		if !named[object.ID()] {
			named[object.ID()], added = true, append(added, Retraction{object, undo, r.Revision, now.UTC()})
		}
	}
	r.Orders = append(slices.DeleteFunc(slices.Clone(r.Orders), func(order Retraction) bool { return named[order.Object.ID()] }), added...)
	return r
}

// Order stores such a command in one write.
func (b Book) Order(ctx context.Context, objects []landing.Object, undo bool, now time.Time) error {
	_, err := store.Update(ctx, b.orders, retractionsName, func(r *Retractions) bool {
		*r = r.With(objects, undo, now)
		return true
	})
	return err
}

// SetRetractions replaces the orders. It is for the book of a trial.
func (b Book) SetRetractions(ctx context.Context, orders Retractions) error {
	return store.Put(ctx, b.orders, retractionsName, orders)
}
