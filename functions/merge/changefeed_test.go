package merge_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/ledger"
)

const (
	// In these feeds, day orders the versions and the value "gone" is a delete.
	deleting = `key: id, order_by: day, delete_when: "v = 'gone'"`
	history  = "SELECT id, v, EXTRACT(DAY FROM _valid_from), EXTRACT(DAY FROM _valid_to) FROM lake.s_history ORDER BY id, _valid_from"
)

// put uploads "id day-of-month v" triples under a name.
func put(p *pipelinetest.Pipeline, name string, triples ...string) {
	for i, triple := range triples {
		triples[i] = strings.Replace(triple, " ", " 2026-01-0", 1)
	}
	p.Put("raw/dt=2026-10-10/"+name, rows(triples...))
}

func TestADeleteHoldsInEveryOrderOfArrival(t *testing.T) {
	p := start(t, deleting+", history: true")
	orders := []string{"123", "132", "213", "231", "312", "321"}
	for turn := range 3 {
		var triples []string
		for id, order := range orders {
			day := order[turn] - '0'
			triples = append(triples, fmt.Sprint(id, " ", day, " ", []string{"a", "b", "gone"}[day-1]), fmt.Sprint(10+id, " ", day, " ", []string{"a", "gone", "c"}[day-1]))
		}
		put(p, fmt.Sprint(turn), triples...)
	}
	p.Expect(lake, "10 c", "11 c", "12 c", "13 c", "14 c", "15 c")
	p.Expect("SELECT id >= 10, v, EXTRACT(DAY FROM _valid_from), EXTRACT(DAY FROM _valid_to), COUNT(*) FROM lake.s_history GROUP BY 1, 2, 3, 4 ORDER BY 1, 2",
		"false a 1 2 6", "false b 2 3 6", "true a 1 2 6", "true c 3 NULL 6")
}

func TestADeleteRowNeedsOnlyItsKeyAndOrder(t *testing.T) {
	p := start(t, `format: csv, key: id, order_by: n, partition_by: day, where: "v != 'no'", delete_when: "op = 'D'", columns: [{name: op, type: STRING, store: false},
		{name: id, type: INT64, mode: REQUIRED}, {name: n, type: INT64}, {name: day, type: DATE, mode: REQUIRED}, {name: v, type: STRING, mode: REQUIRED}]`)
	p.Put("raw/dt=2026-10-10/a", "op,id,n,day,v\nI,1,1,2026-01-01,a\nI,2,1,2026-01-01,a\nI,3,1,2026-01-01,\n")
	p.Put("raw/dt=2026-10-10/b", "op,id,n\nD,1,2\nD,4,2\nD,,2\n")
	p.Expect(lake, "2 a")
	p.Expect(openErrors, "raw/dt=2026-10-10/a 4", "raw/dt=2026-10-10/b 4")
	head, err := ledger.Open(p.Env(), "s").Log.Head(t.Context())
	if want := (ledger.Counts{Read: 3, Deleted: 1, Superseded: 1, Rejected: 1}); err != nil || head.Last.Counts != want {
		t.Errorf("the counts are %+v, error %v", head.Last.Counts, err)
	}
}

func TestDeletesOutliveARebuildAndARestore(t *testing.T) {
	p := start(t, deleting)
	put(p, "a", "1 1 a", "2 1 a")
	p.Query("CREATE TABLE lake.saved COPY lake.s")
	put(p, "b", "1 3 gone")
	p.Must(merger(p).Rebuild(t.Context(), false))
	put(p, "c", "1 2 late")
	p.Expect(lake, "2 a")
	p.Expect("SELECT id, v FROM lake.s_changes", "1 NULL")

	p.Remove("raw/dt=2026-10-10/b")
	wantError(t, merger(p).Rebuild(t.Context(), false), "would lose 1 of the rows")
	p.Query("CREATE OR REPLACE TABLE lake.s COPY lake.saved")
	p.Must(merger(p).Adopt(t.Context(), civil.Date{}))
	p.Expect(lake, "2 a")

	p.Query("DROP TABLE lake.s_changes")
	p.Sweep()
	wantFault(t, p, "s_changes is missing")
}

