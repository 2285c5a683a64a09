package report

import (
	"math"
	"slices"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/schema"
)

// KeyRanges say where the values of an INT64 key column lie in each partition.
type KeyRanges struct {
	// Column is empty if they are not known.
	Column string `json:"column,omitempty"`
	// Ranges has one for each partition, in order.
	Ranges []KeyRange `json:"ranges,omitempty"`
}

// KeyRange has at least all the keys of one partition.
type KeyRange struct {
	// Partition is its first day, or zero for that of NULL.
	Partition civil.Date `json:"partition,omitzero"`
	Least     int64      `json:"least"`
	Greatest  int64      `json:"greatest"`
}

// keyGrain is how many keys share a bound. A range is stored and goes into statements, so it must not give away a row's value.
const keyGrain = 128

// NewKeyRange returns a range around two keys.
func NewKeyRange(partition civil.Date, least, greatest int64) KeyRange {
	return KeyRange{partition, least &^ (keyGrain - 1), greatest | (keyGrain - 1)}
}

// Meets reports whether a key can be in both.
func (r KeyRange) Meets(other KeyRange) bool {
	return r.Least <= other.Greatest && other.Least <= r.Greatest
}

// With returns the ranges widened by others.
func (k KeyRanges) With(more ...KeyRange) KeyRanges {
	all := slices.Concat(k.Ranges, more)
	slices.SortFunc(all, func(a, b KeyRange) int { return a.Partition.Compare(b.Partition) })
	k.Ranges = nil
	for _, r := range all {
		if last := len(k.Ranges) - 1; last >= 0 && k.Ranges[last].Partition == r.Partition {
			k.Ranges[last].Least, k.Ranges[last].Greatest = min(k.Ranges[last].Least, r.Least), max(k.Ranges[last].Greatest, r.Greatest)
		} else {
			k.Ranges = append(k.Ranges, r)
		}
	}
	return k
}

// Span returns the one range that has them all.
func (k KeyRanges) Span() KeyRange {
	span := KeyRange{Least: math.MaxInt64, Greatest: math.MinInt64}
	for _, r := range k.Ranges {
		span.Least, span.Greatest = min(span.Least, r.Least), max(span.Greatest, r.Greatest)
	}
	return span
}

// Meeting returns the partitions whose ranges meet any of the others.
func (k KeyRanges) Meeting(others KeyRanges) (partitions schema.Partitions) {
	for _, r := range k.Ranges {
		switch {
		case !slices.ContainsFunc(others.Ranges, r.Meets):
		case r.Partition.IsZero():
			partitions.Null = true
		default:
			partitions.Starts = append(partitions.Starts, r.Partition)
		}
	}
	return partitions
}
