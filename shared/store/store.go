// Package store keeps versioned JSON documents in the work bucket. Its conditional writes are
// the only coordination between function instances.
package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"cloud.google.com/go/storage"

	"github.com/freshet-data/freshet/shared/cloud"
)

// FormatVersion is written in every document. It must rise whenever a document gains a field, because an
// older release would drop that field when it rewrites the document. It refuses a later version instead.
const FormatVersion = 2

// Upgrader is a document that needs a change when it was written in format version 1.
// It has been decoded as far as today's type goes, and gets its JSON for the fields that have gone since.
type Upgrader interface{ FromVersion1(stored json.RawMessage) }

// Folder is a prefix of the work bucket.
type Folder struct {
	bucket  *storage.BucketHandle
	objects objects
	prefix  string
}

// Root is the whole work bucket, or the environment's folder in it.
func Root(env *cloud.Env) Folder {
	handle := env.Storage.Bucket(env.Config.WorkBucket)
	return Folder{bucket: handle, objects: bucket{handle}, prefix: env.WorkFolder}
}

// In returns a folder inside f.
func (f Folder) In(path ...string) Folder {
	f.prefix += strings.Join(path, "/") + "/"
	return f
}

// Object returns the handle of an object in f. It is that of the work bucket, even in a draft.
func (f Folder) Object(name string) *storage.ObjectHandle { return f.bucket.Object(f.prefix + name) }

// URI is the gs:// address of an object in f.
func (f Folder) URI(name string) string {
	return "gs://" + f.bucket.BucketName() + "/" + f.prefix + name
}

type envelope[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

// Read returns a document and its generation, which is zero when there is none.
func Read[T any](ctx context.Context, f Folder, name string) (T, int64, error) {
	var document envelope[T]
	data, generation, err := f.objects.read(ctx, f.prefix+name)
	if err != nil {
		return document.Data, 0, fmt.Errorf("read %s: %w", f.URI(name), err)
	} else if generation == 0 {
		return document.Data, 0, nil
	}
	err = json.Unmarshal(data, &document)
	switch {
	case document.Version > FormatVersion:
		err = cloud.Permanentf("%s has format version %d, and this release reads up to %d; upgrade Freshet", f.URI(name), document.Version, FormatVersion)
	case err != nil || document.Version == 0:
		err = cloud.Permanentf("%s is not a document that Freshet wrote; put back the object that was there, or else remove the source's folder and adopt its table", f.URI(name))
	case document.Version == 1:
		var stored envelope[json.RawMessage]
		err = json.Unmarshal(data, &stored)
		upgrade(&document.Data, stored.Data)
	}
	return document.Data, generation, err
}

// upgrade takes a document that was read as a value or as a pointer.
func upgrade[T any](document *T, stored json.RawMessage) {
	if old, ok := any(document).(Upgrader); ok {
		old.FromVersion1(stored)
	} else if old, ok := any(*document).(Upgrader); ok {
		old.FromVersion1(stored)
	}
}

// Summarizer is a document that repeats its gist in the object's metadata, where a listing shows it.
type Summarizer interface{ Summary() string }

// Write stores a document if the object still has the generation, which is zero to create it.
// False means that someone was quicker, perhaps this very call on an attempt whose reply was lost.
func Write[T any](ctx context.Context, f Folder, name string, document T, generation int64) (bool, error) {
	data, err := json.Marshal(envelope[T]{FormatVersion, document})
	if err != nil {
		return false, fmt.Errorf("encode %s: %w", f.URI(name), err)
	}
	var summary string
	if summarizer, ok := any(document).(Summarizer); ok {
		summary = summarizer.Summary()
	}
	written, err := f.objects.write(ctx, f.prefix+name, data, summary, generation)
	if err != nil {
		return false, fmt.Errorf("write %s: %w", f.URI(name), err)
	}
	return written, nil
}

// Put replaces a document, whatever it holds.
func Put[T any](ctx context.Context, f Folder, name string, document T) error {
	_, err := Update(ctx, f, name, func(stored *T) bool {
		*stored = document
		return true
	})
	return err
}

// Update reads a document, applies change and writes it back, starting over if another writer came
// between. A change that returns false writes nothing. It must be safe to apply twice.
func Update[T any](ctx context.Context, f Folder, name string, change func(*T) bool) (T, error) {
	for {
		document, generation, err := Read[T](ctx, f, name)
		if err != nil || !change(&document) {
			return document, err
		}
		if written, err := Write(ctx, f, name, document, generation); written || err != nil {
			return document, err
		}
	}
}

// WriteRows stores an object with a line of JSON for each row, for a job to read.
func WriteRows[Row any](ctx context.Context, f Folder, name string, rows ...Row) (err error) {
	upload := f.Object(name).NewWriter(ctx)
	upload.ChunkSize = 0 // One request, without a buffer of 16 MiB.
	for i, encoder := 0, json.NewEncoder(upload); i < len(rows) && err == nil; i++ {
		err = encoder.Encode(rows[i])
	}
	if err = errors.Join(err, upload.Close()); err != nil {
		return fmt.Errorf("write %s: %w", f.URI(name), err)
	}
	return nil
}

// Delete removes an object if it has the generation, or in any case if that is zero.
func (f Folder) Delete(ctx context.Context, name string, generation int64) error {
	if err := f.objects.delete(ctx, f.prefix+name, generation); err != nil {
		return fmt.Errorf("delete %s: %w", f.URI(name), err)
	}
	return nil
}

// Entry is a listed object.
type Entry struct {
	Name       string
	Generation int64
	Created    time.Time
	Summary    string
}

// Query narrows a listing to names from From up to Before, and to Limit of them. Zero values do not narrow.
type Query struct {
	From, Before string
	Limit        int
}

// List returns the folder's objects in order of name.
func (f Folder) List(ctx context.Context, q Query) ([]Entry, error) {
	entries, err := f.objects.list(ctx, f.prefix, q)
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", f.URI(""), err)
	}
	return entries, nil
}
