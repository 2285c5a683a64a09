package merge

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/freshet-data/freshet/functions/merge/internal/engine"
	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/sourcetable"
	"github.com/freshet-data/freshet/shared/store"
)

// Preview is what a sync would do for one source.
type Preview struct {
	Source string `json:"source"`
	Table  string `json:"table"`
	Paused bool   `json:"paused"`
	// Stopped says why nothing would be merged, and Fault is that as an error.
	Stopped string `json:"stopped,omitempty"`
	Fault   error  `json:"-"`

	Pending []landing.Object `json:"pending"`
	// Waiting names the objects that other files wait for.
	Waiting []string `json:"waiting_for,omitempty"`
	// Deleted names the files whose rows a mirror would drop.
	Deleted []string `json:"deleted,omitempty"`
	// Held is what would be held after the next batch.
	Held []ledger.Hold `json:"held,omitempty"`
	// Problems describes the misplaced objects, and the first bad rows of the next batch.
	Problems      []ledger.Problem `json:"problems,omitempty"`
	SourceChanges []string         `json:"source_table_changes,omitempty"`
	LakeChanges   []string         `json:"lake_table_changes,omitempty"`
	// Steps are those of the planner, up to the next batch of files. SQL holds their statements.
	Steps []string `json:"steps,omitempty"`
	SQL   []string `json:"sql,omitempty"`
	// LooksUp says that one of them finds the partitions with the batch's keys, which then join the filters of the others.
	LooksUp bool `json:"looks_up,omitempty"`

	// Sync estimates merging what is pending, and Rebuild starting over.
	Sync    Estimate `json:"sync"`
	Rebuild Estimate `json:"rebuild"`
}

// Estimate is the size and on-demand price of merging files.
type Estimate = plan.Estimate

// Preview rehearses a sync, and writes nothing. It reads the files of the next batch.
func (m *Merger) Preview(ctx context.Context) (Preview, error) {
	p, r := Preview{Source: m.Source.Name, Table: m.Source.LakeID.String(), Pending: []landing.Object{}}, m.engine().Rehearse()
	controls, err := ledger.ReadControls(ctx, m.Env)
	if err != nil {
		return p, err
	}
	p.Paused = controls.IsPaused(m.Source.Name)
	listing, err := r.ListAll(ctx)
	if err != nil {
		return p, err
	}
	if err := m.previewSourceTable(ctx, listing, &p); err != nil {
		return p, err
	}
	before, err := r.Observe(ctx)
	if err == nil {
		err = r.Learn(ctx, before)
	}
	if err != nil {
		return p, err
	}
	unscreened, err := r.Unscreened(ctx, before.State().Epoch, listing.With(landing.Admitted))
	if err != nil {
		return p, err
	}
	if p.Fault = r.Sync(ctx, unscreened); cloud.Transient(p.Fault) {
		return p, p.Fault
	} else if p.Fault != nil {
		p.Stopped = p.Fault.Error()
	}

	marked, err := r.Book.Pending(ctx) // The rehearsal has left the markers of the files that it would merge.
	if err != nil {
		return p, err
	}
	files := map[string]landing.File{}
	for _, file := range unscreened {
		files[file.ID()] = file
	}
	for _, marker := range marked {
		files[marker.ID()] = before.Place(marker.Object)
		r.Unmarked[marker.ID()] = marker.Stage == ledger.OnHold
	}
	p.describe(r, before, listing, store.ReadTerms(ctx, m.Env), slices.SortedFunc(maps.Values(files), func(a, b landing.File) int { return cmp.Or(b.Day.Compare(a.Day), cmp.Compare(a.Name, b.Name)) }))
	return p, nil
}

func (m *Merger) previewSourceTable(ctx context.Context, listing landing.Listing, p *Preview) error {
	for _, file := range listing.With(landing.Misplaced) {
		p.Problems = append(p.Problems, ledger.Problem{File: file.Name, Reason: "misplaced: " + file.Reason, At: file.Uploaded})
	}
	external, err := sourcetable.New(m.Env, m.Source).Plan(ctx, listing)
	if p.SourceChanges = external.Changes; external.Foreign {
		p.SourceChanges = []string{"leave it alone, as Freshet did not create it and has not adopted it"}
	}
	return err
}

// describe takes the files that were not done before the rehearsal.
func (p *Preview) describe(r *engine.Rehearsal, before *plan.Facts, listing landing.Listing, terms store.Terms, files []landing.File) {
	p.Steps, p.SQL, p.LooksUp, p.LakeChanges = r.Steps, r.SQL, r.LooksUp, r.TableChanges
	for _, kept := range before.Target().Kept {
		p.LakeChanges = append(p.LakeChanges, kept.String())
	}
	state, unmerged := before.State(), r.Unmarked
	var read, copied int64
	for _, batch := range r.Batches {
		state = batch.After
		for _, file := range batch.Files {
			unmerged[file.ID()], read, copied = file.Fate == ledger.Held || file.Fate == ledger.Superseded, read+file.Size, copied+file.CopyBytes
			for _, reason := range file.Reasons {
				p.Problems = append(p.Problems, ledger.Problem{File: file.Name, Reason: reason.String(), At: file.Uploaded})
			}
		}
		for _, records := range batch.Edits {
			for name, record := range records {
				if record.Deleted {
					p.Deleted = append(p.Deleted, name)
				}
			}
		}
	}
	slices.Sort(p.Deleted)
	p.Held = state.Holds.ByKind()

	completion := listing.Completion(r.Source)
	for _, file := range files {
		switch awaited := completion.Awaited(file.Name); {
		case unmerged[file.ID()] || state.Outdates(file.Placement):
		case awaited == "":
			p.Pending = append(p.Pending, file.Object)
		case !slices.Contains(p.Waiting, awaited):
			p.Waiting = append(p.Waiting, awaited)
		}
	}
	growth := plan.UsualGrowth // The copies of the next batch are a sample of all.
	if read > 0 && copied > 0 {
		growth = float64(copied) / float64(read)
	}
	p.Sync, p.Rebuild = before.Price(p.Pending, before.Target().Stored, growth), before.Price(landing.Objects(listing.With(landing.Admitted)), nil, growth)
	p.Sync, p.Rebuild = before.WithStorage(p.Sync, terms, growth), before.WithStorage(p.Rebuild, terms, growth)
}
