package backup_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/backup"
	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/backuplog"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/mart"
	"github.com/freshet-data/freshet/shared/sandbox/transfer"
)

// feed is a configuration whose one source, s, has the settings.
func feed(settings string) string {
	return "sources:\n  s: {columns: [{name: id, type: INT64}, {name: op, type: STRING, often_absent: true}], " + settings + "}\n" +
		"backups:\n  main: {from: lake, to: {dataset: kept}, every: 24h, overwrite: true}\n"
}

const (
	firstFile  = "dt=2026-10-01/a"
	secondFile = "dt=2026-10-02/b"
	thirdFile  = "dt=2026-10-03/c"
)

// Merge holds no delivery of a shrinking source for its size, so only Backup's guard is left.
const (
	snapshots          = "mode: latest, allow: [no_marker]"
	shrinkingSnapshots = "mode: latest, allow: [no_marker, shrink]"
	shrinkingMirror    = "mode: mirror, allow: [shrink]"
)

// ids returns the rows from one id to another.
func ids(first, last int) string {
	var lines strings.Builder
	for id := first; id <= last; id++ {
		fmt.Fprintf(&lines, "{\"id\":%d}\n", id)
	}
	return lines.String()
}

// A step of a story acts on the pipeline, or checks it.
type step func(*fixture)

func put(name, content string) step { return func(f *fixture) { f.Put(name, content) } }
func remove(name string) step       { return func(f *fixture) { f.Remove(name) } }
func sql(statement string) step     { return func(f *fixture) { f.Query(statement) } }
func wait(d time.Duration) step     { return func(f *fixture) { f.Advance(d) } }
func sweep(f *fixture)              { f.Sweep() }

func (f *fixture) merger() *merge.Merger { return merge.New(f.Env(), f.Env().Config.Sources["s"]) }

func rebuild(allowLoss bool) step {
	return func(f *fixture) { f.Must(f.merger().Rebuild(f.t.Context(), allowLoss)) }
}

func adopt(f *fixture) { f.Must(f.merger().Adopt(f.t.Context(), civil.Date{})) }

func accept(f *fixture) { f.Must(f.merger().Accept(f.t.Context())) }

func build(marts ...string) step {
	return func(f *fixture) {
		builder := mart.NewBuilder(f.Env(), mart.OnDemand)
		builder.Wanted = marts
		f.Must(builder.Run(f.t.Context()))
	}
}

func erase(first, last int) step {
	return func(f *fixture) {
		var values []string
		for id := first; id <= last; id++ {
			values = append(values, strconv.Itoa(id))
		}
		surveyed, err := f.merger().SurveyErasure(f.t.Context(), "id", values)
		f.Must(err)
		f.Must(f.merger().Erase(f.t.Context(), surveyed))
		f.Sweep()
	}
}

func reload(f *fixture) {
	f.Must(f.merger().Reload(f.t.Context(), civil.Date{Year: 2026, Month: 10, Day: 1}, civil.Date{Year: 2026, Month: 10, Day: 2}, false))
}

func retractFirst(f *fixture) {
	f.Must(pipelinetest.Retract(f.t.Context(), f.merger(), merge.Retraction{Files: []landing.Object{{Name: firstFile}}}))
}

// withoutAccounts leaves the record as an earlier release did.
func withoutAccounts(f *fixture) {
	_, err := backuplog.Update(f.t.Context(), f.Env(), "main", func(record *backuplog.Record) bool {
		record.Accounts = nil
		return true
	})
	f.Must(err)
}

// copies expects a verified copy in which the table has that many rows.
func copies(table string, rows int) step {
	return func(f *fixture) {
		f.expect(f.now(), backup.Done)
		f.Expect("SELECT COUNT(*) FROM kept."+table, fmt.Sprint(rows))
	}
}

// keeps expects the backup to stop for the table without a job, and to leave its copy that many rows.
func keeps(table string, rows int, because string) step {
	return func(f *fixture) {
		jobs := f.Jobs()
		result := f.now()
		f.expect(result, backup.Blocked, "source_in_doubt "+f.Env().Config.Backups["main"].From+"."+table)
		f.expectText(result.Findings[0].Message+result.Findings[0].Next, because, "`freshet backup main --allow-data-loss`")
		if ran := f.Jobs() - jobs; ran > 1 {
			f.t.Errorf("the call ran %d jobs, and only the audit needs one", ran)
		}
		f.Expect("SELECT COUNT(*) FROM kept."+table, fmt.Sprint(rows))
	}
}

