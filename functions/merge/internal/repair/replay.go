package repair

import (
	"context"
	"fmt"

	"github.com/freshet-data/freshet/functions/merge/internal/engine"
	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/screen"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// rejectedFile is a generation with unresolved error records.
type rejectedFile struct {
	landing.File
	records int64
	// hasRows says that the records are of single rows, and may hold those.
	hasRows bool
}

// rejectedFiles asks both the error table and the ledger. They differ after a cancelled rebuild, or when someone has changed the table.
func rejectedFiles(ctx context.Context, e *engine.Engine, f *plan.Facts) ([]rejectedFile, error) {
	open, err := engine.Query[statement.OpenFile](ctx, e, statement.OpenErrors(e.Source))
	var files []rejectedFile
	listed := map[string]bool{}
	for _, each := range open {
		object := landing.Object{Name: each.File, Generation: each.Generation, Uploaded: each.Uploaded.UTC()}
		files, listed[each.ID()] = append(files, rejectedFile{f.Place(object), each.Count, !each.Refused}), true
	}
	for at, record := range f.Shards.All() {
		for _, v := range record.Versions {
			if object := v.Object(at.Name); v.OpenErrors > 0 && !listed[object.ID()] {
				files = append(files, rejectedFile{f.Place(object), v.OpenErrors, false})
			}
		}
	}
	return files, err
}

// Replay reads the files that have open error records again, under today's configuration. Their rejected rows
// keep their file's rank, so they win or lose as if they had loaded at first.
func Replay(ctx context.Context, e *engine.Engine, allowLoss bool) error {
	var unreadable error
	err := run(ctx, e, ledger.ReplayAction, func(f *plan.Facts) (*repair, error) {
		files, err := rejectedFiles(ctx, e, f)
		if err != nil {
			return nil, err
		}
		r := &repair{Engine: e, Repair: plan.Repair{Kind: ledger.ReplayBatch}, facts: f, payloads: map[string][]report.Payload{}}
		r.loss = newLossCheck(e, allowLoss, "a replay", "replay", e.Source.Name)
		if err := r.sortOut(ctx, files, &unreadable); err != nil || len(r.Reread)+len(r.FromRecords)+len(r.Outdated) == 0 {
			return nil, err
		}
		return r, nil
	})
	return cloud.First(err, unreadable) // A file that cannot be replayed holds up no other.
}

// sortOut decides for each file whether it is read again, is loaded from its records, or no longer matters.
func (r *repair) sortOut(ctx context.Context, files []rejectedFile, unreadable *error) error {
	f := r.facts
	if len(files) > plan.MaxNamedFiles {
		files = files[len(files)-plan.MaxNamedFiles:]
		*unreadable = finding.Error{Code: badDays, Cause: fmt.Sprintf("only the newest %d files with error records were replayed", plan.MaxNamedFiles),
			Remedy: finding.Remedy{Text: "replay again for more, or run {other} for all", Other: finding.NewCommand("rebuild", r.Source.Name)}}
	}
	var named []landing.File
	for _, file := range files {
		named = append(named, file.File)
	}
	_, gone, err := readable(ctx, r.Engine, named)
	isGone := map[string]bool{}
	for _, object := range gone {
		isGone[object.ID()] = true
	}
	for i := 0; i < len(files) && err == nil; i++ {
		file := files[i]
		record := f.Shards.Record(ledger.PlaceOf(file.File))
		version, known := record.Version(file.Generation)
		current, _ := record.Current()
		switch {
		// An adoption or a rebuild can forget a generation, so that no batch resolves its records when it is overwritten or deleted.
		case plan.IsCorrected(record, file.Object), version.Status == ledger.Retracted, isGone[file.ID()] && !known && !f.Mode.OutlivesFile():
			r.Outdated = append(r.Outdated, file.File)
		case file.Verdict != landing.Admitted, version.Status == ledger.Held, version.Status == ledger.Refused && current.Status == ledger.Adopted && len(f.Mode.Stored(record)) == 0:
		case !isGone[file.ID()]:
			r.Reread = append(r.Reread, file.File)
		case file.hasRows && f.Mode.OutlivesFile():
			err = r.addFromRecords(ctx, file.File, unreadable)
		}
	}
	return err
}

func (r *repair) addFromRecords(ctx context.Context, file landing.File, unreadable *error) error {
	payloads, err := engine.Query[report.Payload](ctx, r.Engine, statement.Payloads(r.Source, file.Object))
	if !screen.CanRerun(r.Source, payloads) {
		*unreadable = finding.Error{Code: fileGone, Cause: fmt.Sprintf("%q has left the bucket, and its error records do not hold its rows", file.Name),
			Remedy: finding.Remedy{Text: "upload it again, or give them up with {other}", Other: finding.NewCommand("replay", r.Source.Name, "--dismiss")}}
	} else {
		r.FromRecords, r.payloads[file.ID()] = append(r.FromRecords, file), payloads
	}
	return err
}

const fileGone finding.Code = "file_gone"

// Dismiss resolves all open error records, and loads nothing. They stay resolved when their files are read again.
func Dismiss(ctx context.Context, e *engine.Engine) error {
	for more := true; more; {
		err := run(ctx, e, ledger.ReplayAction, func(f *plan.Facts) (*repair, error) {
			files, err := rejectedFiles(ctx, e, f)
			if more = len(files) > plan.MaxNamedFiles; err != nil || len(files) == 0 {
				return nil, err
			}
			r, files := &repair{Engine: e, Repair: plan.Repair{Kind: ledger.ReplayBatch}, facts: f}, files[:min(len(files), plan.MaxNamedFiles)]
			for _, file := range files {
				r.Outdated = append(r.Outdated, file.File)
			}
			return r, parallel.Each(ctx, files, func(ctx context.Context, _ int, file rejectedFile) error {
				version, _ := f.Version(file.File)
				return e.Book.Dismiss(ctx, file.Object, ledger.Dismissal{Records: file.records, Lines: version.RejectedLines})
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}
