package container

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"

	"github.com/freshet-data/freshet/shared/screen/report"
)

// Part is the data of a file, or of one member of a zip archive, after decompression.
type Part struct {
	*bufio.Reader
	Name string
	// Member is set in an archive of several parts. It is the name, fit for a message.
	Member string
	// stored is nil unless the data lies in the bucket as it is.
	stored *io.SectionReader
	// isWorkbook is set for a zip archive that has a workbook's members.
	isWorkbook bool
}

const (
	// MaxBytes bounds the data of a file, once it is decompressed.
	MaxBytes = 64 << 30
	// BufferBytes is how much of a part is read at a time.
	BufferBytes = 64 << 10
	// maxHeldFileBytes bounds a Parquet file or workbook that must be decompressed into memory, as it is read from its end.
	maxHeldFileBytes = 128 << 20
	// maxWindow is what the zstd command reads without --long, and twice what xz -9 needs.
	maxWindow = 128 << 20
)

func newPart(name string, data io.Reader) Part {
	return Part{Reader: bufio.NewReaderSize(data, BufferBytes), Name: name}
}

// With returns the part with other data, which a format has made from its own.
func (f Part) With(data io.Reader) Part {
	return Part{Reader: bufio.NewReaderSize(data, BufferBytes), Name: f.Name, Member: f.Member}
}

// Head returns the bytes that can hold a signature, without reading them. An error comes again with the first read.
func (f Part) Head() []byte {
	head, _ := f.Peek(signatureBytes)
	return head
}

// Err says why a part has no first byte, unless it is just empty.
func (f Part) Err() error {
	if _, err := f.Peek(1); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// RandomAccess returns all the data, for a format that is read from its end.
func (f Part) RandomAccess() (*io.SectionReader, error) {
	if f.stored != nil {
		return f.stored, nil
	}
	data, err := io.ReadAll(io.LimitReader(f, maxHeldFileBytes+1))
	if len(data) > maxHeldFileBytes {
		err = report.Refuse("it is compressed as a whole, and holds more than %s; upload the file itself", humanize.IBytes(maxHeldFileBytes))
	}
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), err
}

// decompressors are by the kind of file that they read.
var decompressors = map[Kind]func(io.Reader) (io.ReadCloser, error){
	Gzip:      func(stored io.Reader) (io.ReadCloser, error) { return gzip.NewReader(stored) },
	bzip2Kind: func(stored io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(stored)), nil },
	xzKind: func(stored io.Reader) (io.ReadCloser, error) {
		decoder, err := xz.NewReader(stored, maxWindow)
		return io.NopCloser(decoder), err
	},
	zstdKind: func(stored io.Reader) (io.ReadCloser, error) {
		decoder, err := zstd.NewReader(stored, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	},
}

func (f *File) decompress(file Part, read func(Part) error) error {
	found, _ := file.Identify()
	open := decompressors[found.Kind]
	if open == nil {
		return read(file)
	}
	plain, err := open(file)
	if err != nil {
		return damaged(found.Kind, err)
	}
	defer plain.Close()
	return read(file.With(&expansion{plain: plain, kind: found.Kind, total: &f.expanded}))
}

// expansion reads what a decompressor gives. It turns a fault, or too much data, into a refusal.
type expansion struct {
	plain io.Reader
	kind  Kind
	// total is shared by all parts of the file.
	total *int64
	err   error
}

func (e *expansion) Read(buffer []byte) (int, error) {
	if e.err != nil {
		return 0, e.err
	}
	n, err := e.plain.Read(buffer)
	*e.total += int64(n)
	_, isRefused := errors.AsType[*report.Refusal](err)
	switch {
	case *e.total > MaxBytes:
		e.err = ErrTooMuchData
	case errors.Is(err, zstd.ErrWindowSizeExceeded):
		e.err = report.Refuse("it is %s with a window of more than %s; compress it without --long", e.kind, humanize.IBytes(maxWindow))
	case errors.Is(err, xz.ErrMemlimit):
		e.err = report.Refuse("it is %s with a dictionary of more than %s; compress it with a preset, such as -9", e.kind, humanize.IBytes(maxWindow))
	case err == nil || err == io.EOF || isRefused: //nolint:errorlint // A wrapped EOF is a stream that is cut short.
		e.err = err
	default:
		e.err = damaged(e.kind, err)
	}
	return n, e.err
}

// ErrTooMuchData refuses a file past MaxBytes.
var ErrTooMuchData = report.Refuse("it holds more than %s once decompressed; split it into smaller files", humanize.IBytes(MaxBytes))

func damaged(kind Kind, err error) error {
	return report.Refuse("it is %s, and cut short or damaged (%v); upload it again", kind, err)
}
