package ingest_test

import (
	"testing"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/sandbox/sandboxtest"
	"github.com/freshet-data/freshet/shared/sandbox/storetest"
	"github.com/freshet-data/freshet/shared/sourcetable"
	"github.com/freshet-data/freshet/shared/warehouse"
)

const bareSource = "sources: {s: {key: id, columns: [{name: id, type: INT64}]}}"

func TestTheSourceTableReadsAdmittedFilesAndNoStray(t *testing.T) {
	ctx, env := t.Context(), sandboxtest.Start(t, bareSource)
	source := env.Config.Sources["s"]
	table := sourcetable.New(env, source)
	for _, step := range []struct {
		name, content string
		sum           int64
	}{
		{"dt=2026-10-09/a.json", `{"id":1}`, 1},
		{"dt=2026-10-09/_SUCCESS", "not JSON", 1},
		{"stray.json", "not JSON", 1},
		{"dt=2026-10-10/b", `{"id":2}`, 3},
		{"dt=2026-10-09/c.json", `{"id":4}`, 7},
	} {
		storetest.Must(t, table.Notice(ctx, []sourcetable.File{{File: storetest.Land(t, env, step.name, step.content)}}, false))
		rows, err := warehouse.Rows[struct{ Sum int64 }](ctx, warehouse.New(env), warehouse.Job{Task: "test", SQL: "SELECT SUM(id) AS sum FROM source.s"})
		if err != nil || rows[0].Sum != step.sum {
			t.Fatalf("after %s: %v, error %v", step.name, rows, err)
		}
	}
	listing, err := landing.Open(env.Config, env.Storage).List(ctx, source, landing.Span{}, 0)
	storetest.Must(t, err)
	if plan, err := table.Plan(ctx, listing); err != nil || len(plan.Changes) > 0 {
		t.Errorf("a table that is in step would be changed: %v, error %v", plan.Changes, err)
	}
}

func TestATableOfSomeoneElseIsLeftAlone(t *testing.T) {
	ctx, env := t.Context(), sandboxtest.Start(t, bareSource)
	_, err := warehouse.New(env).Read(ctx, warehouse.Job{Task: "test", SQL: "CREATE TABLE source.s (mine INT64)"})
	storetest.Must(t, err)
	table := sourcetable.New(env, env.Config.Sources["s"])
	storetest.Must(t, table.Notice(ctx, []sourcetable.File{{File: storetest.Land(t, env, "dt=2026-10-09/a", `{"id":1}`)}}, false))
	if plan, err := table.Plan(ctx); err != nil || !plan.Foreign || table.Adopt(ctx) == nil {
		t.Errorf("plan %+v, error %v", plan, err)
	}
}
