package report

import "cmp"

// Feed is what Merge must know of the changes in some files, to tell which stored rows they bear on. Positions sort as text.
type Feed struct {
	// Table is the one that the changes are of. It is empty for shards, whose names may differ.
	Table string `json:"table,omitempty"`
	// First is the least position of any change.
	First string `json:"first,omitempty"`
	// LastTruncate is the greatest position of a truncate, and LastMove that of a change of key which leaves columns out.
	LastTruncate string `json:"last_truncate,omitempty"`
	LastMove     string `json:"last_move,omitempty"`
	// Partial says that some row leaves columns out.
	Partial bool `json:"partial,omitempty"`
	// Untimed says that some change does not say when it was made, so it could have no place in a history.
	Untimed bool `json:"untimed,omitempty"`
}

// Union returns what holds for the changes of both. The other is the later.
func (f Feed) Union(other Feed) Feed {
	return Feed{
		Table: cmp.Or(other.Table, f.Table), First: min(cmp.Or(f.First, other.First), cmp.Or(other.First, f.First)),
		LastTruncate: max(f.LastTruncate, other.LastTruncate), LastMove: max(f.LastMove, other.LastMove),
		Partial: f.Partial || other.Partial, Untimed: f.Untimed || other.Untimed,
	}
}

// LinksKeys reports whether what happens to one key can bear on another.
func (f Feed) LinksKeys() bool { return f.LastTruncate != "" || f.LastMove != "" }
