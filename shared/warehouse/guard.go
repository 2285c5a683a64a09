package warehouse

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/schema"
)

// HasRowPolicies is the code of the error of CheckReplaceable.
const HasRowPolicies finding.Code = "row_access_policies"

// CheckReplaceable refuses a table that has row access policies. BigQuery drops them with the
// table, which would show every row to all its readers. The remedy goes into that error.
func (c Client) CheckReplaceable(ctx context.Context, id schema.TableID, remedy finding.Remedy) error {
	found, err := c.policies.List(id.Project, id.Dataset, id.Table).PageSize(1).Context(ctx).Do()
	switch {
	case cloud.StatusCode(err) == http.StatusNotFound:
		return nil
	case cloud.Transient(err):
		return fmt.Errorf("list the row access policies of %s: %w", id, err)
	case err != nil:
		return cloud.Permanentf("%s is not replaced, because its row access policies cannot be listed (%s); "+
			"apply the Terraform module, which grants bigquery.rowAccessPolicies.list", id, message(err))
	case len(found.RowAccessPolicies) > 0:
		return finding.Error{Code: HasRowPolicies, Remedy: remedy, Cause: fmt.Sprintf("%s has row access policies, which replacing the table would drop", id)}
	}
	return nil
}

// TaggedColumns names the columns that have a policy tag, on themselves or on a member.
func TaggedColumns(table *bigquery.TableMetadata) []string {
	var names []string
	for _, field := range table.Schema {
		if len(tagsIn(bigquery.Schema{field})) > 0 {
			names = append(names, field.Name)
		}
	}
	return names
}

// PolicyTags lists the resource names of those tags, in order.
func PolicyTags(table *bigquery.TableMetadata) []string {
	return slices.Compact(slices.Sorted(slices.Values(tagsIn(table.Schema))))
}

func tagsIn(fields bigquery.Schema) (tags []string) {
	for _, field := range fields {
		if field.PolicyTags != nil {
			tags = append(tags, field.PolicyTags.Names...)
		}
		tags = append(tags, tagsIn(field.Schema)...)
	}
	return tags
}

// StartedLabel holds the time, in Unix milliseconds, at which Freshet created a table that gathers
// history with no row in it. A table that is restored from a copy has the old time, or none.
const StartedLabel = "freshet_started"

// Started returns the time in a table's StartedLabel, or zero.
func Started(table *bigquery.TableMetadata) time.Time {
	millis, err := strconv.ParseInt(table.Labels[StartedLabel], 10, 64)
	if err != nil {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}

// StartedAt is the value of StartedLabel for a time.
func StartedAt(now time.Time) string { return strconv.FormatInt(now.UnixMilli(), 10) }
