package googlesql_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/googlesql"
)

type fields = []*bq.TableFieldSchema

func field(name, typ string) *bq.TableFieldSchema {
	return &bq.TableFieldSchema{Name: name, Type: typ, Mode: "NULLABLE"}
}

var (
	sales  = &googlesql.Table{ID: "sales", Relation: "sales", Schema: fields{field("id", "INTEGER"), field("day", "DATE")}, Pseudo: fields{field("_FILE_NAME", "STRING")}}
	tables = catalog{"lake.sales": sales, "my-project.lake.sales": sales, "region-us.INFORMATION_SCHEMA.TABLE_STORAGE": sales}
)

func TestDDL(t *testing.T) {
	type ddl = googlesql.DDL
	path := googlesql.Path{"lake", "sales"}
	for _, c := range []struct {
		text   string
		kind   googlesql.Kind
		want   ddl
		schema fields
	}{
		{`CREATE TABLE IF NOT EXISTS lake.sales (n NUMERIC(5, 2) NOT NULL OPTIONS (description = "it's"), ts TIMESTAMP, r ARRAY<STRUCT<a BOOL OPTIONS (description = 'inner')>>)
			PARTITION BY TIMESTAMP_TRUNC(ts, MONTH) CLUSTER BY n
			OPTIONS (labels = [('a', 'b')], expiration_timestamp = TIMESTAMP_ADD(CURRENT_TIMESTAMP(), INTERVAL 1 DAY))`, googlesql.CreateTable,
			ddl{Path: path, IfNotExists: true, TimePartitioning: &bq.TimePartitioning{Type: "MONTH", Field: "ts"}, Clustering: &bq.Clustering{Fields: []string{"n"}},
				Options: googlesql.Options{"labels": {Pairs: map[string]string{"a": "b"}}, "expiration_timestamp": {Text: "2026-10-12T20:30:00Z"}}},
			fields{{Name: "n", Type: "NUMERIC", Mode: "REQUIRED", Precision: 5, Scale: 2, Description: "it's"}, field("ts", "TIMESTAMP"),
				{Name: "r", Type: "RECORD", Mode: "REPEATED", Fields: fields{{Name: "a", Type: "BOOLEAN", Mode: "NULLABLE", Description: "inner"}}}}},
		{"CREATE OR REPLACE TABLE `lake.sales` PARTITION BY day AS SELECT * FROM `my-project`.lake.sales", googlesql.CreateTableAsSelect,
			ddl{Path: path, OrReplace: true, TimePartitioning: &bq.TimePartitioning{Type: "DAY", Field: "day"}}, sales.Schema},
		{"CREATE TEMP TABLE x (n FLOAT64) AS SELECT id FROM my-project.lake.sales", googlesql.CreateTableAsSelect, ddl{Path: googlesql.Path{"x"}, Temp: true}, fields{field("n", "FLOAT")}},
		{"CREATE OR REPLACE TABLE lake.sales COPY `my-project.lake.sales`", googlesql.CreateTable, ddl{Path: path, OrReplace: true, Copy: sales}, sales.Schema},
		{"CREATE TABLE lake.sales LIKE my-project.lake.sales", googlesql.CreateTable, ddl{Path: path, Like: sales}, sales.Schema},
		{"CREATE VIEW lake.sales AS SELECT 1 AS n", googlesql.CreateView, ddl{Path: path, View: "SELECT 1 AS n"}, fields{field("n", "INTEGER")}},
		{"CREATE EXTERNAL TABLE lake.sales (id INT64) WITH PARTITION COLUMNS (dt DATE) OPTIONS (uris = ['gs://b/*'], skip_leading_rows = 1)", googlesql.CreateExternalTable,
			ddl{Path: path, HivePartitioned: true, HiveColumns: fields{field("dt", "DATE")}, Options: googlesql.Options{"uris": {List: []string{"gs://b/*"}}, "skip_leading_rows": {Text: "1"}}},
			fields{field("id", "INTEGER")}},
		{"CREATE SCHEMA IF NOT EXISTS lake", googlesql.CreateSchema, ddl{Path: path[:1], IfNotExists: true}, nil},
		{"ALTER SCHEMA lake SET OPTIONS (description = NULL)", googlesql.AlterSchema,
			ddl{Path: path[:1], Actions: []googlesql.Action{{Kind: googlesql.SetOptions, Options: googlesql.Options{"description": {Null: true}}}}}, nil},
		{"ALTER TABLE lake.sales DROP COLUMN day", googlesql.AlterTable,
			ddl{Path: path, Actions: []googlesql.Action{
				{Kind: googlesql.DropColumn, Column: "day"},
			}}, nil},
		{"ALTER TABLE lake.sales ADD COLUMN IF NOT EXISTS s STRING", googlesql.AlterTable,
			ddl{Path: path, Actions: []googlesql.Action{{Kind: googlesql.AddColumn, Column: "s", Field: field("s", "STRING"), IfNotExists: true}}}, nil},
		{"ALTER TABLE lake.sales ALTER COLUMN id SET DATA TYPE NUMERIC", googlesql.AlterTable,
			ddl{Path: path, Actions: []googlesql.Action{{Kind: googlesql.SetColumnType, Column: "id", Field: field("id", "NUMERIC")}}}, nil},
		{"ALTER TABLE lake.sales RENAME TO old", googlesql.AlterTable, ddl{Path: path, Actions: []googlesql.Action{{Kind: googlesql.RenameTo, NewName: "old"}}}, nil},
		{"ALTER TABLE lake.sales SET OPTIONS (description = 'd')", googlesql.AlterTable,
			ddl{Path: path, Actions: []googlesql.Action{{Kind: googlesql.SetOptions, Options: googlesql.Options{"description": {Text: "d"}}}}}, nil},
		{"DROP VIEW IF EXISTS lake.sales", googlesql.DropView, ddl{Path: path, IfExists: true}, nil},
	} {
		s, err := googlesql.Compile(googlesql.Source{Text: c.text}, googlesql.Env{Catalog: tables, Now: now})
		if err != nil {
			t.Errorf("%s: %v", c.text, err)
			continue
		}
		if len(s.DDL.Options) == 0 {
			s.DDL.Options = nil
		}
		if diff := cmp.Diff([]any{c.kind, c.want, c.schema}, []any{s.Kind, *s.DDL, s.Schema}); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.text, diff)
		}
	}
}

