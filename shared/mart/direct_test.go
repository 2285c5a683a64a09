package mart

import (
	"strings"
	"testing"
	"time"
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
		{"script", "DECLARE n INT64; CREATE TABLE IF NOT EXISTS SELF (id INT64); BEGIN; TRUNCATE TABLE SELF; INSERT SELF SELECT id FROM ORDERS; COMMIT", ""},
	} {
		problems := martOf(t, "checks: [{not_null: [id]}], kind: "+c[0], c[1]).Problems()
		if (len(problems) > 0) != (c[2] != "") || !strings.Contains(problems.Error(), c[2]) {
			t.Errorf("%s has the problems %v, want %q", c[1], problems, c[2])
		}
	}
}
