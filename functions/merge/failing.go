package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"cloud.google.com/go/storage"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/screen"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// BigQuery fails a whole query for one row, and does not say which. So the rows are found by halving:
// not the file's lines, but the distinct values that the exprs read, as one bad value is often in many rows.

// The bounds of that search. A file that passes one is refused whole.
const (
	maxFailingInputs = 50
	maxFailingRows   = 1_000_000
	maxSearchedBytes = 200 << 30
)

// inputRange selects the rows whose Inputs are among a run of their distinct values.
type inputRange struct {
	Inputs      []sqltext.Column
	First, Last int64
	// fault is set once the exprs are known to fail in the range.
	fault *warehouse.JobError
}

// linesStatement is the data of failing_lines.sql.
type linesStatement struct {
	Rows  batchRows
	Limit int
}

// rejectFailing returns the file without the rows on which an expr fails. Its marker is rewritten, so that no search is repeated.
func (e evaluator) rejectFailing(ctx context.Context, file ledger.Screened) (ledger.Screened, error) {
	reasons, err := e.failingLines(ctx, file)
	return e.amend(ctx, file, screen.Verdict{Reasons: reasons}, err)
}

// amend rejects some lines of a file. The error is that of the search for them, and a *screen.Refusal refuses the file.
func (e evaluator) amend(ctx context.Context, file ledger.Screened, verdict screen.Verdict, err error) (ledger.Screened, error) {
	amended := file
	if refusal, isRefused := errors.AsType[*screen.Refusal](err); isRefused {
		amended, err = e.screener.intake.Refuse(ctx, file, refusal.Reason)
	} else if err == nil {
		amended, err = e.screener.intake.Amend(ctx, file, verdict)
	}
	if err != nil && !cloud.Transient(err) || errors.Is(err, storage.ErrObjectNotExist) {
		// Another instance may have finished first, and removed the copy.
		return file, cmp.Or(e.screener.replaceLostCopies(ctx, []ledger.Screened{file}), err)
	} else if err != nil {
		return file, err
	}
	return e.screener.replaceCopies(ctx, file, amended)
}

// failingLines gives the reason for each such line, or else a *screen.Refusal.
func (e evaluator) failingLines(ctx context.Context, file ledger.Screened) (map[int64]private.Text, error) {
	e, err := e.upToFailing(ctx, file)
	if err != nil {
		return nil, err
	}
	inputs := []string{e.rows.Last().Name}
	if e.rows.SkipsDeletes() {
		inputs = append(inputs, e.source.NeededByDeletes()...)
	}
	all := inputRange{Inputs: pick(e.rows.copied, e.source.Inputs(inputs)), First: 1}
	rows := e.rows
	rows.Only = &all
	counts, err := warehouse.Rows[struct{ Count int64 }](ctx, e.warehouse, e.job(render("count_inputs.sql", rows), file))
	if fault, failed := errors.AsType[*warehouse.JobError](err); failed && blamesRows(fault) {
		return nil, &screen.Refusal{Reason: private.Sprintf("BigQuery cannot read its rows (%s); fix the file", fault)}
	} else if err != nil {
		return nil, err
	}
	all.Last = counts[0].Count
	failing, complete, err := e.narrow(ctx, file, all)
	if err != nil {
		return nil, err
	} else if len(failing) == 0 {
		return nil, fmt.Errorf("the exprs failed on %q, and then on none of its rows; the next call will try again", file.Name)
	}
	refusal := &screen.Refusal{Reason: private.Sprintf("an expr fails on too many of its rows to find each (%s); guard the expr with SAFE_CAST, SAFE. or IF, then run `freshet rebuild %s`",
		failing[0].fault, e.source.Name)}
	if !complete {
		return nil, refusal
	}

	byInput := map[int64]private.Text{}
	job := e.job(render("failing_lines.sql", linesStatement{rows, maxFailingRows + 1}), file)
	job.Lists = []warehouse.List{{Name: "failing"}}
	for _, r := range failing {
		byInput[r.First] = private.Sprintf("an expr fails on the row (%s); fix the value, or guard the expr with SAFE_CAST, SAFE. or IF and rebuild", r.fault)
		job.Lists[0].Values = append(job.Lists[0].Values, strconv.FormatInt(r.First, 10))
	}
	lines, err := warehouse.Rows[struct{ Line, Input int64 }](ctx, e.warehouse, job)
	if err != nil || len(lines) > maxFailingRows || len(lines) == 0 {
		return nil, cmp.Or(err, error(refusal))
	}
	reasons := map[int64]private.Text{}
	for _, each := range lines {
		reasons[each.Line] = byInput[each.Input]
	}
	return reasons, nil
}

// upToFailing returns an evaluator whose last expr is the first that fails on the file.
func (e evaluator) upToFailing(ctx context.Context, file ledger.Screened) (evaluator, error) {
	for n := 1; n < len(e.rows.Computed); n++ {
		first := e
		first.rows.Computed = e.rows.Computed[:n]
		_, err := e.warehouse.Read(ctx, e.job(render("evaluate.sql", first.statement(nil)), file))
		if fault, failed := errors.AsType[*warehouse.JobError](err); failed && blamesRows(fault) {
			return first, nil
		} else if err != nil {
			return e, err
		}
	}
	return e, nil
}

// narrow halves the ranges that fail until each is one value, or a bound is passed.
func (e evaluator) narrow(ctx context.Context, file ledger.Screened, all inputRange) (failing []inputRange, complete bool, err error) {
	trials, searched := []inputRange{all}, int64(0)
	for len(trials) > 0 {
		err := parallel.Each(ctx, trials, func(ctx context.Context, i int, trial inputRange) error {
			_, err := e.warehouse.Read(ctx, e.job(render("evaluate.sql", e.statement(&trial)), file))
			if fault, failed := errors.AsType[*warehouse.JobError](err); failed && blamesRows(fault) {
				trials[i].fault, err = fault, nil
			}
			return err
		})
		if err != nil {
			return nil, false, err
		}
		searched += int64(len(trials)) * file.CopyBytes
		failed := slices.DeleteFunc(trials, func(r inputRange) bool { return r.fault == nil })
		if len(failing)+len(failed) > maxFailingInputs || searched > maxSearchedBytes {
			return append(failing, failed...), false, nil
		}
		trials = nil
		for _, r := range failed {
			if middle := (r.First + r.Last) / 2; r.First < r.Last {
				trials = append(trials, inputRange{r.Inputs, r.First, middle, nil}, inputRange{r.Inputs, middle + 1, r.Last, nil})
			} else {
				failing = append(failing, r)
			}
		}
	}
	return failing, true, nil
}
