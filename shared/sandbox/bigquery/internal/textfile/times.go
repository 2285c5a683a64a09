package textfile

import (
	"math/big"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // The machine may have no zone files.

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/columns"
	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
	"github.com/freshet-data/freshet/shared/sandbox/googlesql"
)

const (
	dateLength     = len("2006-01-02")
	datetimeLayout = "2006-01-02 15:04:05.999999"
	unbounded      = "UNBOUNDED"
)

// valueFormat holds the options that change how values are read.
type valueFormat struct {
	zone       *time.Location
	dateLayout string
}

var (
	dateElement = regexp.MustCompile(`^(?i:YYYY|MONTH|MON|MM|DD|[-./,';: ])`)
	dateLayouts = map[string]string{"YYYY": "2006", "MONTH": "January", "MON": "Jan", "MM": "1", "DD": "2"}
)

func newValueFormat(config *bq.ExternalDataConfiguration) (valueFormat, error) {
	s := valueFormat{zone: time.UTC}
	if config.TimestampFormat != "" || config.DatetimeFormat != "" || config.TimeFormat != "" {
		return s, fault.Unsupported("timestampFormat, datetimeFormat and timeFormat")
	}
	if config.TimeZone != "" {
		s.zone = googlesql.FindZone(config.TimeZone)
		if s.zone == nil {
			return s, fault.Invalid.Errorf("Invalid time zone: %s", config.TimeZone)
		}
	}
	for rest := config.DateFormat; rest != ""; {
		element := dateElement.FindString(rest)
		if element == "" {
			return s, fault.Unsupported("the dateFormat %q; use YYYY, MM, MON, MONTH, DD and punctuation", config.DateFormat)
		}
		rest = rest[len(element):]
		if layout, ok := dateLayouts[strings.ToUpper(element)]; ok {
			element = layout
		}
		s.dateLayout += element
	}
	return s, nil
}

// appendCivil writes a DATE, TIME, DATETIME or TIMESTAMP (in UTC), without quotes.
func (s valueFormat) appendCivil(out []byte, typeName string, text []byte) ([]byte, bool) {
	switch typeName {
	case "DATE":
		if s.dateLayout != "" {
			day, err := time.Parse(s.dateLayout, string(text))
			return day.AppendFormat(out, time.DateOnly), err == nil && day.Year() > 0
		}
		return append(out, text...), isDate(text, '-')
	case "TIME":
		return append(out, text...), len(text) >= len(time.TimeOnly) && clockLength(text) == len(text)
	case "DATETIME":
		return append(out, text...), len(text) >= len(time.DateTime) && datetimeLength(text, '-') == len(text)
	}
	end := datetimeLength(text, '-')
	if end >= len(time.DateTime) && (string(text[end:]) == "Z" || end == len(text) && s.zone == time.UTC) {
		return append(out, text[:end]...), true
	}
	instant, ok := s.parseTimestamp(text)
	instant = instant.UTC()
	return instant.AppendFormat(out, datetimeLayout), ok && instant.Year() >= 1 && instant.Year() <= 9999
}

func (s valueFormat) parseTimestamp(text []byte) (time.Time, bool) {
	end := max(datetimeLength(text, '-'), datetimeLength(text, '/'))
	if end == 0 {
		return parseEpoch(text)
	}
	zone := s.zone
	if end < len(text) {
		zone = googlesql.FindZone(strings.TrimPrefix(string(text[end:]), " "))
		if zone == nil {
			return time.Time{}, false
		}
	}
	civil := strings.ReplaceAll(string(text[:dateLength]), "/", "-") + " " + string(text[dateLength+1:end])
	if end < len(time.DateTime) {
		civil += ":00"
	}
	wall, err := time.Parse(datetimeLayout, civil)
	return googlesql.InstantOf(wall, zone), err == nil
}

// parseEpoch reads seconds since 1970. Google's example shows that a number too large for
// seconds counts milliseconds.
func parseEpoch(text []byte) (time.Time, bool) {
	const firstMicros, lastMicros = -62135596800e6, 253402300800e6 - 1
	if len(text) > 40 || !decimalNumber.Match(text) {
		return time.Time{}, false
	}
	value, ok := new(big.Rat).SetString(string(text))
	if !ok {
		return time.Time{}, false
	}
	for _, microsPerUnit := range []int64{1e6, 1e3} {
		scaled := new(big.Rat).Mul(value, big.NewRat(microsPerUnit, 1))
		if micros := scaled.Num(); scaled.IsInt() && micros.IsInt64() && micros.Int64() >= firstMicros && micros.Int64() <= lastMicros {
			return time.UnixMicro(micros.Int64()), true
		}
	}
	return time.Time{}, false
}

// twoDigits returns a number above 99 if they are not both digits.
func twoDigits(text []byte) int {
	tens, ones := text[0]-'0', text[1]-'0'
	if tens > 9 || ones > 9 {
		return 100
	}
	return int(tens)*10 + int(ones)
}

func isDate(text []byte, separator byte) bool {
	if len(text) != dateLength || text[4] != separator || text[7] != separator || leadingDigits(text) != 4 {
		return false
	}
	year, month, day := twoDigits(text)*100+twoDigits(text[2:]), twoDigits(text[5:]), twoDigits(text[8:])
	return year >= 1 && month >= 1 && month <= 12 && day >= 1 &&
		(day <= 28 || day <= time.Date(year, time.Month(month)+1, 0, 0, 0, 0, 0, time.UTC).Day())
}

// clockLength measures a leading HH:MM[:SS[.ffffff]]; it is 0 if there is none.
func clockLength(text []byte) int {
	switch {
	case len(text) < 5 || twoDigits(text) > 23 || text[2] != ':' || twoDigits(text[3:]) > 59:
		return 0
	case len(text) < 8 || text[5] != ':' || twoDigits(text[6:]) > 59:
		return 5
	case len(text) > 9 && text[8] == '.':
		if digits := leadingDigits(text[9:]); digits >= 1 && digits <= 6 {
			return 9 + digits
		}
	}
	return 8
}

// datetimeLength measures a leading date and clock; it is 0 if either is missing.
func datetimeLength(text []byte, separator byte) int {
	if len(text) <= dateLength || !isDate(text[:dateLength], separator) || text[dateLength] != ' ' && text[dateLength] != 'T' {
		return 0
	}
	if clock := clockLength(text[dateLength+1:]); clock > 0 {
		return dateLength + 1 + clock
	}
	return 0
}

func (s valueFormat) appendCSVRange(out []byte, f *columns.Field, text string) ([]byte, error) {
	inner, opens := strings.CutPrefix(text, "[")
	inner, closes := strings.CutSuffix(inner, ")")
	start, end, split := strings.Cut(inner, ",")
	if !opens || !closes || !split {
		return nil, unparsable(f, text)
	}
	return s.appendRange(out, f, strings.TrimSpace(start), strings.TrimSpace(end))
}

func (s valueFormat) appendRange(out []byte, f *columns.Field, start, end string) ([]byte, error) {
	bounds := []string{start, end}
	for i, bound := range bounds {
		if strings.EqualFold(bound, unbounded) || strings.EqualFold(bound, "NULL") {
			bounds[i] = unbounded
			continue
		}
		civil, ok := s.appendCivil(nil, f.RangeElementType.Type, []byte(bound))
		if !ok {
			return nil, unparsable(f, bound)
		}
		bounds[i] = string(civil)
	}
	return appendCanonical(out, f, "["+strings.Join(bounds, ", ")+")")
}
