package merge_test

// A repair gives what a rebuild would for what it names, changes no other row, and passes the loss check,
// or it refuses before it changes anything.

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/civil"
	"github.com/google/go-cmp/cmp"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/ledger"
)

func october(day int) civil.Date { return civil.Date{Year: 2026, Month: time.October, Day: day} }

// logSince returns the source's batches after a number, and the number of the last.
func logSince(t *testing.T, p *pipelinetest.Pipeline, after int64) (batches []ledger.Batch, last int64) {
	t.Helper()
	log := ledger.Open(p.Env(), "s").Log
	head, err := log.Head(t.Context())
	p.Must(err)
	for number := after + 1; number <= head.Number; number++ {
		batch, err := log.Entry(t.Context(), number)
		p.Must(err)
		batches = append(batches, batch)
	}
	return batches, head.Number
}

// wantOneChange reads the lake before each job of a retraction, and after the last.
func (w *watched) wantOneChange(t *testing.T, request merge.Retraction) {
	t.Helper()
	var seen []string
	read := func(string) { seen = append(seen, strings.Join(w.Query(lake), ", ")) }
	w.beforeEachJob(read, func() { w.Must(pipelinetest.Retract(t.Context(), merger(w.Pipeline), request)) })
	read("")
	if seen = slices.Compact(seen); len(seen) != 2 {
		t.Errorf("readers saw %q, want only the first and the last", seen)
	}
}

func TestARetractionChangesNoOtherRowAndShowsNoStateBetween(t *testing.T) {
	const columns = "format: csv, key: id, columns: [{name: id, type: STRING}, {name: v, type: INT64}"
	p := watch(t, columns+", {name: colour, type: STRING}]")
	p.Put(oct10+"a", "id,v,colour\nshared,1,red\ndeleted,1,red\nedited,1,red\ndismissed,none,red\n")
	p.Must(merger(p.Pipeline).Dismiss(t.Context()))
	p.Query(`ALTER TABLE lake.s ADD COLUMN note STRING; DELETE lake.s WHERE id = 'deleted';
		UPDATE lake.s SET v = IF(id = 'edited', 50, v), note = 'mine' WHERE TRUE`)

	p.Configure(pipeline(columns + "], null_markers: [none], ignore_fields: [colour]"))
	p.Put(oct10+"b", "id,v\nshared,2\nnew,2\n")
	p.wantOneChange(t, retraction("b"))
	p.Expect("SELECT id, v, colour, note FROM lake.s ORDER BY id", "edited 50 red mine", "shared 1 red mine")
	p.Expect(openErrors)
}

func TestNoLogEntryNamesEveryFileForARetractionOrANewHistory(t *testing.T) {
	const days = 52 // A new history reads 50 days at a time.
	p := start(t, "key: id")
	for day := range days {
		p.PutQuietly(fmt.Sprintf("raw/dt=%s/earlier", october(9).AddDays(-day)), rows(fmt.Sprint("1 - v", day)))
	}
	p.PutQuietly(oct10+"bad", rows("1 - wrong"))
	p.Must(merger(p).Sync(t.Context()))
	_, last := logSince(t, p, 0)
	wantAtMost := func(most int) {
		t.Helper()
		var batches []ledger.Batch
		batches, last = logSince(t, p, last)
		for _, batch := range batches {
			entry, err := json.Marshal(batch)
			p.Must(err)
			named := 0
			for day := range days {
				if strings.Contains(string(entry), "dt="+october(9).AddDays(-day).String()) {
					named++
				}
			}
			if named > most {
				t.Errorf("batch %d (%s) names %d of the %d days, want at most %d", batch.Number, batch.Kind, named, days, most)
			}
		}
	}

	p.Must(pipelinetest.Retract(t.Context(), merger(p), retraction("bad")))
	p.Expect(lake, "1 v0")
	wantAtMost(1)

	p.Configure(pipeline("key: id, history: true"))
	p.Must(merger(p).Merge(t.Context()))
	p.Expect("SELECT COUNT(*), COUNTIF(_valid_to IS NULL) FROM lake.s_history", fmt.Sprint(days, " 1"))
	wantAtMost(days - 1)
}

