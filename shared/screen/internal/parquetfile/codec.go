package parquetfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

var errWrongSize = errors.New("its size is not what its header says")

// codecs decompress into out and never past it. They return how much they wrote.
var codecs = map[format.CompressionCodec]func(out, stored []byte) (int, error){
	format.Snappy: func(out, stored []byte) (int, error) {
		if size, err := snappy.DecodedLen(stored); err != nil || size != len(out) {
			return 0, errWrongSize
		}
		plain, err := snappy.Decode(out, stored)
		return len(plain), err
	},
	format.Gzip: func(out, stored []byte) (int, error) {
		plain, err := gzip.NewReader(bytes.NewReader(stored))
		if err != nil {
			return 0, err
		}
		return readExactly(out, plain)
	},
	format.Brotli: func(out, stored []byte) (int, error) {
		return readExactly(out, brotli.NewReader(bytes.NewReader(stored)))
	},
	format.Zstd: func(out, stored []byte) (int, error) {
		plain, err := zstdDecoder().DecodeAll(stored, out[:0])
		return len(plain), err
	},
	format.Lz4Raw: func(out, stored []byte) (int, error) { return lz4.UncompressBlock(stored, out) },
	// Writers disagree on this older codec: Hadoop's frame their blocks, and others do not.
	format.Lz4: func(out, stored []byte) (int, error) {
		if hadoopLZ4(out, stored) {
			return len(out), nil
		}
		return lz4.UncompressBlock(stored, out)
	},
}

// hadoopLZ4 reports whether stored is a run of blocks, each after its plain and its stored size, that fills out.
func hadoopLZ4(out, stored []byte) bool {
	for len(stored) >= 8 {
		plain, size := int64(binary.BigEndian.Uint32(stored)), int64(binary.BigEndian.Uint32(stored[4:]))
		stored = stored[8:]
		if plain > int64(len(out)) || size > int64(len(stored)) {
			return false
		}
		if n, err := lz4.UncompressBlock(stored[:size], out[:plain]); err != nil || int64(n) != plain {
			return false
		}
		out, stored = out[plain:], stored[size:]
	}
	return len(out)+len(stored) == 0
}

var zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true)) // The option is valid.
	return decoder
})

// readExactly reads on to the end of the stream, where its checksum is verified.
func readExactly(out []byte, plain io.Reader) (int, error) {
	n, err := io.ReadFull(plain, out)
	if err != nil {
		return n, err
	}
	more, err := io.Copy(io.Discard, io.LimitReader(plain, 1))
	return n + int(more), err
}

func decompress(codec format.CompressionCodec, stored []byte, size int) ([]byte, error) {
	if codec == format.Uncompressed {
		return stored, nil
	}
	if size == 0 {
		return nil, nil
	}
	out := make([]byte, size)
	n, err := codecs[codec](out, stored)
	if err == nil && n != size {
		err = errWrongSize
	}
	return out, err
}

func checkCodec(codec format.CompressionCodec) error {
	if codec != format.Uncompressed && codecs[codec] == nil {
		return fmt.Errorf("its pages are compressed with %s, and Freshet reads SNAPPY, GZIP, ZSTD, BROTLI, LZ4 and LZ4_RAW", codec)
	}
	return nil
}
