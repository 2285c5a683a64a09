// Package mode has a file for each mode, with all that Merge decides differently for it. Like package plan, it does no I/O.
package mode

import (
	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/shared/config"
)

var modes = map[config.Mode]plan.Mode{config.Merge: keyed{}, config.Append: appending{}, config.Mirror: mirror{}, config.Latest: latest{}}

// Of returns the source's mode.
func Of(source *config.Source) plan.Mode {
	if source.RecordsSnapshots() {
		return recorded{}
	}
	return modes[source.Mode]
}
