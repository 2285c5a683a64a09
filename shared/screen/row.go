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
	"github.com/freshet-data/freshet/shared/schema"
)

// column is a field, prepared for the hot loop.
type column struct {
	schema.Field
	// path is the chain of names from the top level down to the field.
	path []string
	// key is `"name":`.
	key     []byte
	members *record
	// single says that a JSON string or number is a whole value of the field.
	single      bool
	partitions  bool
	timesEvents bool
	// seen and filled hold the stamp of the last record that named the field, and that gave it a value.
	seen, filled uint64
	units        *unitEvidence
}

type record struct {
	path     []string
	columns  []*column
	byName   map[string]int
	required []*column
	// opened says that the file has held such a record.
	opened bool
}

func compile(fields schema.Schema, path []string) *record {
	r := &record{path: path, byName: map[string]int{}}
	for i, f := range fields {
		c := &column{Field: f, path: append(slices.Clone(path), f.Name), key: []byte(`"` + f.Name + `":`), units: new(unitEvidence)}
		c.single = f.Mode != schema.Repeated && f.Type != schema.Record && f.Type != schema.JSON
		if f.Type == schema.Record {
			c.members = compile(f.Fields, c.path)
		}
		r.columns = append(r.columns, c)
		r.byName[f.Name], r.byName[strings.ToLower(f.Name)] = i, i
		if f.Mode == schema.Required {
			r.required = append(r.required, c)
		}
	}
	return r
}

// find looks a field up ignoring case, as BigQuery does. It returns -1 for none.
func (r *record) find(name []byte) int {
	i, ok := r.byName[string(name)]
	if !ok {
		i, ok = r.byName[strings.ToLower(string(name))]
		if !ok {
			return -1
		}
	}
	return i
}

// walk visits the columns, parents first. Returning false passes over a column's members.
func (r *record) walk(visit func(parent *record, c *column) bool) {
	for _, c := range r.columns {
		if visit(r, c) && c.members != nil {
			c.members.walk(visit)
		}
	}
}

// row is the row being read.
type row struct {
	out    []byte
	faults []fault
	// known and unknown count the top-level fields that are declared, and that are not.
	known, unknown int
	// partitionAt and eventAt are where those columns' values start in out, or zero.
	partitionAt, eventAt int
}

const maxFaults = 10

func (p *pass) begin() {
	p.row = row{out: append(p.row.out[:0], '{'), faults: p.row.faults[:0]}
}

func (p *pass) fail(location []string, format string, args ...any) {
	if len(p.row.faults) < maxFaults {
		p.addFault(fault{Location: strings.Join(location, "."), Message: fmt.Sprintf(format, args...)})
	}
}

func (p *pass) addFault(f fault) {
	if len(p.row.faults) < maxFaults {
		p.row.faults = append(p.row.faults, f)
	}
}

// open starts a field's value. Each field ends in a comma; whoever closes the record drops the last.
func (p *pass) open(c *column, stamp uint64) {
	c.filled = stamp
	p.row.out = append(p.row.out, c.key...)
	if c.partitions {
		p.row.partitionAt = len(p.row.out) + 1
	}
	if c.timesEvents {
		p.row.eventAt = len(p.row.out) + 1
	}
}

func (p *pass) scalar(c *column, v value) {
	if n := len(v.text); n > 0 && (v.text[0] == ' ' || v.text[n-1] == ' ') && c.Type == schema.String && p.Source.Trim == nil && p.summary.Padded == "" {
		p.summary.Padded = strings.Join(c.path, ".")
	}
	out, err := p.values.convert(p.row.out, c, v)
	if err != nil {
		p.fail(c.path, "%s %v", excerpt(v.text), err)
		return
	}
	p.row.out = out
}

func (p *pass) checkRequired(r *record, stamp uint64) {
	for _, c := range r.required {
		if c.filled != stamp {
			p.fail(c.path, "the field is REQUIRED and has no value; supply one, or make it NULLABLE")
		}
	}
}

