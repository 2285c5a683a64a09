// Package excerpt quotes pieces of a file for messages.
package excerpt

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/freshet-data/freshet/shared/private"
)

// Quote quotes the start of a text.
func Quote(text []byte) string {
	return strconv.Quote(Shorten(string(text[:min(len(text), 256)]), 60))
}

// Value quotes a value. Outside the error table, the message says only "the value".
func Value(text []byte) private.Text { return private.Withhold(Quote(text), "the value") }

// Line quotes a line after its number. Outside the error table, the message has only the number.
func Line(number int64, text []byte) private.Text {
	place := fmt.Sprint("line ", number)
	return private.Withhold(place+", "+Quote(text)+",", place)
}

// Shorten cuts a text to a number of bytes.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
