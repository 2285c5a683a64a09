package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/report"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file plans the jobs for a source whose rows come in parts: with partial updates, truncates or changes of key.
//
// A change usually bears on its own key alone. One that comes before a truncate or a change of key
// in the database's log may bear on any, so its batch reads the whole table of changes.

// everyPosition sorts before all that an envelope writes.
const everyPosition = "0"

// Parted is the work on such a source's tables, once the table of changes has a batch's rows.
type Parted struct {
	Lake statement.Lake
	// Keys are those that it is about, and Region has all their rows.
	Keys   *statement.Keys
	Region schema.Region
	// Since is set if it must apply the truncates and the changes of key from that position on.
	Since string
}

// TakeFeeds adds what the files show to the state. It returns their least position, if a truncate or a change of key comes at or after that.
func (d *Draft) TakeFeeds(files ...ledger.Screened) (since string) {
	var incoming report.Feed
	for _, file := range files {
		incoming = incoming.Union(file.Feed)
	}
	all := d.Batch.After.Feed.Union(incoming)
	if d.Batch.After.Feed = all; incoming.First > max(all.LastTruncate, all.LastMove) {
		return ""
	}
	return incoming.First
}

// Everywhere returns the region for work on any key, or the step that must come first.
func (f *Facts) Everywhere() (schema.Region, Step) {
	switch lake := f.Lake(); {
	case f.Source.PartitionBy == "" || !f.IsWary():
		return schema.Anywhere(), nil
	case f.Found == nil:
		return schema.Anywhere(), LookUp{statement.Partitions(lake, lake.Tables(), nil)}
	}
	return WithNull(*f.Found), nil
}

// WithNull adds the partition into which a version goes if it has nothing to inherit a day from.
func WithNull(region schema.Region) schema.Region {
	return region.Union(schema.Within(schema.Partitions{Null: true}))
}

// Truncate adds the jobs that give each key its deletes, if a truncate is in reach.
func (d *Draft) Truncate(p Parted) {
	if p.Since != "" && p.Since <= d.Batch.After.Feed.LastTruncate {
		d.Add(Parts(p.Region), func(scope statement.Scope) warehouse.Job { return statement.Truncate(p.Lake, scope) })
	}
}

// Complete adds the jobs that make a whole row of each version.
func (d *Draft) Complete(p Parted) {
	feed, batch := d.Batch.After.Feed, d.Batch
	inherit := func(scope statement.Scope) warehouse.Job { return statement.Inherit(p.Lake, scope, p.Keys) }
	if feed.Partial {
		d.Add(Parts(p.Region), inherit)
		batch.CountUnstated = new(statement.CountUnstated(p.Lake))
	}
	if batch.Since = p.Since; p.Since != "" && p.Since <= feed.LastMove {
		d.Add(Parts(p.Region), func(scope statement.Scope) warehouse.Job { return statement.Move(p.Lake, scope, p.Since) })
		d.Add(Parts(p.Region), inherit)
	}
}

// Apply adds the jobs that complete the versions, and that write the lake table and the history from them.
func (d *Draft) Apply(p Parted) {
	d.Complete(p)
	d.Add(Parts(p.Region), func(scope statement.Scope) warehouse.Job { return statement.Apply(p.Lake, scope, p.Keys) })
	if d.Source.KeepHistory {
		d.Add(Parts(p.Region), func(scope statement.Scope) warehouse.Job { return statement.History(p.Lake, scope, p.Keys) })
	}
	d.Covers(p.Region, false)
}

// settle passes values on by one more change of key. A row may have had several keys in turn, and one statement follows one step.
func settle(f *Facts) Step {
	since := f.State().Unsettled
	if since == "" {
		return nil
	}
	region, step := f.Everywhere()
	if step != nil {
		return step
	}
	d := f.newDraft(ledger.SchemaBatch, nil)
	d.Batch.After.Unsettled, d.Batch.Queries, d.Batch.Notes = "", f.Call.Queries, []string{"follow its changes of key and its truncates"}
	d.Apply(Parted{f.Lake(), f.BatchOf().LinkedKeys(since), region, since})
	return Log{d.Batch}
}

// WithUnsettled returns the state after a batch that has succeeded, with what is left for settle to do.
func WithUnsettled(batch ledger.Batch, outcome ledger.Outcome) ledger.State {
	if slices.ContainsFunc(outcome.Jobs, func(job warehouse.Result) bool { return job.Task == ledger.MovesTask && job.Updated > 0 }) {
		outcome.State.Unsettled = cmp.Or(outcome.State.Unsettled, batch.Since)
	}
	return outcome.State
}

// NoteUnstated puts new counts into an outcome.
func NoteUnstated(outcome *ledger.Outcome, counts []ledger.Unstated) {
	state := &outcome.State
	if len(counts) > 0 && !slices.Equal(counts, state.Unstated) {
		outcome.Notes = append(slices.Clip(outcome.Notes), ledger.DescribeUnstated(counts))
	}
	if state.Unstated, state.UnstatedSince = counts, cmp.Or(state.UnstatedSince, outcome.Time); len(counts) == 0 {
		state.Unstated, state.UnstatedSince = nil, time.Time{}
	}
}

// mixesTables refuses a file that has the changes of another table than the files before it.
func (f *Facts) mixesTables(file ledger.BatchFile, batch []ledger.BatchFile) (private.Text, bool) {
	if file.Feed.Table == "" {
		return private.Text{}, false
	}
	table := f.State().Feed.Table
	if !f.Source.Envelope.Picks(table) { // The source has since named another.
		table = ""
	}
	for i := 0; i < len(batch) && table == ""; i++ {
		table = batch[i].Feed.Table
	}
	return private.Sprintf("it has changes of %q and other files have those of %q, %s", file.Feed.Table, table, f.Source.Envelope.AdviseOne(table)), table != file.Feed.Table
}

// forgetTable lets the next file be of any table, once retractions have left none that has changes.
func (d *Draft) forgetTable() {
	for at := range d.Shards.All() {
		if slices.ContainsFunc(d.record(at).Versions, func(v ledger.Version) bool { return v.Stands() && v.Rows > 0 }) {
			return
		}
	}
	d.Batch.After.Feed.Table = ""
}
