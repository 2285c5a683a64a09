package workbook

import (
	"bytes"
	"strconv"
	"strings"
	"time"
)

// text is a sheet as delimited text, in which each line has the number of its row. Texts are in quotes, with backslashes
// for what would end the cell or the line.
type text struct {
	sheet *sheet
	// slashesDates writes dates so that the source's date_format does not swap their day and month.
	slashesDates bool

	// width is that of the widest of the first rows, to which shorter ones are filled up.
	width, lines int
	unread       bytes.Buffer
	err          error
}

func (t *text) Read(buffer []byte) (int, error) {
	if t.lines == 0 && t.err == nil {
		var first []sheetRow
		first, t.err = t.sheet.firstRows()
		for _, each := range first {
			t.width = max(t.width, len(each.cells))
		}
		for _, each := range first {
			t.write(each)
		}
	}
	for t.unread.Len() < len(buffer) && t.err == nil {
		var next sheetRow
		if next, t.err = t.sheet.next(); t.err == nil {
			t.write(next)
		}
	}
	if t.unread.Len() == 0 {
		return 0, t.err
	}
	return t.unread.Read(buffer)
}

func (t *text) write(r sheetRow) {
	t.unread.WriteString(strings.Repeat("\n", r.number-t.lines-1))
	for i := range max(t.width, len(r.cells)) {
		if i > 0 {
			t.unread.WriteByte(',')
		}
		if i < len(r.cells) && r.cells[i].value != "" {
			t.unread.WriteString(t.format(r.cells[i]))
		}
	}
	t.unread.WriteByte('\n')
	t.lines = r.number
}

var escapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\r\n", `\n`, "\n", `\n`, "\r", `\r`)

func (t *text) format(c cell) string {
	n, notNumber := strconv.ParseFloat(c.value, 64)
	switch {
	case c.kind == errorCell:
		return "#" + strings.ReplaceAll(escapes.Replace(strings.TrimPrefix(c.value, "#")), ",", "")
	case c.kind == boolCell:
		return strings.ToUpper(strconv.FormatBool(c.value == "1" || c.value == "true"))
	case c.kind != numberCell && c.kind != untyped || notNumber != nil:
		return `"` + escapes.Replace(c.value) + `"`
	case c.shown != asNumber && n >= 0 && n < lastSerial:
		layout, properties := time.DateOnly, t.sheet.book.WorkBook.WorkbookPr
		if t.slashesDates {
			layout = "2006/01/02"
		}
		return timeText(n, c.shown, properties != nil && properties.Date1904, layout)
	case c.shown == asDuration && n < 0 && -n < lastSerial:
		return "-" + timeText(-n, asDuration, false, "")
	}
	return numberText(c.value, n)
}
