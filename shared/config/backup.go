package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Backup is a dataset copy through the Data Transfer Service.
type Backup struct {
	From            string      `json:"from" jsonschema:"Dataset to copy"`
	To              Destination `json:"to"`
	Every           Duration    `json:"every,omitempty" jsonschema:"Interval between copies, at least 12h; without it, on demand only"`
	StatedOverwrite *bool       `json:"overwrite,omitempty" jsonschema:"Replace destination tables whose source changed"`
	ServiceAccount  string      `json:"service_account,omitempty" jsonschema:"Account that the transfer runs as"`
	MaxMonthlyUSD   float64     `json:"max_monthly_usd,omitempty" jsonschema:"Report a forecast above this budget"`
	BlockOverBudget bool        `json:"block_over_budget,omitempty" jsonschema:"Also stop copying while over budget"`

	Name string `json:"-"`
	// Overwrite is StatedOverwrite, and false where that is left out.
	Overwrite bool `json:"-"`
}

// Destination is the dataset that receives a copy.
type Destination struct {
	Project    string   `json:"project,omitempty"`
	Dataset    string   `json:"dataset"`
	Location   string   `json:"location,omitempty"`
	TimeTravel Duration `json:"time_travel,omitempty" jsonschema:"Whole days from 2d to 7d"`
	Billing    Billing  `json:"billing,omitempty"`
}

// BigQuery's limits on copies and on time travel.
const (
	LeastCopyInterval  = 12 * time.Hour
	ShortestTimeTravel = 2 * day
	LongestTimeTravel  = 7 * day
)

// CheckCopyInterval refuses copies that come too often. Zero means on demand.
func CheckCopyInterval(every Duration) error {
	if every > 0 && every.Std() < LeastCopyInterval {
		return fmt.Errorf("dataset copies must be at least 12h apart, and this is %s; write 12h or more", every)
	}
	return nil
}

// CheckTimeTravel refuses a window that BigQuery does not offer.
func CheckTimeTravel(window Duration) error {
	if w := window.Std(); w%day != 0 || w < ShortestTimeTravel || w > LongestTimeTravel {
		return fmt.Errorf("BigQuery keeps whole days from 2d to 7d, and this is %s; choose one of those", window)
	}
	return nil
}

// Billing is a dataset's storage billing model.
type Billing string

// The billing models.
const (
	Logical  Billing = "logical"
	Physical Billing = "physical"
)

func (Billing) choices() []string { return []string{"logical", "physical"} }

// TransferName is the display name by which the backup's transfer configuration is found.
func (b *Backup) TransferName() string { return "freshet-" + b.Name }

// Prices are in US dollars: storage per GiB-month, transfer per GiB, queries per TiB.
type Prices struct {
	ActiveLogical    float64 `json:"active_logical,omitempty" jsonschema:"Per logical GiB and month"`
	LongTermLogical  float64 `json:"long_term_logical,omitempty" jsonschema:"Per logical GiB and month, after 90 days unchanged"`
	ActivePhysical   float64 `json:"active_physical,omitempty" jsonschema:"Per physical GiB and month, time travel and fail-safe included"`
	LongTermPhysical float64 `json:"long_term_physical,omitempty" jsonschema:"Per physical GiB and month, after 90 days unchanged"`
	Transfer         float64 `json:"transfer,omitempty" jsonschema:"Per physical GiB copied to another region"`
	Query            float64 `json:"query,omitempty" jsonschema:"Per TiB that a query bills"`
}

// DefaultPrices are list prices in us-central1, with transfer inside North America.
var DefaultPrices = Prices{
	ActiveLogical: 0.02, LongTermLogical: 0.01, ActivePhysical: 0.04, LongTermPhysical: 0.02, Transfer: 0.02, Query: 6.25,
}

func (l *loader) backup(name string, b *Backup) {
	at := "backups." + name
	b.Name, b.Overwrite = name, b.StatedOverwrite != nil && *b.StatedOverwrite
	b.To.Project = cmp.Or(b.To.Project, l.Project)
	b.To.Location = cmp.Or(b.To.Location, l.Location)
	b.To.TimeTravel = cmp.Or(b.To.TimeTravel, Duration(LongestTimeTravel))
	b.To.Billing = cmp.Or(b.To.Billing, Logical)

	l.name(at, name)
	l.dataset(at+".from", b.From)
	l.dataset(at+".to.dataset", b.To.Dataset)
	l.matches(at+".to.project", b.To.Project, projectID, "a project id")
	l.matches(at+".to.location", b.To.Location, locationName, "a location such as asia-northeast2 or US")
	if b.To.Project == l.Project && (b.To.Dataset == b.From || slices.Contains(l.DatasetNames(), b.To.Dataset)) {
		l.fail(at+".to.dataset", "the pipeline itself uses %s; copy into a dataset of its own", b.To.Dataset)
	}
	for _, other := range l.BackupList() {
		if other.Name != "" && other.Name < name && other.To.Project == b.To.Project && other.To.Dataset == b.To.Dataset {
			l.fail(at+".to.dataset", "backup %s also copies into %s; give each backup its own dataset", other.Name, b.To.Dataset)
		}
	}
	if err := CheckCopyInterval(b.Every); err != nil {
		l.fail(at+".every", "%v", err)
	}
	if b.Every > 0 && b.StatedOverwrite == nil {
		l.fail(at+".every", "without overwrite, each table is copied once and never updated; "+
			"write `overwrite: true` to keep the copy current, or `overwrite: false` to copy only new tables")
	}
	if err := CheckTimeTravel(b.To.TimeTravel); err != nil {
		l.fail(at+".to.time_travel", "%v", err)
	}
	if b.BlockOverBudget && b.MaxMonthlyUSD <= 0 {
		l.fail(at+".block_over_budget", "there is no budget to pass; set max_monthly_usd")
	}
	switch {
	case b.ServiceAccount == "":
		l.warn(at, "no service_account is set: Terraform supplies one, but a transfer made by hand runs as a person and stops when they leave; name a dedicated account")
	case !strings.HasSuffix(b.ServiceAccount, ".gserviceaccount.com"):
		l.fail(at+".service_account", "%q is not a service account; write its address, such as NAME@PROJECT.iam.gserviceaccount.com", b.ServiceAccount)
	}
}

// OfQuery is the on-demand price of the billed bytes, in USD.
func (p Prices) OfQuery(billed int64) float64 { return float64(billed) / (1 << 40) * p.Query }
