package screen

import (
	"bytes"
	"errors"
	"regexp"

	"github.com/freshet-data/freshet/shared/schema"
)

var (
	startsArray     = regexp.MustCompile(`^\s*\[\s*(\{|\]\s*$|$)`)
	continuesObject = regexp.MustCompile(`^\s*["}]`)
)

type ndjsonFormat struct{}

func (ndjsonFormat) reread(p *pass, payload Payload) error {
	stored, _ := payloadLines(payload, p.Source.Encoding).next()
	return p.jsonRow(stored)
}

func (ndjsonFormat) read(p *pass, content Content) error {
	input, err := openLines(content, p.Object.Name, p.Source.Encoding)
	if err != nil {
		return err
	}
	firstIsOpen := false
	for l, ok := input.next(); ok && !p.enough(); l, ok = input.next() {
		if l.blank() {
			continue
		}
		seen := p.summary.Rows + p.summary.Rejected
		switch {
		case seen == 0 && startsArray.Match(l.text):
			return refuse("it is a JSON array, and format: ndjson needs one object per line; convert it with jq -c '.[]'")
		case seen == 0 && bytes.IndexByte(l.text[:min(2, len(l.text))], 0) >= 0:
			return refuse("%s", p.garbledMessage())
		case seen == 0:
			probe := cursor{data: l.text}
			probe.skip(nil)
			firstIsOpen = errors.Is(probe.err, errCutShort)
		case seen == 1 && firstIsOpen && continuesObject.Match(l.text):
			return refuse("it is pretty-printed JSON, and format: ndjson needs one object per line; convert it with jq -c .")
		}
		if err := p.jsonRow(l); err != nil {
			return err
		}
	}
	return input.err()
}

func (p *pass) jsonRow(l line) error {
	p.begin()
	c := cursor{data: l.text}
	switch {
	case l.garbled:
		p.fail(nil, "%s", p.garbledMessage())
	case c.peek() != '{':
		p.fail(nil, "the line is not a JSON object; write one object per line, or set format")
	default:
		p.members(&c, p.root)
		c.finish()
		if c.err != nil {
			p.row.faults = p.row.faults[:0]
			p.fail(nil, "the line is not valid JSON: %v; write one complete object per line", c.err)
		}
	}
	return p.end(l)
}

// members reads an object's fields into the row.
func (p *pass) members(c *cursor, r *record) {
	p.stamp++
	r.opened = true
	stamp, i := p.stamp, -1
	for more := c.enter('}'); more; more = c.more('}') {
		// Producers nearly always write fields in the declared order, which saves the look-up.
		i++
		if c.peek() != '"' || i == len(r.columns) || !bytes.HasPrefix(c.data[c.at:], r.columns[i].key) {
			name := c.key()
			i = r.find(name)
			if i < 0 {
				p.unknownMember(c, r, name)
				continue
			}
		} else {
			c.at += len(r.columns[i].key)
		}
		field := r.columns[i]
		if field.seen == stamp {
			p.fail(field.path, "the record has this field twice (letter case does not count); write it once")
		}
		field.seen = stamp
		if r == p.root {
			p.row.known++
		}
		switch first := c.peek(); {
		case field.single && (isDigit(first) || first == '"' && len(p.values.nullMarkers) == 0): // Nearly every value.
			p.open(field, stamp)
			p.scalar(field, c.scalar())
		case p.jsonNull(c):
			continue
		default:
			p.open(field, stamp)
			p.jsonValue(c, field)
		}
		p.row.out = append(p.row.out, ',')
	}
	p.checkRequired(r, stamp)
}

func (p *pass) unknownMember(c *cursor, r *record, name []byte) {
	switch {
	case c.err != nil:
	case !p.isDay(r, name):
		c.skip(p.undeclared(r, name))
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

func (p *pass) jsonValue(c *cursor, field *column) {
	if field.Mode != schema.Repeated {
		p.jsonItem(c, field)
		return
	}
	if c.peek() != '[' {
		p.fail(field.path, "%s is not an array, and the field is REPEATED; write [...], or change the mode", excerpt(c.skip(nil)))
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
		p.fail(field.path, "%s is not an object, and the field is a RECORD; write {...}, or declare it JSON", excerpt(c.skip(nil)))
	case first == '{' || first == '[':
		p.fail(field.path, "%s is not a single %s; declare the field as a RECORD, REPEATED or JSON", excerpt(c.skip(nil)), field.Type)
	default:
		p.scalar(field, c.scalar())
	}
}

func (p *pass) closeWith(closer byte) {
	p.row.out = append(bytes.TrimSuffix(p.row.out, []byte{','}), closer)
}
