package screen

import (
	"strings"
	"testing"
)

// Each case is a column, a value as NDJSON holds it, and its canonical JSON or, after "!", part of the reason it is rejected.
func TestSpellings(t *testing.T) {
	for _, tc := range []struct{ column, settings, value, want string }{
		{"INT64", "", `9007199254740993`, `"9007199254740993"`},
		{"INT64", "", `"-9223372036854775808"`, `"-9223372036854775808"`},
		{"INT64", "", `9223372036854775808`, "!does not fit INT64"},
		{"INT64", "", `" +007 "`, `7`},
		{"INT64", "", `5.0`, `5`},
		{"INT64", "", `1e3`, `1000`},
		{"INT64", "", `1.5`, "!not a whole number"},
		{"INT64", "", `"1.23457E+15"`, "!may have lost digits"},
		{"INT64", "", `"1,234,567"`, `1234567`},
		{"INT64", "", `"1,234"`, "!decimal_separator"},
		{"INT64", "", `"1.000"`, "!decimal_separator"},
		{"INT64", `decimal_separator: ","`, `"1.000"`, `1000`},
		{"INT64", `decimal_separator: "."`, `"1,234"`, `1234`},
		{"INT64", "", `"0x1F"`, "!not a number"},
		{"INT64", "", `true`, "!not a number"},
		{"INT64", "", `""`, "!null_markers"},
		{"INT64", "null_markers: [NA]", `"NA"`, ``},
		{"FLOAT64", "", `0.30000000000000004`, `0.30000000000000004`},
		{"FLOAT64", "", `".5"`, `0.5`},
		{"FLOAT64", "", `"1,234.5"`, `1234.5`},
		{"FLOAT64", "", `"12,5"`, "!decimal comma"},
		{"FLOAT64", `decimal_separator: ","`, `"1.234,5"`, `1234.5`},
		{"FLOAT64", `decimal_separator: ","`, `"12.5"`, "!not a number"},
		{"FLOAT64", `decimal_separator: ","`, `12.5`, `12.5`},
		{"FLOAT64", "", `NaN`, `"NaN"`},
		{"FLOAT64", "", `"-inf"`, `"-Infinity"`},
		{"FLOAT64", "", `1e999`, "!outside the range"},
		{"FLOAT64", "", `1e-999`, "!outside the range"},
		{"FLOAT64", "", `9007199254740993`, "!would lose digits"},
		{"FLOAT64", "", `"$5"`, "!not a number"},
		{"NUMERIC", "", `"9.9999999999999999999999999999999999999E+28"`, `"99999999999999999999999999999.999999999"`},
		{"NUMERIC", "", `1e29`, "!too large"},
		{"NUMERIC", "", `1.5000000000000`, `"1.5"`},
		{"NUMERIC", "", `0.0000000001`, "!more than the 9 decimals"},
		{"NUMERIC, precision: 4, scale: 2", "", `100`, "!too large for NUMERIC(4, 2)"},
		{"BIGNUMERIC", "", `-1e-38`, `"-0.00000000000000000000000000000000000001"`},
		{"BIGNUMERIC", "", `6e38`, "!too large"},
		{"BOOL", "", `"Yes"`, `true`},
		{"BOOL", "", `0`, `false`},
		{"BOOL", "", `2`, "!not a BOOL"},
		{"STRING", "", `123456789012345678901.0`, `"123456789012345678901.0"`},
		{"STRING", "", `" a\tb "`, `" a\tb "`},
		{"STRING, maxLength: 2", "", `"壱弐参"`, "!longer than STRING(2)"},
		{"BYTES", "", `"DQo=\n"`, `"DQo="`},
		{"BYTES", "", `"not base64!"`, "!not base64"},
		{"DATE", "", `"2026/4/3"`, `"2026-04-03"`},
		{"DATE", "", `20260403`, `"2026-04-03"`},
		{"DATE", "", `"2026年4月3日"`, `"2026-04-03"`},
		{"DATE", "", `"April 3, 2026"`, `"2026-04-03"`},
		{"DATE", "", `"2026-04-03 00:00:00"`, `"2026-04-03"`},
		{"DATE", "", `"2026-04-03 10:00:00"`, "!would lose"},
		{"DATE", "", `"2026-02-29"`, "!not a DATE"},
		{"DATE", "", `"0000-01-01"`, "!not a DATE"},
		{"DATE", "", `"03/04/2026"`, "!DD/MM/YYYY or MM/DD/YYYY"},
		{"DATE", "", `"03042026"`, "!not a DATE"},
		{"DATE", "date_format: DD/MM/YYYY", `"03/04/2026"`, `"2026-04-03"`},
		{"DATE", `date_format: "%m/%d/%Y"`, `"03/04/2026"`, `"2026-03-04"`},
		{"DATE", "date_format: YYYY-DD-MM", `"2026-03-04"`, `"2026-04-03"`},
		{"TIME", "", `"1:02 pm"`, `"13:02:00"`},
		{"TIME", "", `"12:00:00.07616 AM"`, `"00:00:00.07616"`},
		{"TIME", "", `"24:00:00"`, "!not a TIME"},
		{"DATETIME", "", `"2026-04-03T01:02:03"`, `"2026-04-03 01:02:03"`},
		{"DATETIME", "", `"2026-04-03T01:02:03Z"`, "!has a time zone"},
		{"TIMESTAMP", "", `"2026-04-03 01:02:03"`, `"2026-04-03T01:02:03Z"`},
		{"TIMESTAMP", "", `"2026-04-03T01:02:03.123456789Z"`, `"2026-04-03T01:02:03.123456Z"`},
		{"TIMESTAMP", "", `"2026-04-03 09:00 +0900"`, `"2026-04-03T00:00:00Z"`},
		{"TIMESTAMP", "", `"2026-04-03 09:00:00 Asia/Tokyo"`, `"2026-04-03T00:00:00Z"`},
		{"TIMESTAMP", "", `"Fri, 03 Apr 2026 09:00:00 GMT"`, `"2026-04-03T09:00:00Z"`},
		{"TIMESTAMP", "", `"2026-04-03 09:00:00 CST"`, "!not a TIMESTAMP"},
		{"TIMESTAMP", "timestamp_zone: Asia/Tokyo", `"2026-04-03 09:00:00"`, `"2026-04-03T00:00:00Z"`},
		{"TIMESTAMP", "timestamp_zone: America/New_York", `"2026-03-08 02:30:00"`, "!change of clocks"},
		{"TIMESTAMP", "timestamp_zone: America/New_York", `"2026-11-01 01:30:00"`, "!change of clocks"},
		{"TIMESTAMP", "date_format: DD.MM.YYYY", `"03.04.2026 09:00"`, `"2026-04-03T09:00:00Z"`},
		{"TIMESTAMP", "", `1000000000.25`, `"2001-09-09T01:46:40.25Z"`},
		{"TIMESTAMP", "", `1000000000250`, `"2001-09-09T01:46:40.25Z"`},
		{"TIMESTAMP", "", `202604030900`, "!not a TIMESTAMP"},
		{"TIMESTAMP", "", `"0001-01-01T00:00:00+09:00"`, "!outside the years"},
		{"INTERVAL", "", `"P7Y11M9DT4H15M37.123456S"`, `"7-11 9 4:15:37.123456"`},
		{"INTERVAL", "", `"-1-2 -3 -0:0:10"`, `"-1-2 -3 -0:0:10"`},
		{"INTERVAL", "", `"P10001Y"`, "!10,000 years"},
		{"GEOGRAPHY", "", `"POINT(139.7 35.7)"`, `"POINT(139.7 35.7)"`},
		{"GEOGRAPHY", "", `"POINT(35.7 139.7)"`, "!longitude first"},
		{"JSON", "", `{"a": [1.10, 12345678901234567890]}`, `{"a":[1.10,12345678901234567890]}`},
		{"JSON", "", `{"a":1,"a":2}`, "!distinct keys"},
		{"RANGE, rangeElementType: {type: DATE}", "", `"[2020-01-01, UNBOUNDED)"`, `{"start":"2020-01-01"}`},
		{"RANGE, rangeElementType: {type: DATE}", "", `{"start":"2020-02-01","end":"2020-01-01"}`, "!does not start before"},
	} {
		got := screenText(t, source(t, "columns: [{name: v, type: "+tc.column+"}], "+tc.settings), `{"v":`+tc.value+`}`)
		outcome := strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(strings.Join(got.rows, ""), "{"), `"v":`), "}")
		matches := outcome == tc.want && got.Rows == 1
		if reason, rejected := strings.CutPrefix(tc.want, "!"); rejected {
			matches = got.Rejected == 1 && strings.Contains(got.Reasons[0], reason)
		}
		if !matches {
			t.Errorf("%s %s {%s}: got %s %q, want %s", tc.column, tc.value, tc.settings, outcome, got.Reasons, tc.want)
		}
	}
}
