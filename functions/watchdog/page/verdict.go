package page

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/functions/watchdog"
)

// verdict is what the header says.
type verdict struct {
	// State is the worst of the layers'. It is fresh only if nothing needs a person.
	State    watchdog.State
	Headline string
	// Subjects are what the headline is about. There are none if it is about the whole pipeline.
	Subjects []subject
}

// subject is a layer, with what is wrong with it unless the headline says so.
type subject struct {
	watchdog.ID
	Text string
}

// namedSubjects keeps the header short when a stopped scheduler hits every source.
const namedSubjects = 6

// Verdict sums up the report.
func (p Page) Verdict() verdict {
	for _, fault := range []struct {
		state     watchdog.State
		one, many string
	}{{watchdog.Stale, "is stale", "are stale"}, {watchdog.Unknown, "could not be checked", "could not be checked"}} {
		var subjects []subject
		for _, row := range p.Report.In(fault.state) {
			subjects = append(subjects, subject{row.ID, row.String()})
		}
		if len(subjects) == 1 {
			return verdict{fault.state, subjects[0].Text + " " + fault.one, subjects}
		} else if len(subjects) > 1 {
			return verdict{fault.state, fmt.Sprintf("%d layers %s", len(subjects), fault.many), subjects}
		}
	}
	var subjects []subject
	for _, row := range p.Report.Layers {
		for _, concern := range concerns(row) {
			subjects = append(subjects, subject{row.ID, row.String() + " " + concern})
		}
	}
	switch {
	case len(subjects) == 1:
		return verdict{attention, subjects[0].Text, subjects}
	case len(subjects) > 1:
		return verdict{attention, fmt.Sprintf("%d things need attention", len(subjects)), subjects}
	case len(p.Report.Warnings) > 0 || p.Activity.Err != nil:
		return verdict{State: attention, Headline: "No layer is stale, but there is a warning"}
	}
	return verdict{State: watchdog.Fresh, Headline: "Every layer is fresh"}
}

// Named are the first subjects of a headline that only counts them.
func (v verdict) Named() []subject {
	if len(v.Subjects) == 1 {
		return nil
	}
	return v.Subjects[:min(len(v.Subjects), namedSubjects)]
}

// Unnamed counts the rest.
func (v verdict) Unnamed() int { return max(0, len(v.Subjects)-namedSubjects) }

// Words is what the filter finds a group by: a line for each layer, so that "lake stale" does not find a stale landing.
func (v verdict) Words(g group) string {
	var lines []string
	for _, row := range g.Rows {
		words := slices.Concat([]string{g.Kind, row.String(), string(row.Code)}, concerns(row))
		if state := stateOf(row); state != watchdog.Fresh || g.State() == watchdog.Fresh {
			words = append(words, "is", string(state), inWords(state))
		}
		if len(v.Subjects) == 0 || slices.ContainsFunc(v.Subjects, func(s subject) bool { return s.ID == row.ID }) {
			words = append(words, v.Headline)
		}
		for _, found := range row.Findings {
			words = append(words, string(found.Code), found.Kind)
		}
		if !row.MutedUntil.IsZero() {
			words = append(words, "muted")
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return strings.Join(lines, "\n")
}

func inWords(state watchdog.State) string { return strings.ReplaceAll(string(state), "_", " ") }
