package bigquery_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	client "cloud.google.com/go/bigquery"
	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery"
)

func TestDatasets(t *testing.T) {
	s, ctx := start(t, bigquery.Options{}), t.Context()
	other := s.client.DatasetInProject("other", "lake")
	s.must(other.Create(ctx, &client.DatasetMetadata{Location: "eu", Labels: map[string]string{"a": strings.Repeat("é", 63), "b": "2"}}))
	s.wantStatus(other.Create(ctx, nil), http.StatusConflict)
	before, err := other.Metadata(ctx)
	s.must(err)
	update := client.DatasetMetadataToUpdate{MaxTimeTravel: 48 * time.Hour}
	update.DeleteLabel("a")
	after, err := other.Update(ctx, update, before.ETag)
	s.must(err)
	want(t, "dataset", fmt.Sprintln(after.Location, after.Labels, before.MaxTimeTravel, after.MaxTimeTravel), "EU map[b:2] 168h0m0s 48h0m0s\n")
	_, err = other.Update(ctx, update, before.ETag)
	s.wantStatus(err, http.StatusPreconditionFailed)
	_, err = other.Update(ctx, client.DatasetMetadataToUpdate{MaxTimeTravel: 50 * time.Hour}, "")
	s.wantError(err, "multiple of 24")

	provisioned := &bq.Dataset{DatasetReference: &bq.DatasetReference{ProjectId: "other", DatasetId: "lake"}, Location: "EU", StorageBillingModel: "PHYSICAL"}
	s.must(s.server.EnsureDataset(provisioned))
	after, err = other.Metadata(ctx)
	s.must(err)
	want(t, "provisioned", fmt.Sprintln(after.Labels, after.MaxTimeTravel, after.StorageBillingModel), "map[b:2] 168h0m0s PHYSICAL\n")
	provisioned.Location = "US"
	s.wantError(s.server.EnsureDataset(provisioned), "cannot move")

	s.run("CREATE SCHEMA mart; CREATE TABLE mart.t (n INT64); ALTER SCHEMA mart SET OPTIONS (max_time_travel_hours = 72)")
	var pages []string
	s.must(s.service.Datasets.List(project).MaxResults(1).Pages(ctx, func(page *bq.DatasetList) error {
		pages = append(pages, page.Datasets[0].Id)
		return nil
	}))
	want(t, "pages", fmt.Sprint(pages), "[proj:lake proj:mart]")
	s.wantError(s.client.Dataset("mart").Delete(ctx), "still in use")
	s.must(s.client.Dataset("mart").DeleteWithContents(ctx))
	s.wantError(s.try("SELECT * FROM mart.t"), "Not found: Dataset proj:mart")
	s.wantError(s.try("CREATE TABLE other.lake.t (n INT64)"), "Dataset other:lake was not found in location asia-northeast1")
}

func TestTableMetadata(t *testing.T) {
	s, ctx := start(t, bigquery.Options{}), t.Context()
	definition := &client.TableMetadata{
		Schema:           schema(t, `[{"name": "d", "type": "DATE"}, {"name": "s", "type": "STRING", "description": "text"}]`),
		TimePartitioning: &client.TimePartitioning{Field: "d", Type: client.MonthPartitioningType},
		Clustering:       &client.Clustering{Fields: []string{"s"}},
	}
	s.must(s.table("t").Create(ctx, definition))
	s.wantStatus(s.table("t").Create(ctx, definition), http.StatusConflict)
	created := s.metadata("t")
	s.advance(time.Hour)
	s.run("INSERT lake.t VALUES ('2026-01-01', 'ab'), ('2026-01-31', NULL), (NULL, '語')")
	filled := s.metadata("t")
	want(t, "rows", filled.NumRows, 3)
	want(t, "bytes", filled.NumBytes, 8+8+(2+2)+(2+3))
	want(t, "last modified", filled.LastModifiedTime.UTC(), epoch.Add(time.Hour))
	rows := s.table("t").Read(ctx)
	rows.PageInfo().MaxSize = 2
	listed, err := text(rows, nil)
	s.must(err)
	want(t, "listed", listed, "[2026-01-01 ab] [2026-01-31 <nil>] [<nil> 語]")

	update := client.TableMetadataToUpdate{Description: "new"}
	update.SetLabel("owner", "freshet")
	_, err = s.table("t").Update(ctx, update, created.ETag)
	s.wantStatus(err, http.StatusPreconditionFailed)
	updated, err := s.table("t").Update(ctx, update, filled.ETag)
	s.must(err)
	want(t, "updated", fmt.Sprintln(updated.Description, updated.Labels, updated.TimePartitioning.Type, updated.Schema[1].Description), "new map[owner:freshet] MONTH text\n")

	seen := map[time.Time]bool{created.CreationTime: true}
	for range 3 {
		s.must(s.table("t").Delete(ctx))
		s.must(s.table("t").Create(ctx, definition))
		seen[s.metadata("t").CreationTime] = true
	}
	want(t, "creation times on a clock that stands still", len(seen), 4)
	want(t, "table updates", s.server.Stats().TableUpdates, 5)

	_, err = s.table("t").Update(ctx, client.TableMetadataToUpdate{ExpirationTime: epoch.Add(day)}, "")
	s.must(err)
	s.metadata("t")
	s.advance(day)
	_, err = s.table("t").Metadata(ctx)
	s.wantStatus(err, http.StatusNotFound)
}

