package parquetjson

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
		return 8 * int64(count), checkDeltaCount(data, count)
	case format.DeltaLengthByteArray:
		return size, checkDeltaCount(data, count)
	case format.DeltaByteArray: // Each value repeats a prefix of the one before, and those lengths come first.
		if err := checkDeltaCount(data, count); err != nil || size > maxPageBytes {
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

// checkDeltaCount reads the number of values, which follows the block size and the number of miniblocks.
func checkDeltaCount(data []byte, count int) error {
	var claimed uint64
	for range 3 {
		var size int
		claimed, size = binary.Uvarint(data)
		if size <= 0 {
			return errTooFew
		}
		data = data[size:]
	}
	if claimed > uint64(count)+maxPadding {
		return errTooMany
	}
	return nil
}
