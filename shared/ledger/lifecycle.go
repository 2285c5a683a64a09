package ledger

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file holds a source's life cycle: its phases, what each allows, and every change of State
// that leads from one to another. docs/architecture.md draws it.

// Phase is where a source is in its life cycle.
type Phase string

// The phases.
const (
	// New has no lake table yet.
	New Phase = "new"
	// Running merges files into the lake table.
	Running Phase = "running"
	// Stopped has a lake table that is missing, is not Freshet's, or was filled under other settings.
	Stopped Phase = "stopped"
	// Rebuilding merges files into a staging table, and leaves the lake table as it is.
	Rebuilding Phase = "rebuilding"
	// Swapping replaces the lake table by the staging table, which may by now be the only one with the rows.
	Swapping Phase = "swapping"
)

// Action is something that a function or a command does to a source.
type Action string

// The actions.
const (
	MergeAction   Action = "merge"
	ReplayAction  Action = "replay"
	RetractAction Action = "retract"
	ReloadAction  Action = "reload"
	AdoptAction   Action = "adopt"
	RebuildAction Action = "rebuild"
	CancelAction  Action = "cancel"
	SwapAction    Action = "swap"
	VerifyAction  Action = "verify"
	EraseAction   Action = "erase"
)

var (
	allowed = map[Phase][]Action{
		New:        {MergeAction, ReplayAction, RetractAction, ReloadAction, AdoptAction, RebuildAction, VerifyAction, EraseAction},
		Running:    {MergeAction, ReplayAction, RetractAction, ReloadAction, AdoptAction, RebuildAction, VerifyAction, EraseAction},
		Stopped:    {AdoptAction, RebuildAction},
		Rebuilding: {MergeAction, RebuildAction, CancelAction, SwapAction},
		Swapping:   {RebuildAction, SwapAction},
	}
	allowedWhilePaused = []Action{AdoptAction, CancelAction, VerifyAction}
)

// The codes of the errors with which a life cycle refuses an action.
const (
	SourcePaused    finding.Code = "paused"
	SettingsChanged finding.Code = "settings_changed"
	RebuildUnderWay finding.Code = "rebuild_under_way"
	SwapUnderWay    finding.Code = "swap_under_way"
	NoRebuild       finding.Code = "no_rebuild"
)

// Lifecycle is a source's phase, with the facts that it follows from.
type Lifecycle struct {
	Phase  Phase
	Paused bool
	State  State
	// Table is the lake table, or nil if there is none.
	Table *bigquery.TableMetadata

	source *config.Source
	// stopped is the reason for the phase Stopped.
	stopped error
}

// LifecycleOf works out the phase. The table must have been read after the head.
func LifecycleOf(source *config.Source, head Head, table *bigquery.TableMetadata, paused bool) Lifecycle {
	l := Lifecycle{Paused: paused, State: StateOf(head), Table: table, source: source}
	rebuild := l.State.Rebuild
	if rebuild == nil {
		l.stopped = l.State.CheckOwnership(source, table)
	}
	if changes := l.State.Changes(source); rebuild == nil && l.stopped == nil && len(changes) > 0 {
		l.stopped = NeedsRebuild(source, changes)
	}
	switch {
	case head.Open != nil && head.Open.Kind == SwapBatch, rebuild != nil && (rebuild.LakeReplaced || rebuild.LakeDropped && table == nil):
		l.Phase = Swapping
	case rebuild != nil:
		l.Phase = Rebuilding
	case l.stopped != nil:
		l.Phase = Stopped
	case l.State.Created.IsZero():
		l.Phase = New
	default:
		l.Phase = Running
	}
	return l
}

