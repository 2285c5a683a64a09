package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/screen/guess"
)

// This file lists and reads the objects that sources are drafted from.

// Store is a folder on this machine, or in a bucket.
type Store struct {
	// Objects are in order, under their names below that folder.
	Objects []landing.Object
	// HasTimes says that they have the times at which they landed.
	HasTimes bool
	read     func(object landing.Object, buffer []byte, offset int64) error
}

// maxObjects bounds the names that are held in memory.
const maxObjects = 1_000_000

var errTooMany = fmt.Errorf("it has more than %s objects; give --from one folder of it at a time", humanize.Comma(maxObjects))

// LocalStore takes a folder, or some of its files by their names below it.
func LocalStore(folder string, names ...string) (Store, error) {
	s := Store{read: func(object landing.Object, buffer []byte, offset int64) error {
		file, err := os.Open(filepath.Join(folder, object.Name))
		if err != nil {
			return err
		}
		_, err = file.ReadAt(buffer, offset)
		return errors.Join(err, file.Close())
	}}
	add := func(name string) error {
		info, err := os.Stat(filepath.Join(folder, name))
		switch {
		case err != nil || info.IsDir():
		case !info.Mode().IsRegular():
			err = fmt.Errorf("%s cannot be read more than once; save it as a file", filepath.Join(folder, name))
		case len(s.Objects) == maxObjects:
			err = errTooMany
		default:
			s.Objects = append(s.Objects, landing.Object{Name: name, Size: info.Size()})
		}
		return err
	}
	var err error
	for _, name := range names {
		err = cmp.Or(err, add(name))
	}
	if len(names) == 0 {
		err = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == ".freshet" && entry.IsDir() {
				return fs.SkipDir
			}
			return cmp.Or(err, add(name))
		})
	}
	slices.SortFunc(s.Objects, func(a, b landing.Object) int { return strings.Compare(a.Name, b.Name) })
	return s, err
}

func bucketReader(ctx context.Context, bucket landing.Bucket, prefix string) Store {
	return Store{HasTimes: true, read: func(object landing.Object, buffer []byte, offset int64) error {
		part, err := bucket.Handle.Object(prefix+object.Name).Generation(object.Generation).ReadCompressed(true).NewRangeReader(ctx, offset, int64(len(buffer)))
		if err != nil {
			return err
		}
		_, err = io.ReadFull(part, buffer)
		return errors.Join(err, part.Close())
	}}
}

// BucketStore lists the objects under a prefix.
func BucketStore(ctx context.Context, bucket landing.Bucket, prefix string) (Store, error) {
	s := bucketReader(ctx, bucket, prefix)
	listing, err := bucket.List(ctx, &config.Source{Prefix: prefix}, landing.Span{}, maxObjects)
	if listing.Span.Before != "" {
		return s, errTooMany
	}
	for _, file := range listing.Files {
		if file.Name = strings.TrimPrefix(file.Name, prefix); file.Name != "" {
			s.Objects = append(s.Objects, file.Object)
		}
	}
	return s, err
}

// blockBytes is how much of an object is fetched at a time, and keptBlocks how many are kept for the next pass over it.
const (
	blockBytes = 512 << 10
	keptBlocks = 16
)

// content reads one object in blocks.
type content struct {
	store  Store
	object landing.Object
	mutex  sync.Mutex
	blocks map[int64][]byte
}

// storageError is a failure to read an object, which says nothing of what it holds.
type storageError struct{ error }

func (c *content) ReadAt(buffer []byte, offset int64) (n int, err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for n < len(buffer) && offset < c.object.Size {
		start := offset - offset%blockBytes
		if c.blocks[start] == nil {
			block := make([]byte, min(blockBytes, c.object.Size-start))
			if err := c.store.read(c.object, block, start); err != nil {
				return n, storageError{fmt.Errorf("read %q: %w", c.object.Name, err)}
			} else if len(c.blocks) == keptBlocks {
				clear(c.blocks)
			}
			c.blocks[start] = block
		}
		copied := copy(buffer[n:], c.blocks[start][offset-start:])
		n, offset = n+copied, offset+int64(copied)
	}
	if n < len(buffer) {
		return n, io.EOF
	}
	return n, nil
}

// sample takes the name under which the object lands.
func (s Store) sample(object landing.Object, name string, maxRecords int) guess.Sample {
	return guess.Sample{Name: name, Size: object.Size, MaxRecords: maxRecords, Content: &content{store: s, object: object, blocks: map[int64][]byte{}}}
}
