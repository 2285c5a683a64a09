package ledger

import (
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/erasure"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// BatchKind is what a batch is for.
type BatchKind string

// The kinds of batch.
const (
	MergeBatch   BatchKind = "merge"
	SchemaBatch  BatchKind = "schema"
	RebuildBatch BatchKind = "rebuild"
	SwapBatch    BatchKind = "swap"
	AdoptBatch   BatchKind = "adopt"
	RetractBatch BatchKind = "retract"
	ReloadBatch  BatchKind = "reload"
	ReplayBatch  BatchKind = "replay"
	ExpireBatch  BatchKind = "expire"
	EraseBatch   BatchKind = erasure.Task
)

// Repairs reports whether a batch of the kind takes rows from a trial. If one of its jobs fails, State.Unfinished has the rest.
func (k BatchKind) Repairs() bool { return k == RetractBatch || k == ReloadBatch || k == ReplayBatch }

// Batch is one entry of a source's log: all that is needed to carry it out, whoever does so.
type Batch struct {
	Number   int64     `json:"number"`
	Kind     BatchKind `json:"kind"`
	Time     time.Time `json:"time"`
	Settings string    `json:"settings"`
	// Nonce is random, and lets a writer tell whether the log took its batch or another's.
	Nonce string `json:"nonce,omitempty"`
	// Jobs run in order, each only if the one before succeeded.
	Jobs  []warehouse.Job `json:"jobs,omitempty"`
	Files []BatchFile     `json:"files,omitempty"`
	// Whole says that its files replace all the table's rows, so that it cannot be split.
	Whole bool `json:"whole,omitempty"`
	// Indivisible says that it cannot be split either, though it replaces only some.
	Indivisible bool `json:"indivisible,omitempty"`
	// Scratch lists the tables that its jobs read, and that are dropped once they have succeeded.
	Scratch []schema.TableID `json:"scratch,omitempty"`
	// Filtered counts, by the id of their file, the rows that `where` keeps out, if that is known beforehand.
	Filtered map[string]int64 `json:"filtered,omitempty"`
	// CountFiltered is the query that counts them otherwise. It runs after the jobs, if need be.
	CountFiltered *warehouse.Job `json:"count_filtered,omitempty"`
	// CountUnstated is the query for State.Unstated, which also runs after the jobs.
	CountUnstated *warehouse.Job `json:"count_unstated,omitempty"`
	// Since is the position from which its jobs follow the changes of key.
	Since string `json:"since,omitempty"`
	// Queries are those that were run to plan it.
	Queries []warehouse.Result `json:"queries,omitempty"`
	// Extent is where its jobs may change the lake table.
	Extent *Extent `json:"extent,omitempty"`
	// Profiles are its changes to what is usual, which are made on success.
	Profiles Pages `json:"profiles,omitempty"`
	// Keys is its change to the index of keys, if it can keep that.
	Keys *KeyChange `json:"keys,omitempty"`
	// Notes describe what the batch does besides merging rows, for the user.
	Notes []string `json:"notes,omitempty"`

	// Before holds until the batch succeeds, and After from then on.
	Before State `json:"before"`
	After  State `json:"after"`
	// Edits go to the ledger on success. PartialEdits go there when only some jobs succeeded.
	Edits        Edits `json:"edits,omitempty"`
	PartialEdits Edits `json:"partial_edits,omitempty"`
}

// Outcome is how a batch ended.
type Outcome struct {
	Number   int64              `json:"number"`
	Kind     BatchKind          `json:"kind"`
	Time     time.Time          `json:"time"`
	Jobs     []warehouse.Result `json:"jobs,omitempty"`
	Files    int                `json:"files,omitempty"`
	Whole    bool               `json:"whole,omitempty"`
	Rows     int64              `json:"rows,omitempty"`
	Rejected int64              `json:"rejected,omitempty"`
	// CopyBytes is the size of its files' copies.
	CopyBytes int64 `json:"copy_bytes,omitempty"`
	// Counts are zero for a failed batch, whose rows count in the one that completes them.
	Counts Counts `json:"counts,omitzero"`
	// Problems describes the first rejected rows and refused files, and Unknown names the ignored fields.
	Problems []Problem `json:"troubles,omitempty"`
	Unknown  []string  `json:"unknown,omitempty"`
	// Holds has those of the first deliveries that it has held. Their files and rows are in no count.
	Holds []Hold `json:"holds,omitempty"`
	// Absent names the declared columns that any of its files lacks.
	Absent []string `json:"absent,omitempty"`
	Notes  []string `json:"notes,omitempty"`
	Extent *Extent  `json:"extent,omitempty"`
	State  State    `json:"state"`
}

// The labels of the jobs that write other tables than the lake table.
const (
	ErrorsTask  = "errors"
	ChangesTask = "changes"
	HistoryTask = "history"
	// MovesTask writes the table of changes too.
	MovesTask = "moves"
)

// WritesLake reports whether the rows that a job of the task counts are the lake table's.
func WritesLake(task string) bool {
	return !slices.Contains([]string{ErrorsTask, ChangesTask, HistoryTask, MovesTask}, task)
}

// ReplaceTask labels a transaction that replaces all rows of the lake table. BigQuery gives no counts of rows for one.
const ReplaceTask = "replace"

// Totals sums the jobs under the id of the first. Rows count only in the lake table, and bytes everywhere.
func (o Outcome) Totals() warehouse.Result {
	var totals warehouse.Result
	for _, job := range o.Jobs {
		if totals.JobID == "" || job.Error != nil {
			totals.JobID, totals.Error = job.JobID, job.Error
		}
		totals.BytesProcessed += job.BytesProcessed
		totals.BytesBilled += job.BytesBilled
		if WritesLake(job.Task) {
			totals.Inserted += job.Inserted
			totals.Updated += job.Updated
			totals.Deleted += job.Deleted
		}
	}
	return totals
}

// Ended returns the time at which the batch ended.
func (o Outcome) Ended() time.Time { return o.Time }
