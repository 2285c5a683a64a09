package plan_test

import (
	"slices"
	"testing"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/plan/plantest"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// days are count partitions in a row, and the NULL one.
func days(first, count int) schema.Region {
	return schema.Within(plantest.Days(first, count).Union(schema.Partitions{Null: true}))
}

// within narrows a region to a scope's limit, if that has one.
func within(region, limit schema.Region) schema.Region {
	if _, limited := limit.Partitions(); limited {
		return limit
	}
	return region
}

func covers(region, other schema.Region) bool {
	partitions, _ := region.Partitions()
	return !region.Union(other).Exceeds(partitions.Len())
}

// checkScopes takes each incoming row to be written in its own partition, and to leave any of the stored ones.
func checkScopes(t *testing.T, scopes []statement.Scope, incoming, stored schema.Region) {
	t.Helper()
	written := schema.Nowhere()
	for _, scope := range scopes {
		into, from := within(incoming, scope.Incoming), within(scope.Touched, scope.Changed)
		if into.Union(from).Exceeds(plan.MaxJobPartitions) {
			t.Error("a job may change over 4,000 partitions")
		}
		if !covers(scope.Touched, into.Union(stored)) {
			t.Error("a job does not see all the stored rows of its keys")
		}
		met := schema.Nowhere()
		for _, other := range scopes {
			if covers(within(incoming, other.Incoming), into) {
				met = met.Union(within(other.Touched, other.Changed))
			}
		}
		if written = written.Union(into); !covers(met, into.Union(stored)) {
			t.Error("no job lets some incoming rows replace some stored ones")
		}
	}
	if !covers(written, incoming) {
		t.Error("no job writes some of the incoming rows")
	}
}

func TestNoJobChangesTooManyPartitionsAndTogetherTheyChangeAll(t *testing.T) {
	for name, sizes := range map[string]struct{ incoming, stored int }{
		"few": {3, 5}, "at the limit": {1999, 2000}, "just over it": {1999, 2001}, "many stored": {1, 7000}, "many incoming": {4000, 1}, "a full table": {4100, 5800},
	} {
		t.Run(name, func(t *testing.T) {
			incoming, stored := days(0, sizes.incoming), days(sizes.incoming, sizes.stored)
			both := incoming.Union(stored)
			checkScopes(t, plan.Scopes(incoming, nil), incoming, schema.Nowhere())
			checkScopes(t, plan.Scopes(incoming, &stored), incoming, stored)
			checkScopes(t, plan.Throughout(both), both, both)

			parts, changed := plan.Parts(both), schema.Nowhere()
			for _, part := range parts {
				changed = changed.Union(within(part.Touched, part.Changed))
			}
			tooWide := func(s statement.Scope) bool { return within(s.Touched, s.Changed).Exceeds(plan.MaxJobPartitions) }
			if !covers(changed, both) || slices.ContainsFunc(parts, tooWide) {
				t.Error("the parts leave out partitions, or one has too many")
			}
			if fits := !both.Exceeds(plan.MaxJobPartitions); fits && len(parts)+len(plan.Throughout(both))+len(plan.Scopes(incoming, &stored)) != 3 {
				t.Error("work that fits one job is split")
			}
		})
	}
}

func TestWhichJobsAChangeFeedTakes(t *testing.T) {
	earlier := report.Feed{LastTruncate: "13", LastMove: "15", Partial: true}
	for _, c := range []struct {
		name            string
		stored, inBatch report.Feed
		want            string
	}{
		{"whole rows", report.Feed{}, report.Feed{First: "11"}, "changes merge"},
		{"a partial update", report.Feed{}, report.Feed{First: "11", Partial: true}, "changes changes merge"},
		{"a truncate", report.Feed{}, report.Feed{First: "11", LastTruncate: "11"}, "changes changes merge"},
		{"after all that links keys", earlier, report.Feed{First: "16"}, "changes changes merge"},
		{"before a change of key", earlier, report.Feed{First: "14"}, "changes changes moves changes merge"},
		{"before a truncate too", earlier, report.Feed{First: "12"}, "changes changes changes moves changes merge"},
	} {
		w := plantest.Running(t, "key: id, envelope: debezium")
		w.State.Feed = c.stored
		if w.Merge("9/a", func(file *ledger.Screened) { file.Feed = c.inBatch }); plantest.Tasks(w.Last) != c.want {
			t.Errorf("%s: got %q, want %q", c.name, plantest.Tasks(w.Last), c.want)
		}
	}
}
