package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"regexp"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/store"
)

// This file is all the code that knows format version 1. It brings such documents up to date as they are read.

// The messages of that version could quote the values of rows, so only the parts that cannot are kept.
var (
	quotedValue = regexp.MustCompile(`: "(\\.|[^\\"])*" `)
	// foreignText matches from where a row's text, or a message of BigQuery's, may follow.
	foreignText = regexp.MustCompile(`(?s)( *["(]|\b(failed|again): ).*`)
)

// WithoutValues cuts a message of format version 1 down to what cannot be a row's value.
func WithoutValues(message string) string {
	return foreignText.ReplaceAllString(quotedValue.ReplaceAllString(message, ": the value "), "$2 [cut at the upgrade, as it may have quoted a row]")
}

// objectOf names the object of a listed marker. One of version 1 may have no summary.
func (b Book) objectOf(ctx context.Context, marker store.Entry) (string, error) {
	if marker.Summary != "" {
		return marker.Summary, nil
	}
	read, _, err := b.Marked(ctx, marker.Name)
	return read.Name, err
}

// fieldsOf decodes the fields that only version 1 had. The whole document has been decoded once, so this cannot fail.
func fieldsOf[Old any](stored json.RawMessage) (old Old) {
	_ = json.Unmarshal(stored, &old)
	return old
}

type fileOfVersion1 struct {
	Lean, Partial bool
	Passed        Status
}

// FromVersion1 implements store.Upgrader.
func (m *Marker) FromVersion1(stored json.RawMessage) { m.upgrade(fieldsOf[fileOfVersion1](stored)) }

func (m *Marker) upgrade(old fileOfVersion1) {
	m.Refusal, m.WideCopy = WithoutValues(m.Refusal), m.RowsCopy != "" && !old.Lean
	for i, reason := range m.Reasons {
		m.Reasons[i] = private.Plain(WithoutValues(reason.String()))
	}
	if old.Partial || old.Passed != "" {
		m.Fingerprint = "" // The marker is not of the whole file. This has the file screened again, or the marker dropped.
	}
}

// FromVersion1 implements store.Upgrader.
func (s *segment) FromVersion1(json.RawMessage) { upgradeRecords(s.Records, -1) }

// upgradeRecords leaves the counts of the versions that an open batch is yet to count.
func upgradeRecords(records map[string]Record, openBatch int64) {
	for name, record := range records {
		record.Forgot = len(record.Versions) >= keptVersions
		for i := range record.Versions {
			v := &record.Versions[i]
			for i, reason := range v.Reasons {
				v.Reasons[i] = WithoutValues(reason)
			}
			if v.Counts == (Counts{}) && v.Batch != openBatch {
				v.Counts = Counts{Read: v.Rows + v.OpenErrors, Rejected: v.OpenErrors, Unsplit: v.Rows}
			}
			if v.Replay > 0 {
				v.Reread = v.Batch
			}
		}
		records[name] = record
	}
}

// FromVersion1 implements store.Upgrader.
func (b *Batch) FromVersion1(stored json.RawMessage) {
	old := fieldsOf[struct {
		Before, After stateOfVersion1
		Files         []fileOfVersion1
	}](stored)
	b.Before.upgrade(old.Before)
	b.After.upgrade(old.After)
	read := map[string]bool{}
	for _, job := range b.Jobs {
		b.Whole = b.Whole || appliedSnapshot(b.Before, job.Task)
		for i := 0; job.Input != nil && i < len(job.Input.URIs); i++ {
			read[path.Base(job.Input.URIs[i])] = true
		}
	}
	for i := range b.Files {
		file := &b.Files[i]
		file.upgrade(old.Files[i])
		file.Fate = cmp.Or(old.Files[i].Passed, file.InBatch().Fate)
		if file.Loads() && !read[file.RowsCopy] {
			file.Fate = Superseded
		}
	}
	for _, edits := range []Edits{b.Edits, b.PartialEdits} {
		for _, records := range edits {
			upgradeRecords(records, b.Number)
		}
	}
}

func appliedSnapshot(state State, task string) bool {
	return state.Shape.Mode == config.Latest && task == string(MergeBatch)
}

