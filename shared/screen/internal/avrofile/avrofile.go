// Package avrofile is the format avro. Its library decodes a whole record at a time, so a batch has one row.
package avrofile

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/freshet-data/freshet/shared/screen/internal/container"
	"github.com/freshet-data/freshet/shared/screen/internal/typed"
)

// maxBlockBytes is also BigQuery's limit. A block is held in memory whole.
const maxBlockBytes = 16 << 20

// Format reads Avro container files.
var Format = typed.Format{
	Name: "Avro", Signature: container.Avro, Open: open,
	Remedy: "write it again, with the codec null, deflate, snappy or zstandard and blocks of up to " + humanize.IBytes(maxBlockBytes),
}

type reader struct {
	options typed.Options
	file    *ocf.Reader
	// record is the type of a row. If the file's own is a union of that and null, isTagged is set.
	record   *avro.SchemaNode
	isTagged bool
	// named holds the records, enums and fixed types by full name, for the places that refer to them.
	named map[string]*avro.SchemaNode

	decoded map[string]any
	// row is the JSON being written.
	row []byte
}

func open(content container.Part, options typed.Options) (typed.Reader, error) {
	file, err := ocf.NewReader(content, ocf.WithMaxBlockBytes(maxBlockBytes), ocf.WithMaxDecompressedBlockBytes(maxBlockBytes),
		ocf.WithDecodeOpts(avro.TaggedUnions()), ocf.WithSchemaOpts(avro.WithLaxNames(nil)))
	if err != nil {
		return nil, err
	}
	options.Calendars = typed.CalendarsOf(file.Metadata())
	r, root := &reader{options: options, file: file, named: map[string]*avro.SchemaNode{}}, file.Schema().Root()
	r.register(root, "")
	if r.record, r.isTagged = r.withoutNull(root), len(root.Branches) > 0; r.record.Type != "record" {
		return nil, errors.Join(errors.New("its values are not records"), file.Close())
	}
	return r, nil
}

func (r *reader) Calendars() typed.Calendars { return r.options.Calendars }

func (r *reader) Close() error { return r.file.Close() }

// kindsOf are by the type of a field, with its logical type after a colon.
var kindsOf = map[string]typed.Kind{
	"boolean:": typed.Bool, "int:": typed.Integer, "long:": typed.Integer, "double:": typed.Double, "string:": typed.Text, "enum:": typed.Text,
	"int:date": typed.Days, "long:timestamp-millis": typed.Micros, "long:timestamp-micros": typed.Micros,
	"long:local-timestamp-millis": typed.LocalMicros, "long:local-timestamp-micros": typed.LocalMicros,
}

func (r *reader) Kinds() (kinds []typed.Kind) {
	for i := range r.record.Fields {
		n := r.withoutNull(&r.record.Fields[i].Type)
		kinds = append(kinds, kindsOf[n.Type+":"+n.LogicalType])
	}
	return kinds
}

func (r *reader) Next(fields []int, vectors []typed.Vector) (int, error) {
	if err := r.decode(); err != nil {
		return 0, err
	}
	for n, i := range fields {
		fillVector(&vectors[n], r.decoded[r.record.Fields[i].Name], isDate(&r.record.Fields[i].Type))
	}
	return 1, nil
}

// decode passes over a row that is null, which says nothing.
func (r *reader) decode() error {
	if !r.isTagged {
		return r.file.Decode(&r.decoded)
	}
	for r.decoded = nil; r.decoded == nil; {
		var tagged any
		if err := r.file.Decode(&tagged); err != nil {
			return err
		}
		r.decoded, _ = untagged(tagged).(map[string]any)
	}
	return nil
}

// untagged returns the value of a union.
func untagged(decoded any) any {
	if tagged, isTagged := decoded.(map[string]any); isTagged {
		for _, value := range tagged {
			return value
		}
	}
	return decoded
}

func isDate(n *avro.SchemaNode) bool {
	return n.LogicalType == "date" || slices.ContainsFunc(n.Branches, func(branch avro.SchemaNode) bool { return branch.LogicalType == "date" })
}

// The places of a vector's only value.
var present, null = []int32{0}, []int32{-1}

// fillVector takes a value of a flat field as the library has decoded it.
func fillVector(v *typed.Vector, decoded any, isDate bool) {
	if v.Values == nil {
		v.Values = &typed.Values{Offsets: make([]uint32, 2)}
	}
	data, number := v.Values.Data[:0], binary.LittleEndian.AppendUint64
	v.Rows = present
	switch value := untagged(decoded).(type) {
	case bool:
		if data = append(data, 0); value {
			data[0] = 1
		}
	case int32:
		data = number(data, uint64(value))
	case int64:
		data = number(data, uint64(value))
	case float64:
		data = number(data, math.Float64bits(value))
	case string:
		data = append(data, value...)
	case time.Time:
		count := value.UnixMicro()
		if isDate {
			count = value.Unix() / 86400
		} else if value.Year() < 1 || value.Year() > 9999 {
			count = -1 // Its microseconds may overflow. No converter takes this.
		}
		data = number(data, uint64(count))
	default:
		v.Rows = null
	}
	v.Values.Data, v.Values.Offsets[1] = data, uint32(len(data))
}

func (r *reader) AppendJSON(out []byte, field, _ int) ([]byte, error) {
	f := &r.record.Fields[field]
	r.row = out
	err := r.write(&f.Type, r.decoded[f.Name], r.options.Declared.Member(f.Name))
	return r.row, err
}
