package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/functions/internal/tracing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/phrase"
)

func (a *app) traceCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "trace OBJECT",
		Short:   "Say what happened to a file",
		Long:    "Say what happened to each generation of a file: ignored, refused and why, pending, or merged by which job.",
		Example: "  freshet trace raw/actual_daily/dt=2026-10-11/part-0.ndjson",
		RunE:    a.inSession(reads, a.trace),
	}
}

func (a *app) trace(ctx context.Context, s *session, args []string) error {
	name, err := objectName(s.Config, args[0])
	if err != nil {
		return err
	}
	result, err := tracing.Object(ctx, s.Env, name, a.flags())
	if err != nil {
		return err
	}
	if a.json {
		return printJSON(a, result)
	}
	a.printTrace(s, result)
	return nil
}

func (a *app) printTrace(s *session, t tracing.Trace) {
	if t.InBucket {
		a.printf("%s", t.Object)
	} else {
		a.printf("%s (no longer in the bucket)", t.Object)
	}
	for _, step := range t.Steps {
		line := step.Source + ": " + step.State
		if step.Rows > 0 || step.State == string(ledger.Merged) {
			line += ", " + phrase.Counted(step.Rows, "row")
		}
		if step.OpenErrors > 0 {
			line += ", " + phrase.Counted(step.OpenErrors, "open error record")
		}
		if step.JobID != "" {
			line += ", by job " + step.JobID
		}
		if step.Generation != 0 {
			line += fmt.Sprintf(" (generation %d, uploaded %s)", step.Generation, s.formatTime(step.Uploaded))
		}
		a.printf("  %s", line)
		if step.Counts != nil && step.State != string(ledger.Refused) {
			a.printf("    %s", describeCounts(*step.Counts))
		}
		if batch := step.Batch; batch != nil {
			a.printf("    its batch of %s: %s", phrase.Counted(batch.Files, "file"), describeCounts(batch.Counts))
		}
		if len(step.AbsentColumns) > 0 {
			a.printf("    lacks the declared columns %s, which load as NULL", strings.Join(step.AbsentColumns, ", "))
		}
		for _, reason := range step.Reasons {
			a.printf("    %s", reason)
		}
	}
}
