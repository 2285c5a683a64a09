package trial_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"
	"google.golang.org/api/iterator"

	"github.com/freshet-data/freshet/functions/internal/doctor"
	"github.com/freshet-data/freshet/functions/internal/doctor/trial"
	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/shared/store"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// The user's source takes every landed file, and their pipeline is paused.
const configuration = "{paused: true, sources: {s: {layout: flat, key: [id], columns: [{name: id, type: INT64}]}}}"

type service func(r *http.Request, next http.RoundTripper) (*http.Response, error)

type transport struct {
	current atomic.Pointer[service]
	next    http.RoundTripper
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if s := t.current.Load(); s != nil {
		return (*s)(r, t.next)
	}
	return t.next.RoundTrip(r)
}

type rig struct {
	*pipelinetest.Pipeline
	t       *testing.T
	network *transport
}

func start(t *testing.T) *rig {
	t.Parallel()
	r := &rig{t: t, network: &transport{}}
	r.Pipeline = pipelinetest.New(t, configuration, pipelinetest.Options{Transport: func(next http.RoundTripper) http.RoundTripper {
		r.network.next = next
		return r.network
	}})
	return r
}

// run takes the named checks, with a service that may misbehave.
func (r *rig) run(ctx context.Context, s service, names ...string) []doctor.Result {
	r.network.current.Store(&s)
	defer r.network.current.Store(nil)
	return trial.Run(ctx, r.Env(), slices.DeleteFunc(trial.Checks(), func(c trial.Check) bool { return !slices.Contains(names, c.Name) }))
}

// stored names all that the work dataset and the work bucket hold.
func (r *rig) stored() (names []string) {
	tables, err := warehouse.New(r.Env()).Tables(r.t.Context(), r.Env().Config.Project, "lake_work")
	r.Must(err)
	for _, table := range tables {
		names = append(names, table.Table)
	}
	objects, err := store.Root(r.Env()).List(r.t.Context(), store.Query{})
	r.Must(err)
	for _, object := range objects {
		names = append(names, object.Name)
	}
	return names
}

func (r *rig) billed() (bytes int64) {
	for jobs := r.Env().BigQuery.Jobs(r.t.Context()); ; {
		job, err := jobs.Next()
		if errors.Is(err, iterator.Done) {
			return bytes
		}
		r.Must(err)
		bytes += job.LastStatus().Statistics.Details.(*bigquery.QueryStatistics).TotalBytesBilled
	}
}

func (r *rig) expectStored(want ...string) {
	r.t.Helper()
	if got := r.stored(); !slices.Equal(got, want) {
		r.t.Errorf("the work dataset and bucket hold %q, want %q", got, want)
	}
}

func (r *rig) expect(result doctor.Result, verdict doctor.Verdict, text string) {
	r.t.Helper()
	if result.Verdict != verdict || !strings.Contains(result.Detail+" "+result.Fix, text) {
		r.t.Errorf("got %+v, want %s with %q", result, verdict, text)
	}
}

func rewrite(body io.ReadCloser, pattern, replacement string) (io.ReadCloser, int64) {
	text, _ := io.ReadAll(body) // The client reports a broken body.
	_ = body.Close()
	text = regexp.MustCompile(pattern).ReplaceAll(text, []byte(replacement))
	return io.NopCloser(bytes.NewReader(text)), int64(len(text))
}

// misreads is a BigQuery that takes a part of each request to mean something else.
func misreads(pattern, meaning string) service {
	return func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Body != nil && strings.HasPrefix(r.URL.Path, "/bigquery/") {
			r = r.Clone(r.Context())
			r.Body, r.ContentLength = rewrite(r.Body, pattern, meaning)
			r.GetBody = nil
		}
		return next.RoundTrip(r)
	}
}

// misreports is one whose answers are wrong.
func misreports(pattern, answer string) service {
	return func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		response, err := next.RoundTrip(r)
		if err == nil && strings.HasPrefix(r.URL.Path, "/bigquery/") {
			response.Body, response.ContentLength = rewrite(response.Body, pattern, answer)
		}
		return response, err
	}
}

// denies refuses the calls whose method and path match.
func denies(pattern string) service {
	return func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if !regexp.MustCompile(pattern).MatchString(r.Method + " " + r.URL.Path) {
			return next.RoundTrip(r)
		}
		body := io.NopCloser(strings.NewReader(`{"error": {"code": 403, "message": "Access Denied"}}`))
		return &http.Response{StatusCode: http.StatusForbidden, Body: body, Request: r}, nil
	}
}

