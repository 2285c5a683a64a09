package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file decides what follows a job's failure.

const (
	// maxRetries is how often one call runs a batch again after a transient failure.
	maxRetries = 4
	// coolDown keeps a burst of trigger messages from each repeating a job that cannot succeed.
	coolDown = 5 * time.Minute
	// maxStrikes is how often a file must fail alone before it is blamed. Once may be BigQuery's own fault.
	maxStrikes = 2
	// maxSetAside bounds the files that are set aside. If more fail alone, the cause is unlikely to be in the files.
	maxSetAside = 10
)

// Evidence is what is known of a job that failed. Google promises no wording of errors, so the engine looks for the cause.
type Evidence struct {
	// Job is the index of the job in its batch.
	Job   int
	Fault *warehouse.JobError
	// LostCopy says that a copy which the job reads is gone.
	LostCopy bool
	// Analyses says that BigQuery accepts the job in a dry run, which reads no row.
	Analyses bool
}

// BlamesRows reports whether the fault is one that a row can cause.
func BlamesRows(fault *warehouse.JobError) bool {
	return (fault.Reason == "invalidQuery" || fault.Reason == "invalid") && !fault.Transient() && !strings.Contains(fault.Message, statement.UnlistedCopy)
}

// IsHeavy reports whether a job with less to do might succeed.
func (s Setup) IsHeavy(fault *warehouse.JobError) bool {
	return fault.TooHeavy() || fault.OverByteLimit() && int64(s.Config.MaxBytesBilled) >= LeastBilled(s.Source)
}

func (s Setup) cause(job warehouse.Job, e Evidence, files int) ledger.Cause {
	switch {
	case e.Fault.Transient():
		return ledger.TransientCause
	case e.LostCopy:
		return ledger.CopyCause
	case s.IsHeavy(e.Fault) && files > 0:
		return ledger.SizeCause
	case job.Input == nil || files == 0 || !BlamesRows(e.Fault) || !e.Analyses:
		return ledger.PermanentCause
	case (s.Source.InParts() || s.Source.RecordsSnapshots()) && e.Job == 0 && job.Task == ledger.ChangesTask: // These write their changes first.
	case s.Source.InParts(), !ledger.WritesLake(job.Task):
		return ledger.SizeCause // A table has taken the file's rows, so it cannot be refused. It can only be set aside.
	}
	return ledger.DataCause
}

// Failed returns the state after one of a batch's jobs has failed, and the ledger edits that hold for the jobs before it.
func (s Setup) Failed(batch ledger.Batch, e Evidence, now time.Time) (ledger.State, ledger.Edits) {
	job, state := batch.Jobs[e.Job], batch.Before
	var earlier ledger.Failure
	failure := &ledger.Failure{Message: e.Fault.Message, Since: now, At: now, Settings: batch.Settings}
	if state.Failure != nil {
		earlier = *state.Failure
		failure.Since = earlier.Since
		failure.Inserted, failure.Updated, failure.Deleted = earlier.Inserted, earlier.Updated, earlier.Deleted
	}
	var files []string
	for _, file := range batch.Files {
		if !batch.Kind.Repairs() && (file.Loads() || job.Task == ledger.ErrorsTask) {
			files = append(files, file.Key())
		}
	}
	failure.Cause = s.cause(job, e, len(files))
	detail := finding.Error{Code: warehouse.JobFailed, Cause: fmt.Sprintf("job %s failed: %s", job.ID, e.Fault.Message), Remedy: s.remedy(batch, job, e.Fault)}
	if failure.Cause == ledger.DataCause || failure.Cause == ledger.SizeCause {
		if failure.Strikes = 1; slices.Equal(files, state.Suspects) && (failure.Cause == earlier.Cause || failure.Cause == ledger.SizeCause) {
			failure.Strikes += earlier.Strikes
		}
		state.Suspects = files
		state = narrowed(state, failure, batch, detail)
	}
	if failure.Cause == ledger.PermanentCause {
		state.Suspects, failure.Detail, failure.Message = nil, detail, detail.Error()
	}

	var edits ledger.Edits
	switch begun := e.Job > 0; {
	case batch.Kind.Repairs() && (begun || failure.Cause == ledger.TransientCause || state.Unfinished != nil):
		state, edits = batch.After, batch.Edits
		state.Unfinished = &ledger.Unfinished{Kind: batch.Kind, Jobs: batch.Jobs[e.Job:], Whole: batch.Whole, Extent: batch.Extent, Scratch: batch.Scratch}
	case begun && batch.Kind == ledger.SwapBatch:
		state = state.SwapInterrupted(job.Task != string(ledger.SwapBatch))
	case begun:
		edits, state.Feed = batch.PartialEdits, batch.After.Feed
	}
	state.Failure = failure
	return state, edits
}

// narrowed ends the halving of a batch that cannot get smaller: it sets its file aside, or makes the failure permanent.
func narrowed(state ledger.State, failure *ledger.Failure, batch ledger.Batch, why finding.Error) ledger.State {
	lone := state.Suspects[0]
	others := slices.DeleteFunc(slices.Clone(state.SetAside), func(aside ledger.SetAside) bool { return aside.Marker == lone })
	switch wasAside := len(others) < len(state.SetAside); {
	case failure.Strikes < maxStrikes && !wasAside:
	case batch.Whole, batch.Indivisible:
		failure.Cause = ledger.PermanentCause
	case len(state.Suspects) > 1 || failure.Cause == ledger.DataCause:
	case len(others) >= maxSetAside:
		failure.Cause = ledger.PermanentCause
	default:
		i := slices.IndexFunc(batch.Files, func(file ledger.BatchFile) bool { return file.Key() == lone })
		why.Cause = fmt.Sprintf("%q cannot be merged even alone, because %s", batch.Files[i].Name, why.Cause)
		state.Suspects, state.SetAside = nil, append(others, ledger.SetAside{Marker: lone, Batch: batch.Number, Why: why})
	}
	return state
}

