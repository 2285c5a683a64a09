package backup_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/bigquery/datatransfer/apiv1/datatransferpb"
	"cloud.google.com/go/civil"
	dts "google.golang.org/api/bigquerydatatransfer/v1"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/freshet-data/freshet/functions/backup"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/sandbox/transfer"
)

func TestWhatARunDoesWithEachTable(t *testing.T) {
	for _, overwrite := range []bool{true, false} {
		t.Run(fmt.Sprint("overwrite ", overwrite), func(t *testing.T) {
			f := start(t, withBackup(fmt.Sprintf("to: {project: vault-project, dataset: kept, location: EU}, overwrite: %t", overwrite)), transfer.Options{})
			f.sell(1)
			f.Query(`CREATE TABLE lake.still AS SELECT 7 AS n; CREATE VIEW lake.seen AS SELECT 1 AS n;
				CREATE EXTERNAL TABLE lake.outside (id INT64) OPTIONS (format = 'JSON', uris = ['gs://` + f.Env().Config.Bucket + `/sales/*'])`)
			f.inCopyRegion("CREATE TABLE `vault-project`.kept.own AS SELECT n FROM UNNEST([1, 2, 3]) AS n")
			f.expect(f.tick(), backup.OnDemand)

			first := f.now()
			f.expect(first, backup.Done)
			f.expectTables(first, map[string]string{
				"sales": "copied 1", "still": "copied 1", "own": "left_alone 3", "seen": "not_copyable 0", "outside": "not_copyable 0",
			})
			kept, err := f.Env().BigQuery.DatasetInProject("vault-project", "kept").Table("sales").Metadata(t.Context())
			f.Must(err)
			if got := fmt.Sprint(kept.Location, kept.TimePartitioning.Field, kept.Clustering.Fields, kept.Description, kept.Schema[1].Description); got != "EUday[id]What was soldReceipt" {
				t.Errorf("the copy's location, layout and descriptions are %s", got)
			}

			f.sell(2)
			second := f.now()
			if overwrite {
				f.expect(second, backup.Done)
				f.expectTables(second, map[string]string{"sales": "copied 2", "still": "unchanged 1", "own": "left_alone 3"})
				return
			}
			f.expect(second, backup.Failed, "table_behind vault-project.kept.sales")
			f.expectTables(second, map[string]string{"sales": "left_alone 1", "still": "left_alone 1", "own": "left_alone 3"})
			if !second.CopiedAt.Equal(first.CopiedAt) {
				t.Error("a copy that is behind counts as verified")
			}
			f.inCopyRegion(second.Findings[0].Statement)
			f.expect(f.now(), backup.Done)

			f.Query("UPDATE lake.still SET n = 8 WHERE TRUE")
			f.expect(f.now(), backup.Failed, "table_behind vault-project.kept.still")
		})
	}
}

func TestAnEditedCopyIsDamagedUntilItIsCopiedAgain(t *testing.T) {
	for name, edit := range map[string]string{
		"rows deleted":   "DELETE kept.sales WHERE id = 1",
		"a value edited": "UPDATE kept.sales SET id = 9 WHERE id = 1",
		"a column added": "ALTER TABLE kept.sales ADD COLUMN extra STRING",
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, withBackup(daily), transfer.Options{})
			f.sell(1)
			f.expect(f.now(), backup.Done)
			f.inCopyRegion(edit)
			f.expect(f.now(), backup.Failed, "table_damaged kept.sales")
			again := f.now()
			f.expect(again, backup.Failed, "table_damaged kept.sales")
			f.inCopyRegion(again.Findings[0].Statement)
			f.expect(f.now(), backup.Done)
		})
	}
}

