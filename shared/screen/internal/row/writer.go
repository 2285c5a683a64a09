package row

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/convert"
	"github.com/freshet-data/freshet/shared/screen/internal/excerpt"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
	"github.com/freshet-data/freshet/shared/screen/internal/lines"
	"github.com/freshet-data/freshet/shared/screen/internal/sieve"
	"github.com/freshet-data/freshet/shared/screen/reject"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// Decoder fills a Row from the records of one format.
type Decoder interface {
	// Decode reads a record into the row, which has begun.
	Decode(r *Row, record *lines.Line)
	// WithoutIgnored removes the values that ignore_fields names from a record. It reports false if it cannot find them.
	WithoutIgnored(r *Row, record []byte) ([]byte, bool)
	// Header is what an error record needs besides its payload to be read again, if anything.
	Header() string
}

// Writer writes a file's good rows in one canonical NDJSON format, and an error record for each of the others.
type Writer struct {
	Row *Row
	// Summary has the counts so far. Finish fills in the rest.
	Summary report.Summary

	rows   *bufio.Writer
	log    *reject.Log
	ending rowEnding
	extent extent
	expiry expiry
	sieve  *sieve.Sieve
	// member is set in a zip archive of several files. The members before it took linesBefore numbers.
	member                string
	linesBefore, lastLine int64
}

// NewWriter returns one for the rows that a Row builds.
func NewWriter(r *Row, rows, rejects io.Writer) *Writer {
	w := &Writer{Row: r, rows: bufio.NewWriterSize(rows, 64<<10), ending: rowEnding{key: copyKey(r.LeanName(schema.Field{Name: schema.LineColumn}))}, extent: newExtent(r), expiry: newExpiry(r)}
	w.log, w.sieve = reject.NewLog(rejects, r.Source, r.Object, &w.Summary), sieve.New(r.Erasures, r.Source, r.Fields(), r.Day)
	return w
}

// Misread notes why BigQuery's own reader cannot read the file, unless the oddity is empty.
func (w *Writer) Misread(why report.Oddity) { w.Summary.Misread.Note(why) }

// ReadPart has read write the rows of the file, or of one member of a zip archive, whose lines are numbered on from the last.
// Each must have the fields of the key and of order_by for itself.
func (w *Writer) ReadPart(member string, read func() error) error {
	w.member, w.linesBefore = member, w.lastLine
	before := w.Row.stamps
	if err := read(); err != nil {
		return err
	}
	return w.Row.checkIdentityWasSeen(before)
}

// Write reads a record, and writes it as good or bad.
func (w *Writer) Write(d Decoder, record *lines.Line) error {
	r := w.Row
	r.Begin()
	d.Decode(r, record)
	if written, err := w.WriteSound(record.Number); written {
		return err
	}
	if r.unreadable {
		w.Summary.Misread.BadRows++
	}
	number := w.number(record.Number)
	if w.erase(number, record.Text) {
		return nil
	}
	rejection := w.describe(number, d, record)
	if r.excuse == "" {
		return cmp.Or(w.log.Write(rejection), w.log.CheckShareSoFar())
	}
	if r.excuse == reject.IfDeleted {
		r.keepSoundColumns()
	}
	var err error
	r.out, err = reject.AppendDoubt(r.out, r.excuse, rejection)
	w.Summary.Doubts++
	return cmp.Or(err, w.write(number))
}

// WriteSound writes the row that has been filled, unless it has a fault or is erased. It takes the record's number in its part.
func (w *Writer) WriteSound(number int64) (written bool, err error) {
	if w.Row.isTombstone {
		w.number(number)
		w.Summary.Tombstones++
		return true, nil
	}
	switch w.Row.judge(); {
	case w.expiry.takes(w.Row):
		w.number(number)
		if w.Summary.Expired++; w.Row.unreadable {
			w.Summary.Misread.BadRows++
		}
		return true, nil
	case w.Row.IsFaulty(), w.hasErasedValues():
		return false, nil
	}
	return true, w.write(w.number(number))
}

