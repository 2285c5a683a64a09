package convert

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
)

// ParsedTime is a date and time as written, before a type gives it meaning.
type ParsedTime struct {
	civil.DateTime
	// Zone is nil when none is written.
	Zone *time.Location
}

// Instant takes a time without a zone to be in UTC.
func (m ParsedTime) Instant() time.Time { return m.In(cmp.Or(m.Zone, time.UTC)) }

var (
	// timeSuffix is a time of day and perhaps a zone, at the end of a text.
	timeSuffix = regexp.MustCompile(`(?:^|[Tt]|,? +)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?: ?([AaPp])[Mm])? ?([A-Za-z+-].*)?$`)
	offset     = regexp.MustCompile(`^(?:UTC|GMT)?([+-])(\d\d?)(?::?([0-5]\d))?$`)

	// dateLayouts are the formats that name the month or start with the year, and so have one reading.
	dateLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "2006年1月2日",
		"2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "January 2 2006", "Mon, 2 Jan 2006",
	}
)

// ParseTime reads a date with an optional time and zone. A layout, if given, is tried first.
func ParseTime(text []byte, layout string) (ParsedTime, bool) {
	if len(text) > 100 {
		return ParsedTime{}, false
	}
	var m ParsedTime
	date := string(text)
	if at := timeSuffix.FindStringIndex(date); at != nil {
		var ok bool
		m, ok = readClock(date[at[0]:])
		if !ok {
			return m, false
		}
		date = date[:at[0]]
	}
	// In a layout, an underscore before the day would mean padding, so another character stands in for it.
	date, layout = strings.ReplaceAll(fromEra(date), "_", "‗"), strings.ReplaceAll(layout, "_", "‗")
	accept := func(layout string, firstYear int) bool {
		parsed, err := time.Parse(layout, date)
		m.Date = civil.DateOf(parsed)
		return layout != "" && err == nil && parsed.Year() >= firstYear
	}
	if accept(layout, 1) {
		return m, true
	}
	for _, layout := range dateLayouts {
		if accept(layout, 1) {
			return m, true
		}
	}
	// From 1900 on, eight digits cannot be read day first: there is no month 19 or 20.
	ok := accept("20060102", 1900) && m.Date.Year < 2100
	return m, ok
}

// readClock reads a time of day, cutting it to microseconds.
func readClock(text string) (ParsedTime, bool) {
	parts := timeSuffix.FindStringSubmatch(text)
	if parts == nil || parts[0] != text {
		return ParsedTime{}, false
	}
	var m ParsedTime
	m.Time = civil.Time{Hour: atoi(parts[1]), Minute: atoi(parts[2]), Second: atoi(parts[3]), Nanosecond: micros(parts[4]) * 1000}
	if half := strings.ToLower(parts[5]); half != "" {
		if m.Time.Hour > 12 {
			return m, false
		}
		m.Time.Hour %= 12
		if half == "p" {
			m.Time.Hour += 12
		}
	}
	if parts[6] != "" {
		m.Zone = readZone(parts[6])
		if m.Zone == nil {
			return m, false
		}
	}
	return m, m.Time.IsValid()
}

// namedZones saves reading the zone database for each row.
var namedZones sync.Map

// readZone takes no abbreviation but UTC and GMT: CST alone names three zones.
func readZone(text string) *time.Location {
	switch strings.ToUpper(text) {
	case "Z", "UTC", "GMT":
		return time.UTC
	}
	if parts := offset.FindStringSubmatch(text); parts != nil && atoi(parts[2]) <= 14 {
		seconds := atoi(parts[2])*3600 + atoi(parts[3])*60
		if parts[1] == "-" {
			seconds = -seconds
		}
		return time.FixedZone("", seconds)
	}
	if known, ok := namedZones.Load(text); ok {
		return known.(*time.Location)
	}
	zone, err := time.LoadLocation(text)
	if err != nil || !strings.Contains(text, "/") {
		return nil
	}
	namedZones.Store(text, zone)
	return zone
}

func atoi(digits string) int {
	n, _ := strconv.Atoi(digits) // An absent part is zero.
	return n
}

func micros(fraction string) int { return atoi((fraction + "000000")[:6]) }

// IsISODate reports whether text starts with a real date written YYYY-MM-DD.
func IsISODate(text []byte) bool {
	if len(text) < 10 || text[4] != '-' || text[7] != '-' {
		return false
	}
	century, year, month, day := pair(text), pair(text[2:]), pair(text[5:]), pair(text[8:])
	if century < 0 || year < 0 || century+year == 0 || month < 1 || month > 12 || day < 1 {
		return false
	}
	return day <= 28 || civil.Date{Year: century*100 + year, Month: time.Month(month), Day: day}.IsValid()
}

// isoLength serves the one format that nearly every file uses, far faster than ParseTime.
// It returns how much of text is YYYY-MM-DD HH:MM:SS[.ffffff], or zero.
func isoLength(text []byte) int {
	const seconds = len(time.DateTime)
	if len(text) < seconds || !IsISODate(text) || text[10] != 'T' && text[10] != ' ' || text[13] != ':' || text[16] != ':' ||
		uint(pair(text[11:])) > 23 || uint(pair(text[14:])) > 59 || uint(pair(text[17:])) > 59 {
		return 0
	}
	end := seconds
	if end+1 < len(text) && text[end] == '.' && jsonscan.IsDigit(text[end+1]) {
		for end++; end < min(len(text), seconds+7) && jsonscan.IsDigit(text[end]); {
			end++
		}
	}
	return end
}

// pair reads two digits, or returns -1.
func pair(text []byte) int {
	if !jsonscan.IsDigit(text[0]) || !jsonscan.IsDigit(text[1]) {
		return -1
	}
	return int(text[0]-'0')*10 + int(text[1]-'0')
}
