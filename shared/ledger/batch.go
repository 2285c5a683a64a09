package ledger

import (
	"time"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// State is what a source's settled batches have established. Each outcome carries it whole.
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
	// LastError words the newest rejected row, and LastRefusal the newest refused file.
	LastError   Trouble `json:"last_error,omitzero"`
	LastRefusal Trouble `json:"last_refusal,omitzero"`
	// Unknown names the undeclared fields that were seen and ignored.
	Unknown []string `json:"unknown,omitempty"`

	// Changed is the last batch that changed the lake table's rows.
	Changed   int64     `json:"changed,omitempty"`
	ChangedAt time.Time `json:"changed_at,omitzero"`
}

// Trouble is a file with the reason that some or all of it was not loaded.
type Trouble struct {
	File   string    `json:"file"`
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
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
	PassingCause Cause = "passing" // the same batch may succeed
	DataCause    Cause = "data"    // one of its files is to blame
	SizeCause    Cause = "size"    // a smaller batch may succeed
	CopyCause    Cause = "copy"    // a screened copy is missing
	LastingCause Cause = "lasting" // someone has to mend something
)

// Failure is a run of failed batches.
type Failure struct {
	Cause   Cause     `json:"cause"`
	Message string    `json:"message"`
	Since   time.Time `json:"since"`
	At      time.Time `json:"at"`
	// Settings is the fingerprint of the configuration that failed.
	Settings string `json:"settings"`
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
	// Notes word what the batch does besides merging rows, for the user.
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
	// Troubles words the first rejected rows and refused files, and Unknown names the ignored fields.
	Troubles []Trouble `json:"troubles,omitempty"`
	Unknown  []string  `json:"unknown,omitempty"`
	Notes    []string  `json:"notes,omitempty"`
	State    State     `json:"state"`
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
