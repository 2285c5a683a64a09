package screen

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var utf8BOM = []byte("\ufeff")

// openText returns a text file without its BOM. UTF-16 is decoded here, since it cannot be cut into lines before.
func openText(file part, encodingName string) (*bufio.Reader, error) {
	if err := checkIsText(file.name, file.head()); err != nil || newCharset(encodingName).legacy != nil {
		return file.Reader, err
	}
	var withoutBOM transform.Transformer = transform.Nop
	if head := file.head(); len(head) > 0 && head[0] < utf8.RuneSelf && !strings.HasPrefix(encodingName, "utf-16") {
		return file.Reader, nil // No BOM starts so, and the decoder would only copy.
	}
	if known, err := htmlindex.Get(encodingName); err == nil && strings.HasPrefix(encodingName, "utf-16") {
		withoutBOM = known.NewDecoder()
	}
	return bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(withoutBOM)), partBuffer), nil
}

// charset decodes record by record, so that a rejected row keeps its stored bytes.
type charset struct {
	// legacy is nil for Unicode.
	legacy  encoding.Encoding
	decoder *encoding.Decoder
	// Of the records that were decoded, asUTF8 counts those beyond ASCII that are also valid UTF-8, and other the rest.
	asUTF8, other int
	// sawBOM, recoded and beyondLatin1 say that a line had a BOM, differs from its UTF-8, or has a byte that Latin-1 lacks.
	sawBOM, recoded, beyondLatin1 bool
}

func newCharset(name string) charset {
	known, err := htmlindex.Get(name)
	if err != nil || strings.HasPrefix(name, "utf-") {
		return charset{}
	}
	return charset{legacy: known, decoder: known.NewDecoder()}
}

// decode fills in the line's text from its stored bytes.
func (c *charset) decode(l *line) {
	if c.legacy == nil {
		// Files joined with cat carry a BOM in the middle.
		l.text, l.garbled = bytes.TrimPrefix(l.raw, utf8BOM), !utf8.Valid(l.raw)
		c.sawBOM = c.sawBOM || len(l.text) != len(l.raw)
		return
	}
	c.count(l.raw)
	text, err := c.decoder.Bytes(l.raw)
	l.text, l.garbled = text, err != nil || bytes.ContainsRune(text, utf8.RuneError) || bytes.HasPrefix(l.raw, utf8BOM)
	if !c.beyondLatin1 && !bytes.Equal(text, l.raw) {
		c.recoded, c.beyondLatin1 = true, slices.ContainsFunc(l.raw, func(b byte) bool { return b >= 0x80 && b < 0xa0 })
	}
}

// stream decodes a whole file, for a format that cannot be cut into records before that.
func (c *charset) stream(stored io.Reader) io.Reader {
	if c.legacy == nil {
		return stored
	}
	return c.decoder.Reader(stored)
}

// restore fills in the stored bytes of a record that came from stream.
func (c *charset) restore(l *line) {
	l.raw, l.garbled = l.text, !utf8.Valid(l.text)
	if c.legacy == nil {
		return
	}
	raw, err := c.legacy.NewEncoder().Bytes(l.text)
	if err != nil {
		l.garbled = true
		c.other++
		return
	}
	l.raw = raw
	c.count(raw)
}

func (c *charset) count(raw []byte) {
	if !utf8.Valid(raw) {
		c.other++
	} else if utf8.RuneCount(raw) < len(raw) {
		c.asUTF8++
	}
}

// check refuses UTF-8 under another encoding. Text in that encoding is next to never valid UTF-8 throughout.
func (c *charset) check() error {
	if c.asUTF8 > 0 && c.other == 0 {
		return refuse("it is UTF-8, which this source's encoding would turn into other characters; remove encoding, or have the producer keep to one")
	}
	return nil
}

func (p *pass) garbledMessage() string {
	if _, isTyped := formats[p.Source.Format].(typedFormat); isTyped {
		return "a text field holds bytes that are not valid UTF-8; declare it BYTES, or have the producer write UTF-8"
	}
	if p.Source.Encoding == "" {
		return "the text is not valid UTF-8; set encoding to what the producer writes, such as Shift_JIS or windows-1252"
	}
	return "the text is not valid " + p.Source.Encoding + "; set encoding to what the producer writes"
}
