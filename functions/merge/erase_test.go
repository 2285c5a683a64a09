package merge_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/mart"
)

const ann = "ann@example.com"

func erase(t *testing.T, p *pipelinetest.Pipeline, column string, values ...string) *merge.Erasure {
	t.Helper()
	surveyed, err := merger(p).SurveyErasure(t.Context(), column, values)
	p.Must(err)
	p.Must(merger(p).Erase(t.Context(), surveyed))
	p.Must(mart.NewBuilder(p.Env(), mart.Sweep).Run(t.Context()))
	return surveyed
}

func expectAnnIsGone(t *testing.T, p *pipelinetest.Pipeline) {
	t.Helper()
	if places := p.Holding(`(?i)\b` + ann); len(places) > 0 {
		t.Errorf("the value is still in %v", places)
	}
}

func TestAKeyThatEverHadTheValueGoesWithAllItsVersions(t *testing.T) {
	const computed = "columns: [{name: id, type: INT64}, {name: day, type: DATE}, {name: v, type: STRING}, {name: k, type: STRING, expr: \"CONCAT('k', CAST(id AS STRING))\"}]"
	for _, settings := range []string{"key: [id]", "key: [id], history: true, partition_by: day", "key: [id], partial_updates: true", "key: [k], " + computed} {
		t.Run(settings, func(t *testing.T) {
			p := start(t, settings)
			p.Put("raw/dt=2026-10-09/a", rows("1 2026-10-09 "+ann, "2 2026-10-09 old", "3 2026-10-09 bob", "4 2026-10-09 early"))
			p.Put("raw/dt=2026-10-10/a", rows("1 2026-10-10 new", "2 2026-10-10 Ann@Example.com", "5 2026-10-10 jo"+ann))
			p.Put("raw/dt=2026-10-10/b", rows("3 2026-10-10 bob"))
			found := erase(t, p, "V", ann)
			p.Expect("SELECT id FROM lake.s ORDER BY id", "3", "4", "5")
			files := texts(found.Files, func(file merge.FileRows) string { return fmt.Sprint(file.Name, " ", file.Rows) })
			if diff := cmp.Diff([]string{"raw/dt=2026-10-09/a 2", "raw/dt=2026-10-10/a 2"}, files); diff != "" || found.Tables[0].Rows != 2 {
				t.Errorf("it counts %+v, and names the files (-want +got):\n%s", found.Tables, diff)
			}

			p.Put("raw/dt=2026-10-01/late", rows("1 2026-10-01 again", "4 2026-10-01 "+ann))
			p.Expect("SELECT id FROM lake.s ORDER BY id", "3", "5")
			wantVerified(t, p, merge.Days{}, nil)
			p.Must(merger(p).Rebuild(t.Context(), false))
			p.Expect("SELECT id FROM lake.s ORDER BY id", "3", "5")
			p.Sweep()
			p.Expect("SELECT SUM(rows_read), SUM(rows_erased) FROM lake.freshet_loads", "10 7")
			expectAnnIsGone(t, p)
		})
	}
}

func texts[T any](items []T, text func(T) string) (all []string) {
	for _, item := range items {
		all = append(all, text(item))
	}
	return all
}

