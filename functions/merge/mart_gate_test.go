//go:build cgo

package merge_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/mart"
	"github.com/freshet-data/freshet/shared/store"
)

// everyKind holds the settings and SQL of marts that all copy the orders.
var everyKind = map[string][2]string{
	"table":       {"kind: table", `SELECT id, day, amount FROM ${ref("orders")}`},
	"partitioned": {"kind: partitioned, partition_by: day", `SELECT id, day, amount FROM ${ref("orders")} WHERE ${changed("day")}`},
	"snapshot":    {"kind: snapshot", `SELECT id, day, amount FROM ${ref("orders")}`},
	"incremental": {"kind: incremental, key: [id]", `SELECT id, day, amount FROM ${ref("orders")} WHERE id NOT IN (SELECT id FROM ${self()})`},
	"script": {"kind: script", `CREATE TABLE IF NOT EXISTS ${self()} (id INT64, day DATE, amount INT64);
		BEGIN TRANSACTION; TRUNCATE TABLE ${self()}; COMMIT TRANSACTION; INSERT ${self()} SELECT id, day, amount FROM lake.orders -- the end`},
	"replacing script": {"kind: script", `CREATE OR REPLACE TABLE ${self()} (id INT64, day DATE, amount INT64) PARTITION BY day
		AS SELECT id, day, -amount FROM ${ref("orders")}; UPDATE ${self()} SET amount = -amount WHERE TRUE`},
}

const (
	amounts   = "SELECT amount FROM mart.m ORDER BY id"
	onlyOnes  = `checks: [{accepted_values: {column: amount, values: ["1"]}}]`
	badAmount = 4111111111111111
)

func TestMartThatFailsItsCheckIsNotPublished(t *testing.T) {
	for kind, m := range everyKind {
		t.Run(kind, func(t *testing.T) {
			marts := func(more string) string {
				return fmt.Sprintf("marts:\n  m: {sql: m.sql, %s, %s%s}\n  below: {sql: below.sql}\n", m[0], onlyOnes, more)
			}
			r := newDayRig(t, keyedByID+marts(""), map[string]string{"m.sql": m[1], "below.sql": `SELECT * FROM ${ref("m")}`})
			wantHeld := func() {
				t.Helper()
				r.wantFailure("m", "fail check accepted_values(amount)")
				if blocker := r.standing("below").Blocker; blocker == nil || blocker.Cause != mart.StoppingCheck {
					t.Fatalf("the mart downstream is blocked by %+v", blocker)
				}
			}
			r.order(order(1, 1, badAmount, 1))
			wantHeld()
			if rows, err := r.TryQuery(amounts); len(rows) > 0 || err == nil && kind != "script" {
				t.Errorf("a first build that failed left a table with %v", rows)
			}
			r.order(order(1, 1, 1, 2))
			r.PutQuietly("orders/quiet", order(2, 2, 1, 1))
			r.Must(merge.New(r.Env(), r.Env().Config.Sources["orders"]).Sync(t.Context()))
			r.wantJobs(2, r.Sweep) // One for each mart. The check needs none of its own.
			r.order(order(3, 3, badAmount, 1), order(4, 4, 1, 1))
			wantHeld()
			r.Expect(amounts, "1", "1")
			r.wantJobs(0, r.Sweep)

			if failed := r.standing("m").FailedChecks[0]; !strings.HasSuffix(kind, "script") {
				node := mart.NewGraph(r.Env().Config).Node("m")
				r.Expect("SELECT id FROM ("+node.FailingRows(failed, r.Env().Config.Today(r.Env().Now()))+")", "3")
				r.Configure(ordersByDay + keyedByID + marts(", cluster_by: [id]"))
				r.Sweep()
				wantHeld()
				r.Expect(amounts, "1", "1")
			}
			r.order(order(3, 3, 1, 2))
			r.wantSound("below")
			r.Expect(amounts, "1", "1", "1", "1")
			r.wantNoTraceOf(fmt.Sprint(badAmount))
		})
	}
}

// wantNoTraceOf searches the functions' log and that of the marts.
func (r *martRig) wantNoTraceOf(value string) {
	r.t.Helper()
	log := store.Log[json.RawMessage, json.RawMessage]{Folder: store.Root(r.Env()).In("marts", "log")}
	head, err := log.Head(r.t.Context())
	r.Must(err)
	outcomes, err := log.Outcomes(r.t.Context(), 1, head.Number)
	r.Must(err)
	if text := fmt.Sprintf("%s %s", outcomes, r.Log()); len(outcomes) == 0 || strings.Contains(text, value) {
		r.t.Errorf("%s is among the %d outcomes, or in the log", value, len(outcomes))
	}
}

