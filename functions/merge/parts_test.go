package merge_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/ledger"
)

const (
	partial   = "layout: flat, key: id, order_by: n, partial_updates: true, columns: [{name: id, type: INT64}, {name: n, type: INT64}, {name: day, type: DATE}, {name: v, type: STRING}]"
	debezium  = "layout: flat, key: id, envelope: debezium"
	unchanged = "__debezium_unavailable_value"
)

func wantUnstated(t *testing.T, p *pipelinetest.Pipeline, want ...ledger.Unstated) {
	t.Helper()
	if state, err := ledger.Open(p.Env(), "s").State(t.Context()); err != nil || !slices.Equal(state.Unstated, want) {
		t.Errorf("the unstated values are %v, want %v, error %v", state.Unstated, want, err)
	}
}

func TestTheNewestVersionThatStatesAColumnWinsInEveryOrder(t *testing.T) {
	p := start(t, partial+`, partition_by: day, history: true, delete_when: "v = 'gone'"`)
	// Each kind of key has three versions, and comes in all six orders.
	kinds := [][3]string{
		{`"v":"A","day":"2026-01-01"`, `"v":"B"`, `"day":"2026-01-03"`},
		{`"v":"A","day":"2026-01-01"`, `"v":null`, `"v":"` + unchanged + `"`},
		{`"v":"A","day":"2026-01-01"`, `"v":"gone"`, `"v":"C"`},
	}
	for turn := range 3 {
		var lines []string
		for kind, versions := range kinds {
			for i, order := range []string{"123", "132", "213", "231", "312", "321"} {
				lines = append(lines, fmt.Sprintf(`{"id":%d,"n":%c,%s}`, 10*kind+i, order[turn], versions[order[turn]-'1']))
			}
		}
		p.Put(fmt.Sprint("raw/", turn), strings.Join(lines, "\n"))
	}
	p.Expect("SELECT DIV(id, 10), v, day, _source_unstated, COUNT(*) FROM lake.s GROUP BY 1, 2, 3, 4 ORDER BY 1",
		"0 B 2026-01-03 NULL 6", "1 NULL 2026-01-01 NULL 6", "2 C NULL day 6")
	p.Expect("SELECT v, day, _valid_from, _valid_to, COUNT(*) FROM lake.s_history WHERE id < 10 GROUP BY 1, 2, 3, 4 ORDER BY 3",
		"A 2026-01-01 1 2 6", "B 2026-01-01 2 3 6", "B 2026-01-03 3 NULL 6")
	wantUnstated(t, p, ledger.Unstated{Name: "day", Count: 6})
	wantVerified(t, p, merge.Days{}, nil)
}

func TestPartialUpdatesOfOneVersionAllCount(t *testing.T) {
	p := start(t, "key: id, partial_updates: true, unknown_fields: add, history: true")
	p.Put("raw/dt=2026-10-02/a", `{"id":1,"v":"a"}`+"\n"+`{"id":1,"day":"2026-01-01"}`+"\n"+`{"id":2,"v":"b","day":null,"late":null}`)
	p.Put("raw/dt=2026-10-01/a", `{"id":1,"late":5}`+"\n"+`{"id":2,"late":5}`)
	p.Expect("SELECT id, v, day, late FROM lake.s ORDER BY id", "1 a 2026-01-01 5", "2 b NULL NULL")
	p.Expect(history, "1 NULL 1 2", "1 a 2 NULL", "2 NULL 1 2", "2 b 2 NULL")
}

