package merge_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/ledger"
)

// These tests are of repairs and verifications on tables that are not quite as the configuration describes them.

func reloadAll(t *testing.T, p *pipelinetest.Pipeline) error {
	return merger(p).Reload(t.Context(), civil.Date{Year: 2026, Month: 1, Day: 1}, civil.Date{Year: 2026, Month: 12, Day: 31}, false)
}

func TestARetractionTakesItsValuesOutOfAColumnThatIsNoLongerDeclared(t *testing.T) {
	const declared = "key: id, history: true, columns: [{name: id, type: INT64}, {name: v, type: STRING}"
	p := start(t, declared+", {name: w, type: STRING}]")
	p.Put(oct10+"a", `{"id":1,"v":"good","w":"good"}`)
	p.Put(oct10+"b", `{"id":1,"v":"bad","w":"bad"}`)
	p.Configure(pipeline(declared + "]"))
	p.Must(pipelinetest.Retract(t.Context(), merger(p), retraction("dt=2026-10-10/b")))
	for _, table := range []string{"s", "s_changes", "s_history"} {
		p.Expect("SELECT v, w FROM lake."+table, "good NULL")
	}
}

func TestAReloadKeepsAddedValuesOnTheirRowsOrRefuses(t *testing.T) {
	const settings = "mode: append, format: json, columns: [{name: id, type: INT64}], records: $."
	p := start(t, settings+"a")
	p.Put(oct10+"a", `{"a":[{"id":1},{"id":2}],"b":[{"id":2}]}`)
	p.Query("ALTER TABLE lake.s ADD COLUMN note INT64; UPDATE lake.s SET note = id WHERE TRUE; INSERT lake.s SELECT * FROM lake.s WHERE id = 1")
	wantError(t, reloadAll(t, p), "would lose the values of note, which no landed file has filled, in 2 rows")
	p.Query("DELETE lake.s WHERE id = 1")
	p.Must(reloadAll(t, p))
	p.Expect("SELECT id, note FROM lake.s ORDER BY id", "1 NULL", "2 2")
	p.Configure(pipeline(settings + "b"))
	wantError(t, reloadAll(t, p), "would lose the values of note, which no landed file has filled, in 1 row")
}

func TestRepairsKeepToTheirPartitionsWhereTheTableRequiresAFilter(t *testing.T) {
	const ofDay = "SELECT id FROM lake.s WHERE day = '2026-01-01' ORDER BY id"
	p := start(t, "mode: append, partition_by: day")
	p.Put(oct10+"a", rows("1 2026-01-01 a", "2 2026-01-01 b"))
	p.Put(oct10+"b", rows("3 2026-01-01 c"))
	p.Query("DELETE lake.s WHERE id = 2; ALTER TABLE lake.s SET OPTIONS (require_partition_filter = TRUE)")
	p.Must(reloadAll(t, p))
	p.Must(pipelinetest.Retract(t.Context(), merger(p), retraction("dt=2026-10-10/b")))
	p.Expect(ofDay, "1", "2")
	if state, err := ledger.Open(p.Env(), "s").State(t.Context()); err != nil || state.Removed.Rows != 0 {
		t.Errorf("%d rows still count as deleted by hand; error %v", state.Removed.Rows, err)
	}
}

func TestAFolderThatLacksItsMarkerIsNeitherReloadedNorRebuiltAway(t *testing.T) {
	p := start(t, "mode: mirror, complete_when: _SUCCESS")
	p.Put(oct10+"a", rows("1 - a"))
	p.Put(oct10+"_SUCCESS", "")
	p.Remove(oct10 + "_SUCCESS")
	wantError(t, reloadAll(t, p), "while its folder is not complete")
	wantError(t, merger(p).Rebuild(t.Context(), false), "lie in a folder that lacks its _SUCCESS")
	if result := wantVerified(t, p, merge.Days{}, nil); result.Unchecked != 1 || len(result.LeftOut) != 1 || len(result.Gone) != 0 {
		t.Errorf("got %+v", result)
	}
	p.Expect(lake, "1 a")
}

func TestARetractionStartsAgainOnceItsScratchTablesAreGone(t *testing.T) {
	p := watch(t, "key: id, history: true")
	p.Put("raw/dt=2026-10-09/a", rows("1 - a"))
	p.Put(oct10+"b", rows("1 - b"))
	p.killBefore(t, lakeMerge, func(ctx context.Context) error {
		return pipelinetest.Retract(ctx, merger(p.Pipeline), retraction("dt=2026-10-10/b"))
	})
	for table := range tablesOf(t, p.Pipeline, "lake_work") {
		p.Query("DROP TABLE lake_work." + table)
	}
	wantError(t, merger(p.Pipeline).Sync(t.Context()), "Not found")
	p.Must(merger(p.Pipeline).Sync(t.Context()))
	p.Expect(lake, "1 a")
	p.Expect("SELECT v, _valid_to FROM lake.s_history", "a NULL")
}

func TestVerifyGoesByTheColumnsThatTheFilesGive(t *testing.T) {
	const record = "key: id, columns: [{name: id, type: INT64}, {name: v, type: STRING}, {name: r, type: RECORD, fields: [{name: a, type: INT64}"
	p := start(t, record+", {name: b, type: INT64}]}]")
	p.Put(oct10+"a", `{"id":1,"v":"a","r":{"a":1,"b":2},"x":3}`)
	p.Configure(pipeline(record + "]}]"))
	if result := wantVerified(t, p, merge.Days{}, nil); len(result.UncheckedColumns) != 1 {
		t.Errorf("the unchecked columns are %v", result.UncheckedColumns)
	}
	p.Query("ALTER TABLE lake.s DROP COLUMN v")
	_, err := merger(p).Verify(t.Context(), merge.Days{})
	wantError(t, err, "run `freshet sync s` first")

	p.Configure(pipeline("unknown_fields: add, " + record + ", {name: b, type: INT64}]}]"))
	p.Sweep()
	if result, err := merger(p).Verify(t.Context(), merge.Days{}); err != nil || result.Agrees() || len(result.MissingColumns) != 1 {
		t.Errorf("got %+v, %v", result, err)
	}
	p.Must(reloadAll(t, p))
	wantAgreement(t, p)
}

func TestVerifyFindsADifferenceWhileOtherFilesAreMerged(t *testing.T) {
	p := watch(t, "key: id")
	p.Put("raw/dt=2026-10-09/a", rows("1 - a"))
	p.Put("raw/dt=2026-10-09/gone", rows("2 - b"))
	p.Remove("raw/dt=2026-10-09/gone")
	p.Query("UPDATE lake.s SET v = 'edited' WHERE id = 1; DELETE lake.s WHERE id = 2")
	landed := 2
	p.beforeEachJob(func(sql string) {
		if strings.Contains(sql, "_differences") {
			landed++
			p.Put(fmt.Sprint(oct10, landed), rows(fmt.Sprint(landed, " - c")))
		}
	}, func() {
		result := wantVerified(t, p.Pipeline, merge.Days{}, map[string]statement.Tally{"lake.s": {Different: 1}})
		if len(result.Gone) != 1 || landed == 2 {
			t.Errorf("the gone files are %v, and %d have landed", result.Gone, landed)
		}
	})
}
