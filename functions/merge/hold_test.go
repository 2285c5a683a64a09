package merge_test

import (
	"fmt"
	"strings"
	"testing"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/store"
)

// These tests have what the tables of internal/mode cannot show: the rows, the jobs and the work bucket.

const oct9 = "raw/dt=2026-10-09/"

// wantHolds takes them as in "shrink:2".
func wantHolds(t *testing.T, p *pipelinetest.Pipeline, want string) {
	t.Helper()
	state, err := ledger.Open(p.Env(), "s").State(t.Context())
	var got []string
	for _, hold := range state.Holds.ByKind() {
		got = append(got, fmt.Sprint(hold.Kind, ":", hold.Files))
	}
	if err != nil || strings.Join(got, " ") != want {
		t.Errorf("it holds %q, want %q; error %v", got, want, err)
	}
}

func wantCopies(t *testing.T, p *pipelinetest.Pipeline, want int) {
	t.Helper()
	if copies, err := ledger.Open(p.Env(), "s").Copies.List(t.Context(), store.Query{}); err != nil || len(copies) != want {
		t.Errorf("the work bucket has the copies %v, want %d; error %v", copies, want, err)
	}
}

func TestAHeldFileThatIsOverwrittenLoadsUnderItsNewName(t *testing.T) {
	const keyed = "key: id, history: true, where: id > 0, columns: [{name: id, type: INT64}, {name: v, type: STRING"
	p := start(t, keyed+"}]")
	p.Put(oct9+"a", `{"id":1,"v":"old"}`)
	p.Put(oct10+"a", `{"id":1,"w":"new"}`)
	p.Put(oct10+"a", `{"id":2,"v":"other"}`)
	p.Expect(lake, "1 old", "2 other")
	wantHolds(t, p, "renamed_column:1")

	jobs := p.Jobs()
	if p.Sweep(); p.Jobs() != jobs {
		t.Errorf("a sweep over a hold ran %d jobs", p.Jobs()-jobs)
	}
	p.Configure(pipeline(keyed + ", from: [v, w]}]"))
	p.Sweep()
	p.Expect(lake, "1 new", "2 other")
	wantHolds(t, p, "")
	wantCopies(t, p, 0)
}

func TestACorrectedFileEndsItsHoldAndLeavesNoTrace(t *testing.T) {
	p := start(t, "key: id, history: true, delete_when: v = 'gone'")
	p.Put(oct9+"a", rows("1 2026-10-09 old", "2 2026-10-09 old"))
	p.Put(oct10+"a", `{"id":1,"day":null,"w":"new"}`+"\n"+`{"id":2,"day":null,"w":"gone"}`+"\n"+`{"id":"x"}`)
	wantHolds(t, p, "renamed_column:1")
	p.Put(oct10+"a", rows("1 - new", "2 - gone"))
	wantHolds(t, p, "")
	p.Expect(lake, "1 new")
	p.Expect(openErrors)
	p.Expect("SELECT id, v FROM lake.s_history ORDER BY id, _valid_from", "1 old", "1 new", "2 old")
	wantCopies(t, p, 0)
	p.Must(pipelinetest.Retract(t.Context(), merger(p), retraction("dt=2026-10-10/a")))
	p.Expect(lake, "1 old", "2 old")
}

func TestHoldsAndAnswersOutliveARebuild(t *testing.T) {
	p := start(t, "mode: append, keep_payloads: false")
	p.Put(oct10+"a", rows("1 - a"))
	p.Put(oct10+"b", rows("1 - a"))
	p.Put(oct10+"c", rows("1 - a"))
	wantCopies(t, p, 2) // Their rows, and not the files as they landed.
	wantError(t, merger(p).Accept(t.Context(), oct10+"a"), "is not held")
	p.Must(merger(p).Accept(t.Context(), oct10+"b"))
	p.Must(merger(p).Rebuild(t.Context(), false))
	p.Must(merger(p).Replay(t.Context(), false))
	p.Expect(lake, "1 a", "1 a")
	wantHolds(t, p, "repeated_file:1")
	wantAgreement(t, p)

	p.Must(pipelinetest.Retract(t.Context(), merger(p), retraction("dt=2026-10-10/c")))
	p.Expect(lake, "1 a", "1 a")
	wantHolds(t, p, "")
	wantCopies(t, p, 0)
}

func TestRetractingWhatAFolderHadLetsItsRewriteThrough(t *testing.T) {
	p := start(t, "mode: append")
	p.Put(oct10+"a", rows("1 - a"))
	p.Remove(oct10 + "a")
	p.Put(oct10+"b", rows("1 - b"))
	wantHolds(t, p, "rewritten_folder:1")
	p.Must(pipelinetest.Retract(t.Context(), merger(p), retraction("dt=2026-10-10/a")))
	p.Expect(lake, "1 b")
	wantHolds(t, p, "")
}

