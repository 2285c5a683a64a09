package transfer_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	client "cloud.google.com/go/bigquery"
	datatransfer "cloud.google.com/go/bigquery/datatransfer/apiv1"
	pb "cloud.google.com/go/bigquery/datatransfer/apiv1/datatransferpb"
	bq "google.golang.org/api/bigquery/v2"
	dts "google.golang.org/api/bigquerydatatransfer/v1"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery"
	"github.com/freshet-data/freshet/shared/sandbox/transfer"
)

const (
	osaka  = "asia-northeast2"
	parent = "projects/vault/locations/" + osaka
)

// sandbox has proj.lake in Tokyo and vault.copy in Osaka.
type sandbox struct {
	*testing.T
	opts      transfer.Options
	server    atomic.Pointer[transfer.Server]
	sql       *client.Client
	transfers *datatransfer.Client
	elapsed   atomic.Int64
}

func start(t *testing.T, opts transfer.Options) *sandbox {
	s := &sandbox{T: t}
	warehouse, err := bigquery.Open(bigquery.Options{Now: s.now})
	s.must(err)
	opts.Dir, opts.Warehouse, opts.Now = t.TempDir(), warehouse, s.now
	s.opts = opts
	s.restart()
	mux := http.NewServeMux()
	mux.Handle("/bigquery/v2/", warehouse)
	mux.HandleFunc("/v1/", func(w http.ResponseWriter, r *http.Request) { s.server.Load().ServeHTTP(w, r) })
	web := httptest.NewServer(mux)
	t.Cleanup(func() {
		web.Close()
		s.must(warehouse.Close())
	})
	s.sql, err = client.NewClient(t.Context(), "proj", option.WithEndpoint(web.URL+"/bigquery/v2/"), option.WithoutAuthentication())
	s.must(err)
	s.transfers, err = datatransfer.NewRESTClient(t.Context(), option.WithEndpoint(web.URL), option.WithoutAuthentication())
	s.must(err)
	s.must(warehouse.EnsureDataset(&bq.Dataset{DatasetReference: &bq.DatasetReference{ProjectId: "proj", DatasetId: "lake"}, Location: "asia-northeast1"}))
	s.must(warehouse.EnsureDataset(&bq.Dataset{DatasetReference: &bq.DatasetReference{ProjectId: "vault", DatasetId: "copy"}, Location: osaka}))
	return s
}

func (s *sandbox) now() time.Time {
	return time.Date(2026, 10, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(s.elapsed.Load()))
}

func (s *sandbox) restart() {
	server, err := transfer.Open(s.opts)
	s.must(err)
	s.server.Store(server)
}

func (s *sandbox) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *sandbox) want(what, got, want string) {
	s.Helper()
	if got != want {
		s.Errorf("%s = %s, want %s", what, got, want)
	}
}

func (s *sandbox) wantError(err error, part string) {
	s.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		s.Errorf("got error %v, want one with %q", err, part)
	}
}

// query returns the first row, if any.
func (s *sandbox) query(sql string) string {
	s.Helper()
	rows, err := s.sql.Query(sql).Read(s.Context())
	s.must(err)
	var row []client.Value
	if err := rows.Next(&row); !errors.Is(err, iterator.Done) {
		s.must(err)
	}
	return fmt.Sprint(row)
}

func (s *sandbox) provision(overwrite bool) string {
	name, err := s.server.Load().EnsureConfig(s.Context(), transfer.DatasetCopy{
		Project: "vault", Location: osaka, DisplayName: "nightly", SourceProject: "proj", SourceDataset: "lake",
		DestinationDataset: "copy", Overwrite: overwrite, ServiceAccount: "copier@example.com",
	})
	s.must(err)
	return name
}

func (s *sandbox) tryStart(config string, at time.Time) (*pb.StartManualTransferRunsResponse, error) {
	return s.transfers.StartManualTransferRuns(s.Context(), &pb.StartManualTransferRunsRequest{
		Parent: config, Time: &pb.StartManualTransferRunsRequest_RequestedRunTime{RequestedRunTime: timestamppb.New(at)},
	})
}

// startRun returns the run as it is just after it was requested.
func (s *sandbox) startRun(config string) *pb.TransferRun {
	s.Helper()
	started, err := s.tryStart(config, s.now())
	s.must(err)
	run, err := s.transfers.GetTransferRun(s.Context(), &pb.GetTransferRunRequest{Name: started.Runs[0].Name})
	s.must(err)
	return run
}

