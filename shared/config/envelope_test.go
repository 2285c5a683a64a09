package config

import (
	"strings"
	"testing"
)

func TestWhatAChangeFeedOrASnapshotCannotHave(t *testing.T) {
	const columns = "columns: [{name: id, type: INT64}, {name: region, type: STRING}]"
	for settings, want := range map[string]string{
		"envelope: debezium":                                       "set key to the table's primary key",
		"envelope: maxwell, key: id":                               "is not a choice",
		"envelope: {table: t}, key: id":                            "add kind",
		"envelope: {kind: dms, table: t}, key: id":                 "put that folder in prefix",
		"envelope: canal, format: csv, key: id":                    "write format: ndjson",
		"envelope: canal, key: id, order_by: region":               "remove order_by",
		"envelope: canal, key: id, delete_when: id = 0":            "remove delete_when",
		"envelope: canal, key: [id, dt]":                           "remove dt from key",
		"envelope: canal, key: id, where: region = 'eu'":           "filter in a mart",
		"partial_updates: true":                                    "set a key and mode: merge",
		"mode: latest, path: '{dt}.json', history: true":           "set key to the columns that identify it",
		"mode: latest, path: '{region}/{dt}.json', key: id":        "add its column to key",
		"mode: latest, path: '*/{dt}.json', key: id":               "give what comes before the day a {placeholder}",
		"mode: latest, path: '{region}/{dt}.json', history: true":  "make a source for each",
		"mode: latest, path: '{region}/{dt}/*'":                    "set complete_when",
		"mode: latest, path: '{region}/{dt}.json'":                 "",
		"mode: latest, path: '{dt}.json', key: id, history: true":  "",
		"envelope: wal2json, key: id, layout: flat, where: id > 0": "",
	} {
		cfg, err := parse("sources: {s: {"+columns+", "+settings+"}}", true)
		if want == "" && (err != nil || len(cfg.Warnings) > 0) || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %v and the warnings %v, want %q", settings, err, cfg.Warnings, want)
		}
	}
}

func TestWhichTableAnEnvelopePicks(t *testing.T) {
	for _, c := range []struct {
		table, inFeed string
		want          bool
	}{
		{"", "public.orders", true}, {"orders", "shop.public.orders", true}, {"public.orders", "shop.public.Orders", true}, {"public.orders", "orders", true},
		{"orders", "public.old_orders", false}, {"public.orders", "audit.orders", false}, {"orders", "", false},
	} {
		if got := (Envelope{Wal2JSON, c.table}).Picks(c.inFeed); got != c.want {
			t.Errorf("table: %s picks %q: %t", c.table, c.inFeed, got)
		}
	}
}
