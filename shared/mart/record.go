package mart

import (
	"context"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/erasure"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/store"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Task is what a step does to a node.
type Task string

// The tasks, which are also the jobs' labels.
const (
	BuildTask Task = "mart"
	CheckTask Task = "check"
	EraseTask Task = erasure.Task
)

// version changes whenever a table's rows may have.
type version struct {
	// Number is a source's last changing batch, or a mart's last good step.
	Number int64 `json:"number,omitempty"`
	// Mark stands for a lake table's columns, a mart's last purge, or a declared table's metadata.
	Mark string `json:"mark,omitempty"`
}

// Attempt is what a step was made from. The same ingredients are not tried twice without a reason.
type Attempt struct {
	Step int64 `json:"step"`
	// At is when the step ended.
	At time.Time `json:"at"`
	// Day is the extract_date that a snapshot wrote.
	Day civil.Date `json:"day,omitzero"`
	// Expires is the next midnight, for SQL that reads the clock.
	Expires time.Time `json:"expires,omitzero"`
	// Recipe is a fingerprint of the SQL and the settings.
	Recipe string             `json:"recipe"`
	Inputs map[string]version `json:"inputs,omitempty"`
	// Partial says that a build was to write only some days.
	Partial bool `json:"partial,omitempty"`
	// Erasures are those that all of a build's inputs had followed.
	Erasures erasures `json:"erasures,omitempty"`
	// RowsBefore is the size of the table as a build found it, by which Backup sees rows deleted by hand.
	RowsBefore *int64 `json:"rows_before,omitempty"`
}

// Build is a mart's good build.
type Build struct {
	Attempt
	// Rows is the size of the table afterwards. It is nil for a view, or a script that leaves no table.
	Rows *int64 `json:"rows,omitempty"`
	// Passed is set if the build's gates showed that the whole table passes its stop checks.
	Passed *Attempt `json:"passed,omitempty"`
	// Follows are the erasures that the table has followed. Left is the table after the build, or after a later step has looked for their rows.
	Follows erasures `json:"follows,omitempty"`
	Left    stamp    `json:"left,omitzero"`
	Purge   Purge    `json:"purge,omitzero"`
}

// Failure is a run of failed builds, of which Attempt is the last.
type Failure struct {
	Attempt
	Message string `json:"message"`
	// Detail is Message in parts, where it has a remedy.
	Detail finding.Error `json:"detail,omitzero"`
	Since  time.Time     `json:"since"`
	// Transient says that a retry may succeed, and is coming.
	Transient bool `json:"passing,omitempty"`
	// Refused says that the fault showed before any job ran, so looking again is free.
	Refused bool `json:"refused,omitempty"`
	// JobID names the job that failed, unless a gate failed it.
	JobID string `json:"job_id,omitempty"`
	// Gates is what the mart's own stop checks were made from. A change of that calls for another build.
	Gates *Attempt `json:"gates,omitempty"`
	// Check is set if one of them found rows.
	Check *FailedCheck `json:"check,omitempty"`
}

// FailedCheck is a check that found rows, or could not run.
type FailedCheck struct {
	// Of names the source or mart.
	Of        string           `json:"of"`
	Check     string           `json:"check"`
	OnFailure config.OnFailure `json:"on_failure"`
	// Rows counts the rows found. It is zero if a gate found them, because a gate does not count.
	Rows int64 `json:"rows"`
	// Places gives the file and line of the first few of a source's rows. No verdict holds a value.
	Places []string `json:"places,omitempty"`
	// Unpublished says that the rows were those of a build, which was therefore rolled back.
	Unpublished bool `json:"unpublished,omitempty"`
	// Error says why the check could not run, and JobID names the job that failed.
	JobID     string    `json:"job_id,omitempty"`
	Error     string    `json:"error,omitempty"`
	Transient bool      `json:"passing,omitempty"`
	Since     time.Time `json:"since"`
}

// inspection is the last run of a node's checks.
type inspection struct {
	Attempt
	Failed []FailedCheck `json:"failed,omitempty"`
	// FailingDays holds, by check, the days of all its failing rows, where those are known.
	FailingDays map[string]schema.Partitions `json:"failing_days,omitempty"`
	// Recheck says that a build has since found rows that this run did not.
	Recheck bool `json:"recheck,omitempty"`
}

// record is what is known of one node.
type record struct {
	Built   *Build      `json:"built,omitempty"`
	Failure *Failure    `json:"failure,omitempty"`
	Checked *inspection `json:"checked,omitempty"`
	// Unerased is set while the last try to delete erased rows is a failed one.
	Unerased *Failure `json:"unerased,omitempty"`
}

// state holds the records by name. Each entry of the log carries it whole.
type state map[string]record

// step is one entry of the log: all that is needed to carry it out, whoever does so.
type step struct {
	Attempt
	Node  string         `json:"node"`
	Task  Task           `json:"task"`
	Table schema.TableID `json:"table"`
	// Job is the statements of a build or an erasure. It is nil if there is nothing to run.
	Job *warehouse.Job `json:"job,omitempty"`
	// Days are those that a partial build writes.
	Days *schema.Partitions `json:"days,omitempty"`
	// Found is the table as the step found it.
	Found stamp `json:"found,omitzero"`
	// KeepsRows says that the table may keep rows from before the build.
	KeepsRows bool `json:"keeps_rows,omitempty"`
	// Descriptions are written on the columns afterwards, where the statements have not.
	Descriptions map[string]string `json:"descriptions,omitempty"`
	// Cluster is set afterwards too, on a table that could not be replaced.
	Cluster []string `json:"cluster,omitempty"`
	// Gates are the checks inside the job.
	Gates []gate `json:"gates,omitempty"`
	// OwnGates is what those of the mart itself are made from, and Conclusive says that passing them holds for its whole table.
	OwnGates   *Attempt `json:"own_gates,omitempty"`
	Conclusive bool     `json:"conclusive,omitempty"`
	// Refusal is why a build fails without a job.
	Refusal       string         `json:"refusal,omitempty"`
	RefusalDetail finding.Error  `json:"refusal_detail,omitzero"`
	Checks        []plannedCheck `json:"checks,omitempty"`
	// Author is the random name of the call that planned it.
	Author string `json:"author"`
	// LeasedUntil is the time until which its author waits for it, and then builds whatever else is due.
	LeasedUntil time.Time `json:"attended_until,omitzero"`
	Before      state     `json:"before,omitempty"`
}

// plannedCheck is a check's job, and its verdict should it fail. One that cannot run has an error already.
type plannedCheck struct {
	Job     warehouse.Job `json:"job"`
	Verdict FailedCheck   `json:"verdict"`
}

// outcome is how a step ended.
type outcome struct {
	Node string             `json:"node"`
	Task Task               `json:"task"`
	Jobs []warehouse.Result `json:"jobs,omitempty"`
	// Time is zero in format version 1.
	Time time.Time `json:"time,omitzero"`
	// Days is that of the step, and Previous the mart's last good build before it.
	Days     *schema.Partitions `json:"days,omitempty"`
	Previous int64              `json:"previous,omitempty"`
	// StoppedBy is the check of a source that kept a build from being published.
	StoppedBy *FailedCheck `json:"stopped_by,omitempty"`
	State     state        `json:"state"`
}

type head = store.Head[step, outcome]

func folder(env *cloud.Env) store.Folder { return store.Root(env).In("marts") }

func openLog(env *cloud.Env) store.Log[step, outcome] {
	return store.Log[step, outcome]{Folder: folder(env).In("log")}
}

func stateOf(h head) state {
	if h.Open != nil {
		return h.Open.Before
	}
	return h.Last.State
}

// Position returns the number of the last step that has ended. Later builds have a greater Step.
func Position(ctx context.Context, env *cloud.Env) (int64, error) {
	if len(NewGraph(env.Config).active()) == 0 {
		return 0, nil
	}
	h, err := openLog(env).Head(ctx)
	return position(h), err
}

func position(h head) int64 {
	if h.Open != nil {
		return h.Number - 1
	}
	return h.Number
}
