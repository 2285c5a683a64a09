package screen

import "testing"

func TestOnlyALineThatIsNoRowIsSkippedAtTheEnd(t *testing.T) {
	const (
		byID   = "id,name,amount\n1,a,10\n2,b,20\n"
		byName = "name,id,amount\na,1,10\nb,2,20\n"
	)
	s := source(t, "format: csv, skip_last_lines: 1, columns: [{name: id, type: INT64}, {name: name, type: STRING}, {name: amount, type: INT64}]")
	for _, content := range []string{
		byID + "*** END ***", byID + "2", byID + "(2 rows)\n\n", byID + "Total,,30", byID + "TRL,x,30", byID + ",,30", byID + "2 rows,,",
		byName + "Total,3,30", byName + "合計,3,30", byName + "Exported in 2026,,",
	} {
		if got := screenText(t, s, content); got.err != nil || got.Rows != 2 || got.Skipped != 1 || got.Rejected != 0 {
			t.Errorf("%q: error %v, summary %+v", content, got.err, got.Summary)
		}
	}
	for _, content := range []string{byID, byID + "3,,", byID + "3,c,thirty", byID + "x3,c,30", byName, byName + "Total SA,3,30", byName + "c,3,",
		byName + "Atlantic Records,3,30", byName + ",3,30", byName + "c,3", byName + "c,3,30,4", "id,name,amount\n1,a,10\n"} {
		expectRefusal(t, screenText(t, s, content), "looks like a row and not like the footer")
	}
	expectRefusal(t, screenText(t, source(t, "format: csv, skip_last_lines: 2, "+people), "id,full_name\n1,a\n"), "too few for a header and the footer")
}

func TestOnlyALineThatIsNoRowIsSkippedAtTheStart(t *testing.T) {
	s := source(t, "format: csv, header: false, skip_lines: 1, "+people)
	expectRows(t, screenText(t, s, "Number,Name\n1,a\n"), `{"id":1,"full_name":"a"}`)
	expectRefusal(t, screenText(t, s, "1,a\n2,b\n"), "skip_lines would drop it")
}
