package merge

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/warehouse"
)

const (
	// maxRetries is how often one call runs a batch again after a transient failure.
	maxRetries = 4
	// coolDown keeps a burst of trigger messages from each repeating a job that cannot succeed.
	coolDown = 5 * time.Minute
)

// errReplan says that planning changed what is pending, and must start again.
var errReplan = errors.New("plan again")

// drain settles the open batch, appends the next, and so on. It returns only after it has seen a
// committed log and nothing pending, and a marker is written before its trigger message, so no trigger message is lost.
func (m *Merger) drain(ctx context.Context) error {
	backoff := gax.Backoff{Initial: 200 * time.Millisecond, Max: 30 * time.Second, Multiplier: 3}
	inherited, retries := int64(-1), 0
	for {
		head, err := m.Book.Log.Head(ctx)
		if err != nil {
			return err
		}
		if head.Open != nil {
			if inherited < 0 {
				inherited = head.Number - 1
			}
			if err := m.settle(ctx, *head.Open); err != nil {
				return err
			}
			continue
		}
		if inherited < 0 {
			inherited = head.Number
		}
		if controls, err := ledger.ReadControls(ctx, m.Env); err != nil || controls.IsPaused(m.Source.Name) {
			return err
		}

		batch, err := m.next(ctx, head)
		if errors.Is(err, errReplan) || err != nil && m.overtaken(ctx, head) {
			continue
		} else if err != nil || batch == nil {
			return err
		}
		if failure := head.Last.State.Failure; failure != nil {
			witnessed := head.Number > inherited
			cooling := !m.thorough && failure.Settings == m.settings() && m.Env.Now().Sub(failure.At) < coolDown
			switch {
			case failure.Cause == ledger.PermanentCause && (witnessed || cooling):
				return cloud.Permanentf("%s", failure.Message)
			case !witnessed || failure.Cause == ledger.DataCause || failure.Cause == ledger.SizeCause:
			case retries == maxRetries:
				return fmt.Errorf("%d batches in a row failed, and the next call will try again: %s", retries+1, failure.Message)
			default:
				retries++
				if err := gax.Sleep(ctx, backoff.Pause()); err != nil {
					return err
				}
			}
		} else {
			retries = 0
		}
		if err := m.append(ctx, head, batch); err != nil {
			return err
		}
	}
}

// overtaken reports whether the log has moved on, which voids whatever was concluded from head.
func (m *Merger) overtaken(ctx context.Context, head ledger.Head) bool {
	now, err := m.Book.Log.Head(ctx)
	return err == nil && now.Number != head.Number
}

// newBatch starts the batch that follows head, leaving the state as it is.
func (m *Merger) newBatch(head ledger.Head, kind ledger.BatchKind) *ledger.Batch {
	batch := &ledger.Batch{
		Number: head.Number + 1, Kind: kind, Time: m.Env.Now().UTC(), Settings: m.settings(),
		Before: head.Last.State, After: head.Last.State,
	}
	batch.After.Failure = nil
	return batch
}

// append gives the batch's jobs their ids and offers it to the log, which takes the first offer.
func (m *Merger) append(ctx context.Context, head ledger.Head, batch *ledger.Batch) error {
	// The random part keeps ids apart when two pipelines share a project and a source's name.
	nonce := rand.Text()[:8]
	name := func(job *warehouse.Job, i int) {
		job.ID, job.Subject = fmt.Sprintf("freshet_%s_%d_%s_%d", m.Source.Name, batch.Number, nonce, i), m.Source.Name
	}
	for i := range batch.Jobs {
		name(&batch.Jobs[i], i)
	}
	if batch.CountFiltered != nil {
		name(batch.CountFiltered, len(batch.Jobs))
	}
	return m.Book.Log.Append(ctx, head.Number+1, *batch)
}

// commit appends and settles one batch that a command plans, planning again if another writer is quicker.
func (m *Merger) commit(ctx context.Context, plan func(ledger.Head) (*ledger.Batch, error)) error {
	var offered *ledger.Batch
	for {
		head, err := m.Book.Log.Head(ctx)
		if err != nil {
			return err
		}
		if head.Open != nil {
			if err := m.settle(ctx, *head.Open); err != nil {
				return err
			}
			continue
		}
		// Only commands start a new epoch or leave one, so that shows whose batch was taken.
		if offered != nil && head.Last.State.Epoch == offered.After.Epoch {
			return nil
		}
		offered, err = plan(head)
		if err != nil || offered == nil {
			return err
		}
		if err := m.append(ctx, head, offered); err != nil {
			return err
		}
	}
}

func (m *Merger) settings() string { return m.Env.Config.Fingerprint(m.Source) }
