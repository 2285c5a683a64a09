package intake

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
)

func sourceAdding(most int) *config.Source {
	return &config.Source{Layout: config.Hive, MaxAddedFields: most, Columns: config.Columns{Fields: schema.Schema{
		{Name: "id", Type: schema.Int64}, record("r", schema.Field{Name: "x", Type: schema.Int64}),
	}}}
}

func record(name string, fields ...schema.Field) schema.Field {
	return schema.Field{Name: name, Type: schema.Record, Fields: fields}
}

func texts(count int, stem string) (fields schema.Schema) {
	for i := range count {
		fields = append(fields, schema.Field{Name: fmt.Sprint(stem, i), Type: schema.String})
	}
	return fields
}

func TestGrowStopsAtMaxAddedFields(t *testing.T) {
	var added schema.Schema
	discovered := schema.Schema{record("r", texts(1, "y")...), record("id", texts(1, "no")...), record("new", texts(3, "z")...), record("last", texts(1, "z")...)}
	if !Grow(sourceAdding(4), &added, discovered) || Grow(sourceAdding(4), &added, discovered) {
		t.Error("the first call must add fields, and the second none")
	}
	if diff := cmp.Diff([]string{"r", "r.y0", "new", "new.z0", "new.z1"}, added.Paths()); diff != "" {
		t.Error(diff)
	}
}

func TestGrowStaysWithinBigQuerysLimits(t *testing.T) {
	source := sourceAdding(1_000_000)
	var many, long schema.Schema
	Grow(source, &many, texts(10_000, "c"))
	if got := len(source.LakeColumns(many).Paths()); got != 10_000 {
		t.Errorf("the table has %d columns, and BigQuery allows 10,000", got)
	}
	Grow(source, &long, texts(2000, strings.Repeat("c", 290)))
	if sql := 4 * len(strings.Join(long.Names(), " = incoming.")); sql > 1<<20 || len(long) < 500 {
		t.Errorf("%d long names take %d characters of a MERGE, and BigQuery allows 1,024K", len(long), sql)
	}
}
