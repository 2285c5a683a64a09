package backuplog

import (
	"time"

	"cloud.google.com/go/civil"
)

// Account sets the rows that Freshet's log has left in a table against those that the table has.
// Each call goes on from the last, so a loss stays on record however old it is and whatever is merged later.
type Account struct {
	// Through is the last batch of the source, or step of the marts, that is accounted for.
	Through int64 `json:"through,omitempty"`
	// Created identifies the table, and Rows is how many rows it should have now.
	Created time.Time `json:"created,omitzero"`
	Rows    int64     `json:"rows,omitempty"`
	// Missing counts the rows that went unasked, and have not come back.
	Missing int64 `json:"missing,omitempty"`
	// Untracked is the part of Missing that went before the source's present ledger began.
	Untracked int64 `json:"untracked,omitempty"`
	// Refilled counts the rows that a repair has brought back before their loss was seen.
	Refilled int64 `json:"refilled,omitempty"`
	// Removed counts the rows that erasures, repairs and expiry have taken from a table that was adopted, and is yet to be counted.
	Removed int64 `json:"removed,omitempty"`

	// Logged is Merge's own count of a lake table. A jump in it shows what Merge found changed by hand.
	Logged int64 `json:"logged,omitempty"`
	// Adopted says that the lake table was adopted without some rows, which its old files may yet bring.
	Adopted bool `json:"adopted,omitempty"`
	// Staged counts the rows that a rebuild has put into the table that will replace a companion.
	Staged   int64    `json:"staged,omitempty"`
	Turnover Turnover `json:"turnover,omitzero"`
	// Cut counts the rows that went because a smaller file or snapshot took the place of theirs.
	Cut int64 `json:"cut,omitempty"`
	// Baseline stands in for the copy of a table that only feeds the copied marts. It is its size when they were last copied.
	Baseline int64 `json:"baseline,omitempty"`

	// Day is the last day that a snapshot mart wrote, and Earlier counts its rows of other days.
	Day     civil.Date `json:"day,omitzero"`
	Earlier int64      `json:"earlier,omitempty"`
	// OneDay says that it is known never to have had rows of another day.
	OneDay bool `json:"one_day,omitempty"`
	// Short is how many fewer rows than its copy a snapshot mart had when a day ended.
	Short int64 `json:"short,omitempty"`
	// Starved says that a mart shrank while a source of it lacked rows, and that no build has made up for that.
	Starved bool `json:"starved,omitempty"`
	// Erased counts the rows that a mart has lost since its copy to erasures, or in the first build after one. Erasures is the last build's.
	// For a lake table it counts those that the last batch which shrank it has left out, and those erased since.
	Erased   int64 `json:"erased,omitempty"`
	Erasures int64 `json:"erasures,omitempty"`
	// Origin is a digest of all that a mart's last build was made from.
	Origin string `json:"origin,omitempty"`
}

// Turnover counts the rows of the files that have left a mirror since its last copy, and those that came in their place.
type Turnover struct {
	Gone      int64     `json:"gone,omitempty"`
	GoneAt    time.Time `json:"gone_at,omitzero"`
	Arrived   int64     `json:"arrived,omitempty"`
	ArrivedAt time.Time `json:"arrived_at,omitzero"`
	// FirstBatch brought the first of the rows that have arrived.
	FirstBatch int64 `json:"first_batch,omitempty"`
	// Spare is what the last two copies left over, oldest first. A day has no more scheduled copies.
	Spare [2]Spare `json:"spare,omitzero"`
}

// Spare counts rows that came to a mirror before a copy, and have not yet taken the place of any.
type Spare struct {
	Rows int64 `json:"rows,omitempty"`
	// At is when the last of them came, in one of the batches from FirstBatch to LastBatch.
	At         time.Time `json:"at,omitzero"`
	FirstBatch int64     `json:"first_batch,omitempty"`
	LastBatch  int64     `json:"last_batch,omitempty"`
}
