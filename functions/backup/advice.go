package backup

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/backuplog"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/phrase"
	"github.com/freshet-data/freshet/shared/schema"
)

const (
	// switchMargin is the share of the bill that a billing model must save to be worth its lock.
	switchMargin = 0.2
	// leastPhysicalSaving, in dollars a month, is what makes it worth paying for time travel at all.
	leastPhysicalSaving = 1
	// rarestCopy is the longest interval that the audit suggests by itself.
	rarestCopy = 7 * day
)

// advise turns an audit's figures into findings.
func advise(cfg *config.Config, audit backuplog.Audit) []finding.Finding {
	findings := []finding.Finding{}
	outlooks := map[datasetID]*outlook{}
	for _, d := range audit.Datasets {
		outlooks[idOf(d)] = &outlook{
			dataset: d, price: cfg.Prices.ActivePhysical, live: gib(d.LiveBytes), timeTravel: gib(d.TimeTravelBytes), failSafe: gib(d.FailSafeBytes),
			logicalUSD: d.LogicalUSD, physicalUSD: d.PhysicalUSD, steady: audit.Time.Sub(d.Created) >= config.LongestTimeTravel+failSafe,
		}
	}
	for _, backup := range cfg.BackupList() {
		forecast, known := forecastOf(cfg, backup, audit)
		if forecast.OverBudget {
			findings = append(findings, overBudget(backup, forecast))
		}
		if o := outlooks[destinationOf(backup)]; o != nil {
			o.backup = backup
			if known && forecast.RetainedGiB > 0 {
				o.expect(forecast)
			}
		}
	}
	for _, d := range audit.Datasets {
		findings = append(findings, outlooks[idOf(d)].findings()...)
	}
	return findings
}

// outlook is the storage that advice on a dataset rests on, in GiB and dollars a month: what was
// measured or, for a destination that is still filling, where it will settle.
type outlook struct {
	dataset                    backuplog.DatasetStorage
	price                      float64
	live, timeTravel, failSafe float64
	logicalUSD, physicalUSD    float64
	// steady says that the figures include a whole period of time travel and fail-safe.
	steady bool

	// backup is set for a destination, and forecast if that is overwritten on a schedule.
	backup   *config.Backup
	forecast *Forecast
	// foreseen says that the figures are the forecast's.
	foreseen bool
}

func (o *outlook) expect(forecast Forecast) {
	o.forecast, o.steady = &forecast, true
	o.foreseen = forecast.RetainedGiB > o.timeTravel+o.failSafe
	if !o.foreseen {
		return
	}
	o.physicalUSD += (forecast.RetainedGiB - o.timeTravel - o.failSafe + max(0, forecast.LiveGiB-o.live)) * o.price
	o.logicalUSD += gib(max(0, forecast.LogicalBytes-o.dataset.LogicalBytes)) * forecast.prices.ActiveLogical
	o.live, o.timeTravel, o.failSafe = max(o.live, forecast.LiveGiB), forecast.TimeTravelGiB, forecast.FailSafeGiB
}

func (o *outlook) findings() []finding.Finding {
	// Under logical billing time travel is free, so there is nothing to warn of.
	if o.dataset.Billing == config.Logical {
		if saving := o.logicalUSD - o.physicalUSD; o.steady && saving >= max(leastPhysicalSaving, switchMargin*o.logicalUSD) {
			return []finding.Finding{o.switchBilling(config.Physical, o.logicalUSD, o.physicalUSD)}
		}
		return nil
	}
	var findings []finding.Finding
	if o.timeTravel+o.failSafe > o.live {
		if o.timeTravel > 0 && time.Duration(o.dataset.TimeTravelDays)*day > config.ShortestTimeTravel {
			findings = append(findings, o.shortenWindow())
		}
		if o.forecast != nil && o.forecast.Every.Std() < rarestCopy {
			findings = append(findings, o.copyLessOften())
		}
	}
	if o.physicalUSD-o.logicalUSD > switchMargin*o.physicalUSD {
		findings = append(findings, o.switchBilling(config.Logical, o.physicalUSD, o.logicalUSD))
	}
	return findings
}

