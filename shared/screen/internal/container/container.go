// Package container takes the data out of a stored file, which may be compressed or a zip archive.
// It knows a file by its first bytes, and not by its name.
package container

import (
	"cmp"
	"io"
)

// Content is one generation's stored bytes. Only Parquet and zip need ReadAt.
type Content interface {
	io.Reader
	io.ReaderAt
}

// File is a stored file that is read once.
type File struct {
	content *watchedContent
	whole   Part
	// expanded counts the bytes that came out of decompressors.
	expanded int64
}

// Open reads nothing yet.
func Open(name string, content Content, size int64) *File {
	f := &File{content: &watchedContent{Content: content}}
	f.whole = newPart(name, f.content)
	f.whole.stored = io.NewSectionReader(f.content, 0, size)
	return f
}

// Packing is the kind of compression or archive, or empty for a plain file. It must be asked before Each.
func (f *File) Packing() Kind {
	if found, _ := f.whole.Identify(); found.Kind == Zip || decompressors[found.Kind] != nil {
		return found.Kind
	}
	return ""
}

// Each hands over the file's data, or that of each member of an archive that holds data.
// A failure of the storage comes before any error that it has caused.
func (f *File) Each(holdsData func(member string) bool, read func(Part) error) (err error) {
	if f.Packing() == Zip {
		err = f.eachMember(f.whole.stored, holdsData, read)
	} else {
		err = f.decompress(f.whole, read)
	}
	return cmp.Or(f.content.err, err)
}

// watchedContent tells a failure of the storage from a fault of the file.
type watchedContent struct {
	Content
	err error
}

func (w *watchedContent) Read(p []byte) (int, error) { return w.watch(w.Content.Read(p)) }

func (w *watchedContent) ReadAt(p []byte, offset int64) (int, error) {
	return w.watch(w.Content.ReadAt(p, offset))
}

func (w *watchedContent) watch(n int, err error) (int, error) {
	if err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is a broken connection.
		w.err = err
	}
	return n, err
}
