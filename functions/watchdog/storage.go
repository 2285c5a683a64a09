package watchdog

import (
	"context"

	"github.com/freshet-data/freshet/shared/finding"
)

// noteStorage gives each piece of the storage audit's advice to the layer that it concerns.
func (c *checker) noteStorage(ctx context.Context, rows []Row) {
	audit, err := within(ctx, c.readAudit)
	report := Report{Layers: rows}
	if err != nil {
		// Advice that cannot be read has not been followed, so it must not count as a recovery.
		for _, open := range c.memory.Incidents {
			if row := report.Row(open.ID); row != nil && open.Alarm == storageAlarm {
				row.provisional = true
			}
		}
		return
	}
	for _, advice := range audit.Findings {
		// The subject is a backup or a dataset. A dataset's advice goes to the first layer in it.
		for _, id := range append([]ID{{Backup, advice.Subject}}, c.layersIn(advice.Subject)...) {
			if row := report.Row(id); row != nil {
				found := c.reported(advice)
				found.Next = c.command("audit")
				row.raiseUnless(advice.SavingUSD != nil && *advice.SavingUSD < leastSaving, found, storageAlarm)
				break
			}
		}
	}
	for _, backup := range c.Config.BackupList() {
		if audit.Unknown != "" {
			report.Row(ID{Backup, backup.Name}).note(finding.Finding{
				Code: AuditFailing, Next: c.command("audit"), Message: "the budget and the advice rest on older figures, if any: " + audit.Unknown,
			})
		}
	}
}

const (
	storageAlarm = "could cost less to store"
	// leastSaving, in dollars a month, is what makes advice worth an incident.
	leastSaving = 1
)
