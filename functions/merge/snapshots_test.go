package merge_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
)

const (
	snapshotsOfKey = "mode: latest, key: id, path: 'dt={dt}/all', allow: [shrink]"
	restated       = "mode: latest, path: '{month}/{yyyy}{mm}{dd}T*/*', complete_when: done, partition_by: day, " +
		"columns: [{name: month, type: STRING}, {name: id, type: INT64}, {name: day, type: DATE}, {name: v, type: STRING}]"
	byMonth = "SELECT month, STRING_AGG(v, '' ORDER BY v) FROM lake.s GROUP BY 1 ORDER BY 1"
)

func dayName(day int) string { return fmt.Sprintf("raw/dt=2026-10-%02d/all", day) }

func retractLive(t *testing.T, p *pipelinetest.Pipeline, name string) {
	t.Helper()
	p.Must(pipelinetest.Retract(t.Context(), merger(p), merge.Retraction{Files: []landing.Object{{Name: name}}}))
}

// snapshots has the value of each id on each day.
type snapshots map[int]map[int]string

// intervals walks through the days, as one would by hand.
func (all snapshots) intervals() (lines []string) {
	for id := range 4 {
		var open string
		for _, day := range slices.Sorted(maps.Keys(all)) {
			if v := all[day][id]; v != open {
				if open != "" {
					lines[len(lines)-1] = strings.Replace(lines[len(lines)-1], "NULL", fmt.Sprint(day), 1)
				}
				if open = v; v != "" {
					lines = append(lines, fmt.Sprint(id, " ", v, " ", day, " NULL"))
				}
			}
		}
	}
	return lines
}

func (all snapshots) expectIn(p *pipelinetest.Pipeline) {
	var newest []string
	for id, last := 0, slices.Max(slices.Collect(maps.Keys(all))); id < 4; id++ {
		if v := all[last][id]; v != "" {
			newest = append(newest, fmt.Sprint(id, " ", v))
		}
	}
	p.Expect(lake, newest...)
	p.Expect(history, all.intervals()...)
}

func TestAHistoryOfSnapshotsFollowsTheDaysInAnyOrder(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			p, random, all := start(t, snapshotsOfKey+", history: true"), rand.New(rand.NewPCG(seed, 0)), snapshots{}
			for range 9 {
				day := 1 + random.IntN(9)
				all[day] = map[int]string{}
				var triples []string
				for _, id := range random.Perm(4)[:1+random.IntN(4)] {
					all[day][id] = string("aab"[random.IntN(3)])
					triples = append(triples, fmt.Sprint(id, " - ", all[day][id]))
				}
				p.Put(dayName(day), rows(triples...))
				all.expectIn(p)
			}
			wantVerified(t, p, merge.Days{}, nil)
			days := slices.Sorted(maps.Keys(all))
			for _, day := range []int{days[1], days[len(days)-1]} {
				// The flag is for the generation that it may have overwritten.
				p.Must(pipelinetest.Retract(t.Context(), merger(p), merge.Retraction{Files: []landing.Object{{Name: dayName(day)}}, AllowLoss: true}))
				delete(all, day)
				all.expectIn(p)
			}
			p.Must(merger(p).Reload(t.Context(), civil.Date{}, civil.Date{Year: 2026, Month: 10, Day: days[2]}, false))
			all.expectIn(p)
			p.Must(merger(p).Rebuild(t.Context(), false))
			all.expectIn(p)
		})
	}
}

func TestAnEmptySnapshotClosesEveryRow(t *testing.T) {
	p := start(t, "mode: latest, key: id, history: true, complete_when: done, allow: [shrink]")
	for _, day := range []int{1, 3} {
		p.PutQuietly(dayName(day), rows("1 - a"))
		p.Put(fmt.Sprintf("raw/dt=2026-10-%02d/done", day), "")
	}
	p.Expect(history, "1 a 1 NULL")
	p.Put("raw/dt=2026-10-02/done", "")
	p.Expect(history, "1 a 1 2", "1 a 3 NULL")
	p.Expect(lake, "1 a")
}

