package plan

import (
	"fmt"
	"slices"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/phrase"
)

// This file reads the merged files again for a new companion. The state has only a cursor,
// so each batch stays small, and any call goes on where the last one stopped.

const (
	// refillShards is how many shards one look for such files reads.
	refillShards = 50
	// ScreenChunk is how many files are screened between two batches.
	ScreenChunk = 500
)

// refill screens the next such files, which merge then takes. Once some shards have none left, it moves the cursor.
func refill(f *Facts) Step {
	progress, everyShard := f.State().Refill, ListShards{}
	if progress == nil {
		return nil
	} else if step := f.NeedShardNames(everyShard); step != nil {
		return step
	}
	left := slices.DeleteFunc(slices.Clone(f.ShardNames[everyShard]), func(name string) bool { return progress.Before != "" && name >= progress.Before })
	next := left[max(0, len(left)-refillShards):]
	shards, step := f.ShardsNamed(next)
	if step != nil {
		return step
	}
	due, gone := f.dueForRefill(shards)
	if len(due) > 0 {
		step, _ := f.Unscreened(due[:min(len(due), ScreenChunk)])
		return step
	}
	batch := f.NewBatch(ledger.SchemaBatch)
	batch.After.Refill = nil
	if len(next) < len(left) {
		batch.After.Refill = &ledger.Refill{Since: progress.Since, Before: next[0], WithLake: progress.WithLake}
	}
	if len(gone) > 0 {
		batch.Notes = []string{Unreadable(gone)}
	}
	return Log{batch}
}

// Unreadable is the note for merged files that were to be read again.
func Unreadable(gone []landing.Object) string {
	return fmt.Sprintf("%s cannot be read again, having left the bucket or the source, such as %q", phrase.Counted(len(gone), "file"), gone[0].Name)
}

func (f *Facts) dueForRefill(shards ledger.Shards) (due []Reading, gone []landing.Object) {
	for at, record := range shards.All() {
		versions := f.Mode.Stored(record)
		current, _ := record.Current()
		isHeld := slices.ContainsFunc(versions, func(v ledger.Version) bool { return v.Generation == current.Generation })
		if f.State().Refill.WithLake && current.Status == ledger.Merged && !isHeld && !record.Deleted { // The table may lack it altogether.
			versions = append(versions, current)
		}
		for _, v := range versions {
			switch file := f.Place(v.Object(at.Name)); {
			case !f.State().AwaitsRefill(v) || f.State().Snapshots.Outdates(file.Placement):
			case file.Verdict != landing.Admitted || f.Call.Unread[file.ID()].Gone:
				gone = append(gone, file.Object)
			default:
				due = append(due, Reading{file, v.Replay + 1})
			}
		}
	}
	slices.Reverse(due)
	return due, gone
}
