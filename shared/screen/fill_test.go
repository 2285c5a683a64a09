package screen

import (
	"slices"
	"strings"
	"testing"

	"github.com/freshet-data/freshet/shared/screen/report"
)

func TestHowOftenEachColumnIsFilled(t *testing.T) {
	const columns = "columns: [{name: id, type: INT64}, {name: v, type: STRING}, {name: r, type: RECORD, mode: REPEATED, fields: [{name: a, type: INT64}]}]"
	const flat = "format: csv, columns: [{name: id, type: INT64}, {name: v, type: STRING}]"
	const deletes = "format: csv, key: id, delete_when: op = 'D', columns: [{name: id, type: INT64}, {name: op, type: STRING}, {name: v, type: STRING}]"
	for _, c := range []struct {
		name, settings, content string
		want                    report.Fill
	}{
		{"nine of ten", flat, "id,v\n" + strings.Repeat("1,a\n", 9) + "1,\n", "aa"},
		{"eight of nine", flat, "id,v\n" + strings.Repeat("1,a\n", 8) + "1,\n", "as"},
		{"a null marker", flat + ", null_markers: [NA]", "id,v\n1,NA\n", "a-"},
		{"a column that the file lacks", flat, "id\n1\n", "a-"},
		{"only rejected rows have it", flat, "id,v\nx,a\n1,\nx,a\n", "a-"},
		{"deletes that have only their key", deletes, "id,op,v\n1,D,\n2,D,\n3,U,a\n", "aaa"},
		{"so many that the values may be theirs", deletes, "id,op,v\n" + strings.Repeat("1,U,\n", 20) + "3,D,a\n", "aas"},
		{"a row counts once", columns, `{"id":1,"v":null,"r":[{"a":1},{"a":2}]}` + "\n" + `{"id":2}`, "a-ss"},
		{"in a file that workers share", columns, strings.Repeat(`{"id":1,"v":null}`+"\n"+`{"id":2}`+"\n"+`{"v":"a","id":"x"}`+"\n", 90) + strings.Repeat(`{"id":3}`+"\n", 200_000), "a---"},
	} {
		if got := screenText(t, source(t, c.settings), c.content).Fill; got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAFieldWhoseNameLooksLikeAValueIsReportedAsAPattern(t *testing.T) {
	const columns = "columns: [{name: id, type: INT64}, {name: by, type: RECORD, fields: [{name: a, type: INT64}]}]"
	const content = `{"id":1,"ann@example.com":1,"card_4111111111111111":1,"q1_2026":1,"@type":1,"by":{"a":1,"555-0100":1}}`
	want := []string{"*", "@type", "by.*", "card_*", "q1_2026"}
	if got := screenText(t, source(t, columns), content).Unknown; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
