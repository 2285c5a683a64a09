package row

import (
	"bytes"
	"slices"

	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/convert"
	"github.com/freshet-data/freshet/shared/screen/internal/excerpt"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file turns a JSON object into a row, and is how every format fills nested columns.

// ReadObject reads a record that is a JSON object, or the bare null that change feeds write after a delete.
func (r *Row) ReadObject(text []byte) {
	c := jsonscan.Cursor{Data: text}
	switch {
	case c.Peek() == '{':
		r.members(&c, r.root)
		if c.Finish(); c.Err != nil {
			r.faults = r.faults[:0]
			r.Fail(private.Sprintf("the record is not valid JSON: %v; write each as one complete object, and set format: json unless each has a line of its own", c.Err))
		} else {
			r.checkTruncate(text)
		}
	case string(bytes.TrimSpace(text)) == "null":
		r.isTombstone = true
	default:
		r.Fail(private.Plain("the record is not a JSON object; write each as an object, or check format"))
	}
}

// PutJSON gives a top-level column that has been seen one JSON value. It returns what the copy has for that, which is nil for NULL or a fault.
func (r *Row) PutJSON(field *Column, text []byte) []byte {
	c := jsonscan.Cursor{Data: text}
	if r.nullFor(&c, field) {
		return nil
	}
	r.open(field, r.stamp)
	r.jsonValue(&c, field)
	if r.out = append(r.out, ','); r.IsFaulty() {
		return nil
	}
	return r.out[field.at : len(r.out)-1]
}

// looseMember is a field that fills a column only if no other has that column's very name.
type looseMember struct {
	name  []byte
	field *Column
	from  jsonscan.Cursor
}

// see is See at any depth.
func (r *Row) see(c *Column, stamp uint64) {
	if c.seen = stamp; len(c.path) == 1 {
		r.known++
	}
}

// members reads an object's fields into the row.
func (r *Row) members(c *jsonscan.Cursor, of *record) {
	stamp, i := r.stamp, -1
	if of.opened = true; of != r.root {
		r.stamps++
		stamp = r.stamps
	}
	if of.paths != nil {
		ahead := *c
		of.paths.capture(&ahead, stamp)
	}
	var loose []looseMember
	more := c.Enter('}')
	if more {
		if count := r.verbatimMembers(c, of, stamp); count > 0 {
			i, more = count-1, c.More('}')
		}
	}
	for ; more; more = c.More('}') {
		// Producers nearly always write fields in the declared order, which saves the look-up.
		i++
		if c.Peek() != '"' || i == len(of.named) || !bytes.HasPrefix(c.Data[c.At:], of.named[i].keyInFile) {
			name := c.Key()
			i = of.find(name)
			if i < 0 {
				if field := of.findLoosely(name); field != nil {
					loose = append(loose, looseMember{bytes.Clone(name), field, *c})
					c.Skip()
				} else {
					r.unknownMember(c, of.path, name)
				}
				continue
			}
		} else {
			c.At += len(of.named[i].keyInFile)
		}
		r.member(c, of.named[i], stamp)
	}
	if c.Err == nil && (loose != nil || of.mapped != nil) {
		r.looseMembers(loose, of, stamp)
		r.mappedMembers(of, stamp)
		if of == r.root {
			r.checkOtherItems()
		}
	}
	if of == r.root {
		r.Close()
	} else {
		r.checkRequired(of, stamp)
	}
}

func (r *Row) member(c *jsonscan.Cursor, field *Column, stamp uint64) {
	if field.seen == stamp {
		r.fail(field.path, "the record has this field twice (letter case does not count); write it once, or give each its own column with from")
	}
	r.see(field, stamp)
	switch first := c.Peek(); {
	case field.single && (jsonscan.IsDigit(first) || first == '"' && !r.Rules.HasNullMarkers() && len(field.NullMarkers) == 0): // Nearly every value.
		r.open(field, stamp)
		r.scalar(field, c.Scalar())
	case r.nullFor(c, field):
		return
	default:
		r.open(field, stamp)
		r.jsonValue(c, field)
	}
	r.out = append(r.out, ',')
}

func (r *Row) looseMembers(loose []looseMember, of *record, stamp uint64) {
	var needed []looseMember
	for _, m := range loose {
		if m.field.seen == stamp {
			r.unknownMember(&m.from, of.path, m.name)
		} else {
			needed = append(needed, m)
		}
	}
	for _, m := range needed {
		m.field.Values.Misread(report.OtherName)
		r.member(&m.from, m.field, stamp)
	}
}

// unknownMember passes over a field that has no column of its name.
func (r *Row) unknownMember(c *jsonscan.Cursor, parent []string, name []byte) {
	switch use := r.useOf(parent, name); {
	case c.Err != nil:
	case use == partlyTaken && c.Peek() == '{':
		inside := append(slices.Clip(parent), string(name))
		for more := c.Enter('}'); more; more = c.More('}') {
			r.unknownMember(c, inside, c.Key())
		}
	case use != unused:
		c.Skip()
	case len(parent) > 0 || !r.IsDay(name):
		field := r.undeclaredAt(parent, string(name))
		r.Meet(&field).Read(c)
	case !r.jsonNull(c):
		r.CheckDay(bytes.Trim(c.Skip(), `"`))
	}
}

// jsonNull steps over a null, or a string that null_markers lists.
func (r *Row) jsonNull(c *jsonscan.Cursor) bool {
	if !r.Rules.HasNullMarkers() || c.Peek() != '"' {
		return c.Null()
	}
	start := c.At
	if v := c.Text(); c.Err != nil || r.Rules.IsNullMarker(v.Text) {
		return true
	}
	c.At = start
	return false
}

// nullFor is jsonNull for the value of a column.
func (r *Row) nullFor(c *jsonscan.Cursor, field *Column) bool {
	quoted := c.Peek() == '"'
	if ahead := *c; quoted && len(field.NullMarkers) > 0 && field.Values.IsOwnNull(ahead.Text().Text) {
		c.Skip()
		return true
	}
	isNull := r.jsonNull(c)
	if isNull && quoted {
		field.Values.Misread(report.Cleaned)
	}
	return isNull
}

func (r *Row) jsonValue(c *jsonscan.Cursor, field *Column) {
	if field.Mode != schema.Repeated {
		r.jsonItem(c, field)
		return
	}
	if c.Peek() != '[' {
		r.fail(field.path, "%s is not an array, and the field is REPEATED; write [...], or change the mode", excerpt.Value(c.Skip()))
		return
	}
	r.out = append(r.out, '[')
	for more := c.Enter(']'); more; more = c.More(']') {
		if len(r.out) > MaxBytes { // The row is rejected, so the rest need not be kept.
			c.Skip()
			continue
		}
		if r.jsonNull(c) {
			r.fail(field.path, "the array holds a null, which BigQuery cannot store; leave it out, or declare the field JSON")
			continue
		}
		r.jsonItem(c, field)
		r.out = append(r.out, ',')
	}
	r.closeWith(']')
}

func (r *Row) jsonItem(c *jsonscan.Cursor, field *Column) {
	first := c.Peek()
	switch {
	case field.Type == schema.Record && first == '{':
		r.out = append(r.out, '{')
		r.members(c, field.members)
		r.closeWith('}')
	case field.Type == schema.JSON, first == '{' && (field.Type == schema.Range || field.Type == schema.Geography):
		r.scalar(field, convert.Value{Text: c.Skip()})
	case field.Type == schema.Record:
		r.fail(field.path, "%s is not an object, and the field is a RECORD; write {...}, or declare it JSON", excerpt.Value(c.Skip()))
	case first == '{' || first == '[':
		r.fail(field.path, "%s is not a single %s; declare the field as a RECORD, REPEATED or JSON", excerpt.Value(c.Skip()), field.Type)
	default:
		r.scalar(field, c.Scalar())
	}
}

func (r *Row) closeWith(closer byte) {
	r.out = append(bytes.TrimSuffix(r.out, []byte{','}), closer)
}
