package mart

import (
	"strings"
	"testing"
)

const daySources = `
  orders: {columns: [{name: day, type: DATE}], partition_by: day}
  returns: {columns: [{name: day, type: DATE}], partition_by: day}
  visits: {columns: [{name: day, type: DATE}], partition_by: dt}
`

var shorthand = strings.NewReplacer("ORDERS", `${ref("orders")}`, "RETURNS", `${ref("returns")}`, "VISITS", `${ref("visits")}`, "SELF", "${self()}", "«", `${changed("`, "»", `")}`)

func martOf(t *testing.T, settings, sql string) *Node {
	t.Helper()
	return graphWith(t, daySources, "{m: {sql: m.sql, "+settings+"}}", map[string]string{"m.sql": shorthand.Replace(sql)}).Node("m")
}

const partitioned = "kind: partitioned, partition_by: day"

func TestQueriesThatAreBuiltByDay(t *testing.T) {
	for _, c := range [][2]string{
		{"SELECT day FROM ORDERS WHERE (TRUE AND («DAY»)) AND n BETWEEN 1 AND 2", "orders"},
		{"SELECT DISTINCT o.day FROM lake.orders o WHERE «o.day» ORDER BY 1", "orders"},
		{"SELECT DATE(v.dt) AS `day`, COUNT(*) n FROM VISITS v WHERE «v.dt» GROUP BY day HAVING n > 1", "visits"},
		{"SELECT dt day, EXTRACT(DAY FROM dt + INTERVAL 1 DAY) AS n FROM VISITS WHERE «dt»", "visits"},
		{"SELECT * EXCEPT (n) FROM ORDERS WHERE «day»", "orders"},
		{"WITH o AS (SELECT * FROM ORDERS WHERE «day»), p AS (SELECT o.* FROM o) SELECT p.day FROM p LEFT JOIN VISITS v ON TRUE", "orders"},
		{"SELECT day FROM (SELECT CAST(dt AS DATE) AS day FROM VISITS WHERE «dt») GROUP BY ALL", "visits"},
		{"SELECT day, (SELECT SUM(x) FROM UNNEST(xs) x LIMIT 1) s, ARRAY_AGG(n LIMIT 1) a FROM ORDERS o, o.items WHERE «day» GROUP BY 1, 2", "orders"},
		{"SELECT day, SUM(n) OVER (PARTITION BY id, day ORDER BY n) r, RANK() OVER (w ORDER BY n) k FROM ORDERS WHERE «day» WINDOW w AS (PARTITION BY day)", "orders"},
		{"SELECT dt AS day FROM VISITS WHERE «dt» QUALIFY ROW_NUMBER() OVER (PARTITION BY day, id) = 1", "visits"},
		{"SELECT day FROM ORDERS JOIN RETURNS USING (day) WHERE «day»", "orders returns"},
		{"SELECT o.day FROM ORDERS AS o JOIN RETURNS r ON TRUE WHERE «o.day»", "orders"},
		{"SELECT o.day FROM ORDERS o, RETURNS r WHERE «o.day» AND «r.day» AND o.day = r.day", "orders returns"},
		{"SELECT o.day FROM ORDERS o LEFT JOIN RETURNS r ON r.day = o.day AND «r.day» WHERE «o.day»", "orders returns"},
		{"SELECT day FROM (SELECT day FROM ORDERS WHERE «day») FULL JOIN (SELECT day FROM RETURNS WHERE «day») USING (day)", "orders returns"},
		{"SELECT n, day FROM ORDERS WHERE «day» UNION ALL (SELECT 1, dt FROM VISITS WHERE «dt»)", "orders visits"},
		{"SELECT day FROM ORDERS WHERE «day» AND id IN (SELECT id FROM RETURNS LIMIT 5)", "orders"},
	} {
		node := martOf(t, partitioned, c[0])
		if got := strings.Join(node.Filtered, " "); got != c[1] || len(node.Problems()) > 0 {
			t.Errorf("%s filters %q, want %q; obstacle %v, problems %v", c[0], got, c[1], node.Whole, node.Problems())
		}
	}
}

