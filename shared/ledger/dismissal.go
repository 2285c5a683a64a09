package ledger

import (
	"context"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/store"
)

// Dismissal remembers that someone gave up a generation's error records. It is kept apart from
// the epochs, so that the records stay resolved when a rebuild reads the file again.
type Dismissal struct {
	Records int64 `json:"records"`
	// Lines is the screen's digest of the rejected lines. It is zero if that is not known.
	Lines uint64 `json:"lines,omitempty"`
}

// Covers reports whether the file has the very records that were dismissed. If it has others, all are open again.
func (d Dismissal) Covers(file Screened) bool {
	if d.Lines == 0 {
		return d.Records == file.Rejected
	}
	return d.Lines == file.RejectedLines
}

// Dismiss records a dismissal.
func (b Book) Dismiss(ctx context.Context, object landing.Object, dismissal Dismissal) error {
	return store.Put(ctx, b.orders.In("dismissed"), object.ID()+".json", dismissal)
}

// Dismissal returns a generation's dismissal, which is zero if it has none.
func (b Book) Dismissal(ctx context.Context, object landing.Object) (Dismissal, error) {
	dismissal, _, err := store.Read[Dismissal](ctx, b.orders.In("dismissed"), object.ID()+".json")
	return dismissal, err
}
