// Package parquetjson reads a Parquet file as one JSON object per row.
//
// parquet-go decodes the metadata and the value encodings. Its own row reader is not used, because
// it allocates whatever size a page claims and hides some logical types.
package parquetjson

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/freshet-data/freshet/shared/screen/internal/typed"
)

// The limits that keep a file within Ingest's memory.
const (
	maxFooterBytes = 64 << 20
	maxPageBytes   = 128 << 20
	// maxHeldBytes bounds the current page and the dictionary of all columns together.
	maxHeldBytes = 384 << 20
	// readBuffers is the memory that the columns share for reading ahead.
	readBuffers = 32 << 20
)

// footer is the part of a file's metadata that reading needs. Statistics are skipped.
type footer struct {
	Schema    []format.SchemaElement `thrift:"2,required"`
	RowGroups []rowGroup             `thrift:"4,required"`
	Notes     []note                 `thrift:"5,optional"`
	// Encryption is set when some columns are encrypted.
	Encryption *struct{} `thrift:"8,optional"`
}

// note is an entry of the writer's own metadata.
type note struct {
	Key   string `thrift:"1,required"`
	Value []byte `thrift:"2,optional"`
}

type rowGroup struct {
	Chunks []struct {
		Chunk chunk `thrift:"3,required"`
	} `thrift:"1,required"`
	Rows int64 `thrift:"3,required"`
}

// chunk is one column of one row group.
type chunk struct {
	Codec            format.CompressionCodec `thrift:"4,required"`
	Values           int64                   `thrift:"5,required"`
	Size             int64                   `thrift:"7,required"`
	DataOffset       int64                   `thrift:"9,required"`
	DictionaryOffset int64                   `thrift:"11,optional"`
}

// Reader reads the rows of one file.
type Reader struct {
	options typed.Options
	file    *io.SectionReader
	root    *node
	columns []*column
	// groups holds the row groups not yet begun, and rowsLeft counts down the current one.
	groups   []rowGroup
	rowsLeft int64
	row      []byte
}

// Open reads the file's footer.
func Open(content io.ReaderAt, size int64, options typed.Options) (r *Reader, err error) {
	defer recoverAsError(&err)
	// A damaged file may point outside itself, which must not look like a failure of the storage.
	r = &Reader{options: options, file: io.NewSectionReader(content, 0, size)}
	metadata, err := readFooter(r.file)
	if err != nil {
		return nil, err
	}
	notes := map[string][]byte{}
	for _, each := range metadata.Notes {
		notes[each.Key] = each.Value
	}
	r.groups, r.options.Calendars = metadata.RowGroups, typed.CalendarsOf(notes)
	r.root, r.columns, err = buildTree(metadata.Schema, options.Declared)
	return r, err
}

// recoverAsError exists because parquet-go's decoders panic on some damaged input.
func recoverAsError(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
}

var errEncrypted = errors.New("it is encrypted")

func readFooter(file *io.SectionReader) (footer, error) {
	var metadata footer
	var tail [8]byte // The footer's size, then the magic number.
	_, err := file.ReadAt(tail[:], file.Size()-8)
	size := int64(binary.LittleEndian.Uint32(tail[:]))
	switch magic := string(tail[4:]); {
	case magic == "PARE":
		return metadata, errEncrypted
	case err != nil || magic != "PAR1" || size > file.Size()-12:
		return metadata, errors.New("it does not end in a footer")
	case size > maxFooterBytes:
		return metadata, typed.TooBig("its footer is larger than %s; write fewer, larger row groups", humanize.IBytes(maxFooterBytes))
	}
	data := make([]byte, size)
	if _, err := file.ReadAt(data, file.Size()-8-size); err != nil {
		return metadata, err
	}
	// Skipping it all first shows that each list is as long as it claims, before memory is set aside for it.
	var compact thrift.CompactProtocol
	if thrift.NewDecoder(compact.NewReaderFromBytes(data)).Decode(&struct{}{}) != nil ||
		thrift.NewDecoder(compact.NewReaderFromBytes(data)).Decode(&metadata) != nil {
		return metadata, errors.New("its footer is damaged")
	}
	if metadata.Encryption != nil {
		return metadata, errEncrypted
	}
	return metadata, nil
}

// Next returns the next row, or io.EOF after the last. The row is valid until the next call.
func (r *Reader) Next() (row []byte, err error) {
	defer recoverAsError(&err)
	for r.rowsLeft <= 0 {
		if err := r.nextGroup(); err != nil {
			return nil, err
		}
	}
	r.rowsLeft--
	r.row = r.row[:0]
	return r.writeRow()
}

func (r *Reader) nextGroup() error {
	for _, c := range r.columns {
		if !c.exhausted() {
			return fmt.Errorf("column %s has more values than its row group has rows", c.name)
		}
	}
	if len(r.groups) == 0 {
		return io.EOF
	}
	group := r.groups[0]
	r.groups, r.rowsLeft = r.groups[1:], group.Rows
	if len(group.Chunks) != len(r.columns) {
		return fmt.Errorf("a row group has %d columns, and the schema %d", len(group.Chunks), len(r.columns))
	}
	held := new(memory)
	for i, c := range r.columns {
		stored := group.Chunks[i].Chunk
		if err := checkCodec(stored.Codec); err != nil {
			return err
		}
		start := stored.DataOffset
		if stored.DictionaryOffset > 0 && (stored.DictionaryOffset < start || start == 0) {
			start = stored.DictionaryOffset
		}
		// Some writers understate a chunk's size, so its count of values says where it ends.
		pages := io.NewSectionReader(r.file, start, r.file.Size()-start)
		buffer := min(stored.Size, 1<<20, readBuffers/int64(len(r.columns)))
		c.start(bufio.NewReaderSize(pages, int(buffer)), stored, held)
	}
	return nil
}

// Rebases reports whether old dates may be read in another calendar than the format specifies.
func (r *Reader) Rebases() bool { return r.options.Calendars != typed.Calendars{} }
