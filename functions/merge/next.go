package merge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"cloud.google.com/go/storage"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/schema"
)

// The bounds of a batch. A single file may pass the last two.
const (
	maxBatchFiles = 1000
	maxBatchBytes = 100 << 30
	// BigQuery lets a job modify 4,000 partitions. An update can also take a row out of another.
	maxJobPartitions = 2000
)

// next plans the batch that follows a committed head. It returns nil when there is nothing to do.
func (m *Merger) next(ctx context.Context, head ledger.Head) (*ledger.Batch, error) {
	state := head.Last.State
	files, suspects, err := m.candidates(ctx, state)
	if err != nil {
		return nil, err
	}
	// Added fields are read after the markers, so they cover every marked file.
	added, err := m.Book.Added(ctx)
	if err != nil {
		return nil, err
	}
	columns, batch, err := m.prepareTable(ctx, head, added)
	if err != nil || batch != nil {
		return batch, err
	}

	work, err := m.gather(ctx, state, files, len(suspects) == 0)
	if err != nil {
		return nil, err
	}
	if err := m.weed(ctx, state, work); err != nil {
		return nil, err
	}
	if len(work.files)+len(work.deleted) == 0 {
		if state.Rebuild != nil && m.thorough {
			return m.planSwap(ctx, head)
		}
		return nil, nil
	}
	work.files = bound(work.files)
	if err := m.refuseUnmergeable(ctx, state, work); err != nil {
		return nil, err
	}

	batch = m.compose(head, work, columns)
	batch.After.Suspects = slices.DeleteFunc(suspects, func(marker string) bool {
		return slices.ContainsFunc(work.files, func(file ledger.Screened) bool { return file.Marker() == marker })
	})
	if n := len(batch.Jobs); n > 0 && batch.Jobs[n-1].Task == ledger.ErrorsTask {
		err = m.ensureErrorTable(ctx)
	}
	return batch, err
}

// candidates reads the markers that the next batch draws on. While a file is known to be poison,
// those are half of the suspects, which it also returns.
func (m *Merger) candidates(ctx context.Context, state ledger.State) (files []ledger.Screened, suspects []string, err error) {
	files, err = m.Book.ReadMarkers(ctx, state.Suspects)
	if err != nil {
		return nil, nil, err
	}
	for _, file := range files {
		suspects = append(suspects, file.Marker())
	}
	if len(files) > 0 {
		return files[:(len(files)+1)/2], suspects, nil
	}
	files, err = m.Book.Pending(ctx, maxBatchFiles)
	return files, nil, err
}

// workload is what a batch is composed from.
type workload struct {
	files  []ledger.Screened
	shards ledger.Shards
	// present holds the live generation of each name, in mirror mode only.
	present map[string]int64
	// deleted lists the recorded objects that a mirror no longer finds.
	deleted []recordKey
}

type recordKey struct{ shard, name string }

func (w *workload) record(file ledger.Screened) ledger.Record {
	return w.shards[file.Shard()].Records[file.Name]
}

// done reports whether the file needs no batch. A mirror takes back a file that it let go while
// the configuration did not match it.
func (w *workload) done(file ledger.Screened) bool {
	record := w.record(file)
	return record.Done(file) && (!record.Deleted || w.present[file.Name] != file.Generation)
}

func (m *Merger) gather(ctx context.Context, state ledger.State, files []ledger.Screened, withDeletions bool) (*workload, error) {
	work := &workload{files: files}
	book := m.Book.Ledger(state.Epoch)
	var shards []string
	for _, file := range files {
		shards = append(shards, file.Shard())
	}
	if m.Source.Mode == config.Mirror {
		// The bucket is listed after the markers were read, so a marked file that is absent was deleted.
		listing, err := m.Landing.List(ctx, m.Source, landing.Span{}, 0)
		if err != nil {
			return nil, err
		}
		admitted := listing.With(landing.Admitted)
		work.present = map[string]int64{}
		for _, file := range admitted {
			work.present[file.Name] = file.Generation
		}
		difference, err := book.Compare(ctx, admitted, true)
		if err != nil {
			return nil, err
		}
		for shard, content := range difference.Shards {
			for name, record := range content.Records {
				if withDeletions && !record.Deleted && work.present[name] == 0 && len(work.deleted) < maxBatchFiles {
					work.deleted, shards = append(work.deleted, recordKey{shard, name}), append(shards, shard)
				}
			}
		}
	}
	var err error
	work.shards, err = book.Read(ctx, shards...)
	return work, err
}