func (s *sandbox) states(config string, filter ...pb.TransferState) string {
	var states []pb.TransferState
	for run, err := range s.transfers.ListTransferRuns(s.Context(), &pb.ListTransferRunsRequest{Parent: config, States: filter}).All() {
		s.must(err)
		states = append(states, run.State)
	}
	return fmt.Sprint(states)
}

func TestWhatARunDoesToEachTable(t *testing.T) {
	for overwrite, changed := range map[bool]string{true: "[2]", false: "[1]"} {
		t.Run(fmt.Sprint("overwrite ", overwrite), func(t *testing.T) {
			s := start(t, transfer.Options{})
			s.query(`
				CREATE TABLE lake.changed (d DATE, n INT64 OPTIONS (description = 'count')) PARTITION BY d CLUSTER BY n OPTIONS (description = 'daily');
				INSERT lake.changed VALUES ('2026-01-01', 1);
				CREATE TABLE lake.same AS SELECT 1 AS n;
				CREATE TABLE lake.lost AS SELECT 1 AS n;
				CREATE TABLE lake.dropped AS SELECT 1 AS n;
				CREATE VIEW lake.v AS SELECT 1 AS n;
				CREATE EXTERNAL TABLE lake.files (n INT64) OPTIONS (format = 'CSV', uris = ['gs://b/*'])`)
			s.query("CREATE TABLE vault.copy.own AS SELECT 7 AS n")
			config := s.provision(overwrite)
			s.want("first run", s.startRun(config).State.String(), "SUCCEEDED")
			destination := s.sql.DatasetInProject("vault", "copy")
			meta, err := destination.Table("changed").Metadata(t.Context())
			s.must(err)
			s.want("the copy", fmt.Sprintln(meta.Location, meta.TimePartitioning.Field, meta.Clustering.Fields, meta.Description, meta.Schema[1].Description),
				"asia-northeast2 d [n] daily count\n")

			s.query("UPDATE lake.changed SET n = 2 WHERE true; DROP TABLE lake.dropped")
			s.query("UPDATE vault.copy.same SET n = 99 WHERE true; DROP TABLE vault.copy.lost")
			s.restart()
			s.want("second run", s.startRun(config).State.String(), "SUCCEEDED")
			for table, want := range map[string]string{"changed": changed, "same": "[99]", "lost": "[1]", "dropped": "[1]", "own": "[7]"} {
				s.want(table, s.query("SELECT sum(n) FROM vault.copy."+table), want)
			}
			for _, table := range []string{"v", "files"} {
				_, err := destination.Table(table).Metadata(t.Context())
				s.wantError(err, "404")
			}
		})
	}
}

func TestRunsTakeTurnsOnTheSandboxClock(t *testing.T) {
	s := start(t, transfer.Options{RunLatency: time.Hour, PageSize: 2})
	s.query("CREATE TABLE lake.t AS SELECT 1 AS n")
	config := s.provision(true)
	for range 3 {
		s.startRun(config)
	}
	s.want("at once", s.states(config), "[PENDING PENDING RUNNING]")
	_, err := s.sql.DatasetInProject("vault", "copy").Table("t").Metadata(t.Context())
	s.wantError(err, "404")
	s.elapsed.Add(int64(90 * time.Minute))
	s.restart()
	s.must(s.server.Load().Advance(t.Context()))
	s.want("the copy", s.query("SELECT n FROM vault.copy.t"), "[1]")
	s.want("after 90 minutes", s.states(config), "[PENDING RUNNING SUCCEEDED]")
	s.want("active", s.states(config, pb.TransferState_PENDING, pb.TransferState_RUNNING), "[PENDING RUNNING]")
	s.elapsed.Add(int64(90 * time.Minute))
	s.want("after 3 hours", s.states(config), "[SUCCEEDED SUCCEEDED SUCCEEDED]")

	runs := s.transfers.ListTransferRuns(t.Context(), &pb.ListTransferRunsRequest{Parent: config})
	page, token, err := runs.InternalFetch(0, "")
	s.must(err)
	s.want("first page", fmt.Sprint(len(page), token != ""), "2 true")
}

