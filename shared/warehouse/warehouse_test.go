package warehouse_test

import (
	"context"
	"testing"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/sandbox/sandboxtest"
	"github.com/freshet-data/freshet/shared/sandbox/storetest"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

const pipeline = "sources: {s: {key: id, columns: [{name: id, type: INT64}]}}"

var must = storetest.Must

func TestAJobRunsOnceUnlessItIsWithdrawnFirst(t *testing.T) {
	ctx, env := t.Context(), sandboxtest.Start(t, pipeline)
	client, id := warehouse.New(env), env.Config.Sources["s"].LakeID
	_, err := client.Create(ctx, id, bigquery.TableMetadata{Schema: schema.Schema{{Name: "id", Type: schema.Int64}}.BigQuery()})
	must(t, err)
	type submit func(context.Context, warehouse.Job) (warehouse.Result, error)
	for name, calls := range map[string][]submit{"run": {client.Run, client.Run, client.Withdraw}, "withdrawn": {client.Withdraw, client.Run}} {
		for _, call := range calls {
			result, err := call(ctx, warehouse.Job{ID: name, Task: "test", SQL: "INSERT lake.s VALUES (1)"})
			if ran := result.Error == nil && result.Inserted == 1; err != nil || ran != (name == "run") {
				t.Errorf("%s: %+v, error %v", name, result, err)
			}
		}
	}
	if table, err := client.Table(ctx, id); err != nil || table.NumRows != 1 || !warehouse.Managed(table) {
		t.Errorf("table %+v, error %v", table, err)
	}
}

func TestABadQueryIsPermanentAndAListStaysText(t *testing.T) {
	ctx, client := t.Context(), warehouse.New(sandboxtest.Start(t, pipeline))
	if _, err := client.DryRun(ctx, warehouse.Job{Task: "test", SQL: "SELECT nothing"}); err == nil || cloud.Transient(err) {
		t.Errorf("got %v, want a permanent error", err)
	}
	const text = "'); DROP TABLE `x`; --"
	rows, err := warehouse.Rows[struct{ V string }](ctx, client, warehouse.Job{
		Task: "test", SQL: "SELECT v FROM UNNEST(@values) AS v", Lists: []warehouse.List{{Name: "values", Values: []string{text}}},
	})
	if err != nil || len(rows) != 1 || rows[0].V != text {
		t.Errorf("got %v, error %v", rows, err)
	}
}
