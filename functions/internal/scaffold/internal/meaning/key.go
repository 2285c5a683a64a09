package meaning

import (
	"regexp"
	"slices"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/guess"
)

// This file finds the columns that could identify a row. Many are unique in a sample by chance, so their names count too.

// fitness is how well a column's name and type suit a key, best first.
type fitness int

const (
	// ownID is named for the table's rows, as id or order_id is in orders.
	ownID fitness = iota
	anyID
	// qualifier tells the rows of one id apart, as a day or a line number does. So may the table's first column.
	qualifier
	unfit
)

var (
	idName        = regexp.MustCompile(`(^|_)(id|uuid|guid|key|code|sku|email|isbn|no|nr|number)$|^(id|codice|codigo)_`)
	qualifierName = regexp.MustCompile(`(^|_)(line|item|seq|sequence|index|position|year|month|week|day|hour)$`)
	// versionName is that of a column which tells the versions of one row apart.
	versionName = regexp.MustCompile(`updat|modif|last_chang|edited|^((row|record)_)?(version|revision)(_n\w*)?$|(^|_)(rev|mtime|lsn|scn)$|last_seen|aggiorn|geaendert|更新`)
)

func (e *evidence) fitnessOf(column int) fitness {
	f := e.columns[column]
	name := guess.Words(f.Name)
	switch {
	case f.Mode == schema.Repeated || !slices.Contains([]schema.Type{schema.String, schema.Int64, schema.Bytes, schema.Date, schema.DateTime, schema.Timestamp}, f.Type),
		slices.ContainsFunc(e.deliveries, func(d *Delivery) bool { return slices.Contains(d.hashes[column], 0) }):
		return unfit
	case slices.ContainsFunc(e.names, func(table string) bool { return guess.IsOwnID(table, f.Name) }):
		return ownID
	case versionName.MatchString(name):
		return unfit
	case idName.MatchString(name):
		return anyID
	case column == 0 || isTime(f) || qualifierName.MatchString(name) || f.Type == schema.String && column < maxKeyLength:
		return qualifier
	}
	return unfit
}

const (
	maxKeyLength = 3
	// keyColumns bounds the columns that are tried, and keptKeys the keys that are listed.
	keyColumns = 10
	keptKeys   = 3
)

// keys lists sets of columns that are unique within each delivery, shortest and fittest first.
func (e *evidence) keys() (keys [][]int) {
	fitnesses := make([]fitness, len(e.columns))
	var columns []int
	for column := range e.columns {
		if fitnesses[column] = e.fitnessOf(column); fitnesses[column] != unfit {
			columns = append(columns, column)
		}
	}
	slices.SortStableFunc(columns, func(a, b int) int { return int(fitnesses[a] - fitnesses[b]) })
	columns = columns[:min(len(columns), keyColumns)]
	var extend func(start, rest []int, length int)
	extend = func(start, rest []int, length int) {
		for i := 0; i < len(rest) && len(keys) < keptKeys; i++ {
			key := append(slices.Clip(start), rest[i])
			switch {
			case slices.ContainsFunc(keys, func(known []int) bool { return isSubset(known, key) }):
			case len(key) < length:
				extend(key, rest[i+1:], length)
			case !slices.ContainsFunc(e.deliveries, func(d *Delivery) bool { return !d.isUnique(key) }):
				keys = append(keys, slices.Sorted(slices.Values(key)))
			}
		}
	}
	if len(columns) > 0 && e.identifiesVersions(columns[0]) {
		keys = append(keys, columns[:1])
	}
	// Two ids, as in a table that links two others, make a likelier key than a time that happens to be unique.
	ids := slices.DeleteFunc(slices.Clone(columns), func(column int) bool { return fitnesses[column] > anyID })
	for _, among := range [][]int{ids, columns} {
		for length := 1; length <= maxKeyLength; length++ {
			extend(nil, among, length)
		}
	}
	return keys
}

// identifiesVersions reports whether it is the table's own id, and comes twice in a delivery only in another version.
func (e *evidence) identifiesVersions(id int) bool {
	version := slices.IndexFunc(e.columns, func(f schema.Field) bool { return hasOrder(f) && versionName.MatchString(guess.Words(f.Name)) })
	return e.fitnessOf(id) == ownID && version >= 0 && !slices.ContainsFunc(e.deliveries, func(d *Delivery) bool { return !d.isUnique([]int{id, version}) })
}

func (e *evidence) isOwnKey(key []int) bool {
	return len(key) == 1 && e.fitnessOf(key[0]) == ownID && !e.numbersLines(key[0])
}

func isSubset(some, all []int) bool {
	return !slices.ContainsFunc(some, func(column int) bool { return !slices.Contains(all, column) })
}

func (e *evidence) namesOf(columns []int) (names []string) {
	for _, column := range columns {
		names = append(names, e.columns[column].Name)
	}
	return names
}

// numbersLines reports whether a column only counts the rows of each delivery from the same start.
func (e *evidence) numbersLines(column int) bool {
	return !slices.ContainsFunc(e.deliveries, func(d *Delivery) bool {
		for row, rank := range d.ranks[column] {
			if rank != float64(row+1) && rank != float64(row) {
				return true
			}
		}
		return d.ranks[column] == nil && d.rows > 0
	})
}
