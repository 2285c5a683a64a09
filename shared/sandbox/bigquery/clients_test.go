package bigquery_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	client "cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery"
)

// destinationOf runs a job, and returns the table that jobs.get then names.
func (s *sandbox) destinationOf(sql string) *client.Table {
	s.Helper()
	job := s.submit("", sql)
	s.must(s.finish(job).Err())
	job, err := s.client.JobFromID(s.Context(), job.ID())
	s.must(err)
	config, err := job.Config()
	s.must(err)
	return config.(*client.QueryConfig).Dst
}

// dbt reads the number of rows from there after each test and each table model.
func TestAJobNamesTheTableThatItWrote(t *testing.T) {
	s := start(t, bigquery.Options{})
	for _, tc := range [][2]string{
		{"CREATE OR REPLACE TABLE lake.t AS SELECT 1 AS id", "lake.t"},
		{"CREATE VIEW lake.v AS SELECT id FROM lake.t", "lake.v"},
		{"MERGE lake.t USING (SELECT 2 AS id) AS s ON FALSE WHEN NOT MATCHED THEN INSERT ROW", "lake.t"},
		{"CREATE SCHEMA other", ""},
		{"DECLARE n INT64 DEFAULT 1; SELECT n", ""},
	} {
		got := ""
		if table := s.destinationOf(tc[0]); table != nil {
			got = table.DatasetID + "." + table.TableID
		}
		want(t, tc[0], got, tc[1])
	}
}

func TestAQuerysRowsAreInAnAnonymousTableForADay(t *testing.T) {
	s := start(t, bigquery.Options{})
	var table *client.Table
	// 20,000 rows are too many to save with their job.
	for _, count := range []int{0, 3, 20_000} {
		table = s.destinationOf(fmt.Sprintf("SELECT n FROM UNNEST(GENERATE_ARRAY(1, %d)) AS n ORDER BY n", count))
		meta, err := table.Metadata(t.Context())
		s.must(err)
		want(t, "the table", fmt.Sprint(table.DatasetID[:1], meta.NumRows, meta.Schema[0].Name, meta.Location), fmt.Sprint("_", count, "n", tokyo))
		rows := table.Read(t.Context())
		rows.PageInfo().MaxSize = count/2 + 1
		got, err := text(rows, nil)
		s.must(err)
		var all []string
		for n := range count {
			all = append(all, fmt.Sprintf("[%d]", n+1))
		}
		want(t, "its rows are the query's", got == strings.Join(all, " "), true)
	}
	s.wantError(s.try("SELECT * FROM "+table.DatasetID+"."+table.TableID), "not supported in the sandbox")
	_, err := s.client.Dataset(table.DatasetID).Table(table.TableID + "0").Metadata(t.Context())
	s.wantStatus(err, http.StatusNotFound)
	s.advance(day + day/24)
	_, err = table.Metadata(t.Context())
	s.wantStatus(err, http.StatusNotFound)
}

// Google's Python client writes True.
func TestBooleanParametersInAnyCase(t *testing.T) {
	s := start(t, bigquery.Options{})
	s.run("CREATE SCHEMA _hidden")
	s.run("CREATE TABLE lake.t AS SELECT TIMESTAMP '1970-01-01 00:00:01.5' AS t, TIMESTAMP '9999-12-31 23:59:59.999999' AS last, TIMESTAMP '1969-12-31 23:59:59.5' AS early")
	s.finish(s.submit("j", "SELECT * FROM lake.t"))
	for path, part := range map[string]string{
		"queries/j?location=" + tokyo + "&formatOptions.useInt64Timestamp=True": `"1500000"`,
		"datasets/lake/tables/t/data?formatOptions.useInt64Timestamp=TRUE":      `"1500000"`,
		"datasets/lake/tables/t/data?formatOptions.useInt64Timestamp=False":     `"1.500000"},{"v":"253402300799.999999"},{"v":"-0.500000"`,
		"datasets?all=True": "_hidden",
	} {
		answer := httptest.NewRecorder()
		s.server.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/bigquery/v2/projects/"+project+"/"+path, nil))
		if !strings.Contains(answer.Body.String(), part) {
			t.Errorf("%s: got %s, want %s in it", path, answer.Body, part)
		}
	}
}

// dbt's insert_overwrite and microbatch models run a script of this shape.
func TestAScriptReplacesThePartitionsThatItFinds(t *testing.T) {
	s := start(t, bigquery.Options{})
	s.run("CREATE TABLE lake.t PARTITION BY d AS SELECT DATE '2026-10-01' + n AS d, 'old' AS v FROM UNNEST([0, 1]) AS n")
	s.run(`
		DECLARE days ARRAY<DATE>;
		CREATE OR REPLACE TABLE lake.fresh PARTITION BY d OPTIONS (expiration_timestamp = TIMESTAMP_ADD(CURRENT_TIMESTAMP(), INTERVAL 12 HOUR))
		AS SELECT DATE '2026-10-02' AS d, 'new' AS v;
		SET (days) = (SELECT AS STRUCT ARRAY_AGG(DISTINCT DATE(d) IGNORE NULLS) FROM lake.fresh);
		MERGE lake.t USING lake.fresh ON FALSE
		WHEN NOT MATCHED BY SOURCE AND DATE(t.d) IN UNNEST(days) THEN DELETE
		WHEN NOT MATCHED THEN INSERT (d, v) VALUES (d, v);
		DROP TABLE IF EXISTS lake.fresh`)
	s.wantRows("SELECT * FROM lake.t ORDER BY d", "[2026-10-01 old] [2026-10-02 new]")
}

// dbt's catalog reads it. BigQuery has it, so it must not look missing.
func TestTheListOfTablesIsUnsupported(t *testing.T) {
	s := start(t, bigquery.Options{})
	s.wantError(s.try("SELECT * FROM lake.__TABLES__"), "not supported in the sandbox")
}
