package convert

import (
	"bytes"
	"time"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
)

// This file is a short cut. Most values are written just as the copy has them, so they are only checked.

// Verbatim is the kind of value that a column can take as it is written.
type Verbatim uint8

// The kinds.
const (
	NoValue Verbatim = iota
	PlainText
	ShortInteger
	ShortFloat
	ISODate
	UTCTimestamp
	// LocalIsUTC is UTCTimestamp for a source whose timestamps without a zone are in UTC too.
	LocalIsUTC
	TrueOrFalse
)

func (s *Rules) verbatimOf(f schema.Field) Verbatim {
	// A cell has no quotes to tell a number from a text, so the settings for texts bear on it.
	isCell := s.reading.Format.HasCells()
	takesText, takesNumber := isCell || !s.HasNullMarkers(), !isCell || s.decimalMark != ","
	switch {
	case f.Mode == schema.Repeated || f.Unit != "" || len(f.NullMarkers) > 0:
	case f.Type == schema.Int64:
		return ShortInteger
	case f.Type == schema.Float64 && takesNumber:
		return ShortFloat
	case f.Type == schema.Bool:
		return TrueOrFalse
	case !takesText:
	case f.Type == schema.String && f.MaxLength == 0 && !s.Trims:
		return PlainText
	case s.dateLayout != "":
	case f.Type == schema.Date:
		return ISODate
	case f.Type == schema.Timestamp && s.zone == time.UTC:
		return LocalIsUTC
	case f.Type == schema.Timestamp:
		return UTCTimestamp
	}
	return NoValue
}

// Length measures the JSON value at the start of data, which is not empty. It is zero for one of another kind.
func (v Verbatim) Length(data []byte) int {
	switch v {
	case PlainText:
		if end := 1 + jsonscan.PlainLength(data[1:]); data[0] == '"' && end < len(data) && data[end] == '"' && data[1] != ' ' && data[end-1] != ' ' {
			return end + 1
		}
	case ShortInteger, ShortFloat:
		return shortNumberLength(data, v == ShortFloat)
	case ISODate:
		if len(data) > 11 && data[0] == '"' && data[11] == '"' && IsISODate(data[1:]) {
			return 12
		}
	case UTCTimestamp, LocalIsUTC:
		if end := 1 + isoLength(data[1:]); data[0] == '"' && end > 1 && end+1 < len(data) && data[11] == 'T' && data[end] == 'Z' && data[end+1] == '"' {
			return end + 2
		}
	case TrueOrFalse:
		if len(data) >= 4 && string(data[:4]) == "true" {
			return 4
		} else if len(data) >= 5 && string(data[:5]) == "false" {
			return 5
		}
	case NoValue:
	}
	return 0
}

// shortNumberLength measures a JSON number that isShort would pass.
func shortNumberLength(data []byte, takesFraction bool) int {
	start := 0
	if data[0] == '-' {
		start = 1
	}
	end := start
	for end < len(data) && jsonscan.IsDigit(data[end]) {
		end++
	}
	if end == start || data[start] == '0' && (end > start+1 || start == 1 && !takesFraction) {
		return 0
	}
	if takesFraction && end+1 < len(data) && data[end] == '.' && jsonscan.IsDigit(data[end+1]) {
		for end++; end < len(data) && jsonscan.IsDigit(data[end]); {
			end++
		}
	}
	if end > shortNumber || end < len(data) && (data[end] == '.' || data[end]|0x20 == 'e') {
		return 0
	}
	return end
}

// CellLength measures the value at the start of delimited text, which has no quotes of JSON's. A timestamp there may have a space for its T.
func (v Verbatim) CellLength(data []byte, delimiter byte) int {
	switch v {
	case PlainText:
		if end := bytes.IndexByte(data, delimiter); end >= 0 {
			data = data[:end]
		}
		if n := jsonscan.PlainLength(data); n > 0 && data[0] != ' ' && data[n-1] != ' ' {
			return n
		}
	case ISODate:
		if IsISODate(data) {
			return len(time.DateOnly)
		}
	case UTCTimestamp, LocalIsUTC:
		if end := isoLength(data); end > 0 && end < len(data) && data[end] == 'Z' {
			return end + 1
		} else if v == LocalIsUTC {
			return end
		}
	case ShortInteger, ShortFloat:
		return shortNumberLength(data, v == ShortFloat)
	case TrueOrFalse, NoValue:
		return v.Length(data)
	}
	return 0
}

// IsWhole reports whether a cell is such a value.
func (v Verbatim) IsWhole(cell []byte) bool {
	return len(cell) > 0 && v.CellLength(cell, 0) == len(cell)
}

// AppendCell appends the canonical JSON of such a value.
func (v Verbatim) AppendCell(out, cell []byte) []byte {
	switch v {
	case PlainText, ISODate:
		return append(AppendShort(append(out, '"'), cell), '"')
	case UTCTimestamp, LocalIsUTC:
		start := len(out)
		out = append(append(out, '"'), cell...)
		if out[start+1+len(time.DateOnly)] = 'T'; cell[len(cell)-1] != 'Z' {
			out = append(out, 'Z')
		}
		return append(out, '"')
	}
	return AppendShort(out, cell)
}

// ShortText is the room after a text that lets AppendShort take it in one move.
const ShortText = 16

// AppendShort is append, and faster for a short text.
func AppendShort(out, text []byte) []byte {
	n := len(out)
	if len(text) > ShortText || cap(text) < ShortText || cap(out)-n < ShortText {
		return append(out, text...)
	}
	*(*[ShortText]byte)(out[n : n+ShortText]) = [ShortText]byte(text[:ShortText])
	return out[:n+len(text)]
}
