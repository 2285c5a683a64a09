package merge_test

import (
	"context"
	"fmt"
	"math"
	"testing"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
)

const always = math.MaxInt32

// spread writes 4,010 rows, whose days begin with the first of a year and lie some days apart.
func spread(year, apart int, v string) string {
	triples := make([]string, 4010)
	for id := range triples {
		triples[id] = fmt.Sprint(id, " ", civil.Date{Year: year, Month: 1, Day: 1}.AddDays(id*apart), " ", v)
	}
	return rows(triples...)
}

const census = "SELECT v, COUNT(*), COUNT(DISTINCT day) FROM lake.s GROUP BY v"

func TestASnapshotMayTouchMorePartitionsThanAJobMay(t *testing.T) {
	p := start(t, "mode: latest, allow: [no_marker, shrink], partition_by: day")
	p.Put("raw/dt=2026-10-09/a", spread(2001, 1, "wide"))
	p.Expect(census, "wide 4010 4010")
	p.Put(oct10+"a", rows("1 2026-10-10 narrow"))
	p.Expect(census, "narrow 1 1")
	wantNoScratchTables(t, p)
}

func TestRowsMayMoveFromMorePartitionsThanAJobMayTouch(t *testing.T) {
	p := start(t, "key: id, partition_by: day")
	p.Put("raw/dt=2026-10-09/a", spread(2001, 1, "wide"))
	p.Put(oct10+"a", spread(2026, 0, "moved"))
	p.Expect(census, "moved 4010 1")
	wantFault(t, p, "")
}

func TestAFailureThatNoRowCausedRefusesNoFile(t *testing.T) {
	w := watch(t, "mode: append")
	var want []string
	for id, fault := range []struct {
		message string
		times   int32
	}{
		{"Something unheard of went wrong", 1},
		{"Error encountered during execution. Retrying may solve the problem.", 2},
		{"The job encountered an error during execution. Retrying the job may solve the problem.", 2},
		{statement.UnlistedCopy, always},
	} {
		mend := w.fail(lakeMerge, fault.times, "invalidQuery", fault.message)
		w.Put(fmt.Sprint(oct10, id), rows(fmt.Sprint(id, " - a")))
		if fault.times == always {
			w.Sweep()
			w.Sweep()
			wantFault(t, w.Pipeline, "the files stay pending")
		}
		if mend() == 0 {
			t.Fatalf("no job failed with %q", fault.message)
		}
		if fault.times == always {
			w.Sweep()
		}
		want = append(want, fmt.Sprint(id, " a"))
		w.Expect(lake, want...)
		w.Expect("SELECT file FROM lake.s_error_records")
		wantFault(t, w.Pipeline, "")
	}
}

func TestALoneFileThatCannotBeMergedHoldsUpNoOther(t *testing.T) {
	w := watch(t, "key: [id, day], partition_by: day")
	mend := w.fail("2026-01-07", always, "resourcesExceeded", "Resources exceeded during query execution")
	w.PutQuietly(oct10+"a", rows("1 2026-01-01 a"))
	w.PutQuietly(oct10+"heavy", rows("2 2026-01-07 heavy"))
	w.Sweep()
	put(w.Pipeline, "later", "3 1 later")
	w.Sweep()
	w.Expect(lake, "1 a", "3 later")
	w.Expect(openErrors)
	wantFault(t, w.Pipeline, `"raw/dt=2026-10-10/heavy" cannot be merged even alone`)

	mend()
	w.Sweep()
	w.Expect(lake, "1 a", "2 heavy", "3 later")
	wantFault(t, w.Pipeline, "")
}

func TestARepairThatStopsHalfWayIsFinishedByTheNextCall(t *testing.T) {
	w, ctx := watch(t, deleting), t.Context()
	p := w.Pipeline
	p.PutQuietly(oct10+"a", rows("1 2026-01-01 a", "2 2026-01-01 a", "3 2026-01-01 a", "4 2026-01-01 a"))
	p.PutQuietly(oct10+"fails", rows("1 2026-01-02 wrong", "2 2026-01-02 gone"))
	p.PutQuietly(oct10+"killed", rows("3 2026-01-02 wrong", "4 2026-01-02 gone"))
	p.Sweep()

	// The table of changes is written first, and the lake table second.
	mend := w.fail(lakeMerge, always, "accessDenied", "Access Denied")
	wantError(t, pipelinetest.Retract(ctx, merger(p), retraction("fails")), "to finish the retract")
	p.Expect(lake, "1 wrong", "3 wrong")
	mend()
	p.Must(merger(p).Sync(ctx))
	p.Expect(lake, "1 a", "2 a", "3 wrong")

	w.killBefore(t, lakeMerge, func(ctx context.Context) error { return pipelinetest.Retract(ctx, merger(p), retraction("killed")) })
	p.Must(merger(p).Merge(ctx))
	p.Expect(lake, "1 a", "2 a", "3 a", "4 a")
	wantFault(t, p, "")
	wantNoScratchTables(t, p)
}

func TestARetractionThatIsOnlyOrderedIsCarriedOutBeforeTheNextFile(t *testing.T) {
	p := start(t, "key: id, order_by: day")
	put(p, "a", "1 1 a", "2 1 a")
	put(p, "bad", "1 5 wrong", "2 5 wrong")
	_, err := merge.OrderRetractions(t.Context(), []*merge.Merger{merger(p)}, func(*merge.Merger) merge.Retraction { return retraction("bad") })
	p.Must(err)
	put(p, "b", "2 2 b")
	p.Expect(lake, "1 a", "2 b")
}
