package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	bq "google.golang.org/api/bigquery/v2"
	dts "google.golang.org/api/bigquerydatatransfer/v1"
)

// The most tables that one run copies.
const (
	maxTablesAcrossRegions = 1000
	maxTablesWithinRegion  = 20_000
)

// copyJob is the work of one run. Google does not document the wording of a run's log, so
// nothing should rely on the wording here.
type copyJob struct {
	warehouse Warehouse
	config    *config
	run       *run
	at        time.Time
}

func (j *copyJob) log(severity, format string, args ...any) {
	j.run.Logs = append(j.run.Logs, &dts.TransferMessage{MessageTime: timestamp(j.at), Severity: severity, MessageText: fmt.Sprintf(format, args...)})
}

// copyDataset copies what it can, and fails if any table could not be copied.
func (j *copyJob) copyDataset(ctx context.Context) error {
	params, err := readParams(j.run.Resource.Params)
	if err != nil {
		return err
	}
	project, _ := j.config.place()
	source, tables, sourceErr := j.warehouse.Dataset(ctx, params.SourceProject, params.SourceDataset)
	destination, present, destinationErr := j.warehouse.Dataset(ctx, project, j.run.Resource.DestinationDatasetId)
	if err := cmp.Or(sourceErr, destinationErr); err != nil {
		return notFound.errorf("%v", err)
	}
	limit := maxTablesAcrossRegions
	if source.Location == destination.Location {
		limit = maxTablesWithinRegion
	}
	if len(tables) > limit {
		return invalidArgument.errorf("Dataset %s has %d tables; one run copies at most %d.", source.Id, len(tables), limit)
	}
	if j.config.Copied == nil {
		j.config.Copied = map[string]uint64{}
	}
	var failures []error
	for _, table := range tables {
		name := table.TableReference.TableId
		exists := slices.ContainsFunc(present, func(t *bq.Table) bool { return t.TableReference.TableId == name })
		switch {
		case table.Type != "TABLE":
			j.log("WARNING", "Table %s has type %s, which a dataset copy leaves out.", name, table.Type)
		case exists && !params.overwrites():
			j.log("INFO", "Table %s exists at the destination and overwriting is off.", name)
		case exists && j.config.Copied[table.Id] == table.LastModifiedTime:
			j.log("INFO", "Table %s has not changed since it was last copied.", name)
		case source.Location != destination.Location && table.Schema != nil && hasPolicyTags(table.Schema.Fields):
			failures = append(failures, fmt.Errorf("table %s was not copied: a table with policy tags cannot be copied across regions", name))
		default:
			to := &bq.TableReference{ProjectId: project, DatasetId: destination.DatasetReference.DatasetId, TableId: name}
			if err := j.warehouse.CopyTable(ctx, table.TableReference, to); err != nil {
				failures = append(failures, fmt.Errorf("table %s was not copied: %w", name, err))
				continue
			}
			j.config.Copied[table.Id] = table.LastModifiedTime
			j.log("INFO", "Table %s was copied.", name)
		}
	}
	return errors.Join(failures...)
}

func hasPolicyTags(fields []*bq.TableFieldSchema) bool {
	return slices.ContainsFunc(fields, func(f *bq.TableFieldSchema) bool {
		return f.PolicyTags != nil && len(f.PolicyTags.Names) > 0 || hasPolicyTags(f.Fields)
	})
}
