package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/phrase"
)

// verifyReport is the result of `verify`. A dry run has only the estimate.
type verifyReport struct {
	OK       bool           `json:"ok"`
	Estimate merge.Estimate `json:"estimate"`
	*merge.Verification
	// Error says why one of several sources could not be verified.
	Error string `json:"error,omitempty"`
}

func (a *app) verifyCommand() *cobra.Command {
	var days dayFlags
	var dryRun bool
	command := &cobra.Command{
		Use:   "verify SOURCE... | --all [--from DAY --to DAY]",
		Short: "Check that a lake table is what its landed files give",
		Long: `Merge the landed files into scratch tables, and compare those with the lake table and its companions.
Nothing that readers see changes, and merging goes on meanwhile. It exits 1 if a row differs.`,
		Example:           "  freshet verify actual_daily\n  freshet verify --all\n  freshet verify actual_daily --from 2026-10-01 --to 2026-10-11 --cloud --dry-run",
		ValidArgsFunction: a.completeFrom(sourceNames),
		PreRunE:           func(*cobra.Command, []string) error { return days.parse(true) },
		RunE: a.inSession(writes, func(ctx context.Context, s *session, names []string) error {
			sources, err := s.sources(names)
			if err != nil {
				return err
			}
			if len(names) == 1 {
				return a.verify(ctx, merge.New(s.Env, sources[0]), days.Days, dryRun)
			}
			return a.verifyEach(ctx, s, sources, days.Days, dryRun)
		}),
	}
	days.add(command)
	someOrAll(command)
	command.Flags().BoolVar(&dryRun, "dry-run", false, "only say what it would read and cost")
	return command
}

func (a *app) verification(ctx context.Context, m *merge.Merger, days merge.Days, dryRun bool) (report verifyReport, err error) {
	if report.Estimate, err = m.PriceVerification(ctx, days); err != nil || dryRun {
		report.OK = err == nil
		return report, err
	}
	a.notef("Reading %s for %s.", describeEstimate(report.Estimate), m.Source.Name)
	err = a.withProgress(ctx, m, func(ctx context.Context, m *merge.Merger) error {
		result, err := m.Verify(ctx, days)
		report.Verification, report.OK = &result, err == nil && result.Agrees()
		return err
	})
	return report, err
}

// verifyEach goes on after a source that cannot be verified, and sums up those that agree in a line.
func (a *app) verifyEach(ctx context.Context, s *session, sources []*config.Source, days merge.Days, dryRun bool) (err error) {
	all := struct {
		OK      bool                    `json:"ok"`
		Sources map[string]verifyReport `json:"sources"`
	}{true, map[string]verifyReport{}}
	var agreeing []string
	for _, source := range sources {
		report, err := a.verification(ctx, merge.New(s.Env, source), days, dryRun)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			report.Error = a.flags().Explain(err)
			a.notef("error: %s: %s", source.Name, report.Error)
		case a.json:
		case dryRun:
			a.printf("%s: it would read %s.", source.Name, describeEstimate(report.Estimate))
		case report.OK && report.Files > 0 && report.Unchecked == 0 && len(report.Gone)+len(report.Pending)+len(report.UncheckedColumns) == 0:
			agreeing = append(agreeing, source.Name)
		default:
			a.printf("%s:", source.Name)
			a.printVerification(*report.Verification)
			a.printf("")
		}
		all.Sources[source.Name], all.OK = report, all.OK && report.OK
	}
	if a.json {
		err = printJSON(a, all)
	} else if len(agreeing) > 0 {
		a.printf("The rows of %s agree with their landed files: %s.", phrase.Counted(len(agreeing), "source"), phrase.Few(agreeing))
	}
	if err == nil && !all.OK {
		return errReported
	}
	return err
}

func (a *app) verify(ctx context.Context, m *merge.Merger, days merge.Days, dryRun bool) error {
	report, err := a.verification(ctx, m, days, dryRun)
	switch {
	case err != nil:
	case a.json:
		err = printJSON(a, report)
	case dryRun:
		a.printf("It would read %s.", describeEstimate(report.Estimate))
	default:
		a.printVerification(*report.Verification)
	}
	if err == nil && !report.OK {
		return errReported
	}
	return err
}

func (a *app) printVerification(v merge.Verification) {
	var rows [][]string
	for _, table := range v.Tables {
		rows = append(rows, []string{table.Table, count(table.Missing), count(table.Extra), count(table.Different)})
	}
	if len(rows) > 0 {
		a.printTable(headings("TABLE", "#MISSING", "#EXTRA", "#DIFFERENT"), rows)
	}
	for _, table := range v.Tables {
		if table.Query != "" {
			a.printf("To see the rows of %s that differ, until %s: %s", table.Table, table.Expires.Format(time.DateOnly), table.Query)
		}
	}
	if v.Unchecked > 0 {
		a.printf("%s could not be checked against any landed file.", phrase.Counted(v.Unchecked, "row"))
	}
	a.printList("gone from the bucket, or overwritten:", v.Gone)
	a.printList("excluded, or in a folder that is not complete:", v.LeftOut)
	a.printList("left out, as they wait to be merged:", v.Pending)
	a.printList("records that were not compared, as they have fields that are not declared:", v.UncheckedColumns)
	a.printList("fields of the files that the table lacks:", v.MissingColumns)
	if len(v.Unmerged) > 0 && !v.Paused {
		a.printf("Merge has yet to take %s; run %s, and verify again.", phrase.Counted(len(v.Unmerged), "file"), a.suggest("sync", v.Source))
	}
	a.printList("not merged:", v.Unmerged)
	a.printVerdict(v)
}

func (a *app) printVerdict(v merge.Verification) {
	files := phrase.Counted(v.Files, "landed file")
	switch {
	case !v.Agrees() && v.Paused:
		a.printf("The source is paused, so its table may only be behind; run %s, and verify again.", a.suggest("resume", v.Source))
	case !v.Agrees() && len(v.Unmerged) > 0: // The sync may be all that it takes.
	case !v.Agrees():
		a.printf("%s gives the files of some days their rows again. A row that came from no file takes a DELETE.",
			a.suggest("reload", v.Source, "--from", "DAY", "--to", "DAY"))
	case v.Files == 0:
		a.printf("Nothing was compared, because no landed file holds what the table has.")
	case v.Unchecked > 0:
		a.printf("The other rows agree with %s.", files)
	default:
		a.printf("The rows agree with %s.", files)
	}
}
