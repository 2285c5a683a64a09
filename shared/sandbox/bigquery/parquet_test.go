package bigquery_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	client "cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery"
)

// Each case has DuckDB write values of one type. What BigQuery makes of them, or after "!" why it
// does not, follows Google's table of Parquet conversions.
func TestParquetThatDuckDBWrote(t *testing.T) {
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	s, path := start(t, bigquery.Options{}), filepath.Join(t.TempDir(), "file")
	config := client.ExternalDataConfig{SourceFormat: client.Parquet, Options: &client.ParquetOptions{EnableListInference: true}}
	const unsupported = "!not supported in the sandbox"
	for i, tc := range []struct{ duckType, values, want string }{
		{"BOOLEAN", "true, NULL, false", "[true] [null] [false]"},
		{"TINYINT", "-128, NULL, 127", "[-128] [null] [127]"},
		{"SMALLINT", "-32768, 32767", "[-32768] [32767]"},
		{"INTEGER", "-2147483648, -3", "[-2147483648] [-3]"},
		{"BIGINT", "-9223372036854775808, 1", `["-9223372036854775808"] [1]`},
		{"UTINYINT", "255", "[255]"},
		{"USMALLINT", "65535", "[65535]"},
		{"UINTEGER", "4294967295", "[4294967295]"},
		{"UBIGINT", "9223372036854775807", `["9223372036854775807"]`},
		{"UBIGINT", "9223372036854775808", "!out of range"},
		{"FLOAT", "'0.1', '-inf'", `[0.10000000149011612] ["-Infinity"]`},
		{"DOUBLE", "'-0.1', 'nan'", `[-0.1] ["NaN"]`},
		{"DECIMAL(9, 2)", "-12.50, NULL", `["-12.5"] [null]`},
		{"DECIMAL(18, 0)", "-3", "[-3]"},
		{"DECIMAL(38, 9)", "'-99999999999999999999999999999.999999999'", `["-99999999999999999999999999999.999999999"]`},
		{"DECIMAL(38, 0)", "'1e30'", "!out of range"},
		{"DECIMAL(38, 10)", "1", unsupported},
		{"DATE", "'0001-01-01', '1965-03-04', '9999-12-31'", `["0001-01-01"] ["1965-03-04"] ["9999-12-31"]`},
		{"DATE", "'10000-01-01'", "!out of range"},
		{"DATE[]", "['infinity']", "!out of range"},
		{"TIME", "'23:59:59.999999'", `["23:59:59.999999"]`},
		{"TIME", "'24:00:00'", "!out of range"},
		{"TIMETZ", "'01:02:03+00'", `["01:02:03"]`},
		{"TIMESTAMP", "'1969-12-31 23:59:59.999999'", `["1969-12-31T23:59:59.999999Z"]`},
		{"TIMESTAMP", "'infinity'", "!out of range"},
		{"TIMESTAMP_MS", "'0001-01-01 00:00:00.5'", `["0001-01-01T00:00:00.500Z"]`},
		{"TIMESTAMPTZ", "'2026-04-03 09:00:00+09'", `["2026-04-03T00:00:00Z"]`},
		{"TIMESTAMP_NS", "'2026-04-03'", unsupported},
		{"VARCHAR", "'', '壱', NULL", `[""] ["壱"] [null]`},
		{"BLOB", `'\xFF'`, `["/w=="]`},
		{"UUID", "'ffffffff-ffff-ffff-ffff-ffffffffffff'", unsupported},
		{"INTERVAL", "'1 day'", unsupported},
		{"JSON", "'1'", unsupported},
		{"INTEGER[]", "[-1, 2], [], NULL", "[[-1,2]] [[]] [[]]"},
		{"INTEGER[]", "[NULL]", "!null element"},
		{"STRUCT(a TINYINT, b DATE[])", "{a: -1, b: ['1965-03-04']}, NULL", `[{"a":-1,"b":["1965-03-04"]}] [null]`},
		{"MAP(DATE, DOUBLE)", "MAP {'2026-01-01': 1}, MAP {'1999-01-01': 2}", unsupported},
	} {
		for _, version := range []string{"V1", "V2"} {
			// Repeating the values makes DuckDB use a dictionary, where it may.
			for _, dictionary := range []int{0, 1000} {
				codec := []string{"uncompressed", "snappy", "gzip", "zstd", "brotli", "lz4_raw"}[(i+dictionary)%6]
				_, err := db.Exec(fmt.Sprintf(`COPY (SELECT id, copy, v FROM unnest([%s]::%s[]) WITH ORDINALITY AS items(v, id), range(50) AS copies(copy))
					TO '%s' (FORMAT parquet, PARQUET_VERSION %s, DICTIONARY_SIZE_LIMIT %d, COMPRESSION %s)`, tc.values, tc.duckType, path, version, dictionary, codec))
				if err != nil {
					t.Fatalf("%s %s, %s, %s: %v", tc.duckType, tc.values, version, codec, err)
				}
				file, err := os.ReadFile(path)
				s.must(err)
				s.wantRead(fmt.Sprintf("SELECT TO_JSON_STRING(v) FROM f WHERE copy = 0 ORDER BY id -- %s", tc.duckType), string(file), config, tc.want)
			}
		}
	}
}

// The types follow the examples in Google's reference of decimalTargetTypes. Spark's own decimal is (38, 18).
func TestDecimalTargetTypes(t *testing.T) {
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	s, path := start(t, bigquery.Options{}), filepath.Join(t.TempDir(), "file")
	written := func(value string) string {
		_, err := db.Exec(fmt.Sprintf("COPY (SELECT 1 AS id, %s AS v) TO '%s' (FORMAT parquet)", value, path))
		s.must(err)
		file, err := os.ReadFile(path)
		s.must(err)
		return string(file)
	}
	config := client.ExternalDataConfig{
		SourceFormat: client.Parquet, Options: &client.ParquetOptions{EnableListInference: true},
		DecimalTargetTypes: []client.DecimalTargetType{client.StringTargetType, client.BigNumericTargetType, client.NumericTargetType},
	}
	for value, want := range map[string]string{
		"'1.5'::DECIMAL(38, 9)":   `NUMERIC "1.5"`,
		"'1.5'::DECIMAL(38, 10)":  `BIGNUMERIC "1.5"`,
		"'100'::DECIMAL(30, 0)":   `BIGNUMERIC "100"`,
		"'100'::DECIMAL(38, 18)":  `BIGNUMERIC "100"`,
		"'-0.5'::DECIMAL(38, 38)": `BIGNUMERIC "-0.5"`,
		"'0'::DECIMAL(38, 38)":    `BIGNUMERIC "0"`,
		"'-99999999999999999999.000000000000000001'::DECIMAL(38, 18)": `BIGNUMERIC "-99999999999999999999.000000000000000001"`,
	} {
		s.wantRead("SELECT FORMAT('%T', v) FROM f", written(value), config, "["+want+"]")
	}
	s.wantRead("SELECT v = 1.5, CAST(v AS STRING) FROM f", written("'1.5'::DECIMAL(38, 18)"), config, "[true 1.5]")
	s.wantRead("SELECT CAST(v.a[0] AS STRING) FROM f", written("{a: ['2.50'::DECIMAL(38, 18)]}"), config, "[2.5]")

	// A column that the table leaves out may have any type.
	config.Schema = client.Schema{{Name: "id", Type: client.IntegerFieldType}}
	s.wantRead("SELECT * FROM f", written("MAP {1: 2}"), config, "[1]")
}