func TestTurningAHistoryOfSnapshotsOnReadsTheEarlierDays(t *testing.T) {
	p := start(t, snapshotsOfKey)
	p.Put(dayName(3), rows("1 - a", "2 - b"))
	p.Put(dayName(1), rows("1 - a", "2 - b"))
	p.PutQuietly(dayName(2), rows("1 - a"))
	p.Remove(dayName(3))
	p.Configure(pipeline(snapshotsOfKey + ", history: true"))
	p.Sweep()
	p.Expect(history, "1 a 1 NULL", "2 b 1 2", "2 b 3 NULL")
	p.Remove(dayName(1))
	p.Put(dayName(4), rows("2 - b"))
	wantError(t, merger(p).Rebuild(t.Context(), false), "--allow-data-loss")
	p.Expect(history, "1 a 1 4", "2 b 1 2", "2 b 3 NULL")
}

func TestALateSnapshotIsMeasuredAgainstTheOneBeforeIt(t *testing.T) {
	p := start(t, "mode: latest, key: id, path: 'dt={dt}/all', history: true, min_snapshot_share: 0.6")
	p.Put(dayName(5), rows("1 - a", "2 - a", "3 - a", "4 - a"))
	p.Put(dayName(1), rows("1 - a", "2 - a"))
	p.Put(dayName(2), rows("1 - a"))
	p.Expect("SELECT COUNT(DISTINCT dt) FROM lake.s_changes", "2")
	p.Must(merger(p).Accept(t.Context()))
	p.Expect(history, "1 a 1 NULL", "2 a 1 2", "2 a 5 NULL", "3 a 5 NULL", "4 a 5 NULL")
}

func deliver(p *pipelinetest.Pipeline, folder string, values ...string) {
	for i, v := range values {
		p.Put(fmt.Sprintf("raw/%s/%d", folder, i), rows(fmt.Sprintf("%d 2026-01-0%d %s", i, 1+v[0]%3, v)))
	}
	p.Put("raw/"+folder+"/done", "")
}

func TestEachBranchKeepsItsNewestDelivery(t *testing.T) {
	p := start(t, restated)
	deliver(p, "oct/20261003T020000Z", "c", "d")
	deliver(p, "sep/20261002T010000Z", "a")
	deliver(p, "oct/20261002T010000Z", "x")
	deliver(p, "oct/20261003T010000Z", "y")
	p.Expect(byMonth, "oct cd", "sep a")
	p.Put("raw/oct/20261003T090000Z/0", rows("1 2026-01-09 e"))
	p.Expect(byMonth, "oct cd", "sep a")
	p.Put("raw/oct/20261003T090000Z/done", "")
	p.Expect(byMonth, "oct e", "sep a")
	wantVerified(t, p, merge.Days{}, nil)

	p.Query("UPDATE lake.s SET v = 'mine' WHERE month = 'sep'")
	retractLive(t, p, "raw/oct/20261003T090000Z/0")
	p.Expect(byMonth, "oct cd", "sep mine")
	p.Query("CREATE OR REPLACE TABLE lake.s COPY lake.s")
	p.Must(merger(p).Adopt(t.Context(), civil.Date{}))
	deliver(p, "oct/20261004T010000Z", "f")
	p.Expect(byMonth, "oct f", "sep mine")
	p.Must(merger(p).Rebuild(t.Context(), false))
	p.Expect(byMonth, "oct f", "sep a")

	p.Remove("raw/sep/20261002T010000Z/0")
	wantVerified(t, p, merge.Days{}, nil)
	wantError(t, merger(p).Rebuild(t.Context(), false), "would lose 1 of the rows")
}

func TestAHeldBranchHoldsUpNoOther(t *testing.T) {
	p := start(t, restated+", key: [month, id], min_snapshot_share: 0.6")
	deliver(p, "oct/20261002T010000Z", "a", "b")
	deliver(p, "oct/20261003T010000Z", "c")
	deliver(p, "sep/20261003T010000Z", "d")
	p.Expect(byMonth, "oct ab", "sep d")
	if state, err := ledger.Open(p.Env(), "s").State(t.Context()); err != nil || len(state.Holds.List) != 1 || state.Holds.List[0].Name != "raw/oct/20261003T010000Z/" {
		t.Fatalf("the holds are %+v, error %v", state.Holds.List, err)
	}
	p.Must(merger(p).Accept(t.Context()))
	p.Expect(byMonth, "oct c", "sep d")
}

const inFolders = "mode: latest, key: id, history: true, complete_when: done, allow: [shrink], path: '{dt}T*/*'"