// number returns a record's number in the whole file.
func (w *Writer) number(inPart int64) int64 {
	w.lastLine = max(w.lastLine, w.linesBefore+inPart)
	return w.linesBefore + inPart
}

func (w *Writer) write(number int64) error {
	r := w.Row
	w.extent.add(r)
	if w.sieve.FollowsMoves() {
		w.sieve.NoteKept(&w.Summary, r.valueAt)
	}
	r.out = convert.AppendShort(r.out, w.ending.of(number))
	w.Summary.Rows, r.isCounted = w.Summary.Rows+1, false
	_, err := w.rows.Write(r.out)
	return err
}

// describe returns the rejection of the row that has just been read.
func (w *Writer) describe(number int64, d Decoder, record *lines.Line) reject.Rejection {
	message := reject.Message{Index: w.Summary.Rows + w.Summary.Rejected}
	if inPart := cmp.Or(record.Origin, record.Number); w.member != "" {
		message.Within = fmt.Sprintf("line %d of %q", inPart, w.member)
	} else if inPart != number {
		message.Within = fmt.Sprintf("a change from line %d of the file", inPart)
	}
	rejection := w.log.Describe(number, message, w.Row.faults...)
	if kept, ok := w.Row.payloadOf(d, *record); ok {
		e := &rejection.Record
		e.PayloadString, e.PayloadBytes, e.Header = excerpt.Shorten(string(kept.Text), reject.MaxPayloadString), kept.Raw, d.Header()
	}
	return rejection
}

// WriteTyped writes a row that was taken out of a copy, given as JSON under the names of its columns.
func (w *Writer) WriteTyped(number int64, typed []byte) error {
	r, c := w.Row, jsonscan.Cursor{Data: typed}
	r.Begin()
	if c.Peek() == '{' {
		for more := c.Enter('}'); more; more = c.More('}') {
			name := string(c.Key())
			switch column, value := r.column(name), c.Skip(); {
			case c.Err != nil:
			case column != nil:
				r.See(column)
				r.Put(column, value)
			case name == schema.StatedColumn:
				r.isPartial = true
				r.putStated(value)
			}
		}
	}
	isTime := func(column *Column) bool {
		value := r.valueOf(column)
		return value == nil || convert.IsISODate(value[1:]) && (column.Type == schema.Date || len(value) > len(time.DateTime))
	}
	if !json.Valid(typed) || c.At == 0 || !isTime(w.extent.partition) || !isTime(w.extent.eventTime) {
		return report.Refuse("the error record of line %d has been edited; upload the file again", number)
	} else if w.erase(number, typed) {
		return nil
	}
	return w.write(number)
}

// Finish completes the summary, and takes the error that has ended the reading, if any. Without one it writes what is
// buffered, and judges the file as a whole.
func (w *Writer) Finish(failure error) (report.Summary, error) {
	r, s := w.Row, &w.Summary
	s.Unknown, s.Discovered, s.Padded = slices.Sorted(maps.Keys(r.undeclared.names)), r.undeclared.types.Fields(), r.padded
	if s.Rows > 0 {
		s.Absent, s.Fill = r.absentColumns(), r.fill(s.Rows)
		w.extent.describe(s, r.File)
	}
	if s.Misread.Columns = r.misreadColumns(); s.Tombstones > 0 {
		w.Misread(report.OddLines)
	} else if len(s.Misread.Columns) > report.KeptNames {
		w.Misread(report.ManyColumns)
	}
	if s.Misread.File != "" {
		s.Misread = report.Misreading{File: s.Misread.File}
	}
	if failure == nil {
		failure = errors.Join(w.rows.Flush(), w.log.Flush())
	}
	if failure == nil && s.Rows == 1 && !s.OfRecords {
		failure = r.checkHasFields()
	}
	return *s, cmp.Or(failure, r.checkUnitsAndCurrencies(), w.log.CheckShare())
}
