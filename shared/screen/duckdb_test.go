//go:build cgo

package screen

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2"
)

// duckColumn is a column that DuckDB writes. Its values are its extremes, then random ones, with NULLs among them.
type duckColumn struct {
	duckType, declared string
	extremes           []string
	// random is SQL over n, a random integer between -1,000,000 and 1,000,000.
	random string
	// loaded is SQL over v, the screen's JSON for the value, that gives what DuckDB reads from the file. By default it is a cast.
	loaded string
}

func integers(duckType, declared, least, most string) duckColumn {
	return duckColumn{duckType, declared, []string{least, most}, fmt.Sprintf("least(greatest(n, %s), %s)", least, most), ""}
}

func decimals(precision, scale int) duckColumn {
	most := strings.Repeat("9", precision-scale) + "." + strings.Repeat("9", scale)
	return duckColumn{fmt.Sprintf("DECIMAL(%d, %d)", precision, scale), "BIGNUMERIC", []string{"'" + most + "'", "'-" + most + "'"}, "n % 1000 / 100", ""}
}

func nested(duckType, declared, random string, extremes ...string) duckColumn {
	return duckColumn{duckType, declared, extremes, random, "v::" + duckType}
}

var (
	timeExtremes = []string{"'0001-01-01 00:00:00'", "'9999-12-31 23:59:59'", "'1969-12-31 23:59:59'"}

	duckColumns = []duckColumn{
		{"BOOLEAN", "BOOL", nil, "n > 0", ""},
		integers("TINYINT", "INT64", "-128", "127"),
		integers("SMALLINT", "INT64", "-32768", "32767"),
		integers("INTEGER", "INT64", "-2147483648", "2147483647"),
		integers("BIGINT", "INT64", "-9223372036854775808", "9223372036854775807"),
		integers("UTINYINT", "INT64", "0", "255"),
		integers("USMALLINT", "INT64", "0", "65535"),
		integers("UINTEGER", "INT64", "0", "4294967295"),
		integers("UBIGINT", "NUMERIC", "0", "18446744073709551615"),
		{"HUGEINT", "FLOAT64", []string{"'170141183460469231731687303715884105727'"}, "n", "(v->>'$')::DOUBLE"},
		{"FLOAT", "FLOAT64", []string{"'3.4028235e38'", "'1e-45'", "'nan'", "'inf'", "'-inf'", "16777216"}, "n / 7", "(v->>'$')::DOUBLE"},
		{"DOUBLE", "FLOAT64", []string{"'1.7976931348623157e308'", "'5e-324'", "'nan'", "'-inf'", "9007199254740994"}, "n / 7", ""},
		decimals(4, 2), decimals(9, 2), decimals(18, 6), decimals(38, 10),
		{"DATE", "DATE", []string{"'0001-01-01'", "'9999-12-31'", "'1969-12-31'"}, "DATE '1970-01-01' + (n // 20)::INTEGER", ""},
		{"TIME", "TIME", []string{"'00:00:00'", "'23:59:59.999999'"}, "TIME '00:00:00' + to_microseconds(abs(n) * 86399)", ""},
		{"TIMETZ", "TIME", nil, "TIME '00:00:00' + to_microseconds(abs(n) * 86399)", ""},
		{"TIMESTAMP", "DATETIME", timeExtremes, "make_timestamp(n * 1000000007)", ""},
		{"TIMESTAMP_S", "DATETIME", timeExtremes, "make_timestamp(n * 1000000000)", ""},
		{"TIMESTAMP_MS", "DATETIME", timeExtremes, "make_timestamp(n * 1000001000)", ""},
		{"TIMESTAMP_NS", "TIMESTAMP", []string{"'1678-01-01'", "'2262-01-01'"}, "make_timestamp(n * 1000000007)", ""},
		{"TIMESTAMPTZ", "TIMESTAMP", timeExtremes, "make_timestamp(n * 1000000007)", ""},
		{"INTERVAL", "INTERVAL", nil, "to_months((abs(n) % 50)::INTEGER) + to_days((abs(n) % 400)::INTEGER) + to_milliseconds(abs(n))",
			`regexp_replace(v->>'$', 'P(.*)Y(.*)M(.*)DT(.*)H(.*)M(.*)S', '\1 years \2 months \3 days \4 hours \5 minutes \6 seconds')::INTERVAL`},
		{"VARCHAR", "STRING", []string{"''", "'壱 \"\\ 😀'", "chr(0) || chr(10)", "repeat('x', 7000)"}, "'text ' || n", ""},
		{"ENUM('a', 'b')", "STRING", nil, "if(n > 0, 'a', 'b')", ""},
		{"BLOB", "BYTES", []string{"''", `'\xFF\x00'`, "'abcd'"}, "unhex(md5(n::VARCHAR))", "from_base64(v->>'$')"},
		{"UUID", "STRING", []string{"'ffffffff-ffff-ffff-ffff-ffffffffffff'", "'00000000-0000-0000-0000-000000000000'"}, "md5(n::VARCHAR)", ""},
		nested("JSON", "JSON", "json_object('n', n)", `'[1,{"a":"b"}]'`, `'"text"'`),
		nested("INTEGER[]", "INT64, mode: REPEATED", "range(n, n + abs(n) % 5)", "[]", "[-2147483648]"),
		nested("VARCHAR[][]", "JSON", "[[n::VARCHAR, NULL], NULL, []]", "[]", "[NULL]", "[[]]"),
		{
			"STRUCT(a SMALLINT, b STRUCT(c DATE, d DECIMAL(9, 2)[])[])",
			"RECORD, fields: [{name: a, type: INT64}, {name: b, type: RECORD, mode: REPEATED, fields: [{name: c, type: DATE}, {name: d, type: NUMERIC, mode: REPEATED}]}]",
			[]string{"{a: NULL, b: NULL}", "{a: -1, b: []}", "{a: -1, b: [{c: NULL, d: NULL}, {c: NULL, d: []}]}"},
			"{a: n % 1000, b: [{c: DATE '1970-01-01' + (n // 20)::INTEGER, d: [n / 100, -1]}, {c: NULL, d: [0]}]}",
			`json_transform(v, '{"a":"SMALLINT","b":[{"c":"DATE","d":["DECIMAL(9,2)"]}]}')`,
		},
		{
			"MAP(VARCHAR, INTEGER)", "RECORD, mode: REPEATED, fields: [{name: key, type: STRING}, {name: value, type: INT64}]",
			[]string{"MAP {}"}, "MAP {'a': n, 'b': NULL}", `map_from_entries(json_transform(v, '[{"key":"VARCHAR","value":"INTEGER"}]'))`,
		},
	}
)

