package parquetfile

import (
	"bufio"
	"fmt"
	"io"

	"github.com/freshet-data/freshet/shared/screen/internal/container"
	"github.com/freshet-data/freshet/shared/screen/internal/typed"
)

// Format reads Parquet.
var Format = typed.Format{Name: "Parquet", Signature: container.Parquet, Open: open, Remedy: "write it again, or check format"}

// batchRows keeps the vectors of a batch in the processor's cache.
const batchRows = 1024

// reader reads the pages of a field only once it is asked for that field's values.
type reader struct {
	options typed.Options
	file    *io.SectionReader
	root    *node
	fields  []field
	columns int

	// groups holds the row groups not yet begun, and group is the current one.
	groups []rowGroup
	group  rowGroup
	held   *memory
	// first and end bound the batch, by the rows of that group.
	first, end int64
}

// field is a top-level one.
type field struct {
	*node
	leaves []*column
	// isOpen says that its leaves are in the current row group, where they stand on a row.
	isOpen bool
	row    int64
	// vector is nil unless the batch has one for it.
	vector *typed.Vector
}

func open(file container.Part, options typed.Options) (_ typed.Reader, err error) {
	defer recoverAsError(&err)
	// A damaged file may point outside itself, which must not look like a failure of the storage.
	r := &reader{options: options}
	if r.file, err = file.RandomAccess(); err != nil {
		return nil, err
	}
	metadata, err := readFooter(r.file)
	if err != nil {
		return nil, err
	}
	notes := map[string][]byte{}
	for _, each := range metadata.Notes {
		notes[each.Key] = each.Value
	}
	r.groups, r.options.Calendars = metadata.RowGroups, typed.CalendarsOf(notes)
	if r.root, err = buildTree(metadata.Schema, options.Declared); err != nil {
		return nil, err
	}
	for _, n := range r.root.children {
		leaves := n.leaves()
		r.fields, r.columns = append(r.fields, field{node: n, leaves: leaves}), r.columns+len(leaves)
	}
	return r, nil
}

func (r *reader) Calendars() typed.Calendars { return r.options.Calendars }

func (r *reader) Close() error { return nil }

// Next ends a batch where the first of its pages does.
func (r *reader) Next(fields []int, vectors []typed.Vector) (rows int, err error) {
	defer recoverAsError(&err)
	for r.end >= r.group.Rows {
		if err := r.nextGroup(); err != nil {
			return 0, err
		}
	}
	rows = int(min(r.group.Rows-r.end, batchRows))
	if len(fields) == 0 && r.end == 0 { // Some column must show that the group has the rows that it claims.
		if err := r.checkHasRows(); err != nil {
			return 0, err
		}
	}
	for _, i := range fields {
		c := r.fields[i].first
		if err := r.seek(&r.fields[i], r.end); err != nil {
			return 0, err
		} else if err := c.load(); err != nil {
			return 0, err
		}
		rows = min(rows, c.page.levels-c.level)
	}
	r.first, r.end = r.end, r.end+int64(rows)
	for n, i := range fields {
		f := &r.fields[i]
		f.first.takeVector(&vectors[n], rows)
		f.row, f.vector = r.end, &vectors[n]
	}
	return rows, nil
}

func (r *reader) checkHasRows() error {
	if c := r.fields[0].first; r.group.Chunks[c.index].Chunk.Values < r.group.Rows {
		return c.tooShort()
	}
	return nil
}

func (r *reader) nextGroup() error {
	for i := range r.fields {
		f := &r.fields[i]
		for _, c := range f.leaves {
			if f.isOpen && f.row == r.group.Rows && !c.exhausted() {
				return fmt.Errorf("column %s has more values than its row group has rows", c.name)
			}
			c.start(nil, chunk{}, nil)
		}
		f.isOpen, f.row = false, 0
	}
	if len(r.groups) == 0 {
		return io.EOF
	}
	r.group, r.groups, r.held, r.first, r.end = r.groups[0], r.groups[1:], new(memory), 0, 0
	if len(r.group.Chunks) != r.columns {
		return fmt.Errorf("a row group has %d columns, and the schema %d", len(r.group.Chunks), r.columns)
	}
	return nil
}

// seek moves a field's leaves on to a row of the group.
func (r *reader) seek(f *field, row int64) error {
	for _, c := range f.leaves {
		if !f.isOpen {
			if err := r.openChunk(c); err != nil {
				return err
			}
		}
		if row > f.row {
			if err := c.skipRows(row - f.row); err != nil {
				return err
			}
		}
	}
	f.isOpen, f.row = true, row
	return nil
}

func (r *reader) openChunk(c *column) error {
	stored := r.group.Chunks[c.index].Chunk
	start := stored.DataOffset
	if stored.DictionaryOffset > 0 && (stored.DictionaryOffset < start || start == 0) {
		start = stored.DictionaryOffset
	}
	// Some writers understate a chunk's size, so its count of values says where it ends.
	pages := io.NewSectionReader(r.file, start, r.file.Size()-start)
	c.start(bufio.NewReaderSize(pages, int(min(stored.Size, 1<<20, readBuffers/int64(r.columns)))), stored, r.held)
	return checkCodec(stored.Codec)
}

func (r *reader) AppendJSON(out []byte, index, row int) (_ []byte, err error) {
	defer recoverAsError(&err)
	f, w := &r.fields[index], jsonWriter{r.options, out}
	if v := f.vector; v != nil && v.Rows[row] < 0 {
		return append(out, "null"...), nil
	} else if v != nil {
		err = w.writeValue(f.node, v.Values.At(int(v.Rows[row])))
		return w.out, err
	}
	if err := r.seek(f, r.first+int64(row)); err != nil {
		return nil, err
	}
	for _, c := range f.leaves {
		if err := c.load(); err != nil {
			return nil, err
		} else if c.repetitionLevel() != 0 {
			return nil, c.outOfStep()
		}
	}
	f.row++
	err = w.writeField(f.node)
	return w.out, err
}
