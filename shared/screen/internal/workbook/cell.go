package workbook

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/nfp"
)

// This file gives each cell's stored value as text. Its number format only says whether a number is a time.

type cell struct {
	value string
	kind  cellType
	shown display
}

// cellType is a cell's t attribute. Any that is not listed here is a text.
type cellType string

const (
	untyped     cellType = ""
	numberCell  cellType = "n"
	boolCell    cellType = "b"
	errorCell   cellType = "e"
	formulaText cellType = "str"
)

// display is what a number format makes of a number.
type display int

const (
	asNumber display = iota
	asDate
	asDateAndTime
	asClock
	asDuration
)

// shownAs looks up a style's format. The built-in ones have no code in the file; ECMA-376 lists them in section 18.8.30.
func (b book) shownAs(style int) display {
	if known, isKnown := b.displays[style]; isKnown {
		return known
	}
	if b.Styles == nil || b.Styles.CellXfs == nil || style < 0 || style >= len(b.Styles.CellXfs.Xf) || b.Styles.CellXfs.Xf[style].NumFmtID == nil {
		return asNumber
	}
	id := *b.Styles.CellXfs.Xf[style].NumFmtID
	b.displays[style] = builtInDisplay(id)
	for i := 0; b.Styles.NumFmts != nil && i < len(b.Styles.NumFmts.NumFmt); i++ {
		if own := b.Styles.NumFmts.NumFmt[i]; own.NumFmtID == id {
			b.displays[style] = displayOf(own.FormatCode)
		}
	}
	return b.displays[style]
}

func builtInDisplay(id int) display {
	within := func(first, last int) bool { return id >= first && id <= last }
	switch {
	case id == 46, id == 79:
		return asDuration
	case id == 22, id == 77:
		return asDateAndTime
	case within(18, 21), within(32, 33), within(45, 47), within(75, 80):
		return asClock
	case within(14, 17), within(27, 36), within(50, 58), within(71, 81):
		return asDate
	}
	return asNumber
}

func displayOf(code string) display {
	parser := nfp.NumberFormatParser()
	sections, letters := parser.Parse(code), ""
	for i := 0; len(sections) > 0 && i < len(sections[0].Items); i++ {
		switch token := sections[0].Items[i]; token.TType {
		case nfp.TokenTypeElapsedDateTimes:
			return asDuration
		case nfp.TokenTypeDateTimes:
			letters += strings.ToLower(token.TValue)
		}
	}
	switch hasClock := strings.ContainsAny(letters, "hs"); {
	case letters == "":
		return asNumber
	case !hasClock:
		return asDate
	case strings.ContainsAny(letters, "yd"):
		return asDateAndTime
	}
	return asClock
}

// numberText leaves out the noise of binary arithmetic, so that 0.1 + 0.2 is 0.3, and 1234.56 - 1234.5 is 0.06.
func numberText(stored string, n float64) string {
	const typedDigits, surelyNoise, centDecimals, noiseOfAmounts = 15, 12, 4, 1e-10
	rounded := func(format byte, digits int) float64 {
		near, _ := strconv.ParseFloat(strconv.FormatFloat(n, format, digits, 64), 64) // It has just been written.
		return near
	}
	switch amount := rounded('f', centDecimals); {
	case strings.Trim(stored, "-0123456789") == "":
		return stored
	case math.Abs(n) >= 1e21, n != 0 && math.Abs(n) < 1e-9:
		return strconv.FormatFloat(n, 'E', -1, 64)
	case math.Abs(n) >= 1e15:
	case rounded('g', typedDigits) == rounded('g', surelyNoise):
		n = rounded('g', typedDigits)
	case amount != 0 && math.Abs(n-amount) < noiseOfAmounts:
		n = amount
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}

// lastSerial is the first day of the year 10000.
const lastSerial = 2958466

// timeText writes a count of days, to the millisecond. The layout is that of the date.
func timeText(serial float64, shown display, since1904 bool, layout string) string {
	millis := int64(math.Round(serial * 86400e3))
	days, clock := int(millis/86400e3), time.UnixMilli(millis).UTC()
	if shown == asDuration || shown == asClock && days > 0 && days < 60 { // No log is from early 1900.
		return fmt.Sprintf("%02d%s", millis/3600e3, clock.Format(":04:05.999"))
	} else if shown == asClock && days == 0 {
		return clock.Format("15:04:05.999")
	}
	var date string
	switch { // Excel takes 1900 for a leap year. No column takes its two days that never were.
	case since1904:
		date = time.Date(1904, 1, 1+days, 0, 0, 0, 0, time.UTC).Format(layout)
	case days == 0:
		date = "1900-01-00"
	case days < 60:
		date = time.Date(1900, 1, days, 0, 0, 0, 0, time.UTC).Format(layout)
	case days == 60:
		date = "1900-02-29"
	default:
		date = time.Date(1900, 1, days-1, 0, 0, 0, 0, time.UTC).Format(layout)
	}
	if shown == asDate && millis%86400e3 == 0 {
		return date
	}
	return date + clock.Format(" 15:04:05.999")
}
