//go:build cgo

package merge_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/mart"
)

const ordersByDay = `
sources:
  orders:
    layout: flat
    prefix: orders/
    columns: [{name: id, type: INT64}, {name: day, type: DATE}, {name: amount, type: INT64}, {name: version, type: INT64}]
    partition_by: day
`

const (
	keyedByID = "    key: [id]\n    order_by: [version]\n    delete_when: amount = 0\n"
	rates     = "  rates: {layout: flat, prefix: rates/, columns: [{name: rate, type: INT64}, {name: day, type: DATE}], partition_by: day}\n"
	dayMarts  = `marts:
  daily: {kind: partitioned, partition_by: day, sql: daily.sql}
  doubled: {kind: partitioned, partition_by: day, sql: doubled.sql}
`
)

// Each row has the id of the build that wrote it.
var dayFiles = map[string]string{
	"daily.sql":   `SELECT day, SUM(amount) AS total, GENERATE_UUID() AS build FROM ${ref("orders")} WHERE ${changed("day")} GROUP BY day`,
	"doubled.sql": `SELECT d.day, 2 * total AS total, GENERATE_UUID() AS build FROM ${ref("daily")} AS d WHERE ${changed("d.day")}`,
}

func newDayRig(t *testing.T, rest string, files map[string]string) *martRig {
	t.Parallel()
	return &martRig{Pipeline: pipelinetest.New(t, ordersByDay+rest, pipelinetest.Options{Files: files}), t: t}
}

// order is a row of October's day, or of no day for 0.
func order(id, day, amount, version int) string {
	date := "null"
	if day > 0 {
		date = fmt.Sprintf(`"2026-10-%02d"`, day)
	}
	return fmt.Sprintf(`{"id":%d,"day":%s,"amount":%d,"version":%d}`+"\n", id, date, amount, version)
}

func (r *martRig) order(rows ...string) string {
	r.files++
	name := fmt.Sprint("orders/", r.files)
	r.Put(name, strings.Join(rows, ""))
	return name
}

func (r *martRig) retract(name string) {
	r.Must(pipelinetest.Retract(r.t.Context(), merge.New(r.Env(), r.Env().Config.Sources["orders"]), merge.Retraction{Files: []landing.Object{{Name: name}}, AllowLoss: true}))
	r.Sweep()
}

// wantWritten names the days of the month whose rows in the table are new after the change, or gone.
func (r *martRig) wantWritten(table, want string, change func()) {
	r.t.Helper()
	sql := "SELECT IFNULL(EXTRACT(DAY FROM day), 0), build FROM " + table
	before := r.Query(sql)
	change()
	after := r.Query(sql)
	var days []string
	for _, row := range slices.Concat(before, after) {
		if !slices.Contains(before, row) || !slices.Contains(after, row) {
			days = append(days, strings.Fields(row)[0])
		}
	}
	slices.Sort(days)
	if got := strings.Join(slices.Compact(days), " "); got != want {
		r.t.Errorf("%s was written on the days %q, want %q", table, got, want)
	}
}

func TestPartitionedMartsWriteOnlyTheDaysThatRowsEnteredOrLeft(t *testing.T) {
	r := newDayRig(t, keyedByID+dayMarts, dayFiles)
	r.order(order(1, 1, 10, 1), order(2, 2, 20, 1), order(3, 3, 30, 1), order(4, 4, 40, 1), order(5, 0, 50, 1), order(6, 2, 60, 1))
	var late string
	r.wantWritten("mart.doubled", "1", func() { late = r.order(order(7, 1, 70, 1)) })
	r.wantWritten("mart.doubled", "2 5", func() { r.order(order(2, 5, 20, 2)) })
	r.wantWritten("mart.doubled", "0 6", func() { r.order(order(5, 6, 50, 2)) })
	r.wantWritten("mart.doubled", "3", func() { r.order(order(3, 0, 0, 2)) })
	r.Expect("SELECT EXTRACT(DAY FROM day), total FROM mart.doubled ORDER BY 1", "1 160", "2 120", "4 80", "5 40", "6 100")
	r.retract(late)
	r.Expect("SELECT total FROM mart.doubled WHERE day = '2026-10-01'", "20")

	r.wantWritten("mart.doubled", "1 2 4 5 6", func() {
		r.WriteFile("daily.sql", dayFiles["daily.sql"]+" HAVING TRUE")
		r.Configure(ordersByDay + keyedByID + dayMarts)
		r.Sweep()
	})
	r.Query("DROP TABLE mart.daily")
	r.order(order(8, 7, 80, 1))
	r.Expect("SELECT COUNT(*) FROM mart.daily", "6")
}

