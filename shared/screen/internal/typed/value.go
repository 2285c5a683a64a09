package typed

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
)

const clockLayout = "15:04:05.999999"

// AppendDate writes the day in UTC.
func (o Options) AppendDate(out []byte, stored time.Time, declared schema.Type) []byte {
	t, mark := o.Calendars.Dates.read(stored, gregorianReform)
	return append(o.openDate(out, mark, t, declared), '"')
}

// AppendTimestamp writes an instant. Many writers mark every timestamp as UTC, so a declared DATETIME gets no zone.
func (o Options) AppendTimestamp(out []byte, stored time.Time, calendar Calendar, declared schema.Type) []byte {
	t, mark := calendar.read(stored, zonesAgree)
	layout := "T" + clockLayout + `Z"`
	if declared == schema.DateTime {
		layout = " " + clockLayout + `"`
	}
	return t.AppendFormat(o.openDate(out, mark, t, declared), layout)
}

// AppendDateTime writes a date and time that have no zone.
func (o Options) AppendDateTime(out []byte, t time.Time, declared schema.Type) []byte {
	return t.UTC().AppendFormat(o.openDate(out, "", t.UTC(), declared), " "+clockLayout+`"`)
}

// openDate starts a string with the day.
func (o Options) openDate(out []byte, mark string, t time.Time, declared schema.Type) []byte {
	layout := time.DateOnly
	if o.SlashesDates && declared.Temporal() {
		layout = "2006/01/02"
	}
	return t.AppendFormat(append(append(out, '"'), mark...), layout)
}

// AppendClock writes a time of day, given as the time so long after the start of 1970.
func AppendClock(out []byte, clock time.Time) []byte {
	if seconds := clock.Unix(); seconds < 0 || seconds >= 86400 { // Such as 24:00:00, which must not wrap around.
		return fmt.Appendf(out, `"%d:%02d:%02d"`, seconds/3600, seconds/60%60, seconds%60)
	}
	return clock.UTC().AppendFormat(out, `"`+clockLayout+`"`)
}

// AppendInterval writes the three parts that both formats store.
func AppendInterval(out []byte, months, days, milliseconds uint32) []byte {
	return fmt.Appendf(out, `"P%dM%dDT%d.%03dS"`, months, days, milliseconds/1000, milliseconds%1000)
}

// AppendDecimal writes a decimal, given in digits.
func AppendDecimal(out []byte, digits string, declared schema.Type) []byte {
	if declared == "" || declared == schema.String { // As text, an inferred type keeps every digit.
		return append(append(append(out, '"'), digits...), '"')
	}
	return append(out, digits...)
}

// AppendFloat32 widens the number exactly for a FLOAT64, as BigQuery does: 0.1 becomes 0.10000000149011612.
// A decimal or a text gets the fewest digits that stand for it.
func AppendFloat32(out []byte, f float32, declared schema.Type) []byte {
	if declared == schema.Float64 {
		return appendFloat(out, float64(f), 64)
	}
	return appendFloat(out, float64(f), 32)
}

// AppendFloat64 writes the fewest digits that stand for the number.
func AppendFloat64(out []byte, f float64) []byte { return appendFloat(out, f, 64) }

func appendFloat(out []byte, f float64, bits int) []byte {
	switch {
	case math.IsInf(f, 0) || math.IsNaN(f):
		return append(strconv.AppendFloat(append(out, '"'), f, 'g', -1, bits), '"')
	case f == math.Trunc(f) && math.Abs(f) < 1<<53:
		return strconv.AppendFloat(out, f, 'f', 1, bits) // The point keeps an inferred type FLOAT64.
	}
	return strconv.AppendFloat(out, f, 'g', -1, bits)
}

// AppendUUID writes 16 bytes as a UUID's text, unless bytes are declared.
func AppendUUID(out, id []byte, declared schema.Type) []byte {
	if declared == schema.Bytes {
		return AppendBase64(out, id)
	}
	return fmt.Appendf(out, `"%x-%x-%x-%x-%x"`, id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

// AppendBase64 writes bytes that are never text.
func AppendBase64(out, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(out, '"'), data), '"')
}

// AppendBytes writes bytes that may be text.
func AppendBytes(out, data []byte, declared schema.Type) []byte {
	isText := utf8.Valid(data)
	switch {
	case declared == schema.Bytes, declared == "" && !isText:
		return AppendBase64(out, data)
	case !isText: // The row is then not UTF-8 either, and is rejected for that.
		return append(append(append(out, '"'), data...), '"')
	case declared == schema.JSON && json.Valid(data):
		return append(out, data...)
	}
	return jsonscan.AppendString(out, data)
}
