package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/freshet-data/freshet/functions/merge/internal/hold"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file learns what is usual from the last files of a table that was adopted, or that an earlier release filled.
// Otherwise the first deliveries after that would have nothing to be measured against.

const (
	maxStudied = 4 * hold.UsualDeliveries
	// MaxStudiedBytes bounds each of those files, so that a function has time for all.
	MaxStudiedBytes = 64 << 20
)

// study reads those files once. Their rows stay as they are.
func study(f *Facts) Step {
	everyShard := ListShards{}
	if !f.State().Unprofiled {
		return nil
	} else if step := f.NeedShardNames(everyShard); step != nil {
		return step
	}
	names := f.ShardNames[everyShard]
	if f.Source.Dated() {
		names = names[max(0, len(names)-hold.UsualDeliveries-1):]
	}
	shards, step := f.ShardsNamed(names)
	if step != nil {
		return step
	}
	examples := f.examples(shards)
	if f.Studied == nil && len(examples) > 0 {
		var action Study
		for _, example := range examples {
			action.Files = append(action.Files, example.File)
		}
		return action
	}
	d := f.newDraft(ledger.SchemaBatch, nil)
	d.Batch.After.Unprofiled, d.Batch.Profiles, d.Batch.Queries = false, ledger.Pages{}, f.Call.Queries
	for _, example := range examples {
		if profile := f.profileOfDone(example); profile.Files > 0 {
			page, day := f.pageOf(example.File)
			at := ledger.PlaceOf(example.File)
			d.Batch.Profiles[page], example.Version.Taught = d.Batch.Profiles[page].With(day, profile), profile.Likeness()
			d.edit(at, d.record(at).With(example.Version))
		}
	}
	return Log{d.Batch}
}

// examples chooses the newest files of each branch, and one for each other set of fields that the ledger has seen.
func (f *Facts) examples(shards ledger.Shards) (chosen []Done) {
	var loaded []Done
	for at, record := range shards.All() {
		for _, v := range record.Versions {
			file := f.Place(v.Object(at.Name))
			if hasRows := v.Status == ledger.Adopted || v.Status == ledger.Merged && v.Rows > 0; hasRows && file.Verdict == landing.Admitted {
				loaded = append(loaded, Done{file, v})
			}
		}
	}
	slices.SortFunc(loaded, func(a, b Done) int { return cmp.Or(b.Day.Compare(a.Day), b.Compare(a.Object)) })
	inBranch, seen := map[string]int{}, map[string]bool{}
	for _, file := range loaded {
		fields := fmt.Sprintf("%q %q %q", file.Branch, file.Version.Absent, file.Version.Unknown)
		isNeeded := inBranch[file.Branch] < hold.UsualDeliveries || !seen[fields]
		if inBranch[file.Branch], seen[fields] = inBranch[file.Branch]+1, true; isNeeded && file.Version.Taught == 0 && len(chosen) < maxStudied {
			chosen = append(chosen, file)
		}
	}
	return chosen
}

// profileOfDone falls back on what the ledger says of a file that could not be read: which columns it has.
func (f *Facts) profileOfDone(file Done) ledger.Profile {
	if studied := f.Studied[file.ID()]; studied.Rows > 0 {
		return f.profileOf(studied.InBatch())
	} else if file.Version.Status == ledger.Adopted {
		return ledger.Profile{}
	}
	fill := map[string]report.Level{}
	for _, column := range f.Source.FileColumns(nil).Paths() {
		if fill[column] = report.Sometimes; slices.Contains(file.Version.Absent, column) {
			fill[column] = report.Never
		}
	}
	return ledger.ProfileOf(fill, file.Version.Unknown)
}
