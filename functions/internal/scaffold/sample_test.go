package scaffold

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/freshet-data/freshet/shared/landing"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/internal/cases"
	"github.com/freshet-data/freshet/shared/config"
)

// files are by their names.
type files map[string]string

func (all files) write(t *testing.T) (folder string) {
	t.Helper()
	folder = t.TempDir()
	for name, content := range all {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

// drafted is what `freshet init` has made. Its text has the YAML's layout removed.
type drafted struct {
	Result
	config *config.Config
	text   string
}

// draft takes a folder or one of its files. It checks that no object would be misplaced, or be taken by a source that is not its own.
func draft(t *testing.T, request Request, folder string, names ...string) (d drafted) {
	t.Helper()
	var err error
	if request.Store, err = LocalStore(folder, names...); err != nil {
		t.Fatal(err)
	}
	request.Name, request.Prefix, request.IsLoneFile = "feed", "raw/", len(names) > 0
	if d.Result, err = Survey(request); err != nil || len(d.Drafts) == 0 {
		t.Fatalf("error %v, result %+v", err, d.Result)
	}
	text, err := AddTo(nil, d.Drafts...)
	if err == nil {
		d.config, err = config.Parse(filepath.Join(t.TempDir(), "freshet.yaml"), text, config.Options{Sandbox: true})
	}
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	for _, each := range d.Drafts {
		for i := 0; i < len(request.Store.Objects) && !request.IsLoneFile; i++ {
			object := request.Store.Objects[i]
			verdict := landing.Place(d.config, d.config.Sources[each.Source.Name], "raw/"+object.Name).Verdict
			if verdict == landing.Misplaced || (verdict == landing.Admitted) != slices.Contains(each.Objects, object) {
				t.Errorf("%s has the verdict %d for %s in\n%s", each.Source.Name, verdict, object.Name, text)
			}
		}
	}
	d.text = strings.Join(strings.Fields(string(text)), " ")
	return d
}

func (d drafted) expectToLoadWhole(t *testing.T) {
	t.Helper()
	for _, each := range d.Drafts {
		if p := each.Proof; p.Rejected > 0 || len(p.Refusals)+len(p.Unknown)+len(d.Unreadable) > 0 {
			t.Errorf("%+v and %v under %s", p, d.Unreadable, d.text)
		}
	}
}

func (d drafted) writeFirstCase(t *testing.T) {
	t.Helper()
	if wrote, err := cases.WriteFirst(d.config, d.config.SourceList()[0], civil.Date{Year: 2026, Month: 10, Day: 11}); !wrote {
		t.Errorf("no first case, error %v, under %s", err, d.text)
	}
}

func expectAll(t *testing.T, text, wanted string) {
	t.Helper()
	for want := range strings.SplitSeq(wanted, " ... ") {
		if unwanted, isUnwanted := strings.CutPrefix(want, "!"); strings.Contains(text, unwanted) == isUnwanted {
			t.Errorf("want %s in %s", want, text)
		}
	}
}

func TestASampleLoadsWholeUnderItsDraft(t *testing.T) {
	for name, tc := range map[string]struct {
		content string
		rows    int64
		want    string
	}{
		"2026 Sales.csv": {"id;dt;paid\n1;2026-10-10;true\n", 1, `delimiter: ";" ... {name: record_dt, type: DATE, from: dt} - {name: paid, type: BOOL}`},
		"ids.csv":        {"zip,card,n\n00501,4242424242424242,1\n10001,1,1.5\n", 2, "{name: zip, type: STRING} - {name: card, type: STRING} - {name: \"n\", type: NUMERIC}"},
		"times.csv": {"a,b,c,d,e\n2026-04-26 14:57:00+09,2026/4/3,2026-01-01,令和8年4月1日,2024.1.2\n,,2026-01-01 10:00,,\n", 2,
			"a, type: TIMESTAMP ... b, type: DATE} ... c, type: DATETIME ... d, type: DATE} ... e, type: STRING"},
		"names.csv": {"金額,Fee %,fee,,_source_file,${X},$.a,fee\n1,2,3,4,5,6,7,8\n", 1,
			`{name: 金額, type: INT64} - {name: Fee_3, type: INT64, from: "Fee %"} ... from: "(column 4)" ... from: _source_file ... {name: fee_2, type: INT64}`},
		"report.txt":    {"Sales\t\t\nby\tann\n\nid\tx\ty\n1\ta\tb\n2\ta\tb\nEnd\n2 rows\n", 2, "format: tsv skip_lines: 3 skip_last_lines: 2"},
		"invoice.csv":   {"請求書,,\r\n発行日,2026/10/01,\r\n,,\r\n品番,品名,金額\r\nA1,梨,100\r\n", 1, "skip_lines: 3 ... {name: 金額, type: INT64}"},
		"short.csv":     {"1,a\n2,b,x\n3,c\n4,d,y\n5,e,z\n", 5, "header: false jagged_rows: true"},
		"money.csv":     {"a,b,c\n99999999999999.99,1.000000000000000001,0.30000000000000004\n1,2.5,3\n", 2, "a, type: NUMERIC ... b, type: BIGNUMERIC ... c, type: FLOAT64"},
		"excel.csv":     {"sep=;\r\na;b\r\n1,5;x\r\n", 1, `delimiter: ";" skip_lines: 1`},
		"dump":          {"1\t\\N\ta\n2\t3\tb\\tc\n3\t\\N\t\n", 3, "format: tsv header: false escape: backslash ... {name: column_2, type: INT64}"},
		"cloud.csv":     {"1,\"N,\"x\"\n2,7,\"y\"\n", 2, `null_markers: ["\"N"] ... {name: column_2, type: INT64}`},
		"ragged.csv":    {"id,a,b\n1,x,y\n2,x\n3,x,y,\n", 3, "jagged_rows: true"},
		"bars.csv":      {"id||a\n1||x|y\n", 1, `delimiter: "||"`},
		"years.csv":     {"country,2024,2025\njp,1,2\n", 1, `{name: _2024, type: INT64, from: "2024"}`},
		"one.csv":       {"name\nann\n\"Smith, J\"\n", 2, "format: csv columns: - {name: name, type: STRING}"},
		"keys.csv":      {"day,city,n\n2026-01-01,a,1\n2026-01-01,b,1\n2026-01-02,a,1\n", 3, "# mode: append ... # key: [day, city]"},
		"empty.json":    {`{"id":1,"tags":[],"meta":{},"none":null}`, 1, "NAME columns: ... {name: tags, type: STRING, mode: REPEATED} - {name: meta, type: JSON} - {name: none, type: STRING}"},
		"odd.ndjson":    {`{"id":1,"ID":2,"":3,"r":{"a.b":1},"holes":[1,null],"f":9007199254740993}` + "\n" + `{"f":0.5}`, 2, `from: ID ... from: a.b ... holes, type: JSON ... f, type: NUMERIC`},
		"api.json":      {`{"meta":{"tags":[{"a":1}]},"data":{"the items":[{"id":1},{"id":2}]}}`, 2, `format: json records: "$.data.\"the items\""`},
		"order.json":    {"{\n\"id\":1,\"lines\":[{\"n\":1},{\"n\":2}]}", 1, "format: json columns:"},
		"whole.csv":     {"id,postalCode,zip_count,version\n9007199254740993,10115,3,1.10\n", 1, "id, type: INT64 ... postalCode, type: STRING ... zip_count, type: INT64 ... version, type: STRING"},
		"quoted.json":   {`{"a":"12","b":1.5,"c":"N/A"}` + "\n" + `{"a":"13","b":"N/A","c":"x"}`, 2, `a, type: STRING} ... b, type: NUMERIC, null_markers: [N/A]} ... c, type: STRING}`},
		"null.csv":      {"id,zone,n\n1,NULL,2.5\n2,a,NULL\n", 2, `null_markers: ["NULL"] ... "n", type: NUMERIC`},
		"surname.csv":   {"id,name,n\n1,NULL,\n2,a,3\n", 2, "!null_markers"},
		"namibia.csv":   {"country,gdp\nNA,NA\nDE,4\n", 2, "format: csv columns: - {name: country, type: STRING} - {name: gdp, type: INT64, null_markers: [NA]}"},
		"from R.csv":    {"town,gdp\nNA,NA\nBonn,4\n", 2, "town, type: STRING} - {name: gdp, type: INT64, null_markers: [NA]}"},
		"pesos.csv":     {"id,price\n1,$1.250\n2,$990\n", 2, "price, type: STRING"},
		"women.csv":     {"id,sex\n1,f\n2,f\n", 2, "sex, type: STRING"},
		"ledger.csv":    {"a,b\n$ -,CHF 1’200.50\n$ 4.50,CHF 3.00\n", 2, "a, type: NUMERIC ... b, type: NUMERIC"},
		"people.csv":    {"ann,ann@example.com\nbob,bob@example.com\n", 2, "header: false"},
		"firewall.log":  {"#Version: 1.5\n#Time Format: Local\n#Fields: date size\n2026-10-01 5\n", 1, "size, type: INT64"},
		"exchange.log":  {"#Software: Server\n#Fields: date-time,subject\n2026-10-01T08:00:00Z,\"a, b\"\n", 1, "!delimiter ... date_time, type: TIMESTAMP"},
		"votes.json":    {`{"by":{"ann@example.com":1,"total":1}}`, 1, "by, type: JSON"},
		"path.csv":      {"id,path\n1,\\N\n2,C:\\temp\\new\n", 2, `null_markers: ["\\N"] ... !escape`},
		"thousand.csv":  {"a;b;c\nx;1.000;12,50\ny;750;0,75\n", 2, `decimal_separator: "," ... b, type: INT64 ... c, type: NUMERIC`},
		"either.csv":    {"a;b\nx;1.000\ny;750\n", 2, "!decimal_separator ... b, type: STRING"},
		"bank.csv":      {"a,b,c\n\"$1,200\",(3.50),€1\n$5,4.25-,$2\n", 2, `decimal_separator: "." ... a, type: INT64 ... b, type: NUMERIC ... c, type: STRING`},
		"us.csv":        {"id,at,on\n1,12/31/2025 10:00,01/02/2026\n", 1, "date_format: MM/DD/YYYY ... at, type: DATETIME ... type: DATE}"},
		"unordered.csv": {"id,day\n1,03/04/2026\n", 1, "!date_format ... day, type: STRING"},
		"totals.csv":    {"id,day,clicks\n5,2026-10-01,10\n5,2026-10-02,4\nTotal, --,14\n", 2, "skip_last_lines: 1 ... id, type: INT64 ... day, type: DATE"},
		"french.csv":    {"region;n\nnord;1\u00a0000,50\nsud;2\u00a0000,25\nTotal;3\u00a0000,75\n", 2, "skip_last_lines: 1"},
		"sum.csv":       {"region,n\nnorth,10\nsouth,4\nTotal,14\n", 2, "skip_last_lines: 1"},
		"firms.csv":     {"firm,n\nShell,10\nBP,4\nTotal,7\n", 3, "!skip_last_lines"},
		"postgres.csv":  {"id,t,opens\n1,f,09:00:00\n", 1, "t, type: BOOL ... opens, type: TIME"},
		"access.log":    {"#Version: 1.0\n#Fields: date cs(Referer) sc-bytes\n2026-10-01\t-\t5\n", 1, `format: tsv quotes: false null_markers: ["-"] ... date, type: DATE ... sc_bytes, type: INT64`},
		"mongo.json": {`{"_id":{"$oid":"5f"},"at":{"$date":{"$numberLong":"-5"}},"n":1,"plans":{"k00001eef":{"a":1}}}` + "\n" + `{"_id":{"$oid":"6f"},"at":{"$date":"2026-10-01T00:00:00Z"},"n":{"$numberLong":"2"}}`, 2,
			`_id, type: STRING, from: "$._id.\"$oid\""} ... at, type: TIMESTAMP ... unit: ms ... "n", type: INT64 ... plans, type: JSON ... # key: [_id]`},
		"firehose.log": {`{"id":1}{"id":2}null`, 2, "format: json"},
	} {
		t.Run(name, func(t *testing.T) {
			d := draft(t, Request{}, files{name: tc.content}.write(t), name)
			d.expectToLoadWhole(t)
			d.writeFirstCase(t)
			expectAll(t, d.text, tc.want)
			if rows := d.Drafts[0].Proof.Rows; rows != tc.rows {
				t.Errorf("%d rows under %s", rows, d.text)
			}
		})
	}
}

func TestAnOddRowIsRejectedAndChangesNoSetting(t *testing.T) {
	for content, want := range map[string]string{
		"name,amount\nann,10\nbob,20\nca":                 "!skip_last_lines",
		"id,name,amount\n1,ann,10\n2,bob,20\n3,ca":        "!jagged_rows",
		"id,name,amount\n1,ann\n2,bob,20\n3,cy,1\n":       "!jagged_rows",
		"id,name\n1,ann\n2,\"bob":                         "!quotes",
		"id,n\n" + strings.Repeat("1,5\n", 200) + "2,?\n": `"n", type: INT64`,
	} {
		d := draft(t, Request{}, files{"a.csv": content}.write(t), "a.csv")
		if expectAll(t, d.text, want); d.Drafts[0].Proof.Rejected != 1 {
			t.Errorf("%+v under %s", d.Drafts[0].Proof, d.text)
		}
	}
}

func TestAQuestionIsAskedOrElseSaid(t *testing.T) {
	folder := files{"a.csv": "id;day;n\n1;03/04/2026;1.000\n"}.write(t)
	if doubts := draft(t, Request{}, folder, "a.csv").Doubts; len(doubts) != 3 || !strings.Contains(doubts[1].Text, "date_format: DD/MM/YYYY or date_format: MM/DD/YYYY") {
		t.Errorf("got %+v", doubts)
	}
	d := draft(t, Request{Ask: func(string, []string) int { return 1 }}, folder, "a.csv")
	if expectAll(t, d.text, `decimal_separator: "," date_format: MM/DD/YYYY ... day, type: DATE ... type: INT64} mode: merge ... key: [id]`); len(d.Doubts) > 0 {
		t.Errorf("got %+v", d.Doubts)
	}
}

func TestAnAnswerHoldsForTheTablesWithTheSameChoices(t *testing.T) {
	folder := files{
		"dt=2026-10-01/orders.csv": "id,total\n1,10\n2,20\n", "dt=2026-10-01/customers.csv": "customer_id,name\n7,a\n9,b\n",
		"dt=2026-10-01/visits.csv": "page,seconds\nhome,3\nhome,3\n",
	}.write(t)
	questions := 0
	mergeOrElseAppend := func(_ string, answers []string) int {
		questions++
		return max(0, slices.IndexFunc(answers, func(answer string) bool { return strings.HasPrefix(answer, "merge") }))
	}
	sources := draft(t, Request{Ask: mergeOrElseAppend}, folder).config.Sources
	if sources["orders"].Mode != config.Merge || sources["visits"].Mode != config.Append || questions != 2 {
		t.Errorf("after %d questions orders is %s, and visits is %s", questions, sources["orders"].Mode, sources["visits"].Mode)
	}
}

func TestEachSheetOfAWorkbookGetsASource(t *testing.T) {
	book := excelize.NewFile()
	_, err := book.NewSheet("Stock")
	var file strings.Builder
	if err := errors.Join(err, book.SetSheetName("Sheet1", "Orders"), book.SetCellStr("Orders", "A1", "October"),
		book.SetSheetRow("Orders", "A3", &[]string{"id", "at", "amount"}), book.SetSheetRow("Orders", "A4", &[]any{1, time.Date(2026, 10, 1, 9, 30, 0, 0, time.UTC), 1.234}),
		book.SetSheetRow("Stock", "A1", &[]string{"sku", "left"}), book.SetSheetRow("Stock", "A2", &[]any{"007", true}), book.Write(&file)); err != nil {
		t.Fatal(err)
	}
	d := draft(t, Request{}, files{"a.xlsx": file.String()}.write(t), "a.xlsx")
	d.expectToLoadWhole(t)
	expectAll(t, d.text, "format: xlsx ... Orders: sheet: Orders skip_lines: 2 ... at, type: DATETIME} - {name: amount, type: NUMERIC} ... Stock: sheet: Stock ... left, type: BOOL")
}

func TestTypesComeFromTheFile(t *testing.T) {
	for file, want := range map[string]string{
		"dictionary.parquet": "format: parquet ... price, type: NUMERIC ... born, type: DATE ... half, type: FLOAT64 ... at, type: DATETIME ... word, type: STRING ... tags, type: INT64, mode: REPEATED",
		"snappy.avro": "format: avro ... raw, type: BYTES ... price, type: NUMERIC ... wide, type: BIGNUMERIC ... born, type: DATE ... clock, type: TIME} ... at, type: TIMESTAMP ... " +
			"local, type: DATETIME ... either, type: JSON ... points type: RECORD mode: REPEATED ... {name: value, type: INT64} ... next, type: JSON",
		"rows.ndjson.zst": "full_name, type: STRING",
	} {
		d := draft(t, Request{}, "../../../shared/screen/testdata", file)
		d.expectToLoadWhole(t)
		d.writeFirstCase(t)
		expectAll(t, d.text, want)
	}
}

func TestAFolderGivesItsPath(t *testing.T) {
	for names, want := range map[string]string{
		"region=eu/dt=2026-10-01/a.csv region=us/dt=2026-10-02/a.csv":              `path: "region={region}/dt={dt}/*" ... {name: region, type: STRING}`,
		"year=2026/month=10/day=2/part-0.csv year=2026/month=10/day=2/_SUCCESS":    `path: "year={yyyy}/month={mm}/day={dd}/*" complete_when: _SUCCESS`,
		"2026/10/02/14/stream-1-2026-10-02-14-00-00":                               `path: "{yyyy}/{mm}/{dd}/{hour}/*" ... {name: hour, type: INT64}`,
		"prices_20261001.csv prices_20261002.csv":                                  `path: "prices_{yyyy}{mm}{dd}.csv"`,
		"eu/x_2026_10_01_a1.csv us/x_2026_10_01_b2.csv":                            `path: "{folder_1}/x_{yyyy}_{mm}_{dd}*"`,
		"out/date=20261001/n=7/a out/date=20261001/n=__HIVE_DEFAULT_PARTITION__/a": `prefix: raw/out/ ... path: "date={yyyy}{mm}{dd}/n={n}/*" ... {name: "n", type: INT64}`,
		"country=JP/a.csv country=US/a.csv":                                        `path: "country={country}/*"`,
		"dt=2026-10-01/a.csv":                                                      "PREFIX/dt=YYYY-MM-DD/NAME format",
		"2026-10-01_0200/a.csv 2026-10-01_1400/a.csv":                              `path: "{dt}_{time}/*"`,
		"20261001-20261101/20261003T020000Z/a.csv":                                 `path: "{period}/{yyyy}{mm}{dd}*/*"`,
		"prices_10-12-2026.csv prices_10-13-2026.csv":                              `path: "prices_{mm}-{dd}-{yyyy}.csv"`,
		"2026-10-01/orders.csv 2026-10-02/orders.csv":                              `path: "{dt}/orders*"`,
		"a.csv b.csv README.md":                                                    "layout: flat",
	} {
		all := files{}
		for name := range strings.FieldsSeq(names) {
			all[name] = "id\n7\n"
		}
		d := draft(t, Request{Mode: config.Append}, all.write(t))
		d.writeFirstCase(t)
		expectAll(t, d.text, want)
	}
}

func TestNoValueOfTheSampleIsWritten(t *testing.T) {
	for name, content := range map[string]string{
		"a.csv":                    "Report for planted\n\nid,email\n731946,planted@example.com\n2,b\nsigned planted\n",
		"a.tsv":                    "731946\tplanted\n",
		"a.json":                   `{"for":"planted","data":[{"id":731946,"user":{"tags":["planted"]}}]}`,
		"customer=planted/a.jsonl": `{"id":731946}`,
	} {
		d := draft(t, Request{}, files{name: content}.write(t))
		d.writeFirstCase(t)
		project, written := filepath.Dir(d.config.Path), d.text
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