func TestARetractionKnowsThatTheLedgerHasForgottenGenerations(t *testing.T) {
	p := start(t, "key: [id, day], partition_by: day")
	setPaused(t, p, true)
	for day := 1; day <= 22; day++ {
		p.Put(oct10+"export", rows(fmt.Sprintf("1 2026-03-%02d good", day)))
	}
	p.Put(oct10+"bad", rows("1 2026-03-01 wrong"))
	setPaused(t, p, false)
	wantError(t, pipelinetest.Retract(t.Context(), merger(p), retraction("bad")), `gone from the bucket or overwritten ("raw/dt=2026-10-10/export")`)
	p.Expect("SELECT COUNT(*), COUNTIF(v = 'wrong') FROM lake.s", "22 1")
}

func TestARetractionThatOneSourceRefusesChangesNeither(t *testing.T) {
	t.Parallel()
	const columns = "prefix: raw/, columns: [{name: id, type: INT64}, {name: v, type: STRING}]"
	p := pipelinetest.New(t, fmt.Sprintf("sources: {log: {%s}, s: {key: id, %[1]s}}", columns), pipelinetest.Options{})
	p.Put(oct10+"old", rows("1 - old"))
	p.Put(oct10+"bad", rows("1 - wrong"))
	p.Remove(oct10 + "old")
	both := []*merge.Merger{merge.New(p.Env(), p.Env().Config.Sources["log"]), merger(p)}
	_, err := merge.OrderRetractions(t.Context(), both, func(*merge.Merger) merge.Retraction { return retraction("bad") })
	wantError(t, err, "source s: the retraction could lose rows")
	p.Sweep()
	p.Expect("SELECT v FROM lake.log ORDER BY v", "old", "wrong")
	p.Expect(lake, "1 wrong")
}

func TestAHeldSnapshotIsNeitherPlannedNorAppliedByARetraction(t *testing.T) {
	w := watch(t, "mode: latest, allow: [no_marker], min_snapshot_share: 0.7")
	p := w.Pipeline
	p.Put("raw/dt=2026-10-07/a", rows("1 - full", "2 - full", "3 - full"))
	p.PutQuietly("raw/dt=2026-10-08/a", rows("1 - small"))
	preview, err := merger(p).Preview(t.Context())
	if err != nil || len(preview.SQL) > 0 || len(preview.Held) != 1 || preview.Held[0].Day != october(8) {
		t.Errorf("the preview holds %+v and would run %q, error %v", preview.Held, preview.SQL, err)
	}
	p.Sweep()
	p.Put("raw/dt=2026-10-09/a", rows("1 - wrong", "2 - wrong", "3 - wrong"))
	w.wantOneChange(t, retraction("dt=2026-10-09/a"))
	p.Sweep()
	p.Expect(lake, "1 full", "2 full", "3 full")
	wantHeld(t, p, "freshet accept")
}

func TestThePreviewHasTheStatementsThatASyncRuns(t *testing.T) {
	for _, settings := range []string{deleting, "mode: latest, allow: [no_marker, rejected_rows], partition_by: day"} {
		t.Run(settings, func(t *testing.T) {
			p := start(t, settings)
			put(p, "a", "1 1 a", "2 1 a")
			p.PutQuietly(oct10+"a", rows("1 2026-01-02 b", "2 2026-01-02 gone", "x - rejected"))
			_, last := logSince(t, p, 0)
			jobs := p.Sandbox.BigQuery.Stats().Jobs["MERGE"]
			preview, err := merger(p).Preview(t.Context())
			p.Must(err)
			if batches, _ := logSince(t, p, last); len(batches) > 0 || p.Sandbox.BigQuery.Stats().Jobs["MERGE"] != jobs {
				t.Error("the preview has written something")
			}
			p.Must(merger(p).Sync(t.Context()))
			var ran []string
			batches, _ := logSince(t, p, last)
			for _, batch := range batches {
				for _, job := range batch.Jobs {
					ran = append(ran, job.SQL)
				}
			}
			if diff := cmp.Diff(withoutClock(preview.SQL), withoutClock(ran)); diff != "" || len(ran) < 2 {
				t.Errorf("%d statements ran (-previewed +ran):\n%s", len(ran), diff)
			}
		})
	}
}

