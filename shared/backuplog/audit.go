package backuplog

import (
	"context"
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/store"
)

// Audit is the storage of the lake, the marts and every destination at one time.
// The zero value means that none has run. Backup repeats it about once a day.
type Audit struct {
	Time time.Time `json:"time,omitzero"`
	// Settings is a digest of the configuration that the audit was made under.
	Settings string `json:"settings,omitempty"`
	// Unknown says which regions could not be read, why, and what to do. It is empty when all were.
	// Their datasets are absent from Datasets or, in a stored audit, as the last one found them.
	Unknown  string            `json:"unknown,omitempty"`
	Datasets []DatasetStorage  `json:"datasets"`
	Findings []finding.Finding `json:"findings"`
}

// DatasetStorage is one dataset's storage, deleted tables included.
type DatasetStorage struct {
	Project        string         `json:"project"`
	Dataset        string         `json:"dataset"`
	Location       string         `json:"location"`
	Billing        config.Billing `json:"billing"`
	TimeTravelDays int            `json:"time_travel_days"`
	Created        time.Time      `json:"created"`
	Storage
	// Tables are left out of the stored audit, to keep it small.
	Tables []TableStorage `json:"tables,omitempty"`
}

// TableStorage is one table's storage, with that of the deleted tables that had its name.
type TableStorage struct {
	Table string `json:"table"`
	// Deleted says that no table has the name now.
	Deleted bool `json:"deleted"`
	Storage
}

// Storage is bytes and their monthly cost. The three physical figures do not overlap.
type Storage struct {
	LiveBytes       int64 `json:"live_bytes"`
	TimeTravelBytes int64 `json:"time_travel_bytes"`
	FailSafeBytes   int64 `json:"fail_safe_bytes"`
	// ChangingBytes is the part of LiveBytes in tables that were written in the last 35 days.
	ChangingBytes int64 `json:"changing_bytes"`
	// LogicalBytes is the live data before compression.
	LogicalBytes int64   `json:"logical_bytes"`
	LogicalUSD   float64 `json:"logical_usd_month"`
	PhysicalUSD  float64 `json:"physical_usd_month"`
}

const auditName = "audit.json"

// ReadAudit returns the last audit in one storage call.
func ReadAudit(ctx context.Context, env *cloud.Env) (Audit, error) {
	audit, _, err := store.Read[Audit](ctx, folder(env), auditName)
	return audit, err
}

// WriteAudit records an audit without its tables, and without the findings that records hold.
func WriteAudit(ctx context.Context, env *cloud.Env, audit Audit) error {
	audit.Datasets = append([]DatasetStorage{}, audit.Datasets...)
	for i := range audit.Datasets {
		audit.Datasets[i].Tables = nil
	}
	audit.Findings = slices.DeleteFunc(slices.Clone(audit.Findings), func(f finding.Finding) bool { return f.Code == OverBudget })
	return store.Put(ctx, folder(env), auditName, audit)
}
