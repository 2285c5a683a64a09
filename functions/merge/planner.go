package merge

import (
	"cmp"
	"context"
	"slices"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
)

// planner reads what the next batch depends on, and has the writer run one batch after another.
type planner struct {
	source   *config.Source
	book     ledger.Book
	bucket   landing.Bucket
	tables   tables
	screener screener
	writer   writer
	progress func(done, total int)
	// feedsPartitionedMart reports whether a mart is built by the partitions that the source's batches touch.
	feedsPartitionedMart func() bool
}

// next returns the batch that follows a committed head, or nil if none of the wanted markers is pending
// and there is nothing else to do. It returns errReplan if it had to change a table or a marker first.
// It calls wait before it pays for a look-up.
func (p planner) next(ctx context.Context, head ledger.Head, wanted func(marker string) bool, wait func() error) (*ledger.Batch, error) {
	life, err := p.writer.lifecycleAt(ctx, head)
	switch {
	case err != nil:
		return nil, err
	case life.Phase == ledger.Swapping:
		return planSwap(head, p.source, nil, p.writer.now()), nil
	case life.Paused:
		return nil, nil
	}
	if err := life.Allows(ledger.MergeAction); err != nil {
		return nil, err
	}
	reloading, batch, err := p.screenReloads(ctx, head)
	if err != nil || batch != nil {
		return batch, err
	}
	files, suspects, err := p.candidates(ctx, life.State)
	if err != nil {
		return nil, err
	}
	table, batch, err := p.prepareTable(ctx, head, life)
	if err != nil || batch != nil {
		return batch, err
	}
	retractions, batch, err := p.obeyRetractions(ctx, head, table)
	if err != nil || batch != nil {
		return batch, err
	}
	work, err := p.gather(ctx, life.State, files, len(suspects) == 0)
	if err != nil {
		return nil, err
	}
	work.retractions = retractions
	if err := p.screener.discardStale(ctx, life.State, work); err != nil {
		return nil, err
	}
	if reloading {
		wanted = everyMarker
	}
	choose := p.chooseFiles
	if p.source.Mode.Rules().Snapshots {
		choose = p.chooseSnapshot
	} else if len(files) == maxBatchFiles || len(suspects) > 0 {
		wanted = everyMarker
	}
	columns := table.inputColumns()
	queries := p.evaluator(columns)
	if due, err := choose(ctx, life.State, work, wanted, queries); err != nil || !due {
		return nil, err
	}
	if p.wantsLookup(life.State, work, table) {
		if err := wait(); err != nil {
			return nil, err
		}
		work.found, err = queries.lookUp(ctx, work.files, life.State.Target(p.source), columns)
		if err != nil {
			return nil, err
		}
	}

	batch = newBatch(head, ledger.MergeBatch, p.writer.now())
	batch.Queries = *queries.asked
	compose(batch, p.bucket.Config, p.source, p.book.Copies, work, columns)
	batch.After.Suspects = slices.DeleteFunc(suspects, func(marker string) bool {
		return slices.ContainsFunc(work.files, func(file ledger.Screened) bool { return file.Marker() == marker })
	})
	if n := len(batch.Jobs); n > 0 && batch.Jobs[n-1].Task == ledger.ErrorsTask {
		err = p.tables.ensureErrorTable(ctx)
	}
	return batch, err
}

func everyMarker(string) bool { return true }

// chooseFiles narrows the pending files to those that fit one batch. It reports false if there is nothing to do.
func (p planner) chooseFiles(ctx context.Context, state ledger.State, work *workload, wanted func(marker string) bool, exprs evaluator) (bool, error) {
	if len(work.deleted) == 0 && !slices.ContainsFunc(work.files, func(file ledger.Screened) bool { return wanted(file.Marker()) }) {
		return false, nil
	}
	work.files = bound(work.files)
	if err := exprs.evaluate(ctx, work.files); err != nil {
		return false, err
	}
	work.files = bound(work.files) // Their computed partitions are known only now.
	return true, p.screener.review(ctx, state, work)
}

