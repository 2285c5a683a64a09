package screen

import (
	"bytes"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/schema"
)

// This file decides what an error record keeps of its row.

// payloadOf returns a rejected record without the fields that ignore_fields names. It reports false
// if the source keeps no payloads, or if the record is too broken to tell where those fields are.
func (p *pass) payloadOf(source line) (line, bool) {
	if !p.Source.KeepsPayloads() || len(p.Source.IgnoreFields) == 0 {
		return source, p.Source.KeepsPayloads()
	}
	text, ok := formats[p.Source.Format].withoutIgnored(p, source.text)
	if !ok || bytes.Equal(text, source.text) {
		return source, ok
	}
	stored := newCharset(p.Source.Encoding)
	source.text = text
	stored.restore(&source)
	return source, true
}

func (typedFormat) withoutIgnored(p *pass, record []byte) ([]byte, bool) {
	return jsonFormat{}.withoutIgnored(p, record)
}

func (ndjsonFormat) withoutIgnored(p *pass, record []byte) ([]byte, bool) {
	return jsonFormat{}.withoutIgnored(p, record)
}

func (jsonFormat) withoutIgnored(p *pass, record []byte) ([]byte, bool) {
	f := memberFilter{cursor: cursor{data: record}, ignores: p.ignoresInFile}
	if f.peek() != '{' {
		return nil, false
	}
	f.value(p.columns.AsInFiles(), nil)
	f.finish()
	if !f.removed {
		return record, f.err == nil
	}
	return f.out, f.err == nil
}

// ignoresInFile takes a field's path in the file. Inside a RECORD that has `from`, ignore_fields goes by the column's path.
func (p *pass) ignoresInFile(path string) bool {
	ignored := p.Source.Ignores(path)
	p.root.walk(func(parent *record, c *column) bool {
		for _, from := range c.FromPaths() {
			member, isInside := strings.CutPrefix(path, locate(parent.path, from.Dotted())+".")
			ignored = ignored || isInside && p.Source.Ignores(locate(c.path, member))
		}
		return true
	})
	return ignored
}

// memberFilter copies JSON without the members that are ignored.
type memberFilter struct {
	cursor
	ignores func(path string) bool
	out     []byte
	removed bool
}

// value copies the value at a path, given the fields that are declared inside it.
func (f *memberFilter) value(declared schema.Schema, path []string) {
	switch f.peek() {
	case '[':
		f.each('[', ']', func() { f.value(declared, path) })
	case '{':
		f.each('{', '}', func() { f.member(declared, path, string(f.key())) })
	default:
		f.out = append(f.out, f.skip(nil)...)
	}
}

func (f *memberFilter) each(opener, closer byte, copyOne func()) {
	f.out = append(f.out, opener)
	for more := f.enter(closer); more; more = f.more(closer) {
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
		f.skip(nil)
		f.removed = true
		return
	}
	f.out = append(appendString(f.out, []byte(name)), ':')
	f.value(field.Fields, append(slices.Clip(parent), field.Name))
}

func (delimitedFormat) withoutIgnored(p *pass, record []byte) ([]byte, bool) {
	h := p.heading
	isIgnored := func(each heading) bool {
		return !each.taken && (p.Source.Ignores(each.name) || p.Source.Ignores(each.written))
	}
	if !slices.ContainsFunc(h.headings, isIgnored) {
		return record, true
	}
	s := newSplitter(newLines(bytes.NewReader(record), ""), p.Source.Reading, h.delimiter)
	s.input.keepsCR = s.escapes
	first, _ := s.input.next()
	if _, err := s.split(first); err != nil || len(s.cells) != len(h.headings) {
		return nil, false
	}
	cells := make([][]byte, len(s.cells))
	for i, c := range s.cells {
		if !isIgnored(h.headings[i]) {
			cells[i] = s.write(c)
		}
	}
	return bytes.Join(cells, s.delimiter), true
}
