//go:build cgo

package merge_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"
	"github.com/google/go-cmp/cmp"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/mart"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// martRig is a pipeline with one source, sales, and the marts that a test gives it.
type martRig struct {
	*pipelinetest.Pipeline
	t     *testing.T
	files int
}

const martSource = `
timezone: Asia/Tokyo
sources:
  sales:
    layout: flat
    columns: [{name: id, type: INT64}, {name: amount, type: INT64}]
    key: [id]
`

const (
	totalMart = "marts:\n  total: {sql: total.sql}\n"
	totalSQL  = `SELECT SUM(amount) AS amount FROM ${ref("sales")}`
)

func newMartRig(t *testing.T, rest string, files map[string]string, options ...pipelinetest.Options) *martRig {
	t.Helper()
	options = append(options, pipelinetest.Options{})
	options[0].Files = files
	return &martRig{Pipeline: pipelinetest.New(t, martSource+rest, options[0]), t: t}
}

func (r *martRig) file(id, amount string) (name, content string) {
	r.files++
	return fmt.Sprintf("%03d.ndjson", r.files), fmt.Sprintf(`{"id": %s, "amount": %s}`+"\n", id, amount)
}

func (r *martRig) sell(id, amount string) { r.Put(r.file(id, amount)) }

// deploy changes one SQL file and the configuration, and sweeps.
func (r *martRig) deploy(rest, file, sql string) {
	r.WriteFile(file, sql)
	r.Configure(martSource + rest)
	r.Sweep()
}

func (r *martRig) standing(name string) mart.MartStatus {
	r.t.Helper()
	status, err := mart.ReadStatus(r.t.Context(), r.Env())
	r.Must(err)
	return status.Marts[slices.IndexFunc(status.Marts, func(s mart.MartStatus) bool { return s.Name == name })]
}

func (r *martRig) wantFailure(name, text string) {
	r.t.Helper()
	if failure := r.standing(name).Failure; failure == nil || !strings.Contains(failure.Message, text) {
		r.t.Fatalf("the failure of %s is %+v, want %q", name, failure, text)
	}
}

func (r *martRig) wantSound(name string) {
	r.t.Helper()
	if s := r.standing(name); s.Failure != nil || s.Blocker != nil || s.Behind != "" {
		r.t.Fatalf("%s is not sound: failure %+v, blocker %+v, behind %q", name, s.Failure, s.Blocker, s.Behind)
	}
}

func (r *martRig) wantJobs(want int, during func()) {
	r.t.Helper()
	before := r.Jobs()
	during()
	if r.Jobs()-before != want {
		r.t.Errorf("%d jobs ran, want %d", r.Jobs()-before, want)
	}
}

// table returns that of the mart m.
func (r *martRig) table() *bigquery.TableMetadata {
	r.t.Helper()
	const name = "m"
	table, err := warehouse.New(r.Env()).Table(r.t.Context(), r.Env().Config.Marts[name].ID)
	r.Must(err)
	if table == nil {
		r.t.Fatalf("mart %s has no table; its failure is %+v", name, r.standing(name).Failure)
	}
	return table
}

func TestMartTableIsDescribedAndChangesLayout(t *testing.T) {
	const (
		sql      = "SELECT id, TIMESTAMP '2026-01-01' AS `at`, [STRUCT(amount AS `select`)] AS parts FROM ${ref('sales')} ORDER BY id"
		describe = `description: "it's \"so\"\n;--", columns: {ID: 'a \ b'}`
	)
	r := newMartRig(t, "marts: {m: {sql: m.sql, "+describe+"}}", map[string]string{"m.sql": sql})
	r.sell("1", "10")
	check := func(partitioning string, cluster ...string) {
		t.Helper()
		r.wantSound("m")
		table := r.table()
		got := append([]string{table.Description, table.Schema[0].Description, warehouse.PartitioningOf(table)}, warehouse.ClusterColumns(table)...)
		if diff := cmp.Diff(append([]string{"it's \"so\"\n;--", `a \ b`, partitioning}, cluster...), got); diff != "" {
			t.Error(diff)
		}
		r.Expect("SELECT id, parts[0].select FROM mart.m", "1 10")
	}
	check("")
	laidOut := "marts: {m: {sql: m.sql, partition_by: at, cluster_by: [id], " + describe + "}}"
	r.deploy(laidOut, "m.sql", sql)
	check("at by day", "id")

	// A query that fails while the layout changes leaves the old table.
	r.deploy("marts: {m: {sql: m.sql}}", "m.sql", `SELECT 1 / (id - 1) AS x FROM ${ref("sales")}`)
	r.wantFailure("m", "division by zero")
	r.Expect("SELECT id FROM mart.m", "1")

	r.deploy("marts: {m: {kind: view, sql: m.sql, "+describe+"}}", "m.sql", sql)
	check("")
	r.deploy(laidOut, "m.sql", sql)
	check("at by day", "id")
}