// duckRows is more than one row group, and more than the first vector of each.
const duckRows = 2500

func execDuck(t *testing.T, db *sql.DB, format string, args ...any) {
	t.Helper()
	if _, err := db.Exec(fmt.Sprintf(format, args...)); err != nil {
		t.Fatal(err)
	}
}

// fillDuck makes the table sample, with column i named ci, and returns the declared columns.
func fillDuck(t *testing.T, db *sql.DB) string {
	random := rand.New(rand.NewPCG(12, 0))
	var numbers, selected, declared []string
	for range duckRows {
		numbers = append(numbers, fmt.Sprint(random.IntN(2_000_001)-1_000_000))
	}
	for i, c := range duckColumns {
		choice := "CASE"
		for k, extreme := range c.extremes {
			choice += fmt.Sprintf(" WHEN id %% 500 = %d THEN (%s)::%s", k+1, extreme, c.duckType)
		}
		selected = append(selected, fmt.Sprintf("%s WHEN (n + %d) %% 7 != 0 THEN (%s)::%s END AS c%[2]d", choice, i, c.random, c.duckType))
		declared = append(declared, fmt.Sprintf("{name: c%d, type: %s}", i, c.declared))
	}
	execDuck(t, db, "CREATE TABLE sample AS SELECT id, %s FROM unnest([%s]::BIGINT[]) WITH ORDINALITY AS numbers(n, id)",
		strings.Join(selected, ", "), strings.Join(numbers, ","))
	return "columns: [{name: id, type: INT64}, " + strings.Join(declared, ", ") + "]"
}

// TestParquetReadsAsDuckDBDoes has DuckDB write each file, and then judge the screen's rows against its own reading.
func TestParquetReadsAsDuckDBDoes(t *testing.T) {
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	db.SetMaxOpenConns(1)
	execDuck(t, db, "SET TimeZone = 'UTC'")
	s, dir := source(t, "format: parquet, "+fillDuck(t, db)), t.TempDir()

	for _, codec := range []string{"uncompressed", "snappy", "gzip", "zstd", "brotli", "lz4_raw"} {
		for _, version := range []string{"V1", "V2"} {
			for _, dictionary := range []int{0, 4 * duckRows} { // A list has up to four values.
				name := fmt.Sprintf("%s-%s-%d", codec, version, dictionary)
				file := filepath.Join(dir, name+".parquet")
				execDuck(t, db, "COPY sample TO '%s' (COMPRESSION %s, PARQUET_VERSION %s, DICTIONARY_SIZE_LIMIT %d, ROW_GROUP_SIZE 2048)", file, codec, version, dictionary)
				t.Run(name, func(t *testing.T) {
					content := readFile(t, file)
					got := screenText(t, s, content)
					if got.err != nil || got.Rows != duckRows {
						t.Fatalf("%d rows, error %v, reasons %q", got.Rows, got.err, got.Reasons)
					}
					compareInDuck(t, db, file, []byte(strings.Join(got.rows, "\n")))
				})
			}
		}
	}

	var encodings string
	if err := db.QueryRow(fmt.Sprintf("SELECT string_agg(DISTINCT encodings, ' ') FROM parquet_metadata('%s/*.parquet')", dir)).Scan(&encodings); err != nil {
		t.Fatal(err)
	}
	for _, encoding := range []string{"PLAIN", "PLAIN_DICTIONARY", "RLE_DICTIONARY", "DELTA_BINARY_PACKED", "DELTA_LENGTH_BYTE_ARRAY", "BYTE_STREAM_SPLIT"} {
		if !strings.Contains(" "+encodings+" ", " "+encoding+" ") {
			t.Errorf("no file had the encoding %s, only %s", encoding, encodings)
		}
	}
}

func compareInDuck(t *testing.T, db *sql.DB, file string, rows []byte) {
	copied := file + ".ndjson"
	if err := os.WriteFile(copied, rows, 0o644); err != nil {
		t.Fatal(err)
	}
	execDuck(t, db, "CREATE OR REPLACE TABLE both_readings AS FROM read_parquet('%s') JOIN read_ndjson_objects('%s') ON id = (json->'id')::BIGINT", file, copied)
	for i, c := range duckColumns {
		loaded := c.loaded
		if loaded == "" {
			loaded = "(v->>'$')::" + c.duckType
		}
		var count int
		var example sql.NullString
		err := db.QueryRow(fmt.Sprintf(`SELECT count(*), any_value(concat('DuckDB reads ', want::VARCHAR, ', and the screen ', v)) FILTER (want IS DISTINCT FROM %s)
			FROM (SELECT c%d AS want, json->'c%[2]d' AS v FROM both_readings)`, loaded, i)).Scan(&count, &example)
		if err != nil || count != duckRows || example.Valid {
			t.Errorf("%s: %d rows, %.300s, error %v", c.duckType, count, example.String, err)
		}
	}
}
