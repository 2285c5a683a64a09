package screen

import (
	"regexp"
	"strings"
	"testing"
)

var (
	advisedSetting = regexp.MustCompile(`set ([a-z_]+: (?:"[^"]*"|\[.*?\]|\w+))`)
	advisedColumn  = regexp.MustCompile(`\{name: .*?type: \w+(?:, from: (?:"(?:\\.|[^"])*"|\w+))?\}`)
)

// Each file is screened, the advice in its message is pasted into the configuration, and the file must then load.
func TestFollowingAMessageLoadsTheFile(t *testing.T) {
	const columns = "columns: [{name: id, type: INT64}, {name: n, type: NUMERIC, often_absent: true}, {name: s, type: STRING, often_absent: true}"
	for _, tc := range []struct{ settings, content string }{
		{"format: ndjson", `[{"id":1}]`},
		{"format: ndjson", "{\n\"id\":1}"},
		{"format: ndjson", `{"id":1}{"id":2}`},
		{"format: ndjson", `{"id":1,"dt":"2020-01-01"}`},
		{"format: ndjson", `{"id":1,"n":"1,5"}`},
		{"format: ndjson", readFile(t, avroFiles[0])},
		{"format: avro", writeParquet(t, struct{ ID int64 }{1})},
		{"format: csv", "id,s\n1,\"a \\\"b\\\"\"\n"},
		{"format: csv", "id,s\n1,a\\,b\n"},
		{"format: csv", "id,s,n\n1,\"N,2\n"},
		{"format: csv", "id,s\n1,\"a\n2,b\n"},
		{"format: csv", "id,s\n1\n2,b\n"},
		{"format: csv", "id,s\n1,a\nTotal,\n"},
		{"format: csv", "id,s,s\n1,a,b\n"},
		{"format: csv", "id,Fee (%),s,S\n1,a,b,c\n"},
		{"format: csv", "1,2,a\n"},
		{"format: csv, skip_lines: 0", "Title\nid;s\n1;a\n"},
		{`format: csv, delimiter: ","`, "id\ts\n1\ta\n"},
		{`format: csv, delimiter: "|"`, "id||s\n1||a|b\n"},
		{"format: csv, quotes: false", "id,s\n1,\"a \\\"b\\\", c\"\n"},
	} {
		first := screenText(t, source(t, columns+"], "+tc.settings), tc.content)
		message := strings.Join(first.Reasons, " ")
		if first.err != nil {
			message = first.err.Error()
		}
		settings := map[string]string{}
		for _, setting := range strings.Split(tc.settings, ", ") {
			settings[strings.Split(setting, ":")[0]] = setting
		}
		for _, advised := range advisedSetting.FindAllStringSubmatch(message, -1) {
			settings[strings.Split(advised[1], ":")[0]] = advised[1]
		}
		followed := strings.Join(append([]string{columns}, advisedColumn.FindAllString(message, -1)...), ", ") + "]"
		for _, setting := range settings {
			followed += ", " + setting
		}
		if again := screenText(t, source(t, followed), tc.content); message == "" || again.err != nil || again.Rejected > 0 || again.Rows == 0 {
			t.Errorf("%q was told %q, and then gave error %v, reasons %q", tc.content, message, again.err, again.Reasons)
		}
	}
}
