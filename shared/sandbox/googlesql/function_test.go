package googlesql_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

var operand = regexp.MustCompile(`«(.*?)»`)

// expectExpressions reads lines of "expressions → result". Each runs twice, since constants are
// computed apart: once as written, and once with every «operand» read from a column.
func expectExpressions(t *testing.T, table string) {
	t.Helper()
	w := newWarehouse(t)
	for line := range strings.Lines(strings.TrimSpace(table)) {
		expression, want, _ := strings.Cut(strings.TrimSpace(line), " → ")
		w.expect("SELECT "+operand.ReplaceAllString(expression, "$1"), want)
		columns := []string{"0 AS c0"}
		fromColumns := operand.ReplaceAllStringFunc(expression, func(match string) string {
			name := fmt.Sprintf("c%d", len(columns))
			columns = append(columns, strings.Trim(match, "«»")+" AS "+name)
			return name
		})
		if len(columns) > 1 {
			w.expect("SELECT "+fromColumns+" FROM (SELECT "+strings.Join(columns, ", ")+")", want)
		}
	}
}

func TestArithmetic(t *testing.T) {
	expectExpressions(t, `
		«7» / 2, DIV(«-7», 2), MOD(«-7», 2), MOD(«7», -2), - «-1» → 3.5 -3 -1 1 1
		«1» / 0 → error: division by zero
		«0.0» / 0 → error: division by zero
		DIV(«1», 0) → error: division by zero
		MOD(«1», 0) → error: division by zero
		«NUMERIC '1'» / 0 → error: division by zero
		IF(«0» = 0, 0, 1 / «0»), CASE WHEN «TRUE» THEN 1 ELSE ERROR('no') END, COALESCE(«1», DIV(1, «0»)) → 0.0 1 1
		SAFE_DIVIDE(«1», 0), IEEE_DIVIDE(«-1», 0), IEEE_DIVIDE(«0», 0), «CAST(NULL AS INT64)» / 0 → NULL -Infinity NaN NULL
		SAFE_DIVIDE(1 / «0», 1) → error: division by zero
		SAFE_ADD(DIV(1, «0»), 1) → error: division by zero
		«9223372036854775807» + 1 → error: int64 overflow
		«4611686018427387904» * 2 → error: int64 overflow
		ABS(«-9223372036854775808») → error: int64 overflow
		DIV(«-9223372036854775808», -1) → error: int64 overflow
		«2147483647» + 1, SAFE_ADD(«9223372036854775807», 1), SAFE_NEGATE(«-9223372036854775808»), SAFE_MULTIPLY(«2» + 1, 3) → 2147483648 NULL NULL 9
		«1e308» * 10 → error: double overflow
		«CAST('inf' AS FLOAT64)» + 1, SAFE.SQRT(«-1»), SQRT(«25»), POW(«2», 10), LOG10(«1000»), LOG(«8», 2) → Infinity NULL 5.0 1024.0 3.0 3.0
		LN(«0») → error: LN(0)
		«NUMERIC '2'» / 3, «NUMERIC '0.1'» + NUMERIC '0.2', «NUMERIC '0.000000001'» * NUMERIC '-0.5' → 0.666666667 0.3 -0.000000001
		«NUMERIC '99999999999999999999999999999'» + 1 → error: numeric overflow
		«NUMERIC '1e20'» * NUMERIC '1e9' → error: numeric overflow
		«BIGNUMERIC '1'» / 3, «BIGNUMERIC '9'» < 10, «BIGNUMERIC '-9'» < -10, -«BIGNUMERIC '1'» + 3 → 0.33333333333333333333333333333333333333 true false 2
		ROUND(«2.5»), ROUND(«-2.5»), ROUND(«123.7», -1), ROUND(«1.235», 2), TRUNC(«-2.8»), FLOOR(«-2.3»), CEIL(«2.3») → 3.0 -3.0 120.0 1.24 -2.0 -3.0 3.0
		ROUND(«NUMERIC '2.25'», 1, 'ROUND_HALF_EVEN'), ROUND(«NUMERIC '-2.25'», 1), FLOOR(«NUMERIC '-2.3'»), CEIL(«NUMERIC '2.3'») → 2.2 -2.3 -3 3
		«-1» >> 60, «1» << 63, «6» & 3, «6» ^ 3, ~«0», SIGN(«-5»), RANGE_BUCKET(«20», [0, 10, 20, 30]) → 15 -9223372036854775808 2 5 -1 -1 3
		ERROR(«'stop here'») → error: stop here`)
}

