package screen

import (
	"bufio"
	"bytes"
	"errors"
	"regexp"
)

type ndjsonFormat struct{}

func (ndjsonFormat) reread(p *pass, payload Payload) error {
	return jsonFormat{}.reread(p, payload)
}

func (ndjsonFormat) read(p *pass, file part) error {
	p.noteStart(file)
	text, err := openText(file, p.Source.Encoding)
	if err != nil {
		return err
	}
	switch layout := layoutOf(text); {
	case layout == oneToALine, layout == backToBack && p.Source.Stated.Format:
	case layout == wideText:
		return refuse("%s", p.garbledMessage())
	case p.Source.Stated.Format:
		return refuse("it is %s, and format: ndjson needs one object per line; set format: json", layout)
	default:
		p.misreadFile(NotOneToALine)
		return p.jsonValues(text)
	}
	input := newLines(text, p.Source.Encoding)
	return p.screenRecords(jsonRows, func(take rowFunc) error {
		var r cutRecord
		for input.read(&r.line) {
			blank := r.blank()
			if blank && len(r.text) > 0 || r.ending == "\r" {
				p.misreadFile(OddLines)
			}
			if blank {
				continue
			}
			if err := take(&r); err != nil {
				return err
			}
		}
		p.noteText(input.charset)
		return input.err()
	})
}

// jsonLayout is how a file's records are laid out, in the words of a message.
type jsonLayout string

const (
	oneToALine jsonLayout = "one object per line"
	inAnArray  jsonLayout = "a JSON array"
	pretty     jsonLayout = "pretty-printed JSON"
	backToBack jsonLayout = "JSON values back to back"
	wideText   jsonLayout = "UTF-16 without a BOM"
)

var (
	startsArray     = regexp.MustCompile(`^\[\s*(\{|null|\]\s*$)`)
	continuesObject = regexp.MustCompile(`^\s*["}]`)
)

// layoutOf judges a file by its start.
func layoutOf(text *bufio.Reader) jsonLayout {
	head, _ := text.Peek(text.Size()) // An error comes again with the first read.
	head = bytes.TrimLeft(head, " \t\r\n")
	first, rest := head, []byte(nil)
	if end := bytes.IndexAny(head, "\r\n"); end >= 0 {
		first, rest = head[:end], head[end:]
	}
	probe := cursor{data: first}
	probe.skip(nil)
	switch {
	case startsArray.Match(head):
		return inAnArray
	case bytes.IndexByte(head[:min(2, len(head))], 0) >= 0:
		return wideText
	case errors.Is(probe.err, errCutShort) && (continuesObject.Match(rest) || spansLines(head)):
		return pretty
	case probe.err == nil && probe.peek() == '{':
		return backToBack
	}
	return oneToALine
}

// spansLines reports whether the first value is sound when it may run on past its line.
func spansLines(head []byte) bool {
	probe := cursor{data: head}
	probe.skip(nil)
	return probe.err == nil
}
