// Package warehouse runs Freshet's BigQuery jobs and manages its tables.
package warehouse

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"
	"github.com/googleapis/gax-go/v2"
	bq "google.golang.org/api/bigquery/v2"
	"google.golang.org/api/googleapi"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
)

// InputTable is the name under which a job's SQL reads its Input. No column can share it.
const InputTable = "_source_batch"

// MinimumBilled is what BigQuery bills at least for each table that a query reads.
const MinimumBilled = 10 << 20

// WhereItsTablesAre is the Location of a job without an ID that BigQuery should place by itself.
const WhereItsTablesAre = "*"

// Job is a complete request, so that anyone who reads it from a log submits the very same job.
type Job struct {
	// ID is empty for a query that may safely run twice.
	ID    string `json:"id,omitempty"`
	SQL   string `json:"sql"`
	Input *Input `json:"input,omitempty"`
	// Lists are ARRAY<STRING> parameters, which keep users' text out of the SQL.
	Lists []List `json:"lists,omitempty"`
	// Task and Subject become labels: what the job does, and for which source, mart or backup.
	Task    string `json:"task"`
	Subject string `json:"subject,omitempty"`
	// Location is set for a job that runs elsewhere than the pipeline's data.
	Location string `json:"location,omitempty"`
}

// Input is a job-scoped external table over screened copies.
type Input struct {
	URIs    []string      `json:"uris"`
	Columns schema.Schema `json:"columns"`
	// Lists are parameters that describe the copies.
	Lists []List `json:"lists,omitempty"`
}

// List is a named parameter.
type List struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
}

// Result is how a job ended.
type Result struct {
	JobID          string    `json:"job_id"`
	Task           string    `json:"task"`
	Error          *JobError `json:"error,omitempty"`
	Inserted       int64     `json:"inserted,omitempty"`
	Updated        int64     `json:"updated,omitempty"`
	Deleted        int64     `json:"deleted,omitempty"`
	BytesProcessed int64     `json:"bytes_processed,omitempty"`
	BytesBilled    int64     `json:"bytes_billed,omitempty"`
	// Ended is by BigQuery's clock. It is not stored.
	Ended time.Time `json:"-"`
}

// Client is BigQuery as Freshet uses it.
type Client struct {
	bigQuery *bigquery.Client
	policies *bq.RowAccessPoliciesService
	config   *config.Config
}

// New wraps the environment's BigQuery client.
func New(env *cloud.Env) Client { return Client{env.BigQuery, env.RowAccessPolicies, env.Config} }

func (c Client) query(job Job) *bigquery.Query {
	q := c.bigQuery.Query(job.SQL)
	q.JobID, q.Location = job.ID, c.location(job)
	q.JobTimeout, q.MaxBytesBilled = c.config.Timeouts.Query.Std(), int64(c.config.MaxBytesBilled)
	q.DisableQueryCache = true
	q.Labels = map[string]string{ManagerLabel: Manager, "freshet_task": job.Task, "freshet_subject": strings.ToLower(job.Subject)}
	lists := job.Lists
	if job.Input != nil {
		lists = slices.Concat(lists, job.Input.Lists)
		q.TableDefinitions = map[string]bigquery.ExternalData{InputTable: &bigquery.ExternalDataConfig{
			SourceFormat: bigquery.JSON, SourceURIs: job.Input.URIs, Schema: job.Input.Columns.Unconstrained().BigQuery(),
		}}
	}
	for _, list := range lists {
		q.Parameters = append(q.Parameters, bigquery.QueryParameter{Name: list.Name, Value: list.Values})
	}
	return q
}

func (c Client) location(job Job) string {
	switch job.Location {
	case "":
		return c.config.Location
	case WhereItsTablesAre:
		return ""
	}
	return job.Location
}

// Run submits the job, or joins it if its id exists, and waits until it is DONE. An error means
// that the job's outcome is still unknown; a job that failed has its error in the result.
func (c Client) Run(ctx context.Context, job Job) (Result, error) {
	running, err := c.query(job).Run(ctx)
	if err != nil && !cloud.Transient(err) {
		running, err = c.void(ctx, job, refusedRequest{err})
	}
	return c.await(ctx, job, running, err)
}

