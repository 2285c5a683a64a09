package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/merge/internal/hold"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/ledger"
)

// This file gathers what package hold needs to judge deliveries, in order of day.

// Delivery is files that are held or merged together.
type Delivery struct {
	// Name is that of its one file, or of their folder.
	Name  string
	Day   civil.Date
	Files []ledger.BatchFile
	// ID and Size are set if it takes the place of stored rows as a whole.
	ID   string
	Size *hold.Size
	// LackedRows counts the rejected rows of the snapshot that it would replace.
	LackedRows int64
	// Exempt says that such a delivery has passed before.
	Exempt bool
	// Arrived is when its last object did.
	Arrived time.Time
}

// Verdict is what the rules make of a delivery.
type Verdict struct {
	Holds []ledger.Hold
	// Blank names the usual columns that have no value in it, if nothing holds it for that and nobody has allowed it.
	Blank []string
	// Accepted says that only an answer lets it pass.
	Accepted bool
}

// Judge hears deliveries one after the other, and measures each against those that have passed.
// Its verdicts count only if it has no Question afterwards.
type Judge struct {
	*Facts
	// passed has the profiles of those that have passed, and loaded their files by content.
	passed Lessons
	loaded map[content]string
	// folders lists the merged files of each folder, as far as the shards in indexed and the deliveries so far have them.
	folders map[string][]string
	indexed map[string]bool

	// What it has lacked follows.
	pages     []string
	names     []string
	uncounted []ledger.Marker
	other     Step
}

// content is the bytes of a file, where the same bytes are the same rows.
type content struct {
	// pathValues are what the name adds to the rows.
	pathValues string
	branch     string
	day        civil.Date
	sum        uint64
}

// NewJudge returns one that has heard nothing. The facts must have the shards of the files that it will hear of.
func (f *Facts) NewJudge() *Judge {
	return &Judge{Facts: f, passed: NewLessons(), loaded: map[content]string{}, folders: map[string][]string{}, indexed: map[string]bool{}}
}

// Question returns the step that must come before its verdicts count, if there is one. What costs money comes last.
func (j *Judge) Question() Step {
	switch {
	case len(j.pages) > 0:
		return ReadPages{slices.Compact(slices.Sorted(slices.Values(j.pages)))}
	case len(j.names) > 0:
		return FindLive{slices.Compact(slices.Sorted(slices.Values(j.names)))}
	case j.other == nil && len(j.uncounted) > 0:
		return CountRows{j.uncounted}
	}
	return j.other
}

// Hear judges the next delivery.
func (j *Judge) Hear(d Delivery) (verdict Verdict) {
	if !j.hasPassedBefore(d) {
		c, kinds := j.caseOf(d), j.Mode.Safeguards()
		doubts := hold.Judge(c, kinds)
		if !slices.Contains(kinds, config.BlankColumn) && !j.Source.Allows(config.BlankColumn) {
			verdict.Blank = c.Blank()
		}
		if verdict.Accepted = len(doubts) > 0 && j.isAccepted(d); len(doubts) > 0 && !verdict.Accepted {
			verdict = Verdict{Holds: j.holdsOf(d, doubts)}
		}
		// The screen counts deletes and filtered rows too, so BigQuery confirms a finding that goes by rows.
		byRows := func(h ledger.Hold) bool { return h.Kind == config.BlankColumn || h.Kind == config.RenamedColumn }
		if c.NeedsLiveRows() || len(verdict.Blank) > 0 || slices.ContainsFunc(verdict.Holds, byRows) {
			j.needCounts(d.Files)
		}
	}
	if len(verdict.Holds) == 0 && len(j.pages) == 0 { // Without its pages it will hear them all again.
		j.pass(d)
	}
	return verdict
}

func (j *Judge) hasPassedBefore(d Delivery) bool {
	return d.Exempt || d.ID == "" && j.hasPassed(d.Files[0])
}

func (f *Facts) hasPassed(file ledger.BatchFile) bool {
	return file.Stage == ledger.Lifted || f.wasMerged(file)
}

func (f *Facts) wasMerged(file ledger.BatchFile) bool {
	return WasMerged(f.LakeShards, file.Place(), file.Generation) || WasMerged(f.Shards, file.Place(), file.Generation)
}

// WasMerged reports whether a ledger has the generation as one whose rows were loaded.
func WasMerged(shards ledger.Shards, at ledger.Place, generation int64) bool {
	version, _ := shards.Record(at).Version(generation)
	return version.Status == ledger.Merged || version.Status == ledger.Adopted
}