func TestQueriesThatAreBuiltWhole(t *testing.T) {
	for _, c := range [][2]string{
		{"SELECT day, SUM(SUM(n)) OVER (ORDER BY day) r FROM ORDERS WHERE «day» GROUP BY day", "window spans days"},
		{"SELECT day, 1 + LAG(n) OVER w r FROM ORDERS WHERE «day» WINDOW w AS (PARTITION BY id ORDER BY day)", "window spans days"},
		{"SELECT day, SUM(n) OVER w r FROM ORDERS WHERE «day» WINDOW w AS (w)", "window spans days"},
		{"SELECT day, SUM(n) OVER (PARTITION BY DATE_TRUNC(day, MONTH)) r FROM ORDERS WHERE «day»", "window spans days"},
		{"SELECT dt AS day, SUM(n) OVER (PARTITION BY day) r FROM VISITS WHERE «dt»", "window spans days"},
		{"SELECT day FROM ORDERS WHERE «day» QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY day) = 1", "window spans days"},
		{"WITH o AS (SELECT * FROM ORDERS WHERE «day») SELECT day, SUM(n) OVER () r FROM o", "window spans days"},
		{"SELECT day FROM ORDERS WHERE «day» ORDER BY n LIMIT 10", "LIMIT"},
		{"SELECT * FROM ((SELECT day FROM ORDERS WHERE «day») LIMIT 10)", "LIMIT"},
		{"SELECT id, MAX(day) AS day FROM ORDERS WHERE «day» GROUP BY id", "does not return the day"},
		{"SELECT day, n FROM ORDERS WHERE «day» GROUP BY ROLLUP (day, n)", "grouping sets"},
		{"WITH ids AS (SELECT DISTINCT id FROM ORDERS WHERE «day») SELECT day FROM RETURNS JOIN ids USING (id) WHERE «day»", "does not return the day"},
		{"SELECT a.day FROM ORDERS a JOIN ORDERS b ON a.id = b.id WHERE «a.day» AND «b.day»", "pair rows of different days"},
		{"SELECT a.day FROM ORDERS a JOIN ORDERS b ON a.day = b.day + 1 WHERE «a.day» AND «b.day»", "pair rows of different days"},
		{"SELECT a.day FROM ORDERS a JOIN ORDERS b ON a.day >= b.day WHERE «a.day» AND «b.day»", "pair rows of different days"},
		{"SELECT a.day FROM ORDERS a JOIN ORDERS b ON a.day = b.day OR TRUE WHERE «a.day» AND «b.day»", "pair rows of different days"},
		{"SELECT a.day FROM ORDERS a JOIN ORDERS b ON a.id = b.id WHERE «a.day»", "also read without"},
		{"SELECT day FROM ORDERS WHERE «day» AND day = (SELECT MAX(day) FROM lake.orders)", "also read without"},
		{"SELECT day, n / (SELECT SUM(n) FROM ORDERS WHERE «day») s FROM ORDERS WHERE «day»", "subquery reads only"},
		{"WITH o AS (SELECT * FROM ORDERS WHERE «day») SELECT day FROM o WHERE n > (SELECT AVG(n) FROM o)", "subquery reads only"},
		{"WITH o AS (SELECT * FROM ORDERS WHERE «day») SELECT o.day FROM o, UNNEST(ARRAY(SELECT n FROM o))", "cannot follow"},
		{"WITH o AS (SELECT * FROM ORDERS WHERE «day») SELECT a.day FROM o a JOIN (o b JOIN VISITS ON TRUE) ON TRUE", "cannot follow"},
		{"SELECT o.day FROM VISITS v LEFT JOIN (SELECT * FROM ORDERS WHERE «day») o USING (id)", "outer join"},
		{"SELECT o.day FROM (SELECT * FROM ORDERS WHERE «day») o FULL JOIN VISITS v USING (id)", "outer join"},
		{"SELECT o.day FROM VISITS v LEFT JOIN ORDERS o USING (id) WHERE «o.day»", "does not return the day"},
		{"SELECT r.day FROM ORDERS o CROSS JOIN RETURNS r WHERE «o.day»", "does not return the day"},
		{"SELECT day FROM ORDERS WHERE «day» OR n > 1", "does not return the day"},
		{"SELECT day FROM ORDERS WHERE CASE WHEN a AND «day» AND b THEN FALSE END", "does not return the day"},
		{"SELECT day, «day» AS fresh FROM ORDERS WHERE «day»", "does not simply select"},
		{"WITH o AS (SELECT * FROM ORDERS) SELECT day FROM o WHERE «day»", "does not return the day"},
		{"SELECT day FROM VISITS WHERE «day»", "visits is partitioned by dt"},
		{"SELECT dt, day FROM VISITS WHERE «dt»", "day is not the day"},
		{"SELECT DATE_TRUNC(day, MONTH) AS day FROM ORDERS WHERE «day»", "does not return the day"},
		{"SELECT DATE(day, 'Asia/Tokyo') day FROM ORDERS WHERE «day»", "does not return the day"},
		{"SELECT * REPLACE (day + 1 AS day) FROM ORDERS WHERE «day»", "does not return the day"},
		{"SELECT day FROM ORDERS WHERE «day» UNION ALL SELECT day FROM RETURNS", "do not line up"},
		{"SELECT day, due FROM ORDERS WHERE «day» UNION ALL SELECT due, day FROM RETURNS WHERE «day»", "do not line up"},
		{"SELECT day FROM ORDERS TABLESAMPLE SYSTEM (1 PERCENT) WHERE «day»", "TABLESAMPLE"},
		{"SELECT day FROM ORDERS WHERE «day» |> AGGREGATE MAX(day) AS day", "pipe syntax"},
		{"WITH RECURSIVE o AS (SELECT day FROM ORDERS WHERE «day») SELECT * FROM o", "recursive"},
	} {
		if node := martOf(t, partitioned, c[0]); len(node.Filtered) > 0 || node.Whole == nil || !strings.Contains(node.Whole.Message, c[1]) {
			t.Errorf("%s filters %q with the obstacle %v, want %q", c[0], node.Filtered, node.Whole, c[1])
		}
	}
}

