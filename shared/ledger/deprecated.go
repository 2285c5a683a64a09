package ledger

import (
	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/config"
)

// Fate is what became of a generation.
//
// Deprecated: use [Status].
type Fate = Status

// Trouble is a file with the reason that it was not loaded.
//
// Deprecated: use [Problem].
type Trouble = Problem

// Deprecated: use [TransientCause] and [PermanentCause].
const (
	PassingCause = TransientCause
	LastingCause = PermanentCause
)

// Custody checks that the lake table is the one that the ledger describes.
//
// Deprecated: use [State.CheckOwnership].
func (s State) Custody(source *config.Source, table *bigquery.TableMetadata) error {
	return s.CheckOwnership(source, table)
}
