package bigquery_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	client "cloud.google.com/go/bigquery"
	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery"
)

func TestJobLifecycle(t *testing.T) {
	s, ctx := start(t, bigquery.Options{}), t.Context()
	q := s.client.Query("SELECT n FROM UNNEST(GENERATE_ARRAY(1, @last)) AS n ORDER BY n")
	q.JobID, q.Labels, q.Parameters = "once", map[string]string{"source": "a"}, []client.QueryParameter{{Name: "last", Value: 5}}
	_, err := q.Run(ctx)
	s.must(err)
	_, err = q.Run(ctx)
	s.wantStatus(err, http.StatusConflict)
	_, err = s.client.JobFromIDLocation(ctx, "once", "US")
	s.wantStatus(err, http.StatusNotFound)
	job, err := s.client.JobFromIDLocation(ctx, "once", tokyo)
	s.must(err)
	config, err := job.Config()
	s.must(err)
	want(t, "labels", config.(*client.QueryConfig).Labels["source"], "a")
	rows, err := job.Read(ctx)
	s.must(err)
	rows.PageInfo().MaxSize = 2
	got, err := text(rows, nil)
	s.must(err)
	want(t, "paged rows", got, "[1] [2] [3] [4] [5]")

	status := s.finish(s.submit("bad", "SELECT nothing"))
	s.wantError(status.Err(), "Unrecognized name: nothing at [1:8]", "invalidQuery")
	var listed []string
	s.must(s.service.Jobs.List(project).MaxResults(1).Pages(ctx, func(page *bq.JobList) error {
		listed = append(listed, page.Jobs[0].JobReference.JobId)
		return nil
	}))
	want(t, "listed", fmt.Sprint(listed), "[bad once]")
	want(t, "counted", fmt.Sprint(s.server.Stats().Jobs), "map[INVALID:1 SELECT:1]")
}

func TestLocationFollowsTheDatasets(t *testing.T) {
	s := start(t, bigquery.Options{})
	s.client.Location = ""
	for sql, location := range map[string]string{
		"SELECT 1": "US", "CREATE TABLE lake.t (n INT64)": tokyo,
		"SELECT * FROM `region-eu`.INFORMATION_SCHEMA.TABLE_STORAGE": "EU",
	} {
		job := s.submit("", sql)
		s.must(s.finish(job).Err())
		want(t, sql, job.Location(), location)
	}
	s.wantRows("DECLARE x INT64 DEFAULT 1; SELECT x, count(*) FROM lake.t", "[1 0]")
}

func TestTimestampsComeAsSecondsUnlessAskedOtherwise(t *testing.T) {
	s := start(t, bigquery.Options{})
	reply, err := s.service.Jobs.Query(project, &bq.QueryRequest{UseLegacySql: new(false), Query: "SELECT [STRUCT(TIMESTAMP '1970-01-01 00:00:01.5' AS t)] AS a"}).Do()
	s.must(err)
	want(t, "cell", fmt.Sprint(reply.Rows[0].F[0].V), "[map[v:map[f:[map[v:1.500000]]]]]")
}

func TestStoppedJobsChangeNothing(t *testing.T) {
	gate := newGate("timed", "cancelled")
	s := start(t, bigquery.Options{BeforeCommit: gate.hook})
	s.run("CREATE TABLE lake.t (n INT64)")
	q := s.client.Query("INSERT lake.t VALUES (1)")
	q.JobID, q.JobTimeout = "timed", 50*time.Millisecond
	job, err := q.Run(t.Context())
	s.must(err)
	s.wantError(s.finish(job).Err(), "timed out", "stopped")
	job = s.submit("cancelled", "INSERT lake.t VALUES (2)")
	<-gate.reached["cancelled"]
	s.must(job.Cancel(t.Context()))
	s.wantError(s.finish(job).Err(), "cancellation")
	gate.open("timed", "cancelled")
	s.wantRows("SELECT count(*) FROM lake.t", "[0]")
}

func TestLatencyAndInjectedFailure(t *testing.T) {
	const latency = 100 * time.Millisecond
	s := start(t, bigquery.Options{JobLatency: latency, BeforeCommit: func(string) *bq.ErrorProto {
		return &bq.ErrorProto{Reason: "backendError", Message: "injected"}
	}})
	began := time.Now()
	job := s.submit("", "CREATE TABLE lake.t (n INT64)")
	_, err := s.service.Jobs.GetQueryResults(project, job.ID()).Location(tokyo).Do()
	s.wantError(err, "injected", "jobBackendError")
	want(t, "waited", time.Since(began) >= latency, true)
	s.wantError(s.finish(job).Err(), `Reason: "backendError"`)
	_, err = s.table("t").Metadata(t.Context())
	s.wantStatus(err, http.StatusNotFound)
}

