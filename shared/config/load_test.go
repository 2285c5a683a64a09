package config

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/civil"
)

func parse(text string, sandbox bool) (*Config, error) {
	variables := map[string]string{"PROJECT_ID": "acme", "TRICKY": "a\nb: [c"}
	return Parse("freshet.yaml", []byte(text), Options{Getenv: func(name string) string { return variables[name] }, Sandbox: sandbox})
}

func TestEveryProblemIsReportedWithItsLineAndFix(t *testing.T) {
	_, err := parse(`timeouts: {function: 20m}
timezone: Mars/Olympus
sources:
  weather:
    prefx: raw/
    format: cvs
    fresh_within: 26
    columns:
      - {name: dt, type: DATE}
      - {name: lat, type: FLOAT}
      - {name: city, type: STRNG}
      - {name: _file_name, type: STRING}
    key: [lat, citty]
    partition_by: lat
  sales:
    table: lake.weather
    mode: mirror
    key: id
    columns: [{name: id, type: INT64}]
    where: id > ${LIMIT}
backups:
  copy: {from: lake, to: {dataset: lake_backup}, every: 6h}
  once: {from: lake, to: {dataset: once}, every: 24h, overwrite: null}
`, true)
	problems, _ := errors.AsType[Problems](err)
	want := []struct {
		line int
		text string
	}{
		{1, "does not nest"}, {2, "IANA name"}, {4, "already used by sources.sales.table"}, {5, `did you mean "prefix"`}, {6, `did you mean "csv"`}, {7, "a number and a unit"},
		{9, "dt comes from the dt= folder"}, {11, `did you mean "STRING"`}, {12, "reserved"}, {13, "cannot partition a window by"},
		{13, `did you mean "city"`}, {14, "choose a DATE"}, {17, "key and order_by would do nothing"}, {20, "LIMIT is not set"}, {22, "at least 12h"},
		{23, "write `overwrite: true` to keep the copy current"},
	}
	if len(problems) != len(want) {
		t.Fatalf("got %d problems, want %d:\n%v", len(problems), len(want), err)
	}
	for i, p := range problems {
		if p.Line != want[i].line || !strings.Contains(p.Message, want[i].text) {
			t.Errorf("got %s, want line %d with %q", p, want[i].line, want[i].text)
		}
	}
}

func TestWarningsAndWhatEachKeyKeeps(t *testing.T) {
	const columns = "columns: [{name: day, type: DATE}, {name: id, type: INT64}, {name: fetched_at, type: TIMESTAMP}]"
	for _, tc := range []struct{ settings, warning, keeps string }{
		{"key: [day, id], order_by: [dt, fetched_at], partition_by: day", "", "one row per (day, id), with no earlier versions; the greatest dt, then fetched_at wins"},
		{"key: [day, id, dt]", "", "one row per (day, id) for each fetch day"},
		{"key: [id, fetched_at]", "every rerun adds rows", "one row per (id, fetched_at)"},
		{"key: [id], layout: flat", "a backfill of old files would overwrite", "the latest upload wins"},
		{"key: [id], where: id > 0, delete_when: id = 0", "a delete that it keeps out deletes nothing", "the latest dt wins"},
		{"key: [id], partition_by: day", "every merge reads the keys of the whole table", "the latest dt wins"},
		{"where: day < dt", "", "every file's rows, once"},
	} {
		cfg, err := parse("sources: {s: {"+columns+", "+tc.settings+"}}", true)
		if err != nil {
			t.Fatal(err)
		}
		if got := cfg.Warnings.Error(); !strings.Contains(got, tc.warning) || (got == "") != (tc.warning == "") {
			t.Errorf("%s: warnings %q, want %q", tc.settings, got, tc.warning)
		}
		if got := cfg.Sources["s"].Keeps(); !strings.Contains(got, tc.keeps) {
			t.Errorf("%s: keeps %q, want %q", tc.settings, got, tc.keeps)
		}
	}
}

