package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/screen/report"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// BigQuery fails a whole query for one row, and does not say which. So the rows are found by halving: not the
// file's lines, but the range of the fingerprints of the values that the expr reads. One bad value is often
// in many rows, and a fingerprint needs no sort.

// The bounds of that search. A file that passes one is refused whole.
const (
	maxFailingInputs = 50
	maxFailingRows   = 1_000_000
	maxSearchedBytes = 200 << 30
)

// failingLines gives the reason for each line on which an expr or a check throws, or else a *report.Refusal.
func (e evaluator) failingLines(ctx context.Context, marker ledger.Marker) (map[int64]private.Text, error) {
	search, fault, err := e.firstFailing(ctx, marker)
	noRow := fmt.Errorf("the exprs or checks failed on %q, and then on none of its rows; the next call will try again", marker.Name)
	if err != nil || fault == nil {
		return nil, cmp.Or(err, noRow)
	}
	if search.IsOfFilter() {
		return nil, &report.Refusal{Reason: plan.FailsOnRows(fault.Message)}
	}
	culprit, remedy := "an expr", "guard the expr with SAFE_CAST, SAFE. or IF and rebuild"
	if check, isCheck := search.Check(); isCheck {
		culprit, remedy = "check "+check.Title, "guard its condition with SAFE_CAST, SAFE. or IF and replay"
	}
	refusal := &report.Refusal{Reason: private.Sprintf("%s fails on too many of its rows to find each (%s); %s", culprit, fault, remedy)}
	failing, complete, err := e.search(ctx, search, marker.CopyBytes)
	if unreadable := permanentFault(err); unreadable != nil && plan.BlamesRows(unreadable) {
		return nil, &report.Refusal{Reason: private.Sprintf("BigQuery cannot read its rows (%s); fix the file", unreadable)}
	} else if err != nil || !complete {
		return nil, cmp.Or(err, error(refusal))
	} else if len(failing) == 0 {
		return nil, noRow
	}
	lines, err := Query[statement.FailingLine](ctx, e.Engine, search.Lines(slices.Sorted(maps.Keys(failing)), maxFailingRows+1))
	if err != nil || len(lines) > maxFailingRows {
		return nil, cmp.Or(err, error(refusal))
	}
	reasons := map[int64]private.Text{}
	for _, each := range lines {
		reasons[each.Line] = private.Sprintf("%s fails on the row (%s); fix the value, or %s", culprit, failing[each.Input], remedy)
	}
	return reasons, nil
}

// firstFailing returns the search for the first expr or check that throws on the file, with its fault. That is nil if none does.
func (e evaluator) firstFailing(ctx context.Context, marker ledger.Marker) (search statement.Search, fault *warehouse.JobError, err error) {
	for _, search = range statement.Searches(e.batch(marker)) {
		if fault, err = e.try(ctx, search.Try(statement.EveryInput())); fault != nil || err != nil {
			break
		}
	}
	return search, fault, err
}

// search returns the fault of each fingerprint that fails, unless a bound is passed first.
// A fingerprint is blamed only once a query has failed on it alone, twice.
func (e evaluator) search(ctx context.Context, search statement.Search, copyBytes int64) (failing map[int64]*warehouse.JobError, complete bool, err error) {
	failing = map[int64]*warehouse.JobError{}
	var searched int64
	for failed := []statement.Span{statement.EveryInput()}; len(failed) > 0; {
		if len(failing)+len(failed) > maxFailingInputs || searched > maxSearchedBytes {
			return nil, false, nil
		}
		narrowed, err := Query[statement.Span](ctx, e.Engine, search.Narrow(failed))
		var trials []statement.Span
		for _, span := range narrowed {
			trials = append(trials, span.Halves()...)
		}
		faults := make([]*warehouse.JobError, len(trials))
		if err == nil {
			err = parallel.Each(ctx, trials, func(ctx context.Context, i int, span statement.Span) (err error) {
				faults[i], err = e.try(ctx, search.Try(span))
				return err
			})
		}
		if err != nil {
			return nil, false, err
		}
		searched, failed = searched+int64(1+len(trials))*copyBytes, nil
		for i, span := range trials {
			switch {
			case faults[i] == nil:
			case slices.Contains(narrowed, span): // It has one fingerprint, and so was not halved.
				failing[span.First] = faults[i]
			default:
				failed = append(failed, span)
			}
		}
	}
	return failing, true, nil
}
