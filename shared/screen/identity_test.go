package screen

import (
	"strings"
	"testing"

	"github.com/freshet-data/freshet/shared/config"
)

// expectReason checks that exactly one row is rejected for the reason, or none if it is empty.
func expectReason(t *testing.T, got screened, want string) {
	t.Helper()
	if got.err != nil || want == "" && (got.Rejected > 0 || got.Rows == 0) || want != "" && (got.Rejected != 1 || !strings.Contains(got.Reasons[0], want)) {
		t.Errorf("error %v, rows %q and reasons %q; want the reason %q", got.err, got.rows, got.Reasons, want)
	}
}

func TestARowMustSayWhichKeyItIs(t *testing.T) {
	const columns = "columns: [{name: a, type: STRING}, {name: b, type: STRING}, {name: n, type: INT64}], "
	for _, tc := range []struct{ name, settings, content, want string }{
		{"null", "key: a", `{"a":null,"n":1}`, "a: the key has no value"},
		{"left out", "key: a", `{"a":"x"}` + "\n" + `{"n":1}`, "line 2: a: the key has no value"},
		{"empty cell", "key: [a, n], format: csv", "a,n\nx,\n", "n: the key has no value"},
		{"null marker", "key: a, null_markers: NA", `{"a":"NA"}`, "a: the key has no value"},
		{"in a snapshot", "key: a, mode: latest, complete_when: _SUCCESS", `{"a":null}`, "a: the key has no value"},
		{"null that matches", "key: a, null_keys: match", `{"a":null}`, ""},
		{"empty", "key: a", `{"a":""}`, "the key is empty"},
		{"empty apart from dt", "key: [dt, a]", `{"a":""}`, "the key is empty"},
		{"empty once trimmed", "key: a, trim: true", `{"a":"  "}`, "the key is empty"},
		{"all parts empty", "key: [a, b]", `{"a":"","b":""}`, "the key is empty"},
		{"one part empty", "key: [a, b]", `{"a":"","b":"x"}`, ""},
		{"empty beside a number", "key: [a, n]", `{"a":"","n":0}`, ""},
		{"empty that matches", "key: a, null_keys: match", `{"a":""}`, ""},
		{"padded", "key: a", `{"a":"x "}`, `"x " has white space around it`},
		{"padded with a tab", "key: a", `{"a":"\tx"}`, "has white space around it"},
		{"padded with a no-break space", "key: a, format: csv", "a\nx\u00a0\n", "has white space around it"},
		{"padding that belongs", "key: a, trim: false", `{"a":"x "}`, ""},
		{"padding outside the key", "key: a", `{"a":"x y","b":"z "}`, ""},
		{"order_by renamed midway", "key: a, order_by: n", `{"a":"x","n":1}` + "\n" + `{"a":"x","number":2}`, "line 2: n: the record lacks this order_by field"},
		{"what order_by is computed from", `key: a, order_by: r, columns: [{name: a, type: STRING}, {name: n, type: INT64}, {name: r, type: INT64, expr: "n + 1"}]`,
			`{"a":"x","n":1}` + "\n" + `{"a":"x","number":2}`, "line 2: n: the record lacks this order_by field"},
		{"order_by left out as NULL", "key: a, order_by: n", `{"a":"x","n":1}` + "\n" + `{"a":"y"}`, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if !strings.Contains(tc.settings, "columns:") {
				tc.settings = columns + tc.settings
			}
			expectReason(t, screenText(t, source(t, tc.settings), tc.content), tc.want)
		})
	}
}

func TestEachFileAndZipMemberMustHaveTheKeyAndTheOrder(t *testing.T) {
	const settings = "key: id, order_by: n, columns: [{name: id, type: INT64}, {name: v, type: STRING}, {name: n, type: INT64"
	strict := source(t, settings+"}]")
	expectRefusal(t, screenText(t, strict, `{"id":1,"number":2}`), `no record has the order_by field n (they have undeclared ones, such as "number"`)
	expectRefusal(t, screenText(t, source(t, settings+"}], format: csv"), "id,number\n1,2\n"), "lacks n, which is part of order_by")
	expectRows(t, screenText(t, source(t, settings+", often_absent: true}]"), `{"id":1,"number":2}`), `{"id":1}`)

	// The second member is long enough for workers to read it.
	long := strings.Repeat(`{"id":1,"v":"an ordinary row of a fair length"}`+"\n", 2*(1<<20)/40)
	expectRefusal(t, screenText(t, strict, zipped("1.json", `{"id":1,"n":1}`, "2.json", long)), `in its member "2.json"`)
	expectRefusal(t, screenText(t, source(t, settings+"}], null_keys: match"), zipped("1.json", `{"id":1,"n":1}`, "2.json", `{"v":"a","n":1}`)), "no record has the key field id")
	if got := screenText(t, strict, long+`{"id":1,"n":1}`+"\n"+long[:len(long)/4/48*48]); got.err != nil {
		t.Errorf("one record that a worker read has the field: %v", got.err)
	}
}

func TestATimestampWithoutAZoneNeedsOneOutsideUTC(t *testing.T) {
	for _, tc := range []struct{ timezone, settings, text, want string }{
		{"Asia/Tokyo", "", "2026-10-01 18:00:00", ""},
		{"Europe/London", "", "2026-01-01T18:00:00", ""},
		{"Asia/Tokyo", "", "2026-10-01", ""},
		{"Asia/Tokyo", "", "2026-10-01T18:00:00+09:00", "2026-10-01T09:00:00Z"},
		{"Asia/Tokyo", "", "1790848800", "2026-10-01T10:00:00Z"},
		{"Asia/Tokyo", "timestamp_zone: UTC", "2026-10-01 18:00:00", "2026-10-01T18:00:00Z"},
		{"Asia/Tokyo", "timestamp_zone: Asia/Tokyo", "2026-10-01 18:00:00", "2026-10-01T09:00:00Z"},
		{"Etc/UTC", "", "2026-10-01 18:00:00", "2026-10-01T18:00:00Z"},
	} {
		text := "timezone: " + tc.timezone + "\nsources: {s: {columns: [{name: t, type: TIMESTAMP}], " + tc.settings + "}}"
		cfg, err := config.Parse("freshet.yaml", []byte(text), config.Options{Sandbox: true})
		if err != nil {
			t.Fatal(err)
		}
		if got := screenText(t, cfg.Sources["s"], `{"t":"`+tc.text+`"}`); tc.want == "" {
			expectReason(t, got, "set timestamp_zone")
		} else {
			expectRows(t, got, `{"t":"`+tc.want+`"}`)
		}
	}
}

func TestAValueIsNotItsHeader(t *testing.T) {
	const word = "format: csv, columns: [{name: word, type: STRING}]"
	expectRows(t, screenText(t, source(t, word), "word\nWord\n"), `{"word":"Word"}`)
	expectRows(t, screenText(t, source(t, word+", header: false"), "a\nWord\n"), `{"word":"a"}`, `{"word":"Word"}`)
	expectReason(t, screenText(t, source(t, word), "word\nword\n"), "repeats the header")
	expectReason(t, screenText(t, source(t, word+", header: false"), "Word\na\n"), "is a header")
}

func TestAFileOfOneEmptyRecordIsRefused(t *testing.T) {
	s := source(t, "columns: [{name: id, type: INT64}]")
	expectRefusal(t, screenText(t, s, "{}"), "its only record has no field")
	expectRows(t, screenText(t, s, `{"id":null}`), "{}")
	expectRows(t, screenText(t, s, `{"id":1}`+"\n{}"), `{"id":1}`, "{}")
}