func allow(f *fixture) {
	result := f.call(backup.Request{Only: f.Env().Config.Backups["main"], AllowLoss: true})
	f.expect(result, backup.Done)
	if len(result.Allowed) != 1 {
		f.t.Errorf("the allowed losses are %q, want one", result.Allowed)
	}
}

func (f *fixture) tell(story []step) {
	for i, step := range story {
		f.t.Logf("step %d", i)
		step(f)
	}
}

func TestWhichLossesStopACopy(t *testing.T) {
	const keyed, history = "key: [id]", "key: [id], history: true, delete_when: op = 'd'"
	deleteMost, truncate := sql("DELETE lake.s WHERE id > 1"), sql("TRUNCATE TABLE lake.s")
	lostNine := keeps("s", 10, "has lost 9 rows")
	// Each story begins with ten rows in firstFile, and a copy of them.
	for name, test := range map[string]struct {
		settings string
		story    []step
	}{
		"deleted by hand, with no sweep": {keyed, []step{deleteMost, lostNine}},
		"hidden by later rows, and old":  {keyed, []step{deleteMost, put(secondFile, ids(11, 50)), wait(9 * day), sweep, lostNine, wait(40 * day), lostNine}},
		"hidden by rows added before":    {keyed, []step{sql("INSERT lake.s (id) SELECT * FROM UNNEST(GENERATE_ARRAY(-20, -1))"), sweep, deleteMost, lostNine}},
		"hidden by deletes that were asked for": {history, []step{
			sql("DELETE lake.s WHERE id = 1"), put(secondFile, `{"id":2,"op":"d"}`), keeps("s", 10, "has lost 1 row "),
		}},
		"before the upgrade": {keyed, []step{wait(time.Hour), deleteMost, put(secondFile, ids(11, 50)), withoutAccounts, lostNine}},
		"none before the upgrade": {"mode: append", []step{
			wait(time.Hour), put(firstFile, ids(1, 2)), withoutAccounts, copies("s", 2),
		}},
		"allowed once": {keyed, []step{
			sql("DELETE lake.s WHERE id > 5"), allow, sweep, put(secondFile, ids(11, 12)), copies("s", 7),
			sql("DELETE lake.s WHERE id = 1"), keeps("s", 7, "has lost 1 row "),
		}},

		"put back by hand":  {keyed, []step{deleteMost, lostNine, sql("INSERT lake.s SELECT * FROM kept.s WHERE id > 1"), copies("s", 10)}},
		"reloaded":          {keyed, []step{deleteMost, lostNine, reload, copies("s", 10)}},
		"reloaded, unkeyed": {"mode: append", []step{deleteMost, reload, copies("s", 10)}},
		"reloaded in part": {keyed, []step{
			put(secondFile, ids(11, 13)), copies("s", 13), remove(firstFile), truncate, reload, keeps("s", 13, "has lost 10 rows"),
		}},
		"reloaded with its history": {history, []step{sql("DELETE lake.s_history WHERE id > 1"), deleteMost, reload, copies("s_history", 10)}},
		"rebuilt":                   {history, []step{deleteMost, sql("DELETE lake.s_changes WHERE id > 1"), sweep, rebuild(false), copies("s", 10)}},
		"rebuilt without its files": {keyed, []step{
			remove(firstFile), truncate, func(f *fixture) { f.PutQuietly(secondFile, ids(11, 50)) }, rebuild(false), keeps("s", 10, "has lost 10 rows"),
			rebuild(false), keeps("s", 10, "has lost 10 rows"),
		}},
		"rebuilt with the loss allowed": {keyed, []step{put(secondFile, ids(11, 12)), remove(firstFile), rebuild(true), copies("s", 2)}},
		"rebuilt with a filter": {keyed, []step{
			func(f *fixture) { f.Configure(feed("key: [id], where: id < 3")) }, rebuild(false), copies("s", 2),
		}},
		"restored and adopted": {keyed, []step{
			put(secondFile, ids(11, 12)), remove(firstFile), truncate, keeps("s", 10, "has lost 12 rows"),
			sql("CREATE OR REPLACE TABLE lake.s COPY kept.s"), adopt, copies("s", 12),
		}},
		"restored in place and adopted": {keyed, []step{
			put(secondFile, ids(11, 12)), truncate, sql("INSERT lake.s SELECT * FROM kept.s"), adopt, copies("s", 12),
		}},
		"adopted short, and filled from its files": {keyed, []step{sql("CREATE OR REPLACE TABLE lake.s LIKE kept.s"), adopt, copies("s", 10)}},
		"adopted as it is": {keyed, []step{
			remove(firstFile), deleteMost, put(secondFile, ids(11, 50)), adopt, lostNine, rebuild(true), copies("s", 40),
		}},

		"delete_when":         {history, []step{put(secondFile, strings.ReplaceAll(ids(1, 10), "}", `,"op":"d"}`)), copies("s", 0)}},
		"a retraction":        {history, []step{retractFirst, copies("s_changes", 0)}},
		"an overwritten file": {"mode: append", []step{put(firstFile, ids(1, 1)), copies("s", 1)}},
		"a retraction that refills": {keyed, []step{
			put(secondFile, ids(2, 10)), sql("DELETE lake.s WHERE id = 1"), remove(firstFile), put("dt=2026-10-03/c", ids(2, 10)),
			func(f *fixture) {
				f.Must(pipelinetest.Retract(f.t.Context(), f.merger(), merge.Retraction{Files: []landing.Object{{Name: "dt=2026-10-03/c"}}, AllowLoss: true}))
			},
			keeps("s", 10, "has lost 1 row "),
		}},
		"a new snapshot": {snapshots, []step{deleteMost, lostNine, put(secondFile, ids(1, 2)), copies("s", 2)}},

		"a mirror's overwritten file": {"mode: mirror", []step{put(firstFile, ids(1, 1)), copies("s", 1)}},
		"a mirror's replaced file":    {"mode: mirror", []step{remove(firstFile), sweep, put(secondFile, ids(1, 9)), copies("s", 9)}},
		"a mirror's file, replaced first": {"mode: mirror", []step{
			put(secondFile, ids(1, 9)), remove(firstFile), sweep, copies("s", 9),
		}},
		"an emptied mirror": {shrinkingMirror, []step{
			remove(firstFile), sweep, keeps("s", 10, "10 rows whose files have left"),
			wait(2 * day), put(secondFile, ids(11, 50)), keeps("s", 10, "10 rows whose files have left"),
			put(firstFile, ids(1, 10)), copies("s", 50),
		}},
		"a mirror emptied after it grew": {shrinkingMirror, []step{
			put(secondFile, ids(11, 50)), remove(firstFile), remove(secondFile), sweep, keeps("s", 10, "50 rows whose files have left"),
		}},
		"one of a mirror's files": {"mode: mirror", []step{
			put(secondFile, ids(11, 12)), copies("s", 12), remove(secondFile), sweep, keeps("s", 12, "2 rows whose files have left"), allow, copies("s", 10),
		}},
		"a mirror's file, replaced before a copy": {"mode: mirror", []step{
			put(secondFile, ids(11, 20)), copies("s", 20), wait(12 * time.Hour), copies("s", 20), remove(firstFile), sweep, copies("s", 10),
		}},
		"a mirror's file, replaced too long before": {"mode: mirror", []step{
			put(secondFile, ids(11, 20)), copies("s", 20), wait(20 * time.Hour), put(thirdFile, ids(21, 21)), copies("s", 21),
			wait(5 * time.Hour), remove(firstFile), sweep, keeps("s", 21, "10 rows whose files have left"),
		}},
		"two of a mirror's files, replaced by one": {"mode: mirror", []step{
			put(secondFile, ids(11, 20)), copies("s", 20), wait(2 * day), put(thirdFile, ids(21, 30)), copies("s", 30),
			remove(firstFile), sweep, copies("s", 20), remove(secondFile), sweep, keeps("s", 20, "10 rows whose files have left"),
		}},
		"a mirror rebuilt without its files": {shrinkingMirror, []step{remove(firstFile), rebuild(false), keeps("s", 10, "has lost 10 rows")}},

		"a history": {history, []step{sql("DELETE lake.s_history WHERE id > 1"), put(secondFile, ids(11, 50)), keeps("s_history", 10, "has lost 9 rows")}},
		"error records": {keyed, []step{
			put(secondFile, ids(11, 20)+"bad\nbad\n"), copies("s_error_records", 2),
			sql("DELETE lake.s_error_records WHERE line = 11"), put("dt=2026-10-03/c", ids(21, 30)+"bad\nbad\n"), keeps("s_error_records", 2, "has lost 1 row "),
			reload, copies("s_error_records", 4),
		}},
		"another tool's table": {keyed, []step{
			sql("CREATE TABLE lake.other AS SELECT * FROM UNNEST(GENERATE_ARRAY(1, 100)) AS id"), copies("other", 100),
			sql("DELETE lake.other WHERE id > 60"), copies("other", 60),
			sql("DELETE lake.other WHERE id > 2"), keeps("other", 60, "has 2 rows where its copy has 60"), allow,
			sql("TRUNCATE TABLE lake.other"), keeps("other", 2, "has 0 rows"),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, feed(test.settings), transfer.Options{})
			f.tell(append([]step{put(firstFile, ids(1, 10)), copies("s", 10)}, test.story...))
		})
	}
}