func TestTheScreenAndSQLAgreeOnAKeyOfEachType(t *testing.T) {
	t.Parallel()
	keys := [][2]string{
		{"STRING", `"é \"x\""`}, {"INT64", `-9007199254740993`}, {"NUMERIC", `1.50`}, {"BIGNUMERIC", `1e3`}, {"BOOL", `true`}, {"BYTES", `"_-8="`}, {"DATE", `"0987-01-02"`},
		{"TIMESTAMP", `"2026-01-02T03:04:05.60+01:00"`}, {"TIMESTAMP", `"2026-01-02 03:04:05Z"`}, {"DATETIME", `"2026-01-02T03:04:05.100"`}, {"TIME", `"03:04:05"`},
	}
	var columns, names, fields []string
	for i, key := range keys {
		name := fmt.Sprint("k", i)
		columns, names, fields = append(columns, fmt.Sprintf("{name: %s, type: %s}", name, key[0])), append(names, name), append(fields, fmt.Sprintf("%q:%s", name, key[1]))
	}
	p := pipelinetest.New(t, pipeline(fmt.Sprintf("null_keys: match, key: [none, %s], columns: [{name: none, type: INT64}, {name: v, type: STRING}, %s]",
		strings.Join(names, ", "), strings.Join(columns, ", "))), pipelinetest.Options{})
	version := func(v string) string { return fmt.Sprintf(`{"none":null,"v":%q,%s}`, v, strings.Join(fields, ",")) }
	p.Put("raw/dt=2026-10-09/a", version(ann))
	p.Put("raw/dt=2026-10-10/a", version("only the file of the day before shows whose this is"))
	p.Expect("SELECT COUNT(*) FROM lake.s", "1")
	erase(t, p, "v", ann)
	p.Expect("SELECT COUNT(*) FROM lake.s", "0")
}

func TestARowThatWhereKeepsOutTakesNoKeyWithIt(t *testing.T) {
	p := start(t, "key: [id], where: day > '2026-01-01', delete_when: day = '2026-12-12'")
	p.Put("raw/dt=2026-10-09/a", rows("1 2025-01-01 "+ann, "1 2026-10-09 bob", "2 2026-10-09 old", "3 2026-10-09 "+ann, "4 2026-10-09 old"))
	p.Put("raw/dt=2026-10-10/a", rows("2 2026-10-10 "+ann, "3 2026-10-10 new", "4 2026-12-12 "+ann))
	erase(t, p, "v", ann)
	p.Expect("SELECT id, v FROM lake.s", "1 bob")
	expectAnnIsGone(t, p)
	p.Must(merger(p).Rebuild(t.Context(), false))
	p.Expect("SELECT id, v FROM lake.s", "1 bob")
}

func TestAComputedKeyStaysOutHoweverItsInputsAreSpelt(t *testing.T) {
	p := start(t, "key: [k], columns: [{name: code, type: STRING}, {name: v, type: STRING}, {name: k, type: STRING, expr: UPPER(code)}]")
	p.Put("raw/dt=2026-10-09/a", `{"code":"ab","v":"old"}`+"\n"+`{"code":"cd","v":"bob"}`+"\n"+`{"code":"EF","v":"`+ann+`"}`)
	p.Put("raw/dt=2026-10-10/a", `{"code":"AB","v":"`+ann+`"}`+"\n"+`{"code":"ef","v":"new"}`)
	erase(t, p, "v", ann)
	wantVerified(t, p, merge.Days{}, nil)
	p.Must(merger(p).Rebuild(t.Context(), false))
	p.Put("raw/dt=2026-10-11/a", `{"code":"Ab","v":"new"}`)
	p.Expect("SELECT v FROM lake.s", "bob")
}

func TestAFileThatIsMergedAfterTheSurveyIsSearchedToo(t *testing.T) {
	p := start(t, "columns: [{name: id, type: INT64}, {name: day, type: DATE}, {name: v, type: STRING, store: false}]")
	p.Put("raw/dt=2026-10-09/a", rows("1 2026-10-09 "+ann, "2 2026-10-09 bob", "bad 2026-10-09 "+ann))
	surveyed, err := merger(p).SurveyErasure(t.Context(), "v", []string{ann})
	p.Must(err)
	p.Put("raw/dt=2026-10-10/a", rows("3 2026-10-10 "+ann, "4 2026-10-10 cy"))
	p.Must(merger(p).Erase(t.Context(), surveyed))
	p.Expect("SELECT id FROM lake.s UNION ALL SELECT line FROM lake.s_error_records ORDER BY 1", "2", "4")
	if len(surveyed.Files) != 2 {
		t.Errorf("it names %+v", surveyed.Files)
	}
}