func TestMartIsTriedAgainWhenWhatItsCheckReadsChanges(t *testing.T) {
	const marts = "marts: {m: {sql: m.sql, checks: [{relationships: {column: amount, to: rates, field: rate}, on_failure: %s}]}}"
	r := newDayRig(t, rates+fmt.Sprintf(marts, "stop"), map[string]string{"m.sql": everyKind["table"][1]})
	r.Put("rates/1", `{"rate":1}`)
	r.order(order(1, 1, 2, 1))
	r.wantFailure("m", "fail check relationships")
	r.Put("rates/2", `{"rate":2}`)
	r.order(order(2, 1, 3, 1))
	r.Expect(amounts, "2")
	r.Configure(ordersByDay + rates + fmt.Sprintf(marts, "warn"))
	r.Sweep()
	r.Expect(amounts, "2", "3")
}

// beforeBuild runs a hook once, as the next build of mart m is submitted.
func beforeBuild(hook *atomic.Pointer[func()]) func(http.RoundTripper) http.RoundTripper {
	return func(next http.RoundTripper) http.RoundTripper {
		return transportFunc(func(request *http.Request) (*http.Response, error) {
			if request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/jobs") {
				body, err := io.ReadAll(request.Body)
				if err != nil {
					return nil, err
				}
				request.Body = io.NopCloser(bytes.NewReader(body))
				if bytes.Contains(body, []byte(`"freshet_mart_m_`)) && hook.Load() != nil {
					(*hook.Swap(nil))()
				}
			}
			return next.RoundTrip(request)
		})
	}
}

func TestRowMergedAfterItsSourceWasCheckedReachesNoMart(t *testing.T) {
	kinds := maps.Clone(everyKind)
	kinds["through a view"] = [2]string{"kind: table", `SELECT * FROM ${ref("v")}`}
	for kind, m := range kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			var hook atomic.Pointer[func()]
			r := &martRig{t: t, Pipeline: pipelinetest.New(t, ordersByDay+keyedByID+"    "+onlyOnes+"\nmarts: {v: {kind: view, sql: v.sql}, m: {sql: m.sql, "+m[0]+"}}", pipelinetest.Options{
				Files:     map[string]string{"m.sql": m[1], "v.sql": everyKind["table"][1]},
				Transport: beforeBuild(&hook),
			})}
			r.order(order(1, 1, 1, 1))
			hook.Store(new(func() {
				r.PutQuietly("orders/bad", order(3, 2, badAmount, 1))
				if err := merge.New(r.Env(), r.Env().Config.Sources["orders"]).Sync(t.Context()); err != nil {
					t.Error(err)
				}
			}))
			r.order(order(2, 2, 1, 1))
			r.Expect(amounts, "1")
			status, err := mart.ReadStatus(t.Context(), r.Env())
			r.Must(err)
			if s, failed := r.standing("m"), status.FailedChecks; s.Failure != nil || s.Blocker == nil || len(failed) != 1 || fmt.Sprint(failed[0].Rows, failed[0].Places) != "1 [orders/bad, line 1]" {
				t.Errorf("the mart stands at %+v, and the checks at %#v", s, failed)
			}
			r.order(order(3, 2, 1, 2))
			r.wantSound("m")
			r.Expect(amounts, "1", "1", "1")
			r.wantNoTraceOf(fmt.Sprint(badAmount))
		})
	}
}

func TestGatesOfAPartitionedMartReadOnlyItsDays(t *testing.T) {
	m := everyKind["partitioned"]
	r := newDayRig(t, "    "+onlyOnes+"\nmarts: {m: {sql: m.sql, "+m[0]+", "+onlyOnes+"}}", map[string]string{"m.sql": m[1]})
	r.order(order(1, 1, 1, 1))
	r.Query("UPDATE lake.orders SET amount = 7 WHERE TRUE; UPDATE mart.m SET amount = 8 WHERE TRUE") // Only a gate that read all days would see these.
	r.order(order(2, 2, 1, 1))
	r.wantSound("m")
	r.Expect(amounts, "8", "1")
}

