package warehouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"
	"google.golang.org/api/iterator"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
)

// The label that marks the tables and jobs that are Freshet's.
const (
	ManagerLabel = "managed_by"
	Manager      = "freshet"
)

// Managed reports whether Freshet created or adopted the table.
func Managed(table *bigquery.TableMetadata) bool { return table.Labels[ManagerLabel] == Manager }

// Label gives a table that is to be created Freshet's label.
func Label(table *bigquery.TableMetadata) {
	labels := map[string]string{ManagerLabel: Manager}
	maps.Copy(labels, table.Labels)
	table.Labels = labels
}

// Claim adds Freshet's label to an update.
func Claim(update *bigquery.TableMetadataToUpdate) { update.SetLabel(ManagerLabel, Manager) }

func (c Client) handle(id schema.TableID) *bigquery.Table {
	return c.bigQuery.DatasetInProject(id.Project, id.Dataset).Table(id.Table)
}

// Table returns a table's metadata, or nil when there is no such table.
func (c Client) Table(ctx context.Context, id schema.TableID) (*bigquery.TableMetadata, error) {
	table, err := c.handle(id).Metadata(ctx)
	if cloud.StatusCode(err) == http.StatusNotFound {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("look up table %s: %w", id, err)
	}
	return table, nil
}

// Create makes the table, and its dataset if need be. It returns the table as it then stands,
// which may be one that another instance made first.
func (c Client) Create(ctx context.Context, id schema.TableID, table bigquery.TableMetadata) (*bigquery.TableMetadata, error) {
	Label(&table)
	err := c.handle(id).Create(ctx, &table)
	if cloud.StatusCode(err) == http.StatusNotFound {
		err = c.EnsureDataset(ctx, id)
		if err == nil {
			err = c.handle(id).Create(ctx, &table)
		}
	}
	if cloud.StatusCode(err) == http.StatusForbidden && !cloud.Transient(err) && len(PolicyTags(&table)) > 0 {
		return nil, fmt.Errorf("create table %s with the policy tags of %s: %w; name the tags in the Terraform module's policy_tags, and apply it",
			id, strings.Join(TaggedColumns(&table), ", "), err)
	} else if err != nil && cloud.StatusCode(err) != http.StatusConflict {
		return nil, fmt.Errorf("create table %s: %w", id, err)
	}
	created, err := c.Table(ctx, id)
	if err == nil && created == nil {
		err = fmt.Errorf("table %s vanished as it was created; the next call will try again", id)
	}
	return created, err
}

// EnsureDataset creates the table's dataset unless it exists.
func (c Client) EnsureDataset(ctx context.Context, id schema.TableID) error {
	dataset := c.bigQuery.DatasetInProject(id.Project, id.Dataset)
	_, err := dataset.Metadata(ctx)
	if cloud.StatusCode(err) == http.StatusNotFound {
		err = dataset.Create(ctx, &bigquery.DatasetMetadata{Location: c.config.Location, Labels: map[string]string{ManagerLabel: Manager}})
	}
	if err != nil && cloud.StatusCode(err) != http.StatusConflict {
		return fmt.Errorf("create dataset %s: %w; apply the Terraform module, which owns the datasets", id.Dataset, err)
	}
	return nil
}

// Update changes a table if it still has the ETag. Losing that race is a transient error.
func (c Client) Update(ctx context.Context, id schema.TableID, update bigquery.TableMetadataToUpdate, etag string) (*bigquery.TableMetadata, error) {
	table, err := c.handle(id).Update(ctx, update, etag)
	if err != nil {
		return nil, fmt.Errorf("update table %s: %w", id, err)
	}
	return table, nil
}

// Tables lists those of a dataset, which may not exist.
func (c Client) Tables(ctx context.Context, project, dataset string) (ids []schema.TableID, err error) {
	for listed := c.bigQuery.DatasetInProject(project, dataset).Tables(ctx); ; {
		table, err := listed.Next()
		if errors.Is(err, iterator.Done) || cloud.StatusCode(err) == http.StatusNotFound {
			return ids, nil
		} else if err != nil {
			return nil, fmt.Errorf("list the tables of %s: %w", dataset, err)
		}
		ids = append(ids, schema.TableID{Project: project, Dataset: dataset, Table: table.TableID})
	}
}

// Browse reads a table's rows without a job. That is free, and leaves no table of results.
func (c Client) Browse(ctx context.Context, id schema.TableID) *bigquery.RowIterator {
	return c.handle(id).Read(ctx)
}

// TimeTravel is how long a table's dataset keeps deleted rows, before the fail-safe period.
func (c Client) TimeTravel(ctx context.Context, id schema.TableID) (time.Duration, error) {
	dataset, err := c.bigQuery.DatasetInProject(id.Project, id.Dataset).Metadata(ctx)
	if cloud.StatusCode(err) == http.StatusNotFound {
		return 0, nil
	} else if err != nil {
		return 0, fmt.Errorf("look up dataset %s: %w", id.Dataset, err)
	}
	return cmp.Or(dataset.MaxTimeTravel, config.LongestTimeTravel), nil
}

// Drop deletes a table if it exists.
func (c Client) Drop(ctx context.Context, id schema.TableID) error {
	if err := c.handle(id).Delete(ctx); err != nil && cloud.StatusCode(err) != http.StatusNotFound {
		return fmt.Errorf("delete table %s: %w", id, err)
	}
	return nil
}

// Partitioning formats a partition column for Google's client. It is nil without a column.
func Partitioning(column string, grain config.Grain) *bigquery.TimePartitioning {
	if column == "" {
		return nil
	}
	return &bigquery.TimePartitioning{Field: column, Type: bigquery.TimePartitioningType(strings.ToUpper(string(grain)))}
}

// PartitioningOf describes how a table is partitioned, such as "date by day". It is empty for none.
func PartitioningOf(table *bigquery.TableMetadata) string {
	switch byTime := table.TimePartitioning; {
	case table.RangePartitioning != nil:
		return table.RangePartitioning.Field + " by range"
	case byTime == nil:
		return ""
	case byTime.Field == "":
		return "ingestion time"
	default:
		return strings.ToLower(byTime.Field + " by " + string(byTime.Type))
	}
}

// RequiresFilter reports whether BigQuery refuses a query that has no filter on the partitions of the table, which may be nil.
func RequiresFilter(table *bigquery.TableMetadata) bool {
	return table != nil && (table.RequirePartitionFilter || table.TimePartitioning != nil && table.TimePartitioning.RequirePartitionFilter)
}

// AllowUnfiltered is the statement that ends that.
func AllowUnfiltered(id schema.TableID) string {
	return "ALTER TABLE " + id.SQL() + " SET OPTIONS (require_partition_filter = FALSE)"
}

// Clustering formats cluster columns for Google's client. It is nil without any.
func Clustering(columns []string) *bigquery.Clustering {
	if len(columns) == 0 {
		return nil
	}
	return &bigquery.Clustering{Fields: columns}
}

// ClusterColumns lists a table's cluster columns.
func ClusterColumns(table *bigquery.TableMetadata) []string {
	if table.Clustering == nil {
		return nil
	}
	return table.Clustering.Fields
}
