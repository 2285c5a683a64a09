package screen

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/freshet-data/freshet/shared/screen/internal/lines"
	"github.com/freshet-data/freshet/shared/screen/report"
)

const typedBatches = "records: $.data, unknown_fields: reject, columns: [{name: id, type: INT64}, {name: op, type: STRING, from: $.type}]"

func TestFromReachesTheObjectAroundTheRecords(t *testing.T) {
	const paged = "records: $.data.items, unknown_fields: reject, columns: [{name: id, type: INT64}, {name: page, type: INT64, from: [$.data.page, $.meta.page, '$.pages[0]']}]"
	for name, tc := range map[string]struct{ settings, content, want string }{
		"before them":              {typedBatches, `{"type":"I","data":[{"id":1},{"id":2}]}`, `{"id":1,"op":"I"} {"id":2,"op":"I"}`},
		"after them":               {typedBatches, `{"data":[{"id":1}, { "id" : 2 }],"x":1,"type":"I"}`, `{"id":1,"op":"I"} {"id":2,"op":"I"}`},
		"each its own":             {typedBatches, `[{"type":"I","data":{"id":1}},{"data":[{"id":2}]},{"data":[{"id":3}],"type":"D"}]`, `{"id":1,"op":"I"} {"id":2} {"id":3,"op":"D"}`},
		"a field of the records":   {typedBatches, `{"type":"I","data":[{"id":1},{"id":2,"type":"own"},{"id":3}]}`, `{"id":1} {"id":2,"op":"own"} {"id":3}`},
		"a column has its name":    {"records: $.data, columns: [{name: id, type: INT64}, {name: copy, type: INT64, from: $.id}, {name: n, type: INT64}]", `{"id":9,"data":[{"n":1}]}`, `{"n":1}`},
		"on the way to them":       {paged, `{"data":{"items":[{"id":1}],"page":7,"next":null}}`, `{"id":1,"page":7}`},
		"beside other fields":      {paged, `{"meta":{"total":5,"page":7},"data":{"items":[{"id":1}]}}`, `{"id":1,"page":7}`},
		"under a null, in a list":  {paged, `{"meta":null,"pages":[7],"data":{"items":[{"id":1}]}}`, `{"id":1,"page":7}`},
		"in the source's encoding": {typedBatches + ", encoding: Shift_JIS", "{\"type\":\"\x88\xeb\",\"data\":[{\"id\":1}]}", `{"id":1,"op":"壱"}`},
	} {
		t.Run(name, func(t *testing.T) {
			expectRows(t, screenText(t, source(t, tc.settings), tc.content), strings.Fields(tc.want)...)
		})
	}
}

func TestARejectedRecordKeepsWhatWasAroundIt(t *testing.T) {
	rejected := screenText(t, source(t, typedBatches), `{"data":[{"id":"x"}],"type":"I"}`).rejects[0]
	again := screenWith(t, source(t, strings.Replace(typedBatches, "INT64", "STRING", 1)), 0, func(j Job) (report.Summary, error) {
		return j.Rerun([]report.Payload{{Line: 1, Bytes: rejected.PayloadBytes}})
	})
	expectRows(t, again, `{"id":"x","op":"I"}`)
}

func TestAFieldAfterVeryManyRecordsRefusesTheFile(t *testing.T) {
	s := source(t, "records: $.data, columns: [{name: id, type: INT64}, {name: op, type: STRING, from: $.type}]")
	large := `{"id":1,"x":"` + strings.Repeat("x", lines.MaxRecordBytes/2) + `"},`
	data := `"data":[` + large + large + `{"id":2}]`
	expectRows(t, screenText(t, s, `{"type":"I",`+data+`}`), `{"id":1,"op":"I"}`, `{"id":1,"op":"I"}`, `{"id":2,"op":"I"}`)
	expectRows(t, screenText(t, s, `{`+data+`}`), `{"id":1}`, `{"id":1}`, `{"id":2}`)
	expectRefusal(t, screenText(t, s, `{`+data+`,"type":"I"}`), "write it before them")
}

func TestItemsThatFromPassesOverAreAccountedFor(t *testing.T) {
	const (
		batch      = `{"n":5,"data":[{"id":1},{"id":2}]}`
		n, firstID = "{name: n, type: INT64}", "{name: id, type: INT64, from: '$.data[0].id'}"
	)
	for name, tc := range map[string]struct {
		settings, content string
		rejected          int64
		unknown           []string
	}{
		"the key's":         {"key: id, columns: [" + n + ", " + firstID + "]", batch, 1, nil},
		"the whole row's":   {"ignore_fields: [n], columns: [" + firstID + "]", batch, 1, nil},
		"another column's":  {"key: n, columns: [" + n + ", " + firstID + "]", batch, 0, []string{"data[]"}},
		"a batch of one":    {"key: id, columns: [" + n + ", " + firstID + "]", `{"n":5,"data":[{"id":1}]}`, 0, nil},
		"ignored":           {"key: id, ignore_fields: ['data[]'], columns: [" + n + ", " + firstID + "]", batch, 0, nil},
		"all are read":      {"key: id, columns: [" + n + ", " + firstID + ", {name: b, type: INT64, from: '$.data[1].id'}]", batch, 0, nil},
		"kept whole too":    {"key: id, columns: [" + n + ", " + firstID + ", {name: data, type: JSON}]", batch, 0, nil},
		"kept under a name": {"key: id, columns: [" + n + ", " + firstID + ", {name: b, type: JSON, from: data}]", batch, 0, nil},
	} {
		t.Run(name, func(t *testing.T) {
			got := screenText(t, source(t, tc.settings), tc.content)
			if got.err != nil || got.Rejected != tc.rejected || got.Rows != 1-tc.rejected || !cmp.Equal(got.Unknown, tc.unknown) {
				t.Errorf("error %v, %d rows, rejected for %q, unknown fields %q", got.err, got.Rows, got.Reasons, got.Unknown)
			}
			if tc.rejected > 0 && !strings.Contains(strings.Join(got.Reasons, ""), "set records to the array") {
				t.Errorf("the reasons are %q", got.Reasons)
			}
		})
	}
}
