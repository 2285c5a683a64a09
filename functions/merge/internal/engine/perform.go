package engine

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"cloud.google.com/go/bigquery"
	"github.com/googleapis/gax-go/v2"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
)

// live is the world of the source's own tables.
type live struct{ *Engine }

func (l live) controls(ctx context.Context) (ledger.Controls, error) {
	return ledger.SyncControls(ctx, l.Env)
}

func (l live) table(ctx context.Context, id schema.TableID) (*bigquery.TableMetadata, error) {
	return l.Warehouse.Table(ctx, id)
}

func (l live) lakeLedger(state ledger.State) (ledger.Ledger, bool) {
	return l.Book.Ledger(state.Lake().Epoch), state.Rebuild != nil
}

func (l live) perform(ctx context.Context, f *plan.Facts, action plan.Step) (outdated bool, err error) {
	switch a := action.(type) {
	case plan.Pause:
		return false, l.pause(ctx, f)
	case plan.Gather:
		f.Call.Gathered(a)
		return true, gax.Sleep(ctx, a.For)
	case plan.Create:
		return true, l.create(ctx, f, a)
	case plan.CreateScratch:
		f.Tables[f.Scratch], err = l.Warehouse.Create(ctx, f.Scratch, *a.Table)
		return false, err
	case plan.Alter:
		f.Altered[a.ID] = true
		return l.Alter(ctx, a.ID, a.Update, a.Stored)
	case plan.Retype:
		return true, l.retype(ctx, f.Call, a.Stored)
	case plan.Screen:
		return true, l.screen(ctx, f.Call, a.Files)
	case plan.Unmark:
		return true, EachFile(a.Markers, func(marker ledger.Marker) error { return l.Book.Unmark(ctx, marker) })
	case plan.Refile:
		return true, l.refile(ctx, a.Moves)
	case plan.CountRows:
		return evaluator{l.Engine, f}.countRows(ctx, a.Markers)
	case plan.CountStanding:
		counts, err := ask[statement.Count](ctx, evaluator{l.Engine, f}, a.Job)
		if f.Standing[a.Key] = 1; err == nil { // If it cannot be told, the file stays held.
			f.Standing[a.Key] = counts[0].Count
		}
		return false, ifTransient(err)
	case plan.Study:
		return false, evaluator{l.Engine, f}.study(ctx, a.Files)
	case plan.Renew:
		return true, l.renew(ctx, f.Call, a.Markers)
	case plan.CheckCopies:
		f.CopiesChecked = true
		return l.renewLost(ctx, f.Call, a.Markers)
	case plan.Evaluate:
		return evaluator{l.Engine, f}.evaluate(ctx, a.Markers)
	case plan.Probe:
		return evaluator{l.Engine, f}.probe(ctx, a.Markers)
	case plan.Refuse:
		return false, l.refuse(ctx, f, a.Files)
	case plan.LookUp:
		return false, l.lookUp(ctx, f, a)
	case plan.MeasureKeys:
		return false, l.measureKeys(ctx, f, a)
	case plan.Obey:
		return true, l.Obey(ctx, l.Engine)
	case plan.Seek:
		return l.seek(ctx, f, a)
	case plan.Sift:
		return true, l.sift(ctx, f.Call, a.Markers)
	case plan.Scrub:
		f.Scrubbed = true
		return false, l.scrub(ctx, f)
	}
	panic(fmt.Sprintf("%T is no action", action))
}

// refile keeps a file before it is first put on hold, if its rows may be loaded after it has gone, and none of them is erased.
func (e *Engine) refile(ctx context.Context, moves []plan.Move) error {
	_, isLive := e.world.(live)
	return EachFile(moves, func(move plan.Move) error {
		if isLive && move.From.Stage == "" && move.From.Erased == 0 && e.Setup.Mode.OutlivesFile() {
			if err := e.Keep(ctx, move.From.Object); err != nil {
				return err
			}
		}
		return e.Book.Refile(ctx, move.From, move.To)
	})
}

// NewBackoff returns the pauses between tries of a batch that fails for a transient cause.
func NewBackoff() gax.Backoff {
	return gax.Backoff{Initial: 200 * time.Millisecond, Max: 30 * time.Second, Multiplier: 3}
}

func (e *Engine) pause(ctx context.Context, f *plan.Facts) error {
	backoff := NewBackoff()
	for range f.Call.Paused(f.Head) {
		backoff.Pause()
	}
	return gax.Sleep(ctx, backoff.Pause())
}

// create also drops a staging table that this call has made after a stall so long that the log no longer names it.
func (e *Engine) create(ctx context.Context, f *plan.Facts, create plan.Create) error {
	_, err := e.Warehouse.Create(ctx, create.ID, *create.Table)
	if f.State().Rebuild == nil {
		return err
	}
	staging := f.State().Rebuild.Staging
	state, unread := e.Book.State(ctx)
	if unread != nil || state.Target(e.Source) == staging || slices.ContainsFunc(state.Discarded, func(d ledger.Discarded) bool { return d.Table == staging }) {
		return cloud.First(unread, err)
	}
	return cloud.First(e.Drop(ctx, WithCompanions(staging)...), err)
}

// WithCompanions lists a table after each companion that it can have.
func WithCompanions(id schema.TableID) []schema.TableID {
	return []schema.TableID{config.HistoryTable.Of(id), config.ChangesTable.Of(id), id}
}

// Drop drops those of the tables that exist. It looks first, or each would leave a failed delete in the audit log.
func (e *Engine) Drop(ctx context.Context, tables ...schema.TableID) error {
	for _, id := range tables {
		table, err := e.Warehouse.Table(ctx, id)
		if err == nil && table != nil {
			err = e.Warehouse.Drop(ctx, id)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Alter applies an update, which may be nil. It reports true if the table has changed since it was read.
func (e *Engine) Alter(ctx context.Context, id schema.TableID, update *bigquery.TableMetadataToUpdate, stored *bigquery.TableMetadata) (outdated bool, err error) {
	if update != nil {
		_, err = e.Warehouse.Update(ctx, id, *update, stored.ETag)
	}
	if cloud.StatusCode(err) == http.StatusPreconditionFailed {
		return true, nil
	}
	return false, err
}

// EnsureErrorTable creates it unless it exists.
func (e *Engine) EnsureErrorTable(ctx context.Context, f *plan.Facts) error {
	for step := f.NeedErrorTable(); step != nil; step = f.NeedErrorTable() {
		if stop, isForeign := step.(plan.Stop); isForeign {
			return stop.Err
		} else if created, err := e.take(ctx, f, step); err != nil || created {
			return err
		}
	}
	return nil
}

func (e *Engine) refuse(ctx context.Context, f *plan.Facts, files []plan.Refusal) error {
	return answerEach(ctx, files, f.Refused, plan.Refusal.Key, func(ctx context.Context, file plan.Refusal) (ledger.Screened, error) {
		e.Env.Log.Error("file refused", "object", file.Name, "generation", file.Generation, "reason", file.Reason)
		return e.Refuse(ctx, file.Screened, file.Reason)
	})
}
