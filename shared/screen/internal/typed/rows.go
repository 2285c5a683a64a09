package typed

import (
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/freshet-data/freshet/shared/screen/internal/container"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
	"github.com/freshet-data/freshet/shared/screen/internal/row"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// rows writes the rows of one file. It reads only the fields that they need, and decides once how each is converted.
type rows struct {
	reader Reader
	writer *row.Writer
	refuse func(error) error

	// keys has `"name":` for each field of the file.
	keys [][]byte
	// flat are the fields that each fill a column from a vector, nested the others that are needed, and undeclared the rest.
	flat       []flatField
	nested     []int
	undeclared []*row.Undeclared
	vectors    []Vector

	// object has the nested fields of the current row, and members where each one's value is in it.
	object  []byte
	members map[int]span
	scratch []byte
	// number is that of the current row, and size counts the bytes of all.
	number, size int64
}

type flatField struct {
	index  int
	column *row.Column
	// convert may be nil.
	convert converter
	known   memo
}

func newRows(reader Reader, w *row.Writer, refuse func(error) error) *rows {
	r := &rows{reader: reader, writer: w, refuse: refuse, keys: keysOf(reader), members: map[int]span{}}
	names, kinds := reader.Columns().Names(), reader.Kinds()
	for i, binding := range w.Row.Bind(names) {
		switch {
		case binding.Undeclared != nil:
			r.undeclared = append(r.undeclared, binding.Undeclared)
		case binding.Column != nil && kinds[i] != Nested:
			r.flat = append(r.flat, flatField{index: i, column: binding.Column, convert: converterFor(kinds[i], binding.Column.Values.Verbatim)})
		default:
			r.nested = append(r.nested, i)
		}
	}
	r.vectors = make([]Vector, len(r.flat))
	return r
}

func keysOf(reader Reader) (keys [][]byte) {
	for _, name := range reader.Columns().Names() {
		keys = append(keys, append(jsonscan.AppendString(nil, []byte(name)), ':'))
	}
	return keys
}

func (r *rows) writeAll() error {
	fields := make([]int, len(r.flat))
	for i, field := range r.flat {
		fields[i] = field.index
	}
	return r.each(fields, r.write)
}

// each reads the flat fields batch by batch, and visits each row by its place in its batch.
func (r *rows) each(fields []int, visit func(at int) error) error {
	for {
		count, err := r.reader.Next(fields, r.vectors)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return r.refuse(err)
		}
		for i := range r.flat {
			r.flat[i].known.follow(&r.vectors[i], memoBytes/len(r.flat))
		}
		for at := range count {
			r.number++
			if err := visit(at); err != nil {
				return err
			}
		}
		if r.size > container.MaxBytes {
			return report.Refuse("its rows hold more than %s; split it into smaller files", humanize.IBytes(container.MaxBytes))
		}
	}
}

// write takes a row of the batch. One with a fault is read once more, as text, which its error record then has.
func (r *rows) write(at int) error {
	isText, err := r.fill(at)
	if r.size += int64(r.writer.Row.Len()); err != nil {
		return r.refuse(err)
	} else if isText {
		if written, err := r.writer.WriteSound(r.number); written {
			return err
		}
	}
	text, err := r.wholeRow(at)
	if err != nil {
		return r.refuse(err)
	}
	r.size += int64(len(text))
	return r.writer.Write(asJSON, lineOf(r.number, text))
}

// fill reports false if a text of the row is not valid UTF-8.
func (r *rows) fill(at int) (isText bool, err error) {
	out := r.writer.Row
	if out.Begin(); len(r.nested) > 0 {
		if err := r.readNested(at); err != nil || !utf8.Valid(r.object) {
			return false, err
		}
	}
	for i := range r.flat {
		field, place := &r.flat[i], r.vectors[i].Rows[at]
		if out.See(field.column); place < 0 {
			continue
		} else if known := field.known.at(place); known != nil {
			out.Put(field.column, known)
		} else if isText, err := r.convert(field, &r.vectors[i], at); !isText || err != nil {
			return false, err
		}
	}
	for _, field := range r.undeclared {
		out.Meet(field)
	}
	if len(r.nested) > 0 {
		out.ReadObject(r.object)
	} else {
		out.Close()
	}
	return true, nil
}

// convert gives a column a value that has not been met before.
func (r *rows) convert(field *flatField, vector *Vector, at int) (isText bool, err error) {
	out, place := r.writer.Row, vector.Rows[at]
	var canonical []byte
	if field.convert != nil {
		canonical = field.convert(r.scratch[:0], vector.Values.At(int(place)))
	}
	if canonical != nil {
		r.scratch = canonical
		out.Put(field.column, canonical)
	} else if r.scratch, err = r.reader.AppendJSON(r.scratch[:0], field.index, at); err != nil || !utf8.Valid(r.scratch) {
		return false, err
	} else {
		canonical = out.PutJSON(field.column, r.scratch)
	}
	field.known.remember(place, canonical)
	return true, CheckRowSize(out.Len())
}

func (r *rows) readNested(at int) (err error) {
	r.object = append(r.object[:0], '{')
	for _, field := range r.nested {
		r.object = append(r.object, r.keys[field]...)
		start := len(r.object)
		if r.object, err = r.reader.AppendJSON(r.object, field, at); err != nil {
			return err
		}
		r.members[field], r.object = span{uint32(start), uint32(len(r.object))}, append(r.object, ',')
	}
	r.object[len(r.object)-1] = '}'
	return nil
}

// wholeRow writes all fields of the row as JSON, also those that no column reads.
func (r *rows) wholeRow(at int) (text []byte, err error) {
	text = []byte{'{'}
	for field, key := range r.keys {
		text = append(text, key...)
		if member, isRead := r.members[field]; isRead {
			text = append(text, r.object[member.start:member.end]...)
		} else if text, err = r.reader.AppendJSON(text, field, at); err != nil {
			return nil, err
		}
		text = append(text, ',')
	}
	return append(bytes.TrimSuffix(text, []byte{','}), '}'), CheckRowSize(len(text))
}
