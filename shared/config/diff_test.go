package config

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-data/freshet/shared/schema"
)

// sourceOf reads the inside of a flow mapping. A leading "Tokyo " puts the pipeline in that time zone.
func sourceOf(t *testing.T, settings string) *Source {
	t.Helper()
	text := "sources: {s: {" + strings.TrimPrefix(settings, "Tokyo ") + "}}"
	if strings.HasPrefix(settings, "Tokyo ") {
		text += "\ntimezone: Asia/Tokyo"
	}
	cfg, err := parse(text, true)
	if err != nil {
		t.Fatal(err)
	}
	return cfg.Sources["s"]
}

// stored passes a basis through JSON, as the ledger does.
func stored(t *testing.T, b Basis) (read Basis) {
	t.Helper()
	data, err := json.Marshal(b)
	if err == nil {
		err = json.Unmarshal(data, &read)
	}
	if err != nil {
		t.Fatal(err)
	}
	return read
}

func stoppers(changes Changes) string {
	var settings []string
	for _, c := range changes {
		if c.Stopper != "" {
			settings = append(settings, c.Stopper)
		}
	}
	return strings.Join(settings, " ")
}

// The sources of the tests below. Each step of a case takes the place of the question mark.
const (
	textKey    = "key: k, columns: [{name: k, type: STRING}, {name: v, type: TIMESTAMP}], ?"
	numberKey  = "key: k, columns: [{name: k, type: INT64}, {name: v, type: STRING}], ?"
	timeKey    = "key: k, columns: [{name: k, type: TIMESTAMP}], ?"
	dayKey     = "key: k, columns: [{name: k, type: DATE}], ?"
	textRank   = "key: id, order_by: k, columns: [{name: id, type: INT64}, {name: k, type: STRING}], ?"
	keyFrom    = "key: k, columns: [{name: k, type: INT64, ?}]"
	withRecord = "key: k, columns: [{name: r, type: RECORD, fields: [{name: n, type: INT64}, {name: s, type: STRING}]}, {name: k, type: INT64, expr: "
)

