package scaffold

import (
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/screen/guess"
)

// This file lets the tables of one producer learn from each other. A small table seldom shows all of its habits.

// family is the same for tables that come together: in one format, on the same last day, in one folder or in folders side by side.
func (t *table) family() string {
	parent := t.feed.Folder()
	if !t.feed.isShared() {
		parent, _ = path.Split(strings.TrimSuffix(parent, "/"))
	}
	var last civil.Date
	if days := t.feed.days; len(days) > 0 {
		last = days[len(days)-1]
	}
	return fmt.Sprint(parent, "\n", t.proposal.Reading.Format, t.proposal.Reading.Delimiter, t.Envelope.Kind, last)
}

// fewestInFamily keeps two feeds that only happen to lie together from being taken for one producer's.
const fewestInFamily = 3

func familiesOf(tables []*table) (families [][]*table) {
	byKey := map[string][]*table{}
	for _, t := range tables {
		if t.err == nil {
			byKey[t.family()] = append(byKey[t.family()], t)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		if len(byKey[key]) >= fewestInFamily {
			families = append(families, byKey[key])
		}
	}
	return families
}

// shareDialects gives each table the settings that its family agrees on. Those that decide between two
// readings of a value are shared only within one folder.
func shareDialects(tables []*table) {
	for _, family := range familiesOf(tables) {
		escapes, marks, dates := map[config.Escape]bool{}, map[config.DecimalMark]bool{}, map[config.DateFormat]bool{}
		var nulls []string
		for _, t := range family {
			r := t.proposal.Reading
			escapes[r.Escape], marks[r.DecimalSeparator], dates[r.DateFormat] = true, true, true
			nulls = append(nulls, slices.DeleteFunc(slices.Clone(r.NullMarkers), func(word string) bool { return !guess.IsSurelyNull(word) })...)
		}
		for _, t := range family {
			shared := t.Reading
			if shared.NullMarkers = slices.Compact(slices.Sorted(slices.Values(nulls))); t.feed.isShared() && len(t.proposal.Questions) > 0 {
				shared.DecimalSeparator, shared.DateFormat = onlyOne(marks), onlyOne(dates)
			}
			if !t.proposal.HasOtherBackslashes {
				shared.Escape = onlyOne(escapes)
			}
			t.isOutdated = !reflect.DeepEqual(shared, t.Reading)
			t.Reading = shared
		}
	}
}

// onlyOne returns the one setting that is not empty, if there is just one.
func onlyOne[T ~string](settings map[T]bool) T {
	if stated := slices.DeleteFunc(slices.Collect(maps.Keys(settings)), func(setting T) bool { return setting == "" }); len(stated) == 1 {
		return stated[0]
	}
	return ""
}

// settleAmongDumps takes a family for a database's dump if at least two in three of the tables that show anything are dumped whole.
func settleAmongDumps(tables []*table) {
	for _, family := range familiesOf(tables) {
		dumps, others := 0, 0
		for _, t := range family {
			if t.verdict.Mode == config.Latest {
				dumps++
			} else if !t.verdict.InDoubt {
				others++
			}
		}
		for i := 0; i < len(family) && dumps >= 2 && dumps >= 2*others; i++ {
			family[i].verdict = family[i].verdict.AmongDumps(dumps)
			family[i].verdict.Repeats = true // Any table of a database can have a quiet day.
		}
	}
}
