package merge

import (
	"context"
	"fmt"
	"slices"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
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
		err = cloud.Permanentf("it is paused; run `freshet resume %s` first", m.Source.Name)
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
		if _, err := m.inspect(ctx, previous, added); cloud.Transient(err) {
			return nil, err
		} else if err == nil && (running.AllowLoss || !allowLoss) {
			return nil, nil
		}
		if err := m.noteStagedOnly(ctx, previous); err != nil {
			return nil, err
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
	if err := m.createStaging(ctx, staging, columns); err != nil {
		return nil, err
	}
	batch.After = m.freshState(batch)
	batch.After.Table, batch.After.Created, batch.After.Columns = previous.Table, previous.Created, columns.Paths()
	batch.After.Rebuild = &ledger.Rebuild{Staging: staging, AllowLoss: allowLoss, Previous: previous}
	return batch, m.ensureErrorTable(ctx)
}

// createStaging carries over what protects the lake table's data: policy tags, its key, and the expiry of partitions.
func (m *Merger) createStaging(ctx context.Context, id schema.TableID, columns schema.Schema) error {
	live, err := m.warehouse.Table(ctx, m.Source.LakeID)
	if err != nil {
		return err
	}
	staging := m.metadata(columns)
	if live != nil {
		staging.Schema, staging.EncryptionConfig = columns.Over(live.Schema), live.EncryptionConfig
		if live.TimePartitioning != nil && warehouse.PartitioningOf(live) == warehouse.PartitioningOf(staging) {
			staging.TimePartitioning.Expiration = live.TimePartitioning.Expiration
		}
	}
	_, err = m.warehouse.Create(ctx, id, *staging)
	return err
}

// noteStagedOnly reports the generations that go with a rebuild's table when it is given up:
// those that reached only that table and have since left the bucket.
func (m *Merger) noteStagedOnly(ctx context.Context, state ledger.State) error {
	if state.Rebuild == nil || m.Source.Mode == config.Mirror {
		return nil
	}
	staged, err := m.Book.Ledger(state.Epoch).ReadAll(ctx)
	if err != nil {
		return err
	}
	stored, err := m.Book.Ledger(state.Rebuild.Previous.Epoch).ReadAll(ctx)
	for shard, content := range staged {
		for name, record := range content.Records {
			for _, version := range record.Versions {
				if _, known := stored[shard].Records[name].Version(version.Generation); known || version.Rows == 0 || err != nil {
					continue
				}
				var exists bool
				_, exists, err = m.Landing.Stat(ctx, name, version.Generation)
				if err == nil && !exists {
					err = m.Note(ctx, ledger.Missed, version.Object(name),
						"this generation reached only a rebuild that was given up, and has left the bucket; upload it again if its rows matter")
				}
			}
		}
	}
	return err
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
	if err := m.cancel(ctx); err != nil {
		return err
	}
	// The rebuild has opened and resolved error records by its own settings.
	if err := m.replay(ctx, wholeFiles); err != nil {
		return fmt.Errorf("the rebuild is cancelled, and `freshet replay %s` must still put its error records right: %w", m.Source.Name, err)
	}
	return nil
}

func (m *Merger) cancel(ctx context.Context) error {
	return m.commit(ctx, func(head ledger.Head) (*ledger.Batch, error) {
		running := head.Last.State.Rebuild
		if running == nil {
			return nil, cloud.Permanentf("source %s has no rebuild under way, so there is nothing to cancel", m.Source.Name)
		}
		batch := m.newBatch(head, ledger.RebuildBatch)
		batch.After, batch.Notes = running.Previous, []string{"cancel the rebuild"}
		batch.After.Failure, batch.After.Suspects = nil, nil
		return batch, m.noteStagedOnly(ctx, head.Last.State)
	})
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
		notes, err := m.Book.Notes(ctx)
		if err != nil {
			return nil, err
		}
		if _, limited := ctx.Deadline(); limited && slices.ContainsFunc(difference.New, func(f landing.File) bool { return noted(notes, ledger.Oversize, f.Object) }) {
			return nil, cloud.Permanentf("the rebuild lacks a file that is too big for a function; finish it with `freshet sync %s --cloud`", m.Source.Name)
		}
		if _, err := m.catchUp(ctx, state, listing, notes); err != nil {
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
