package warehouse

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
)

// JobFailed is the code of the error that reports a job's permanent failure.
const JobFailed finding.Code = "job_failed"

// JobError is why a job that is DONE changed nothing.
type JobError struct {
	Reason string `json:"reason"`
	// Message quotes no row, so it may be stored and sent.
	Message string `json:"message"`
	// original is BigQuery's own message, where Message stands in for it.
	original *private.Text
}

func (e *JobError) Error() string { return e.Message }

// Unwrap lets private.Reveal find BigQuery's own message.
func (e *JobError) Unwrap() error {
	if e.original == nil {
		return nil
	}
	return *e.original
}

// transientTexts mark conflicts, rate limits and faults that ask for a retry. BigQuery can give
// these the reason of a bad query, so only their text tells them apart.
var transientTexts = []string{
	"Could not serialize access", "aborted due to concurrent update", "Too many DML statements outstanding",
	"Exceeded rate limits", "Job exceeded rate limits", "Retrying the job may solve the problem", "Retrying may solve the problem",
}

// valueFaults are the phrases after which BigQuery quotes a row's value.
var valueFaults = []string{
	"Bad int64 value", "Bad double value", "Bad bool value", "Invalid NUMERIC value", "Invalid BIGNUMERIC value",
	"Invalid datetime", "Invalid date", "Invalid timestamp", "Invalid time", "Failed to parse input string",
}

// transientText returns the transient text in a message, or "". It ignores a quoted value, because
// a row that holds such a text would otherwise be retried for ever.
func transientText(message string) string {
	for _, phrase := range valueFaults {
		message, _, _ = strings.Cut(message, phrase)
	}
	return firstIn(message, transientTexts)
}

// firstIn returns the first of the phrases that the message has, or "".
func firstIn(message string, phrases []string) string {
	for _, phrase := range phrases {
		if strings.Contains(message, phrase) {
			return phrase
		}
	}
	return ""
}

// Transient reports whether the same job could succeed under a new id.
func (e *JobError) Transient() bool {
	return cloud.TransientReason(e.Reason) || transientText(e.Message) != ""
}

// OverByteLimit reports whether max_bytes_billed stopped the job. Google documents only the text of this error.
func (e *JobError) OverByteLimit() bool { return strings.Contains(e.Message, "bytes billed") }

// OverPartitionLimit reports whether the table has no room for more partitions, which only the text tells.
func (e *JobError) OverPartitionLimit() bool {
	return strings.Contains(e.Message, "partitions when the job finishes")
}

// TimedOut reports whether the job may have run out of time. BigQuery enforces a job's timeout by
// cancelling it, so the reason is "stopped", as for a job that someone cancelled.
func (e *JobError) TimedOut() bool { return e.Reason == "timeout" || e.Reason == "stopped" }

// TooHeavy reports whether a job with less to do might succeed.
func (e *JobError) TooHeavy() bool {
	return e.TimedOut() || e.Reason == "resourcesExceeded" || e.Reason == "billingTierLimitExceeded"
}

var unfilteredTable = regexp.MustCompile(`Cannot query over table '([^']+)[.:](\w+)\.([^'.]+)' without a filter`)

// Unfiltered returns the table whose require_partition_filter stopped the job, if one did.
func (e *JobError) Unfiltered() (schema.TableID, bool) {
	part := unfilteredTable.FindStringSubmatch(e.Message)
	if part == nil {
		return schema.TableID{}, false
	}
	return schema.TableID{Project: part[1], Dataset: part[2], Table: part[3]}, true
}

// StorageViewIsOff reports whether a query failed because INFORMATION_SCHEMA.TABLE_STORAGE is not
// enabled. That error, too, has no reason of its own.
func StorageViewIsOff(err error) bool {
	failure, ok := errors.AsType[*JobError](err)
	return ok && strings.Contains(failure.Message, "hasn't been enabled")
}

// rowlessReasons are the reasons of failures that no row causes. Their messages quote no row.
var rowlessReasons = []string{
	"accessDenied", "billingNotEnabled", "billingTierLimitExceeded", "bytesBilledLimitExceeded", "duplicate", "notFound", "quotaExceeded",
	"rateLimitExceeded", "jobRateLimitExceeded", "resourceInUse", "resourcesExceeded", "responseTooLarge", "stopped", "tableUnavailable", "timeout",
}

// knownFaults are BigQuery's phrases for permanent faults. A message is cut down to the first of them that it has.
var knownFaults = slices.Concat([]string{
	"Query exceeded limit for bytes billed", "bytes billed", "hasn't been enabled", "Too many partitions",
	"UPDATE/MERGE must match at most one source row for each target row", "Scalar subquery produced more than one element", "division by zero",
}, valueFaults, []string{
	"overflow", "is out of bounds", "Array cannot have a null element", "Required field", "Error while reading",
})

// constantError matches a call of ERROR whose text is part of the statement, and so comes from no row.
var constantError = regexp.MustCompile(`\bERROR\((?:"((?:\\.|[^\\"])+)"|'([^\\'"]+)')\)`)

// failureOf describes a job that ran and failed. BigQuery's message often quotes the value that it could
// not take, and Google promises no wording. So the message is passed on only where no row can be in it.
func (c Client) failureOf(ctx context.Context, job Job, id string, failure *bigquery.Error) *JobError {
	message, certain := publicMessage(job.SQL, id, failure)
	if !certain { // A dry run reads no row, so the part of the message that it gives too is about the statement.
		if _, err := c.dryRun(ctx, job); err != nil && strings.Contains(failure.Message, err.Error()) {
			message = err.Error()
		}
	}
	return &JobError{failure.Reason, message, new(private.Withhold(failure.Message, message))}
}

// publicMessage gives what may be told of a job's failure. It reports false if that says nothing of the cause.
func publicMessage(sql, id string, failure *bigquery.Error) (string, bool) {
	if slices.Contains(rowlessReasons, failure.Reason) {
		return failure.Message, true
	}
	rest := "BigQuery's message may quote a row, and is kept with job " + id
	if text := transientText(failure.Message); text != "" { // The text must survive, because Transient looks for it.
		return text + "; the rest of " + rest, true
	}
	for _, call := range constantError.FindAllStringSubmatch(sql, -1) {
		if text, err := strconv.Unquote(`"` + call[1] + call[2] + `"`); err == nil && strings.Contains(failure.Message, text) {
			return text, true
		}
	}
	if phrase := firstIn(failure.Message, knownFaults); phrase != "" {
		return phrase + "; the rest of " + rest, true
	}
	return failure.Reason + "; " + rest, cloud.TransientReason(failure.Reason)
}

// Withhold cuts a message that is BigQuery's own down to what may be told.
func (e *JobError) Withhold(jobID string) {
	e.Message, _ = publicMessage("", jobID, &bigquery.Error{Reason: e.Reason, Message: e.Message})
}

// FailureOf reads the failure of an earlier job again, for private.Reveal. It returns nil if the job cannot be read or did not fail.
func (c Client) FailureOf(ctx context.Context, id string) error {
	done, err := c.bigQuery.JobFromIDLocation(ctx, id, c.config.Location)
	if err != nil {
		return nil //nolint:nilerr // Only those who may see the job get its message.
	}
	if failure, ok := errors.AsType[*bigquery.Error](done.LastStatus().Err()); ok {
		return private.Withhold(failure.Message, "job "+id+" failed")
	}
	return nil
}
