package backup

import (
	"context"
	"fmt"
	"strings"

	"github.com/freshet-data/freshet/shared/backuplog"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/transferconfig"
)

const applyTerraform = "apply the Terraform module with this configuration"

// setup is what a call finds before it copies.
type setup struct {
	// transfer is the resource name of the transfer configuration.
	transfer string
	findings []finding.Finding
	blocked  bool
	// unsettled is why a copy must wait, if it must.
	unsettled postponed
}

func (s *setup) block(found finding.Finding) {
	s.findings, s.blocked = append(s.findings, found), true
}

func (s *setup) warn(found finding.Finding) {
	found.Severity = finding.Warning
	s.findings = append(s.findings, found)
}

func (c *copier) inspect(ctx context.Context) (*setup, error) {
	s := &setup{}
	for _, check := range []func(context.Context, *setup) error{c.checkDatasets, c.checkTransfer, c.guardCopies} {
		if err := check(ctx, s); err != nil {
			return nil, err
		}
	}
	if forecast, known := forecastOf(c.config, c.backup, c.audit); known && forecast.OverBudget {
		s.findings = append(s.findings, overBudget(c.backup, forecast))
		s.blocked = s.blocked || c.backup.BlockOverBudget
	}
	return s, nil
}

func (c *copier) checkDatasets(ctx context.Context, s *setup) error {
	from, to := sourceOf(c.config, c.backup), c.backup.To
	if source, err := from.describe(ctx, c.bigQuery); err != nil {
		return err
	} else if source == nil {
		s.block(c.failure(backuplog.SourceMissing, fmt.Sprintf("dataset %s does not exist, so there is nothing to copy", from),
			fmt.Sprintf("restore it, or fix backups.%s.from", c.backup.Name)))
	}
	id := destinationOf(c.backup)
	found, err := id.describe(ctx, c.bigQuery)
	switch {
	case err != nil:
		return err
	case found == nil:
		s.block(c.failure(backuplog.DestinationMissing, fmt.Sprintf("the destination dataset %s does not exist", id), applyTerraform))
	case !strings.EqualFold(found.Location, to.Location):
		s.block(c.failure(backuplog.DestinationDiffers, fmt.Sprintf("dataset %s is in %s, and the configuration says %s", id, found.Location, to.Location),
			fmt.Sprintf("a dataset cannot move: give backups.%s.to a new dataset, or its old location", c.backup.Name)))
	case found.Billing != to.Billing || found.TimeTravelDays != days(to.TimeTravel):
		s.warn(c.failure(backuplog.DestinationDiffers,
			fmt.Sprintf("dataset %s has %s billing and %dd of time travel, and the configuration says %s and %s", id, found.Billing, found.TimeTravelDays, to.Billing, to.TimeTravel),
			fmt.Sprintf("to keep that, write `billing: %s` and `time_travel: %dd` in backups.%s.to; otherwise %s", found.Billing, found.TimeTravelDays, c.backup.Name, applyTerraform)))
	}
	return nil
}

func (c *copier) checkTransfer(ctx context.Context, s *setup) error {
	parent, title := transferconfig.Parent(c.backup), c.backup.TransferName()
	found, err := transferconfig.Find(ctx, c.transfers, c.backup)
	if err != nil {
		return err
	}
	var names []string
	for _, transfer := range found {
		names = append(names, transfer.GetName())
	}
	if len(names) == 0 {
		s.block(c.failure(backuplog.TransferMissing, fmt.Sprintf("%s has no transfer configuration named %s", parent, title), applyTerraform))
		return nil
	} else if len(names) > 1 {
		s.block(c.failure(backuplog.TransferDiffers, fmt.Sprintf("%d transfer configurations are named %s: %s", len(names), title, strings.Join(names, ", ")),
			"delete or rename those that Terraform does not own"))
		return nil
	}
	transfer := found[0]
	s.transfer = transfer.GetName()

	grave, slight := transferconfig.Differences(c.config.Project, c.backup, transfer)
	differs := c.failure(backuplog.TransferDiffers, fmt.Sprintf("transfer configuration %s %s", title, strings.Join(append(grave, slight...), ", and ")), applyTerraform)
	if len(grave) > 0 {
		s.block(differs)
	} else if len(slight) > 0 {
		s.warn(differs)
	}
	if owner := transfer.GetOwnerInfo().GetEmail(); owner != "" && !strings.HasSuffix(owner, ".gserviceaccount.com") {
		s.warn(c.failure(backuplog.PersonalAccount, fmt.Sprintf("the copy runs as %s, and stops when that person leaves", owner),
			fmt.Sprintf("set backups.%s.service_account and %s", c.backup.Name, applyTerraform)))
	}
	return nil
}
