package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/functions/backup"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/phrase"
)

// forecastFlags describe a copy that need not exist.
type forecastFlags struct {
	size, logicalSize config.Size
	every, timeTravel config.Duration
	billing           string
	sameRegion        bool
}

// textFlag is a flag that is written as in the configuration.
type textFlag struct {
	value interface {
		UnmarshalText([]byte) error
		String() string
	}
	kind string
}

func (f textFlag) Set(text string) error { return f.value.UnmarshalText([]byte(text)) }
func (f textFlag) Type() string          { return f.kind }

func (f textFlag) String() string {
	if text := f.value.String(); text != config.Size(0).String() {
		return text
	}
	return ""
}

func (f *forecastFlags) declare(command *cobra.Command) {
	f.every, f.timeTravel = config.Duration(24*time.Hour), config.Duration(config.LongestTimeTravel)
	flags := command.Flags()
	flags.Var(textFlag{&f.size, "size"}, "size", "physical (compressed) bytes that each copy overwrites, such as 100GiB")
	flags.Var(textFlag{&f.every, "duration"}, "every", "interval between copies")
	flags.Var(textFlag{&f.timeTravel, "duration"}, "time-travel", "the destination's time-travel window, 2d to 7d")
	flags.StringVar(&f.billing, "billing", string(config.Physical), "the destination's billing `model`: physical or logical")
	flags.Var(textFlag{&f.logicalSize, "size"}, "logical-size", "uncompressed bytes, which logical billing charges for (default --size)")
	flags.BoolVar(&f.sameRegion, "same-region", false, "copy within a region, which pays for no transfer")
}

// given names one of the flags that the command line sets, if any.
func (*forecastFlags) given(command *cobra.Command) string {
	for _, name := range []string{"size", "every", "time-travel", "billing", "logical-size", "same-region"} {
		if command.Flags().Changed(name) {
			return name
		}
	}
	return ""
}

func (f *forecastFlags) plan() (backup.Plan, error) {
	plan := backup.Plan{
		Bytes: int64(f.size), OverwrittenBytes: int64(f.size), LogicalBytes: int64(cmp.Or(f.logicalSize, f.size)),
		Every: f.every, TimeTravel: f.timeTravel, Billing: config.Billing(f.billing), AcrossRegions: !f.sameRegion,
	}
	if f.every == 0 {
		return plan, usagef("--every: a forecast needs an interval; write 12h or more")
	} else if err := config.CheckCopyInterval(f.every); err != nil {
		return plan, usagef("--every: %v", err)
	} else if err := config.CheckTimeTravel(f.timeTravel); err != nil {
		return plan, usagef("--time-travel: %v", err)
	} else if plan.Billing != config.Physical && plan.Billing != config.Logical {
		return plan, usagef("--billing: %q is not a billing model; write physical or logical", f.billing)
	}
	return plan, nil
}

// forecastWhatIf is arithmetic alone. It reads a configuration for its prices, if there is one.
func (a *app) forecastWhatIf(command *cobra.Command, flags forecastFlags) error {
	plan, err := flags.plan()
	if err != nil {
		return err
	}
	prices := config.DefaultPrices
	if _, err := os.Stat(a.configPath); err == nil || command.Flags().Changed("config") {
		cfg, err := a.loadConfig()
		if err != nil {
			return err
		}
		prices = cfg.Prices
	}
	report := struct {
		backup.Forecast
		pricing
	}{plan.Forecast(prices), pricingOf(prices)}
	if a.json {
		return printJSON(a, report)
	}
	a.printForecast(report.Forecast)
	a.printf("\n%s", report.pricing)
	return nil
}

func (a *app) printForecasts(cfg *config.Config, report auditReport) {
	if len(cfg.Backups) == 0 {
		a.printf("%s has no backups; to price one, add --size.", cfg.Path)
	}
	for i, settings := range cfg.BackupList() {
		if i > 0 {
			a.printf("")
		}
		if at := slices.IndexFunc(report.Forecasts, func(f backup.Forecast) bool { return f.Backup == settings.Name }); at >= 0 {
			a.printForecast(report.Forecasts[at])
		} else {
			a.printf("%s: unknown, as dataset %s does not exist or could not be measured", settings.Name, settings.From)
		}
	}
}

func (a *app) printForecast(f backup.Forecast) {
	pace := "copied on demand"
	if f.Every > 0 {
		pace = fmt.Sprintf("%s overwritten every %s", size(f.OverwrittenBytes), f.Every)
	}
	a.printf("%s: %s, %s of time travel, %s billing", cmp.Or(f.Backup, "Steady state"), pace, f.TimeTravel, f.Billing)
	live := backup.Volume(f.LiveGiB)
	if f.Billing == config.Logical {
		live = size(f.LogicalBytes) + " logical"
	}
	rows := [][]string{
		{"live data", live, phrase.Dollars(f.LiveUSD)},
		{"time travel and fail-safe", backup.Volume(f.RetainedGiB), phrase.Dollars(f.RetainedUSD)},
		{"transfer across regions", backup.Volume(f.TransferGiB), phrase.Dollars(f.TransferUSD)},
		{"total", "", phrase.Dollars(f.TotalUSD)},
	}
	if f.BudgetUSD > 0 {
		rows = append(rows, []string{"budget", "", phrase.Dollars(f.BudgetUSD)})
	}
	a.printTable(headings("ITEM", "#SIZE", "#A MONTH"), rows)
}