func TestComparisons(t *testing.T) {
	expectExpressions(t, strings.NewReplacer("NAN", "CAST('nan' AS FLOAT64)", "NOINT", "CAST(NULL AS INT64)").Replace(`
		«NAN» = NAN, «NAN» != NAN, «NAN» > 1, «1.0» < NAN, «NAN» >= NOINT, «NAN» IS DISTINCT FROM NAN, «0.0» = -0.0 → false true false false NULL false true
		«NAN» IN (NAN), «NAN» IN UNNEST([NAN]), «NAN» IN (SELECT NAN), «NAN» BETWEEN 0 AND NAN, NULLIF(«NAN», NAN) → false false false false NaN
		CASE «NAN» WHEN NAN THEN 1 ELSE 2 END, CASE «NOINT» WHEN NULL THEN 1 ELSE 2 END → 2 2
		GREATEST(«1», NULL), LEAST(«1.0», NAN), LEAST(«'b'», 'B'), GREATEST(«1», 3, 2) → NULL NaN B 3
		«1» IN (2, NULL), «1» NOT IN (1, NULL), «NOINT» IN UNNEST(«ARRAY<INT64>[]»), «1» IN UNNEST(«[2, NULL]»), «2» IN UNNEST(«[2, NULL]») → NULL false false NULL true
		«1» IN UNNEST(«CAST(NULL AS ARRAY<INT64>)»), «NOINT» IN (SELECT 1 FROM UNNEST([1]) WHERE FALSE) → false false
		(«1», NOINT) = (1, NULL), («1», NOINT) = (2, NULL), («1», 2) != (1, 2), («1», 2) IN (SELECT AS STRUCT 1, 2) → NULL false false true
		«CAST(NULL AS BOOL)» IS TRUE, NOT «CAST(NULL AS BOOL)», «FALSE» AND NULL, «TRUE» OR NULL, «CAST(NULL AS BOOL)» IS NOT FALSE → false NULL false true true
		«'a_c'» LIKE r'a\_%', «'abc'» LIKE r'a\_%', «'日本'» LIKE '__', «'A'» LIKE 'a', «'ab'» LIKE ANY ('x', 'a%') → true false true false true
		«INTERVAL 1 MONTH» = INTERVAL 30 DAY → error: not supported in the sandbox: comparing or grouping INTERVAL`))
}

func TestCasts(t *testing.T) {
	expectExpressions(t, `
		CAST(«2.5» AS INT64), CAST(«-0.5» AS INT64), CAST(«NUMERIC '2.5'» AS INT64), CAST(«'0x1F'» AS INT64), CAST(«' -12 '» AS INT64), CAST(«TRUE» AS INT64) → 3 -1 3 31 -12 1
		SAFE_CAST(«'1.0'» AS INT64), SAFE_CAST(«'1_0'» AS INT64), SAFE_CAST(«''» AS FLOAT64), SAFE_CAST(«'t'» AS BOOL), SAFE_CAST(«1e19» AS INT64) → NULL NULL NULL NULL NULL
		SAFE_CAST(«'2026/01/02'» AS DATE), SAFE_CAST(«'2026-02-30'» AS DATE), SAFE_CAST(«'2026-01-02 00:00:00'» AS DATE), SAFE_CAST(«b'\xff'» AS STRING) → NULL NULL NULL NULL
		CAST(CONCAT('a', «'pple'») AS INT64) → error: Bad int64 value: apple
		CAST(IEEE_DIVIDE(«0», 0) AS INT64) → error: non-finite
		CAST(«'TrUe'» AS BOOL), CAST(«-3» AS BOOL), CAST(«'-Infinity'» AS FLOAT64), CAST(«'1.0000000005'» AS NUMERIC), CAST(«0.1» AS NUMERIC) → true true -Infinity 1.000000001 0.1
		CAST(«1.0» AS STRING), CAST(«1e20» AS STRING), CAST(«1234567.5» AS STRING), CAST(«NUMERIC '1.50'» AS STRING), CAST(«FALSE» AS STRING) → 1 1e+20 1234567.5 1.5 false
		CAST(«TIMESTAMP '2026-01-02 03:04:05.6'» AS STRING), CAST(«DATE '0001-02-03'» AS STRING) → 2026-01-02 03:04:05.600+00 0001-02-03
		CAST(«'1970-1-1T09:00:01 Asia/Tokyo'» AS TIMESTAMP), CAST(«'1970-01-01 00:00:01Z'» AS TIMESTAMP), CAST(«'1970-01-01'» AS TIMESTAMP), CAST(«DATE '1970-01-01'» AS TIMESTAMP) → 1000000 1000000 0 0
		CAST(«TIMESTAMP '2026-01-02 01:00:00+09'» AS DATE), CAST(«DATETIME '2026-01-02 03:04:05'» AS TIME), CAST(«'23:59:59.5'» AS TIME) → 2026-01-01 03:04:05 23:59:59.500000
		CAST(«STRUCT(1 AS a, 2 AS b)» AS STRUCT<b STRING, a FLOAT64>).a, CAST(«IF(FALSE, STRUCT(1), NULL)» AS STRUCT<FLOAT64>) IS NULL → 2.0 true
		CAST(«'1e2'» AS BIGNUMERIC), CAST(«BIGNUMERIC '1.5'» AS INT64), CAST(«'P1Y2D'» AS INTERVAL), ST_ASTEXT(ST_GEOGFROMTEXT(«'point(1.0 2)'»)) → 100 2 1-0 2 0:0:0 POINT(1 2)`)
}

