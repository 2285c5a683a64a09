package watchdog

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/backuplog"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/parallel"
)

func (c *checker) judgeBackups(ctx context.Context) []Row {
	return parallel.Map(parallel.Calls, c.Config.BackupList(), func(backup *config.Backup) Row {
		row := Row{ID: ID{Backup, backup.Name}, Inputs: c.layersIn(backup.From)}
		record, err := within(ctx, func(ctx context.Context) (backuplog.Record, error) { return c.readBackup(ctx, backup.Name) })
		if err != nil {
			c.unknown(&row, err)
		} else {
			c.judgeBackup(&row, backup, record)
		}
		return row
	})
}

// layersIn lists the lake tables and marts of a dataset.
func (c *checker) layersIn(dataset string) []ID {
	var layers []ID
	for _, source := range c.Config.SourceList() {
		if source.LakeID.Dataset == dataset {
			layers = append(layers, ID{Lake, source.Name})
		}
	}
	for _, mart := range c.Config.MartList() {
		if mart.ID.Dataset == dataset {
			layers = append(layers, ID{Mart, mart.Name})
		}
	}
	return layers
}

func (c *checker) judgeBackup(row *Row, backup *config.Backup, record backuplog.Record) {
	for _, found := range record.Findings() {
		reported := c.reported(found)
		switch {
		case found.Severity != finding.Failure:
			row.note(reported)
		case found.Code == backuplog.OverBudget: // The copies are sound.
			reported.Next = c.command("audit")
			row.raise(reported, "is over its budget")
		case row.fault != nil:
			reported.Next = c.command("backup", backup.Name)
			row.note(reported)
		default:
			reported.Next = c.command("backup", backup.Name)
			if record.Last != nil && slices.Contains(record.Last.Findings, found) {
				reported.Since = record.Last.Ended
			}
			row.setFault(reported)
			if found.Code == backuplog.SourceInDoubt { // It outlives its cause until Backup's next call.
				row.fault.symptom, row.fault.patience = true, c.backupSlack()
			}
		}
	}
	if row.fault != nil {
		return
	}

	copied := record.CopiedAt
	switch due := c.copyDeadline(backup, record); {
	case copied.IsZero() && backup.Every == 0:
		row.setFresh("on demand only, and no copy has been made", copied)
	case copied.IsZero():
		row.setPatientFault(Stale, finding.Finding{
			Code: BackupOverdue, Message: "no verified copy exists yet", Since: record.FirstSeen,
			Next: c.command("backup", backup.Name),
		}, backup.Every.Std()+c.backupSlack())
	case backup.Every > 0 && c.now.After(due):
		row.setFault(finding.Finding{
			Code: BackupOverdue, Since: due, Next: c.command("backup", backup.Name),
			Message: fmt.Sprintf("the last verified copy is %s old, and one is due every %s", c.age(copied), backup.Every),
		})
	default:
		row.setFresh("verified copy from "+c.age(copied)+" ago", copied)
	}
}

// reported puts all of one of Backup's findings into the message.
func (c *checker) reported(found finding.Finding) finding.Finding {
	if found.Remedy.Text != "" {
		found.Next = found.Remedy.Describe(c.complete)
	}
	message := found.Message + "; " + found.Next
	if found.Statement != "" {
		message += " (" + found.Statement + ")"
	}
	return finding.Finding{Code: found.Code, Message: message, Statement: found.Statement, SavingUSD: found.SavingUSD}
}

// backupSlack allows for one of Backup's calls to start a copy, and the next to verify it.
func (c *checker) backupSlack() time.Duration {
	return c.twoMissed(c.Config.Schedules.Backup)
}

// copyDeadline gives a run that began in time half an interval to finish.
func (c *checker) copyDeadline(backup *config.Backup, record backuplog.Record) time.Time {
	due := record.CopiedAt.Add(backup.Every.Std() + c.backupSlack())
	if run := record.Active; run != nil && run.Started.Before(due) {
		return slices.MaxFunc([]time.Time{due, run.Started.Add(backup.Every.Std() / 2)}, time.Time.Compare)
	}
	return due
}