func TestWhichChangesStopASource(t *testing.T) {
	for _, tc := range []struct {
		source string
		// steps are separated by arrows. Only the last may stop the source.
		steps, stops string
	}{
		{textKey, " → trim: true", ""},
		{textKey, " → trim: false", ""},
		{textKey, "trim: false → trim: true", "trim"},
		{textKey, "trim: true →  → trim: true", ""},
		{textKey, "trim: true →  → trim: false", "trim"},
		{textRank, " → trim: false", ""},
		{textRank, " → trim: true", "trim"},
		{numberKey, " → trim: true, encoding: Shift_JIS, date_format: YYYY-DD-MM, timestamp_zone: Asia/Tokyo", ""},
		{"key: k, path: '{k}/*', columns: [{name: k, type: STRING}, {name: v, type: INT64}], ?", "trim: false → trim: true, encoding: EUC-JP", ""},

		{timeKey, " → timestamp_zone: Asia/Tokyo", "timestamp_zone"},
		{timeKey, " → timestamp_zone: Etc/UTC", ""},
		{"Tokyo " + timeKey, " → timestamp_zone: Asia/Tokyo", ""},
		{"Tokyo " + timeKey, "timestamp_zone: UTC →  → timestamp_zone: Asia/Tokyo", "timestamp_zone"},
		{textKey, " → timestamp_zone: Asia/Tokyo", ""},
		{textKey, "partition_by: v → partition_by: v, timestamp_zone: Asia/Tokyo", "timestamp_zone"},
		{"partition_by: k, columns: [{name: k, type: TIMESTAMP}], ?", " → timestamp_zone: Asia/Tokyo", "timestamp_zone"},

		{dayKey, " → date_format: DD/MM/YYYY", ""},
		{dayKey, " → date_format: YYYYMMDD", ""},
		{dayKey, " → date_format: YYYY-DD-MM", "date_format"},
		{dayKey, " → date_format: DDMMYYYY", "date_format"},
		{dayKey, "date_format: DD/MM/YYYY → date_format: D/M/YYYY → date_format: DD.MM.YY", ""},
		{dayKey, "date_format: DD/MM/YYYY → date_format: MM/DD/YYYY", "date_format"},
		{dayKey, "date_format: DD/MM/YYYY →  → date_format: MM/DD/YYYY", "date_format"},

		{numberKey, " → decimal_separator: ','", ""},
		{numberKey, "decimal_separator: '.' → decimal_separator: ','", "decimal_separator"},
		{"key: k, columns: [{name: k, type: NUMERIC}], ?", " → decimal_separator: '.'", ""},
		{"key: k, columns: [{name: k, type: NUMERIC}], ?", " → decimal_separator: ','", "decimal_separator"},

		{textKey, " → null_markers: NA → ", ""},
		{textKey, " → null_keys: match", ""},
		{textKey, " → null_markers: NA → null_markers: NA, null_keys: match", "null_markers"},
		{textRank, " → null_markers: NA", "null_markers"},
		{textRank, "null_markers: [a, b] → null_markers: [b, a]", ""},
		{textRank, `format: csv → format: csv, null_markers: '"N'`, ""},
		{"null_keys: match, " + numberKey, " → null_markers: NA", ""},
		{"null_keys: match, " + numberKey, " → null_markers: '-1'", "null_markers"},
		{"partition_by: k, columns: [{name: k, type: DATE}], ?", " → null_markers: [NA, 0000-00-00, '00000000']", ""},
		{"partition_by: k, columns: [{name: k, type: DATE}], ?", " → null_markers: 9999-12-31", "null_markers"},

		{keyFrom, " → from: [K, id] → from: [K, id, $.a.id] → from: $.K", ""},
		{keyFrom, " → from: [id, k]", "from"},
		{keyFrom, "from: [a, b] → from: a → from: [a, c]", "from"},
		{"null_keys: match, " + keyFrom, "from: a → from: [a, b]", "from"},
		{"key: k, columns: [{name: k, type: DATE, ?}]", " → unit: days", ""},
		{"key: k, columns: [{name: k, type: TIME, ?}]", "unit: s → unit: ms", "unit"},
		{"key: k, columns: [{name: k, type: TIMESTAMP, ?}]", " → unit: ms", "unit"},

		{textKey, " → encoding: Shift_JIS", "encoding"},
		{textKey, " → encoding: UTF-8 → encoding: UTF-16LE", ""},
		{textKey, " → format: json → format: csv → format: csv, delimiter: ';', skip_lines: 2, skip_last_lines: 1, jagged_rows: true → format: parquet", ""},
		{textKey, "records: $.a → records: $.b", "records"},
		{"format: csv, " + textKey, " → quotes: false, escape: backslash", "escape quotes"},
		{"format: csv, " + numberKey, " → quotes: false, escape: backslash", ""},
		{"format: csv, " + numberKey, " → header: false", "header"},
		{"format: csv, header: false, " + numberKey, " → delimiter: ';'", "delimiter"},
		{"format: csv, header: false, key: a, columns: [?]", "{name: a, type: INT64}, {name: b, type: INT64} → {name: b, type: INT64}, {name: a, type: INT64}", "header"},

		{"key: k, columns: [{name: a, type: STRING}, {name: b, type: STRING, expr: a}, {name: k, type: INT64, expr: LENGTH(b)}], ?", " → trim: true", "trim"},
		{"key: k, columns: [{name: a, type: ?, store: false}, {name: k, type: STRING, expr: a}]", "INT64 → NUMERIC → STRING", "type"},
		{"key: k, columns: [{name: b, type: INT64}, {name: a, type: INT64, store: false, ?}, {name: k, type: INT64, expr: a}]", " → expr: b", "expr"},
		{"delete_when: v = 'd', " + numberKey, " → trim: true", "trim"},
		{"where: v != 'x', " + numberKey, " → trim: true", "trim"},
		{`where: "CAST(k AS STRING) != '''it's v''' -- v", ` + numberKey, " → trim: true", ""},
		{withRecord + "r.n}], ?", " → trim: true", ""},
		{withRecord + "LENGTH(R.s)}], ?", " → trim: true", "trim"},
		{withRecord + "LENGTH(TO_JSON_STRING(r))}], ?", " → trim: true", "trim"},

		{numberKey, `where: "k > 1 AND v = 'a'" → where: "K>1 /* why */ and v='a'"`, ""},
		{numberKey, `where: "v = 'a b'" → where: "v = 'a  b'"`, "where"},
		{numberKey, `delete_when: "v = 'd'" → delete_when: "v = 'D'"`, "delete_when"},
		{"columns: [{name: a, type: STRING}, {name: b, type: STRING, expr: ?}]", `"CONCAT(a, ' ')" → "concat( a,' ' )" → "CONCAT(a, '  ')"`, "expr"},
		{"columns: [{name: a, type: STRING}, ?]", " → {name: b, type: STRING, expr: a}", ""},
		{"columns: [{name: a, type: INT64}, {name: B, type: INT64}], ?", "key: [a, b] → key: [B, A]", ""},
		{"key: a, columns: [{name: a, type: INT64}, {name: b, type: INT64}], ?", "order_by: [a, b] → order_by: [b, a]", "order_by"},
		{numberKey, " → layout: flat", "layout"},
		{numberKey, " → path: 'day={dt}/*'", "path"},
	} {
		var basis Basis
		var before *Source
		steps := strings.Split(tc.steps, " → ")
		for i, step := range steps {
			after, want := sourceOf(t, strings.Replace(tc.source, "?", step, 1)), ""
			if i == len(steps)-1 {
				want = tc.stops
			}
			if i == 0 {
				basis, before = stored(t, after.Basis()), after
				continue
			}
			if got := stoppers(basis.Diff(before.LakeColumns(nil).Paths(), after)); got != want {
				t.Errorf("%s\n%s: step %d stops for %q, want %q", tc.source, tc.steps, i, got, want)
			}
			if got := stoppers(Diff(before, after)); i == 1 && got != want {
				t.Errorf("%s\n%s: the two configurations differ in %q, want %q", tc.source, tc.steps, got, want)
			}
			basis, before = stored(t, basis.Next(after)), after
			if again := basis.Next(after); !again.Equal(basis) || len(basis.Diff(nil, after)) > 0 {
				t.Errorf("%s\n%s: after step %d the basis does not settle: %+v, then %+v", tc.source, tc.steps, i, basis, again)
			}
		}
	}
}

