package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/intake"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/phrase"
)

// This file merges files again. A batch marks them in the ledger, and from then on any call of Merge
// screens and merges them, so the work is finished whoever dies.

// reloadShards is how many shards one look for marked files reads.
const reloadShards = 50

func awaitsReload(v ledger.Version) bool { return v.Reload != "" }

func hasLoaded(v ledger.Version) bool {
	return v.Status == ledger.Merged && v.Rows > 0 || v.Status == ledger.Adopted
}

// recordOf returns a record with what the batch has done to it so far.
func recordOf(batch *ledger.Batch, shards ledger.Shards, key recordKey) ledger.Record {
	if record, edited := batch.Edits[key.shard][key.name]; edited {
		return record
	}
	return shards[key.shard].Records[key.name]
}

// markForReload has the batch mark the chosen generations, and returns them.
func markForReload(batch *ledger.Batch, shards ledger.Shards, why ledger.Reload, chosen func(name string, record ledger.Record, v ledger.Version) bool) []landing.Object {
	var marked []landing.Object
	for shard, content := range shards {
		for name := range content.Records {
			key := recordKey{shard, name}
			before := recordOf(batch, shards, key)
			record, found := before, len(marked)
			for _, version := range before.Versions {
				if version.Status != ledger.Retracted && chosen(name, before, version) {
					version.Reload = max(version.Reload, why) // A rewrite covers a refill.
					record, marked = record.With(version), append(marked, version.Object(name))
				}
			}
			if len(marked) > found {
				edit(batch, key, before, record)
			}
		}
	}
	slices.SortFunc(marked, landing.Object.Compare)
	return marked
}

// reload marks the files of some days to be written anew, and merges them.
func (p planner) reload(ctx context.Context, first, last civil.Date, allowLoss bool) error {
	err := p.writer.submit(ctx, ledger.ReloadAction, func(head ledger.Head, life ledger.Lifecycle) (*ledger.Batch, error) {
		shards, err := p.shardsOfDays(ctx, life.State.Epoch, first, last)
		if err != nil {
			return nil, err
		}
		batch, rules := newBatch(head, ledger.ReloadBatch, p.writer.now()), p.source.Mode.Rules()
		files := markForReload(batch, shards, ledger.Rewrite, func(name string, record ledger.Record, v ledger.Version) bool {
			day := cmp.Or(p.screener.place(v.Object(name)).Day, p.bucket.Config.Today(v.Uploaded))
			return !day.Before(first) && !day.After(last) && (rules.Keyed && hasLoaded(v) || slices.Contains(record.Holds, v.Generation))
		})
		if len(files) == 0 {
			return nil, cloud.Permanentf("no file from %s to %s has rows that Freshet merged into %s; check the days, or run `freshet sync %s` for files that are new",
				first, last, p.source.LakeID, p.source.Name)
		}
		if !rules.Keyed && !allowLoss { // With a key, a reload takes no row away.
			if err := p.refuseReloadLoss(ctx, batch, files); err != nil {
				return nil, err
			}
		}
		batch.Notes = []string{fmt.Sprintf("reload %s, from %s to %s", phrase.Counted(len(files), "file"), first, last)}
		return batch, nil
	})
	if err != nil {
		return err
	}
	return p.drain(ctx, backlogOnly)
}

func (p planner) refuseReloadLoss(ctx context.Context, batch *ledger.Batch, files []landing.Object) error {
	present, _, err := p.lookUp(ctx, files) // The rows of a file that is gone stay.
	if err != nil {
		return err
	}
	unfit, err := p.loadFewer(ctx, batch, present)
	if err != nil || len(unfit) == 0 {
		return err
	}
	return finding.Error{Code: wouldLoseRows, Cause: fmt.Sprintf("a reload would lose stored rows that are now rejected (%s)", nameFiles(unfit)),
		Remedy: finding.Remedy{Text: "change the settings that reject them, or add --allow-data-loss to move them to the error table"}}
}

