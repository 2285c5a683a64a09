package ledger

import (
	"context"
	"slices"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/store"
)

// Hold is one reason why a delivery is screened and kept, and not merged.
type Hold struct {
	Kind config.Safeguard `json:"kind"`
	// Name is that of the file, or of the folder whose files came together. Files counts them.
	Name  string     `json:"name"`
	Day   civil.Date `json:"day,omitzero"`
	Files int        `json:"files"`
	Since time.Time  `json:"since"`
	// Reason says what was seen and what is usual, and Remedy gives the ways out.
	Reason string         `json:"reason"`
	Remedy finding.Remedy `json:"remedy"`
	// Delivery is set for a snapshot or a change of a mirror, which is accepted under that id. A file is accepted under its own.
	Delivery string `json:"delivery,omitempty"`
	// TableRows is the size that a mirror had when its change was first held.
	TableRows int64 `json:"table_rows,omitempty"`
}

// UnfitSnapshot is the kind of hold for a snapshot that cannot be applied at all. It can be neither accepted nor allowed.
const UnfitSnapshot config.Safeguard = "unfit_snapshot"

// Equal reports whether two holds are the same.
func (h Hold) Equal(other Hold) bool {
	sameTime := h.Since.Equal(other.Since)
	h.Since = other.Since
	return sameTime && h == other
}

// Holds is what a source holds. The holds of files are summed up by kind, under the first by day.
type Holds struct {
	List []Hold `json:"list,omitempty"`
	// Settings is the fingerprint under which they were last reviewed. It is empty if a batch since may have lifted one.
	Settings string `json:"settings,omitempty"`
}

// With returns the holds with some more.
func (h Holds) With(holds ...Hold) Holds {
	h.List = slices.Clone(h.List)
	for _, hold := range holds {
		i := slices.IndexFunc(h.List, func(other Hold) bool { return other.Kind == hold.Kind && other.Delivery == hold.Delivery })
		if i < 0 {
			h.List = append(h.List, hold)
		} else {
			h.List[i] = sum(h.List[i], hold)
		}
	}
	return h
}

// ByKind sums up the holds of each kind.
func (h Holds) ByKind() []Hold {
	var kinds Holds
	for _, hold := range h.List {
		hold.Delivery = ""
		kinds = kinds.With(hold)
	}
	return kinds.List
}

func sum(a, b Hold) Hold {
	if b.Day.Before(a.Day) {
		a, b = b, a
	}
	a.Files, a.Since = a.Files+b.Files, slices.MinFunc([]time.Time{a.Since, b.Since}, time.Time.Compare)
	return a
}

// Stage is how far a marker has come with a hold. It is empty for one that was never held.
type Stage string

// The stages. A marker that is OnHold lies apart from the pending ones, so that it costs no other file anything.
const (
	OnHold   Stage = "held"
	Returned Stage = "returned" // pending again, and to be judged anew
	Lifted   Stage = "lifted"   // pending again, and to be merged
	Dropped  Stage = "dropped"  // pending again, and to be passed over
)

// Answers are the deliveries that people have accepted. They are kept apart from the epochs, so that they outlive any table.
type Answers struct {
	// Accepted has their ids, in order.
	Accepted []string `json:"accepted"`
}

// Has reports whether the delivery was accepted.
func (a Answers) Has(id string) bool {
	_, found := slices.BinarySearch(a.Accepted, id)
	return found
}

const answersName = "accepted.json"

// Accept lets deliveries pass every hold.
func (b Book) Accept(ctx context.Context, ids ...string) error {
	_, err := store.Update(ctx, b.orders, answersName, func(a *Answers) bool {
		a.Accepted = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Accepted, ids))))
		return true
	})
	return err
}

// Answers reads them.
func (b Book) Answers(ctx context.Context) (Answers, error) {
	answers, _, err := store.Read[Answers](ctx, b.orders, answersName)
	return answers, err
}