// weed clears markers that are done, and screens again what an older configuration read or what
// has lost its copy. It returns errReplan if it found any.
func (m *Merger) weed(ctx context.Context, state ledger.State, work *workload) error {
	weeded := make([]bool, len(work.files))
	copiesInDoubt := state.Failure != nil && state.Failure.Cause == ledger.CopyCause
	var stale []ledger.Screened
	current := m.Source.Fingerprint()
	err := parallel.Each(ctx, work.files, func(ctx context.Context, i int, file ledger.Screened) (err error) {
		weeded[i] = work.done(file)
		if weeded[i] {
			return m.Book.Unmark(ctx, []ledger.Screened{file})
		}
		weeded[i] = file.Fingerprint != current
		if !weeded[i] && copiesInDoubt {
			weeded[i], err = m.lostCopy(ctx, file)
		}
		return err
	})
	for i, file := range work.files {
		if weeded[i] && !work.done(file) {
			stale = append(stale, file)
		}
	}
	if err == nil {
		err = inParallel(ctx, stale, m.screenAgain)
	}
	if err == nil && slices.Contains(weeded, true) {
		return errReplan
	}
	return err
}

func (m *Merger) lostCopy(ctx context.Context, file ledger.Screened) (bool, error) {
	for _, name := range file.CopyNames() {
		if _, err := m.Book.Copies.Object(name).Attrs(ctx); errors.Is(err, storage.ErrObjectNotExist) {
			return true, nil
		} else if err != nil {
			return false, fmt.Errorf("look up %s: %w", m.Book.Copies.URI(name), err)
		}
	}
	return false, nil
}

func (m *Merger) screenAgain(ctx context.Context, stale ledger.Screened) error {
	if current := m.Source.Fingerprint(); stale.Fingerprint != current && m.Source.ReadsLike(stale.Fingerprint) {
		_, exists, err := m.Landing.Stat(ctx, stale.Name, stale.Generation)
		if err != nil {
			return err
		}
		if !exists { // The copy is all that is left of the file.
			stale.Fingerprint, stale.EventTime = current, time.Time{}
			return m.Book.Remark(ctx, stale)
		}
	}
	if err := m.Book.Unmark(ctx, []ledger.Screened{stale}); err != nil {
		return err
	}
	file := landing.File{Object: stale.Object, Placement: landing.Place(m.Env.Config, m.Source, stale.Name)}
	if stale.Partial || file.Verdict != landing.Admitted {
		return nil
	}
	return m.take(ctx, file, stale.Replay)
}

// bound takes files in order while they fit one job, and each generation only once.
func bound(files []ledger.Screened) []ledger.Screened {
	var taken []ledger.Screened
	var size int64
	var partitions schema.Partitions
	seen := map[string]bool{}
	for _, file := range files {
		if seen[file.ID()] {
			continue
		}
		size, partitions = size+file.CopyBytes, partitions.Union(file.Partitions)
		if len(taken) > 0 && (size > maxBatchBytes || partitions.Len() > maxJobPartitions) {
			break
		}
		taken, seen[file.ID()] = append(taken, file), true
	}
	return taken
}

// refuseUnmergeable turns into refusals the files that cannot be loaded whatever the screen found.
func (m *Merger) refuseUnmergeable(ctx context.Context, state ledger.State, work *workload) error {
	for i, file := range work.files {
		current, _ := work.record(file).Current()
		var reason string
		switch {
		case file.Refusal != "":
			continue
		case state.Failure != nil && state.Failure.Cause == ledger.DataCause && slices.Equal(state.Suspects, []string{file.Marker()}):
			reason = fmt.Sprintf("its rows make the MERGE fail (%s); fix the file or `where`, then run `freshet replay %s`", state.Failure.Message, m.Source.Name)
		case m.Source.Mode == config.Append && current.Fate == ledger.Adopted && file.Compare(current.Object(file.Name)) > 0:
			reason = fmt.Sprintf("it overwrites a file whose rows were adopted and cannot be told from the others, so loading it would double them; run `freshet rebuild %s`", m.Source.Name)
		default:
			continue
		}
		m.Env.Log.Error("file refused", "object", file.Name, "generation", file.Generation, "reason", reason)
		var err error
		work.files[i], err = m.Refuse(ctx, file, reason)
		if err != nil {
			return err
		}
	}
	return nil
}
