package ledger

import (
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/config"
)

// Fate is what became of a generation.
//
// Deprecated: use [Status].
type Fate = Status

// Trouble is [Problem]. It is defined under this name because
// other packages' released signatures have it, and apidiff does not follow an alias into those.
//
// Deprecated: use [Problem].
type Trouble struct {
	File   string    `json:"file"`
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
}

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
