package statement

import (
	"fmt"
	"slices"

	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// keyJoin is the condition on which stored rows meet the incoming ones of their key.
type keyJoin struct {
	key columns
	incoming
}

// incoming is what is known of the incoming keys. The zero value knows nothing.
type incoming struct {
	isFilled bool
	ranges   report.KeyRanges
}

func (b Batch) incoming() incoming {
	return incoming{!slices.ContainsFunc(b.Files, func(file ledger.Screened) bool { return !file.KeyFilled }), b.KeyRanges()}
}

func (b Batch) keyJoin() keyJoin { return keyJoin{b.key(), b.incoming()} }

// KeyRanges returns those of all the files. They are zero unless each file has them.
func (b Batch) KeyRanges() report.KeyRanges {
	var all []report.KeyRange
	for _, file := range b.Files {
		if file.Keys.Column == "" || file.Keys.Column != b.Source.RangedKey() {
			return report.KeyRanges{}
		}
		all = append(all, file.Keys.Ranges...)
	}
	return report.KeyRanges{Column: b.Source.RangedKey()}.With(all...)
}

// String gives plain equalities and literal bounds where it can, because BigQuery skips the blocks of a clustered table only by those.
func (j keyJoin) String() string {
	if !j.isFilled {
		return j.key.Match("stored.", "incoming.")
	}
	condition := join(j.key, "\n  AND ", func(c column) string { return fmt.Sprintf("stored.%[1]s = incoming.%[1]s", c) })
	if span := j.ranges.Span(); len(j.ranges.Ranges) > 0 {
		condition += fmt.Sprintf("\n  AND stored.%s BETWEEN %d AND %d", named(j.ranges.Column), span.Least, span.Greatest)
	}
	return condition
}
