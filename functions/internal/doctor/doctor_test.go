package doctor_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
	bq "google.golang.org/api/bigquery/v2"
	transfer "google.golang.org/api/bigquerydatatransfer/v1"
	"google.golang.org/api/cloudfunctions/v2"
	iam "google.golang.org/api/cloudresourcemanager/v1"
	"google.golang.org/api/cloudscheduler/v1"
	"google.golang.org/api/datacatalog/v1"
	"google.golang.org/api/eventarc/v1"
	"google.golang.org/api/pubsub/v1"
	"google.golang.org/api/storage/v1"

	"github.com/freshet-data/freshet/functions/internal/doctor"
	"github.com/freshet-data/freshet/infra"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/event"
)

const configuration = `
project: acme
location: US
region: us-east1
bucket: landing
work_bucket: work
timezone: Asia/Tokyo
schedules: {backup: 24h, watchdog: 2h}
sources:
  clicks: {prefix: clicks/, topic: clicks, mode: append, columns: [{name: id, type: INT64}]}
declarations: {names: reference.names}
backups:
  copy: {from: lake, to: {dataset: kept, location: EU}}
`

const (
	regional     = "projects/acme/locations/us-east1"
	datasets     = "/bigquery/v2/projects/acme/datasets/"
	projectIAM   = "/v1/projects/acme:getIamPolicy"
	transfers    = "/v1/projects/acme/locations/eu/transferConfigs"
	topicWriters = "/v1/projects/acme/subscriptions"
)

// google answers Google's clients with the resources of a deployment, by path.
type google struct {
	resources map[string]json.Marshaler
	refusals  map[string]int
	// queryError fails every job.
	queryError string
}

func at[T json.Marshaler](g *google, path string) T { return g.resources[path].(T) }

func (g *google) function(name string) *cloudfunctions.Function {
	return at[*cloudfunctions.Function](g, "/v2/"+regional+"/functions/freshet-"+name)
}

func (g *google) job(name string) *cloudscheduler.Job {
	return at[*cloudscheduler.Job](g, "/v1/"+regional+"/jobs/freshet-"+name)
}

func (g *google) subscription(name string) *pubsub.Subscription {
	return at[*pubsub.Subscription](g, "/v1/projects/acme/subscriptions/eventarc-"+name)
}

func serviceIAM(name string) string {
	return "/v2/" + regional + "/services/freshet-" + name + ":getIamPolicy"
}

func address(account string) string { return "freshet-" + account + "@acme.iam.gserviceaccount.com" }

func (g *google) bind(path, member, role, condition string) {
	if g.resources[path] == nil {
		g.resources[path] = &iam.Policy{}
	}
	added := &iam.Binding{Role: role, Members: []string{member}}
	if condition != "" {
		added.Condition = &iam.Expr{Expression: condition}
	}
	policy := at[*iam.Policy](g, path)
	policy.Bindings = append(policy.Bindings, added)
}

func (g *google) unbind(path, account, role string) {
	policy := at[*iam.Policy](g, path)
	policy.Bindings = slices.DeleteFunc(policy.Bindings, func(b *iam.Binding) bool {
		return strings.HasSuffix(b.Role, role) && b.Members[0] == "serviceAccount:"+address(account)
	})
}

func (g *google) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	resource := g.resources[r.URL.Path]
	if strings.Contains(r.URL.Path, "/queries/") {
		resource = &bq.GetQueryResultsResponse{JobComplete: true}
	} else if strings.HasPrefix(r.URL.Path, "/bigquery/v2/projects/acme/jobs") {
		job := &bq.Job{
			JobReference: &bq.JobReference{ProjectId: "acme", JobId: "job"}, Status: &bq.JobStatus{State: "DONE"},
			Configuration: &bq.JobConfiguration{Query: &bq.JobConfigurationQuery{}},
		}
		if g.queryError != "" {
			job.Status.ErrorResult = &bq.ErrorProto{Reason: "invalidQuery", Message: g.queryError}
		}
		resource = job
	}
	code := g.refusals[r.URL.Path]
	if code == 0 && resource == nil {
		code = http.StatusNotFound
	}
	if code != 0 {
		http.Error(w, fmt.Sprintf(`{"error": {"code": %d, "message": %q}}`, code, http.StatusText(code)), code)
		return
	}
	_ = json.NewEncoder(w).Encode(resource) // The client reports a broken reply.
}