// Allows returns nil, or a finding.Error that says why the action must not be taken now.
func (l Lifecycle) Allows(action Action) error {
	name := l.source.Name
	rebuild, cancel := finding.NewCommand("rebuild", name), finding.NewCommand("rebuild", name, "--cancel")
	permitted := slices.Contains(allowed[l.Phase], action)
	switch {
	// A pause does not hold up a swap that has begun, because readers have no table until it ends.
	case l.Paused && l.Phase != Swapping && !slices.Contains(allowedWhilePaused, action):
		return finding.Error{Code: SourcePaused, Cause: "it is paused",
			Remedy: finding.Remedy{Text: "run {next} first", Next: finding.NewCommand("resume", name)}}
	case permitted && action == CancelAction && l.lakeIsMissing():
		return finding.Error{Code: TableMissing, Cause: fmt.Sprintf("table %s is missing, so the rebuild's table may be the only one with its rows", l.source.LakeID),
			Remedy: finding.Remedy{Text: "finish the rebuild with {next}, or restore the table and then run {other}", Next: rebuild, Other: cancel}}
	case permitted:
		return nil
	case l.Phase == Swapping:
		return finding.Error{Code: SwapUnderWay, Cause: fmt.Sprintf("a rebuild has begun to replace %s, and %s holds its rows meanwhile", l.source.LakeID, l.State.Rebuild.Staging),
			Remedy: finding.Remedy{Text: "finish it with {next}", Next: rebuild}}
	case l.Phase == Rebuilding:
		return finding.Error{Code: RebuildUnderWay, Cause: "a rebuild is under way",
			Remedy: finding.Remedy{Text: "first finish it with {next}, or give it up with {other}", Next: rebuild, Other: cancel}}
	case action == CancelAction || action == SwapAction:
		return finding.Error{Code: NoRebuild, Cause: "it has no rebuild under way, so there is nothing to " + string(action),
			Remedy: finding.Remedy{Text: "{next} shows its state", Next: finding.NewCommand("status")}}
	}
	return l.stopped
}

func (l Lifecycle) lakeIsMissing() bool {
	return l.Table == nil && !l.State.Created.IsZero() && l.State.Table == l.source.LakeID
}

// MayDropDiscarded reports whether the tables of ended rebuilds can go. They stay while the lake
// table is missing or in doubt, so that Freshet never drops the last table that holds the rows.
func (l Lifecycle) MayDropDiscarded() bool {
	return l.Phase != Swapping && (l.State.Created.IsZero() || l.State.CheckOwnership(l.source, l.Table) == nil)
}

// Changes describes the changes of configuration that make the rows of the table being filled wrong.
func (s State) Changes(source *config.Source) []string {
	if s.Created.IsZero() && s.Rebuild == nil {
		return nil
	}
	if s.neverFilled() {
		s.Basis = s.ForEmptyTable(source)
	}
	return s.Diff(s.Columns, source).Stopping()
}

// NextBasis is the basis that the state must hold before a row that was read under the source's settings is merged.
func (s State) NextBasis(source *config.Source) config.Basis {
	if s.neverFilled() {
		return source.Basis()
	}
	return s.Next(source)
}

// neverFilled reports whether no row has been loaded, filtered out or kept as a delete, so that none can have been misread.
func (s State) neverFilled() bool {
	return s.Rows != nil && *s.Rows == 0 && s.Changed == 0 && s.Failure == nil && s.Rebuild == nil && s.Shape.Where == "" && s.Shape.DeleteWhen == ""
}

// NeedsRebuild is the error of a source whose table cannot take the changes.
func NeedsRebuild(source *config.Source, changes []string) error {
	return finding.Error{Code: SettingsChanged, Cause: "merging has stopped, because " + strings.Join(changes, ", and "),
		Remedy: finding.Remedy{Text: "undo the change, or run {next}", Next: finding.NewCommand("rebuild", source.Name)}}
}

// Lake returns the state that describes the lake table, even while a rebuild fills another.
func (s State) Lake() State {
	if s.Rebuild != nil {
		return s.Rebuild.Previous
	}
	return s
}

// Target is the table that batches fill.
func (s State) Target(source *config.Source) schema.TableID {
	if s.Rebuild != nil {
		return s.Rebuild.Staging
	}
	return source.LakeID
}

// The transitions follow. Each returns the state that holds once its batch has committed.

// WithTable leads from New to Running, once the lake table has been created.
func (s State) WithTable(source *config.Source, table *bigquery.TableMetadata) State {
	s.Table, s.Created, s.Rows = source.LakeID, table.CreationTime.UTC(), new(int64(table.NumRows))
	s.Basis, s.Columns = source.Basis(), schema.FromBigQuery(table.Schema).Paths()
	return s
}

// Adopting leads to Running, with a table whose rows were not loaded under the present ledger.
func (s State) Adopting(batch *Batch, source *config.Source, table *bigquery.TableMetadata) State {
	next := s.newEpoch(batch, source).WithTable(source, table)
	next.Changed, next.ChangedAt = batch.Number, batch.Time
	if source.InParts() { // Its table of changes may come with it.
		next.Feed = s.Feed.Union(report.Feed{Partial: true})
	}
	return next
}

