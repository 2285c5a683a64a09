package landing

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"

	"github.com/freshet-data/freshet/shared/config"
)

// Span is a range of object names. An empty end is open.
type Span struct{ From, Before string }

// Under spans the names that start with the prefix.
func Under(prefix string) Span {
	if prefix == "" {
		return Span{}
	}
	runes := []rune(prefix)
	runes[len(runes)-1]++
	return Span{prefix, string(runes)}
}

// Has reports whether name lies in the span.
func (s Span) Has(name string) bool { return name >= s.From && (s.Before == "" || name < s.Before) }

// Listing is everything under a source's prefix within a span.
type Listing struct {
	Span  Span
	Files []File
}

// With returns the listing's files that have the verdict.
func (l Listing) With(verdict Verdict) []File {
	var files []File
	for _, f := range l.Files {
		if f.Verdict == verdict {
			files = append(files, f)
		}
	}
	return files
}

// Listings are of several spans.
type Listings []Listing

// Has reports whether any of the spans has the name.
func (ls Listings) Has(name string) bool {
	return slices.ContainsFunc(ls, func(l Listing) bool { return l.Span.Has(name) })
}

// All joins the files, and has no span.
func (ls Listings) All() Listing {
	var all Listing
	for _, l := range ls {
		all.Files = append(all.Files, l.Files...)
	}
	return all
}

// List returns the span's objects. With a limit above zero it stops at the first folder boundary
// past that many, and the listing's span then ends there.
func (b Bucket) List(ctx context.Context, source *config.Source, span Span, limit int) (Listing, error) {
	listing := Listing{Span: span}
	err := b.each(ctx, source, span, 0, func(file File) bool {
		if n := len(listing.Files); limit > 0 && n >= limit && (file.Day.IsZero() || file.Folder != listing.Files[n-1].Folder) {
			listing.Span.Before = file.start()
			return false
		}
		listing.Files = append(listing.Files, file)
		return true
	})
	return listing, err
}

// start is where a listing must begin or end to have all of the file's folder or none.
func (f File) start() string {
	if f.Day.IsZero() {
		return f.Name
	}
	return f.Folder
}

// each visits the span's objects in order, until visit returns false. A page size of zero is the greatest.
func (b Bucket) each(ctx context.Context, source *config.Source, span Span, pageSize int, visit func(File) bool) error {
	return b.query(ctx, source, storage.Query{Prefix: source.Prefix, StartOffset: span.From, EndOffset: span.Before}, pageSize, visit)
}

// All returns the objects whose names start with the prefix, whatever their source.
func (b Bucket) All(ctx context.Context, prefix string) (objects []Object, err error) {
	err = b.visitObjects(ctx, storage.Query{Prefix: prefix}, 0, func(object Object) bool {
		objects = append(objects, object)
		return true
	})
	return objects, err
}

func (b Bucket) query(ctx context.Context, source *config.Source, query storage.Query, pageSize int, visit func(File) bool) error {
	return b.visitObjects(ctx, query, pageSize, func(object Object) bool { return visit(File{object, Place(b.Config, source, object.Name)}) })
}

func (b Bucket) visitObjects(ctx context.Context, query storage.Query, pageSize int, visit func(Object) bool) error {
	if err := query.SetAttrSelection([]string{"Name", "Generation", "Size", "Created", "CRC32C"}); err != nil {
		return err
	}
	objects := b.Handle.Objects(ctx, &query)
	objects.PageInfo().MaxSize = pageSize
	for {
		attrs, err := objects.Next()
		switch {
		case errors.Is(err, iterator.Done):
			return nil
		case err != nil:
			return fmt.Errorf("list gs://%s/%s: %w", b.Config.Bucket, query.Prefix, err)
		case !visit(FromAttrs(attrs)):
			return nil
		}
	}
}
