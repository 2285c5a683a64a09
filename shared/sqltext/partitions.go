package sqltext

import (
	"fmt"
	"strings"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/schema"
)

// PartitionFilter selects partitions with literals, the only form that BigQuery is documented to prune by.
type PartitionFilter struct {
	// Column needs no type: a string literal suits a DATE, a DATETIME and a TIMESTAMP.
	Column Column
	Grain  Grain
	schema.Partitions
}

// Grain is the span of one partition. config.Grain implements it.
type Grain interface {
	// Next returns the first day of the partition after the one that begins on start.
	Next(start civil.Date) civil.Date
}

// EveryPartition selects all the rows of a table that requires a filter. For that, Google asks only
// for a predicate on the partition column alone.
func EveryPartition(column Column) *PartitionFilter {
	return &PartitionFilter{column, allTime{}, schema.Partitions{Starts: []civil.Date{{Year: 1, Month: 1, Day: 1}}, Null: true}}
}

// allTime is a Grain that spans every day that BigQuery has.
type allTime struct{}

func (allTime) Next(civil.Date) civil.Date { return civil.Date{Year: 10000, Month: 1, Day: 1} }

// maxRanges keeps a filter readable and far from BigQuery's limits. Past it, the gaps are selected too.
const maxRanges = 100

type dayRange struct{ first, last civil.Date }

func (f *PartitionFilter) ranges() []dayRange {
	var ranges []dayRange
	for _, start := range f.Starts {
		last := f.Grain.Next(start).AddDays(-1)
		if n := len(ranges); n > 0 && ranges[n-1].last.AddDays(1) == start {
			ranges[n-1].last = last
		} else {
			ranges = append(ranges, dayRange{start, last})
		}
	}
	if len(ranges) > maxRanges {
		return []dayRange{{ranges[0].first, ranges[len(ranges)-1].last}}
	}
	return ranges
}

// On formats the filter for the column with a table's prefix, a line for each run of partitions.
func (f *PartitionFilter) On(prefix string) string {
	return "(" + strings.Join(f.terms(prefix+f.Column.String()), "\n    OR ") + ")"
}

// Inline is On in one line.
func (f *PartitionFilter) Inline(prefix string) string {
	return "(" + strings.Join(f.terms(prefix+f.Column.String()), " OR ") + ")"
}

func (f *PartitionFilter) terms(name string) []string {
	var terms []string
	for _, r := range f.ranges() {
		terms = append(terms, r.holds(name, f.Column.Type))
	}
	if f.Null {
		terms = append(terms, name+" IS NULL")
	}
	if len(terms) == 0 {
		return []string{"FALSE"}
	}
	return terms
}

func (r dayRange) holds(name string, t schema.Type) string {
	switch next := r.last.AddDays(1); {
	case t == schema.Date:
		return fmt.Sprintf("%s BETWEEN DATE '%s' AND DATE '%s'", name, r.first, r.last)
	case t == schema.DateTime:
		return fmt.Sprintf("%s BETWEEN DATETIME '%s 00:00:00' AND DATETIME '%s 23:59:59.999999'", name, r.first, r.last)
	case t == schema.Timestamp:
		return fmt.Sprintf("%s BETWEEN TIMESTAMP '%s 00:00:00+00' AND TIMESTAMP '%s 23:59:59.999999+00'", name, r.first, r.last)
	case next.Year > 9999:
		return fmt.Sprintf("%s >= '%s'", name, r.first)
	default:
		return fmt.Sprintf("%[1]s >= '%[2]s' AND %[1]s < '%[3]s'", name, r.first, next)
	}
}
