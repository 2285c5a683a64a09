package screen

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/freshet-data/freshet/shared/private"
)

// cursor walks one record of JSON without allocating, and keeps every number's digits. The record is
// already known to be valid UTF-8. After a syntax error every method stops at once.
type cursor struct {
	data    []byte
	at      int
	err     error
	depth   int
	scratch []byte
	// With checksNumbers, skip sets wideNumber to a number that a JSON column cannot keep.
	checksNumbers bool
	wideNumber    []byte
}

var errCutShort = errors.New("it ends before the record does")

func (c *cursor) stop(err error) {
	if c.err == nil {
		c.err = err
	}
	c.at = len(c.data)
}

func (c *cursor) unexpected() {
	if c.at >= len(c.data) {
		c.stop(errCutShort)
		return
	}
	found := private.Withhold(excerpt(c.data[c.at:min(c.at+12, len(c.data))]), "text")
	c.stop(private.Sprintf("unexpected %s at byte %d", found, c.at+1))
}

// peek returns the first byte of the next token, or zero at the end.
func (c *cursor) peek() byte {
	for ; c.at < len(c.data); c.at++ {
		if b := c.data[c.at]; b > ' ' || b != ' ' && b != '\t' && b != '\r' && b != '\n' {
			return b
		}
	}
	return 0
}

func (c *cursor) expect(b byte) {
	if c.peek() != b {
		c.unexpected()
		return
	}
	c.at++
}

// finish checks that nothing follows the value.
func (c *cursor) finish() {
	c.peek()
	if c.at < len(c.data) {
		c.unexpected()
	}
}

// enter steps into an object or array and reports whether it has a first item.
func (c *cursor) enter(closer byte) bool {
	c.at++
	c.depth++
	if c.depth > maxNesting {
		c.stop(fmt.Errorf("it nests deeper than %d levels", maxNesting))
	}
	return !c.leave(closer)
}

// more steps over a comma, or out of the object or array.
func (c *cursor) more(closer byte) bool {
	if c.peek() == ',' {
		c.at++
		return true
	}
	if !c.leave(closer) {
		c.unexpected()
	}
	return false
}

func (c *cursor) leave(closer byte) bool {
	if c.peek() == closer {
		c.at++
		c.depth--
		return true
	}
	return c.err != nil
}

// key reads a member's name and its colon. The name is valid until the next string is read.
func (c *cursor) key() []byte {
	if c.peek() != '"' {
		c.unexpected()
		return nil
	}
	name := c.text().text
	c.expect(':')
	return name
}

// plainLength counts the bytes before the first quote, backslash or control character, eight at a time.
func plainLength(data []byte) int {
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

func (c *cursor) text() value {
	data, start := c.data, c.at
	end := start + 1 + plainLength(data[start+1:])
	if end < len(data) && data[end] == '"' {
		c.at = end + 1
		return value{text: data[start+1 : end], plain: true}
	}
	for ; end < len(data) && data[end] != '"'; end++ {
		if data[end] == '\\' {
			end++
		}
	}
	if end >= len(data) {
		c.stop(errCutShort)
		return value{}
	}
	var err error
	c.scratch, err = jsontext.AppendUnquote(c.scratch[:0], data[start:end+1])
	if err != nil {
		c.stop(fmt.Errorf("the string at byte %d has a control character or a broken escape", start+1))
		return value{}
	}
	c.at = end + 1
	return value{text: c.scratch}
}

func (c *cursor) word(word string) bool {
	if end := c.at + len(word); end <= len(c.data) && string(c.data[c.at:end]) == word {
		c.at = end
		return true
	}
	return false
}

func (c *cursor) null() bool { return c.peek() == 'n' && c.word("null") }

// scalar reads a string, a number, true or false. It also takes the NaN and Infinity that Python writes.
func (c *cursor) scalar() value {
	first := c.peek()
	if first == '"' {
		return c.text()
	}
	start := c.at
	if !c.number() && !c.word("true") && !c.word("false") && !c.word("NaN") && !c.word("Infinity") && !c.word("-Infinity") {
		c.unexpected()
		return value{}
	}
	return value{text: c.data[start:c.at], plain: true, literal: true}
}

func (c *cursor) number() bool {
	n := numberLength(c.data[c.at:])
	c.at += n
	return n > 0
}

// numberLength measures the JSON number at the start of data.
func numberLength(data []byte) int {
	digits := func(from int) int {
		for from < len(data) && isDigit(data[from]) {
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

func isDigit(b byte) bool { return b-'0' <= 9 }

// skip passes over any value, shows it to seen if that is not nil, and returns its text.
func (c *cursor) skip(seen *inferredType) []byte {
	first := c.peek()
	start := c.at
	switch {
	case first == '{':
		seen.seeRecord()
		for more := c.enter('}'); more; more = c.more('}') {
			c.skip(seen.member(string(c.key())))
		}
	case first == '[':
		items := seen.seeArray()
		for more := c.enter(']'); more; more = c.more(']') {
			c.skip(items)
		}
	case !c.null():
		v := c.scalar()
		seen.see(v)
		if c.checksNumbers && v.literal && isDigit(v.text[len(v.text)-1]) && !fitsJSON(v.text) {
			c.wideNumber = v.text
		}
	}
	return c.data[start:c.at]
}