func TestVerificationOfARunThatOutlivesItsCall(t *testing.T) {
	for name, test := range map[string]struct {
		// during happens before the tables are copied, and after once they are.
		during, after func(*fixture)
		findings      []string
	}{
		"merges before and after the copy": {during: func(f *fixture) { f.sell(3) }, after: func(f *fixture) { f.sell(4) }},
		"a table made after the copy":      {after: func(f *fixture) { f.Query("CREATE TABLE lake.late (n INT64)") }},
		"a copy that vanished":             {after: func(f *fixture) { f.inCopyRegion("DROP TABLE kept.sales") }, findings: []string{"table_missing kept.sales"}},
		"a short copy":                     {after: func(f *fixture) { f.inCopyRegion("DELETE kept.sales WHERE id = 1") }, findings: []string{"table_damaged kept.sales"}},
		"a short copy beside a merge": {
			during: func(f *fixture) { f.sell(3) }, after: func(f *fixture) { f.inCopyRegion("DELETE kept.sales WHERE id < 3") },
			findings: []string{"table_damaged kept.sales"},
		},
		"a rebuild's staging table": {after: func(f *fixture) { f.inCopyRegion("DROP TABLE kept.sales_rebuild_abcd2345") }},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, withBackup(daily), transfer.Options{RunLatency: time.Hour})
			f.Put("sales/a.ndjson", `{"id": 1, "day": null}`+"\n"+`{"id": 2}`)
			f.Query("CREATE TABLE lake.sales_rebuild_abcd2345 (n INT64)")
			f.expect(f.tick(), backup.Running)
			if test.during != nil {
				test.during(f)
			}
			f.Advance(2 * time.Hour)
			f.Must(f.Sandbox.Transfer.Advance(t.Context()))
			test.after(f)
			result := f.tick()
			f.expectFindings(result.Findings, test.findings...)
			if record := f.record(); record.Active != nil || record.CopiedAt.IsZero() != (len(test.findings) > 0) {
				t.Errorf("the record is %+v", record)
			}
			f.expectRuns(1)
		})
	}
}

func TestFailuresReachTheUserAndStopNoOtherBackup(t *testing.T) {
	configuration := withBackup(daily) +
		"  broken: {from: lake, to: {dataset: broken, location: us-west1}, every: 24h, overwrite: false}\n" +
		"  denied: {from: lake, to: {dataset: denied, location: EU}, every: 24h, overwrite: false}\n"
	f := start(t, configuration, transfer.Options{FailRun: func(run *dts.TransferRun) error {
		if run.DestinationDatasetId == "broken" {
			return errors.New("the key for table sales is disabled")
		}
		return nil
	}})
	f.sell(1)
	f.on("/locations/eu/", refuse(http.StatusForbidden, "the caller lacks bigquery.transfers.get"))
	results, err := backup.Run(t.Context(), f.Env(), backup.Request{})
	if err == nil || cloud.Transient(err) {
		t.Errorf("want a permanent error, got %v", err)
	}
	f.expect(results[0], backup.Failed, "run_failed broken")
	f.expectTables(results[0], map[string]string{"sales": "not_copied 0"})
	f.expect(results[1], backup.Failed, "call_failed denied")
	f.expect(results[2], backup.Done)
	f.expectText(results[0].Findings[0].Message+results[1].Findings[0].Message, "the key for table sales is disabled", "lacks bigquery.transfers.get")
	f.expectText(f.Log(), `"severity":"ERROR","message":"the transfer run failed: the key for table sales is disabled"`)

	f.intercept.Store(nil)
	results, err = backup.Run(t.Context(), f.Env(), backup.Request{})
	f.Must(err)
	f.expect(results[0], backup.NotDue, "run_failed broken")
	f.expect(results[1], backup.Done)
}

func TestACopyPartitionedOtherwiseIsNamed(t *testing.T) {
	f := start(t, withBackup(daily), transfer.Options{})
	f.sell(1)
	f.inCopyRegion("CREATE TABLE kept.sales (id INT64)")
	result := f.now()
	f.expect(result, backup.Failed, "run_failed main", "table_behind kept.sales")
	f.inCopyRegion(result.Findings[1].Statement)
	f.expect(f.now(), backup.Done)
}

func TestTheCopyOfALostTableIsKept(t *testing.T) {
	f := start(t, withBackup("to: {dataset: kept}, every: 24h, overwrite: true"), transfer.Options{})
	f.sell(1)
	f.expect(f.tick(), backup.Done)
	f.Advance(day)

	f.Query("TRUNCATE TABLE lake.sales")
	f.expect(f.tick(), backup.Blocked, "source_in_doubt lake.sales")
	f.Query("CREATE OR REPLACE TABLE lake.sales LIKE kept.sales")
	f.expect(f.tick(), backup.Blocked, "source_in_doubt lake.sales")
	f.Query("DROP TABLE lake.sales")
	blocked := f.now()
	f.expect(blocked, backup.Blocked, "source_in_doubt lake.sales")
	f.expectRuns(1)

	f.Query(blocked.Findings[0].Statement)
	f.expect(f.tick(), backup.Blocked, "source_in_doubt lake.sales")
	f.Must(merge.New(f.Env(), f.Env().Config.Sources["sales"]).Adopt(t.Context(), civil.Date{}))
	f.expect(f.tick(), backup.Done)
	f.Expect("SELECT id FROM kept.sales", "1")

	f.Must(merge.New(f.Env(), f.Env().Config.Sources["sales"]).Rebuild(t.Context(), false))
	f.expect(f.now(), backup.Done)
}