func TestStrings(t *testing.T) {
	expectExpressions(t, `
		CONCAT(«'a'», NULL), «'a'» || 'b', CONCAT(«'n'», 1), LENGTH(«'абв'»), BYTE_LENGTH(«'абв'»), UPPER(«'ßé'»), LOWER(«'ÉA'») → NULL ab n1 3 6 SSÉ éa
		SUBSTR(«'apple'», 2, 2), SUBSTR(«'apple'», -2), SUBSTR(«'apple'», 0, 1), SUBSTR(«'apple'», -9, 2), SUBSTR(«'apple'», 9) = '', LEFT(«'日本語'», 2), RIGHT(«'ab'», 5) → pp le a ap true 日本 ab
		SUBSTR(«'a'», 1, -1) → error: cannot be negative
		TRIM(«'\t a \n'»), LTRIM(«'xyax'», 'yx'), RTRIM(«'xax'», 'x'), LPAD(«'abc'», 8, 'def'), RPAD(«'abc'», 2), REVERSE(«'日本'»), REPEAT(«'ab'», 2) → a ax xa defdeabc ab 本日 abab
		SPLIT(«'a,,b'»), ARRAY_LENGTH(SPLIT(«''»)), SPLIT(«'日本'», ''), ARRAY_TO_STRING(«['a', NULL, 'b']», '-'), ARRAY_TO_STRING(«['a', NULL]», '-', '?') → [a  b] 1 [日 本] a-b a-?
		STRPOS(«'日本語'», '語'), INSTR(«'banana'», 'an', -1), INSTR(«'banana'», 'ana', 1, 2), REPLACE(«'aa'», '', 'x'), TRANSLATE(«'abc'», 'ab', 'x'), INITCAP(«'a-bC d'») → 3 4 4 aa xc A-Bc D
		REGEXP_EXTRACT(«'a@b.c'», r'@(\w+)'), REGEXP_EXTRACT(«'a'», 'x'), REGEXP_EXTRACT_ALL(«'a1b22'», r'\d+'), REGEXP_REPLACE(«'ab'», '(a)', r'$\1\0'), REGEXP_CONTAINS(«'ab'», '^b') → b NULL [1 22] $aab false
		REGEXP_CONTAINS(«'a'», CONCAT('(', '')) → error: Cannot parse regular expression
		TO_HEX(MD5(«'Hello World'»)), TO_BASE64(«b'\xff\x00'»), TO_HEX(FROM_HEX(«'aFF'»)), TO_HEX(«b'\xff'» || b'\x00'), LENGTH(SHA256(«b''»)) → b10a8db164e0754105b7a99be72e3fe5 /wA= 0aff ff00 32
		FARM_FINGERPRINT(«'1footrue'») → -1541654101129638711
		FORMAT("%05d|%'d|%.2f|%-3s|%T|%t", «12», «1234567», «1.005», «'a'», «'q'», «CAST(NULL AS INT64)»), FORMAT('%d', «CAST(NULL AS INT64)») → 00012|1,234,567|1.00|a  |"q"|NULL NULL`)
}

