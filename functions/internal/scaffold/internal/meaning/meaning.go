// Package meaning works out what a feed's deliveries mean, and when they come. It decides in pure functions.
package meaning

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/guess"
)

// Verdict is the mode that suits a feed.
type Verdict struct {
	Mode config.Mode
	// Why gives the evidence in a few words, without any value.
	Why string
	// InDoubt says that the evidence allows other modes. Mode is then one that drops no row which may be wanted.
	InDoubt bool
	// Keys are unique within each delivery, the likeliest first. OrderBy is empty if no column tells versions apart.
	Keys    [][]string
	OrderBy []string
	// Repeats says that a delivery has been empty, or the same as the last.
	Repeats bool
	// dumpsToSettle is how many whole dumps beside it show that it is one too, if it is in doubt.
	dumpsToSettle int
}

// Judge takes the names that a table goes by, and its sampled deliveries, oldest first.
func Judge(names []string, deliveries []*Delivery) Verdict {
	e := &evidence{names: names, columns: deliveries[0].columns, deliveries: deliveries}
	var all, compared []int
	stamps := e.stamps()
	for column := range e.columns {
		if all = append(all, column); len(e.pairs()) == 0 || !slices.Contains(stamps, column) {
			compared = append(compared, column)
		}
	}
	keys := slices.DeleteFunc(e.keys(), func(key []int) bool { return !isSubset(key, compared) })
	identity := compared
	if len(keys) > 0 {
		identity = keys[0]
	}
	o := e.overlapOf(e.pairs(), identity, compared)
	v := e.judge(o, identity, len(keys) > 0, stamps)
	if column, _ := e.orderColumn(o); column >= 0 {
		v.OrderBy = e.namesOf([]int{column})
	}
	for _, key := range keys {
		v.Keys = append(v.Keys, e.namesOf(key))
	}
	v.Repeats = e.repeats(all)
	return v
}

func sure(mode config.Mode, format string, args ...any) Verdict {
	return Verdict{Mode: mode, Why: fmt.Sprintf(format, args...)}
}

func doubt(mode config.Mode, format string, args ...any) Verdict {
	return Verdict{Mode: mode, Why: fmt.Sprintf(format, args...), InDoubt: true}
}

// A dump has at least dumpShare in a hundred of the last one's rows.
const dumpShare = 80

func (e *evidence) judge(o overlap, identity []int, hasKey bool, stamps []int) Verdict {
	ownDay := slices.IndexFunc(stamps, func(column int) bool { return !fetchName.MatchString(guess.Words(e.columns[column].Name)) })
	mostlySame, share := o.kept > 0 && 2*o.same >= o.kept, 100*o.kept/max(1, o.rows)
	switch {
	case len(e.deliveries) < 2:
		return doubt(config.Append, "one delivery does not show what the next will mean")
	case o.rows == 0:
		return doubt(config.Append, "too few deliveries have rows to compare")
	case ownDay >= 0 && mostlySame && share >= dumpShare && o.rows > len(e.pairs()):
		return doubt(config.Append, "most rows come again with a new %s, as a series or as a dump", e.columns[stamps[ownDay]].Name)
	case ownDay >= 0:
		return sure(config.Append, "the column %s has a new time in each delivery, so its rows are new", e.columns[stamps[ownDay]].Name)
	case o.kept == 0:
		return sure(config.Append, "no delivery has a row of the one before")
	case mostlySame:
		return e.judgeRepeats(identity, hasKey, share)
	}
	return e.judgeChanges(o, identity, share)
}

// judgeRepeats takes deliveries whose shared rows are mostly unchanged.
func (e *evidence) judgeRepeats(identity []int, hasKey bool, share int) Verdict {
	keeping := config.Append
	if hasKey {
		keeping = config.Merge
	}
	first, last := e.pairs()[0].before, e.deliveries[len(e.deliveries)-1]
	farApart := e.overlapOf([]pair{{first, last}}, identity, identity)
	isPartial := slices.ContainsFunc(e.deliveries, func(d *Delivery) bool { return d.partial })
	switch window := e.window(identity); {
	case window >= 0:
		v := sure(keeping, "each delivery is a window that moves along %s", e.columns[window].Name)
		v.InDoubt = !hasKey
		return v
	case share >= dumpShare && 2*farApart.kept >= farApart.rows:
		return sure(config.Latest, "each delivery is a whole dump: it has %d%% of the last one's rows", share)
	case 2*share < 100 && !e.isOwnKey(identity) && !slices.ContainsFunc(e.columns, isTime):
		return doubt(config.Append, "some rows come again, and no id or time shows whether they are the same event")
	case 2*share < 100 && hasKey && !isPartial:
		return sure(config.Merge, "deliveries overlap: each has %d%% of the last one's keys", share)
	}
	return doubt(keeping, "each delivery has %d%% of the last one's rows, as a dump or as an overlap", share)
}

// judgeChanges takes deliveries whose shared keys mostly have other values. Those may be versions of a row, or new events of one customer.
func (e *evidence) judgeChanges(o overlap, key []int, share int) Verdict {
	_, hasVersions := e.orderColumn(o)
	isOwn := e.isOwnKey(key)
	switch name := strings.Join(e.namesOf(key), ", "); {
	case hasVersions && share >= dumpShare:
		return doubt(config.Merge, "nearly every %s comes again in a newer version, as a change or in a dump", name)
	case hasVersions, isOwn && share < dumpShare:
		return sure(config.Merge, "deliveries overlap: some keys come again with other values")
	default:
		v := doubt(config.Append, "the same %s comes again with other values, as a newer version or as a new row", name)
		if len(key) != 1 || e.fitnessOf(key[0]) != ownID {
			v.dumpsToSettle = tablesOfDatabase
		}
		return v
	}
}

// Unordered is for whole dumps of which nothing shows the newest.
func (v Verdict) Unordered(why string) Verdict {
	if v.Mode, v.Why, v.InDoubt, v.dumpsToSettle = config.Append, why, true, math.MaxInt; len(v.Keys) > 0 {
		v.Mode = config.Merge
	}
	return v
}

// tablesOfDatabase is how many dumps make a database. There, a table of daily figures would have a column for the day.
const tablesOfDatabase = 5

// AmongDumps settles a table's verdict where most tables beside it are dumped whole. It takes their number.
func (v Verdict) AmongDumps(dumps int) Verdict {
	switch {
	case v.InDoubt && dumps >= v.dumpsToSettle:
		v.Mode, v.Why, v.InDoubt = config.Latest, "most tables beside it are whole dumps", false
	case v.Mode != config.Latest:
		v.Why, v.InDoubt = v.Why+", though most tables beside it are whole dumps", true
	}
	return v
}

// Columns returns those of a source that are compared: all but the branch's, and those that are named.
func Columns(source *config.Source, without ...string) schema.Schema {
	without = append(without, source.Template().BranchParts()...)
	return source.Columns.Fields.Without(func(f schema.Field) bool { return slices.Contains(without, f.Name) })
}
