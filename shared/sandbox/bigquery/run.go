package bigquery

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"time"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
	"github.com/freshet-data/freshet/shared/sandbox/googlesql"
)

const (
	statementScript = "SCRIPT"
	// statementInvalid stands in Stats for a job whose SQL did not compile.
	statementInvalid = "INVALID"
	maxReruns        = 3
)

// errStale asks for the statement to be run again on the latest state. The writer lock is kept.
var errStale = errors.New("the snapshot is out of date")

// jobRun is the execution of one query job.
type jobRun struct {
	server   *Server
	ref      *bq.JobReference
	config   *bq.JobConfiguration
	created  int64
	accepted time.Time
	sequence int64

	tx        *session
	isScript  bool
	variables googlesql.Variables
	temporary map[string]*table
	// beforeTransaction holds the temporary tables as of BEGIN TRANSACTION. It is nil outside one.
	beforeTransaction map[string]*table

	counted, hooked, provisional bool
	kind                         googlesql.Kind
	finished                     []*outcome
	saved                        int // how many of finished are in the job log
}

// outcome is what one statement did.
type outcome struct {
	source     googlesql.Source
	statistics bq.JobStatistics2
	result     result
	// target is the permanent table that it wrote to, if any.
	target *bq.TableReference
	child  *jobRecord
}

// execute runs the job to its end, and returns its last record, which is then in the job log.
func (r *jobRun) execute(ctx context.Context) *jobRecord {
	if limit := time.Duration(r.config.JobTimeoutMs) * time.Millisecond; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, r.accepted.Add(limit), fault.Stopped.Errorf("Job execution was cancelled: Job timed out after %s", limit))
		defer cancel()
	}
	record, err := r.runScript(ctx)
	if err == nil {
		return record
	}
	failure := asFault(ctx, err)
	r.count(statementInvalid)
	r.server.countRefusal(failure)
	_ = r.awaitLatency(ctx) // It has failed either way.
	unsaved := r.takeChildren()
	record = r.record(failure)
	ctx = context.WithoutCancel(ctx)
	// If this is not saved, the job is as good as never submitted: its data was not saved either.
	if conn, err := r.server.db.Conn(ctx); err == nil {
		defer conn.Close()
		for _, each := range append(unsaved, record) {
			_ = saveJob(ctx, conn, *each, true)
		}
	}
	return record
}

func (r *jobRun) count(statementType string) {
	if !r.counted {
		r.counted = true
		r.server.count(func(stats *Stats) {
			stats.Jobs[statementType]++
			for key, value := range r.config.Labels {
				stats.Labelled[key+"="+value]++
			}
		})
	}
}

func (r *jobRun) runScript(ctx context.Context) (record *jobRecord, err error) {
	sources, err := splitScript(r.config.Query.Query)
	if err != nil {
		return nil, err
	}
	r.isScript = isScript(sources)
	if r.isScript {
		r.count(statementScript)
	}
	r.tx, err = r.server.newSession(ctx)
	if err != nil {
		return nil, err
	}
	defer r.tx.close()
	r.temporary = map[string]*table{}
	for i, source := range sources {
		out, err := r.runStatement(source)
		if err != nil {
			return nil, err
		}
		r.finished = append(r.finished, out)
		last := i == len(sources)-1
		if r.inTransaction() && last {
			// A transaction that is still open at the end of its script is rolled back.
			err = r.rollbackTransaction()
		}
		if err == nil && !r.inTransaction() {
			record, err = r.commit(last)
		}
		if err != nil {
			return nil, err
		}
	}
	return record, nil
}

func splitScript(script string) ([]googlesql.Source, error) {
	sources, err := googlesql.Split(script)
	if err == nil && len(sources) == 0 {
		err = fault.InvalidQuery.Errorf("Syntax error: Unexpected end of script")
	}
	return sources, err
}

func isScript(sources []googlesql.Source) bool { return len(sources) > 1 || sources[0].InBlock }

func (r *jobRun) inTransaction() bool { return r.beforeTransaction != nil }