func TestASweepDropsWhatAStalledCallCreatesForAnEndedRebuild(t *testing.T) {
	p := start(t, deleting+", history: true")
	put(p, "a", "1 1 a")
	p.Must(merger(p).Rebuild(t.Context(), false))
	state := stateOfS(t, p)
	for _, suffix := range []string{"", "_changes", "_history"} {
		p.Query("CREATE TABLE lake." + state.Discarded[0].Table.Table + suffix + " (id INT64)")
		p.Sweep()
		wantStagingTables(t, p, 0)
	}
	p.Expect(history, "1 a 1 NULL")
}

func TestTrackCollapsesVersionsAndALateOneSplitsThem(t *testing.T) {
	p := start(t, deleting+", history: true, track: v")
	put(p, "a", "1 1 a", "1 3 a", "1 5 a", "1 6 gone", "1 7 a")
	put(p, "again", "1 1 a")
	p.Expect(history, "1 a 1 6", "1 a 7 NULL")
	put(p, "late", "1 2 b")
	p.Expect(history, "1 a 1 2", "1 b 2 3", "1 a 3 6", "1 a 7 NULL")
	p.Configure(pipeline(deleting + ", history: true"))
	p.Sweep()
	p.Expect(history, "1 a 1 2", "1 b 2 3", "1 a 3 5", "1 a 5 6", "1 a 7 NULL")
}

// During a deployment, calls with the old configuration and the new run side by side.
func TestCallsThatDisagreeOnHistoryDoNotUndoEachOtherForEver(t *testing.T) {
	const keyed = "key: [id], order_by: [v]"
	p := start(t, keyed)
	p.Put("raw/dt=2026-10-09/a", rows("1 2026-01-01 a"))
	old := merger(p)
	p.Configure(pipeline(keyed + ", history: true"))

	// The old call comes between any two batches of the new one.
	env, book, turns := *p.Env(), ledger.Open(p.Env(), "s"), 0
	env.Now = func() time.Time {
		if state, _ := book.State(t.Context()); state.History != nil && turns < 20 {
			turns++
			p.Must(old.Merge(t.Context()))
		}
		return p.Env().Now()
	}
	if err := merge.New(&env, env.Config.Sources["s"]).Merge(t.Context()); !cloud.Transient(err) || turns > 2 {
		t.Errorf("the history was turned off %d times, and the call ended with %v", turns, err)
	}
	p.Sweep()
	p.Expect("SELECT id FROM lake.s_history", "1")
}

func TestTurningHistoryOnFillsItAndAMartReadsIt(t *testing.T) {
	t.Parallel()
	p := pipelinetest.New(t, pipeline("key: id"), pipelinetest.Options{Files: map[string]string{"m.sql": `SELECT COUNT(*) AS n FROM ${ref("s_history")}`}})
	p.Put("raw/dt=2026-10-01/a", rows("1 - a"))
	p.Put("raw/dt=2026-10-04/a", rows("1 - c"))
	p.Put("raw/dt=2026-10-05/a", rows("2 - only"))
	p.Remove("raw/dt=2026-10-05/a")
	p.Configure(pipeline("key: id, history: true, columns: [{name: id, type: INT64}, {name: day, type: DATE}, {name: v, type: STRING}]") + "\nmarts: {m: {sql: m.sql}}")
	p.Sweep()
	p.Expect(history, "1 a 1 4", "1 c 4 NULL", "2 only 5 NULL")
	p.Put("raw/dt=2026-10-02/a", rows("1 - b")) // The lake table does not change.
	p.Expect("SELECT n FROM mart.m", "4")

	p.Configure(pipeline("key: id, history: true, columns: [{name: id, type: NUMERIC}, {name: v, type: STRING}, {name: r, type: RECORD, fields: [{name: x, type: JSON}]}]"))
	p.Put("raw/dt=2026-10-06/a", `{"id":1.5,"r":{"x":[1]}}`)
	p.Expect("SELECT CAST(id AS STRING), TO_JSON_STRING(r.x) FROM lake.s_history WHERE dt = '2026-10-06'", "1.5 [1]")
}

func TestSomeoneElsesHistoryTableIsLeftAlone(t *testing.T) {
	p := start(t, "key: id")
	put(p, "a", "1 1 a")
	p.Query("CREATE TABLE lake.s_history AS SELECT 1 AS mine")
	p.Configure(pipeline("key: id, history: true"))
	p.Sweep()
	wantFault(t, p, "s_history exists without Freshet's columns")
	wantError(t, merger(p).Rebuild(t.Context(), true), "rename it")
	p.Expect("SELECT mine FROM lake.s_history", "1")
}
