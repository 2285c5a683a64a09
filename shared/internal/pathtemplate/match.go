package pathtemplate

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/schema"
)

// HiveNull is how Hive and Spark write a NULL in a folder's name.
const HiveNull = "__HIVE_DEFAULT_PARTITION__"

// Match is what a name says.
type Match struct {
	// Day, Stem and Branch are set for any name in a day's folder, even if the rest does not fit.
	Day civil.Date
	// Stem is the start of the name that gives the day, such as region=eu/dt=2026-10-02/.
	Stem string
	// Branch is what comes before the day in a Branched template, such as region=eu/dt=.
	Branch string
	// Time is what follows the day, to the end of {time}. Without that, it is a time of day in which the day's folder ends, such as T020000Z.
	Time string
	// MaybeTime is set instead if a wildcard has taken digits that could be a time, or the number of a part.
	MaybeTime string
	// Misfit gives the cause for a name that does not fit, and is otherwise empty.
	Misfit string

	// written holds each placeholder's text as it is in the name.
	written map[string]string
}

// Match reads a name below the prefix.
func (t *Template) Match(name string) Match {
	if t == Flat {
		return Match{}
	}
	m := Match{written: map[string]string{}}
	parts := t.whole.FindStringSubmatch(name)
	if parts == nil {
		m.Misfit, parts = t.explain(name), t.stem.FindStringSubmatch(name)
	}
	if parts == nil {
		return m
	}
	parts = parts[1:]
	for i, text := range parts {
		if placeholder := t.tokens[i].name; placeholder != "" {
			m.Misfit = cmp.Or(m.Misfit, m.take(placeholder, text, t.types[placeholder]))
		}
	}
	if !t.Dated() {
		return m
	}
	written := m.written[year] + "-" + m.written[month] + "-" + m.written[day]
	parsed, err := time.Parse("2006-1-2", written)
	if err != nil || parsed.Year() < 1 {
		m.Misfit = written + " is not a real date"
		return m
	}
	m.Day, m.Stem = civil.DateOf(parsed), strings.Join(parts[:t.stemEnd], "")
	if t.Branched() {
		m.Branch = strings.Join(parts[:t.firstDay], "")
	}
	dayEnd := t.stemEnd
	for t.tokens[dayEnd-1].isLiteral() {
		dayEnd--
	}
	switch rest, _, isFolder := strings.Cut(name[len(strings.Join(parts[:dayEnd], "")):], "/"); {
	case t.timeAt > 0:
		if timed := t.timed.FindStringSubmatch(name); timed != nil {
			m.Time = strings.Join(timed[1:][dayEnd:t.timeAt+1], "")
		}
	case !isFolder:
	case timeOfDay.MatchString(rest):
		m.Time = rest
	case t.starBeforeSlash(dayEnd) && timeOrNumber.MatchString(rest):
		m.MaybeTime = rest
	}
	return m
}

var (
	// timeOfDay has a T or a colon, which no number of a part has.
	timeOfDay = regexp.MustCompile(`^(T([01]\d|2[0-3])([-:.]?[0-5]\d){0,2}|[-_ ]([01]\d|2[0-3])(:[0-5]\d){1,2})(\D|$)`)
	// timeOrNumber leaves out what starts with 00, as the first numbers of parts do.
	timeOrNumber = regexp.MustCompile(`^[-_ ]?(0[1-9]|1\d|2[0-3])([-.]?[0-5]\d){1,2}Z?$`)
)

// starBeforeSlash reports whether a * comes between a position and the next slash.
func (t *Template) starBeforeSlash(from int) bool {
	i := slices.IndexFunc(t.tokens[from:], func(each token) bool { return each.text == "/" })
	return i >= 0 && slices.ContainsFunc(t.tokens[from:from+i], func(each token) bool { return each.text == "*" })
}

// take notes a placeholder's text, and returns what is wrong with it.
func (m *Match) take(placeholder, text string, columnType schema.Type) string {
	if placeholder == date {
		parts := strings.Split(text, "-")
		return cmp.Or(m.take(year, parts[0], ""), m.take(month, parts[1], ""), m.take(day, parts[2], ""))
	}
	if earlier, repeated := m.written[placeholder]; repeated && strings.TrimLeft(earlier, "0") != strings.TrimLeft(text, "0") {
		return fmt.Sprintf("it has both %q and %q for {%s}", earlier, text, placeholder)
	} else if !repeated {
		m.written[placeholder] = text
	}
	if value := unescape(text); text != HiveNull && !fits(value, columnType) {
		return fmt.Sprintf("%q is no %s, which {%s} is", text, columnType, placeholder)
	}
	return ""
}

// fits checks the common types. The screen refuses a file whose value does not fit another.
func fits(value string, columnType schema.Type) bool {
	var err error
	switch columnType {
	case schema.Int64:
		_, err = strconv.ParseInt(value, 10, 64)
	case schema.Float64, schema.Numeric, schema.BigNumeric:
		_, err = strconv.ParseFloat(value, 64)
	case schema.Bool:
		_, err = strconv.ParseBool(value)
	case schema.Date:
		_, err = time.Parse("2006-1-2", value)
	}
	return err == nil && utf8.ValidString(value)
}

var escaped = regexp.MustCompile(`%[[:xdigit:]]{2}`)

// unescape reads %2F as a slash. Like Hive, it leaves any other % as it is.
func unescape(text string) string {
	return escaped.ReplaceAllStringFunc(text, func(code string) string {
		plain, _ := url.PathUnescape(code) // It has two hex digits.
		return plain
	})
}

// Value returns the text that the name gives a column, and false for NULL.
func (m Match) Value(column string) (string, bool) {
	text, found := m.written[column]
	return unescape(text), found && text != HiveNull
}

// explain finds the first level of a name that does not fit.
func (t *Template) explain(name string) string {
	levels, wanted := strings.Split(name, "/"), strings.Split(t.text, "/")
	for i, want := range wanted[:len(wanted)-1] {
		switch {
		case i == len(levels)-1:
			return "it is not in a folder like " + want
		case !t.folders[i].MatchString(levels[i]):
			return fmt.Sprintf("the folder %q is not like %s", levels[i], want)
		}
	}
	deeper := levels[len(wanted)-1 : len(levels)-1]
	if len(deeper) == 0 {
		return fmt.Sprintf("%q is not like %s", levels[len(levels)-1], wanted[len(wanted)-1])
	}
	surplus := max(0, slices.IndexFunc(deeper, func(folder string) bool { return strings.Contains(folder, "=") }))
	return fmt.Sprintf("the path has no level for the folder %q", deeper[surplus])
}