// Rebuilding leads to Rebuilding, and gives up any rebuild that is under way.
func (s State) Rebuilding(batch *Batch, source *config.Source, staging schema.TableID, allowLoss bool) State {
	lake := s
	if s.Rebuild != nil {
		lake = s.Cancelling(batch, finding.Error{})
	}
	next := lake.newEpoch(batch, source)
	next.Table, next.Created, next.Erasures = lake.Table, lake.Created, lake.Erasures
	next.Rebuild = &Rebuild{Staging: staging, NeedsStaging: true, AllowLoss: allowLoss, Previous: lake}
	return next
}

// WithRebuild stays in the rebuild, and changes what is known of it.
func (s State) WithRebuild(change func(*Rebuild)) State {
	s.Rebuild = new(*s.Rebuild)
	change(s.Rebuild)
	return s
}

// Cancelling leads from Rebuilding back to where the rebuild began.
func (s State) Cancelling(batch *Batch, refusal finding.Error) State {
	next := s.Rebuild.Previous
	next.Failure, next.Suspects = nil, nil
	next.Withheld, next.WithheldSince = s.Withheld, s.WithheldSince // The rebuild shared the error table.
	next.Discarded = append(slices.Clip(s.Discarded), Discarded{
		Table: s.Rebuild.Staging, At: batch.Time, Epoch: s.Epoch, LakeEpoch: next.Epoch, Refusal: refusal,
	})
	return next
}

// Swapping leads from Rebuilding to Running. Swapped completes it when the new table can be read.
func (s State) Swapping(batch *Batch, source *config.Source) State {
	s.Discarded = append(slices.Clip(s.Discarded), Discarded{Table: s.Rebuild.Staging, At: batch.Time})
	s.Table, s.Rebuild, s.Failure = source.LakeID, nil, nil
	s.Changed, s.ChangedAt = batch.Number, batch.Time
	return s
}

// Swapped records the table that a swap has made.
func (s State) Swapped(table *bigquery.TableMetadata) State {
	s.Created, s.Rows, s.Shrank = table.CreationTime.UTC(), new(int64(table.NumRows)), table.NumRows == 0
	return s
}

// SwapInterrupted leads to Swapping, when the old table is gone and a copy has failed.
func (s State) SwapInterrupted(lakeReplaced bool) State {
	return s.WithRebuild(func(r *Rebuild) { r.LakeDropped, r.LakeReplaced = true, r.LakeReplaced || lakeReplaced })
}

// Recounted stays in Running, with a table whose number of rows someone else has changed.
func (s State) Recounted(batch *Batch, table *bigquery.TableMetadata) State {
	if s.Rows != nil {
		s.Changed, s.ChangedAt = batch.Number, batch.Time
		s.Removed = s.RemovedFrom(table, batch.Time)
	}
	if s.Rows != nil && *s.Rows < int64(table.NumRows) { // Someone may have put erased rows back.
		s.Erasures = 0
	}
	s.Rows, s.Shrank = new(int64(table.NumRows)), false
	return s
}

// keepRemoved is how long rows that someone deleted are reported.
const keepRemoved = 7 * 24 * time.Hour

// RemovedFrom returns the rows that others have lately deleted from the table, net of those that
// they added. The table must have been read while no batch was open.
func (s State) RemovedFrom(table *bigquery.TableMetadata, now time.Time) Removal {
	removed := s.Removed
	if now.Sub(removed.At) > keepRemoved {
		removed = Removal{}
	}
	expires := table.TimePartitioning != nil && table.TimePartitioning.Expiration > 0
	if s.Rows != nil && *s.Rows != int64(table.NumRows) && !expires {
		removed = Removal{removed.Rows + *s.Rows - int64(table.NumRows), now}
	}
	if removed.Rows <= 0 {
		return Removal{}
	}
	return removed
}

// newEpoch starts an empty ledger, and keeps what is true of the feed whatever the table holds.
func (s State) newEpoch(batch *Batch, source *config.Source) State {
	return State{
		Epoch: batch.Number, Basis: source.Basis(),
		Snapshots: s.Snapshots.Sizes(),
		Arrivals:  s.Arrivals, Changed: s.Changed, ChangedAt: s.ChangedAt, ErasedIn: s.ErasedIn, ErrorsCreated: s.ErrorsCreated, Discarded: s.Discarded,
		Keep: s.Keep, Withheld: s.Withheld, WithheldSince: s.WithheldSince, Feed: report.Feed{Table: s.Feed.Table},
	}
}
