// Package lines reads the text of a file in its encoding, line by line.
package lines

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/freshet-data/freshet/shared/screen/internal/container"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// MaxRecordBytes bounds a line, and a record of any format.
const MaxRecordBytes = 16 << 20

// Line is one line of a text file, or one record that spans several.
type Line struct {
	Number int64
	// Raw holds the stored bytes and Text the same in UTF-8, both without the ending.
	Raw, Text []byte
	Ending    string
	// Garbled says that the bytes are not text in the source's encoding.
	Garbled bool
	// Broken says why the end of a record that starts on the line could not be found.
	Broken error
	// Origin is set for one of several rows that an envelope has made of a record. It is the record's number.
	Origin int64
}

// Blank reports whether it has only white space.
func (l *Line) Blank() bool {
	return len(l.Text) == 0 || !isVisible(l.Text[0]) && len(bytes.TrimSpace(l.Text)) == 0
}

func isVisible(b byte) bool { return b > ' ' && b < utf8.RuneSelf }

// Clone returns a copy that outlives the next read.
func (l *Line) Clone() Line {
	return Line{l.Number, bytes.Clone(l.Raw), bytes.Clone(l.Text), l.Ending, l.Garbled, l.Broken, l.Origin}
}

// Reader reads a text file. A line is valid until the next call.
type Reader struct {
	scanner *bufio.Scanner
	// searched is how much of a long line has no ending, so that it is not searched again with each read.
	searched int
	block    block
	Charset  Charset
	// KeepsCR says that a CR without an LF is data.
	KeepsCR bool
	number  int64
	size    int64
	// unread holds lines that were handed back.
	unread []Line
	footer footer
}

// footer holds back the latest lines, so that the last ones of the file are never handed out.
type footer struct {
	// length is how many lines that are not blank it has.
	length int
	held   []Line
	// filled counts the held lines that are not blank, and size is the memory of all.
	filled, size int
}

// NewReader reads text that Open has returned, or the bytes of one record.
func NewReader(plain io.Reader, encodingName string) *Reader {
	in := &Reader{scanner: bufio.NewScanner(plain), Charset: NewCharset(encodingName)}
	var buffer []byte
	if buffered, isFile := plain.(*bufio.Reader); isFile { // A read of this size passes its buffer by.
		buffer = make([]byte, 2*buffered.Size())
	}
	in.scanner.Buffer(buffer, MaxRecordBytes)
	in.scanner.Split(in.split)
	return in
}

// HoldBack keeps the last lines of the file from being read, up to a number that are not blank.
func (in *Reader) HoldBack(count int) { in.footer.length = count }

// Footer returns those lines, once all others have been read.
func (in *Reader) Footer() []Line { return in.footer.held }

// NumberFrom gives the next line its number.
func (in *Reader) NumberFrom(first int64) { in.number = first - 1 }

// split cuts after the last line that has ended, so that all the lines in a block can be checked at once.
func (in *Reader) split(data []byte, atEOF bool) (int, []byte, error) {
	rest := data[in.searched:]
	end := bytes.LastIndexByte(rest, '\n') + 1
	if end == 0 && len(rest) > 0 && !in.KeepsCR {
		end = bytes.LastIndexByte(rest[:len(rest)-1], '\r') + 1 // The last byte may be the CR of a CRLF.
	}
	if end == 0 && atEOF {
		end = len(rest)
	}
	if end == 0 {
		in.searched = max(0, len(data)-1)
		return 0, nil, nil
	}
	end, in.searched = in.searched+end, 0
	return end, data[:end], nil
}

// Read is Next for a hot loop.
func (in *Reader) Read(l *Line) (ok bool) {
	if len(in.unread) == 0 && in.footer.length == 0 {
		return in.scan(l)
	}
	*l, ok = in.Next()
	return ok
}

// Next returns the next line, and false at the end.
func (in *Reader) Next() (Line, bool) {
	if len(in.unread) > 0 {
		l := in.unread[0]
		in.unread = in.unread[1:]
		return l, true
	}
	var l Line
	if in.footer.length == 0 {
		ok := in.scan(&l)
		return l, ok
	}
	const perLine = 100 // So that blank lines, too, reach the limit.
	f := &in.footer
	for f.filled <= f.length && f.size <= MaxRecordBytes {
		if !in.scan(&l) {
			return l, false
		}
		f.held, f.size = append(f.held, l.Clone()), f.size+len(l.Raw)+perLine
		if !l.Blank() {
			f.filled++
		}
	}
	l = f.held[0]
	f.held, f.size = f.held[1:], f.size-len(l.Raw)-perLine
	if !l.Blank() {
		f.filled--
	}
	return l, true
}

// HandBack has Next return the lines again, which must be clones.
func (in *Reader) HandBack(again ...Line) { in.unread = slices.Concat(again, in.unread) }

// AtEnd reports whether only blank lines are left. It may skip some of those, and ends the life of the last line.
func (in *Reader) AtEnd() bool {
	if slices.ContainsFunc(in.unread, func(l Line) bool { return !l.Blank() }) {
		return false
	}
	for l, ok := in.Next(); ok; l, ok = in.Next() {
		if !l.Blank() {
			in.HandBack(l.Clone())
			return false
		}
	}
	return true
}

func (in *Reader) scan(l *Line) bool {
	if in.block.at == len(in.block.data) {
		if in.size > container.MaxBytes || !in.scanner.Scan() {
			return false
		}
		data := in.scanner.Bytes()
		in.block = block{data: data, lf: -1, cr: -1, isPlain: in.Charset.isPlain(data)}
		in.size += int64(len(data))
	}
	in.number++
	l.Number, l.Broken = in.number, nil
	if l.Raw, l.Ending = in.block.cut(in.KeepsCR); in.block.isPlain {
		l.Text, l.Garbled = l.Raw, false
	} else {
		in.Charset.Decode(l)
	}
	return true
}

// Err explains why Next stopped early.
func (in *Reader) Err() error {
	switch err := in.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return report.Refuse("line %d is longer than %s; write one record per line, and check the format", in.number+1, humanize.IBytes(MaxRecordBytes))
	case err != nil:
		return err
	case in.size > container.MaxBytes:
		return container.ErrTooMuchData
	}
	return in.Charset.Check()
}
