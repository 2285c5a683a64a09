package scaffold

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/internal/cases"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// initFrom does what `freshet init` does, and returns the YAML with its layout removed.
func initFrom(t *testing.T, path string) (string, report.Summary) {
	t.Helper()
	return initInto(t, t.TempDir(), path)
}

func initInto(t *testing.T, project, path string) (string, report.Summary) {
	t.Helper()
	sample, err := OpenSample(path, "", "")
	if err != nil {
		t.Fatal(err)
	}
	defer sample.Close()
	d, err := sample.Draft()
	if err != nil {
		t.Fatal(err)
	}
	d.Name("")
	text, err := d.AddTo(nil)
	if err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Parse(filepath.Join(project, "freshet.yaml"), text, config.Options{Sandbox: true})
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	summary, err := sample.Prove(cfg, cfg.Sources[d.Source.Name])
	if err != nil || summary.Rejected > 0 || len(summary.Unknown)+len(summary.Absent) > 0 {
		t.Errorf("error %v, summary %+v under\n%s", err, summary, text)
	}
	if misplaced := sample.Misplaced(cfg, cfg.Sources[d.Source.Name]); len(misplaced) > 0 {
		t.Errorf("%v under\n%s", misplaced, text)
	}
	if wrote, err := cases.WriteFirst(cfg, cfg.Sources[d.Source.Name], civil.Date{Year: 2026, Month: 10, Day: 11}); !wrote {
		t.Errorf("no first case, error %v, under\n%s", err, text)
	}
	return strings.Join(strings.Fields(string(text)), " "), summary
}

func expectAll(t *testing.T, text, wanted string) {
	t.Helper()
	for want := range strings.SplitSeq(wanted, " ... ") {
		if !strings.Contains(text, want) {
			t.Errorf("%s is not in %s", want, text)
		}
	}
}

func TestASampleLoadsWholeUnderItsDraft(t *testing.T) {
	for name, tc := range map[string]struct {
		content string
		rows    int64
		want    string
	}{
		"2026 Sales.csv": {"id;dt;paid\n1;2026-10-10;true\n", 1, `prefix: raw/Sales/ ... delimiter: ";" ... {name: record_dt, type: DATE, from: dt} - {name: paid, type: BOOL}`},
		"ids.csv":        {"zip,card,n\n00501,4242424242424242,1\n10001,1,1.5\n", 2, "{name: zip, type: STRING} - {name: card, type: STRING} - {name: n, type: FLOAT64}"},
		"times.csv": {"a,b,c,d,e\n2026-04-26 14:57:00+09,2026/4/3,2026-01-01,令和8年4月1日,2024.1.2\n,,2026-01-01 10:00,,\n", 2,
			"a, type: TIMESTAMP ... b, type: DATE} ... c, type: DATETIME ... d, type: DATE} ... e, type: STRING"},
		"names.csv": {"金額,Fee %,fee,,_source_file,${X},$.a,fee\n1,2,3,4,5,6,7,8\n", 1,
			`{name: 金額, type: INT64} - {name: Fee_3, type: INT64, from: "Fee %"} ... from: "(column 4)" ... from: _source_file ... {name: fee_2, type: INT64}`},
		"report.txt":   {"Sales\t\t\nby\tann\n\nid\tx\ty\n1\ta\tb\n2\ta\tb\nEnd\n2 rows\n", 2, "format: tsv skip_lines: 3 skip_last_lines: 2"},
		"invoice.csv":  {"請求書,,\r\n発行日,2026/10/01,\r\n,,\r\n品番,品名,金額\r\nA1,梨,100\r\n", 1, "skip_lines: 3 ... {name: 金額, type: INT64}"},
		"short.csv":    {"1,a\n2,b,x\n3,c,y\n", 3, "header: false jagged_rows: true"},
		"money.csv":    {"a,b,c\n99999999999999.99,1.000000000000000001,0.30000000000000004\n1,2.5,3\n", 2, "a, type: NUMERIC ... b, type: BIGNUMERIC ... c, type: FLOAT64"},
		"excel.csv":    {"sep=;\r\na;b\r\n1,5;x\r\n", 1, `delimiter: ";" skip_lines: 1`},
		"dump":         {"1\t\\N\t\"a\n2\t3\tb\\tc\n", 2, "format: tsv header: false escape: backslash ... {name: column_2, type: INT64}"},
		"cloud.csv":    {"1,\"N,\"x\"\n2,7,\"y\"\n", 2, `null_markers: ["\"N"] ... {name: column_2, type: INT64}`},
		"ragged.csv":   {"id,a,b\n1,x,y\n2,x\n3,x,y,\n", 3, "jagged_rows: true"},
		"bars.csv":     {"id||a\n1||x|y\n", 1, `delimiter: "||"`},
		"years.csv":    {"country,2024,2025\njp,1,2\n", 1, `{name: _2024, type: INT64, from: "2024"}`},
		"one.csv":      {"name\nann\n\"Smith, J\"\n", 2, "format: csv columns: - {name: name, type: STRING}"},
		"keys.csv":     {"day,city,n\n2026-01-01,a,1\n2026-01-01,b,1\n2026-01-02,a,1\n", 3, "# key: [day, city] ... unique in the sample: [day, city] fresh"},
		"empty.json":   {`{"id":1,"tags":[],"meta":{},"none":null}`, 1, "NAME columns: ... {name: tags, type: STRING, mode: REPEATED} - {name: meta, type: JSON} - {name: none, type: STRING}"},
		"odd.ndjson":   {`{"id":1,"ID":2,"":3,"r":{"a.b":1},"holes":[1,null],"f":9007199254740993}` + "\n" + `{"f":0.5}`, 2, `from: ID ... from: a.b ... holes, type: JSON ... f, type: STRING`},
		"api.json":     {`{"meta":{"tags":[{"a":1}]},"data":{"the items":[{"id":1},{"id":2}]}}`, 2, `format: json records: "$.data.\"the items\""`},
		"order.json":   {"{\n\"id\":1,\"lines\":[{\"n\":1},{\"n\":2}]}", 1, "format: json columns:"},
		"firehose.log": {`{"id":1}{"id":2}null`, 2, "format: json"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), name)
			if err := os.WriteFile(path, []byte(tc.content), 0o644); err != nil {
				t.Fatal(err)
			}
			text, summary := initFrom(t, path)
			expectAll(t, text, tc.want)
			if summary.Rows != tc.rows {
				t.Errorf("%d rows under %s", summary.Rows, text)
			}
		})
	}
}

