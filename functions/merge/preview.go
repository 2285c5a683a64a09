package merge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/intake"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sourcetable"
)

// Preview is what a sync would do for one source.
type Preview struct {
	Source string `json:"source"`
	Table  string `json:"table"`
	Paused bool   `json:"paused"`
	// Stopped says why nothing would be merged.
	Stopped string `json:"stopped,omitempty"`

	Pending []landing.Object `json:"pending"`
	// Waiting names the objects that other files wait for.
	Waiting []string `json:"waiting_for,omitempty"`
	// Deleted names the files whose rows a mirror would drop.
	Deleted []string `json:"deleted,omitempty"`
	// Problems describes the misplaced objects, and the first bad rows of the next batch.
	Problems      []ledger.Problem `json:"problems,omitempty"`
	SourceChanges []string         `json:"source_table_changes,omitempty"`
	LakeChanges   []string         `json:"lake_table_changes,omitempty"`
	// SQL holds the statements of the next batch.
	SQL []string `json:"sql,omitempty"`
	// LooksUp says that one of them finds the partitions with the batch's keys, which then join the filters of the others.
	LooksUp bool `json:"looks_up,omitempty"`

	// Sync estimates merging what is pending, and Rebuild starting over.
	Sync    Estimate `json:"sync"`
	Rebuild Estimate `json:"rebuild"`
}

// previewer plans without writing.
type previewer struct {
	source   *config.Source
	book     ledger.Book
	bucket   landing.Bucket
	tables   tables
	screener screener
	planner  planner
	external sourcetable.Table
	controls func(context.Context) (ledger.Controls, error)
	now      func() time.Time
}

func (v previewer) preview(ctx context.Context) (Preview, error) {
	p := Preview{Source: v.source.Name, Table: v.source.LakeID.String(), Pending: []landing.Object{}}
	controls, err := v.controls(ctx)
	if err != nil {
		return p, err
	}
	p.Paused = controls.IsPaused(v.source.Name)
	head, err := v.book.Log.Head(ctx)
	if err != nil {
		return p, err
	}
	listing, err := v.bucket.List(ctx, v.source, landing.Span{}, 0)
	if err != nil {
		return p, err
	}
	for _, file := range listing.With(landing.Misplaced) {
		p.Problems = append(p.Problems, ledger.Problem{File: file.Name, Reason: "misplaced: " + file.Reason, At: file.Uploaded})
	}
	external, err := v.external.Plan(ctx, listing)
	if err != nil {
		return p, err
	}
	p.SourceChanges = external.Changes
	if external.Foreign {
		p.SourceChanges = []string{"leave it alone: Freshet did not create it, and `freshet adopt` takes it over"}
	}
	return p, v.previewBatch(ctx, head, listing, &p)
}

func (v previewer) previewBatch(ctx context.Context, head ledger.Head, listing landing.Listing, p *Preview) error {
	state := ledger.StateOf(head)
	files, err := v.book.Pending(ctx, 0)
	if err != nil {
		return err
	}
	fresh, err := v.screener.unscreened(ctx, state.Epoch, listing.With(landing.Admitted))
	if err != nil {
		return err
	}
	for _, file := range fresh {
		files = append(files, ledger.Screened{Object: file.Object, Day: file.Day})
	}
	completion := listing.Completion(v.source)
	files = slices.DeleteFunc(files, func(file ledger.Screened) bool {
		awaited := completion.Awaited(file.Name)
		if awaited != "" && file.Replay == 0 && !slices.Contains(p.Waiting, awaited) {
			p.Waiting = append(p.Waiting, awaited)
		}
		return awaited != "" && file.Replay == 0
	})
	work, err := v.planner.gather(ctx, state, files, true)
	if err != nil {
		return err
	}
	work.files = slices.DeleteFunc(work.files, work.done)
	if v.source.Mode.Rules().Snapshots && len(work.files) > 0 {
		newest := slices.MaxFunc(work.files, func(a, b ledger.Screened) int { return a.Day.Compare(b.Day) }).Day
		work.files = slices.DeleteFunc(work.files, func(file ledger.Screened) bool { return file.Day != newest || newest.Before(state.Snapshot.Day) })
		work.replacesAll = len(work.files) > 0
	}
	for _, file := range work.files {
		p.Pending = append(p.Pending, file.Object)
	}
	for _, key := range work.deleted {
		p.Deleted = append(p.Deleted, key.name)
	}
	slices.Sort(p.Deleted)

	added, err := v.book.Added(ctx)
	if err != nil {
		return err
	}
	work.files = work.files[:min(len(work.files), screenChunk)]
	for i, file := range work.files {
		for again := file.Fingerprint != v.source.Fingerprint(); again; again = intake.Grow(v.source, &added, work.files[i].Discovered) {
			work.files[i], err = v.screener.intake.Preview(ctx, landing.File{Object: file.Object, Placement: landing.Placement{Day: file.Day}}, added)
			if err != nil && !errors.Is(err, intake.ErrGone) {
				return err
			}
		}
		for _, reason := range work.files[i].Reasons {
			p.Problems = append(p.Problems, ledger.Problem{File: file.Name, Reason: reason.String(), At: file.Uploaded})
		}
	}

	lake, err := v.tables.warehouse.Table(ctx, v.source.LakeID)
	if err != nil {
		return err
	}
	life := ledger.LifecycleOf(v.source, head, lake, false) // A pause is reported apart.
	table, err := v.tables.inspect(ctx, life, added)
	err = cmp.Or(life.Allows(ledger.MergeAction), err)
	if cloud.Transient(err) {
		return err
	}
	v.estimate(p, listing, work.files, table)
	if err != nil {
		p.Stopped = err.Error()
		return nil //nolint:nilerr // A stopped source is a finding of the preview.
	}
	p.LakeChanges = slices.Concat(table.changes, table.kept)
	work.files = bound(work.files)
	p.LooksUp = v.planner.wantsLookup(state, work, table)
	if p.LooksUp {
		work.found = &schema.Partitions{}
	}
	batch := newBatch(head, ledger.MergeBatch, v.now())
	compose(batch, v.bucket.Config, v.source, v.book.Copies, work, table.inputColumns())
	if e := v.planner.evaluator(table.inputColumns()); len(e.rows.Computed) > 0 && len(batch.Jobs) > 0 {
		p.SQL = append(p.SQL, render("evaluate.sql", e.statement(nil)))
	}
	if p.LooksUp {
		p.SQL = append(p.SQL, lookupSQL(v.source, state.Target(v.source), table.inputColumns()))
	}
	for _, job := range slices.Concat(table.widen, batch.Jobs) {
		p.SQL = append(p.SQL, job.SQL)
	}
	if batch.CountFiltered != nil {
		p.SQL = append(p.SQL, batch.CountFiltered.SQL)
	}
	return nil
}
