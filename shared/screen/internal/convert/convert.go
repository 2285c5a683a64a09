// Package convert has the rules for values, which all formats share. It writes each value in the one form
// that BigQuery's reader cannot take two ways.
package convert

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"cloud.google.com/go/civil"
	"golang.org/x/text/width"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// Value is a scalar as the file formats it, without quotes or escapes.
type Value = jsonscan.Scalar

// Rules are how a source writes its values.
type Rules struct {
	reading    config.Reading
	dateLayout string
	// readerDateLayout is the date format that BigQuery's own reader is given.
	readerDateLayout string
	// zone is that of timestamps which name none. It is nil where those are rejected.
	zone        *time.Location
	decimalMark config.DecimalMark
	key         []string
	// Trims says that white space around a text is padding.
	Trims bool
	// LegacyCalendar says that the old dates of the file being read are in another calendar.
	LegacyCalendar bool
}

// NewRules returns those of a source.
func NewRules(s *config.Source) *Rules {
	return &Rules{
		reading: s.Reading, dateLayout: s.DateFormat.Layout(), readerDateLayout: toGoLayout.Replace(report.ReaderDateFormat(s.DateFormat)),
		zone: s.DefaultZone(), decimalMark: s.DecimalSeparator, key: s.Key, Trims: s.Trims(),
	}
}

// ForPaths returns the rules for the values in a file's name. The source's other settings describe its records.
func (s *Rules) ForPaths() *Rules { return &Rules{zone: s.zone, decimalMark: "."} }

// HasNullMarkers reports whether any text stands for NULL.
func (s *Rules) HasNullMarkers() bool { return len(s.reading.NullMarkers) > 0 }

// IsNullMarker reports whether this one does.
func (s *Rules) IsNullMarker(text []byte) bool {
	return slices.ContainsFunc(s.reading.NullMarkers, func(marker string) bool { return marker == string(text) })
}

// Day reads the date of a text that may have a time too.
func (s *Rules) Day(text []byte) (civil.Date, bool) {
	parsed, ok := ParseTime(bytes.TrimSpace(text), s.dateLayout)
	return parsed.Date, ok
}

// SwapsISODates reports whether date_format is YYYY-DD-MM, however it is spelled.
func (s *Rules) SwapsISODates() bool {
	read, err := time.Parse(s.dateLayout, "2001-02-03")
	return err == nil && read.Month() != time.February
}

// Column converts the values of one field in one file.
type Column struct {
	// Verbatim is the kind of value that needs no converting.
	Verbatim Verbatim
	// Oddity is why BigQuery's own reader would misread it.
	Oddity report.Oddity

	field schema.Field
	rules *Rules
	parse parser
	// rawType is its type in the Source table, if that differs.
	rawType schema.Type
	// units and currencies are what its numbers have said they count.
	units      unitEvidence
	currencies currencies
}

// LearnFrom adds what the same column has seen in later rows.
func (c *Column) LearnFrom(later *Column) {
	c.Misread(later.Oddity)
	c.units.learnFrom(&later.units)
	for _, name := range later.currencies {
		c.currencies.see(name)
	}
}

// Check refuses a file whose numbers in the column do not all count the same thing.
func (c *Column) Check(path []string) error {
	return cmp.Or(c.units.check(path), c.currencies.check(path))
}

// parser appends the canonical JSON of a value that has no white space around it.
type parser func(c *Column, out []byte, v Value) ([]byte, error)

// Column chooses the field's converter.
func (s *Rules) Column(f schema.Field) *Column {
	return &Column{Verbatim: s.verbatimOf(f), field: f, rules: s, parse: parserOf(f.Type), rawType: report.RawType(s.reading, f)}
}

func parserOf(t schema.Type) parser {
	switch t {
	case schema.Int64:
		return takingAmounts(func(c *Column, out []byte, v Value) ([]byte, error) { return c.rules.integer(out, v) })
	case schema.Float64:
		return takingAmounts(func(c *Column, out []byte, v Value) ([]byte, error) { return c.rules.float(out, v) })
	case schema.Numeric, schema.BigNumeric:
		return takingAmounts(func(c *Column, out []byte, v Value) ([]byte, error) { return c.rules.decimal(out, &c.field, v) })
	case schema.Timestamp:
		return func(c *Column, out []byte, v Value) ([]byte, error) { return c.rules.timestamp(out, &c.units, v.Text) }
	case schema.Date:
		return advisingUnits((*Rules).date)
	case schema.DateTime:
		return advisingUnits((*Rules).dateTime)
	case schema.Time:
		return advisingUnits(func(_ *Rules, out, text []byte) ([]byte, error) { return timeOfDay(out, text) })
	case schema.Bytes:
		return func(c *Column, out []byte, v Value) ([]byte, error) { return base64Bytes(out, &c.field, v.Text) }
	case schema.Range:
		return period
	case schema.Bool:
		return ofText(boolean)
	case schema.JSON:
		return ofText(document)
	case schema.Interval:
		return ofText(interval)
	case schema.Geography:
		return ofText(geography)
	}
	return func(*Column, []byte, Value) ([]byte, error) {
		return nil, fmt.Errorf("cannot fill a %s; use a format that nests, such as ndjson", t)
	}
}

