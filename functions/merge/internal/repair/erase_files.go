package repair

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/freshet-data/freshet/functions/merge/internal/engine"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/erasure"
	"github.com/freshet-data/freshet/shared/intake"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/screen"
	"github.com/freshet-data/freshet/shared/screen/report"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file searches the landed files for an erasure. They show what the tables cannot: superseded versions, and columns that are not stored.

// sqlFindsAll reports whether the tables have all that the screen goes by. If not, stored rows are erased by their file and line.
func (x *Erasure) sqlFindsAll() bool {
	source := x.engine.Source
	return erasure.CanFind(source.LakeColumns(x.facts.Pending.Added), append(source.Inputs(source.Key), x.Column)...)
}

// searchedFile is what one file has shown.
type searchedFile struct {
	landing.File
	report.Summary
	isRefused bool
	lines     []erasure.Hash
	// doubted has, by line, the keys of the erased rows that BigQuery must judge, and rows has those rows as a copy would.
	doubted map[int64]erasure.Hash
	rows    []byte
}

func (x *Erasure) searchFile(ctx context.Context, file landing.File, set erasure.Set, byLine bool) (searchedFile, error) {
	found := searchedFile{File: file, doubted: map[int64]erasure.Hash{}}
	note := func(row report.ErasedRow) {
		if byLine {
			found.lines = append(found.lines, set.LineHash(file.Name, file.Generation, row.Line))
		}
		if row.DoubtedKey != "" {
			found.doubted[row.Line], found.rows = row.DoubtedKey, append(found.rows, set.WithSecret(row.Text)...)
		}
	}
	var err error
	found.Summary, err = x.engine.Search(ctx, file, screen.Job{Added: x.facts.Pending.Added, Erasures: set, OnErased: note})
	if _, found.isRefused = errors.AsType[*report.Refusal](err); found.isRefused {
		return found, nil
	}
	return found, err
}

func (x *Erasure) searchFiles(ctx context.Context, files []landing.File) error {
	e, f := x.engine, x.facts
	marked, err := e.Book.MarkedIDs(ctx)
	if err != nil {
		return err
	}
	set, byLine, done := x.Orders.Set(), !x.sqlFindsAll(), 0
	keys, lines := erasure.Order{At: f.Now, Columns: e.Source.Inputs(e.Source.Key)}, erasure.Order{At: f.Now, Columns: erasure.LineColumns()}
	var doubts []searchedFile
	computed := erasure.Order{At: f.Now, Columns: e.Source.Key}
	var mutex sync.Mutex
	err = engine.EachFile(files, func(file landing.File) error {
		found, err := x.searchFile(ctx, file, set, byLine)
		mutex.Lock()
		defer mutex.Unlock()
		if done++; e.Progress != nil {
			e.Progress(done, len(files))
		}
		switch {
		case errors.Is(err, intake.ErrGone):
			return nil
		case err != nil:
			return err
		case found.Erased > 0:
			x.Files = append(slices.DeleteFunc(x.Files, func(earlier FileRows) bool { return earlier.Name == file.Name }), FileRows{file.Name, file.Generation, found.Erased})
		case found.isRefused, found.MayHaveRenamed(x.Column):
			x.Unsearched = append(x.Unsearched, file.Name)
		}
		if version, isDone := f.Version(file); isDone && version.Stands() && !found.isRefused {
			keys.Hashes, lines.Hashes, x.searched[file.ID()] = append(keys.Hashes, found.ErasedKeys...), append(lines.Hashes, found.lines...), true
			if len(found.doubted) > 0 {
				doubts = append(doubts, found)
			}
		} else if marked[file.ID()] {
			x.Waiting += found.Erased
		}
		return nil
	})
	for some := range slices.Chunk(doubts, maxDoubtedFiles) {
		if err == nil {
			err = x.addPassingKeys(ctx, some, &keys, &computed)
		}
	}
	slices.SortFunc(x.Files, func(a, b FileRows) int { return strings.Compare(a.Name, b.Name) })
	x.Unsearched = slices.Compact(slices.Sorted(slices.Values(x.Unsearched)))
	return cloud.First(err, x.learn(keys, computed, lines))
}

// maxDoubtedFiles is well below the 10,000 that one job can read.
const maxDoubtedFiles = 2000

// addPassingKeys has BigQuery say which of the erased rows `where` lets in. Only those are versions of their keys.
// It adds each key as the files have it, and as it is computed.
func (x *Erasure) addPassingKeys(ctx context.Context, files []searchedFile, keys, computed *erasure.Order) error {
	copies, doubted := make([]ledger.Screened, len(files)), map[string]map[int64]erasure.Hash{}
	err := parallel.Each(ctx, files, func(ctx context.Context, i int, file searchedFile) (err error) {
		copies[i], err = x.engine.CopyRows(ctx, file.File, file.rows)
		return err
	})
	for i, file := range files {
		doubted[file.ID()], x.inputs = file.doubted, append(x.inputs, copies[i].RowsCopy)
	}
	if err != nil {
		return err
	}
	passing, err := engine.Query[statement.PassingRow](ctx, x.engine, statement.Passing(x.facts.BatchOf(copies...)))
	if _, hasFailed := errors.AsType[*warehouse.JobError](err); hasFailed && !cloud.Transient(err) { // An expr that throws must not stop an erasure.
		for _, file := range files {
			x.Unsearched = append(x.Unsearched, file.Name)
		}
		return nil
	}
	for _, row := range passing {
		if keys.Hashes = append(keys.Hashes, doubted[row.ID()][row.Line]); row.Key.Valid {
			computed.Hashes = append(computed.Hashes, erasure.Hash(row.Key.StringVal))
		}
	}
	return err
}

// searchNewFiles searches those that were merged between the survey and the order.
func (x *Erasure) searchNewFiles(ctx context.Context) (err error) {
	if x.facts, err = observeAll(ctx, x.engine); err != nil {
		return err
	}
	listing, err := x.engine.ListAll(ctx)
	if err != nil {
		return err
	}
	return x.searchFiles(ctx, slices.DeleteFunc(listing.With(landing.Admitted), func(file landing.File) bool {
		version, isDone := x.facts.Version(file)
		return x.searched[file.ID()] || !isDone || !version.Stands()
	}))
}

func (x *Erasure) findUnfindable(searched []landing.File) {
	f, isSearched := x.facts, map[string]bool{}
	if erasure.CanFind(f.Source.LakeColumns(f.Pending.Added), x.Column) {
		return
	}
	for _, file := range searched {
		isSearched[file.ID()] = true
	}
	for at, record := range f.Shards.All() {
		isGone := func(v ledger.Version) bool {
			file := f.Place(v.Object(at.Name))
			return (!isSearched[file.ID()] || v.Status == ledger.Adopted) && !f.HasExpired(file)
		}
		if slices.ContainsFunc(f.Mode.Stored(record), isGone) {
			x.Unfindable = append(x.Unfindable, at.Name)
		}
	}
}