func TestPartitionedMartsEqualAWholeBuildAfterRandomChanges(t *testing.T) {
	for seed, settings := range []string{
		keyedByID, keyedByID + "    history: true\n", keyedByID + "    partition_grain: month\n", "    key: [id, day]\n", "    mode: append\n", "    mode: mirror\n",
	} {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r, random := newDayRig(t, settings+dayMarts, dayFiles), rand.New(rand.NewPCG(uint64(seed), 18))
			names := []string{r.order(order(0, 1, 1, 0))}
			for step := range 10 {
				var rows []string
				for range 1 + random.IntN(3) {
					rows = append(rows, order(random.IntN(5), random.IntN(6), random.IntN(4)*(step+1), random.IntN(4)))
				}
				switch some := random.IntN(len(names)); step % 5 {
				case 4:
					r.retract(names[some])
					names = slices.Delete(names, some, some+1)
				case 2:
					r.Put(names[some], strings.Join(rows, ""))
				default:
					names = append(names, r.order(rows...))
				}
				r.Expect("SELECT day, total FROM mart.doubled ORDER BY 1", r.Query("SELECT day, 2 * SUM(amount) FROM lake.orders GROUP BY 1 ORDER BY 1")...)
			}
		})
	}
}

func TestPartitionedMartIsBuiltWholeWhenAnUnfilteredInputChanges(t *testing.T) {
	r := newDayRig(t, rates+dayMarts, map[string]string{
		"daily.sql":   `SELECT o.day, SUM(amount * rate) AS total, GENERATE_UUID() AS build FROM ${ref("orders")} o CROSS JOIN ${ref("rates")} r WHERE ${changed("o.day")} GROUP BY 1`,
		"doubled.sql": dayFiles["doubled.sql"],
	})
	r.Put("rates/1", `{"rate":2,"day":"2026-10-09"}`)
	r.order(order(1, 1, 10, 1), order(2, 2, 20, 1))
	r.wantWritten("mart.daily", "2", func() { r.order(order(3, 2, 1, 1)) })
	r.Put("rates/2", `{"rate":1,"day":"2026-10-09"}`)
	r.Expect("SELECT total FROM mart.doubled ORDER BY day", "60", "126")
}

func TestPartitionedMartWhoseDaysDependOnOthersEqualsAWholeBuild(t *testing.T) {
	const changedOrders = ` FROM ${ref("orders")} o WHERE ${changed("o.day")} `
	queries := []string{
		"SELECT day, SUM(SUM(amount)) OVER (ORDER BY day) AS total" + changedOrders + "GROUP BY day",
		"SELECT DATE_TRUNC(day, MONTH) AS day, SUM(amount) AS total" + changedOrders + "GROUP BY 1",
		"SELECT day + 1 AS day, amount AS total" + changedOrders,
		"SELECT MAX(day) AS day, SUM(amount) AS total" + changedOrders,
		"SELECT day, amount AS total" + changedOrders + "ORDER BY amount DESC LIMIT 2",
		"SELECT day, amount AS total" + changedOrders + "QUALIFY RANK() OVER (ORDER BY amount DESC) = 1",
		"WITH c AS (SELECT *" + changedOrders + ") SELECT a.day, b.amount AS total FROM c a JOIN c b ON b.day < a.day",
		"WITH c AS (SELECT *" + changedOrders + ") SELECT day, (SELECT SUM(amount) FROM c) AS total FROM c",
		"SELECT day, amount AS total" + changedOrders + "AND day < CURRENT_DATE() - 7",
	}
	marts, files := "marts:\n", map[string]string{}
	for i, sql := range queries {
		marts += fmt.Sprintf("  m%d: {kind: partitioned, partition_by: day, sql: m%[1]d.sql}\n", i)
		files[fmt.Sprintf("m%d.sql", i)] = sql
	}
	r := newDayRig(t, marts, files)
	r.order(order(1, 1, 10, 1), order(2, 4, 20, 1))
	r.Advance(48 * time.Hour)
	r.order(order(3, 3, 30, 1))
	for _, node := range mart.NewGraph(r.Env().Config).Marts() {
		r.Expect("SELECT * FROM mart."+node.Name+" ORDER BY 1, 2", r.Query("SELECT * FROM ("+node.Query.SQL()+") ORDER BY 1, 2")...)
	}
}

func TestPartitionedMartMakesUpForAFailedBuild(t *testing.T) {
	r := newDayRig(t, keyedByID+dayMarts, map[string]string{
		"daily.sql":   `SELECT day, DIV(100, SUM(amount)) AS total FROM ${ref("orders")} WHERE ${changed("day")} GROUP BY day`,
		"doubled.sql": dayFiles["doubled.sql"],
	})
	r.order(order(1, 1, 10, 1), order(2, 2, 20, 1), order(3, 3, 25, 1))
	r.order(order(4, 1, -10, 1), order(2, 2, 50, 2))
	r.wantFailure("daily", "zero")
	r.wantWritten("mart.doubled", "1 2", func() { r.order(order(4, 1, 10, 2)) })
	r.Expect("SELECT total FROM mart.doubled ORDER BY day", "10", "4", "8")
}

