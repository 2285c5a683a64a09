// Package store keeps versioned JSON documents in the work bucket. Its conditional writes are
// the only coordination between function instances.
package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"

	"github.com/freshet-data/freshet/shared/cloud"
)

// FormatVersion is written in every document. It must rise whenever a document gains a field, because an
// older release would drop that field when it rewrites the document. It refuses a later version instead.
const FormatVersion = 2

// Upgrader is a document that needs a change when it was written in format version 1.
type Upgrader interface{ FromVersion1() }

// Folder is a prefix of the work bucket.
type Folder struct {
	bucket *storage.BucketHandle
	prefix string
}

// Root is the whole work bucket.
func Root(env *cloud.Env) Folder { return Folder{bucket: env.Storage.Bucket(env.Config.WorkBucket)} }

// In returns a folder inside f.
func (f Folder) In(path ...string) Folder {
	return Folder{f.bucket, f.prefix + strings.Join(path, "/") + "/"}
}

// Object returns the handle of an object in f.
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
	reader, err := f.Object(name).NewReader(ctx)
	if errors.Is(err, storage.ErrObjectNotExist) {
		return document.Data, 0, nil
	}
	var data []byte
	if err == nil {
		defer reader.Close()
		data, err = io.ReadAll(reader)
	}
	if err != nil {
		return document.Data, 0, fmt.Errorf("read %s: %w", f.URI(name), err)
	}
	err = json.Unmarshal(data, &document)
	switch {
	case document.Version > FormatVersion:
		err = cloud.Permanentf("%s has format version %d, and this release reads up to %d; upgrade Freshet", f.URI(name), document.Version, FormatVersion)
	case err != nil || document.Version == 0:
		err = cloud.Permanentf("%s is not a document that Freshet wrote; restore it from the bucket's soft-deleted objects", f.URI(name))
	case document.Version == 1:
		upgrade(&document.Data)
	}
	return document.Data, reader.Attrs.Generation, err
}

// upgrade takes a document that was read as a value or as a pointer.
func upgrade[T any](document *T) {
	if old, ok := any(document).(Upgrader); ok {
		old.FromVersion1()
	} else if old, ok := any(*document).(Upgrader); ok {
		old.FromVersion1()
	}
}

// Summarizer is a document that repeats its gist in the object's metadata, where a listing shows it.
type Summarizer interface{ Summary() string }

const summaryKey = "summary"

// Write stores a document if the object still has the generation, which is zero to create it.
// False means that someone was quicker, perhaps this very call on an attempt whose reply was lost.
func Write[T any](ctx context.Context, f Folder, name string, document T, generation int64) (bool, error) {
	data, err := json.Marshal(envelope[T]{FormatVersion, document})
	if err != nil {
		return false, fmt.Errorf("encode %s: %w", f.URI(name), err)
	}
	writer := f.Object(name).If(storage.Conditions{GenerationMatch: generation, DoesNotExist: generation == 0}).NewWriter(ctx)
	writer.ContentType, writer.ChunkSize = "application/json", len(data)+1
	if summarizer, ok := any(document).(Summarizer); ok {
		writer.Metadata = map[string]string{summaryKey: summarizer.Summary()}
	}
	_, _ = writer.Write(data) // Close reports its error.
	err = writer.Close()
	if cloud.StatusCode(err) == http.StatusPreconditionFailed {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("write %s: %w", f.URI(name), err)
	}
	return true, nil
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

// Delete removes an object if it has the generation, or in any case if that is zero.
func (f Folder) Delete(ctx context.Context, name string, generation int64) error {
	object := f.Object(name)
	if generation != 0 {
		object = object.If(storage.Conditions{GenerationMatch: generation})
	}
	err := object.Delete(ctx)
	if err == nil || errors.Is(err, storage.ErrObjectNotExist) || cloud.StatusCode(err) == http.StatusPreconditionFailed {
		return nil
	}
	return fmt.Errorf("delete %s: %w", f.URI(name), err)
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
	query := &storage.Query{Prefix: f.prefix}
	if q.From != "" {
		query.StartOffset = f.prefix + q.From
	}
	if q.Before != "" {
		query.EndOffset = f.prefix + q.Before
	}
	if err := query.SetAttrSelection([]string{"Name", "Generation", "Created", "Metadata"}); err != nil {
		return nil, err
	}
	objects := f.bucket.Objects(ctx, query)
	objects.PageInfo().MaxSize = min(q.Limit, 1000)
	var entries []Entry
	for q.Limit == 0 || len(entries) < q.Limit {
		attrs, err := objects.Next()
		if errors.Is(err, iterator.Done) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("list %s: %w", f.URI(""), err)
		}
		entries = append(entries, Entry{strings.TrimPrefix(attrs.Name, f.prefix), attrs.Generation, attrs.Created, attrs.Metadata[summaryKey]})
	}
	return entries, nil
}