func TestTypesComeFromTheFile(t *testing.T) {
	for file, want := range map[string]string{
		"dictionary.parquet": "format: parquet ... price, type: NUMERIC ... born, type: DATE ... half, type: FLOAT64 ... at, type: DATETIME ... word, type: STRING ... tags, type: INT64, mode: REPEATED",
		"snappy.avro": "format: avro ... raw, type: BYTES ... price, type: NUMERIC ... wide, type: BIGNUMERIC ... born, type: DATE ... clock, type: TIME} ... at, type: TIMESTAMP ... " +
			"local, type: DATETIME ... either, type: JSON ... points type: RECORD mode: REPEATED ... {name: value, type: INT64} ... next, type: JSON",
		"rows.ndjson.zst": "prefix: raw/rows/ ... full_name, type: STRING",
	} {
		text, _ := initFrom(t, "../../../shared/screen/testdata/"+file)
		expectAll(t, text, want)
	}
}

func TestAFolderGivesItsPath(t *testing.T) {
	for names, want := range map[string]string{
		"region=eu/dt=2026-10-01/a.csv region=us/dt=2026-10-02/a.csv":              `path: "region={region}/dt={dt}/*" ... {name: region, type: STRING}`,
		"year=2026/month=10/day=2/part-0.csv year=2026/month=10/day=2/_SUCCESS":    `path: "year={yyyy}/month={mm}/day={dd}/*" complete_when: _SUCCESS`,
		"2026/10/02/14/stream-1-2026-10-02-14-00-00":                               `path: "{yyyy}/{mm}/{dd}/{hour}/*" ... {name: hour, type: INT64}`,
		"prices_20261001.csv prices_20261002.csv":                                  `path: "prices_{yyyy}{mm}{dd}.csv"`,
		"eu/x_2026_10_01_a1.csv us/x_2026_10_01_b2.csv":                            `path: "{folder_1}/x_{yyyy}_{mm}_{dd}*"`,
		"out/date=20261001/n=7/a out/date=20261001/n=__HIVE_DEFAULT_PARTITION__/a": `path: "out/date={yyyy}{mm}{dd}/n={n}/*" ... {name: n, type: INT64}`,
		"country=JP/a.csv country=US/a.csv":                                        `path: "country={country}/*"`,
		"dt=2026-10-01/a.csv":                                                      "PREFIX/dt=YYYY-MM-DD/NAME format",
		"a.csv b.csv README.md":                                                    "layout: flat",
	} {
		dir := t.TempDir()
		for name := range strings.FieldsSeq(names) {
			path := filepath.Join(dir, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte("id\n7\n"), 0o644)); err != nil {
				t.Fatal(err)
			}
		}
		text, _ := initFrom(t, dir)
		expectAll(t, text, want)
	}
}

func TestNoValueOfTheSampleIsWritten(t *testing.T) {
	for name, content := range map[string]string{
		"a.csv":                    "Report for planted\n\nid,email\n731946,planted@example.com\n2,b\nsigned planted\n",
		"a.tsv":                    "731946\tplanted\n",
		"a.json":                   `{"for":"planted","data":[{"id":731946,"user":{"tags":["planted"]}}]}`,
		"customer=planted/a.jsonl": `{"id":731946}`,
	} {
		feed := t.TempDir()
		path := filepath.Join(feed, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
		project := t.TempDir()
		written, _ := initInto(t, project, feed)
		err := fs.WalkDir(os.DirFS(project), ".", func(name string, _ fs.DirEntry, err error) error {
			data, _ := os.ReadFile(filepath.Join(project, name)) // A folder has only its name.
			written += name + string(data)
			return err
		})
		if err != nil || !strings.Contains(written, "given/") || strings.Contains(written, "planted") || strings.Contains(written, "731946") {
			t.Errorf("%s: error %v, and init wrote %s", name, err, written)
		}
	}
}

func TestTwoFeedsInAFolderAreNotTakenForOne(t *testing.T) {
	tree, _ := NewTree([]string{"prices_20261001.csv", "stock_20261001.csv"}, "")
	var source config.Source
	tree.Apply(&source)
	if source.Path != "stock_{yyyy}{mm}{dd}.csv" {
		t.Errorf("the path is %q", source.Path)
	}
}
