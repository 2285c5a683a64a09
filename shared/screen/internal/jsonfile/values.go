package jsonfile

import (
	"bufio"
	"io"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/container"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
	"github.com/freshet-data/freshet/shared/screen/internal/lines"
	"github.com/freshet-data/freshet/shared/screen/internal/spread"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file finds records wherever their lines break: in an array, pretty-printed, or back to back.
// A record's number is the line on which it starts or, where records share a line, one more than the last's.

// walk finds the records of one file.
type walk struct {
	*valueStream
	reading config.Reading
	charset lines.Charset
	// hand takes each record, which is cut into last.
	hand spread.Take
	last lines.Line
}

func cutValues(text io.Reader, reading config.Reading, take spread.Take) error {
	w := &walk{reading: reading, charset: lines.NewCharset(reading.Encoding), hand: take}
	w.valueStream = &valueStream{in: bufio.NewReaderSize(w.charset.Stream(text), container.BufferBytes), line: 1}
	each := w.record
	if reading.Records != "" {
		path, _ := schema.ParseFieldPath(reading.Records) // The configuration has checked it.
		each = func() error { return w.follow(path) }
	}
	for w.peek() != endOfFile {
		if err := w.eachOrOne(each); err != nil {
			return err
		}
	}
	if w.err != nil {
		return w.err
	}
	return w.charset.Check()
}

// eachOrOne calls read for each item of an array, or once for any other value.
func (w *walk) eachOrOne(read func() error) error {
	if w.peek() != '[' {
		return read()
	}
	return w.eachInside(']', func(int) error { return read() })
}

// eachInside steps through the array or object that starts here.
func (w *walk) eachInside(closer int, read func(index int) error) error {
	start := w.line
	w.step()
	for index := 0; w.peek() != closer; index++ {
		if w.peek() == endOfFile {
			return w.cutShort(start)
		}
		if err := read(index); err != nil {
			return err
		}
	}
	w.step()
	return nil
}

// follow reads the records at the end of the path, and passes over everything else in the value.
func (w *walk) follow(path schema.FieldPath) error {
	if len(path) == 0 {
		if w.peek() == 'n' { // An empty list, as some producers write it.
			return w.skip()
		}
		return w.eachOrOne(w.record)
	}
	start, found := w.line, false
	visit := func(wanted bool) error {
		if !wanted {
			return w.skip()
		}
		found = true
		return w.follow(path[1:])
	}
	var err error
	switch w.peek() {
	case '[':
		err = w.eachInside(']', func(index int) error { return visit(index == path[0].Index) })
	case '{':
		err = w.eachInside('}', func(int) error {
			quoted, err := w.take()
			if err != nil {
				return err
			}
			key := jsonscan.Cursor{Data: quoted}
			if key.Peek() != '"' || w.peek() != ':' {
				return report.Refuse("line %d: an object around the records is not valid JSON; fix it at the producer", w.line)
			}
			w.step()
			return visit(string(key.Text().Text) == path[0].Name && path[0].Index < 0)
		})
	}
	if err == nil && !found {
		return report.Refuse("the value on line %d has nothing at %s; check records", start, w.reading.Records)
	}
	return err
}

func (w *walk) record() error {
	start := w.line
	text, err := w.take()
	if err != nil {
		return err
	}
	w.last = lines.Line{Number: max(start, w.last.Number+1), Text: text}
	w.charset.Restore(&w.last)
	return w.hand(&w.last)
}