// runStatement leaves the statement's changes uncommitted. Outside a transaction, it reruns one that loses a conflict.
func (r *jobRun) runStatement(source googlesql.Source) (*outcome, error) {
	step := &statementRun{jobRun: r, source: source}
	defer step.leaveQueue()
	if r.inTransaction() {
		return step.attempt()
	}
	for reruns := 0; ; {
		if err := r.tx.begin(); err != nil {
			return nil, err
		}
		out, err := step.attempt()
		var lost conflict
		switch {
		case errors.Is(err, errStale):
			r.tx.rollback()
		case errors.As(err, &lost) && reruns < maxReruns:
			reruns++
			// Holding on to the lock makes the rerun succeed, but a hook must be able to let other jobs pass.
			r.tx.rollback()
			if r.server.opts.BeforeCommit != nil {
				r.tx.unlock()
			}
		case errors.As(err, &lost):
			return nil, fault.InvalidQuery.Errorf("Could not serialize access to table %s due to concurrent update", lost.table)
		default:
			return out, err
		}
	}
}

func (r *jobRun) beginTransaction() error {
	if r.inTransaction() {
		return fault.InvalidQuery.Errorf("Nested transactions are not supported: a transaction is already active")
	}
	r.beforeTransaction = maps.Clone(r.temporary)
	return nil
}

func (r *jobRun) commitTransaction() error {
	if !r.inTransaction() {
		return fault.InvalidQuery.Errorf("COMMIT TRANSACTION needs an active transaction")
	}
	r.beforeTransaction = nil
	return nil
}

func (r *jobRun) rollbackTransaction() error {
	if !r.inTransaction() {
		return fault.InvalidQuery.Errorf("ROLLBACK TRANSACTION needs an active transaction")
	}
	r.temporary, r.beforeTransaction = r.beforeTransaction, nil
	r.tx.rollback()
	r.tx.unlock()
	return r.tx.begin()
}

// commit saves what the finished statements did, and the job's record with it.
func (r *jobRun) commit(last bool) (*jobRecord, error) {
	if last && !r.hooked {
		if err := r.beforeCommit(); err != nil {
			return nil, err
		}
	}
	if !last && !r.tx.locked() {
		return nil, r.tx.commit()
	}
	for _, child := range r.takeChildren() {
		if err := saveJob(r.tx.ctx, r.tx.conn, *child, true); err != nil {
			return nil, err
		}
	}
	var (
		record *jobRecord
		err    error
	)
	if last {
		record = r.record(nil)
		err = saveJob(r.tx.ctx, r.tx.conn, *record, true)
	} else if !r.provisional {
		// If the process dies now, the script must not be found missing and run a second time.
		r.provisional, err = true, saveJob(r.tx.ctx, r.tx.conn, *r.record(asFault(r.tx.ctx, errShutDown)), false)
	}
	if err != nil {
		return nil, err
	}
	return record, r.tx.commit()
}

// takeChildren returns the jobs of the finished statements that are not in the log yet, and counts them as saved.
func (r *jobRun) takeChildren() (children []*jobRecord) {
	for _, out := range r.finished[r.saved:] {
		if out.child != nil {
			children = append(children, out.child)
		}
	}
	r.saved = len(r.finished)
	return children
}

// beforeWrite is the point between reading a snapshot and changing it, where other jobs may overtake this one.
func (r *jobRun) beforeWrite() error {
	if r.tx.locked() {
		return nil
	}
	if err := r.beforeCommit(); err != nil {
		return err
	}
	return r.tx.lock()
}

func (r *jobRun) beforeCommit() error {
	r.hooked = true
	hook := r.server.opts.BeforeCommit
	if err := r.awaitLatency(r.tx.ctx); err != nil || hook == nil {
		return err
	}
	verdict := make(chan *bq.ErrorProto, 1)
	go func() { verdict <- hook(r.ref.JobId) }()
	select {
	case failure := <-verdict:
		if failure != nil {
			return fault.Reason(failure.Reason).Errorf("%s", failure.Message)
		}
		return nil
	case <-r.tx.ctx.Done():
		return context.Cause(r.tx.ctx)
	}
}

