package ledger

import (
	"cmp"
	"slices"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/report"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// State is what a source's committed batches have established. Each outcome carries it whole.
type State struct {
	// Table and Created identify the lake table. A table of that name with another creation time is not Freshet's.
	Table   schema.TableID `json:"table,omitzero"`
	Created time.Time      `json:"created,omitzero"`
	// Basis is the settings that the table's rows were chosen by.
	config.Basis
	// Columns lists the columns that the table is known to have had.
	Columns []string `json:"columns,omitempty"`
	// Retired names stored columns that were once declared. The landed files have their values.
	Retired []string `json:"retired,omitempty"`
	// RetiredIn is the last batch that added to those.
	RetiredIn int64 `json:"retired_in,omitempty"`
	// Restored names declared columns that someone dropped. Their old values are gone until a rebuild.
	Restored []string `json:"restored,omitempty"`
	// AdoptedRows says that the table came with rows that have no provenance.
	AdoptedRows bool `json:"adopted_rows,omitempty"`
	// AdoptedThrough is the last day that those are of, if someone has said so. They rank by it unless they have a dt.
	AdoptedThrough civil.Date `json:"adopted_through,omitzero"`
	// Rows is the number of rows that the batches have left in the table. It is nil until it is known.
	Rows *int64 `json:"rows,omitempty"`
	// Shrank says that the last change to that number was a batch's, which took rows away.
	Shrank bool `json:"shrank,omitempty"`
	// Removed counts the rows that something other than Freshet has deleted.
	Removed Removal `json:"removed,omitzero"`

	// Epoch numbers the ledger that describes the table being filled. Each rebuild and adoption starts a new one.
	Epoch   int64    `json:"epoch,omitempty"`
	Rebuild *Rebuild `json:"rebuild,omitempty"`
	// Discarded lists the staging tables of rebuilds that have ended, until a sweep has dropped them.
	Discarded []Discarded `json:"discarded,omitempty"`

	// Failure is set while the last batch is a failed one.
	Failure *Failure `json:"failure,omitempty"`
	// Suspects names the markers of a batch that failed on its data or its size, which are tried in halves.
	Suspects []string `json:"suspects,omitempty"`
	// SetAside lists the pending files that have failed alone for their size. Other files go first, and sweeps try these again.
	SetAside []SetAside `json:"set_aside,omitempty"`
	// Unfinished is the rest of a repair of which a job has failed. No other rows are written before it.
	Unfinished *Unfinished `json:"unfinished,omitempty"`

	// Snapshots are what the table holds in latest mode. RecordedDays are the snapshots in its history.
	Snapshots    Snapshots    `json:"snapshots,omitempty"`
	RecordedDays RecordedDays `json:"recorded_days,omitempty"`
	// ShrinksTo is the size that a mirror's deletions were let through for, while they take more than one batch.
	ShrinksTo *int64 `json:"shrinks_to,omitempty"`
	// ShrinkAccepted says that someone has accepted the deletions of a mirror's last batch.
	ShrinkAccepted bool  `json:"shrink_accepted,omitempty"`
	Holds          Holds `json:"holds,omitzero"`
	// Unprofiled says that the table's files were loaded without learning what is usual from them.
	Unprofiled bool `json:"unprofiled,omitempty"`

	// Companions lists the tables that are kept beside the one being filled. History is set while that is up to date.
	Companions       []config.Companion `json:"companions,omitempty"`
	CompanionsFilled bool               `json:"companions_filled,omitempty"`
	History          *History           `json:"history,omitempty"`
	// Keep is the expiry that Freshet has given the tables, and Horizon what it last deleted up to.
	Keep    config.Duration `json:"keep,omitempty"`
	Horizon config.Horizon  `json:"horizon,omitzero"`
	// Retractions is the revision of the orders that the tables obey.
	Retractions int64 `json:"retractions,omitempty"`
	// Erasures is the same for the orders to erase. ErasedIn is the last batch that carried out one which names values.
	Erasures int   `json:"erasures,omitempty"`
	ErasedIn int64 `json:"erased_in,omitempty"`
	// ErrorsCreated identifies the error table that it searched.
	ErrorsCreated time.Time `json:"errors_created,omitzero"`
	// Unsearched has the regions whose new rows are yet to be searched for erased keys that are computed.
	Unsearched []schema.Region `json:"unsearched,omitempty"`
	// Refill is set while the landed files are read again for a table that may lack some of their rows.
	Refill *Refill `json:"refill,omitempty"`

	// UnknownIn says which files had the fields that Unknown names.
	UnknownIn UnknownIn `json:"unknown_in,omitzero"`
	// Feed is what holds for all the changes that the tables have.
	Feed report.Feed `json:"feed,omitzero"`
	// Unsettled is set while the changes of key and the truncates from that position on must be followed once more.
	Unsettled string `json:"unsettled,omitempty"`
	// Unstated counts the lake table's values that no version has stated. It has had some since UnstatedSince.
	Unstated      []Unstated `json:"unstated,omitempty"`
	UnstatedSince time.Time  `json:"unstated_since,omitzero"`

	Arrivals Arrivals `json:"arrivals,omitzero"`
	// OpenErrors counts unresolved error records, and OpenRefusals those of them that stand for a whole file.
	OpenErrors   int64 `json:"open_errors,omitempty"`
	OpenRefusals int64 `json:"open_refusals,omitempty"`
	// LastRefusal describes the newest refused file, which may be resolved by now.
	LastRefusal Problem `json:"last_refusal,omitzero"`
	// Withheld is what all error records leave out. Those of files uploaded before WithheldSince had to be cleared of it.
	Withheld      config.Withheld `json:"withheld,omitzero"`
	WithheldSince time.Time       `json:"withheld_since,omitzero"`
	// Unknown names the undeclared fields that were seen and ignored.
	Unknown []string `json:"unknown,omitempty"`
	// Absence names the declared columns that the newest file lacks.
	Absence Absence `json:"absence,omitzero"`
	// Blank names the usual columns that it leaves NULL, in a mode that holds no file for that.
	Blank Absence `json:"blank,omitzero"`

	// Misread decides which columns the Source table has.
	Misread MisreadCounts `json:"misread,omitzero"`

	// Changed is the last batch that changed the lake table's rows.
	Changed   int64     `json:"changed,omitempty"`
	ChangedAt time.Time `json:"changed_at,omitzero"`
	// LastUpload is that of the newest generation in the ledger, so that a newer one needs no look there. It is zero if it is not known.
	LastUpload time.Time `json:"last_upload,omitzero"`
	// RootSeen is the upload time of the last root marker that a mirror found nothing to do for.
	RootSeen time.Time `json:"root_seen,omitzero"`
}

// History is the setting that a history table was built under.
type History struct {
	Track []string `json:"track,omitempty"`
}

// Refill goes through the ledger's shards, from the last to the first.
type Refill struct {
	// Since is the batch that began it. The files that were done before that are read again.
	Since int64 `json:"since"`
	// Before is the last shard that is finished, or is empty at the start.
	Before string `json:"before,omitempty"`
	// WithLake says that the lake table gets their rows too, and not only its companions.
	WithLake bool `json:"with_lake,omitempty"`
}

// AwaitsRefill reports whether the generation is yet to be read again.
func (s State) AwaitsRefill(v Version) bool {
	return s.Refill != nil && (v.Due != "" || max(v.Batch, v.Reread) < s.Refill.Since)
}

// SetAside is a pending file that cannot be merged.
type SetAside struct {
	Marker string `json:"marker"`
	// Batch is the last one that found it so.
	Batch int64         `json:"batch"`
	Why   finding.Error `json:"why"`
}

// Unfinished is what is left to do of a repair.
type Unfinished struct {
	Kind    BatchKind        `json:"kind"`
	Jobs    []warehouse.Job  `json:"jobs"`
	Whole   bool             `json:"whole,omitempty"`
	Extent  *Extent          `json:"extent,omitempty"`
	Scratch []schema.TableID `json:"scratch,omitempty"`
}

// EmptiedByMerge reports whether Freshet's own batches have left the table without rows.
func (s State) EmptiedByMerge() bool { return s.Rows != nil && *s.Rows == 0 && s.Shrank }

// Problem is a file, the reason that some or all of it was not loaded, and when.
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
	// Recent has the last files that lacked a column, so that a good file after them does not hide them.
	Recent []Lack `json:"recent,omitempty"`
}

