package watchdog_test

import (
	"testing"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/watchdog"
)

func TestWhatTheSourceTableLeavesOutIsAFindingUntilItIsGone(t *testing.T) {
	t.Parallel()
	w := watch(t, "sources: {feed: {prefix: feed/, columns: [{name: id, type: INT64}, {name: a_b, type: STRING}]}}", pipelinetest.Options{})
	id := watchdog.ID{Layer: watchdog.Source, Name: "feed"}
	w.Put(w.today("a"), `{"id":1,"a-b":"x"}`)
	w.Put(w.today("b"), `[{"id":2}]`)
	report := w.expectStates()
	w.expectFinding(report, id, watchdog.SourceLeavesOut, "column a_b, because in most files it goes by another name")
	w.expectFinding(report, id, watchdog.SourceLeavesOut, `/b", because it does not have one JSON object per line`)

	w.Put(w.today("a"), `{"id":1,"a_b":"x"}`)
	w.Remove(w.today("b"))
	w.Sweep()
	if findings := w.expectStates().Row(id).Findings; len(findings) > 0 {
		t.Errorf("findings remain: %+v", findings)
	}
}
