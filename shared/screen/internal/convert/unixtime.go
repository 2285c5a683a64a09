package convert

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/civil"
	"github.com/cockroachdb/apd/v3"

	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// perSecond gives each unit of a Unix time as a power of ten.
var perSecond = map[schema.Unit]int32{schema.Seconds: 0, schema.Milliseconds: 3, schema.Microseconds: 6, schema.Nanoseconds: 9}

// The first and last second of the years 1 to 9999.
const firstSecond, lastSecond = -62135596800, 253402300799

var errOutsideYears = errors.New("is outside the years 1 to 9999; check the column's unit")

func isNumber(text []byte) bool { return len(text) < 100 && plainNumber.Match(text) }

// countedTime converts a number of units since 1970 or, for a TIME, since midnight.
func countedTime(out []byte, f *schema.Field, text []byte) ([]byte, error) {
	t, err := sinceEpoch(text, f.Unit)
	if err != nil {
		return nil, err
	}
	switch f.Type {
	case schema.Date:
		if civil.TimeOf(t) != (civil.Time{}) {
			return nil, errTimeOfDay
		}
		return appendTime(out, t, time.DateOnly), nil
	case schema.DateTime:
		return appendTime(out, t, dateTimeLayout), nil
	case schema.Time:
		if t.Unix() < 0 || t.Unix() >= 86400 {
			return nil, errors.New("is not within one day; check the column's unit")
		}
		return appendTime(out, t, clockLayout), nil
	}
	return AppendTimestamp(out, t), nil
}

// sinceEpoch reads a number that isNumber accepts, rounding down to a microsecond.
func sinceEpoch(text []byte, unit schema.Unit) (time.Time, error) {
	micros, _, _ := apd.NewFromString(string(text))
	if unit == schema.Days {
		micros.Coeff.Mul(&micros.Coeff, apd.NewBigInt(86400))
	}
	micros.Exponent += 6 - perSecond[unit]
	var whole apd.Decimal
	_, _ = apd.BaseContext.Floor(&whole, micros) // It fails only on what is not a number.
	n, err := whole.Int64()
	t := time.UnixMicro(n).UTC()
	if err != nil || t.Unix() < firstSecond || t.Unix() > lastSecond {
		return t, errOutsideYears
	}
	return t, nil
}

// A number without a declared unit is read only in the unit that puts it between September 2001
// and January 2038. In any other unit it would lie in January 1970, or past the year 9999.
const firstEvident, lastEvident = 1e9, 1 << 31

// unitEvidence gathers what the numbers in one TIMESTAMP column of a file say about their unit.
type unitEvidence struct {
	// coarsest is the largest unit in which a number was read, and example the first such number.
	coarsest schema.Unit
	example  string
	// largest is the number of the greatest size, whether it was read or not.
	largest float64
	// compactDate is a number that was read as YYYYMMDD.
	compactDate string
}

var errNeedsUnit = errors.New("could be a Unix time in more than one unit; give the column unit: s, ms, us or ns")

// read converts a number whose unit is evident.
func (e *unitEvidence) read(text []byte) (time.Time, error) {
	n, _ := strconv.ParseFloat(string(text), 64) // One that overflows is infinite, and fits no unit.
	if math.Abs(n) > math.Abs(e.largest) {
		e.largest = n
	}
	if n == 0 {
		return time.Unix(0, 0), nil
	}
	if n > 19e8 && n < lastEvident && isDateAndHour(text) {
		return time.Time{}, errors.New("could be a date and hour, or a Unix time; write it like 2026-04-03T15:00:00Z, or give the column unit: s")
	}
	for unit, power := range perSecond {
		if seconds := n / math.Pow10(int(power)); seconds < firstEvident || seconds >= lastEvident {
			continue
		}
		if e.coarsest == "" || power < perSecond[e.coarsest] {
			e.coarsest, e.example = unit, string(text)
		}
		return sinceEpoch(text, unit)
	}
	return time.Time{}, errNeedsUnit
}

// learnFrom adds the evidence of later rows.
func (e *unitEvidence) learnFrom(later *unitEvidence) {
	if later.coarsest != "" && (e.coarsest == "" || perSecond[later.coarsest] < perSecond[e.coarsest]) {
		e.coarsest, e.example = later.coarsest, later.example
	}
	if math.Abs(later.largest) > math.Abs(e.largest) {
		e.largest = later.largest
	}
	if later.compactDate != "" {
		e.compactDate = later.compactDate
	}
}

func isDateAndHour(text []byte) bool {
	_, err := time.Parse("2006010215", string(text))
	return err == nil
}

// check refuses a file in which the numbers that were read cannot all have one unit. Any of them may then be wrong.
func (e *unitEvidence) check(path []string) error {
	other := e.compactDate
	if math.Abs(e.largest)/math.Pow10(int(perSecond[e.coarsest])) > lastSecond {
		other = strconv.FormatFloat(e.largest, 'f', -1, 64)
	}
	if e.coarsest == "" || other == "" {
		return nil
	}
	return report.Refuse("%s holds %s that cannot be times in one unit; give the column unit: s, ms, us or ns, or have the producer keep to one",
		strings.Join(path, "."), private.Withhold(fmt.Sprintf("numbers, such as %s and %s,", e.example, other), "numbers"))
}

// withUnitAdvice names unit in the error of a number that a date or time column could not take.
func withUnitAdvice(err error, t schema.Type, text []byte) error {
	if err == nil || !isNumber(text) {
		return err
	}
	if t == schema.Date {
		return errors.New("is a number, not a DATE; if it counts days since 1970, give the column unit: days; " +
			"if it is a spreadsheet's, read it as INT64 and add it to DATE '1899-12-30' in an expr; or else check date_format")
	}
	return fmt.Errorf("is a number, not a %s; if it counts units of time, give the column unit: s, ms, us or ns", t)
}
