package ledger

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strconv"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/store"
)

// Place is where the ledger keeps the record of an object.
type Place struct{ Shard, Name string }

// PlaceOf is that of a listed file.
func PlaceOf(file landing.File) Place { return Place{file.Shard(), file.Name} }

// Shard holds the records of one day, or a sixteenth of a source without days.
type Shard struct{ Records map[string]Record }

// Ledger is a source's shards in one epoch. Each rebuild starts a new epoch.
type Ledger struct{ folder store.Folder }

// Ledger returns the shards of an epoch.
func (b Book) Ledger(epoch int64) Ledger {
	return Ledger{b.root.In("ledger", strconv.FormatInt(epoch, 10))}
}

// Shards are shards by name.
type Shards map[string]Shard

// Record returns an empty one for an object that is not known.
func (s Shards) Record(at Place) Record { return s[at.Shard].Records[at.Name] }

// All yields each record, in order of shard and name.
func (s Shards) All() iter.Seq2[Place, Record] {
	return func(yield func(Place, Record) bool) {
		for _, shard := range slices.Sorted(maps.Keys(s)) {
			for _, name := range slices.Sorted(maps.Keys(s[shard].Records)) {
				if !yield(Place{shard, name}, s[shard].Records[name]) {
					return
				}
			}
		}
	}
}

// ByName joins the shards. Two ledgers are compared that way, because a new path may put a name into another shard.
func (s Shards) ByName() map[string]Record {
	records := map[string]Record{}
	for _, shard := range s {
		maps.Copy(records, shard.Records)
	}
	return records
}

// Read returns the named shards. One that does not exist is empty.
func (l Ledger) Read(ctx context.Context, names ...string) (Shards, error) {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	read := make([]Shard, len(names))
	err := parallel.Each(ctx, names, func(ctx context.Context, i int, name string) error {
		segments, err := l.segments(ctx, name)
		read[i] = joined(segments)
		return err
	})
	shards := Shards{}
	for i, name := range names {
		shards[name] = read[i]
	}
	return shards, err
}

// ReadAll returns every shard.
func (l Ledger) ReadAll(ctx context.Context) (Shards, error) {
	tallies, err := l.Tallies(ctx, civil.Date{}, civil.Date{})
	if err != nil {
		return nil, err
	}
	return l.Read(ctx, slices.Collect(maps.Keys(tallies))...)
}

// Record reads one object's record.
func (l Ledger) Record(ctx context.Context, name string, day civil.Date) (Record, error) {
	shard := landing.Shard(name, day)
	shards, err := l.Read(ctx, shard)
	return shards[shard].Records[name], err
}

// Version finds a generation that is still in the bucket. It reads only the segments that can have it.
func (l Ledger) Version(ctx context.Context, file landing.File) (Version, bool, error) {
	entries, err := l.folder.List(ctx, spanning(file.Shard(), file.Shard()))
	if err != nil {
		return Version{}, false, err
	}
	for _, entry := range entries {
		if !summaryOf(entry).Uploads.mayHave(file.Uploaded) {
			continue
		}
		part, _, err := store.Read[segment](ctx, l.folder, entry.Name)
		if version, done := part.Records[file.Name].Version(file.Generation); done || err != nil {
			return version, done, err
		}
	}
	return Version{}, false, nil
}

// Edits are the records that a batch rewrites, by shard and object name.
type Edits map[string]map[string]Record

// Set adds one record.
func (e Edits) Set(at Place, record Record) {
	if e[at.Shard] == nil {
		e[at.Shard] = map[string]Record{}
	}
	e[at.Shard][at.Name] = record
}

// LastUpload is that of the newest generation in any of the records.
func (e Edits) LastUpload() time.Time {
	var uploads period
	for _, records := range e {
		uploads = uploads.with(records)
	}
	return uploads.Last
}

// Apply writes a batch's edits. An instance that stalled and comes late changes nothing.
func (l Ledger) Apply(ctx context.Context, batch int64, edits Edits) error {
	return parallel.Each(ctx, slices.Collect(maps.Keys(edits)), func(ctx context.Context, _ int, name string) error {
		for {
			stored, err := l.segments(ctx, name)
			if err != nil {
				return err
			}
			if written, err := l.write(ctx, name, edited(stored, batch, edits[name])); written || err != nil {
				return err
			}
		}
	})
}
