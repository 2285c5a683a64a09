package config

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-data/freshet/shared/schema"
)

func sourceWith(t *testing.T, settings, column string) *Source {
	t.Helper()
	cfg, err := parse("sources: {s: {"+settings+", columns: [{name: id, type: INT64}, {name: at, type: TIMESTAMP, "+column+"}]}}", true)
	if err != nil {
		t.Fatal(err)
	}
	return cfg.Sources["s"]
}

func TestWhatAChangeDoesToPendingCopies(t *testing.T) {
	before := sourceWith(t, "key: id", "").Fingerprint()
	for _, tc := range []struct {
		settings, column  string
		screens, sameRows bool
	}{
		{"key: id, fresh_within: 2h, description: a", "description: b", false, true},
		{"key: id, order_by: at", "", true, true},
		{"key: id, where: id > 0", "", true, true},
		{"key: id, null_keys: match", "", true, true},
		{"key: [id, at]", "", true, false},
		{"key: id", "unit: ms", true, false},
		{"key: id, null_markers: NA", "", true, false},
		{"key: id, layout: flat", "", true, false},
		{"key: id, event_time: at", "", true, true},
		{"key: id, max_added_fields: 5", "", true, true},
		{"key: id", "often_absent: true", true, true},
	} {
		after := sourceWith(t, tc.settings, tc.column)
		if screens, sameRows := after.Fingerprint() != before, after.ReadsLike(before); screens != tc.screens || sameRows != tc.sameRows {
			t.Errorf("%+v: screens again %v, same rows %v", tc, screens, sameRows)
		}
	}
}

func TestACopyFromTheFirstReleaseIsScreenedAgainIfItCanBe(t *testing.T) {
	const written = "e126b0d75dba7725" // By the first release, in a pending marker of this source.
	if s := sourceWith(t, "key: id", ""); s.Fingerprint() == written || !s.ReadsLike(written) {
		t.Errorf("fingerprint %s, reads alike %v", s.Fingerprint(), s.ReadsLike(written))
	}
}

func TestASettingMustDeclareItsConsequence(t *testing.T) {
	settingsWith(needsScreen, new(schema.Field))
	// Only these are stored with a table, and so can be compared with it.
	stored := []string{"layout", "path"}
	for key := range keysOf(reflect.TypeFor[Shape]()) {
		stored = append(stored, key)
	}
	for _, s := range settingsWith(needsRebuild, new(Source)) {
		if !slices.Contains(stored, s.key) {
			t.Errorf("%s needs a rebuild, so it belongs in Shape", s.key)
		}
	}

	defer func() {
		if message, _ := recover().(string); !strings.Contains(message, "Forgotten") {
			t.Errorf("a setting without the tag gave %q", message)
		}
	}()
	changeTagsOf(reflect.StructField{Name: "Forgotten", Tag: `json:"forgotten"`})
}