func (r *jobRun) awaitLatency(ctx context.Context) error {
	if left := r.server.opts.JobLatency - time.Since(r.accepted); left > 0 {
		select {
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

func (r *jobRun) running() *jobRecord {
	return &jobRecord{Sequence: r.sequence, Job: &bq.Job{
		Kind: "bigquery#job", Id: jobKey(r.ref), JobReference: r.ref, Configuration: r.config,
		Status:     &bq.JobStatus{State: stateRunning},
		Statistics: &bq.JobStatistics{CreationTime: r.created, StartTime: r.created, Query: &bq.JobStatistics2{}},
	}}
}

func (r *jobRun) done(statistics bq.JobStatistics2, rows result) *jobRecord {
	record := r.running()
	statistics.ForceSendFields = []string{"TotalBytesProcessed", "TotalBytesBilled", "CacheHit"}
	job := record.Job
	job.Status.State, record.Result = stateDone, rows
	job.Statistics.EndTime, job.Statistics.Query, job.Statistics.TotalBytesProcessed = r.endTime(), &statistics, statistics.TotalBytesProcessed
	return record
}

// endTime is never before the job's commit, whose stamp may be ahead of the clock.
func (r *jobRun) endTime() int64 {
	committed := r.server.head.Load()
	if r.tx != nil && r.tx.locked() {
		committed = r.tx.next
	}
	if now := r.server.nowMillis(); !committed.isJustAhead(now) {
		return now
	}
	return committed.stamp
}

// record is the job as it ends with the statements finished so far.
func (r *jobRun) record(failure *fault.Error) *jobRecord {
	statistics, rows, children := bq.JobStatistics2{StatementType: string(r.kind)}, result{}, int64(0)
	if failure == nil {
		last := r.finished[len(r.finished)-1]
		statistics, rows = last.statistics, last.result
	}
	if r.isScript {
		statistics = bq.JobStatistics2{StatementType: statementScript}
		for _, out := range r.finished[:r.saved] {
			statistics.TotalBytesProcessed += out.statistics.TotalBytesProcessed
			statistics.TotalBytesBilled += out.statistics.TotalBytesBilled
			if out.child != nil {
				children++
			}
		}
	}
	record := r.done(statistics, rows)
	record.Job.Statistics.NumChildJobs = children
	if failure != nil {
		record.Job.Status.ErrorResult, record.Job.Status.Errors = errorProto(failure), []*bq.ErrorProto{errorProto(failure)}
	} else if !r.isScript {
		record.setDestination(r.destination(r.finished[0]))
	}
	return record
}

// childRecord is the job that a script's statement runs as.
func (r *jobRun) childRecord(out *outcome) *jobRecord {
	child := &jobRun{
		server: r.server, created: r.server.nowMillis(), sequence: r.server.jobs.nextSequence(),
		ref: &bq.JobReference{ProjectId: r.ref.ProjectId, Location: r.ref.Location, JobId: fmt.Sprintf("script_job_%s_%d", rand.Text(), len(r.finished))},
		config: &bq.JobConfiguration{JobType: "QUERY", Labels: r.config.Labels,
			Query: &bq.JobConfigurationQuery{Query: out.source.Text, UseLegacySql: r.config.Query.UseLegacySql}},
	}
	record := child.done(out.statistics, out.result)
	record.Job.Statistics.ParentJobId = r.ref.JobId
	record.setDestination(child.destination(out))
	return record
}

func (r *jobRun) scope(c *catalog) *scope {
	query := r.config.Query
	return &scope{
		server: r.server, catalog: c, project: r.ref.ProjectId, location: r.ref.Location,
		defaultDataset: query.DefaultDataset, definitions: query.TableDefinitions, temporary: r.temporary,
	}
}

func (r *jobRun) compile(source googlesql.Source, names *scope) (*googlesql.Statement, error) {
	env := googlesql.Env{Catalog: names, Parameters: r.config.Query.QueryParameters, Now: r.server.opts.Now(), Variables: &r.variables}
	statement, err := googlesql.Compile(source, env)
	return statement, names.explain(err)
}

// inferLocation finds the location of the first dataset that the query names.
// Faults in the query are left for the job to report.
func (r *jobRun) inferLocation() string {
	names := r.scope(r.server.head.Load())
	sources, _ := googlesql.Split(r.config.Query.Query)
	for i := 0; i < len(sources) && names.location == ""; i++ {
		statement, err := googlesql.Compile(sources[i], googlesql.Env{Catalog: names, Parameters: r.config.Query.QueryParameters})
		if err != nil || statement.DDL == nil || names.location != "" {
			continue
		}
		switch ddl := statement.DDL; statement.Kind {
		case googlesql.CreateSchema:
			names.location = canonicalLocation(ddl.Options["location"].Text)
		case googlesql.AlterSchema, googlesql.DropSchema:
			_, _ = names.tableID(append(ddl.Path, ""))
		default:
			_, _ = names.tableID(ddl.Path)
		}
	}
	if names.location == "" && len(sources) > 1 {
		// Statements that use the script's variables compile only as a part of it.
		_, _ = googlesql.Analyze(r.config.Query.Query, names)
	}
	return cmp.Or(names.location, defaultLocation)
}
