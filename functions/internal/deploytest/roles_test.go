package deploytest

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	pubsub "cloud.google.com/go/pubsub/v2/apiv1"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/freshet-data/freshet/functions/backup"
	"github.com/freshet-data/freshet/functions/internal/host"
	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/internal/target"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/functions/watchdog"
	"github.com/freshet-data/freshet/infra"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/event"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/mart"
)

// predefined holds the permissions of Google's roles that bear on Freshet, from the IAM reference.
var predefined = map[infra.Role]string{
	"roles/storage.bucketViewer":    "storage.buckets.get",
	"roles/storage.objectViewer":    "storage.objects.get storage.objects.list",
	"roles/storage.objectUser":      "storage.objects.get storage.objects.list storage.objects.create storage.objects.delete",
	"roles/pubsub.publisher":        "pubsub.topics.publish",
	"roles/bigquery.jobUser":        "bigquery.jobs.create",
	"roles/bigquery.metadataViewer": readMetadata,
	"roles/bigquery.dataViewer":     readMetadata + " bigquery.tables.getData",
	"roles/bigquery.dataEditor": readMetadata + " bigquery.tables.getData bigquery.tables.create bigquery.tables.update" +
		" bigquery.tables.updateData bigquery.tables.delete",
}

const readMetadata = "bigquery.datasets.get bigquery.tables.get bigquery.tables.list"

func satisfies(grant infra.Grant, n need) bool {
	on := grant.On
	covers := on == n.on || on.Project == n.on.Project &&
		(on.Kind == infra.Project || on.Kind == infra.Dataset && n.on.Kind == infra.Table && strings.HasPrefix(n.on.ID, on.ID+"."))
	permissions := append(strings.Fields(predefined[grant.Role]), grant.Role.Permissions()...)
	return grant.Holder == n.account && covers && strings.HasPrefix(n.object, grant.Folder) && slices.Contains(permissions, n.permission)
}

const rolesConfiguration = `
project: acme
bucket: acme-landing
work_bucket: acme-work
sources:
  sales:
    prefix: sales/
    columns: [{name: day, type: DATE}, {name: id, type: INT64}, {name: amount, type: INT64}]
    key: [day, id]
    partition_by: day
    unknown_fields: add
    fresh_within: 26h
    event_time: day
    checks: [{not_null: [id]}]
  stock:
    prefix: stock/
    layout: flat
    format: csv
    mode: mirror
    source_table: raw.stock
    table: inventory.stock
    columns: [{name: id, type: INT64}]
declarations: {names: reference.names}
marts:
  totals: {sql: totals.sql, checks: [{unique: [id]}, {accepted_values: {column: name, values: [none]}, on_failure: warn}]}
  shown: {kind: view, sql: all.sql, table: reports.shown}
  listed: {sql: all.sql, table: reports.listed}
  history: {kind: snapshot, sql: all.sql}
  latest: {kind: incremental, sql: all.sql, key: [id]}
backups:
  offsite: {from: lake, to: {project: vault, dataset: kept, location: EU}, every: 24h, overwrite: true}
`

const operator = "operator"

