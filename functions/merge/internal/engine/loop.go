package engine

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/store"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Drain commits the open batch, appends the next, and so on until it has reached its goal.
func (e *Engine) Drain(ctx context.Context, goal plan.Goal) error {
	return e.Book.Log.Drive(ctx, &drain{Engine: e, goal: goal})
}

type move = store.Move[ledger.Batch]

// drain is the store.Driver that takes each step from the planner.
type drain struct {
	*Engine
	goal plan.Goal
	call *plan.Call
}

func (d *drain) see(head ledger.Head) {
	if d.call == nil {
		d.call = plan.NewCall(d.goal, head)
	}
}

func (d *drain) Finish(ctx context.Context, head ledger.Head) (bool, error) {
	d.see(head)
	return true, d.world.commit(ctx, *head.Open)
}

func (d *drain) Plan(ctx context.Context, head ledger.Head) (move, error) {
	d.see(head)
	f, err := d.observeAt(ctx, head, d.call)
	for outdated := false; err == nil && !outdated; {
		switch step := plan.Next(f).(type) {
		case plan.Idle:
			return move{}, nil
		case plan.Stop:
			return move{}, step.Err
		case plan.Log:
			d.call.Offered(step.Batch)
			return d.offer(step.Batch), nil
		case plan.Again:
			outdated = true
		default:
			outdated, err = d.take(ctx, f, step)
		}
	}
	return store.Again[ledger.Batch](), err
}

// take answers a question or performs an action. It reports whether that has outdated the facts.
func (e *Engine) take(ctx context.Context, f *plan.Facts, step plan.Step) (bool, error) {
	if step.Kind() == plan.Question {
		return false, e.Answer(ctx, f, step)
	}
	return e.world.perform(ctx, f, step)
}

// Observe reads where the source stands, for a command.
func (e *Engine) Observe(ctx context.Context) (*plan.Facts, error) {
	head, err := e.Book.Log.Head(ctx)
	if err != nil {
		return nil, err
	}
	return e.observeAt(ctx, head, plan.NewCall(plan.BacklogOnly, head))
}

func (e *Engine) observeAt(ctx context.Context, head ledger.Head, call *plan.Call) (*plan.Facts, error) {
	controls, err := e.world.controls(ctx)
	if err != nil {
		return nil, err
	}
	table, err := e.world.table(ctx, e.Source.LakeID)
	life := ledger.LifecycleOf(e.Source, head, table, controls.IsPaused(e.Source.Name))
	f := plan.NewFacts(e.Setup, call, head, life, e.Now())
	f.YieldUntil, f.Scratch = controls.YieldUntil[e.Source.Name], e.Env.Config.NewScratchID(e.Source)
	return f, err
}

// offer gives the batch's jobs their ids, so that whoever carries it out submits the same ones.
func (e *Engine) offer(batch *ledger.Batch) move {
	// The nonce also keeps ids apart when two pipelines share a project and a source's name.
	batch.Nonce, batch.Settings = rand.Text()[:8], e.Setup.Settings
	for _, edits := range []ledger.Edits{batch.Edits, batch.PartialEdits} {
		for _, records := range edits {
			for object, record := range records {
				record.Branch = e.Source.ReadName(object).Branch
				records[object] = record
			}
		}
	}
	name := func(job *warehouse.Job, i int) {
		job.ID, job.Subject = fmt.Sprintf("freshet_%s_%d_%s_%d", e.Source.Name, batch.Number, batch.Nonce, i), e.Source.Name
	}
	for i := range batch.Jobs {
		name(&batch.Jobs[i], i)
	}
	if batch.CountFiltered != nil {
		name(batch.CountFiltered, len(batch.Jobs))
	}
	if batch.CountUnstated != nil {
		name(batch.CountUnstated, len(batch.Jobs)+1)
	}
	return store.Offer(*batch)
}
