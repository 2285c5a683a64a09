package merge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// evaluator runs the queries over pending files that come before their batch. Only BigQuery can
// compute an expr, so this is where a computed partition column gets its days, and where a row on
// which an expr fails is rejected.
type evaluator struct {
	source    *config.Source
	book      ledger.Book
	warehouse warehouse.Client
	screener  screener
	rows      batchRows
	// asked gathers the results of the routine queries, which the batch records.
	asked *[]warehouse.Result
}

func (p planner) evaluator(lake schema.Schema) evaluator {
	rows := batchRowsOf(p.source, lake)
	rows.external = slices.Concat(rows.external, screen.DoubtColumns)
	return evaluator{p.source, p.book, p.tables.warehouse, p.screener, rows, new([]warehouse.Result)}
}

func ask[Row any](ctx context.Context, e evaluator, job warehouse.Job) ([]Row, error) {
	rows, result, err := warehouse.RowsAndCost[Row](ctx, e.warehouse, job)
	if err == nil {
		*e.asked = append(*e.asked, result)
	}
	return rows, err
}

// evaluation is what one file has on one day of its computed partition column.
type evaluation struct {
	File       string
	Generation int64
	Day        bigquery.NullDate
	Latest     bigquery.NullTimestamp
	// Keyless counts the rows whose computed key is at fault.
	Keyless int64
}

// evaluateStatement is the data of evaluate.sql. Partition and EventTime are set where those columns are computed.
type evaluateStatement struct {
	Rows                 batchRows
	Partition, EventTime string
	ComputedKey          computedKey
}

func (e evaluator) statement(only *inputRange) evaluateStatement {
	computed := func(name string) string {
		if slices.ContainsFunc(e.rows.Computed, func(c sqltext.Column) bool { return c.Name == name }) {
			return schema.Quote(name)
		}
		return ""
	}
	e.rows.Only = only
	return evaluateStatement{Rows: e.rows, Partition: computed(e.source.PartitionBy), EventTime: computed(e.source.EventTime)}
}

func (e evaluator) job(sql string, files ...ledger.Screened) warehouse.Job {
	return warehouse.Job{Task: "evaluate", Subject: e.source.Name, SQL: sql, Input: e.rows.input(e.book.Copies, files)}
}

// evaluate brings the files, each a different generation, up to date in place.
func (e evaluator) evaluate(ctx context.Context, files []ledger.Screened) error {
	found, err := e.compute(ctx, files)
	if err != nil {
		return err
	}
	e.record(files, found)
	return e.rejectUnfit(ctx, files, slices.ContainsFunc(found, func(each evaluation) bool { return each.Keyless > 0 }))
}

// compute runs the exprs, and rejects the rows on which one fails.
func (e evaluator) compute(ctx context.Context, files []ledger.Screened) ([]evaluation, error) {
	if len(e.rows.Computed) == 0 {
		return nil, nil
	}
	statement := e.statement(nil)
	statement.ComputedKey = computedKeyOf(e.source)
	job := e.job(render("evaluate.sql", statement), files...)
	if len(job.Input.URIs) == 0 {
		return nil, nil
	}
	found, err := ask[evaluation](ctx, e, job)
	fault, isFinal := errors.AsType[*warehouse.JobError](err)
	if !isFinal || cloud.Transient(err) {
		return found, err
	}
	if err := e.screener.replaceLostCopies(ctx, files); err != nil {
		return nil, err
	}
	if _, err := e.warehouse.DryRun(ctx, job); cloud.Transient(err) {
		return nil, err
	} else if err != nil || !blamesRows(fault) && (len(files) == 1 || !fault.TooHeavy()) {
		return nil, finding.Error{Code: warehouse.JobFailed, Cause: "the query that computes its exprs failed: " + cmp.Or(err, error(fault)).Error(),
			Remedy: finding.Remedy{Text: "the files stay pending: fix the cause, then run {next}", Next: finding.NewCommand("sync", e.source.Name)}}
	}
	if half := len(files) / 2; half > 0 {
		first, err := e.compute(ctx, files[:half])
		if err != nil {
			return nil, err
		}
		second, err := e.compute(ctx, files[half:])
		return append(first, second...), err
	}
	files[0], err = e.rejectFailing(ctx, files[0])
	if err != nil {
		return nil, err
	}
	return e.compute(ctx, files)
}

func (e evaluator) record(files []ledger.Screened, found []evaluation) {
	statement, byFile := e.statement(nil), map[string][]evaluation{}
	for _, each := range found {
		id := landing.Object{Name: each.File, Generation: each.Generation}.ID()
		byFile[id] = append(byFile[id], each)
	}
	for i := range files {
		var days schema.Partitions
		var times []time.Time
		for _, each := range byFile[files[i].ID()] {
			if each.Day.Valid {
				days.Starts = append(days.Starts, e.source.PartitionGrain.Start(each.Day.Date))
			}
			if each.Latest.Valid {
				times = append(times, each.Latest.Timestamp.UTC())
			}
			days.Null = days.Null || !each.Day.Valid
		}
		if statement.Partition != "" {
			files[i].Partitions = schema.Partitions{}.Union(days)
		}
		if len(times) > 0 {
			files[i].EventTime = slices.MaxFunc(times, time.Time.Compare)
		}
	}
}
