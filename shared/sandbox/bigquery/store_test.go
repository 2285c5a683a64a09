package bigquery_test

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery"
	"github.com/freshet-data/freshet/shared/sandbox/googlesql"
)

func TestStateSurvivesARestart(t *testing.T) {
	dir, gate := t.TempDir(), newGate("unfinished")
	defer gate.open("unfinished")
	s := start(t, bigquery.Options{Dir: dir, BeforeCommit: gate.hook})
	s.run("CREATE TABLE lake.t (n INT64); CREATE TABLE lake.dropped (n INT64); DROP TABLE lake.dropped")
	// Enough commits for the catalog to be compacted.
	for range 70 {
		s.run("INSERT lake.t VALUES (1)")
	}
	s.finish(s.submit("counted", "SELECT count(*) FROM lake.t"))
	before := s.metadata("t")
	s.submit("unfinished", "DELETE lake.t WHERE true")
	<-gate.reached["unfinished"]
	s.must(s.server.Close())

	s = start(t, bigquery.Options{Dir: dir})
	want(t, "etag", s.metadata("t").ETag, before.ETag)
	s.wantRows("SELECT count(*) FROM lake.t", "[70]")
	s.wantError(s.try("SELECT * FROM lake.dropped"), "Not found")
	job, err := s.client.JobFromID(t.Context(), "counted")
	s.must(err)
	rows, err := text(job.Read(t.Context()))
	s.must(err)
	want(t, "stored result", rows, "[70]")
	job, err = s.client.JobFromID(t.Context(), "unfinished")
	s.must(err)
	s.wantError(job.LastStatus().Err(), "backendError")
	q := s.client.Query("SELECT 1")
	q.JobID = "counted"
	_, err = q.Run(t.Context())
	s.wantStatus(err, http.StatusConflict)
}

func TestAnotherFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	s := start(t, bigquery.Options{Dir: dir})
	s.must(s.server.Close())
	db, err := googlesql.Open(filepath.Join(dir, "bigquery.duckdb"))
	s.must(err)
	_, err = db.Exec("UPDATE store_format SET version = 99")
	s.must(err)
	s.must(db.Close())
	_, err = bigquery.Open(bigquery.Options{Dir: dir})
	s.wantError(err, "format 99")
}

// The test runs itself as a process that inserts one row per job, and kills it.
func TestAKilledProcessLeavesEachJobWithItsRows(t *testing.T) {
	const variable, jobsBeforeKill = "FRESHET_TEST_VICTIM_DIR", 20
	if dir := os.Getenv(variable); dir != "" {
		commits := 0
		s := start(t, bigquery.Options{Dir: dir, BeforeCommit: func(id string) *bq.ErrorProto {
			if id == "script" {
				commits++
				if commits == 2 {
					time.Sleep(time.Minute)
				}
			}
			return nil
		}})
		s.run("CREATE TABLE lake.t (n INT64); CREATE TABLE lake.half (n INT64)")
		s.submit("script", "INSERT lake.half VALUES (1); INSERT lake.half VALUES (2)")
		for n := range 1000 {
			s.finish(s.submit(fmt.Sprint("insert-", n), "INSERT lake.t VALUES (1)"))
			fmt.Println(n)
		}
		return
	}
	dir := t.TempDir()
	victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), variable+"="+dir, "TMPDIR="+t.TempDir())
	output, err := victim.StdoutPipe()
	if err == nil {
		err = victim.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(output); lines.Scan() && lines.Text() != fmt.Sprint(jobsBeforeKill); {
	}
	_ = victim.Process.Kill()
	_ = victim.Wait()

	s := start(t, bigquery.Options{Dir: dir})
	recorded := 0
	for ; ; recorded++ {
		if _, err := s.client.JobFromID(t.Context(), fmt.Sprint("insert-", recorded)); err != nil {
			break
		}
	}
	want(t, "every acknowledged job is recorded", recorded > jobsBeforeKill, true)
	s.wantRows("SELECT count(*) FROM lake.t", fmt.Sprint([]int{recorded}))
	want(t, "numRows", s.metadata("t").NumRows, uint64(recorded))
	script, err := s.client.JobFromID(t.Context(), "script")
	s.must(err)
	s.wantError(script.LastStatus().Err(), "backendError")
	s.wantRows("SELECT n FROM lake.half", "[1]")
}
