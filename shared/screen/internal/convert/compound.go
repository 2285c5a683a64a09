package convert

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cockroachdb/apd/v3"
	"github.com/paulmach/orb"
	"github.com/paulmach/orb/encoding/wkt"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
)

var (
	isoInterval = regexp.MustCompile(`^P(?:(-?\d{1,12})Y)?(?:(-?\d{1,12})M)?(?:(-?\d{1,12})W)?(?:(-?\d{1,12})D)?` +
		`(?:T(?:(-?\d{1,9})H)?(?:(-?\d{1,10})M)?(?:(-?)(\d{1,12})(?:[.,](\d+))?S)?)?$`)
	sqlInterval = regexp.MustCompile(`^([+-]?)(\d{1,12})-(\d\d?) ([+-]?\d{1,12}) ([+-]?)(\d{1,9}):(\d\d?):(\d\d?)(?:\.(\d+))?$`)
)

// interval takes ISO 8601 and BigQuery's Y-M D H:M:S. It writes the former with every part, as Google's loader wants it.
func interval(out, text []byte) ([]byte, error) {
	const second, minute, hour = 1_000_000, 60_000_000, 3_600_000_000
	signed := func(sign string, n int) int {
		if sign == "-" {
			return -n
		}
		return n
	}
	var months, days, clock int
	if p := isoInterval.FindStringSubmatch(string(text)); p != nil && bytes.ContainsAny(text, "0123456789") {
		months, days = atoi(p[1])*12+atoi(p[2]), atoi(p[3])*7+atoi(p[4])
		clock = atoi(p[5])*hour + atoi(p[6])*minute + signed(p[7], atoi(p[8])*second+micros(p[9]))
	} else if p := sqlInterval.FindStringSubmatch(string(text)); p != nil {
		months, days = signed(p[1], atoi(p[2])*12+atoi(p[3])), atoi(p[4])
		clock = signed(p[5], atoi(p[6])*hour+atoi(p[7])*minute+atoi(p[8])*second+micros(p[9]))
	} else {
		return nil, errors.New("is not an INTERVAL; write it like P1Y2M3DT4H5M6S or 1-2 3 4:5:6")
	}
	if max(months, -months) > 120_000 || max(days, -days) > 3_660_000 || max(clock, -clock) > 87_840_000*hour {
		return nil, errors.New("is longer than the 10,000 years that an INTERVAL holds; declare the field STRING")
	}
	seconds, _ := new(apd.Decimal).Reduce(apd.New(int64(clock%minute), -6))
	return fmt.Appendf(out, `"P%dY%dM%dDT%dH%dM%sS"`, months/12, months%12, days, clock/hour, clock%hour/minute, seconds.Text('f')), nil
}

var halfOpen = regexp.MustCompile(`^\[\s*([^,]+?)\s*,\s*([^,]+?)\s*\)$`)

// period takes a RANGE as [start, end) or as {"start": ..., "end": ...}.
func period(c *Column, out []byte, v Value) ([]byte, error) {
	text, element := v.Text, Column{field: schema.Field{Type: c.field.Element.Type}, rules: c.rules}
	var ends struct{ Start, End string }
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if parts := halfOpen.FindSubmatch(text); parts != nil {
		ends.Start, ends.End = string(parts[1]), string(parts[2])
	} else if decoder.Decode(&ends) != nil {
		return nil, errors.New(`is not a RANGE; write [start, end) or {"start": ..., "end": ...}`)
	}
	canonical := [2]string{"null", "null"}
	for i, end := range []string{ends.Start, ends.End} {
		if end == "" || strings.EqualFold(end, "UNBOUNDED") || strings.EqualFold(end, "NULL") {
			continue
		}
		formatted, err := parserOf(element.field.Type)(&element, nil, Value{Text: []byte(end)})
		c.units.learnFrom(&element.units)
		if err != nil {
			return nil, fmt.Errorf("has an end that %w", err)
		}
		canonical[i] = string(formatted)
	}
	if !slices.Contains(canonical[:], "null") && strings.Trim(canonical[0], `"Z`) >= strings.Trim(canonical[1], `"Z`) {
		return nil, errors.New("does not start before it ends; swap the ends, or write NULL")
	}
	return fmt.Appendf(out, `{"start":%s,"end":%s}`, canonical[0], canonical[1]), nil
}

var (
	emptyShape = regexp.MustCompile(`(?i)^(MULTI)?(POINT|LINESTRING|POLYGON|GEOMETRYCOLLECTION) EMPTY$`)
	geoJSON    = regexp.MustCompile(`"type"\s*:\s*"((Multi)?(Point|LineString|Polygon)|GeometryCollection)"`)
	globe      = orb.Bound{Min: orb.Point{-360, -90}, Max: orb.Point{360, 90}}
)

// geography checks the syntax. Only BigQuery can say whether a polygon is valid on the sphere.
func geography(out, text []byte) ([]byte, error) {
	if emptyShape.Match(text) || json.Valid(text) && geoJSON.Match(text) {
		return jsonscan.AppendString(out, text), nil
	}
	if nestsDeeperThan(text, maxShapeNesting) {
		return nil, fmt.Errorf("nests more than %d levels of parentheses; write one flat GEOMETRYCOLLECTION", maxShapeNesting)
	}
	shape, err := wkt.Unmarshal(string(text))
	if err != nil {
		return nil, errors.New("is not a GEOGRAPHY; write WKT, such as POINT(139.7 35.7), or GeoJSON")
	}
	if bound := shape.Bound(); !globe.Contains(bound.Min) || !globe.Contains(bound.Max) {
		return nil, errors.New("has a latitude beyond 90 degrees; write the longitude first")
	}
	return jsonscan.AppendString(out, text), nil
}

// maxShapeNesting keeps parsing linear: the WKT parser reads a collection again for each one around it.
const maxShapeNesting = 10

func nestsDeeperThan(text []byte, limit int) bool {
	depth := 0
	for _, b := range text {
		switch b {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth > limit {
			return true
		}
	}
	return false
}