func TestASourceThatIsCutDownStopsACopy(t *testing.T) {
	cutToOne, one := keeps("s", 40, "has gone from 40 rows to 1,"), ids(1, 1)
	for name, test := range map[string]struct {
		settings string
		story    []step
	}{
		"an overwritten file":         {"mode: append", []step{put(firstFile, one), cutToOne, put(firstFile, ids(1, 30)), copies("s", 30)}},
		"in steps":                    {"mode: append", []step{put(firstFile, ids(1, 25)), put(firstFile, one), cutToOne}},
		"by a rebuild":                {"mode: append", []step{func(f *fixture) { f.PutQuietly(firstFile, one) }, rebuild(false), cutToOne}},
		"a mirror's file":             {shrinkingMirror, []step{put(firstFile, one), cutToOne, allow, copies("s", 1)}},
		"a snapshot":                  {shrinkingSnapshots, []step{put(secondFile, one), cutToOne, put(thirdFile, ids(1, 30)), copies("s", 30)}},
		"a snapshot after a delete":   {shrinkingSnapshots, []step{sql("TRUNCATE TABLE lake.s"), put(secondFile, one), cutToOne}},
		"an accepted cut of a mirror": {"mode: mirror", []step{put(firstFile, one), copies("s", 40), accept, copies("s", 1)}},
		"an accepted snapshot": {snapshots + ", min_snapshot_share: 0.5", []step{
			put(secondFile, ids(1, 2)), accept, put(thirdFile, one), copies("s", 1),
		}},
		"a snapshot of erased rows":   {shrinkingSnapshots, []step{put(secondFile, ids(1, 39)), erase(101, 138), put(thirdFile, ids(101, 138)), copies("s", 0)}},
		"an overwrite of erased rows": {"mode: append", []step{erase(101, 138), put(firstFile, one+ids(101, 138)), copies("s", 1)}},
		"a small cut and an erasure":  {"mode: append", []step{put(firstFile, ids(1, 39)), erase(1, 39), copies("s", 0)}},
		"an erasure and a cut":        {"mode: append", []step{erase(31, 40), put(firstFile, one), cutToOne}},
		"a cut and an erasure":        {"mode: append", []step{put(firstFile, ids(1, 10)), erase(2, 10), cutToOne}},
		"an erasure and a mirror's renamed file": {shrinkingMirror, []step{
			erase(1, 30), put(secondFile, ids(31, 40)), remove(firstFile), sweep, copies("s", 10),
		}},
		"a retracted snapshot": {snapshots, []step{retractFirst, sweep, copies("s", 0)}},
		"a retraction and a small cut": {"mode: append", []step{
			put(secondFile, ids(1, 2)), put(secondFile, one), retractFirst, copies("s", 1),
		}},
		"delete_when": {"key: [id], delete_when: op = 'd'", []step{put(secondFile, strings.ReplaceAll(ids(2, 40), "}", `,"op":"d"}`)), copies("s", 1)}},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, feed(test.settings), transfer.Options{})
			f.tell(append([]step{put(firstFile, ids(1, 40)), copies("s", 40)}, test.story...))
		})
	}
}

