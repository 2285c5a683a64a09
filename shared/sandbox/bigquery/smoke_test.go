package bigquery_test

import (
	"testing"

	client "cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery"
)

func TestSmoke(t *testing.T) {
	s := start(t, bigquery.Options{Dir: t.TempDir()})
	s.run("CREATE TABLE lake.t (d DATE, k INT64 NOT NULL, v STRING) PARTITION BY d CLUSTER BY k")
	s.put("a.json", `{"d":"2026-01-01","k":1,"v":"x"}`+"\n"+`{"d":"2026-01-02","k":2}`)
	for range 2 {
		q := s.client.Query("MERGE lake.t t USING batch b ON t.k = b.k AND t.d IN ('2026-01-01','2026-01-02') WHEN MATCHED THEN UPDATE SET v = 'u' WHEN NOT MATCHED THEN INSERT ROW")
		q.TableDefinitions = map[string]client.ExternalData{"batch": &client.ExternalDataConfig{SourceFormat: client.JSON, SourceURIs: []string{"gs://b/a.json"}, Schema: s.metadata("t").Schema}}
		job, err := q.Run(t.Context())
		s.must(err)
		s.must(s.finish(job).Err())
	}
	s.wantRows("SELECT * FROM lake.t ORDER BY k", "[2026-01-01 1 u] [2026-01-02 2 u]")
	s.wantRows("BEGIN TRANSACTION; CREATE TEMP TABLE x AS SELECT * FROM lake.t; DELETE lake.t WHERE k = 1; INSERT lake.t SELECT * FROM x; COMMIT TRANSACTION; SELECT count(*) FROM lake.t", "[3]")
}
