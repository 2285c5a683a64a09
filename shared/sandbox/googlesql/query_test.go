package googlesql_test

import (
	"path/filepath"
	"testing"

	"github.com/freshet-data/freshet/shared/sandbox/googlesql"
)

func TestQueries(t *testing.T) {
	w := newWarehouse(t)
	w.run(`CREATE TABLE s (id INT64, shop STRING, amount INT64, tags ARRAY<STRING>);
		INSERT s VALUES (1, 'a', 10, ['x', 'y']), (2, 'a', 20, []), (3, 'b', NULL, ['y']), (4, NULL, 20, NULL);
		CREATE TABLE shops AS SELECT 'a' AS shop, '壱' AS name UNION ALL SELECT 'c', '参';
		CREATE TABLE f AS SELECT x FROM UNNEST([1, NULL, CAST('nan' AS FLOAT64), CAST('-inf' AS FLOAT64)]) x;
		CREATE VIEW totals AS SELECT shop, SUM(amount) AS total FROM s GROUP BY shop`)
	for _, c := range [][2]string{
		// Ordering.
		{"SELECT x FROM f ORDER BY x", "NULL | NaN | -Infinity | 1.0"},
		{"SELECT x FROM f ORDER BY x DESC", "1.0 | -Infinity | NaN | NULL"},
		{"SELECT x FROM f ORDER BY x NULLS LAST LIMIT 2 OFFSET 2", "1.0 | NULL"},
		{"SELECT id, (SELECT COUNT(*) FROM s i WHERE i.id < s.id) FROM s ORDER BY -id LIMIT 2", "4 3 | 3 2"},
		{"SELECT n FROM UNNEST([BIGNUMERIC '10', -2, 9, -10]) n ORDER BY n", "-10 | -2 | 9 | 10"},
		// Joins and subqueries.
		{"SELECT shop, id, name FROM s FULL JOIN shops USING (shop) ORDER BY 1, 2", "NULL 4 NULL | a 1 壱 | a 2 壱 | b 3 NULL | c NULL 参"},
		{"SELECT id, name FROM s LEFT JOIN shops p ON s.shop = p.shop AND id > 1 ORDER BY id", "1 NULL | 2 壱 | 3 NULL | 4 NULL"},
		{"SELECT COUNT(*) FROM f a JOIN f b USING (x)", "2"},
		{"SELECT COUNT(*) FROM s a JOIN s b ON a.amount / 10 = b.id", "3"},
		{"SELECT shop FROM shops WHERE shop NOT IN (SELECT shop FROM s)", ""},
		{"SELECT shop FROM shops p WHERE NOT EXISTS (SELECT 1 FROM s WHERE shop = p.shop)", "c"},
		{"SELECT (SELECT SUM(amount) / 4 FROM s WHERE shop = p.shop) FROM shops p ORDER BY shop", "7.5 | NULL"},
		{"SELECT (SELECT id FROM s)", "error: Scalar subquery produced more than one element"},
		{"SELECT 1 FROM s a LEFT JOIN s b ON a.id = b.id AND EXISTS (SELECT 1 FROM s c WHERE c.id = a.id + b.id)", "error: not supported in the sandbox"},
		{"SELECT a.shop, b.shop FROM totals a JOIN totals b ON a.total > b.total", "a NULL"},
		{"WITH a AS (SELECT id FROM s), b AS (WITH a AS (SELECT id + 1 AS id FROM a) SELECT * FROM a) SELECT COUNT(*) FROM a JOIN b USING (id) JOIN a c USING (id)", "3"},
		{"WITH RECURSIVE n AS (SELECT 1 AS i UNION ALL SELECT i + 1 FROM n WHERE i < 4) SELECT SUM(a.i * b.i) FROM n a, n b", "100"},
		{"WITH RECURSIVE n AS (SELECT 1 AS i UNION ALL SELECT i FROM n) SELECT COUNT(*) FROM n", "error: maximum number of iterations"},
		{"SELECT shop FROM s EXCEPT DISTINCT SELECT shop FROM shops ORDER BY 1", "NULL | b"},
		{"SELECT shop FROM s INTERSECT DISTINCT SELECT shop FROM shops", "a"},
		{"SELECT 1 AS a, 'x' AS b UNION ALL BY NAME SELECT 'y' AS b, 2.5 AS a", "1.0 x | 2.5 y"},
		{"FROM s |> WHERE id < 3 |> AGGREGATE SUM(amount) AS total GROUP BY shop", "a 30"},
		{"SELECT (SELECT SUM(s.id) FROM UNNEST([1, 2])), (SELECT SUM(s.id) OVER () FROM UNNEST([1, 2]) LIMIT 1) FROM s ORDER BY id LIMIT 2", "2 2 | 4 4"},
		{"SELECT (SELECT COUNT(*) FROM UNNEST(['y', 'z']) t WHERE t IN UNNEST(s.tags)) FROM s ORDER BY id", "1 | 0 | 1 | 0"},
		{"SELECT (SELECT COUNTIF(x < s.id / 2) FROM f WHERE x <= s.id / 2) FROM s ORDER BY id", "1 | 1 | 2 | 2"},
		{"SELECT (SELECT MAX(tags[SAFE_OFFSET(o - 1)]) FROM UNNEST([1, 2]) o) FROM s ORDER BY id", "y | NULL | y | NULL"},
		{"SELECT id, SAFE_ADD(id, (SELECT MAX(id) FROM s i WHERE i.id < s.id)) FROM s WHERE id / 2 > (SELECT AVG(id) / 2 FROM s) ORDER BY id", "3 5 | 4 7"},
		{"SELECT ARRAY(SELECT DISTINCT x FROM UNNEST([3, 1, 3, 2, 1]) x), ARRAY(SELECT 3 UNION ALL SELECT 1 UNION ALL SELECT 2)", "[3 1 2] [3 1 2]"},
		{"SELECT (shop, amount) IN (SELECT (shop, 10) FROM shops), (shop, 20) IN (SELECT (shop, amount) FROM s) FROM s ORDER BY id", "true true | false true | false NULL | false NULL"},
		{"SELECT x IN (SELECT x FROM f), x IN (SELECT x FROM f WHERE x IS NOT NULL) FROM f ORDER BY x", "NULL NULL | NULL false | true true | true true"},
		{"SELECT id, name FROM s FULL JOIN shops p ON s.shop = p.shop AND id IN (SELECT 2) AND name != '' WHERE name IS NOT NULL ORDER BY id", "NULL 参 | 2 壱"},
		// Arrays.
		{"SELECT id, tag, o FROM s, s.tags tag WITH OFFSET o ORDER BY id, o", "1 x 0 | 1 y 1 | 3 y 0"},
		{"SELECT id, tag, o FROM s LEFT JOIN UNNEST(tags) tag WITH OFFSET o WHERE id > 1 ORDER BY id", "2 NULL NULL | 3 y 0 | 4 NULL NULL"},
		{"SELECT id, tag FROM s LEFT JOIN UNNEST(tags) tag ON tag = 'x' WHERE id IN (1, 3) ORDER BY id", "1 x | 3 NULL"},
		{"SELECT ARRAY(SELECT UPPER(t) FROM UNNEST(tags) t ORDER BY t DESC), EXISTS (SELECT 1 FROM s.tags t WHERE t = 'x') FROM s ORDER BY id LIMIT 2", "[Y X] true | [] false"},
		{"SELECT (SELECT t FROM UNNEST(tags) t ORDER BY t DESC LIMIT 1) FROM s ORDER BY id", "y | NULL | y | NULL"},
		{"SELECT b, r.a FROM UNNEST([STRUCT(1 AS a, 'p' AS b), (2, 'q')]) r", "p 1 | q 2"},
		{"SELECT AS STRUCT s.* EXCEPT (tags) REPLACE (id * 2 AS id) FROM s WHERE id = 1", "2 a 10"},
		{"SELECT ARRAY_AGG(s ORDER BY amount DESC, id LIMIT 1)[OFFSET(0)].id FROM s", "2"},
		// Aggregates.
		{"SELECT COUNT(*), COUNT(DISTINCT amount), COUNTIF(amount > 10), SUM(DISTINCT amount), AVG(id), LOGICAL_AND(amount > 5) FROM s", "4 2 2 30 2.5 true"},
		{"SELECT COUNT(*), COUNTIF(id > 0), SUM(id), ARRAY_AGG(id) IS NULL, STRING_AGG(shop) FROM s WHERE FALSE", "0 0 NULL true NULL"},
		{"SELECT MIN(x), MAX(x), STDDEV(x), COUNT(DISTINCT x) FROM f", "NaN NaN NaN 3"},
		{"SELECT AVG(n), SUM(n), VAR_SAMP(n), MAX(CAST(n * 5 AS BIGNUMERIC)) FROM UNNEST([NUMERIC '1', 2, 3, 0, 0, 0]) n", "1 6 1.6 15"},
		{"SELECT SUM(n) FROM UNNEST([9223372036854775807, 1]) n", "error: int64 overflow"},
		{"SELECT SUM(n), SUM(DISTINCT n), AVG(n) FROM UNNEST([BIGNUMERIC '1e-38', 1, 1, NULL]) n", "2.00000000000000000000000000000000000001 1.00000000000000000000000000000000000001 0.66666666666666666666666666666666666667"},
		{"SELECT SUM(n) IS NULL, AVG(n) IS NULL FROM UNNEST([CAST(NULL AS BIGNUMERIC)]) n", "true true"},
		{"SELECT MAX(s), COUNT(s) FROM (SELECT SUM(n) OVER (ORDER BY n) s FROM UNNEST([BIGNUMERIC '10', NULL, 9]) n)", "19 2"},
		{"SELECT SUM(n) FROM UNNEST([BIGNUMERIC '5e38', BIGNUMERIC '5e38']) n", "error: BigNumeric overflow"},
		{"SELECT STDDEV(n) FROM UNNEST([BIGNUMERIC '1']) n", "error: not supported in the sandbox: the function STDDEV_SAMP on BIGNUMERIC"},
		{"SELECT ARRAY_AGG(DISTINCT amount IGNORE NULLS ORDER BY amount DESC), STRING_AGG(shop, '-' ORDER BY id DESC LIMIT 2), ARRAY_CONCAT_AGG(tags ORDER BY id DESC) FROM s", "[20 10] b-a [y x y]"},
		{"SELECT ARRAY_AGG(amount) FROM s", "error: Array cannot have a null element"},
		{"SELECT MAX_BY(shop, id), MIN_BY(id, amount), ANY_VALUE(id HAVING MAX shop) FROM s", "NULL 1 3"},
		{"SELECT shop, GROUPING(shop), SUM(id) FROM s GROUP BY ROLLUP (shop) ORDER BY 2, 1", "NULL 0 4 | a 0 3 | b 0 3 | NULL 1 10"},
		{"SELECT UPPER(shop) AS u, COUNT(*) FROM s GROUP BY ALL HAVING COUNT(*) > 1", "A 2"},
		{"SELECT * FROM (SELECT shop, amount FROM s) PIVOT (SUM(amount) FOR shop IN ('a', 'b'))", "30 NULL"},
		{"SELECT k, v FROM (SELECT id, amount FROM s WHERE id IN (1, 3)) UNPIVOT (v FOR k IN (id, amount)) ORDER BY v", "id 1 | id 3 | amount 10"},
		// Windows.
		{"SELECT RANK() OVER w, DENSE_RANK() OVER w, SUM(id) OVER w FROM s WINDOW w AS (ORDER BY amount DESC) ORDER BY id", "3 2 7 | 1 1 6 | 4 3 10 | 1 1 6"},
		{"SELECT LAG(id, 2, -1) OVER w, LAST_VALUE(amount IGNORE NULLS) OVER w, NTILE(3) OVER w FROM s WINDOW w AS (ORDER BY id) ORDER BY id", "-1 10 1 | -1 20 1 | 1 20 2 | 2 20 3"},
		{"SELECT AVG(id) OVER (ORDER BY id ROWS 1 PRECEDING), COUNT(*) OVER (ORDER BY amount RANGE BETWEEN 10 PRECEDING AND CURRENT ROW) FROM s ORDER BY id", "1.0 1 | 1.5 3 | 2.5 1 | 3.5 3"},
		{"SELECT DISTINCT PERCENTILE_CONT(id, 0.5) OVER (), PERCENTILE_DISC(id, 0.5) OVER (), COUNT(DISTINCT shop) OVER () FROM s", "2.5 2 2"},
		{"SELECT STRING_AGG(shop) OVER w, ARRAY_AGG(id) OVER w FROM s WINDOW w AS (ORDER BY id DESC) ORDER BY id LIMIT 1", "b,a,a [4 3 2 1]"},
		{"SELECT id FROM s QUALIFY ROW_NUMBER() OVER (PARTITION BY shop ORDER BY amount DESC) = 1 ORDER BY id", "2 | 3 | 4"},
		{"SELECT ROW_NUMBER() OVER (PARTITION BY x) FROM f", "error: Partitioning by expressions of type FLOAT64 is not allowed"},
		// Scripts.
		{"DECLARE d DATE DEFAULT '2026-01-01'; DECLARE n, m INT64; SET n = (SELECT MAX(id) FROM s); BEGIN SET d = d + n; END; SELECT d, m", "2026-01-05 NULL"},
		{"DECLARE r DEFAULT (SELECT ARRAY_AGG(STRUCT(id, 1.5 AS x) ORDER BY id) FROM s); SELECT r[1]", "{2 1.5}"},
		{"DECLARE a, b INT64 DEFAULT 1; DECLARE x FLOAT64; SET b = 2; SET (a, B, x) = (b, a, 3); SELECT a, b, x / 2", "2 1 1.5"},
		{"DECLARE ids ARRAY<INT64>; SET (ids) = (SELECT AS STRUCT ARRAY_AGG(DISTINCT n IGNORE NULLS) FROM UNNEST([7, NULL, 7]) n); SELECT 7 IN UNNEST(ids), ARRAY_LENGTH(ids)", "true 1"},
		{"DECLARE a, b INT64 DEFAULT 1; SET (a, b) = (SELECT AS STRUCT id, id FROM s WHERE FALSE); SELECT a, b", "NULL NULL"},
		{"DECLARE a, b INT64; SET (a, b) = (1, 2, 3)", "error: Cannot coerce expression"},
		{"DECLARE a INT64; SET (a, b) = (1, 2)", "error: Undeclared variable: b"},
		{"DECLARE n INT64; SET n = 'a'", "error: Cannot coerce expression 'a' to type INT64 at [1:26]"},
		{"ASSERT (SELECT COUNT(*) FROM s) = 4; SELECT 1", "1"},
		{"ASSERT NULL AS 'no rows'", "error: no rows"},
	} {
		w.expect(c[0], c[1])
	}
}

// DuckDB may reorder filters, and evaluate a function over a stored dictionary rather than over the rows.
func TestFilteredRowsCannotFail(t *testing.T) {
	w := &warehouse{TB: t, db: must(googlesql.Open(filepath.Join(t.TempDir(), "test.db"))), tables: catalog{}}
	defer w.db.Close()
	w.run("CREATE TABLE t AS SELECT MOD(i, 2) AS kind, IF(MOD(i, 2) = 0, '7', 'text') AS s FROM UNNEST(GENERATE_ARRAY(1, 50000)) i")
	must(w.db.Exec("CHECKPOINT"))
	w.expect("SELECT SUM(n) FROM (SELECT CAST(s AS INT64) AS n FROM t WHERE kind = 0) WHERE n > 0", "175000")
	w.expect("SELECT COUNT(*) FROM (SELECT * FROM t WHERE kind != 0) WHERE 1 / kind > 0", "25000")
}