func TestChecksReadOnlyChangedDaysAndRememberOlderFailures(t *testing.T) {
	r := newDayRig(t, keyedByID+`    checks:
      - {accepted_values: {column: amount, values: ["1", "2"]}, on_failure: warn}
      - {unique: [amount], on_failure: warn}
`, nil)
	want := func(accepted, repeated int64) {
		t.Helper()
		status, err := mart.ReadStatus(t.Context(), r.Env())
		r.Must(err)
		found := map[string]int64{}
		for _, failed := range status.FailedChecks {
			found[failed.Check+failed.Error] = failed.Rows
		}
		if found["accepted_values(amount)"] != accepted || found["unique(amount)"] != repeated {
			t.Fatalf("the checks found %v, want %d and %d", found, accepted, repeated)
		}
	}
	r.order(order(1, 1, 9, 1), order(2, 0, 8, 1), order(3, 3, 1, 1))
	want(2, 0)
	r.order(order(4, 4, 1, 1)) // Its twin is on another day.
	want(2, 1)
	r.Query("UPDATE lake.orders SET amount = 7 WHERE id = 3") // Only a check of the whole table sees this.
	r.order(order(1, 5, 2, 2))
	want(1, 0)
	r.order(order(2, 0, 0, 2))
	want(0, 0)

	builder := mart.NewBuilder(r.Env(), mart.OnDemand)
	builder.Wanted = []string{"orders"}
	r.Must(builder.Run(t.Context()))
	want(1, 0)
}

func TestAtMostEveryDelaysABuildAndLosesNoChange(t *testing.T) {
	r := newDayRig(t, strings.Replace(dayMarts, "daily.sql", "daily.sql, at_most_every: 1h", 1), dayFiles)
	r.order(order(1, 1, 10, 1), order(2, 4, 10, 1))
	r.order(order(3, 2, 20, 1))
	r.Advance(50 * time.Minute)
	r.order(order(4, 3, 30, 1))
	r.wantJobs(0, r.Sweep)
	r.Expect("SELECT SUM(total) FROM mart.doubled", "40")
	if waiting := r.standing("doubled"); waiting.Behind == "" || waiting.NotBefore.Sub(r.Env().Now()).Round(time.Minute) != 10*time.Minute {
		t.Errorf("the mart downstream stands at %+v", waiting)
	}
	r.Advance(11 * time.Minute)
	r.wantWritten("mart.doubled", "2 3", r.Sweep)
	r.wantSound("doubled")
}

func TestKeysAreLookedUpOnlyWhereThatSavesBytes(t *testing.T) {
	r := newDayRig(t, "    key: [id]\n    order_by: [version]\n", nil)
	lastBatch := func() (tasks []string, bytes int64) {
		head, err := ledger.Open(r.Env(), "orders").Log.Head(t.Context())
		r.Must(err)
		for _, job := range head.Last.Jobs {
			tasks = append(tasks, job.Task)
		}
		return tasks, head.Last.Totals().BytesProcessed
	}
	r.order(order(1, 1, 1, 1), order(2, 0, 1, 1))
	r.order(order(3, 2, 1, 1))
	if tasks, _ := lastBatch(); !slices.Equal(tasks, []string{"merge"}) {
		t.Errorf("a small table took the jobs %v", tasks)
	}

	const rows = 800_000
	r.Query(fmt.Sprintf(`INSERT lake.orders (id, day, amount, version, _source_file, _source_generation, _source_uploaded_at, _source_line)
		SELECT 10 + 1000 * d + i, DATE '2020-01-01' + d, 1, 1, 'orders/a-file-of-long-ago.json', 1, TIMESTAMP '2020-01-01', i
		FROM UNNEST(GENERATE_ARRAY(0, %d)) AS d, UNNEST(GENERATE_ARRAY(0, 999)) AS i`, rows/1000-1))
	r.order(order(10, 9, 5, 2), order(2, 9, 5, 2), order(1, 9, 5, 0), order(4, 0, 5, 1))
	if tasks, bytes := lastBatch(); !slices.Equal(tasks, []string{"merge", "lookup"}) || bytes > 17*rows {
		t.Errorf("a large table took the jobs %v, and %d bytes where its keys and days have %d", tasks, bytes, 16*rows)
	}
	r.Expect("SELECT id, EXTRACT(DAY FROM day), amount FROM lake.orders WHERE id <= 10 ORDER BY id", "1 1 1", "2 9 5", "3 2 1", "4 NULL 5", "10 9 5")
}
