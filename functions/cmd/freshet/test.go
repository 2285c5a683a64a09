package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/functions/internal/cases"
	"github.com/freshet-data/freshet/functions/internal/sqlcheck"
	"github.com/freshet-data/freshet/functions/internal/watching"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/mart"
	"github.com/freshet-data/freshet/shared/phrase"
	"github.com/freshet-data/freshet/shared/warehouse"
)

func (a *app) testCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "test [NAME...]",
		Short: "Run your own cases, each in a throwaway sandbox",
		Long: `Run each tests/NAME/ beside the configuration in a throwaway sandbox.
given/ mirrors the bucket. expect/DATASET.TABLE.csv holds the rows, in any order, of the columns
that its header names. setup.sql, if there is one, runs first.`,
		Example:           "  freshet test\n  freshet test late_file",
		ValidArgsFunction: a.completeFrom(cases.Names),
		RunE:              func(command *cobra.Command, names []string) error { return a.test(command.Context(), names) },
	}
}

// caseResult is how one case ended. Its notes are about rows and files that did not load, which a case may expect.
type caseResult struct {
	Name        string             `json:"name"`
	OK          bool               `json:"ok"`
	Errors      []string           `json:"errors,omitempty"`
	Differences []cases.Difference `json:"differences,omitempty"`
	Notes       []string           `json:"notes,omitempty"`
}

func (a *app) test(ctx context.Context, names []string) error {
	if a.cloud {
		return usagef("tests run only in a sandbox; drop --cloud")
	}
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	} else if problems := sqlcheck.Sources(cfg); len(problems) > 0 {
		return usageError{problems}
	}
	chosen, err := chooseCases(cfg, names)
	if err != nil {
		return usageError{err}
	}
	var results []caseResult
	var verdict error
	for _, name := range chosen {
		result, err := a.runCase(ctx, cfg, name)
		if err != nil {
			return err
		} else if !result.OK {
			verdict = errReported
		}
		results = append(results, result)
		if !a.json {
			a.printCase(result)
		}
	}
	if a.json {
		return cmp.Or(printJSON(a, results), verdict)
	}
	return verdict
}

// chooseCases also takes a case's folder for its name.
func chooseCases(cfg *config.Config, names []string) ([]string, error) {
	known := cases.Names(cfg)
	if len(known) == 0 {
		return nil, fmt.Errorf("there is no case to run; write one in %s, with the folders given and expect", cases.Folder(cfg, "NAME"))
	} else if len(names) == 0 {
		return known, nil
	}
	for i, name := range names {
		names[i] = filepath.Base(name)
		if !slices.Contains(known, names[i]) {
			return nil, fmt.Errorf("there is no case %q; %s", name, config.Suggest(names[i], known))
		}
	}
	return names, nil
}

func (a *app) runCase(ctx context.Context, cfg *config.Config, name string) (caseResult, error) {
	result := caseResult{Name: name}
	c, err := cases.Read(cfg, name)
	if err != nil {
		result.Errors = []string{err.Error()}
		return result, nil //nolint:nilerr // The other cases still run.
	}
	s, err := a.openThrowaway(ctx, cfg)
	if err != nil {
		return result, err
	}
	if err := a.runPipeline(ctx, s, c, &result); err != nil {
		result.Errors = append(result.Errors, err.Error())
	}
	comparer := cases.Comparer{Warehouse: warehouse.New(s.Env), Format: cellText}
	for _, expected := range c.Expects {
		if difference, err := comparer.Compare(ctx, expected); err != nil {
			result.Errors = append(result.Errors, err.Error())
		} else if difference != nil {
			result.Differences = append(result.Differences, *difference)
		}
	}
	result.OK = len(result.Errors)+len(result.Differences) == 0
	return result, errors.Join(ctx.Err(), s.close())
}

// runPipeline uploads all of the case's files, and only then merges them and builds the marts.
func (a *app) runPipeline(ctx context.Context, s *session, c cases.Case, result *caseResult) error {
	missing, err := c.SetUp(ctx, warehouse.New(s.Env), s.Config)
	if err != nil {
		return err
	}
	for _, name := range missing {
		result.Notes = append(result.Notes, fmt.Sprintf("the declared table %s does not exist; list its columns in the configuration, or create it in setup.sql", name))
	}
	if err := a.give(ctx, s, c, result); err != nil {
		return err
	}
	for _, source := range s.Config.SourceList() {
		merger := merge.New(s.Env, source)
		if err := merger.Sync(ctx); err != nil {
			return err
		}
		state, err := merger.Book.State(ctx)
		if err != nil {
			return err
		}
		open, err := merger.Book.Unresolved(ctx, state)
		if err != nil {
			return err
		} else if len(open) > 0 {
			worst := open[max(0, slices.IndexFunc(open, func(file ledger.Unresolved) bool { return file.Status == ledger.Refused }))]
			example := slices.Concat([]string{strconv.Quote(worst.Name)}, worst.Reasons[:min(len(worst.Reasons), 1)])
			result.Notes = append(result.Notes, fmt.Sprintf("%s has %s, such as of %s", source.ErrorsID(), phrase.Counted(state.OpenErrors, "record"), strings.Join(example, ": ")))
		}
	}
	marts := a.runBuilder(ctx, s, mart.NewBuilder(s.Env, mart.Sweep), 0, mart.NewGraph(s.Config).Nodes)
	for _, m := range marts.Marts {
		if m.Result == watching.MartFailed {
			result.Errors = append(result.Errors, fmt.Sprintf("mart %s failed: %s", m.Name, m.Reason))
		} else if m.Reason != "" {
			result.Notes = append(result.Notes, fmt.Sprintf("mart %s is not built: %s", m.Name, m.Reason))
		}
	}
	for _, check := range marts.FailedChecks {
		if check.OnFailure == config.Stop {
			result.Errors = append(result.Errors, check.String())
		}
	}
	if marts.Fault != "" {
		return errors.New(marts.Fault)
	}
	return nil
}

func (a *app) give(ctx context.Context, s *session, c cases.Case, result *caseResult) error {
	if c.Given == "" {
		return nil
	}
	files, err := listUploads(c.Given, "")
	if err != nil {
		return err
	}
	var names []string
	for _, file := range files {
		names = append(names, file.object.Name)
	}
	unread := cases.Unread(s.Config, names)
	result.Notes = append(result.Notes, unread...)
	if len(unread) > 0 && len(unread) == len(names) {
		result.Errors = append(result.Errors, fmt.Sprintf("no file below %s is read; lay them out as in the bucket", c.Given))
	}
	return a.upload(ctx, s, completersLast(s.Config, files), true)
}

func (a *app) printCase(r caseResult) {
	if r.OK {
		a.printf("ok    %s", r.Name)
	} else {
		a.printf("FAIL  %s", r.Name)
	}
	for _, text := range r.Errors {
		a.printf("  error: %s", text)
	}
	for _, d := range r.Differences {
		a.printf("  %s differs (- expected, + found):\n      %s", d.Table, d.Columns)
		a.printDiffering("-", d.Missing)
		a.printDiffering("+", d.Unexpected)
		for _, cell := range d.Untyped {
			a.printf("  note: %s", cell)
		}
	}
	for _, note := range r.Notes {
		a.printf("  note: %s", note)
	}
}

func (a *app) printDiffering(sign string, rows []string) {
	const shown = 50
	for _, row := range rows[:min(len(rows), shown)] {
		a.printf("    %s %s", sign, row)
	}
	if len(rows) > shown {
		a.printf("    %s and %s more; --json lists them all", sign, count(len(rows)-shown))
	}
}