func TestSettingsThatWouldGiveAWrongTableAreRefused(t *testing.T) {
	for settings, want := range map[string]string{
		"where: day < CURRENT_DATE()":       "CURRENT_DATE can differ from one run to the next",
		"where: day < current_date":         "current_date can differ",
		"where: RAND () < 0.5":              "RAND can differ",
		`where: "note != 'CURRENT_DATE()'"`: "",
		"topic: clicks":                     "set key to the message's id, or write mode: append",
		"topic: clicks, mode: append":       "",
		"topic: clicks, key: note":          "",
		"null_keys: match":                  "there is no key",
	} {
		_, err := parse("sources: {s: {columns: [{name: day, type: DATE}, {name: note, type: STRING}], "+settings+"}}", true)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want %q", settings, err, want)
		}
	}
}

func TestVariables(t *testing.T) {
	const text = `project: ${PROJECT_ID}
bucket: ${BUCKET}
sources:
  s:
    description: Costs ${PRICE}
    null_markers: ["${TRICKY}", "$${KEPT}", NULL]
    columns: [{name: id, type: INT64}]`
	cfg, err := parse(text, true)
	if err != nil {
		t.Fatal(err)
	}
	s := cfg.Sources["s"]
	if cfg.Project != "acme" || cfg.Bucket != "landing" || s.Description != "Costs ${PRICE}" || strings.Join(s.NullMarkers, "|") != "a\nb: [c|${KEPT}|NULL" {
		t.Errorf("project %q, bucket %q, description %q, markers %q", cfg.Project, cfg.Bucket, s.Description, s.NullMarkers)
	}
	_, err = parse(text, false)
	for _, want := range []string{"BUCKET is not set", "work_bucket: Google Cloud needs this setting"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("for Google Cloud, got %v, want %q", err, want)
		}
	}
}

func TestAMartsColumnDescriptionHasNoVariables(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "m.sql"), []byte("SELECT 1 AS id"), 0o600); err != nil {
		t.Fatal(err)
	}
	const text = `marts: {m: {sql: "${FILE:-m}.sql", columns: {id: "in ${CURRENCY}"}}}`
	cfg, err := Parse(filepath.Join(dir, "freshet.yaml"), []byte(text), Options{Getenv: func(string) string { return "" }, Sandbox: true})
	if err != nil {
		t.Fatal(err)
	} else if got := cfg.Marts["m"].Columns["id"]; got != "in ${CURRENCY}" {
		t.Errorf("the description is %q", got)
	}
}

func TestMalformedYAML(t *testing.T) {
	for text, want := range map[string]string{
		"sources:\n  s:\n\tprefix: a": "freshet.yaml:3: not valid YAML",
		"sources:\n  s: {}\n  s: {}":  "already defined",
		"sources: [a]":                "expected `key: value` pairs",
		"sources: {s: {columns: &c [{name: a, type: RECORD, fields: *c}]}}": "refers to itself",
		"sources:\n  s:": "no column is declared",
	} {
		if _, err := parse(text, true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{"90s": 90 * time.Second, "26h": 26 * time.Hour, "7d": 168 * time.Hour, "1d2h": 26 * time.Hour, "10h30m": 630 * time.Minute} {
		var d, again Duration
		if err := errors.Join(d.UnmarshalText([]byte(text)), again.UnmarshalText([]byte(Duration(want).String()))); err != nil || d.Std() != want || again != d {
			t.Errorf("%s: got %s and %s, error %v", text, d, again, err)
		}
	}
}

func TestCalendar(t *testing.T) {
	saturday := civil.Date{Year: 2026, Month: time.January, Day: 31}
	for days, want := range map[DeliveryDay]bool{"weekdays": false, "sat": true, "31": true, "last": true, "1": false} {
		if got := (Calendar{days}).Has(saturday); got != want {
			t.Errorf("%s: got %v", days, got)
		}
	}
}
