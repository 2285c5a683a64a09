package ledger

import (
	"fmt"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/landing"
)

// Snapshot is the day whose files a table in latest mode holds.
type Snapshot struct {
	Day civil.Date `json:"day,omitzero"`
	// Digest covers the files, and Completer is the generation of the object that completed them.
	Digest    uint64 `json:"digest,omitempty"`
	Completer int64  `json:"completer,omitempty"`
	// Rows counts their good rows that `where` lets pass.
	Rows     int64 `json:"rows,omitempty"`
	Rejected int64 `json:"rejected,omitempty"`
}

// Outdates reports whether files of the day can no longer bear on the table.
func (s Snapshot) Outdates(day civil.Date) bool { return day.Before(s.Day) }

// ID is that under which it is accepted.
func (s Snapshot) ID() string { return fmt.Sprint(s.Day, "/", s.Digest) }

// DigestOf identifies a set of generations.
func DigestOf(files []landing.File) uint64 {
	var sum uint64
	for _, file := range files {
		sum += digest(file.Name, file.Generation)
	}
	return sum
}
