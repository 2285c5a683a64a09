// Package receipt says what an erasure removes, and what remains where and until when. A receipt holds no value.
package receipt

import (
	"context"
	"slices"
	"time"

	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/backuplog"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/store"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Receipt is that of one erasure.
type Receipt struct {
	Source string    `json:"source"`
	Column string    `json:"column"`
	Values int       `json:"values"`
	At     time.Time `json:"at"`
	DryRun bool      `json:"dry_run,omitempty"`

	Tables []merge.TableRows `json:"tables"`
	// Waiting counts the rows in the copies of pending and held files.
	Waiting int64          `json:"waiting_rows"`
	Marts   []Mart         `json:"marts"`
	Remains Remains        `json:"remains"`
	Cost    merge.Estimate `json:"cost"`
}

// Remains is what Freshet cannot remove.
type Remains struct {
	// Files are the landed ones that hold the rows, which SourceTable shows. Unsearched names those that could not be read.
	Files       []merge.FileRows `json:"files"`
	Unsearched  []string         `json:"unsearched,omitempty"`
	SourceTable string           `json:"source_table,omitempty"`
	// Unfindable names files that are gone, whose stored rows could be told only by the file.
	Unfindable []string `json:"unfindable,omitempty"`
	Backups    []Backup `json:"backups"`
	Recovery
	// SoftDeleteUntil is set if the work bucket keeps deleted copies.
	SoftDeleteUntil time.Time `json:"soft_delete_until,omitzero"`
}

// Recovery is how long BigQuery keeps deleted rows: first for anyone who may query the table, and then for Google's support.
type Recovery struct {
	TimeTravelUntil time.Time `json:"time_travel_until,omitzero"`
	FailSafeUntil   time.Time `json:"fail_safe_until,omitzero"`
}

const failSafe = 7 * 24 * time.Hour

func recoveryAfter(deleted time.Time, timeTravel time.Duration) Recovery {
	return Recovery{deleted.Add(timeTravel), deleted.Add(timeTravel + failSafe)}
}

// Backup is one that may have the rows.
type Backup struct {
	Name    string `json:"name"`
	Dataset string `json:"dataset"`
	// Overwrites is false if no copy ever replaces its tables. NextCopy is the latest time for one, or zero if it is not scheduled.
	Overwrites bool      `json:"overwrites"`
	NextCopy   time.Time `json:"next_copy_by,omitzero"`
	// Stopped says that a failure keeps it from copying.
	Stopped bool `json:"stopped,omitempty"`
	Recovery
}

// New returns the receipt of an erasure, with its marts.
func New(ctx context.Context, env *cloud.Env, source *config.Source, erasure *merge.Erasure, marts []Mart) (Receipt, error) {
	now := env.Now().UTC().Truncate(time.Second)
	r := Receipt{
		Source: source.Name, Column: erasure.Column, Values: len(erasure.Orders.List[0].Hashes), At: now,
		Tables: erasure.Tables, Waiting: erasure.Waiting, Marts: marts, Cost: erasure.Cost,
		Remains: Remains{Files: append([]merge.FileRows{}, erasure.Files...), Unsearched: erasure.Unsearched, Unfindable: erasure.Unfindable, Backups: []Backup{}},
	}
	client, tables := warehouse.New(env), []schema.TableID{source.LakeID}
	for _, mart := range marts {
		tables = append(tables, mart.id)
		r.Cost.BilledBytes += mart.billed
	}
	r.Cost.USD = env.Config.Prices.OfQuery(r.Cost.BilledBytes)
	var longest time.Duration
	for _, id := range tables {
		timeTravel, err := client.TimeTravel(ctx, id)
		if longest = max(longest, timeTravel); err != nil {
			return r, err
		}
	}
	r.Remains.Recovery = recoveryAfter(now, longest)
	if kept := store.ReadTerms(ctx, env).SoftDelete; kept > 0 {
		r.Remains.SoftDeleteUntil = now.Add(kept)
	}
	for _, backup := range env.Config.BackupList() {
		record, err := backuplog.Read(ctx, env, backup.Name)
		if err != nil {
			return r, err
		}
		hasRun := record.Last != nil || record.Active != nil
		if hasRun && slices.ContainsFunc(tables, func(id schema.TableID) bool { return id.Dataset == backup.From }) {
			r.Remains.Backups = append(r.Remains.Backups, backupAt(backup, record, now))
		}
	}
	table, err := client.Table(ctx, source.SourceID)
	if table != nil && len(erasure.Files) > 0 {
		r.Remains.SourceTable = source.SourceID.String()
	}
	return r, err
}

func backupAt(backup *config.Backup, record backuplog.Record, now time.Time) Backup {
	b := Backup{Name: backup.Name, Dataset: backup.To.Project + "." + backup.To.Dataset, Overwrites: backup.Overwrite}
	if b.Stopped = finding.AnyFailure(record.Findings()); backup.Overwrite && backup.Every > 0 && !b.Stopped {
		b.NextCopy = now.Add(backup.Every.Std())
		b.Recovery = recoveryAfter(b.NextCopy, backup.To.TimeTravel.Std())
	}
	return b
}

// IsComplete reports whether the rows have left all of Freshet's tables in which they could be told.
func (r Receipt) IsComplete() bool {
	return len(r.Remains.Unfindable) == 0 && !slices.ContainsFunc(r.Marts, func(m Mart) bool { return m.Result == Behind })
}
