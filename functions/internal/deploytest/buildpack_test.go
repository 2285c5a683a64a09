package deploytest

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/internal/target"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/sandbox"
)

const uploadFolder = "serverless_function_source_code"

// buildpackMain does what the program that the buildpack generates does, on loopback only.
const buildpackMain = `package main

import (
	"log"
	"os"

	"` + framework + `/funcframework"
	_ "` + module + `"
)

func main() { log.Fatal(funcframework.StartHostPort("127.0.0.1", os.Getenv("PORT"))) }
`

// build follows the buildpack's steps, and returns the folder that the program runs in.
func build(t *testing.T, bundle *zip.Reader) string {
	workspace := t.TempDir()
	source := filepath.Join(workspace, uploadFolder)
	must(t, os.CopyFS(source, bundle))
	must(t, os.MkdirAll(filepath.Join(source, "functions.local", "app"), 0o755))
	must(t, os.WriteFile(filepath.Join(source, "functions.local", "app", "main.go"), []byte(buildpackMain), 0o644))
	for _, args := range [][]string{{"mod", "tidy"}, {"build", "-ldflags=-s -w", "-o", filepath.Join(workspace, "main"), "./functions.local/app"}} {
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Dir = source
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", command, err, output)
		}
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(filepath.Join(source, name))
		must(t, err)
		if bytes.Contains(text, []byte("duckdb")) || bytes.Contains(text, []byte(analyzer)) {
			t.Errorf("after `go mod tidy`, %s still names DuckDB or the analyzer", name)
		}
	}
	return workspace
}

// instance is one function's process.
type instance struct{ url, logPath string }

func (i instance) log() string {
	text, _ := os.ReadFile(i.logPath) // An empty log fails the caller's check.
	return string(text)
}

func startInstance(t *testing.T, workspace, name string, endpoints cloud.Endpoints) instance {
	spare, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address := spare.Addr().(*net.TCPAddr)
	must(t, spare.Close())
	log, err := os.Create(filepath.Join(workspace, name+".log"))
	must(t, err)
	started := instance{"http://" + address.String() + "/", log.Name()}

	command := exec.CommandContext(t.Context(), filepath.Join(workspace, "main"))
	command.Dir, command.Stderr = workspace, log
	command.Env = []string{
		"FUNCTION_TARGET=" + name, "PORT=" + strconv.Itoa(address.Port), "PROJECT_ID=acme-data", "FRESHET_CONFIG=pipeline/freshet.yaml",
		cloud.RESTVariable + "=" + endpoints.REST, cloud.PubSubVariable + "=" + endpoints.PubSub,
	}
	must(t, command.Start())
	t.Cleanup(func() {
		_, _ = command.Wait(), log.Close() // The end of the test has killed it.
		if t.Failed() {
			t.Logf("%s logged:\n%s", name, started.log())
		}
	})
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address.String()); err == nil {
			must(t, conn.Close())
			return started
		}
	}
	t.Fatalf("%s did not listen within a minute", name)
	return started
}

// schedule calls a function as Cloud Scheduler does, and checks the answer.
func schedule(t *testing.T, url string, at time.Time, wantStatus int, wantBody string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, nil)
	must(t, err)
	request.Header.Set("User-Agent", "Google-Cloud-Scheduler")
	request.Header.Set("X-CloudScheduler", "true")
	request.Header.Set("X-CloudScheduler-ScheduleTime", at.Format(time.RFC3339))
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	if response.StatusCode != wantStatus || !strings.HasPrefix(string(body), wantBody) {
		t.Fatalf("POST %s: %s %s, want %d %s", url, response.Status, body, wantStatus, wantBody)
	}
}

// TestBuildpack builds the zip that Terraform made of infra/example, and sends each function its trigger.
func TestBuildpack(t *testing.T) {
	path := os.Getenv("FRESHET_BUNDLE")
	if path == "" {
		t.Skip("FRESHET_BUNDLE names no zip; `bash .ci/run bundle` makes one with Terraform and runs this test")
	}
	bundle, err := zip.OpenReader(path)
	must(t, err)
	defer bundle.Close()
	names := zipNames(&bundle.Reader)
	checkBuildpackRules(t, bundle, names)
	want := append(uploadedCode(t), "pipeline/freshet.yaml", "pipeline/marts/daily_sales.sql")
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(names))); diff != "" {
		t.Errorf("gcloud and Terraform would upload different code (-gcloud +Terraform):\n%s", diff)
	}
	workspace := build(t, &bundle.Reader)

	configPath := filepath.Join(workspace, uploadFolder, "pipeline", "freshet.yaml")
	cfg, err := config.Load(configPath, config.Options{Getenv: func(string) string { return "acme-data" }})
	must(t, err)
	box, err := sandbox.Start(sandbox.Options{Dir: t.TempDir(), Config: cfg, Ephemeral: true})
	must(t, err)
	defer box.Close()
	env, err := cloud.Connect(t.Context(), cfg, box.Endpoints(), cloud.NewLogger(io.Discard))
	must(t, err)
	defer env.Close()
	expect := func(sql, want string) {
		t.Helper()
		if rows, err := pipelinetest.Query(t.Context(), env, sql); err != nil || fmt.Sprint(rows) != want {
			t.Fatalf("%s: got %v, %v; want %s", sql, rows, err, want)
		}
	}
	running := map[string]instance{}
	for _, name := range []string{target.Ingest, target.Merge, target.Backup, target.Watchdog} {
		running[name] = startInstance(t, workspace, name, box.Endpoints())
	}

	box.Route(running[target.Ingest].url, running[target.Merge].url)
	must(t, box.Storage.Put(cfg.Bucket, "raw/orders/dt="+cfg.Today(time.Now()).String()+"/orders.ndjson", strings.NewReader(
		`{"order_id":1,"ordered_on":"2026-10-10","amount":5}`+"\n"+`{"order_id":1,"ordered_on":"2026-10-10","amount":7}`+"\n")))
	must(t, box.Idle(t.Context()))
	expect("SELECT COUNT(*) FROM source.orders", "[2]")
	expect("SELECT orders, CAST(amount AS INT64) FROM mart.daily_sales", "[1 7]")

	// A start-up that fails is tried again by the next request, and one that worked is kept.
	must(t, os.Rename(configPath, configPath+".away"))
	schedule(t, running[target.Backup].url, time.Now(), http.StatusServiceUnavailable, uploadFolder+"/pipeline/freshet.yaml does not exist")
	must(t, os.Rename(configPath+".away", configPath))
	schedule(t, running[target.Backup].url, time.Now(), http.StatusOK, "ok")
	if copied, err := env.BigQuery.Dataset("lake_backup").Table("orders").Metadata(t.Context()); err != nil || copied.NumRows != 1 {
		t.Errorf("the backup's table is %+v, %v; want one row", copied, err)
	}
	schedule(t, running[target.Watchdog].url, time.Now(), http.StatusOK, "ok")
	must(t, os.Remove(configPath))
	schedule(t, running[target.Backup].url, time.Now(), http.StatusOK, "ok")

	// The alert policies of infra/alerts.tf look for this line, and for errors.
	if !strings.Contains(running[target.Watchdog].log(), `"message":"watchdog heartbeat"`) {
		t.Error("the Watchdog logged no heartbeat")
	}
	for _, name := range []string{target.Ingest, target.Merge, target.Watchdog} {
		if strings.Contains(running[name].log(), `"severity":"ERROR"`) {
			t.Errorf("%s logged an error", name)
		}
	}
}