func TestAMirrorIsEmptiedOnlyOnceThatIsAccepted(t *testing.T) {
	p := start(t, "mode: mirror")
	p.Put(oct10+"a", rows("1 - a"))
	p.Remove(oct10 + "a")
	p.Sweep()
	p.Expect(lake, "1 a")
	wantHolds(t, p, "shrink:1")
	p.Must(merger(p).Accept(t.Context()))
	p.Expect(lake)
	wantHolds(t, p, "")
}

func TestAFileThatAReplayMakesReadableIsJudgedToo(t *testing.T) {
	p := start(t, "key: id, format: csv")
	p.Put("raw/dt=2062-01-01/a", "id;day;v\n1;;a\n")
	p.Configure(pipeline("key: id, format: csv, delimiter: ';'"))
	p.Must(merger(p).Replay(t.Context(), false))
	p.Expect(lake)
	wantHolds(t, p, "future_day:1")
	p.Must(merger(p).Accept(t.Context()))
	p.Expect(lake, "1 a")
	p.Expect(openErrors)
}

func TestAFileThatIsHeldInACompleteFolderTroublesNoneOfItsMergedFiles(t *testing.T) {
	p := start(t, "key: id, complete_when: _SUCCESS")
	p.Put(oct10+"a", rows("1 - a"))
	p.Put(oct10+"b", rows("1 - b"))
	p.Put(oct10+"_SUCCESS", "")
	p.Put(oct10+"c", `{"id":1,"w":"c"}`)
	p.Must(merger(p).Rebuild(t.Context(), false))
	p.Must(pipelinetest.Retract(t.Context(), merger(p), retraction("dt=2026-10-10/b")))
	p.Expect(lake, "1 a")
	wantHolds(t, p, "renamed_column:1")

	p.Remove(oct10 + "c")
	p.Remove(oct10 + "_SUCCESS")
	p.Must(merger(p).Accept(t.Context()))
	p.Expect(lake, "1 NULL")
}

// numbered returns so many rows with the value, from an id on.
func numbered(first, count int, v string) string {
	var lines strings.Builder
	for id := first; id < first+count; id++ {
		fmt.Fprintf(&lines, `{"id":%d,"day":"2026-10-01","v":%s}`+"\n", id, v)
	}
	return lines.String()
}

func usualWeek(p *pipelinetest.Pipeline) {
	for day := 1; day <= 7; day++ {
		p.PutQuietly(fmt.Sprintf("raw/dt=2026-10-%02d/a", day), numbered(1, 20, `"old"`))
	}
	p.Sweep()
}

func TestOnlyLiveRowsCountForABlankColumn(t *testing.T) {
	for _, settings := range []string{"where: id < 100", "delete_when: id = 100"} {
		t.Run(settings, func(t *testing.T) {
			p := start(t, "key: id, "+settings)
			usualWeek(p)
			p.Put(oct10+"a", numbered(1, 20, "null")+numbered(100, 1, `"other"`))
			wantHolds(t, p, "blank_column:1")
			p.Expect("SELECT COUNT(v) FROM lake.s", "20")
		})
	}
}

func TestARenamedColumnThatIsAddedIsHeldAsBlank(t *testing.T) {
	p := start(t, "key: id, unknown_fields: add")
	usualWeek(p)
	p.Put(oct10+"a", strings.ReplaceAll(numbered(1, 20, `"new"`), `"v"`, `"w"`))
	wantHolds(t, p, "blank_column:1")
}

func TestARetractedFileIsNoLongerUsual(t *testing.T) {
	p := start(t, "key: id")
	p.Put("raw/dt=2026-10-08/a", rows("1 - old"))
	p.Put(oct9+"a", `{"id":1,"w":"new"}`)
	p.Must(merger(p).Accept(t.Context()))
	p.Must(merger(p).Rebuild(t.Context(), false))
	p.Must(pipelinetest.Retract(t.Context(), merger(p), retraction("dt=2026-10-09/a")))
	p.Put(oct10+"a", `{"id":1,"w":"new"}`)
	wantHolds(t, p, "renamed_column:1")
	p.Expect(lake, "1 old")
}

func TestAHeldFileOutlivesItsOverwriteBesideAColumnThatIsNotStored(t *testing.T) {
	const keyed = "key: id, columns: [{name: id, type: INT64}, {name: secret, type: STRING, store: false, often_absent: true}, {name: v, type: STRING"
	p := start(t, keyed+"}]")
	p.Put(oct9+"a", `{"id":1,"v":"old"}`)
	p.Put(oct10+"a", `{"id":1,"w":"new"}`)
	p.Put(oct10+"a", `{"id":2,"v":"other"}`)
	p.Configure(pipeline(keyed + ", from: [v, w]}]"))
	p.Sweep()
	p.Expect(lake, "1 new", "2 other")
	wantCopies(t, p, 0)
}

