package screen

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestFromTakesTheFirstValueThatIsNotNull(t *testing.T) {
	s := source(t, `key: id, partition_by: at, ignore_fields: [source], columns: [{name: id, type: INT64, from: [$.after.id, $.before.id]},
		{name: name, type: STRING, from: $.after.name}, {name: at, type: TIMESTAMP, unit: ms, from: $.source.ts_ms}, {name: op, type: STRING}]`)
	got := screenText(t, s, `{"before":{"id":9},"after":{"id":1,"name":"a","email":"x"},"source":{"ts_ms":0,"db":"d"},"op":"u"}`+"\n"+
		`{"before":{"id":2},"after":null,"source":{"ts_ms":86400000},"op":"d"}`)
	expectRows(t, got, `{"op":"u","id":1,"name":"a","at":"1970-01-01T00:00:00Z"}`, `{"op":"d","id":2,"at":"1970-01-02T00:00:00Z"}`)
	if !cmp.Equal(got.Unknown, []string{"after.email"}) || got.Partitions.Len() != 2 || got.Partitions.Null {
		t.Errorf("unknown fields %q, partitions %v", got.Unknown, got.Partitions)
	}
	if got := screenText(t, s, `{"before":{"id":2},"after":null,"source":{"ts_ms":0},"op":"d"}`); len(got.Absent) > 0 {
		t.Errorf("under a null, %q count as absent", got.Absent)
	}
	expectRefusal(t, screenText(t, s, `{"after":{"ID":1},"op":"c"}`), "no record has the key field id")
}

func TestFieldsFindTheirColumns(t *testing.T) {
	for name, tc := range map[string]struct {
		columns, json, csv, want string
		unknown                  []string
	}{
		"as written": {`{name: a, type: INT64, from: "Order #"}, {name: b, type: INT64, from: x.y}`, `{"Order #":1,"x.y":2}`, "Order #,x.y\n1,2", `{"a":1,"b":2}`, nil},
		"a list":     {`{name: a, type: INT64, from: [new, old]}`, `{"old":1,"new":null}`, "old,new\n1,", `{"a":1}`, nil},
		"similar":    {`{name: timestamp, type: INT64}, {name: user_id, type: INT64}`, `{"@timestamp":1,"User-Id":2}`, "@timestamp,User-Id\n1,2", `{"timestamp":1,"user_id":2}`, nil},
		"exact wins": {`{name: a_b, type: INT64}`, `{"a-b":1,"a_b":2}`, "a-b,a_b\n1,2", `{"a_b":2}`, []string{"a-b"}},
		"two cases":  {`{name: id, type: INT64}, {name: big, type: INT64, from: ID}`, `{"id":1,"ID":2}`, "id,ID\n1,2", `{"id":1,"big":2}`, nil},
		"swapped":    {`{name: a, type: INT64, from: b}, {name: b, type: INT64, from: a}`, `{"b":1,"a":2}`, "b,a\n1,2", `{"a":1,"b":2}`, nil},
		"used twice": {`{name: a, type: INT64}, {name: b, type: STRING, from: a}`, `{"a":1}`, "a\n1", `{"a":1,"b":"1"}`, nil},
		"its own dt": {`{name: day, type: DATE, from: dt}`, `{"dt":"2020-01-01"}`, "dt\n2020-01-01", `{"day":"2020-01-01"}`, nil},
		"from macOS": {`{name: a, type: INT64}, {name: カゴ, type: INT64, often_absent: true}`, "{\"a\":1,\"カコ\u3099\":null}", "a,カコ\u3099\n1,", `{"a":1}`, nil},
	} {
		for format, content := range map[string]string{"ndjson": tc.json, "csv": tc.csv} {
			t.Run(name+"/"+format, func(t *testing.T) {
				got := screenText(t, source(t, fmt.Sprintf("format: %s, columns: [%s]", format, tc.columns)), content)
				expectRows(t, got, tc.want)
				if !cmp.Equal(got.Unknown, tc.unknown) {
					t.Errorf("unknown fields %q", got.Unknown)
				}
			})
		}
	}
}

func TestRepeatedHeaderNames(t *testing.T) {
	const content = "id,name,name,name\n1,a,b,c\n"
	s := source(t, "format: csv, ignore_fields: [name_2], columns: [{name: id, type: INT64}, {name: name, type: STRING}, {name: maker, type: STRING, from: name_3}]")
	expectRows(t, screenText(t, s, content), `{"id":1,"name":"a","maker":"c"}`)
}

func TestIgnoredFieldsAreNeitherReportedNorRejectedNorAdded(t *testing.T) {
	for _, policy := range []string{"ignore", "reject", "add"} {
		s := source(t, "ignore_fields: [Debug, _airbyte*, r.y], unknown_fields: "+policy+", columns: [{name: r, type: RECORD, fields: [{name: x, type: INT64}]}]")
		got := screenText(t, s, `{"r":{"x":1,"y":2},"debug":{"a":1},"_airbyte_id":3}`)
		expectRows(t, got, `{"r":{"x":1}}`)
		if len(got.Unknown)+len(got.Discovered) > 0 {
			t.Errorf("%s: unknown %q, discovered %v", policy, got.Unknown, got.Discovered)
		}
	}
}

func TestAKeyThatIsComputedNeedsItsInputs(t *testing.T) {
	const columns = `key: hash, columns: [{name: n, type: INT64}, {name: email, type: STRING}, {name: hash, type: BYTES, expr: SHA256(email)}]`
	expectRefusal(t, screenText(t, source(t, columns), `{"n":1}`), "email")
	expectRefusal(t, screenText(t, source(t, columns+", format: csv"), "n\n1"), "email")
}

func TestAPrivateSourceQuotesNothing(t *testing.T) {
	const secret = "424242"
	const columns = "columns: [{name: id, type: INT64}, {name: j, type: JSON}, {name: at, type: TIMESTAMP}, {name: l, type: INT64, mode: REPEATED}"
	for _, private := range []string{columns + "], keep_payloads: false", columns + ", {name: card, type: STRING, store: false}]"} {
		for _, content := range []string{
			`{"id":"x424242"}`, `{"id":x424242}`, `{"id":[424242]}`, `{"l":424242}`, `{"j":424242e999}`, `{"id":1,"dt":"424242"}`, `"424242"`,
			`{"at":1424242000}` + "\n" + `{"at":1424242000000}`,
		} {
			got := screenText(t, source(t, private), content)
			if told := fmt.Sprintf("%v %q %+v", got.err, got.Summary.Reasons, got.rejects); strings.Contains(told, secret) || got.err == nil && len(got.rejects[0].PayloadBytes) > 0 {
				t.Errorf("%s: %s", content, told)
			}
		}
	}
	for _, content := range []string{"424242,a\n", "424242\nid;full_name\n", "id,full_name\nx424242,a\n"} {
		got := screenText(t, source(t, people+`, format: csv, delimiter: ",", keep_payloads: false`), content)
		if told := fmt.Sprintf("%v %q %+v", got.err, got.Summary.Reasons, got.rejects); strings.Contains(told, secret) || got.Rows > 0 {
			t.Errorf("%q: %s", content, told)
		}
	}
}