func TestATrialPassesForACentAndKeepsToItself(t *testing.T) {
	r := start(t)
	r.Query("CREATE TABLE lake_work.freshet_trial_notes (id INT64)")
	own := regexp.MustCompile(`freshet_trial_\d{8}t|/datasets/lake_work(/tables)?\?|/jobs/|/queries/|/b/freshet-work/o\?.*prefix=trials`)
	watching := service(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		var sent bytes.Buffer
		if request.Body != nil {
			request.Body = io.NopCloser(io.TeeReader(request.Body, &sent))
		}
		response, err := next.RoundTrip(request)
		call := request.URL.String() + " " + sent.String()
		if !own.MatchString(call) && !strings.Contains(call, `"SELECT 1"`) || regexp.MustCompile(`[/.](lake|source|landing)[/.?]`).MatchString(call) {
			t.Errorf("a call is about more than the trial's own: %s %s", request.Method, call)
		}
		return response, err
	})
	r.network.current.Store(&watching)
	results := trial.Run(t.Context(), r.Env(), trial.Checks())
	r.network.current.Store(nil)
	if len(results) != len(trial.Checks())+1 {
		t.Errorf("got %+v", results)
	}
	for _, result := range results {
		r.expect(result, doctor.OK, "")
	}
	r.expectStored("freshet_trial_notes")
	billed := r.billed()
	if dollars := float64(billed) / (1 << 40) * r.Env().Config.Prices.Query; dollars == 0 || dollars > 0.01 {
		t.Errorf("the trial billed $%.4f", dollars)
	}
	t.Logf("%d jobs billed %d MiB", r.AllJobs(), billed>>20)
}

func TestEachCheckFailsWhereTheServiceMisbehaves(t *testing.T) {
	r := start(t)
	covered := map[string]bool{}
	for _, c := range []struct {
		check string
		service
		detail string
	}{
		{"file-name", misreads(`_FILE_NAME`, "no_such_column"), "Unrecognized name: no_such_column"},
		{"file-name", misreads(`_FILE_NAME`, "@copies[0]"), "the rows of id note _source_file"},
		{"merge-input", misreports(`"updatedRowCount": ?"\d+"`, `"updatedRowCount":"0"`), "got {Inserted:1 Updated:0 Deleted:0}"},
		{"merge-input", misreads("stored.`day` IS NULL", "FALSE"), `"2 NULL old"`},
		{"table-metadata", misreports(`"numRows": ?"2"`, `"numRows":"1"`), "numRows: got 1, want 2"},
		{"table-metadata", misreports(`"lastModifiedTime": ?"\d+"`, `"lastModifiedTime":"1"`), "lastModifiedTime: got 1970"},
		{"values", misreports(`9007199254740993`, "9007199254740992"), "the rows of a_int64"},
		{"deletes", misreads(`WHERE _source_deleted`, "WHERE FALSE"), `"1 late"`},
		{"snapshot-transaction", misreads(`TRUNCATE TABLE [^;]*;`, ""), `"1 a"`},
		{"rebuild-swap", misreads("( COPY `[^`]*`)", "$1 OPTIONS (labels = [('other', 'label')])"), "got {HasLabel:false"},
		{"partition-filter", misreads("BETWEEN DATE '0001-01-01' AND DATE '9999-12-31'", "IS NOT NULL OR TRUE"), "without a filter"},
		{"erase-hash", misreads(`%E6S`, "%E3S"), "the rows found by a TIME: got 0, want 3"},
		{"erase-delete", misreads("(DELETE FROM `[^`]*` AS stored..WHERE)", "$1 FALSE AND"), `got ["1" "2" "3"]`},
	} {
		results := r.run(t.Context(), c.service, c.check)
		r.expect(results[0], doctor.Problem, c.detail)
		r.expect(results[1], doctor.OK, "removed")
		r.expectStored()
		covered[c.check] = true
	}
	if len(covered) != len(trial.Checks()) {
		t.Errorf("only these checks are shown to fail: %v", covered)
	}
}

func TestWhatCannotBeTriedIsUnknown(t *testing.T) {
	r := start(t)
	for _, call := range []string{"POST .*/jobs$", "POST .*/tables$", "POST /upload/", "GET .*/datasets/lake_work$"} {
		r.expect(r.run(t.Context(), denies(call), "file-name")[0], doctor.Unknown, "operators")
		r.expectStored()
	}
}

func TestAnInterruptedTrialEndsItsStepAndCleansUp(t *testing.T) {
	r := start(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	results := r.run(ctx, func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.HasSuffix(request.URL.Path, "/jobs") {
			interrupt()
		}
		return next.RoundTrip(request)
	}, "merge-input", "values")
	r.expect(results[0], doctor.Unknown, "interrupted")
	r.expect(results[1], doctor.Unknown, "interrupted")
	r.expect(results[2], doctor.OK, "removed")
	r.expectStored()
	if jobs := r.AllJobs(); jobs != 1 {
		t.Errorf("%d jobs ran, want the one that was under way", jobs)
	}
}

func TestALaterTrialRemovesWhatOneHasLeft(t *testing.T) {
	r := start(t)
	removal := r.run(t.Context(), denies("DELETE .*/tables/|DELETE .*/landed/"), "table-metadata")[1]
	r.expect(removal, doctor.Problem, "delete gs://freshet-work/trials/freshet_trial_20261011t060000_")
	left := r.stored()
	r.expect(removal, doctor.Problem, "lake_work."+cmp.Or(left...)[:len("freshet_trial_20261011t060000_abcdef_")]+"*")
	r.run(t.Context(), denies("^$"))
	r.expectStored(left...) // That trial might still be running.
	r.Advance(3 * time.Hour)
	r.run(t.Context(), denies("^$"))
	r.expectStored()
}
