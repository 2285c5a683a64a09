package backuplog

// Finding is something that a person should act on. Code and Subject together identify it from one
// call to the next; the figures in its message may change.
type Finding struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	// Subject is the backup, dataset or table concerned.
	Subject string `json:"subject"`
	// Message says what is wrong. It may quote a service, so it is text and never markup.
	Message string `json:"message"`
	// Next says what to do about it.
	Next string `json:"next"`
	// Statement is the SQL that does it, where there is one.
	Statement string `json:"statement,omitempty"`
}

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
	for _, finding := range findings {
		if finding.Severity == Failure {
			return true
		}
	}
	return false
}
