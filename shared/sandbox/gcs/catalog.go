package gcs

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"
)

// formatVersion is that of the catalog's journal.
const formatVersion = 1

// Object is one live generation.
type Object struct {
	Bucket          string            `json:"bucket"`
	Name            string            `json:"name"`
	Generation      int64             `json:"generation,omitempty"`
	Size            int64             `json:"size,omitempty"`
	CRC32C          uint32            `json:"crc32c,omitempty"`
	Created         time.Time         `json:"created,omitzero"`
	ContentType     string            `json:"content_type,omitempty"`
	ContentEncoding string            `json:"content_encoding,omitempty"`
	Metadata        map[string]string `json:"metadata,omitempty"`
	KMSKeyName      string            `json:"kms_key_name,omitempty"`
	// Blob names the stored bytes. In the journal, an entry without one is a deletion.
	Blob string `json:"blob,omitempty"`
}

// catalog maps names to blobs. A change is one appended line, so a process that is killed leaves
// each object either whole or absent.
type catalog struct {
	journal *os.File
	// buckets holds each bucket's objects in order of name.
	buckets map[string][]*Object
}

type journalHeader struct {
	Version int `json:"version"`
}

func openCatalog(path string) (*catalog, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	c := &catalog{buckets: map[string][]*Object{}}
	whole := data[:bytes.LastIndexByte(data, '\n')+1]
	live, entries := map[[2]string]*Object{}, -1
	for line := range bytes.Lines(whole) {
		entries++
		if entries == 0 {
			var header journalHeader
			if json.Unmarshal(line, &header) != nil || header.Version != formatVersion {
				return nil, fmt.Errorf("%s is not in format version %d; upgrade Freshet, or delete the sandbox's folder", path, formatVersion)
			}
			continue
		}
		object := new(Object)
		if err := json.Unmarshal(line, object); err != nil {
			return nil, fmt.Errorf("%s is damaged at line %d; delete the sandbox's folder to start afresh", path, entries+1)
		}
		if key := [2]string{object.Bucket, object.Name}; object.Blob == "" {
			delete(live, key)
		} else {
			live[key] = object
		}
	}
	for _, object := range live {
		c.buckets[object.Bucket] = append(c.buckets[object.Bucket], object)
	}
	for _, objects := range c.buckets {
		slices.SortFunc(objects, func(a, b *Object) int { return strings.Compare(a.Name, b.Name) })
	}
	if entries < 0 || len(whole) < len(data) || entries > 2*len(live)+100 {
		if err := c.rewrite(path); err != nil {
			return nil, err
		}
	}
	c.journal, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	return c, err
}

// rewrite replaces the journal with the live objects alone.
func (c *catalog) rewrite(path string) error {
	file, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	encoder := json.NewEncoder(buffered)
	err = encoder.Encode(journalHeader{formatVersion})
	for _, objects := range c.buckets {
		for _, object := range objects {
			err = errors.Join(err, encoder.Encode(object))
		}
	}
	if err := errors.Join(err, buffered.Flush(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func (c *catalog) search(bucket, name string) (int, bool) {
	return slices.BinarySearchFunc(c.buckets[bucket], name, func(o *Object, name string) int { return strings.Compare(o.Name, name) })
}

// find returns nil for an object that does not exist.
func (c *catalog) find(bucket, name string) *Object {
	if i, found := c.search(bucket, name); found {
		return c.buckets[bucket][i]
	}
	return nil
}

// from returns the bucket's objects from the first whose name is not below start.
func (c *catalog) from(bucket, start string) []*Object {
	i, _ := c.search(bucket, start)
	return c.buckets[bucket][i:]
}

// record stores an object, or deletes it if it has no blob.
func (c *catalog) record(object *Object) error {
	if err := json.NewEncoder(c.journal).Encode(object); err != nil {
		return err
	}
	objects := c.buckets[object.Bucket]
	switch i, found := c.search(object.Bucket, object.Name); {
	case object.Blob == "":
		objects = slices.Delete(objects, i, i+1)
	case found:
		objects[i] = object
	default:
		objects = slices.Insert(objects, i, object)
	}
	c.buckets[object.Bucket] = objects
	return nil
}
