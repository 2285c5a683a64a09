package bigquery

import (
	"cmp"
	"context"
	"crypto/rand"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
)

const (
	stateRunning = "RUNNING"
	stateDone    = "DONE"

	defaultWaitMillis  = 10_000
	maxQueryCharacters = 1024 << 10
	maxQueryParameters = 10_000

	// answerWithin is how long jobs.get may take. Most jobs here end sooner, so a client that polls asks only once.
	answerWithin = 100 * time.Millisecond
)

var jobID = regexp.MustCompile(`^[\w-]+$`)

func (s *Server) insertJob(r *http.Request) (*bq.Job, error) {
	request, err := readBody[bq.Job](r)
	if err != nil {
		return nil, err
	}
	_, accepted, err := s.submit(r.Context(), r.PathValue("projectId"), request)
	return accepted, err
}

func checkJob(ref *bq.JobReference, config *bq.JobConfiguration) error {
	switch {
	case !jobID.MatchString(ref.JobId) || len(ref.JobId) > maxNameBytes:
		return fault.Invalid.Errorf("Invalid job ID %q. Job IDs must be alphanumeric (plus underscores and dashes) and must be at most %d characters long.", ref.JobId, maxNameBytes)
	case config == nil:
		return fault.Invalid.Errorf("Required parameter is missing: configuration")
	case config.Query == nil:
		return fault.Unsupported("load, copy and extract jobs")
	case config.Query.UseLegacySql == nil || *config.Query.UseLegacySql:
		return fault.Unsupported("legacy SQL; set useLegacySql to false")
	case config.Query.DestinationTable != nil:
		return fault.Unsupported("a query with a destination table; use CREATE TABLE ... AS SELECT")
	case config.Query.CreateSession || len(config.Query.ConnectionProperties) > 0:
		return fault.Unsupported("sessions and connection properties")
	case utf8.RuneCountInString(config.Query.Query) > maxQueryCharacters:
		return fault.Invalid.Errorf("The query is too large. The maximum standard SQL query length is 1024.00K characters, including comments and white space characters.")
	case len(config.Query.QueryParameters) > maxQueryParameters:
		return fault.Invalid.Errorf("Too many query parameters: at most %d are allowed", maxQueryParameters)
	}
	return checkLabels(config.Labels)
}

// submit starts a job, and returns it with its state when accepted. A dry run is done at once.
func (s *Server) submit(ctx context.Context, project string, request *bq.Job) (*job, *bq.Job, error) {
	ref := cmp.Or(request.JobReference, &bq.JobReference{})
	ref.ProjectId, ref.JobId = project, cmp.Or(ref.JobId, "job_"+rand.Text())
	if err := checkJob(ref, request.Configuration); err != nil {
		return nil, nil, err
	}
	request.Configuration.JobType = "QUERY"
	run := &jobRun{server: s, ref: ref, config: request.Configuration, created: s.nowMillis(), accepted: time.Now(), sequence: s.jobs.nextSequence()}
	ref.Location = canonicalLocation(ref.Location)
	if ref.Location == "" {
		ref.Location = run.inferLocation()
	}
	if run.config.DryRun {
		estimate, err := run.dryRun(ctx)
		return finishedJob(&jobRecord{Job: estimate}), estimate, err
	}

	s.jobs.mu.Lock()
	defer s.jobs.mu.Unlock()
	if isTaken, err := s.isTaken(ctx, jobKey(ref)); err != nil || isTaken {
		return nil, nil, cmp.Or(err, fault.Duplicate.Errorf("Already Exists: Job %s", jobKey(ref)))
	}
	jobCtx, leave, err := s.enter(context.Background())
	if err != nil {
		return nil, nil, err
	}
	j, accepted := &job{done: make(chan struct{})}, run.running()
	j.record.Store(accepted)
	jobCtx, j.cancel = context.WithCancelCause(jobCtx)
	if s.jobs.inMemory == nil {
		s.jobs.inMemory, s.jobs.submitted = map[string]*job{}, map[string]bool{}
	}
	s.jobs.inMemory[jobKey(ref)], s.jobs.submitted[jobKey(ref)] = j, true
	go func() {
		defer leave()
		s.jobs.finish(j, run.execute(jobCtx))
	}()
	return j, accepted.Job, nil
}

