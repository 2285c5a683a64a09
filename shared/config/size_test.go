package config

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func nestedAliases(levels int) string {
	text := "x-0: &a0 [{name: a, type: INT64}]\n"
	for level := 1; level <= levels; level++ {
		text += fmt.Sprintf("x-%d: &a%[1]d [", level)
		for i := range 9 {
			text += fmt.Sprintf("{name: f%d, type: RECORD, fields: *a%d}, ", i, level-1)
		}
		text += "]\n"
	}
	return text + fmt.Sprintf("sources: {s: {columns: *a%d}}", levels)
}

func TestAConfigurationPastALimitIsRefused(t *testing.T) {
	if _, err := parse(nestedAliases(3), true); err != nil {
		t.Errorf("aliases within the limits: %v", err)
	}
	for want, text := range map[string]string{
		"once its YAML aliases are expanded": nestedAliases(9),
		"BigQuery allows 10000":              nestedAliases(4),
		"larger than 4.0 MiB":                strings.Repeat("# a comment\n", 1<<19),
		"more than 500,000":                  "x-a: &a " + strings.Repeat("a", 1<<20) + "\nx-b: [" + strings.Repeat("*a, ", 100) + "]",
		"more than 5,000 keys":               "x-a: {" + strings.Repeat("a: 1, ", 5001) + "}",
	} {
		if _, err := parse(text, true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.200v, want %q", err, want)
		}
	}
}

// FuzzParse checks that any text gives a configuration or problems with their places, and never a panic.
func FuzzParse(f *testing.F) {
	f.Add(nestedAliases(2))
	f.Add(`project: ${PROJECT_ID}
timezone: Asia/Tokyo
schedules: {sweep: 5m}
max_bytes_billed: 1GiB
x-base: &base {format: csv, delimiter: ";", encoding: sjis, date_format: "%d/%m/%Y", null_markers: [NA]}
sources:
  s:
    <<: *base
    match: "*.{csv,gz}"
    columns: [{name: id, type: NUMERIC, precision: 5, scale: 2}, {name: at, type: DATE, unit: days, often_absent: true}]
    key: [id, at]
    partition_by: at
    delivers: [mon, last]
    checks: [{unique: id}, {accepted_values: {column: id, values: [1]}}]
declarations: {d: a.b}
backups: {b: {from: lake, to: {dataset: copy, time_travel: 2d}, every: 1d12h, overwrite: true}}
`)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "/") && strings.Count(text, "/") != strings.Count(text, "%d/%m/%Y")*2+strings.Count(text, "Asia/Tokyo") {
			t.Skip("it could name any file of this machine as a schema or a mart")
		}
		cfg, err := parse(text, true)
		if problems, ok := errors.AsType[Problems](err); ok {
			for _, p := range problems {
				if p.Line < 1 || p.Message == "" {
					t.Fatalf("a problem without its place or cause: %+v", p)
				}
			}
		}
		if err != nil {
			return
		}
		for _, s := range cfg.SourceList() {
			if !s.ReadsLike(s.Fingerprint()) || len(Diff(s, s)) > 0 || s.Keeps() == "" {
				t.Fatalf("source %s differs from itself", s.Name)
			}
		}
	})
}
