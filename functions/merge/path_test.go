package merge_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/ledger"
)

const withRegion = "columns: [{name: id, type: INT64}, {name: v, type: STRING}, {name: region, type: STRING}]"

func TestAValueInThePathIsPartOfTheKey(t *testing.T) {
	p := start(t, `path: "region={region}/year={yyyy}/month={mm}/day={dd}/*", key: [region, id], null_keys: match, `+withRegion)
	p.Put("raw/region=eu/year=2026/month=10/day=10/a", `{"id":1,"v":"newer"}`+"\n"+`{"id":2,"region":"eu"}`+"\n"+`{"id":3,"region":"europe"}`)
	p.Put("raw/region=eu/year=2026/month=10/day=9/a", `{"id":1,"v":"older"}`)
	p.Put("raw/region=a%2Fb 100%/year=2026/month=1/day=02/a", `{"id":1}`)
	p.Put("raw/region=__HIVE_DEFAULT_PARTITION__/year=2026/month=1/day=2/a", `{"id":1}`)
	p.Expect("SELECT region, id, v, dt FROM lake.s ORDER BY 1, 2", "NULL 1 NULL 2026-01-02", "a/b 100% 1 NULL 2026-01-02", "eu 1 newer 2026-10-10", "eu 2 NULL 2026-10-10")
	p.Expect(openErrors, "raw/region=eu/year=2026/month=10/day=10/a 3")
	p.Expect("SELECT id, year, month, day FROM source.s WHERE region = 'eu' AND day = 9", "1 2026 10 9")

	p.Configure(pipeline(`path: "region={region}/**", key: [region, id], order_by: v, ` + withRegion))
	p.Sweep()
	wantFault(t, p, "path changed")
}

func TestTheDayInAFilesName(t *testing.T) {
	p := start(t, `path: "prices_{yyyy}{mm}{dd}.csv", format: csv, header: false, key: id, columns: [{name: id, type: INT64}, {name: v, type: STRING}]`)
	p.Put("raw/prices_20261010.csv", "1,newer\n")
	p.Put("raw/prices_20261009.csv", "1,older\n")
	p.Put("raw/prices_20261009.csv.bak", "x")
	p.Sweep()
	p.Expect("SELECT v, dt FROM lake.s", "newer 2026-10-10")
	p.Expect("SELECT v, _FILE_NAME FROM source.s ORDER BY v", "newer gs://landing/raw/prices_20261010.csv", "older gs://landing/raw/prices_20261009.csv")
}

func TestTheHiveLayoutIsATemplate(t *testing.T) {
	p := start(t, "key: id")
	p.Put("raw/dt=2026-10-10/a", rows("1 - a"))
	p.Configure(pipeline(`key: id, path: "dt={dt}/*"`))
	p.Put("raw/dt=2026-10-11/a", rows("1 - b"))
	p.Expect(lake, "1 b")
}

type countingTransport struct {
	next  http.RoundTripper
	calls *atomic.Int64
}

func (c countingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	c.calls.Add(1)
	return c.next.RoundTrip(r)
}

func TestASweepFindsLostEventsAndIdlesAtAFlatCost(t *testing.T) {
	for path, name := range map[string]string{
		"region={region}/dt={dt}/*":           "region=%s/dt=%d-%02d-%02d/a",
		"{region}_{yyyy}{mm}{dd}.json":        "%s_%d%02d%02d.json",
		"{region}/y={yyyy}/m={mm}/d={dd}/*":   "%s/y=%d/m=%d/d=%d/a",
		"{dd}-{mm}-{yyyy}/region={region}/**": "%[4]d-%[3]d-%[2]d/region=%[1]s/a",
	} {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			var calls atomic.Int64
			p := pipelinetest.New(t, pipeline("path: '"+path+"', "+withRegion), pipelinetest.Options{
				Transport: func(next http.RoundTripper) http.RoundTripper { return countingTransport{next, &calls} },
			})
			land := func(fromAge, toAge int) {
				for age := fromAge; age < toAge; age++ {
					day := pipelinetest.Start.AddDate(0, 0, -age)
					for _, region := range []string{"a", "a_1", "b"} {
						p.PutQuietly("raw/"+fmt.Sprintf(name, region, day.Year(), int(day.Month()), day.Day()), `{"id":1}`)
					}
				}
			}
			idle := func() int64 {
				p.Sweep()
				calls.Store(0)
				p.Sweep()
				return calls.Load()
			}
			land(0, 40)
			short := idle()
			land(40, 120)
			if long := idle(); long > short+3 {
				t.Errorf("an idle sweep took %d calls on 40 days, and %d on 120", short, long)
			}
			p.Expect("SELECT COUNT(*), COUNT(DISTINCT dt), COUNT(DISTINCT region) FROM lake.s", "360 120 3")
		})
	}
}

