package merge

import (
	"context"
	"fmt"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Rebuild fills a new table from the landed files and swaps it in once it is complete. If it is
// interrupted, the next Rebuild or sweep goes on where it stopped.
func (m *Merger) Rebuild(ctx context.Context, allowLoss bool) error {
	err := m.requireRunning(ctx)
	if err == nil {
		err = m.commit(ctx, func(head ledger.Head) (*ledger.Batch, error) { return m.planRebuild(ctx, head, allowLoss) })
	}
	if err != nil {
		return fmt.Errorf("source %s: %w", m.Source.Name, err)
	}
	return m.Sync(ctx)
}

func (m *Merger) requireRunning(ctx context.Context) error {
	controls, err := ledger.ReadControls(ctx, m.Env)
	if err == nil && controls.IsPaused(m.Source.Name) {
		err = cloud.Lastingf("it is paused; run `freshet resume %s` first", m.Source.Name)
	}
	return err
}

// planRebuild returns the batch that begins a rebuild, or nil if the one under way will do.
func (m *Merger) planRebuild(ctx context.Context, head ledger.Head, allowLoss bool) (*ledger.Batch, error) {
	previous := head.Last.State
	added, err := m.Book.Added(ctx)
	if err != nil {
		return nil, err
	}
	if running := previous.Rebuild; running != nil {
		if _, err := m.inspect(ctx, previous, added); cloud.Passing(err) {
			return nil, err
		} else if err == nil && (running.AllowLoss || !allowLoss) {
			return nil, nil
		}
		previous = running.Previous
	}
	if !allowLoss {
		if err := m.checkLossAhead(ctx, previous); err != nil {
			return nil, err
		}
	}

	batch := m.newBatch(head, ledger.RebuildBatch)
	staging := m.Source.NewStagingID()
	columns := m.Source.LakeColumns(added)
	if _, err := m.warehouse.Create(ctx, staging, *m.metadata(columns)); err != nil {
		return nil, err
	}
	batch.After = m.freshState(batch)
	batch.After.Table, batch.After.Created, batch.After.Columns = previous.Table, previous.Created, columns.Paths()
	batch.After.Rebuild = &ledger.Rebuild{Staging: staging, AllowLoss: allowLoss, Previous: previous}
	return batch, m.ensureErrorTable(ctx)
}

// freshState is the state of a new epoch, whose ledger is empty.
func (m *Merger) freshState(batch *ledger.Batch) ledger.State {
	return ledger.State{
		Epoch: batch.Number, Shape: m.Source.Shape, Layout: m.Source.Layout,
		Arrivals: batch.Before.Arrivals, Changed: batch.Before.Changed, ChangedAt: batch.Before.ChangedAt,
	}
}

// CancelRebuild gives up a rebuild under way. The lake table carries on as it was.
func (m *Merger) CancelRebuild(ctx context.Context) error {
	if err := m.commit(ctx, m.planCancel); err != nil {
		return err
	}
	// The rebuild has opened and resolved error records by its own settings.
	if err := m.replay(ctx, false); err != nil {
		return fmt.Errorf("the rebuild is cancelled, and `freshet replay %s` must still put its error records right: %w", m.Source.Name, err)
	}
	return nil
}

func (m *Merger) planCancel(head ledger.Head) (*ledger.Batch, error) {
	running := head.Last.State.Rebuild
	if running == nil {
		return nil, cloud.Lastingf("source %s has no rebuild under way, so there is nothing to cancel", m.Source.Name)
	}
	batch := m.newBatch(head, ledger.RebuildBatch)
	batch.After, batch.Notes = running.Previous, []string{"cancel the rebuild"}
	batch.After.Failure, batch.After.Suspects = nil, nil
	return batch, nil
}

// planSwap ends a rebuild, once the new table holds every file in the bucket.
func (m *Merger) planSwap(ctx context.Context, head ledger.Head) (*ledger.Batch, error) {
	state := head.Last.State
	listing, err := m.Landing.List(ctx, m.Source, landing.Span{}, 0)
	if err != nil {
		return nil, err
	}
	difference, err := m.Book.Ledger(state.Epoch).Compare(ctx, listing.With(landing.Admitted), false)
	if err != nil {
		return nil, err
	}
	if len(difference.New) > 0 {
		if _, err := m.catchUp(ctx, state, listing, nil); err != nil {
			return nil, err
		}
		return nil, errReplan
	}

	live, err := m.warehouse.Table(ctx, m.Source.LakeID)
	if err == nil && !state.Rebuild.AllowLoss {
		err = m.checkLossAtSwap(ctx, state, live)
	}
	if err != nil {
		return nil, err
	}
	batch := m.newBatch(head, ledger.SwapBatch)
	statement := tableStatement{Table: m.Source.LakeID.SQL(), Staging: state.Rebuild.Staging.SQL()}
	if live != nil && !m.sameLayout(live) {
		// BigQuery will not replace a table with one that is partitioned or clustered otherwise.
		batch.Jobs = append(batch.Jobs, warehouse.Job{Task: string(ledger.SwapBatch), SQL: render("drop.sql", statement)})
	}
	batch.Jobs = append(batch.Jobs, warehouse.Job{Task: string(ledger.SwapBatch), SQL: render("swap.sql", statement)})
	batch.After.Table, batch.After.Rebuild = m.Source.LakeID, nil
	batch.After.Changed, batch.After.ChangedAt = batch.Number, batch.Time
	batch.Notes = []string{"swap in the rebuilt table"}
	return batch, nil
}

func (m *Merger) sameLayout(table *bigquery.TableMetadata) bool {
	return warehouse.PartitioningOf(table) == warehouse.PartitioningOf(m.metadata(nil)) &&
		sameNames(warehouse.ClusterColumns(table), m.Source.ClusterBy)
}
