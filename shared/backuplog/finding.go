package backuplog

import "github.com/freshet-data/freshet/shared/finding"

// Findings about a backup's set-up.
const (
	TransferMissing    finding.Code = "transfer_missing"
	TransferDiffers    finding.Code = "transfer_differs"
	DestinationMissing finding.Code = "destination_missing"
	DestinationDiffers finding.Code = "destination_differs"
	PersonalAccount    finding.Code = "personal_account"
	SourceMissing      finding.Code = "source_missing"
	SourceInDoubt      finding.Code = "source_in_doubt"
	OverBudget         finding.Code = "over_budget"
	CallFailed         finding.Code = "call_failed"
)

// Findings about a run.
const (
	RunFailed    finding.Code = "run_failed"
	TableMissing finding.Code = "table_missing"
	TableDamaged finding.Code = "table_damaged"
	TableBehind  finding.Code = "table_behind"
	TableTagged  finding.Code = "table_tagged"
)

// Findings of the audit. All are warnings; OverBudget is kept in the backup's own record.
const (
	ShortenWindow finding.Code = "shorten_window"
	CopyLessOften finding.Code = "copy_less_often"
	SwitchBilling finding.Code = "switch_billing"
)
