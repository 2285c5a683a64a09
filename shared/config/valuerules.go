package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/freshet-data/freshet/shared/schema"
)

// valueRules keep a source from stopping for a change that cannot alter a stored value, such as one
// that only lets rejected rows load. They describe package screen, whose tests hold them against it.
var valueRules = map[string]valueRule{
	"type":              {read: readType},
	"from":              {read: readFrom, join: joinFrom},
	"unit":              {read: readUnit},
	"records":           {read: readRecords},
	"header":            {read: readHeader},
	"delimiter":         {read: readDelimiter},
	"quotes":            {read: readQuotes},
	"escape":            {read: readEscape},
	"encoding":          {read: readEncoding},
	"trim":              {read: readTrim},
	"date_format":       {read: readDateFormat, join: joinDateFormats},
	"timestamp_zone":    {read: readZone},
	"repeated_hour":     {read: readRepeatedHour},
	"sheet":             {read: readSheet},
	"decimal_separator": {read: readDecimalSeparator},
	"null_markers":      {read: readNullMarkers, join: joinNullMarkers},
}

// when gives an entry of one value if the setting bears on the column.
func when(bears bool, value string) []string {
	if !bears {
		return nil
	}
	return []string{value}
}

// readType covers what the comparison of the table's columns misses: a column that is not stored,
// and a widening to FLOAT64, after which an expr may give another result.
func readType(c decidingColumn) []string {
	name := string(c.Type)
	if c.Type.Exact() {
		name = "an exact number"
	}
	return when(!c.Stored() || c.feedsExpr, name)
}

func readFrom(c decidingColumn) []string {
	if !c.inRecord() {
		return nil
	}
	var places []string
	for _, path := range readsFrom(c.Field) {
		places = append(places, path.String())
	}
	return places
}

// joinFrom lets names be added or removed at the end of the list, if a line with a value under none of the others is rejected.
func joinFrom(was, now entry) ([]string, bool) {
	if len(was.values) == 0 || len(now.values) == 0 {
		return joinEqual(was, now)
	}
	shorter, longer := was, now
	if len(now.values) < len(was.values) {
		shorter, longer = now, was
	}
	// A column without from is filled by a field of a similar name, which from may now spell out.
	same := func(a, b string) bool { return a == b || !shorter.of.TakesNull && schema.Loose(a) == schema.Loose(b) }
	starts := slices.EqualFunc(shorter.values, longer.values[:len(shorter.values)], same)
	return longer.values, starts && (len(shorter.values) == len(longer.values) || !shorter.of.TakesNull)
}

// readUnit has no entry where numbers are rejected for want of a unit. A TIMESTAMP takes them as
// Unix times, and a DATETIME as YYYYMMDD. A DATE does so too, but no unit makes a day of such a number.
func readUnit(c decidingColumn) []string {
	takesNumbers := c.Type == schema.Timestamp || c.Type == schema.DateTime || c.Type == schema.Date && c.inRecord() && c.source.DateFormat.isNumber()
	return when(!c.Computed() && (c.Unit != "" || takesNumbers), cmp.Or(string(c.Unit), "nothing"))
}

func readRecords(c decidingColumn) []string {
	path, _ := schema.ParseFieldPath(c.source.Records) // The configuration has checked it.
	isJSON := c.source.Format == JSON || c.source.Format == NDJSON
	if c.source.Records == "" {
		return when(c.inRecord() && isJSON, "nothing")
	}
	return when(c.inRecord(), path.String())
}

// readHeader gives the column's position in a file without a header. All other files name their fields.
func readHeader(c decidingColumn) []string {
	if !c.inCell() || c.source.HasHeader() {
		return when(c.inRecord(), "true")
	}
	return []string{fmt.Sprintf("false (cell %d)", c.source.FileColumns(nil).Without(c.source.FromPath).Index(c.Name)+1)}
}

// readDelimiter has no entry for files with a header, which are refused under a wrong delimiter.
func readDelimiter(c decidingColumn) []string {
	return when(c.inCell() && !c.source.HasHeader(), strconv.Quote(c.source.Delimiter))
}

// dependsOnQuoting reports whether a line that is cut into other cells can still give the column a value.
// The number of cells gives such a line away, unless rows may be jagged.
func (c decidingColumn) dependsOnQuoting() bool {
	return c.inCell() && (c.isText() || c.Type == schema.Bytes || c.source.JaggedRows)
}

func readQuotes(c decidingColumn) []string {
	return when(c.dependsOnQuoting(), strconv.FormatBool(c.source.HasQuotes()))
}

func readEscape(c decidingColumn) []string {
	return when(c.dependsOnQuoting(), cmp.Or(string(c.source.Escape), "nothing"))
}

// readEncoding counts UTF-16 as UTF-8, because a file in one of them is read correctly or refused under the other.
// A column of any type depends on the encoding if its name does, since a field that is not found is NULL.
func readEncoding(c decidingColumn) []string {
	name := c.source.Encoding
	if name == "" || strings.HasPrefix(name, "utf-") {
		name = "Unicode"
	}
	mayGoMissing := c.takesNull() && strings.ContainsFunc(strings.Join(readFrom(c), ""), func(r rune) bool { return r > unicode.MaxASCII })
	return when(c.inRecord() && c.source.Format != Parquet && c.source.Format != Avro && (c.isText() || mayGoMissing), name)
}

