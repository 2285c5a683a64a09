package trial

import (
	"context"
	"fmt"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/warehouse"
)

const (
	sales = "columns: [{name: id, type: INT64}, {name: day, type: DATE}, {name: note, type: STRING}], partition_by: day"
	keyed = sales + ", key: [id]"
	// anyTable is what a failure of the basic statements puts in doubt.
	anyTable = "any lake table"
)

// sold is a file of some day in January 2026. Each sale is "id day note", and - is a NULL day.
func sold(day int, name string, sales ...string) file {
	f := file{name: fmt.Sprintf("dt=2026-01-%02d/%s", day, name)}
	for _, sale := range sales {
		cell := strings.Fields(sale)
		f.lines = append(f.lines, strings.Replace(fmt.Sprintf(`{"id":%q,"day":"2026-01-0%s","note":%q}`, cell[0], cell[1], cell[2]), `"2026-01-0-"`, "null", 1))
	}
	return f
}

// Checks lists the assumptions on which rows depend.
func Checks() []Check {
	return []Check{
		{
			"file-name", "each row of a batch has its own file and line", anyTable, keyed, []step{
				land(sold(1, "a", "1 1 old", "2 1 a", "x 1 bad"), sold(2, "b", "3 2 b", "1 1 new")),
				expect("id note _source_file _source_line", "1 new dt=2026-01-02/b 2", "2 a dt=2026-01-01/a 2", "3 b dt=2026-01-02/b 1"),
				expectIn("_error_records", "file line", "dt=2026-01-01/a 3"),
			},
		},
		{
			"merge-input", "a MERGE gives each key one row, and reports its counts", anyTable, keyed, []step{
				land(sold(1, "a", "1 1 old", "2 - old", "3 1 kept")),
				land(sold(2, "b", "1 2 moved", "2 2 moved", "4 - new")),
				expect("id day note", "1 2026-01-02 moved", "2 2026-01-02 moved", "3 2026-01-01 kept", "4 NULL new"),
				expectJoined(counts{Inserted: 1, Updated: 2}),
			},
		},
		{
			"table-metadata", "a table's size and modification time follow each write at once", "backups, or a source whose key is one integer", keyed, []step{
				land(sold(1, "a", "1 1 a")),
				expectMetadataAfter(land(sold(2, "b", "2 2 b")), 2),
			},
		},
		{
			"values", "values at the ends of their types arrive unchanged", "columns of that type", extremes.settings(), extremes.arrive(),
		},
		{
			"deletes", "a delete outranks an older row, and the history follows", "delete_when or history",
			keyed + `, order_by: [day], delete_when: "note = 'gone'", history: true`, []step{
				land(sold(1, "a", "1 2 a", "2 2 b", "1 3 gone")),
				land(sold(2, "late", "1 1 late")),
				expect("id note", "2 b"),
				expectIn(string(config.HistoryTable), "id note _valid_to", "1 late 2026-01-02", "1 a 2026-01-03", "2 b NULL"),
			},
		},
		{
			"snapshot-transaction", "a transaction replaces a snapshot from a job-scoped table", "mode: latest", sales + ", mode: latest, allow: [no_marker]", []step{
				land(sold(1, "all", "1 1 a", "2 1 b")),
				land(sold(2, "all", "2 2 c", "3 - d")),
				expect("id note", "2 c", "3 d"),
			},
		},
		{
			"rebuild-swap", "a rebuilt table takes the old one's place, and merging goes on", "rebuild", keyed + ", cluster_by: [id], description: Made up", []step{
				land(sold(1, "a", "1 1 old", "2 1 kept")),
				rebuild,
				land(sold(2, "b", "1 2 new")),
				expect("id note", "1 new", "2 kept"),
			},
		},
		{
			"partition-filter", "a filter for every partition satisfies require_partition_filter", "require_partition_filter", keyed, []step{
				land(sold(1, "a", "1 1 old", "2 - old", "3 - erased")),
				requireFilter,
				land(sold(2, "b", "1 2 new", "2 2 new")),
				erase("id", "3"),
				expect("id note", "1 new", "2 new"),
			},
		},
		{
			"erase-hash", "SQL hashes a value of each type as Go does", "erase", hashable.settings(), hashable.areFound(),
		},
		{
			"erase-delete", "a DELETE takes its hashes from a job-scoped table", "erase", keyed, []step{
				land(sold(1, "a", "1 1 Ann@example.com", "2 - ann@example.com", "3 1 bob@example.com")),
				erase("note", "ann@example.com"),
				expect("id", "3"),
			},
		},
	}
}

type counts struct{ Inserted, Updated, Deleted int64 }

// expectJoined asks for the last MERGE by its id, as an instance does that takes a batch over.
func expectJoined(want counts) step {
	return func(ctx context.Context, p *pipeline) error {
		last, err := p.Book.Log.LastOutcome(ctx)
		if err != nil {
			return err
		}
		joined, err := p.client.Run(ctx, warehouse.Job{ID: last.Totals().JobID, SQL: "SELECT 1", Task: "doctor"})
		if err != nil {
			return err
		}
		return same("the counts of the job", counts{joined.Inserted, joined.Updated, joined.Deleted}, want)
	}
}

func (p *pipeline) table(ctx context.Context) (*bigquery.TableMetadata, error) {
	table, err := p.client.Table(ctx, p.Source.LakeID)
	if err == nil && table == nil {
		err = mismatch{"the lake table", "none", p.Source.LakeID.String()}
	}
	return table, err
}

func expectMetadataAfter(write step, rows uint64) step {
	return func(ctx context.Context, p *pipeline) error {
		before, err := p.table(ctx)
		if err != nil {
			return err
		}
		if err := write(ctx, p); err != nil {
			return err
		}
		after, err := p.table(ctx)
		if err != nil {
			return err
		}
		if !after.LastModifiedTime.After(before.LastModifiedTime) {
			return mismatch{"lastModifiedTime", after.LastModifiedTime.UTC().Format(time.RFC3339Nano), "a later one than before the write"}
		}
		return same("numRows", after.NumRows, rows)
	}
}

// layout is what Freshet needs of a table that a swap has made.
type layout struct {
	HasLabel, IsNew                       bool
	Partitioning, Clustering, Description string
}

func rebuild(ctx context.Context, p *pipeline) error {
	before, err := p.table(ctx)
	if err != nil {
		return err
	}
	if err := persist(ctx, func() error { return p.Rebuild(ctx, false) }); err != nil {
		return err
	}
	after, err := p.table(ctx)
	if err != nil {
		return err
	}
	return same("the rebuilt table", layout{
		warehouse.Managed(after), after.CreationTime.After(before.CreationTime),
		warehouse.PartitioningOf(after), strings.Join(warehouse.ClusterColumns(after), ", "), after.Description,
	}, layout{true, true, "day by day", "id", p.Source.Description})
}

func requireFilter(ctx context.Context, p *pipeline) error {
	return persist(ctx, func() error {
		_, err := p.client.Update(ctx, p.Source.LakeID, bigquery.TableMetadataToUpdate{RequirePartitionFilter: true}, "")
		return err
	})
}

func erase(column, value string) step {
	return func(ctx context.Context, p *pipeline) error {
		return persist(ctx, func() error {
			surveyed, err := p.SurveyErasure(ctx, column, []string{value})
			if err != nil {
				return err
			}
			return p.Erase(ctx, surveyed)
		})
	}
}
