package meaning

import (
	"math"
	"regexp"
	"slices"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/guess"
)

// This file compares each delivery with the one before it.

// evidence is the sampled deliveries of one table, oldest first.
type evidence struct {
	// names are those that the table goes by.
	names      []string
	columns    schema.Schema
	deliveries []*Delivery
}

type pair struct{ before, after *Delivery }

// pairs leaves out those that start with an empty delivery, from which no row can come again.
func (e *evidence) pairs() (pairs []pair) {
	for i, d := range e.deliveries {
		if i > 0 && d.Follows && e.deliveries[i-1].rows > 0 {
			pairs = append(pairs, pair{e.deliveries[i-1], d})
		}
	}
	return pairs
}

var fetchName = regexp.MustCompile(`export|snapshot|extract|load|dump|sync|fetch|ingest|etl|^_`)

// stamps returns the times that are the same throughout a delivery, and new in each.
func (e *evidence) stamps() (stamps []int) {
	for column, f := range e.columns {
		isStamp := isTime(f) && !versionName.MatchString(guess.Words(f.Name))
		for _, p := range e.pairs() {
			before, after := slices.Compact(slices.Clone(p.before.hashes[column])), slices.Compact(slices.Clone(p.after.hashes[column]))
			isStamp = isStamp && len(before) == 1 && len(after) <= 1 && !slices.Equal(before, after)
		}
		if isStamp {
			stamps = append(stamps, column)
		}
	}
	return stamps
}

// overlap counts the rows of earlier deliveries, by what the next one does with them.
type overlap struct {
	rows int
	// kept have their key in it, and same all their values too.
	kept, same int
	// rising counts the changed rows in which each column has risen, and falling those in which it has fallen.
	rising, falling []int
}

func (o overlap) changed() int { return o.kept - o.same }

func (e *evidence) overlapOf(pairs []pair, key, compared []int) overlap {
	o := overlap{rising: make([]int, len(e.columns)), falling: make([]int, len(e.columns))}
	for _, p := range pairs {
		index := p.after.index(key)
		for row := range p.before.rows {
			o.rows++
			next, isKept := index[p.before.hashOf(row, key)]
			if !isKept {
				continue
			}
			if o.kept++; p.before.hashOf(row, compared) == p.after.hashOf(next, compared) {
				o.same++
				continue
			}
			for column, ranks := range p.before.ranks {
				if ranks != nil && p.after.ranks[column][next] > ranks[row] {
					o.rising[column]++
				} else if ranks != nil && p.after.ranks[column][next] < ranks[row] {
					o.falling[column]++
				}
			}
		}
	}
	return o
}

// orderColumn returns the one that tells a row's versions apart, or -1. Without a name that says so, it must be a time that rose at each change.
func (e *evidence) orderColumn(o overlap) (column int, isNamed bool) {
	column = -1
	for i, f := range e.columns {
		switch {
		case !hasOrder(f) || o.falling[i] > 0:
		case versionName.MatchString(guess.Words(f.Name)) && 2*o.rising[i] >= o.changed() && (isTime(f) || o.rising[i] > 0):
			return i, true
		case column < 0 && isTime(f) && o.changed() > 0 && o.rising[i] == o.changed():
			column = i
		}
	}
	return column, false
}

// window returns a time by which deliveries drop the oldest rows of the last, and only those, or -1. Not each need drop any.
func (e *evidence) window(key []int) int {
	pairs := e.pairs()
	first, last := pairs[0].before, pairs[len(pairs)-1].after
	for column, f := range e.columns {
		if !isTime(f) || versionName.MatchString(guess.Words(f.Name)) || last.rows == 0 || !(slices.Max(last.ranks[column]) > slices.Max(first.ranks[column])) {
			continue
		}
		drops, dropsOnlyOldest := 0, true
		for _, p := range pairs {
			if newestDropped, oldestKept := p.edges(key, column); !math.IsInf(newestDropped, 0) {
				drops, dropsOnlyOldest = drops+1, dropsOnlyOldest && newestDropped <= oldestKept
			}
		}
		if dropsOnlyOldest && 2*drops >= len(pairs) {
			return column
		}
	}
	return -1
}

// edges returns a column's greatest rank among the rows that the later delivery lacks, and its least among the others.
func (p pair) edges(key []int, column int) (newestDropped, oldestKept float64) {
	index := p.after.index(key)
	newestDropped, oldestKept = math.Inf(-1), math.Inf(1)
	for row, rank := range p.before.ranks[column] {
		if _, isKept := index[p.before.hashOf(row, key)]; isKept {
			oldestKept = min(oldestKept, rank)
		} else {
			newestDropped = max(newestDropped, rank)
		}
	}
	return newestDropped, oldestKept
}

// repeats reports whether a delivery was empty, or had just the rows of the one before.
func (e *evidence) repeats(all []int) bool {
	return slices.ContainsFunc(e.deliveries, func(d *Delivery) bool { return d.rows == 0 }) || slices.ContainsFunc(e.pairs(), func(p pair) bool {
		return p.before.rows == p.after.rows && e.overlapOf([]pair{p}, all, all).same == p.before.rows
	})
}