func TestMartSnapshotNeverLosesEarlierDays(t *testing.T) {
	const snapshot, rows = "marts: {m: {kind: snapshot, sql: m.sql}}", "SELECT * FROM mart.m ORDER BY extract_date"
	r := newMartRig(t, snapshot, map[string]string{"m.sql": totalSQL})
	r.sell("1", "10")
	r.sell("2", "5")
	r.Expect(rows, "2026-10-11 15")

	r.Advance(10 * time.Hour)
	if s := r.standing("m"); !s.BehindSince.Equal(time.Date(2026, 10, 11, 15, 0, 0, 0, time.UTC)) {
		t.Errorf("the snapshot is behind since %s, want midnight in Tokyo", s.BehindSince)
	}
	r.deploy(snapshot, "m.sql", `SELECT COUNT(*) AS n, SUM(amount) AS amount FROM ${ref("sales")}`)
	r.Expect(rows, "2026-10-11 15 NULL", "2026-10-12 15 2")

	const clustered = "marts: {m: {kind: snapshot, sql: m.sql, cluster_by: [n], description: Daily, columns: {n: Count}}}"
	r.deploy(clustered, "m.sql", `SELECT COUNT(*) AS n FROM ${ref("sales")}`)
	r.Expect(rows, "2026-10-11 15 NULL", "2026-10-12 NULL 2")
	if table := r.table(); warehouse.PartitioningOf(table) != "extract_date by day" || len(warehouse.ClusterColumns(table)) != 1 {
		t.Errorf("the layout is %q and %v", warehouse.PartitioningOf(table), table.Clustering)
	}
	r.deploy(strings.NewReplacer("Daily", "By day", "Count", "Sales").Replace(clustered), "m.sql", `SELECT COUNT(*) AS n FROM ${ref("sales")}`)
	if table := r.table(); table.Description != "By day" || table.Schema[2].Description != "Sales" {
		t.Errorf("the descriptions are %q and %q", table.Description, table.Schema[2].Description)
	}

	r.deploy(clustered, "m.sql", `SELECT 'two' AS n`)
	r.wantFailure("m", "column n is STRING")
	r.deploy("marts: {m: {sql: m.sql}}", "m.sql", totalSQL)
	r.wantFailure("m", "holds the earlier rows of kind: snapshot")

	// A change of layout that was cut short has left the rows in the staging table alone.
	r.Query("CREATE TABLE mart.m_freshet_swap COPY mart.m; DROP TABLE mart.m")
	r.deploy(clustered, "m.sql", `SELECT 1 AS n FROM ${ref("sales")} WHERE FALSE`)
	r.wantSound("m")
	r.Expect(rows, "2026-10-11 15 NULL")
}

func TestMartIncrementalUpsertsByKey(t *testing.T) {
	const incremental, rows = "    null_keys: match\nmarts: {m: {kind: incremental, key: [id], sql: m.sql}}", "SELECT * FROM mart.m ORDER BY id"
	r := newMartRig(t, incremental, map[string]string{"m.sql": `SELECT id, amount AS best FROM ${ref("sales")}
		WHERE amount > IFNULL((SELECT MAX(best) FROM ${self()}), 0); -- only new records`})
	r.sell("null", "1")
	r.sell("null", "2")
	r.sell("1", "5")
	r.sell("2", "3")
	r.Expect(rows, "NULL 2", "1 5")

	r.deploy(incremental, "m.sql", `SELECT id, amount AS best, 'x' AS note FROM ${ref("sales")} WHERE id > 0`)
	r.Expect(rows, "NULL 2 NULL", "1 5 x", "2 3 x")

	r.deploy(incremental, "m.sql", `SELECT 9 AS id, amount AS best FROM ${ref("sales")}`)
	r.wantFailure("m", "returns several rows for one key")
	r.Expect("SELECT COUNT(*) FROM mart.m", "3")
}