// Only the marts' dataset is copied, and m reads its source through a view.
func TestAMartThatShrankWithItsSourceStopsACopy(t *testing.T) {
	deleteMost, shrunk := sql("DELETE lake.s WHERE id > 1"), keeps("m", 40, "has shrunk while table lake.s has lost")
	for name, test := range map[string]struct {
		settings, kind string
		story          []step
	}{
		"a mirror's file":     {shrinkingMirror, "table", []step{remove(firstFile), sweep, shrunk, put(firstFile, ids(1, 40)), copies("m", 40)}},
		"a snapshot":          {shrinkingMirror, "snapshot", []step{remove(firstFile), sweep, shrunk, put(firstFile, ids(1, 40)), copies("m", 40)}},
		"deleted by hand":     {"mode: append", "table", []step{deleteMost, sweep, shrunk, allow, retractFirst, sweep, copies("m", 0)}},
		"built after a copy":  {"mode: append", "table", []step{deleteMost, copies("m", 40), sweep, shrunk}},
		"before the upgrade":  {"mode: append", "table", []step{wait(time.Hour), deleteMost, sweep, withoutAccounts, shrunk}},
		"a source cut down":   {"mode: append", "table", []step{put(firstFile, ids(1, 1)), keeps("m", 40, "lake.s has gone from 40 rows to 1,")}},
		"a sound source":      {"mode: append", "table", []step{put(firstFile, ids(100, 139)), copies("m", 0)}},
		"repaired, not built": {"mode: append", "table", []step{deleteMost, sweep, shrunk, reload, keeps("m", 40, "`freshet build m`"), sweep, copies("m", 40)}},
		"a snapshot's past day": {shrinkingMirror, "snapshot", []step{
			remove(firstFile), sweep, shrunk, wait(day), put(firstFile, ids(1, 40)), keeps("m", 40, "has a past day"),
			sql("INSERT mart.m SELECT * FROM kept.m"), copies("m", 80),
		}},
		"an incremental mart built again": {"mode: append", "incremental, key: [id]", []step{
			sql("DELETE mart.m WHERE id > 1"), keeps("m", 40, "has lost 39 rows"), build("v", "m"), copies("m", 40),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			configuration := feed(test.settings)
			f := start(t, configuration, transfer.Options{})
			f.WriteFile("v.sql", `SELECT id FROM ${ref("s")}`)
			f.WriteFile("m.sql", `SELECT id FROM ${ref("v")} WHERE id < 100`)
			f.Configure(strings.Replace(configuration, "from: lake", "from: mart", 1) +
				"marts:\n  v: {sql: v.sql, kind: view}\n  m: {sql: m.sql, kind: " + test.kind + "}\n")
			f.tell(append([]step{put(firstFile, ids(1, 40)), copies("m", 40)}, test.story...))
		})
	}
}

