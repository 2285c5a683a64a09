package backup_test

import (
	"math"
	"net/http"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/freshet-data/freshet/functions/backup"
	"github.com/freshet-data/freshet/shared/backuplog"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/sandbox/transfer"
)

const physical = "to: {dataset: kept, location: us-west1, billing: physical}, every: 24h, overwrite: true"

// A table of 1,000 integers has 8,000 logical bytes, and 2,000 physical ones in the sandbox's model.
const thousand = " AS SELECT n FROM UNNEST(GENERATE_ARRAY(1, 1000)) AS n"

// perByte makes prices of 1, 0.5, 2, 1 and 1 dollars for each byte.
const perByte = "prices: {active_logical: 1073741824, long_term_logical: 536870912, active_physical: 2147483648, long_term_physical: 1073741824, transfer: 1073741824}\n"

func (f *fixture) audit() backuplog.Audit { return backup.Audit(f.t.Context(), f.Env()) }

func (f *fixture) dataset(name string) backuplog.DatasetStorage {
	f.t.Helper()
	audit := f.audit()
	for _, dataset := range audit.Datasets {
		if dataset.Dataset == name {
			return dataset
		}
	}
	f.t.Fatalf("the audit lacks %s: %+v", name, audit)
	return backuplog.DatasetStorage{}
}