func TestWhatADiffSays(t *testing.T) {
	for _, tc := range []struct {
		before, after string
		want          Changes
	}{
		{"", "description: new, fresh_within: 1h", nil},
		{"", "timestamp_zone: Asia/Tokyo", Changes{
			{"timestamp_zone", "timestamp_zone changed from UTC to Asia/Tokyo for the column k, which key depends on"},
			{"", "screen pending files again; rows that are merged stay as they are until a reload or a rebuild"},
		}},
		{"", "table: lake.other", Changes{{"table", "the lake table changed from lake.s to lake.other"}}},
		{"", "exclude: '*.tmp'", Changes{{"", "merge the files that it now takes, old ones too"}}},
		{"", "history: true, track: k", Changes{{"", "create its history, and read every landed file again to fill it"}}},
		{"history: true", "", Changes{{"", "stop keeping its history; that table stays as it is"}}},
		{"history: true", "history: true, track: k", Changes{{"", "work its history out again"}}},
	} {
		got := Diff(sourceOf(t, strings.Replace(timeKey, "?", tc.before, 1)), sourceOf(t, strings.Replace(timeKey, "?", tc.after, 1)))
		if !slices.Equal(got, tc.want) {
			t.Errorf("from %q to %q:\n got %v\nwant %v", tc.before, tc.after, got, tc.want)
		}
	}
}

