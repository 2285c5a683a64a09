package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"cloud.google.com/go/storage"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/screen"
	"github.com/freshet-data/freshet/shared/screen/report"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// evaluator runs the queries over pending files that come before their batch. Only BigQuery can compute an expr or a
// condition. So this is where a computed partition column gets its days, and where a row that fails on one is rejected.
type evaluator struct {
	*Engine
	facts *plan.Facts
}

// ask runs a routine query, whose cost the next batch records.
func ask[Row any](ctx context.Context, e evaluator, job warehouse.Job) ([]Row, error) {
	rows, result, err := queryAndCost[Row](ctx, e.Engine, job)
	if err == nil {
		e.facts.Call.Queries = append(e.facts.Call.Queries, result)
	}
	return rows, err
}

// permanentFault returns the failure of a job that asking again would not help, or nil.
func permanentFault(err error) *warehouse.JobError {
	if fault, failed := errors.AsType[*warehouse.JobError](err); failed && !cloud.Transient(err) {
		return fault
	}
	return nil
}

func (e evaluator) batch(markers ...ledger.Marker) statement.Batch {
	files := make([]ledger.Screened, len(markers))
	for i, marker := range markers {
		files[i] = marker.Screened
	}
	return e.facts.BatchOf(files...)
}

// errRenewed says that a query has failed because copies were gone, and that their files were screened again.
var errRenewed = errors.New("copies were renewed")

// failure is a file on which a query fails alone: for its size, or twice on its rows.
type failure struct {
	ledger.Marker
	fault *warehouse.JobError
	heavy bool
}

// askOf runs a query over some files. If that fails on them, it halves them down to those that fail alone.
func askOf[Row any](ctx context.Context, e evaluator, markers []ledger.Marker, query func(statement.Batch) warehouse.Job) ([]Row, []failure, error) {
	job := query(e.batch(markers...))
	rows, err := ask[Row](ctx, e, job)
	fault := permanentFault(err)
	if fault == nil {
		return rows, nil, err
	}
	if lost, err := e.renewLost(ctx, e.facts.Call, markers); lost || err != nil {
		return nil, nil, cmp.Or(err, errRenewed)
	}
	_, err = e.Warehouse.DryRun(ctx, job)
	switch half, heavy := len(markers)/2, e.Setup.IsHeavy(fault); {
	case cloud.Transient(err):
		return nil, nil, err
	case err != nil || !plan.BlamesRows(fault) && !heavy:
		return nil, nil, finding.Error{Code: warehouse.JobFailed, Cause: "a query over its pending files failed: " + cmp.Or(err, error(fault)).Error(),
			Remedy: finding.Remedy{Text: "the files stay pending: fix the cause, then run {next}", Next: finding.NewCommand("sync", e.Source.Name)}}
	case half > 0:
		rows, failures, err := askOf[Row](ctx, e, markers[:half], query)
		if err != nil {
			return nil, nil, err
		}
		moreRows, moreFailures, err := askOf[Row](ctx, e, markers[half:], query)
		return append(rows, moreRows...), append(failures, moreFailures...), err
	case heavy:
		return nil, []failure{{markers[0], fault, true}}, nil
	}
	rows, err = ask[Row](ctx, e, job) // One failure may be BigQuery's own.
	if fault = permanentFault(err); fault != nil && plan.BlamesRows(fault) {
		return nil, []failure{{markers[0], fault, false}}, nil
	}
	return rows, nil, err
}

// evaluate reports whether it has rewritten any marker, or has found one too heavy.
func (e evaluator) evaluate(ctx context.Context, markers []ledger.Marker) (outdated bool, err error) {
	var found []statement.Evaluation
	var failures []failure
	if e.Source.NeedsEvaluating() {
		found, failures, err = askOf[statement.Evaluation](ctx, e, markers, statement.Evaluate)
	}
	if err != nil || len(failures) > 0 {
		return true, e.settle(failures, err, func(f failure) error {
			reasons, err := e.failingLines(ctx, f.Marker)
			return e.amend(ctx, f.Marker, screen.Verdict{Reasons: reasons}, err)
		})
	}
	anyUnfit := slices.ContainsFunc(found, func(each statement.Evaluation) bool { return each.Unfit > 0 })
	if outdated, err = e.rejectUnfit(ctx, markers, anyUnfit); err == nil && !outdated {
		e.record(markers, found)
	}
	return outdated, err
}

// settle takes what askOf has returned. It notes the files that are too heavy, and has the others amended.
func (e evaluator) settle(failures []failure, err error, amend func(failure) error) error {
	for i := 0; i < len(failures) && err == nil; i++ {
		if f := failures[i]; f.heavy {
			e.facts.Call.Evaluated[f.RowsCopy] = plan.Evaluation{TooHeavy: f.fault}
		} else {
			err = amend(f)
		}
	}
	if errors.Is(err, errRenewed) {
		return nil
	}
	return err
}

func (e evaluator) record(markers []ledger.Marker, found []statement.Evaluation) {
	days, latest := map[string][]statement.Day{}, map[string]time.Time{}
	for _, each := range found {
		id := each.ID()
		days[id] = append(days[id], statement.Day{Day: each.Day})
		if each.Latest.Valid && each.Latest.Timestamp.After(latest[id]) {
			latest[id] = each.Latest.Timestamp.UTC()
		}
	}
	for _, marker := range markers {
		evaluation := plan.Evaluation{EventTime: latest[marker.ID()]}
		if e.Source.ComputedColumns().Index(e.Source.PartitionBy) >= 0 {
			partitions, _ := statement.RegionOf(e.Source, days[marker.ID()]...).Partitions()
			evaluation.Partitions = &partitions
		}
		e.facts.Call.Evaluated[marker.RowsCopy] = evaluation
	}
}