// deployed is a sound deployment of the configuration.
func deployed(cfg *config.Config) *google {
	g := &google{refusals: map[string]int{}, resources: map[string]json.Marshaler{
		datasets + "reference/tables/names": &bq.Table{Location: "US", TableReference: &bq.TableReference{ProjectId: "acme", DatasetId: "reference", TableId: "names"}},
		transfers: &transfer.ListTransferConfigsResponse{TransferConfigs: []*transfer.TransferConfig{
			{DisplayName: "other"}, {DisplayName: "freshet-copy", Name: transfers[len("/v1/"):] + "/1"},
		}},
		transfers + "/1": &transfer.TransferConfig{
			DestinationDatasetId: "kept", ScheduleOptions: &transfer.ScheduleOptions{DisableAutoScheduling: true},
			Params: []byte(`{"source_project_id": "acme", "source_dataset_id": "lake"}`),
		},
		topicWriters: &pubsub.ListSubscriptionsResponse{Subscriptions: []*pubsub.Subscription{
			{Topic: "projects/acme/topics/clicks", CloudStorageConfig: &pubsub.CloudStorageConfig{Bucket: "landing", FilenamePrefix: "clicks/dt=", State: "ACTIVE"}},
			{Topic: "projects/acme/topics/clicks"},
		}},
		"/v1/" + regional + "/jobs/freshet-sweep": &cloudscheduler.Job{
			State: "ENABLED", Schedule: "*/15 * * * *", TimeZone: "Asia/Tokyo", Status: &cloudscheduler.Status{Code: -1},
			PubsubTarget: &cloudscheduler.PubsubTarget{TopicName: "projects/acme/topics/freshet-merge", Data: base64.StdEncoding.EncodeToString([]byte(`{"sweep":true}`))},
		},
	}}
	for _, name := range []string{"landing", "work"} {
		g.resources["/storage/v1/b/"+name] = &storage.Bucket{Name: name, Location: "US", IamConfiguration: &storage.BucketIamConfiguration{
			PublicAccessPrevention: "enforced", UniformBucketLevelAccess: &storage.BucketIamConfigurationUniformBucketLevelAccess{Enabled: true},
		}}
	}
	for name, location := range map[string]string{"source": "US", "lake": "US", "lake_work": "US", "kept": "EU"} {
		g.resources[datasets+name] = &bq.Dataset{Location: location}
	}
	triggers := map[string]*cloudfunctions.EventTrigger{
		"ingest": {EventType: event.FinalizedType, PubsubTopic: "projects/acme/topics/eventarc", EventFilters: []*cloudfunctions.EventFilter{{Attribute: "bucket", Value: "landing"}}},
		"merge":  {EventType: event.PublishedType, PubsubTopic: "projects/acme/topics/freshet-merge"},
	}
	for _, entryPoint := range []string{"Ingest", "Merge", "Backup", "Watchdog"} {
		name := strings.ToLower(entryPoint)
		f := &cloudfunctions.Function{
			Name: regional + "/functions/freshet-" + name, State: "ACTIVE", BuildConfig: &cloudfunctions.BuildConfig{EntryPoint: entryPoint}, EventTrigger: triggers[name],
			ServiceConfig: &cloudfunctions.ServiceConfig{
				Service: regional + "/services/freshet-" + name, Uri: "https://" + name + ".example.com", TimeoutSeconds: 540, ServiceAccountEmail: address(name),
			},
		}
		g.resources["/v2/"+f.Name] = f
		g.bind(serviceIAM(name), "serviceAccount:"+address("caller"), "roles/run.invoker", "")
		if t := f.EventTrigger; t != nil {
			subscription := "projects/acme/subscriptions/eventarc-" + name
			t.RetryPolicy, t.ServiceAccountEmail, t.Trigger = "RETRY_POLICY_RETRY", address("caller"), regional+"/triggers/"+name
			g.resources["/v1/"+t.Trigger] = &eventarc.Trigger{Transport: &eventarc.Transport{Pubsub: &eventarc.Pubsub{Subscription: subscription}}}
			g.resources["/v1/"+subscription] = &pubsub.Subscription{AckDeadlineSeconds: 600, DeadLetterPolicy: &pubsub.DeadLetterPolicy{DeadLetterTopic: "dead"}}
			continue
		}
		g.resources["/v1/"+regional+"/jobs/freshet-"+name] = &cloudscheduler.Job{
			State: "ENABLED", Schedule: map[string]string{"backup": "0 0 * * *", "watchdog": "0 */2 * * *"}[name], TimeZone: "Asia/Tokyo", AttemptDeadline: "570s",
			HttpTarget: &cloudscheduler.HttpTarget{Uri: f.ServiceConfig.Uri + "/", OidcToken: &cloudscheduler.OidcToken{ServiceAccountEmail: address("caller")}},
		}
	}
	for _, grant := range infra.Grants(cfg) {
		role := grant.Role.In("acme", "freshet")
		if grant.On.Kind == infra.Dataset { // BigQuery answers with a role's old name.
			dataset := at[*bq.Dataset](g, datasets+grant.On.ID)
			role = strings.NewReplacer("roles/bigquery.dataEditor", "WRITER", "roles/bigquery.dataViewer", "READER", "roles/bigquery.dataOwner", "OWNER").Replace(role)
			dataset.Access = append(dataset.Access, &bq.DatasetAccess{Role: role, UserByEmail: address(grant.Holder)})
			continue
		}
		g.bind(map[infra.Kind]string{
			infra.Project: projectIAM, infra.Bucket: "/storage/v1/b/" + grant.On.ID + "/iam",
			infra.Topic: "/v1/projects/acme/topics/freshet-merge:getIamPolicy", infra.Table: datasets + "reference/tables/names:getIamPolicy",
		}[grant.On.Kind], "serviceAccount:"+address(grant.Holder), role, grant.Condition())
	}
	return g
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func examine(t *testing.T, spoil func(*google)) []doctor.Result {
	cfg, err := config.Parse("freshet.yaml", []byte(configuration), config.Options{})
	must(t, err)
	g := deployed(cfg)
	spoil(g)
	rest, topics := httptest.NewServer(g), pstest.NewServerWithAddress("127.0.0.1:0")
	defer rest.Close()
	defer topics.Close()
	for _, name := range []string{"freshet-merge", "clicks"} {
		_, err = topics.GServer.CreateTopic(t.Context(), &pubsubpb.Topic{Name: cfg.TopicName(name)})
		must(t, err)
	}
	endpoints := cloud.Endpoints{REST: rest.URL, PubSub: topics.Addr}
	env, err := cloud.Connect(t.Context(), cfg, endpoints, cloud.NewLogger(io.Discard))
	must(t, err)
	defer env.Close()
	admin, err := doctor.Connect(t.Context(), endpoints)
	must(t, err)
	return doctor.Examine(t.Context(), env, admin, "freshet")
}

func TestSoundDeployment(t *testing.T) {
	passed := map[doctor.Check]int{}
	for _, result := range examine(t, func(*google) {}) {
		passed[result.Check]++
		if result.Verdict != doctor.OK {
			t.Errorf("%+v", result)
		}
	}
	const want = "map[buckets:2 functions:4 location:7 permissions:5 schedules:3 storage view:2 topics:2 transfers:1 triggers:2]"
	if got := fmt.Sprint(passed); got != want {
		t.Errorf("checked %s, want %s", got, want)
	}
}

func TestEachFaultHasItsFix(t *testing.T) {
	const merge = "serviceAccount:freshet-merge@acme.iam.gserviceaccount.com"
	bucket := func(g *google, name string) *storage.Bucket { return at[*storage.Bucket](g, "/storage/v1/b/"+name) }
	for _, c := range []struct {
		spoil func(*google)
		// want is part of the first failure, as "VERDICT CHECK SUBJECT: DETAIL", and fix is part of its fix.
		want, fix string
		more      int
	}{
		{func(g *google) { bucket(g, "landing").Location = "EU" }, "miss location gs://landing: it is in EU", "a bucket in US", 0},
		{func(g *google) { delete(g.resources, "/storage/v1/b/work") }, "miss location gs://work: the bucket does not exist", "terraform apply", 0},
		{func(g *google) { bucket(g, "landing").IamConfiguration.PublicAccessPrevention = "inherited" }, "public access is not prevented", "--public-access-prevention", 0},
		{func(g *google) {
			bucket(g, "work").Lifecycle = &storage.BucketLifecycle{Rule: []*storage.BucketLifecycleRule{{
				Action: &storage.BucketLifecycleRuleAction{Type: "Delete"}, Condition: &storage.BucketLifecycleRuleCondition{Age: new(int64(30))},
			}}}
		}, "miss buckets gs://work: a lifecycle rule", "--clear-lifecycle", 0},
		{func(g *google) { at[*bq.Dataset](g, datasets+"lake").Location = "us-east1" }, "dataset lake: it is in us-east1, and should be in US", "cannot move", 0},
		{func(g *google) { at[*bq.Dataset](g, datasets+"lake").DefaultTableExpirationMs = 3600000 }, "tables or partitions expire", "ALTER SCHEMA `acme.lake`", 0},
		{func(g *google) { at[*bq.Table](g, datasets+"reference/tables/names").Location = "EU" }, "table reference.names: it is in EU", "declare the copy", 0},
		{func(g *google) {
			g.queryError = "INFORMATION_SCHEMA.TABLE_STORAGE hasn't been enabled for project acme."
		},
			"miss storage view acme region-us", "ALTER PROJECT `acme` SET OPTIONS (`region-us.enable_info_schema_storage` = TRUE)", 1},
		{func(g *google) { g.resources[transfers] = &transfer.ListTransferConfigsResponse{} }, "miss transfers freshet-copy: there is no such", "terraform apply", 0},
		{func(g *google) {
			at[*transfer.TransferConfig](g, transfers+"/1").Params = []byte(`{"source_project_id": "acme", "source_dataset_id": "lake", "overwrite_destination_table": "true"}`)
		}, "miss transfers freshet-copy: it has overwrite true instead of false", "terraform apply", 0},
		{func(g *google) {
			at[*transfer.TransferConfig](g, transfers+"/1").Params = []byte(`{"source_project_id": "other", "source_dataset_id": "lake"}`)
		}, "it copies other.lake instead of acme.lake", "terraform apply", 0},
		{func(g *google) {
			at[*pubsub.ListSubscriptionsResponse](g, topicWriters).Subscriptions[0].CloudStorageConfig.State = "PERMISSION_DENIED"
		}, "miss topics clicks: its subscription is in the state PERMISSION_DENIED", "write to the bucket", 0},
		{func(g *google) {
			list := at[*pubsub.ListSubscriptionsResponse](g, topicWriters)
			for name, pipeline := range map[string]string{"left": "freshet", "theirs": "other"} {
				list.Subscriptions = append(list.Subscriptions, &pubsub.Subscription{
					Name: name, Topic: "projects/acme/topics/clicks", Labels: map[string]string{"freshet_pipeline": pipeline},
					CloudStorageConfig: &pubsub.CloudStorageConfig{Bucket: "landing", FilenamePrefix: "old/dt="},
				})
			}
		}, "miss topics clicks: left still writes to gs://landing/old/dt=", "gcloud pubsub subscriptions delete left", 0},

		{func(g *google) { delete(g.resources, "/v2/"+g.function("backup").Name) }, "miss functions freshet-backup", "--name", 0},
		{func(g *google) { g.function("merge").State, g.function("merge").ServiceConfig = "FAILED", nil }, "its state is FAILED", "functions describe freshet-merge", 0},
		{func(g *google) { g.function("merge").ServiceConfig.TimeoutSeconds = 60 }, "ends a call after 1m, before timeouts.function (9m)", "terraform apply", 0},
		{func(g *google) { g.bind(serviceIAM("watchdog"), "allUsers", "roles/run.invoker", "") }, "it is open to allUsers", "remove-iam-policy-binding freshet-watchdog", 0},
		{func(g *google) { g.function("ingest").EventTrigger.RetryPolicy = "RETRY_POLICY_DO_NOT_RETRY" }, "miss triggers freshet-ingest: a failed delivery is not retried", "--retry", 0},
		{func(g *google) { g.function("ingest").EventTrigger.EventFilters[0].Value = "old" }, "it watches old instead of landing", "terraform apply", 0},
		{func(g *google) { g.subscription("merge").AckDeadlineSeconds = 10 }, "delivered again after 10s, while the function may run for 9m",
			"gcloud pubsub subscriptions update projects/acme/subscriptions/eventarc-merge --ack-deadline=600", 0},
		{func(g *google) { g.subscription("ingest").DeadLetterPolicy = nil }, "dropped", "--dead-letter-topic=projects/acme/topics/freshet-dead-letters", 0},
		{func(g *google) { g.unbind(serviceIAM("ingest"), "caller", "invoker") }, "may not call the function", "add-iam-policy-binding freshet-ingest", 0},
		{func(g *google) { g.job("watchdog").State = "PAUSED" }, "miss schedules freshet-watchdog: its state is PAUSED", "scheduler jobs resume freshet-watchdog", 0},
		{func(g *google) { g.job("backup").AttemptDeadline = "" }, "it gives up after 3m", "terraform apply", 0},
		{func(g *google) { g.job("backup").HttpTarget.OidcToken = nil }, "without an OIDC token", "terraform apply", 0},
		{func(g *google) { g.job("sweep").TimeZone = "UTC" }, "in UTC instead of", "terraform apply", 0},
		{func(g *google) { g.job("sweep").PubsubTarget.Data = "" }, `does not publish {"sweep":true}`, "terraform apply", 0},
		{func(g *google) {
			g.job("backup").Status, g.job("backup").LastAttemptTime = &cloudscheduler.Status{Code: 7}, "2026-10-11T00:00:00Z"
		}, "failed with code 7", "scheduler jobs run freshet-backup", 0},

		{func(g *google) { g.unbind(projectIAM, "merge", "jobReader") }, "miss permissions freshet-merge: it lacks jobReader on project acme",
			"gcloud projects add-iam-policy-binding acme --member=" + merge + " --role=projects/acme/roles/freshet_jobReader", 0},
		{func(g *google) { at[*bq.Dataset](g, datasets+"kept").Access = nil }, "freshet-transfer: it lacks roles/bigquery.dataOwner",
			"GRANT `roles/bigquery.dataOwner` ON SCHEMA `acme.kept`", 0},
		{func(g *google) {
			g.unbind("/storage/v1/b/work/iam", "merge", "objectUser")
			g.bind("/storage/v1/b/work/iam", merge, "roles/storage.objectUser", `resource.name.endsWith(".json")`)
		}, "it lacks roles/storage.objectUser on bucket work", "gs://work", 0},
		{func(g *google) { g.unbind("/storage/v1/b/work/iam", "backup", "objectUser") }, "to record copies", `objects/backups/")'`, 0},
		{func(g *google) { g.bind(projectIAM, merge, "roles/editor", "") }, "it has roles/editor", "remove-iam-policy-binding acme", 0},
		{func(g *google) { g.refusals[serviceIAM("merge")] = http.StatusForbidden }, "unknown functions freshet-merge: you may not read", "operators", 0},
		{func(g *google) { g.refusals["/v1/"+regional+"/jobs/freshet-sweep"] = http.StatusBadGateway }, "unknown schedules freshet-sweep: could not read", "again", 0},
	} {
		t.Run(c.want, func(t *testing.T) {
			failed := slices.DeleteFunc(examine(t, c.spoil), func(f doctor.Result) bool { return !f.Failed() })
			if len(failed) != 1+c.more {
				t.Fatalf("want %d failures, got %+v", 1+c.more, failed)
			}
			f := failed[0]
			if got := fmt.Sprintf("%s %s %s: %s", f.Verdict, f.Check, f.Subject, f.Detail); !strings.Contains(got, c.want) || !strings.Contains(f.Fix, c.fix) {
				t.Errorf("got %q with the fix %q, want a fix with %q", got, f.Fix, c.fix)
			}
		})
	}
}

func TestWiderRoleOnTheProjectWillDo(t *testing.T) {
	results := examine(t, func(g *google) {
		g.unbind("/storage/v1/b/landing/iam", "watchdog", "objectViewer")
		g.bind(projectIAM, "serviceAccount:"+address("watchdog"), "roles/storage.objectAdmin", "")
	})
	if i := slices.IndexFunc(results, doctor.Result.Failed); i >= 0 {
		t.Errorf("%+v", results[i])
	}
}

func TestOtherSoundDeployments(t *testing.T) {
	landing := func(g *google) *storage.Bucket { return at[*storage.Bucket](g, "/storage/v1/b/landing") }
	for name, change := range map[string]func(*google){
		"a bucket in Iowa for datasets in US": func(g *google) { landing(g).Location = "US-CENTRAL1" },
		"sweep only": func(g *google) {
			g.function("merge").Labels = map[string]string{"freshet_sweep_only": "true"}
			delete(g.resources, "/v2/"+g.function("ingest").Name)
			g.unbind("/storage/v1/b/landing/iam", "ingest", "objectViewer")
		},
	} {
		results := examine(t, change)
		if i := slices.IndexFunc(results, doctor.Result.Failed); i >= 0 {
			t.Errorf("%s: %+v", name, results[i])
		}
	}
}

const (
	taxonomy = "projects/rules/locations/us/taxonomies/1"
	tag      = taxonomy + "/policyTags/3"
	tagAbove = taxonomy + "/policyTags/2"
)

// tagged gives a table a policy tag that nobody may read.
func (g *google) tagged(dataset, name string) {
	g.resources[datasets+dataset+"/tables/"+name] = &bq.Table{
		Type: "TABLE", Location: "US", TableReference: &bq.TableReference{ProjectId: "acme", DatasetId: dataset, TableId: name},
		Schema: &bq.TableSchema{Fields: []*bq.TableFieldSchema{{Name: "id", Type: "INTEGER", PolicyTags: &bq.TableFieldSchemaPolicyTags{Names: []string{tag}}}}},
	}
	g.resources["/v1/"+tag], g.resources["/v1/"+tagAbove] = &datacatalog.GoogleCloudDatacatalogV1PolicyTag{ParentPolicyTag: tagAbove}, &datacatalog.GoogleCloudDatacatalogV1PolicyTag{}
	for _, resource := range []string{taxonomy, tag, tagAbove} {
		g.resources["/v1/"+resource+":getIamPolicy"] = &iam.Policy{}
	}
}

func TestPolicyTags(t *testing.T) {
	const (
		reader    = "roles/datacatalog.categoryFineGrainedReader"
		notCopied = "tables lake.clicks: it has policy tags on id, so BigQuery does not copy it to EU for the backup copy"
		lacks     = "policy tags lake.clicks: freshet-merge lacks "
	)
	merge := "serviceAccount:" + address("merge")
	for name, c := range map[string]struct {
		spoil func(*google)
		want  []string
	}{
		"a lake table": {func(g *google) { g.tagged("lake", "clicks") }, []string{
			notCopied, lacks + reader + " on tag " + tag, lacks + "roles/datacatalog.viewer on taxonomy " + taxonomy,
			lacks + "tagSetter on dataset acme.lake,", lacks + "tagSetter on dataset acme.lake_work,",
		}},
		"a lake table with its grants": {func(g *google) {
			g.tagged("lake", "clicks")
			g.bind("/v1/"+tagAbove+":getIamPolicy", merge, reader, "")
			g.bind("/v1/"+taxonomy+":getIamPolicy", merge, "roles/datacatalog.viewer", "")
			g.bind(projectIAM, merge, "projects/acme/roles/freshet_tagSetter", "")
		}, []string{notCopied}},
		"a declared table is only read": {func(g *google) { g.tagged("reference", "names") }, []string{"policy tags reference.names: freshet-merge lacks " + reader}},
		"a reader of the taxonomy": {func(g *google) {
			g.tagged("reference", "names")
			g.bind("/v1/"+taxonomy+":getIamPolicy", merge, reader, "")
		}, nil},
		"a policy that is hidden": {func(g *google) {
			g.tagged("reference", "names")
			g.refusals["/v1/"+tag+":getIamPolicy"] = http.StatusForbidden
		}, []string{"policy tags reference.names: you may not read the policy of tag"}},
		"someone else's table in a backup's dataset": {func(g *google) {
			g.tagged("lake", "theirs")
			g.resources[datasets+"lake/tables"] = &bq.TableList{Tables: []*bq.TableListTables{{TableReference: &bq.TableReference{TableId: "theirs"}}}}
			g.resources[datasets+"lake/tables/theirs/rowAccessPolicies"] = &bq.ListRowAccessPoliciesResponse{RowAccessPolicies: []*bq.RowAccessPolicy{{}}}
		}, []string{"tables lake.theirs: it has policy tags on id", "tables lake.theirs: it has row access policies, so BigQuery does not copy it to EU"}},
	} {
		failed := slices.DeleteFunc(examine(t, c.spoil), func(f doctor.Result) bool { return !f.Failed() })
		if !slices.EqualFunc(failed, c.want, func(f doctor.Result, want string) bool {
			return strings.HasPrefix(fmt.Sprintf("%s %s: %s", f.Check, f.Subject, f.Detail), want)
		}) {
			t.Errorf("%s: got %+v, want %q", name, failed, c.want)
		}
	}
}
