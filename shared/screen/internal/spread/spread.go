// Package spread screens one large text file on all cores. Its format cuts the records in order, and forks of
// the writer turn chunks of them into rows.
package spread

import (
	"cmp"
	"runtime"
	"slices"

	"github.com/freshet-data/freshet/shared/screen/internal/lines"
	"github.com/freshet-data/freshet/shared/screen/internal/row"
)

const (
	// inlineBytes is how much of a file is screened before other cores are worth starting.
	inlineBytes  = 1 << 20
	chunkBytes   = 256 << 10
	chunkRecords = 4096
	maxWorkers   = 8
)

// Take is given each record of a file. The record is valid until it returns.
type Take func(*lines.Line) error

// Write writes the records that cut hands over. Each fork decodes them with what decoderFor returns for its row.
func Write(w *row.Writer, d row.Decoder, decoderFor func(*row.Row) row.Decoder, cut func(Take) error) error {
	cores := min(runtime.GOMAXPROCS(0), maxWorkers)
	if cores == 1 || !w.CanFork() {
		return cut(func(record *lines.Line) error { return w.Write(d, record) })
	}
	r := &ring{writer: w, decoder: d, decoderFor: decoderFor, chunks: make([]*chunk, cores+1)}
	defer r.stop()
	err := cut(r.take)
	if r.err != nil {
		return r.err
	}
	return cmp.Or(r.flush(), err) // An error of the records comes before that of what follows them.
}

// ring fills and screens its chunks in turn, so that their rows reach the writer in order.
type ring struct {
	writer     *row.Writer
	decoder    row.Decoder
	decoderFor func(*row.Row) row.Decoder
	chunks     []*chunk
	// at is the place of the chunk being filled.
	at int
	// inline counts the bytes that the writer has screened itself.
	inline int
	err    error
}

func (r *ring) take(record *lines.Line) error {
	size := len(record.Raw)
	switch c := r.chunks[r.at]; {
	case r.inline < inlineBytes || size > chunkBytes:
		r.inline += size
		if r.err = r.flush(); r.err == nil {
			r.err = r.writer.Write(r.decoder, record)
		}
		return r.err
	case c != nil && (len(c.bytes)+size > chunkBytes || len(c.records) == chunkRecords):
		r.err = r.advance()
	}
	if r.chunks[r.at] == nil {
		fork := r.writer.Fork()
		r.chunks[r.at] = &chunk{fork: fork, decoder: r.decoderFor(fork.Row())}
	}
	r.chunks[r.at].add(record)
	return r.err
}

// advance starts the chunk being filled, and frees the oldest to take its place.
func (r *ring) advance() error {
	if c := r.chunks[r.at]; c != nil && len(c.records) > 0 {
		c.done = make(chan struct{})
		go c.screen()
	}
	r.at = (r.at + 1) % len(r.chunks)
	c := r.chunks[r.at]
	if c == nil || c.done == nil {
		return nil
	}
	<-c.done
	err := r.writer.Join(c.fork, r.decoder)
	c.done, c.records, c.bytes = nil, c.records[:0], c.bytes[:0]
	return err
}

func (r *ring) flush() error {
	if !slices.ContainsFunc(r.chunks, func(c *chunk) bool { return c != nil && len(c.records) > 0 }) {
		return nil
	}
	for range r.chunks {
		if err := r.advance(); err != nil {
			return err
		}
	}
	return nil
}

func (r *ring) stop() {
	for _, c := range r.chunks {
		if c != nil && c.done != nil {
			<-c.done
		}
	}
}

// chunk is some consecutive records, with the fork that screens them.
type chunk struct {
	fork    *row.Fork
	decoder row.Decoder
	records []lines.Line
	// bytes holds the records' own copies.
	bytes []byte
	// done is set from the start of the work until it is joined.
	done chan struct{}
}

func (c *chunk) add(record *lines.Line) {
	kept := *record
	kept.Raw = c.keep(record.Raw)
	kept.Text = kept.Raw
	if len(record.Text) != len(record.Raw) || len(record.Raw) > 0 && &record.Text[0] != &record.Raw[0] {
		kept.Text = c.keep(record.Text)
	}
	c.records = append(c.records, kept)
}

func (c *chunk) keep(text []byte) []byte {
	c.bytes = append(c.bytes, text...)
	return c.bytes[len(c.bytes)-len(text):]
}

func (c *chunk) screen() {
	defer close(c.done)
	for i := range c.records {
		c.fork.Write(c.decoder, &c.records[i])
	}
}
