package merge_test

import (
	"strings"
	"testing"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/shared/ledger"
)

func TestNoAddedFieldStopsTheSource(t *testing.T) {
	for name, tc := range map[string]struct{ fields, query, want string }{
		"deep records": {strings.Repeat(`"a":{`, 20) + `"x":1` + strings.Repeat("}", 20), "JSON_VALUE(a" + strings.Repeat(".a", 19) + ".x)", "1"},
		"deep arrays":  {strings.Repeat(`"a":[{`, 20) + `"x":1` + strings.Repeat("}]", 20), "ARRAY_LENGTH(a)", "1"},
		"the statement's own names": {
			`"stored":1,"incoming":{"id":2},"s":3,"select":4,"_source_batch":5,"_PARTITIONTIME":6`, "t.stored + t.incoming.id + t.s + t.select", "10",
		},
		"empty things": {`"a":{},"b":[],"c":[{}],"":1,"v":"x"`, "v", "x"},
	} {
		t.Run(name, func(t *testing.T) {
			p := start(t, "key: id, unknown_fields: add")
			p.Put(first, `{"id":1,`+tc.fields+"}")
			p.Put(second, `{"id":1,`+tc.fields+"}")
			wantFault(t, p, "")
			p.Expect("SELECT "+tc.query+" FROM lake.s AS t WHERE dt = '2026-10-10'", tc.want)
		})
	}
}

func TestAnAddedFieldTakesTheTypeOfAStoredColumn(t *testing.T) {
	p := start(t, "key: id")
	p.Put(first, rows("1 2026-01-01 a"))
	p.Configure(pipeline("key: id, unknown_fields: add, columns: [{name: id, type: INT64}]"))
	p.Put(second, rows("2 2026/1/2 b", "3 never b"))
	wantFault(t, p, "")
	p.Expect("SELECT id, day FROM lake.s ORDER BY id", "1 2026-01-01", "2 2026-01-02")
	p.Expect("SELECT line FROM lake.s_error_records", "2")
}

func TestAnyObjectNameKeepsItsEvent(t *testing.T) {
	p := start(t, "")
	p.Put("raw/dt=2026-10-09/\x1b[2J\x00 100% \"売上\"\x7f", rows("1 - a"))
	p.Expect(lake, "1 a")
}

func setPaused(t *testing.T, p *pipelinetest.Pipeline, paused bool) {
	p.Must(ledger.UpdateControls(t.Context(), p.Env(), func(c *ledger.Controls) { c.Paused["s"] = paused }))
}

func TestPendingFilesFollowAChangeOfKey(t *testing.T) {
	p := start(t, "format: csv, key: id")
	setPaused(t, p, true)
	p.Put(first, "id,v\n1,a\n2,b\n")
	p.Configure(pipeline("format: csv, key: day"))
	setPaused(t, p, false)
	p.Sweep()
	p.Expect(lake)
	p.Expect("SELECT errorMessage LIKE '%lacks day%' FROM lake.s_error_records", "true")
}

func TestPendingFilesFollowAChangeOfEventTimeAndNoneIsLost(t *testing.T) {
	p := start(t, "key: id")
	setPaused(t, p, true)
	p.Put(first, rows("1 2026-01-01 overwritten"))
	p.Put(first, rows("2 2026-01-02 b"))
	p.Configure(pipeline("key: id, event_time: day"))
	setPaused(t, p, false)
	p.Sweep()
	p.Expect(lake, "1 overwritten", "2 b")
	state := stateOfS(t, p)
	if got := state.Arrivals.EventTime.Format("2006-01-02"); got != "2026-01-02" {
		t.Errorf("the event time is %s", got)
	}
}

func TestAReplayDoesNotFoldAFileWithoutItsKey(t *testing.T) {
	p := start(t, "key: id, unknown_fields: reject")
	p.Put(first, `{"id_":1,"v":"a"}`+"\n"+`{"id_":2,"v":"b"}`)
	p.Remove(first)
	p.Configure(pipeline("key: id"))
	p.Must(merger(p).Replay(t.Context(), false))
	p.Expect(lake)
	p.Expect(openErrors, first+" NULL")
}