func TestBytesProcessed(t *testing.T) {
	s := start(t, bigquery.Options{})
	// Ten daily partitions of 100 rows. A row is 8 + 8 + (2 + 3) bytes.
	const rows = "SELECT DATE '2026-01-01' + MOD(n, 10) AS d, n, 'abc' AS s FROM UNNEST(GENERATE_ARRAY(1, 1000)) AS n"
	s.run("CREATE TABLE lake.daily PARTITION BY d AS " + rows)
	s.run("CREATE TABLE lake.monthly PARTITION BY DATE_TRUNC(d, MONTH) AS " + rows)
	s.run("CREATE TABLE lake.plain AS " + rows)
	s.run("CREATE TABLE lake.clustered PARTITION BY d CLUSTER BY n AS " + rows)
	const source = " t USING (SELECT DATE '2026-01-02' AS d, 1 AS n, 'xyz' AS s) b ON t.n = b.n"
	for _, c := range []struct {
		sql   string
		bytes int64
	}{
		{"SELECT count(*) FROM lake.daily", 0},
		{"SELECT s FROM lake.daily LIMIT 1", 1000 * 5},
		{"SELECT s FROM lake.daily WHERE d BETWEEN '2026-01-02' AND '2026-01-03'", 200 * 13},
		{"SELECT s FROM lake.plain WHERE d = '2026-01-02'", 1000 * 13},
		{"SELECT s FROM lake.monthly WHERE d = '2026-01-20'", 1000 * 13},
		{"SELECT s FROM lake.monthly WHERE d = '2026-02-01'", 0},
		{"MERGE lake.daily" + source + " WHEN NOT MATCHED THEN INSERT ROW", 1000 * 8},
		{"MERGE lake.daily" + source + " WHEN MATCHED THEN UPDATE SET s = b.s", 1000*8 + 100*21},
		{"MERGE lake.daily" + source + " AND t.d = '2026-01-02' WHEN MATCHED THEN UPDATE SET s = b.s", 100*16 + 100*21},
		{"MERGE lake.daily" + source + " WHEN MATCHED THEN -- newer\n UPDATE SET s = b.s", 1000*8 + 100*21},
		{"MERGE lake.plain" + source + " WHEN MATCHED THEN UPDATE SET s = b.s", 1000*8 + 1000*21},
		{"CREATE TABLE lake.copied COPY lake.daily", 0},
		{"DELETE lake.copied WHERE d BETWEEN '2026-01-02' AND '2026-01-03'", 0},
		{"DELETE lake.copied WHERE d = '2026-01-04' AND n > 0", 100*16 + 100*21},
		{"DELETE lake.monthly WHERE d = '2026-01-05'", 1000*8 + 1000*21},
		{"DELETE lake.clustered WHERE d = '2026-01-05'", 100*8 + 100*21},
	} {
		statistics := s.run(c.sql)
		want(t, c.sql, statistics.TotalBytesProcessed, c.bytes)
		want(t, "billed for "+c.sql, statistics.TotalBytesBilled, min(c.bytes, 1)*10<<20)
	}
	want(t, "billed for two tables", s.run("SELECT 1 FROM lake.daily JOIN lake.plain USING (n)").TotalBytesBilled, 20<<20)

	q := s.client.Query("DELETE lake.daily WHERE n = 2")
	q.MaxBytesBilled = 1 << 20
	job, err := q.Run(t.Context())
	s.must(err)
	s.wantError(s.finish(job).Err(), "Query exceeded limit for bytes billed")

	q = s.client.Query("SELECT n AS x FROM lake.daily")
	q.DryRun = true
	job, err = q.Run(t.Context())
	s.must(err)
	estimate := job.LastStatus().Statistics.Details.(*client.QueryStatistics)
	want(t, "dry run", fmt.Sprintln(estimate.TotalBytesProcessed, estimate.Schema[0].Name, estimate.Schema[0].Type), "8000 x INTEGER\n")
	q.Q = "DROP TABLE lake.daily"
	_, err = q.Run(t.Context())
	s.must(err)
	want(t, "rows left", s.metadata("daily").NumRows, 1000)
	q.Q = "SELECT absent FROM lake.daily"
	_, err = q.Run(t.Context())
	s.wantStatus(err, http.StatusBadRequest)
}

