// Package hold has the rules by which a doubtful delivery is held. Each is a pure function of the delivery's
// profile and of those before it.
package hold

import (
	"slices"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// Case is a delivery, and what it is measured against.
type Case struct {
	Source     *config.Source
	Day, Today civil.Date
	// Rows counts the good rows that pass `where` and are no deletes.
	Rows, Rejected int64
	// Absent names the declared columns that a file of it lacks.
	Absent []string
	// Profile is its own, and Usual that of the deliveries before it.
	Profile, Usual ledger.Profile
	// Repeat is set if one of its files has the bytes of another.
	Repeat *Repeat
	// Rewrites names the files that were merged from its folder, if all have gone.
	Rewrites []string
	// LeftWhileHeld has the kinds of hold that it had when it left the bucket.
	LeftWhileHeld []config.Safeguard
	// Size is nil unless it takes rows away.
	Size *Size
	// LackedRows counts the rejected rows of the snapshot that it would replace.
	LackedRows int64
}

// Repeat names a file, and an earlier one with the same bytes.
type Repeat struct{ Name, Of string }

// Size is how many rows a table has before a delivery, and after it.
type Size struct{ Before, After int64 }

// Doubt is what a rule has found.
type Doubt struct {
	Kind config.Safeguard
	// Reason says what was seen and what is usual. Fix is the way out, other than to accept or to retract it.
	Reason, Fix string
}

// A rule returns no reason if it has nothing against the delivery.
type rule func(Case) (reason, fix string)

var rules = map[config.Safeguard]rule{
	config.FutureDay:       futureDay,
	config.RenamedColumn:   renamedColumn,
	config.BlankColumn:     blankColumn,
	config.RepeatedFile:    repeatedFile,
	config.RewrittenFolder: rewrittenFolder,
	config.Shrink:          shrink,
	config.RejectedRows:    rejectedRows,
}

// Judge applies those of the rules that the source has not turned off.
func Judge(c Case, kinds []config.Safeguard) (doubts []Doubt) {
	for _, kind := range kinds {
		if reason, fix := rules[kind](c); reason != "" && !c.Source.Allows(kind) {
			doubts = append(doubts, Doubt{kind, reason, fix})
		}
	}
	return doubts
}

// NeedsUsual reports whether any verdict depends on the deliveries before this one.
func (c Case) NeedsUsual() bool {
	return len(c.Absent) > 0 && len(c.Profile.Unknown) > 0 || len(c.unfilled()) > 0 || CountsOtherRows(c.Source) && len(c.gaps()) > 0
}

// CountsOtherRows reports whether the screen's profile of the source's files may include rows that are filtered or deletes.
func CountsOtherRows(source *config.Source) bool { return source.Where+source.DeleteWhen != "" }

// gaps returns the columns that it does not nearly always fill.
func (c Case) gaps() (columns []string) {
	for column, level := range c.Profile.Fill {
		if level != report.NearlyAlways {
			columns = append(columns, column)
		}
	}
	return c.Source.Expected(columns)
}

// NeedsLiveRows reports whether BigQuery should take its profile, without the filtered rows and the deletes.
// Under `where`, that query takes the place of the one which counts the filtered rows after the merge.
func (c Case) NeedsLiveRows() bool {
	isLarge, filters := c.Rows >= FewestRows, c.Source.Where != ""
	hasNewGap := slices.ContainsFunc(c.gaps(), func(column string) bool { return c.Usual.Level(column) == report.NearlyAlways })
	return isLarge && (filters || c.mayBeMostlyDeletes()) || hasNewGap && (filters || isLarge && CountsOtherRows(c.Source))
}

// mayBeMostlyDeletes reports whether it has gaps in every column that a delete can do without.
func (c Case) mayBeMostlyDeletes() bool {
	columns := c.Source.LackedByDeletes()
	return len(columns) > 0 && !slices.ContainsFunc(columns, func(column string) bool { return c.Profile.Level(column) == report.NearlyAlways })
}