func TestAKeyOrRankThatIsReadAnewStopsEveryRepairUntilARebuild(t *testing.T) {
	const (
		settings = "format: csv, key: code, order_by: day, columns: [{name: code, type: STRING}, {name: day, type: DATE}, {name: v, type: STRING}]"
		all      = "SELECT CONCAT('[', code, ']'), v FROM lake.s ORDER BY code"
	)
	p, ctx := start(t, settings+", trim: false, date_format: MM/DD/YYYY"), t.Context()
	p.Put(oct10+"a", "code,day,v\nk ,02/09/2026,first\n")
	p.Put(oct10+"b", "code,day,v\nk ,05/03/2026,second\n")
	for change, cause := range map[string]string{", trim: true, date_format: MM/DD/YYYY": "trim changed", ", trim: false, date_format: DD/MM/YYYY": "date_format changed"} {
		p.Configure(pipeline(settings + change))
		p.Put(oct10+"c", "code,day,v\nk ,01/01/2026,oldest\n")
		wantFault(t, p, cause)
		wantError(t, merger(p).Reload(ctx, october(10), october(10), true), cause)
		wantError(t, merger(p).Replay(ctx, true), cause)
		wantError(t, pipelinetest.Retract(ctx, merger(p), retraction("b")), cause)
		p.Expect(all, "[k ] second")
	}
	p.Configure(pipeline(settings + ", trim: true, date_format: DD/MM/YYYY"))
	p.Must(merger(p).Rebuild(ctx, false))
	p.Expect(all, "[k] first")
}

func TestAReplayGivesAFileOneReadingAndRevivesNoRow(t *testing.T) {
	p := start(t, "format: csv")
	p.Put(oct10+"a", "id,day,v\n1,2026-01-01,?\n2,?,?\n3,2026-01-01,deleted\nhopeless,?,?\n")
	p.Query("DELETE lake.s WHERE id = 3")
	p.Configure(pipeline("format: csv, null_markers: ['?']"))
	p.Must(merger(p).Replay(t.Context(), false))
	p.Expect(lake, "1 NULL", "2 NULL")

	p.Query("DELETE lake.s WHERE id = 2")
	p.Must(merger(p).Replay(t.Context(), false))
	p.Expect(lake, "1 NULL")
}

func TestRetractingOneFileOfASnapshotLeavesTheOthersRowsAlone(t *testing.T) {
	p := start(t, "mode: latest, allow: [no_marker]")
	p.PutQuietly(oct10+"a", rows("1 - a", "2 - a"))
	p.PutQuietly(oct10+"bad", rows("3 - wrong"))
	p.Sweep()
	p.Query("DELETE lake.s WHERE id = 1; UPDATE lake.s SET v = 'edited' WHERE id = 2")
	p.Must(pipelinetest.Retract(t.Context(), merger(p), retraction("bad")))
	p.Expect(lake, "2 edited")
}

func TestNoRepairOfASnapshotDropsTheRowsOfAFileThatIsGone(t *testing.T) {
	p, ctx := start(t, "mode: latest, allow: [no_marker, rejected_rows]"), t.Context()
	p.Put("raw/dt=2026-10-09/a", rows("9 - yesterday"))
	p.Put(oct10+"a", rows("1 - a", "x - rejected"))
	p.Put(oct10+"b", rows("2 - b"))
	p.Remove(oct10 + "b")
	p.Must(merger(p).Reload(ctx, october(10), october(10), false))
	p.Must(merger(p).Replay(ctx, false))
	p.Expect(lake, "1 a", "2 b")

	p.Remove(oct10 + "a")
	p.Query("CREATE TABLE lake.saved COPY lake.s; DROP TABLE lake.s; CREATE TABLE lake.s COPY lake.saved")
	p.Must(merger(p).Adopt(ctx, civil.Date{}))
	p.Expect(lake, "1 a", "2 b")
}

