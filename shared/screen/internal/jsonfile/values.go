package jsonfile

import (
	"bufio"
	"bytes"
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
	// enclosure is the value that is being read, if the records are at a path.
	enclosure *enclosure
}

func cutValues(text io.Reader, reading config.Reading, around []schema.FieldPath, take spread.Take) error {
	w := &walk{reading: reading, charset: lines.NewCharset(reading.Encoding), hand: take}
	w.valueStream = &valueStream{in: bufio.NewReaderSize(w.charset.Stream(text), container.BufferBytes), line: 1}
	each := w.record
	if reading.Records != "" {
		path, _ := schema.ParseFieldPath(reading.Records) // The configuration has checked it.
		each = func() error { return w.enclosed(path, outlineOf(around)) }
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

// eachMember steps through the object that starts here.
func (w *walk) eachMember(read func(name string) error) error {
	return w.eachInside('}', func(int) error {
		quoted, err := w.take()
		if err != nil {
			return err
		}
		key := jsonscan.Cursor{Data: quoted}
		if key.Peek() != '"' || w.peek() != ':' {
			return report.Refuse("line %d: an object around the records is not valid JSON; fix it at the producer", w.line)
		}
		w.step()
		return read(string(key.Text().Text))
	})
}

// enclosed reads a value that has its records at the path.
func (w *walk) enclosed(path schema.FieldPath, wanted *outline) error {
	start := w.line
	w.enclosure = &enclosure{wanted: wanted, pass: w.pass}
	if err := w.follow(path, wanted); err != nil {
		return err
	}
	return w.enclosure.end(start)
}

// follow reads the records at the end of the path, and keeps what is wanted of the rest of the value.
func (w *walk) follow(path schema.FieldPath, wanted *outline) error {
	if len(path) == 0 {
		if w.peek() == 'n' { // An empty list, as some producers write it.
			return w.skip()
		}
		return w.eachOrOne(w.record)
	}
	start, found := w.line, false
	visit := func(isOnPath bool, wanted *outline) error {
		if !isOnPath {
			return w.keep(wanted)
		}
		found = true
		return w.follow(path[1:], wanted)
	}
	var err error
	switch w.peek() {
	case '[':
		err = w.eachInside(']', func(index int) error { return visit(index == path[0].Index, nil) })
	case '{':
		err = w.eachMember(func(name string) error { return visit(name == path[0].Name && path[0].Index < 0, wanted.member(name)) })
	}
	if err == nil && !found {
		return report.Refuse("the value on line %d has nothing at %s; check records", start, w.reading.Records)
	}
	return err
}

// keep passes over a value, and notes what is wanted of it.
func (w *walk) keep(wanted *outline) error {
	switch {
	case wanted == nil:
		return w.skip()
	case wanted.members != nil && w.peek() == '{':
		return w.eachMember(func(name string) error { return w.keep(wanted.member(name)) })
	}
	text, err := w.take()
	wanted.text = bytes.Clone(text)
	return err
}

func (w *walk) record() error {
	start := w.line
	text, err := w.take()
	if err != nil {
		return err
	} else if w.enclosure != nil {
		return w.enclosure.take(start, text)
	}
	return w.pass(start, text)
}

func (w *walk) pass(line int64, record []byte) error {
	w.last = lines.Line{Number: max(line, w.last.Number+1), Text: record}
	w.charset.Restore(&w.last)
	return w.hand(&w.last)
}
