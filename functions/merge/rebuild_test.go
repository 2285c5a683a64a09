package merge_test

import (
	"context"
	"testing"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/shared/ledger"
)

func TestRebuildRefusesToLoseRows(t *testing.T) {
	p := start(t, "key: [id]")
	p.Put("raw/dt=2026-10-09/a", rows("1 - a"))
	p.Put("raw/dt=2026-10-10/b", rows("2 - b"))
	p.Remove("raw/dt=2026-10-09/a")
	wantError(t, merger(p).Rebuild(t.Context(), false), `would lose 1 of the rows in lake.s, whose files are gone from the bucket or overwritten ("raw/dt=2026-10-09/a")`)
	p.Expect(lake, "1 a", "2 b")
	p.Must(merger(p).Rebuild(t.Context(), true))
	p.Expect(lake, "2 b")
}

func TestARebuildThatReadsNoFileIsNotSwappedIn(t *testing.T) {
	p := start(t, "key: [id]")
	p.Put("raw/dt=2026-10-09/a", rows("1 - a"))
	p.Configure(pipeline("key: [id], format: parquet"))
	wantError(t, merger(p).Rebuild(t.Context(), false), "the rebuild was given up")
	p.Configure(pipeline("key: [id]"))
	p.Put("raw/dt=2026-10-10/b", rows("2 - b"))
	p.Expect(lake, "1 a", "2 b")
	p.Must(merger(p).Replay(t.Context(), false))
	p.Expect(openErrors)
}

func interruptRebuild(t *testing.T, p *pipelinetest.Pipeline) {
	t.Helper()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	interrupted := merger(p)
	interrupted.Progress = func(int, int) { interrupt() }
	wantError(t, interrupted.Rebuild(ctx, false), "context canceled")
}

func TestAnInterruptedRebuildIsFinishedByTheSweep(t *testing.T) {
	p := start(t, "key: [id]")
	p.Put("raw/dt=2020-01-01/a", rows("1 - a"))
	p.Put("raw/dt=2026-10-10/b", rows("1 - b"))
	p.Configure(pipeline("key: [id, v]"))
	interruptRebuild(t, p)
	p.Put("raw/dt=2026-10-10/c", rows("1 - c"))
	p.Expect(lake, "1 b")
	p.Sweep()
	p.Expect(lake, "1 a", "1 b", "1 c")
}

func TestRebuildingAMissingTableRefusesToLoseAnOverwrittenGeneration(t *testing.T) {
	p := start(t, "key: [id]")
	p.Put("raw/dt=2026-10-09/a", rows("1 - a"))
	p.Put("raw/dt=2026-10-09/a", rows("2 - b"))
	p.Query("DROP TABLE lake.s")
	wantError(t, merger(p).Rebuild(t.Context(), false), "would lose 1 of the rows")
}

func TestRebuildRefusesToLoseOrRegressAdoptedRows(t *testing.T) {
	for _, settings := range []string{"key: [id]", "mode: append"} {
		t.Run(settings, func(t *testing.T) {
			p := start(t, settings)
			p.PutQuietly("raw/dt=2026-10-08/a", rows("1 - same"))
			p.Query("CREATE TABLE lake.s AS SELECT 1 AS id, 'same' AS v, DATE '2026-10-09' AS dt")
			p.Must(merger(p).Adopt(t.Context(), civil.Date{Year: 2026, Month: 10, Day: 9}))
			wantError(t, merger(p).Rebuild(t.Context(), false), "would lose 1 of the rows")
			p.Query("DROP TABLE lake.s")
			wantError(t, merger(p).Rebuild(t.Context(), false), "held adopted rows")
		})
	}
}

func TestCancellingARebuildReportsWhatOnlyItHeld(t *testing.T) {
	p := start(t, "key: [id]")
	p.Put("raw/dt=2026-10-09/a", rows("9 - -"))
	interruptRebuild(t, p)
	first := p.Put("raw/dt=2026-10-10/b", rows("1 - first"))
	p.Put("raw/dt=2026-10-10/b", rows("2 - second"))
	p.Must(merger(p).CancelRebuild(t.Context()))
	p.Sweep()
	p.Expect(lake, "2 second", "9 NULL")
	notes, err := ledger.Open(p.Env(), "s").Notes(t.Context())
	p.Must(err)
	if len(notes) != 1 || notes[0].Object.Generation != first.Generation {
		t.Errorf("notes: %+v", notes)
	}
}
