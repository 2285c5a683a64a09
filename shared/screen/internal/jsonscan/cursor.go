// Package jsonscan reads JSON in place.
package jsonscan

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/screen/internal/excerpt"
)

// Cursor walks one record of JSON without allocating, and keeps every number's digits. The record is
// already known to be valid UTF-8. After a syntax error every method stops at once.
type Cursor struct {
	Data []byte
	At   int
	Err  error

	depth   int
	scratch []byte
}

// Scalar is a string without its quotes and escapes, or a number or a boolean as it is written.
type Scalar struct {
	Text []byte
	// Plain says that Text needs no escaping in JSON.
	Plain bool
	// Literal says that it is a number or a boolean of JSON, whose meaning no locale changes.
	Literal bool
}

// MaxNesting bounds the levels of a value. BigQuery's own limit is 500.
const MaxNesting = 100

// ErrCutShort is the error of a record that is not closed.
var ErrCutShort = errors.New("it ends before the record does")

func (c *Cursor) stop(err error) {
	if c.Err == nil {
		c.Err = err
	}
	c.At = len(c.Data)
}

func (c *Cursor) unexpected() {
	if c.At >= len(c.Data) {
		c.stop(ErrCutShort)
		return
	}
	found := private.Withhold(excerpt.Quote(c.Data[c.At:min(c.At+12, len(c.Data))]), "text")
	c.stop(private.Sprintf("unexpected %s at byte %d", found, c.At+1))
}

// Peek returns the first byte of the next token, or zero at the end.
func (c *Cursor) Peek() byte {
	for ; c.At < len(c.Data); c.At++ {
		if b := c.Data[c.At]; b > ' ' || b != ' ' && b != '\t' && b != '\r' && b != '\n' {
			return b
		}
	}
	return 0
}

func (c *Cursor) expect(b byte) {
	if c.Peek() != b {
		c.unexpected()
		return
	}
	c.At++
}

// Finish checks that nothing follows the value.
func (c *Cursor) Finish() {
	c.Peek()
	if c.At < len(c.Data) {
		c.unexpected()
	}
}

// Enter steps into an object or array and reports whether it has a first item.
func (c *Cursor) Enter(closer byte) bool {
	c.At++
	c.depth++
	if c.depth > MaxNesting {
		c.stop(fmt.Errorf("it nests deeper than %d levels", MaxNesting))
	}
	return !c.leave(closer)
}

// More steps over a comma, or out of the object or array.
func (c *Cursor) More(closer byte) bool {
	if c.Peek() == ',' {
		c.At++
		return true
	}
	if !c.leave(closer) {
		c.unexpected()
	}
	return false
}

func (c *Cursor) leave(closer byte) bool {
	if c.Peek() == closer {
		c.At++
		c.depth--
		return true
	}
	return c.Err != nil
}

// Key reads a member's name and its colon. The name is valid until the next string is read.
func (c *Cursor) Key() []byte {
	if c.Peek() != '"' {
		c.unexpected()
		return nil
	}
	name := c.Text().Text
	c.expect(':')
	return name
}

// PlainLength counts the bytes before the first quote, backslash or control character, eight at a time.
func PlainLength(data []byte) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	n := 0
	for ; n+8 <= len(data); n += 8 {
		word := binary.LittleEndian.Uint64(data[n:])
		quotes, backslashes := word^('"'*ones), word^('\\'*ones)
		// Subtracting sets a byte's top bit where the byte is zero, or below a space.
		if found := ((quotes - ones) | (backslashes - ones) | (word - ' '*ones)) &^ word & tops; found != 0 {
			return n + bits.TrailingZeros64(found)/8
		}
	}
	for n < len(data) && data[n] >= ' ' && data[n] != '"' && data[n] != '\\' {
		n++
	}
	return n
}

// Text reads the string that starts here.
func (c *Cursor) Text() Scalar {
	data, start := c.Data, c.At
	end := start + 1 + PlainLength(data[start+1:])
	if end < len(data) && data[end] == '"' {
		c.At = end + 1
		return Scalar{Text: data[start+1 : end], Plain: true}
	}
	for ; end < len(data) && data[end] != '"'; end++ {
		if data[end] == '\\' {
			end++
		}
	}
	if end >= len(data) {
		c.stop(ErrCutShort)
		return Scalar{}
	}
	var err error
	c.scratch, err = jsontext.AppendUnquote(c.scratch[:0], data[start:end+1])
	if err != nil {
		c.stop(fmt.Errorf("the string at byte %d has a control character or a broken escape", start+1))
		return Scalar{}
	}
	c.At = end + 1
	return Scalar{Text: c.scratch}
}

func (c *Cursor) word(word string) bool {
	if end := c.At + len(word); end <= len(c.Data) && string(c.Data[c.At:end]) == word {
		c.At = end
		return true
	}
	return false
}

// Null steps over a null.
func (c *Cursor) Null() bool { return c.Peek() == 'n' && c.word("null") }

// Scalar reads a string, a number, true or false. It also takes the NaN and Infinity that Python writes.
func (c *Cursor) Scalar() Scalar {
	first := c.Peek()
	if first == '"' {
		return c.Text()
	}
	start := c.At
	if !c.number() && !c.word("true") && !c.word("false") && !c.word("NaN") && !c.word("Infinity") && !c.word("-Infinity") {
		c.unexpected()
		return Scalar{}
	}
	return Scalar{Text: c.Data[start:c.At], Plain: true, Literal: true}
}

func (c *Cursor) number() bool {
	n := NumberLength(c.Data[c.At:])
	c.At += n
	return n > 0
}

// NumberLength measures the JSON number at the start of data.
func NumberLength(data []byte) int {
	digits := func(from int) int {
		for from < len(data) && IsDigit(data[from]) {
			from++
		}
		return from
	}
	start := 0
	if len(data) > 0 && data[0] == '-' {
		start = 1
	}
	end := digits(start)
	if end == start || data[start] == '0' && end > start+1 {
		return 0
	}
	if end < len(data) && data[end] == '.' {
		start, end = end+1, digits(end+1)
		if end == start {
			return 0
		}
	}
	if end < len(data) && data[end]|0x20 == 'e' {
		start = end + 1
		if start < len(data) && (data[start] == '+' || data[start] == '-') {
			start++
		}
		end = digits(start)
		if end == start {
			return 0
		}
	}
	return end
}

// IsDigit reports whether the byte is one of 0 to 9.
func IsDigit(b byte) bool { return b-'0' <= 9 }

// Skip passes over any value, and returns its text.
func (c *Cursor) Skip() []byte { return c.Walk(nil) }

// Walk is Skip, and shows each scalar inside the value to visit, unless that is nil.
func (c *Cursor) Walk(visit func(Scalar)) []byte {
	first := c.Peek()
	start := c.At
	switch {
	case first == '{':
		for more := c.Enter('}'); more; more = c.More('}') {
			c.Key()
			c.Walk(visit)
		}
	case first == '[':
		for more := c.Enter(']'); more; more = c.More(']') {
			c.Walk(visit)
		}
	case !c.Null():
		if v := c.Scalar(); visit != nil {
			visit(v)
		}
	}
	return c.Data[start:c.At]
}

// AppendString appends valid UTF-8 as a JSON string.
func AppendString(out, text []byte) []byte {
	out, _ = jsontext.AppendQuote(out, text)
	return out
}
