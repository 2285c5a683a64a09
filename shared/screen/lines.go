package screen

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/freshet-data/freshet/shared/config"
)

// line is one line of a text file, or one record that spans several.
type line struct {
	number int64
	// raw holds the stored bytes and text the same in UTF-8, both without the ending.
	raw, text []byte
	ending    string
	// garbled says that the bytes are not text in the source's encoding.
	garbled bool
}

func (l *line) blank() bool {
	return len(l.text) == 0 || l.text[0] != '{' && len(bytes.TrimSpace(l.text)) == 0
}

func (l *line) clone() line {
	return line{l.number, bytes.Clone(l.raw), bytes.Clone(l.text), l.ending, l.garbled}
}

// lines reads a text file. A line is valid until the next call.
type lines struct {
	scanner *bufio.Scanner
	// searched is how much of a long line has no ending, so that it is not searched again with each read.
	searched int
	// decoder works line by line, so that a rejected row keeps its stored bytes. It is nil for Unicode.
	decoder *encoding.Decoder
	number  int64
	size    int64
	unread  []line
	// Of the lines that a decoder read, asUTF8 counts those beyond ASCII that are also valid UTF-8, and other the rest.
	asUTF8, other int
}

var utf8BOM = []byte("\ufeff")

func openLines(stored io.Reader, name, encodingName string) (*lines, error) {
	buffered := bufio.NewReaderSize(stored, 64<<10)
	head, _ := buffered.Peek(signatureBytes) // An error comes again with the first read.
	if found, _ := identify(head); found.name == gzipFile {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, damaged(err)
		}
		buffered = bufio.NewReader(unzipped)
		head, _ = buffered.Peek(signatureBytes)
	}
	if err := checkIsText(name, head); err != nil {
		return nil, err
	}
	var plain io.Reader = buffered
	// UTF-16 must be decoded before it can be cut into lines.
	var withoutBOM transform.Transformer = transform.Nop
	if charset, err := htmlindex.Get(encodingName); err == nil && strings.HasPrefix(encodingName, "utf-16") {
		withoutBOM = charset.NewDecoder()
	}
	if lineDecoder(encodingName) == nil {
		plain = transform.NewReader(plain, unicode.BOMOverride(withoutBOM))
	}
	return newLines(plain, encodingName), nil
}

func payloadLines(payload Payload, encodingName string) *lines {
	input := newLines(bytes.NewReader(payload.Bytes), encodingName)
	input.number = payload.Line - 1
	return input
}

func newLines(plain io.Reader, encodingName string) *lines {
	in := &lines{scanner: bufio.NewScanner(plain), decoder: lineDecoder(encodingName)}
	in.scanner.Buffer(nil, maxRecordBytes)
	in.scanner.Split(in.split)
	return in
}

func lineDecoder(encodingName string) *encoding.Decoder {
	charset, err := htmlindex.Get(encodingName)
	if err != nil || strings.HasPrefix(encodingName, "utf-") {
		return nil
	}
	return charset.NewDecoder()
}

// split cuts after LF, CRLF or a lone CR, and keeps the ending.
func (in *lines) split(data []byte, atEOF bool) (int, []byte, error) {
	rest := data[in.searched:]
	end := bytes.IndexByte(rest, '\n') + 1
	if end > 0 {
		rest = rest[:end]
	}
	if cr := bytes.IndexByte(rest, '\r'); cr >= 0 && cr+1 < len(rest) && rest[cr+1] != '\n' {
		end = cr + 1
	}
	if end == 0 && atEOF {
		end = len(rest)
	}
	if end == 0 {
		in.searched = max(0, len(data)-1) // The last byte may be the CR of a CRLF.
		return 0, nil, nil
	}
	end, in.searched = in.searched+end, 0
	return end, data[:end], nil
}

func (in *lines) next() (line, bool) {
	if len(in.unread) > 0 {
		l := in.unread[0]
		in.unread = in.unread[1:]
		return l, true
	}
	if in.size > maxFileBytes || !in.scanner.Scan() {
		return line{}, false
	}
	raw := in.scanner.Bytes()
	in.number++
	in.size += int64(len(raw))
	l := line{number: in.number}
	switch last := len(raw) - 1; {
	case raw[last] == '\n' && last > 0 && raw[last-1] == '\r':
		l.ending = "\r\n"
	case raw[last] == '\n':
		l.ending = "\n"
	case raw[last] == '\r':
		l.ending = "\r"
	}
	raw = raw[:len(raw)-len(l.ending)]
	l.raw = raw
	if in.decoder == nil {
		// Files joined with cat carry a BOM in the middle.
		l.text, l.garbled = bytes.TrimPrefix(raw, utf8BOM), !utf8.Valid(raw)
		return l, true
	}
	if !utf8.Valid(raw) {
		in.other++
	} else if utf8.RuneCount(raw) < len(raw) {
		in.asUTF8++
	}
	text, err := in.decoder.Bytes(raw)
	l.text, l.garbled = text, err != nil || bytes.ContainsRune(text, utf8.RuneError) || bytes.HasPrefix(raw, utf8BOM)
	return l, true
}

// err explains why next stopped early.
func (in *lines) err() error {
	switch err := in.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return refuse("line %d is longer than %s; write one record per line, and check the format", in.number+1, humanize.IBytes(maxRecordBytes))
	case err != nil:
		return damaged(err)
	case in.asUTF8 > 0 && in.other == 0: // Text in another encoding is next to never valid UTF-8 throughout.
		return refuse("it is UTF-8, which this source's encoding would turn into other characters; remove encoding, or have the producer keep to one")
	case in.size > maxFileBytes:
		return refuse("it holds more than %s of text; split it into smaller files", humanize.IBytes(maxFileBytes))
	}
	return nil
}

func damaged(err error) error {
	return refuse("its gzip stream is cut short or damaged (%v); upload it again", err)
}

func (p *pass) garbledMessage() string {
	if p.Source.Format == config.Parquet {
		return "a text field holds bytes that are not valid UTF-8; declare it BYTES, or have the producer write UTF-8"
	}
	if p.Source.Encoding == "" {
		return "the text is not valid UTF-8; set encoding to what the producer writes, such as Shift_JIS or windows-1252"
	}
	return "the text is not valid " + p.Source.Encoding + "; set encoding to what the producer writes"
}
