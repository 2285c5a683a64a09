package deploytest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	bq "google.golang.org/api/bigquery/v2"
	"google.golang.org/grpc"

	"github.com/freshet-data/freshet/infra"
)

// need is a permission that Google would ask of an account for one of its calls.
type need struct {
	account, permission string
	on                  infra.Resource
	// object is the name within a bucket, if the permission is on one.
	object string
}

// recorder gathers the needs of every account, each with a call that has it.
type recorder struct {
	project string

	mutex    sync.Mutex
	needs    map[need]string
	creators map[string]string // by job id
}

// caller records the calls of one account.
type caller struct {
	*recorder
	account string
	next    http.RoundTripper
}

func (c caller) RoundTrip(r *http.Request) (*http.Response, error) {
	var body []byte
	if strings.HasPrefix(r.URL.Path, "/bigquery/") && r.Body != nil {
		var err error
		body, err = io.ReadAll(r.Body)
		if err != nil {
			return nil, err
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	c.mutex.Lock()
	call{c, r, body}.classify()
	_, job, isResult := strings.Cut(r.URL.Path, "/queries/")
	private := isResult && c.creators[job] != c.account
	c.mutex.Unlock()
	if private { // No role opens the results of another account's query, so the caller must cope.
		return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody, Request: r}, nil
	}
	return c.next.RoundTrip(r)
}

func (c caller) intercept(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	needed := need{account: c.account, permission: "a permission that this test does not know"}
	if publish, ok := request.(*pubsubpb.PublishRequest); ok {
		name := strings.Split(publish.Topic, "/")
		needed.permission, needed.on = "pubsub.topics.publish", infra.Resource{Kind: infra.Topic, Project: name[1], ID: name[3]}
	}
	c.mutex.Lock()
	c.needs[needed] = method
	c.mutex.Unlock()
	return invoke(ctx, method, request, reply, conn, options...)
}

type call struct {
	caller
	request *http.Request
	body    []byte
}

func (c call) need(permissions string, on infra.Resource, object string) {
	for permission := range strings.FieldsSeq(permissions) {
		c.needs[need{c.account, permission, on, object}] = c.request.Method + " " + c.request.URL.Path
	}
}

func (c call) onBucket(permissions, bucket, object string) {
	c.need(permissions, infra.Resource{Kind: infra.Bucket, Project: c.project, ID: bucket}, object)
}

func (c call) onProject(permissions, project string) {
	c.need(permissions, infra.Resource{Kind: infra.Project, Project: project, ID: project}, "")
}

func (c call) onDataset(permissions, project, dataset string) {
	c.need(permissions, infra.Resource{Kind: infra.Dataset, Project: project, ID: dataset}, "")
}

func (c call) onTable(permissions, project, dataset, table string) {
	c.need(permissions, infra.Resource{Kind: infra.Table, Project: project, ID: dataset + "." + table}, "")
}

// classify follows the permissions that Google's API references give for each method.
func (c call) classify() {
	var part []string
	is := func(pattern string) bool {
		pattern = strings.NewReplacer("**", "(.+)", "*", "([^/]+)").Replace(pattern)
		part = regexp.MustCompile("^" + pattern + "$").FindStringSubmatch(c.request.Method + " " + c.request.URL.Path)
		return part != nil
	}
	const (
		project = " /bigquery/v2/projects/*"
		tables  = project + "/datasets/*/tables"
	)
	query := c.request.URL.Query()
	switch {
	case is("GET" + project + "/datasets/*"):
		c.onDataset("bigquery.datasets.get", part[1], part[2])
	case is("GET" + tables):
		c.onDataset("bigquery.tables.list", part[1], part[2])
	case is("POST" + tables):
		c.onDataset("bigquery.tables.create", part[1], part[2])
		c.definesTable()
	case is("GET" + tables + "/*"):
		c.onTable("bigquery.tables.get", part[1], part[2], part[3])
	case is("GET" + tables + "/*/rowAccessPolicies"):
		c.onTable("bigquery.rowAccessPolicies.list", part[1], part[2], part[3])
	case is("PATCH" + tables + "/*"):
		c.onTable("bigquery.tables.update", part[1], part[2], part[3])
		c.definesTable()
	case is("DELETE" + tables + "/*"):
		c.onTable("bigquery.tables.delete", part[1], part[2], part[3])
	case is("POST" + project + "/jobs"):
		c.onProject("bigquery.jobs.create", part[1])
		c.runsJob()
	case is("GET" + project + "/jobs/*"):
		if c.creators[part[2]] != c.account {
			c.onProject("bigquery.jobs.get", part[1])
		}
	case is("GET" + project + "/queries/*"): // A job's creator may read its results.

	case is("GET /v1/projects/*/locations/*/transferConfigs(?:/**)?"):
		c.onProject("bigquery.transfers.get", part[1])
	case is("POST /v1/projects/*/locations/*/transferConfigs/*:startManualRuns"):
		c.onProject("bigquery.transfers.update", part[1])

	case is("GET /storage/v1/b/*"):
		c.onBucket("storage.buckets.get", part[1], "")
	case is("GET /storage/v1/b/*/o"):
		c.onBucket("storage.objects.list", part[1], "")
	case is("DELETE /storage/v1/b/*/o/**"):
		c.onBucket("storage.objects.delete", part[1], part[2])
	case query.Has("upload_id"): // The call that began the upload was authorized.
	case is("POST /upload/storage/v1/b/*/o"):
		c.onBucket("storage.objects.create", part[1], query.Get("name"))
		if query.Get("ifGenerationMatch") != "0" {
			c.onBucket("storage.objects.delete", part[1], query.Get("name"))
		}
	case is("GET /storage/v1/b/*/o/**"), is("GET /(acme-[a-z]+)/**"):
		c.onBucket("storage.objects.get", part[1], part[2])
	default:
		c.onProject("a-permission-that-this-test-does-not-know", c.project)
	}
}

func (c call) readsFiles(external *bq.ExternalDataConfiguration) {
	for _, uri := range external.SourceUris {
		bucket, object, _ := strings.Cut(strings.TrimPrefix(uri, "gs://"), "/")
		c.onBucket("storage.buckets.get storage.objects.list", bucket, "")
		c.onBucket("storage.objects.get", bucket, object)
	}
}

func (c call) definesTable() {
	var table bq.Table
	if json.Unmarshal(c.body, &table) == nil && table.ExternalDataConfiguration != nil {
		c.readsFiles(table.ExternalDataConfiguration)
	}
}

var (
	// Freshet names every table in full, in backticks. The words before a name say what becomes of it.
	tableInSQL       = regexp.MustCompile("(?:\\b(MERGE|INSERT|UPDATE|DELETE|CREATE|DROP|ALTER|TRUNCATE)[A-Z ]*)?`([\\w-]+)\\.(\\w+)\\.(\\w+)`")
	storageViewInSQL = regexp.MustCompile("`([\\w-]+)`\\.`region-[\\w-]+`\\.INFORMATION_SCHEMA\\.TABLE_STORAGE")

	permissionsByVerb = map[string]string{
		"": "getData", "MERGE": "getData updateData", "INSERT": "updateData", "UPDATE": "getData updateData", "DELETE": "getData updateData",
		"TRUNCATE": "updateData", "CREATE": "create update updateData", "DROP": "delete", "ALTER": "get update",
	}
)

func (c call) runsJob() {
	var job bq.Job
	if err := json.Unmarshal(c.body, &job); err != nil || job.Configuration.Query == nil {
		c.onProject("a-kind-of-job-that-this-test-does-not-know", c.project)
		return
	}
	if id := job.JobReference.JobId; c.creators[id] == "" {
		c.creators[id] = c.account
	}
	query := job.Configuration.Query
	for _, external := range query.TableDefinitions {
		c.readsFiles(&external)
	}
	for _, found := range tableInSQL.FindAllStringSubmatch(query.Query, -1) {
		for verb := range strings.FieldsSeq(permissionsByVerb[found[1]]) {
			c.onTable("bigquery.tables."+verb, found[2], found[3], found[4])
		}
	}
	for _, found := range storageViewInSQL.FindAllStringSubmatch(query.Query, -1) {
		c.onProject("bigquery.tables.get bigquery.tables.list", found[1])
	}
}

func (n need) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s needs %s on %s %s", n.account, n.permission, n.on, n.object))
}
