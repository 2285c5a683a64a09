package row

import (
	"bytes"
	"slices"

	"github.com/freshet-data/freshet/shared/screen/internal/convert"
	"github.com/freshet-data/freshet/shared/screen/internal/excerpt"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// pathValue is a column that the file's name fills.
type pathValue struct {
	*Column
	written string
	// canonical is nil for NULL.
	canonical []byte
}

// readPath types the values in the file's name.
func (r *Row) readPath() error {
	match := r.Source.ReadName(r.Object.Name)
	plain := r.Rules.ForPaths()
	for _, c := range r.root.columns {
		if !c.FromPath {
			continue
		}
		text, present := match.Value(c.Name)
		v := pathValue{Column: c, written: "NULL"}
		if present {
			var err error
			v.written = excerpt.Quote([]byte(text))
			v.canonical, err = plain.Column(c.Field).Append(nil, convert.Value{Text: []byte(text)})
			if err != nil {
				return report.Refuse("its path has %s for %s, which %v", v.written, c.Name, err)
			}
		}
		r.pathValues = append(r.pathValues, v)
	}
	return nil
}

// addPathValues adds the path's values to the row. A record may repeat one, and may not say otherwise.
func (r *Row) addPathValues() {
	stamp := r.stamp
	for _, v := range r.pathValues {
		switch v.seen = stamp; {
		case v.filled == stamp && !slices.Contains(r.faultyFields, v.Name):
			if rest, same := bytes.CutPrefix(r.out[v.at:], v.canonical); !same || !bytes.HasPrefix(rest, []byte{','}) {
				r.fail(v.path, "the record has another value than its path, which says %s; upload it under its own folder, or give the placeholder another column", v.written)
			}
		case v.filled != stamp && v.canonical != nil:
			r.Put(v.Column, v.canonical)
		}
	}
}