// isDay reports whether a field of the record clashes with the dt= folder.
func (p *pass) isDay(r *record, name []byte) bool {
	return r == p.root && p.Source.Layout == config.Hive && bytes.EqualFold(name, []byte(schema.DayColumn))
}

// checkDay lets a record repeat its folder's date, and nothing else, as dt.
func (p *pass) checkDay(text []byte) {
	if m, ok := parseTime(bytes.TrimSpace(text), p.values.dateLayout); !ok || m.Date != p.Day {
		p.fail([]string{schema.DayColumn}, "the record says %s but its folder says dt=%s; rename the field, or upload the file under its own date", excerpt(text), p.Day)
	}
}

// undeclared applies the unknown_fields policy. It returns where to gather the field's type, if anywhere.
func (p *pass) undeclared(r *record, name []byte) *inferredType {
	if r == p.root {
		p.row.unknown++
	}
	location := strings.Join(append(slices.Clip(r.path), shorten(string(name), 300)), ".")
	if p.Source.UnknownFields == config.Reject {
		p.addFault(fault{Location: location, Message: "no such field.", DebugInfo: "declare it in columns, or set unknown_fields to ignore or add"})
		return nil
	}
	if len(p.unknown) < keptNames {
		p.unknown[location] = struct{}{}
	}
	found := p.discovered
	for _, parent := range r.path {
		found = found.member(parent).seeRecord()
	}
	return found.member(string(name))
}

// end writes the row as good or bad.
func (p *pass) end(source line) error {
	if p.row.known == 0 && p.row.unknown > 0 && len(p.row.faults) == 0 {
		p.fail(nil, "the record has none of the declared columns; declare its fields, or check that the file belongs to this source")
	}
	if len(p.row.out) > maxCopiedRowBytes {
		p.fail(nil, "the row takes more than %s once its values are written in full; write smaller rows", humanize.IBytes(maxCopiedRowBytes))
	}
	if len(p.row.faults) > 0 {
		return p.reject(source)
	}
	out := p.row.out
	if at := p.row.partitionAt; at > 0 {
		if day := [10]byte(out[at:]); day != p.lastDay {
			p.lastDay, p.days[day] = day, struct{}{}
		}
	} else if by := p.Source.PartitionBy; by != "" && (by != schema.DayColumn || p.Source.Layout == config.Flat) {
		p.summary.Partitions.Null = true
	}
	if at := p.row.eventAt; at > 0 {
		// Canonical times sort as text, down to the second.
		p.eventTimes.add(out[at : at+min(len(time.DateTime), bytes.IndexByte(out[at:], '"'))])
	}
	p.row.out = append(strconv.AppendInt(append(out, p.suffix...), source.number, 10), '}', '\n')
	p.summary.Rows++
	_, err := p.rows.Write(p.row.out)
	return err
}

// enough reports whether a pass that only samples the file may stop.
func (p *pass) enough() bool {
	return p.rowLimit > 0 && p.summary.Rows+p.summary.Rejected >= p.rowLimit
}

// provenance formats the fields that every row of the file shares, and the key of its line number.
func provenance(j Job) []byte {
	var out []byte
	if j.Source.Layout == config.Hive {
		out = fmt.Appendf(out, `"%s":"%s",`, schema.DayColumn, j.Day)
	}
	out = appendString(fmt.Appendf(out, `"%s":`, schema.FileColumn), []byte(j.Object.Name))
	out = appendInt(fmt.Appendf(out, `,"%s":`, schema.GenerationColumn), j.Object.Generation)
	out = appendTimestamp(fmt.Appendf(out, `,"%s":`, schema.UploadedColumn), j.Object.Uploaded)
	return fmt.Appendf(out, `,"%s":`, schema.LineColumn)
}

// excerpt quotes a value for a message.
func excerpt(text []byte) string {
	return strconv.Quote(shorten(string(text[:min(len(text), 256)]), 60))
}

func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