func TestAValueInBadInputGoesOrItsFileIsNamed(t *testing.T) {
	p := start(t, "format: csv, key: [id], columns: [{name: id, type: INT64}, {name: v, type: STRING}, {name: n, type: INT64}]")
	p.Put("raw/dt=2026-10-08/a", "id,v,n\n1,bob,1\n2,cy,\"2\n3,"+ann+",3\"\n4,di,4\n5,old,5\n5,older,x\n")
	p.Put("raw/dt=2026-10-09/renamed", "id,mail,n\n6,"+ann+",6\n")
	_, err := merger(p).SurveyErasure(t.Context(), "id", []string{"101,102"})
	wantError(t, err, "has a comma")
	if found := erase(t, p, "v", ann); fmt.Sprint(found.Unsearched) != "[raw/dt=2026-10-09/renamed]" {
		t.Errorf("it names %v as not searched", found.Unsearched)
	}
	expectAnnIsGone(t, p)
	p.Put("raw/dt=2026-10-10/late", "id,v,n\n5,"+ann+",5\n")
	p.Expect("SELECT id FROM lake.s UNION ALL SELECT line FROM lake.s_error_records ORDER BY 1", "1", "4")
}

func TestErrorRecordsGoOnlyIfTheyMayBeThePersons(t *testing.T) {
	const lines = "id,amount,customer\n" +
		"1,x,7\n" + // It has the value.
		"7,x,8\n" + // It is someone else's.
		"3,1,7,surplus\n" + // Its cells may have shifted.
		"4,17,70,surplus\n" +
		"5,1,8\n"
	p := start(t, "format: csv, columns: [{name: id, type: INT64}, {name: amount, type: INT64}, {name: customer, type: INT64}]")
	p.Put("raw/dt=2026-10-09/a", lines)
	p.Put("raw/dt=2026-10-10/gone", lines+"6,1,8\n")
	p.Remove("raw/dt=2026-10-10/gone")
	erase(t, p, "customer", "007")
	p.Put("raw/dt=2026-10-11/later", lines)
	p.Expect("SELECT line, COUNT(*) FROM lake.s_error_records GROUP BY line ORDER BY line", "3 3", "5 3")
	if open := stateOfS(t, p).OpenErrors; open != 6 {
		t.Errorf("the ledger has %d open error records", open)
	}
	p.Sweep()
	p.Expect("SELECT DISTINCT rows_erased, rows_rejected FROM lake.freshet_loads", "2 2")
}

func TestADismissalOutlastsAnErasureAndAReplayAddsNoDeletedRow(t *testing.T) {
	p := start(t, "mode: append")
	p.Put("raw/dt=2026-10-09/a", rows("bad 2026-10-09 "+ann, "bad 2026-10-09 bob", "1 2026-10-09 "+ann, "2 2026-10-09 cy", "3 2026-10-09 di"))
	erase(t, p, "v", ann)
	p.Query("DELETE FROM lake.s WHERE id = 2")
	p.Must(merger(p).Replay(t.Context(), false))
	p.Expect("SELECT id FROM lake.s", "3")

	p.Put("raw/dt=2026-10-10/a", rows("bad 2026-10-09 eve", "bad 2026-10-09 bob", "4 2026-10-09 cy"))
	p.Must(merger(p).Dismiss(t.Context()))
	erase(t, p, "v", "eve")
	p.Must(merger(p).Rebuild(t.Context(), false))
	p.Expect("SELECT COUNT(*), COUNTIF(resolved_at IS NULL) FROM lake.s_error_records", "2 0")
}

func TestARefusalStopsQuotingAnErasedValue(t *testing.T) {
	p := start(t, "max_bad_share: 0.1")
	p.Put("raw/dt=2026-10-09/a", rows(ann+" 2026-10-09 x"))
	p.Put("raw/dt=2026-10-09/b", rows("bob 2026-10-09 x"))
	if found := erase(t, p, "v", ann); len(found.Files) != 1 || len(found.Unsearched) != 1 {
		t.Errorf("it names %+v, and %v as not searched", found.Files, found.Unsearched)
	}
	p.Expect("SELECT STRPOS(errorMessage, 'bob') > 0 FROM lake.s_error_records ORDER BY file", "false", "true")
	expectAnnIsGone(t, p)
}