// With returns the absence after another file. A backfill of an older day says nothing about the feed as it is now.
func (a Absence) With(file BatchFile) Absence { return a.WithLacking(file, file.Absent) }

// WithLacking is With for a file that has no values in the columns.
func (a Absence) WithLacking(file BatchFile, columns []string) Absence {
	if file.Rows == 0 || file.Fate == Superseded {
		return a
	}
	a.Recent = a.recentWith(Lack{Columns: columns, File: file.Name, Uploaded: file.Uploaded}, file.Day)
	if file.Day.Before(a.Day) || file.Day == a.Day && file.Uploaded.Before(a.Uploaded) {
		return a
	}
	next := Absence{Columns: columns, File: file.Name, Day: file.Day, Uploaded: file.Uploaded, Recent: a.Recent}
	// A mistyped date far ahead must not make every later file a backfill.
	if tomorrow := civil.DateOf(file.Uploaded).AddDays(1); next.Day.After(tomorrow) {
		next.Day = a.Day
	}
	if len(columns) > 0 {
		next.Since = cmp.Or(a.Since, file.Uploaded)
	}
	return next
}

// Rebuild is a rebuild under way. Until it ends, batches fill Staging and the lake table stays as it was.
type Rebuild struct {
	Staging schema.TableID `json:"staging"`
	// NeedsStaging holds until the staging table has been created. It is named in the log first, so that none is ever left unknown.
	NeedsStaging bool `json:"needs_staging,omitempty"`
	AllowLoss    bool `json:"allow_loss,omitempty"`
	// LakeDropped says that a swap dropped the lake table, and then failed to copy the staging table.
	LakeDropped bool `json:"lake_dropped,omitempty"`
	// LakeReplaced says that a swap replaced the lake table, and then failed on a companion.
	LakeReplaced bool `json:"lake_replaced,omitempty"`
	// Previous describes the lake table meanwhile, and returns if the rebuild is cancelled.
	Previous State `json:"previous"`
}

