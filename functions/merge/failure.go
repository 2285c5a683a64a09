package merge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"cloud.google.com/go/storage"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// failed returns the state after a job's failure.
func (w writer) failed(ctx context.Context, batch ledger.Batch, job warehouse.Job, fault *warehouse.JobError) (ledger.State, error) {
	state, now := batch.Before, w.now().UTC()
	failure := &ledger.Failure{Message: fault.Message, Since: now, At: now, Settings: batch.Settings}
	if state.Failure != nil {
		failure.Since, failure.Deleted = state.Failure.Since, state.Failure.Deleted
		failure.Inserted, failure.Updated = state.Failure.Inserted, state.Failure.Updated
	}
	state.Failure = failure

	var loaded []string
	for _, file := range batch.Files {
		if file.RowsCopy != "" && file.Passed == "" || job.Task == ledger.ErrorsTask {
			loaded = append(loaded, file.Marker())
		}
	}
	var err error
	failure.Cause, err = w.diagnose(ctx, batch, job, fault, len(loaded))
	switch failure.Cause {
	case ledger.DataCause, ledger.SizeCause:
		state.Suspects = loaded
	case ledger.PermanentCause:
		failure.Detail = finding.Error{Code: warehouse.JobFailed, Cause: fmt.Sprintf("job %s failed: %s", job.ID, fault.Message), Remedy: remedy(w.source, batch, job, fault)}
		state.Suspects, failure.Message = nil, failure.Detail.Error()
	}
	return state, err
}

// diagnose looks for the cause instead of trusting the error's wording, which Google does not promise.
func (w writer) diagnose(ctx context.Context, batch ledger.Batch, job warehouse.Job, fault *warehouse.JobError, files int) (ledger.Cause, error) {
	if fault.Transient() {
		return ledger.TransientCause, nil
	}
	if fault.TooHeavy() && files > 1 && !w.source.Mode.Rules().Snapshots {
		return ledger.SizeCause, nil
	}
	if job.Input == nil {
		return ledger.PermanentCause, nil
	}
	lost := make([]bool, len(batch.Files))
	err := parallel.Each(ctx, batch.Files, func(ctx context.Context, i int, file ledger.Screened) (err error) {
		lost[i], err = lostCopy(ctx, w.book, file)
		return err
	})
	switch {
	case err != nil || slices.Contains(lost, true):
		return ledger.CopyCause, err
	case job.Task == ledger.ErrorsTask, job.Task == ledger.ChangesTask: // The lake table has taken these rows, so none is to blame.
	case blamesRows(fault):
		// A statement that BigQuery accepts in a dry run can only have failed on its rows.
		if _, err := w.warehouse.DryRun(ctx, job); err == nil || cloud.Transient(err) {
			return ledger.DataCause, err
		}
	}
	return ledger.PermanentCause, nil
}

// blamesRows reports whether the fault is one that a row can cause.
func blamesRows(fault *warehouse.JobError) bool {
	return (fault.Reason == "invalidQuery" || fault.Reason == "invalid") && !fault.Transient()
}

func remedy(source *config.Source, batch ledger.Batch, job warehouse.Job, fault *warehouse.JobError) finding.Remedy {
	sync := finding.NewCommand("sync", source.Name)
	switch {
	case fault.OverByteLimit():
		return finding.Remedy{Text: "raise max_bytes_billed, or put the partition column in the key so that less is scanned"}
	case fault.TimedOut():
		return finding.Remedy{Text: "raise timeouts.query if the job ran out of time"}
	case job.Task == string(ledger.SchemaBatch):
		return finding.Remedy{Text: "undo the change of type, or run {next}", Next: finding.NewCommand("rebuild", source.Name)}
	case batch.Kind == ledger.SwapBatch:
		return finding.Remedy{Text: "the rebuilt table is kept: fix the cause, then run {next}", Next: sync}
	}
	return finding.Remedy{Text: "the files stay pending: fix the cause, then run {next}", Next: sync}
}

// errorOf returns a permanent failure as an error. One that the first release stored has only its text.
func errorOf(failure *ledger.Failure) error {
	if failure.Detail.Cause == "" {
		return cloud.Permanentf("%s", failure.Message)
	}
	return failure.Detail
}

func lostCopy(ctx context.Context, book ledger.Book, file ledger.Screened) (bool, error) {
	for _, name := range file.CopyNames() {
		if _, err := book.Copies.Object(name).Attrs(ctx); errors.Is(err, storage.ErrObjectNotExist) {
			return true, nil
		} else if err != nil {
			return false, fmt.Errorf("look up %s: %w", book.Copies.URI(name), err)
		}
	}
	return false, nil
}
