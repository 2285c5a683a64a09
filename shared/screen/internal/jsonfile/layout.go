package jsonfile

import (
	"bufio"
	"bytes"
	"errors"
	"regexp"

	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
)

// Layout is how a file's records are laid out, in the words of a message.
type Layout string

// The layouts.
const (
	OneToALine Layout = "one object per line"
	InAnArray  Layout = "a JSON array"
	pretty     Layout = "pretty-printed JSON"
	backToBack Layout = "JSON values back to back"
	wideText   Layout = "UTF-16 without a BOM"
)

var (
	startsArray     = regexp.MustCompile(`^\[\s*(\{|null|\]\s*$)`)
	continuesObject = regexp.MustCompile(`^\s*["}]`)
)

// LayoutOf judges a file by its start.
func LayoutOf(text *bufio.Reader) Layout {
	head, _ := text.Peek(text.Size()) // An error comes again with the first read.
	head = bytes.TrimLeft(head, " \t\r\n")
	first, rest := head, []byte(nil)
	if end := bytes.IndexAny(head, "\r\n"); end >= 0 {
		first, rest = head[:end], head[end:]
	}
	probe := jsonscan.Cursor{Data: first}
	probe.Skip()
	switch {
	case startsArray.Match(head):
		return InAnArray
	case bytes.IndexByte(head[:min(2, len(head))], 0) >= 0:
		return wideText
	case errors.Is(probe.Err, jsonscan.ErrCutShort) && (continuesObject.Match(rest) || spansLines(head)):
		return pretty
	case probe.Err == nil && probe.Peek() == '{':
		return backToBack
	}
	return OneToALine
}

// spansLines reports whether the first value is sound when it may run on past its line.
func spansLines(head []byte) bool {
	probe := jsonscan.Cursor{Data: head}
	probe.Skip()
	return probe.Err == nil
}
