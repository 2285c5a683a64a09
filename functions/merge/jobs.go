package merge

import (
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file turns what the composer has gathered into a batch's jobs.

// rowJobs returns one job, or several when the rows span more partitions than one may touch.
func (c *composer) rowJobs(table schema.TableID, columns schema.Schema) []warehouse.Job {
	if len(c.loaded)+len(c.replaced) == 0 && !c.replacesAll {
		return nil
	}
	statement := newRowsStatement(c.source, table, columns)
	statement.Overlaps, statement.Replaces, statement.Rewrites = len(c.kept) > 0, len(c.replaced) > 0, c.rewrites
	job := warehouse.Job{Task: string(ledger.MergeBatch), Input: statement.Rows.input(c.copies, c.loaded)}
	file := c.rules.WriteSQL
	if len(c.loaded) == 0 {
		file, job.Input = c.rules.RemoveSQL, nil
	} else if c.source.DeleteWhen != "" {
		file = "upsert_deletes.sql"
	}
	if c.replacesAll {
		job.SQL = render(file, statement)
		return []warehouse.Job{job}
	}
	if statement.Replaces {
		job.Lists = []warehouse.List{{Name: "replaced", Values: c.replaced}, {Name: "kept", Values: c.kept}}
	}

	stays, touched := staysInPartition(c.source, c.batch.Before), c.partitions
	if c.found != nil {
		touched = touched.Union(*c.found)
		statement.Touched, statement.LookedUp = filterOf(c.source, touched), true
	}
	// After a rewrite, a history may put a key's newest version back in any partition that is read.
	if moves := !stays && c.found == nil; touched.Len() > 0 && (!moves || !c.rewrites) {
		c.batch.Extent = &ledger.Extent{Partitions: touched, Moves: moves}
	}

	var jobs []warehouse.Job
	pieces := c.partitions.Split(maxJobPartitions)
	for _, piece := range pieces {
		if stays {
			statement.Touched = filterOf(c.source, piece)
		}
		if len(pieces) > 1 {
			statement.Slice = filterOf(c.source, piece)
		}
		// The lake table goes first. If a later job fails, the files stay pending and all is repeated.
		job.SQL = render(file, statement)
		jobs = append(append(jobs, job), companionJobs(c.source, statement, job.Input, c.loaded)...)
	}
	return jobs
}

// errorJobs writes the batch's error records, and then resolves those that no longer apply.
// One MERGE that did both would read the whole table.
func (c *composer) errorJobs() []warehouse.Job {
	statement := errorsStatement{Table: c.source.ErrorsID().SQL(), Uploads: uploadFilter(c.uploads), Now: c.batch.Time, HasRecords: len(c.rejects) > 0}
	statement.Withholds = !c.source.Withheld().IsZero()
	var jobs []warehouse.Job
	var input *warehouse.Input
	add := func(file string, list warehouse.List) {
		jobs = append(jobs, warehouse.Job{Task: ledger.ErrorsTask, SQL: render(file, statement), Input: input, Lists: []warehouse.List{list}})
	}
	if statement.HasRecords {
		input = &warehouse.Input{URIs: c.rejects, Columns: undescribed(screen.ErrorColumns)}
		add("errors.sql", warehouse.List{Name: "superseded", Values: c.superseded})
	}
	if len(c.reviewed) > 0 {
		add("resolve.sql", warehouse.List{Name: "reviewed", Values: c.reviewed})
	}
	return append(jobs, c.withholdJobs()...)
}
