package config

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestASourceTakesTheDefaultsThatItDoesNotState(t *testing.T) {
	cfg, err := parse(`sources:
  plain:
  own: {delimiter: "|", null_markers: [NA], skip_lines: null}
  typed: {format: parquet, delimiter: null, skip_lines: }
defaults:
  format: csv
  delimiter: ";"
  skip_lines: 2
  null_markers: ["NULL", "-"]
  columns: [{name: id, type: INT64}]
`, true)
	if err != nil {
		t.Fatal(err)
	}
	plain, own, typed := cfg.Sources["plain"], cfg.Sources["own"], cfg.Sources["typed"]
	if plain.Delimiter != ";" || plain.SkipLines != 2 || !slices.Equal(plain.NullMarkers, []string{"NULL", "-"}) {
		t.Errorf("plain reads with %+v", plain.Reading)
	}
	if own.Format != CSV || own.Delimiter != "|" || own.Stated.SkipLines || !slices.Equal(own.NullMarkers, []string{"NA"}) {
		t.Errorf("own reads with %+v", own.Reading)
	}
	if typed.Format != Parquet || len(typed.Columns.Fields) != 1 {
		t.Errorf("typed is %+v", typed)
	}
	written, _ := parse(`sources: {plain: {format: csv, delimiter: ";", skip_lines: 2, null_markers: ["NULL", "-"], columns: [{name: id, type: INT64}]}}`, true)
	if written.Fingerprint(written.Sources["plain"]) != cfg.Fingerprint(plain) {
		t.Error("moving settings to defaults has changed the source")
	}
}

func TestAFaultOfADefaultIsReportedAtItsLine(t *testing.T) {
	_, err := parse(`defaults:
  columns: [{name: id, type: INT64}]
  fresh_withn: 26h
  delimiter: ";"
sources:
  a: {format: csv}
  b: {format: avro}
`, true)
	problems, _ := errors.AsType[Problems](err)
	if len(problems) != 2 || problems[0].Key != "defaults.fresh_withn" || problems[1].Line != 4 ||
		!strings.Contains(problems[1].Message, "it comes from defaults; `delimiter: null` in the source turns it off") {
		t.Errorf("got %v", err)
	}
}
