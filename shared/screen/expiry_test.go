package screen

import (
	"strings"
	"testing"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/screen/report"
)

func TestARowExpiresOnlyByADayThatCouldBeRead(t *testing.T) {
	const (
		settings = "keep: 5d, partition_by: day, max_bad_share: 1, columns: [{name: id, type: INT64}, {name: day, type: DATE}, {name: v, type: STRING}], format: "
		header   = "id,day,v\n"
	)
	type counts struct{ rows, expired, rejected int64 }
	for _, c := range []struct {
		format, content string
		want            counts
	}{
		{"ndjson", `{"id":1,"day":"2026-10-05","v":"a"}`, counts{rows: 1}},
		{"ndjson", `{"id":1,"day":null}`, counts{rows: 1}},
		{"ndjson", `{"id":1,"day":"2026-10-04","v":"a"}`, counts{expired: 1}},
		{"ndjson", `{"id":"x","day":"2026-10-04"}`, counts{expired: 1}},
		{"ndjson", `{"id":1,"day":"11/10/2026","v":"a"}`, counts{rejected: 1}},
		{"ndjson", `{"id":1,"day":"soon"}`, counts{rejected: 1}},
		{"ndjson", `{"id":1,"day":{"y":2026},"v":"a"}`, counts{rejected: 1}},
		{"ndjson", "{\"id\":1}\n" + `{"id":2,"day":"2026-10`, counts{rows: 1, rejected: 1}},
		{"csv", header + "1,2026-10-04,a\n", counts{expired: 1}},
		{"csv", header + "1,11/10/2026,a\n", counts{rejected: 1}},
		{"csv", header + "1,2026-10-11,a\n2,1999-01-01,2026-10-11,b\n", counts{rows: 1, rejected: 1}},
	} {
		got := screenWith(t, source(t, settings+c.format), len(c.content), func(j Job) (report.Summary, error) {
			j.Horizon = config.Horizon{Rows: civil.Date{Year: 2026, Month: 10, Day: 5}}
			return j.Run(strings.NewReader(c.content))
		})
		if have := (counts{got.Rows, got.Expired, got.Rejected}); have != c.want || got.err != nil {
			t.Errorf("%s: got %+v, want %+v, error %v", c.content, have, c.want, got.err)
		}
	}
}
