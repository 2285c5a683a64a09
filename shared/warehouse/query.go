package warehouse

import (
	"context"
	"errors"
	"slices"

	"cloud.google.com/go/bigquery"
	"google.golang.org/api/iterator"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/schema"
)

// This file runs the statements that need no fixed id.

// DryRun has BigQuery analyse the job without running it, and returns its result's columns.
func (c Client) DryRun(ctx context.Context, job Job) (schema.Schema, error) {
	statistics, err := c.dryRun(ctx, job)
	if err != nil {
		return nil, err
	}
	if stats, ok := statistics.Details.(*bigquery.QueryStatistics); ok {
		return schema.FromBigQuery(stats.Schema), nil
	}
	return nil, nil
}

// Estimate returns the bytes that the job would process.
func (c Client) Estimate(ctx context.Context, job Job) (int64, error) {
	statistics, err := c.dryRun(ctx, job)
	if err != nil {
		return 0, err
	}
	return statistics.TotalBytesProcessed, nil
}

func (c Client) dryRun(ctx context.Context, job Job) (*bigquery.JobStatistics, error) {
	job.ID = ""
	q := c.query(job)
	q.DryRun = true
	analysed, err := q.Run(ctx)
	if err == nil {
		err = analysed.LastStatus().Err()
	}
	if err != nil {
		return nil, explain(err)
	}
	return analysed.LastStatus().Statistics, nil
}

// Read runs a query and returns its rows.
func (c Client) Read(ctx context.Context, job Job) (*bigquery.RowIterator, error) {
	answer, err := c.Ask(ctx, job)
	return answer.Rows, err
}

// Answer is what a statement gave.
type Answer struct {
	Result
	Rows *bigquery.RowIterator
	// IsDML says that the statement has the result's counts in place of rows.
	IsDML bool
}

// Ask runs a statement that needs no fixed id.
func (c Client) Ask(ctx context.Context, job Job) (Answer, error) {
	running, err := c.query(job).Run(ctx)
	if err != nil {
		return Answer{}, explain(err)
	}
	status, err := wait(ctx, running)
	if err != nil {
		return Answer{}, explain(err)
	}
	if failure, ok := errors.AsType[*bigquery.Error](status.Err()); ok {
		return Answer{}, classified(c.failureOf(ctx, job, running.ID(), failure))
	}
	answer := Answer{Result: Result{JobID: running.ID(), Task: job.Task}}
	if status.Statistics != nil {
		answer.count(status.Statistics)
		stats, ok := status.Statistics.Details.(*bigquery.QueryStatistics)
		answer.IsDML = ok && slices.Contains([]string{"INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE_TABLE"}, stats.StatementType)
	}
	answer.Rows, err = running.Read(ctx)
	return answer, err
}

// Rows runs a query and reads each row into a T.
func Rows[T any](ctx context.Context, c Client, job Job) ([]T, error) {
	rows, _, err := RowsAndCost[T](ctx, c, job)
	return rows, err
}

// RowsAndCost is Rows with the job's result.
func RowsAndCost[T any](ctx context.Context, c Client, job Job) ([]T, Result, error) {
	answer, err := c.Ask(ctx, job)
	if err != nil {
		return nil, Result{}, err
	}
	rows, err := collect[T](answer.Rows)
	return rows, answer.Result, err
}

// RowsOf reads the rows of a job that has already run under its id.
func RowsOf[T any](ctx context.Context, c Client, job Job) ([]T, error) {
	done, err := c.bigQuery.JobFromIDLocation(ctx, job.ID, c.location(job))
	if err != nil {
		return nil, err
	}
	found, err := done.Read(ctx)
	if err != nil {
		return nil, err
	}
	return collect[T](found)
}

func collect[T any](found *bigquery.RowIterator) ([]T, error) {
	var rows []T
	for {
		var row T
		err := found.Next(&row)
		if errors.Is(err, iterator.Done) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
}

// explain reduces the failure of a request, which has read no row, to BigQuery's own message.
func explain(err error) error {
	failure := &JobError{Message: message(err)}
	if inJob, ok := errors.AsType[*bigquery.Error](err); ok {
		failure.Reason, failure.Message = inJob.Reason, inJob.Message
	} else if cloud.Transient(err) {
		return err
	}
	return classified(failure)
}

// classified marks a failure as permanent if it is.
func classified(failure *JobError) error {
	if failure.Transient() {
		return failure
	}
	return cloud.Permanentf("%w", failure)
}
