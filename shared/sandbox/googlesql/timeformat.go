package googlesql

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

var (
	formatElement = regexp.MustCompile(`(?s)%(E[*\d]+S|E4Y|Ez|.)`)
	// shorthands are the elements that stand for several others.
	shorthands = strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%T", "%H:%M:%S", "%X", "%H:%M:%S", "%R", "%H:%M", "%D", "%m/%d/%y", "%x", "%m/%d/%y",
		"%c", "%a %b %e %H:%M:%S %Y", "%r", "%I:%M:%S %p", "%h", "%b", "%n", "\n", "%t", "\t")
	elementLayouts = map[string]string{
		"A": "Monday", "a": "Mon", "B": "January", "b": "Jan", "d": "02", "e": "_2", "j": "002", "m": "01", "y": "06", "E4Y": "2006",
		"H": "15", "I": "03", "M": "04", "S": "05", "p": "PM", "P": "pm", "E*S": "05.999999", "z": "-0700", "Ez": "-07:00",
	}
)

// elementApplies reports whether a value of the kind has what the element shows.
func elementApplies(element string, kind typeKind) bool {
	switch last := element[len(element)-1:]; {
	case last == "%":
		return true
	case strings.Contains("zZs", last):
		return kind == kindTimestamp
	case strings.Contains("HIMSpPkl", last):
		return kind != kindDate
	}
	return kind != kindTime
}

func formatTime(format string, t time.Time, kind typeKind) string {
	return formatElement.ReplaceAllStringFunc(shorthands.Replace(format), func(match string) string {
		element := match[1:]
		if !elementApplies(element, kind) {
			panic(unsupported("the format element %s for a %s", match, kind))
		}
		if layout, ok := elementLayouts[element]; ok {
			return t.Format(layout)
		}
		isoYear, isoWeek := t.ISOWeek()
		switch element {
		case "%":
			return "%"
		case "Y":
			return fmt.Sprint(t.Year())
		case "C":
			return fmt.Sprintf("%02d", t.Year()/100)
		case "G":
			return fmt.Sprint(isoYear)
		case "g":
			return fmt.Sprintf("%02d", isoYear%100)
		case "V":
			return fmt.Sprintf("%02d", isoWeek)
		case "U":
			return fmt.Sprintf("%02d", extract(t, "WEEK"))
		case "W":
			return fmt.Sprintf("%02d", extract(t, "WEEK_MONDAY"))
		case "Q":
			return fmt.Sprint(extract(t, "QUARTER"))
		case "u":
			return fmt.Sprint((int(t.Weekday())+6)%7 + 1)
		case "w":
			return fmt.Sprint(int(t.Weekday()))
		case "k":
			return fmt.Sprintf("%2d", t.Hour())
		case "l":
			return fmt.Sprintf("%2s", t.Format("3"))
		case "s":
			return fmt.Sprint(t.Unix())
		case "Z":
			if t.Location() == time.UTC {
				return "UTC"
			}
		}
		if len(element) == len("E3S") && element[2] == 'S' {
			return t.Format(strings.TrimSuffix("05."+strings.Repeat("0", number(element[1:2])), "."))
		}
		panic(unsupported("the format element %s", match))
	})
}

const (
	monthNames = "january|february|march|april|may|june|july|august|september|october|november|december|jan|feb|mar|apr|jun|jul|aug|sep|oct|nov|dec"
	dayNames   = "sunday|monday|tuesday|wednesday|thursday|friday|saturday|sun|mon|tue|wed|thu|fri|sat"
)

// elementPatterns say what each element may take from the text being parsed.
var elementPatterns = map[string]string{
	"Y": `\d{1,4}`, "E4Y": `\d{4}`, "y": `\d\d?`, "m": `\d\d?`, "d": `\d\d?`, "e": `\d\d?`, "j": `\d{1,3}`,
	"B": monthNames, "b": monthNames, "A": dayNames, "a": dayNames,
	"H": `\d\d?`, "k": `\d\d?`, "I": `\d\d?`, "l": `\d\d?`, "M": `\d\d?`, "S": `\d\d?`, "E*S": `\d\d?(?:\.\d+)?`, "p": "am|pm", "P": "am|pm",
	"z": `z|[+-]\d\d?(?::?\d\d)?`, "Ez": `z|[+-]\d\d?(?::?\d\d)?`, "Z": `\S+`, "s": `-?\d{1,12}`, "%": "%",
}

