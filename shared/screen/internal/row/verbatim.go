package row

import (
	"bytes"

	"github.com/freshet-data/freshet/shared/screen/internal/convert"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
)

// This file has the short cuts through a record. Most producers write the declared fields in order, and most values
// just as the copy has them. Those are checked and copied in one loop.

// verbatimMembers reads the first members of an object that the cursor has entered, and returns their number.
// The general reader takes over at anything else.
func (r *Row) verbatimMembers(c *jsonscan.Cursor, of *record, stamp uint64) int {
	data, out, end, count := c.Data, r.out, c.At, 0
	for _, field := range of.named {
		at := end
		if count > 0 {
			if at+1 >= len(data) || data[at] != ',' {
				break
			}
			at = pastSpace(data, at+1)
		}
		start := at + len(field.keyInFile)
		if start+1 >= len(data) || string(data[at:start]) != string(field.keyInFile) {
			break
		}
		start = pastSpace(data, start)
		length := field.Values.Verbatim.Length(data[start:])
		if length == 0 {
			break
		}
		out = convert.AppendShort(out, field.key)
		r.place(field, stamp, len(out))
		out = append(convert.AppendShort(out, data[start:start+length]), ',')
		field.seen, end = stamp, start+length
		count++
	}
	c.At, r.out = end, out
	if of == r.root {
		r.known += count
	}
	return count
}

func pastSpace(data []byte, at int) int {
	if data[at] == ' ' {
		return at + 1
	}
	return at
}

// PutCells reads a line that has a cell for each of the columns, and passes over those of nil ones. It reports false at a cell that is
// neither empty nor verbatim, and the row must then begin again. No verbatim value may hold the delimiter, but for a text.
func (r *Row) PutCells(columns []*Column, line []byte, delimiter byte) bool {
	out, last := r.out, len(columns)-1
	for i, c := range columns {
		var length int
		switch {
		case len(line) == 0 || line[0] == delimiter:
		case c == nil:
			length = otherCellLength(line, delimiter)
		case line[0] == '"':
			if c.Values.Verbatim == convert.PlainText {
				length = convert.PlainText.Length(line)
			}
			out = convert.AppendShort(out, c.key)
			r.place(c, r.stamp, len(out))
			out = append(convert.AppendShort(out, line[:length]), ',')
		default:
			if length = c.Values.Verbatim.CellLength(line, delimiter); length > 0 {
				out = convert.AppendShort(out, c.key)
				r.place(c, r.stamp, len(out))
				out = append(c.Values.Verbatim.AppendCell(out, line[:length]), ',')
			}
		}
		if i == last && length == len(line) {
			break
		} else if i == last || length == len(line) || line[length] != delimiter {
			return false
		}
		line = line[length+1:]
	}
	for _, c := range columns {
		if c != nil {
			r.See(c)
		}
	}
	r.out = out
	return true
}

// otherCellLength measures a cell up to its closing quote, or else up to its end or a quote inside it.
func otherCellLength(line []byte, delimiter byte) int {
	if line[0] == '"' {
		if end := bytes.IndexByte(line[1:], '"'); end >= 0 {
			return end + 2
		}
		return 0
	}
	for i, b := range line {
		if b == delimiter || b == '"' {
			return i
		}
	}
	return len(line)
}
