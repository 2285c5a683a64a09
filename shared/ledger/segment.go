package ledger

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/store"
)

// This file stores a shard as a run of segments, so that a batch rewrites only a few records however many its day has.
// A record stays in the segment that first took it, and a segment is begun only once the one before it is full.

const segmentRecords = 500

// segment is one object of a shard.
type segment struct {
	// Through is the last batch that was applied to it, which makes applying one again harmless.
	Through int64             `json:"through"`
	Records map[string]Record `json:"records"`
	// Stamp is new with each write.
	Stamp string `json:"stamp,omitempty"`

	index int
	// generation is zero if it has not been written.
	generation int64
}

func (s segment) isFull() bool { return len(s.Records) >= segmentRecords }

func segmentName(shard string, index int) string {
	if index == 0 {
		return shard + ".json"
	}
	return fmt.Sprintf("%s.%06d.json", shard, index)
}

func shardOf(entry store.Entry) string {
	shard, _, _ := strings.Cut(entry.Name, ".")
	return shard
}

// spanning selects the segments from one shard to another.
func spanning(first, last string) store.Query { return store.Query{From: first, Before: last + "~"} }

// fullSegments has the records of some 125,000 files, by the stamp of their segment. Nothing may change them.
var fullSegments, _ = lru.New[string, segment](250)

// segments returns those of a shard, of which there is always a first. A shard that is not crowded takes one call.
func (l Ledger) segments(ctx context.Context, shard string) ([]segment, error) {
	first, err := l.segment(ctx, shard, 0)
	if err != nil || !first.isFull() {
		return []segment{first}, err
	}
	later, err := l.folder.List(ctx, store.Query{From: segmentName(shard, 1), Before: segmentName(shard, 0)})
	if err != nil {
		return nil, err
	}
	segments := append(make([]segment, 0, 1+len(later)), first)[:1+len(later)]
	return segments, parallel.Each(ctx, later, func(ctx context.Context, i int, entry store.Entry) error {
		part, known := fullSegments.Get(summaryOf(entry).Stamp)
		if part.generation = entry.Generation; !known {
			var err error
			if part, err = l.segment(ctx, shard, i+1); err != nil {
				return err
			} else if part.isFull() {
				fullSegments.Add(part.Stamp, part)
			}
		}
		segments[i+1] = part
		return nil
	})
}

func (l Ledger) segment(ctx context.Context, shard string, index int) (segment, error) {
	part, generation, err := store.Read[segment](ctx, l.folder, segmentName(shard, index))
	part.index, part.generation = index, generation
	return part, err
}

func joined(segments []segment) Shard {
	if len(segments) == 1 {
		return Shard{segments[0].Records}
	}
	records := make(map[string]Record, len(segments)*segmentRecords)
	for _, part := range segments {
		maps.Copy(records, part.Records)
	}
	return Shard{records}
}

// edited returns the segments that a batch has yet to rewrite, in order. Whoever has written some of them has placed each record alike.
func edited(stored []segment, batch int64, edits map[string]Record) (changed []segment) {
	if slices.ContainsFunc(stored, func(s segment) bool { return s.Through > batch }) {
		return nil
	}
	left := slices.Sorted(maps.Keys(edits))
	for index := 0; len(left) > 0; index++ {
		part := segment{index: index}
		if index < len(stored) {
			part = stored[index]
		}
		own, room := map[string]Record{}, segmentRecords-len(part.Records)
		left = slices.DeleteFunc(left, func(name string) bool {
			_, has := part.Records[name]
			if !has && room > 0 && index >= len(stored)-1 {
				has, room = true, room-1
			}
			if has {
				own[name] = edits[name]
			}
			return has
		})
		if len(own) > 0 && part.Through < batch {
			records := make(map[string]Record, len(part.Records)+len(own))
			maps.Copy(records, part.Records)
			maps.Copy(records, own)
			part.Through, part.Records = batch, records
			changed = append(changed, part)
		}
	}
	return changed
}

// write stops at the first segment that someone else has written meanwhile, and then reports false.
func (l Ledger) write(ctx context.Context, shard string, segments []segment) (bool, error) {
	for _, part := range segments {
		part.Stamp = rand.Text()
		if written, err := store.Write(ctx, l.folder, segmentName(shard, part.index), part, part.generation); !written {
			return false, err
		}
	}
	return true, nil
}