func TestMartChangesPassThroughViewsAndScripts(t *testing.T) {
	r := newMartRig(t, "marts: {v: {kind: view, sql: v.sql}, log: {kind: script, sql: log.sql}, n: {sql: n.sql}}", map[string]string{
		"v.sql": totalSQL,
		"log.sql": `CREATE TABLE IF NOT EXISTS ${self()} (amount INT64);
			BEGIN TRANSACTION; INSERT ${self()} SELECT amount FROM ${ref("v")}; COMMIT TRANSACTION;`,
		"n.sql": `SELECT COUNT(*) AS n, MAX(amount) AS amount FROM ${ref("log")}`,
	})
	r.sell("1", "10")
	r.wantJobs(3, func() { r.sell("2", "5") }) // The merge, the script and the table; the view stays.
	r.Expect("SELECT * FROM mart.n", "2 15")
}

func TestMartSweepFindsWhatNoMergeAnnounces(t *testing.T) {
	r := newMartRig(t, "declarations: {rate: mart.rate}\nmarts: {m: {sql: m.sql}}",
		map[string]string{"m.sql": `SELECT amount * factor AS amount FROM ${ref("sales")}, ${ref("rate")}`})
	r.sell("1", "10")
	r.wantFailure("m", "mart.rate")
	r.wantJobs(0, r.Sweep)
	for _, step := range [][2]string{
		{"CREATE TABLE mart.rate AS SELECT 2 AS factor", "20"}, {"UPDATE mart.rate SET factor = 3 WHERE TRUE", "30"}, {"DROP TABLE mart.m", "30"},
	} {
		r.Advance(time.Minute)
		r.Query(step[0])
		r.wantJobs(1, r.Sweep)
		r.wantJobs(0, r.Sweep)
		r.Expect("SELECT * FROM mart.m", step[1])
	}
}

func TestMartFailureSkipsOnlyWhatDependsOnIt(t *testing.T) {
	r := newMartRig(t, totalMart+"  bad: {sql: bad.sql}\n  below: {sql: below.sql}\n  bottom: {sql: bottom.sql}", map[string]string{
		"total.sql": totalSQL, "bad.sql": `SELECT DIV(100, MIN(amount)) AS x FROM ${ref("sales")}`,
		"below.sql": `SELECT x, amount FROM ${ref("bad")}, ${ref("total")}`, "bottom.sql": `SELECT * FROM ${ref("below")}`,
	})
	r.sell("1", "10")
	r.sell("2", "0")
	r.wantFailure("bad", "division by zero")
	since := r.standing("bad").Failure.Since
	r.Advance(time.Hour)
	r.sell("3", "7")
	r.Expect("SELECT * FROM mart.total", "17")
	r.Expect("SELECT * FROM mart.bottom", "10 10")
	if s := r.standing("bottom"); s.Blocker == nil || s.Blocker.Name != "bad" || !s.Blocker.Since.Equal(since) || s.Behind == "" {
		t.Errorf("bottom is blocked by %+v and behind %q, want bad since %s", s.Blocker, s.Behind, since)
	}
	r.wantJobs(0, r.Sweep)
	r.Advance(6 * time.Hour)
	r.wantJobs(1, r.Sweep)
	r.wantJobs(0, r.Sweep)

	r.sell("2", "5")
	r.wantSound("bottom")
	r.Expect("SELECT * FROM mart.bottom", "20 22")
}

