package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/intake"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/phrase"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Rehearsal is an engine that takes the planner's steps on a draft of the work bucket, up to the first batch that writes rows.
// It reads files and tables, and writes nothing. Each job is taken to succeed, and each query to find nothing.
type Rehearsal struct {
	*Engine
	// Steps describes what would be done, in order, and SQL has the statements.
	Steps, SQL []string
	// TableChanges are those of the steps that change the lake table itself.
	TableChanges []string
	// Batches are the ones that it has logged.
	Batches []ledger.Batch
	// Unmarked has the ids of the pending files that need no batch.
	Unmarked map[string]bool
	// LooksUp says that a query would find partitions, which then join the filters of later statements.
	LooksUp bool

	tables map[schema.TableID]*bigquery.TableMetadata
}

// errEnough ends a rehearsal.
var errEnough = errors.New("the rehearsal has reached the next rows")

// Rehearse starts one. It does not heed a pause.
func (e *Engine) Rehearse() *Rehearsal {
	draft := *e
	draft.Book = e.Book.Draft()
	r := &Rehearsal{Engine: &draft, Unmarked: map[string]bool{}, tables: map[schema.TableID]*bigquery.TableMetadata{}}
	draft.world = rehearsal{live{&draft}, r}
	return r
}

// Sync rehearses merging some files that have no marker yet, newest first. Like CatchUp, it screens one chunk before a batch.
func (r *Rehearsal) Sync(ctx context.Context, files []landing.File) error {
	var chunk []plan.Reading
	for i := 0; i < min(len(files), plan.ScreenChunk) && !r.Setup.Mode.SkipsOlder(); i++ {
		chunk = append(chunk, plan.Reading{File: files[i]})
	}
	err := r.screen(ctx, &plan.Call{Unread: map[string]plan.Unread{}}, chunk)
	for drains := 0; drains < 2 && err == nil; drains++ { // As in a sweep, the second takes the files that the planner has found itself.
		err = r.Drain(ctx, plan.BacklogOnly)
	}
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// screen marks files in the draft. Their copies have stand-in names.
func (r *Rehearsal) screen(ctx context.Context, call *plan.Call, files []plan.Reading) error {
	added, err := r.Book.Added(ctx)
	for i := 0; i < len(files) && err == nil; i++ {
		file, exists := files[i], true
		if file.Size == 0 {
			file.Object, exists, err = r.Landing.Stat(ctx, file.Name, file.Generation)
		}
		var screened ledger.Screened
		for again := exists; again && err == nil; again = intake.Grow(r.Source, &added, screened.Discovered) {
			screened, err = r.Preview(ctx, file.File, added)
		}
		if !exists && err == nil || errors.Is(err, intake.ErrGone) {
			call.Unread[files[i].ID()], err = plan.Unread{Gone: true}, nil
		} else if err == nil {
			err = r.Book.Mark(ctx, ledger.Marker{Screened: screened, Replay: file.Replay})
		}
	}
	if err == nil && len(files) > 0 {
		r.Steps = append(r.Steps, "screen "+phrase.Counted(len(files), "file"))
		_, err = r.Book.UpdateAdded(ctx, func(stored *schema.Schema) bool { *stored = added; return true })
	}
	return err
}

// rehearsal is its world.
type rehearsal struct {
	live
	own *Rehearsal
}

func (rehearsal) controls(context.Context) (ledger.Controls, error) { return ledger.Controls{}, nil }

func (w rehearsal) table(ctx context.Context, id schema.TableID) (*bigquery.TableMetadata, error) {
	if table, changed := w.own.tables[id]; changed {
		return table, nil
	}
	return w.live.table(ctx, id)
}

func (w rehearsal) perform(ctx context.Context, f *plan.Facts, action plan.Step) (outdated bool, err error) {
	r := w.own
	query := func(step string, job warehouse.Job) { r.Steps, r.SQL = append(r.Steps, step), append(r.SQL, job.SQL) }
	switch a := action.(type) {
	case plan.Pause:
		f.Call.Paused(f.Head)
	case plan.Create:
		warehouse.Label(a.Table)
		a.Table.CreationTime, r.tables[a.ID], r.Steps = f.Now, a.Table, append(r.Steps, "create "+a.ID.String())
		if a.ID == w.Source.LakeID {
			r.TableChanges = append(r.TableChanges, "create the table")
		}
		return true, nil
	case plan.CreateScratch:
		f.Tables[f.Scratch], r.Steps = a.Table, append(r.Steps, "create a scratch table")
	case plan.Alter:
		f.Altered[a.ID], r.tables[a.ID], r.Steps = true, a.Result, append(r.Steps, "alter "+a.ID.String())
	case plan.Retype:
		return true, w.retypeAdded(ctx, a.Stored)
	case plan.Screen:
		return true, r.screen(ctx, f.Call, a.Files)
	case plan.Unmark:
		for _, marker := range a.Markers {
			r.Unmarked[marker.ID()] = true
		}
		return w.live.perform(ctx, f, a)
	case plan.Refile:
		return w.live.perform(ctx, f, a)
	case plan.CountRows:
		query("count the rows that a hold goes by", statement.CountRows(evaluator{w.Engine, f}.batch(a.Markers...)))
		for _, marker := range a.Markers {
			f.Call.Counted[marker.RowsCopy] = &ledger.Counted{Passing: marker.Rows, Live: marker.Rows}
		}
	case plan.CountStanding:
		query("find out whether a held file has been corrected", a.Job)
		f.Standing[a.Key] = 1
	case plan.Study:
		return false, evaluator{w.Engine, f}.previewAll(ctx, a.Files)
	case plan.Renew:
		return true, w.renew(ctx, f, a.Markers)
	case plan.Sift:
		return true, w.renew(ctx, f, a.Markers)
	case plan.CheckCopies:
		f.CopiesChecked = true
	case plan.Evaluate:
		w.evaluate(f, a.Markers, query)
	case plan.Probe:
		f.Failing, r.Steps = map[string]string{}, append(r.Steps, "look for the file on which the last snapshot failed")
	case plan.Refuse:
		for _, file := range a.Files {
			f.Refused[file.Key()] = intake.PreviewRefusal(file.Screened, file.Reason)
		}
	case plan.LookUp:
		query("look up the partitions that the next batch bears on", a.Job)
		f.Found, r.LooksUp = new(schema.Nowhere()), true
	case plan.MeasureKeys:
		return w.perform(ctx, f, plan.LookUp(a))
	case plan.Obey:
		r.Steps = append(r.Steps, "finish a retraction, which comes before any merge")
		return false, errEnough
	case plan.Seek:
		r.Steps = append(r.Steps, "finish an erasure, which comes before any merge")
		return false, errEnough
	}
	return false, nil
}

func (w rehearsal) renew(ctx context.Context, f *plan.Facts, markers []ledger.Marker) error {
	var files []plan.Reading
	for _, marker := range markers {
		if err := w.Book.Unmark(ctx, marker); err != nil {
			return err
		}
		files = append(files, plan.Reading{File: f.Place(marker.Object), Replay: marker.Replay})
	}
	return w.own.screen(ctx, f.Call, files)
}

func (w rehearsal) evaluate(f *plan.Facts, markers []ledger.Marker, query func(string, warehouse.Job)) {
	batch := evaluator{w.Engine, f}.batch(markers...)
	if w.Source.NeedsEvaluating() {
		query("compute the exprs and the checks that reject", statement.Evaluate(batch))
	}
	if len(w.Source.RequiredUnlessDeleted()) > 0 || slices.ContainsFunc(markers, func(marker ledger.Marker) bool { return marker.Doubts > 0 }) {
		job := statement.Unfit(batch, maxFailingRows)
		query("find the rows that only BigQuery can judge", job)
	}
	for _, marker := range markers {
		f.Call.Evaluated[marker.RowsCopy] = plan.Evaluation{}
	}
}

func (w rehearsal) commit(ctx context.Context, batch ledger.Batch) error {
	r := w.own
	r.Batches, r.Steps = append(r.Batches, batch), append(r.Steps, Describe(batch)...)
	if batch.Kind == ledger.SchemaBatch {
		r.TableChanges = append(r.TableChanges, batch.Notes...)
	}
	for _, job := range batch.Jobs {
		r.SQL = append(r.SQL, job.SQL)
	}
	for _, count := range []*warehouse.Job{batch.CountFiltered, batch.CountUnstated} {
		if count != nil {
			r.SQL = append(r.SQL, count.SQL)
		}
	}
	err := cloud.First(w.Book.AddProfiles(ctx, batch.Number, batch.Profiles), w.Book.Ledger(batch.After.Epoch).Apply(ctx, batch.Number, batch.Edits))
	if err == nil {
		_, _, err = w.Book.Log.Commit(ctx, batch.Number, ledger.Outcome{Number: batch.Number, Kind: batch.Kind, State: batch.After})
	}
	if err == nil && batch.Kind != ledger.SchemaBatch {
		return errEnough
	}
	return err
}

// Describe says in words what a batch does.
func Describe(batch ledger.Batch) []string {
	fates := map[ledger.Status]int{}
	for _, file := range batch.Files {
		fates[file.Fate]++
	}
	var steps []string
	verbs := []struct {
		fate ledger.Status
		verb string
	}{{ledger.Merged, "merge"}, {ledger.Refused, "refuse"}, {ledger.Held, "hold"}, {ledger.Superseded, "pass over"}}
	for _, each := range verbs {
		if files := fates[each.fate]; files > 0 {
			steps = append(steps, fmt.Sprintf("%s %s", each.verb, phrase.Counted(files, "file")))
		}
	}
	return append(steps, batch.Notes...)
}
