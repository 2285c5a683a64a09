// Package doctor checks a deployment against its configuration. It only reads.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/googleapis/gax-go/v2/apierror"
	"google.golang.org/api/googleapi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
)

// Check is a group of results.
type Check string

// The checks.
const (
	Location      Check = "location"
	Buckets       Check = "buckets"
	StorageView   Check = "storage view"
	Transfers     Check = "transfers"
	Topics        Check = "topics"
	Functions     Check = "functions"
	Triggers      Check = "triggers"
	Schedules     Check = "schedules"
	Permissions   Check = "permissions"
	Tables        Check = "tables"
	PolicyTags    Check = "policy tags"
	Configuration Check = "configuration"
	Trial         Check = "trial"
)

// Verdict is how a check came out.
type Verdict string

// The verdicts.
const (
	OK      Verdict = "ok"
	Problem Verdict = "miss"
	Unknown Verdict = "unknown" // the check could not be made, which is not healthy
	Skipped Verdict = "skipped" // the sandbox or the deployment has no such thing
)

// Result is one check's result for one subject.
type Result struct {
	Check   Check   `json:"check"`
	Subject string  `json:"subject"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
	Fix     string  `json:"fix,omitempty"`
}

// Failed reports whether the result needs attention.
func (f Result) Failed() bool { return f.Verdict == Problem || f.Verdict == Unknown }

// Examine checks the deployment of the given name. Without admin, it checks what a sandbox can show.
func Examine(ctx context.Context, env *cloud.Env, admin *Admin, name string) []Result {
	e := &exam{env: env, cfg: env.Config, admin: admin, name: name, accounts: map[string]string{}, policies: map[string]policyResult{}}
	e.data(ctx)
	tables := e.tables(ctx)
	if admin == nil {
		for _, skip := range []Result{
			{Check: Buckets, Subject: "access and lifecycle rules"},
			{Check: Functions, Subject: "state, timeouts and public access"},
			{Check: Triggers, Subject: "retries, deadlines and dead letters"},
			{Check: Schedules, Subject: "Cloud Scheduler's jobs"},
			{Check: Permissions, Subject: "the accounts' roles"},
		} {
			skip.Verdict, skip.Detail = Skipped, "the sandbox has none; use --cloud"
			e.results = append(e.results, skip)
		}
		return e.results
	}
	e.functions(ctx)
	e.permissions(ctx)
	for _, table := range tables {
		e.policyTags(ctx, table)
	}
	return e.results
}

type exam struct {
	env   *cloud.Env
	cfg   *config.Config
	admin *Admin
	name  string

	// sweepOnly is set for a deployment that has no Ingest function.
	sweepOnly bool
	// accounts holds the address that each deployed function runs as.
	accounts map[string]string
	policies map[string]policyResult
	results  []Result
}

const apply = "run `terraform apply`"

// subject gathers one check's results about one thing.
type subject struct {
	*exam
	check  Check
	title  string
	faulty bool
}

func (e *exam) about(check Check, title string) *subject {
	return &subject{exam: e, check: check, title: title}
}

func (s *subject) add(verdict Verdict, detail, fix string) {
	result := Result{s.check, s.title, verdict, detail, fix}
	s.faulty = s.faulty || result.Failed()
	if !slices.Contains(s.results, result) {
		s.results = append(s.results, result)
	}
}

// require records a problem unless the condition holds.
func (s *subject) require(holds bool, fix, format string, args ...any) bool {
	if !holds {
		s.add(Problem, fmt.Sprintf(format, args...), fix)
	}
	return holds
}

// done says what is so, if nothing was amiss.
func (s *subject) done(format string, args ...any) {
	if !s.faulty {
		s.add(OK, fmt.Sprintf(format, args...), "")
	}
}

// read reports whether a look-up succeeded. What is absent is a problem, and what is hidden is unknown.
func (s *subject) read(err error, what, fixIfAbsent string) bool {
	code, message := cloud.StatusCode(err), fmt.Sprint(err)
	if api, ok := errors.AsType[*googleapi.Error](err); ok && api.Message != "" {
		message = api.Message
	}
	switch {
	case err == nil:
		return true
	case code == http.StatusNotFound || status.Code(err) == codes.NotFound:
		s.add(Problem, what+" does not exist", fixIfAbsent)
	case code == http.StatusForbidden && serviceIsDisabled(err):
		s.add(Problem, "its API is not enabled: "+message, apply)
	case code == http.StatusForbidden && s.check == PolicyTags:
		s.add(Unknown, "you may not read "+what+": "+message, "ask the taxonomy's owner for roles/iam.securityReviewer on it, or to run this command")
	case code == http.StatusForbidden || status.Code(err) == codes.PermissionDenied:
		s.add(Unknown, "you may not read "+what+": "+message, "add yourself to the module's operators, and "+apply)
	default:
		s.add(Unknown, "could not read "+what+": "+message, "run this command again")
	}
	return false
}

func serviceIsDisabled(err error) bool {
	api, ok := apierror.FromError(err)
	return ok && api.Reason() == "SERVICE_DISABLED"
}
