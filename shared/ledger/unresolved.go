package ledger

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"cloud.google.com/go/civil"
)

// Unresolved is a generation that has open error records.
type Unresolved struct {
	Name string
	Version
}

const (
	// unresolvedPage is how many shards are read at a time. It covers a source without days.
	unresolvedPage = 16
	// unresolvedShards bounds the search among shards of format version 1, which do not show their errors.
	unresolvedShards = 8 * unresolvedPage
)

// Unresolved returns the generations with open error records in the newest shards that have any, newest upload first.
// If the state counts both rejected rows and refused files, both are among them.
func (b Book) Unresolved(ctx context.Context, state State) ([]Unresolved, error) {
	if state.OpenErrors == 0 {
		return nil, nil
	}
	done := b.Ledger(state.Epoch)
	tallies, err := done.Tallies(ctx, civil.Date{}, civil.Date{})
	if err != nil {
		return nil, err
	}
	var files []Unresolved
	var found Tally
	for names := range slices.Chunk(shardsWithErrors(tallies, state.OpenErrors), unresolvedPage) {
		shards, err := done.Read(ctx, names...)
		if err != nil {
			return nil, err
		}
		for at, record := range shards.All() {
			found = found.plus(record.tally())
			for _, version := range record.Versions {
				if version.OpenErrors > 0 {
					files = append(files, Unresolved{at.Name, version})
				}
			}
		}
		lacksRows := state.OpenErrors > state.OpenRefusals && found.OpenErrors == found.OpenRefusals
		if lacksRefusals := state.OpenRefusals > 0 && found.OpenRefusals == 0; !lacksRows && !lacksRefusals {
			break
		}
	}
	slices.SortFunc(files, func(a, b Unresolved) int { return b.Object(b.Name).Compare(a.Object(a.Name)) })
	return files, nil
}

// shardsWithErrors puts first the newest shard with a refused file and the newest with a rejected row.
// Shards that show none come last, and only if the others do not have all that are open.
func shardsWithErrors(tallies map[string]Tally, open int64) []string {
	var first, shown, others []string
	var sum Tally
	for _, name := range slices.SortedFunc(maps.Keys(tallies), func(a, b string) int { return cmp.Compare(b, a) }) {
		tally := tallies[name]
		switch {
		case tally.OpenRefusals > 0 && sum.OpenRefusals == 0, tally.OpenErrors > tally.OpenRefusals && sum.OpenErrors == sum.OpenRefusals:
			first = append(first, name)
		case tally.OpenErrors > 0:
			shown = append(shown, name)
		default:
			others = append(others, name)
		}
		sum = sum.plus(tally)
	}
	if sum.OpenErrors >= open {
		others = nil
	}
	names := slices.Concat(first, shown, others)
	return names[:min(len(names), unresolvedShards)]
}
