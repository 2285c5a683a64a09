package bigquery

import (
	"context"
	"slices"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
	"github.com/freshet-data/freshet/shared/sandbox/googlesql"
)

// statementRun is the execution of one statement, over all its attempts.
type statementRun struct {
	*jobRun
	source googlesql.Source
	// admitted is set once the statement has passed its table's DML limits.
	admitted bool
	release  func()

	names     *scope
	statement *googlesql.Statement
	reads     []*tableRead
	cost      cost
	out       *outcome
}

func (s *statementRun) leaveQueue() {
	if s.release != nil {
		s.release()
	}
}

// prepare compiles the statement against the snapshot and plans its reads.
func (s *statementRun) prepare() (err error) {
	s.names = s.scope(s.tx.snapshot)
	s.statement, err = s.compile(s.source, s.names)
	if err != nil {
		return err
	}
	s.kind = s.statement.Kind
	s.out = &outcome{source: s.source, statistics: bq.JobStatistics2{StatementType: string(s.kind)}}
	if s.kind != googlesql.CreateView {
		s.reads, err = s.tx.planReads(s.names, s.statement)
	}
	for _, read := range s.reads {
		if read.table != nil && read.table.id().project != "" && !read.table.isTemporary() {
			s.out.statistics.ReferencedTables = append(s.out.statistics.ReferencedTables, read.table.Meta.TableReference)
		}
	}
	return err
}

// estimate is the cost as known beforehand: every partition that DML scans may be rewritten.
func (s *statementRun) estimate() cost {
	estimate := costOf(s.reads)
	if s.statement.Mutates {
		if at := slices.IndexFunc(s.reads, func(r *tableRead) bool { return r.compiled.ID == s.statement.Target.ID }); at >= 0 {
			estimate.bytes += s.reads[at].table.partitionBytes(s.reads[at].partitions)
		}
	}
	return estimate
}

func (s *statementRun) attempt() (*outcome, error) {
	err := s.prepare()
	if s.kind != "" {
		s.count(string(s.kind))
	}
	if err != nil {
		return nil, err
	}
	if err := s.admit(); err != nil {
		return nil, err
	}
	if err := s.withExternalTables(s.dispatch); err != nil {
		return nil, err
	}
	s.out.statistics.TotalBytesProcessed, s.out.statistics.TotalBytesBilled = s.cost.bytes, s.cost.billed()
	if s.isScript && s.kind != googlesql.Declare && s.kind != googlesql.Set {
		s.out.child = s.childRecord(s.out)
	}
	return s.out, nil
}

func (s *statementRun) withExternalTables(run func() error) (err error) {
	for _, read := range s.reads {
		if read.isExternal() {
			read.bytes, err = s.tx.stage(read)
			if err != nil {
				return err
			}
		}
	}
	if limit, needed := s.config.Query.MaximumBytesBilled, s.estimate().billed(); limit > 0 && needed > limit {
		return fault.BytesBilledLimit.Errorf("Query exceeded limit for bytes billed: %d. %d or higher required.", limit, needed)
	}
	s.cost = costOf(s.reads)
	// After an error, the rollback drops them.
	err = run()
	for _, read := range s.reads {
		if err == nil && read.isExternal() {
			err = s.tx.exec("DROP TABLE " + read.compiled.Relation)
		}
	}
	return err
}

func (s *statementRun) dispatch() (err error) {
	switch {
	case s.kind == googlesql.Select:
		s.out.result, err = s.tx.readRows(s.statement.SQL, s.statement.Schema)
	case s.kind.IsDML():
		err = s.runDML()
	case s.statement.DDL != nil:
		err = s.runDDL()
	case s.kind == googlesql.Begin:
		err = s.beginTransaction()
	case s.kind == googlesql.Commit:
		err = s.commitTransaction()
	case s.kind == googlesql.Rollback:
		err = s.rollbackTransaction()
	default:
		_, err = s.statement.Exec(s.tx.ctx, s.tx.conn)
	}
	return err
}

// dryRun analyses the query and estimates its cost. It reads no file and leaves no job.
func (r *jobRun) dryRun(ctx context.Context) (*bq.Job, error) {
	sources, err := splitScript(r.config.Query.Query)
	if err != nil {
		return nil, err
	}
	statistics := bq.JobStatistics2{StatementType: statementScript, TotalBytesProcessedAccuracy: "UNKNOWN"}
	err = r.server.read(ctx, func(tx *session) error {
		r.tx = tx
		if !isScript(sources) {
			step := &statementRun{jobRun: r, source: sources[0]}
			err := step.prepare()
			if err == nil {
				statistics = step.dryRunStatistics()
			}
			// What only the sandbox cannot run still passes a dry run.
			if err == nil || !asFault(ctx, err).Unsupported || len(r.config.Query.QueryParameters) > 0 {
				return err
			}
			statistics.StatementType = ""
		}
		names := r.scope(tx.snapshot)
		fields, err := googlesql.Analyze(r.config.Query.Query, names)
		if len(fields) > 0 {
			statistics.Schema = &bq.TableSchema{Fields: fields}
		}
		return names.explain(err)
	})
	job := r.done(statistics, result{}).Job
	job.Id, job.JobReference = "", &bq.JobReference{ProjectId: r.ref.ProjectId, Location: r.ref.Location}
	return job, err
}

func (s *statementRun) dryRunStatistics() bq.JobStatistics2 {
	statistics := s.out.statistics
	statistics.TotalBytesProcessed, statistics.TotalBytesProcessedAccuracy = s.estimate().bytes, "PRECISE"
	if slices.ContainsFunc(s.reads, (*tableRead).isExternal) {
		statistics.TotalBytesProcessedAccuracy = "LOWER_BOUND"
	} else if s.statement.Mutates {
		statistics.TotalBytesProcessedAccuracy = "UPPER_BOUND"
	}
	if len(s.statement.Schema) > 0 {
		statistics.Schema = &bq.TableSchema{Fields: s.statement.Schema}
	}
	return statistics
}
