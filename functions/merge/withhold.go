package merge

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file applies store: false, keep_payloads and ignore_fields to the error records that were written before them.

// withholdStatement is the data of withhold.sql.
type withholdStatement struct {
	Table   string
	Before  time.Time
	Uploads *sqltext.PartitionFilter
	// Fields matches the names of the ignored fields. It is empty where no payload is kept.
	Fields string
}

func withholdJob(source *config.Source, before time.Time, uploads *sqltext.PartitionFilter) warehouse.Job {
	statement := withholdStatement{Table: source.ErrorsID().SQL(), Before: before, Uploads: uploads}
	if source.KeepsPayloads() {
		var names []string
		for _, pattern := range source.IgnoreFields {
			path := strings.Split(strings.TrimRight(pattern, ".*"), ".")
			names = append(names, strings.ReplaceAll(regexp.QuoteMeta(path[len(path)-1]), "_", "[-_ ]"))
		}
		statement.Fields = "(?i)" + strings.Join(names, "|")
	}
	return warehouse.Job{Task: ledger.ErrorsTask, SQL: render("withhold.sql", statement)}
}

// withholdFromErrors returns the batch that clears earlier records, if the source has begun to keep more out of them.
func (p planner) withholdFromErrors(ctx context.Context, head ledger.Head) (*ledger.Batch, error) {
	batch := newBatch(head, ledger.SchemaBatch, p.writer.now())
	withheld, earlier := p.source.Withheld(), batch.Before.Withheld
	if !withheld.Exceeds(earlier) {
		return nil, nil
	}
	// The union keeps two configurations from undoing each other during a deployment.
	withheld.Fields = slices.Compact(slices.Sorted(slices.Values(slices.Concat(withheld.Fields, earlier.Fields))))
	batch.After.Withheld = withheld
	table, err := p.tables.warehouse.Table(ctx, p.source.ErrorsID())
	if table != nil && table.NumRows > 0 {
		batch.Jobs, batch.After.WithheldSince = []warehouse.Job{withholdJob(p.source, batch.Time, nil)}, batch.Time
	}
	return batch, err
}

// withholdJobs clear those of the earlier records that the batch resolves.
func (c *composer) withholdJobs() []warehouse.Job {
	since := c.batch.Before.WithheldSince
	earlier := slices.DeleteFunc(slices.Clone(c.uploads), func(uploaded time.Time) bool { return uploaded.After(since) })
	if len(c.reviewed) == 0 || len(earlier) == 0 || len(c.source.IgnoreFields) == 0 {
		return nil
	}
	return []warehouse.Job{withholdJob(c.source, since, uploadFilter(earlier))}
}
