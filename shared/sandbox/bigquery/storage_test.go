package bigquery_test

import (
	"fmt"
	"testing"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery"
)

func TestStorageFollowsTheClock(t *testing.T) {
	s := start(t, bigquery.Options{})
	const (
		view = " FROM `region-asia-northeast1`.INFORMATION_SCHEMA.TABLE_STORAGE"
		// One partition is 100 rows of 16 bytes.
		logical  = 1600
		physical = logical / bigquery.CompressionRatio
	)
	// The figures are in partitions.
	check := func(deleted bool, active, longTerm, timeTravel, failSafe int) {
		t.Helper()
		s.wantRows(`SELECT deleted, active_physical_bytes, long_term_physical_bytes, total_physical_bytes, current_physical_bytes,
			time_travel_physical_bytes, fail_safe_physical_bytes`+view,
			fmt.Sprint([]any{deleted, (active + timeTravel) * physical, longTerm * physical, (active + longTerm + timeTravel) * physical,
				(active + longTerm) * physical, timeTravel * physical, failSafe * physical}))
	}
	s.wantRows("SELECT count(*)"+view, "[0]")
	s.run(`ALTER SCHEMA lake SET OPTIONS (max_time_travel_hours = 48); CREATE VIEW lake.v AS SELECT 1 AS n;
		CREATE TABLE lake.t PARTITION BY d AS SELECT DATE '2026-01-01' + MOD(n, 3) AS d, n FROM UNNEST(GENERATE_ARRAY(1, 300)) AS n`)
	check(false, 3, 0, 0, 0)
	s.wantRows("SELECT table_schema, table_name, table_type, total_rows, total_partitions, total_logical_bytes"+view, "[lake t BASE TABLE 300 3 4800]")

	s.advance(90 * day)
	s.run("UPDATE lake.t SET n = 0 WHERE n = 1")
	check(false, 1, 2, 1, 0)
	table, err := s.service.Tables.Get(project, "lake", "t").Do()
	s.must(err)
	want(t, "tables.get", fmt.Sprint(table.NumActivePhysicalBytes, table.NumTimeTravelPhysicalBytes, table.NumTotalPhysicalBytes, table.NumLongTermLogicalBytes),
		fmt.Sprint(2*physical, physical, 4*physical, 2*logical))
	s.advance(2 * day)
	check(false, 1, 2, 0, 1)
	s.run("DROP TABLE lake.t")
	check(true, 0, 0, 3, 1)
	s.advance(7 * day)
	check(true, 0, 0, 0, 3)
	s.advance(2 * day)
	s.wantRows("SELECT count(*)"+view, "[0]")

	s.wantError(s.try("SELECT * FROM `region-us`.INFORMATION_SCHEMA.TABLE_STORAGE"), "not found in location")
	s.server.SetStorageViewEnabled(false)
	s.wantError(s.try("SELECT *"+view), "INFORMATION_SCHEMA.TABLE_STORAGE hasn't been enabled for project proj")
}
