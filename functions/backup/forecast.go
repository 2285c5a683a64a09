package backup

import (
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/freshet-data/freshet/shared/backuplog"
	"github.com/freshet-data/freshet/shared/config"
)

const (
	bytesPerGiB = 1 << 30
	failSafe    = 7 * day
	month       = 30 * day
)

// Plan is a recurring copy.
type Plan struct {
	// Bytes and LogicalBytes are the source's physical and uncompressed size.
	Bytes        int64 `json:"size_bytes"`
	LogicalBytes int64 `json:"logical_bytes"`
	// OverwrittenBytes is the part of Bytes that each copy replaces.
	OverwrittenBytes int64 `json:"overwritten_bytes"`
	// Every is zero for a copy on demand, which has no recurring cost but its live data.
	Every         config.Duration `json:"every"`
	TimeTravel    config.Duration `json:"time_travel"`
	Billing       config.Billing  `json:"billing"`
	AcrossRegions bool            `json:"across_regions"`
}

// Forecast is a plan's steady state, which it reaches once the first overwrite has left fail-safe.
type Forecast struct {
	Backup string `json:"backup,omitempty"`
	Plan
	LiveGiB       float64 `json:"live_gib"`
	TimeTravelGiB float64 `json:"time_travel_gib"`
	FailSafeGiB   float64 `json:"fail_safe_gib"`
	// RetainedGiB is time travel and fail-safe together.
	RetainedGiB float64 `json:"retained_gib"`
	TransferGiB float64 `json:"transfer_gib_month"`
	LiveUSD     float64 `json:"live_usd_month"`
	RetainedUSD float64 `json:"retained_usd_month"`
	TransferUSD float64 `json:"transfer_usd_month"`
	TotalUSD    float64 `json:"total_usd_month"`
	BudgetUSD   float64 `json:"max_monthly_usd,omitempty"`
	OverBudget  bool    `json:"over_budget"`

	prices config.Prices
}

// Forecast prices the plan.
func (p Plan) Forecast(prices config.Prices) Forecast {
	f := Forecast{Plan: p, LiveGiB: gib(p.Bytes), prices: prices}
	if every := p.Every.Std().Hours(); every > 0 {
		overwritten := gib(p.OverwrittenBytes)
		f.TimeTravelGiB, f.FailSafeGiB = overwritten*p.TimeTravel.Std().Hours()/every, overwritten*failSafe.Hours()/every
		if p.AcrossRegions {
			f.TransferGiB = overwritten * month.Hours() / every
		}
	}
	f.RetainedGiB = f.TimeTravelGiB + f.FailSafeGiB
	f.LiveUSD = tidy(gib(p.LogicalBytes) * prices.ActiveLogical)
	if p.Billing == config.Physical {
		f.LiveUSD, f.RetainedUSD = tidy(f.LiveGiB*prices.ActivePhysical), tidy(f.RetainedGiB*prices.ActivePhysical)
	}
	f.TransferUSD = tidy(f.TransferGiB * prices.Transfer)
	f.TotalUSD = tidy(f.LiveUSD + f.RetainedUSD + f.TransferUSD)
	return f
}

// with is the forecast after a change of plan.
func (f Forecast) with(change func(*Plan)) Forecast {
	change(&f.Plan)
	return f.Forecast(f.prices)
}

// Forecasts returns one for each backup whose source the audit measured.
func Forecasts(cfg *config.Config, audit backuplog.Audit) []Forecast {
	forecasts := []Forecast{}
	for _, backup := range cfg.BackupList() {
		if forecast, known := forecastOf(cfg, backup, audit); known {
			forecasts = append(forecasts, forecast)
		}
	}
	return forecasts
}

// forecastOf goes by the destination's real settings where they are known, as the bill will.
func forecastOf(cfg *config.Config, backup *config.Backup, audit backuplog.Audit) (Forecast, bool) {
	source := find(audit, sourceOf(cfg, backup))
	if source == nil {
		return Forecast{}, false
	}
	plan := Plan{
		Bytes: source.LiveBytes, LogicalBytes: source.LogicalBytes, Every: backup.Every, TimeTravel: backup.To.TimeTravel,
		Billing: backup.To.Billing, AcrossRegions: !strings.EqualFold(source.Location, backup.To.Location),
	}
	if destination := find(audit, destinationOf(backup)); destination != nil {
		plan.Billing, plan.TimeTravel = destination.Billing, config.Duration(day)*config.Duration(destination.TimeTravelDays)
	}
	if backup.Overwrite {
		plan.OverwrittenBytes = source.ChangingBytes
		if backup.Every.Std() > changingWithin {
			plan.OverwrittenBytes = source.LiveBytes
		}
	}
	forecast := plan.Forecast(cfg.Prices)
	forecast.Backup, forecast.BudgetUSD = backup.Name, backup.MaxMonthlyUSD
	forecast.OverBudget = backup.MaxMonthlyUSD > 0 && forecast.TotalUSD > backup.MaxMonthlyUSD
	return forecast, true
}

func gib(bytes int64) float64 { return float64(bytes) / bytesPerGiB }

// tidy drops binary noise, so that 1400 × 0.04 is 56 and a cost that equals its budget is within it.
func tidy(usd float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(usd, 'g', 12, 64), 64)
	return rounded
}

// Volume formats a size in GiB, or in a smaller unit if it is under one.
func Volume(gib float64) string {
	if gib < 1 {
		return humanize.IBytes(uint64(math.Round(gib * bytesPerGiB)))
	}
	return humanize.Commaf(math.Round(gib*10)/10) + " GiB"
}