func (j *Judge) isAccepted(d Delivery) bool {
	switch {
	case j.Answers == nil:
		j.other = ReadAnswers{}
		return false
	case d.ID != "":
		return j.Answers.Has(d.ID)
	}
	return slices.ContainsFunc(d.Files, func(file ledger.BatchFile) bool { return j.Answers.Has(file.ID()) })
}

// holdsOf gives a delivery's doubts their ways out.
func (j *Judge) holdsOf(d Delivery, doubts []hold.Doubt) (holds []ledger.Hold) {
	for _, doubt := range doubts {
		remedy := finding.Remedy{Text: doubt.Fix + "; to load it as it is, run {next}", Next: finding.NewCommand("accept", j.Source.Name)}
		if len(d.Files) == 1 {
			remedy.Other = finding.NewCommand("retract", fmt.Sprintf("%s#%d", d.Files[0].Name, d.Files[0].Generation))
		} else if strings.HasSuffix(d.Name, "/") {
			remedy.Other = finding.NewCommand("retract", d.Name)
		}
		if remedy.Other != "" {
			remedy.Text += "; to give it up, run {other}"
		}
		holds = append(holds, d.Hold(doubt.Kind, doubt.Reason, remedy))
	}
	return holds
}

// Hold returns one of the delivery.
func (d Delivery) Hold(kind config.Safeguard, reason string, remedy finding.Remedy) ledger.Hold {
	return ledger.Hold{Kind: kind, Name: d.Name, Day: d.Day, Files: len(d.Files), Since: d.Arrived, Reason: reason, Remedy: remedy, Delivery: d.ID}
}

func (j *Judge) caseOf(d Delivery) hold.Case {
	c := hold.Case{Source: j.Source, Day: d.Day, Today: j.Config.Today(j.Now), Size: d.Size, LackedRows: d.LackedRows}
	for _, file := range d.Files {
		c.Rows, c.Rejected, c.Absent = c.Rows+j.CountOf(file).Live, c.Rejected+file.Rejected, union(c.Absent, slices.Concat(file.Absent, file.Unstated))
		c.Profile = c.Profile.Plus(j.profileOf(file))
		for _, held := range file.Holds {
			if j.hasLeft(file) {
				c.LeftWhileHeld = append(c.LeftWhileHeld, held.Kind)
			}
		}
	}
	if j.guards(config.RepeatedFile) {
		c.Repeat = j.repeatIn(d)
	}
	if c.NeedsUsual() {
		c.Usual = j.usual(d)
	}
	if j.guards(config.RewrittenFolder) {
		c.Rewrites = j.rewrites(d.Files[0])
	}
	return c
}

func (j *Judge) guards(kind config.Safeguard) bool {
	return slices.Contains(j.Mode.Safeguards(), kind) && !j.Source.Allows(kind)
}

func isHeldFor(marker ledger.Marker, kind config.Safeguard) bool {
	return slices.ContainsFunc(marker.Holds, func(h ledger.Hold) bool { return h.Kind == kind })
}

// CountOf returns what BigQuery has counted of a file. Until then, all its good rows count.
func (f *Facts) CountOf(file ledger.BatchFile) ledger.Counted {
	return *cmp.Or(f.counted(file.Marker), &ledger.Counted{Passing: file.Rows, Live: file.Rows})
}

func (f *Facts) counted(marker ledger.Marker) *ledger.Counted {
	return cmp.Or(marker.Counted, f.Call.Counted[marker.RowsCopy])
}

// Passing sums up the rows of some files that pass `where`. Erased rows count, or a delivery would be held for lacking them.
func (j *Judge) Passing(files []ledger.BatchFile) (rows int64) {
	if j.Source.Where != "" {
		j.needCounts(files)
	}
	for _, file := range files {
		if rows += file.Erased; file.Loads() {
			rows += j.CountOf(file).Passing
		}
	}
	return rows
}

func (j *Judge) needCounts(files []ledger.BatchFile) {
	for _, file := range files {
		isAsked := len(j.uncounted) == MaxBatchFiles || slices.ContainsFunc(j.uncounted, func(m ledger.Marker) bool { return m.RowsCopy == file.RowsCopy })
		if hold.CountsOtherRows(j.Source) && file.Loads() && j.counted(file.Marker) == nil && !isAsked {
			j.uncounted = append(j.uncounted, file.Marker)
		}
	}
}

func (j *Judge) pass(d Delivery) {
	j.Learn(j.passed, d)
	for _, file := range d.Files {
		if j.guards(config.RepeatedFile) || j.guards(config.RewrittenFolder) {
			j.index(file.Shard())
			j.remember(j.Place(file.Object), ledger.ContentOf(file.Object))
		}
	}
}
