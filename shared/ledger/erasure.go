package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/erasure"
	"github.com/freshet-data/freshet/shared/store"
)

// The orders to erase are kept apart from the epochs, so that a rebuilt or restored table obeys them too.
const erasuresName = "erasures.json"

// Erasures reads the orders. Merge carries out those past State.Erasures.
func (b Book) Erasures(ctx context.Context) (erasure.Orders, error) {
	orders, _, err := store.Read[erasure.Orders](ctx, b.orders, erasuresName)
	return orders, err
}

// Erase stores more orders in one write, and returns all.
func (b Book) Erase(ctx context.Context, more erasure.Orders) (erasure.Orders, error) {
	orders, err := store.Update(ctx, b.orders, erasuresName, func(stored *erasure.Orders) bool {
		before := stored.Revision()
		if before == 0 || stored.Secret == more.Secret {
			*stored = erasure.Orders{Secret: more.Secret, List: stored.List}.With(more.List...)
		}
		return stored.Revision() > before
	})
	if err == nil && orders.Secret != more.Secret {
		err = errors.New("another erasure was ordered at the same moment, so this one was not; run it again")
	}
	return orders, err
}

// ErasedKeys returns the orders for the keys that have had an erased row in the batch's files.
func (b Batch) ErasedKeys(source *config.Source) (orders []erasure.Order) {
	for _, file := range b.Files {
		if file.Fate == Merged && len(file.ErasedKeys) > 0 {
			if orders == nil {
				orders = []erasure.Order{{At: b.Time, Columns: source.Inputs(source.Key), Region: file.ErasedIn}}
			}
			orders[0].Hashes, orders[0].Region = append(orders[0].Hashes, file.ErasedKeys...), orders[0].Region.Union(file.ErasedIn)
		}
	}
	return orders
}

const inputPrefix = "erasure-"

// WriteInput stores the orders as a job reads them, among the copies, and returns that copy's name. A sweep deletes it a day later.
func (b Book) WriteInput(ctx context.Context, orders erasure.Orders) (string, error) {
	name := inputPrefix + rand.Text()[:10] + ".ndjson"
	return name, store.WriteRows(ctx, b.Copies, name, orders.Input())
}

// HoldsRows reports whether a copy of that name is of a file.
func HoldsRows(copyName string) bool { return !strings.HasPrefix(copyName, inputPrefix) }