func readTrim(c decidingColumn) []string {
	rejectsPadding := c.isKey() && c.source.RejectsPaddingIn(c.Field)
	return when(c.inRecord() && c.Type == schema.String && !rejectsPadding, strconv.FormatBool(c.source.Trims()))
}

func readDateFormat(c decidingColumn) []string {
	return when(c.inRecord() && c.valueType().Temporal(), cmp.Or(string(c.source.DateFormat), noDateFormat))
}

const noDateFormat = "nothing"

// joinDateFormats keeps every format that has been used, since a new one must agree with each.
func joinDateFormats(was, now entry) ([]string, bool) {
	if len(now.values) == 0 || slices.Contains(was.values, now.values[0]) {
		return was.values, true
	}
	format := func(value string) DateFormat { return DateFormat(strings.TrimPrefix(value, noDateFormat)) }
	conflicts := func(earlier string) bool { return format(earlier).conflictsWith(format(now.values[0])) }
	return slices.Concat(was.values, now.values), !slices.ContainsFunc(was.values, conflicts)
}

func readZone(c decidingColumn) []string {
	name := c.source.TimestampZone.Location().String()
	if c.source.TimestampZone.isUTC() {
		name = "UTC"
	}
	return when(!c.Computed() && c.valueType() == schema.Timestamp && !c.source.zoneInDoubt, name)
}

// readRepeatedHour has no entry where such times are rejected.
func readRepeatedHour(c decidingColumn) []string {
	return when(len(readZone(c)) > 0 && c.source.RepeatedHour != "", string(c.source.RepeatedHour))
}

// readSheet has no entry without a name, since a workbook is then read only if no other sheet could be meant.
func readSheet(c decidingColumn) []string {
	return when(c.inRecord() && c.source.Sheet != "", strings.ToLower(c.source.Sheet))
}

// readDecimalSeparator follows the screen's default: 1.234 is rejected as an INT64, and is a fraction in the other types.
func readDecimalSeparator(c decidingColumn) []string {
	isNumber, isRejected := c.Type.Exact() || c.Type == schema.Float64, c.Type == schema.Int64 && c.source.DecimalSeparator == ""
	return when(c.inRecord() && isNumber && !isRejected, strconv.Quote(cmp.Or(string(c.source.DecimalSeparator), ".")))
}

// readNullMarkers keeps the markers that would be values of the column if they were not listed.
func readNullMarkers(c decidingColumn) []string {
	var markers []string
	for _, marker := range slices.Concat(c.source.NullMarkers, c.NullMarkers) {
		if c.inRecord() && c.couldHold(marker) {
			markers = append(markers, strconv.Quote(marker))
		}
	}
	slices.Sort(markers)
	return slices.Compact(markers)
}

// joinNullMarkers keeps the markers that have never been read as values. A reading may have markers
// that the other lacks only if it rejects the rows in which it finds them.
func joinNullMarkers(was, now entry) ([]string, bool) {
	common := slices.DeleteFunc(slices.Clone(was.values), func(marker string) bool { return !slices.Contains(now.values, marker) })
	loadsOthers := func(e entry) bool {
		return len(e.values) > len(common) && (e.of.TakesNull || len(e.of.Settings["from"]) > 1)
	}
	return common, !loadsOthers(was) && !loadsOthers(now)
}

var (
	boolWord  = regexp.MustCompile(`(?i)^(t|true|y|yes|1|f|false|n|no|0)$`)
	floatWord = regexp.MustCompile(`(?i)^[+-]?(nan|inf|infinity)$`)
	// zeroDate is what MySQL and SAP write for no date.
	zeroDate = regexp.MustCompile(`^0000[-/.]00[-/.]00`)
)

// couldHold reports whether the screen might take the text as a value of the column. In doubt it says yes.
func (c decidingColumn) couldHold(text string) bool {
	if c.inCell() && c.source.HasQuotes() && strings.HasPrefix(text, `"`) && strings.Count(text, `"`) == 1 {
		return false // The quote would never be closed.
	}
	text = strings.TrimSpace(text)
	hasDigit := strings.ContainsFunc(text, unicode.IsDigit)
	switch c.Type {
	case schema.Record:
		return false
	case schema.Bool:
		return boolWord.MatchString(text)
	case schema.Float64:
		return hasDigit || floatWord.MatchString(text)
	case schema.Int64, schema.Numeric, schema.BigNumeric, schema.Time, schema.Interval:
		return hasDigit
	case schema.Date, schema.DateTime, schema.Timestamp:
		takesZero := c.Unit != "" || c.Type == schema.Timestamp
		return hasDigit && !zeroDate.MatchString(text) && (takesZero || strings.Trim(text, "0") != "")
	}
	return true
}
