package screen

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/freshet-data/freshet/shared/schema"
)

// Some faults do not matter in some rows: a delete needs only its key and its rank, and a row that
// `where` keeps out needs no key. Only BigQuery can tell such a row. So the row goes into the copy as
// a doubt, with its error record inside, and Merge settles it with Amend before the copy is merged.

// Excuse is the case in which a fault does not matter.
type Excuse string

// The excuses. Most faults have none.
const (
	IfDeleted  Excuse = "deleted"
	IfFiltered Excuse = "filtered"
)

const (
	excuseColumn    = "_source_excuse"
	rejectionColumn = "_source_rejection"
)

// DoubtColumns are what a doubt has besides the columns of a row. They come after those, and before its line.
var DoubtColumns = schema.Schema{{Name: excuseColumn, Type: schema.String}, {Name: rejectionColumn, Type: schema.String}}

// excuseAt gives the excuse of a fault inside a top-level field.
func (p *pass) excuseAt(field string) Excuse {
	if p.Source.DeleteWhen == "" || field == schema.DayColumn || slices.Contains(p.neededByDeletes, field) {
		return ""
	}
	return IfDeleted
}

func (p *pass) excuseIfFiltered() Excuse {
	if p.Source.Where == "" {
		return ""
	}
	return IfFiltered
}

// doubt turns the row, whose faults all have one excuse, into a doubt.
func (p *pass) doubt(source line) error {
	rejection, err := json.Marshal(p.rejectionOf(source))
	if p.row.excuse == IfDeleted {
		p.keepSoundColumns()
	}
	p.row.out = append(appendString(append(p.row.out, `"`+excuseColumn+`":`...), []byte(p.row.excuse)), ',')
	p.row.out = append(appendString(append(p.row.out, `"`+rejectionColumn+`":`...), rejection), ',')
	p.summary.Doubts++
	return err
}

// keepSoundColumns writes the row again, without the columns that have a fault.
func (p *pass) keepSoundColumns() {
	written := slices.Clone(p.row.out)
	p.row.out, p.row.partitionAt, p.row.eventAt = p.row.out[:1], 0, 0
	for _, c := range p.root.columns {
		if c.filled == p.row.stamp && !slices.Contains(p.row.faultyFields, c.Name) {
			value := cursor{data: written, at: c.at}
			p.open(c, p.row.stamp)
			p.row.out = append(append(p.row.out, value.skip(nil)...), ',')
		}
	}
}

// copiedRow is a line of a lean copy.
type copiedRow struct {
	line int64
	// settled is the row without what makes it a doubt.
	settled []byte
	// rejection is nil unless it is one.
	rejection *rejection
}

func parseCopied(text []byte) (copiedRow, error) {
	last := text[bytes.LastIndexByte(text, ':')+1:] // The line is the last field.
	number, err := strconv.ParseInt(string(bytes.TrimSuffix(last, []byte{'}'})), 10, 64)
	row := copiedRow{line: number, settled: text}
	if err != nil || !bytes.Contains(text, []byte(rejectionColumn)) {
		return row, err
	}
	c, start := cursor{data: text}, 0
	c.peek()
	for more := c.enter('}'); more; more = c.more('}') {
		switch at := c.at; string(c.key()) {
		case excuseColumn:
			start = at
		case rejectionColumn:
			err = json.Unmarshal(c.text().text, &row.rejection)
			row.settled = slices.Concat(text[:start], text[c.at+1:])
			return row, err
		}
		c.skip(nil)
	}
	return row, c.err
}