func TestPendingAndHeldCopiesLoseTheRowsThoughTheirFilesAreGone(t *testing.T) {
	p := start(t, "key: [id], complete_when: _SUCCESS")
	p.Put("raw/dt=2026-10-09/a", rows("1 2026-10-09 bob", "9 2026-10-09 early"))
	p.Put("raw/dt=2026-10-09/_SUCCESS", "")
	p.Put("raw/dt=2026-10-10/waiting", rows("2 2026-10-10 "+ann, "bad 2026-10-10 "+ann, "3 2026-10-10 cy"))
	p.Put("raw/dt=2027-01-01/held", rows("9 2026-10-10 "+ann, "4 2026-10-10 di"))
	p.Put("raw/dt=2027-01-01/_SUCCESS", "")
	p.Put("raw/dt=2027-01-02/held", rows("5 2026-10-10 "+ann))
	p.Put("raw/dt=2027-01-02/_SUCCESS", "")
	p.Remove("raw/dt=2027-01-01/held")
	p.Query("DELETE FROM lake.s WHERE id = 1")
	if verified, err := merger(p).Verify(t.Context(), merge.Days{}); err != nil || verified.Agrees() { // That leaves its tables to be looked at.
		t.Fatalf("verify gave %+v, error %v", verified, err)
	}

	erase(t, p, "v", ann, "bob")
	expectAnnIsGone(t, p)
	if places := p.Holding("bob"); len(places) > 0 {
		t.Errorf("a value is still in %v", places)
	}
	p.Put("raw/dt=2026-10-10/_SUCCESS", "")
	p.Must(merger(p).Accept(t.Context()))
	p.Expect("SELECT id FROM lake.s ORDER BY id", "3", "4")
	if left, err := ledger.Open(p.Env(), "s").Pending(t.Context()); err != nil || len(left) > 0 {
		t.Errorf("%d markers are left, error %v", len(left), err)
	}
}

func TestRowsCanBeErasedByANestedColumnAndByOneThatIsNotStored(t *testing.T) {
	p := start(t, `columns: [{name: id, type: INT64}, {name: user, type: RECORD, fields: [{name: name, type: STRING}]},
		{name: v, type: STRING, store: false}, {name: pseudonym, type: STRING, expr: 'TO_HEX(SHA256(v))'}]`)
	p.Put("raw/dt=2026-10-09/a", `{"id":1,"v":"`+ann+`"}`+"\n"+`{"id":2,"user":{"name":"Bob B"}}`+"\n"+`{"id":3,"v":"cy","user":{}}`)
	p.Put("raw/dt=2026-10-10/gone", `{"id":4,"v":"di"}`)
	p.Remove("raw/dt=2026-10-10/gone")
	_, err := merger(p).SurveyErasure(t.Context(), "pseudonym", []string{"x"})
	wantError(t, err, "computed from: v")

	if found := erase(t, p, "v", ann); fmt.Sprint(found.Unfindable) != "[raw/dt=2026-10-10/gone]" {
		t.Errorf("it names %v as files whose rows it cannot tell", found.Unfindable)
	}
	erase(t, p, "user.name", "Bob B")
	p.Put("raw/dt=2026-10-11/a", `{"id":5,"user":{"name":" Bob B"}}`+"\n"+`{"id":6,"user":{"name":"bob b"}}`)
	p.Expect("SELECT id FROM lake.s ORDER BY id", "3", "4", "6")
}