func TestGatedMartSurvivesADeathAtEachCall(t *testing.T) {
	r := newMartRig(t, "marts: {m: {sql: m.sql, "+onlyOnes+"}}", map[string]string{"m.sql": "SELECT 0 AS id, 1 AS amount"}, martHooks)
	r.Sweep()
	for n, reached := int64(1), true; reached; n++ {
		// The new column has the table replaced.
		r.WriteFile("m.sql", fmt.Sprintf("SELECT %d AS id, 2 AS amount, 0 AS extra", n))
		r.Configure(martSource + "marts: {m: {sql: m.sql, " + onlyOnes + "}}")
		ctx, die := context.WithCancel(t.Context())
		var calls atomic.Int64
		_ = mart.NewBuilder(r.Env(), mart.AfterMerge).Run(beforeCalls(ctx, func() {
			if calls.Add(1) == n {
				die()
			}
		}))
		die()
		r.Expect("SELECT * FROM mart.m", "0 1")
		r.Must(mart.NewBuilder(r.Env(), mart.Sweep).Run(t.Context()))
		r.wantFailure("m", "fail check")
		r.Expect("SELECT * FROM mart.m", "0 1")
		reached = calls.Load() >= n
	}
}

func TestAViewsStopCheckHoldsTheMartsThatReadIt(t *testing.T) {
	t.Parallel()
	r := newMartRig(t, "marts: {v: {kind: view, sql: v.sql, checks: [{not_null: [amount]}]}, m: {sql: m.sql}}", map[string]string{
		"v.sql": `SELECT id, amount FROM ${ref("sales")}`, "m.sql": `SELECT id, amount FROM ${ref("v")}`,
	})
	r.sell("1", "5")
	r.sell("2", "null")
	r.Expect("SELECT * FROM mart.m", "1 5")
	r.sell("2", "7")
	r.Expect("SELECT * FROM mart.m ORDER BY id", "1 5", "2 7")
	r.wantSound("v")
	r.wantSound("m")
}

func TestASourcesStopCheckHoldsTheMartsThatReadItsHistory(t *testing.T) {
	t.Parallel()
	r := newMartRig(t, "    history: true\n    checks: [{not_null: [amount]}]\nmarts: {m: {sql: m.sql}}", map[string]string{
		"m.sql": `SELECT id, amount FROM ${ref("sales_history")} WHERE _valid_to IS NULL`,
	})
	r.sell("1", "5")
	r.sell("2", "null")
	r.Expect(amounts, "5")
	if blocker := r.standing("m").Blocker; blocker == nil || blocker.Name != "sales" {
		t.Errorf("the mart is blocked by %+v", blocker)
	}
	r.sell("2", "7")
	r.wantSound("m")
	r.Expect(amounts, "5", "7")
}

func TestOrdinaryScriptsRunBehindASourcesStopCheck(t *testing.T) {
	t.Parallel()
	const (
		create = "CREATE TABLE IF NOT EXISTS SELF (id INT64, amount INT64); "
		refill = "TRUNCATE TABLE SELF; INSERT SELF SELECT id, amount FROM "
	)
	scripts := map[string]string{
		"declares": `DECLARE a, b INT64 DEFAULT (SELECT MAX(id) FROM SALES); DECLARE c DEFAULT b + 1;
			CREATE OR REPLACE TABLE SELF AS SELECT id, amount FROM SALES WHERE id < c`,
		"empty":     "CREATE TABLE IF NOT EXISTS SELF AS SELECT id, amount FROM SALES WHERE FALSE; " + refill + "SALES",
		"temporary": "CREATE TEMP TABLE t AS SELECT * FROM SALES; " + create + refill + "t",
		"block": create + `BEGIN DECLARE seen INT64 DEFAULT (SELECT IFNULL(MAX(id), 0) FROM SELF);
			BEGIN TRANSACTION; INSERT SELF SELECT id, amount FROM SALES WHERE id > seen; COMMIT TRANSACTION; END`,
	}
	settings, files := "    checks: [{not_null: [amount]}]\nmarts:\n", map[string]string{}
	for name, sql := range scripts {
		settings += fmt.Sprintf("  %s: {kind: script, sql: %[1]s.sql}\n", name)
		files[name+".sql"] = strings.NewReplacer("SELF", "${self()}", "SALES", `${ref("sales")}`).Replace(sql)
	}
	r := newMartRig(t, settings, files)
	r.sell("1", "5")
	r.sell("2", "7")
	for name := range scripts {
		r.wantSound(name)
		r.Expect("SELECT amount FROM mart."+name+" ORDER BY id", "5", "7")
	}
}

func TestAFailedBuildNamesTheCheckThatMayNotHaveRun(t *testing.T) {
	t.Parallel()
	r := newMartRig(t, `marts: {m: {sql: m.sql, checks: [{not_null: [amount]}, {name: ratio, query: "SELECT 1 FROM ${self()} WHERE 1 / amount > 1"}]}}`,
		map[string]string{"m.sql": totalSQL})
	r.sell("1", "0")
	r.wantFailure("m", "in the mart's SQL or in check ratio of m, which")
}
