// Package trial checks what Freshet assumes of BigQuery, by sending made-up rows through the real pipeline.
// It writes only to a folder of its own in the work bucket, and to tables of its own in the work dataset.
package trial

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/freshet-data/freshet/functions/internal/doctor"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/finding"
)

const (
	// stepTime bounds one step of a check, and the removal of what the trial made.
	stepTime = 4 * time.Minute
	// abandonedAfter is longer than any trial runs.
	abandonedAfter = 3 * time.Hour
)

// Check tries one assumption, on a source of its own.
type Check struct {
	// Name is that of the assumption in docs/deploy-reference.md.
	Name string
	// holds says what a pass shows, and avoid what not to rely on after a failure.
	holds, avoid string
	// settings are the source's, in YAML.
	settings string
	steps    []step
}

// Run returns a result for each check, and then one for the removal of what they made.
//
// Once ctx is cancelled it starts no other step, but it lets the one under way end.
// A job that was cut loose could otherwise make a table after the rest had been removed.
func Run(ctx context.Context, env *cloud.Env, checks []Check) []doctor.Result {
	if len(env.Config.Sources) == 0 {
		return []doctor.Result{{Check: doctor.Trial, Subject: "scratch tables", Verdict: doctor.Skipped, Detail: "a pipeline without a source has no work dataset"}}
	}
	// Merge would otherwise create the dataset.
	if _, err := env.BigQuery.Dataset(env.Config.Datasets.Work).Metadata(ctx); err != nil {
		return []doctor.Result{{
			Check: doctor.Trial, Subject: "dataset " + env.Config.Datasets.Work, Verdict: doctor.Unknown,
			Detail: "the trial has no place for its tables: " + err.Error(), Fix: "run `terraform apply`, with yourself among the module's operators",
		}}
	}
	var results []doctor.Result
	own := newScratch(env)
	for _, check := range checks {
		results = append(results, check.judge(check.try(ctx, own)))
	}
	removal := doctor.Result{Check: doctor.Trial, Subject: "clean-up", Verdict: doctor.OK, Detail: "its files and tables are removed"}
	if err := toItsEnd(ctx, own.remove); err != nil {
		removal.Verdict, removal.Detail = doctor.Problem, err.Error()
		removal.Fix = fmt.Sprintf("delete %s, or leave that to a trial that runs %v hours from now or later", own, abandonedAfter.Hours())
	}
	return append(results, removal)
}

var errInterrupted = errors.New("the trial was interrupted")

func (c Check) try(ctx context.Context, own scratch) error {
	p, err := own.pipeline(c)
	for i := 0; i < len(c.steps) && err == nil; i++ {
		if ctx.Err() != nil {
			return errInterrupted
		}
		err = toItsEnd(ctx, func(ctx context.Context) error { return c.steps[i](ctx, p) })
	}
	return err
}

func toItsEnd(ctx context.Context, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepTime)
	defer cancel()
	return step(ctx)
}

const again = "run this command again"

// mismatch is a result that differs from the assumed one.
type mismatch struct{ what, got, want string }

func (m mismatch) Error() string { return fmt.Sprintf("%s: got %s, want %s", m.what, m.got, m.want) }

// judge tells an assumption that has failed from one that could not be tried.
func (c Check) judge(err error) doctor.Result {
	result := doctor.Result{Check: doctor.Trial, Subject: c.Name, Verdict: doctor.OK, Detail: c.holds}
	if err == nil {
		return result
	}
	result.Verdict, result.Detail = doctor.Unknown, err.Error()
	if found, ok := errors.AsType[finding.Error](err); ok { // Its remedy is for a source that will be gone.
		result.Detail = found.Cause
	}
	switch _, differs := errors.AsType[mismatch](err); {
	case !differs && cloud.Transient(err):
		result.Fix = again
	case !differs && isDenied(err):
		result.Fix = "add yourself to the module's operators, and run `terraform apply`"
	default:
		result.Verdict, result.Fix = doctor.Problem, "do not rely on "+c.avoid+", and report this output to Freshet's maintainers"
	}
	return result
}

func isDenied(err error) bool {
	// Of a batch's failure only the text comes back.
	return cloud.StatusCode(err) == http.StatusForbidden || strings.Contains(err.Error(), "Access Denied")
}