// deployment runs each function, and an operator, with clients of its own.
type deployment struct {
	*pipelinetest.Pipeline
	*recorder
	t    *testing.T
	urls map[string]string
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (d *deployment) as(account string, next http.RoundTripper) *cloud.Env {
	calls := caller{d.recorder, account, next}
	endpoints := d.Sandbox.Endpoints()
	endpoints.Transport = calls
	env, err := cloud.Connect(d.t.Context(), d.Env().Config, endpoints, d.Env().Log)
	d.Must(err)
	d.Must(env.PubSub.Close())
	conn, err := grpc.NewClient("passthrough:///"+endpoints.PubSub, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithNoProxy(), grpc.WithUnaryInterceptor(calls.intercept))
	d.Must(err)
	env.PubSub, err = pubsub.NewTopicAdminClient(d.t.Context(), option.WithGRPCConn(conn), option.WithoutAuthentication())
	d.Must(err)
	env.Now = d.Sandbox.Clock.Now
	d.t.Cleanup(func() { _ = env.Close() })
	return env
}

func deploy(t *testing.T) *deployment {
	d := &deployment{t: t, urls: map[string]string{}, recorder: &recorder{project: "acme", needs: map[need]string{}, creators: map[string]string{}}}
	d.Pipeline = pipelinetest.New(t, rolesConfiguration, pipelinetest.Options{Unrouted: true, Files: map[string]string{
		"totals.sql": `SELECT id, name, SUM(amount) AS total FROM ${ref("sales")} LEFT JOIN ${ref("names")} USING (id) GROUP BY id, name`,
		"all.sql":    `SELECT * FROM ${ref("totals")}`,
	}})
	for _, name := range []string{target.Ingest, target.Merge, target.Backup, target.Watchdog} {
		env := d.as(strings.ToLower(name), http.DefaultTransport)
		functions, err := host.Serve(target.Instance{
			Connect: func(context.Context) (*cloud.Env, error) { return env, nil }, Log: env.Log, Getenv: func(string) string { return "" },
		})
		d.Must(err)
		t.Cleanup(functions.Close)
		d.urls[name] = functions.URL(name)
	}
	d.Sandbox.Route(d.urls[target.Ingest], d.urls[target.Merge])
	return d
}

func (d *deployment) tick() {
	d.Sweep()
	schedule(d.t, d.urls[target.Backup], d.Sandbox.Clock.Now(), http.StatusOK, "ok")
	schedule(d.t, d.urls[target.Watchdog], d.Sandbox.Clock.Now(), http.StatusOK, "ok")
}

// cutOff runs a command as an account that is stopped right after it has submitted a job of the task.
func (d *deployment) cutOff(account, task string, command func(context.Context, *cloud.Env) error) {
	ctx, stop := context.WithCancel(d.t.Context())
	defer stop()
	env := d.as(account, transportFunc(func(r *http.Request) (*http.Response, error) {
		var sent strings.Builder
		if r.Body != nil && strings.HasSuffix(r.URL.Path, "/jobs") {
			r.Body = io.NopCloser(io.TeeReader(r.Body, &sent))
		}
		response, err := http.DefaultTransport.RoundTrip(r)
		if text := sent.String(); err == nil && strings.Contains(text, `"freshet_task":"`+task+`"`) && !strings.Contains(text, `"dryRun":true`) {
			stop()
			return nil, errors.Join(ctx.Err(), response.Body.Close())
		}
		return response, err
	}))
	if err := command(ctx, env); ctx.Err() == nil {
		d.t.Fatalf("%s submitted no %s job: %v", account, task, err)
	}
}

// live takes the pipeline through every kind of work that it does.
func (d *deployment) live() {
	ctx, cfg := d.t.Context(), d.Env().Config
	d.Query("CREATE SCHEMA reference; CREATE TABLE reference.names AS SELECT 1 AS id, 'one' AS name")
	d.tick()
	d.Put("sales/dt=2026-10-10/a.ndjson", `{"day":"2026-10-10","id":1,"amount":5}`+"\n"+`{"id":"bad"}`+"\n")
	d.Put("sales/dt=2026-10-11/b.ndjson", `{"day":"2026-10-11","id":2,"amount":6,"extra":true}`+"\n")
	d.Put("sales/stray.ndjson", "{}\n")
	d.Put("stock/a.csv", "id\n1\n")
	d.Put("stock/b.csv", "id\n2\n")
	d.Remove("stock/a.csv")
	// A mart is replaced, and not just filled again, when its columns differ.
	d.Query("ALTER TABLE mart.totals ADD COLUMN stray INT64; ALTER TABLE reports.listed ADD COLUMN stray INT64")
	d.PutQuietly("sales/dt=2026-10-09/lost.ndjson", `{"day":"2026-10-11","id":3,"amount":7}`+"\n")
	d.tick()

	// Merge and an operator each finish what the other began.
	sync := func(ctx context.Context, env *cloud.Env) error { return merge.New(env, cfg.Sources["sales"]).Sync(ctx) }
	build := func(ctx context.Context, env *cloud.Env) error {
		builder := mart.NewBuilder(env, mart.OnDemand)
		builder.Wanted = []string{"totals"}
		return builder.Run(ctx)
	}
	cli := d.as(operator, http.DefaultTransport)
	d.PutQuietly("sales/dt=2026-10-11/c.ndjson", `{"day":"2026-10-11","id":4,"amount":8}`+"\n")
	d.cutOff(operator, "merge", sync)
	d.Sweep()
	d.cutOff(operator, "check", build)
	d.Sweep()
	d.PutQuietly("sales/dt=2026-10-11/d.ndjson", `{"day":"2026-10-11","id":5,"amount":9}`+"\n")
	d.cutOff("merge", "merge", sync)
	d.Must(sync(ctx, cli))

	// A call that runs out of time wakes the next.
	expired, cancel := context.WithTimeout(ctx, 0)
	defer cancel()
	d.Must(merge.Run(expired, d.as("merge", http.DefaultTransport), event.Trigger{Source: "stock"}))
	d.Idle()

	d.Must(event.Trigger{Describe: true}.Publish(ctx, cli))
	d.repair(merge.New(cli, cfg.Sources["sales"]))
	d.Must(merge.New(cli, cfg.Sources["sales"]).Rebuild(ctx, false))
	for _, source := range cfg.Sources {
		d.cutOff(operator, "merge", func(ctx context.Context, env *cloud.Env) error { return merge.New(env, source).Rebuild(ctx, false) })
		d.Sweep()
	}
	d.Must(build(ctx, cli))
	d.Advance(13 * time.Hour)
	_, err := backup.Run(ctx, cli, backup.Request{Only: cfg.Backups["offsite"], Wait: time.Minute})
	d.Must(err)
	watchdog.Check(ctx, cli, watchdog.Options{})

	for range 2 { // The feed goes stale, and the Watchdog opens an incident.
		d.Advance(48 * time.Hour)
		d.tick()
	}
	d.Expect("SELECT COUNT(*), SUM(total) FROM reports.shown", "5 35")
	if !strings.Contains(d.Log(), `"message":"layer stale"`) {
		d.t.Error("the Watchdog never logged the line that the alert policy looks for")
	}
}

// repair has an operator, and then Merge, work with scratch tables.
func (d *deployment) repair(operating *merge.Merger) {
	ctx, rows := d.t.Context(), "SELECT COUNT(*) FROM lake.sales"
	d.Must(operating.Replay(ctx, false))
	_, err := operating.Verify(ctx, merge.Days{})
	d.Must(err)

	// The command ends once its order is stored, so the function carries that out.
	request := merge.Retraction{Files: []landing.Object{{Name: "sales/dt=2026-10-11/d.ndjson"}}}
	_, err = merge.OrderRetractions(ctx, []*merge.Merger{operating}, func(*merge.Merger) merge.Retraction { return request })
	d.Must(err)
	d.Sweep()
	d.Expect(rows, "4")
	request.Undo = true
	d.Must(pipelinetest.Retract(ctx, operating, request))
	d.Expect(rows, "5")
}

func TestCallsAgainstGrants(t *testing.T) {
	d := deploy(t)
	d.live()
	d.mutex.Lock()
	defer d.mutex.Unlock()
	grants := infra.Grants(d.Env().Config, operator)
	indispensable := map[infra.Grant]bool{}
	for n, call := range d.needs {
		enough := slices.DeleteFunc(slices.Clone(grants), func(grant infra.Grant) bool { return !satisfies(grant, n) })
		if len(enough) == 0 {
			t.Errorf("%s, for %s; infra/grants.yaml does not allow it", n, call)
		} else if len(enough) == 1 {
			indispensable[enough[0]] = true
		}
	}
	for _, grant := range grants {
		// The transfer's calls are Google's own, and an operator has more commands than run here.
		if !indispensable[grant] && grant.Holder != "transfer" && grant.Holder != operator {
			t.Errorf("no call needed the grant %s; take it out of infra/grants.yaml", grant)
		}
	}
}