func deliverIDs(p *pipelinetest.Pipeline, folder string, values ...string) {
	for id, v := range values {
		p.Put(fmt.Sprint("raw/2026-10-", folder, "/", id), rows(fmt.Sprint(id, " 2026-01-01 ", v)))
	}
	p.Put("raw/2026-10-"+folder+"/done", "")
}

func TestADayOfAHistoryChangesOnlyWhenItIsDeliveredAgain(t *testing.T) {
	p := start(t, inFolders)
	deliverIDs(p, "01T01", "x")
	deliverIDs(p, "01T02", "a", "a", "c")
	deliverIDs(p, "02T01", "a", "b")
	deliverIDs(p, "03T01", "a", "a")
	want := snapshots{1: {0: "a", 1: "a", 2: "c"}, 2: {0: "a", 1: "b"}, 3: {0: "a", 1: "a"}}

	retractLive(t, p, "raw/2026-10-01T02/1")
	delete(want[1], 1)
	p.Remove("raw/2026-10-01T02/done")
	deliverIDs(p, "01T00", "y")
	want.expectIn(p)
	p.Remove("raw/2026-10-01T02/2")
	p.Put("raw/2026-10-01T02/done", "")
	delete(want[1], 2)
	want.expectIn(p)

	p.Remove("raw/2026-10-02T01/1")
	p.Must(merger(p).Adopt(t.Context(), civil.Date{}))
	want.expectIn(p)
	wantVerified(t, p, merge.Days{}, nil)
}

func TestAHeldDeliveryDoesNotHideAnEarlierOneOfItsDay(t *testing.T) {
	p := start(t, restated)
	p.PutQuietly("raw/oct/20261002T010000Z/0", rows("1 2026-01-01 a"))
	p.PutQuietly("raw/oct/20261002T010000Z/done", "")
	p.PutQuietly("raw/oct/20261002T020000Z/0", rows("1 2026-01-01 b", "2 never c"))
	p.PutQuietly("raw/oct/20261002T020000Z/done", "")
	p.Must(merger(p).Sync(t.Context()))
	p.Expect(byMonth, "oct a")
}

func TestWhichFilesOfADayAreDeliveries(t *testing.T) {
	for _, c := range []struct{ path, first, second, want string }{
		{"_*/*", "_000001/0", "_482913ab/0", "ab"}, {"_{time}/*", "_0200/0", "_1400/0", "b"}, {"_*/*", "_02:00/0", "_14:00/0", "b"}, {"_*/*", "_0200/0", "_1400/0", "NULL"},
		{"T{time}.json", "T0200.json", "T1400.json", "b"}, {"/hour={time}/*", "/hour=14/0", "/hour=02/0", "a"},
	} {
		t.Run(c.path+c.first, func(t *testing.T) {
			p := start(t, "mode: latest, allow: [no_marker], path: '{dt}"+c.path+"'")
			p.PutQuietly("raw/2026-10-01"+c.first, rows("1 2026-01-01 a"))
			p.PutQuietly("raw/2026-10-01"+c.second, rows("2 2026-01-01 b"))
			p.Must(merger(p).Sync(t.Context()))
			p.Expect("SELECT STRING_AGG(v, '' ORDER BY v) FROM lake.s", c.want)
		})
	}
}

func TestEachHourWaitsForItsOwnMarker(t *testing.T) {
	p := start(t, "mode: latest, complete_when: done, path: '{dt}/hour={time}/*'")
	for name, content := range map[string]string{"02/0": rows("1 2026-01-01 a"), "02/done": "", "14/0": rows("2 2026-01-01 b")} {
		p.PutQuietly("raw/2026-10-01/hour="+name, content)
	}
	p.Must(merger(p).Sync(t.Context()))
	p.Expect("SELECT v FROM lake.s", "a")
	p.PutQuietly("raw/2026-10-01/hour=14/done", "")
	p.Must(merger(p).Sync(t.Context()))
	p.Expect("SELECT v FROM lake.s", "b")
}

func TestARebuildDoesNotForgetAnEmptyDay(t *testing.T) {
	p := start(t, inFolders)
	deliverIDs(p, "01T01", "a")
	deliverIDs(p, "02T01")
	deliverIDs(p, "03T01", "a")
	p.Remove("raw/2026-10-02T01/done")
	wantError(t, merger(p).Rebuild(t.Context(), false), "dt=2026-10-02 out of the history")
}