func TestWhatIsLeftOutIsNeitherComputedNorChecked(t *testing.T) {
	p := start(t, `key: id, partial_updates: true, checks: [{not_null: [v], on_failure: reject}], columns: [{name: id, type: INT64}, {name: v, type: STRING},
		{name: n, type: INT64, mode: REQUIRED}, {name: card, type: STRING, store: false}, {name: last, type: STRING, mode: REQUIRED, expr: "RIGHT(card, 1)"}]`)
	p.Put("raw/dt=2026-10-02/a", `{"id":1,"n":2}`+"\n"+`{"id":1,"v":null}`+"\n"+`{"id":1,"n":null}`)
	p.Put("raw/dt=2026-10-01/a", `{"id":1,"n":1,"v":"a","card":"1234"}`)
	p.Expect("SELECT id, n, v, last FROM lake.s", "1 2 a 4")
	p.Expect(openErrors, "raw/dt=2026-10-02/a 2", "raw/dt=2026-10-02/a 3")
}

func TestARowThatBigQueryRejectedIsStillPartialWhenItIsReplayed(t *testing.T) {
	p := start(t, partial+", checks: [{condition: day < '2026-01-02', on_failure: reject}]")
	p.Put("raw/a", `{"id":1,"n":1,"v":"a","day":null}`+"\n"+`{"id":1,"n":2,"day":"2026-01-02"}`)
	p.Remove("raw/a")
	p.Configure(pipeline(partial))
	p.Must(merger(p).Replay(t.Context(), false))
	p.Expect("SELECT v, day FROM lake.s", "a 2026-01-02")
}

// events writes Debezium's from "position op id v" quadruples.
func events(changes ...string) string {
	var lines []string
	for _, each := range changes {
		cells := strings.Fields(strings.ReplaceAll(each, "=", unchanged))
		row := ""
		if len(cells) > 2 {
			row = fmt.Sprintf(`"before":{"id":%s},`, cells[2])
		}
		if len(cells) > 3 {
			row = fmt.Sprintf(`"after":{"id":%s,"day":20454,"v":%q},`, cells[2], cells[3])
		}
		lines = append(lines, fmt.Sprintf(`{%s"op":%q,"source":{"table":"t","lsn":%s,"ts_ms":17908488%02[3]s000}}`, row, cells[1], cells[0]))
	}
	return strings.Join(lines, "\n")
}

const historyOfEvents = "SELECT id, v, EXTRACT(SECOND FROM _valid_from), EXTRACT(SECOND FROM _valid_to) FROM lake.s_history ORDER BY id, _source_position"

func TestATruncateRemovesOlderRowsWheneverTheyCome(t *testing.T) {
	p := start(t, debezium+", history: true, partition_by: day, where: id IS NOT NULL")
	p.Put("raw/a", events("1 c 1 a", "20 c 2 b"))
	p.Put("raw/truncate", events("10 t"))
	p.Put("raw/b", events("2 c 2 late", "9 c 3 late"))
	p.Expect(lake, "2 b")
	p.Expect(historyOfEvents, "1 a 1 10", "2 late 2 10", "2 b 20 NULL", "3 late 9 10")
	p.Put("raw/c", events("5 t"))
	p.Expect(historyOfEvents, "1 a 1 5", "2 late 2 5", "2 b 20 NULL", "3 late 9 10")
	wantVerified(t, p, merge.Days{}, nil)

	retractLive(t, p, "raw/truncate")
	p.Expect(lake, "2 b", "3 late")
	retractLive(t, p, "raw/a")
	p.Expect(historyOfEvents, "2 late 2 5", "3 late 9 NULL")
	wantVerified(t, p, merge.Days{}, nil)
}

func TestAValueFollowsItsRowThroughSeveralKeys(t *testing.T) {
	p := start(t, debezium)
	p.Put("raw/moves", events("3 d 1", "3 c 2 =", "4 u 2 =", "5 d 2", "5 c 3 =", "6 c 1 new", "7 c 9 mine"))
	p.Expect(lake, "1 new", "3 NULL", "9 mine")
	wantUnstated(t, p, ledger.Unstated{Name: "v", Count: 1})
	p.Query("DELETE lake.s WHERE id = 9")
	p.Put("raw/first", events("1 c 1 A"))
	p.Put("raw/second", events("2 u 1 B"))
	p.Expect(lake, "1 new", "3 B")
	wantUnstated(t, p)

	retractLive(t, p, "raw/second")
	p.Expect(lake, "1 new", "3 A")
	p.Must(merger(p).Reload(t.Context(), civil.Date{}, civil.Date{}, false))
	p.Expect(lake, "1 new", "3 A", "9 mine")
	p.Remove("raw/first")
	wantVerified(t, p, merge.Days{}, nil)
}