func TestErrors(t *testing.T) {
	for script, want := range map[string]googlesql.Error{
		"SELECT 1;\n  SELECT nope":              {Message: "Unrecognized name: nope", Line: 2, Column: 10},
		"SELECT 1; SELECT 1,\n nope":            {Message: "Unrecognized name: nope", Line: 2, Column: 2},
		"SELECT 1;\n\tSELECT nope":              {Message: "Unrecognized name: nope", Line: 2, Column: 16},
		"SELECT 1;\n\tSET nope = 1":             {Message: "Undeclared variable: nope", Line: 2, Column: 13},
		"SELECT 1;\nSELECT (":                   {Message: "Syntax error: Unexpected end of script", Line: 2, Column: 9},
		"SELECT * FROM `p.lake`.gone":           {Reason: googlesql.NotFound, Message: "Table not found: p.lake.gone", Line: 1, Column: 15, Table: googlesql.Path{"p", "lake", "gone"}},
		"SELECT * FROM lake.SALES":              {Reason: googlesql.NotFound, Message: "Table not found: lake.SALES", Line: 1, Column: 15, Table: googlesql.Path{"lake", "SALES"}},
		"SELECT SOUNDEX('a')":                   {Reason: googlesql.Unsupported, Message: "not supported in the sandbox: the function SOUNDEX on STRING"},
		"LOOP SELECT 1; END LOOP":               {Reason: googlesql.Unsupported, Message: "not supported in the sandbox: WHILE"},
		"CREATE TABLE t (f BYTES) CLUSTER BY f": {Message: "Field f has type BYTES, which is not supported for clustering"},
	} {
		w := newWarehouse(t)
		w.tables = tables
		_, err := w.try(script)
		var got *googlesql.Error
		if !errors.As(err, &got) || !cmp.Equal(*got, want) {
			t.Errorf("%q: got %#v, want %#v", script, err, want)
		}
	}
}

type brokenCatalog struct{ err error }

