package ledger

import (
	"context"
	"slices"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/screen/report"
	"github.com/freshet-data/freshet/shared/store"
)

// KeyIndex says in which partitions a key can lie, in the table that batches fill and in its companions.
// It is only a shortcut: once anything else has written to one of them, it is no longer used, and a look-up makes it anew.
type KeyIndex struct {
	report.KeyRanges
	// Through is the batch that wrote it, and Modified has the last change of each table as that left them.
	Through  int64       `json:"through"`
	Modified []time.Time `json:"modified"`
	// Measured is when its ranges were last those of the tables themselves.
	Measured time.Time `json:"measured"`
}

// indexLife bounds how long an index can be wrong. An edit that keeps the number of rows leaves no trace if it is made while a batch runs.
const indexLife = 30 * 24 * time.Hour

// KeyChange is what a batch does to the index.
type KeyChange struct {
	report.KeyRanges
	// Widens is the Through of the index that these ranges are added to. If it is zero, they are all there are.
	Widens int64 `json:"widens,omitempty"`
}

// Describes reports whether the tables are as the index knew them.
func (k KeyIndex) Describes(column string, tables []*bigquery.TableMetadata, now time.Time) bool {
	return k.Column == column && now.Sub(k.Measured) < indexLife && slices.EqualFunc(k.Modified, tables, func(modified time.Time, table *bigquery.TableMetadata) bool {
		return table != nil && table.StreamingBuffer == nil && table.LastModifiedTime.Equal(modified)
	})
}

const keysName = "keys.json"

// KeyIndex reads the source's index, which is zero if there is none.
func (b Book) KeyIndex(ctx context.Context) (KeyIndex, error) {
	index, _, err := store.Read[KeyIndex](ctx, b.root, keysName)
	return index, err
}

// ChangeKeys takes in a batch whose jobs have left the tables with those times. Doing so again, or late, changes nothing.
func (b Book) ChangeKeys(ctx context.Context, batch Batch, modified []time.Time) error {
	change := batch.Keys
	_, err := store.Update(ctx, b.root, keysName, func(index *KeyIndex) bool {
		switch {
		case index.Through >= batch.Number:
			return false
		case change.Widens == 0:
			*index = KeyIndex{change.KeyRanges, batch.Number, modified, batch.Time}
		case change.Widens == index.Through:
			*index = KeyIndex{index.With(change.Ranges...), batch.Number, modified, index.Measured}
		}
		return index.Through == batch.Number
	})
	return err
}
