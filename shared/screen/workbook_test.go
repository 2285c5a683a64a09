package screen

import (
	"archive/zip"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
)

// workbookOf writes a workbook by ECMA-376, from the name and the rows of each sheet. Style 1 is a date, 2 a date and
// time, 3 a time, 4 a duration, 5 a percentage and 6 a Japanese date.
func workbookOf(properties string, sheets ...[2]string) string {
	const main, office = `xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`, "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	var file strings.Builder
	archive := zip.NewWriter(&file)
	add := func(name, content string) {
		part, _ := archive.Create(name)
		_, _ = io.WriteString(part, content)
	}
	var list, links string
	for i, sheet := range sheets {
		name, state, _ := strings.Cut(sheet[0], ":")
		list += fmt.Sprintf(`<sheet name=%q state=%q sheetId="%d" r:id="r%[3]d"/>`, name, state, i+1)
		links += fmt.Sprintf(`<Relationship Id="r%d" Type="%s/worksheet" Target="worksheets/sheet%[1]d.xml"/>`, i+1, office)
		add(fmt.Sprintf("xl/worksheets/sheet%d.xml", i+1), "<worksheet "+main+"><sheetData>"+sheet[1]+"</sheetData></worksheet>")
	}
	const relationships = `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">%s</Relationships>`
	add("[Content_Types].xml", `<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"/>`)
	add("_rels/.rels", fmt.Sprintf(relationships, `<Relationship Id="r" Type="`+office+`/officeDocument" Target="xl/workbook.xml"/>`))
	add("xl/_rels/workbook.xml.rels", fmt.Sprintf(relationships, links))
	add("xl/workbook.xml", fmt.Sprintf(`<workbook %s xmlns:r=%q><workbookPr %s/><sheets>%s</sheets></workbook>`, main, office, properties, list))
	add("xl/sharedStrings.xml", "<sst "+main+`><si><r><t>東</t></r><r><t>京_x000D_&#10;"\N</t></r><rPh sb="0" eb="2"><t>トウキョウ</t></rPh></si></sst>`)
	add("xl/styles.xml", "<styleSheet "+main+`><numFmts><numFmt numFmtId="164" formatCode="d/m/yy\ h:mm"/><numFmt numFmtId="165" formatCode="0.0&quot; days&quot;%"/></numFmts>
		<cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="164"/><xf numFmtId="20"/><xf numFmtId="46"/><xf numFmtId="165"/><xf numFmtId="57"/></cellXfs></styleSheet>`)
	_ = archive.Close()
	return file.String()
}

func textCell(text string) string { return `<c t="inlineStr"><is><t>` + text + `</t></is></c>` }

func numberCell(style int, value string) string {
	return fmt.Sprintf(`<c s="%d"><v>%s</v></c>`, style, value)
}

func sheetRow(cells ...string) string { return "<row>" + strings.Join(cells, "") + "</row>" }

var idAndVHeader = sheetRow(textCell("id"), textCell("v"))

func TestACellGivesItsStoredValue(t *testing.T) {
	for _, c := range []struct{ settings, properties, valueType, cell, want string }{
		{"", "", "DATE", numberCell(1, "46296"), "2026-10-01"},
		{"", `date1904="1"`, "DATE", numberCell(1, "44834"), "2026-10-01"},
		{"", "", "STRING", numberCell(6, "59"), "1900-02-28"},
		{"", "", "DATE", numberCell(1, "61"), "1900-03-01"},
		{"date_format: YYYY-DD-MM,", "", "DATE", numberCell(1, "46296"), "2026-10-01"},
		{"", "", "DATETIME", numberCell(2, "46296.999999884261"), "2026-10-01 23:59:59.99"},
		{"", "", "TIME", numberCell(3, "0.39583333333333331"), "09:30:00"},
		{"", "", "STRING", numberCell(4, "1.5"), "36:00:00"},
		{"", "", "NUMERIC", numberCell(5, "0.12345"), "0.12345"},
		{"", "", "NUMERIC", numberCell(0, "0.30000000000000004"), "0.3"},
		{"", "", "FLOAT64", numberCell(0, "0.33333333333333331"), "0.3333333333333333"},
		{`decimal_separator: ",",`, "", "NUMERIC", numberCell(0, "1.234"), "1.234"},
		{`decimal_separator: ",",`, "", "NUMERIC", textCell("1.234"), "1234"},
		{`decimal_separator: ",",`, "", "STRING", numberCell(0, "1.5"), "1.5"},
		{"", "", "STRING", numberCell(0, "4.11111111111111E+15"), "4111111111111110"},
		{"", "", "NUMERIC", numberCell(0, "5.9999999999945430E-2"), "0.06"},
		{"", "", "STRING", numberCell(4, "-0.083333333333333329"), "-02:00:00"},
		{"", "", `INT64, null_markers: ["#N/A"]`, `<c t="e"><v>#N/A</v></c>`, "1;"},
		{"", "", "BOOL", `<c t="b"><v>1</v></c>`, "true"},
		{"", "", "STRING", `<c t="s" s="1"><v>0</v></c>`, `東京\n\"\\N`},
		{"", "", "STRING", textCell("#N/A"), "#N/A"},
		{"", "", "INT64", `<c><f>1+1</f><v>2</v></c>`, "2"},
		{"", "", "STRING", `<c t="str"><f>""</f><v></v></c>`, "1;"},
		{`null_markers: ["#N/A"],`, "", "STRING", `<c t="e"><v>#N/A</v></c>`, "1;"},

		{"", "", "STRING", `<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`, `line 2: v is the error "#DIV/0!"`},
		{"", "", "STRING", `<c><f>1+1</f><v></v></c>`, "open the workbook and save it"},
		{"", "", "DATE", numberCell(1, "60"), "is not a DATE"},
		{"", "", "DATE", numberCell(1, "46296.5"), "has a time of day"},
		{"", "", "INT64", numberCell(1, "46296"), "is not a number"},
		{"", "", "INT64", numberCell(0, "4242424242424240"), "may have lost digits"},
	} {
		file := workbookOf(c.properties, [2]string{"S", idAndVHeader + sheetRow(numberCell(0, "1"), c.cell)})
		got := screenText(t, source(t, "format: xlsx, "+c.settings+fmt.Sprintf(idAndV, c.valueType)), file)
		if said := fmt.Sprint(got.describe(), got.Reasons); !strings.Contains(said, c.want) {
			t.Errorf("%s as %s: got %s, want %s", c.cell, c.valueType, said, c.want)
		}
	}
}

