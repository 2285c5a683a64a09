package merge_test

import (
	"fmt"
	"strings"
	"testing"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
)

// oddColumns are named like the table, and like the aliases and output names in Freshet's SQL.
// Several have types that BigQuery can neither group nor compare.
const oddColumns = `columns: [{name: stored, type: INT64}, {name: known, type: INT64}, {name: file, type: INT64}, {name: s, type: INT64},
	{name: incoming, type: INT64}, {name: count, type: FLOAT64}, {name: checked, type: DATE}, {name: loaded, type: STRING}, {name: day, type: DATE},
	{name: line, type: JSON}, {name: generation, type: GEOGRAPHY}, {name: i, type: STRING, mode: REPEATED}, {name: input, type: FLOAT64},
	{name: version, type: RECORD, mode: REPEATED, fields: [{name: stored, type: FLOAT64}, {name: incoming, type: JSON}]},
	{name: named, type: RECORD, fields: [{name: home, type: GEOGRAPHY}, {name: phones, type: INT64, mode: REPEATED}]}]`

const oddLake = "SELECT stored, loaded FROM lake.s ORDER BY 1, 2"

// odd writes a version of a key.
func odd(id, version int, value string) string {
	return fmt.Sprintf(`{"stored":%d,"known":1,"file":1,"s":1,"incoming":%d,"count":"NaN","checked":"2026-01-0%[2]d","loaded":%q,"line":{"k":[1,null]},`+
		`"generation":"POINT(1 2)","i":["x","y"],"input":"NaN","version":[{"stored":"NaN","incoming":[]}],"named":{"home":"POINT(3 4)","phones":[5]}}`+"\n", id, version, value)
}

// dayFirst has the row rejected until date_format is set.
func dayFirst(row string) string { return `{"day":"31/01/2026",` + row[1:] }

func TestOddColumnsPassThroughEveryCommand(t *testing.T) {
	const settings = `key: [stored, known, file, s], order_by: [incoming, count], partition_by: checked, delete_when: "loaded = 'gone'", ` + oddColumns
	p, ctx := start(t, settings), t.Context()
	p.PutQuietly("raw/dt=2026-10-09/a", odd(1, 1, "a")+odd(2, 1, "a")+odd(3, 1, "a")+odd(3, 2, "gone")+dayFirst(odd(4, 1, "a"))+odd(1, 2, "b"))
	p.PutQuietly(oct10+"bad", odd(1, 3, "wrong")+odd(2, 3, "gone")+odd(3, 3, "wrong"))
	p.Sweep()
	p.Configure(pipeline(settings + ", history: true, date_format: DD/MM/YYYY"))
	p.Must(pipelinetest.Retract(ctx, merger(p), retraction("bad")))
	p.Expect(oddLake, "1 b", "2 a")
	p.Must(merger(p).Replay(ctx, false))
	p.Must(merger(p).Adopt(ctx, civil.Date{}))
	p.Expect(oddLake, "1 b", "2 a", "4 a")
	p.Expect(strings.Replace(oddLake, "lake.s", "lake.s_history", 1), "1 a", "1 b", "2 a", "3 a", "4 a")
	wantAgreement(t, p)
}

func TestOddColumnsWorkWithoutAKey(t *testing.T) {
	p, ctx := start(t, "partition_by: checked, where: incoming > 0, "+oddColumns), t.Context()
	p.Put(oct10+"a", odd(1, 1, "a")+odd(2, 1, "a")+odd(3, 2, "a")+odd(4, 2, "a"))
	p.Query(`UPDATE lake.s SET generation = IF(stored = 1, ST_GEOGFROMTEXT('POINT(9 9)'), generation),
		i = IF(stored = 2, ['y', 'x'], i), input = IF(stored = 3, NULL, input) WHERE TRUE`)
	wantVerified(t, p, merge.Days{}, map[string]statement.Tally{"lake.s": {Different: 3}})
	p.Must(merger(p).Reload(ctx, october(10), october(10), false))
	const repaired = "SELECT COUNT(*), COUNTIF(ST_ASTEXT(generation) = 'POINT(1 2)' AND i[0] = 'x' AND IS_NAN(input)) FROM lake.s"
	p.Expect(repaired, "4 4")
	p.Must(merger(p).Rebuild(ctx, false))
	p.Expect(repaired, "4 4")
}

func TestDeletesFromBeforeTheHistoryAreNoDifference(t *testing.T) {
	p := start(t, deleting)
	put(p, "a", "1 1 a", "1 2 gone")
	p.Configure(pipeline(deleting + ", history: true"))
	p.Sweep()
	wantAgreement(t, p)
}
