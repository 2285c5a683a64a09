package guess

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/convert"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
)

// This file sorts a field's values by their form.

type form int

const (
	plainText form = iota
	boolean
	number
	// code is a text that must keep each character although it has digits, such as 007, +4930123 or A17.
	code
	isoDate
	localTime
	instant
	timeOfDay
	// unorderedDate has the day and the month in an order that only other values can show.
	unorderedDate
	// nullWord may stand for NULL.
	nullWord
	forms
)

// tally counts the scalar values of a field.
type tally struct {
	of [forms]int
	// underPoint and underComma are its numbers as each decimal separator reads them.
	underPoint, underComma numbers
	currencies             map[string]int
	// dates counts the unordered ones by each format that reads them, and hasClock says that some have a time.
	dates             map[config.DateFormat]int
	hasClock, hasZone bool
	words             map[string]int
	// shortCodes counts the texts that are like NA or USA.
	shortCodes int
}

type numbers struct {
	// count is how many values the separator reads, and decisive how many of those the other does not.
	count, decisive int
	// doubtful counts those that the other reads as another number.
	doubtful    int
	maxDecimals int
	// isLong says that one has more digits than a FLOAT64 keeps, and isFloat that one has an exponent or is infinite.
	isLong, isFloat bool
}

// values counts those that are no null word.
func (t *tally) values() (n int) {
	for _, count := range t.of[:nullWord] {
		n += count
	}
	return n
}

// isTyped reports whether it has values, and none that is a text.
func (t *tally) isTyped() bool { return t.values() > 0 && t.of[plainText]+t.of[code] == 0 }

const maxNumberBytes = 60

var (
	nullWords = regexp.MustCompile(`^(\\N|NULL|null|Null|\(null\)|NA|N/A|n/a|#N/A|None|NaN|nan|NaT|--?|0000-00-00( 00:00:00)?|)$`)
	floatText = regexp.MustCompile(`^[+-]?((\d+\.\d*|\.\d+)[eE][+-]?\d+|\d+[eE][+-]\d+|[Ii]nf(inity)?)$`)
	pointText = regexp.MustCompile(`^[+-]?((0|[1-9]\d*|[1-9]\d{0,2}([,' \x{a0}\x{202f}]\d{3})+)(\.\d+)?|\.\d+)$`)
	codeText  = regexp.MustCompile(`^[+\w-]*\d[\w-]*$`)
	shortCode = regexp.MustCompile(`^[A-Z]{1,3}$`)
	clockText = regexp.MustCompile(`^([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?$`)
	// looksLikeADate keeps versions such as 2024.1.2, and numbers such as 20240102, from being taken for dates.
	looksLikeADate = regexp.MustCompile(`^\d{4}[-/年]|^\p{Han}.+日|^\d\d?[ -][A-Z]|^[A-Z][a-z]+,? \d`)
	dayAndMonth    = regexp.MustCompile(`^(?:\d\d?([/.-])\d\d?[/.-](\d{4})|\d\d?(/)\d\d?/(\d\d)|\d\d([.-])\d\d[.-](\d\d))(?:$|[ T,])`)
)

func formOf(cell []byte) form {
	var t tally
	t.addCell(cell)
	return form(slices.Index(t.of[:], 1))
}

// addCell lets a text be a number or a boolean too.
func (t *tally) addCell(cell []byte) {
	const surelyText = 1000
	switch text := bytes.TrimSpace(cell); {
	case len(text) > maxNumberBytes || t.of[plainText]+t.of[code] > surelyText && 10*(t.of[plainText]+t.of[code]) > t.values() && len(text) > len("#N/A"):
		t.of[plainText]++
	case bytes.EqualFold(text, []byte("true")) || bytes.EqualFold(text, []byte("false")) || string(text) == "t" || string(text) == "f": // As PostgreSQL writes them.
		t.of[boolean]++
	case len(text) > 0 && !t.addNumber(string(text)):
		t.addString(text)
	}
}

// addString takes a text that is no number, whatever it looks like.
func (t *tally) addString(text []byte) {
	found := t.formOfString(text)
	if t.of[found]++; found == nullWord {
		t.words = counted(t.words, string(text))
	} else if len(text) <= len("USA") && shortCode.Match(text) {
		t.shortCodes++
	}
}

func counted[K comparable](counts map[K]int, key K) map[K]int {
	if counts == nil {
		counts = map[K]int{}
	}
	counts[key]++
	return counts
}

