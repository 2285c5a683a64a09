package main

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/functions/internal/costs"
	"github.com/freshet-data/freshet/functions/internal/deployment"
	"github.com/freshet-data/freshet/functions/internal/sqlcheck"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/phrase"
)

func (a *app) validateCommand() *cobra.Command {
	var against string
	command := &cobra.Command{
		Use:   "validate",
		Short: "Check the configuration, offline",
		Long: `Check the configuration and its SQL offline, and report every problem with its line and fix.
With --cloud, the project, the locations and the buckets must be set too.
With --against, also say what deploying it over the old one does, and exit 1 if that stops a source or mart.`,
		Example: "  freshet validate\n  freshet validate --cloud --json\n  freshet validate --against ../main/freshet.yaml",
		RunE:    func(*cobra.Command, []string) error { return a.validate(against) },
	}
	command.Flags().StringVar(&against, "against", "", "the deployed configuration `file`, with its SQL and schema files beside it")
	return command
}

type validation struct {
	OK       bool            `json:"ok"`
	Problems config.Problems `json:"problems"`
	Warnings config.Problems `json:"warnings"`
	// Keeps says in words which rows each source's lake table holds.
	Keeps map[string]string `json:"keeps"`
	Costs []costs.Line      `json:"daily_costs,omitempty"`
	// Effects is set with --against.
	Effects []deployment.Effect `json:"effects,omitzero"`
}

func (a *app) validate(against string) error {
	a.notef("target: %s, offline", a.configPath)
	cfg, err := config.Load(a.configPath, a.configOptions())
	problems, hasProblems := errors.AsType[config.Problems](err)
	if err != nil && !hasProblems {
		return usageError{err}
	}
	if !sqlcheck.Available {
		a.notef("SQL is not checked: this freshet was built without cgo")
	}
	martProblems, martWarnings := sqlcheck.Marts(cfg, problems)
	problems, cfg.Warnings = slices.Concat(problems, sqlcheck.Sources(cfg), martProblems).Sorted(), slices.Concat(cfg.Warnings, martWarnings).Sorted()
	result := validation{len(problems) == 0, append(config.Problems{}, problems...), append(config.Problems{}, cfg.Warnings...), map[string]string{}, nil, nil}
	if result.OK {
		result.Costs = costs.Least(cfg)
		for _, source := range cfg.Sources {
			result.Keeps[source.Name] = source.Keeps()
		}
	}
	if result.OK && against != "" {
		if info, err := os.Stat(against); err != nil || info.IsDir() {
			return usagef("--against %s is not a file; name the deployed configuration, such as ../main/freshet.yaml", against)
		}
		old, err := config.Load(against, a.configOptions())
		if err != nil {
			return usagef("the configuration of --against cannot be read:\n%w", err)
		}
		result.Effects = deployment.Effects(old, cfg, a.flags())
	}
	if a.json {
		if err := printJSON(a, result); err != nil {
			return err
		}
	} else {
		a.printValidation(cfg, result)
	}
	if !result.OK {
		return usageError{errReported}
	} else if slices.ContainsFunc(result.Effects, func(e deployment.Effect) bool { return e.Stops }) {
		return errReported
	}
	return nil
}

func (a *app) printValidation(cfg *config.Config, result validation) {
	for _, problem := range result.Problems {
		a.printf("error: %s", problem)
	}
	for _, alike := range groupsOf(result.Warnings, func(p config.Problem) string { return p.Key[strings.LastIndexByte(p.Key, '.')+1:] + p.Message }) {
		var others []string
		for _, other := range alike[1:] {
			others = append(others, other.Key)
		}
		if a.printf("warning: %s", alike[0]); len(others) > 0 {
			a.printf("  the same for %s", phrase.Few(others))
		}
	}
	if !result.OK {
		a.notef("%s has %s", cfg.Path, phrase.Counted(len(result.Problems), "problem"))
		return
	}
	for _, alike := range groupsOf(cfg.SourceList(), (*config.Source).Keeps) {
		var tables []string
		for _, source := range alike {
			tables = append(tables, source.LakeID.String())
		}
		if len(tables) == 1 {
			a.printf("%s keeps %s", tables[0], alike[0].Keeps())
		} else {
			a.printf("Each of %s keeps %s", phrase.Few(tables), alike[0].Keeps())
		}
	}
	a.printCosts("With one batch for each source, a day costs at least", result.Costs)
	a.printf("%s is valid", cfg.Path)
	switch {
	case result.Effects == nil:
	case len(result.Effects) == 0:
		a.printf("Deploying it changes nothing.")
	default:
		a.printf("Deploying it does this:")
	}
	for _, effect := range result.Effects {
		a.printf("  %s: %s", effect.Of, effect.Does)
	}
}
