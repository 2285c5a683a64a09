package repair

import (
	"context"
	"fmt"
	"slices"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/merge/internal/engine"
	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/phrase"
)

// Days is a run of days. A file goes by the day in its name or, without one, by that of its upload. A zero day leaves that end open.
type Days struct{ First, Last civil.Date }

func (d Days) has(day civil.Date) bool {
	return !day.Before(d.First) && (d.Last.IsZero() || !day.After(d.Last))
}

const badDays finding.Code = "bad_days"

// Reload gives the merged files of some days the rows that they have under today's configuration.
func Reload(ctx context.Context, e *engine.Engine, days Days, allowLoss bool) error {
	name := e.Source.Name
	return run(ctx, e, ledger.ReloadAction, func(f *plan.Facts) (*repair, error) {
		r := &repair{Engine: e, Repair: plan.Repair{Kind: ledger.ReloadBatch}, facts: f}
		r.loss = newLossCheck(e, allowLoss, "a reload", "reload", name, "--from", days.First.String(), "--to", days.Last.String())
		for at, record := range f.Shards.All() {
			versions := f.Mode.Stored(record)
			if newest := record.Newest(); newest.Rows == 0 && newest.Counts.Rejected > 0 && !record.Deleted { // It may load by now.
				versions = append(slices.DeleteFunc(versions, func(v ledger.Version) bool { return v.Generation == newest.Generation }), newest)
			}
			for _, version := range versions {
				if file := f.Place(version.Object(at.Name)); days.has(f.DayOf(file)) {
					r.Reread = append(r.Reread, file)
				}
			}
		}
		switch files := len(r.Reread); {
		case files == 0:
			return nil, finding.Error{Code: badDays, Cause: fmt.Sprintf("no file from %s to %s has rows that Freshet merged into %s", days.First, days.Last, e.Source.LakeID),
				Remedy: finding.Remedy{Text: "check the days, or run {next} for files that are new", Next: finding.NewCommand("sync", name)}}
		case files > plan.MaxNamedFiles:
			return nil, finding.Error{Code: badDays, Cause: fmt.Sprintf("those days have %d files, and one reload takes %d", files, plan.MaxNamedFiles),
				Remedy: finding.Remedy{Text: "reload fewer days at a time, or run {other}", Other: finding.NewCommand("rebuild", name)}}
		}
		r.Notes = []string{fmt.Sprintf("reload %s, from %s to %s", phrase.Counted(len(r.Reread), "file"), days.First, days.Last)}
		return r, nil
	})
}

// checkReloadable refuses a reload that could read none of its files, or that names a folder in mid-rewrite.
func (r *repair) checkReloadable(ctx context.Context, gone []landing.Object) error {
	if len(r.Reread) == 0 {
		return finding.Error{Code: fileGone, Cause: plan.Unreadable(gone), Remedy: finding.Remedy{Text: "upload them again, or undo the change of settings that leaves them out"}}
	}
	if gone = slices.DeleteFunc(gone, func(object landing.Object) bool { return r.facts.HasExpired(r.facts.Place(object)) }); len(gone) > 0 {
		r.Notes = append(r.Notes, plan.Unreadable(gone))
	}
	completion, err := r.Landing.Completion(ctx, r.Source, landing.Names(r.Reread)...)
	if i := slices.IndexFunc(r.Reread, func(file landing.File) bool { return completion.Awaited(file.Name) != "" }); i >= 0 && err == nil {
		return finding.Error{Code: fileGone, Cause: fmt.Sprintf("%q cannot be read again while its folder is not complete", r.Reread[i].Name),
			Remedy: finding.Remedy{Text: fmt.Sprintf("reload once %q is there", completion.Awaited(r.Reread[i].Name))}}
	}
	return err
}