// requestedJob needs the job's location, except in the US and EU multi-regions.
func (s *Server) requestedJob(r *http.Request) (*job, error) {
	locations := []string{"US", "EU"}
	if given := r.URL.Query().Get("location"); given != "" {
		locations = []string{canonicalLocation(given)}
	}
	s.jobs.mu.Lock()
	defer s.jobs.mu.Unlock()
	ref := bq.JobReference{ProjectId: r.PathValue("projectId"), JobId: r.PathValue("jobId")}
	for _, ref.Location = range locations {
		if j, err := s.findJob(r.Context(), jobKey(&ref)); j != nil || err != nil {
			return j, err
		}
	}
	return nil, fault.NotFound.Errorf("Not found: Job %s:%s", ref.ProjectId, ref.JobId)
}

func (s *Server) getJob(r *http.Request) (*bq.Job, error) {
	j, err := s.requestedJob(r)
	if err != nil {
		return nil, err
	}
	return j.wait(r.Context(), answerWithin).Job, nil
}

func (s *Server) cancelJob(r *http.Request) (*bq.JobCancelResponse, error) {
	j, err := s.requestedJob(r)
	if err != nil {
		return nil, err
	}
	j.cancel(fault.Stopped.Errorf("Job execution was cancelled: User requested cancellation"))
	return &bq.JobCancelResponse{Kind: "bigquery#jobCancelResponse", Job: j.record.Load().Job}, nil
}

// jobFilter is what jobs.list selects by.
type jobFilter struct {
	project, parent              string
	states                       []string
	minCreated, maxCreated, size int64
	before                       int64 // a sequence number
}

func (f jobFilter) wants(state string) bool {
	return len(f.states) == 0 || slices.Contains(f.states, state)
}

func (s *Server) listJobs(r *http.Request) (*bq.JobList, error) {
	query := r.URL.Query()
	f := jobFilter{project: r.PathValue("projectId"), parent: query.Get("parentJobId"), states: query["stateFilter"]}
	var errs [4]error
	f.minCreated, errs[0] = intParameter(r, "minCreationTime", 0)
	f.maxCreated, errs[1] = intParameter(r, "maxCreationTime", math.MaxInt64)
	f.before, errs[2] = intParameter(r, "pageToken", math.MaxInt64)
	f.size, errs[3] = intParameter(r, "maxResults", 0)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	f.size = min(cmp.Or(f.size, defaultPageSize), maxPageRows)
	records, err := s.selectJobs(r.Context(), f)
	list := &bq.JobList{Kind: "bigquery#jobList"}
	if int64(len(records)) > f.size {
		records = records[:f.size]
		list.NextPageToken = strconv.FormatInt(records[f.size-1].Sequence, 10)
	}
	for _, record := range records {
		j := record.Job
		item := &bq.JobListJobs{Kind: j.Kind, Id: j.Id, JobReference: j.JobReference, State: j.Status.State,
			ErrorResult: j.Status.ErrorResult, Status: j.Status, Statistics: j.Statistics}
		if query.Get("projection") == "full" {
			item.Configuration = j.Configuration
		}
		list.Jobs = append(list.Jobs, item)
	}
	return list, err
}

// selectJobs returns, newest first, enough jobs to fill a page and to tell whether there is another.
func (s *Server) selectJobs(ctx context.Context, f jobFilter) ([]*jobRecord, error) {
	var records []*jobRecord
	running := map[string]bool{}
	s.jobs.mu.Lock()
	defer s.jobs.mu.Unlock()
	for key, j := range s.jobs.inMemory {
		record := j.record.Load()
		if created := record.Job.Statistics.CreationTime; record.Job.Status.State != stateDone {
			running[key] = true
			if f.wants("running") && f.parent == "" && record.Job.JobReference.ProjectId == f.project &&
				record.Sequence < f.before && created >= f.minCreated && created <= f.maxCreated {
				records = append(records, record)
			}
		}
	}
	rows, err := s.db.QueryContext(ctx, `
		SELECT key, arg_max(record, final) FROM job_log
		WHERE ? AND project = ? AND parent = ? AND sequence < ? AND created BETWEEN ? AND ?
		GROUP BY key, sequence ORDER BY sequence DESC LIMIT ?`,
		f.wants("done"), f.project, f.parent, f.before, f.minCreated, f.maxCreated, f.size+1+int64(len(running)))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var key, text string
		if err := rows.Scan(&key, &text); err != nil {
			return nil, err
		}
		record, err := decode[jobRecord]([]byte(text))
		if err != nil {
			return nil, err
		}
		if !running[key] {
			records = append(records, record)
		}
	}
	slices.SortFunc(records, func(a, b *jobRecord) int { return cmp.Compare(b.Sequence, a.Sequence) })
	return records, rows.Err()
}

