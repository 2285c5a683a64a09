package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/functions/backup"
	"github.com/freshet-data/freshet/shared/backuplog"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/phrase"
)

func (a *app) auditCommand() *cobra.Command {
	var forecast bool
	var whatIf forecastFlags
	command := &cobra.Command{
		Use:   "audit",
		Short: "Report storage and its cost, or forecast what copies will cost",
		Long: `Report the live, time-travel and fail-safe bytes of the lake, the marts and every backup, their
monthly cost under both billing models, and what would lower it. No dataset is changed.

--forecast shows where each backup's cost will settle. With --size it prices a copy that you
describe instead, and needs no configuration. Exit 1 if storage is unknown or a backup is over budget.`,
		Example: "  freshet audit\n  freshet audit --forecast\n  freshet audit --forecast --size 100GiB --every 24h --time-travel 7d",
		RunE: func(command *cobra.Command, args []string) error {
			switch given := whatIf.given(command); {
			case given != "" && !forecast:
				return usagef("--%s describes a copy to forecast; add --forecast", given)
			case given != "" && !command.Flags().Changed("size"):
				return usagef("--%s describes a copy of a given size; add --size, or drop it to forecast the configured backups", given)
			case given != "":
				return a.forecastWhatIf(command, whatIf)
			}
			return a.inSession(reads, func(ctx context.Context, s *session, _ []string) error { return a.runAudit(ctx, s, forecast) })(command, args)
		},
	}
	command.Flags().BoolVar(&forecast, "forecast", false, "forecast the steady state of the backups")
	whatIf.declare(command)
	return command
}

// auditReport is the JSON of `freshet audit`.
type auditReport struct {
	backuplog.Audit
	Forecasts []backup.Forecast `json:"forecasts"`
	pricing
	// Modelled says that the bytes are the sandbox's estimates.
	Modelled bool `json:"modelled"`
}

func (a *app) runAudit(ctx context.Context, s *session, forecast bool) error {
	audit := backup.Audit(ctx, s.Env)
	var err error
	if s.sandbox != nil { // In Google Cloud the record is the function's, made with the deployed settings.
		err = backuplog.WriteAudit(ctx, s.Env, audit)
	}
	audit.Settings = ""
	report := auditReport{audit, backup.Forecasts(s.Config, audit), pricingOf(s.Config.Prices), s.Sandboxed}
	switch {
	case a.json:
		err = errors.Join(err, printJSON(a, report))
	case forecast:
		a.printForecasts(s.Config, report)
	default:
		a.printStorage(s.Config, audit.Datasets)
	}
	if !a.json {
		a.printBackupFindings(audit.Findings)
		for reason := range strings.Lines(audit.Unknown) {
			a.printf("\n%s", strings.TrimSpace(reason))
		}
		a.printf("\n%s", report.pricing)
		if s.Sandboxed {
			a.notef("bytes are modelled by the sandbox")
		}
	}
	if err == nil && (audit.Unknown != "" || finding.AnyFailure(audit.Findings)) {
		return errReported
	}
	return err
}

func (a *app) printStorage(cfg *config.Config, datasets []backuplog.DatasetStorage) {
	var rows [][]string
	add := func(name, settings string, s backuplog.Storage) {
		rows = append(rows, []string{
			name, size(s.LiveBytes), size(s.TimeTravelBytes), size(s.FailSafeBytes), phrase.Dollars(s.LogicalUSD), phrase.Dollars(s.PhysicalUSD), settings,
		})
	}
	for _, dataset := range datasets {
		name := strings.TrimPrefix(dataset.Project+"."+dataset.Dataset, cfg.Project+".")
		add(name, fmt.Sprintf("%s, %s, %dd", dataset.Location, dataset.Billing, dataset.TimeTravelDays), dataset.Storage)
		for _, table := range dataset.Tables {
			if table.Deleted {
				table.Table += " (deleted)"
			}
			add("  "+table.Table, "", table.Storage)
		}
	}
	if len(rows) > 0 {
		a.printTable(headings("DATASET", "#LIVE", "#TIME TRAVEL", "#FAIL-SAFE", "#LOGICAL/MONTH", "#PHYSICAL/MONTH", "SETTINGS"), rows)
	}
}

// pricing is the prices behind a report, and where they come from.
type pricing struct {
	Prices config.Prices `json:"prices"`
	Basis  string        `json:"prices_basis"`
}

func pricingOf(prices config.Prices) pricing {
	if prices == config.DefaultPrices {
		return pricing{prices, "list prices in us-central1, with transfer inside North America; set `prices` for other regions"}
	}
	return pricing{prices, "as configured, and otherwise list prices in us-central1"}
}

func (p pricing) String() string {
	return fmt.Sprintf("Per GiB: $%g a month logical, $%g physical, $%g transferred\n(%s).", p.Prices.ActiveLogical, p.Prices.ActivePhysical, p.Prices.Transfer, p.Basis)
}
