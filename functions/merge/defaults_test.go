package merge_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/intake"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
)

// These tests hold Merge to "late is better than wrong" where BigQuery, and not the screen, has to decide.

const (
	oct10     = "raw/dt=2026-10-10/"
	openLines = "SELECT line FROM lake.s_error_records WHERE resolved_at IS NULL ORDER BY line"
)

// expectReason checks that the open error records are on the lines, and that each gives the reason.
func expectReason(t *testing.T, p *pipelinetest.Pipeline, reason string, lines ...string) {
	t.Helper()
	p.Expect(openLines, lines...)
	for _, message := range p.Query("SELECT errorMessage FROM lake.s_error_records WHERE resolved_at IS NULL") {
		if !strings.Contains(message, reason) {
			t.Errorf("the message %s lacks %q", message, reason)
		}
	}
}

func TestAComputedKeyObeysTheRulesOfAKey(t *testing.T) {
	const settings = `key: id, columns: [{name: raw, type: STRING}, {name: v, type: STRING}, {name: id, type: STRING, expr: "UPPER(raw)"}]`
	const content = `{"raw":"a","v":"1"}` + "\n" + `{"raw":null,"v":"2"}` + "\n" + `{"raw":"","v":"3"}` + "\n" + `{"raw":"a ","v":"4"}`
	p := start(t, settings)
	p.Put(oct10+"a", content)
	p.Expect(lake, "A 1")
	expectReason(t, p, "key", "2", "3", "4")

	p.Configure(pipeline(settings + ", null_keys: match, trim: false"))
	p.Must(merger(p).Replay(t.Context(), false))
	p.Expect("SELECT v FROM lake.s ORDER BY v", "1", "2", "3", "4")
}

func TestARowThatWhereKeepsOutNeedsNoKey(t *testing.T) {
	p := start(t, `key: id, where: "v != 'heartbeat'"`)
	p.Put(oct10+"a", `{"id":1,"v":"a"}`+"\n"+strings.Repeat(`{"v":"heartbeat"}`+"\n", 200)+`{"v":"b"}`)
	p.Expect(lake, "1 a")
	p.Expect("SELECT line, payloadString FROM lake.s_error_records", `202 {"v":"b"}`)
	head, err := ledger.Open(p.Env(), "s").Log.Head(t.Context())
	if want := (ledger.Counts{Read: 202, Inserted: 1, Filtered: 200, Rejected: 1}); err != nil || head.Last.Counts != want {
		t.Errorf("the counts are %+v, error %v", head.Last.Counts, err)
	}
}

func TestABadValueThatADeleteDoesNotNeedDoesNotStopIt(t *testing.T) {
	p := start(t, `key: id, order_by: n, partition_by: day, history: true, unknown_fields: reject, delete_when: "op = 'D' OR op = 'day'", columns: [{name: id, type: INT64},
		{name: n, type: INT64}, {name: v, type: STRING}, {name: size, type: INT64, expr: "CAST(v AS INT64)"}, {name: day, type: DATE},
		{name: o, type: STRING}, {name: op, type: STRING, expr: "UPPER(o)"}]`)
	var inserts, deletes strings.Builder
	for id := range 150 {
		fmt.Fprintf(&inserts, `{"id":%d,"n":1,"v":"1","day":"2026-01-01"}`+"\n", id)
		fmt.Fprintf(&deletes, `{"id":%d,"n":2,"o":"d","v":"REDACTED","day":"REDACTED","by":"someone"}`+"\n", id+3)
	}
	p.Put(oct10+"a", inserts.String())
	p.Put(oct10+"b", `{"id":0,"n":2,"o":"u","day":"REDACTED"}`+"\n"+`{"id":1,"n":"REDACTED","o":"d"}`+"\n"+`{"id":2,"n":2,"o":"u","v":"REDACTED"}`+"\n"+deletes.String())
	p.Expect(lake, "0 1", "1 1", "2 1")
	expectReason(t, p, "REDACTED", "1", "2", "3")
	p.Expect("SELECT COUNT(*) FROM lake.s_history WHERE _valid_to = 2", "147")
}