func TestIncrementalMartMustReadWholeGroups(t *testing.T) {
	const newer = " FROM ORDERS o WHERE o.ts > (SELECT MAX(ts) FROM SELF) "
	for sql, refused := range map[string]string{
		"SELECT id, SUM(n) n" + newer + "GROUP BY id":                                                                                                   "SUM",
		"SELECT DATE(ts) id, COUNT(*) n" + newer + "GROUP BY 1":                                                                                         "COUNT",
		"SELECT id, SUM(n) OVER (ORDER BY ts) n" + newer:                                                                                                "SUM",
		"WITH fresh AS (SELECT *" + newer + ") SELECT id, LAG(n) OVER (PARTITION BY id) n FROM fresh":                                                   "LAG",
		"SELECT id, MAX(ts) ts, MAX_BY(n, ts) n" + newer + "GROUP BY id":                                                                                "",
		"SELECT *" + newer + "QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY ts DESC) = 1":                                                         "",
		"SELECT ts AS id, SUM(n) n" + newer + "GROUP BY id":                                                                                             "",
		"SELECT id, SUM(n) + ANY_VALUE(s.n) n FROM (SELECT *" + newer + ") JOIN SELF s USING (id)":                                                      "",
		"SELECT DATE(ts) id, SUM(n) n FROM ORDERS WHERE DATE(ts) >= (SELECT MAX(id) FROM SELF) GROUP BY ALL":                                            "",
		"SELECT DATE(ts) d, SUM(n) FROM ORDERS WHERE ts >= TIMESTAMP(IFNULL((SELECT MAX(d) FROM SELF), DATE '1970-01-01')) GROUP BY d":                  "",
		"SELECT DATE(ts) d, SUM(n) FROM ORDERS WHERE ts >= (SELECT TIMESTAMP_TRUNC(MAX(l), DAY) FROM SELF) GROUP BY 1":                                  "",
		"SELECT DATE(ts) d, SUM(n) FROM ORDERS WHERE ts >= IFNULL((SELECT MAX(l) FROM SELF), TIMESTAMP('1970-01-01')) GROUP BY 1":                       "SUM",
		"SELECT c, SUM(n), MAX(DATE(ts)) d FROM ORDERS WHERE ts >= TIMESTAMP((SELECT MAX(d) FROM SELF)) GROUP BY ALL":                                   "SUM",
		"WITH touched AS (SELECT DISTINCT c" + newer + ") SELECT c, SUM(n), MAX(ts) FROM ORDERS JOIN touched USING (c) GROUP BY c":                      "",
		"WITH since AS (SELECT MIN(day) d" + newer + ") SELECT day, SUM(n) FROM ORDERS, since WHERE day >= d GROUP BY day":                              "",
		"WITH fresh AS (SELECT c, n" + newer + ") SELECT c, SUM(n) FROM fresh JOIN VISITS USING (c) GROUP BY c":                                         "SUM",
		"SELECT c, SUM(n) FROM ORDERS o WHERE o.ts > IFNULL((SELECT MAX(m.l) FROM SELF m WHERE m.c = o.c), TIMESTAMP '1970-01-01') GROUP BY o.c":        "SUM",
		"SELECT c, SUM(n) FROM ORDERS o WHERE NOT EXISTS (SELECT 1 FROM SELF m WHERE o.c = m.c AND m.l >= o.ts) GROUP BY c":                             "SUM",
		"SELECT c, SUM(n) FROM ORDERS o WHERE NOT EXISTS (SELECT 1 FROM SELF m WHERE m.c = o.c AND m.t > 0) GROUP BY c":                                 "",
		"SELECT c, day, SUM(n) FROM ORDERS o WHERE day >= (SELECT MAX(m.day) FROM SELF m WHERE m.c = o.c) GROUP BY 1, 2":                                "",
		"SELECT c, SUM(n) FROM (SELECT * FROM ORDERS QUALIFY ROW_NUMBER() OVER (PARTITION BY c, ts) = 1 AND ts > (SELECT MAX(l) FROM SELF)) GROUP BY c": "SUM",
		"SELECT c, SUM(n) FROM (SELECT * FROM ORDERS QUALIFY MAX(ts) OVER (PARTITION BY c) > (SELECT MAX(l) FROM SELF)) GROUP BY c":                     "",
		"SELECT id, SUM(n) OVER (ORDER BY ts) FROM ORDERS QUALIFY ts > (SELECT MAX(ts) FROM SELF)":                                                      "",
		"SELECT id, SUM(n) OVER () n FROM ORDERS":                                                                                                       "",
	} {
		problems := martOf(t, "kind: incremental, key: [id]", sql).Problems()
		if (len(problems) > 0) != (refused != "") || refused != "" && !strings.Contains(problems.Error(), "this "+refused+" needs earlier rows") {
			t.Errorf("%s has the problems %v, want %q", sql, problems, refused)
		}
	}
}

// Deployed code reads whatever a file holds, so no fragment of a query may crash it.
func TestAnyPartOfAQueryCanBeRead(t *testing.T) {
	words := strings.Fields(`WITH o AS ( SELECT DISTINCT * EXCEPT ( n ) , CAST ( day AS DATE ) d FROM ORDERS a LEFT JOIN lake.returns b USING ( id )
		WHERE «a.day» AND n > ( SELECT MAX ( n ) FROM SELF ) GROUP BY 1 WINDOW w AS ( ) ) SELECT day , SUM ( n ) OVER w FROM o , o.xs UNION ALL ( SELECT CURRENT_DATE ( ) ) ; DROP TABLE`)
	for i := range words {
		for _, part := range [][]string{words[:i], words[i:], append(words[:i:i], words[i+1:]...)} {
			sql := strings.TrimSuffix(strings.Join(part, " "), "; DROP TABLE")
			for _, settings := range []string{partitioned, "kind: incremental, key: [id]", "kind: script, checks: [{not_null: [id]}]"} {
				if node := martOf(t, settings, sql); len(node.Filtered) > 0 && node.Whole != nil {
					t.Errorf("%s is built both by day and whole", sql)
				}
			}
		}
	}
}
