package merge_test

import (
	"testing"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/ledger"
)

const (
	requireFilter = "ALTER TABLE lake.s SET OPTIONS (require_partition_filter = TRUE)"
	filteredLake  = "SELECT id, v FROM lake.s WHERE day IS NULL OR day > '2000-01-01' ORDER BY id, v"
)

func TestATableThatRequiresAFilterIsMergedRepairedAndErased(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string]struct{ merged, retracted []string }{
		"key: [id], history: true, order_by: [dt], delete_when: v = 'gone'": {[]string{"1 new", "2 new", "3 ann"}, []string{"1 old", "2 old"}},
		"mode: latest, allow: [no_marker]":                                  {[]string{"1 new", "2 new", "3 ann"}, []string{"1 old", "2 old"}},
		"mode: mirror":                                                      {[]string{"1 new", "1 old", "2 new", "2 old", "3 ann"}, []string{"1 old", "2 old"}},
	} {
		t.Run(settings, func(t *testing.T) {
			p := start(t, settings+", partition_by: day, max_bad_share: 1")
			p.Put("raw/dt=2026-10-09/a", rows("1 2026-01-01 old", "2 - old", "x - bad"))
			p.Query(requireFilter)
			p.Put("raw/dt=2026-10-10/b", rows("1 - new", "2 2026-01-02 new", "3 - ann"))
			wantFault(t, p, "")
			p.Expect(filteredLake, want.merged...)

			p.Must(merger(p).Replay(t.Context(), false))
			p.Must(reloadAll(t, p))
			wantVerified(t, p, merge.Days{}, nil)
			erase(t, p, "v", "ann")
			p.Expect(filteredLake, want.merged[:len(want.merged)-1]...)
			p.Must(pipelinetest.Retract(t.Context(), merger(p), retraction("b")))
			p.Expect(filteredLake, want.retracted...)
		})
	}
}

func TestPartialUpdatesAreAppliedAndCountedInATableThatRequiresAFilter(t *testing.T) {
	p := start(t, "key: [id], partition_by: day, order_by: [dt], partial_updates: true")
	p.Put("raw/dt=2026-10-09/a", rows("1 2026-01-01 kept"))
	p.Query(requireFilter)
	p.Put("raw/dt=2026-10-10/b", `{"id":1,"day":"2026-01-02"}`+"\n"+`{"id":2,"day":null}`)
	p.Expect(filteredLake, "1 kept", "2 NULL")
	wantUnstated(t, p, ledger.Unstated{Name: "v", Count: 1})
}

func TestAJobThatCanHaveNoFilterNamesTheWayOut(t *testing.T) {
	const wayOut = "ALTER TABLE `sandbox.lake.s_changes` SET OPTIONS (require_partition_filter = FALSE)"
	p := start(t, "key: [id], partition_by: day, delete_when: v = 'gone'")
	p.Put(oct10+"a", rows("1 2026-01-01 old"))
	p.Query("ALTER TABLE lake.s_changes SET OPTIONS (require_partition_filter = TRUE)")
	p.Put(oct10+"b", rows("1 2026-01-02 new"))
	wantFault(t, p, wayOut)
	p.Query(wayOut)
	p.Must(merger(p).Sync(t.Context()))
	p.Expect(lake, "1 new")
}

func TestNoRebuildDropsARequiredFilter(t *testing.T) {
	p := start(t, "key: [id], partition_by: day, delete_when: v = 'gone'")
	p.Put(oct10+"a", rows("1 2026-01-01 a"))
	for _, table := range []string{"s", "s_changes"} {
		alter := "ALTER TABLE `sandbox.lake." + table + "` SET OPTIONS (require_partition_filter = "
		p.Query(alter + "TRUE)")
		for _, allowLoss := range []bool{false, true} {
			wantError(t, merger(p).Rebuild(t.Context(), allowLoss), "would drop; first run "+alter+"FALSE)")
		}
		p.Query(alter + "FALSE)")
	}
	p.Must(merger(p).Rebuild(t.Context(), true))
	p.Expect(lake, "1 a")
}