// shardsOfDays reads all shards of a source without days.
func (p planner) shardsOfDays(ctx context.Context, epoch int64, first, last civil.Date) (ledger.Shards, error) {
	book := p.book.Ledger(epoch)
	if !p.source.Dated() {
		return book.ReadAll(ctx)
	}
	tallies, err := book.Tallies(ctx, first, last)
	if err != nil {
		return nil, err
	}
	return book.Read(ctx, slices.Collect(maps.Keys(tallies))...)
}

// dueReload is a marked generation.
type dueReload struct {
	key     recordKey
	file    landing.File
	version ledger.Version
}

// screenReloads gives the next marked generations their markers, and reports whether any has one.
// It returns a batch if the state or the ledger must first forget some: those that are done, or gone.
func (p planner) screenReloads(ctx context.Context, head ledger.Head) (bool, *ledger.Batch, error) {
	batch := newBatch(head, ledger.ReloadBatch, p.writer.now())
	state := batch.Before
	if len(state.Reloads) == 0 || state.Removing != nil {
		return false, nil, nil
	}
	names := state.Reloads[max(0, len(state.Reloads)-reloadShards):]
	shards, err := p.book.Ledger(state.Epoch).Read(ctx, names...)
	if err != nil {
		return false, nil, err
	}
	due := p.dueReloads(shards)
	batch.After.Reloads = slices.DeleteFunc(slices.Clone(state.Reloads), func(shard string) bool {
		return slices.Contains(names, shard) && !slices.ContainsFunc(due, func(d dueReload) bool { return d.key.shard == shard })
	})
	pending, gone, err := p.takeReloads(ctx, due[:min(len(due), screenChunk)])
	// A batch would also end a failure, which the next one that merges must know of.
	if err != nil || pending && state.Failure != nil || len(gone) == 0 && len(batch.After.Reloads) == len(state.Reloads) {
		return pending, nil, err
	}
	for _, each := range gone {
		before := recordOf(batch, shards, each.key)
		each.version.Reload = ""
		edit(batch, each.key, before, before.With(each.version))
	}
	if len(gone) > 0 {
		batch.Notes = []string{fmt.Sprintf("%s cannot be read again, having left the bucket or the source, such as %q", phrase.Counted(len(gone), "file"), gone[0].key.name)}
	}
	return false, batch, nil
}

func (p planner) dueReloads(shards ledger.Shards) []dueReload {
	var due []dueReload
	for shard, content := range shards {
		for name, record := range content.Records {
			for _, version := range record.Versions {
				if awaitsReload(version) {
					due = append(due, dueReload{recordKey{shard, name}, p.screener.place(version.Object(name)), version})
				}
			}
		}
	}
	slices.SortFunc(due, func(a, b dueReload) int { return b.file.Compare(a.file.Object) })
	return due
}

// takeReloads screens those that have no marker yet. One that is too big for this call is left.
func (p planner) takeReloads(ctx context.Context, due []dueReload) (pending bool, gone []dueReload, err error) {
	markers, err := p.book.Markers(ctx, 0)
	if err != nil {
		return false, nil, err
	}
	notes, err := p.book.Notes(ctx)
	if err != nil {
		return false, nil, err
	}
	var mutex sync.Mutex
	err = eachFile(due, func(each dueReload) error {
		var err error
		marker := ledger.Screened{Object: each.file.Object, Day: each.file.Day, Replay: each.version.Replay + 1}
		if _, marked := slices.BinarySearch(markers, marker.Marker()); !marked {
			err = p.takeAgain(ctx, each.file, marker.Replay, notes)
		}
		mutex.Lock()
		defer mutex.Unlock()
		switch {
		case errors.Is(err, intake.ErrGone):
			gone = append(gone, each)
		case errors.Is(err, intake.ErrOversize):
		default:
			pending = true
			return err
		}
		return nil
	})
	return pending, gone, err
}

func (p planner) takeAgain(ctx context.Context, file landing.File, replay int, notes []ledger.Note) error {
	object, exists, err := p.bucket.Stat(ctx, file.Name, file.Generation)
	switch {
	case err != nil:
		return err
	case !exists || file.Verdict != landing.Admitted:
		return intake.ErrGone
	case tooBig(ctx, notes, file):
		return intake.ErrOversize
	}
	file.Object = object
	_, err = p.screener.intake.Take(ctx, file, replay)
	return err
}