func TestASourceStopsRatherThanLoadErasedRowsUnderAnotherColumnsName(t *testing.T) {
	const renamed = "columns: [{name: id, type: INT64}, {name: day, type: DATE}, {name: w, type: STRING, from: v}"
	p := start(t, "")
	p.Put("raw/dt=2026-10-09/a", rows("1 2026-10-09 "+ann, "2 2026-10-09 bob"))
	erase(t, p, "v", ann)
	p.Configure(pipeline(renamed + "]"))
	if wantError(t, merger(p).Rebuild(t.Context(), true), "declare it again"); stateOfS(t, p).Rebuild != nil {
		t.Error("the rebuild has begun, though it cannot end")
	}
	p.Configure(pipeline(renamed + ", {name: v, type: BYTES}]"))
	wantError(t, merger(p).Rebuild(t.Context(), true), "no longer read from the files as STRING")
	p.Configure(pipeline(renamed + ", {name: v, type: STRING}]"))
	p.Must(merger(p).Rebuild(t.Context(), true))
	p.Expect("SELECT w FROM lake.s", "bob")
}

func TestRowsThatSomeonePutsBackAreErasedAgain(t *testing.T) {
	p := start(t, "key: [id], history: true")
	p.Put("raw/dt=2026-10-09/a", rows("1 2026-10-09 "+ann, "2 2026-10-09 bob"))
	p.Configure(pipeline("key: [id]")) // The history stays as it is.
	p.Query("CREATE TABLE lake.copy COPY lake.s")
	erase(t, p, "v", ann)
	p.Query("INSERT INTO lake.s SELECT * FROM lake.copy WHERE id = 1; DROP TABLE lake.copy")
	p.Sweep()
	expectAnnIsGone(t, p)
	if removed := stateOfS(t, p).Removed; removed.Rows > 0 {
		t.Errorf("it reports %+v as deleted", removed)
	}
}

func TestADeliveryIsNotHeldForLackingErasedRows(t *testing.T) {
	var day []string
	for id := range 30 {
		day = append(day, fmt.Sprint(id, " 2026-10-09 ", ann))
	}
	for _, settings := range []string{"mode: latest, allow: [no_marker]", "mode: mirror", "mode: append"} {
		t.Run(settings, func(t *testing.T) {
			p := start(t, settings)
			p.Put("raw/dt=2026-10-09/a", rows(append(day, "98 2026-10-09 bob")...))
			erase(t, p, "v", ann)
			p.Put("raw/dt=2026-10-09/a", rows(append(day, "99 2026-10-09 cy")...))
			p.Expect("SELECT v FROM lake.s", "cy")
			p.Put("raw/dt=2026-10-09/a", rows("97 2026-10-09 di"))
			p.Expect("SELECT v FROM lake.s", "di")
			p.Put("raw/dt=2026-10-09/a", rows(day...))
			p.Expect("SELECT v FROM lake.s")
			p.Must(merger(p).Rebuild(t.Context(), false))
			if state := stateOfS(t, p); len(state.Holds.List) > 0 || state.OpenErrors > 0 {
				t.Errorf("it holds %+v, with %d error records", state.Holds.List, state.OpenErrors)
			}
		})
	}
}

func TestAnErasureExcusesNoOtherShrinking(t *testing.T) {
	p := start(t, "mode: latest, allow: [no_marker], key: [id]")
	p.Put("raw/dt=2026-10-09/a", strings.Repeat(rows("1 2026-10-09 a", "2 2026-10-09 b", "3 2026-10-09 c")+"\n", 10))
	erase(t, p, "v", ann)
	p.Put("raw/dt=2026-10-10/a", rows("1 2026-10-10 a"))
	p.Expect("SELECT COUNT(*) FROM lake.s", "3")
}

