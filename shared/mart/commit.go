package mart

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/event"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// commit carries out a step, or finishes what another instance began. Anyone may repeat it at any
// later time: job ids are fixed, and the outcome can be written only once.
func (b *Builder) commit(ctx context.Context, open step) error {
	ended := outcome{Node: open.Node, Task: open.Task, Days: open.Days, State: state{}}
	maps.Copy(ended.State, open.Before)
	record := ended.State[open.Node]
	if record.Built != nil {
		ended.Previous = record.Built.Step
	}
	var err error
	switch open.Task {
	case CheckTask:
		ended.Jobs, err = b.finishChecks(ctx, open, &record)
	case EraseTask:
		ended.Jobs, err = b.finishErasure(ctx, open, &record)
	default:
		err = b.finishBuild(ctx, open, &record, &ended)
	}
	if err != nil {
		return err
	}
	ended.State[open.Node], ended.Time = record, b.now().UTC()
	ended, first, err := b.log.Commit(ctx, open.Step, ended)
	if err == nil && first {
		b.logOutcome(open.Step, ended)
	}
	return err
}

func (b *Builder) finishBuild(ctx context.Context, open step, record *record, ended *outcome) error {
	var result warehouse.Result
	if open.Job != nil {
		var err error
		if result, err = b.warehouse.Run(ctx, *open.Job); err != nil {
			return err
		}
		ended.Jobs = []warehouse.Result{result}
	}
	open.At = b.now().UTC()
	if open.OwnGates != nil {
		open.OwnGates.Step = open.Step
	}
	switch closed := closedGate(open.Gates, result.Error); {
	case closed != nil && closed.Verdict.Of != open.Node: // The fault is the source's, and the mart stays due.
		source := ended.State[closed.Verdict.Of]
		source.Checked = source.Checked.withClosedGate(*closed, open.At)
		ended.State[closed.Verdict.Of], ended.StoppedBy = source, &closed.Verdict
	case result.Error != nil || open.Refusal != "":
		record.Failure = failureOf(open, result, closed, record.Failure)
	default:
		return b.recordBuild(ctx, open, record)
	}
	return nil
}

// failureOf takes the gate that closed, if any, and the failure before this one.
func failureOf(open step, result warehouse.Result, closed *gate, earlier *Failure) *Failure {
	failure := &Failure{Attempt: open.Attempt, Since: open.At, Gates: open.OwnGates}
	if earlier != nil {
		failure.Since = earlier.Since
	}
	switch {
	case open.Refusal != "":
		failure.Message, failure.Detail, failure.Refused = open.Refusal, open.RefusalDetail, true
	case closed != nil:
		failure.Check = &closed.Verdict
		failure.Check.Unpublished, failure.Check.Since = true, failure.Since
		failure.Message = fmt.Sprintf("its new rows fail check %s, so its table stays as it was; fix the data, the SQL or the check", closed.Verdict.Check)
	default:
		failure.Transient, failure.JobID = result.Error.Transient(), result.JobID
		cause := fmt.Sprintf("job %s failed: %s", result.JobID, result.Error.Message)
		if !failure.Transient {
			cause += suspects(open.Gates)
		}
		failure.Detail = finding.Error{Code: warehouse.JobFailed, Cause: cause, Remedy: remedy(open.Node, result.Error)}
		failure.Message = failure.Detail.Error()
	}
	return failure
}

func (b *Builder) recordBuild(ctx context.Context, open step, record *record) error {
	table, err := b.warehouse.Table(ctx, open.Table)
	if table != nil {
		err = b.describe(ctx, open, table)
	}
	if cloud.Transient(err) {
		return err
	} else if err != nil {
		b.logger.Warn("the mart is built, but its table could not be read or described", "table", open.Node, "error", err.Error())
	}
	earlier := record.Built
	record.Built, record.Failure = &Build{Attempt: open.Attempt, Follows: open.follows(earlier), Left: stampOf(table)}, nil
	if earlier != nil {
		record.Built.Purge = earlier.Purge
	}
	if open.Conclusive {
		record.Built.Passed = open.OwnGates
		record.Built.Passed.Inputs[open.Node] = version{Number: open.Step, Mark: record.Built.Purge.mark()}
	}
	if table != nil && table.Type == bigquery.RegularTable {
		record.Built.Rows = new(int64(table.NumRows))
	}
	// The message goes before the outcome, so that whoever takes over from an instance that dies sends it.
	commit := event.NewCommit(event.MartCommit, open.Node, open.Table, open.Step, open.Author, open.Days)
	commit.Time, commit.Changed, commit.Rows = open.At, open.Days == nil || open.Days.Len() > 0, record.Built.Rows
	return b.announce(ctx, commit)
}

