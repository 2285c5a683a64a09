package convert

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
)

const (
	clockLayout    = "15:04:05.999999"
	dateTimeLayout = time.DateOnly + " " + clockLayout
)

var errTimeOfDay = errors.New("has a time of day, which a DATE would lose; declare the field TIMESTAMP or DATETIME")

var errNoZone = errors.New("names no time zone, so it could be in UTC or in the pipeline's timezone; set timestamp_zone to the one that the producer means")

var dayOrMonthFirst = regexp.MustCompile(`^\d\d?([/.-])\d\d?[/.-](\d{4}|\d\d)\b`)

// DoubtfulMark starts the text of a typed time that may be off. No date or timestamp column takes such a text.
const DoubtfulMark = "ambiguous Spark time "

// unreadable explains a text that ParseTime did not take.
func (s *Rules) unreadable(text []byte, kind, example string) error {
	if bytes.HasPrefix(text, []byte(DoubtfulMark)) {
		return errors.New("is from before 1900 and may be in Spark's legacy calendar, so its true time is not known; " +
			"write the file with Spark 3.1 or later, with datetimeRebaseModeInWrite and int96RebaseModeInWrite set to CORRECTED")
	}
	if parts := dayOrMonthFirst.FindSubmatch(text); parts != nil && s.dateLayout == "" {
		return fmt.Errorf("could have the day or the month first; set date_format to DD%[1]sMM%[1]s%[2]s or MM%[1]sDD%[1]s%[2]s",
			parts[1], strings.Repeat("Y", len(parts[2])))
	}
	return fmt.Errorf("is not a %s; write it like %s, or check date_format", kind, example)
}

func quoted(out, text []byte) []byte { return append(append(append(out, '"'), text...), '"') }

func appendTime(out []byte, t time.Time, layout string) []byte {
	return append(t.AppendFormat(append(out, '"'), layout), '"')
}

// AppendTimestamp appends a TIMESTAMP.
func AppendTimestamp(out []byte, t time.Time) []byte {
	return appendTime(out, t.UTC(), time.DateOnly+"T"+clockLayout+"Z")
}

func (s *Rules) date(out, text []byte) ([]byte, error) {
	if len(text) == len(time.DateOnly) && s.dateLayout == "" && IsISODate(text) {
		return quoted(out, text), nil
	}
	m, ok := ParseTime(text, s.dateLayout)
	if !ok {
		return nil, s.unreadable(text, "DATE", "2026-04-03")
	}
	if m.Time != (civil.Time{}) {
		return nil, errTimeOfDay
	}
	return quoted(out, []byte(m.Date.String())), nil
}

func (s *Rules) dateTime(out, text []byte) ([]byte, error) {
	if n := isoLength(text); n > 0 && n == len(text) && s.dateLayout == "" {
		out = quoted(out, text)
		out[len(out)-n+9] = ' '
		return out, nil
	}
	m, ok := ParseTime(text, s.dateLayout)
	if !ok {
		return nil, s.unreadable(text, "DATETIME", "2026-04-03 15:04:05")
	}
	if m.Zone != nil {
		return nil, errors.New("has a time zone, which a DATETIME would lose; declare the field TIMESTAMP")
	}
	return appendTime(out, m.In(time.UTC), dateTimeLayout), nil
}

func timeOfDay(out, text []byte) ([]byte, error) {
	m, ok := readClock(string(text))
	if !ok || m.Zone != nil {
		return nil, errors.New("is not a TIME; write it like 15:04:05, without a zone")
	}
	m.Date = civil.Date{Year: 2000, Month: 1, Day: 1}
	return appendTime(out, m.In(time.UTC), clockLayout), nil
}

func (s *Rules) timestamp(out []byte, units *unitEvidence, text []byte) ([]byte, error) {
	if n := isoLength(text); n > 0 && s.dateLayout == "" {
		if zone := string(text[n:]); zone == "Z" || zone == "+00:00" || zone == "" && s.zone == time.UTC {
			out = append(append(append(out, '"'), text[:n]...), 'Z', '"')
			out[len(out)-n+8] = 'T'
			return out, nil
		}
	}
	t, err := s.instant(units, text)
	if err != nil {
		return nil, err
	}
	if year := t.UTC().Year(); year < 1 || year > 9999 {
		return nil, errors.New("is outside the years 1 to 9999 in UTC; fix it at the producer")
	}
	return AppendTimestamp(out, t), nil
}

func (s *Rules) instant(units *unitEvidence, text []byte) (time.Time, error) {
	if n := isoLength(text); n > 0 && s.dateLayout == "" {
		if t, err := time.Parse(time.RFC3339, string(text)); err == nil {
			return t, nil
		}
	}
	number := isNumber(text)
	if number && s.dateLayout == "" && len(text) != len("20060102") {
		return units.read(text)
	}
	m, ok := ParseTime(text, s.dateLayout)
	switch {
	case number && !ok:
		return units.read(text)
	case number:
		units.compactDate = string(text)
	case !ok:
		return time.Time{}, s.unreadable(text, "TIMESTAMP", "2026-04-03T15:04:05+09:00")
	}
	if m.Zone == nil {
		m.Zone = s.zone
	}
	if m.Zone == nil {
		return time.Time{}, errNoZone
	}
	return s.inZone(m.DateTime, m.Zone)
}

// inZone finds the instant of a local time. Where clocks change, one is skipped or comes twice.
func (s *Rules) inZone(local civil.DateTime, zone *time.Location) (time.Time, error) {
	var instants []time.Time
	asUTC := local.In(time.UTC)
	for _, near := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := asUTC.Add(near).In(zone).Zone()
		if t := asUTC.Add(-time.Duration(offset) * time.Second).In(zone); civil.DateTimeOf(t) == local {
			instants = append(instants, t)
		}
	}
	switch instants = slices.CompactFunc(instants, time.Time.Equal); {
	case len(instants) == 0:
		return time.Time{}, fmt.Errorf("is skipped by a change of clocks in %s; write it with its offset, or check timestamp_zone", zone)
	case len(instants) == 1 || s.reading.RepeatedHour == config.Earlier:
		return instants[0], nil
	case s.reading.RepeatedHour == config.Later:
		return instants[1], nil
	}
	return time.Time{}, fmt.Errorf("comes twice, at a change of clocks in %s; write it with its offset, or set repeated_hour to earlier or later", zone)
}