func TestRefusedDefinitions(t *testing.T) {
	s := start(t, bigquery.Options{})
	column := func(name string) client.Schema { return client.Schema{{Name: name, Type: client.FloatFieldType}} }
	for message, definition := range map[string]client.TableMetadata{
		"prefixes":                     {Schema: column("_file_name")},
		"allowed characters":           {Schema: column("a.b")},
		"at most 300":                  {Schema: column(strings.Repeat("x", 301))},
		"already exists in schema":     {Schema: append(column("a"), column("A")...)},
		"not supported for clustering": {Schema: column("a"), Clustering: &client.Clustering{Fields: []string{"a"}}},
		"can only be of type":          {Schema: column("a"), TimePartitioning: &client.TimePartitioning{Field: "a"}},
		"Label key":                    {Schema: column("a"), Labels: map[string]string{strings.Repeat("é", 64): "a"}},
		"or is too long":               {Schema: column("a"), Labels: map[string]string{"a": strings.Repeat("é", 64)}},
		"Label value":                  {Schema: column("a"), Labels: map[string]string{"a": "Upper"}},
		"Not found: Table proj:lake.x": {ViewQuery: "SELECT * FROM lake.x"},
	} {
		s.wantError(s.table("t").Create(t.Context(), &definition), message)
	}
	s.must(s.table("t").Create(t.Context(), &client.TableMetadata{Schema: append(column("気温 max-1"), column("rowid")...)}))
	s.wantRows("INSERT lake.t VALUES (1, 2); UPDATE lake.t SET rowid = 3 WHERE true; SELECT * FROM lake.t", "[1 3]")
}

func TestSchemaChanges(t *testing.T) {
	s := start(t, bigquery.Options{})
	s.run(`CREATE TABLE lake.t (id INT64 NOT NULL, r ARRAY<STRUCT<a INT64>>, o STRUCT<a INT64>); INSERT lake.t VALUES (1, [STRUCT(7)], NULL)`)
	patch := func(id, nested, more string) error {
		_, err := s.table("t").Update(t.Context(), client.TableMetadataToUpdate{Schema: schema(t, fmt.Sprintf(`[%s,
			{"name": "r", "type": "RECORD", "mode": "REPEATED", "fields": [%s]}, {"name": "o", "type": "RECORD", "fields": [%[2]s]}%s]`, id, nested, more))}, "")
		return err
	}
	const id, a = `{"name": "id", "type": "INT64"}`, `{"name": "a", "type": "INT64"}`
	s.wantError(patch(`{"name": "id", "type": "NUMERIC"}`, a, ""), "Field id has changed type")
	s.wantError(patch(id, `{"name": "b", "type": "INT64"}`, ""), "Field r.a is missing")
	s.wantError(patch(id, a, `, {"name": "x", "type": "DATE", "mode": "REQUIRED"}`), "Cannot add required fields")
	s.wantError(s.try("INSERT lake.t (id) VALUES (NULL)"), "Required field id cannot be null")
	s.must(patch(id, a+`, {"name": "b", "type": "DATE"}, {"name": "c", "type": "STRING", "mode": "REPEATED"}`, `, {"name": "x", "type": "INT64", "mode": "REPEATED"}`))
	s.wantRows("SELECT *, ARRAY_LENGTH(x), ARRAY_LENGTH(r[0].c) FROM lake.t", "[1 [[7 <nil> []]] <nil> [] 0 0]")
	s.run("INSERT lake.t (id) VALUES (NULL)")
	s.wantError(patch(`{"name": "id", "type": "INT64", "mode": "REQUIRED"}`, a, ""), "changed mode from NULLABLE to REQUIRED")
}

