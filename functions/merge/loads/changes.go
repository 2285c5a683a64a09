package loads

import (
	"context"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/parallel"
)

// This file finds the rows of one source that the table lacks, or has in an earlier state.

// cursor is how far the table has followed a source.
type cursor struct {
	// Batch is the last one whose edits it has, and Epoch that of the ledger.
	Batch int64 `json:"batch"`
	Epoch int64 `json:"epoch"`
	// IsFilled says that it has the whole ledger as of Batch. Until then it has the shards up to Through.
	IsFilled bool   `json:"is_filled"`
	Through  string `json:"through,omitempty"`
	// Undone is a digest of the generations that wait, or could not be taken in.
	Undone uint64 `json:"undone,omitempty"`
}

// These bound one source's part in a job. The next sweep goes on from there.
const (
	maxBatches = 2000
	maxFiles   = 50_000
)

type follower struct {
	source *config.Source
	book   ledger.Book
}

// changes leaves a source alone while it is rebuilt, as the rebuild may yet be given up.
func (f follower) changes(ctx context.Context, at cursor) ([]row, cursor, error) {
	last, err := f.book.Log.LastOutcome(ctx)
	if err != nil || last.State.Rebuild != nil {
		return nil, at, err
	}
	if last.State.Epoch != at.Epoch || !at.IsFilled && at.Through == "" || last.Number < at.Batch {
		at = cursor{Batch: last.Number, Epoch: last.State.Epoch}
	}
	var records ledger.Shards
	if at.IsFilled {
		through := min(last.Number, at.Batch+maxBatches)
		records, err = f.edited(ctx, at, through)
		at.Batch = through
	} else {
		records, at, err = f.fill(ctx, at)
	}
	if err != nil {
		return nil, at, err
	}
	rows, err := f.rowsOf(ctx, records)
	if err != nil {
		return nil, at, err
	}
	undone, digest, err := f.undone(ctx, at.Undone)
	at.Undone = digest
	return firstOfEach(append(rows, undone...)), at, err
}

// edited returns the records that later batches have rewritten. It reads them from the ledger, as only that has their counts.
func (f follower) edited(ctx context.Context, at cursor, through int64) (ledger.Shards, error) {
	edits := make([][]ledger.Edits, through-at.Batch)
	err := parallel.Each(ctx, edits, func(ctx context.Context, i int, _ []ledger.Edits) error {
		entry, err := f.book.Log.Entry(ctx, at.Batch+1+int64(i))
		edits[i] = []ledger.Edits{entry.Edits, entry.PartialEdits}
		return err
	})
	if err != nil {
		return nil, err
	}
	named := ledger.Edits{}
	for _, each := range slices.Concat(edits...) {
		for shard, records := range each {
			for name := range records {
				named.Set(ledger.Place{Shard: shard, Name: name}, ledger.Record{})
			}
		}
	}
	stored, err := f.book.Ledger(at.Epoch).Read(ctx, slices.Collect(maps.Keys(named))...)
	found := ledger.Shards{}
	for shard, records := range named {
		for name := range records {
			records[name] = stored[shard].Records[name]
		}
		found[shard] = ledger.Shard{Records: records}
	}
	return found, err
}

// fill returns the next shards of the ledger.
func (f follower) fill(ctx context.Context, at cursor) (ledger.Shards, cursor, error) {
	whole := f.book.Ledger(at.Epoch)
	tallies, err := whole.Tallies(ctx, civil.Date{}, civil.Date{})
	if err != nil {
		return nil, at, err
	}
	left := slices.DeleteFunc(slices.Sorted(maps.Keys(tallies)), func(shard string) bool { return shard <= at.Through })
	taken := 0
	for files := int64(0); taken < len(left) && files < maxFiles; taken++ {
		files, at.Through = files+tallies[left[taken]].Files, left[taken]
	}
	at.IsFilled = taken == len(left)
	shards, err := whole.Read(ctx, left[:taken]...)
	return shards, at, err
}

func (f follower) rowsOf(ctx context.Context, shards ledger.Shards) (rows []row, err error) {
	var batches []int64
	for _, record := range shards.All() {
		for _, version := range record.Versions {
			batches = append(batches, version.Batch)
		}
	}
	batches = slices.Compact(slices.Sorted(slices.Values(batches)))
	outcomes := make([]ledger.Outcome, len(batches))
	err = parallel.Each(ctx, batches, func(ctx context.Context, i int, number int64) (err error) {
		outcomes[i], err = f.book.Log.Outcome(ctx, number)
		outcomes[i].State = ledger.State{} // It is most of the size.
		return err
	})
	for at, record := range shards.All() {
		for _, version := range record.Versions {
			i, _ := slices.BinarySearch(batches, version.Batch)
			rows = append(rows, newRow(f.source.Name, f.source.ReadName(at.Name).Day, version.Object(at.Name), string(version.Status)).done(version, outcomes[i]))
		}
	}
	return rows, err
}

// undone returns the rows of the markers and the notes, unless their digest is the known one.
func (f follower) undone(ctx context.Context, known uint64) (rows []row, digest uint64, err error) {
	keys, err := f.book.MarkerKeys(ctx, maxFiles)
	if err != nil {
		return nil, 0, err
	}
	notes, err := f.book.Notes(ctx)
	if err != nil || len(keys)+len(notes) == 0 {
		return nil, 0, err
	}
	hash := fnv.New64a()
	fmt.Fprint(hash, keys)
	for _, note := range notes {
		fmt.Fprint(hash, note.Kind, note.Object.ID())
		rows = append(rows, newRow(f.source.Name, f.source.ReadName(note.Object.Name).Day, note.Object, string(note.Kind)))
	}
	if hash.Sum64() == known {
		return nil, known, nil
	}
	markers, err := f.book.ReadMarkers(ctx, keys)
	for _, marker := range markers {
		rows = append(rows, newRow(f.source.Name, marker.Day, marker.Object, "pending"))
	}
	return rows, hash.Sum64(), err
}

func firstOfEach(rows []row) []row {
	type identity struct {
		file       string
		generation int64
	}
	seen := map[identity]bool{}
	return slices.DeleteFunc(rows, func(r row) bool {
		isLater := seen[identity{r.File, r.Generation}]
		seen[identity{r.File, r.Generation}] = true
		return isLater
	})
}