// parsedTime collects the elements read. A later one overrides an earlier one.
type parsedTime struct {
	year, month, day, yearDay, hour, minute, second, micro int
	twelveHour, afternoon                                  bool
	zone                                                   *time.Location
	epoch                                                  string
}

func parseTime(format, text string, kind typeKind, zone *time.Location) time.Time {
	p := parsedTime{year: 1970, month: 1, day: 1, zone: zone}
	failure := func() abort { return invalid("Failed to parse input string %q", text) }
	rest := strings.TrimSpace(text)
	for format = strings.TrimSpace(shorthands.Replace(format)); format != ""; {
		at := formatElement.FindStringIndex(format)
		if at == nil || at[0] > 0 {
			var ok bool
			if strings.TrimSpace(format[:1]) == "" {
				rest = strings.TrimSpace(rest)
			} else if rest, ok = strings.CutPrefix(rest, format[:1]); !ok {
				panic(failure())
			}
			format = format[1:]
			continue
		}
		element := format[1:at[1]]
		format = format[at[1]:]
		if !elementApplies(element, kind) {
			panic(invalid("Invalid format: %%%s is not allowed for the %s type.", element, kind))
		}
		if len(element) > 1 && strings.HasSuffix(element, "S") {
			element = "E*S"
		}
		if elementPatterns[element] == "" {
			panic(unsupported("the format element %%%s in parsing", element))
		}
		m := compiled(`(?i)^\s*(` + elementPatterns[element] + ")").FindStringSubmatch(rest)
		if m == nil || !p.read(element, m[1]) {
			panic(failure())
		}
		rest = rest[len(m[0]):]
	}
	t, ok := p.instant()
	if !ok || rest != "" {
		panic(failure())
	}
	return t
}

func (p *parsedTime) read(element, text string) bool {
	n := number(text)
	switch element {
	case "Y", "E4Y":
		p.year = n
	case "y":
		p.year = 1969 + (n+31)%100
	case "m":
		p.month, p.yearDay = n, 0
	case "B", "b":
		p.month, p.yearDay = strings.Index("jan feb mar apr may jun jul aug sep oct nov dec", strings.ToLower(text[:3]))/4+1, 0
	case "d", "e":
		p.day, p.yearDay = n, 0
	case "j":
		p.yearDay = n
		return n > 0
	case "H", "k":
		p.hour, p.twelveHour = n, false
	case "I", "l":
		p.hour, p.twelveHour = n%12, true
		return n >= 1 && n <= 12
	case "p", "P":
		p.afternoon = strings.EqualFold(text, "pm")
	case "M":
		p.minute = n
	case "S", "E*S":
		whole, fraction, _ := strings.Cut(text, ".")
		p.second, p.micro = number(whole), micros(fraction)
	case "z", "Ez", "Z":
		p.zone = zoneNamed(text)
	case "s":
		p.epoch = text
	}
	return true
}

func (p parsedTime) instant() (time.Time, bool) {
	if p.epoch != "" {
		return time.Unix(int64(number(p.epoch)), 0), true
	}
	if p.twelveHour && p.afternoon {
		p.hour += 12
	}
	var leap time.Duration
	if p.second == 60 {
		p.second, p.micro, leap = 0, 0, time.Minute
	}
	t, ok := makeCivil(p.year, p.month, p.day, p.hour, p.minute, p.second, p.micro)
	if p.yearDay > 0 {
		t = t.AddDate(0, 0, p.yearDay-t.YearDay())
	}
	return InstantOf(t.Add(leap), p.zone), ok && t.Year() == p.year
}