func TestWhichSheetAndRowsOfAWorkbookAreRead(t *testing.T) {
	data := func(id string) string { return idAndVHeader + sheetRow(numberCell(0, id), textCell("a")) }
	notes := sheetRow(textCell("Read me"))
	for name, c := range map[string]struct {
		settings string
		sheets   [][2]string
		want     string
	}{
		"the only one with cells":   {"", [][2]string{{"A", ""}, {"B", data("1")}, {"C:hidden", data("2")}}, "1 a;"},
		"the one with the header":   {"", [][2]string{{"A", notes}, {"B", data("1")}}, "1 a;"},
		"two that fit":              {"", [][2]string{{"A", data("1")}, {"B", data("2")}}, "name one in sheet"},
		"the named one":             {"sheet: b,", [][2]string{{"A", data("1")}, {"B", data("2")}}, "2 a;"},
		"a name that it lacks":      {"sheet: Z,", [][2]string{{"A", data("1")}}, `has no sheet "Z"`},
		"a title and a gap":         {"", [][2]string{{"A", notes + `<row r="3"/>` + data("1") + `<row r="9">` + textCell("x") + "</row>"}}, "line 9: id"},
		"a footer":                  {"skip_last_lines: 1,", [][2]string{{"A", data("1") + sheetRow(textCell("Total"), numberCell(0, "1"))}}, "1 a; unknown"},
		"XML that breaks off":       {"", [][2]string{{"A", data("1") + sheetRow(textCell("a & b"))}}, "not a readable workbook"},
		"rows that are out of turn": {"", [][2]string{{"A", data("1") + `<row r="1">` + numberCell(0, "2") + "</row>"}}, "not a readable workbook"},
	} {
		got := screenText(t, source(t, "format: xlsx, "+c.settings+fmt.Sprintf(idAndV, "STRING")), workbookOf("", c.sheets...))
		if said := fmt.Sprint(got.describe(), got.Reasons); !strings.Contains(said, c.want) {
			t.Errorf("%s: got %s, want %s", name, said, c.want)
		}
	}
	for settings, want := range map[string][2]string{"format: csv": {workbookOf("", [2]string{"A", data("1")}), "set format: xlsx"}, "format: xlsx": {"id,v\n", "set format: csv"}} {
		if got := screenText(t, source(t, settings+", "+fmt.Sprintf(idAndV, "STRING")), want[0]).describe(); !strings.Contains(got, want[1]) {
			t.Errorf("%s: got %s", settings, got)
		}
	}
}

func TestAWorkbookPastItsLimitIsRefusedUnread(t *testing.T) {
	var file strings.Builder
	archive := zip.NewWriter(&file)
	for _, name := range []string{"xl/workbook.xml", "xl/worksheets/sheet1.xml"} {
		_, _ = archive.CreateRaw(&zip.FileHeader{Name: name, Method: zip.Deflate, UncompressedSize64: uint64(len(name)-15) << 30})
	}
	_ = archive.Close()
	if got := screenText(t, source(t, "format: xlsx, "+fmt.Sprintf(idAndV, "STRING")), file.String()).describe(); !strings.Contains(got, "more than 256 MiB once unzipped") {
		t.Error(got)
	}
}

func TestAFieldsLineNamesTheColumns(t *testing.T) {
	for name, c := range map[string][3]string{
		"CloudFront":    {"format: tsv", "#Version: 1.0\n#Fields: v id\na\t1\n-\t2\n", "1 a, 2;"},
		"IIS, restarts": {`format: csv, delimiter: " "`, "#Software: IIS\r\n#Fields: id v \r\n1 a\r\n#Date: 2026-10-01 00:00:00\r\n#Fields: id v\r\n2 b\r\n", "1 a, 2 b;"},
		"Zeek":          {"format: tsv", "#separator \\x09\n#fields\tid\tv\n#types\tcount\tstring\n1\ta\n#close\t2026\n", "1 a;"},
		"other fields":  {"format: tsv", "#Fields: id v\n1\ta\n#Fields: v id\n2\t3\n", "line 3 names other fields than line 1"},
		"no such log":   {"format: tsv", "v\tid\n#Note: a\t1\n", "1 #Note: a;"},
	} {
		got := screenText(t, source(t, c[0]+`, null_markers: ["-"], `+fmt.Sprintf(idAndV, "STRING")), c[1])
		if !strings.Contains(got.describe(), c[2]) || !slices.Equal(got.Unknown, nil) {
			t.Errorf("%s: got %s", name, got.describe())
		}
	}
}
