// Package avrojson reads an Avro container file as one JSON object per row.
package avrojson

import (
	"errors"
	"io"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/freshet-data/freshet/shared/screen/internal/typed"
)

// MaxBlockBytes is also BigQuery's limit. A block is held in memory whole.
const MaxBlockBytes = 16 << 20

// Reader reads the rows of one file.
type Reader struct {
	options typed.Options
	file    *ocf.Reader
	root    *avro.SchemaNode
	// named holds the records, enums and fixed types by full name, for the places that refer to them.
	named map[string]*avro.SchemaNode
	row   []byte
}

// Open reads the file's header.
func Open(content io.Reader, options typed.Options) (*Reader, error) {
	file, err := ocf.NewReader(content, ocf.WithMaxBlockBytes(MaxBlockBytes), ocf.WithMaxDecompressedBlockBytes(MaxBlockBytes),
		ocf.WithDecodeOpts(avro.TaggedUnions()), ocf.WithSchemaOpts(avro.WithLaxNames(nil)))
	if err != nil {
		return nil, err
	}
	options.Calendars = typed.CalendarsOf(file.Metadata())
	r := &Reader{options: options, file: file, root: file.Schema().Root(), named: map[string]*avro.SchemaNode{}}
	r.register(r.root, "")
	if r.withoutNull(r.root).Type != "record" {
		return nil, errors.Join(errors.New("its values are not records"), file.Close())
	}
	return r, nil
}

// Close releases the decompressor.
func (r *Reader) Close() error { return r.file.Close() }

// Next returns the next row, or io.EOF after the last. The row is valid until the next call.
func (r *Reader) Next() ([]byte, error) {
	var decoded any
	if err := r.file.Decode(&decoded); err != nil {
		return nil, err
	}
	r.row = r.row[:0]
	err := r.write(r.root, decoded, r.options.Declared)
	return r.row, err
}