func TestARebuildKeepsAnAddedColumnAndRowsThatItWouldReject(t *testing.T) {
	const numbers = "key: id, columns: [{name: id, type: INT64}, {name: v, type: INT64}]"
	p, ctx := start(t, "key: id, columns: [{name: id, type: INT64}, {name: v, type: STRING}]"), t.Context()
	p.Put(oct10+"a", `{"id":1,"v":"10"}`+"\n"+`{"id":2,"v":"ten"}`)
	p.Query("ALTER TABLE lake.s ADD COLUMN note STRING; UPDATE lake.s SET note = 'mine' WHERE id = 1")
	wantError(t, merger(p).Rebuild(ctx, false), "would lose the values of note")
	p.Expect("SELECT note FROM lake.s ORDER BY id", "mine", "NULL")

	p.Query("UPDATE lake.s SET note = NULL WHERE TRUE")
	p.Configure(pipeline(numbers))
	wantError(t, merger(p).Rebuild(ctx, false), "would lose 1 of the rows in lake.s, which are now rejected")
	p.Configure(pipeline(strings.Replace(numbers, "v, type: INT64", "v, type: DATE", 1)))
	wantError(t, merger(p).Rebuild(ctx, false), "would lose 2 of the rows")
	p.Expect(lake, "1 10", "2 ten")
}

func TestAnOldFileDoesNotOverwriteAnAdoptedRow(t *testing.T) {
	p := start(t, "key: id")
	p.PutQuietly("raw/dt=2024-05-01/a", rows("1 - stale"))
	p.Query("CREATE TABLE lake.s AS SELECT 1 AS id, 'adopted' AS v UNION ALL SELECT 2, 'adopted'")
	wantError(t, merger(p).Adopt(t.Context(), civil.Date{}), "--merged-through")
	p.Must(merger(p).Adopt(t.Context(), october(9)))
	p.Put("raw/dt=2024-05-02/late", rows("1 - stale", "3 - late"))
	p.Put(oct10+"a", rows("2 - newer"))
	p.Expect(lake, "1 adopted", "2 newer", "3 late")
}

func TestAFileThatIsExcludedWhilePendingIsNotMerged(t *testing.T) {
	p := start(t, "key: id")
	setPaused(t, p, true)
	p.Put(oct10+"a", rows("1 - real"))
	p.Put(oct10+"draft", rows("1 - draft", "2 - draft"))
	p.Configure(pipeline("key: id, exclude: 'draft*'"))
	setPaused(t, p, false)
	p.Must(merger(p).Merge(t.Context()))
	p.Expect(lake, "1 real")

	p.Configure(pipeline("key: id"))
	p.Sweep()
	p.Expect(lake, "1 draft", "2 draft")
}

func TestOneBadFileGetsNoOtherOfItsSnapshotRefused(t *testing.T) {
	p := start(t, `mode: latest, complete_when: _SUCCESS, where: "CAST(v AS INT64) > 0"`)
	p.Put("raw/dt=9999-12-31/stray", rows("9 - 9")) // Its folder never completes, and no merge may walk the days up to it.
	p.Put(oct10+"a", rows("1 - 1"))
	p.Put(oct10+"b", rows("2 - two"))
	p.Put(oct10+"_SUCCESS", "")
	p.Expect(openErrors, oct10+"b NULL")
	p.Expect(lake)
	p.Put(oct10+"b", rows("2 - 2"))
	p.Expect(lake, "1 1", "2 2")
	p.Expect(openErrors)
}