func TestAnErasureAfterARestoreStopsNoCopy(t *testing.T) {
	f := start(t, feed("key: [id], history: true"), transfer.Options{})
	story := []step{put(firstFile, ids(1, 10)), copies("s", 10), put(firstFile+"2", ids(11, 12))}
	for _, table := range []string{"s", "s_changes", "s_history"} {
		story = append(story, sql(fmt.Sprintf("CREATE OR REPLACE TABLE lake.%s COPY kept.%[1]s", table)))
	}
	f.tell(append(story, adopt, sweep, erase(1, 5), copies("s", 7)))
}

func TestWhichLossesOfAMartStopACopy(t *testing.T) {
	deleteMost, lostNine := sql("DELETE lake.m WHERE id > 1"), keeps("m", 10, "has lost 9 rows")
	const query = `SELECT id FROM ${ref("s")}`
	for name, test := range map[string]struct {
		settings, sql string
		story         []step
	}{
		"a snapshot's day built again": {"kind: snapshot", query, []step{
			wait(day), sweep, copies("m", 20), put(firstFile, ids(1, 1)), wait(day), sweep, copies("m", 12),
		}},
		"a snapshot's earlier day": {"kind: snapshot", query, []step{
			deleteMost, wait(day), sweep, lostNine, sql("CREATE OR REPLACE TABLE lake.m COPY kept.m"), copies("m", 10),
		}},
		"an incremental mart": {"kind: incremental, key: [id]", query, []step{
			deleteMost, put(firstFile, ids(11, 50)), lostNine, allow, copies("m", 41),
		}},
		"a snapshot built again":                 {"kind: snapshot", query, []step{deleteMost, lostNine, build("m"), copies("m", 10)}},
		"an incremental mart built again":        {"kind: incremental, key: [id]", query, []step{deleteMost, build("m"), copies("m", 10)}},
		"a snapshot's only day, from a new file": {"kind: snapshot", query, []step{deleteMost, lostNine, put(firstFile, ids(1, 8)), copies("m", 8)}},
		"a snapshot's earlier day, and a build": {"kind: snapshot", query, []step{
			wait(day), sweep, copies("m", 20), deleteMost, build("m"), keeps("m", 20, "has lost 9 rows"),
		}},
		"a table that is built again": {"kind: table", query, []step{deleteMost, lostNine, put(firstFile, ids(1, 2)), copies("m", 2)}},
		"a script's table after erasures": {"kind: script", "CREATE OR REPLACE TABLE ${self()} AS SELECT id + 0 AS n FROM ${ref(\"s\")} WHERE id <= 60", []step{
			put(firstFile, ids(1, 60)), copies("m", 60), erase(1, 35), copies("m", 25),
			erase(99, 99), put(firstFile, ids(61, 90)), keeps("m", 25, "has 0 rows"),
		}},
		"a script's table": {"kind: script", "CREATE OR REPLACE TABLE ${self()} AS " + query + " WHERE id <= 30", []step{
			sql("TRUNCATE TABLE lake.m"), keeps("m", 10, "has lost 10 rows"), allow,
			put(firstFile, ids(1, 8)), copies("m", 8), put(firstFile, ids(31, 32)), copies("m", 0),
			put(firstFile, ids(1, 30)), copies("m", 30), put(firstFile, ids(31, 60)), keeps("m", 30, "has 0 rows"),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, feed("mode: append"), transfer.Options{})
			f.WriteFile("m.sql", test.sql)
			f.Configure(feed("mode: append") + "marts:\n  m: {sql: m.sql, table: lake.m, " + test.settings + "}\n")
			f.tell(append([]step{put(firstFile, ids(1, 10)), copies("m", 10)}, test.story...))
		})
	}
}

