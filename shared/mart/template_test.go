package mart

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/freshet-data/freshet/shared/config"
)

func graphOf(t *testing.T, marts string, files map[string]string) *Graph {
	t.Helper()
	return graphWith(t, "{s: {columns: [{name: id, type: INT64}]}}", marts, files)
}

func graphWith(t *testing.T, sources, marts string, files map[string]string) *Graph {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	cfg, err := config.Parse(filepath.Join(dir, "freshet.yaml"), []byte(`
project: p
sources: `+sources+`
declarations: {d: other.ref.d}
marts: `+marts), config.Options{Getenv: os.Getenv, Sandbox: true})
	if err != nil {
		t.Fatal(err)
	}
	return NewGraph(cfg)
}

func queryOf(t *testing.T, text string) *Template {
	t.Helper()
	return graphOf(t, "{m: {kind: incremental, key: [id], sql: m.sql}}", map[string]string{"m.sql": text}).Node("m").Query
}

func TestPlaceholdersAreFilledOnlyInCode(t *testing.T) {
	for _, c := range [][2]string{
		{`SELECT * FROM ${ref("s")}, ${ ref ( 'd' ) }, ${self()}`, "SELECT * FROM `p.lake.s`, `other.ref.d`, `p.mart.m`"},
		{"\ufeffSELECT 1\r\nFROM ${ref(\"s\")};\r\n", "SELECT 1\nFROM `p.lake.s`"},
		{"SELECT 1 ; -- the end; really\n/* ; */ ;# x", "SELECT 1"},
		{"SELECT ';' -- it's done", "SELECT ';'"},
		{"SELECT * FROM ${ref(\n\"s\")} x", "SELECT * FROM `p.lake.s`\n x"},
		{`SELECT 4-2/1, "--", '\'' FROM ${ref("s")}`, `SELECT 4-2/1, "--", '\'' FROM ` + "`p.lake.s`"},
		{`SELECT r'\\' FROM ${ref("s")}`, `SELECT r'\\' FROM ` + "`p.lake.s`"},
		{"-- ${ref(\"x\")}\n# ${y}\n/* ${ref(\"x\")}\n */ SELECT 1"},
		{"SELECT '${ref(\"x\")}', \"${self()}\", '''it's\n${z};''' AS `${a}`"},
	} {
		if c[1] == "" {
			c[1] = c[0]
		}
		if query := queryOf(t, c[0]); query.SQL() != c[1] || len(query.Problems) > 0 {
			t.Errorf("%q became %q with %v, want %q", c[0], query.SQL(), query.Problems, c[1])
		}
	}
}

func TestProblemsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT 1\r\nFROM ${ref(s)}":     "m.sql:2: marts.m: this placeholder is unknown",
		"SELECT 1;\nSELECT 2":            "m.sql:1: marts.m: a second statement",
		"-- one\n\nDELETE x WHERE TRUE":  "m.sql:3: marts.m: this does not start with SELECT",
		"/* nothing */;":                 "m.sql:1: marts.m: there is no SQL",
		"SELECT *\nFROM ${ref(\"m\")}":   "m.sql:2: marts.m: this ref makes a cycle: m reads itself",
		"SELECT *\n\nFROM ${ref(\"q\")}": `m.sql:3: marts.m: "q" is no source`,
	} {
		if problems := queryOf(t, text).Problems; len(problems) != 1 || !strings.Contains(problems.Error(), want) {
			t.Errorf("%q has the problems %q, want %q", text, problems, want)
		}
	}
}

func TestOutlineLeavesOutConditionsOnSelf(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT a FROM t WHERE a > (SELECT MAX(a) FROM ${self()} WHERE b) GROUP BY a HAVING a > 1":   "SELECT a FROM t GROUP BY a HAVING a > 1",
		"WITH n AS (SELECT a FROM t where t.order NOT IN (SELECT a FROM ${self()})) SELECT a FROM n": "WITH n AS (SELECT a FROM t ) SELECT a FROM n",
		"SELECT a FROM t WHERE b UNION ALL SELECT a FROM u WHERE EXISTS (SELECT 1 FROM ${self()})":   "SELECT a FROM t WHERE b UNION ALL SELECT a FROM u",
		"SELECT a FROM ${self()} WHERE a > 1":                                                        "SELECT a FROM `p.mart.m` WHERE a > 1",
	} {
		if got := strings.Join(strings.Fields(queryOf(t, text).Outline()), " "); got != want {
			t.Errorf("the outline of %q is %q, want %q", text, got, want)
		}
	}
}

func TestGraphPutsInputsFirstAndCutsCycles(t *testing.T) {
	g := graphOf(t, `{a: {sql: a.sql}, b: {sql: b.sql, checks: [{query: 'SELECT * FROM ${ref("z")}'}]}, x: {sql: x.sql}, y: {sql: y.sql}, z: {sql: z.sql}}`,
		map[string]string{
			"a.sql": `SELECT * FROM ${ref("b")}, ${ref("s")}, ${ref("b")}`, "b.sql": `SELECT * FROM ${ref("d")}`,
			"x.sql": `SELECT * FROM ${ref("y")}`, "y.sql": `SELECT * FROM ${ref("x")}`, "z.sql": "SELECT 1 AS one",
		})
	var order, faulty []string
	for _, node := range g.Marts() {
		order = append(order, node.Name)
		if len(node.Problems()) > 0 {
			faulty = append(faulty, node.Name)
		}
	}
	if diff := cmp.Diff([][]string{{"z", "b", "a", "y", "x"}, {"y"}}, [][]string{order, faulty}); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]Edge{{"d", "b"}, {"b", "a"}, {"s", "a"}, {"y", "x"}}, g.Edges()); diff != "" {
		t.Error(diff)
	}
}
