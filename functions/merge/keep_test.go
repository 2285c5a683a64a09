package merge_test

import (
	"testing"
	"time"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/ledger"
)

// The clock starts on 2026-10-11, so `keep: 5d` has the days from 2026-10-06.

const aDay = 24 * time.Hour

func stateOfS(t *testing.T, p *pipelinetest.Pipeline) ledger.State {
	t.Helper()
	state, err := ledger.Open(p.Env(), "s").State(t.Context())
	p.Must(err)
	return state
}

func TestExpiryIsNoLoss(t *testing.T) {
	for _, settings := range []string{"mode: append, partition_by: dt", "key: [id], history: true, partition_by: dt", "key: [id], partition_by: day"} {
		t.Run(settings, func(t *testing.T) {
			p := start(t, "keep: 5d, "+settings)
			p.Put("raw/dt=2026-10-06/a", rows("1 2026-10-06 a"))
			p.Put("raw/dt=2026-10-07/a", rows("2 2026-10-07 b"))
			p.Put("raw/dt=2026-10-10/a", rows("3 2026-10-10 c"))
			p.Put("raw/dt=2026-10-11/a", rows("3 2026-10-11 d"))
			p.Advance(2 * aDay)
			p.Remove("raw/dt=2026-10-06/a") // As a lifecycle rule would.
			p.Sweep()

			if verified, err := merger(p).Verify(t.Context(), merge.Days{}); err != nil || !verified.Agrees() || len(verified.Gone) > 0 {
				t.Errorf("verify gave %+v, error %v", verified, err)
			}
			retractLive(t, p, "raw/dt=2026-10-11/a")
			p.Expect("SELECT id, v FROM lake.s", "3 c")
			p.Must(merger(p).Rebuild(t.Context(), false))
			p.Expect("SELECT id, v FROM lake.s", "3 c")
			if removed := stateOfS(t, p).Removed; removed.Rows > 0 {
				t.Errorf("it reports %+v as deleted", removed)
			}
			p.Advance(3 * aDay) // The rebuilt table expires by itself too.
			p.Expect("SELECT COUNT(*) FROM lake.s", "0")
		})
	}
}

func TestARowThatArrivesExpiredIsCountedAndARebuildDoesNotReadIt(t *testing.T) {
	const counts = "SELECT FORMAT_DATE('%d', dt), rows_read, rows_inserted, rows_expired FROM lake.freshet_loads ORDER BY dt"
	p := start(t, "keep: 5d, partition_by: dt")
	p.Put("raw/dt=2026-10-05/a", rows("1 2026-10-05 a", "bad 2026-10-05 a"))
	p.Put("raw/dt=2026-10-06/a", rows("2 2026-10-05 b"))
	p.Sweep()
	p.Expect(counts, "05 2 0 2", "06 1 1 0")
	p.Must(merger(p).Rebuild(t.Context(), false))
	p.Sweep()
	p.Expect(counts, "05 NULL NULL NULL", "06 1 1 0")

	p.Configure(pipeline("keep: 5d, partition_by: day"))
	p.Must(merger(p).Rebuild(t.Context(), true))
	p.Put("raw/dt=2026-10-07/a", rows("3 2026-10-05 c", "4 2026-10-06 d", "5 - e"))
	p.Sweep()
	p.Expect(counts, "05 2 0 2", "06 1 0 1", "07 3 2 1")
	p.Expect("SELECT id FROM lake.s ORDER BY id", "4", "5")
}

func TestKeepCanBeSetAndTakenBack(t *testing.T) {
	const settings = "key: [id], history: true, partition_by: day"
	p := start(t, settings)
	p.Put("raw/dt=2026-10-11/a", rows("1 2026-10-01 a", "2 2026-10-10 b", "bad 2026-12-01 c"))
	p.Configure(pipeline("keep: 5d, " + settings))
	p.Sweep()
	p.Expect("SELECT id FROM lake.s UNION ALL SELECT id FROM lake.s_history UNION ALL SELECT id FROM lake.s_changes", "2", "2", "2")

	jobs := p.Jobs()
	if p.Sweep(); p.Jobs() != jobs {
		t.Errorf("a second sweep of the day ran %d jobs", p.Jobs()-jobs)
	}
	p.Put("raw/dt=2026-10-11/b", rows("3 2026-11-01 c"))
	p.Put("raw/dt=2026-10-11/refused", "{}")
	p.Advance(6 * aDay)
	p.Sweep()
	p.Expect("SELECT COUNT(*) FROM lake.s_error_records", "0")
	p.Must(merger(p).Rebuild(t.Context(), false))
	if open := stateOfS(t, p).OpenErrors; open != 0 {
		t.Errorf("%d expired error records still count", open)
	}

	p.Configure(pipeline(settings))
	p.Sweep()
	p.Advance(100 * aDay)
	p.Expect("SELECT id FROM lake.s UNION ALL SELECT id FROM lake.s_history", "3", "3")
	p.Must(merger(p).Rebuild(t.Context(), false))
	p.Expect("SELECT id FROM lake.s ORDER BY id", "1", "2", "3")
}

func TestTheHistoryOfAnUnchangedKeyStartsAnewWhereItsFirstVersionHasExpired(t *testing.T) {
	p := start(t, "keep: 5d, partition_by: dt, key: [id], history: true, track: [v]")
	p.Put("raw/dt=2026-10-06/a", rows("1 2026-10-06 a"))
	p.Put("raw/dt=2026-10-11/a", rows("1 2026-10-11 a"))
	p.Advance(aDay)
	p.Sweep()
	p.Expect("SELECT id, dt FROM lake.s_history", "1 2026-10-11")
}

func TestDeletingAnExpiredFileRaisesNoHold(t *testing.T) {
	for _, mode := range []string{"append", "mirror"} {
		t.Run(mode, func(t *testing.T) {
			p := start(t, "keep: 5d, partition_by: day, mode: "+mode)
			p.Put("raw/dt=2026-10-10/a", rows("1 2026-10-06 a", "2 2026-10-06 a", "3 2026-10-06 a"))
			p.Put("raw/dt=2026-10-11/a", rows("4 2026-10-11 a", "5 2026-10-11 a", "6 2026-10-11 a"))
			p.Advance(aDay)
			p.Remove("raw/dt=2026-10-10/a")
			if p.Sweep(); len(stateOfS(t, p).Holds.List) > 0 {
				t.Errorf("it holds %+v", stateOfS(t, p).Holds.List)
			}
			p.Put("raw/dt=2026-10-10/b", rows("7 2026-10-11 a"))
			p.Sweep()
			p.Expect("SELECT COUNT(*) FROM lake.s", "4")
			p.Put("raw/dt=2026-10-11/a", rows("x 2026-10-11 a", "8 2001-01-01 a")) // Its one expired row does not make it a good upload.
			p.Expect("SELECT COUNT(*) FROM lake.s", "4")
		})
	}
}

func TestAMartLosesTheDaysThatExpire(t *testing.T) {
	t.Parallel()
	files := map[string]string{"daily.sql": `SELECT day, COUNT(*) AS n FROM ${ref("s")} WHERE ${changed("day")} GROUP BY day`}
	p := pipelinetest.New(t, pipeline("keep: 5d, partition_by: day")+"\nmarts: {daily: {sql: daily.sql, kind: partitioned, partition_by: day}}", pipelinetest.Options{Files: files})
	p.Put("raw/dt=2026-10-11/a", rows("1 2026-10-06 a", "2 2026-10-07 b"))
	p.Advance(aDay)
	p.Sweep()
	p.Expect("SELECT day FROM mart.daily", "2026-10-07")
}
