package engine

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Trial is an engine that fills scratch tables from some of a source's files, as a rebuild would from all.
// Its log and its ledger are in memory, so nobody else sees it, and if it dies its tables just expire.
type Trial struct {
	*Engine
	// Tables are those that it has made.
	Tables []schema.TableID
	// Files has each file as its last batch took it, by id.
	Files map[string]ledger.BatchFile
	// Cost sums up its jobs.
	Cost warehouse.Result

	// beside are the source's facts when it began.
	beside *plan.Facts
	ofLake ledger.Ledger
}

// NewTrial starts one beside the table that the facts have. It obeys the orders. The choice is zero in a mode without snapshots.
func (e *Engine) NewTrial(ctx context.Context, f *plan.Facts, orders ledger.Retractions, choice plan.Choice) (*Trial, error) {
	in, env, source := e.Intake, *e.Env, f.TrialSource()
	env.Log = slog.New(slog.DiscardHandler)
	in.Env, in.Source, in.Book, in.Rereads = &env, source, e.Book.Trial(), true
	t := &Trial{
		Engine: newEngine(in), Files: map[string]ledger.BatchFile{}, Cost: warehouse.Result{Task: "trial"},
		beside: f, ofLake: e.Book.Ledger(f.State().Epoch),
	}
	t.world, t.Progress, t.Setup.LakeSnapshots, t.Setup.Takes = trial{live{t.Engine}, t}, e.Progress, f.State().Snapshots, choice.Takes
	// The table starts with all the lake table's columns, so that its records have the same fields.
	lake := f.Target().Stored
	table, err := t.Create(ctx, source.LakeID, plan.Definition(source, schema.FromBigQuery(lake.Schema), lake))
	if err != nil {
		return t, err
	}
	// An epoch above zero has the planner look for dismissed records.
	state := ledger.State{Epoch: 1, Retractions: orders.Revision, Snapshots: choice.From, RecordedDays: choice.RecordedDays, Withheld: source.Withheld()}.WithTable(source, table)
	state.Feed.Table, state.Keep, state.Horizon, state.Erasures = f.State().Feed.Table, source.Keep, f.Horizon(), f.Pending.Erasures.Revision()
	_, _, err = t.Book.Log.Commit(ctx, 1, ledger.Outcome{Number: 1, State: state})
	return t, cloud.First(err, t.Book.SetRetractions(ctx, orders), t.Book.Ledger(state.Epoch).Apply(ctx, 1, f.Obeying(orders.Orders, nil)))
}

// Create makes a table that expires, and that Close drops.
func (t *Trial) Create(ctx context.Context, id schema.TableID, table *bigquery.TableMetadata) (*bigquery.TableMetadata, error) {
	t.Tables = append(t.Tables, id)
	return t.Warehouse.Create(ctx, id, *t.beside.AsScratch(table))
}

// Expires is when its tables do.
func (t *Trial) Expires() time.Time { return t.beside.ScratchExpires() }

// CreateBeside makes one more, with the policy tags that its columns have in the lake table.
func (t *Trial) CreateBeside(ctx context.Context, suffix string, columns schema.Schema) (schema.TableID, error) {
	id := t.Source.LakeID.WithSuffix(suffix)
	_, err := t.Create(ctx, id, &bigquery.TableMetadata{Schema: columns.Over(t.beside.Target().Stored.Schema)})
	return id, err
}

// Load merges those of the files that it has not merged yet. They must have their sizes. A mode that skips older files finds its own.
func (t *Trial) Load(ctx context.Context, files []landing.File) error {
	files = slices.DeleteFunc(slices.Clone(files), func(file landing.File) bool {
		return t.Files[file.ID()].Fate != "" || t.Setup.Mode.SkipsOlder()
	})
	slices.SortStableFunc(files, func(a, b landing.File) int { return b.Day.Compare(a.Day) })
	if err := t.CatchUp(ctx, files); err != nil {
		return err
	}
	return t.Drain(ctx, plan.BacklogOnly)
}

// Rebuilt returns what has come of the files.
func (t *Trial) Rebuilt(ctx context.Context) (plan.Rebuilt, error) {
	state, err := t.Book.State(ctx)
	if err != nil {
		return plan.Rebuilt{}, err
	}
	shards, err := t.Book.Ledger(state.Epoch).ReadAll(ctx)
	return plan.RebuiltIn(state, shards), err
}

// Ask runs a statement on its tables, and adds that to its cost.
func Ask[Row any](ctx context.Context, t *Trial, job warehouse.Job) ([]Row, error) {
	rows, result, err := queryAndCost[Row](ctx, t.Engine, job)
	t.bill(result)
	return rows, err
}

func (t *Trial) bill(result warehouse.Result) {
	t.Cost.JobID = cmp.Or(t.Cost.JobID, result.JobID)
	t.Cost.BytesProcessed, t.Cost.BytesBilled = t.Cost.BytesProcessed+result.BytesProcessed, t.Cost.BytesBilled+result.BytesBilled
}

// Close deletes the copies of files that it has left pending, and drops the tables that are still in Tables.
func (t *Trial) Close(ctx context.Context) error {
	pending, err := t.Book.Pending(ctx)
	return cloud.First(err, EachFile(pending, func(marker ledger.Marker) error { return t.Book.Unmark(ctx, marker) }), t.Drop(ctx, t.Tables...))
}

// trial is its world.
type trial struct {
	live
	own *Trial
}

func (trial) controls(context.Context) (ledger.Controls, error) { return ledger.Controls{}, nil }

func (w trial) lakeLedger(ledger.State) (ledger.Ledger, bool) { return w.own.ofLake, true }

func (w trial) perform(ctx context.Context, f *plan.Facts, action plan.Step) (bool, error) {
	if create, ok := action.(plan.Create); ok {
		_, err := w.own.Create(ctx, create.ID, create.Table)
		return true, err
	}
	return w.live.perform(ctx, f, action)
}

func (w trial) commit(ctx context.Context, batch ledger.Batch) error {
	outcome, err := w.carryOut(ctx, batch)
	if err != nil {
		return err
	}
	w.own.bill(outcome.Totals())
	succeeded, err := w.conclude(ctx, batch, outcome)
	for i := 0; succeeded && i < len(batch.Files); i++ {
		w.own.Files[batch.Files[i].ID()] = batch.Files[i]
	}
	return err
}