func (c brokenCatalog) Table(googlesql.Path) (*googlesql.Table, error) {
	_, err := googlesql.Split("SELECT 1") // a catalog may call back
	return nil, errors.Join(err, c.err)
}

func TestCatalogErrorsMatterOnlyForTables(t *testing.T) {
	broken := brokenCatalog{errors.New("no dataset")}
	if _, err := googlesql.Analyze("WITH x AS (SELECT [1] AS a) SELECT 1 FROM x, x.a", broken); err != nil {
		t.Error(err)
	}
	if _, err := googlesql.Analyze("SELECT 1 FROM a.b", broken); !errors.Is(err, broken.err) {
		t.Errorf("got %v, want the catalog's error", err)
	}
}

func TestAnalyze(t *testing.T) {
	for script, want := range map[string]string{
		"SELECT *, 1, id, _FILE_NAME AS f FROM `region-us`.INFORMATION_SCHEMA.TABLE_STORAGE": "id:INTEGER day:DATE f0_:INTEGER id_1:INTEGER f:STRING",
		"SELECT EDIT_DISTANCE('a', 'b') AS h, ST_AREA(ST_GEOGPOINT(1, 2)) AS a":              "h:INTEGER a:FLOAT",
		"DECLARE n DEFAULT 1.5; CREATE TEMP TABLE x AS SELECT n AS m; SELECT m FROM x":       "m:FLOAT",
		"SELECT CONTAINS_SUBSTR('a', 'b')":                                                   "",
		"IF TRUE THEN SELECT 1; END IF":                                                      "",
		"CREATE TEMP TABLE x (a INT64); DROP TABLE x;\nSELECT a FROM x":                      "Table not found: x at [2:15]",
		"SELECT id FROM lake.sales GROUP BY day":                                             "SELECT list expression references column id which is neither grouped nor aggregated at [1:8]",
		"CALL lake.tidy()":                                                                   "",
		"SELECT lake.clean(id) FROM lake.sales":                                              "",
		"SELECT NO_SUCH(1)":                                                                  "Function not found: NO_SUCH at [1:8]",
	} {
		schema, err := googlesql.Analyze(script, tables)
		var got []string
		for _, f := range schema {
			got = append(got, f.Name+":"+f.Type)
		}
		if err != nil {
			got = []string{err.Error()}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s\n got %v\nwant %s", script, got, want)
		}
	}
}