func (t *tally) formOfString(text []byte) form {
	switch {
	case len(text) == len(time.DateOnly) && convert.IsISODate(text):
		return isoDate
	case len(text) > maxNumberBytes:
		return plainText
	case nullWords.Match(text):
		return nullWord
	case clockText.Match(text):
		return timeOfDay
	case t.addUnorderedDate(text):
		return unorderedDate
	}
	parsed, isTime := convert.ParsedTime{}, false
	if looksLikeADate.Match(text) {
		parsed, isTime = convert.ParseTime(text, "")
	}
	switch {
	case !isTime && codeText.Match(text):
		return code
	case !isTime:
		return plainText
	case parsed.Zone != nil:
		return instant
	case bytes.ContainsRune(text, ':'):
		return localTime
	}
	return isoDate
}

func (t *tally) addUnorderedDate(text []byte) (isDate bool) {
	parts := dayAndMonth.FindStringSubmatch(string(text))
	if parts == nil {
		return false
	}
	separator, year := parts[1]+parts[3]+parts[5], strings.Repeat("Y", len(parts[2]+parts[4]+parts[6]))
	orders := [][]string{{"DD", "MM", year}, {"MM", "DD", year}}
	if year == "YY" {
		orders = append(orders, []string{year, "MM", "DD"})
	}
	for _, order := range orders {
		format := config.DateFormat(strings.Join(order, separator))
		if parsed, fits := convert.ParseTime(text, format.Layout()); fits {
			t.dates, isDate = counted(t.dates, format), true
			t.hasClock, t.hasZone = t.hasClock || bytes.ContainsRune(text, ':'), t.hasZone || parsed.Zone != nil
		}
	}
	return isDate
}

// addLiteral takes a number or a boolean of JSON or of a sheet, which no separator changes.
func (t *tally) addLiteral(literal []byte) {
	text := string(literal)
	switch _, tooLong := strconv.ParseInt(text, 10, 64); {
	case text == "true" || text == "false":
		t.of[boolean]++
	case tooLong != nil && strings.Trim(text, "-0123456789") == "":
		t.of[code]++
	default:
		t.of[number]++
		t.underPoint.add(text)
		t.underComma.add(text)
	}
}

func (t *tally) addNumber(cell string) (isNumber bool) {
	if floatText.MatchString(cell) || jsonscan.NumberLength([]byte(cell)) == len(cell) && !strings.ContainsAny(cell, ".eE") {
		t.addLiteral([]byte(cell))
		return true
	} else if !strings.ContainsAny(cell, "0123456789$€£") || cell[0] == '+' && !strings.ContainsAny(cell, ".,") {
		return false
	}
	text, currency := cell, ""
	if !pointText.MatchString(cell) {
		text, currency = convert.SplitAmount(cell)
	}
	swapped := convert.SwapMarks.Replace(text)
	byPoint, byComma := pointText.MatchString(text), pointText.MatchString(swapped)
	if !byPoint && !byComma {
		return false
	}
	if t.of[number]++; currency != "" {
		t.currencies = counted(t.currencies, currency)
	}
	t.underPoint.addIf(byPoint, byComma, text)
	t.underComma.addIf(byComma, byPoint, swapped)
	return true
}

func (n *numbers) addIf(fits, otherFits bool, text string) {
	switch {
	case !fits:
		return
	case !otherFits:
		n.decisive++
	case strings.ContainsAny(text, ".,"):
		n.doubtful++
	}
	n.add(convert.Ungroup.Replace(text))
}

func (n *numbers) add(text string) {
	const floatDigits = 15
	n.count++
	_, decimals, hasPoint := strings.Cut(text, ".")
	switch {
	case strings.ContainsAny(text, "eEnN"):
		n.isFloat = true
	case hasPoint:
		n.maxDecimals = max(n.maxDecimals, 1, len(strings.TrimRight(decimals, "0")))
		if len(text) > floatDigits {
			nearest, _ := strconv.ParseFloat(text, 64) // One that is too large differs too.
			n.isLong = n.isLong || strings.TrimSuffix(strings.TrimRight(text, "0"), ".") != strconv.FormatFloat(nearest, 'f', -1, 64) && text != strconv.FormatFloat(nearest, 'g', 17, 64)
		}
	}
}

// exactType is the narrowest that keeps every number.
func (n numbers) exactType() schema.Type {
	const numericDecimals = 9
	switch {
	case n.isFloat, n.maxDecimals > numericDecimals && !n.isLong:
		return schema.Float64
	case n.maxDecimals > numericDecimals:
		return schema.BigNumeric
	case n.maxDecimals > 0:
		return schema.Numeric
	}
	return schema.Int64
}