func TestAMartThatKeepsItsRowsLosesThemWhateverHoldsItsBuilds(t *testing.T) {
	t.Parallel()
	p := pipelinetest.New(t, pipeline("key: [id], checks: [{name: few, condition: id < 9}]")+`
marts:
  rested: {sql: all.sql, at_most_every: 24h}
  daily: {kind: snapshot, sql: rested.sql}
  counted: {sql: count.sql}
`, pipelinetest.Options{Files: map[string]string{
		"all.sql": `SELECT id, v FROM ${ref("s")}`, "rested.sql": `SELECT * FROM ${ref("rested")}`, "count.sql": `SELECT COUNT(*) AS n FROM ${ref("daily")}`,
	}})
	p.Put("raw/dt=2026-10-10/a", rows("1 2026-10-10 old", "2 2026-10-10 bob", "3 2026-10-10 cy"))
	p.Advance(aDay)
	p.Put("raw/dt=2026-10-11/a", rows("1 2026-10-11 "+ann))
	p.Sweep()
	erase(t, p, "v", ann)
	p.Expect("SELECT DISTINCT v FROM mart.daily ORDER BY v", "bob", "cy")
	p.Expect("SELECT n FROM mart.counted", "4")
	expectAnnIsGone(t, p)

	p.Put("raw/dt=2026-10-11/b", rows("9 2026-10-11 stops"))
	erase(t, p, "v", "bob")
	p.Expect("SELECT DISTINCT v FROM mart.daily", "cy")
	status, err := mart.ReadStatus(t.Context(), p.Env())
	behind := texts(status.Marts, func(m mart.MartStatus) string { return fmt.Sprint(m.Name, m.Unerased) })
	if diff := cmp.Diff([]string{"rested[s]", "daily[]", "counted[s]"}, behind); diff != "" || err != nil {
		t.Errorf("the marts that have yet to follow (-want +got):\n%s\nerror %v", diff, err)
	}
}

func TestMartsAndErrorRecordsLoseOnlyThePersonAndAgainAfterARestore(t *testing.T) {
	t.Parallel()
	p := pipelinetest.New(t, pipeline("key: [id]")+`
marts:
  daily: {kind: snapshot, sql: other_id.sql}
  upserted: {kind: incremental, key: [id], sql: all.sql}
  whole: {sql: all.sql}
  by_day: {kind: partitioned, partition_by: extract_date, sql: by_day.sql}
`, pipelinetest.Options{Files: map[string]string{
		"all.sql": `SELECT id, v FROM ${ref("s")}`, "other_id.sql": `SELECT id - 1 AS id, v FROM ${ref("s")}`, "by_day.sql": `SELECT extract_date, v FROM ${ref("daily")} WHERE ${changed("extract_date")}`,
	}})
	p.Put("raw/dt=2026-10-10/a", rows("1 2026-10-10 "+ann, "2 2026-10-10 bob", "bad 2026-10-10 "+ann, "bad 2026-10-10 bob"))
	restored := []string{"mart.daily", "mart.upserted", "mart.whole", "lake.s_error_records"}
	for i, table := range restored {
		p.Query(fmt.Sprintf("CREATE TABLE lake.copy%d COPY %s", i, table))
	}
	p.Advance(aDay)
	p.Put("raw/dt=2026-10-11/a", rows("1 2026-10-11 new"))
	p.Advance(aDay)
	erase(t, p, "v", ann)
	p.Expect("SELECT v, COUNT(*) FROM mart.by_day WHERE v != 'new' GROUP BY v", "bob 3")
	p.Expect("SELECT v FROM mart.upserted", "bob")

	p.Put("raw/dt=2026-10-12/a", rows("5 2026-10-12 cy")) // Some marts now have as many rows as their copies.
	for i, table := range restored {
		p.Query(fmt.Sprintf("CREATE OR REPLACE TABLE %s COPY lake.copy%d; DROP TABLE lake.copy%[2]d", table, i))
		if p.Sweep(); strings.HasPrefix(table, "mart.") {
			p.Expect("SELECT COUNTIF(v LIKE 'ann%') FROM "+table, "0")
		}
	}
	if expectAnnIsGone(t, p); stateOfS(t, p).OpenErrors != 1 {
		t.Errorf("the ledger has %d open error records", stateOfS(t, p).OpenErrors)
	}
	jobs := p.Jobs()
	if p.Sweep(); p.Jobs() != jobs {
		t.Errorf("the next sweep ran %d jobs", p.Jobs()-jobs)
	}
}