func TestMartChecksStopOrWarn(t *testing.T) {
	const checks = `    checks:
      - {unique: [amount], on_failure: %s}
      - {name: broken, query: SELECT nothing, on_failure: warn}
`
	r := newMartRig(t, fmt.Sprintf(checks, "stop")+totalMart, map[string]string{"total.sql": totalSQL})
	r.sell("1", "10")
	r.sell("2", "10")
	r.Expect("SELECT * FROM mart.total", "10")
	status, err := mart.ReadStatus(t.Context(), r.Env())
	r.Must(err)
	failed := status.ChecksOf("sales")
	if len(failed) != 2 || failed[0].Rows != 1 || !strings.Contains(failed[1].Error, "nothing") {
		t.Fatalf("the failed checks are %#v", failed)
	}
	if blocker := status.Marts[0].Blocker; blocker == nil || blocker.Cause != mart.StoppingCheck || status.Busy {
		t.Errorf("the blocker is %+v, and busy is %t", blocker, status.Busy)
	}
	r.wantJobs(0, r.Sweep)
	r.deploy(fmt.Sprintf(checks, "warn")+totalMart, "total.sql", totalSQL)
	r.Expect("SELECT * FROM mart.total", "20")
}

func TestMartWaitsQuietlyForItsSource(t *testing.T) {
	r := newMartRig(t, "marts: {m: {kind: snapshot, sql: m.sql}}", map[string]string{"m.sql": totalSQL})
	if blocker := r.standing("m").Blocker; blocker == nil || blocker.Cause != mart.NoLakeTable {
		t.Errorf("before any file, the blocker is %+v", blocker)
	}
	r.sell("1", "10")
	pause := func(paused bool) {
		r.Must(ledger.UpdateControls(t.Context(), r.Env(), func(c *ledger.Controls) { c.Paused[ledger.Everything] = paused }))
	}
	pause(true)
	r.Advance(24 * time.Hour)
	r.wantJobs(0, r.Sweep)
	pause(false)
	r.wantJobs(1, r.Sweep)

	r.Query("DROP TABLE lake.sales")
	r.Advance(24 * time.Hour)
	r.wantJobs(0, r.Sweep)
	if s := r.standing("m"); s.Failure != nil || s.Behind == "" {
		t.Errorf("without its lake table, the mart has the failure %+v and is behind %q", s.Failure, s.Behind)
	}
}

func TestMartFollowsTablesThatItNamesDirectly(t *testing.T) {
	r := newMartRig(t, "marts: {a: {sql: a.sql}, b: {sql: b.sql}, errors: {sql: errors.sql}}", map[string]string{
		"a.sql": "SELECT n * factor AS n FROM mart.b, `sandbox.lake.rate`", "b.sql": "SELECT COUNT(*) AS n FROM lake.sales",
		"errors.sql": "SELECT COUNT(*) AS n FROM lake.sales_error_records",
	})
	r.sell("1", "10")
	r.Query("CREATE TABLE lake.rate AS SELECT 2 AS factor")
	r.sell("2", "10")
	r.Expect("SELECT n FROM mart.a", "4")
	r.Advance(time.Minute)
	r.Query("UPDATE lake.rate SET factor = 3 WHERE TRUE")
	r.sell("3", `"bad"`)
	r.Sweep()
	r.Expect("SELECT a.n, errors.n FROM mart.a, mart.errors", "6 1")
	r.wantJobs(0, r.Sweep)
}

func TestMartThatReadsTheDateIsDueEachDay(t *testing.T) {
	r := newMartRig(t, "marts: {v: {kind: view, sql: v.sql}, m: {sql: m.sql}}", map[string]string{
		"v.sql": `SELECT CURRENT_DATE('Asia/Tokyo') AS today FROM ${ref("sales")}`, "m.sql": `SELECT * FROM ${ref("v")}`,
	})
	r.sell("1", "10")
	r.wantJobs(0, r.Sweep)
	r.Advance(10 * time.Hour)
	if s := r.standing("m"); !s.BehindSince.Equal(time.Date(2026, 10, 11, 15, 0, 0, 0, time.UTC)) {
		t.Errorf("the mart is behind since %s, want midnight in Tokyo", s.BehindSince)
	}
	r.wantJobs(1, r.Sweep)
	r.wantJobs(0, r.Sweep)
	r.Expect("SELECT * FROM mart.m", "2026-10-12")
}

func TestMartDoesNotWaitForAFolderThatIsNotComplete(t *testing.T) {
	r := newMartRig(t, "    complete_when: _SUCCESS\n"+totalMart, map[string]string{"total.sql": totalSQL})
	r.Put("abandoned/a", `{"id": 1, "amount": 100}`)
	r.Put("done/a", `{"id": 2, "amount": 5}`)
	r.Put("done/_SUCCESS", "")
	r.Expect("SELECT * FROM mart.total", "5")
}
