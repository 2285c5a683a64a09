package page

import (
	"cmp"
	"slices"

	"github.com/freshet-data/freshet/functions/watchdog"
)

// attention is the page's state for what is fresh, and needs a person all the same.
const attention watchdog.State = "attention"

// worstFirst is the order in which states are shown.
var worstFirst = []watchdog.State{watchdog.Stale, watchdog.Unknown, attention, watchdog.StaleUpstream, watchdog.Fresh}

// group is the layers of one source, or a mart or a backup.
type group struct {
	Kind, Name string
	Rows       []watchdog.Row
	Calendar   *calendar
	Rejections *rejections
	Removals   removals
	// Cost is a backup's, once an audit has measured its source.
	Cost *BackupCost
}

// concerns describes what needs a person in a layer, whatever its state.
func concerns(row watchdog.Row) []string {
	found := row.Alarms()
	if row.Paused && row.Layer == watchdog.Lake {
		found = append(found, "is paused")
	}
	return found
}

func stateOf(row watchdog.Row) watchdog.State {
	if row.State == watchdog.Fresh && len(concerns(row)) > 0 {
		return attention
	}
	return row.State
}

func severity(state watchdog.State) int { return slices.Index(worstFirst, state) }

// Lead is the row that speaks for the group: the worst, or else the last.
func (g group) Lead() watchdog.Row {
	lead := g.Rows[len(g.Rows)-1]
	for _, row := range g.Rows {
		if severity(stateOf(row)) < severity(stateOf(lead)) {
			lead = row
		}
	}
	return lead
}

// State is that of the lead.
func (g group) State() watchdog.State { return stateOf(g.Lead()) }

// Findings counts those of all the rows.
func (g group) Findings() (count int) {
	for _, row := range g.Rows {
		count += len(row.Findings)
	}
	return count
}

// NeedsPerson reports whether the group starts out open.
func (g group) NeedsPerson() bool { return severity(g.State()) <= severity(attention) }

// Groups puts those with problems first.
func (p Page) Groups() []group {
	var groups []group
	for _, row := range p.Report.Layers {
		kind := "source"
		if row.Layer == watchdog.Mart || row.Layer == watchdog.Backup {
			kind = string(row.Layer)
		}
		i := slices.IndexFunc(groups, func(g group) bool { return g.Kind == kind && g.Name == row.Name })
		if i < 0 {
			i, groups = len(groups), append(groups, group{Kind: kind, Name: row.Name})
		}
		groups[i].Rows = append(groups[i].Rows, row)
		if row.Layer == watchdog.Lake {
			groups[i].Rejections, groups[i].Removals = rejectionsOf(p.Config, row), p.Activity.Removals[row.Name]
		} else if row.Layer == watchdog.Backup {
			groups[i].Cost = p.BackupCosts[row.Name]
		} else if len(row.Days) > 0 {
			groups[i].Calendar = new(drawCalendar(row))
		}
	}
	slices.SortStableFunc(groups, func(a, b group) int {
		return cmp.Or(cmp.Compare(severity(a.State()), severity(b.State())), cmp.Compare(min(b.Findings(), 1), min(a.Findings(), 1)))
	})
	return groups
}