func TestDatesAndTimes(t *testing.T) {
	expectExpressions(t, `
		CURRENT_DATE(), CURRENT_DATE(«'Asia/Tokyo'»), CURRENT_DATETIME(«'-03:30'»), STRING(CURRENT_TIMESTAMP()) → 2026-10-11 2026-10-12 2026-10-11T17:00:00 2026-10-11 20:30:00+00
		DATE_ADD(«DATE '2024-01-31'», INTERVAL 1 MONTH), DATE_SUB(«DATE '2024-02-29'», INTERVAL 1 YEAR), «DATE '2024-03-01'» - 1, 1 + «DATE '2024-03-01'» → 2024-02-29 2023-02-28 2024-02-29 2024-03-02
		DATE_ADD(«DATE '9999-12-31'», INTERVAL 1 DAY) → error: out of range
		DATE(«2026», 2, 30) → error: invalid date
		DATE_DIFF(«DATE '2017-10-15'», '2017-10-14', WEEK), DATE_DIFF(«DATE '2017-10-15'», '2017-10-14', ISOWEEK), DATE_DIFF(«DATE '2017-12-30'», '2014-12-30', ISOYEAR), DATE_DIFF(«DATE '2020-01-01'», '2019-12-31', QUARTER) → 1 0 2 1
		TIMESTAMP_DIFF(«TIMESTAMP '2001-02-01 01:00:00'», '2001-02-01 00:00:01', HOUR), DATETIME_DIFF(«DATETIME '2001-02-01 01:00:00'», '2001-02-01 00:00:01', HOUR) → 0 1
		DATE_TRUNC(«DATE '2017-11-05'», WEEK(MONDAY)), DATE_TRUNC(«DATE '2015-06-15'», ISOYEAR), DATE_TRUNC(«DATE '2026-06-15'», QUARTER), LAST_DAY(«DATE '2024-02-01'») → 2017-10-30 2014-12-29 2026-04-01 2024-02-29
		STRING(TIMESTAMP_TRUNC(«TIMESTAMP '2008-12-25 15:30:00'», DAY, 'America/Los_Angeles')), STRING(«TIMESTAMP '2008-12-25 15:30:00'», 'Asia/Kolkata') → 2008-12-25 08:00:00+00 2008-12-25 21:00:00+05:30
		EXTRACT(DAYOFWEEK FROM «DATE '2017-11-05'»), EXTRACT(WEEK FROM «DATE '2017-11-05'»), EXTRACT(WEEK FROM «DATE '2016-01-01'»), EXTRACT(ISOWEEK FROM «DATE '2016-01-01'») → 1 45 0 53
		EXTRACT(HOUR FROM «TIMESTAMP '2026-07-01 12:00:00'» AT TIME ZONE 'America/New_York'), EXTRACT(DATE FROM «TIMESTAMP '2026-07-01 15:00:00'» AT TIME ZONE 'Asia/Tokyo') → 8 2026-07-02
		STRING(TIMESTAMP(«DATETIME '2024-03-10 02:30:00'», 'America/Los_Angeles')), STRING(TIMESTAMP(«'2024-11-03 01:30:00'», 'America/Los_Angeles')) → 2024-03-10 10:30:00+00 2024-11-03 08:30:00+00
		DATE(«TIMESTAMP '2026-01-01'», 'Mars/Olympus') → error: Invalid time zone
		UNIX_SECONDS(«TIMESTAMP '1969-12-31 23:59:59.5'»), UNIX_DATE(«DATE '2008-12-25'»), TIMESTAMP_MILLIS(«1500»), «TIMESTAMP '1970-01-01'» + INTERVAL «2» SECOND → -1 14238 1500000 2000000
		TIME_ADD(«TIME '23:30:00'», INTERVAL 1 HOUR), DATETIME(«DATE '2026-01-02'», TIME(3, 4, 5)), TIME_DIFF(«TIME '15:30:00'», '14:35:00', MINUTE) → 00:30:00 2026-01-02T03:04:05 55
		FORMAT_DATE('%x %b-%e %Y%%F Q%Q', «DATE '2008-12-05'»), FORMAT_TIMESTAMP('%FT%H:%M:%E3S%Ez', «TIMESTAMP '2008-12-25 15:30:00'», 'Asia/Tokyo') → 12/05/08 Dec- 5 2008%F Q4 2008-12-26T00:30:00.000+09:00
		PARSE_DATE('%Y%m%d', «'20081225'»), PARSE_DATE('%A %b %e %y', «'thursday Dec 25 69'»), SAFE.PARSE_DATE('%F', «'2008-02-30'»), PARSE_TIME('%I:%M %p', «'12:05 AM'») → 2008-12-25 1969-12-25 NULL 00:05:00
		PARSE_TIMESTAMP('%F %H:%M:%E*S%Ez', «'1970-01-01 09:00:00.25+09:00'»), PARSE_TIMESTAMP('%d/%m/%Y %H', «'01/01/1970 09'», 'Asia/Tokyo') → 250000 0
		PARSE_DATE('%F', «'2008-12-25 x'») → error: Failed to parse
		GENERATE_DATE_ARRAY(«DATE '2016-01-01'», '2016-05-31', INTERVAL 2 MONTH), GENERATE_DATE_ARRAY(«DATE '2016-01-02'», '2016-01-01') → [2016-01-01 2016-03-01 2016-05-01] []`)
}