// rejectUnfit rejects the rows that the screen could not judge, and settles the files' doubts. It reports whether it has changed any file.
// AnyUnfit says that some row is known to fail on a computed key or a check.
func (e evaluator) rejectUnfit(ctx context.Context, markers []ledger.Marker, anyUnfit bool) (bool, error) {
	if !anyUnfit && len(e.Source.RequiredUnlessDeleted()) == 0 {
		markers = slices.DeleteFunc(slices.Clone(markers), func(marker ledger.Marker) bool { return marker.Doubts == 0 })
	}
	if len(markers) == 0 {
		return false, nil
	}
	reasonOf := statement.UnfitReasons(e.Source)
	rows, failures, err := askOf[statement.UnfitRow](ctx, e, markers, func(b statement.Batch) warehouse.Job {
		return statement.Unfit(b, maxFailingRows)
	})
	if err != nil || len(failures) > 0 {
		return true, e.settle(failures, err, func(f failure) error { return e.refuse(ctx, f) })
	}
	reasons := map[string]map[int64]private.Text{}
	for _, row := range rows {
		if reasons[row.ID()] == nil {
			reasons[row.ID()] = map[int64]private.Text{}
		}
		reasons[row.ID()][row.Line] = reasonOf[row.Fault]
	}
	amended := slices.DeleteFunc(slices.Clone(markers), func(marker ledger.Marker) bool { return marker.Doubts == 0 && len(reasons[marker.ID()]) == 0 })
	return len(amended) > 0, EachFile(amended, func(marker ledger.Marker) error {
		return e.amend(ctx, marker, screen.Verdict{Reasons: reasons[marker.ID()], Settles: len(rows) < maxFailingRows}, nil)
	})
}

// try runs a query for whether it fails on its rows.
func (e evaluator) try(ctx context.Context, job warehouse.Job) (*warehouse.JobError, error) {
	job.Subject = e.Source.Name
	_, err := e.Warehouse.Read(ctx, job)
	if fault := permanentFault(err); fault != nil && plan.BlamesRows(fault) {
		return fault, nil
	}
	return nil, err
}

// countRows refuses a file whose rows fail the count, or later snapshots would be measured against one that is never merged.
// It reports whether it has changed any file.
func (e evaluator) countRows(ctx context.Context, markers []ledger.Marker) (outdated bool, err error) {
	rows, failures, err := askOf[statement.CountedFile](ctx, e, markers, statement.CountRows)
	for _, row := range rows {
		i := slices.IndexFunc(markers, func(marker ledger.Marker) bool { return marker.ID() == row.ID() })
		e.facts.Call.Counted[markers[i].RowsCopy] = new(row.Counted(e.Source, markers[i].Fill))
	}
	var failing []failure
	for _, f := range failures {
		if f.heavy { // Its MERGE will fail too, and say why.
			e.facts.Call.Counted[f.RowsCopy] = &ledger.Counted{Passing: f.Rows, Live: f.Rows}
		} else {
			failing = append(failing, f)
		}
	}
	return errors.Is(err, errRenewed) || len(failing) > 0, e.settle(failing, err, func(f failure) error { return e.refuse(ctx, f) })
}

func (e evaluator) refuse(ctx context.Context, f failure) error {
	return e.amend(ctx, f.Marker, screen.Verdict{}, &report.Refusal{Reason: plan.FailsOnRows(f.fault.Message)})
}

// probe finds the files of a snapshot that fail alone. It reports whether it has had any screened again.
func (e evaluator) probe(ctx context.Context, markers []ledger.Marker) (outdated bool, err error) {
	if e.facts.Failing = map[string]string{}; len(markers) == 0 {
		return false, nil
	}
	_, failures, err := askOf[statement.Count](ctx, e, markers, statement.Probe)
	return errors.Is(err, errRenewed), e.settle(slices.DeleteFunc(failures, func(f failure) bool { return f.heavy }), err, func(f failure) error {
		e.facts.Failing[f.Key()] = f.fault.Message
		return nil
	})
}

// amend rejects some lines of a file. The error is that of the search for them, and a *report.Refusal refuses the file.
// Its marker is rewritten, so that no search is repeated.
func (e evaluator) amend(ctx context.Context, marker ledger.Marker, verdict screen.Verdict, err error) error {
	var amended ledger.Screened
	if refusal, isRefused := errors.AsType[*report.Refusal](err); isRefused {
		amended, err = e.Refuse(ctx, marker.Screened, refusal.Reason)
	} else if err == nil {
		amended, err = e.Amend(ctx, marker.Screened, verdict)
	}
	if err == nil {
		return e.replaceCopies(ctx, marker, amended)
	}
	if !cloud.Transient(err) || errors.Is(err, storage.ErrObjectNotExist) {
		// Another instance may have finished first, and removed the copy.
		if lost, failure := e.withLostCopies(ctx, []ledger.Marker{marker}); len(lost) > 0 || failure != nil {
			return failure
		}
	}
	return err
}