func TestAFolderWaitsUntilItIsComplete(t *testing.T) {
	p := start(t, "complete_when: _SUCCESS")
	p.Put("raw/dt=2026-10-10/a", rows("1 - draft"))
	p.Put("raw/dt=2026-10-10/a", rows("1 - a"))
	p.Put("raw/dt=2026-10-10/failed", rows("2 - draft"))
	p.Remove("raw/dt=2026-10-10/failed")
	p.PutQuietly("raw/dt=2026-10-10/b", rows("2 - b"))
	p.Put("raw/dt=2026-10-11/never", rows("9 - never"))
	if jobs := p.Jobs(); jobs != 0 {
		t.Errorf("%d jobs ran before any folder was complete", jobs)
	}
	p.Put("raw/dt=2026-10-10/_SUCCESS", "")
	p.Expect(lake, "1 a", "2 b")
	wantCounts(t, p, "", ledger.Counts{Read: 4, Inserted: 2, Superseded: 2})

	p.Put("raw/dt=2026-10-10/late", rows("3 - late"))
	p.Must(merger(p).Rebuild(t.Context(), false))
	p.Expect(lake, "1 a", "2 b", "3 late")

	p.Remove("raw/dt=2026-10-11/never")
	p.Sweep()
	if markers, err := ledger.Open(p.Env(), "s").MarkerKeys(t.Context(), 0); err != nil || len(markers) > 0 {
		t.Errorf("markers %q are left, error %v", markers, err)
	}
}

func TestAMirrorKeepsAFolderWhileItIsRewritten(t *testing.T) {
	p := start(t, "complete_when: _SUCCESS, mode: mirror")
	for _, name := range []string{"a", "b", "_SUCCESS"} {
		p.Put("raw/dt=2026-10-10/"+name, rows("1 - "+name))
	}
	p.Remove("raw/dt=2026-10-10/_SUCCESS")
	p.Remove("raw/dt=2026-10-10/a")
	p.Sweep()
	p.Put("raw/dt=2026-10-10/c", rows("2 - c"))
	p.Remove("raw/dt=2026-10-10/b")
	p.Sweep()
	p.Expect(lake, "1 a", "1 b")
	p.Put("raw/dt=2026-10-10/_SUCCESS", "")
	p.Expect(lake, "2 c")
}

func wantHeld(t *testing.T, p *pipelinetest.Pipeline, reason string) {
	t.Helper()
	state := stateOfS(t, p)
	var held []string
	for _, hold := range state.Holds.List {
		held = append(held, finding.Flags{}.Advise(hold.Reason, hold.Remedy))
	}
	if !strings.Contains(strings.Join(held, "\n"), reason) || (held == nil) != (reason == "") {
		t.Errorf("held for %q, want %q", held, reason)
	}
}

func TestLatestHoldsTheNewestCompleteDay(t *testing.T) {
	p := start(t, "mode: latest, complete_when: _SUCCESS, key: id, partition_by: day")
	deliver := func(day string, files ...string) {
		for i, content := range files {
			p.Put(fmt.Sprintf("raw/dt=2026-10-%s/part-%d", day, i), content)
		}
		p.Put("raw/dt=2026-10-"+day+"/_SUCCESS", "")
	}
	deliver("07", rows("1 2026-01-01 a", "2 - a", "x - bad"), rows("2 - b"))
	wantHeld(t, p, "1 rejected row")
	p.Must(merger(p).Accept(t.Context()))
	p.Expect(lake, "1 a", "2 b")
	p.Put("raw/dt=2026-10-09/part-0", rows("3 - c"))
	p.Expect(lake, "1 a", "2 b")
	deliver("09")
	p.Expect(lake, "3 c")
	p.Expect(openErrors)

	jobs := p.Jobs()
	deliver("08", rows("4 - late"), "[{")
	p.Sweep()
	if p.Jobs() != jobs {
		t.Error("an older day ran a job")
	}
	p.Put("raw/dt=2026-10-09/more", rows("5 - e"))
	p.Remove("raw/dt=2026-10-09/part-0")
	p.Sweep()
	p.Expect(lake, "3 c", "5 e")

	deliver("10", rows("6 - f"), "[{")
	p.Expect(lake, "3 c", "5 e")
	wantHeld(t, p, "part-1")
	p.Put("raw/dt=2026-10-10/part-1", rows("7 - g"))
	p.Expect(lake, "6 f", "7 g")
	wantHeld(t, p, "")

	p.Must(merger(p).Rebuild(t.Context(), false))
	p.Expect(lake, "6 f", "7 g")
	deliver("11")
	p.Expect(lake, "6 f", "7 g")
	wantHeld(t, p, "would empty the table")
	p.Must(merger(p).Accept(t.Context()))
	p.Expect(lake)
}

