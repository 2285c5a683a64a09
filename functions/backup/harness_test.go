package backup_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/bigquery/datatransfer/apiv1/datatransferpb"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/freshet-data/freshet/functions/backup"
	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/internal/target"
	"github.com/freshet-data/freshet/shared/backuplog"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/sandbox/transfer"
	"github.com/freshet-data/freshet/shared/warehouse"
)

const day = 24 * time.Hour

const sources = `
sources:
  sales:
    description: What was sold
    prefix: sales/
    layout: flat
    columns: [{name: day, type: DATE}, {name: id, type: INT64, description: Receipt}]
    key: [day, id]
    null_keys: match
    partition_by: day
    cluster_by: [id]
backups:
`

// withBackup is a configuration whose backup, named main, has the given settings.
func withBackup(settings string) string { return sources + "  main: {from: lake, " + settings + "}\n" }

const daily = "to: {dataset: kept, location: us-west1}, every: 24h, overwrite: true"

// interceptor may answer a REST call itself, or pass it on.
type interceptor func(r *http.Request, next http.RoundTripper) (*http.Response, error)

type fixture struct {
	*pipelinetest.Pipeline
	t         *testing.T
	intercept atomic.Pointer[interceptor]
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// start runs a pipeline whose transfer service has the options. It lists one item a page.
func start(t *testing.T, configuration string, options transfer.Options) *fixture {
	t.Parallel()
	f := &fixture{t: t}
	f.Pipeline = pipelinetest.New(t, configuration, pipelinetest.Options{Transport: func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if intercept := f.intercept.Load(); intercept != nil {
				return (*intercept)(r, next)
			}
			return next.RoundTrip(r)
		})
	}})
	options.Warehouse, options.Now, options.PageSize = f.Sandbox.BigQuery, f.Sandbox.Clock.Now, 1
	service, err := transfer.Open(options)
	f.Must(err)
	f.Sandbox.Transfer = service
	f.Sandbox.Mux.Handle("/v1/projects/{project}/", service)
	f.Configure(configuration)
	return f
}

// on intercepts the calls whose URL contains part, until the test says otherwise.
func (f *fixture) on(part string, handle interceptor) {
	filtered := interceptor(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.Contains(r.URL.String(), part) {
			return handle(r, next)
		}
		return next.RoundTrip(r)
	})
	f.intercept.Store(&filtered)
}

func refuse(status int, message string) interceptor {
	return func(r *http.Request, _ http.RoundTripper) (*http.Response, error) {
		body := fmt.Sprintf(`{"error": {"code": %d, "message": %q}}`, status, message)
		return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body)), Request: r}, nil
	}
}

func (f *fixture) sell(id int) {
	f.Put(fmt.Sprintf("sales/%d.ndjson", id), fmt.Sprintf(`{"day": "2026-10-01", "id": %d}`, id))
}

// inCopyRegion runs a statement where the destination is.
func (f *fixture) inCopyRegion(sql string) {
	f.t.Helper()
	_, err := warehouse.New(f.Env()).Read(f.t.Context(), warehouse.Job{SQL: sql, Task: "test", Location: f.Env().Config.Backups["main"].To.Location})
	f.Must(err)
}

func (f *fixture) call(request backup.Request) backup.Result {
	f.t.Helper()
	results, err := backup.Run(f.t.Context(), f.Env(), request)
	f.Must(err)
	return results[len(results)-1]
}

// tick is a scheduled call, and now is `freshet backup main`. Neither waits for a run.
func (f *fixture) tick() backup.Result { f.t.Helper(); return f.call(backup.Request{}) }

func (f *fixture) now() backup.Result {
	f.t.Helper()
	return f.call(backup.Request{Only: f.Env().Config.Backups["main"]})
}

// schedule calls the function as Cloud Scheduler does, and returns the status.
func (f *fixture) schedule(tick time.Time) int {
	request, _ := http.NewRequestWithContext(f.t.Context(), http.MethodPost, f.Functions.URL(target.Backup), nil)
	request.Header.Set("X-CloudScheduler-ScheduleTime", tick.Format(time.RFC3339))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		f.t.Error(err)
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func (f *fixture) transferConfig() *datatransferpb.TransferConfig {
	to := f.Env().Config.Backups["main"].To
	request := &datatransferpb.ListTransferConfigsRequest{Parent: "projects/" + to.Project + "/locations/" + to.Location}
	for found, err := range f.Env().Transfer.ListTransferConfigs(f.t.Context(), request).All() {
		f.Must(err)
		if found.GetDisplayName() == "freshet-main" {
			return found
		}
	}
	f.t.Fatal("no transfer configuration")
	return nil
}

// expectRuns asks the service how many runs it has had.
func (f *fixture) expectRuns(want int) {
	f.t.Helper()
	got := 0
	for _, err := range f.Env().Transfer.ListTransferRuns(f.t.Context(), &datatransferpb.ListTransferRunsRequest{Parent: f.transferConfig().GetName()}).All() {
		f.Must(err)
		got++
	}
	if got != want {
		f.t.Fatalf("the service has had %d runs, want %d", got, want)
	}
}

func (f *fixture) record() backuplog.Record {
	record, err := backuplog.Read(f.t.Context(), f.Env(), "main")
	f.Must(err)
	return record
}

// expect checks a result's state and its findings, each written "code subject".
func (f *fixture) expect(result backup.Result, state backup.State, findings ...string) {
	f.t.Helper()
	if result.State != state {
		f.t.Errorf("state %s, want %s: %+v", result.State, state, result)
	}
	f.expectFindings(result.Findings, findings...)
}

func (f *fixture) expectFindings(findings []finding.Finding, want ...string) {
	f.t.Helper()
	var got []string
	for _, found := range findings {
		got = append(got, string(found.Code)+" "+found.Subject)
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		f.t.Fatalf("findings (-want +got):\n%s\n%+v", diff, findings)
	}
}

func (f *fixture) expectText(text string, parts ...string) {
	f.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			f.t.Errorf("%q lacks %q", text, part)
		}
	}
}

// expectTables checks tables' outcomes and rows, written "copied 2".
func (f *fixture) expectTables(result backup.Result, want map[string]string) {
	f.t.Helper()
	got := map[string]string{}
	for _, table := range result.Tables {
		if _, asked := want[table.Table]; asked {
			got[table.Table] = fmt.Sprint(table.Outcome, " ", table.Rows)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Errorf("tables (-want +got):\n%s", diff)
	}
}