func (o *outlook) shortenWindow() finding.Finding {
	verb, retained := "keeps", o.timeTravel+o.failSafe
	if o.foreseen {
		verb = "will keep"
	}
	shortest := config.Duration(config.ShortestTimeTravel)
	freed := o.timeTravel * (1 - float64(days(shortest))/float64(o.dataset.TimeTravelDays))
	return o.alter(backuplog.ShortenWindow, fmt.Sprintf("max_time_travel_hours = %.0f", shortest.Std().Hours()), "time_travel: "+shortest.String(), freed*o.price,
		fmt.Sprintf("%s %s %s in time travel and fail-safe (%s a month) for %s of data; %s of time travel instead of %dd frees %s (%s a month)",
			o.dataset.Dataset, verb, Volume(retained), phrase.Dollars(retained*o.price), Volume(o.live), shortest, o.dataset.TimeTravelDays, Volume(freed), phrase.Dollars(freed*o.price)))
}

func (o *outlook) copyLessOften() finding.Finding {
	now := *o.forecast
	then := now.with(func(p *Plan) { p.Every = min(2*p.Every, config.Duration(rarestCopy)) })
	return finding.Finding{
		Code: backuplog.CopyLessOften, Severity: finding.Warning, Subject: o.backup.Name, SavingUSD: new(tidy(now.TotalUSD - then.TotalUSD)),
		Message: fmt.Sprintf("copying to %s every %s instead of %s frees %s of time travel and fail-safe, and saves %s a month; the copy is then up to %[2]s old",
			o.dataset.Dataset, then.Every, now.Every, Volume(now.RetainedGiB-then.RetainedGiB), phrase.Dollars(now.TotalUSD-then.TotalUSD)),
		Next: fmt.Sprintf("write `every: %s` in backups.%s", then.Every, o.backup.Name),
	}
}

func (o *outlook) switchBilling(to config.Billing, now, then float64) finding.Finding {
	verb := "costs"
	if o.foreseen {
		verb = "will cost"
	}
	return o.alter(backuplog.SwitchBilling, fmt.Sprintf("storage_billing_model = '%s'", strings.ToUpper(string(to))), "billing: "+string(to), now-then,
		fmt.Sprintf("%s %s %s a month, and %.0f%% less under %s billing (%s); a switch takes 24 hours and cannot be undone for 14 days",
			o.dataset.Dataset, verb, phrase.Dollars(now), 100*(now-then)/now, to, phrase.Dollars(then)))
}

// alter describes a change to a dataset. That of a destination concerns its backup, and must reach the configuration too.
func (o *outlook) alter(code finding.Code, option, setting string, saving float64, message string) finding.Finding {
	found := finding.Finding{
		Code: code, Severity: finding.Warning, Subject: o.dataset.Dataset, Message: message, SavingUSD: new(tidy(saving)),
		Next:      "run the statement in location " + o.dataset.Location,
		Statement: fmt.Sprintf("ALTER SCHEMA %s SET OPTIONS (%s)", schema.Quote(idOf(o.dataset).String()), option),
	}
	if o.backup != nil {
		found.Subject = o.backup.Name
		found.Next += fmt.Sprintf(", and write `%s` in backups.%s.to so that Terraform keeps it", setting, o.backup.Name)
	}
	return found
}

func overBudget(backup *config.Backup, f Forecast) finding.Finding {
	found := finding.Finding{
		Code: backuplog.OverBudget, Severity: finding.Failure, Subject: backup.Name,
		Message: fmt.Sprintf("backup %s will cost %s a month (data %s, time travel and fail-safe %s, transfer %s), over its budget of %s",
			backup.Name, phrase.Dollars(f.TotalUSD), phrase.Dollars(f.LiveUSD), phrase.Dollars(f.RetainedUSD), phrase.Dollars(f.TransferUSD), phrase.Dollars(f.BudgetUSD)),
		Next: fmt.Sprintf("raise backups.%s.max_monthly_usd", backup.Name),
	}
	if backup.BlockOverBudget {
		found.Message += "; copying has stopped, as block_over_budget asks"
	}
	// All but the live data's cost falls in proportion as the interval grows.
	if room := f.BudgetUSD - f.LiveUSD; room > 0 {
		if needed := math.Ceil(tidy(f.Every.Std().Hours() / 24 * (f.TotalUSD - f.LiveUSD) / room)); needed <= float64(changingWithin/day) {
			found.Next += fmt.Sprintf(", or write `every: %.0fd` to fit it", needed)
		}
	}
	return found
}