func TestForecastMatchesTheWorkedExamples(t *testing.T) {
	for _, test := range []struct {
		every, window time.Duration
		billing       config.Billing
		across        bool
		// Retained GiB, then dollars for that, the live data, the transfer and all.
		want [5]float64
	}{
		{day, 7 * day, config.Physical, true, [5]float64{1400, 56, 4, 60, 120}},
		{day, 2 * day, config.Physical, false, [5]float64{900, 36, 4, 0, 40}},
		{12 * time.Hour, 7 * day, config.Physical, true, [5]float64{2800, 112, 4, 120, 236}},
		{day, 7 * day, config.Logical, true, [5]float64{1400, 0, 6, 60, 66}},
		{0, 7 * day, config.Physical, true, [5]float64{0, 0, 4, 0, 4}},
	} {
		f := backup.Plan{
			Bytes: 100 << 30, OverwrittenBytes: 100 << 30, LogicalBytes: 300 << 30,
			Every: config.Duration(test.every), TimeTravel: config.Duration(test.window), Billing: test.billing, AcrossRegions: test.across,
		}.Forecast(config.DefaultPrices)
		if got := [5]float64{f.RetainedGiB, f.RetainedUSD, f.LiveUSD, f.TransferUSD, f.TotalUSD}; got != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

func TestThirtyDailyOverwritesSettleAtTheForecast(t *testing.T) {
	f := start(t, perByte+withBackup(physical), transfer.Options{})
	f.Query("CREATE TABLE lake.busy" + thousand)
	forecast := backup.Forecasts(f.Env().Config, f.audit())[0]
	for n := range 30 {
		f.Sandbox.Clock.Set(midnight.AddDate(0, 0, n))
		f.Query("UPDATE lake.busy SET n = n + 1 WHERE TRUE")
		f.schedule(midnight.AddDate(0, 0, n))
		f.Advance(12 * time.Hour)
		kept := f.dataset("kept")
		if kept.LiveBytes != 2000 || kept.TimeTravelBytes != 2000*int64(min(n, 7)) || kept.FailSafeBytes != 2000*int64(min(max(n-7, 0), 7)) {
			t.Fatalf("after %d overwrites: %+v", n, kept.Storage)
		}
		if retained := float64(kept.TimeTravelBytes+kept.FailSafeBytes) / (1 << 30); n >= 14 &&
			(retained != forecast.RetainedGiB || math.Abs(kept.PhysicalUSD-forecast.LiveUSD-forecast.RetainedUSD) > 1e-6) {
			t.Fatalf("after %d overwrites: %+v, and the forecast was %+v", n, kept.Storage, forecast)
		}
	}
	f.expectRuns(30)
}

func TestDeletedTablesCountOnceAndLongTermIsCheaper(t *testing.T) {
	f := start(t, perByte+withBackup(physical), transfer.Options{})
	f.Query("CREATE TABLE lake.aged" + thousand)
	f.Advance(91 * day)
	f.Query("CREATE TABLE lake.gone" + thousand + "; CREATE TABLE lake.twice" + thousand + "; DROP TABLE lake.twice")
	f.Advance(8 * day)
	f.Query("DROP TABLE lake.gone; CREATE TABLE lake.twice" + thousand)
	lake := f.dataset("lake")
	want := []backuplog.TableStorage{
		{Table: "aged", Storage: backuplog.Storage{LiveBytes: 2000, LogicalBytes: 8000, LogicalUSD: 4000, PhysicalUSD: 2000}},
		{Table: "gone", Deleted: true, Storage: backuplog.Storage{TimeTravelBytes: 2000, PhysicalUSD: 4000}},
		{Table: "twice", Storage: backuplog.Storage{LiveBytes: 2000, ChangingBytes: 2000, FailSafeBytes: 2000, LogicalBytes: 8000, LogicalUSD: 8000, PhysicalUSD: 8000}},
	}
	if diff := cmp.Diff(want, lake.Tables); diff != "" {
		t.Errorf("tables (-want +got):\n%s", diff)
	}
	total := backuplog.Storage{LiveBytes: 4000, ChangingBytes: 2000, TimeTravelBytes: 2000, FailSafeBytes: 2000, LogicalBytes: 16000, LogicalUSD: 12000, PhysicalUSD: 14000}
	if lake.Storage != total {
		t.Errorf("the dataset has %+v, want %+v", lake.Storage, total)
	}
	// Copies skip the table that no longer changes.
	if forecast := backup.Forecasts(f.Env().Config, f.audit())[0]; forecast.RetainedUSD != 14*2000*2 || forecast.LiveUSD != 4000*2 {
		t.Errorf("the forecast is %+v", forecast)
	}
}

func TestAdviceComesBeforeTheBillAndItsStatementsRun(t *testing.T) {
	f := start(t, perByte+withBackup(physical), transfer.Options{})
	f.Query("CREATE TABLE lake.busy" + thousand)
	findings := f.audit().Findings
	f.expectFindings(findings, "shorten_window main", "copy_less_often main", "switch_billing main")
	f.expectText(findings[0].Message, "$56,000.00", "$20,000.00")                   // 14 copies at $4,000, of which 5 can go.
	f.expectText(findings[1].Message+findings[1].Next, "$58,000.00", "`every: 2d`") // Half the time travel and half of 30 transfers.
	f.expectText(findings[2].Message, "$60,000.00", "$8,000.00", "14 days")
	if kept := f.dataset("kept"); kept.TimeTravelDays != 7 || kept.Billing != config.Physical {
		t.Errorf("the audit changed the dataset: %+v", kept)
	}

	f.inCopyRegion(findings[0].Statement)
	f.expectFindings(f.audit().Findings, "copy_less_often main", "switch_billing main")
	f.inCopyRegion(findings[2].Statement)
	f.expectFindings(f.audit().Findings)
}

func TestLogicalBillingRaisesNoAlarmOverTimeTravel(t *testing.T) {
	f := start(t, perByte+withBackup(daily), transfer.Options{})
	f.Query("CREATE TABLE lake.busy" + thousand)
	f.expectFindings(f.audit().Findings)
	f.Advance(15 * day)
	// A quiet lake compresses to less than it is billed for.
	f.expectFindings(f.audit().Findings, "switch_billing lake")
	for range 3 {
		f.Query("UPDATE lake.busy SET n = n + 1 WHERE TRUE")
		f.now()
	}
	if kept := f.dataset("kept"); kept.TimeTravelBytes <= kept.LiveBytes {
		t.Fatalf("there is too little time travel to warn of: %+v", kept)
	}
	f.expectFindings(f.audit().Findings)
}

func TestABudgetBlocksOnlyWhenAsked(t *testing.T) {
	// Storage costs $8,000 and transfer $60,000.
	budget := func(settings string) string { return perByte + withBackup(daily+", max_monthly_usd: "+settings) }
	f := start(t, budget("68000"), transfer.Options{})
	f.Query("CREATE TABLE lake.busy" + thousand)
	f.expect(f.now(), backup.Done)

	f.Configure(budget("30000"))
	result := f.now()
	f.expect(result, backup.Done, "over_budget main")
	f.expectText(result.Findings[0].Message+result.Findings[0].Next, "$68,000.00", "`every: 3d`")

	f.Configure(budget("68000, block_over_budget: true"))
	f.expect(f.tick(), backup.NotDue)
	f.Query("CREATE TABLE lake.more" + thousand)
	f.Sandbox.Clock.Set(midnight)
	f.expect(f.tick(), backup.Blocked, "over_budget main")
	f.expect(f.now(), backup.Blocked, "over_budget main")
	f.expectRuns(2)
}

func TestAnUnreadableViewIsUnknownAndTheCopyStillRuns(t *testing.T) {
	f := start(t, withBackup(daily+", max_monthly_usd: 1e-12, block_over_budget: true"), transfer.Options{})
	f.Query("CREATE TABLE lake.busy" + thousand)
	f.Sandbox.BigQuery.SetStorageViewEnabled(false)
	f.expect(f.tick(), backup.Done)
	stored, err := backuplog.ReadAudit(t.Context(), f.Env())
	f.Must(err)
	f.expectText(stored.Unknown, "ALTER PROJECT `sandbox` SET OPTIONS (`region-us.enable_info_schema_storage` = TRUE)", "`region-us-west1.enable")
	if len(stored.Datasets) > 0 {
		t.Errorf("unknown storage is reported as %+v", stored.Datasets)
	}

	f.Sandbox.BigQuery.SetStorageViewEnabled(true)
	f.on("/jobs?", refuse(http.StatusForbidden, "Access Denied: TABLE_STORAGE"))
	f.expectText(f.audit().Unknown, "Access Denied: TABLE_STORAGE", "roles/bigquery.metadataViewer")
}

func TestADayOfTicksCostsOneQueryPerRegion(t *testing.T) {
	f := start(t, withBackup(daily), transfer.Options{})
	for hour := range 25 {
		f.Sandbox.Clock.Set(midnight.Add(time.Duration(hour) * time.Hour))
		f.tick()
		if got, want := f.Jobs(), 2*(1+hour/24); got != want {
			t.Fatalf("%d jobs by hour %d, want %d", got, hour, want)
		}
	}
}
