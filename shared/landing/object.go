package landing

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"cloud.google.com/go/civil"
	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"

	"github.com/freshet-data/freshet/shared/config"
)

// Object is one generation of a landed object.
type Object struct {
	Name       string    `json:"name"`
	Generation int64     `json:"generation"`
	Size       int64     `json:"size"`
	Uploaded   time.Time `json:"uploaded"`
	CRC32C     uint32    `json:"crc32c,omitempty"`
}

// FromAttrs converts what Google's client reports.
func FromAttrs(attrs *storage.ObjectAttrs) Object {
	return Object{attrs.Name, attrs.Generation, attrs.Size, attrs.Created.UTC(), attrs.CRC32C}
}

// ID identifies the generation in characters that are safe in any name.
func (o Object) ID() string {
	sum := sha256.Sum256([]byte(o.Name))
	return fmt.Sprintf("%x-%d", sum[:10], o.Generation)
}

// Compare orders two generations of one object, older first. Generations are only promised to
// be unique, so the upload time decides.
func (o Object) Compare(other Object) int {
	return cmp.Or(o.Uploaded.Compare(other.Uploaded), cmp.Compare(o.Generation, other.Generation))
}

// File is a listed object, with what it is to the source.
type File struct {
	Object
	Placement
}

// Shard names the part of the ledger that records the file.
func (f File) Shard() string { return Shard(f.Name, f.Day) }

// Span is a range of object names. An empty end is open.
type Span struct{ From, Before string }

// Days spans the folders from first to last. With zero dates it spans the whole source.
func Days(source *config.Source, first, last civil.Date) Span {
	if first.IsZero() {
		return Span{}
	}
	// '0' is the character after '/'.
	return Span{Folder(source, first), source.Prefix + "dt=" + last.String() + "0"}
}

// recentDays is how many folders before today's every sweep and watchdog run lists.
const recentDays = 7

// Recent spans the last week's folders and everything after them. A flat source has no
// folders to tell old files by, so all of it is recent.
func Recent(cfg *config.Config, source *config.Source, now time.Time) Span {
	if source.Layout == config.Flat {
		return Span{}
	}
	return Span{From: Folder(source, cfg.Today(now).AddDays(-recentDays))}
}

// Has reports whether name lies in the span.
func (s Span) Has(name string) bool { return name >= s.From && (s.Before == "" || name < s.Before) }

// Bucket is the landing bucket. Freshet only ever reads it.
type Bucket struct {
	Config *config.Config
	Handle *storage.BucketHandle
}

// Open returns the configuration's landing bucket.
func Open(cfg *config.Config, client *storage.Client) Bucket {
	return Bucket{cfg, client.Bucket(cfg.Bucket)}
}

// Listing is everything under a source's prefix within a span.
type Listing struct {
	Span  Span
	Files []File
}

// List returns the span's objects. With a limit above zero it stops at the first folder boundary
// past that many, and the listing's span then ends there.
func (b Bucket) List(ctx context.Context, source *config.Source, span Span, limit int) (Listing, error) {
	query := &storage.Query{Prefix: source.Prefix, StartOffset: span.From, EndOffset: span.Before}
	if err := query.SetAttrSelection([]string{"Name", "Generation", "Size", "Created", "CRC32C"}); err != nil {
		return Listing{}, err
	}
	listing := Listing{Span: span}
	objects := b.Handle.Objects(ctx, query)
	for {
		attrs, err := objects.Next()
		if errors.Is(err, iterator.Done) {
			return listing, nil
		} else if err != nil {
			return Listing{}, fmt.Errorf("list gs://%s/%s: %w", b.Config.Bucket, source.Prefix, err)
		}
		file := File{FromAttrs(attrs), Place(b.Config, source, attrs.Name)}
		if n := len(listing.Files); limit > 0 && n >= limit && (file.Day.IsZero() || file.Day != listing.Files[n-1].Day) {
			listing.Span.Before = file.Name
			if !file.Day.IsZero() {
				listing.Span.Before = Folder(source, file.Day)
			}
			return listing, nil
		}
		listing.Files = append(listing.Files, file)
	}
}

// Stat looks up a generation, or the live one if that is zero. It returns false when there is none.
func (b Bucket) Stat(ctx context.Context, name string, generation int64) (Object, bool, error) {
	object := b.Handle.Object(name)
	if generation != 0 {
		object = object.Generation(generation)
	}
	attrs, err := object.Attrs(ctx)
	if errors.Is(err, storage.ErrObjectNotExist) {
		return Object{}, false, nil
	} else if err != nil {
		return Object{}, false, fmt.Errorf("look up %q in gs://%s: %w", name, b.Config.Bucket, err)
	}
	return FromAttrs(attrs), true, nil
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
