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

	// Logged is Merge's own count of a lake table. A jump in it shows what Merge found changed by hand.
	Logged int64 `json:"logged,omitempty"`
	// Adopted says that the lake table was adopted without some rows, which its old files may yet bring.
	Adopted bool `json:"adopted,omitempty"`
	// Staged counts the rows that a rebuild has put into the table that will replace a companion.
	Staged   int64    `json:"staged,omitempty"`
	Turnover Turnover `json:"turnover,omitzero"`

	// Day is the last day that a snapshot mart wrote, and Earlier counts its rows of other days.
	Day     civil.Date `json:"day,omitzero"`
	Earlier int64      `json:"earlier,omitempty"`
}

// Turnover counts the rows of the files that have left a mirror since its last copy, and those that came in their place.
type Turnover struct {
	Gone      int64     `json:"gone,omitempty"`
	GoneAt    time.Time `json:"gone_at,omitzero"`
	Arrived   int64     `json:"arrived,omitempty"`
	ArrivedAt time.Time `json:"arrived_at,omitzero"`
}
