package screen

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
)

// row is the row being read.
type row struct {
	out    []byte
	faults []fault
	// faultyFields names the top-level fields of all faults, also those past maxFaults.
	faultyFields []string
	// serial counts the rows of the pass. While isOpen, the last has not been written.
	serial int64
	isOpen bool
	rowNotes
}

type rowNotes struct {
	// known and unknown count the top-level fields that are declared, and that are not.
	known, unknown int
	// undeclared says that it has such a field at any depth. hasNews says that the summary names something of it.
	undeclared, hasNews bool
	// partitionAt and eventAt are where those columns' values start in out, or zero.
	partitionAt, eventAt int
	// stamp is that of its top-level record, once that has been read.
	stamp uint64
	// excuse is the one that all its faults have, if there is one.
	excuse Excuse
	// unreadable says that BigQuery's own reader could fail on it too.
	unreadable bool
}

const maxFaults = 10

func (p *pass) begin() {
	r := &p.row
	p.uncount()
	r.serial, r.isOpen = r.serial+1, true
	r.out, r.faults, r.faultyFields, r.rowNotes = append(r.out[:0], '{'), r.faults[:0], r.faultyFields[:0], rowNotes{}
}

// fail notes a fault in the field at a path, or with a nil path in the whole record.
func (p *pass) fail(path []string, format string, args ...any) {
	var f fault
	if len(p.row.faults) < maxFaults {
		f.Location, f.Message = strings.Join(path, "."), private.Sprintf(format, args...)
	}
	if len(path) > 0 {
		f.excuse = p.excuseAt(path[0])
		if !slices.Contains(p.row.faultyFields, path[0]) {
			p.row.faultyFields = append(p.row.faultyFields, path[0])
		}
	}
	p.addFault(f)
}

func (p *pass) addFault(f fault) {
	p.row.unreadable = p.row.unreadable || !f.readable
	if len(p.row.faults) == 0 {
		p.row.excuse = f.excuse
	} else if f.excuse != p.row.excuse {
		p.row.excuse = ""
	}
	if len(p.row.faults) < maxFaults {
		p.row.faults = append(p.row.faults, f)
	}
}

// see notes that the record names the field, with or without a value.
func (p *pass) see(c *column, stamp uint64) {
	c.seen = stamp
	if len(c.path) == 1 {
		p.row.known++
	}
}

// open starts a field's value. Each field ends in a comma; whoever closes the record drops the last.
func (p *pass) open(c *column, stamp uint64) {
	p.row.out = appendShort(p.row.out, c.key)
	p.place(c, stamp, len(p.row.out))
}

// place notes where in the row a field's value starts.
func (p *pass) place(c *column, stamp uint64, at int) {
	c.filled, c.at = stamp, at
	if c.countedIn != p.row.serial {
		c.filledRows, c.countedIn = c.filledRows+1, p.row.serial
	}
	if c.partitions {
		p.row.partitionAt = at + 1
	}
	if c.timesEvents {
		p.row.eventAt = at + 1
	}
}

func (p *pass) scalar(c *column, v value) {
	if n := len(v.text); n > 0 && (v.text[0] == ' ' || v.text[n-1] == ' ') && c.Type == schema.String && p.Source.Trim == nil && p.summary.Padded == "" &&
		!slices.Contains(p.identity.notPadded, c) {
		p.summary.Padded, p.row.hasNews = strings.Join(c.path, "."), true
	}
	out, err := p.values.convert(p.row.out, c, v)
	if err != nil {
		p.fail(c.path, "%s %v", show(v.text), err)
		return
	}
	p.noteValue(c, v.text, out[len(p.row.out):])
	p.row.out = out
}

func (p *pass) checkRequired(r *record, stamp uint64) {
	for _, c := range r.required {
		if c.filled != stamp {
			p.fail(c.path, "the field is REQUIRED and has no value; supply one, or make it NULLABLE")
		}
	}
}

// isDay reports whether a field of the record clashes with the day in the file's name.
func (p *pass) isDay(parent []string, name []byte) bool {
	return len(parent) == 0 && p.Source.Dated() && bytes.EqualFold(name, []byte(schema.DayColumn)) && !p.Source.Ignores(schema.DayColumn)
}

// checkDay lets a record repeat its folder's date, and nothing else, as dt.
func (p *pass) checkDay(text []byte) {
	if m, ok := parseTime(bytes.TrimSpace(text), p.values.dateLayout); !ok || m.Date != p.Day {
		p.fail([]string{schema.DayColumn}, "%s is not the day of its folder, dt=%s; upload the file under its own date, or declare {name: record_dt, type: DATE, from: dt}", show(text), p.Day)
	}
}