// Withdraw makes sure that the job never runs, unless it has been submitted already. Its result
// then is that of the job, and otherwise a failure.
func (c Client) Withdraw(ctx context.Context, job Job) (Result, error) {
	running, err := c.void(ctx, job, errors.New("it was withdrawn before it ran"))
	return c.await(ctx, job, running, err)
}

// await takes the answer to a submission, and waits for the job that has the id.
func (c Client) await(ctx context.Context, job Job, running *bigquery.Job, err error) (Result, error) {
	if cloud.StatusCode(err) == http.StatusConflict {
		running, err = c.bigQuery.JobFromIDLocation(ctx, job.ID, c.location(job))
	}
	var status *bigquery.JobStatus
	if err == nil {
		status, err = wait(ctx, running)
	}
	switch {
	case cloud.StatusCode(err) == http.StatusNotFound:
		// A job can be missing for a moment after it was submitted. That does not mean that it will not run.
		return Result{}, fmt.Errorf("job %s is not visible yet (%s); the next call will look again", job.ID, err.Error())
	case err != nil && transientText(message(err)) != "":
		// The answer is not wrapped, because its status of 400 would make the error permanent.
		return Result{}, fmt.Errorf("run job %s: %s", job.ID, message(err))
	case err != nil:
		return Result{}, fmt.Errorf("run job %s: %w", job.ID, err)
	}

	result := Result{JobID: running.ID(), Task: job.Task}
	if failure, ok := errors.AsType[*bigquery.Error](status.Err()); ok {
		result.Error = c.failureOf(ctx, job, running.ID(), failure)
	}
	if submitted, err := running.Config(); err == nil {
		if query, ok := submitted.(*bigquery.QueryConfig); ok && query.Labels["freshet_task"] == voidTask {
			result.Error = &JobError{Reason: "refused", Message: strings.TrimPrefix(query.Q, voidSQL)}
		}
	}
	if result.Error == nil {
		result.count(status.Statistics)
	}
	return result, nil
}

func (r *Result) count(statistics *bigquery.JobStatistics) {
	if statistics == nil {
		return
	}
	r.BytesProcessed, r.Ended = statistics.TotalBytesProcessed, statistics.EndTime
	if stats, ok := statistics.Details.(*bigquery.QueryStatistics); ok {
		r.BytesBilled = stats.TotalBytesBilled
		if rows := stats.DMLStats; rows != nil {
			r.Inserted, r.Updated, r.Deleted = rows.InsertedRowCount, rows.UpdatedRowCount, rows.DeletedRowCount
		}
	}
}

const (
	voidTask = "void"
	voidSQL  = "SELECT 1 -- "
)

// void spends the id of a request that BigQuery refused on a job that does nothing. Only then is
// it certain that no stalled instance can still run the real one, and the log can move on.
func (c Client) void(ctx context.Context, job Job, refusal error) (*bigquery.Job, error) {
	if job.ID == "" {
		return nil, refusal
	}
	job.SQL, job.Task = voidSQL+strings.Join(strings.Fields(refusal.Error()), " "), voidTask
	job.Input, job.Lists = nil, nil
	return c.query(job).Run(ctx)
}

type refusedRequest struct{ error }

func (r refusedRequest) Error() string { return "BigQuery refused the request: " + message(r.error) }
func (r refusedRequest) Unwrap() error { return r.error }

func message(err error) string {
	if api, ok := errors.AsType[*googleapi.Error](err); ok && api.Message != "" {
		return api.Message
	}
	return err.Error()
}

func wait(ctx context.Context, job *bigquery.Job) (*bigquery.JobStatus, error) {
	status, started := job.LastStatus(), time.Now()
	for status == nil || !status.Done() {
		// Waiting a tenth of the time so far notices the end soon, with few calls.
		err := gax.Sleep(ctx, min(5*time.Millisecond+time.Since(started)/10, 5*time.Second))
		if err == nil {
			status, err = job.Status(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	return status, nil
}