func TestArraysAndJSON(t *testing.T) {
	expectExpressions(t, `
		«[1, 2]»[OFFSET(1)], «[1, 2]»[ORDINAL(1)], «[1, 2]»[0], «[1, 2]»[SAFE_OFFSET(-1)], «[1, 2]»[SAFE_ORDINAL(3)], ARRAY_LAST(«[1, 2]») → 2 1 1 NULL NULL 2
		«[1, 2]»[OFFSET(2)] → error: Array index 2 is out of bounds
		ARRAY_CONCAT(«[1]», [2]), ARRAY_CONCAT(«[1]», CAST(NULL AS ARRAY<INT64>)) IS NULL, ARRAY_REVERSE(«[1, 2]»), GENERATE_ARRAY(«10», 0, -4), GENERATE_ARRAY(«0», 1, 0.5) → [1 2] true [2 1] [10 6 2] [0.0 0.5 1.0]
		«[1, NULL]» → error: Array cannot have a null element
		«STRUCT(1, 'a' AS b, STRUCT([2] AS d) AS c)».c.d, «STRUCT(1, 2)» → [2] {1 2}
		JSON_VALUE(«'{"a": {"b.c": [1.50, "x"]}}'», '$.a."b.c"[0]'), JSON_VALUE(«'{"a": []}'», '$.a'), JSON_EXTRACT_SCALAR(«'{"a.b": true}'», "$['a.b']"), JSON_VALUE(«'nonsense'») → 1.50 NULL true NULL
		JSON_QUERY(«'{"a": {"z": 1, "b": null}}'», '$.a'), JSON_QUERY(«'{"a": null}'», '$.a') IS NULL, JSON_QUERY(«JSON '{"a": null}'», '$.a'), JSON_VALUE_ARRAY(«'["a", 1]'») → {"z":1,"b":null} true null [a 1]
		STRING(«JSON '{"a": ["x"]}'».a[0]), INT64(«JSON '10.0'»), SAFE.BOOL(«JSON '1'»), JSON_TYPE(«JSON '[]'»), PARSE_JSON(«'{"b": 1, "a": 2}'») → x 10 NULL array {"a":2,"b":1}
		TO_JSON_STRING(STRUCT(«9007199254740993» AS n, «[1.5]» AS a, «'"'» AS s, «CAST(NULL AS DATE)» AS d, «TIMESTAMP '2017-03-06 12:34:56'» AS t, «NUMERIC '1.5'» AS m)) → {"n":"9007199254740993","a":[1.5],"s":"\"","d":null,"t":"2017-03-06T12:34:56Z","m":"1.5"}
		TO_JSON_STRING(«ARRAY<INT64>[]»), TO_JSON_STRING(«INTERVAL '10:20:30.52' HOUR TO SECOND»), TO_JSON_STRING(«RANGE<DATE> '[2024-07-24, UNBOUNDED)'») → [] "PT10H20M30.52S" {"start":"2024-07-24","end":null}
		JSON_OBJECT('b', «1», 'a', «[TRUE]»), JSON_ARRAY(), TO_JSON(«STRUCT(2 AS z, 1 AS y)») → {"a":[true],"b":1} [] {"y":1,"z":2}`)
}