func TestTextThatHoldsNumbersOfUnlikeLengthsDecidesNothing(t *testing.T) {
	const columns = `format: csv, key: id, columns: [{name: id, type: INT64}, {name: v, type: STRING}, {name: seq, type: STRING}`
	p := start(t, "order_by: seq, "+columns+"]")
	refused := [][2]string{
		{"9999", "10000"}, {"0/FFFFFF", "0/1000000"}, {"bin.000001:99", "bin.000001:100"}, {"9FFF", "10000"}, {"0xffff", "0x10000"},
		{"24bc785e-9a61:999", "24bc785e-9a61:1000"}, {"2026-01-01 9:05:00", "2026-01-01 10:05:00"},
	}
	fine := [][2]string{{"2026-01-01T10:00:00", "2026-01-01T10:00:00.75"}, {"1700000000.5", "1700000001.25"}, {"a", "gamma"}, {"8", "9"}}
	old := "id,v,seq\n"
	for id, pair := range slices.Concat(refused, fine) {
		old += fmt.Sprintf("%d,old,%s\n", id, pair[0])
	}
	p.Put(oct10+"old", old)
	for id, pair := range slices.Concat(refused, fine) {
		p.Put(fmt.Sprint(oct10, id), fmt.Sprintf("id,v,seq\n%d,new,%s", id, pair[1]))
	}
	p.Put(oct10+"both", "id,v,seq\n100,old,9\n100,new,10")
	p.Expect("SELECT v, COUNT(*) FROM lake.s GROUP BY v ORDER BY v", fmt.Sprint("new ", len(fine)), fmt.Sprint("old ", len(refused)))
	expectReason(t, p, "declare it INT64 or BIGNUMERIC", slices.Repeat([]string{"NULL"}, len(refused)+1)...)

	// The expr that the message gives puts log positions in order.
	message := p.Query("SELECT JSON_VALUE(errorMessage, '$.errors[0].message') FROM lake.s_error_records")[0]
	expr := message[strings.Index(message, "LPAD"):strings.Index(message, "); upload")]
	p = pipelinetest.New(t, pipeline(fmt.Sprintf("order_by: position, %s, {name: position, type: STRING, expr: %q}]", columns, expr)), pipelinetest.Options{})
	p.Put(oct10+"a", "id,v,seq\n2,new,0/1000000\n")
	p.Put(oct10+"b", "id,v,seq\n2,old,0/FFFFFF\n")
	p.Expect(lake, "2 new")
}

func TestALengthMattersOnlyWhereWeightierColumnsTie(t *testing.T) {
	p := start(t, "key: id, order_by: [day, v]")
	put(p, "a", "1 1 10000", "1 2 5")
	put(p, "b", "1 3 70")
	p.Expect(lake, "1 70")
}

func TestAnOverwriteWithNoGoodRowReplacesNothing(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"append", "mirror", "latest, allow: [no_marker]"} {
		t.Run(mode, func(t *testing.T) {
			p := start(t, "format: csv, mode: "+mode)
			p.Put(oct10+"other", "id,v\n3,c\n")
			p.Put(oct10+"a", "id,v\n1,a\n2,b\n")
			for _, content := range []string{"", "id,v\n", "id,v\nx1,a\nx2,b\n"} {
				p.Put(oct10+"a", content)
				p.Sweep()
				p.Expect(lake, "1 a", "2 b", "3 c")
			}
			expectReason(t, p, "it has no good row", "NULL", "NULL", "NULL")
			wantError(t, merger(p).Rebuild(t.Context(), false), "would lose")
			p.Put(oct10+"a", "id,v\n1,fixed\n")
			p.Expect(lake, "1 fixed", "3 c")
			p.Expect(openLines)
		})
	}
}

func TestAnEmptyOverwriteReplacesNothingInAnyOrderOfEvents(t *testing.T) {
	p := start(t, "mode: append")
	in := intake.New(p.Env(), p.Env().Config.Sources["s"])
	screen := func(name, content string) ledger.Screened {
		p.PutQuietly(name, content)
		object, _, err := in.Landing.Stat(t.Context(), name, 0)
		p.Must(err)
		screened, err := in.Screen(t.Context(), landing.File{Object: object, Placement: landing.Place(p.Env().Config, in.Source, name)})
		p.Must(err)
		return screened
	}
	mergeTogether := func(files ...ledger.Screened) {
		for _, file := range files {
			p.Must(in.Book.Mark(t.Context(), ledger.Marker{Screened: file}))
		}
		p.Must(merger(p).Merge(t.Context()))
	}
	mergeTogether(screen(oct10+"a", rows("1 2026-01-01 a")), screen(oct10+"a", ""))
	late := screen(oct10+"b", rows("2 2026-01-01 b"))
	mergeTogether(screen(oct10+"b", ""))
	mergeTogether(late)
	p.Expect(lake, "1 a", "2 b")
}

