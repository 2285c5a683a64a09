// Package envelope reads a change feed. The package of its producer turns each record into changes, and those
// are written as plain JSON rows with Freshet's columns for the operation, the position and the time.
package envelope

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/container"
	"github.com/freshet-data/freshet/shared/screen/internal/envelope/canal"
	"github.com/freshet-data/freshet/shared/screen/internal/envelope/change"
	"github.com/freshet-data/freshet/shared/screen/internal/envelope/datastream"
	"github.com/freshet-data/freshet/shared/screen/internal/envelope/debezium"
	"github.com/freshet-data/freshet/shared/screen/internal/envelope/dms"
	"github.com/freshet-data/freshet/shared/screen/internal/envelope/wal2json"
	"github.com/freshet-data/freshet/shared/screen/internal/lines"
	"github.com/freshet-data/freshet/shared/screen/internal/row"
	"github.com/freshet-data/freshet/shared/screen/internal/spread"
	"github.com/freshet-data/freshet/shared/screen/report"
)

var producers = map[config.EnvelopeKind]func(*change.File) change.Reader{
	config.Canal:      canal.Open,
	config.Datastream: datastream.Open,
	config.Debezium:   debezium.Open,
	config.DMS:        dms.Open,
	config.Wal2JSON:   wal2json.Open,
}

// Open returns the reader of one producer's records.
func Open(kind config.EnvelopeKind, file *change.File) change.Reader { return producers[kind](file) }

// Around reads the envelopes in the records that a format hands over as JSON.
type Around func(file container.Part, w *row.Writer, take spread.Take) error

// Read takes a whole file.
func (records Around) Read(file container.Part, w *row.Writer) error {
	f := newFeed(w.Row)
	defer func() { w.Summary.Feed = w.Summary.Feed.Union(report.Feed{Table: f.table(), Untimed: f.isUntimed}) }()
	return spread.Write(w, decoder{}, func(*row.Row) row.Decoder { return decoder{} }, func(take spread.Take) error {
		return records(file, w, func(record *lines.Line) error {
			rows, err := f.rowsOf(record)
			if err == nil && len(rows) == 0 {
				w.Summary.Tombstones++
			}
			for i := 0; i < len(rows) && err == nil; i++ {
				f.last = max(record.Number, f.last+1) // A row is known by its number, and a record may have several.
				rows[i].Number, rows[i].Origin = f.last, record.Number
				err = take(&rows[i])
			}
			return err
		})
	})
}

// Reread takes one rejected change again.
func (Around) Reread(payload report.Payload, w *row.Writer) error {
	line, charset := lines.Line{Number: payload.Line, Raw: payload.Bytes}, lines.NewCharset(w.Row.Source.Encoding)
	charset.Decode(&line)
	if !isPlain(line.Text) {
		line.Broken = errors.New("the record could not be taken out of its envelope; upload its file again")
	}
	return w.Write(decoder{}, &line)
}

// feed is one file.
type feed struct {
	source  *config.Source
	file    *change.File
	read    change.Reader
	charset lines.Charset
	// keyFields has the loose names of the fields that the key is made from.
	keyFields []string
	// tables has the first two that it has taken changes of.
	tables    []string
	last      int64
	isUntimed bool
}

func newFeed(r *row.Row) *feed {
	source := r.Source
	f, own := &feed{source: source, charset: lines.NewCharset(source.Encoding)}, source.OwnColumns(r.Added)
	inputs := source.Inputs(source.Key)
	for _, name := range own.Without(func(c schema.Field) bool { return !slices.Contains(inputs, c.Name) }).AsInFiles().Names() {
		f.keyFields = append(f.keyFields, schema.Loose(name))
	}
	f.file = &change.File{Name: r.Object.Name, Columns: own.AsInFiles(), Takes: f.takes, NeedsTime: source.KeepHistory, HasShortRows: source.JaggedRows}
	f.read = Open(source.Envelope.Kind, f.file)
	return f
}

func (f *feed) takes(name string) bool {
	wanted := f.source.Envelope.Picks(name)
	if wanted && len(f.tables) < 2 && !slices.Contains(f.tables, name) {
		f.tables = append(f.tables, name)
	}
	return wanted
}

