package ledger

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/store"
)

// NoteKind is why an object was not taken in.
type NoteKind string

// The kinds of note.
const (
	Misplaced NoteKind = "misplaced" // at a wrong path
	Missed    NoteKind = "missed"    // gone before it was screened
	Oversize  NoteKind = "oversize"  // too big to screen within a function's time
)

// MaxNotes is the most notes that one listing returns.
const MaxNotes = 1000

// Note remembers an object that was not taken in, for `status`.
type Note struct {
	Kind   NoteKind       `json:"kind"`
	Object landing.Object `json:"object"`
	Reason string         `json:"reason"`
	At     time.Time      `json:"at"`
}

// Summary repeats the whole note, so that one listing reads them all. Metadata holds 8 KiB.
func (n Note) Summary() string {
	n.Reason = strings.ToValidUTF8(n.Reason[:min(len(n.Reason), 1000)], "")
	var summary strings.Builder
	encoder := json.NewEncoder(&summary)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(n) // A note holds nothing that JSON cannot.
	return strings.TrimSpace(summary.String())
}

func (n Note) name() string { return string(n.Kind) + "/" + n.Object.ID() + ".json" }

// Note records a note, once.
func (b Book) Note(ctx context.Context, note Note) error {
	_, err := store.Write(ctx, b.notes, note.name(), note, 0)
	return err
}

// Notes returns up to MaxNotes notes.
func (b Book) Notes(ctx context.Context) ([]Note, error) {
	entries, err := b.notes.List(ctx, store.Query{Limit: MaxNotes})
	var notes []Note
	for _, entry := range entries {
		var note Note
		if json.Unmarshal([]byte(entry.Summary), &note) == nil {
			notes = append(notes, note)
		}
	}
	return notes, err
}

// Forget removes a note.
func (b Book) Forget(ctx context.Context, note Note) error {
	return b.notes.Delete(ctx, note.name(), 0)
}
