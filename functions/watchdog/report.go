package watchdog

import (
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/ledger"
)

// Layer is a stage of the pipeline.
type Layer string

// The layers, in the order in which data passes them.
const (
	Landing Layer = "landing"
	Source  Layer = "source"
	Lake    Layer = "lake"
	Mart    Layer = "mart"
	Backup  Layer = "backup"
)

// State is the verdict on a layer.
type State string

// The states.
const (
	Fresh         State = "fresh"
	Stale         State = "stale"
	StaleUpstream State = "stale_upstream"
	Unknown       State = "unknown"
)

// ID is one layer of one source, or a mart or a backup.
type ID struct {
	Layer Layer  `json:"layer"`
	Name  string `json:"name"`
}

func (id ID) String() string { return string(id.Layer) + " " + id.Name }

// Report is the state of every layer at one time.
type Report struct {
	// OK says that every layer is fresh.
	OK     bool      `json:"ok"`
	At     time.Time `json:"at"`
	Layers []Row     `json:"layers"`
	// Warnings are about the Watchdog itself.
	Warnings []string `json:"warnings,omitempty"`
}

// Row is the verdict on one layer.
type Row struct {
	ID
	State  State  `json:"state"`
	Reason string `json:"reason"`
	// Since is when a stale layer went stale, and when a fresh one last got data. It is nil if nothing says.
	Since *time.Time `json:"since"`
	// Code and Next belong to the reason of a stale or unknown layer.
	Code finding.Code `json:"code,omitempty"`
	Next string       `json:"next,omitempty"`
	// Cause is the stale layer that this one is behind.
	Cause      ID                `json:"cause,omitzero"`
	Paused     bool              `json:"paused,omitempty"`
	MutedUntil time.Time         `json:"muted_until,omitzero"`
	Findings   []finding.Finding `json:"findings,omitempty"`

	// Inputs are the layers that this one reads.
	Inputs []ID `json:"-"`
	// Days is a landing layer's calendar, oldest first.
	Days []Day `json:"-"`
	// Unresolved has a lake layer's newest files with open error records, and OpenErrors counts the records of all.
	Unresolved []ledger.Unresolved `json:"-"`
	OpenErrors int64               `json:"-"`

	// fault is what is wrong with the layer itself, whatever lies upstream.
	fault  *fault
	alarms []alarm
	// oldNews has the findings that are still true, and no longer an incident.
	oldNews []finding.Code
	// provisional says that finding no fault proves no recovery, as when a feed is fresh only on
	// the word of a file that nobody has read.
	provisional bool
	// waits says that a mart is held up by something upstream.
	waits bool
}

// fault is what makes a layer stale or unknown.
type fault struct {
	finding.Finding
	// patience is how long it must last before anyone is told.
	patience time.Duration
	// symptom says that a stale layer upstream explains it, so that it is no incident of its own.
	symptom bool
	// held says that it only sums up the holds, each of which is a finding and an incident.
	held bool
}

// alarm is a finding that raises an incident, though it leaves its layer as it is.
type alarm struct {
	finding.Finding
	title string
}

// What makes a layer stale or unknown.
const (
	NoData         finding.Code = "no_data"
	FeedQuiet      finding.Code = "feed_quiet"
	SourceMissing  finding.Code = "source_table_missing"
	SourceDiffers  finding.Code = "source_table_differs"
	SourceForeign  finding.Code = "source_table_foreign"
	LakeStopped    finding.Code = "lake_stopped"
	LakeEmpty      finding.Code = "lake_empty"
	MergeFailing   finding.Code = "merge_failing"
	BatchStuck     finding.Code = "batch_stuck"
	FilesWaiting   finding.Code = "files_waiting"
	OversizeFile   finding.Code = "oversize_file"
	Paused         finding.Code = "paused"
	DeliveryHeld   finding.Code = "delivery_held"
	SnapshotHeld   finding.Code = "snapshot_held"
	SweepOverdue   finding.Code = "sweep_overdue"
	MartFailing    finding.Code = "mart_failing"
	MartBehind     finding.Code = "mart_behind"
	MartMissing    finding.Code = "mart_missing"
	DataCheckFails finding.Code = "data_check_fails"
	BackupOverdue  finding.Code = "backup_overdue"
	CouldNotCheck  finding.Code = "could_not_check"
)

