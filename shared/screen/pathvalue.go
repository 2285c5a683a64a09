package screen

import (
	"bytes"
	"slices"
)

// pathValue is a column that the file's name fills.
type pathValue struct {
	*column
	written string
	// canonical is nil for NULL.
	canonical []byte
}

// readPath types the values in the file's name.
func (p *pass) readPath() error {
	match := p.Source.ReadName(p.Object.Name)
	plain := valueFormat{zone: p.values.zone, decimalMark: "."} // The source's other settings describe its records.
	for _, c := range p.root.columns {
		if !c.fromPath {
			continue
		}
		text, present := match.Value(c.Name)
		v := pathValue{column: c, written: "NULL"}
		if present {
			var err error
			v.written = excerpt([]byte(text))
			v.canonical, err = plain.convert(nil, c, value{text: []byte(text)})
			if err != nil {
				return refuse("its path has %s for %s, which %v", v.written, c.Name, err)
			}
		}
		p.pathValues = append(p.pathValues, v)
	}
	return nil
}

// closeRow adds the path's values to the row. A record may repeat one, and may not say otherwise.
func (p *pass) closeRow(stamp uint64) {
	p.row.stamp = stamp
	for _, v := range p.pathValues {
		switch v.seen = stamp; {
		case v.filled == stamp && !slices.Contains(p.row.faultyFields, v.Name):
			if rest, same := bytes.CutPrefix(p.row.out[v.at:], v.canonical); !same || !bytes.HasPrefix(rest, []byte{','}) {
				p.fail(v.path, "the record has another value than its path, which says %s; upload it under its own folder, or give the placeholder another column", v.written)
			}
		case v.filled != stamp && v.canonical != nil:
			p.open(v.column, stamp)
			p.row.out = append(append(p.row.out, v.canonical...), ',')
		}
	}
	p.checkRequired(p.root, stamp)
}