// prepareTable brings the target in line with the configuration. It returns a batch if one must record that first.
func (p planner) prepareTable(ctx context.Context, head ledger.Head, life ledger.Lifecycle) (tablePlan, *ledger.Batch, error) {
	// Added fields are read after the markers, so they cover every marked file.
	added, err := p.book.Added(ctx)
	if err != nil {
		return tablePlan{}, nil, err
	}
	plan, err := p.tables.inspect(ctx, life, added)
	switch {
	case err != nil:
	case plan.retyped:
		err = cmp.Or(p.screener.retypeAdded(ctx, schema.FromBigQuery(plan.stored.Schema)), errReplan)
	default:
		err = p.tables.apply(ctx, life, plan)
		if plan.stored == nil && life.State.Rebuild != nil {
			err = cmp.Or(p.dropIfForgotten(ctx, life.State.Rebuild.Staging), err)
		}
	}
	if err != nil {
		return plan, nil, err
	}
	if batch := plan.batch(newBatch(head, ledger.SchemaBatch, p.writer.now()), p.source, life.Phase); batch != nil {
		return plan, batch, nil
	}
	batch, err := p.prepareCompanions(ctx, head, plan)
	if batch == nil && err == nil {
		batch, err = p.withholdFromErrors(ctx, head)
	}
	return plan, batch, err
}

// dropIfForgotten drops a staging table that this call created after a stall so long that the log no longer names it.
func (p planner) dropIfForgotten(ctx context.Context, staging schema.TableID) error {
	state, err := p.book.State(ctx)
	isNamed := state.Target(p.source) == staging || slices.ContainsFunc(state.Discarded, func(d ledger.Discarded) bool { return d.Table == staging })
	if err != nil || isNamed {
		return err
	}
	return p.tables.dropWithCompanions(ctx, staging)
}

// candidates reads the markers that the next batch draws on. While one file is known to fail the MERGE,
// those are half of the suspects, which it also returns.
func (p planner) candidates(ctx context.Context, state ledger.State) (files []ledger.Screened, suspects []string, err error) {
	if p.source.Mode.Rules().Snapshots { // A snapshot is applied whole or not at all.
		files, err = p.book.Pending(ctx, 0)
		return files, nil, err
	}
	files, err = p.book.ReadMarkers(ctx, state.Suspects)
	if err != nil {
		return nil, nil, err
	}
	for _, file := range files {
		suspects = append(suspects, file.Marker())
	}
	if len(files) > 0 {
		return files[:(len(files)+1)/2], suspects, nil
	}
	if p.source.CompleteWhen != "" {
		files, err = p.released(ctx, state.Epoch)
	} else {
		files, err = p.book.Pending(ctx, maxBatchFiles)
	}
	return files, nil, err
}

func (p planner) gather(ctx context.Context, state ledger.State, files []ledger.Screened, withDeletions bool) (*workload, error) {
	work := &workload{files: files}
	var shards []string
	if p.source.Mode.Rules().FollowsDeletions {
		// The bucket is listed after the markers were read, so a marked file that is absent was deleted.
		listing, err := p.bucket.List(ctx, p.source, landing.Span{}, 0)
		if err != nil {
			return nil, err
		}
		admitted := listing.With(landing.Admitted)
		work.present = map[string]int64{}
		for _, file := range admitted {
			work.present[file.Name] = file.Generation
		}
		difference, err := p.book.Ledger(state.Epoch).Compare(ctx, admitted, true)
		if err != nil {
			return nil, err
		}
		rewritten := p.beingRewritten(listing, difference.New, files)
		for shard, content := range difference.Shards {
			for name, record := range content.Records {
				if withDeletions && !record.Deleted && work.present[name] == 0 && !rewritten[p.completedUnit(name)] && len(work.deleted) < maxBatchFiles {
					work.deleted, shards = append(work.deleted, recordKey{shard, name}), append(shards, shard)
				}
			}
		}
	}
	return work, p.readShards(ctx, state, work, shards)
}

// readShards reads those of the work's files, and the others that are named.
func (p planner) readShards(ctx context.Context, state ledger.State, work *workload, shards []string) (err error) {
	shards = slices.Clone(shards)
	for _, file := range work.files {
		shards = append(shards, file.Shard())
	}
	work.shards, err = p.book.Ledger(state.Epoch).Read(ctx, shards...)
	if err == nil && state.Rebuild != nil {
		work.lakeShards, err = p.book.Ledger(state.Lake().Epoch).Read(ctx, shards...)
	}
	return err
}
