package ledger

import (
	"cmp"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// State is what a source's committed batches have established. Each outcome carries it whole.
type State struct {
	// Table and Created identify the lake table. A table of that name created at another time is a stranger.
	Table   schema.TableID `json:"table,omitzero"`
	Created time.Time      `json:"created,omitzero"`
	// Shape and Layout are the settings that the table's rows were chosen by.
	Shape  config.Shape  `json:"shape,omitzero"`
	Layout config.Layout `json:"layout,omitempty"`
	// Columns lists the columns that the table is known to have had.
	Columns []string `json:"columns,omitempty"`
	// Restored names declared columns that someone dropped. Their old values are gone until a rebuild.
	Restored []string `json:"restored,omitempty"`
	// AdoptedRows says that the table came with rows that have no provenance.
	AdoptedRows bool `json:"adopted_rows,omitempty"`

	Epoch   int64    `json:"epoch,omitempty"`
	Rebuild *Rebuild `json:"rebuild,omitempty"`

	// Failure is set while the last batch is a failed one.
	Failure *Failure `json:"failure,omitempty"`
	// Suspects names the markers of a batch that failed on its data or its size, which are tried in halves.
	Suspects []string `json:"suspects,omitempty"`

	Arrivals Arrivals `json:"arrivals,omitzero"`
	// OpenErrors counts unresolved error records, and OpenRefusals those of them that stand for a whole file.
	OpenErrors   int64 `json:"open_errors,omitempty"`
	OpenRefusals int64 `json:"open_refusals,omitempty"`
	// LastError describes the newest rejected row, and LastRefusal the newest refused file.
	LastError   Problem `json:"last_error,omitzero"`
	LastRefusal Problem `json:"last_refusal,omitzero"`
	// Unknown names the undeclared fields that were seen and ignored.
	Unknown []string `json:"unknown,omitempty"`
	// Absence names the declared columns that the newest file lacks.
	Absence Absence `json:"absence,omitzero"`

	// Changed is the last batch that changed the lake table's rows.
	Changed   int64     `json:"changed,omitempty"`
	ChangedAt time.Time `json:"changed_at,omitzero"`
}

// Problem is a file with the reason that some or all of it was not loaded.
type Problem struct {
	File   string    `json:"file"`
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
}

// Absence is the newest file with rows, and the declared columns that it lacks.
type Absence struct {
	Columns  []string   `json:"columns,omitempty"`
	File     string     `json:"file"`
	Day      civil.Date `json:"day,omitzero"`
	Uploaded time.Time  `json:"uploaded"`
	// Since is when the run of files that lack a column began.
	Since time.Time `json:"since,omitzero"`
}

// With returns the absence after another file. A backfill of an older day says nothing about the feed as it is now.
func (a Absence) With(file Screened) Absence {
	if file.Rows == 0 || file.Partial || file.Day.Before(a.Day) || file.Day == a.Day && file.Uploaded.Before(a.Uploaded) {
		return a
	}
	next := Absence{Columns: file.Absent, File: file.Name, Day: file.Day, Uploaded: file.Uploaded}
	// A mistyped date far ahead must not make every later file a backfill.
	if tomorrow := civil.DateOf(file.Uploaded).AddDays(1); next.Day.After(tomorrow) {
		next.Day = a.Day
	}
	if len(file.Absent) > 0 {
		next.Since = cmp.Or(a.Since, file.Uploaded)
	}
	return next
}

// Rebuild is a rebuild under way. Until it ends, batches fill Staging and the lake table stays as it was.
type Rebuild struct {
	Staging   schema.TableID `json:"staging"`
	AllowLoss bool           `json:"allow_loss,omitempty"`
	// Previous describes the lake table meanwhile, and returns if the rebuild is cancelled.
	Previous State `json:"previous"`
}

// Cause is the kind of a batch's failure.
type Cause string

// The causes.
const (
	TransientCause Cause = "passing" // the same batch may succeed
	DataCause      Cause = "data"    // one of its files is to blame
	SizeCause      Cause = "size"    // a smaller batch may succeed
	CopyCause      Cause = "copy"    // a screened copy is missing
	PermanentCause Cause = "lasting" // someone has to fix something
)

// Failure is a run of failed batches.
type Failure struct {
	Cause   Cause     `json:"cause"`
	Message string    `json:"message"`
	Since   time.Time `json:"since"`
	At      time.Time `json:"at"`
	// Settings is the fingerprint of the configuration that failed.
	Settings string `json:"settings"`
	// Inserted and Updated count the rows that the batches wrote before a later job of theirs failed.
	Inserted int64 `json:"inserted,omitempty"`
	Updated  int64 `json:"updated,omitempty"`
}

// BatchKind is what a batch is for.
type BatchKind string

// The kinds of batch.
const (
	MergeBatch   BatchKind = "merge"
	SchemaBatch  BatchKind = "schema"
	RebuildBatch BatchKind = "rebuild"
	SwapBatch    BatchKind = "swap"
	AdoptBatch   BatchKind = "adopt"
)

// Batch is one entry of a source's log: all that is needed to carry it out, whoever does so.
type Batch struct {
	Number   int64     `json:"number"`
	Kind     BatchKind `json:"kind"`
	Time     time.Time `json:"time"`
	Settings string    `json:"settings"`
	// Jobs run in order, each only if the one before succeeded.
	Jobs  []warehouse.Job `json:"jobs,omitempty"`
	Files []Screened      `json:"files,omitempty"`
	// CountFiltered is the query that counts the rows which `where` keeps out. It runs after the jobs, if need be.
	CountFiltered *warehouse.Job `json:"count_filtered,omitempty"`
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
	Rows     int64              `json:"rows,omitempty"`
	Rejected int64              `json:"rejected,omitempty"`
	Counts   Counts             `json:"counts,omitzero"`
	// Troubles describes the first rejected rows and refused files, and Unknown names the ignored fields.
	Troubles []Problem `json:"troubles,omitempty"`
	Unknown  []string  `json:"unknown,omitempty"`
	// Absent names the declared columns that any of its files lacks.
	Absent []string `json:"absent,omitempty"`
	Notes  []string `json:"notes,omitempty"`
	State  State    `json:"state"`
}

// ErrorsTask labels the job that writes error records.
const ErrorsTask = "errors"

// Totals sums the jobs under the id of the first. Rows count only in the lake table, and bytes everywhere.
func (o Outcome) Totals() warehouse.Result {
	var totals warehouse.Result
	for _, job := range o.Jobs {
		if totals.JobID == "" || job.Error != nil {
			totals.JobID, totals.Error = job.JobID, job.Error
		}
		totals.BytesProcessed += job.BytesProcessed
		totals.BytesBilled += job.BytesBilled
		if job.Task != ErrorsTask {
			totals.Inserted += job.Inserted
			totals.Updated += job.Updated
			totals.Deleted += job.Deleted
		}
	}
	return totals
}
