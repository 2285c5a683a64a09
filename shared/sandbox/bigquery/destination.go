package bigquery

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"strconv"
	"strings"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
	"github.com/freshet-data/freshet/shared/sandbox/googlesql"
)

// BigQuery keeps a query's rows for a day, in an anonymous table of a hidden dataset.
// Here such a table is the job's own result, and is named after the job's sequence number.
const (
	anonymousDataset  = "_anonymous"
	anonymousPrefix   = "anon"
	anonymousLifetime = 24 * hour
)

// destination is the table that a statement wrote to, or the anonymous one with its rows. It is nil if there is neither.
func (r *jobRun) destination(out *outcome) *bq.TableReference {
	if out.statistics.StatementType == string(googlesql.Select) {
		return datasetID{r.ref.ProjectId, anonymousDataset}.table(anonymousPrefix + strconv.FormatInt(r.sequence, 10)).reference()
	}
	return out.target
}

// setDestination copies the configuration, which the job's earlier records share.
func (record *jobRecord) setDestination(table *bq.TableReference) {
	config, query := *record.Job.Configuration, *record.Job.Configuration.Query
	query.DestinationTable, config.Query = table, &query
	record.Job.Configuration = &config
}

func (id tableID) isAnonymous() bool { return id.dataset == anonymousDataset }

// jobOfAnonymous returns the job whose rows an anonymous table has.
func (s *Server) jobOfAnonymous(ctx context.Context, id tableID) (*jobRecord, error) {
	notFound := fault.NotFound.Errorf("Not found: Table %s", id)
	sequence, err := strconv.ParseInt(strings.TrimPrefix(id.name, anonymousPrefix), 10, 64)
	if err != nil {
		return nil, notFound
	}
	var key string
	err = s.db.QueryRowContext(ctx, `SELECT key FROM job_log WHERE project = ? AND sequence = ? AND final`, id.project, sequence).Scan(&key)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, notFound
	} else if err != nil {
		return nil, err
	}
	s.jobs.mu.Lock()
	j, err := s.findJob(ctx, key)
	s.jobs.mu.Unlock()
	if err != nil {
		return nil, err
	}
	record := j.wait(ctx, math.MaxInt64) // A job is logged a moment before it is done.
	table := record.Job.Configuration.Query.DestinationTable
	if table == nil || idOfTable(table) != id || record.Result.Expired || s.nowMillis() >= record.Job.Statistics.EndTime+anonymousLifetime {
		return nil, notFound
	}
	return record, nil
}

func (s *Server) getAnonymous(ctx context.Context, id tableID) (*bq.Table, error) {
	record, err := s.jobOfAnonymous(ctx, id)
	if err != nil {
		return nil, err
	}
	made := record.Job.Statistics.EndTime
	return &bq.Table{
		Kind: "bigquery#table", Id: id.String(), TableReference: id.reference(), Type: typeTable, Location: record.Job.JobReference.Location,
		Schema: record.Result.Schema, NumRows: uint64(record.Result.count()), ForceSendFields: []string{"NumRows"},
		CreationTime: made, LastModifiedTime: uint64(made), ExpirationTime: made + anonymousLifetime,
	}, nil
}

func (s *Server) listAnonymous(ctx context.Context, id tableID, page rowPage) (*tableData, error) {
	record, err := s.jobOfAnonymous(ctx, id)
	if err != nil {
		return nil, err
	}
	rows, err := page.format(record.Result.from(page.start), fieldsOf(record.Result.Schema))
	return newTableData(page, rows, record.Result.count()), err
}
