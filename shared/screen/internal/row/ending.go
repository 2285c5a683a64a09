package row

import (
	"slices"
	"strconv"

	"github.com/freshet-data/freshet/shared/screen/internal/convert"
)

// rowEnding writes what follows a row's values: the field with its line, the brace and the line break.
type rowEnding struct {
	key []byte
	// text is the whole ending, as it is for the line that number gives.
	text   []byte
	number int64
}

// of counts up in the last digit where it can, as nine rows in ten then need no formatting.
func (e *rowEnding) of(number int64) []byte {
	if lastDigit := len(e.text) - len("0}\n"); number == e.number+1 && lastDigit > 0 && e.text[lastDigit] != '9' {
		e.text[lastDigit]++
	} else {
		e.text = slices.Grow(append(strconv.AppendInt(append(e.text[:0], e.key...), number, 10), '}', '\n'), convert.ShortText)
	}
	e.number = number
	return e.text
}
