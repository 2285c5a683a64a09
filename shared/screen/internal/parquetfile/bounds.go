package parquetfile

import (
	"encoding/binary"
	"errors"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// Run-length and delta encodings can stand for gigabytes in a few bytes, and parquet-go decodes
// all that they claim. The functions here read the claims first.

// maxPadding is far more values than any writer adds to fill its last run.
const maxPadding = 1 << 16

var errTooMany = errors.New("it holds more values than its header says")

// trimRuns returns the runs, of values of a width in bits, that hold the first count values.
func trimRuns(data []byte, width, count int) ([]byte, error) {
	end := 0
	for left := int64(count); left > 0; {
		header, size := binary.Uvarint(data[end:])
		if size <= 0 {
			return nil, errTooFew
		}
		length, stored := int64(min(header>>1, 1<<32)), int64(width+7)/8
		if bitPacked := header&1 == 1; bitPacked {
			length, stored = 8*length, length*int64(width)
		}
		left -= length
		if left < -maxPadding {
			return nil, errTooMany
		}
		if stored > int64(len(data)-end-size) {
			return nil, errTooFew
		}
		end += size + int(stored)
	}
	return data[:end], nil
}

// decodedSize is the memory that count values take once decoded, beyond that of their encoded form.
func (c *column) decodedSize(encoding format.Encoding, data []byte, count int) (int64, error) {
	size := int64(count) * int64(c.width)
	if c.physical.Kind() == parquet.ByteArray {
		size = 4 * int64(count) // An offset for each.
	}
	switch encoding {
	case format.Plain:
		if c.width > 0 {
			return 0, nil
		}
	case format.RLE: // Booleans, after four bytes of length.
		runs := data[min(4, len(data)):]
		used, err := trimRuns(runs, 1, count)
		if err == nil && len(used) < len(runs) {
			err = errTooMany
		}
		return int64(count / 8), err
	case format.DeltaBinaryPacked:
		_, err := skipDeltas(data, count)
		return 8 * int64(count), err
	case format.DeltaLengthByteArray:
		_, err := skipDeltas(data, count)
		return size, err
	case format.DeltaByteArray: // Each value repeats a prefix of the one before, and those lengths come first.
		suffixes, err := skipDeltas(data, count)
		if err != nil || size > maxPageBytes {
			return size, err
		}
		if _, err := skipDeltas(suffixes, count); err != nil {
			return size, err
		}
		prefixes, err := parquet.DeltaBinaryPacked.DecodeInt32(nil, data)
		size += int64(len(data))
		for _, length := range prefixes {
			size += int64(max(length, 0))
		}
		return size, err
	}
	return size, nil
}

// skipDeltas checks that delta-encoded integers number about count, and returns what follows them.
func skipDeltas(data []byte, count int) ([]byte, error) {
	var header [4]uint64 // The block size, the miniblocks in a block, the number of values and the first value.
	for i := range header {
		value, size := binary.Uvarint(data)
		if size <= 0 {
			return nil, errTooFew
		}
		header[i], data = value, data[size:]
	}
	if header[2] > uint64(count)+maxPadding {
		return nil, errTooMany
	}
	if header[0] > maxPadding || header[1] == 0 || header[1] > header[0] {
		return nil, errors.New("its blocks have an impossible size")
	}
	miniblocks, perMiniblock := int(header[1]), int(header[0]/header[1])
	for left := int(header[2]) - 1; left > 0; {
		_, size := binary.Uvarint(data) // The block's smallest delta.
		if size <= 0 || size+miniblocks > len(data) {
			return nil, errTooFew
		}
		widths := data[size : size+miniblocks]
		data = data[size+miniblocks:]
		for i := 0; i < miniblocks && left > 0; i++ {
			// Some writers do not pad the last miniblock.
			data = data[min(len(data), int(widths[i])*perMiniblock/8):]
			left -= perMiniblock
		}
	}
	return data, nil
}
