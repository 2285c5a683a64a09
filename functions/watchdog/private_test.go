package watchdog_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/watchdog"
	"github.com/freshet-data/freshet/functions/watchdog/page"
	"github.com/freshet-data/freshet/shared/store"
)

func TestAPlantedValueIsOnlyInTheTables(t *testing.T) {
	t.Parallel()
	const planted = "4111-PLANTED"
	w := watch(t, `alerts: {format: json}
sources:
  typed: {prefix: typed/, format: csv, key: id, columns: [{name: id, type: STRING}, {name: n, type: INT64}]}
  nested: {prefix: nested/, columns: [{name: n, type: INT64}, {name: j, type: JSON}]}
  computed: {prefix: computed/, columns: [{name: v, type: STRING}, {name: n, type: INT64, expr: "CAST(v AS INT64)"}]}
  filtered: {prefix: filtered/, where: "CAST(v AS INT64) > 0", columns: [{name: v, type: STRING}]}
  loaded: {prefix: loaded/, columns: [{name: v, type: STRING}]}
  checked:
    prefix: checked/
    columns: [{name: v, type: STRING}]
    checks: [{unique: [v]}, {accepted_values: {column: v, values: [a]}}]
marts:
  failing: {sql: failing.sql}
  raising: {sql: raising.sql}
`, pipelinetest.Options{Files: map[string]string{
		"failing.sql": `SELECT CAST(v AS INT64) AS n FROM ${ref("loaded")}`,
		"raising.sql": `SELECT IF(v = '', 1, ERROR(CONCAT('bad ', v))) AS n FROM ${ref("loaded")}`,
	}})
	record := `{"v":"` + planted + `"}` + "\n"
	for name, content := range map[string]string{
		"typed/%s/value":    "id,n\na,1\nb," + planted + "\n" + planted + " ,2\n",
		"typed/%s/headless": planted + ",1\n",
		"typed/%s/all-bad":  "id,n\n" + strings.Repeat("a,"+planted+"\n", 101),
		"nested/%s/a":       `{"n":1}` + "\n" + `{"n":["` + planted + `"]}` + "\n" + `{"n":x` + planted + "}\n" + `{"dt":"` + planted + `"}`,
		"computed/%s/a":     record, "filtered/%s/a": record, "loaded/%s/a": record, "checked/%s/a": record + record,
	} {
		w.Put(fmt.Sprintf(name, "dt=2026-10-11"), content)
	}
	w.Advance(time.Hour)
	w.Sweep()

	outputs := map[string]string{}
	alerts := w.run()
	report := watchdog.Check(t.Context(), w.Env(), watchdog.Options{})
	var html strings.Builder
	w.Must(page.Gather(t.Context(), w.Env(), report).Render(&html))
	encoded, err := json.Marshal(report)
	w.Must(err)
	outputs["the alerts"], outputs["the report"], outputs["the page"], outputs["the log"] = fmt.Sprint(alerts), string(encoded), html.String(), w.Log()
	work := store.Root(w.Env())
	documents, err := work.List(t.Context(), store.Query{})
	w.Must(err)
	for _, each := range documents {
		if strings.Contains(each.Name, "/copies/") { // Those are the rows themselves, on their way to the tables.
			continue
		}
		reader, err := work.Object(each.Name).NewReader(t.Context())
		w.Must(err)
		document, err := io.ReadAll(reader)
		w.Must(errors.Join(err, reader.Close()))
		outputs[each.Name] = string(document) + each.Summary
	}
	for name, output := range outputs {
		if i := strings.Index(output, planted[:8]); i >= 0 {
			t.Errorf("the value is in %s: %s", name, output[max(0, i-200):i+8])
		}
	}

	// Each fault is still told, by its place and its kind, and the error tables have the value.
	for _, told := range []string{"line 3: n: the value is not a number", "line 1 names none of the declared columns", "an expr fails on the row (Bad int64 value", "make the MERGE fail (Bad int64 value"} {
		w.expectText(outputs["the page"], told)
	}
	for _, told := range []string{"mart failing", "mart raising", "lake typed"} {
		w.expectText(outputs["the alerts"], told)
	}
	for table, count := range map[string]string{"typed": "4", "nested": "3", "computed": "1"} {
		w.Expect("SELECT COUNTIF(STRPOS(errorMessage, '"+planted[:8]+"') > 0) FROM lake."+table+"_error_records", count)
	}
}

func TestValuesThatAreNoLongerKeptAreReportedUntilARebuild(t *testing.T) {
	t.Parallel()
	w := watch(t, feed, pipelinetest.Options{})
	w.deliver()
	w.Configure(strings.Replace(feed, "type: TIMESTAMP", "type: TIMESTAMP, store: false", 1))
	w.Sweep()
	w.expectFinding(w.expectStates(), lake, watchdog.ValuesStillStored, "earlier values of seen")
	w.expectAlerts("opened lake feed values_still_stored")
	w.Must(w.merger().Rebuild(t.Context(), false))
	w.expectAlerts("recovered lake feed values_still_stored")
}
