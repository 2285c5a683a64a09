package row

import (
	"bytes"
	"io"

	"github.com/freshet-data/freshet/shared/screen/internal/lines"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// Fork writes the plain rows of some of a file's records, on another core. It leaves any record that has something to report
// to the Writer, so the error records and the summary are the same however many forks there are.
type Fork struct {
	own *Writer
	out bytes.Buffer
	// left lists those records, each with the rows before it.
	left []leftRecord
}

type leftRecord struct {
	record      *lines.Line
	rows, bytes int64
}

// Fork returns one for the part that is being read.
func (w *Writer) Fork() *Fork {
	r, _ := New(w.Row.File) // The writer's own row has read the same name.
	f := &Fork{}
	f.own = NewWriter(r, &f.out, io.Discard)
	f.own.linesBefore = w.linesBefore
	return f
}

// Row is the one that it fills.
func (f *Fork) Row() *Row { return f.own.Row }

// Write reads a record, which must stay as it is until the fork is joined.
func (f *Fork) Write(d Decoder, record *lines.Line) {
	w, r := f.own, f.own.Row
	r.Begin()
	d.Decode(r, record)
	if !r.hasNews && (!r.hasUndeclared || r.undeclared.types == nil) {
		if written, _ := w.WriteSound(record.Number); written { // A bytes.Buffer takes everything.
			return
		}
	}
	f.left = append(f.left, leftRecord{record, w.Summary.Rows, int64(f.out.Len() + w.rows.Buffered())})
}

// Join writes a fork's rows and the records that it has left, in order, and takes over what it has learned. The fork is then empty.
func (w *Writer) Join(f *Fork, d Decoder) error {
	fork := f.own
	_ = fork.rows.Flush()
	out := f.out.Bytes()
	var from leftRecord
	for _, to := range append(f.left, leftRecord{nil, fork.Summary.Rows, int64(len(out))}) {
		w.Summary.Rows += to.rows - from.rows
		_, err := w.rows.Write(out[from.bytes:to.bytes])
		if err == nil && to.record != nil {
			err = w.Write(d, to.record)
		}
		if err != nil {
			return err
		}
		from = to
	}
	w.Summary.Tombstones, w.lastLine = w.Summary.Tombstones+fork.Summary.Tombstones, max(w.lastLine, fork.lastLine)
	w.Summary.Expired, w.Summary.Misread.BadRows = w.Summary.Expired+fork.Summary.Expired, w.Summary.Misread.BadRows+fork.Summary.Misread.BadRows
	w.extent.takeOver(&fork.extent)
	fork.Row.uncount()
	w.Row.learnColumns(w.Row.root, fork.Row.root)
	fork.Summary, f.left = report.Summary{}, f.left[:0]
	f.out.Reset()
	return nil
}
