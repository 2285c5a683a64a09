// Package backuplog is what the Backup function leaves in the work bucket, for its own later calls
// and for the Watchdog. Backup sends no alerts: the Watchdog announces the findings recorded here.
//
//	backups/copies/NAME.json   one backup's Record
//	backups/audit.json         the last Audit
package backuplog

import (
	"context"
	"time"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/store"
)

// Record is where one backup stands. The zero value is a backup that no call has seen yet.
type Record struct {
	// FirstSeen is when Backup first met this backup, and so how long one without a copy has waited.
	FirstSeen time.Time `json:"first_seen,omitzero"`
	// CopiedAt is the start of the last run that succeeded and passed verification: the destination
	// holds at least what the source held then. It is zero before the first such run.
	CopiedAt time.Time `json:"copied_at,omitzero"`
	// Active is the run under way, or nil. Its Started says since when.
	Active *Run `json:"active,omitempty"`
	// Last is the last run that ended, or nil.
	Last *Run `json:"last,omitempty"`
	// Preflight has what the latest call found before copying: the set-up, ownership and the budget.
	Preflight []finding.Finding `json:"standing,omitempty"`
	// Accounts follow the rows of Freshet's own tables, by name, while overwrite is on.
	// Those in other datasets, which feed the copied marts, go by their full names.
	Accounts map[string]Account `json:"accounts,omitempty"`
}

// Findings are the backup's open findings: those of Preflight, then those of the last run.
func (r Record) Findings() []finding.Finding {
	findings := append([]finding.Finding(nil), r.Preflight...)
	if r.Last != nil {
		findings = append(findings, r.Last.Findings...)
	}
	return findings
}

// Run is one transfer run, from the claim to its verification.
type Run struct {
	// Claim is set while the run is active.
	Claim *Claim `json:"claim,omitempty"`
	// Tick is the scheduled time of the call that started the run, and decides its slot.
	Tick time.Time `json:"tick,omitzero"`
	// Name is the run's resource name. It is empty until the service has confirmed the start.
	Name    string    `json:"name,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	// Tables are the source's tables and the destination's own, in order of name.
	Tables   []TableCopy       `json:"tables,omitempty"`
	Findings []finding.Finding `json:"findings,omitempty"`
}

// Claim is all that a later call needs to find a run and verify it, should the first call die.
type Claim struct {
	// ID tells apart the calls that race to start a run.
	ID string `json:"id"`
	// Transfer is the resource name of the transfer configuration.
	Transfer string `json:"transfer"`
	// Quiet is the last update of any earlier run, on the service's clock.
	Quiet     time.Time `json:"quiet,omitzero"`
	Overwrite bool      `json:"overwrite,omitempty"`
	// Source and Destination are the tables before the run, by name.
	Source      map[string]TableState `json:"source,omitempty"`
	Destination map[string]TableState `json:"destination,omitempty"`
}

// TableState is a table's metadata at one time.
type TableState struct {
	Type     string    `json:"type"`
	Created  time.Time `json:"created"`
	Modified time.Time `json:"modified"`
	Rows     uint64    `json:"rows"`
	// Columns is a digest of the columns' names and types.
	Columns      string `json:"columns"`
	Partitioning string `json:"partitioning,omitempty"`
	// Tagged says that a column has a policy tag.
	Tagged bool `json:"tagged,omitempty"`
	// Edited marks a copy that something other than a transfer run has modified.
	Edited bool `json:"edited,omitempty"`
}

// TableCopy is what a run did with one table.
type TableCopy struct {
	Table   string  `json:"table"`
	Outcome Outcome `json:"outcome"`
	// Rows is the number at the destination afterwards.
	Rows uint64 `json:"rows"`
	Note string `json:"note,omitempty"`
	// Modified is the copy's last-modified time, or zero if there is no copy.
	Modified time.Time `json:"modified,omitzero"`
	// Edited is as in TableState, and lasts until a run writes the table.
	Edited bool `json:"edited,omitempty"`
}

// Outcome is a table's outcome in a run.
type Outcome string

// The outcomes.
const (
	Copied      Outcome = "copied"
	Unchanged   Outcome = "unchanged"
	LeftAlone   Outcome = "left_alone"
	NotCopyable Outcome = "not_copyable"
	NotCopied   Outcome = "not_copied"
)

func folder(env *cloud.Env) store.Folder { return store.Root(env).In("backups") }

// Read returns the named backup's record in one storage call.
func Read(ctx context.Context, env *cloud.Env, backup string) (Record, error) {
	record, _, err := store.Read[Record](ctx, folder(env).In("copies"), backup+".json")
	return record, err
}

// Update changes the named backup's record, under the rules of store.Update.
func Update(ctx context.Context, env *cloud.Env, backup string, change func(*Record) bool) (Record, error) {
	return store.Update(ctx, folder(env).In("copies"), backup+".json", change)
}
