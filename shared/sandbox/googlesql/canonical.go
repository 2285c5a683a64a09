package googlesql

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/paulmach/orb/encoding/wkt"
	bq "google.golang.org/api/bigquery/v2"
)

// CanonicalText checks one BIGNUMERIC, GEOGRAPHY, INTERVAL, JSON or RANGE value and returns
// the text that is stored for it. It does not start the analyzer.
func CanonicalText(field *bq.TableFieldSchema, text string) (string, error) {
	return attempt(func() string {
		t := typeOfField(field)
		if t.kind == kindArray {
			t = t.elem
		}
		if !t.kind.heldAsText() {
			panic(invalid("%s is not held as text", t.kind))
		}
		return fromText(text, t).(string)
	})
}

type interval struct{ months, days, micros int64 }

var (
	intervalSyntax = regexp.MustCompile(`^(?:([+-]?)(\d+)-(\d+))? ?([+-]?\d+)??(?: ?([+-]?)(\d+):(\d+):(\d+(?:\.\d{1,6})?))?$`)
	durationSyntax = regexp.MustCompile(`^P(?:(-?\d+)Y)?(?:(-?\d+)M)?(?:(-?\d+)W)?(?:(-?\d+)D)?(?:T(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?\d+(?:\.\d{1,6})?)S)?)?$`)
	spacedInterval = regexp.MustCompile(`^[+-]?\d+-\d+( [+-]?\d+( \S+:\S+)?)?$|^([+-]?\d+ )?[+-]?\d+:\S+$`)
)

func product(a, b int64) *big.Rat { return new(big.Rat).Mul(exact(a), exact(b)) }

// parseInterval reads Y-M D H:M:S, or an ISO 8601 duration.
func parseInterval(text string) interval {
	var years, months, weeks, days, hours, minutes, seconds string
	if m := durationSyntax.FindStringSubmatch(strings.Replace(text, ",", ".", 1)); m != nil && text != "P" {
		years, months, weeks, days, hours, minutes, seconds = m[1], m[2], m[3], m[4], m[5], m[6], m[7]
	} else if m := intervalSyntax.FindStringSubmatch(text); m != nil && spacedInterval.MatchString(text) {
		years, months, days, hours, minutes, seconds = m[1]+m[2], m[1]+m[3], m[4], m[5]+m[6], m[5]+m[7], m[5]+m[8]
	} else {
		panic(invalid("Invalid INTERVAL value '%s'", text))
	}
	total := func(limit int64, parts map[int64]string) int64 {
		sum := new(big.Rat)
		for size, digits := range parts {
			sum.Add(sum, new(big.Rat).Mul(exact(size), parseDecimal(cmp.Or(digits, "0"), kindInterval)))
		}
		if new(big.Rat).Abs(sum).Cmp(exact(limit)) > 0 {
			panic(invalid("INTERVAL value '%s' is out of range", text))
		}
		return sum.Num().Int64()
	}
	return interval{
		months: total(10_000*12, map[int64]string{12: years, 1: months}),
		days:   total(3_660_000, map[int64]string{7: weeks, 1: days}),
		micros: total(87_840_000*3600e6, map[int64]string{3600e6: hours, 60e6: minutes, 1e6: seconds}),
	}
}

func (i interval) String() string {
	split := func(n int64) (string, int64) {
		if n < 0 {
			return "-", -n
		}
		return "", n
	}
	monthSign, months := split(i.months)
	timeSign, micros := split(i.micros)
	text := fmt.Sprintf("%s%d-%d %d %s%d:%d:%d", monthSign, months/12, months%12, i.days, timeSign, micros/3600e6, micros/60e6%60, micros/1e6%60)
	if micros%1e6 != 0 {
		text += strings.TrimSuffix(fmt.Sprintf(".%06d", micros%1e6), "000")
	}
	return text
}

// duration formats the interval as ISO 8601 does.
func (i interval) duration() string {
	part := func(n *big.Rat, unit string) string {
		if n.Sign() == 0 {
			return ""
		}
		return decimalText(n) + unit
	}
	date := part(exact(i.months/12), "Y") + part(exact(i.months%12), "M") + part(exact(i.days), "D")
	if i.micros == 0 {
		return "P" + cmp.Or(date, "0Y")
	}
	return "P" + date + "T" + part(exact(i.micros/3600e6), "H") + part(exact(i.micros/60e6%60), "M") + part(big.NewRat(i.micros%60e6, 1e6), "S")
}

const unbounded = "UNBOUNDED"

var rangeSyntax = regexp.MustCompile(`^\[\s*([^,]+?)\s*,\s*([^,]+?)\s*\)$`)

// parseRange gives nil for an open end.
func parseRange(text string, kind typeKind) (start, end any) {
	m := rangeSyntax.FindStringSubmatch(text)
	if m == nil {
		panic(invalid("Invalid RANGE value '%s': expected [start, end)", text))
	}
	bounds := each(m[1:], func(bound string) any {
		if strings.EqualFold(bound, unbounded) || strings.EqualFold(bound, "NULL") {
			return nil
		}
		return parseCivil(bound, kind, time.UTC)
	})
	return bounds[0], bounds[1]
}

func rangeText(start, end any, kind typeKind) string {
	if start != nil && end != nil && !start.(time.Time).Before(end.(time.Time)) {
		panic(invalid("Range start element must be smaller than range end element"))
	}
	return "[" + commas(each([]any{start, end}, func(bound any) string {
		if bound == nil {
			return unbounded
		}
		return toText(bound, kind)
	})) + ")"
}

var (
	hexDigits  = regexp.MustCompile(`^[0-9a-fA-F]{10,}$`)
	coordinate = regexp.MustCompile(`-?\d[\d.]*(e[+-]?\d+)?`)
)

// geographyText rewrites well-known text. Unlike BigQuery it does not reorder or merge vertices.
func geographyText(text string) string {
	if strings.HasPrefix(text, "{") || hexDigits.MatchString(text) {
		panic(unsupported("GEOGRAPHY as GeoJSON or WKB; use well-known text"))
	}
	if strings.HasSuffix(strings.ToUpper(text), " EMPTY") && !strings.Contains(text, "(") {
		return "GEOMETRYCOLLECTION EMPTY"
	}
	shape, err := wkt.Unmarshal(text)
	if err != nil {
		panic(invalid("Invalid GEOGRAPHY value '%s': %v", text, err))
	}
	if bound := shape.Bound(); !(bound.Min.Lat() >= -90 && bound.Max.Lat() <= 90) {
		panic(invalid("Invalid GEOGRAPHY value '%s': latitude must be between -90 and 90 degrees", text))
	}
	return coordinate.ReplaceAllStringFunc(strings.ReplaceAll(wkt.MarshalString(shape), ",", ", "), func(n string) string {
		return strconv.FormatFloat(get(strconv.ParseFloat(n, 64)), 'f', -1, 64)
	})
}