// Discarded is the staging table of a rebuild that has ended.
type Discarded struct {
	Table schema.TableID `json:"table"`
	At    time.Time      `json:"at"`
	// Epoch is that of the rebuild if it was given up, and LakeEpoch that of the lake table then.
	Epoch     int64 `json:"epoch,omitempty"`
	LakeEpoch int64 `json:"lake_epoch,omitempty"`
	// Refusal is why the swap was refused, unless someone has cancelled it.
	Refusal finding.Error `json:"refusal,omitzero"`
}

// GaveUp reports whether the epoch is that of a rebuild which has lately been given up.
func (s State) GaveUp(epoch int64) bool {
	return slices.ContainsFunc(s.Discarded, func(d Discarded) bool { return d.Epoch == epoch })
}

// Removal is a number of deleted rows, and when the last of them was found missing.
type Removal struct {
	Rows int64     `json:"rows"`
	At   time.Time `json:"at"`
}

// Cause is the kind of a batch's failure.
type Cause string

// The causes.
const (
	TransientCause Cause = "passing" // the same batch may succeed
	DataCause      Cause = "data"    // the rows of one of its files may be to blame
	SizeCause      Cause = "size"    // a smaller batch may succeed
	CopyCause      Cause = "copy"    // a screened copy is missing
	PermanentCause Cause = "lasting" // someone has to fix something
)

// Failure is a run of failed batches.
type Failure struct {
	Cause   Cause  `json:"cause"`
	Message string `json:"message"`
	// Strikes counts the times in a row that the same files have failed on their data or their size.
	Strikes int `json:"strikes,omitempty"`
	// Detail is Message in parts, for a permanent failure.
	Detail finding.Error `json:"detail,omitzero"`
	Since  time.Time     `json:"since"`
	At     time.Time     `json:"at"`
	// Settings is the fingerprint of the configuration that failed.
	Settings string `json:"settings"`
	// Inserted, Updated and Deleted count the rows that the batches wrote before a later job of theirs failed.
	Inserted int64 `json:"inserted,omitempty"`
	Updated  int64 `json:"updated,omitempty"`
	Deleted  int64 `json:"deleted,omitempty"`
}

// UnknownIn is the days of the files with fields that were ignored, and the name of the last such file.
type UnknownIn struct {
	First civil.Date `json:"first"`
	Last  civil.Date `json:"last"`
	File  string     `json:"file"`
}

// With returns it with one more such file.
func (u UnknownIn) With(name string, day civil.Date) UnknownIn {
	days := []civil.Date{day, cmp.Or(u.First, day), cmp.Or(u.Last, day)}
	return UnknownIn{slices.MinFunc(days, civil.Date.Compare), slices.MaxFunc(days, civil.Date.Compare), name}
}

// Reload is the command that reads those files again.
func (u UnknownIn) Reload(source string) finding.Command {
	if u.File == "" { // An earlier release has ignored them.
		return finding.NewCommand("rebuild", source)
	}
	return finding.NewCommand("reload", source, "--from", u.First.String(), "--to", u.Last.String())
}
