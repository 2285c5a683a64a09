// Package transferconfig compares a backup with its transfer configuration, for Backup and for `freshet doctor` alike.
package transferconfig

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	datatransfer "cloud.google.com/go/bigquery/datatransfer/apiv1"
	"cloud.google.com/go/bigquery/datatransfer/apiv1/datatransferpb"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
)

// DatasetCopy is the id of the data source that copies datasets.
const DatasetCopy = "cross_region_copy"

// Parent is the project and location that hold a backup's configuration.
func Parent(backup *config.Backup) string {
	return "projects/" + backup.To.Project + "/locations/" + strings.ToLower(backup.To.Location)
}

// Find returns the dataset copies that have the backup's display name. There should be one.
func Find(ctx context.Context, client *datatransfer.Client, backup *config.Backup) ([]*datatransferpb.TransferConfig, error) {
	var found []*datatransferpb.TransferConfig
	request := &datatransferpb.ListTransferConfigsRequest{Parent: Parent(backup), DataSourceIds: []string{DatasetCopy}}
	for listed, err := range client.ListTransferConfigs(ctx, request).All() {
		if cloud.StatusCode(err) == http.StatusNotFound {
			break
		} else if err != nil {
			return nil, fmt.Errorf("list the transfer configurations in %s: %w", request.Parent, err)
		}
		if listed.GetDisplayName() != backup.TransferName() {
			continue
		}
		// Only this call, and not the listing, tells the owner.
		transfer, err := client.GetTransferConfig(ctx, &datatransferpb.GetTransferConfigRequest{Name: listed.GetName()})
		if err != nil {
			return nil, fmt.Errorf("read transfer configuration %s: %w", backup.TransferName(), err)
		}
		found = append(found, transfer)
	}
	return found, nil
}

// Differences compares a transfer configuration with the backup. With a grave one, a run would do
// something other than what was asked.
func Differences(project string, backup *config.Backup, transfer *datatransferpb.TransferConfig) (grave, slight []string) {
	params := transfer.GetParams().GetFields()
	from := params["source_project_id"].GetStringValue() + "." + params["source_dataset_id"].GetStringValue()
	if want := project + "." + backup.From; from != want {
		grave = append(grave, fmt.Sprintf("copies %s instead of %s", from, want))
	}
	if to := transfer.GetDestinationDatasetId(); to != backup.To.Dataset {
		grave = append(grave, fmt.Sprintf("copies into %s instead of %s", to, backup.To.Dataset))
	}
	flag := params["overwrite_destination_table"]
	if overwrite := flag.GetBoolValue() || strings.EqualFold(flag.GetStringValue(), "true"); overwrite != backup.Overwrite {
		grave = append(grave, fmt.Sprintf("has overwrite %t instead of %t", overwrite, backup.Overwrite))
	}
	if transfer.GetDisabled() {
		grave = append(grave, "is disabled")
	}
	if !transfer.GetScheduleOptions().GetDisableAutoScheduling() && transfer.GetScheduleOptionsV2().GetManualSchedule() == nil {
		slight = append(slight, "has a schedule of its own, whose runs Freshet neither guards nor verifies")
	}
	if owner, want := transfer.GetOwnerInfo().GetEmail(), backup.ServiceAccount; owner != "" && want != "" && !strings.EqualFold(owner, want) {
		slight = append(slight, fmt.Sprintf("runs as %s instead of %s", owner, want))
	}
	return grave, slight
}