func TestCheckCondition(t *testing.T) {
	for text, want := range map[string]string{
		"ID > 0 AND day >= '2026-01-01' -- why": "<nil>",
		"EXISTS (SELECT 1 FROM UNNEST([id]))":   "<nil>",
		"id":                                    "should return type BOOL, but returns INT64",
		"TRUE) OR (TRUE":                        "Syntax error",
		"TRUE; DROP TABLE t":                    "Syntax error",
		"":                                      "Syntax error",
		"TRUE AND\n nope":                       "Unrecognized name: nope at [2:2]",
		"SUM(id) > 1":                           "Aggregate function SUM not allowed",
		"ROW_NUMBER() OVER (ORDER BY day) = 1":  "Analytic function not allowed",
		"id IN (SELECT id FROM lake.sales)":     "Table not found",
	} {
		if got := fmt.Sprint(googlesql.CheckCondition(text, sales.Schema)); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestWireForm(t *testing.T) {
	w := newWarehouse(t)
	s := w.run(`CREATE TABLE t AS SELECT TIMESTAMP '9999-12-31 23:59:59.999999' AS a, TIMESTAMP '1969-12-31 23:59:59.5' AS b, CAST(NULL AS STRING) AS c, '' AS d,
		[STRUCT(b'\xff' AS x, DATETIME '0001-01-01 01:02:03.4' AS y)] AS e, NUMERIC '-99999999999999999999999999999.999999999' AS f,
		BIGNUMERIC '1e-38' AS g, -9223372036854775808 AS h, 1e100 AS i, RANGE<DATE> '[2026-01-01, NULL)' AS j, JSON '{"b": 1, "a": [true]}' AS k, TIME '00:00:00' AS l;
		SELECT * FROM t`)
	const want = `[{"f":[{"v":"253402300799999999"},{"v":"-500000"},{"v":null},{"v":""},{"v":[{"v":{"f":[{"v":"/w=="},{"v":"0001-01-01T01:02:03.400000"}]}}]},{"v":"-99999999999999999999999999999.999999999"},` +
		`{"v":"0.00000000000000000000000000000000000001"},{"v":"-9223372036854775808"},{"v":"1.0E100"},{"v":"[2026-01-01, UNBOUNDED)"},{"v":"{\"a\":[true],\"b\":1}"},{"v":"00:00:00"}]}]`
	if got := string(must(json.Marshal(must(readRows(t.Context(), w.db, s.SQL, s.Schema))))); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestCanonicalText(t *testing.T) {
	for _, c := range [][3]string{
		{"BIGNUMERIC", "+1.2300E+2", "123"},
		{"BIGNUMERIC", "-578960446186580977117854925043439539266.34992332820282019728792003956564819968", "-578960446186580977117854925043439539266.34992332820282019728792003956564819968"},
		{"BIGNUMERIC", "578960446186580977117854925043439539266.34992332820282019728792003956564819968", ""},
		{"INTERVAL", "P7Y11M9DT4H15M37.123456S", "7-11 9 4:15:37.123456"},
		{"INTERVAL", "P-10000Y0M-3660000DT-87840000H0M0S", "-10000-0 -3660000 -87840000:0:0"},
		{"INTERVAL", "-0-14 25 -0:90:0.5", "-1-2 25 -1:30:0.500"},
		{"INTERVAL", "12", ""},
		{"GEOGRAPHY", "linestring (1.50 2,3 -0.00001)", "LINESTRING(1.5 2, 3 -0.00001)"},
		{"GEOGRAPHY", "POINT(0 91)", ""},
		{"JSON", `{"b": "<\u00e9>", "a": 18446744073709551615, "b": 2}`, `{"a":18446744073709551615,"b":"<é>"}`},
		{"JSON", `{"a": 1} x`, ""},
	} {
		if got, err := googlesql.CanonicalText(field("x", c[0]), c[1]); got != c[2] || (err != nil) != (c[2] == "") {
			t.Errorf("%s %s: got %q, %v; want %q", c[0], c[1], got, err, c[2])
		}
	}
}

func TestParametersStayText(t *testing.T) {
	w := newWarehouse(t)
	const text = "'); DROP TABLE t; --\\ \x000\x00 $1 %s 日本"
	scalar := func(typ, value string) *bq.QueryParameter {
		return &bq.QueryParameter{ParameterType: &bq.QueryParameterType{Type: typ}, ParameterValue: &bq.QueryParameterValue{Value: value}}
	}
	w.parameters = []*bq.QueryParameter{scalar("STRING", text), scalar("TIMESTAMP", "1970-01-01 09:00:01+09:00"), scalar("INT64", ""), scalar("STRING", "")}
	w.expect("SELECT ? || s, ?, ?, ? = '' FROM UNNEST(['!']) s", text+"! 1000000 NULL true")
}

func TestConcurrentUse(t *testing.T) {
	var group sync.WaitGroup
	for worker := range 8 {
		group.Go(func() {
			for i := range 10 {
				name := fmt.Sprintf("c%d_%d", worker, i)
				if schema, err := googlesql.Analyze("SELECT STRUCT(id) AS "+name+" FROM lake.sales", tables); err != nil || schema[0].Name != name {
					t.Errorf("%s: got %v, %v", name, schema, err)
				}
			}
			runtime.GC()
		})
	}
	group.Wait()
}

// BenchmarkCompile also reports the live heap, which holds the analyzer's memory. It must not rise with -benchtime.
func BenchmarkCompile(b *testing.B) {
	w := newWarehouse(b)
	w.run(lakeAndBatch)
	for i := 0; b.Loop(); i++ {
		text := fmt.Sprintf("%s WHEN NOT MATCHED BY SOURCE AND STRUCT(t.k AS name%d).name%[2]d IN UNNEST(@files) THEN DELETE", upsert, i)
		must(googlesql.Compile(googlesql.Source{Text: text}, googlesql.Env{Catalog: w.tables, Parameters: []*bq.QueryParameter{arrayParameter("files", "a")}}))
	}
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	b.ReportMetric(float64(stats.HeapAlloc>>20), "MiB-live")
}
