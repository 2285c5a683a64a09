package screen

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-data/freshet/shared/config"
)

// cellsToRead are texts that some setting makes a value of, or another value, or NULL.
var cellsToRead = []string{
	"a", " a ", "NA", "é", `"a"`, `a\tb`, `\N`, "", "0", "-1", "7", "42.0", "1.000", "1,000", "1.5", "1,5", "1,234,567", "1 234", "1 234.000", "nan", "no",
	"2026-04-03", "2026/4/3", "03/04/2026", "03/04/05", "3 Apr 2026", "20120304", "03042026", "260403", "0000-00-00", "00000000", "9999-12-31",
	"2026-04-03 09:00:00", "2026-04-03T09:00:00Z", "09:00:00", "86400", "1790848800", "1790848800000",
}

// readCells gives the value of the column k for each text that loads. Each text has a file to itself.
func readCells(t *testing.T, s *config.Source) map[string]string {
	t.Helper()
	values := map[string]string{}
	for _, text := range cellsToRead {
		file := "id;k\n1;" + text
		if quoted, _ := json.Marshal(text); !s.Format.HasCells() {
			file = fmt.Sprintf(`{"id": 1, "k": %s}`, quoted)
		}
		for _, row := range screenText(t, s, file).rows {
			var read struct{ K json.RawMessage }
			if err := json.Unmarshal([]byte(row), &read); err != nil {
				t.Fatal(err)
			}
			values[text] = string(read.K)
		}
	}
	return values
}

// TestAChangeThatDoesNotStopASourceReadsNoLineDifferently holds config's rules against the screen, over every run of three settings.
func TestAChangeThatDoesNotStopASourceReadsNoLineDifferently(t *testing.T) {
	numbers, times := []string{"INT64", "NUMERIC"}, []string{"DATE", "DATETIME", "TIMESTAMP"}
	for _, group := range []struct{ types, settings []string }{
		{[]string{"STRING", "INT64"}, []string{"trim: true", "trim: false", "null_markers: NA", "encoding: latin1"}},
		{[]string{"STRING", "BYTES", "INT64"}, []string{"quotes: false", "escape: backslash", "trim: true", "null_markers: NA"}},
		{numbers, []string{"decimal_separator: '.'", "decimal_separator: ','", "null_markers: [NA, nan]", "null_markers: '-1'"}},
		{[]string{"BOOL", "TIME"}, []string{"null_markers: NA", "null_markers: 'no'", "null_markers: '0'"}},
		{times, []string{"date_format: DD/MM/YYYY", "date_format: M/D/YYYY", "date_format: YYYY-DD-MM", "date_format: DDMMYYYY", "date_format: YY/MM/DD"}},
		{times, []string{"null_markers: [NA, 0000-00-00]", "null_markers: '00000000'", "null_markers: 9999-12-31", "timestamp_zone: Asia/Tokyo"}},
		{append(times, "TIME"), []string{"unit: s", "unit: ms"}},
		{[]string{"DATE"}, []string{"unit: days", "date_format: YYMMDD", "date_format: YYYYMMDD"}},
	} {
		for _, typ := range group.types {
			for _, role := range []string{"key: k", "key: id, order_by: k", "format: csv, key: k", "format: csv, key: id, order_by: k"} {
				if strings.HasPrefix(group.settings[0], "quotes") && !strings.HasPrefix(role, "format: csv") {
					continue
				}
				var readings []cellReading
				for _, setting := range append([]string{""}, group.settings...) {
					ofColumn := ""
					if strings.HasPrefix(setting, "unit") {
						ofColumn, setting = setting, ""
					}
					s := source(t, fmt.Sprintf("%s, columns: [{name: id, type: INT64}, {name: k, type: %s, %s}], %s", role, typ, ofColumn, setting))
					readings = append(readings, cellReading{fmt.Sprintf("%s %s {%s}", role, typ, setting+ofColumn), s, readCells(t, s)})
				}
				checkReadingsAgree(t, readings)
			}
		}
	}
}

type cellReading struct {
	name   string
	source *config.Source
	values map[string]string
}

func checkReadingsAgree(t *testing.T, readings []cellReading) {
	t.Helper()
	if len(readings[0].values) == 0 {
		t.Errorf("%s loads nothing", readings[0].name)
	}
	for _, first := range readings {
		reported := map[string]bool{}
		for _, second := range readings {
			basis := first.source.Basis()
			if len(basis.Diff(nil, second.source)) > 0 {
				continue
			}
			basis = basis.Next(second.source)
			for _, third := range readings {
				if reported[third.name] || len(basis.Diff(nil, third.source)) > 0 {
					continue
				}
				for text, was := range first.values {
					if is, loads := third.values[text]; loads && is != was {
						reported[third.name] = true
						t.Errorf("%q was %s under %s, and is %s under %s, by way of %s", text, was, first.name, is, third.name, second.name)
					}
				}
			}
		}
	}
}