func TestFailedRuns(t *testing.T) {
	var broken atomic.Bool
	s := start(t, transfer.Options{PageSize: 1, FailRun: func(*dts.TransferRun) error {
		if broken.Swap(false) {
			return errors.New("permission denied")
		}
		return nil
	}})
	s.query("CREATE TABLE lake.a (d DATE) PARTITION BY d; CREATE TABLE lake.b AS SELECT 1 AS n")
	s.query("CREATE TABLE vault.copy.a (d DATE)")
	config := s.provision(true)
	broken.Store(true)
	run := s.startRun(config)
	s.want("hooked run", run.State.String()+": "+run.ErrorStatus.GetMessage(), "FAILED: permission denied")

	run = s.startRun(config)
	s.wantError(errors.New(run.ErrorStatus.GetMessage()), "Incompatible table partitioning")
	s.want("the other table", s.query("SELECT n FROM vault.copy.b"), "[1]")
	severities := func(filter ...pb.TransferMessage_MessageSeverity) (all string) {
		for message, err := range s.transfers.ListTransferLogs(t.Context(), &pb.ListTransferLogsRequest{Parent: run.Name, MessageTypes: filter}).All() {
			s.must(err)
			all += message.Severity.String() + " "
		}
		return all
	}
	s.want("log", severities(), "INFO ERROR ")
	s.want("errors", severities(pb.TransferMessage_ERROR), "ERROR ")
}

func TestConfigs(t *testing.T) {
	s := start(t, transfer.Options{PageSize: 1})
	provisioned := s.provision(false)
	s.want("provisioned again", s.provision(true), provisioned)
	got, err := s.transfers.GetTransferConfig(t.Context(), &pb.GetTransferConfigRequest{Name: provisioned})
	s.must(err)
	s.want("config", fmt.Sprintln(got.Params.AsMap()["overwrite_destination_table"], got.OwnerInfo.GetEmail(), got.ScheduleOptions.DisableAutoScheduling),
		"true copier@example.com true\n")

	params, err := structpb.NewStruct(map[string]any{"source_project_id": "proj", "source_dataset_id": "lake"})
	s.must(err)
	create := func(parent, dataset string) (*pb.TransferConfig, error) {
		return s.transfers.CreateTransferConfig(t.Context(), &pb.CreateTransferConfigRequest{Parent: parent, TransferConfig: &pb.TransferConfig{
			DisplayName: "weekly", DataSourceId: "cross_region_copy", Params: params,
			Destination: &pb.TransferConfig_DestinationDatasetId{DestinationDatasetId: dataset},
		}})
	}
	_, err = create("projects/vault/locations/us", "copy")
	s.wantError(err, "located in asia-northeast2")
	_, err = create(parent, "absent")
	s.wantError(err, "Not found: Dataset vault:absent")
	created, err := create(parent, "copy")
	s.must(err)
	var names []string
	for config, err := range s.transfers.ListTransferConfigs(t.Context(), &pb.ListTransferConfigsRequest{Parent: parent, DataSourceIds: []string{"cross_region_copy"}}).All() {
		s.must(err)
		names = append(names, config.DisplayName)
	}
	s.want("listed", fmt.Sprint(names), "[nightly weekly]")

	_, err = s.tryStart(created.Name, s.now().Add(time.Second))
	s.wantError(err, "future")
	created.Disabled, created.DisplayName, created.State = true, "not in the mask", pb.TransferState_SUCCEEDED
	patched, err := s.transfers.UpdateTransferConfig(t.Context(), &pb.UpdateTransferConfigRequest{TransferConfig: created, UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{"disabled"}}})
	s.must(err)
	s.want("display name", patched.DisplayName, "weekly")
	_, err = s.tryStart(created.Name, s.now())
	s.wantError(err, "disabled")
}

// Seven days of time travel and seven of fail-safe each hold seven daily copies.
func TestDailyOverwritesSettleAtFourteenCopies(t *testing.T) {
	s := start(t, transfer.Options{})
	s.query("CREATE TABLE lake.t AS SELECT n FROM UNNEST(GENERATE_ARRAY(1, 1000)) AS n")
	config := s.provision(true)
	const physical = 1000 * 8 / bigquery.CompressionRatio
	for day := range 30 {
		s.query("UPDATE lake.t SET n = n + 1 WHERE true")
		s.startRun(config)
		got := s.query("SELECT current_physical_bytes, time_travel_physical_bytes, fail_safe_physical_bytes FROM vault.`region-asia-northeast2`.INFORMATION_SCHEMA.TABLE_STORAGE")
		s.want(fmt.Sprint("day ", day), got, fmt.Sprint([]int{physical, min(day, 7) * physical, min(max(day-7, 0), 7) * physical}))
		s.elapsed.Add(int64(24 * time.Hour))
	}
}
