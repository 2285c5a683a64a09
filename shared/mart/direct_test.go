package mart

import (
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"
)

func TestTablesThatAreNamedDirectlyAreInputs(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT 1 FROM lake.orders, `p.lake.returns` JOIN p.`lake`.visits ON TRUE":  "orders returns visits",
		"SELECT 'FROM lake.orders', lake.returns FROM VISITS AS lake, lake.items":   "visits",
		"SELECT 1 FROM lake.orders_error_records":                                   "lake.orders_error_records orders",
		"SELECT 1 FROM other.ref.d, other.ref.e, ref.f":                             "d other.ref.e ref.f",
		"INSERT x.log SELECT 1 FROM lake.orders; SELECT 1 FROM x.log, mart.m, x.in": "orders x.in",
	} {
		if node := martOf(t, "kind: script", sql); strings.Join(node.Inputs, " ") != want || len(node.Problems()) > 0 {
			t.Errorf("%s reads %q, want %q; problems: %v", sql, node.Inputs, want, node.Problems())
		}
	}
}

func TestAResultExpiresAtTheMidnightThatItReads(t *testing.T) {
	now := time.Date(2026, 10, 11, 6, 0, 0, 0, time.UTC)
	for sql, want := range map[string]time.Duration{
		"SELECT CURRENT_DATE":                               18 * time.Hour,
		"SELECT current_date('Asia/Tokyo')":                 9 * time.Hour,
		"SELECT CURRENT_DATE('-05:00')":                     23 * time.Hour,
		"SELECT DATE(CURRENT_TIMESTAMP(), 'Asia/Kolkata')":  12*time.Hour + 30*time.Minute,
		"SELECT * FROM x.events_*":                          18 * time.Hour,
		"SELECT 'CURRENT_DATE()', t.current_date, 'Poland'": 0,
	} {
		var got time.Duration
		if expires := nextMidnight(now, martOf(t, "kind: table", sql).zones(BuildTask)); !expires.IsZero() {
			got = expires.Sub(now)
		}
		if got != want {
			t.Errorf("%s expires after %s, want %s", sql, got, want)
		}
	}
}

func TestAMartThatNoGateCanProtectIsRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"script", "CREATE OR REPLACE TABLE SELF AS SELECT 1 AS id; DELETE SELF WHERE id = 2", ""},
		{"script", "CREATE OR REPLACE TABLE SELF AS SELECT * FROM SELF", "cannot stand in one"},
		{"script", "CREATE OR REPLACE TABLE other.t AS SELECT 1 AS id", "cannot stand in one"},
		{"script", "CREATE TABLE IF NOT EXISTS SELF AS SELECT id FROM ORDERS", "cannot stand in one"},
		{"script", "CREATE TABLE IF NOT EXISTS SELF AS SELECT id FROM ORDERS WHERE FALSE OR id > 0", "this CREATE TABLE cannot stand in one; start the script with"},
		{"script", "CREATE TABLE IF NOT EXISTS SELF AS SELECT id FROM ORDERS UNION ALL SELECT 1 FROM VISITS WHERE FALSE", "cannot stand in one"},
		{"script", "CREATE TABLE IF NOT EXISTS SELF AS (SELECT id FROM ORDERS LIMIT 0); CREATE TABLE IF NOT EXISTS x.y LIKE ORDERS", ""},
		{"script", "CREATE TEMP TABLE t AS SELECT id FROM ORDERS; CREATE TABLE IF NOT EXISTS SELF AS SELECT * FROM t LIMIT 0", "cannot stand in one"},
		{"script", "BEGIN DELETE SELF WHERE TRUE; EXCEPTION WHEN ERROR THEN SELECT 1; END", "this EXCEPTION cannot stand in one; remove it"},
		{"script", "DELETE SELF WHERE TRUE; BEGIN DECLARE n DEFAULT 1; END", "give the variable a type"},
		{"table", "SELECT id FROM APPENDS(TABLE ORDERS, NULL, NULL)", "APPENDS(), which BigQuery does not allow"},
		{"incremental, key: [id]", "SELECT id FROM changes(TABLE ORDERS, NULL, NULL)", "CHANGES(), which BigQuery does not allow"},
		{"table", "WITH changes AS (SELECT 1 AS id) SELECT id FROM changes", ""},
		{"script", "DECLARE n INT64; CREATE TABLE IF NOT EXISTS SELF (id INT64); BEGIN; TRUNCATE TABLE SELF; INSERT SELF SELECT id FROM ORDERS; COMMIT", ""},
	} {
		problems := martOf(t, "checks: [{not_null: [id]}], kind: "+c[0], c[1]).Problems()
		if (len(problems) > 0) != (c[2] != "") || !strings.Contains(problems.Error(), c[2]) {
			t.Errorf("%s has the problems %v, want %q", c[1], problems, c[2])
		}
	}
}

func TestADirectNameThatWouldMakeACycleIsNoInput(t *testing.T) {
	const source = `{s: {columns: [{name: id, type: INT64}], checks: [{query: "SELECT 1 FROM mart.m"}]}}`
	for sql, want := range map[string]string{
		`SELECT * FROM ${ref("s")}`:          "s",
		"SELECT * FROM lake.s":               "s",
		"SELECT * FROM lake.s_error_records": "lake.s_error_records s",
	} {
		g := graphWith(t, source, "{m: {sql: m.sql}}", map[string]string{"m.sql": sql})
		if m, s := g.Node("m"), g.Node("s"); strings.Join(m.Inputs, " ") != want || len(s.CheckInputs)+len(s.Problems())+len(m.Problems()) > 0 {
			t.Errorf("%s reads %q, and the check %q; problems: %v %v", sql, m.Inputs, s.CheckInputs, m.Problems(), s.Problems())
		}
	}
}

func TestAHistoryIsGuardedByItsSourceUnlessTheCheckReadsTheMart(t *testing.T) {
	for read, want := range map[string]int{"s_history": 1, "m": 0} {
		source := `{s: {columns: [{name: id, type: INT64}], key: [id], history: true, checks: [{query: 'SELECT 1 FROM ${ref("` + read + `")}'}]}}`
		g := graphWith(t, source, "{m: {sql: m.sql}}", map[string]string{"m.sql": `SELECT * FROM ${ref("s_history")}`})
		if m := g.Node("m"); len(m.Guarded) != want || len(m.Problems())+len(g.Node("s").Problems()) > 0 {
			t.Errorf("with a check that reads %s, %d sources guard the mart; problems: %v", read, len(m.Guarded), m.Problems())
		}
	}
}

func TestATableThatReadsChangeHistoryIsBuiltWithoutATransaction(t *testing.T) {
	for sql, want := range map[string]string{"SELECT 1 FROM ORDERS": "BEGIN TRANSACTION", "SELECT 1 FROM APPENDS(TABLE ORDERS)": "CREATE OR REPLACE TABLE"} {
		p := planner{node: martOf(t, "kind: table", sql), stored: &bigquery.TableMetadata{
			Type: bigquery.RegularTable, Labels: map[string]string{"managed_by": "freshet", kindLabel: "table"},
		}}
		if p.replaceTable(); !strings.HasPrefix(p.script[0], want) {
			t.Errorf("%s is built by %s, want %s", sql, p.script, want)
		}
	}
}
