package config

import (
	"strings"
	"testing"
	"time"
)

func keeping(settings string) (*Source, error) {
	cfg, err := Parse("freshet.yaml", []byte("sources: {s: {prefix: raw/, columns: [{name: id, type: INT64}, {name: d, type: DATE, expr: dt}], "+settings+"}}"), Options{Sandbox: true})
	if err != nil {
		return nil, err
	}
	return cfg.Sources["s"], nil
}

// Google's example: under an expiry of 6 hours, a day's partition expires at 06:00 UTC on the next day.
func TestAPartitionExpiresWhenKeepHasPassedSinceItsEnd(t *testing.T) {
	for _, c := range [][3]string{
		{"day", "2026-10-11T23:59:59Z", "2026-10-06"}, {"day", "2026-10-12T00:00:00Z", "2026-10-07"}, {"day", "2026-10-12T08:00:00+09:00", "2026-10-06"},
		{"month", "2026-10-05T23:59:59Z", "2026-09-01"}, {"month", "2026-10-06T00:00:00Z", "2026-10-01"},
	} {
		source, err := keeping("keep: 5d, partition_by: dt, partition_grain: " + c[0])
		now, _ := time.Parse(time.RFC3339, c[1])
		if err != nil || source.Horizon(now).Rows.String() != c[2] {
			t.Errorf("%v: error %v, or another first day", c, err)
		}
	}
}

func TestKeepIsRefusedWhereRowsHaveNoAge(t *testing.T) {
	for settings, want := range map[string]string{
		"keep: 5d":                    "set partition_by",
		"keep: 36h, partition_by: dt": "whole number of days",
		"keep: 5d, partition_by: d":   "computed later",
		"keep: 5d, partition_by: dt, mode: latest, allow: [no_marker]":              "no age",
		"keep: 5d, partition_by: dt, key: [id], order_by: [d], delete_when: id < 0": "would then come back",
		"keep: 5d, key: [id], envelope: debezium":                                   "none may expire",
	} {
		if _, err := keeping(settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", settings, err, want)
		}
	}
}

func TestAChangeOfKeepSaysHowManyDaysGo(t *testing.T) {
	for _, c := range [][3]string{{"", "keep: 400d", "all but the last 400 days"}, {"keep: 400d", "keep: 30d", "drop 370 more days"}, {"keep: 30d", "keep: 40d", "keep 10 more days"}, {"keep: 30d", "", "for ever"}} {
		before, _ := keeping("partition_by: dt, " + c[0])
		after, _ := keeping("partition_by: dt, " + c[1])
		if changes := Diff(before, after); len(changes) != 1 || !strings.Contains(changes[0].Description, c[2]) {
			t.Errorf("%v: got %v", c, changes)
		}
	}
}
