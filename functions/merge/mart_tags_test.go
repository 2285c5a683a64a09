//go:build cgo

package merge_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/mart"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

func (r *martRig) tagAmount() {
	r.t.Helper()
	table := r.table()
	for _, field := range table.Schema {
		if field.Name == "amount" {
			field.PolicyTags = &bigquery.PolicyTagList{Names: []string{"projects/sandbox/locations/us/taxonomies/1/policyTags/2"}}
		}
	}
	_, err := warehouse.New(r.Env()).Update(r.t.Context(), r.Env().Config.Marts["m"].ID, bigquery.TableMetadataToUpdate{Schema: table.Schema}, "")
	r.Must(err)
}

func TestMartKeepsItsPolicyTags(t *testing.T) {
	const (
		plain = `SELECT id, amount, DATE '2026-10-01' AS day FROM ${ref("sales")}`
		wider = `SELECT 'x' AS note, id, amount, DATE '2026-10-01' AS day FROM ${ref("sales")}`
	)
	type change struct{ settings, sql, failure string }
	common := []change{
		{"description: People, columns: {amount: Secret}", plain, ""},
		{"checks: [{not_null: [note]}]", wider, ""},
		{"cluster_by: [id]", plain, ""},
		{"cluster_by: [id], partition_by: day", plain, "would lose the policy tags of amount"},
	}
	for kind, changes := range map[string][]change{
		"table": {
			{"cluster_by: [id]", strings.Replace(plain, "amount", "amount AS renamed", 1), "no longer returns amount"},
			{"cluster_by: [id]", strings.Replace(plain, "amount", "CAST(amount AS STRING) AS amount", 1), "new type of amount"},
		},
		"snapshot":               nil,
		"incremental, key: [id]": nil,
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			marts := func(settings string) string { return "marts: {m: {sql: m.sql, kind: " + kind + ", " + settings + "}}" }
			r := newMartRig(t, marts("tags: []"), map[string]string{"m.sql": plain})
			r.sell("1", "10")
			r.Query("CREATE TABLE mart.m_freshet_swap COPY mart.m")
			r.tagAmount()
			for _, c := range slices.Concat(common, changes) {
				r.Advance(time.Minute)
				if r.deploy(marts(c.settings), "m.sql", c.sql); c.failure == "" {
					r.wantSound("m")
				} else {
					r.wantFailure("m", c.failure)
				}
				if tagged := warehouse.TaggedColumns(r.table()); !slices.Equal(tagged, []string{"amount"}) {
					t.Fatalf("after %q, the tagged columns are %v", c.settings, tagged)
				}
				r.Expect(amounts, "10")
			}
			table := r.table()
			if hasNote := schema.FromBigQuery(table.Schema).Index("note") >= 0; table.Description != "People" || len(warehouse.ClusterColumns(table)) != 1 || hasNote == (kind == "table") {
				t.Errorf("the table has the description %q, the clustering %v, and note: %t", table.Description, table.Clustering, hasNote)
			}
			if _, err := r.TryQuery("SELECT * FROM mart.m_freshet_swap"); err == nil {
				t.Error("an untagged copy is left")
			}
		})
	}
}

func TestTaggedMartIsNeverReplacedAndTheWayOutWorks(t *testing.T) {
	const sql = `SELECT id, amount, DATE '2026-10-01' AS day FROM ${ref("sales")}`
	r := newMartRig(t, "marts: {m: {sql: m.sql}}", map[string]string{"m.sql": sql})
	r.sell("1", "10")
	r.tagAmount()
	for _, c := range [][2]string{{"kind: view", sql}, {"kind: snapshot", sql}, {"kind: script", "CREATE OR REPLACE TABLE ${self()} AS " + sql}, {"partition_by: day", sql}} {
		r.deploy("marts: {m: {sql: m.sql, "+c[0]+"}}", "m.sql", c[1])
		r.wantFailure("m", "would lose the policy tags of amount")
	}
	r.Query("DROP TABLE mart.m; CREATE TABLE mart.m (id INT64, amount INT64, day DATE) PARTITION BY day")
	r.tagAmount()
	builder := mart.NewBuilder(r.Env(), mart.OnDemand)
	builder.Wanted, builder.TakeOver = []string{"m"}, true
	r.Must(builder.Run(t.Context()))
	r.sell("2", "20")
	r.Expect(amounts, "10", "20")
	if len(warehouse.TaggedColumns(r.table())) != 1 {
		t.Error("taking the table over dropped its tag")
	}
}

func TestRenamingATaggedColumnOfKeptRowsIsRefused(t *testing.T) {
	for _, kind := range []string{"snapshot", "incremental, key: [id]"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			marts := "marts: {m: {sql: m.sql, kind: " + kind + "}}"
			r := newMartRig(t, marts, map[string]string{"m.sql": `SELECT id, amount FROM ${ref("sales")}`})
			r.sell("1", "10")
			r.tagAmount()
			r.deploy(marts, "m.sql", `SELECT id FROM ${ref("sales")}`)
			r.wantSound("m")
			r.deploy(marts, "m.sql", `SELECT id, amount AS paid FROM ${ref("sales")}`)
			r.wantFailure("m", "no longer returns amount, and may have its values in paid")
			r.Query("ALTER TABLE mart.m RENAME COLUMN amount TO paid")
			r.Sweep()
			r.wantSound("m")
			r.Expect("SELECT paid FROM mart.m", "10")
			if tagged := warehouse.TaggedColumns(r.table()); !slices.Equal(tagged, []string{"paid"}) {
				t.Errorf("the tagged columns are %v", tagged)
			}
		})
	}
}
