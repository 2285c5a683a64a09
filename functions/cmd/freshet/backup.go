package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/functions/backup"
	"github.com/freshet-data/freshet/shared/backuplog"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
)

func (a *app) backupCommand() *cobra.Command {
	var request backup.Request
	command := &cobra.Command{
		Use:   "backup [NAME]",
		Short: "Run the dataset copies that are due, or the named one now, and verify them",
		Long: `Without a name, do what the Backup function does: start the copies that are due, and verify
those that have ended. With one, copy now. Exit 1 if a copy failed, is blocked, or has a
table that is missing, damaged or behind.

Copying is blocked while a table lacks rows that nobody asked Freshet to remove. If that loss
is meant, --allow-data-loss overwrites the copy. A later loss blocks it again.`,
		Example:           "  freshet backup\n  freshet backup lake_copy --json\n  freshet backup lake_copy --allow-data-loss",
		ValidArgsFunction: a.completeFrom(backupNames),
		RunE: a.inSession(writes, func(ctx context.Context, s *session, names []string) error {
			if request.AllowLoss && len(names) == 0 {
				return usagef("--allow-data-loss gives up rows of one backup; name it, as in %s", a.suggest("backup", "NAME", "--allow-data-loss"))
			}
			if len(names) > 0 {
				request.Only = s.Config.Backups[names[0]]
				if request.Only == nil {
					return usagef("%s has no backup %q; %s", s.Config.Path, names[0], config.Suggest(names[0], backupNames(s.Config)))
				}
			}
			return a.runBackups(ctx, s, request)
		}),
	}
	command.Flags().DurationVar(&request.Wait, "wait", 30*time.Minute, "follow a run for this `long`; a later call verifies one that takes longer")
	command.Flags().BoolVar(&request.AllowLoss, "allow-data-loss", false, "overwrite the copies of tables that have lost rows")
	return command
}

func backupNames(cfg *config.Config) []string { return slices.Sorted(maps.Keys(cfg.Backups)) }

func (a *app) runBackups(ctx context.Context, s *session, request backup.Request) error {
	bar := a.progress(-1, "copying")
	request.Flags = a.flags()
	results, err := backup.Run(ctx, s.Env, request)
	_ = bar.Finish() // It only draws.

	failed := false
	for _, result := range results {
		for i, found := range result.Findings {
			if found.Remedy.Text != "" {
				result.Findings[i].Next = found.Remedy.Describe(a.flags().Complete)
			}
		}
		failed = failed || finding.AnyFailure(result.Findings) || request.Only != nil && result.State == backup.Waiting
		for _, warning := range s.Config.Warnings {
			if warning.Key == "backups."+result.Backup && result.Run != "" {
				a.notef("warning: %s: %s", warning.Key, warning.Message)
			}
		}
		for _, loss := range result.Allowed {
			a.notef("%s: allowed: %s", result.Backup, loss)
		}
		if !a.json {
			a.printBackup(s, result)
		}
	}
	if a.json {
		err = errors.Join(err, printJSON(a, results))
	} else if len(results) == 0 {
		a.printf("%s has no backups.", s.Config.Path)
	}
	if err == nil && failed {
		return errReported
	}
	return err
}

func (a *app) printBackup(s *session, result backup.Result) {
	settings := s.Config.Backups[result.Backup]
	var summary string
	switch result.State {
	case backup.Done:
		summary = fmt.Sprintf("%s is copied to %s in %s, and verified", settings.From, settings.To.Dataset, settings.To.Location)
	case backup.Running:
		summary = "the run goes on; " + a.suggest("backup") + " verifies it once it has ended"
	case backup.Waiting:
		summary = "waiting: " + result.Reason
	case backup.NotDue:
		summary = "not due until " + s.formatTime(result.NextDue)
	case backup.OnDemand:
		summary = "has no schedule; " + a.suggest("backup", result.Backup) + " copies now"
	default:
		summary = string(result.State)
	}
	if result.State != backup.Done && !result.CopiedAt.IsZero() {
		summary += " (last verified copy: " + s.formatTime(result.CopiedAt) + ")"
	}
	a.printf("%s: %s", result.Backup, summary)
	var rows [][]string
	for _, table := range result.Tables {
		kept := count(int64(table.Rows))
		if table.Modified.IsZero() {
			kept = ""
		}
		rows = append(rows, []string{table.Table, strings.ReplaceAll(string(table.Outcome), "_", " "), kept, table.Note})
	}
	if len(rows) > 0 {
		a.printTable(headings("TABLE", "OUTCOME", "#ROWS", "NOTE"), rows)
	}
	// The command's own error says why a call failed.
	a.printBackupFindings(slices.DeleteFunc(result.Findings, func(f finding.Finding) bool { return f.Code == backuplog.CallFailed }))
}

func (a *app) printBackupFindings(findings []finding.Finding) {
	for _, finding := range findings {
		a.printf("\n%s [%s]: %s\n  next: %s", finding.Severity, finding.Code, finding.Message, finding.Next)
		if finding.Statement != "" {
			a.printf("  %s", finding.Statement)
		}
	}
}
