package screen

import (
	"strings"
	"testing"
)

func TestAnErrorRecordLeavesOutIgnoredFields(t *testing.T) {
	const columns = `ignore_fields: [password, user.phone, "_meta*"], columns: [{name: n, type: INT64}, {name: _meta_id, type: STRING}`
	for _, tc := range []struct{ name, settings, content, want string }{
		{"top level", "]", `{"n":"x", "Password":"hunter2", "_meta_id":"a", "_meta_ip":"hunter2"}`, `{"n":"x","_meta_id":"a"}`},
		{"inside an undeclared field", "]", `{"user":[{"phone":"hunter2","id":1}],"n":"x"}`, `{"user":[{"id":1}],"n":"x"}`},
		{"inside the bad value", ", {name: user, type: STRING}]", `{"user":{"phone":"hunter2"}}`, `{"user":{}}`},
		{"inside a renamed record", ", {name: user, type: RECORD, from: $.after.u, fields: [{name: id, type: INT64}]}]",
			`{"after":{"u":{"id":"x","phone":"hunter2"}}}`, `{"after":{"u":{"id":"x"}}}`},
		{"none of them", "]", `{"n": "x"}`, `{"n": "x"}`},
		{"broken JSON", "]", `{"n":1}` + "\n" + `{"n":1,"password":hunter2}`, ""},
		{"a cell", "], format: csv", "n,password,_meta_id\nx,hunter2,\"a,\"\"b\"\"\"\n", `x,,"a,""b"""`},
		{"a cell in a dump", "], format: csv, escape: backslash", "n,password,_meta_id\nx,hunter2,a\\,\\n\n", `x,,a\,\n`},
		{"shifted cells", "], format: csv", "n,password\n1,2,hunter2\n", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got := screenText(t, source(t, columns+tc.settings), tc.content)
			if got.err != nil || len(got.rejects) != 1 {
				t.Fatalf("error %v, reasons %q", got.err, got.Reasons)
			}
			if record := got.rejects[0]; record.PayloadString != tc.want || string(record.PayloadBytes) != tc.want || strings.Contains(record.ErrorMessage, "hunter2") {
				t.Errorf("payload %q and message %s; want the payload %q", record.PayloadBytes, record.ErrorMessage, tc.want)
			}
		})
	}
}