func (s Setup) remedy(batch ledger.Batch, job warehouse.Job, fault *warehouse.JobError) finding.Remedy {
	sync, rebuild := finding.NewCommand("sync", s.Source.Name), finding.NewCommand("rebuild", s.Source.Name)
	switch table, isUnfiltered := fault.Unfiltered(); {
	case isUnfiltered:
		return finding.Remedy{Text: "this job must read all of that table, so run " + warehouse.AllowUnfiltered(table) + ", and then {next}", Next: sync}
	case fault.OverByteLimit():
		return finding.Remedy{Text: "raise max_bytes_billed, or put the partition column in the key so that less is scanned"}
	case fault.TimedOut():
		return finding.Remedy{Text: "raise timeouts.query if the job ran out of time"}
	case fault.OverPartitionLimit():
		return finding.Remedy{Text: "set a longer partition_grain, such as month, then run {next}", Next: rebuild}
	case job.Task == string(ledger.SchemaBatch):
		return finding.Remedy{Text: "undo the change of type, or run {next}", Next: rebuild}
	case batch.Kind == ledger.SwapBatch:
		return finding.Remedy{Text: "the rebuilt table is kept: fix the cause, then run {next}", Next: sync}
	case batch.Kind.Repairs():
		return finding.Remedy{Text: "fix the cause and run {next} to finish the " + string(batch.Kind) + ", or run {other}", Next: sync, Other: rebuild}
	case fault.TooHeavy():
		return finding.Remedy{Text: "the files stay pending: retract and upload them in smaller parts, or fix the cause and run {next}", Next: sync}
	}
	return finding.Remedy{Text: "the files stay pending: fix the cause, then run {next}", Next: sync}
}

// afterFailure returns what must come before anything is paid for at this head, if anything must.
func (f *Facts) afterFailure() Step {
	failure, call := f.State().Failure, f.Call
	if failure == nil || call.pausedAt == f.Head.Number {
		return nil
	}
	duringCall := f.Head.Number > call.Inherited
	cooling := call.Goal == UntilIdle && failure.Settings == f.Settings && f.Now.Sub(failure.At) < coolDown
	switch {
	case failure.Cause == ledger.PermanentCause && (duringCall || cooling):
		return Stop{failure.Detail}
	case !duringCall || failure.Cause == ledger.DataCause || failure.Cause == ledger.SizeCause:
		return nil
	case call.retries == maxRetries:
		return Stop{fmt.Errorf("%d batches in a row failed, and the next call will try again: %s", call.retries+1, failure.Message)}
	}
	return Pause{}
}

// suspects returns the markers of the last batch that failed on its files, as far as they are still pending.
func (f *Facts) suspects() []string {
	return slices.DeleteFunc(slices.Clone(f.State().Suspects), func(key string) bool { return f.Pending != nil && !f.Pending.Has(key) })
}

// setAside returns the files that are set aside, as far as they are still pending and the source still takes them.
func (f *Facts) setAside() []ledger.SetAside {
	return slices.DeleteFunc(slices.Clone(f.State().SetAside), func(aside ledger.SetAside) bool {
		return f.Pending != nil && !slices.ContainsFunc(f.Pending.Waiting, func(w ledger.Waiting) bool {
			return w.Key == aside.Marker && f.Place(landing.Object{Name: w.Object}).Verdict == landing.Admitted
		})
	})
}

// blames returns the message with which a file has failed alone twice on its rows, if it has.
func (f *Facts) blames(key string) (string, bool) {
	state := f.State()
	if failure := state.Failure; failure != nil && failure.Cause == ledger.DataCause && failure.Strikes >= maxStrikes && slices.Equal(state.Suspects, []string{key}) {
		return failure.Message, true
	}
	message, failing := f.Failing[key]
	return message, failing
}

// IsWary reports whether a batch has failed in a way that too many partitions can cause, so that the next should look them up.
func (f *Facts) IsWary() bool {
	state := f.State()
	return len(state.Suspects)+len(state.SetAside) > 0 || state.Failure != nil && state.Failure.Cause == ledger.PermanentCause
}

// setFileAside takes a file on which the query before the batch is too heavy.
func (f *Facts) setFileAside(marker ledger.Marker, fault *warehouse.JobError) Step {
	batch := f.NewBatch(ledger.SchemaBatch)
	why := finding.Error{
		Code: warehouse.JobFailed, Cause: fmt.Sprintf("%q cannot be merged even alone, because a query over its rows failed: %s", marker.Name, fault.Message),
		Remedy: f.remedy(*batch, warehouse.Job{}, fault),
	}
	aside := f.setAside()
	if len(aside) >= maxSetAside || slices.ContainsFunc(aside, func(a ledger.SetAside) bool { return a.Marker == marker.Key() }) {
		return Stop{why}
	}
	batch.After.Suspects, batch.After.SetAside = nil, append(aside, ledger.SetAside{Marker: marker.Key(), Batch: batch.Number, Why: why})
	return Log{batch}
}
