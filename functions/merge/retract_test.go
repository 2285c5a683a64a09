package merge_test

import (
	"strings"
	"testing"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
)

func retraction(names ...string) merge.Retraction {
	var request merge.Retraction
	for _, name := range names {
		if !strings.Contains(name, "/") {
			name = "dt=2026-10-10/" + name
		}
		request.Files = append(request.Files, landing.Object{Name: "raw/" + name})
	}
	return request
}

func undoing(names ...string) merge.Retraction {
	return merge.Retraction{Files: retraction(names...).Files, Undo: true}
}

func TestARetractionGivesEachKeyItsBestRemainingVersion(t *testing.T) {
	for name, settings := range map[string]string{"deletes": deleting, "history": deleting + ", history: true"} {
		t.Run(name, func(t *testing.T) {
			p, ctx := start(t, settings), t.Context()
			put(p, "a", "1 1 a", "2 1 a", "3 1 a", "5 1 a")
			put(p, "b", "1 2 b", "3 2 gone")
			put(p, "bad", "1 3 wrong", "2 3 gone", "3 3 wrong", "4 3 wrong", "x 3 rejected")
			p.Must(pipelinetest.Retract(ctx, merger(p), retraction("bad")))
			for range 2 {
				p.Expect(lake, "1 b", "2 a", "5 a")
				p.Expect("SELECT id FROM lake.s_error_records")
				if name == "history" {
					p.Expect(history, "1 a 1 2", "1 b 2 NULL", "2 a 1 NULL", "3 a 1 2", "5 a 1 NULL")
				}
				p.Sweep()
				p.Must(merger(p).Rebuild(ctx, false))
			}

			p.Must(pipelinetest.Retract(ctx, merger(p), undoing("bad")))
			p.Expect(lake, "1 wrong", "3 wrong", "4 wrong", "5 a")
			p.Expect(openErrors, "raw/dt=2026-10-10/bad 5")
			wantError(t, pipelinetest.Retract(ctx, merger(p), undoing("bad")), "nothing to undo")

			p.Must(pipelinetest.Retract(ctx, merger(p), retraction("bad")))
			put(p, "bad", "4 3 right")
			p.Expect(lake, "1 b", "2 a", "4 right", "5 a")
		})
	}
}

func TestARetractionReadsOnlyFilesThatShareAPartition(t *testing.T) {
	p := start(t, "key: [id, day], partition_by: day")
	put(p, "a", "1 1 a")
	put(p, "elsewhere", "1 2 b")
	put(p, "bad", "1 1 wrong")
	p.Remove("raw/dt=2026-10-10/elsewhere")
	preview, err := merger(p).PreviewRetraction(t.Context(), retraction("bad"))
	if err != nil || preview.Rows != 1 || preview.Reread.Files != 1 || preview.Refusal != "" {
		t.Errorf("got %+v, error %v", preview, err)
	}
	p.Expect("SELECT v FROM ("+preview.RowsSQL+")", "wrong")
	p.Must(pipelinetest.Retract(t.Context(), merger(p), retraction("bad")))
	p.Expect(lake, "1 a", "1 b")
}

func TestARetractionWhoseEarlierVersionsAreGone(t *testing.T) {
	for settings, want := range map[string][]string{"key: id": nil, "mode: append": nil, "key: id, order_by: day, history: true": {"1 a"}} {
		t.Run(settings, func(t *testing.T) {
			p, request := start(t, settings), retraction("a")
			put(p, "a", "1 1 a")
			put(p, "a", "1 2 wrong")
			wantError(t, pipelinetest.Retract(t.Context(), merger(p), request), "gone from the bucket or overwritten")
			p.Expect(lake, "1 wrong")
			request.AllowLoss = true
			p.Must(pipelinetest.Retract(t.Context(), merger(p), request))
			p.Expect(lake, want...)
		})
	}
}

func TestThePreviousSnapshotReturns(t *testing.T) {
	p, ctx := start(t, "mode: latest, complete_when: _SUCCESS"), t.Context()
	for _, name := range []string{"07/a", "07/_SUCCESS", "08/a", "08/b", "08/_SUCCESS"} {
		p.PutQuietly("raw/dt=2026-10-"+name, rows("1 - "+name))
	}
	p.Must(merger(p).Sync(ctx))
	for _, step := range []struct {
		request merge.Retraction
		want    []string
	}{
		{retraction("dt=2026-10-08/b"), []string{"1 08/a"}},
		{retraction("dt=2026-10-08/a"), []string{"1 07/a"}},
		{retraction("dt=2026-10-07/a"), nil},
		{undoing("dt=2026-10-08/a", "dt=2026-10-08/b"), []string{"1 08/a", "1 08/b"}},
	} {
		p.Must(pipelinetest.Retract(ctx, merger(p), step.request))
		p.Sweep()
		p.Expect(lake, step.want...)
	}
}

