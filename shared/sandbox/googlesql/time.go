package googlesql

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // time zones must not depend on the machine
)

// Every DATE, TIME, DATETIME and TIMESTAMP is a time.Time in UTC. A TIME is on 0001-01-01.
var civilLayouts = map[typeKind]string{
	kindDate: "2006-01-02", kindTime: "15:04:05.999999",
	kindDatetime: "2006-01-02 15:04:05.999999", kindTimestamp: "2006-01-02 15:04:05.999999",
}

const day = 24 * time.Hour

// civil keeps the parts of t that the kind has.
func civil(t time.Time, kind typeKind) time.Time {
	t = t.UTC()
	switch {
	case kind == kindTime:
		return time.Time{}.Add(t.Sub(t.Truncate(day)))
	case t.Year() < 1 || t.Year() > 9999:
		panic(invalid("%s value is out of range: the year must be from 1 to 9999", kind))
	case kind == kindDate:
		return t.Truncate(day)
	}
	return t
}

func offsetAt(instant time.Time, zone *time.Location) time.Duration {
	_, seconds := instant.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

// wallClock gives the reading of a zone's clocks at an instant.
func wallClock(instant time.Time, zone *time.Location) time.Time {
	return instant.Add(offsetAt(instant, zone))
}

// InstantOf gives the instant at which a zone's clocks have a reading. A reading that is skipped or repeated takes the offset from before the change.
func InstantOf(wall time.Time, zone *time.Location) time.Time {
	before, after := wall.Add(-offsetAt(wall.Add(-day), zone)), wall.Add(-offsetAt(wall.Add(day), zone))
	if !wallClock(before, zone).Equal(wall) && wallClock(after, zone).Equal(wall) {
		return after
	}
	return before
}

var (
	zoneOffset = regexp.MustCompile(`^(?:UTC)?([+-])(\d{1,2})(?::?(\d\d))?$`)
	namedZones sync.Map
)

func zoneNamed(name string) *time.Location {
	zone := FindZone(name)
	if zone == nil {
		panic(invalid("Invalid time zone: %s", name))
	}
	return zone
}

// FindZone returns nil for a name that is neither an offset nor in the tz database.
func FindZone(name string) *time.Location {
	if zone, ok := namedZones.Load(name); ok {
		return zone.(*time.Location)
	}
	if m := zoneOffset.FindStringSubmatch(name); m != nil && number(m[2])*60+number(m[3]) <= 14*60 && number(m[3]) < 60 {
		return time.FixedZone("", number(m[1]+"1")*(number(m[2])*3600+number(m[3])*60))
	}
	if strings.EqualFold(name, "Z") || strings.EqualFold(name, "UTC") {
		return time.UTC
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil
	}
	namedZones.Store(name, zone)
	return zone
}

func (c call) zone(i int) *time.Location {
	if i >= len(c.args) {
		return time.UTC
	}
	return zoneNamed(c.text(i))
}

// number reads digits that a pattern has matched. No digits are 0.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func micros(fraction string) int { return number((fraction + "000000")[:6]) }

// makeCivil reports false for parts that name no moment.
func makeCivil(year, month, dayOfMonth, hour, minute, second, micro int) (time.Time, bool) {
	t := time.Date(year, time.Month(month), dayOfMonth, hour, minute, second, micro*1000, time.UTC)
	y, m, d := t.Date()
	return t, y == year && int(m) == month && d == dayOfMonth && t.Hour() == hour && t.Minute() == minute && t.Second() == second && y >= 1 && y <= 9999
}

var civilSyntax = regexp.MustCompile(`^(\d{1,4})-(\d\d?)-(\d\d?)(?:[ Tt](\d\d?):(\d\d?):(\d\d?)(?:\.(\d{1,6}))?)?( ?[+-].*|[Zz]| [A-Za-z].*)?$`)

func parseCivil(text string, kind typeKind, zone *time.Location) time.Time {
	full := text
	if kind == kindTime {
		full = "1-1-1 " + text
	}
	if m := civilSyntax.FindStringSubmatch(full); m != nil && (kind == kindTimestamp || m[8] == "") && (kind != kindDate || m[4] == "") {
		t, ok := makeCivil(number(m[1]), number(m[2]), number(m[3]), number(m[4]), number(m[5]), number(m[6]), micros(m[7]))
		if m[6] == "60" { // a leap second is the start of the next minute
			t, ok = makeCivil(number(m[1]), number(m[2]), number(m[3]), number(m[4]), number(m[5]), 0, 0)
			t = t.Add(time.Minute)
		}
		if m[8] != "" {
			zone = zoneNamed(strings.TrimSpace(m[8]))
		}
		if ok {
			return civil(InstantOf(t, zone), kind)
		}
	}
	panic(invalid("Invalid %s: '%s'", strings.ToLower(string(kind)), text))
}

// civilText is the cast to STRING, with no, three or six digits of fraction.
func civilText(t time.Time, kind typeKind, zone *time.Location) string {
	layout, hasClock := strings.CutSuffix(civilLayouts[kind], ".999999")
	switch {
	case !hasClock || t.Nanosecond() == 0:
	case t.Nanosecond()%1e6 == 0:
		layout += ".000"
	default:
		layout += ".000000"
	}
	if kind == kindTimestamp {
		return strings.TrimSuffix(t.In(zone).Format(layout+"-07:00"), ":00")
	}
	return t.Format(layout)
}

var (
	partMicros = map[string]int64{"MICROSECOND": 1, "MILLISECOND": 1e3, "SECOND": 1e6, "MINUTE": 60e6, "HOUR": 3600e6, "DAY": 86400e6, "WEEK": 7 * 86400e6}
	partMonths = map[string]int{"MONTH": 1, "QUARTER": 3, "YEAR": 12}
	weekStarts = []string{"WEEK", "WEEK_MONDAY", "WEEK_TUESDAY", "WEEK_WEDNESDAY", "WEEK_THURSDAY", "WEEK_FRIDAY", "WEEK_SATURDAY"}
)

func weekStart(part string) (int, bool) {
	if part == "ISOWEEK" {
		return int(time.Monday), true
	}
	i := slices.Index(weekStarts, part)
	return i, i >= 0
}

func unknownPart(part string) abort { return unsupported("the date part %s here", part) }

func addParts(t time.Time, n int64, part string, kind typeKind) time.Time {
	const span = 10_000 * 366 * 86400e6 // microseconds in more than the whole calendar
	size, months := partMicros[part], int64(partMonths[part])
	if kind == kindTime && size > 0 {
		n %= partMicros["DAY"] / size
	}
	switch limit := span / max(size, months*28*partMicros["DAY"], 1); {
	case size == 0 && (months == 0 || kind == kindTimestamp):
		panic(unknownPart(part))
	case n > limit || n < -limit:
		panic(invalid("%s value is out of range after adding %d %s", kind, n, part))
	case size > 0:
		return time.UnixMicro(t.UnixMicro() + n*size).UTC()
	}
	first := t.AddDate(0, 0, 1-t.Day()).AddDate(0, int(n*months), 0)
	return first.AddDate(0, 0, min(t.Day(), first.AddDate(0, 1, -1).Day())-1)
}

func truncateTo(t time.Time, part string) time.Time {
	if start, ok := weekStart(part); ok {
		return t.Truncate(day).AddDate(0, 0, -(int(t.Weekday())-start+7)%7)
	}
	if months := partMonths[part]; months > 0 {
		return time.Date(t.Year(), t.Month()-(t.Month()-1)%time.Month(months), 1, 0, 0, 0, 0, time.UTC)
	}
	if part == "ISOYEAR" {
		year, _ := t.ISOWeek()
		return truncateTo(time.Date(year, time.January, 4, 0, 0, 0, 0, time.UTC), "ISOWEEK")
	}
	if partMicros[part] == 0 {
		panic(unknownPart(part))
	}
	return t.Truncate(time.Duration(partMicros[part]) * time.Microsecond)
}

// difference counts whole parts between timestamps, and the boundaries crossed between civil times.
func difference(c call) any {
	end, start, part := c.time(0), c.time(1), c.text(2)
	if part == "ISOYEAR" {
		return extract(end, part) - extract(start, part)
	}
	if c.kind != kindTimestamp {
		end, start = truncateTo(end, part), truncateTo(start, part)
	}
	if months := partMonths[part]; months > 0 {
		return ((end.Year()-start.Year())*12 + int(end.Month()-start.Month())) / months
	}
	if _, ok := weekStart(part); ok {
		part = "WEEK"
	}
	return (end.UnixMicro() - start.UnixMicro()) / partMicros[part]
}

func extract(t time.Time, part string) int {
	isoYear, isoWeek := t.ISOWeek()
	switch part {
	case "YEAR":
		return t.Year()
	case "ISOYEAR":
		return isoYear
	case "QUARTER":
		return int(t.Month()+2) / 3
	case "MONTH":
		return int(t.Month())
	case "ISOWEEK":
		return isoWeek
	case "DAY":
		return t.Day()
	case "DAYOFWEEK":
		return int(t.Weekday()) + 1
	case "DAYOFYEAR":
		return t.YearDay()
	case "HOUR":
		return t.Hour()
	case "MINUTE":
		return t.Minute()
	case "SECOND":
		return t.Second()
	case "MILLISECOND":
		return t.Nanosecond() / 1e6
	case "MICROSECOND":
		return t.Nanosecond() / 1e3
	}
	start, ok := weekStart(part)
	if !ok {
		panic(unknownPart(part))
	}
	return (t.YearDay() + 6 - (int(t.Weekday())-start+7)%7) / 7
}

// construct is DATE, TIME, DATETIME and TIMESTAMP as functions.
func construct(c call) any {
	switch {
	case c.kind == kindInt:
		parts := each(c.args, func(arg any) int { return int(arg.(int64)) })
		if c.result == kindTime {
			parts = append([]int{1, 1, 1}, parts...)
		}
		parts = append(parts, 0, 0, 0)
		t, ok := makeCivil(parts[0], parts[1], parts[2], parts[3], parts[4], parts[5], 0)
		if !ok {
			panic(invalid("Input calculates to invalid %s: %v", strings.ToLower(string(c.result)), c.args))
		}
		return t
	case c.kind == kindString:
		if m := civilSyntax.FindStringSubmatch(c.text(0)); len(c.args) > 1 && m != nil && m[8] != "" {
			panic(invalid("Invalid timestamp: '%s' has a time zone, and another is given", c.text(0)))
		}
		return parseCivil(strings.TrimSpace(c.text(0)), c.result, c.zone(1))
	case c.kind == c.result:
		return c.time(0)
	case c.kind == kindTimestamp:
		return wallClock(c.time(0), c.zone(1))
	case c.result == kindTimestamp:
		return InstantOf(c.time(0), c.zone(1))
	case len(c.args) == 2:
		return c.time(0).Add(c.time(1).Sub(c.time(1).Truncate(day)))
	}
	return c.time(0)
}

func sinceEpoch(part string) goFunction {
	return func(c call) any { return (truncateTo(c.time(0), part).UnixMicro()) / partMicros[part] }
}

func afterEpoch(part string) goFunction {
	return func(c call) any { return addParts(time.Unix(0, 0), c.int(0), part, c.result) }
}

var timeFunctions = map[string]goFunction{
	"date":      construct,
	"date_add":  func(c call) any { return addParts(c.time(0), c.int(1), c.text(2), c.kind) },
	"date_sub":  func(c call) any { return addParts(c.time(0), -c.int(1), c.text(2), c.kind) },
	"date_diff": difference,
	"date_trunc": func(c call) any {
		zone, part := c.zone(2), c.text(1)
		wall := wallClock(c.time(0), zone)
		if size := partMicros[part]; size > 0 && size < partMicros["DAY"] { // stays on its side of a clock change
			return c.time(0).Add(truncateTo(wall, part).Sub(wall))
		}
		return InstantOf(truncateTo(wall, part), zone)
	},
	"$extract": func(c call) any { return extract(wallClock(c.time(0), c.zone(2)), c.text(1)) },
	"last_day": func(c call) any {
		part := c.textOr(1, "MONTH")
		start := truncateTo(c.time(0), part)
		if part == "ISOYEAR" {
			return truncateTo(start.AddDate(0, 0, 53*7), part).AddDate(0, 0, -1)
		}
		if months := partMonths[part]; months > 0 {
			return start.AddDate(0, months, -1)
		}
		return start.AddDate(0, 0, 6)
	},
	"string:TIMESTAMP": func(c call) any { return civilText(c.time(0), c.kind, c.zone(1)) },
	"unix_seconds":     sinceEpoch("SECOND"), "unix_millis": sinceEpoch("MILLISECOND"),
	"timestamp_seconds": afterEpoch("SECOND"), "timestamp_millis": afterEpoch("MILLISECOND"),
	"timestamp_micros": afterEpoch("MICROSECOND"), "date_from_unix_date": afterEpoch("DAY"),
	"format_date": func(c call) any { return formatTime(c.text(1), c.time(0).In(c.zone(2)), c.kind) },
	"parse_date":  func(c call) any { return parseTime(c.text(0), c.text(1), c.result, c.zone(2)) },
	"generate_date_array": func(c call) any {
		step, part := c.intOr(2, 1), c.textOr(3, "DAY")
		if step == 0 {
			panic(invalid("Sequence step cannot be 0."))
		}
		elements := []any{}
		for t := c.time(0); int64(t.Compare(c.time(1))) != max(-1, min(step, 1)); t = addParts(t, step, part, c.kind) {
			elements = appendGenerated(elements, t)
		}
		return elements
	},
	"$interval": func(c call) any {
		if months := partMonths[c.text(1)]; months > 0 {
			return parseInterval(fmt.Sprintf("P%sM", decimalText(product(c.int(0), int64(months))))).String()
		}
		if size := partMicros[c.text(1)]; size >= partMicros["DAY"] {
			return parseInterval(fmt.Sprintf("P%sD", decimalText(product(c.int(0), size/partMicros["DAY"])))).String()
		}
		return parseInterval(fmt.Sprintf("PT%sS", decimalText(shift(product(c.int(0), partMicros[c.text(1)]), -6)))).String()
	},
}
