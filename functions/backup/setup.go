package backup

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"cloud.google.com/go/bigquery/datatransfer/apiv1/datatransferpb"

	"github.com/freshet-data/freshet/shared/backuplog"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

const (
	datasetCopy    = "cross_region_copy"
	applyTerraform = "apply the Terraform module with this configuration"
)

// setup is what a call finds before it copies.
type setup struct {
	// transfer is the resource name of the transfer configuration.
	transfer string
	findings []backuplog.Finding
	blocked  bool
}

func (s *setup) block(finding backuplog.Finding) {
	s.findings, s.blocked = append(s.findings, finding), true
}

func (s *setup) warn(finding backuplog.Finding) {
	finding.Severity = backuplog.Warning
	s.findings = append(s.findings, finding)
}

func (c *copier) inspect(ctx context.Context) (*setup, error) {
	s := &setup{}
	for _, check := range []func(context.Context, *setup) error{c.checkDatasets, c.checkTransfer, c.checkOwnership} {
		if err := check(ctx, s); err != nil {
			return nil, err
		}
	}
	if forecast, known := forecastOf(c.env.Config, c.backup, c.audit); known && forecast.OverBudget {
		s.findings = append(s.findings, overBudget(c.backup, forecast))
		s.blocked = s.blocked || c.backup.BlockOverBudget
	}
	return s, nil
}

func (c *copier) checkDatasets(ctx context.Context, s *setup) error {
	from, to := sourceOf(c.env.Config, c.backup), c.backup.To
	if source, err := from.describe(ctx, c.env); err != nil {
		return err
	} else if source == nil {
		s.block(c.failure(backuplog.SourceMissing, fmt.Sprintf("dataset %s does not exist, so there is nothing to copy", from),
			fmt.Sprintf("restore it, or fix backups.%s.from", c.backup.Name)))
	}
	id := destinationOf(c.backup)
	found, err := id.describe(ctx, c.env)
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
	to, title := c.backup.To, c.backup.TransferName()
	parent := "projects/" + to.Project + "/locations/" + strings.ToLower(to.Location)
	var names []string
	for listed, err := range c.env.Transfer.ListTransferConfigs(ctx, &datatransferpb.ListTransferConfigsRequest{Parent: parent, DataSourceIds: []string{datasetCopy}}).All() {
		if cloud.StatusCode(err) == http.StatusNotFound {
			break
		} else if err != nil {
			return fmt.Errorf("list the transfer configurations in %s: %w", parent, err)
		}
		if listed.GetDisplayName() == title {
			names = append(names, listed.GetName())
		}
	}
	if len(names) == 0 {
		s.block(c.failure(backuplog.TransferMissing, fmt.Sprintf("%s has no transfer configuration named %s", parent, title), applyTerraform))
		return nil
	} else if len(names) > 1 {
		s.block(c.failure(backuplog.TransferDiffers, fmt.Sprintf("%d transfer configurations are named %s: %s", len(names), title, strings.Join(names, ", ")),
			"delete or rename those that Terraform does not own"))
		return nil
	}
	// Only this call, and not the listing, tells the owner.
	transfer, err := c.env.Transfer.GetTransferConfig(ctx, &datatransferpb.GetTransferConfigRequest{Name: names[0]})
	if err != nil {
		return fmt.Errorf("read transfer configuration %s: %w", title, err)
	}
	s.transfer = names[0]

	grave, slight := c.differences(transfer)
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

// differences compares a transfer configuration with the backup. With a grave one, a run would do
// something other than what was asked.
func (c *copier) differences(transfer *datatransferpb.TransferConfig) (grave, slight []string) {
	params := transfer.GetParams().GetFields()
	from := datasetID{params["source_project_id"].GetStringValue(), params["source_dataset_id"].GetStringValue()}
	if want := sourceOf(c.env.Config, c.backup); from != want {
		grave = append(grave, fmt.Sprintf("copies %s instead of %s", from, want))
	}
	if to := transfer.GetDestinationDatasetId(); to != c.backup.To.Dataset {
		grave = append(grave, fmt.Sprintf("copies into %s instead of %s", to, c.backup.To.Dataset))
	}
	flag := params["overwrite_destination_table"]
	if overwrite := flag.GetBoolValue() || strings.EqualFold(flag.GetStringValue(), "true"); overwrite != c.backup.Overwrite {
		grave = append(grave, fmt.Sprintf("has overwrite %t instead of %t", overwrite, c.backup.Overwrite))
	}
	if transfer.GetDisabled() {
		grave = append(grave, "is disabled")
	}
	if !transfer.GetScheduleOptions().GetDisableAutoScheduling() && transfer.GetScheduleOptionsV2().GetManualSchedule() == nil {
		slight = append(slight, "has a schedule of its own, whose runs Freshet neither guards nor verifies")
	}
	if owner, want := transfer.GetOwnerInfo().GetEmail(), c.backup.ServiceAccount; owner != "" && want != "" && !strings.EqualFold(owner, want) {
		slight = append(slight, fmt.Sprintf("runs as %s instead of %s", owner, want))
	}
	return grave, slight
}

// checkCustody keeps the copy of a lake table that is missing, replaced or emptied: it may be all that is left.
func (c *copier) checkOwnership(ctx context.Context, s *setup) error {
	if !c.backup.Overwrite {
		return nil
	}
	tables := warehouse.New(c.env)
	for _, source := range c.env.Config.SourceList() {
		if (datasetID{source.LakeID.Project, source.LakeID.Dataset}) != sourceOf(c.env.Config, c.backup) {
			continue
		}
		log := ledger.Open(c.env, source.Name).Log
		head, err := log.Head(ctx)
		if err != nil {
			return err
		}
		table, err := tables.Table(ctx, source.LakeID)
		if err != nil {
			return err
		}
		doubt := ledger.StateOf(head).CheckOwnership(source, table)
		emptied := doubt == nil && table != nil && table.NumRows == 0 && source.Mode != config.Mirror
		if doubt == nil && !emptied {
			continue
		}
		copyID := destinationOf(c.backup).table(source.LakeID.Table)
		if kept, err := tables.Table(ctx, copyID); err != nil {
			return err
		} else if kept == nil || emptied && kept.NumRows == 0 {
			continue
		} else if emptied {
			doubt = fmt.Errorf("table %s has become empty; restore it and run `freshet adopt %s`, or drop the copy if that is meant", source.LakeID, source.Name)
		}
		// A rebuild's swap replaces the table a moment before the log says so.
		if again, err := log.Head(ctx); err != nil {
			return err
		} else if again.Number != head.Number || head.Open != nil && head.Open.Kind == ledger.SwapBatch {
			return postponed(fmt.Sprintf("%s is being replaced; the next call looks again", source.LakeID))
		}
		cause, remedy, _ := strings.Cut(doubt.Error(), "; ")
		finding := c.failure(backuplog.SourceInDoubt, fmt.Sprintf("%s, so copying has stopped to keep %s as it is", cause, nameCopy(c.env.Config, copyID)), remedy)
		finding.Subject = source.LakeID.String()
		if table == nil && strings.EqualFold(c.backup.To.Location, c.env.Config.Location) {
			finding.Statement = restoreStatement(source.LakeID, copyID)
		}
		s.block(finding)
	}
	return nil
}

func restoreStatement(table, kept schema.TableID) string {
	return "CREATE TABLE " + table.SQL() + " COPY " + kept.SQL()
}
