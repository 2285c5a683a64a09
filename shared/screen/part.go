package screen

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// part is the data of a file, or of one member of a zip archive, after decompression.
type part struct {
	*bufio.Reader
	name string
	// stored is nil unless the data lies in the bucket as it is.
	stored *io.SectionReader
}

const (
	partBuffer = 64 << 10
	// maxHeldFileBytes bounds a Parquet file that must be decompressed into memory, as it is read from its end.
	maxHeldFileBytes = 128 << 20
	// maxZstdWindow is what the zstd command reads without --long.
	maxZstdWindow = 128 << 20
)

func newPart(name string, data io.Reader) part {
	return part{Reader: bufio.NewReaderSize(data, partBuffer), name: name}
}

// head returns the bytes that can hold a signature, without reading them. An error comes again with the first read.
func (f part) head() []byte {
	head, _ := f.Peek(signatureBytes)
	return head
}

// err says why a part has no first byte, unless it is just empty.
func (f part) err() error {
	if _, err := f.Peek(1); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (f part) randomAccess() (*io.SectionReader, error) {
	if f.stored != nil {
		return f.stored, nil
	}
	data, err := io.ReadAll(io.LimitReader(f, maxHeldFileBytes+1))
	if len(data) > maxHeldFileBytes {
		err = refuse("it is compressed as a whole, and holds more than %s; upload the file itself", humanize.IBytes(maxHeldFileBytes))
	}
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), err
}

// decompressors are by the name of their signature.
var decompressors = map[string]func(io.Reader) (io.ReadCloser, error){
	gzipFile:  func(stored io.Reader) (io.ReadCloser, error) { return gzip.NewReader(stored) },
	bzip2File: func(stored io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(stored)), nil },
	zstdFile: func(stored io.Reader) (io.ReadCloser, error) {
		decoder, err := zstd.NewReader(stored, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	},
}

// eachPart hands over the data in the content, which is known by its first bytes and not by its name.
func (p *pass) eachPart(content Content, read func(part) error) error {
	file := newPart(p.Object.Name, content)
	file.stored = io.NewSectionReader(content, 0, p.Object.Size)
	found, _ := identify(file.head())
	p.noteCompression(found.name)
	if found.name == zipFile {
		return p.eachMember(file.stored, read)
	}
	return p.decompress(file, read)
}

func (p *pass) decompress(file part, read func(part) error) error {
	found, _ := identify(file.head())
	open := decompressors[found.name]
	if open == nil {
		return read(file)
	}
	plain, err := open(file)
	if err != nil {
		return damaged(found.name, err)
	}
	defer plain.Close()
	return read(newPart(file.name, &expansion{plain: plain, kind: found.name, total: &p.expanded}))
}

// expansion reads what a decompressor gives. It turns a fault, or too much data, into a refusal.
type expansion struct {
	plain io.Reader
	kind  string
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
	_, isRefused := errors.AsType[*Refusal](err)
	switch {
	case *e.total > maxFileBytes:
		e.err = errTooMuchData
	case errors.Is(err, zstd.ErrWindowSizeExceeded):
		e.err = refuse("it is %s with a window of more than %s; compress it without --long", e.kind, humanize.IBytes(maxZstdWindow))
	case err == nil || err == io.EOF || isRefused: //nolint:errorlint // A wrapped EOF is a stream that is cut short.
		e.err = err
	default:
		e.err = damaged(e.kind, err)
	}
	return n, e.err
}

var errTooMuchData = refuse("it holds more than %s once decompressed; split it into smaller files", humanize.IBytes(maxFileBytes))

func damaged(kind string, err error) error {
	return refuse("it is %s, and cut short or damaged (%v); upload it again", kind, err)
}
