// Package parquetfile is the format parquet.
//
// parquet-go decodes the metadata and the value encodings. Its own row reader is not used, because it allocates whatever
// size a page claims and hides some logical types. Nor is arrow-go's, which verifies no checksum.
package parquetfile

import (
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
