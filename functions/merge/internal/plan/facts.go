package plan

import (
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/erasure"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/report"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// scratchLife is how long a scratch table lasts if nobody drops it. It is far longer than any work on one takes.
const scratchLife = 3 * 24 * time.Hour

// Setup is what stays the same throughout a call.
type Setup struct {
	Config *config.Config
	Source *config.Source
	Mode   Mode
	// Settings is the fingerprint of all that bears on the source's jobs, and Fingerprint that of how its files are read.
	Settings, Fingerprint string
	// Copies is the start of the URI of each copy.
	Copies string
	// FeedsPartitionedMart says that a mart is built by the partitions that the source's batches touch.
	FeedsPartitionedMart bool
	// LakeSnapshots are what the lake table holds, during a trial. Takes, if set, confines that to some deliveries.
	LakeSnapshots ledger.Snapshots
	Takes         func(landing.Placement) bool
}

// Facts is what one plan knows. All of it was read after Head, in the order in which the plan asked.
type Facts struct {
	Setup
	Call *Call
	Now  time.Time
	Head ledger.Head
	Life ledger.Lifecycle
	// YieldUntil is set while a command waits for its turn in the log.
	YieldUntil time.Time
	// Scratch is a free name for a table.
	Scratch schema.TableID

	// The answers follow. A nil pointer or a missing key means that the question has not been asked.

	Pending *Pending
	// Markers holds nil for one that is gone, and Tables for a table that does not exist.
	Markers map[string]*ledger.Marker
	Tables  map[schema.TableID]*bigquery.TableMetadata
	// LakeShards are those of the lake table's own ledger, while batches fill another table.
	Shards, LakeShards ledger.Shards
	ShardNames         map[ListShards][]string
	Listing            *landing.Listing
	Difference         *ledger.Difference
	Completion         *landing.Completion
	// Folders holds the live files by the Key of their folder. It has nil where the object that completed it has gone since.
	Folders    map[string]*landing.Listing
	Dismissals map[string]ledger.Dismissal
	OnHold     *[]ledger.Waiting
	Answers    *ledger.Answers
	Pages      ledger.Pages
	KeyIndex   *ledger.KeyIndex
	// Live has the generation that each name has in the bucket, or zero.
	Live map[string]int64
	// Studied goes by id. It lacks a file that is gone or larger than MaxStudiedBytes.
	Studied map[string]ledger.Marker

	Altered       map[schema.TableID]bool
	CopiesChecked bool
	// Failing has the message of each file that fails alone, and Refused each file with its error record. Both go by the marker's key.
	Failing  map[string]string
	Refused  map[string]ledger.Screened
	Standing map[string]int64
	// Found is what LookUp has found. If that query fails it is Anywhere, and the MERGE reports any fault.
	Found *schema.Region
	// StoredKeys stays nil if MeasureKeys fails.
	StoredKeys *report.KeyRanges
	// Erased is what Seek has found.
	Erased   *Erased
	Scrubbed bool

	// levels spares working out the same fill for each file of a burst.
	levels map[report.Fill]map[string]report.Level
}

// Pending is the markers, and what must be read after them so that it covers them all.
type Pending struct {
	// Waiting is in order of key.
	Waiting  []ledger.Waiting
	Added    schema.Schema
	Orders   ledger.Retractions
	Erasures erasure.Orders
}

// Has reports whether the marker was listed.
func (p *Pending) Has(key string) bool {
	_, found := slices.BinarySearchFunc(p.Waiting, key, func(w ledger.Waiting, key string) int { return strings.Compare(w.Key, key) })
	return found
}

// NewFacts starts a plan.
func NewFacts(setup Setup, call *Call, head ledger.Head, life ledger.Lifecycle, now time.Time) *Facts {
	return &Facts{
		Setup: setup, Call: call, Now: now.UTC(), Head: head, Life: life,
		Markers: map[string]*ledger.Marker{}, Tables: map[schema.TableID]*bigquery.TableMetadata{setup.Source.LakeID: life.Table},
		Shards: ledger.Shards{}, LakeShards: ledger.Shards{}, ShardNames: map[ListShards][]string{}, Folders: map[string]*landing.Listing{},
		Dismissals: map[string]ledger.Dismissal{}, Altered: map[schema.TableID]bool{}, Refused: map[string]ledger.Screened{},
		Pages: ledger.Pages{}, Live: map[string]int64{}, Standing: map[string]int64{}, levels: map[report.Fill]map[string]report.Level{},
	}
}

// State is what the batches so far have established.
func (f *Facts) State() ledger.State { return f.Life.State }

// NewBatch starts the batch that follows the head, leaving the state as it is.
func (f *Facts) NewBatch(kind ledger.BatchKind) *ledger.Batch {
	batch := &ledger.Batch{Number: f.Head.Number + 1, Kind: kind, Time: f.Now, Before: f.State(), After: f.State(), Edits: ledger.Edits{}}
	batch.After.Failure = nil
	return batch
}

// AsScratch makes a table one that expires, and that is encrypted like the one which batches fill.
func (f *Facts) AsScratch(table *bigquery.TableMetadata) *bigquery.TableMetadata {
	table.ExpirationTime, table.Description = f.ScratchExpires(), f.scratchDescription()
	if table.ViewQuery == "" {
		table.EncryptionConfig = f.Target().Stored.EncryptionConfig
	}
	return table
}

// IsScratch reports whether AsScratch has made the table, for this source.
func (f *Facts) IsScratch(table *bigquery.TableMetadata) bool {
	return table.Description == f.scratchDescription()
}

func (f *Facts) scratchDescription() string {
	return "Scratch work of Freshet's on the source " + f.Source.Name
}

// ScratchExpires is when such a table does.
func (f *Facts) ScratchExpires() time.Time { return f.Now.Add(scratchLife) }

// Place returns the object with what its name says.
func (s Setup) Place(object landing.Object) landing.File {
	return landing.File{Object: object, Placement: landing.Place(s.Config, s.Source, object.Name)}
}

// NeedTable returns the question for a table, unless that is known.
func (f *Facts) NeedTable(id schema.TableID) Step {
	if _, known := f.Tables[id]; !known {
		return ReadTable{id}
	}
	return nil
}

// NeedShards returns the question for those of the shards that are not known.
func (f *Facts) NeedShards(names ...string) Step {
	if names = missing(f.Shards, names); len(names) > 0 {
		return ReadShards{names}
	}
	return nil
}

// NeedLive returns the question for those of the names whose generation in the bucket is not known.
func (f *Facts) NeedLive(names ...string) Step {
	if names = missing(f.Live, names); len(names) > 0 {
		return FindLive{names}
	}
	return nil
}

// NeedShardNames returns the question, unless it has been answered.
func (f *Facts) NeedShardNames(question ListShards) Step {
	if _, known := f.ShardNames[question]; !known {
		return question
	}
	return nil
}

// ShardsNamed returns those shards, or the question for those that are not known.
func (f *Facts) ShardsNamed(names []string) (ledger.Shards, Step) {
	shards := ledger.Shards{}
	for _, name := range names {
		shards[name] = f.Shards[name]
	}
	return shards, f.NeedShards(names...)
}

func missing[Value any](known map[string]Value, keys []string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		_, found := known[key]
		return found
	})
}