// queryResults is the reply of jobs.query and jobs.getQueryResults.
type queryResults struct {
	Kind                string            `json:"kind"`
	JobReference        *bq.JobReference  `json:"jobReference"`
	JobComplete         bool              `json:"jobComplete"`
	Schema              *bq.TableSchema   `json:"schema,omitempty"`
	Rows                []wireRow         `json:"rows,omitempty"`
	TotalRows           string            `json:"totalRows,omitempty"`
	PageToken           string            `json:"pageToken,omitempty"`
	TotalBytesProcessed int64             `json:"totalBytesProcessed,string"`
	NumDmlAffectedRows  int64             `json:"numDmlAffectedRows,string,omitempty"`
	DmlStats            *bq.DmlStatistics `json:"dmlStats,omitempty"`
}

// endedBy renames the reasons that would make a client ask again for a job that has already failed.
var endedBy = map[fault.Reason]fault.Reason{
	fault.Backend: "jobBackendError", fault.Internal: "jobInternalError", fault.RateLimitExceeded: "jobRateLimitExceeded",
}

// jobFailure is a failed job as the error of a call that asks for its rows.
type jobFailure struct{ error }

func (f jobFailure) Unwrap() error { return f.error }

func resultsOf(record *jobRecord, page rowPage, kind string) (*queryResults, error) {
	j, rows := record.Job, record.Result
	reply := &queryResults{Kind: kind, JobReference: j.JobReference, JobComplete: j.Status.State == stateDone}
	switch failure := j.Status.ErrorResult; {
	case failure != nil:
		reason := fault.Reason(failure.Reason)
		return nil, jobFailure{cmp.Or(endedBy[reason], reason).Errorf("%s", failure.Message)}
	case record.Result.Expired:
		return nil, fault.NotFound.Errorf("Not found: the results of job %s, which the sandbox no longer keeps. Run the query again.", j.Id)
	case !reply.JobComplete:
		return reply, nil
	}
	statistics := j.Statistics.Query
	reply.Schema, reply.TotalRows = cmp.Or(record.Result.Schema, statistics.Schema), strconv.FormatInt(rows.count(), 10)
	reply.TotalBytesProcessed, reply.NumDmlAffectedRows, reply.DmlStats = statistics.TotalBytesProcessed, statistics.NumDmlAffectedRows, statistics.DmlStats
	var err error
	reply.Rows, err = page.format(rows.from(page.start), fieldsOf(reply.Schema))
	if next := page.start + int64(len(reply.Rows)); next < rows.count() {
		reply.PageToken = strconv.FormatInt(next, 10)
	}
	return reply, err
}

func (s *Server) getQueryResults(r *http.Request) (*queryResults, error) {
	page, pageErr := requestedPage(r)
	patience, patienceErr := intParameter(r, "timeoutMs", defaultWaitMillis)
	j, err := s.requestedJob(r)
	if err := cmp.Or(pageErr, patienceErr, err); err != nil {
		return nil, err
	}
	return resultsOf(j.wait(r.Context(), time.Duration(patience)*time.Millisecond), page, "bigquery#getQueryResultsResponse")
}

func (s *Server) query(r *http.Request) (*queryResults, error) {
	q, err := readBody[bq.QueryRequest](r)
	if err != nil {
		return nil, err
	}
	request := &bq.Job{
		JobReference: &bq.JobReference{Location: q.Location},
		Configuration: &bq.JobConfiguration{DryRun: q.DryRun, Labels: q.Labels, JobTimeoutMs: q.JobTimeoutMs, Query: &bq.JobConfigurationQuery{
			Query: q.Query, DefaultDataset: q.DefaultDataset, UseLegacySql: q.UseLegacySql, UseQueryCache: q.UseQueryCache,
			ParameterMode: q.ParameterMode, QueryParameters: q.QueryParameters, MaximumBytesBilled: q.MaximumBytesBilled,
			CreateSession: q.CreateSession, ConnectionProperties: q.ConnectionProperties,
		}},
	}
	j, _, err := s.submit(r.Context(), r.PathValue("projectId"), request)
	if err != nil {
		return nil, err
	}
	page := rowPage{size: min(cmp.Or(q.MaxResults, maxPageRows), maxPageRows)}
	page.int64Timestamps = q.FormatOptions != nil && (q.FormatOptions.UseInt64Timestamp || q.FormatOptions.TimestampOutputFormat == "INT64")
	return resultsOf(j.wait(r.Context(), time.Duration(cmp.Or(q.TimeoutMs, defaultWaitMillis))*time.Millisecond), page, "bigquery#queryResponse")
}
