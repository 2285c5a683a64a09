package merge_test

import (
	"testing"
	"time"

	"cloud.google.com/go/civil"
)

func TestADroppedTableStopsItsSourceUntilItIsRestoredAndAdopted(t *testing.T) {
	for _, settings := range []string{"key: [id]", "mode: append", "mode: mirror"} {
		t.Run(settings, func(t *testing.T) {
			p := start(t, "partition_by: day, "+settings)
			p.Put("raw/dt=2026-10-08/a", rows("1 2026-10-08 a"))
			p.Put("raw/dt=2026-10-08/b", rows("2 2026-10-01 before"))
			p.Query("CREATE TABLE lake.saved COPY lake.s")
			p.Put("raw/dt=2026-10-08/b", rows("2 2026-10-02 after"))
			p.Query("DROP TABLE lake.s")
			p.Put("raw/dt=2026-10-10/c", rows("3 - c"))
			wantFault(t, p, "is missing")
			p.Query("CREATE TABLE lake.s COPY lake.saved")
			p.Sweep()
			wantFault(t, p, "was replaced")
			p.Must(merger(p).Adopt(t.Context(), civil.Date{}))
			p.Expect(lake, "1 a", "2 after", "3 c")
		})
	}
}

func TestAdoptionIsRefusedWhereRowsCouldBeLostOrDoubled(t *testing.T) {
	const twoRows = "CREATE TABLE lake.s AS SELECT 1 AS id, v, DATE '2026-10-09' AS dt FROM UNNEST(['a', 'b']) AS v"
	for settings, want := range map[string]string{
		"key: [id]":                        "key is not unique",
		"key: [id, day]":                   "lacks the key column day",
		"key: [id, v], partition_by: day":  "partitioned by nothing",
		"mode: append":                     "--merged-through",
		"mode: mirror":                     "would lose 1 of the rows",
		"columns: [{name: v, type: DATE}]": "cannot become DATE",
	} {
		t.Run(settings, func(t *testing.T) {
			p := start(t, settings)
			p.Query(twoRows)
			p.Put("raw/dt=2026-10-09/a", rows("1 - a"))
			wantFault(t, p, "freshet adopt s")
			wantError(t, merger(p).Adopt(t.Context(), civil.Date{}), want)
			p.Expect("SELECT * FROM lake.s ORDER BY v", "1 a 2026-10-09", "1 b 2026-10-09")
		})
	}
}

func TestAMirrorIsAdoptedWhenItsFilesHoldEveryRow(t *testing.T) {
	p := start(t, "mode: mirror, layout: flat")
	p.Query("CREATE TABLE lake.s AS SELECT 1 AS id, 'a' AS v")
	p.Put("raw/a", rows("1 - a"))
	p.Must(merger(p).Adopt(t.Context(), civil.Date{}))
	p.Expect(lake, "1 a")
	p.Remove("raw/a")
	p.Put("raw/b", rows("2 - b"))
	p.Expect(lake, "2 b")
}

func TestAFileThatCameAfterTheOldJobsLastRunIsMerged(t *testing.T) {
	p := start(t, "mode: append")
	p.PutQuietly("raw/dt=2026-10-10/a", rows("1 - a"))
	p.Query("CREATE TABLE lake.s AS SELECT 1 AS id, 'a' AS v, DATE '2026-10-10' AS dt")
	p.Advance(time.Hour)
	p.PutQuietly("raw/dt=2026-10-10/b", rows("2 - b"))
	for range 2 {
		p.Must(merger(p).Adopt(t.Context(), civil.Date{Year: 2026, Month: 10, Day: 10}))
		p.Expect(lake, "1 a", "2 b")
	}
}

func TestAdoptReconcilesATableThatWasRestoredInPlace(t *testing.T) {
	p := start(t, "mode: append")
	p.Put("raw/dt=2026-10-09/a", rows("1 - a"))
	p.Put("raw/dt=2026-10-10/b", rows("2 - b"))
	p.Query("DELETE FROM lake.s WHERE id = 2")
	p.Must(merger(p).Adopt(t.Context(), civil.Date{}))
	p.Expect(lake, "1 a", "2 b")
}

func TestAdoptNamesTheWayPastARequiredPartitionFilter(t *testing.T) {
	p := start(t, "key: [id, day], partition_by: day")
	p.Query("CREATE TABLE lake.s (id INT64, day DATE) PARTITION BY day OPTIONS (require_partition_filter = TRUE)")
	wantError(t, merger(p).Adopt(t.Context(), civil.Date{}), "SET OPTIONS (require_partition_filter = FALSE)")
}

func TestReplayResolvesTheRecordsOfAnOverwrittenFileThatAnAdoptionForgot(t *testing.T) {
	p := start(t, "key: [id], keep_payloads: false")
	p.Put("raw/dt=2026-10-09/a", rows("1 - old", "bad - b"))
	p.Must(merger(p).Replay(t.Context(), false))
	p.Query("CREATE TABLE lake.saved COPY lake.s; DROP TABLE lake.s; CREATE TABLE lake.s COPY lake.saved")
	p.PutQuietly("raw/dt=2026-10-09/a", rows("1 - new"))
	p.Must(merger(p).Adopt(t.Context(), civil.Date{}))
	p.Must(merger(p).Replay(t.Context(), false))
	p.Expect(lake, "1 new")
	p.Expect("SELECT COUNT(*) FROM lake.s_error_records WHERE resolved_at IS NULL", "0")
}