func TestASetUpThatIsMissingOrDiffers(t *testing.T) {
	patch := func(change *datatransferpb.TransferConfig, field string) func(*fixture) {
		return func(f *fixture) {
			change.Name = f.transferConfig().GetName()
			_, err := f.Env().Transfer.UpdateTransferConfig(f.t.Context(), &datatransferpb.UpdateTransferConfigRequest{
				TransferConfig: change, UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{field}},
			})
			f.Must(err)
		}
	}
	for name, test := range map[string]struct {
		change        func(*fixture)
		state         backup.State
		finding, text string
	}{
		"no transfer":    {patch(&datatransferpb.TransferConfig{DisplayName: "other"}, "display_name"), backup.Blocked, "transfer_missing main", "named freshet-main"},
		"disabled":       {patch(&datatransferpb.TransferConfig{Disabled: true}, "disabled"), backup.Blocked, "transfer_differs main", "is disabled"},
		"own schedule":   {patch(&datatransferpb.TransferConfig{}, "schedule_options"), backup.Done, "transfer_differs main", "schedule of its own"},
		"a person's":     {patch(&datatransferpb.TransferConfig{}, "service_account_name"), backup.Done, "personal_account main", "user@example.com"},
		"overwrites":     {func(f *fixture) { f.Env().Config.Backups["main"].Overwrite = false }, backup.Blocked, "transfer_differs main", "overwrite true instead of false"},
		"another source": {func(f *fixture) { f.Env().Config.Backups["main"].From = "source" }, backup.Blocked, "transfer_differs main", "copies sandbox.lake instead of"},
		"no source":      {func(f *fixture) { f.Query("DROP SCHEMA lake") }, backup.Blocked, "source_missing main", "sandbox.lake"},
		"no destination": {func(f *fixture) { f.inCopyRegion("DROP SCHEMA kept") }, backup.Blocked, "destination_missing main", "sandbox.kept"},
		"another window": {func(f *fixture) {
			_, err := f.Env().BigQuery.Dataset("kept").Update(f.t.Context(), bigquery.DatasetMetadataToUpdate{MaxTimeTravel: 2 * day}, "")
			f.Must(err)
		}, backup.Done, "destination_differs main", "2d of time travel"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, withBackup(daily), transfer.Options{})
			test.change(f)
			result := f.now()
			f.expect(result, test.state, test.finding)
			f.expectText(result.Findings[0].Message, test.text)
			if blocked := test.state == backup.Blocked; finding.AnyFailure(f.record().Findings()) != blocked || blocked == strings.Contains(f.Log(), "copy started") {
				t.Errorf("the record is %+v", f.record())
			}
		})
	}
}

func TestATaggedTableIsCopiedOnlyWithinItsLocation(t *testing.T) {
	t.Parallel()
	for location, isCopied := range map[string]bool{"US": true, "EU": false} {
		t.Run(location, func(t *testing.T) {
			f := start(t, withBackup("to: {dataset: kept, location: "+location+"}, overwrite: true"), transfer.Options{})
			f.sell(1)
			tags := &bigquery.PolicyTagList{Names: []string{"projects/sandbox/locations/us/taxonomies/1/policyTags/2"}}
			f.Must(f.Env().BigQuery.Dataset("lake").Table("people").Create(t.Context(), &bigquery.TableMetadata{Schema: bigquery.Schema{
				{Name: "home", Type: bigquery.RecordFieldType, Schema: bigquery.Schema{{Name: "street", Type: bigquery.StringFieldType, PolicyTags: tags}}},
			}}))
			result := f.now()
			if isCopied {
				f.expect(result, backup.Done)
				return
			}
			f.expect(result, backup.Failed, "run_failed main", "table_tagged lake.people")
			f.expectTables(result, map[string]string{"sales": "copied 1", "people": "not_copyable 0"})
			f.expectText(result.Findings[1].Message, "has policy tags, so BigQuery does not copy it from US to EU")
		})
	}
}
