package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/functions/backup"
	"github.com/freshet-data/freshet/functions/watchdog"
	"github.com/freshet-data/freshet/functions/watchdog/page"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/phrase"
)

func (a *app) statusCommand() *cobra.Command {
	var pagePath string
	command := &cobra.Command{
		Use:   "status",
		Short: "Say whether each layer is fresh, and which one stopped",
		Long: `Judge each layer by its data, as the Watchdog does, and exit 1 unless all are fresh.
It scans no table, changes nothing and sends no alert.`,
		Example: "  freshet status\n  freshet status --cloud --html status.html",
		RunE:    a.inSession(reads, func(ctx context.Context, s *session, _ []string) error { return a.status(ctx, s, pagePath) }),
	}
	command.Flags().StringVar(&pagePath, "html", "", "also write the status page to this `file`")
	return command
}

// watchdogOptions make the commands that a report suggests work from where this one was run.
func (a *app) watchdogOptions() watchdog.Options {
	return watchdog.Options{Deployed: a.cloud, ConfigPath: a.flags().ConfigPath}
}

func (a *app) gatherPage(ctx context.Context, env *cloud.Env, report watchdog.Report) page.Page {
	shown := page.Gather(ctx, env, report)
	shown.Flags, shown.BackupCosts = a.flags(), map[string]*page.BackupCost{}
	for _, f := range backup.Forecasts(env.Config, shown.Storage.Audit) {
		shown.BackupCosts[f.Backup] = &page.BackupCost{TotalUSD: f.TotalUSD, LiveUSD: f.LiveUSD, RetainedUSD: f.RetainedUSD, TransferUSD: f.TransferUSD}
	}
	return shown
}

func (a *app) status(ctx context.Context, s *session, pagePath string) error {
	report := watchdog.Check(ctx, s.Env, a.watchdogOptions())
	if err := ctx.Err(); err != nil {
		return err
	}
	if !a.json {
		a.printStatus(s, report)
	} else if err := printJSON(a, report); err != nil {
		return err
	}
	if pagePath != "" {
		var html bytes.Buffer
		err := a.gatherPage(ctx, s.Env, report).Render(&html)
		if err == nil {
			err = os.WriteFile(pagePath, html.Bytes(), 0o644)
		}
		if err != nil {
			return fmt.Errorf("write the status page: %w; give --html a file in a folder that you can write to", err)
		}
		a.notef("The status page is in %s", pagePath)
	}
	if !report.OK {
		return errReported
	}
	return nil
}

// reasonWidth keeps the table compact. What it cuts off is printed below.
const reasonWidth = 68

// brief is the first clause of a long reason.
func brief(reason string) string {
	if text.StringWidth(reason) > reasonWidth {
		reason, _, _ = strings.Cut(reason, "; ")
	}
	return reason
}

// listedHealthy is how many sources, marts and backups without a problem get rows of their own.
const listedHealthy = 5

// triage puts first the layers of each name that has a problem. It leaves the others out if they are many, and names them.
func triage(layers []watchdog.Row) (shown []watchdog.Row, summedUp []string) {
	var healthy []watchdog.Row
	for _, ofName := range groupsOf(layers, func(row watchdog.Row) string { return row.Name }) {
		if slices.ContainsFunc(ofName, func(row watchdog.Row) bool {
			return row.State != watchdog.Fresh || len(row.Findings) > 0 || row.Paused || !row.MutedUntil.IsZero()
		}) {
			shown = append(shown, ofName...)
		} else {
			healthy, summedUp = append(healthy, ofName...), append(summedUp, ofName[0].Name)
		}
	}
	if len(summedUp) <= listedHealthy {
		return append(shown, healthy...), nil
	}
	return shown, summedUp
}

func (a *app) printStatus(s *session, report watchdog.Report) {
	const minutes = "2006-01-02 15:04 MST"
	zone := s.Config.Timezone.Location()
	var cells [][]string
	shown, healthy := triage(report.Layers)
	for _, row := range shown {
		state, since := string(row.State), ""
		if row.Paused {
			state += ", paused"
		}
		if !row.MutedUntil.IsZero() {
			state += ", muted"
		}
		if row.Since != nil {
			since = row.Since.In(zone).Format(minutes)
		}
		cells = append(cells, []string{string(row.Layer), row.Name, state, since, text.Snip(brief(row.Reason), reasonWidth, "…")})
	}
	if len(cells) > 0 || len(healthy) == 0 {
		a.printTable(headings("LAYER", "NAME", "STATE", "SINCE", "REASON"), cells)
	}
	if len(healthy) > 0 {
		a.printf("%d are fresh in every layer: %s", len(healthy), phrase.Few(healthy))
	}

	// Each note is one line, so that an object's name cannot pass for a step to take.
	var notes []string
	note := func(next, format string, args ...any) {
		notes = append(notes, fmt.Sprintf(format, args...))
		if next != "" {
			notes = append(notes, "  next: "+next)
		}
	}
	for _, row := range report.Layers {
		if row.Code != "" {
			note(row.Next, "%s is %s [%s]: %s", row.ID, row.State, row.Code, row.Reason)
		}
	}
	for _, row := range shown {
		if row.Code == "" && brief(row.Reason) != row.Reason {
			note("", "%s: %s", row.ID, row.Reason)
		}
	}
	mentioned := map[string]bool{}
	for _, row := range report.Layers {
		for _, finding := range row.Findings {
			note(finding.Next, "%s [%s]: %s", row.ID, finding.Code, finding.Message)
		}
		if !row.MutedUntil.IsZero() && !mentioned[row.Name] {
			mentioned[row.Name] = true
			note("", "%s is muted until %s", row.Name, row.MutedUntil.In(zone).Format(minutes))
		}
	}
	for _, warning := range report.Warnings {
		note("", "warning: %s", warning)
	}
	if len(notes) > 0 {
		a.printf("")
	}
	for _, line := range notes {
		a.printf("%s", strings.ReplaceAll(line, "\n", `\n`))
	}
}
