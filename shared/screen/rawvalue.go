package screen

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
)

// This file knows the forms in which BigQuery's own reader takes a value.

var (
	toGoLayout = strings.NewReplacer("YYYY", "2006", "MONTH", "January", "MON", "Jan", "MM", "1", "DD", "2")

	readableTimestamp = regexp.MustCompile(`^\d{4}(-\d\d-|/\d\d/)\d\d[ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?( ?(Z|UTC|[+-]\d\d(:?\d\d)?))?$`)
	readableTime      = regexp.MustCompile(`^\d\d:\d\d:\d\d(\.\d{1,6})?$`)
	readableRange     = regexp.MustCompile(`^\[((UNBOUNDED|NULL|\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d{1,6})?(Z|[+-]\d\d:\d\d)?)?)(, ?|\)$)){2}$`)
)

// noteValue takes a value that the screen has accepted, and what it wrote for it.
func (p *pass) noteValue(c *column, text, written []byte) {
	switch {
	case c.Type == schema.String:
		if p.values.trims && len(bytes.TrimSpace(text)) != len(text) {
			c.misread(Cleaned)
		}
	case c.oddity != "" || c.rawType != "":
	case p.Source.Format == config.Parquet:
		if p.rebases && (c.Type == schema.Date || c.Type == schema.Timestamp) && string(written) < `"1582-10-15` {
			c.misread(LegacyCalendar)
		}
	case !p.isReadable(c.Type, text, written):
		c.misread(OtherForm)
	}
}

func (p *pass) isReadable(t schema.Type, text, written []byte) bool {
	switch t {
	case schema.Int64, schema.Numeric, schema.BigNumeric:
		signs := "+-"
		if t != schema.Int64 {
			signs = "+-.eE"
		}
		return !slices.ContainsFunc(text, func(b byte) bool { return !isDigit(b) && strings.IndexByte(signs, b) < 0 })
	case schema.Float64:
		return bytes.Equal(text, written) || isFloat(text)
	case schema.Bool:
		return isGraphicASCII(text[0]) && isGraphicASCII(text[len(text)-1])
	case schema.Date:
		if p.readerDateLayout != "" { // A format replaces the usual form.
			_, err := time.Parse(p.readerDateLayout, string(text))
			return err == nil
		}
		return bytes.Equal(text, written[1:len(written)-1])
	case schema.DateTime:
		return isoLength(text) == len(text) && bytes.HasPrefix(written[1:], text[:len(time.DateOnly)])
	case schema.Timestamp:
		return isReadableTimestamp(text) && (p.values.dateLayout == "" || !p.values.swapsISODates())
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

// RawType is set for a column that BigQuery's reader would not read as the screen does. The Source table
// then shows what the file holds, and not a value that differs from the lake's.
func RawType(reading config.Reading, f schema.Field) schema.Type {
	isNumber := slices.Contains([]schema.Type{schema.Int64, schema.Float64, schema.Numeric, schema.BigNumeric}, f.Type)
	switch parquet := reading.Format == config.Parquet; {
	case parquet && f.Unit != "":
		return schema.Int64
	case parquet && f.Type == schema.Timestamp && reading.TimestampZone.Location() != time.UTC:
		return schema.DateTime // The reader has no time zone for Parquet.
	case parquet && f.Type == schema.Range:
		return schema.String
	case parquet:
	case f.Unit != "", isNumber && reading.DecimalSeparator == ",":
		return schema.String
	case f.Type == schema.Date && reading.DateFormat != "" && ReaderDateFormat(reading.DateFormat) == "":
		return schema.String
	case f.Type == schema.Range && !reading.Format.Delimited(): // Google documents its form in CSV alone.
		return schema.JSON
	}
	return ""
}

var (
	// BigQuery has no M, and its D is the day of the week. Before a separator, MM and DD take one digit too.
	toTwoLetters = strings.NewReplacer("MONTH", "MONTH", "MON", "MON", "MM", "MM", "M", "MM", "DD", "DD", "D", "DD")
	// YY is left out, as BigQuery puts every such year in this century.
	readableDate = regexp.MustCompile(`^(YYYY|MONTH|MON|MM|DD|[-./,';: ])+$`)
)

// ReaderDateFormat returns the format as BigQuery's reader takes it, or "" if it cannot.
func ReaderDateFormat(format config.DateFormat) string {
	if elements := toTwoLetters.Replace(string(format)); readableDate.MatchString(elements) {
		return elements
	}
	return ""
}
