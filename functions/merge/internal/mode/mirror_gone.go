package mode

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/phrase"
)

// This file decides when a mirror lets go the rows of a file that its listing no longer has.

// abandonedAfter is how long after its last temporary object a job counts as dead. A killed job leaves those objects for good.
const abandonedAfter = 24 * time.Hour

// goneFile is a name that the ledger has, and that the source's listing lacks.
type goneFile struct {
	ledger.Place
	landing.Placement
	record ledger.Record
}

// mergedAt is a time by which the file's own delivery had landed.
func (g goneFile) mergedAt() time.Time {
	newest := g.record.Newest()
	return slices.MaxFunc([]time.Time{newest.At, newest.Uploaded}, time.Time.Compare)
}

// mirrorView is the bucket as one plan sees it, with the files that its batch would take.
type mirrorView struct {
	*plan.Facts
	work       *plan.Work
	completion landing.Completion
	present    map[string]bool
	gone       []goneFile
	// oldest is the first upload of a present file, and newest the last one in each folder.
	oldest time.Time
	newest map[string]time.Time
	// filling has the folders that get a new file in the batch.
	filling map[string]bool
	// unsettled has the units with a file that waits or is held, or that is new and not in the batch.
	unsettled map[string]bool
	// written has the time of the last temporary object in each folder that a job is writing.
	written map[string]time.Time
	// shrinking are the files that are held with the deletions of their folder.
	shrinking []ledger.BatchFile
}

func newMirrorView(f *plan.Facts, work *plan.Work, held []ledger.Marker) *mirrorView {
	v := &mirrorView{
		Facts: f, work: work, completion: f.Listing.Completion(f.Source), present: map[string]bool{},
		newest: map[string]time.Time{}, filling: map[string]bool{}, unsettled: map[string]bool{}, written: map[string]time.Time{},
	}
	for _, file := range f.Listing.Files {
		v.see(file)
	}
	inBatch := map[string]bool{}
	for _, file := range work.Files {
		inBatch[file.ID()] = true
	}
	for _, file := range f.Difference.New {
		if inBatch[file.ID()] {
			v.filling[v.folder(file.Name)] = true
		} else if f.Source.CompleteWhen != "" {
			v.unsettled[v.unit(file.Name)] = true
		}
	}
	v.seeHeld(held)
	for at, record := range f.Difference.Shards.All() {
		if !record.Deleted && !v.present[at.Name] {
			v.gone = append(v.gone, goneFile{at, landing.Place(f.Config, f.Source, at.Name), record})
		}
	}
	return v
}

func (v *mirrorView) see(file landing.File) {
	if folder, isTemporary := landing.WrittenFolder(v.Source, file.Name); isTemporary {
		if v.Now.Sub(file.Uploaded) < abandonedAfter && file.Uploaded.After(v.written[folder]) {
			v.written[folder] = file.Uploaded
		}
	}
	if file.Verdict != landing.Admitted {
		return
	}
	v.present[file.Name] = true
	if v.oldest.IsZero() || file.Uploaded.Before(v.oldest) {
		v.oldest = file.Uploaded
	}
	if folder := v.folder(file.Name); file.Uploaded.After(v.newest[folder]) {
		v.newest[folder] = file.Uploaded
	}
	if v.completion.Awaited(file.Name) != "" {
		v.unsettled[v.unit(file.Name)] = true
	}
}

// folder is the same for the files of one folder or, where the days share a folder, of one marker.
func (v *mirrorView) folder(name string) string {
	if completers := landing.Completers(v.Source, name); len(completers) > 0 {
		return completers[0]
	}
	return path.Dir(name)
}

// unit is the same for all files that one marker in a folder can complete.
func (v *mirrorView) unit(name string) string {
	if completers := landing.Completers(v.Source, name); len(completers) > 0 {
		return completers[len(completers)-1]
	}
	return path.Dir(name)
}

// isBeingWritten reports whether a job has worked in or above the file's folder since that was last completed.
func (v *mirrorView) isBeingWritten(name string) bool {
	for folder, at := range v.written {
		if strings.HasPrefix(name, folder) && at.After(v.completion.Of(name).Uploaded) {
			return true
		}
	}
	return false
}

// fate is what becomes of a gone file's rows.
type fate int

const (
	// goes ends them now.
	goes fate = iota
	// stays keeps them until their folder has been written.
	stays
	// lingers keeps them for complete_within, as nothing shows whether their folder will be written again.
	lingers
)

func (v *mirrorView) fateOf(file goneFile) fate {
	folder, missing := v.folder(file.Name), file.record.Missing
	switch {
	case file.Verdict != landing.Admitted:
		return goes
	case v.unsettled[v.unit(file.Name)]:
		return stays
	case v.filling[folder], v.newest[folder].After(file.mergedAt()) && v.Source.CompleteWhen != "":
		return goes
	case v.isBeingWritten(file.Name):
		return stays
	case v.Source.CompleteWhen == "", v.completion.Own(file.Name).Generation != 0, v.rootConfirms(file):
		return goes
	case !missing.IsZero() && v.Now.Sub(missing) >= v.Source.CompleteWithin.Std():
		return goes
	}
	return lingers
}

