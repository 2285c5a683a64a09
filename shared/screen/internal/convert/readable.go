package convert

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file knows the forms in which BigQuery's own reader takes a value.

var (
	toGoLayout = strings.NewReplacer("YYYY", "2006", "MONTH", "January", "MON", "Jan", "MM", "1", "DD", "2")

	readableTimestamp = regexp.MustCompile(`^\d{4}(-\d\d-|/\d\d/)\d\d[ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?( ?(Z|UTC|[+-]\d\d(:?\d\d)?))?$`)
	readableTime      = regexp.MustCompile(`^\d\d:\d\d:\d\d(\.\d{1,6})?$`)
	readableRange     = regexp.MustCompile(`^\[((UNBOUNDED|NULL|\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d{1,6})?(Z|[+-]\d\d:\d\d)?)?)(, ?|\)$)){2}$`)
)

// Misread records why BigQuery's own reader would misread the column, unless a cause is known.
func (c *Column) Misread(why report.Oddity) { c.Oddity = cmp.Or(c.Oddity, why) }

// Cleaned records that a format has taken padding off a value. The Source table shows that only in a column of the same type.
func (c *Column) Cleaned() {
	if c.rawType == "" {
		c.Misread(report.Cleaned)
	}
}

// note takes a value that the screen has accepted, and what it wrote for it.
func (c *Column) note(text, written []byte) {
	switch t := c.field.Type; {
	case t == schema.String:
		if c.rules.Trims && len(bytes.TrimSpace(text)) != len(text) {
			c.Misread(report.Cleaned)
		}
	case c.Oddity != "" || c.rawType != "":
	case t == schema.Timestamp && c.rules.isRepeated(text): // Google does not say which of the two its reader takes.
		c.Misread(report.OtherForm)
	case c.rules.reading.Format == config.Parquet:
		if c.rules.LegacyCalendar && (t == schema.Date || t == schema.Timestamp) && string(written) < `"1582-10-15` {
			c.Misread(report.LegacyCalendar)
		}
	case !c.rules.isReadable(t, text, written):
		c.Misread(report.OtherForm)
	}
}

func (s *Rules) isReadable(t schema.Type, text, written []byte) bool {
	switch t {
	case schema.Int64, schema.Numeric, schema.BigNumeric:
		signs := "+-"
		if t != schema.Int64 {
			signs = "+-.eE"
		}
		isOther := func(b byte) bool { return !jsonscan.IsDigit(b) && strings.IndexByte(signs, b) < 0 }
		return !slices.ContainsFunc(text, isOther) && !bytes.ContainsAny(text[len(text)-1:], "+-")
	case schema.Float64:
		return bytes.Equal(text, written) || isFloat(text)
	case schema.Bool:
		return IsGraphicASCII(text[0]) && IsGraphicASCII(text[len(text)-1])
	case schema.Date:
		if s.readerDateLayout != "" { // A format replaces the usual form.
			_, err := time.Parse(s.readerDateLayout, string(text))
			return err == nil
		}
		return bytes.Equal(text, written[1:len(written)-1])
	case schema.DateTime:
		return isoLength(text) == len(text) && bytes.HasPrefix(written[1:], text[:len(time.DateOnly)])
	case schema.Timestamp:
		return isReadableTimestamp(text) && (s.dateLayout == "" || !s.SwapsISODates())
	case schema.Time:
		return readableTime.Match(text)
	case schema.Bytes:
		return bytes.Equal(text, written[1:len(written)-1])
	case schema.Interval:
		return text[0] == 'P' && bytes.IndexByte(text, 'T') > 0 && !bytes.ContainsAny(text, "W,")
	case schema.Range:
		return readableRange.Match(text)
	}
	return true
}

// isRepeated reports whether repeated_hour has settled the timestamp.
func (s *Rules) isRepeated(text []byte) bool {
	if s.reading.RepeatedHour == "" {
		return false
	}
	unsettled := *s
	unsettled.reading.RepeatedHour = ""
	_, err := unsettled.instant(new(unitEvidence), text)
	return err != nil
}

func isFloat(text []byte) bool {
	_, err := strconv.ParseFloat(string(text), 64)
	return err == nil
}

func isReadableTimestamp(text []byte) bool {
	if n := isoLength(text); n > 0 {
		zone := text[n:]
		if len(zone) == 0 || string(zone) == "Z" || string(zone) == " UTC" || len(zone) == len("+09:00") && (zone[0] == '+' || zone[0] == '-') && zone[3] == ':' {
			return true
		}
	}
	if isNumber(text) { // Google documents seconds and milliseconds.
		whole, fraction, _ := bytes.Cut(text, []byte{'.'})
		return string(text) == "0" || len(whole) == 10 && len(fraction) <= 6 || len(whole) == 13 && len(fraction) == 0
	}
	return readableTimestamp.Match(text)
}
