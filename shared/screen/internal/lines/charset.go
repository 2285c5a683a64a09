package lines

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

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/screen/internal/container"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// BOM is the byte order mark in UTF-8.
var BOM = []byte("\ufeff")

// Open returns a text file without its BOM. UTF-16 is decoded here, since it cannot be cut into lines before.
func Open(file container.Part, encodingName string) (*bufio.Reader, error) {
	if err := file.CheckIsText(); err != nil || NewCharset(encodingName).legacy != nil {
		return file.Reader, err
	}
	var withoutBOM transform.Transformer = transform.Nop
	if head := file.Head(); len(head) > 0 && head[0] < utf8.RuneSelf && !strings.HasPrefix(encodingName, "utf-16") {
		return file.Reader, nil // No BOM starts so, and the decoder would only copy.
	}
	if known, err := htmlindex.Get(encodingName); err == nil && strings.HasPrefix(encodingName, "utf-16") {
		withoutBOM = known.NewDecoder()
	}
	return bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(withoutBOM)), container.BufferBytes), nil
}

// Charset decodes record by record, so that a rejected row keeps its stored bytes.
type Charset struct {
	// legacy is nil for Unicode.
	legacy  encoding.Encoding
	decoder *encoding.Decoder
	// Of the records that were decoded, asUTF8 counts those beyond ASCII that are also valid UTF-8, and other the rest.
	asUTF8, other int
	// sawBOM, recoded and beyondLatin1 say that a line had a BOM, differs from its UTF-8, or has a byte that Latin-1 lacks.
	sawBOM, recoded, beyondLatin1 bool
}

// NewCharset takes the name of an encoding, which is empty for UTF-8.
func NewCharset(name string) Charset {
	known, err := htmlindex.Get(name)
	if err != nil || strings.HasPrefix(name, "utf-") {
		return Charset{}
	}
	return Charset{legacy: known, decoder: known.NewDecoder()}
}

// isPlain reports whether some lines are their own text.
func (c *Charset) isPlain(data []byte) bool {
	return c.legacy == nil && utf8.Valid(data) && !bytes.Contains(data, BOM)
}

// Decode fills in the line's text from its stored bytes.
func (c *Charset) Decode(l *Line) {
	if c.legacy == nil {
		// Files joined with cat carry a BOM in the middle.
		l.Text, l.Garbled = bytes.TrimPrefix(l.Raw, BOM), !utf8.Valid(l.Raw)
		c.sawBOM = c.sawBOM || len(l.Text) != len(l.Raw)
		return
	}
	c.count(l.Raw)
	text, err := c.decoder.Bytes(l.Raw)
	l.Text, l.Garbled = text, err != nil || bytes.ContainsRune(text, utf8.RuneError) || bytes.HasPrefix(l.Raw, BOM)
	if !c.beyondLatin1 && !bytes.Equal(text, l.Raw) {
		c.recoded, c.beyondLatin1 = true, slices.ContainsFunc(l.Raw, func(b byte) bool { return b >= 0x80 && b < 0xa0 })
	}
}

// Stream decodes a whole file, for a format that cannot be cut into records before that.
func (c *Charset) Stream(stored io.Reader) io.Reader {
	if c.legacy == nil {
		return stored
	}
	return c.decoder.Reader(stored)
}

// Restore fills in the stored bytes of a record that came from Stream.
func (c *Charset) Restore(l *Line) {
	l.Raw, l.Garbled = l.Text, !utf8.Valid(l.Text)
	if c.legacy == nil {
		return
	}
	raw, err := c.legacy.NewEncoder().Bytes(l.Text)
	if err != nil {
		l.Garbled = true
		c.other++
		return
	}
	l.Raw = raw
	c.count(raw)
}

func (c *Charset) count(raw []byte) {
	if !utf8.Valid(raw) {
		c.other++
	} else if utf8.RuneCount(raw) < len(raw) {
		c.asUTF8++
	}
}

// Check refuses UTF-8 under another encoding. Text in that encoding is next to never valid UTF-8 throughout.
func (c *Charset) Check() error {
	if c.asUTF8 > 0 && c.other == 0 {
		return report.Refuse("it is UTF-8, which this source's encoding would turn into other characters; remove encoding, or have the producer keep to one")
	}
	return nil
}

// GarbledMessage is that of a text which is not in the encoding.
func GarbledMessage(encodingName string) string {
	if encodingName == "" {
		return "the text is not valid UTF-8; set encoding to what the producer writes, such as Shift_JIS or windows-1252"
	}
	return "the text is not valid " + encodingName + "; set encoding to what the producer writes"
}

var byteOrderMarks = [][]byte{BOM, {0xff, 0xfe}, {0xfe, 0xff}}

// OddStart says why BigQuery's own reader would misread a text file, as far as that shows before any of it is read.
func OddStart(file container.Part, reading config.Reading) report.Oddity {
	switch head := file.Head(); {
	case slices.ContainsFunc(byteOrderMarks, func(mark []byte) bool { return bytes.HasPrefix(head, mark) }):
		return report.HasBOM
	case strings.HasPrefix(reading.Encoding, "utf-16") && !reading.Format.HasCells():
		return report.OddEncoding
	}
	return ""
}

// Oddity says the same of the lines that have been decoded. Of the legacy encodings BigQuery has Latin-1, for CSV.
func (c *Charset) Oddity(reading config.Reading) report.Oddity {
	switch {
	case c.sawBOM:
		return report.HasBOM
	case c.beyondLatin1, c.recoded && (reading.Encoding != "windows-1252" || !reading.Format.HasCells()):
		return report.OddEncoding
	}
	return ""
}