// FromVersion1 implements store.Upgrader.
func (o *Outcome) FromVersion1(stored json.RawMessage) {
	o.State.upgrade(fieldsOf[struct{ State stateOfVersion1 }](stored).State)
	for i := range o.Problems {
		o.Problems[i].Reason = WithoutValues(o.Problems[i].Reason)
	}
	for _, job := range o.Jobs {
		o.Whole = o.Whole || appliedSnapshot(o.State, job.Task)
		if job.Error != nil {
			job.Error.Withhold(job.JobID)
		}
	}
	if totals := o.Totals(); o.Counts == (Counts{}) && totals.Error == nil && totals.Inserted+totals.Updated <= o.Rows {
		// The first release did not count what `where` filtered.
		o.Counts = Counts{Read: o.Rows + o.Rejected, Inserted: totals.Inserted, Updated: totals.Updated, Rejected: o.Rejected}
		if rest := o.Rows - totals.Inserted - totals.Updated; o.State.Shape.Where == "" {
			o.Counts.Superseded = rest
		} else {
			o.Counts.Unsplit = rest
		}
	}
}

// stateOfVersion1 says how far a repair had come. That version removed a retracted file's rows first, and then merged other files again.
type stateOfVersion1 struct {
	Removing *struct{}
	Reloads  []string
	Snapshot struct {
		Snapshot
		Withdrawn bool
		Held      heldOfVersion1
	}
	Rebuild *struct{ Previous stateOfVersion1 }
}

func (s *State) upgrade(old stateOfVersion1) {
	s.LastRefusal.Reason = WithoutValues(s.LastRefusal.Reason)
	if failure := s.Failure; failure != nil && failure.Cause == PermanentCause {
		failure.Message, failure.Detail.Cause = WithoutValues(failure.Message), WithoutValues(cmp.Or(failure.Detail.Cause, failure.Message))
		failure.Detail.Remedy.Text = cmp.Or(failure.Detail.Remedy.Text, "the next sweep tries again")
	} else if failure != nil {
		failure.Message = "a job failed before the upgrade"
	}
	if old.Removing != nil || old.Snapshot.Withdrawn {
		s.Retractions = 0 // The rows are still in the tables, so the orders are carried out again.
	}
	if held := old.Snapshot.Held; !held.Day.IsZero() { // The next call of Merge judges it anew.
		hold := Hold{Kind: UnfitSnapshot, Name: held.Folder, Day: held.Day, Since: held.Since, Reason: WithoutValues(held.Reason), Delivery: held.id()}
		if held.Small {
			hold.Kind = config.Shrink
		}
		s.Holds.List = []Hold{hold}
	}
	applied := old.Snapshot.Snapshot
	if s.Shape.Where != "" && s.Rows != nil { // That version counted the rows that `where` keeps out too.
		applied.Rows = min(applied.Rows, *s.Rows)
	}
	if applied != (Snapshot{}) {
		s.Snapshots = Snapshots{applied}
	}
	s.Unprofiled = s.Changed > 0
	if len(old.Reloads) > 0 {
		s.Refill = &Refill{WithLake: true} // This takes only the generations that are Due.
	}
	if s.Rebuild != nil {
		s.Rebuild.Previous.upgrade(old.Rebuild.Previous)
	}
}

// FromVersion1 implements store.Upgrader.
func (h *Health) FromVersion1(json.RawMessage) {
	h.Fault, h.Detail.Cause = WithoutValues(h.Fault), WithoutValues(h.Detail.Cause)
}

// heldOfVersion1 is the one snapshot that was held, or the one that was last accepted.
type heldOfVersion1 struct {
	Day            civil.Date
	Digest         uint64
	Folder, Reason string
	Small          bool
	Since          time.Time
}

func (h heldOfVersion1) id() string { return Snapshot{Day: h.Day, Digest: h.Digest}.ID() }

// FromVersion1 implements store.Upgrader.
func (a *Answers) FromVersion1(stored json.RawMessage) {
	a.Accepted = []string{fieldsOf[heldOfVersion1](stored).id()}
}