func TestAReloadFillsANewColumnAndRepairsRows(t *testing.T) {
	for _, settings := range []string{"key: id", "key: id, history: true", "mode: append, partition_by: dt", "mode: mirror"} {
		t.Run(settings, func(t *testing.T) {
			p := start(t, settings+", columns: [{name: id, type: INT64}]")
			p.Put("raw/dt=2026-10-08/a", rows("1 - a"))
			p.Put("raw/dt=2026-10-09/a", rows("2 - b", "3 - c"))
			p.Configure(pipeline(settings))
			p.Sweep()
			p.Query("DELETE lake.s WHERE id = 3; UPDATE lake.s SET v = 'by hand' WHERE id = 2")
			day := civil.Date{Year: 2026, Month: 10, Day: 9}
			p.Must(merger(p).Reload(t.Context(), day, day, false))
			p.Expect(lake, "1 NULL", "2 b", "3 c")
			if strings.Contains(settings, "history") {
				p.Expect(history, "1 NULL 8 NULL", "2 b 9 NULL", "3 c 9 NULL")
			}
			wantError(t, merger(p).Reload(t.Context(), day.AddDays(1), day.AddDays(1), false), "no file from")
		})
	}
}

func TestARetractionIsRefusedIfAnEarlierFileNoLongerLoads(t *testing.T) {
	for name, setting := range map[string]string{"not matched": "match: 'new*'", "rejected": "unknown_fields: reject"} {
		t.Run(name, func(t *testing.T) {
			p := start(t, "key: [id]")
			p.Put("raw/dt=2026-10-10/old", `{"id":1,"v":"good","x":1}`)
			p.Put("raw/dt=2026-10-10/new", `{"id":1,"v":"bad"}`)
			p.Configure(pipeline("key: [id], " + setting))
			wantError(t, pipelinetest.Retract(t.Context(), merger(p), retraction("new")), "today's settings leave out or reject")
			p.Configure(pipeline("key: [id], trim: true"))
			p.Must(pipelinetest.Retract(t.Context(), merger(p), retraction("new")))
			p.Expect(lake, "1 good")
		})
	}
}

func TestARankThatIsReadAnewTakesARebuild(t *testing.T) {
	const settings = "key: [id], order_by: [ts], history: true, columns: [{name: id, type: INT64}, {name: ts, type: TIMESTAMP}]"
	p, day := start(t, settings), civil.Date{Year: 2026, Month: 10, Day: 1}
	p.Put("raw/dt=2026-10-01/a", `{"id":1,"ts":"2026-10-01 10:00:00"}`+"\n"+`{"id":2,"ts":"2026-10-01 12:00:00"}`)
	p.Put("raw/dt=2026-10-02/a", `{"id":2,"ts":"2026-10-02 20:00:00Z"}`)
	p.Configure(pipeline(settings + ", timestamp_zone: Asia/Tokyo"))
	wantError(t, merger(p).Reload(t.Context(), day, day, false), "timestamp_zone changed from UTC to Asia/Tokyo for the column ts")
	p.Expect("SELECT id, EXTRACT(HOUR FROM ts) FROM lake.s ORDER BY id", "1 10", "2 20")
}

func TestAHistoryThatWasOffLosesTheFilesRetractedMeanwhile(t *testing.T) {
	p := start(t, deleting+", history: true")
	put(p, "a", "1 1 a")
	put(p, "bad", "1 2 wrong", "2 2 wrong")
	p.Configure(pipeline(deleting))
	p.Must(pipelinetest.Retract(t.Context(), merger(p), retraction("bad")))
	p.Configure(pipeline(deleting + ", history: true"))
	p.Sweep()
	p.Expect(history, "1 a 1 NULL")

	_, last := logSince(t, p, 0)
	outcomes, err := ledger.Open(p.Env(), "s").Log.Outcomes(t.Context(), 1, last)
	p.Must(err)
	for _, outcome := range outcomes {
		if c := outcome.Counts; min(c.Read, c.Inserted, c.Updated, c.Deleted, c.Superseded, c.Filtered, c.Rejected, c.Unsplit) < 0 {
			t.Errorf("batch %d (%s) counts %+v", outcome.Number, outcome.Kind, c)
		}
	}
}

func TestAMarkerOfAFileThatIsReadAgainDoesNotDisturbAReload(t *testing.T) {
	p, day := start(t, "mode: append"), civil.Date{Year: 2026, Month: 10, Day: 9}
	p.Put("raw/dt=2026-10-09/a", rows("1 - a"))
	object := p.Put("raw/dt=2026-10-10/b", rows("2 - b"))
	m := merger(p)
	file := landing.File{Object: landing.Object{Name: object.Name, Generation: object.Generation, Uploaded: object.Created, Size: object.Size}}
	file.Placement = landing.Place(p.Env().Config, m.Source, file.Name)
	_, err := m.Take(t.Context(), file, 1)
	p.Must(err)
	p.Must(m.Reload(t.Context(), day, day, false))
	p.Expect(lake, "1 a", "2 b")
}
