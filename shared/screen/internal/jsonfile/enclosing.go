package jsonfile

import (
	"bytes"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
	"github.com/freshet-data/freshet/shared/screen/internal/lines"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file lets `from` reach the object around the records. What it names there is written into each record,
// so that an error record can be read again without its file.

// outline is a field of that object on the way to what `from` names. Without members, its whole value is wanted.
type outline struct {
	name    string
	members []*outline
	text    []byte
}

// outlineOf follows each path as far as it leads through objects.
func outlineOf(paths []schema.FieldPath) *outline {
	root := new(outline)
	for _, path := range paths {
		root.add(path)
	}
	return root
}

func (o *outline) add(path schema.FieldPath) {
	member := o.member(path[0].Name)
	isWhole := member != nil && member.members == nil
	if member == nil {
		member = &outline{name: path[0].Name}
		o.members = append(o.members, member)
	}
	if isWhole || len(path) == 1 || path[1].Index >= 0 {
		member.members = nil
	} else {
		member.add(path[1:])
	}
}

// member returns nil for a field that is not wanted, as are all those of nil.
func (o *outline) member(name string) *outline {
	if o == nil {
		return nil
	}
	if i := slices.IndexFunc(o.members, func(m *outline) bool { return m.name == name }); i >= 0 {
		return o.members[i]
	}
	return nil
}

// json is what has been read of it, or nil.
func (o *outline) json() []byte {
	if o.text != nil {
		return o.text
	}
	if members := joinMembers(o.members); members != nil {
		return slices.Concat([]byte("{"), members, []byte("}"))
	}
	return nil
}

func joinMembers(members []*outline) []byte {
	var out []byte
	for _, m := range members {
		if value := m.json(); value != nil {
			out = append(append(append(jsonscan.AppendString(out, []byte(m.name)), ':'), value...), ',')
		}
	}
	return bytes.TrimSuffix(out, []byte{','})
}

// enclosure is one value of a file, with records inside. They wait for its end, since a wanted field may follow them.
type enclosure struct {
	// wanted loses each field that a record has itself.
	wanted *outline
	// pass takes the records on.
	pass         func(line int64, record []byte) error
	waiting      []lines.Line
	waitingBytes int
	// isStreaming says that too many have waited. Each then gets what was known at that point, which is given.
	isStreaming bool
	given       []byte
}

// waitingOverhead is about what a waiting record takes besides its text.
const waitingOverhead = 100

func (e *enclosure) take(line int64, record []byte) error {
	if len(e.wanted.members) > 0 {
		e.leaveTo(record)
	}
	if e.isStreaming {
		return e.pass(line, e.complete(record))
	}
	e.waiting = append(e.waiting, lines.Line{Number: line, Text: bytes.Clone(record)})
	if e.waitingBytes += len(record) + waitingOverhead; len(e.wanted.members) > 0 && e.waitingBytes <= lines.MaxRecordBytes {
		return nil
	}
	return e.release()
}

// leaveTo stops wanting the record's own fields, so that another record which leaves out a NULL does not get a stranger's value.
func (e *enclosure) leaveTo(record []byte) {
	c, before := jsonscan.Cursor{Data: record}, len(e.wanted.members)
	if c.Peek() != '{' {
		return
	}
	for more := c.Enter('}'); more; more = c.More('}') {
		name := c.Key()
		e.wanted.members = slices.DeleteFunc(e.wanted.members, func(m *outline) bool { return m.name == string(name) })
		c.Skip()
	}
	if e.isStreaming && len(e.wanted.members) < before {
		e.given = joinMembers(e.wanted.members)
	}
}

func (e *enclosure) release() error {
	e.isStreaming, e.given = true, joinMembers(e.wanted.members)
	for _, record := range e.waiting {
		if err := e.pass(record.Number, e.complete(record.Text)); err != nil {
			return err
		}
	}
	e.waiting = nil
	return nil
}

// complete leaves alone what is no object with a field, which is then judged as it was written.
func (e *enclosure) complete(record []byte) []byte {
	c := jsonscan.Cursor{Data: record}
	if e.given == nil || c.Peek() != '{' || !c.Enter('}') {
		return record
	}
	return slices.Concat(record[:len(record)-1], []byte{','}, e.given, record[len(record)-1:])
}

// end takes the line on which the value began.
func (e *enclosure) end(line int64) error {
	if !e.isStreaming {
		return e.release()
	}
	if !bytes.Equal(e.given, joinMembers(e.wanted.members)) {
		return report.Refuse("the value on line %d has a field that from names after more than %s of records; have the producer write it before them, or write smaller batches",
			line, humanize.IBytes(lines.MaxRecordBytes))
	}
	return nil
}
