package merge_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/shared/ledger"
)

// A mart that is built by day makes even a small table worth a look-up.
const growing = `
sources:
  s: {prefix: raw/, key: id, partition_by: day, %s columns: [{name: id, type: INT64}, {name: day, type: DATE}, {name: v, type: STRING, often_absent: true}]}
marts:
  daily: {kind: partitioned, partition_by: day, sql: daily.sql}`

// startGrowing has the ids 1000, 2000 and 3000 on the first three days of October.
func startGrowing(t *testing.T, settings string, options pipelinetest.Options) *pipelinetest.Pipeline {
	t.Parallel()
	options.Files = map[string]string{"daily.sql": `SELECT day, COUNT(*) AS n FROM ${ref("s")} WHERE ${changed("day")} GROUP BY day`}
	p := pipelinetest.New(t, fmt.Sprintf(growing, settings), options)
	p.Put("raw/dt=2026-10-03/a", rows("1000 2026-10-01 a", "2000 2026-10-02 a", "3000 2026-10-03 a"))
	return p
}

func wantLookup(t *testing.T, p *pipelinetest.Pipeline, want bool) {
	t.Helper()
	head, err := ledger.Open(p.Env(), "s").Log.Head(t.Context())
	p.Must(err)
	var tasks []string
	for _, job := range head.Last.Jobs {
		tasks = append(tasks, job.Task)
	}
	if slices.Contains(tasks, "lookup") != want {
		t.Errorf("the batch's jobs were %v, and a look-up was due: %t", tasks, want)
	}
}

const idsAndDays = "SELECT id, FORMAT_DATE('%d', day), v FROM lake.s ORDER BY id, day"

func TestGrowingIDsNeedNoLookup(t *testing.T) {
	p := startGrowing(t, "", pipelinetest.Options{})
	p.Put("raw/dt=2026-10-04/a", rows("4000 2026-10-04 a", "3000 2026-10-03 b"))
	wantLookup(t, p, false)

	p.Put("raw/dt=2026-10-05/a", rows("1000 2026-10-05 moved", "-9223372036854775808 - least", "9223372036854775807 2026-10-05 most"))
	p.Put("raw/dt=2026-10-06/a", rows("1000 2026-10-02 back"))
	p.Put("raw/dt=2026-10-07/a", rows("-9223372036854775808 2026-10-01 placed"))
	p.Expect(idsAndDays, "-9223372036854775808 01 placed", "1000 02 back", "2000 02 a", "3000 03 b", "4000 04 a", "9223372036854775807 05 most")
	p.Expect("SELECT FORMAT_DATE('%d', day), n FROM mart.daily ORDER BY day", "01 1", "02 2", "03 1", "04 1", "05 1")
}

func TestAnEditByHandIsFoundByOneLookup(t *testing.T) {
	for name, c := range map[string]struct {
		edit string
		want []string
	}{
		"an insert":     {"INSERT lake.s (id, day, v) VALUES (9000, '2026-10-01', 'hand')", []string{"1000 01 a", "2000 02 a"}},
		"a changed key": {"UPDATE lake.s SET id = 9000 WHERE id = 1000", []string{"2000 02 a"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := startGrowing(t, "", pipelinetest.Options{})
			p.Query(c.edit)
			p.Put("raw/dt=2026-10-04/a", rows("20000 2026-10-04 a"))
			wantLookup(t, p, true)
			p.Put("raw/dt=2026-10-05/a", rows("30000 2026-10-05 a"))
			wantLookup(t, p, false)
			p.Put("raw/dt=2026-10-06/a", rows("9000 2026-10-06 new"))
			p.Expect(idsAndDays, append(c.want, "3000 03 a", "9000 06 new", "20000 04 a", "30000 05 a")...)
		})
	}
}

func TestARowThatIsInsertedDuringABatchIsFound(t *testing.T) {
	var p *pipelinetest.Pipeline
	var armed atomic.Bool
	p = startGrowing(t, "", pipelinetest.Options{BeforeCommit: func(job string) *bq.ErrorProto {
		if strings.HasPrefix(job, "freshet_s_") && armed.Swap(false) {
			p.Query("INSERT lake.s (id, day, v) VALUES (9000, '2026-10-01', 'hand')")
		}
		return nil
	}})
	armed.Store(true)
	p.Put("raw/dt=2026-10-04/a", rows("4000 2026-10-04 a"))
	p.Put("raw/dt=2026-10-05/a", rows("9000 2026-10-05 new"))
	p.Expect("SELECT v FROM lake.s WHERE id = 9000", "new")
}

func TestADeleteIsFoundInItsOwnPartition(t *testing.T) {
	p := startGrowing(t, "delete_when: \"v = 'gone'\",", pipelinetest.Options{})
	p.Put("raw/dt=2026-10-09/a", rows("1000 - gone", "7000 2026-10-07 gone"))
	p.Put("raw/dt=2026-10-05/a", rows("1000 2026-10-05 late"))
	p.Put("raw/dt=2026-10-05/b", rows("7000 2026-10-05 late"))
	p.Expect(idsAndDays, "2000 02 a", "3000 03 a")
}
