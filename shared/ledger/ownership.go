package ledger

import (
	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// CheckOwnership checks that the lake table, which is nil if it does not exist, is the one that the ledger
// describes. While it is not, nothing may be written to it, and no backup may overwrite its copy.
func (s State) CheckOwnership(source *config.Source, table *bigquery.TableMetadata) error {
	const (
		adopt   = "`freshet adopt %[2]s`"
		rebuild = "`freshet rebuild %[2]s`"
	)
	stop := func(format string) error { return cloud.Permanentf(format, source.LakeID, source.Name) }
	switch {
	case s.Created.IsZero() && (table == nil || warehouse.Managed(table) && table.NumRows == 0):
		return nil // The table is yet to be made, or was made a moment ago.
	case s.Created.IsZero():
		return stop("table %[1]s exists and Freshet has no record of filling it; take it over with " + adopt + ", or set table to another name")
	case s.Table != source.LakeID:
		return stop("the lake table changed from " + s.Table.String() + " to %[1]s; fill it with " + rebuild + ", or take it over with " + adopt)
	case table == nil:
		return stop("table %[1]s is missing; restore it and run " + adopt + ", or fill it again from the landed files with " + rebuild)
	case !table.CreationTime.Equal(s.Created):
		return stop("table %[1]s was replaced by one that Freshet did not create; take it over with " + adopt + ", or replace it with " + rebuild)
	}
	return nil
}