func TestOnlyTheLastRunOfAJobLoadsOnceTheFirstIsRetracted(t *testing.T) {
	for _, marker := range []string{"", ", complete_when: _SUCCESS"} {
		t.Run(marker, func(t *testing.T) {
			p := start(t, "mode: append"+marker)
			for i, run := range []string{"a", "b", "c"} {
				if i > 0 {
					p.Remove(oct10 + "_SUCCESS")
					p.Remove(oct10 + "abc"[i-1:i])
				}
				p.Put(oct10+run, rows("1 - "+run))
				p.Put(oct10+"_SUCCESS", "")
			}
			p.Must(pipelinetest.Retract(t.Context(), merger(p), retraction("dt=2026-10-10/a")))
			p.Expect(lake, "1 c")
			wantHolds(t, p, "rewritten_folder:1")
			p.Must(pipelinetest.Retract(t.Context(), merger(p), retraction("dt=2026-10-10/b")))
			p.Expect(lake, "1 c")
			wantHolds(t, p, "")
		})
	}
}

func TestARebuildDoesNotShrinkAMirrorUnasked(t *testing.T) {
	for name, damage := range map[string]func(*pipelinetest.Pipeline){
		"a deletion that no sweep has seen": func(p *pipelinetest.Pipeline) { p.Remove(oct9 + "a") },
		"a held overwrite":                  func(p *pipelinetest.Pipeline) { p.Put(oct9+"a", numbered(1, 1, "null")) },
	} {
		t.Run(name, func(t *testing.T) {
			p := start(t, "mode: mirror")
			p.Put(oct9+"a", numbered(1, 20, "null"))
			p.Put(oct10+"a", numbered(21, 1, "null"))
			damage(p)
			wantError(t, merger(p).Rebuild(t.Context(), false), "would lose 20 of the rows")
			p.Sweep()
			p.Expect("SELECT COUNT(*) FROM lake.s", "21")
			wantHolds(t, p, "shrink:1")
			p.Must(merger(p).Rebuild(t.Context(), true))
			p.Expect("SELECT COUNT(*) < 3 FROM lake.s", "true")
			wantHolds(t, p, "")
		})
	}
}

func TestEveryHeldSnapshotCanBeRetracted(t *testing.T) {
	p := start(t, "mode: latest, complete_when: _SUCCESS")
	p.Put(oct9+"a", numbered(1, 20, "null"))
	p.Put(oct9+"_SUCCESS", "")
	p.Put(oct9+"a", numbered(1, 1, "null"))
	p.Put(oct10+"_SUCCESS", "")
	wantHolds(t, p, "shrink:1")
	for _, folder := range []string{oct9, oct10} {
		files, err := merger(p).Meant(t.Context(), landing.Object{Name: folder})
		p.Must(err)
		p.Must(pipelinetest.Retract(t.Context(), merger(p), merge.Retraction{Files: files}))
	}
	wantHolds(t, p, "")
	p.Expect("SELECT COUNT(*) FROM lake.s", "20")

	p.Put(oct10+"a", numbered(1, 21, "null"))
	wantHolds(t, p, "unfit_snapshot:1")
	p.Put(oct10+"_SUCCESS", "")
	p.Expect("SELECT COUNT(*) FROM lake.s", "21")
}

func TestAnAdoptedTableLearnsTheUsualFromTheLiveRowsOfItsLastFiles(t *testing.T) {
	p := start(t, "key: id, where: id < 100")
	p.Query("CREATE TABLE lake.s (id INT64, day DATE, v STRING)")
	for day := 1; day <= 7; day++ {
		p.PutQuietly(fmt.Sprintf("raw/dt=2026-10-%02d/a", day), numbered(1, 20, `"old"`)+numbered(100, 20, "null"))
	}
	p.Query("INSERT lake.s (id, v) VALUES (1, 'old')")
	p.Must(merger(p).Adopt(t.Context(), civil.Date{Year: 2026, Month: 10, Day: 7}))
	wantCopies(t, p, 0)
	p.Put(oct10+"a", numbered(1, 20, "null"))
	wantHolds(t, p, "blank_column:1")
}

func TestAFolderThatIsHeldAsOneIsAcceptedAsOne(t *testing.T) {
	p := start(t, "mode: append, complete_when: _SUCCESS")
	p.Put(oct10+"a", rows("1 - a"))
	p.Put(oct10+"b", rows("1 - a"))
	p.Put(oct10+"c", rows("2 - c"))
	p.Put(oct10+"_SUCCESS", "")
	wantError(t, merger(p).Accept(t.Context(), oct10+"c"), "is one of 3 files that are held together")
	p.Expect(lake)
	p.Must(merger(p).Accept(t.Context(), oct10+"a", oct10+"b", oct10+"c"))
	p.Expect(lake, "1 a", "1 a", "2 c")
}
