package main

import (
	"context"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/functions/internal/doctor"
	"github.com/freshet-data/freshet/functions/internal/doctor/trial"
	"github.com/freshet-data/freshet/shared/cloud"
)

func (a *app) doctorCommand() *cobra.Command {
	var name string
	var tries bool
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check a deployment, and print the fix for each problem",
		Long: `Check a deployment against the configuration: the locations of buckets and datasets, the storage view,
transfers, topics, functions, the retries and deadlines of triggers, schedules, permissions,
policy tags and required partition filters. It also asks Merge for the configuration that it runs
with, which shows that a message gets through.

--trial then sends a few made-up rows through scratch tables in the work dataset, with the real
statements, to check what Freshet assumes of BigQuery. It touches no table of yours, costs under
a cent, and removes what it made.

Without --cloud, it checks what the sandbox has and lists what it skipped.`,
		Example: "  freshet doctor --cloud --trial\n  freshet doctor --cloud --name sales-feed --json",
		RunE: a.inSession(reads, func(ctx context.Context, s *session, _ []string) error {
			return a.doctor(ctx, s, name, tries)
		}),
	}
	command.Flags().StringVar(&name, "name", "freshet", "the Terraform module's `name`, which starts the functions' names")
	command.Flags().BoolVar(&tries, "trial", false, "also send made-up rows through scratch tables")
	return command
}

func (a *app) doctor(ctx context.Context, s *session, name string, tries bool) error {
	var admin *doctor.Admin
	if a.cloud {
		var err error
		admin, err = doctor.Connect(ctx, cloud.EndpointsFrom(os.Getenv))
		if err != nil {
			return err
		}
	}
	results := doctor.Examine(ctx, s.Env, admin, name)
	if a.cloud {
		results = append(results, a.examineDeployed(ctx, s, results, name))
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if tries { // If it is interrupted, its results still say whether it has left anything.
		results = append(results, a.try(ctx, s)...)
	}
	failed := slices.DeleteFunc(slices.Clone(results), func(f doctor.Result) bool { return !f.Failed() })
	var err error
	if a.json {
		err = printJSON(a, struct {
			OK       bool            `json:"ok"`
			Findings []doctor.Result `json:"findings"`
		}{len(failed) == 0, results})
	} else {
		a.printExam(results, failed)
		if a.cloud && !tries {
			a.notef("%s also checks what Freshet assumes of BigQuery", a.suggest("doctor", "--trial"))
		}
	}
	if err == nil && len(failed) > 0 {
		return errReported
	}
	return err
}

func (a *app) try(ctx context.Context, s *session) []doctor.Result {
	stop := context.AfterFunc(ctx, func() {
		a.notef("the trial ends its step and removes what it made; interrupt again to leave that to the next trial")
	})
	defer stop()
	return trial.Run(ctx, s.Env, trial.Checks())
}

// examineDeployed asks Merge for its configuration, unless it is known that no answer can come.
func (a *app) examineDeployed(ctx context.Context, s *session, known []doctor.Result, name string) doctor.Result {
	result := doctor.Result{Check: doctor.Configuration, Subject: a.configPath, Verdict: doctor.OK, Detail: "Merge answers, and runs with it"}
	if slices.ContainsFunc(known, func(f doctor.Result) bool {
		return f.Verdict == doctor.Problem && (f.Check == doctor.Functions && f.Subject == name+"-merge" || f.Check == doctor.Topics && f.Subject == s.Config.WakeTopic)
	}) {
		result.Verdict, result.Detail, result.Fix = doctor.Unknown, "Merge was not asked for its own", "fix Merge and its topic first"
		return result
	}
	switch difference, err := a.diffDeployed(ctx, s); {
	case err != nil:
		result.Verdict, result.Detail, result.Fix = doctor.Unknown, err.Error(), "read the Merge function's log; a new trigger takes two minutes to work"
	case difference != "":
		result.Verdict, result.Detail = doctor.Problem, "the functions run with another"
		result.Fix = "run `terraform apply`, or check out the deployed configuration\n" + difference
	}
	return result
}

func (a *app) printExam(results, failed []doctor.Result) {
	var rows [][]string
	skipped := 0
	for _, f := range results {
		if f.Verdict == doctor.Skipped {
			skipped++
		}
		if !f.Failed() {
			rows = append(rows, []string{string(f.Verdict), string(f.Check), f.Subject, f.Detail})
		}
	}
	a.printTable(headings("RESULT", "CHECK", "SUBJECT", "DETAIL"), rows)
	for _, f := range failed {
		a.printf("\n%s: %s, %s: %s\n  fix: %s", f.Verdict, f.Check, f.Subject, f.Detail, f.Fix)
	}
	a.printf("\n%d passed, %d failed, %d skipped.", len(rows)-skipped, len(failed), skipped)
}
