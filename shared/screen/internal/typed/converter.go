package typed

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/freshet-data/freshet/shared/screen/internal/convert"
	"github.com/freshet-data/freshet/shared/screen/internal/lines"
)

// converter appends a typed value in the form that the copy has. It returns nil for a value that must go by the rules for
// text, such as one that is out of range.
type converter func(out, value []byte) []byte

// converterFor returns nil unless a column takes ordinary values of the kind just as they are.
func converterFor(kind Kind, takes convert.Verbatim) converter {
	isInstant := takes == convert.UTCTimestamp || takes == convert.LocalIsUTC
	switch {
	case kind == Bool && takes == convert.TrueOrFalse:
		return func(out, value []byte) []byte { return strconv.AppendBool(out, value[0] == 1) }
	case kind == Integer && takes == convert.ShortInteger:
		return func(out, value []byte) []byte { return convert.AppendInt(out, Signed(value)) }
	case kind == Double && takes == convert.ShortFloat:
		return appendDouble
	case kind == Text && takes == convert.PlainText:
		return appendText
	case kind == Days && takes == convert.ISODate:
		return new(dayWriter).appendDate
	case kind >= Millis && kind <= Nanos && isInstant:
		return new(dayWriter).instants(kind - Millis)
	case kind >= LocalMillis && kind <= LocalNanos && takes == convert.LocalIsUTC:
		return new(dayWriter).instants(kind - LocalMillis)
	}
	return nil
}

func appendDouble(out, value []byte) []byte {
	f := math.Float64frombits(binary.LittleEndian.Uint64(value))
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return nil
	}
	return AppendFloat64(out, f)
}

func appendText(out, value []byte) []byte {
	if len(value) > lines.MaxRecordBytes || !convert.PlainText.IsWhole(value) || !utf8.Valid(value) {
		return nil
	}
	return convert.PlainText.AppendCell(out, value)
}

// The days since 1970 on which no calendar is in doubt: from 1900 to 9999.
const firstPlainDay, lastPlainDay = -25567, 2932896

// dayWriter remembers the text of the last day, which the next value mostly has too.
type dayWriter struct {
	day  int64
	text []byte
}

// open starts a string with a day.
func (w *dayWriter) open(out []byte, day int64) []byte {
	if day < firstPlainDay || day > lastPlainDay {
		return nil
	} else if day != w.day || w.text == nil {
		w.day, w.text = day, time.Unix(day*86400, 0).UTC().AppendFormat(append(w.text[:0], '"'), time.DateOnly)
	}
	return append(out, w.text...)
}

func (w *dayWriter) appendDate(out, value []byte) []byte {
	if out = w.open(out, Signed(value)); out == nil {
		return nil
	}
	return append(out, '"')
}

// instants converts counts of a unit: 0 for milliseconds, 1 for microseconds and 2 for nanoseconds.
func (w *dayWriter) instants(unit Kind) converter {
	perSecond := [...]int64{1e3, 1e6, 1e9}[unit]
	return func(out, value []byte) []byte {
		count := Signed(value)
		if count < 0 {
			return nil
		}
		seconds, micros := count/perSecond, count%perSecond*1e6/perSecond
		if out = w.open(out, seconds/86400); out == nil {
			return nil
		}
		out = appendPair(append(appendPair(append(appendPair(append(out, 'T'), seconds/3600%24), ':'), seconds/60%60), ':'), seconds%60)
		if micros > 0 {
			out = bytes.TrimRight(appendPair(appendPair(appendPair(append(out, '.'), micros/10000), micros/100%100), micros%100), "0")
		}
		return append(out, 'Z', '"')
	}
}

func appendPair(out []byte, n int64) []byte { return append(out, byte('0'+n/10), byte('0'+n%10)) }