func TestATruncateStaysInItsShard(t *testing.T) {
	p := start(t, "path: '{shard}/*', envelope: debezium, key: [shard, id], columns: [{name: shard, type: STRING}, {name: id, type: INT64}, {name: day, type: DATE}, {name: v, type: STRING}]")
	p.Put("raw/eu/a", events("1 c 1 eu"))
	p.Put("raw/us/a", events("1 c 1 us", "2 t"))
	p.Expect(lake, "1 eu")
}

func TestChangesApplyToAnAdoptedTable(t *testing.T) {
	p := start(t, debezium)
	p.Query("CREATE TABLE lake.s AS SELECT id, DATE '2026-01-01' AS day, 'loaded' AS v FROM UNNEST([1, 2]) AS id")
	p.Must(merger(p).Adopt(t.Context(), civil.Date{}))
	p.Put("raw/a", events("1 u 1 =", "2 d 2", "2 c 3 ="))
	p.Expect(lake, "1 loaded", "3 loaded")
}

func TestAFileOfAnotherTableStaysRefused(t *testing.T) {
	p := start(t, "layout: flat, key: id, envelope: {kind: debezium, table: t}")
	in := func(schema, changes string) string {
		return strings.ReplaceAll(changes, `"table"`, `"schema":"`+schema+`","table"`)
	}
	p.Put("raw/a", in("public", events("1 c 1 a")))
	p.Put("raw/b", in("staging", events("2 t", "3 c 2 b")))
	p.Expect(`SELECT errorMessage LIKE '%envelope: {kind: debezium, table: %' FROM lake.s_error_records`, "true")
	p.Must(merger(p).Replay(t.Context(), false))
	p.Must(merger(p).Rebuild(t.Context(), false))
	p.Expect(lake, "1 a")

	retractLive(t, p, "raw/a")
	p.Must(merger(p).Replay(t.Context(), false))
	p.Expect(lake, "2 b")
}

func TestARowKeepsItsValuesWhereItsComputedKeyStaysTheSame(t *testing.T) {
	p := start(t, `layout: flat, envelope: debezium, key: k, columns: [{name: id, type: INT64}, {name: day, type: DATE}, {name: v, type: STRING}, {name: k, type: INT64, expr: ABS(id)}]`)
	p.Put("raw/a", events("1 c 1 a", "2 d 1", "2 c -1 ="))
	p.Expect(lake, "-1 a")
}

func TestAHistoryDoesNotStartFromChangesWithoutATime(t *testing.T) {
	const feed = "layout: flat, key: id, envelope: wal2json"
	p := start(t, feed)
	p.Put("raw/a", `{"action":"I","lsn":"0/1","table":"t","columns":[{"name":"id","value":1}]}`)
	p.Configure(pipeline(feed + ", history: true"))
	if err := merger(p).Sync(t.Context()); err == nil || !strings.Contains(err.Error(), "do not say when") {
		t.Errorf("got %v", err)
	}
}

func TestAFullLoadLosesToEveryChange(t *testing.T) {
	p := start(t, "layout: flat, key: id, envelope: dms")
	p.Put("raw/20261001-090000123.csv", "U,1,2026-01-01,changed\nD,2,,\n")
	p.Put("raw/LOAD00000001.csv", "1,2026-01-01,loaded\n2,2026-01-01,loaded\n3,2026-01-01,loaded\n")
	p.Expect(lake, "1 changed", "3 loaded")
	p.Expect(openErrors)
}
