package intake

import (
	"context"
	"fmt"
	"io"

	"cloud.google.com/go/storage"

	"github.com/freshet-data/freshet/shared/ledger"
)

// pinned reads one generation as it is stored: in one stream, or in ranges for Parquet and zip.
type pinned struct {
	ctx    context.Context
	object *storage.ObjectHandle
	stream *storage.Reader
	// begun says that the object has been opened.
	begun bool
}

// openCopy reads nothing if the name is empty.
func (in Intake) openCopy(ctx context.Context, name string) *pinned {
	if name == "" {
		return &pinned{}
	}
	return &pinned{ctx: ctx, object: in.Book.Copies.Object(name)}
}

func (p *pinned) Read(buffer []byte) (int, error) {
	if p.object == nil {
		return 0, io.EOF
	} else if p.stream == nil {
		var err error
		p.stream, err = p.object.NewReader(p.ctx)
		if err != nil {
			return 0, err
		}
	}
	p.begun = true
	return p.stream.Read(buffer)
}

func (p *pinned) ReadAt(buffer []byte, offset int64) (int, error) {
	part, err := p.object.NewRangeReader(p.ctx, offset, int64(len(buffer)))
	if err != nil {
		return 0, err
	}
	defer part.Close()
	p.begun = true
	n, err := io.ReadFull(part, buffer[:min(int64(len(buffer)), part.Remain())])
	if err == nil && n < len(buffer) {
		err = io.EOF
	}
	return n, err
}

func (p *pinned) close() {
	if p.stream != nil {
		_ = p.stream.Close()
	}
}

// copyWriter streams a copy to the work bucket. The object exists only after commit, and only if it has content.
type copyWriter struct {
	book    ledger.Book
	name    string
	ctx     context.Context
	abandon context.CancelFunc
	upload  *storage.Writer
	size    int64
}

func newCopy(ctx context.Context, book ledger.Book, name string) *copyWriter {
	ctx, abandon := context.WithCancel(ctx)
	return &copyWriter{book: book, name: name, ctx: ctx, abandon: abandon}
}

func (c *copyWriter) Write(data []byte) (int, error) {
	if c.upload == nil {
		c.upload = c.book.Copies.Object(c.name).NewWriter(c.ctx)
		// One unbuffered request keeps memory flat. If it fails, the whole file is screened again.
		c.upload.ContentType, c.upload.ChunkSize = "application/x-ndjson", 0
	}
	c.size += int64(len(data))
	return c.upload.Write(data)
}

// commit returns the copy's name, or "" if nothing was written.
func (c *copyWriter) commit() (string, error) {
	if c.upload == nil {
		return "", nil
	}
	if err := c.upload.Close(); err != nil {
		return "", fmt.Errorf("write %s: %w", c.book.Copies.URI(c.name), err)
	}
	return c.name, nil
}

// byteCount measures a copy without keeping it.
type byteCount int64

func (c *byteCount) Write(data []byte) (int, error) {
	*c += byteCount(len(data))
	return len(data), nil
}
