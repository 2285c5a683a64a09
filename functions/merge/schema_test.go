package merge_test

import (
	"strings"
	"testing"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

func columnsOf(t *testing.T, p *pipelinetest.Pipeline, dataset string) schema.Schema {
	t.Helper()
	table, err := warehouse.New(p.Env()).Table(t.Context(), schema.TableID{Project: "sandbox", Dataset: dataset, Table: "s"})
	p.Must(err)
	return schema.FromBigQuery(table.Schema)
}

func TestUnknownFieldsAreRecoveredByARebuild(t *testing.T) {
	p := start(t, "key: [id], columns: [{name: id, type: INT64}]")
	p.Put("raw/dt=2026-10-10/a", `{"id":1,"v":"kept in the file"}`)
	if !strings.Contains(p.Log(), `"unknown_fields":["v"]`) {
		t.Error("the ignored field was not reported")
	}
	p.Configure(pipeline("key: [id], columns: [{name: id, type: INT64}, {name: v, type: STRING, description: Later}]"))
	p.Sweep()
	p.Expect(lake, "1 NULL")
	for _, dataset := range []string{"source", "lake"} {
		if v, _ := columnsOf(t, p, dataset).Find("v"); v.Description != "Later" {
			t.Errorf("%s.s has v as %+v", dataset, v)
		}
	}
	p.Must(merger(p).Rebuild(t.Context(), false))
	p.Expect(lake, "1 kept in the file")
}

func TestUnknownFieldsAreAddedUpToTheCap(t *testing.T) {
	p := start(t, "key: [id], unknown_fields: add, max_added_fields: 3, columns: [{name: id, type: INT64}, {name: a, type: RECORD, fields: [{name: x, type: INT64}]}]")
	p.Put("raw/dt=2026-10-10/a", `{"id":1,"a":{"x":1}}`)
	p.Put("raw/dt=2026-10-10/b", `{"id":2,"a":{"x":2,"y":"nested"},"n":1.5,"tags":["t"],"beyond":true}`)
	p.Expect("SELECT id, a.x, a.y, n, tags FROM lake.s ORDER BY id", "1 1 NULL NULL []", "2 2 nested 1.5 [t]")
	p.Expect("SELECT a.y FROM source.s WHERE id = 2", "nested")
	if columnsOf(t, p, "lake").Index("beyond") >= 0 || !strings.Contains(p.Log(), `"unknown_fields":["beyond"]`) {
		t.Error("the field past the cap was added, or not reported")
	}
}

func TestTheConfigurationNeverDestroysData(t *testing.T) {
	const record = "{name: r, type: RECORD, fields: [{name: x, type: INT64}"
	p := start(t, "key: [id], columns: [{name: id, type: INT64}, {name: n, type: INT64}, {name: v, type: STRING}, {name: old, type: STRING, mode: REQUIRED}, "+record+", {name: gone, type: INT64}]}]")
	p.Put("raw/dt=2026-10-10/a", `{"id":1,"n":1,"v":"dropped","old":"stays","r":{"x":1,"gone":1}}`)
	p.Query("ALTER TABLE lake.s ADD COLUMN theirs STRING")
	p.Query("UPDATE lake.s SET theirs = 'left alone' WHERE TRUE")
	p.Query("ALTER TABLE lake.s DROP COLUMN v")

	p.Configure(pipeline("key: [id], columns: [{name: id, type: INT64}, {name: n, type: NUMERIC}, {name: v, type: STRING}, " + record + "]}]"))
	p.Put("raw/dt=2026-10-10/b", `{"id":2,"n":1.5,"v":"b","r":{"x":2}}`)
	p.Expect("SELECT id, CAST(n AS STRING), v, old, theirs, r.gone FROM lake.s ORDER BY id", "1 1 NULL stays left alone 1", "2 1.5 b NULL NULL NULL")
	if !strings.Contains(p.Log(), "restore column v") {
		t.Error("the restored column was not reported")
	}
}

func TestAChangeOfShapeStopsThatSourceUntilARebuild(t *testing.T) {
	const other = ", other: {prefix: raw/, columns: [{name: id, type: INT64}]}}"
	for settings, want := range map[string][]string{
		"key: [id, v]":                 {"1 a", "1 b"},
		"key: [id], order_by: [day]":   {"1 a"},
		"key: [id], where: v = 'a'":    {"1 a"},
		"key: [id], partition_by: day": {"1 b"},
		"mode: append":                 {"1 a", "1 b"},
		"key: [id], columns: [{name: id, type: STRING}, {name: v, type: STRING}]": {"1 b"},
	} {
		t.Run(settings, func(t *testing.T) {
			p := start(t, "key: [id]")
			p.Put("raw/dt=2026-10-09/a", rows("1 2026-10-09 a"))
			p.Configure(strings.TrimSuffix(pipeline(settings), "}") + other)
			preview, err := merger(p).Preview(t.Context())
			p.Must(err)
			if !strings.Contains(preview.Stopped, "freshet rebuild s") {
				t.Errorf("plan says %q", preview.Stopped)
			}
			p.Put("raw/dt=2026-10-10/b", rows("1 2026-01-01 b"))
			wantFault(t, p, "freshet rebuild s")
			p.Expect(lake, "1 a")
			p.Expect("SELECT id FROM lake.other", "1")

			p.Must(merger(p).Rebuild(t.Context(), false))
			p.Expect(lake, want...)
			wantFault(t, p, "")
		})
	}
}