func TestPartitionLimits(t *testing.T) {
	s := start(t, bigquery.Options{})
	s.run("CREATE TABLE lake.t (d DATE) PARTITION BY d")
	insert := func(first, last int) error {
		return s.try(fmt.Sprintf("INSERT lake.t SELECT DATE '1990-01-01' + n FROM UNNEST(GENERATE_ARRAY(%d, %d)) AS n", first, last))
	}
	s.wantError(insert(1, 4001), "allowed 4000")
	s.must(insert(1, 4000))
	s.must(insert(4001, 8000))
	s.wantError(insert(8001, 10001), "exceeding limit 10000")
	s.must(insert(8001, 9999))
	s.must(insert(-20000, -15001)) // All days before 1960 share one partition.
	s.wantError(insert(10000, 10000), "exceeding limit 10000")
	s.wantRows("SELECT count(*) FROM lake.t", "[14999]")
}

func TestScripts(t *testing.T) {
	s := start(t, bigquery.Options{})
	s.run("CREATE TABLE lake.t AS SELECT 1 AS n")
	job := s.submit("script", `
		CREATE TEMP TABLE x AS SELECT n + 1 AS n FROM lake.t;
		BEGIN TRANSACTION; DELETE lake.t WHERE true; INSERT x VALUES (9); ROLLBACK TRANSACTION;
		BEGIN TRANSACTION; INSERT lake.t SELECT * FROM x; UPDATE lake.t SET n = n * 10 WHERE true; COMMIT TRANSACTION;
		SELECT n FROM lake.t ORDER BY n`)
	got, err := text(job.Read(t.Context()))
	s.must(err)
	want(t, "last result", got, "[10] [20]")
	children, err := s.service.Jobs.List(project).ParentJobId("script").Do()
	s.must(err)
	want(t, "children", len(children.Jobs), 10)
	want(t, "rows updated", children.Jobs[2].Statistics.Query.DmlStats.UpdatedRowCount, 2)

	failed := s.finish(s.submit("failed", "SELECT n FROM lake.t; SELECT 2; SELECT nope")).Statistics
	want(t, "children of a failed script, and their bytes", fmt.Sprint(failed.NumChildJobs, failed.TotalBytesProcessed), "2 16")
	want(t, "one statement in a block", s.run("BEGIN CREATE TEMP TABLE x (n INT64); END").StatementType, "SCRIPT")

	s.wantError(s.try("SELECT * FROM x"), "must be qualified")
	s.wantError(s.try("INSERT lake.t VALUES (3); BEGIN TRANSACTION; DELETE lake.t WHERE true; SELECT 1 / 0; COMMIT TRANSACTION"), "division by zero")
	s.wantError(s.try("BEGIN TRANSACTION; DROP TABLE lake.t; COMMIT TRANSACTION"), "not supported in a transaction")
	s.run("BEGIN TRANSACTION; DELETE lake.t WHERE true")
	s.wantRows("SELECT n FROM lake.t ORDER BY n", "[3] [10] [20]")
	want(t, "rows", s.metadata("t").NumRows, 3)
}

func TestRateLimits(t *testing.T) {
	s := start(t, bigquery.Options{EnforceQuotas: true})
	patch := func() error {
		_, err := s.service.Tables.Patch(project, "lake", "t", &bq.Table{Description: "x"}).Do()
		return err
	}
	s.run("CREATE TABLE lake.t (n INT64)")
	for range 4 {
		s.must(patch())
	}
	s.wantError(patch(), "403", "too many table update operations", "rateLimitExceeded")
	s.advance(10 * time.Second)
	for range 25 {
		s.run("INSERT lake.t VALUES (1)")
	}
	s.wantError(s.try("INSERT lake.t VALUES (1)"), "rateLimitExceeded")
	s.wantError(patch(), "too many table update operations")
	s.advance(10 * time.Second)
	s.must(patch())
	want(t, "refusals", s.server.Stats().QuotaRefusals, 3)
}

func TestReplacingATableSpendsPartitionModificationsAndDMLDoesNot(t *testing.T) {
	s := start(t, bigquery.Options{EnforceQuotas: true})
	const days = "SELECT DATE '2000-01-01' + n AS d FROM UNNEST(GENERATE_ARRAY(1, 4000)) AS n"
	const replace = "CREATE OR REPLACE TABLE lake.t PARTITION BY d AS " + days
	for range 30_000 / 4000 {
		s.run(replace)
	}
	s.wantError(s.try(replace), "quotaExceeded", "partition modifications")
	s.run("TRUNCATE TABLE lake.t; INSERT lake.t " + days)
	s.advance(24 * time.Hour)
	s.run(replace)
}