// The sandbox has no partition expiry, so the test adds it to the table's metadata and deletes the rows itself.
func TestExpiredPartitionsStopNoCopyUntilMostRowsAreGone(t *testing.T) {
	f := start(t, feed("key: [id], partition_by: dt"), transfer.Options{})
	f.Put(firstFile, ids(1, 40))
	f.on("/datasets/lake/tables/s?", func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		response, err := next.RoundTrip(r)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		body = bytes.Replace(body, []byte(`"timePartitioning":{`), []byte(`"timePartitioning":{"expirationMs":"864000000",`), 1)
		response.Body = io.NopCloser(bytes.NewReader(body))
		return response, err
	})
	f.tell([]step{copies("s", 40), sql("DELETE lake.s WHERE id > 30"), copies("s", 30), sql("DELETE lake.s WHERE id > 1"), keeps("s", 30, "has lost 29 rows")})
}

func TestALossDuringARunIsNotVerified(t *testing.T) {
	f := start(t, feed("key: [id]"), transfer.Options{RunLatency: time.Hour})
	f.Put(firstFile, ids(1, 10))
	f.expect(f.now(), backup.Running)
	f.Query("DELETE lake.s WHERE id > 1")
	f.Advance(2 * time.Hour)
	f.tick()
	if record := f.record(); !record.CopiedAt.IsZero() {
		t.Errorf("the copy counts as verified: %+v", record)
	}
	f.expectFindings(f.record().Last.Findings, "table_damaged kept.s")
}

func TestACopyWaitsForABatchThatWasCutShort(t *testing.T) {
	f := start(t, feed("key: [id]"), transfer.Options{})
	f.tell([]step{put(firstFile, ids(1, 10)), copies("s", 10)})
	f.PutQuietly(secondFile, ids(11, 50))
	f.on(".done.json", func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method == http.MethodPost {
			return refuse(http.StatusForbidden, "the outcome is lost")(r, next)
		}
		return next.RoundTrip(r)
	})
	if f.merger().Sync(t.Context()) == nil {
		t.Fatal("the batch has ended")
	}
	f.intercept.Store(nil)
	f.Query("DELETE lake.s WHERE id BETWEEN 2 AND 10")
	f.Advance(time.Hour)
	f.expect(f.now(), backup.Waiting)
	f.tell([]step{sweep, keeps("s", 10, "has lost 9 rows")})
}