func TestABasisOfVersion1(t *testing.T) {
	const (
		keyed    = `{"shape": {"mode": "merge", "key": ["k"], "partition_grain": "day"}, "layout": "hive"}`
		computed = `{"shape": {"mode": "append", "partition_grain": "day"}, "layout": "hive", "exprs": {"b": "CONCAT(a, -- why ' ')"}}`
		withExpr = "columns: [{name: a, type: STRING}, {name: b, type: STRING, expr: ?}]"
	)
	for _, tc := range []struct{ document, source, atUpgrade, later, stops string }{
		{keyed, textKey, "", "trim: true", "trim"},
		{keyed, textKey, "", "trim: false, null_keys: match", ""},
		{keyed, textKey, "trim: true", "trim: true", ""},
		{keyed, textKey, "null_markers: NA", "", "null_markers"},
		{keyed, "Tokyo " + timeKey, "", "timestamp_zone: Asia/Tokyo", "timestamp_zone"},
		{keyed, "Tokyo " + timeKey, "", "timestamp_zone: UTC", ""},
		{keyed, dayKey, "", "date_format: DD/MM/YYYY", ""},
		{computed, withExpr, `"CONCAT(a, -- why\n '  ')"`, `"CONCAT(a, '  ')"`, ""},
		{computed, withExpr, `"CONCAT(a, -- why\n '  ')"`, `"CONCAT(a, -- why\n ' ')"`, "expr"},
	} {
		var basis Basis
		if err := json.Unmarshal([]byte(tc.document), &basis); err != nil {
			t.Fatal(err)
		}
		upgraded, later := sourceOf(t, strings.Replace(tc.source, "?", tc.atUpgrade, 1)), sourceOf(t, strings.Replace(tc.source, "?", tc.later, 1))
		if changes := stored(t, basis).Diff(nil, upgraded); len(changes) > 0 || basis.Next(upgraded).Equal(basis) {
			t.Errorf("%+v: the upgrade stops it for %v, or records nothing", tc, changes)
		}
		if got := stoppers(stored(t, basis.Next(upgraded)).Diff(nil, later)); got != tc.stops {
			t.Errorf("%+v: it stops for %q", tc, got)
		}
	}
	old := Basis{Shape: Shape{Mode: Append, PartitionGrain: Daily}, Layout: Hive, Exprs: map[string]string{"b": "UPPER(a)"}}
	if got := stoppers(old.Diff(nil, sourceOf(t, strings.Replace(withExpr, "?", "LOWER(a)", 1)))); got != "expr" {
		t.Errorf("an expr that is edited at the upgrade stops it for %q", got)
	}
}

func TestEachValueRuleIsOfATaggedSetting(t *testing.T) {
	tagged := slices.Concat(settingsWith(changesValues, new(Source)), settingsWith(changesValues, new(schema.Field)))
	for key := range valueRules {
		if !slices.ContainsFunc(tagged, func(s setting) bool { return s.key == key }) {
			t.Errorf("%s has a rule, and no `value` in its change tag", key)
		}
	}
}

func TestASettingWithoutARuleStopsAtAnyChange(t *testing.T) {
	rule := valueRules["trim"]
	delete(valueRules, "trim")
	defer func() { valueRules["trim"] = rule }()
	if got := stoppers(Diff(sourceOf(t, strings.TrimSuffix(numberKey, "?")), sourceOf(t, strings.Replace(numberKey, "?", "trim: true", 1)))); got != "trim" {
		t.Errorf("it stops for %q", got)
	}
}

func TestAMirrorSaysWhatOtherFilesDoToIt(t *testing.T) {
	const mirror, merges = "mode: mirror, columns: [{name: a, type: STRING}]", "merge the files that it now takes, old ones too"
	for setting, want := range map[string]string{
		"exclude: '*.tmp'": merges + ", and delete the rows of those that it now excludes",
		"match: '*.json'":  merges + "; it stops until it is rebuilt if the new match leaves out a merged file that is still in the bucket",
	} {
		if got := Diff(sourceOf(t, mirror), sourceOf(t, mirror+", "+setting)); len(got) != 1 || got[0].Description != want {
			t.Errorf("%s: got %v, want %q", setting, got, want)
		}
	}
}
