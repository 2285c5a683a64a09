package parquetfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/freshet-data/freshet/shared/screen/internal/typed"
)

// pageHeader is the part of a page's header that reading needs. Statistics are skipped.
type pageHeader struct {
	Type       format.PageType    `thrift:"1,required"`
	Size       int32              `thrift:"2,required"`
	StoredSize int32              `thrift:"3,required"`
	Checksum   thrift.Null[int32] `thrift:"4,optional"`
	V1         struct {
		Levels             int32           `thrift:"1,required"`
		Encoding           format.Encoding `thrift:"2,required"`
		DefinitionEncoding format.Encoding `thrift:"3,required"`
		RepetitionEncoding format.Encoding `thrift:"4,required"`
	} `thrift:"5,optional"`
	Dictionary struct {
		Values int32 `thrift:"1,required"`
	} `thrift:"7,optional"`
	V2 struct {
		Levels          int32             `thrift:"1,required"`
		Encoding        format.Encoding   `thrift:"4,required"`
		DefinitionBytes int32             `thrift:"5,required"`
		RepetitionBytes int32             `thrift:"6,required"`
		IsCompressed    thrift.Null[bool] `thrift:"7,optional"`
	} `thrift:"8,optional"`
}

// headerReader refuses floating-point numbers, of which a header has none. The library does not notice
// the end of the file within one, and would go on skipping billions.
type headerReader struct{ thriftReader }

// thriftReader is embedded under this name because the interface has a method named Reader.
type thriftReader = thrift.Reader

func (headerReader) ReadFloat64() (float64, error) { return 0, errors.New("a header holds a double") }

// page is a decoded data page. It has either values of its own or indexes into the dictionary.
type page struct {
	levels                   int
	definitions, repetitions []byte
	values                   typed.Values
	indexes                  []int32
	// size is the memory that the page is charged.
	size int64
}

// memory counts what the pages and dictionaries of a row group take.
type memory struct{ used int64 }

// charge adds bytes to the size of one page, before they are allocated.
func (c *column) charge(size *int64, bytes int64) error {
	*size += bytes
	c.held.used += bytes
	switch {
	case *size > maxPageBytes:
		return typed.TooBig("column %s has a page of more than %s once decoded; write smaller pages or row groups", c.name, humanize.IBytes(maxPageBytes))
	case c.held.used > maxHeldBytes:
		return typed.TooBig("its columns' pages and dictionaries take more than %s at once; write smaller pages or row groups", humanize.IBytes(maxHeldBytes))
	}
	return nil
}

func (c *column) readPage() error {
	c.held.used -= c.page.size
	c.page, c.level, c.value = page{}, 0, 0

	var header pageHeader
	if err := thrift.NewDecoder(headerReader{new(thrift.CompactProtocol).NewReader(c.pages)}).Decode(&header); err != nil {
		return errors.New("its header cannot be read")
	}
	if min(header.Size, header.StoredSize, header.V1.Levels, header.V2.Levels, header.Dictionary.Values) < 0 {
		return errors.New("its header holds a negative size")
	}
	if err := c.charge(&c.page.size, int64(max(header.Size, header.StoredSize))); err != nil {
		return err
	}
	stored := make([]byte, header.StoredSize)
	if _, err := io.ReadFull(c.pages, stored); err != nil {
		return err
	}
	if header.Checksum.Valid && crc32.ChecksumIEEE(stored) != uint32(header.Checksum.V) {
		return errors.New("its checksum does not match")
	}
	switch header.Type {
	case format.DictionaryPage:
		return c.readDictionary(header, stored)
	case format.DataPage:
		return c.readV1(header, stored)
	case format.DataPageV2:
		return c.readV2(header, stored)
	}
	return nil // An index page holds no values.
}

func (c *column) readDictionary(header pageHeader, stored []byte) error {
	data, err := decompress(c.codec, stored, int(header.Size))
	if err != nil {
		return err
	}
	count := int(header.Dictionary.Values)
	entries, err := c.decodeValues(format.Plain, data, count)
	// The dictionary stays charged until the row group ends.
	c.dictionary, c.page.size = &entries, 0
	return err
}

// readV1 reads a page that is compressed whole, with a length before each kind of level.
func (c *column) readV1(header pageHeader, stored []byte) error {
	data, err := decompress(c.codec, stored, int(header.Size))
	if err != nil {
		return err
	}
	var levels [2][]byte
	encodings := [2]format.Encoding{header.V1.RepetitionEncoding, header.V1.DefinitionEncoding}
	for i, highest := range [2]byte{c.maxRepetition, c.maxDefinition} {
		if highest == 0 {
			continue
		}
		if encodings[i] != format.RLE {
			return fmt.Errorf("its levels have the obsolete encoding %s", encodings[i])
		}
		if len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) > int64(len(data)-4) {
			return io.ErrUnexpectedEOF
		}
		end := 4 + binary.LittleEndian.Uint32(data)
		levels[i], data = data[4:end], data[end:]
	}
	return c.decodePage(int(header.V1.Levels), levels[0], levels[1], header.V1.Encoding, data)
}

