package bigquery_test

import (
	"fmt"
	"sync/atomic"
	"testing"

	client "cloud.google.com/go/bigquery"
	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery"
)

// gate holds the named jobs before they commit, until it is opened for them.
type gate struct{ reached, opened map[string]chan struct{} }

func newGate(ids ...string) *gate {
	g := &gate{map[string]chan struct{}{}, map[string]chan struct{}{}}
	for _, id := range ids {
		g.reached[id], g.opened[id] = make(chan struct{}, 10), make(chan struct{})
	}
	return g
}

func (g *gate) hook(id string) *bq.ErrorProto {
	if g.opened[id] != nil {
		g.reached[id] <- struct{}{}
		<-g.opened[id]
	}
	return nil
}

func (g *gate) open(ids ...string) {
	for _, id := range ids {
		close(g.opened[id])
	}
}

func TestOverlappingJobs(t *testing.T) {
	const upsert = "MERGE lake.t t USING (SELECT DATE '2026-01-01' AS d, 9 AS k, 0 AS n) b ON t.k = b.k WHEN MATCHED THEN UPDATE SET n = 5 WHEN NOT MATCHED THEN INSERT ROW"
	bump := func(key int) string { return fmt.Sprintf("UPDATE lake.t SET n = n + 1 WHERE k = %d", key) }
	inTransaction := func(sql string) string { return "BEGIN TRANSACTION; " + sql + "; COMMIT TRANSACTION" }
	for name, c := range map[string]struct {
		held, overtaking string
		reruns           int
		rows, failure    string
	}{
		"merges that only insert both commit": {upsert, upsert, 0, "[1 0] [2 0] [3 0] [9 0] [9 0]", ""},
		"same row":                            {bump(1), bump(1), 1, "[1 2] [2 0] [3 0]", ""},
		"same partition":                      {bump(1), bump(2), 1, "[1 1] [2 1] [3 0]", ""},
		"other partition":                     {bump(1), bump(3), 0, "[1 1] [2 0] [3 1]", ""},
		"a delete misses a later insert":      {"DELETE lake.t WHERE true", upsert, 0, "[9 0]", ""},
		"the schema changes":                  {bump(1), "ALTER TABLE lake.t ADD COLUMN x INT64", 0, "[1 1] [2 0] [3 0]", ""},
		"a transaction loses the whole table": {inTransaction(bump(1)), bump(3), 0, "[1 0] [2 0] [3 1]", "Transaction is aborted due to concurrent update against table proj:lake.t"},
		"a transaction that only appends":     {inTransaction(upsert), bump(1), 0, "[1 1] [2 0] [3 0] [9 0]", ""},
	} {
		t.Run(name, func(t *testing.T) {
			gate := newGate("held")
			s := start(t, bigquery.Options{BeforeCommit: gate.hook})
			s.run("CREATE TABLE lake.t PARTITION BY d AS SELECT DATE '2026-01-01' + DIV(k, 3) AS d, k, 0 AS n FROM UNNEST([1, 2, 3]) AS k")
			held := s.submit("held", c.held)
			<-gate.reached["held"]
			s.run(c.overtaking)
			gate.open("held")
			if err := s.finish(held).Err(); c.failure != "" {
				s.wantError(err, c.failure)
			} else {
				s.must(err)
			}
			want(t, "reruns", len(gate.reached["held"]), c.reruns)
			s.wantRows("SELECT k, n FROM lake.t ORDER BY k", c.rows)
			meta := s.metadata("t")
			s.wantRows("SELECT count(*), 24 * count(*) FROM lake.t", fmt.Sprintf("[%d %d]", meta.NumRows, meta.NumBytes))
		})
	}
}

func TestAStatementThatKeepsLosingFails(t *testing.T) {
	var (
		s        *sandbox
		attempts atomic.Int64
	)
	s = start(t, bigquery.Options{BeforeCommit: func(id string) *bq.ErrorProto {
		if id == "loser" {
			attempts.Add(1)
			s.run("UPDATE lake.t SET n = n + 1 WHERE true")
		}
		return nil
	}})
	s.run("CREATE TABLE lake.t AS SELECT 0 AS n")
	s.wantError(s.finish(s.submit("loser", "DELETE lake.t WHERE true")).Err(), "Could not serialize access to table proj:lake.t")
	want(t, "attempts", attempts.Load(), 4)
	s.wantRows("SELECT n FROM lake.t", "[4]")
}

func TestManyUpdatesAtOnceAllApply(t *testing.T) {
	s := start(t, bigquery.Options{Dir: t.TempDir()})
	s.run("CREATE TABLE lake.t AS SELECT 0 AS n")
	var jobs []*client.Job
	for range 40 {
		jobs = append(jobs, s.submit("", "UPDATE lake.t SET n = n + 1 WHERE true"), s.submit("", "SELECT * FROM lake.t"))
	}
	for _, job := range jobs {
		s.must(s.finish(job).Err())
	}
	s.wantRows("SELECT n FROM lake.t", "[40]")
}

// Large commits make DuckDB write a checkpoint, which may renumber rows.
func TestAHeldSnapshotOutlastsLargeCommits(t *testing.T) {
	gate := newGate("held")
	s := start(t, bigquery.Options{Dir: t.TempDir(), BeforeCommit: gate.hook})
	s.run("CREATE TABLE lake.t PARTITION BY d AS SELECT DATE '2026-01-01' + DIV(k, 400000) AS d, k, 0 AS n FROM UNNEST(GENERATE_ARRAY(1, 400001)) AS k")
	held := s.submit("held", "UPDATE lake.t SET n = 1 WHERE k = 400001")
	<-gate.reached["held"]
	s.run("DELETE lake.t WHERE k < 400000")
	s.run("CREATE TABLE lake.large AS SELECT REPEAT(GENERATE_UUID(), 20) AS s FROM UNNEST(GENERATE_ARRAY(1, 50000))")
	s.run("DROP TABLE lake.large")
	gate.open("held")
	s.must(s.finish(held).Err())
	s.wantRows("SELECT k, n FROM lake.t ORDER BY k", "[400000 0] [400001 1]")
}