// What leaves a layer as it is.
const (
	MissingDays       finding.Code = "missing_days"
	LowVolume         finding.Code = "low_volume"
	RetractedDays     finding.Code = "retracted_days"
	MisplacedObjects  finding.Code = "misplaced_objects"
	FolderIncomplete  finding.Code = "folder_incomplete"
	MissedFiles       finding.Code = "missed_files"
	RefusedFiles      finding.Code = "refused_files"
	RejectedRows      finding.Code = "rejected_rows"
	UnknownFields     finding.Code = "unknown_fields"
	AbsentColumns     finding.Code = "absent_columns"
	UnstatedValues    finding.Code = "unstated_values"
	BlankColumns      finding.Code = "blank_columns"
	RowsDeleted       finding.Code = "rows_deleted"
	AuditFailing      finding.Code = "audit_failing"
	RowsFiltered      finding.Code = "rows_filtered"
	RestoredColumns   finding.Code = "restored_columns"
	ValuesStillStored finding.Code = "values_still_stored"
	SourceLeavesOut   finding.Code = "source_table_leaves_out"
	Rebuilding        finding.Code = "rebuilding"
)

// Row finds a layer. It returns nil for one that the pipeline does not have.
func (r Report) Row(id ID) *Row {
	if i := slices.IndexFunc(r.Layers, func(row Row) bool { return row.ID == id }); i >= 0 {
		return &r.Layers[i]
	}
	return nil
}

// In returns the layers in a state.
func (r Report) In(state State) []Row {
	return slices.DeleteFunc(slices.Clone(r.Layers), func(row Row) bool { return row.State != state })
}

func known(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC().Truncate(time.Second))
}

// Alarms describes the findings that raise an incident though they leave the layer's state as it is, such as "has refused files".
func (r Row) Alarms() []string {
	var titles []string
	for _, each := range r.alarms {
		titles = append(titles, each.title)
	}
	return slices.Compact(titles)
}

func (r *Row) setFresh(reason string, since time.Time) {
	r.State, r.Reason, r.Since = Fresh, reason, known(since)
}

func (r *Row) setFault(found finding.Finding) { r.setPatientFault(Stale, found, 0) }

// setPatientFault records a fault that nobody is told of until it has lasted for patience.
func (r *Row) setPatientFault(state State, found finding.Finding, patience time.Duration) {
	r.fault = &fault{Finding: found, patience: patience}
	r.State, r.Code, r.Reason, r.Since, r.Next = state, found.Code, found.Message, known(found.Since), found.Next
}

// raise notes a finding, and makes it an incident with the title.
func (r *Row) raise(found finding.Finding, title string) {
	r.note(found)
	r.alarms = append(r.alarms, alarm{found, title})
}

// raiseIf raises a finding that is news, and only notes any other.
func (r *Row) raiseIf(isNews bool, found finding.Finding, title string) {
	if isNews {
		r.raise(found, title)
	} else {
		r.note(found)
		r.oldNews = append(r.oldNews, found.Code)
	}
}

// raiseUnless only notes a finding that needs no incident of its own.
func (r *Row) raiseUnless(needsNone bool, found finding.Finding, title string) {
	if needsNone {
		r.note(found)
	} else {
		r.raise(found, title)
	}
}

func (r *Row) note(found finding.Finding) { r.Findings = append(r.Findings, found) }

// blame marks the layers behind a stale one, given rows that each follow their inputs.
// A fault of such a layer's own becomes a finding, so that one incident cannot hide another.
func blame(rows []Row) {
	causes := map[ID]Row{}
	for i := range rows {
		row := &rows[i]
		behind := slices.IndexFunc(row.Inputs, func(input ID) bool { return causes[input].State == Stale })
		if row.State == Unknown || behind < 0 {
			if row.State == Stale {
				causes[row.ID] = *row
			} else if behind >= 0 {
				causes[row.ID] = causes[row.Inputs[behind]]
			}
			continue
		}
		cause := causes[row.Inputs[behind]]
		causes[row.ID] = cause
		if row.fault != nil && !row.fault.held {
			row.Findings = slices.Insert(row.Findings, 0, row.fault.Finding)
			if row.fault.symptom && !cause.fault.held { // A hold takes no row from a table.
				row.fault, row.provisional = nil, true
			}
		}
		row.State, row.Cause, row.Since, row.Code, row.Next = StaleUpstream, cause.ID, cause.Since, "", ""
		row.Reason = "behind " + cause.String()
	}
}
