package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/functions/merge"
)

func (a *app) planCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "plan [SOURCE...]",
		Short:             "Show the pending files, table changes, cost and exact SQL of a sync",
		Example:           "  freshet plan\n  freshet plan actual_daily --cloud",
		ValidArgsFunction: a.completeFrom(sourceNames),
		RunE:              a.inSession(reads, a.plan),
	}
}

type plan struct {
	Sources []merge.Preview `json:"sources"`
}

func (a *app) plan(ctx context.Context, s *session, names []string) error {
	sources, err := s.sources(names)
	if err != nil {
		return err
	}
	if problems := checkWhere(s.Config); len(problems) > 0 {
		return usageError{problems}
	}
	result := plan{Sources: []merge.Preview{}}
	var verdict error
	for _, source := range sources {
		preview, err := merge.New(s.Env, source).Preview(ctx)
		if err != nil {
			return fmt.Errorf("source %s: %w", source.Name, err)
		}
		if result.Sources = append(result.Sources, preview); preview.Stopped != "" {
			verdict = errReported
		}
	}
	if a.json {
		if err := printJSON(a, result); err != nil {
			return err
		}
		return verdict
	}
	for _, preview := range result.Sources {
		a.printPreview(s, preview)
	}
	return verdict
}

// listed is how many items of a long list are printed.
const listed = 10

func (a *app) printList(title string, items []string) {
	if len(items) == 0 {
		return
	}
	a.printf("  %s", title)
	for _, item := range items[:min(len(items), listed)] {
		a.printf("    %s", item)
	}
	if len(items) > listed {
		a.printf("    and %s more; --json lists them all", count(len(items)-listed))
	}
}

func (a *app) printPreview(s *session, p merge.Preview) {
	source := s.Config.Sources[p.Source]
	a.printf("%s: %s keeps %s", p.Source, p.Table, source.History())
	if p.Paused {
		a.printf("  paused; `freshet resume` lets it merge")
	}
	if p.Stopped != "" {
		a.printf("  stopped: %s", p.Stopped)
	}
	var pending, problems []string
	for _, object := range p.Pending {
		pending = append(pending, fmt.Sprintf("%s (%s)", object.Name, size(object.Size)))
	}
	for _, problem := range p.Problems {
		problems = append(problems, problem.File+": "+problem.Reason)
	}
	if len(pending) == 0 {
		a.printf("  no file is pending")
	}
	a.printList("pending: "+describeEstimate(p.Sync), pending)
	a.printList("deleted, so their rows go:", p.Deleted)
	a.printList("will not load:", problems)
	a.printList(source.SourceID.String()+":", p.SourceChanges)
	a.printList(p.Table+":", p.LakeChanges)
	if p.Rebuild.Files > p.Sync.Files {
		a.printf("  a rebuild would read %s", describeEstimate(p.Rebuild))
	}
	for _, sql := range p.SQL {
		a.printf("\n    %s;", strings.ReplaceAll(sql, "\n", "\n    "))
	}
	a.printf("")
}

func describeEstimate(e merge.Estimate) string {
	return fmt.Sprintf("%s (%s) in %s, billing about %s, or $%.2f",
		counted(e.Files, "file"), size(e.Bytes), counted(e.Batches, "batch"), size(e.BilledBytes), e.USD)
}