// describe sets the columns' descriptions and the clustering in one update. DDL takes a statement for each, and a table allows five in ten seconds.
func (b *Builder) describe(ctx context.Context, open step, table *bigquery.TableMetadata) error {
	fields, changed := schema.FromBigQuery(table.Schema), false
	for name, description := range open.Descriptions {
		if i := fields.Index(name); i >= 0 && fields[i].Description != description {
			fields[i].Description, changed = description, true
		}
	}
	update := bigquery.TableMetadataToUpdate{Clustering: warehouse.Clustering(open.Cluster)}
	if changed {
		update.Schema = fields.Over(table.Schema)
	} else if update.Clustering == nil {
		return nil
	}
	_, err := b.warehouse.Update(ctx, open.Table, update, table.ETag)
	return err
}

func remedy(name string, fault *warehouse.JobError) finding.Remedy {
	build := finding.NewCommand("build", name)
	switch {
	case fault.Transient():
		return finding.Remedy{Text: "it will be tried again"}
	case fault.OverByteLimit():
		return finding.Remedy{Text: "have the query read less, or raise max_bytes_billed and run {next}", Next: build}
	case fault.TimedOut():
		return finding.Remedy{Text: "if the job ran out of time, raise timeouts.query and run {next}", Next: build}
	}
	return finding.Remedy{Text: "fix the SQL or the data, or run {next} once the cause is gone", Next: build}
}

func (b *Builder) finishChecks(ctx context.Context, open step, record *record) ([]warehouse.Result, error) {
	jobs, verdicts, err := b.inspect(ctx, open.Checks)
	open.At = b.now().UTC()
	since := map[string]time.Time{}
	if record.Checked != nil {
		for _, earlier := range record.Checked.Failed {
			since[earlier.Check] = earlier.Since
		}
	}
	record.Checked = &inspection{Attempt: open.Attempt, FailingDays: map[string]schema.Partitions{}}
	for _, v := range verdicts {
		v.Since = cmp.Or(since[v.Check], open.At)
		record.Checked.Failed = append(record.Checked.Failed, v.FailedCheck)
		if v.days.Len() > 0 {
			record.Checked.FailingDays[v.Check] = v.days
		}
	}
	return jobs, err
}

func (b *Builder) logOutcome(number int64, ended outcome) {
	var processed, billed int64
	var ids []string
	for _, job := range ended.Jobs {
		processed, billed, ids = processed+job.BytesProcessed, billed+job.BytesBilled, append(ids, job.JobID)
	}
	log := b.logger.With("table", ended.Node, "step", number, "job_id", strings.Join(ids, " "), "bytes_processed", processed, "bytes_billed", billed)
	switch record := ended.State[ended.Node]; {
	case ended.Task == CheckTask:
		for _, failed := range record.Checked.Failed {
			if failed.Error != "" {
				failed.Error = "its job says why, and so does building it again" // BigQuery's message may quote a value.
			}
			if failed.OnFailure == config.Stop && !failed.Transient {
				log.Error("check failed; the marts downstream are stopped", "error", failed.String())
			} else {
				log.Warn("check failed", "error", failed.String())
			}
		}
		log.Info("checks ran", "failed", len(record.Checked.Failed))
	case ended.Task == EraseTask && record.Unerased != nil:
		log.Error("mart still has erased rows", "error", record.Unerased.Message)
	case ended.Task == EraseTask:
		log.Info("mart has followed an erasure")
	case ended.StoppedBy != nil:
		log.Warn("mart not built", "error", ended.StoppedBy.String())
	case record.Failure == nil:
		log.Info("mart built")
	case record.Failure.Transient:
		log.Warn("mart failed and will be built again", "error", record.Failure.Message)
	default:
		log.Error("mart failed", "error", record.Failure.Message)
	}
}