func TestDDL(t *testing.T) {
	s := start(t, bigquery.Options{})
	s.run(`CREATE TABLE lake.t PARTITION BY d CLUSTER BY k OPTIONS (description = 'kept') AS
		SELECT DATE '2026-01-01' AS d, 'k' AS k, 100 AS i, NUMERIC '10.50' AS n, 1 AS gone`)
	s.run(`ALTER TABLE lake.t DROP COLUMN gone; ALTER TABLE lake.t ADD COLUMN gone INT64;
		ALTER TABLE lake.t ALTER COLUMN i SET DATA TYPE NUMERIC; ALTER TABLE lake.t ALTER COLUMN i SET DATA TYPE BIGNUMERIC;
		ALTER TABLE lake.t ALTER COLUMN n SET DATA TYPE FLOAT64; ALTER TABLE lake.t RENAME COLUMN n TO f`)
	s.wantRows("SELECT CAST(i AS STRING), f, gone FROM lake.t", "[100 10.5 <nil>]")
	s.run("CREATE TABLE lake.c LIKE lake.t")
	want(t, "operation", s.run("CREATE OR REPLACE TABLE lake.c COPY lake.t").DDLOperationPerformed, "REPLACE")
	copied := s.metadata("c")
	want(t, "copy", fmt.Sprintln(copied.NumRows, copied.TimePartitioning.Field, copied.Clustering.Fields, copied.Description), "1 d [k] kept\n")
	s.run("CREATE VIEW lake.v AS SELECT k FROM lake.c")
	s.must(s.table("w").Create(t.Context(), &client.TableMetadata{ViewQuery: "SELECT CONCAT(k, '!') AS loud FROM lake.v"}))
	s.wantRows("SELECT loud FROM lake.w", "[k!]")
	s.run("CREATE TABLE lake.nested (r ARRAY<STRUCT<a INT64 NOT NULL>>, s STRING(2))")
	for sql, message := range map[string]string{
		"DECLARE x INT64; CREATE VIEW lake.z AS SELECT x AS n":                  "Unrecognized name: x",
		"CREATE TEMP TABLE x (n INT64); CREATE VIEW lake.z AS SELECT * FROM x":  "must be qualified with a dataset",
		"CREATE TABLE lake.t (n INT64)":                                         "Already Exists",
		"CREATE OR REPLACE TABLE lake.t PARTITION BY d AS SELECT * FROM lake.c": "different partitioning spec",
		"CREATE OR REPLACE TABLE lake.v AS SELECT 1 AS n":                       "currently has type VIEW",
		"ALTER TABLE lake.t ALTER COLUMN gone SET DATA TYPE STRING":             "assignable",
		"ALTER TABLE lake.t DROP COLUMN d":                                      "partitioning or clustering column",
		"DROP TABLE lake.absent":                                                "Not found: Table proj:lake.absent",
		"INSERT lake.nested (r) VALUES ([STRUCT(1), STRUCT(NULL)])":             "cannot be null",
		"INSERT lake.nested (s) VALUES ('abc')":                                 "maximum length 2",
	} {
		s.wantError(s.try(sql), message)
	}
	s.run("ALTER TABLE lake.c RENAME TO d; DROP TABLE IF EXISTS lake.c; DROP VIEW lake.w")
	s.wantError(s.try("SELECT * FROM lake.v"), "Not found: Table proj:lake.c")
	s.wantRows("CREATE OR REPLACE TABLE lake.nested AS SELECT count(*) AS n FROM lake.nested, lake.d; SELECT * FROM lake.nested", "[0]")
}

// Google's example: under an expiry of 6 hours, a day's partition expires at 06:00 UTC on the next day.
func TestPartitionsExpire(t *testing.T) {
	s := start(t, bigquery.Options{})
	byDay := &client.TimePartitioning{Field: "d", Expiration: 6 * time.Hour}
	s.must(s.table("t").Create(t.Context(), &client.TableMetadata{Schema: client.Schema{{Name: "d", Type: client.DateFieldType}}, TimePartitioning: byDay}))
	s.run("INSERT lake.t VALUES ('2026-09-29'), ('2026-09-30'), ('2026-10-01'), (NULL)")
	s.advance(6*time.Hour - time.Second)
	want(t, "rows before 06:00", s.metadata("t").NumRows, 3)
	s.advance(time.Second)
	s.wantRows("SELECT COUNT(*), COUNT(d) FROM lake.t", "[2 1]")

	byDay.Expiration = 0
	_, err := s.table("t").Update(t.Context(), client.TableMetadataToUpdate{TimePartitioning: byDay}, "")
	s.must(err)
	s.advance(10 * day)
	want(t, "rows without an expiry", s.metadata("t").NumRows, 2)
}
