package screen

import (
	"bytes"
	"slices"

	"github.com/freshet-data/freshet/shared/schema"
)

// This file turns a JSON object into a row, for every format but CSV and TSV.

func (p *pass) jsonRow(l line) error {
	p.begin()
	c := cursor{data: l.text}
	switch {
	case l.garbled:
		p.fail(nil, "%s", p.garbledMessage())
	case c.peek() == '{':
		p.members(&c, p.root)
		c.finish()
		if c.err != nil {
			p.row.faults = p.row.faults[:0]
			p.fail(nil, "the record is not valid JSON: %v; write each as one complete object, and set format: json unless each has a line of its own", c.err)
		}
	case string(bytes.TrimSpace(l.text)) == "null":
		p.tombstone(l)
		return nil
	default:
		p.fail(nil, "the record is not a JSON object; write each as an object, or check format")
	}
	return p.end(l)
}

// looseMember is a field that fills a column only if no other has that column's very name.
type looseMember struct {
	name   []byte
	column *column
	value  cursor
}

// members reads an object's fields into the row.
func (p *pass) members(c *cursor, r *record) {
	p.stamp++
	r.opened = true
	stamp, i := p.stamp, -1
	if r.paths != nil {
		ahead := *c
		r.paths.capture(&ahead, stamp)
	}
	var loose []looseMember
	more := c.enter('}')
	if more {
		if count := p.verbatimMembers(c, r, stamp); count > 0 {
			i, more = count-1, c.more('}')
		}
	}
	for ; more; more = c.more('}') {
		// Producers nearly always write fields in the declared order, which saves the look-up.
		i++
		if c.peek() != '"' || i == len(r.named) || !bytes.HasPrefix(c.data[c.at:], r.named[i].keyInFile) {
			name := c.key()
			i = r.find(name)
			if i < 0 {
				if field := r.findLoosely(name); field != nil {
					loose = append(loose, looseMember{bytes.Clone(name), field, *c})
					c.skip(nil)
				} else {
					p.unknownMember(c, r.path, name)
				}
				continue
			}
		} else {
			c.at += len(r.named[i].keyInFile)
		}
		p.member(c, r.named[i], stamp)
	}
	if c.err == nil && (loose != nil || r.mapped != nil) {
		p.looseMembers(loose, r, stamp)
		p.mappedMembers(r, stamp)
	}
	if r == p.root {
		p.closeRow(stamp)
	} else {
		p.checkRequired(r, stamp)
	}
}

func (p *pass) member(c *cursor, field *column, stamp uint64) {
	if field.seen == stamp {
		p.fail(field.path, "the record has this field twice (letter case does not count); write it once, or give each its own column with from")
	}
	p.see(field, stamp)
	switch first := c.peek(); {
	case field.single && (isDigit(first) || first == '"' && len(p.values.nullMarkers) == 0): // Nearly every value.
		p.open(field, stamp)
		p.scalar(field, c.scalar())
	case p.nullFor(c, field):
		return
	default:
		p.open(field, stamp)
		p.jsonValue(c, field)
	}
	p.row.out = append(p.row.out, ',')
}

func (p *pass) looseMembers(loose []looseMember, r *record, stamp uint64) {
	var needed []looseMember
	for _, m := range loose {
		if m.column.seen == stamp {
			p.unknownMember(&m.value, r.path, m.name)
		} else {
			needed = append(needed, m)
		}
	}
	for _, m := range needed {
		m.column.misread(OtherName)
		p.member(&m.value, m.column, stamp)
	}
}

// unknownMember passes over a field that has no column of its name.
func (p *pass) unknownMember(c *cursor, parent []string, name []byte) {
	switch use := p.useOf(parent, name); {
	case c.err != nil:
	case use == partlyTaken && c.peek() == '{':
		inside := append(slices.Clip(parent), string(name))
		for more := c.enter('}'); more; more = c.more('}') {
			p.unknownMember(c, inside, c.key())
		}
	case use != unused:
		c.skip(nil)
	case !p.isDay(parent, name):
		c.skip(p.undeclared(parent, name))
	case !p.jsonNull(c):
		p.checkDay(bytes.Trim(c.skip(nil), `"`))
	}
}

// jsonNull steps over a null, or a string that null_markers lists.
func (p *pass) jsonNull(c *cursor) bool {
	if len(p.values.nullMarkers) == 0 || c.peek() != '"' {
		return c.null()
	}
	start := c.at
	if v := c.text(); c.err != nil || p.values.isNullMarker(v.text) {
		return true
	}
	c.at = start
	return false
}

// nullFor is jsonNull for the value of a column.
func (p *pass) nullFor(c *cursor, field *column) bool {
	quoted := c.peek() == '"'
	isNull := p.jsonNull(c)
	if isNull && quoted {
		field.misread(Cleaned)
	}
	return isNull
}

func (p *pass) jsonValue(c *cursor, field *column) {
	if field.Mode != schema.Repeated {
		p.jsonItem(c, field)
		return
	}
	if c.peek() != '[' {
		p.fail(field.path, "%s is not an array, and the field is REPEATED; write [...], or change the mode", show(c.skip(nil)))
		return
	}
	p.row.out = append(p.row.out, '[')
	for more := c.enter(']'); more; more = c.more(']') {
		if len(p.row.out) > maxCopiedRowBytes { // The row is rejected, so the rest need not be kept.
			c.skip(nil)
			continue
		}
		if p.jsonNull(c) {
			p.fail(field.path, "the array holds a null, which BigQuery cannot store; leave it out, or declare the field JSON")
			continue
		}
		p.jsonItem(c, field)
		p.row.out = append(p.row.out, ',')
	}
	p.closeWith(']')
}

func (p *pass) jsonItem(c *cursor, field *column) {
	first := c.peek()
	switch {
	case field.Type == schema.Record && first == '{':
		p.row.out = append(p.row.out, '{')
		p.members(c, field.members)
		p.closeWith('}')
	case field.Type == schema.JSON, first == '{' && (field.Type == schema.Range || field.Type == schema.Geography):
		p.scalar(field, value{text: c.skip(nil)})
	case field.Type == schema.Record:
		p.fail(field.path, "%s is not an object, and the field is a RECORD; write {...}, or declare it JSON", show(c.skip(nil)))
	case first == '{' || first == '[':
		p.fail(field.path, "%s is not a single %s; declare the field as a RECORD, REPEATED or JSON", show(c.skip(nil)), field.Type)
	default:
		p.scalar(field, c.scalar())
	}
}

func (p *pass) closeWith(closer byte) {
	p.row.out = append(bytes.TrimSuffix(p.row.out, []byte{','}), closer)
}