func ofText(parse func(out, text []byte) ([]byte, error)) parser {
	return func(_ *Column, out []byte, v Value) ([]byte, error) { return parse(out, v.Text) }
}

// takingAmounts gives a number that cannot be read a second try, without its currency and with its sign in front. A key is no amount.
func takingAmounts(parse parser) parser {
	return func(c *Column, out []byte, v Value) ([]byte, error) {
		converted, err := parse(c, out, v)
		if err == nil || len(v.Text) > 100 || slices.Contains(c.rules.key, c.field.Name) {
			return converted, err
		}
		number, currency := SplitAmount(string(v.Text))
		if converted, err = parse(c, out, Value{Text: []byte(number), Literal: v.Literal}); err == nil {
			c.currencies.see(currency)
		}
		return converted, err
	}
}

func advisingUnits(parse func(s *Rules, out, text []byte) ([]byte, error)) parser {
	return func(c *Column, out []byte, v Value) ([]byte, error) {
		out, err := parse(c.rules, out, v.Text)
		return out, withUnitAdvice(err, c.field.Type, v.Text)
	}
}

// Append appends the canonical JSON of a value. Its errors read on from the quoted value.
func (c *Column) Append(out []byte, v Value) ([]byte, error) {
	convert := (*Column).appendTyped
	if c.field.Type == schema.String {
		convert = (*Column).appendText
	}
	converted, err := convert(c, out, v)
	if err == nil {
		c.note(v.Text, converted[len(out):])
	}
	return converted, err
}

// IsOwnNull reports whether the text is one of the column's own null_markers, which BigQuery's reader cannot be told of.
func (c *Column) IsOwnNull(text []byte) bool {
	isNull := slices.ContainsFunc(c.field.NullMarkers, func(marker string) bool { return marker == string(text) })
	if isNull {
		c.Misread(report.Cleaned)
	}
	return isNull
}

// Takes reports whether the column takes the value, and learns nothing from it.
func (c Column) Takes(v Value) bool {
	_, err := c.Append(nil, v)
	return err == nil
}

func (c *Column) appendText(out []byte, v Value) ([]byte, error) {
	if c.rules.Trims {
		v.Text = bytes.TrimSpace(v.Text)
	}
	if c.field.MaxLength > 0 && utf8.RuneCount(v.Text) > int(c.field.MaxLength) {
		return nil, fmt.Errorf("is longer than %s allows; raise maxLength", c.field.TypeName())
	}
	if v.Plain {
		return quoted(out, v.Text), nil
	}
	return jsonscan.AppendString(out, v.Text), nil
}

func (c *Column) appendTyped(out []byte, v Value) ([]byte, error) {
	if n := len(v.Text); n > 0 && (!IsGraphicASCII(v.Text[0]) || !IsGraphicASCII(v.Text[n-1])) {
		v.Text = bytes.TrimSpace(v.Text)
		if len(v.Text) > 0 && v.Text[0] >= utf8.RuneSelf {
			v.Text = width.Fold.Bytes(v.Text) // Full-width digits, as Japanese input methods type them.
		}
	}
	if c.field.Unit != "" && isNumber(v.Text) {
		return countedTime(out, &c.field, v.Text)
	}
	out, err := c.parse(c, out, v)
	if err != nil && (slices.Contains(nullWords, strings.ToLower(string(v.Text))) || zeroDate.Match(v.Text) && c.field.Type.Temporal()) {
		return nil, fmt.Errorf("is not of type %s; if it means NULL, list it in null_markers", c.field.Type)
	}
	return out, err
}

// IsGraphicASCII reports whether the byte is a visible character of ASCII.
func IsGraphicASCII(b byte) bool { return b-'!' <= '~'-'!' }

// zeroDate is what MySQL and SAP write for no date.
var zeroDate = regexp.MustCompile(`^0000[-/.]?00[-/.]?00([ T][0:.]+Z?)?$`)

var nullWords = []string{"", "-", "--", `\n`, "null", "(null)", "nil", "none", "na", "n/a", "#n/a", "nan", "nat"}