// rootConfirms reports whether the root marker stands for a bucket without the file. An old one may not,
// since it can be the last object that an overwrite deletes. It does if every file has been replaced.
func (v *mirrorView) rootConfirms(file goneFile) bool {
	marker, missing := v.completion.Root(), file.record.Missing
	isRenewed := v.rootIsNew() || !missing.IsZero() && marker.Uploaded.After(missing)
	return marker.Generation != 0 && (isRenewed || v.oldest.After(file.mergedAt()))
}

// rootIsNew reports whether no earlier plan has seen the root marker. Only then may it have followed a deletion that shows now.
func (v *mirrorView) rootIsNew() bool {
	written := v.completion.Root().Uploaded
	return written.After(v.State().ChangedAt) && written.After(v.State().RootSeen)
}

// first returns the step that must come before a batch, if there is one.
func (v *mirrorView) first() plan.Step {
	// A job that has begun since the files were chosen would keep the rows that they replace.
	isReopened := func(file ledger.BatchFile) bool {
		return v.Completion != nil && v.Completion.Awaited(file.Name) == "" && v.completion.Awaited(file.Name) != ""
	}
	if slices.ContainsFunc(v.work.Files, isReopened) {
		return plan.Again{}
	} else if step := v.checkLeftOut(); step != nil {
		return step
	}
	return v.screenRest()
}

// checkLeftOut stops the source if its settings no longer take a file that has rows in the table and is still in the bucket.
// Only exclude asks for that. A rebuild is the way out, so it never stops.
func (v *mirrorView) checkLeftOut() plan.Step {
	var files []goneFile
	var names []string
	for _, file := range v.gone {
		if file.isLeftOut() && v.State().Rebuild == nil && len(files) < plan.MaxBatchFiles {
			files, names = append(files, file), append(names, file.Name)
		}
	}
	if step := v.NeedLive(names...); step != nil {
		return step
	}
	for _, file := range files {
		if v.Live[file.Name] != 0 {
			why := fmt.Sprintf("the new settings would drop the rows of files that are still in the bucket, such as %q (%s)", file.Name, file.Reason)
			return plan.Stop{Err: ledger.NeedsRebuild(v.Source, []string{why})}
		}
	}
	return nil
}

func (g goneFile) isLeftOut() bool {
	return g.Verdict != landing.Admitted && !g.Excluded && len(g.record.Stored) > 0
}

// screenRest screens the new files whose events have not come, so that they go into one batch with the deletions of their rewrite.
func (v *mirrorView) screenRest() plan.Step {
	if len(v.gone) == 0 || len(v.Difference.New) > plan.MaxBatchFiles {
		return nil
	}
	var files []plan.Reading
	for _, file := range v.Difference.New {
		if v.completion.Awaited(file.Name) == "" {
			files = append(files, plan.Reading{File: file})
		}
	}
	step, _ := v.Unscreened(files)
	return step
}

// ended lists the places whose rows go in the batch, or returns the question for their shards.
func (v *mirrorView) ended() (ended []ledger.Place, step plan.Step) {
	for _, file := range v.work.Files {
		if !v.present[file.Name] {
			ended = append(ended, file.Place())
		}
	}
	if len(v.work.Files) > 0 && v.IsWary() { // Deletions would cloud the search for a file that fails.
		return ended, nil
	}
	// The files that the batch replaces come first, in case not all fit.
	var replaced, others []ledger.Place
	for _, file := range v.gone {
		_, wasLookedUp := v.Live[file.Name]
		switch {
		case v.fateOf(file) != goes, file.isLeftOut() && !wasLookedUp && v.State().Rebuild == nil:
		case v.filling[v.folder(file.Name)]:
			replaced = append(replaced, file.Place)
		default:
			others = append(others, file.Place)
		}
	}
	var shards []string
	for _, at := range slices.Concat(replaced, others)[:min(len(replaced)+len(others), plan.MaxBatchFiles)] {
		ended, shards = append(ended, at), append(shards, at.Shard)
	}
	return ended, v.NeedShards(shards...)
}

// noteMissing returns the batch that starts the wait of files that linger, and ends that of files whose folder is being written.
// It also records a new root marker. It has no job, and is nil if the ledger is up to date.
func (v *mirrorView) noteMissing() plan.Step {
	batch, edited := v.NewBatch(ledger.SchemaBatch), int64(0)
	for _, file := range v.gone {
		// One that would go is held, and must not begin to wait again.
		fate := v.fateOf(file)
		lingering := fate == lingers
		if fate == goes || lingering != file.record.Missing.IsZero() || edited == plan.MaxBatchFiles {
			continue
		}
		if file.record.Missing = v.Now; !lingering {
			file.record.Missing = time.Time{}
		}
		batch.Edits.Set(file.Place, file.record)
		edited++
	}
	if edited > 0 {
		batch.Notes = []string{fmt.Sprintf("keep the rows of %s for now, in case a rewrite is under way", phrase.Counted(edited, "deleted file"))}
	}
	if v.rootIsNew() {
		batch.After.RootSeen = v.completion.Root().Uploaded
	} else if edited == 0 {
		return nil
	}
	return plan.Log{Batch: batch}
}
