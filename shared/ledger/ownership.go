package ledger

import (
	"fmt"
	"slices"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// The codes of the errors of CheckOwnership.
const (
	TableForeign  finding.Code = "table_foreign"
	TableRenamed  finding.Code = "table_renamed"
	TableMissing  finding.Code = "table_missing"
	TableReplaced finding.Code = "table_replaced"
)

// CheckOwnership returns a finding.Error unless the lake table, which is nil if it does not exist, is
// the one that the ledger describes. Until it is, nothing may be written to it, and no backup may overwrite its copy.
func (s State) CheckOwnership(source *config.Source, table *bigquery.TableMetadata) error {
	id, adopt, rebuild := source.LakeID, finding.NewCommand("adopt", source.Name), finding.NewCommand("rebuild", source.Name)
	switch {
	case s.Created.IsZero() && (table == nil || warehouse.Managed(table) && table.NumRows == 0):
		return nil // The table is yet to be made, or was made a moment ago.
	case s.Created.IsZero():
		return finding.Error{Code: TableForeign, Cause: fmt.Sprintf("table %s exists and Freshet has no record of filling it", id),
			Remedy: finding.Remedy{Text: "take it over with {next}, or set table to another name", Next: adopt}}
	case s.Table != id:
		return finding.Error{Code: TableRenamed, Cause: fmt.Sprintf("the lake table changed from %s to %s", s.Table, id),
			Remedy: finding.Remedy{Text: "fill it with {next}, or take it over with {other}", Next: rebuild, Other: adopt}}
	case table == nil:
		return missing(source, id)
	case !table.CreationTime.Equal(s.Created):
		return finding.Error{Code: TableReplaced, Cause: fmt.Sprintf("table %s was replaced by one that Freshet did not create", id),
			Remedy: finding.Remedy{Text: "take it over with {next}, or replace it with {other}", Next: adopt, Other: rebuild}}
	}
	return nil
}

// LacksCompanions reports whether the state has yet to record one that the source needs.
func (s State) LacksCompanions(source *config.Source) bool {
	return source.KeepHistory && s.History == nil || len(source.Companions()) > 0 && !s.CompanionsFilled
}

// CheckKept returns a finding.Error if a companion that has been filled is gone, which a nil table says.
func (s State) CheckKept(source *config.Source, companion config.Companion, table *bigquery.TableMetadata) error {
	if table == nil && slices.Contains(s.Companions, companion) && !s.LacksCompanions(source) {
		return missing(source, companion.Of(s.Target(source)))
	}
	return nil
}

func missing(source *config.Source, id schema.TableID) error {
	return finding.Error{Code: TableMissing, Cause: fmt.Sprintf("table %s is missing", id), Remedy: finding.Remedy{
		Text: "restore it and run {other}, or fill it again from the landed files with {next}",
		Next: finding.NewCommand("rebuild", source.Name), Other: finding.NewCommand("adopt", source.Name),
	}}
}
