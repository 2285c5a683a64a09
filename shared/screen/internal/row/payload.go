package row

import (
	"bytes"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
	"github.com/freshet-data/freshet/shared/screen/internal/lines"
)

// This file decides what an error record keeps of its row.

// payloadOf returns a rejected record without the fields that ignore_fields names. It reports false
// if the source keeps no payloads, or if the record is too broken to tell where those fields are.
func (r *Row) payloadOf(d Decoder, record lines.Line) (lines.Line, bool) {
	if !r.Source.KeepsPayloads() || len(r.Source.IgnoreFields) == 0 {
		return record, r.Source.KeepsPayloads()
	}
	text, ok := d.WithoutIgnored(r, record.Text)
	if !ok || bytes.Equal(text, record.Text) {
		return record, ok
	}
	stored := lines.NewCharset(r.Source.Encoding)
	record.Text = text
	stored.Restore(&record)
	return record, true
}

// JSON is the Decoder of records that are JSON objects.
type JSON struct {
	// Garbled is the message for a record that is not text.
	Garbled string
}

// Decode implements Decoder.
func (d JSON) Decode(r *Row, record *lines.Line) {
	if record.Garbled {
		r.Fail(private.Plain(d.Garbled))
	} else {
		r.ReadObject(record.Text)
	}
}

// Header implements Decoder.
func (JSON) Header() string { return "" }

// WithoutIgnored implements Decoder.
func (JSON) WithoutIgnored(r *Row, record []byte) ([]byte, bool) {
	f := memberFilter{Cursor: jsonscan.Cursor{Data: record}, ignores: r.ignoresInFile}
	if f.Peek() != '{' {
		return nil, false
	}
	f.copyValue(r.Fields().AsInFiles(), nil)
	f.Finish()
	if !f.removed {
		return record, f.Err == nil
	}
	return f.out, f.Err == nil
}

// ignoresInFile takes a field's path in the file. Inside a RECORD that has `from`, ignore_fields goes by the column's path.
func (r *Row) ignoresInFile(path string) bool {
	ignored := r.Source.Ignores(path)
	r.root.walk(func(parent *record, c *Column) bool {
		for _, from := range c.FromPaths() {
			member, isInside := strings.CutPrefix(path, locate(parent.path, from.Dotted())+".")
			ignored = ignored || isInside && r.Source.Ignores(locate(c.path, member))
		}
		return true
	})
	return ignored
}

// memberFilter copies JSON without the members that are ignored.
type memberFilter struct {
	jsonscan.Cursor
	ignores func(path string) bool
	out     []byte
	removed bool
}

// copyValue copies the value at a path, given the fields that are declared inside it.
func (f *memberFilter) copyValue(declared schema.Schema, path []string) {
	switch f.Peek() {
	case '[':
		f.each('[', ']', func() { f.copyValue(declared, path) })
	case '{':
		f.each('{', '}', func() { f.member(declared, path, string(f.Key())) })
	default:
		f.out = append(f.out, f.Skip()...)
	}
}

func (f *memberFilter) each(opener, closer byte, copyOne func()) {
	f.out = append(f.out, opener)
	for more := f.Enter(closer); more; more = f.More(closer) {
		size := len(f.out)
		copyOne()
		if len(f.out) > size {
			f.out = append(f.out, ',')
		}
	}
	f.out = append(bytes.TrimSuffix(f.out, []byte{','}), closer)
}

func (f *memberFilter) member(declared schema.Schema, parent []string, name string) {
	field := schema.Field{Name: name}
	if i := slices.IndexFunc(declared, func(each schema.Field) bool { return schema.Loose(each.Name) == schema.Loose(name) }); i >= 0 {
		field = declared[i]
	} else if f.ignores(locate(parent, name)) {
		f.Skip()
		f.removed = true
		return
	}
	f.out = append(jsonscan.AppendString(f.out, []byte(name)), ':')
	f.copyValue(field.Fields, append(slices.Clip(parent), field.Name))
}
