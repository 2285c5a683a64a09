package erasure

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/sandbox/sqltexttest"
	"github.com/freshet-data/freshet/shared/schema"
)

func ordersFor(values ...string) Orders {
	var texts [][]byte
	for _, value := range values {
		texts = append(texts, []byte(value))
	}
	return Orders{}.Blank().WithValues("email", schema.String, texts, time.Time{})
}

func TestMentions(t *testing.T) {
	set := ordersFor("ann@example.com", "7", "José Ruiz", "a/b", "𠮷田", `CORP\nancy`, `Jo "JJ" Li`, "Zo").Set()
	for text, want := range map[string]bool{
		`ann@example.com`: true, `{"e":"ANN@example.com"`: true, `1;ann@example.com;`: true, `write to ann@example.com.`: true, `"ann\u0040example.com"`: true,
		`joann@example.com`: false, `jo.ann@example.com`: false, `ann@example.com.au`: false, `ann@example.co`: false,
		`1,7,3`: true, `"id":7}`: true, `17`: false, `7.5`: false, `-7`: false, `2026-10-7`: false,
		`"Jos\u00e9 Ruiz"`: true, `josé ruiz`: false, `José Ruizé`: false, `"a\/b"`: true, ``: false,
		`{"name":"\ud842\udfb7\u7530",`: true, `"\ud842\u7530"`: false, `"Zo\u00eb"`: false,
		`{"who":"CORP\\nancy"`: true, `2,CORP\nancy,x`: true, `5,"Jo ""JJ"" Li",x`: true, `{"who":"Jo \"JJ\" Li"`: true,
	} {
		if got := set.Mentions(set.Rules[0], []byte(text)); got != want {
			t.Errorf("Mentions(%s) = %t", text, got)
		}
	}
}

func TestAnOrderHoldsNoValueAndItsHashesDependOnItsSecret(t *testing.T) {
	one, other := ordersFor("ann@example.com"), ordersFor("ann@example.com")
	stored, err := json.Marshal(one)
	if err != nil || strings.Contains(string(stored), "example") || one.List[0].Hashes[0] == other.List[0].Hashes[0] {
		t.Errorf("two orders are %s and %+v, error %v", stored, other, err)
	}
}

func TestDue(t *testing.T) {
	keys := func(hashes ...Hash) Order { return Order{Columns: []string{"id"}, Hashes: hashes} }
	orders := ordersFor("a").With(keys("1", "2"), keys("2"), keys("2", "3"))
	if due := orders.Due(2); orders.Revision() != 3 || len(due.Input().Hashes) != 1 || due.NameValues() {
		t.Errorf("of %+v, %+v is due", orders, due)
	}
	if again := orders.WithValues("email", schema.String, [][]byte{[]byte("a")}, time.Time{}); again.Due(3).Revision() != 4 {
		t.Errorf("once a value is named again, %+v is due", again.Due(3))
	}
}

func TestTemplates(t *testing.T) {
	columns := schema.Schema{{Name: "id", Type: schema.Int64}, {Name: "email", Type: schema.String}, {Name: "at", Type: schema.Timestamp}}
	search := Search{
		ID:    schema.TableID{Project: "p", Dataset: "lake", Table: "s"},
		Table: &bigquery.TableMetadata{Schema: columns.BigQuery(), TimePartitioning: &bigquery.TimePartitioning{Field: "at"}},
		Rules: append(ordersFor("a").Set().Rules, Order{Columns: []string{"id", "at"}}, Order{Columns: []string{"lacking"}}),
	}
	sqltexttest.Compare(t, sqlFiles, map[string]string{"find.sql": search.Find([][]string{{"id", "at"}}).SQL, "delete.sql": search.Delete().SQL}, "parts.sql")
}
