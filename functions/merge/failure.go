package merge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// failed returns the state after a job's failure.
func (m *Merger) failed(ctx context.Context, batch ledger.Batch, job warehouse.Job, fault *warehouse.JobError) (ledger.State, error) {
	state, now := batch.Before, m.Env.Now().UTC()
	failure := &ledger.Failure{Message: fault.Message, Since: now, At: now, Settings: batch.Settings}
	if state.Failure != nil {
		failure.Since, failure.Inserted, failure.Updated = state.Failure.Since, state.Failure.Inserted, state.Failure.Updated
	}
	state.Failure = failure

	var loaded []string
	for _, file := range batch.Files {
		if file.RowsCopy != "" {
			loaded = append(loaded, file.Marker())
		}
	}
	var err error
	failure.Cause, err = m.diagnose(ctx, batch, job, fault, len(loaded))
	switch failure.Cause {
	case ledger.DataCause, ledger.SizeCause:
		state.Suspects = loaded
	case ledger.PermanentCause:
		state.Suspects, failure.Message = nil, fmt.Sprintf("job %s failed: %s; %s", job.ID, fault.Message, m.remedy(batch, fault))
	}
	return state, err
}

var tooHeavy = []string{"resourcesExceeded", "billingTierLimitExceeded", "timeout"}

// diagnose looks for the cause instead of trusting the error's wording, which Google does not promise.
func (m *Merger) diagnose(ctx context.Context, batch ledger.Batch, job warehouse.Job, fault *warehouse.JobError, files int) (ledger.Cause, error) {
	if fault.Transient() {
		return ledger.TransientCause, nil
	}
	if job.Input == nil {
		return ledger.PermanentCause, nil
	}
	lost := make([]bool, len(batch.Files))
	err := parallel.Each(ctx, batch.Files, func(ctx context.Context, i int, file ledger.Screened) (err error) {
		lost[i], err = m.lostCopy(ctx, file)
		return err
	})
	switch {
	case err != nil || slices.Contains(lost, true):
		return ledger.CopyCause, err
	case job.Task == ledger.ErrorsTask:
	case slices.Contains(tooHeavy, fault.Reason) && files > 1:
		return ledger.SizeCause, nil
	case fault.Reason == "invalidQuery" || fault.Reason == "invalid":
		// A statement that BigQuery accepts in a dry run can only have failed on its rows.
		if _, err := m.warehouse.DryRun(ctx, job); err == nil || cloud.Transient(err) {
			return ledger.DataCause, err
		}
	}
	return ledger.PermanentCause, nil
}

func (m *Merger) remedy(batch ledger.Batch, fault *warehouse.JobError) string {
	switch {
	case strings.Contains(fault.Message, "bytes billed"):
		return "raise max_bytes_billed, or put the partition column in the key so that less is scanned"
	case fault.Reason == "timeout" || fault.Reason == "stopped":
		return "raise timeouts.query if the job ran out of time"
	case batch.Kind == ledger.SchemaBatch:
		return fmt.Sprintf("undo the change of type, or run `freshet rebuild %s`", m.Source.Name)
	}
	return "the files stay pending: fix the cause, then run `freshet sync`"
}