func TestAnEmptyOverwriteResolvesNoRejectedRow(t *testing.T) {
	p := start(t, "key: id")
	p.Put(oct10+"a", `{"id":1}`+"\n"+`{"id":"x"}`)
	p.Put(oct10+"a", "")
	p.Must(merger(p).Replay(t.Context(), false))
	p.Expect(openLines, "2")
}

func TestWideningToFloatRoundsNothing(t *testing.T) {
	for _, tc := range []struct {
		from, value string
		fits        bool
	}{
		{"INT64", "9007199254740992", true}, {"INT64", "9007199254740993", false},
		{"NUMERIC", "123456789012.1", true}, {"NUMERIC", "123456789012.123456789", false},
	} {
		t.Run(tc.value, func(t *testing.T) {
			p := start(t, "columns: [{name: n, type: "+tc.from+"}]")
			p.Put(oct10+"a", `{"n":`+tc.value+`}`)
			p.Configure(pipeline("columns: [{name: n, type: FLOAT64}]"))
			p.Put(oct10+"b", `{"n":0.5}`)
			if tc.fits {
				p.Expect("SELECT COUNTIF(n IN (0.5, "+tc.value+")) FROM lake.s", "2")
				return
			}
			wantFault(t, p, "FLOAT64 would round stored values of n")
			p.Expect("SELECT CAST(n AS STRING) FROM lake.s", tc.value)
		})
	}
}

func TestARebuildKeepsStoredRowsThatWouldNowBeRejected(t *testing.T) {
	p := start(t, "key: id, null_keys: match")
	p.Put(oct10+"a", `{"id":1,"v":"a"}`+"\n"+`{"id":null,"v":"b"}`)
	p.Configure(pipeline("key: id"))
	p.Put(oct10+"b", `{"id":2,"v":"c"}`)
	wantError(t, merger(p).Rebuild(t.Context(), false), "would lose 1 of the rows")
	p.Expect(lake, "NULL b", "1 a", "2 c")
	p.Expect(openErrors)
	p.Must(merger(p).Rebuild(t.Context(), true))
	p.Expect(lake, "1 a", "2 c")
	p.Expect(openErrors, oct10+"a 2")
}

func TestEarlierErrorRecordsLoseWhatIsNoLongerKept(t *testing.T) {
	const payloads = "SELECT line, payloadString, STRPOS(errorMessage, 'secret') > 0 FROM lake.s_error_records ORDER BY file, line"
	p := start(t, "key: id, unknown_fields: reject")
	p.Put(oct10+"a", `{"id":1,"password":"a"}`+"\n"+`{"id":"secret"}`)
	p.Put(oct10+"a", `{"id":1}`)
	p.Put(oct10+"b", `{"id":2,"password":"b"}`+"\n"+`{"id":"x","password":"c"}`+"\n"+`{"id":3}`)
	p.Remove(oct10 + "b")

	p.Configure(pipeline("key: id, ignore_fields: password"))
	p.Sweep()
	p.Expect(payloads, "1 NULL false", `2 {"id":"secret"} true`, `1 {"id":2,"password":"b"} false`, `2 {"id":"x","password":"c"} false`)
	p.Must(merger(p).Replay(t.Context(), false))
	p.Expect("SELECT id FROM lake.s ORDER BY id", "1", "2", "3")
	p.Expect(payloads, "1 NULL false", `2 {"id":"secret"} true`, "1 NULL false", `2 {"id":"x"} false`)

	p.Configure(pipeline("key: id, keep_payloads: false"))
	p.Sweep()
	p.Expect(payloads, "1 NULL false", "2 NULL false", "1 NULL false", "2 NULL false")
}

func TestAnAddedFieldIsNoLongerLoadedOnceItIsIgnored(t *testing.T) {
	p := start(t, "key: id, unknown_fields: add")
	p.Put(oct10+"a", `{"id":1,"password":"a"}`)
	p.Configure(pipeline("key: id, unknown_fields: add, ignore_fields: password"))
	p.Put(oct10+"b", `{"id":2,"password":"b"}`)
	p.Expect("SELECT id, password FROM lake.s ORDER BY id", "1 a", "2 NULL")
	p.Must(merger(p).Rebuild(t.Context(), false))
	if _, err := p.TryQuery("SELECT password FROM lake.s"); err == nil {
		t.Error("the rebuilt table still has the column")
	}
}