// undeclared applies the unknown_fields policy. It returns where to gather the field's type, if anywhere.
func (p *pass) undeclared(parent []string, name []byte) *inferredType {
	if len(parent) == 0 {
		p.row.unknown++
	}
	location := locate(parent, shorten(string(name), 300))
	if len(p.Source.IgnoreFields) > 0 && p.Source.Ignores(location) {
		return nil
	}
	if p.Source.UnknownFields == config.Reject {
		p.addFault(fault{Location: location, Message: private.Plain(noSuchField), excuse: p.excuseAt(location), readable: true,
			DebugInfo: "declare it in columns, list it in ignore_fields, or set unknown_fields to ignore or add"})
		return nil
	}
	p.row.undeclared = true
	if _, named := p.unknown[location]; !named && len(p.unknown) < keptNames {
		location = locate(parent, withoutValue(shorten(string(name), 300)))
		if _, named = p.unknown[location]; !named {
			p.unknown[location], p.row.hasNews = struct{}{}, true
		}
	}
	found := p.discovered
	for _, outer := range parent {
		found = found.member(outer).seeRecord()
	}
	return found.member(string(name))
}

// valueDigits is how many digits make a name look like an id, a date or a phone number.
const valueDigits = 6

// withoutValue cuts a field's name short where it looks like data, as in an object that is keyed by email address.
// The name goes to logs and alerts. What is left is a pattern that ignore_fields takes.
func withoutValue(name string) string {
	digits := 0
	for _, c := range []byte(name) {
		if isDigit(c) {
			digits++
		}
	}
	switch {
	case strings.IndexByte(name, '@') > 0:
		return "*"
	case digits >= valueDigits:
		return name[:strings.IndexAny(name, "0123456789")] + "*"
	}
	return name
}

// number gives a record its number in the whole file.
func (p *pass) number(source *line) {
	source.number += p.linesBefore
	p.lastLine = max(p.lastLine, source.number)
}

// tombstone counts a record that is a bare null, which change feeds write after a delete.
func (p *pass) tombstone(source line) {
	p.number(&source)
	p.summary.Tombstones++
}

// end writes the row as good or bad.
func (p *pass) end(source line) error {
	p.number(&source)
	if p.row.known == 0 && p.row.unknown > 0 && len(p.row.faults) == 0 && p.sample == nil {
		p.fail(nil, "the record has none of the declared columns; declare its fields, reach nested ones with from or records, or check that the file belongs to this source")
	}
	if len(p.row.faults) == 0 || p.row.excuse != "" {
		p.checkIdentity()
	}
	if len(p.row.out) > maxCopiedRowBytes {
		p.fail(nil, "the row takes more than %s once its values are written in full; write smaller rows", humanize.IBytes(maxCopiedRowBytes))
	}
	if p.row.unreadable {
		p.unreadableRows++
	}
	switch {
	case p.handsBack():
		return errHandedBack
	case p.row.excuse != "":
		if err := p.doubt(source); err != nil {
			return err
		}
	case len(p.row.faults) > 0:
		return p.reject(source)
	}
	out := p.row.out
	if at := p.row.partitionAt; at > 0 {
		if day := [10]byte(out[at:]); day != p.lastDay {
			p.lastDay, p.days[day] = day, struct{}{}
		}
	} else if p.readsPartition {
		p.summary.Partitions.Null = true
	}
	if at := p.row.eventAt; at > 0 {
		// Canonical times sort as text, down to the second.
		p.eventTimes.add(out[at : at+min(len(time.DateTime), bytes.IndexByte(out[at:], '"'))])
	}
	p.row.out = append(strconv.AppendInt(appendShort(out, p.suffix), source.number, 10), '}', '\n')
	p.summary.Rows, p.row.isOpen = p.summary.Rows+1, false
	_, err := p.rows.Write(p.row.out)
	return err
}

// provenance formats the fields that every row of the file shares, and the key of its line number.
func provenance(j Job) []byte {
	if j.Lean {
		return j.leanKey(schema.Field{Name: schema.LineColumn})
	}
	var out []byte
	if j.Source.Dated() {
		out = fmt.Appendf(out, `"%s":"%s",`, schema.DayColumn, j.Day)
	}
	out = appendString(fmt.Appendf(out, `"%s":`, schema.FileColumn), []byte(j.Object.Name))
	out = appendInt(fmt.Appendf(out, `,"%s":`, schema.GenerationColumn), j.Object.Generation)
	out = appendTimestamp(fmt.Appendf(out, `,"%s":`, schema.UploadedColumn), j.Object.Uploaded)
	return fmt.Appendf(out, `,"%s":`, schema.LineColumn)
}

func (j Job) leanKey(f schema.Field) []byte {
	return []byte(`"` + j.Source.Columns.Fields.LeanName(f) + `":`)
}

// show quotes a value for a message. Outside the error table, the message says only "the value".
func show(text []byte) private.Text { return private.Withhold(excerpt(text), "the value") }

func showLine(l line) private.Text {
	place := fmt.Sprint("line ", l.number)
	return private.Withhold(place+", "+excerpt(l.text)+",", place)
}

func excerpt(text []byte) string {
	return strconv.Quote(shorten(string(text[:min(len(text), 256)]), 60))
}

func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