// readV2 reads a page whose levels lie uncompressed before its values.
func (c *column) readV2(header pageHeader, stored []byte) error {
	v2 := header.V2
	middle := int(v2.RepetitionBytes)
	end := middle + int(v2.DefinitionBytes)
	if middle < 0 || end < middle || end > min(len(stored), int(header.Size)) {
		return io.ErrUnexpectedEOF
	}
	codec := c.codec
	if v2.IsCompressed.Valid && !v2.IsCompressed.V {
		codec = format.Uncompressed
	}
	data, err := decompress(codec, stored[end:], int(header.Size)-end)
	if err != nil {
		return err
	}
	return c.decodePage(int(v2.Levels), stored[:middle], stored[middle:end], v2.Encoding, data)
}

func (c *column) decodePage(levels int, repetitions, definitions []byte, encoding format.Encoding, data []byte) (err error) {
	c.page.repetitions, err = c.decodeLevels(repetitions, c.maxRepetition, levels)
	if err != nil {
		return err
	}
	c.page.definitions, err = c.decodeLevels(definitions, c.maxDefinition, levels)
	if err != nil {
		return err
	}
	count := levels
	if c.maxDefinition > 0 {
		count = bytes.Count(c.page.definitions, []byte{c.maxDefinition})
	}
	switch {
	case count == 0:
	case encoding == format.RLEDictionary || encoding == format.PlainDictionary: //nolint:staticcheck // Files still use it.
		c.page.indexes, err = c.decodeIndexes(data, count)
	default:
		c.page.values, err = c.decodeValues(encoding, data, count)
	}
	c.page.levels = levels
	c.unread -= int64(levels)
	return err
}

var errTooFew = errors.New("it holds fewer values than its header says")

func (c *column) decodeLevels(data []byte, highest byte, count int) ([]byte, error) {
	if highest == 0 {
		return nil, nil
	}
	width := bits.Len8(highest)
	data, err := trimRuns(data, width, count)
	if err != nil {
		return nil, err
	}
	if err := c.charge(&c.page.size, int64(count)); err != nil {
		return nil, err
	}
	levels, err := (&rle.Encoding{BitWidth: width}).DecodeLevels(make([]byte, 0, count), data)
	if err != nil {
		return nil, err
	}
	return levels[:count], nil
}

func (c *column) decodeIndexes(data []byte, count int) ([]int32, error) {
	if c.dictionary == nil || len(data) == 0 {
		return nil, errors.New("it lacks its dictionary or its indexes")
	}
	runs, err := trimRuns(data[1:], int(data[0]), count) // The first byte is the width of an index in bits.
	if err != nil {
		return nil, err
	}
	if err := c.charge(&c.page.size, 4*int64(count)); err != nil {
		return nil, err
	}
	indexes, err := parquet.RLEDictionary.DecodeInt32(make([]int32, 0, count), data[:1+len(runs)])
	if err != nil {
		return nil, err
	}
	indexes = indexes[:count]
	if slices.Min(indexes) < 0 || int(slices.Max(indexes)) >= c.dictionary.Count() {
		return nil, errors.New("it points outside its dictionary")
	}
	return indexes, nil
}

func (c *column) decodeValues(code format.Encoding, data []byte, count int) (typed.Values, error) {
	encoding := parquet.LookupEncoding(code)
	extra, err := c.decodedSize(code, data, count)
	if err != nil {
		return typed.Values{}, err
	}
	if err := c.charge(&c.page.size, extra); err != nil {
		return typed.Values{}, err
	}
	physical, widened := c.physical, code == format.DeltaBinaryPacked && c.width == 4
	if widened {
		// DuckDB writes deltas of 33 bits between INT32 values, which the 32-bit decoder misreads without an error.
		physical = parquet.Int64Type
	}
	var buffer []byte
	if encoding.CanDecodeInPlace() {
		buffer = data
	}
	decoded, err := physical.Decode(physical.NewValues(buffer, nil), data, encoding)
	if err != nil {
		return typed.Values{}, err
	}
	v := typed.Values{Width: c.width}
	v.Data, v.Offsets = decoded.Data()
	if widened {
		v.Data = lowHalves(v.Data)
	}
	if v.Count() < count {
		return typed.Values{}, errTooFew
	}
	return v, nil
}

// lowHalves cuts little-endian 64-bit integers to 32 bits, in place.
func lowHalves(wide []byte) []byte {
	for i := range len(wide) / 8 {
		copy(wide[4*i:], wide[8*i:8*i+4])
	}
	return wide[:len(wide)/2]
}