func TestAnErasureFollowsAChangeOfKey(t *testing.T) {
	p := start(t, "envelope: wal2json, key: [id], history: true, columns: [{name: id, type: INT64}, {name: v, type: STRING}]")
	event := func(lsn int, action string, old, id int, v string) string {
		return fmt.Sprintf(`{"action":%q,"lsn":"0/%d","timestamp":"2026-10-10 00:00:0%[2]d+00","schema":"public","table":"t","identity":[{"name":"id","value":%d}],`+
			`"columns":[{"name":"id","value":%d},{"name":"v","value":%q}]}`+"\n", action, lsn, old, id, v)
	}
	p.Put("raw/dt=2026-10-10/a", event(1, "I", 1, 1, ann)+event(2, "U", 1, 2, "a")+event(3, "U", 2, 3, "b")+event(4, "I", 7, 7, "bob")+event(5, "I", 9, 9, "cy"))
	erase(t, p, "id", "2")
	p.Put("raw/dt=2026-10-11/a", event(6, "U", 7, 1, "bob")) // He takes a key that was hers, and keeps the rows of his own.
	p.Expect("SELECT DISTINCT id FROM lake.s_history ORDER BY id", "7", "9")
	expectAnnIsGone(t, p)
	wantVerified(t, p, merge.Days{}, nil)
}

func TestAChangeFeedsLaterEventsOfAnErasedKeyStayOut(t *testing.T) {
	p := start(t, "envelope: debezium, key: [id], history: true, columns: [{name: id, type: INT64}, {name: v, type: STRING}]")
	event := func(lsn int, op, before, after string) string {
		return fmt.Sprintf(`{"op":%q,"before":%s,"after":%s,"source":{"connector":"postgresql","schema":"public","table":"t","lsn":%d,"ts_ms":%[4]d000}}`+"\n", op, before, after, lsn)
	}
	p.Put("raw/dt=2026-10-10/a", event(1, "c", "null", `{"id":1,"v":"`+ann+`"}`)+event(2, "c", "null", `{"id":2,"v":"bob"}`)+event(3, "u", "null", `{"id":1,"v":"new"}`))
	erase(t, p, "v", ann)
	p.Put("raw/dt=2026-10-11/a", event(4, "u", "null", `{"id":1,"v":"newer"}`)+event(5, "d", `{"id":1,"v":"`+ann+`"}`, "null"))
	p.Expect("SELECT id FROM lake.s UNION ALL SELECT id FROM lake.s_changes UNION ALL SELECT id FROM lake.s_history", "2", "2", "2")
	expectAnnIsGone(t, p)
	wantVerified(t, p, merge.Days{}, nil)
}

func TestAnErasureChangesNeitherWhatLaterBuildsRunNorWhatEarlierOnesCost(t *testing.T) {
	t.Parallel()
	p := pipelinetest.New(t, pipeline("key: [id]")+`
marts:
  gated: {kind: incremental, key: [id], sql: all.sql, checks: [{not_null: v}]}
  stale: {kind: incremental, key: [id], sql: none.sql, at_most_every: 30d}
`, pipelinetest.Options{Files: map[string]string{"all.sql": `SELECT id, v FROM ${ref("s")}`, "none.sql": `SELECT -id AS id, 'x' AS v FROM ${ref("s")}`}})
	jobsFor := func(name, row string) int {
		before := p.Jobs()
		p.Put(oct10+name, rows(row))
		return p.Jobs() - before
	}
	jobsFor("a", "1 - "+ann)
	p.Advance(aDay)
	since, usual := p.Env().Now(), jobsFor("b", "2 - bob")
	erase(t, p, "v", ann)
	if spent, err := mart.Spending(t.Context(), p.Env(), since); err != nil || spent["gated"].Builds != 2 { // For the second file, and after the erasure.
		t.Errorf("the marts have spent %+v, error %v", spent, err)
	}
	if jobs := jobsFor("c", "3 - cy"); jobs != usual {
		t.Errorf("a file takes %d jobs, and took %d before the erasure", jobs, usual)
	}
}
