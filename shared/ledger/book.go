// Package ledger is Freshet's memory in the work bucket: which files wait, which are done,
// and the log of batches that moved them from one to the other.
//
//	controls.json                        pauses and mutes
//	deployed.json                        the configuration that Merge runs with
//	sources/NAME/pending/DAY/ID.json     one marker for each screened generation
//	sources/NAME/pending/held/...        the markers of those that are held
//	sources/NAME/copies/ID-NONCE.*       its good rows and its error records
//	sources/NAME/copies/ID.file          a held file as it landed
//	sources/NAME/log/                    batches and their outcomes
//	sources/NAME/ledger/EPOCH/SHARD.json the generations that are done; a crowded shard goes on in SHARD.N.json
//	sources/NAME/keys.json               the range of keys in each partition
//	sources/NAME/notes/KIND/ID.json      objects that could not be taken in
//	sources/NAME/dismissed/ID.json       error records that someone gave up
//	sources/NAME/added.json              fields created by unknown_fields: add
//	sources/NAME/profiles/BRANCH/MONTH.json what the deliveries of each day were like
//	sources/NAME/accepted.json           the held deliveries that someone accepted
//	sources/NAME/retractions.json        the files that someone took back
//	sources/NAME/erasures.json           the hashes of what someone erased
//	sources/NAME/health.json             the last sweep, and the fault that stops the source
package ledger

import (
	"context"
	"time"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/store"
)

// Book is one source's records.
type Book struct {
	Log store.Log[Batch, Outcome]
	// Copies holds the screened rows of pending files.
	Copies store.Folder

	// orders holds what outlives any table: the added fields, the profiles, and what people have retracted, dismissed, accepted and erased.
	root, orders, pending, notes store.Folder
}

// Open returns the named source's book.
func Open(env *cloud.Env, source string) Book {
	root := store.Root(env).In("sources", source)
	return bookIn(root, root, root.In("copies"))
}

func bookIn(root, orders, copies store.Folder) Book {
	return Book{
		Log: store.Log[Batch, Outcome]{Folder: root.In("log")}, Copies: copies,
		root: root, orders: orders, pending: root.In("pending"), notes: root.In("notes"),
	}
}

// Draft returns a book that shows the same records, and keeps all changes to them in memory.
func (b Book) Draft() Book {
	root := b.root.Draft()
	return bookIn(root, root, root.In("copies"))
}

// Trial returns a book in memory, in which no file is done yet. It starts with the same orders, and its copies are real.
func (b Book) Trial() Book { return bookIn(b.root.Blank(), b.orders.Draft(), b.Copies) }

// Head is the end of a source's log.
type Head = store.Head[Batch, Outcome]

// StateOf returns the state that the committed batches have left.
func StateOf(head Head) State {
	if head.Open != nil {
		return head.Open.Before
	}
	return head.Last.State
}

// State reads the source's current state.
func (b Book) State(ctx context.Context) (State, error) {
	last, err := b.Log.LastOutcome(ctx) // An open batch would give the same, and can be large.
	return last.State, err
}

// Added returns the fields that `unknown_fields: add` has created.
func (b Book) Added(ctx context.Context) (schema.Schema, error) {
	added, _, err := store.Read[schema.Schema](ctx, b.orders, "added.json")
	return added, err
}

// UpdateAdded changes the added fields. The first writer's type for a field stands.
func (b Book) UpdateAdded(ctx context.Context, change func(*schema.Schema) bool) (schema.Schema, error) {
	return store.Update(ctx, b.orders, "added.json", change)
}

// Health is what Merge last found, for the watchdog.
type Health struct {
	SweptAt time.Time `json:"swept_at,omitzero"`
	// Cursor is the object name at which the next sweep's slice of old folders starts.
	Cursor string `json:"cursor,omitempty"`
	// Fault is the permanent error that stops the source, if any.
	Fault      string    `json:"fault,omitempty"`
	FaultSince time.Time `json:"fault_since,omitzero"`
	// Detail is Fault in parts, where it has a remedy.
	Detail finding.Error `json:"detail,omitzero"`
}

// Health reads the source's health.
func (b Book) Health(ctx context.Context) (Health, error) {
	health, _, err := store.Read[Health](ctx, b.root, "health.json")
	return health, err
}

// UpdateHealth applies change, and writes only if that made a difference.
func (b Book) UpdateHealth(ctx context.Context, change func(*Health)) error {
	_, err := store.Update(ctx, b.root, "health.json", func(health *Health) bool {
		before := *health
		change(health)
		return *health != before
	})
	return err
}
