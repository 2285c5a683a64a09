package backuplog

import (
	"slices"

	"github.com/freshet-data/freshet/shared/finding"
)

// Finding is something that a person should act on.
type Finding finding.Of[Code, Severity]

// Severity says how loud a finding is.
type Severity string

// The severities.
const (
	// Failure means that the copy cannot be relied on, or that a budget is passed. It deserves an alert.
	Failure Severity = "failure"
	// Warning is advice: the copy is sound.
	Warning Severity = "warning"
)

// Code is a finding's kind. Codes are stable.
type Code string

// Findings about a backup's set-up.
const (
	TransferMissing    Code = "transfer_missing"
	TransferDiffers    Code = "transfer_differs"
	DestinationMissing Code = "destination_missing"
	DestinationDiffers Code = "destination_differs"
	PersonalAccount    Code = "personal_account"
	SourceMissing      Code = "source_missing"
	SourceInDoubt      Code = "source_in_doubt"
	OverBudget         Code = "over_budget"
	CallFailed         Code = "call_failed"
)

// Findings about a run.
const (
	RunFailed    Code = "run_failed"
	TableMissing Code = "table_missing"
	TableDamaged Code = "table_damaged"
	TableBehind  Code = "table_behind"
)

// Findings of the audit. All are warnings; OverBudget is kept in the backup's own record.
const (
	ShortenWindow Code = "shorten_window"
	CopyLessOften Code = "copy_less_often"
	SwitchBilling Code = "switch_billing"
)

// Failed reports whether any of the findings is a failure.
func Failed(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Failure })
}
