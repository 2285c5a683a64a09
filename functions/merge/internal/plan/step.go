package plan

import (
	"maps"
	"slices"
	"time"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/erasure"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Step is what to do next: a Question, an Action, or one of the four that end a plan.
type Step interface{ Kind() Kind }

// Kind sorts the steps.
type Kind int

// The kinds of step.
const (
	Ending Kind = iota
	// Question only reads, and costs nothing in BigQuery. Its comment names the fact that answers it.
	Question
	// Action writes something, or runs a query. The plan starts afresh if that has outdated its facts.
	Action
)

// The steps that end a plan.
type (
	// Log offers a batch to the log.
	Log struct{ Batch *ledger.Batch }
	// Idle ends the call, which has nothing more to do.
	Idle struct{}
	// Stop ends the call with an error.
	Stop struct{ Err error }
	// Again starts afresh, because the bucket changed while the facts were read.
	Again struct{}
)

// The questions.
type (
	// ListPending asks for Pending.
	ListPending struct{}
	// ReadMarkers asks for Markers.
	ReadMarkers struct{ Keys []string }
	// ReadTable asks for Tables.
	ReadTable struct{ ID schema.TableID }
	// ReadShards asks for Shards and LakeShards.
	ReadShards struct{ Names []string }
	// ListShards asks for ShardNames, from one day to another. A zero day leaves that end open.
	// With OpenErrors, it leaves out the shards that have none, if the others have that many.
	ListShards struct {
		First, Last civil.Date
		OpenErrors  int64
	}
	// ListDays asks for Listing, with the files of some days. Without a first day it has all files.
	ListDays struct{ First, Last civil.Date }
	// CompareBucket asks for Listing, with all files, and for Difference.
	CompareBucket struct{}
	// FindCompleters asks for Completion, of the named files.
	FindCompleters struct{ Names []string }
	// ListFolders asks for Folders.
	ListFolders struct{ Folders []Folder }
	// ReadDismissals asks for Dismissals.
	ReadDismissals struct{ Files []landing.Object }
	// ListHeld asks for OnHold.
	ListHeld struct{}
	// ReadAnswers asks for Answers.
	ReadAnswers struct{}
	// ReadPages asks for Pages.
	ReadPages struct{ Names []string }
	// ReadKeyIndex asks for KeyIndex.
	ReadKeyIndex struct{}
	// FindLive asks for Live, of names that may lie outside the prefix.
	FindLive struct{ Names []string }
)

// The actions.
type (
	// Pause waits before a batch follows one that failed for a transient cause.
	Pause struct{}
	// Gather sleeps, in case more files come. Files is how many are pending now.
	Gather struct {
		Files int
		For   time.Duration
	}
	// Create makes a table.
	Create struct {
		ID    schema.TableID
		Table *bigquery.TableMetadata
	}
	// CreateScratch makes the table that Facts.Scratch names, and notes it in Tables.
	CreateScratch struct{ Table *bigquery.TableMetadata }
	// Alter updates a table, unless Update is nil, and is noted in Altered.
	Alter struct {
		ID     schema.TableID
		Update *bigquery.TableMetadataToUpdate
		// Stored is the table as it was read. Result is how it stands after this, and after any jobs that widen its columns.
		Stored, Result *bigquery.TableMetadata
	}
	// Retype gives added fields the types of the table's columns, and screens the pending files under those.
	Retype struct{ Stored schema.Schema }
	// Screen reads files and marks them pending. One that cannot be read is noted in Call.Unread.
	Screen struct{ Files []Reading }
	// Unmark removes markers that need no batch.
	Unmark struct{ Markers []ledger.Marker }
	// Refile moves markers into a hold, or out of one.
	Refile struct{ Moves []Move }
	// CountRows runs a statement.CountRows, and notes the files in Call.Counted.
	CountRows struct{ Markers []ledger.Marker }
	// CountStanding runs a statement.Standing for a held marker, and notes it in Standing.
	CountStanding struct {
		Key string
		Job warehouse.Job
	}
	// Study screens files that are done, counts their live rows if need be, and sets Studied. It marks none.
	Study struct{ Files []landing.File }
	// Renew replaces markers whose copies today's statements cannot use.
	Renew struct{ Markers []ledger.Marker }
	// CheckCopies renews those of the markers whose copies are gone, and sets CopiesChecked.
	CheckCopies struct{ Markers []ledger.Marker }
	// Evaluate has BigQuery judge what the screen cannot. It rewrites the markers whose rows are at fault, and notes the others in Call.Evaluated.
	Evaluate struct{ Markers []ledger.Marker }
	// Probe looks for the files on whose rows a snapshot's MERGE fails, and sets Failing.
	Probe struct{ Markers []ledger.Marker }
	// Refuse writes the error record of each file, and notes it in Refused. The markers stay as they are.
	Refuse struct{ Files []Refusal }
	// LookUp runs a statement.Partitions, and sets Found.
	LookUp struct{ Job warehouse.Job }
	// MeasureKeys runs a statement.KeyRanges, and sets Found and StoredKeys.
	MeasureKeys struct{ Job warehouse.Job }
	// Obey carries out the orders to retract files that the tables do not obey yet.
	Obey struct{}
	// Seek looks for the stored rows that some orders erase, and sets Erased. It stores an order for each new key that it finds.
	Seek struct {
		Orders erasure.Orders
		Tables []erasure.Search
		// Keys lists the columns to hash of each such row. Errors is the error table.
		Keys   [][]string
		Errors *bigquery.TableMetadata
	}
	// Sift rewrites the markers' copies without what has been erased since they were made.
	Sift struct{ Markers []ledger.Marker }
	// Scrub sifts all markers, removes the copies and tables that nothing owns, and sets Scrubbed.
	Scrub struct{}
)

// Reading is a file to screen, and the Replay that its marker gets.
type Reading struct {
	landing.File
	Replay int
}

// Move is a marker as it was read, and as it should be.
type Move struct{ From, To ledger.Marker }

// Refusal is a file that cannot be merged whatever the screen found, and why.
type Refusal struct {
	ledger.Marker
	Reason private.Text
}

// Folder is one whose files an object has declared complete.
type Folder struct {
	Prefix    string
	Completer landing.Object
}

// These methods make each of the types a Step.

func (Log) Kind() Kind   { return Ending }
func (Idle) Kind() Kind  { return Ending }
func (Stop) Kind() Kind  { return Ending }
func (Again) Kind() Kind { return Ending }

func (ListPending) Kind() Kind    { return Question }
func (ReadMarkers) Kind() Kind    { return Question }
func (ReadTable) Kind() Kind      { return Question }
func (ReadShards) Kind() Kind     { return Question }
func (ListShards) Kind() Kind     { return Question }
func (ListDays) Kind() Kind       { return Question }
func (CompareBucket) Kind() Kind  { return Question }
func (FindCompleters) Kind() Kind { return Question }
func (ListFolders) Kind() Kind    { return Question }
func (ReadDismissals) Kind() Kind { return Question }
func (ListHeld) Kind() Kind       { return Question }
func (ReadAnswers) Kind() Kind    { return Question }
func (ReadPages) Kind() Kind      { return Question }
func (ReadKeyIndex) Kind() Kind   { return Question }
func (FindLive) Kind() Kind       { return Question }

func (Pause) Kind() Kind         { return Action }
func (Gather) Kind() Kind        { return Action }
func (Create) Kind() Kind        { return Action }
func (CreateScratch) Kind() Kind { return Action }
func (Alter) Kind() Kind         { return Action }
func (Retype) Kind() Kind        { return Action }
func (Screen) Kind() Kind        { return Action }
func (Unmark) Kind() Kind        { return Action }
func (Refile) Kind() Kind        { return Action }
func (CountRows) Kind() Kind     { return Action }
func (CountStanding) Kind() Kind { return Action }
func (Study) Kind() Kind         { return Action }
func (Renew) Kind() Kind         { return Action }
func (CheckCopies) Kind() Kind   { return Action }
func (Evaluate) Kind() Kind      { return Action }
func (Probe) Kind() Kind         { return Action }
func (Refuse) Kind() Kind        { return Action }
func (LookUp) Kind() Kind        { return Action }
func (MeasureKeys) Kind() Kind   { return Action }
func (Obey) Kind() Kind          { return Action }
func (Seek) Kind() Kind          { return Action }
func (Sift) Kind() Kind          { return Action }
func (Scrub) Kind() Kind         { return Action }

// Among answers the question from the tallies of its days. A shard of format version 1 does not show its open errors.
func (q ListShards) Among(tallies map[string]ledger.Tally) []string {
	names, shown := slices.Sorted(maps.Keys(tallies)), int64(0)
	for _, tally := range tallies {
		shown += tally.OpenErrors
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return q.OpenErrors > 0 && shown >= q.OpenErrors && tallies[name].OpenErrors == 0
	})
}