func TestASnapshotThatMayBeWrongIsHeld(t *testing.T) {
	p := start(t, `mode: latest, path: "{dt}.json", min_snapshot_share: 0.5, where: "IF(v = 'poison', ERROR('no'), TRUE)"`)
	p.Put("raw/2026-10-05.json", rows("1 - a", "2 - a", "3 - a"))
	for i, tc := range [][2]string{{rows("x - bad"), "all its rows"}, {rows("1 - b", "2 - poison"), "refused"}, {"", "would empty the table"}, {rows("1 - b"), "1 row in place of the table's 3"}} {
		p.Advance(time.Hour)
		p.Put(fmt.Sprintf("raw/2026-10-0%d.json", 6+i), tc[0])
		p.Sweep()
		wantHeld(t, p, tc[1])
		if i < 2 {
			wantError(t, merger(p).Accept(t.Context()), "cannot be accepted")
		}
		p.Expect(lake, "1 a", "2 a", "3 a")
	}
	p.Must(merger(p).Rebuild(t.Context(), false))
	p.Expect(lake, "1 a", "2 a", "3 a")
	p.Must(merger(p).Accept(t.Context()))
	p.Expect(lake, "1 b")
	p.Expect(openErrors)
}

func TestASnapshotWithAFileThatIsNotTakenIsHeld(t *testing.T) {
	p := start(t, "mode: latest, complete_when: _SUCCESS, match: '*.json'")
	for _, name := range []string{"05/a.json", "05/notes.txt", "05/_SUCCESS", "06/a.json", "06/region=eu/b.json", "06/_SUCCESS"} {
		p.Put("raw/dt=2026-10-"+name, rows("1 - "+name))
	}
	wantHeld(t, p, "region=eu/b.json")
	p.Put("raw/dt=2026-10-07/a.json.gz", "x")
	p.Put("raw/dt=2026-10-07/_SUCCESS", "")
	wantHeld(t, p, "a.json.gz")
	p.Expect(lake, "1 05/a.json")
}

func TestARebuildDoesNotGoBackToAnEarlierSnapshot(t *testing.T) {
	p := start(t, `mode: latest, path: "{dt}.json"`)
	p.Put("raw/2026-10-05.json", rows("1 - a"))
	p.Put("raw/2026-10-06.json", rows("1 - b"))
	p.Put("raw/2026-10-06.json", "")
	wantError(t, merger(p).Rebuild(t.Context(), false), "would lose 1 of the rows")
	p.Expect(lake, "1 b")
}

func TestReplayResolvesTheRecordsOfDeletedFilesThatARebuildForgot(t *testing.T) {
	for mode, open := range map[string]string{"mirror": "0", "latest, allow: [no_marker]": "0", "append": "1"} {
		t.Run(mode, func(t *testing.T) {
			p := start(t, "mode: "+mode)
			p.Put("raw/dt=2026-10-05/a", rows("1 - a"))
			p.Put("raw/dt=2026-10-06/refused", "[{")
			p.Remove("raw/dt=2026-10-06/refused")
			p.PutQuietly("raw/dt=2026-10-07/b", rows("2 - b"))
			p.Must(merger(p).Rebuild(t.Context(), false))
			p.Must(merger(p).Replay(t.Context(), false))
			p.Expect("SELECT COUNT(*) FROM lake.s_error_records WHERE resolved_at IS NULL", open)
		})
	}
}

func TestAFirstSyncReadsOnlyTheNewestSnapshotAndTheSevenThatItIsJudgedBy(t *testing.T) {
	const settings = `mode: latest, path: "{dt}.json", allow: [rejected_rows]`
	p := start(t, settings)
	for day := 1; day <= 10; day++ {
		p.PutQuietly(fmt.Sprintf("raw/2026-10-%02d.json", day), rows(fmt.Sprint(day, " 03/04/2026 a"), "0 - a"))
	}
	p.Must(merger(p).Sync(t.Context()))
	if screened := strings.Count(p.Log(), "file screened"); screened != 8 {
		t.Errorf("%d files were screened", screened)
	}
	p.Configure(pipeline(settings + ", date_format: DD/MM/YYYY"))
	p.Must(merger(p).Replay(t.Context(), false))
	p.Expect(lake, "0 a", "10 a")
}
