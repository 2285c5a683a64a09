package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/functions/internal/costs"
	"github.com/freshet-data/freshet/functions/internal/sqlcheck"
	"github.com/freshet-data/freshet/functions/internal/watching"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/mart"
	"github.com/freshet-data/freshet/shared/phrase"
)

func (a *app) planCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "plan [SOURCE|MART...]",
		Short:             "Show the pending files, table changes, cost, marts and exact SQL of a sync",
		Example:           "  freshet plan\n  freshet plan actual_daily --cloud",
		ValidArgsFunction: a.completeFrom(plannedNames),
		RunE:              a.inSession(reads, a.plan),
	}
}

func plannedNames(cfg *config.Config) []string {
	return slices.Concat(sourceNames(cfg), martNames(cfg))
}

type plan struct {
	Sources []merge.Preview `json:"sources"`
	Marts   []martPlan      `json:"marts"`
	Edges   []mart.Edge     `json:"edges"`
	Costs   []costs.Line    `json:"daily_costs"`
}

func (a *app) plan(ctx context.Context, s *session, names []string) error {
	for _, name := range names {
		if known := plannedNames(s.Config); !slices.Contains(known, name) {
			return usagef("%s has no source or mart %q; %s", s.Config.Path, name, config.Suggest(name, known))
		}
	}
	chosen := func(name string) bool { return len(names) == 0 || slices.Contains(names, name) }
	if problems := sqlcheck.Sources(s.Config); len(problems) > 0 {
		return usageError{problems}
	}
	result := plan{Sources: []merge.Preview{}}
	var verdict error
	merging := map[string]bool{}
	for _, source := range s.Config.SourceList() {
		if !chosen(source.Name) {
			continue
		}
		preview, err := merge.New(s.Env, source).Preview(ctx)
		if err != nil {
			return fmt.Errorf("source %s: %w", source.Name, err)
		}
		if preview.Fault != nil {
			preview.Stopped, verdict = a.flags().Explain(preview.Fault), errReported
		}
		result.Sources = append(result.Sources, preview)
		merging[source.Name] = len(preview.Pending)+len(preview.Deleted) > 0
	}
	status, err := mart.ReadStatus(ctx, s.Env)
	if err != nil {
		return err
	}
	result.Marts, err = a.planMarts(ctx, s, status, chosen, merging)
	if err != nil {
		return err
	}
	result.Edges = status.Graph.Edges()
	result.Costs, err = costs.Expected(ctx, s.Env)
	if err != nil {
		return err
	}
	result.Costs = slices.DeleteFunc(result.Costs, func(line costs.Line) bool {
		return !chosen(line.Name) && !slices.ContainsFunc(result.Marts, func(m martPlan) bool { return m.Name == line.Name })
	})
	if slices.ContainsFunc(result.Marts, func(m martPlan) bool { return m.Error != "" }) {
		verdict = errReported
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
	a.printMartPlans(result.Marts)
	a.printCosts("Going by the recent batches, a day costs about", result.Costs)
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
	a.printf("%s: %s keeps %s", p.Source, p.Table, source.Keeps())
	if p.Paused {
		a.printf("  paused; %s lets it merge", a.suggest("resume"))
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
	a.printList("files wait for:", p.Waiting)
	a.printList("deleted, so their rows go:", p.Deleted)
	a.printList("will not load:", problems)
	for _, hold := range p.Held {
		a.printf("  %s", describeHeld(watching.Describe(hold, a.flags())))
	}
	a.printList(source.SourceID.String()+":", p.SourceChanges)
	a.printList(p.Table+":", p.LakeChanges)
	if p.Rebuild.Files > p.Sync.Files {
		a.printf("  a rebuild would read %s", describeEstimate(p.Rebuild))
	}
	if p.LooksUp {
		a.printf("  the partitions that the look-up finds will join the filters below")
	}
	a.printSteps(p.Steps, p.SQL)
	a.printf("")
}

func (a *app) printSteps(steps, statements []string) {
	a.printList("steps:", steps)
	for _, sql := range statements {
		a.printf("\n    %s;", strings.ReplaceAll(sql, "\n", "\n    "))
	}
}

func describeEstimate(e merge.Estimate) string {
	text := fmt.Sprintf("%s (%s) in %s, billing about %s, or $%.2f",
		phrase.Counted(e.Files, "file"), size(e.Bytes), phrase.Counted(e.Batches, "batch"), size(e.BilledBytes), e.USD)
	if e.StorageUSD >= 0.005 {
		text += fmt.Sprintf(", and $%.2f in Cloud Storage", e.StorageUSD)
	}
	return text
}