func TestAValueInTheHistoryStopsWideningBeforeAnyTableChanges(t *testing.T) {
	const settings = "key: id, history: true, columns: [{name: id, type: INT64}, {name: v, type: INT64}]"
	p := start(t, settings)
	p.Put("raw/dt=2026-10-09/a", `{"id":1,"v":9007199254740993}`)
	p.Put(oct10+"a", `{"id":1,"v":1}`)
	p.Configure(pipeline(strings.Replace(settings, "v, type: INT64", "v, type: FLOAT64", 1)))
	wantError(t, merger(p).Sync(t.Context()), "FLOAT64 would round")
	p.Configure(pipeline(settings))
	p.Put(oct10+"b", `{"id":2,"v":2}`)
	p.Expect(lake, "1 1", "2 2")
}

func TestNoRepairDropsStoredRowsThatWouldNowBeRejected(t *testing.T) {
	const columns, zoneless = ", columns: [{name: id, type: INT64}, {name: v, type: STRING}, {name: at, type: TIMESTAMP}]", `"at":"2026-01-01 10:00:00"}`
	day := civil.Date{Year: 2026, Month: 10, Day: 10}
	for settings, repair := range map[string]func(*merge.Merger, context.Context) error{
		"mode: append": func(m *merge.Merger, ctx context.Context) error { return m.Reload(ctx, day, day, false) },
		"key: id": func(m *merge.Merger, ctx context.Context) error {
			return pipelinetest.Retract(ctx, m, merge.Retraction{Files: []landing.Object{{Name: oct10 + "b"}}})
		},
		"key: [id, v]": func(m *merge.Merger, ctx context.Context) error {
			return errors.Join(m.Reload(ctx, day, day, false), m.Dismiss(ctx), m.Rebuild(ctx, false))
		},
	} {
		t.Run(settings, func(t *testing.T) {
			p := start(t, settings+columns)
			p.Put(oct10+"a", `{"id":1,"v":"a",`+zoneless+"\n"+`{"id":2,"v":"a","at":null}`)
			p.Put(oct10+"b", `{"id":1,"v":"b","at":null}`)
			const all = "SELECT id, v FROM lake.s ORDER BY id, v"
			before := p.Query(all)
			p.Configure("timezone: Asia/Tokyo\n" + pipeline(settings+columns))
			wantError(t, repair(merger(p), t.Context()), "--allow-data-loss")
			p.Expect(all, before...)
		})
	}
}

func TestAnErrorPageInJSONReplacesNothingUntilTheRowsAreRetracted(t *testing.T) {
	p := start(t, "mode: append")
	good := p.Put(oct10+"a", rows("1 - a", "2 - b"))
	p.Put(oct10+"a", `{"v":503,"error":"Service Unavailable"}`)
	p.Expect(lake, "1 a", "2 b")
	expectReason(t, p, fmt.Sprintf("%sa#%d", oct10, good.Generation), "NULL")
	p.Must(pipelinetest.Retract(t.Context(), merger(p), merge.Retraction{Files: []landing.Object{{Name: oct10 + "a", Generation: good.Generation}}}))
	p.Expect(lake)
}

func TestTheSourceTableTakesInAFileOnceItsRowsLoad(t *testing.T) {
	p := start(t, "format: csv, columns: [{name: id, type: INT64}, {name: v, type: INT64}], key: id")
	p.Put(oct10+"keyless", "id,v\n1,1\n,2\n")
	p.Put(oct10+"marked", "id,v\n2,NA\n3,3\n")
	p.Put(oct10+"text", "id,v\n4,x\n5,5\n")
	p.Sweep()
	p.Expect("SELECT COUNT(*) FROM source.s", "2")
	p.Configure(pipeline("format: csv, columns: [{name: id, type: INT64}, {name: v, type: INT64}], key: id, null_markers: NA"))
	p.Must(merger(p).Replay(t.Context(), false))
	p.Sweep()
	p.Expect("SELECT COUNT(*) FROM source.s", "4")
	p.Configure(pipeline("format: csv, columns: [{name: id, type: INT64}, {name: v, type: STRING}], key: id, null_markers: NA"))
	p.Must(merger(p).Rebuild(t.Context(), false))
	p.Expect("SELECT COUNT(*) FROM source.s", "6")
}