// Goal says when a call is done.
type Goal int

const (
	// UntilIdle, for a trigger message, ends only at a committed log with nothing pending.
	// A marker is written before its message, so no file is left without a call that merges it.
	UntilIdle Goal = iota
	// BacklogOnly, for a sweep or a command, ends once the files that were pending at its start are
	// done, however many come meanwhile. It tries a permanent failure again at once.
	BacklogOnly
	// PartOfBacklog is BacklogOnly while older files are yet to be screened. It leaves the oldest pending ones, which are judged after those.
	PartOfBacklog
)

// Call is what one call has learnt, which holds from one plan to the next.
type Call struct {
	Goal Goal
	// Inherited is the last batch that had ended before the call began.
	Inherited int64
	// Backlog is what was pending when the call first looked.
	Backlog *Pending
	// Unread holds, by id, the generations that could not be screened.
	Unread map[string]Unread
	// Evaluated and Counted go by the name of a file's copy of rows, which never changes.
	Evaluated map[string]Evaluation
	Counted   map[string]*ledger.Counted
	// Queries were run for the next batch, which records their cost.
	Queries []warehouse.Result

	// retries counts the pauses since the last good batch, and pausedAt is the head at the last one.
	retries        int
	pausedAt       int64
	historyChanges int
	gathering      gathering
}

// NewCall starts a call at the head that it first sees.
func NewCall(goal Goal, head ledger.Head) *Call {
	call := &Call{Goal: goal, Inherited: head.Number, Unread: map[string]Unread{}, Evaluated: map[string]Evaluation{}, Counted: map[string]*ledger.Counted{}}
	if head.Open != nil {
		call.Inherited--
	}
	return call
}

// Paused records that the call waits at a head. It returns how often it has done so before, since the last good batch.
func (c *Call) Paused(head ledger.Head) int {
	c.retries, c.pausedAt = c.retries+1, head.Number
	return c.retries - 1
}

// Offered records that the call has offered a batch to the log.
func (c *Call) Offered(batch *ledger.Batch) {
	c.Queries, c.gathering = nil, gathering{}
	if batch.Before.Failure == nil {
		c.retries = 0
	}
	if changesHistory(batch) {
		c.historyChanges++
	}
}

// Wants reports whether the call must not end while the marker is pending.
func (c *Call) Wants(marker ledger.Marker) bool {
	return c.Goal == UntilIdle || marker.Replay > 0 || marker.Stage != "" || c.Backlog.Has(marker.Key())
}

// OversizeFile is the code of an error that only a call without a deadline gets past.
const OversizeFile finding.Code = "oversize_file"

// Unread is why a generation could not be screened. If it is neither gone nor has an error, it is too big for this call.
type Unread struct {
	Gone bool
	Err  error
}

// Evaluation is what BigQuery has computed of a file.
type Evaluation struct {
	// Partitions is nil unless the partition column is computed, and EventTime is zero unless that column is.
	Partitions *schema.Partitions
	EventTime  time.Time
	// TooHeavy is set if the query has failed on this file alone, for lack of resources.
	TooHeavy *warehouse.JobError
}