// table is the one that the file has changes of, which all files must share unless their names tell shards apart.
func (f *feed) table() string {
	isInKey := func(column string) bool { return slices.Contains(f.source.Key, column) }
	if len(f.tables) == 0 || slices.ContainsFunc(f.source.Template().Columns(), isInKey) {
		return ""
	}
	return f.tables[0]
}

// rowsOf returns a record's changes, or the record itself with what is wrong with it.
func (f *feed) rowsOf(record *lines.Line) (rows []lines.Line, err error) {
	var changes []change.Change
	switch {
	case record.Garbled:
		err = errors.New(lines.GarbledMessage(f.source.Encoding))
	case record.Broken != nil:
		err = record.Broken
	case string(bytes.TrimSpace(record.Text)) != "null":
		changes, err = f.read(record.Text)
	}
	if _, isRefused := errors.AsType[*report.Refusal](err); isRefused {
		return nil, err
	} else if len(f.tables) > 1 {
		return nil, &report.Refusal{Reason: private.Sprintf("it has changes of both %q and %q, %s", f.tables[0], f.tables[1], f.source.Envelope.AdviseOne(f.tables[0]))}
	} else if err != nil {
		return []lines.Line{{Raw: record.Raw, Text: record.Text, Broken: err}}, nil //nolint:nilerr // It becomes an error record.
	}
	for _, each := range changes {
		f.isUntimed = f.isUntimed || each.Time.IsZero()
		for _, plain := range f.plain(each) {
			rows = append(rows, lines.Line{Text: encode(plain)})
			f.charset.Restore(&rows[len(rows)-1])
		}
	}
	return rows, nil
}

// plain returns changes that need no old values. A change of key becomes a delete and a new row, which their position links.
func (f *feed) plain(c change.Change) []change.Change {
	var oldKey change.Fields
	movesKey := false
	for _, field := range slices.Concat(c.Old, c.Row) {
		if slices.Contains(f.keyFields, schema.Loose(field.Name)) && oldKey.Value(field.Name) == nil {
			now := c.Row.Value(field.Name)
			oldKey, movesKey = append(oldKey, field), movesKey || now != nil && !bytes.Equal(now, field.Value)
		}
	}
	// A delete keeps only its key, since a producer may fill its other columns with zeros, on which `where` would keep it out.
	deleted := change.Change{Operation: schema.Delete, Position: c.Position, Time: c.Time, Row: oldKey}
	if c.Operation == schema.Delete {
		return []change.Change{deleted}
	}
	for _, field := range c.Old {
		if c.Row.Value(field.Name) == nil { // It has not changed.
			c.Row = append(c.Row, field)
		}
	}
	if !movesKey {
		return []change.Change{c}
	}
	c.Operation = schema.Move
	return []change.Change{deleted, c}
}

func encode(c change.Change) []byte {
	own := change.Fields{{Name: schema.OperationColumn, Value: change.Quote(string(c.Operation))}, {Name: schema.PositionColumn, Value: change.Quote(c.Position.String())}}
	if !c.Time.IsZero() {
		own = append(own, change.Field{Name: schema.ChangedAtColumn, Value: change.Quote(c.Time.UTC().Truncate(time.Microsecond).Format(time.RFC3339Nano))})
	}
	text := []byte{'{'}
	for _, field := range slices.Concat(c.Row, own) {
		text = append(append(append(append(text, change.Quote(field.Name)...), ':'), field.Value...), ',')
	}
	text[len(text)-1] = '}'
	return text
}

func isPlain(text []byte) bool { return bytes.Contains(text, []byte(`"`+schema.PositionColumn+`":`)) }

// decoder reads the rows that encode has written.
type decoder struct{ row.JSON }

func (decoder) Decode(r *row.Row, record *lines.Line) {
	if record.Broken != nil {
		r.Fail(private.Sprintf("%v", record.Broken))
	} else {
		r.ReadObject(record.Text)
	}
}

// WithoutIgnored cannot find the fields of a record that is still in its envelope.
func (d decoder) WithoutIgnored(r *row.Row, record []byte) ([]byte, bool) {
	if !isPlain(record) {
		return nil, false
	}
	return d.JSON.WithoutIgnored(r, record)
}
