package bigquery_test

import (
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	client "cloud.google.com/go/bigquery"
	bq "google.golang.org/api/bigquery/v2"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery"
)

const (
	project = "proj"
	tokyo   = "asia-northeast1"
	day     = 24 * time.Hour
)

// bucket is the only bucket, "b", in Tokyo.
type bucket struct {
	mu      sync.Mutex
	objects []bigquery.Object
}

func (*bucket) Location(name string) (string, bool) { return strings.ToUpper(tokyo), name == "b" }

func (b *bucket) List(_, prefix string) []bigquery.Object {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.objects), func(o bigquery.Object) bool { return !strings.HasPrefix(o.Name, prefix) })
}

// sandbox is a server with the dataset "lake" in Tokyo, and Google's clients for it.
type sandbox struct {
	testing.TB
	server  *bigquery.Server
	client  *client.Client
	service *bq.Service
	bucket  bucket
	dir     string
	elapsed atomic.Int64
}

var epoch = time.Date(2026, 10, 1, 0, 0, 0, 0, time.UTC)

func start(t testing.TB, opts bigquery.Options) *sandbox {
	t.Helper()
	s := &sandbox{TB: t, dir: t.TempDir()}
	opts.Objects, opts.Now = &s.bucket, func() time.Time { return epoch.Add(time.Duration(s.elapsed.Load())) }
	var err error
	s.server, err = bigquery.Open(opts)
	s.must(err)
	web := httptest.NewServer(s.server)
	t.Cleanup(func() {
		s.must(s.server.Close())
		web.Close()
	})
	options := []option.ClientOption{option.WithEndpoint(web.URL + "/bigquery/v2/"), option.WithoutAuthentication()}
	s.client, err = client.NewClient(t.Context(), project, options...)
	s.must(err)
	s.service, err = bq.NewService(t.Context(), options...)
	s.must(err)
	s.client.Location = tokyo
	s.must(s.server.EnsureDataset(&bq.Dataset{DatasetReference: &bq.DatasetReference{ProjectId: project, DatasetId: "lake"}, Location: tokyo}))
	return s
}

func (s *sandbox) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *sandbox) advance(d time.Duration) { s.elapsed.Add(int64(d)) }

func (s *sandbox) put(name, content string) {
	s.Helper()
	file, err := os.CreateTemp(s.dir, "object[1]")
	s.must(err)
	_, err = file.WriteString(content)
	s.must(errors.Join(err, file.Close()))
	s.bucket.mu.Lock()
	defer s.bucket.mu.Unlock()
	objects := slices.DeleteFunc(s.bucket.objects, func(o bigquery.Object) bool { return o.Name == name })
	s.bucket.objects = append(objects, bigquery.Object{Name: name, Size: int64(len(content)), Path: file.Name()})
	slices.SortFunc(s.bucket.objects, func(a, b bigquery.Object) int { return strings.Compare(a.Name, b.Name) })
}

func (s *sandbox) table(name string) *client.Table { return s.client.Dataset("lake").Table(name) }

func (s *sandbox) metadata(name string) *client.TableMetadata {
	s.Helper()
	meta, err := s.table(name).Metadata(s.Context())
	s.must(err)
	return meta
}

func (s *sandbox) submit(id, sql string) *client.Job {
	s.Helper()
	q := s.client.Query(sql)
	q.JobID = id
	job, err := q.Run(s.Context())
	s.must(err)
	return job
}

// finish waits for a job and returns its status, whether it failed or not.
func (s *sandbox) finish(job *client.Job) *client.JobStatus {
	s.Helper()
	_, _ = s.service.Jobs.GetQueryResults(project, job.ID()).Location(job.Location()).MaxResults(0).TimeoutMs(time.Minute.Milliseconds()).Do()
	status, err := job.Status(s.Context())
	s.must(err)
	if !status.Done() {
		s.Fatalf("job %s has not finished", job.ID())
	}
	return status
}

func (s *sandbox) try(sql string) error {
	s.Helper()
	return s.finish(s.submit("", sql)).Err()
}

func (s *sandbox) run(sql string) *client.QueryStatistics {
	s.Helper()
	status := s.finish(s.submit("", sql))
	if err := status.Err(); err != nil {
		s.Fatalf("%s: %v", sql, err)
	}
	return status.Statistics.Details.(*client.QueryStatistics)
}

// text prints rows as "[1 a] [2 b]".
func text(rows *client.RowIterator, err error) (string, error) {
	var lines []string
	for err == nil {
		var row []client.Value
		err = rows.Next(&row)
		if err == nil {
			for i, value := range row {
				if bounds, ok := value.(*client.RangeValue); ok {
					row[i] = fmt.Sprint(bounds)
				}
			}
			lines = append(lines, fmt.Sprint(row))
		}
	}
	if errors.Is(err, iterator.Done) {
		err = nil
	}
	return strings.Join(lines, " "), err
}

func (s *sandbox) wantRows(sql, want string) {
	s.Helper()
	if got, err := text(s.client.Query(sql).Read(s.Context())); err != nil || got != want {
		s.Errorf("%s\n got %s, %v\nwant %s", sql, got, err, want)
	}
}

func (s *sandbox) wantError(err error, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			s.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func (s *sandbox) wantStatus(err error, code int) {
	s.Helper()
	var failure *googleapi.Error
	if !errors.As(err, &failure) || failure.Code != code {
		s.Errorf("got error %v, want status %d", err, code)
	}
}

func want[Value comparable](t testing.TB, what string, got, want Value) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func schema(t testing.TB, definition string) client.Schema {
	t.Helper()
	fields, err := client.SchemaFromJSON([]byte(definition))
	if err != nil {
		t.Fatal(err)
	}
	return fields
}
