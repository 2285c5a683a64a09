//go:build live

package reference

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	transport "google.golang.org/api/transport/http"

	"github.com/freshet-data/freshet/functions/internal/doctor"
	"github.com/freshet-data/freshet/functions/internal/doctor/trial"
	"github.com/freshet-data/freshet/functions/watchdog"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
)

// TestLive runs the cases and checks the assumptions in Google Cloud. docs/deploy-reference.md has its variables.
func TestLive(t *testing.T) {
	if os.Getenv("FRESHET_LIVE_PROJECT") == "" {
		t.Skip("FRESHET_LIVE_PROJECT names no project")
	}
	for name, run := range cases {
		t.Run("case/"+name, func(t *testing.T) { run(newStage(t, newGoogle())) })
	}
	for name, check := range assumptions {
		t.Run("assumption/"+name, func(t *testing.T) { check(newStage(t, newGoogle())) })
	}
	t.Run("trial", func(t *testing.T) { passesTrial(newStage(t, newGoogle())) })
	checks := map[string]func(*stage){"deployment": deployment, "heartbeat-metric": heartbeatMetric}
	for _, name := range cloudOnlyAssumptions {
		t.Run("assumption/"+name, func(t *testing.T) { checks[name](newStage(t, newGoogle())) })
	}
}

func passesTrial(s *stage) {
	s.deploy(daily)
	for _, result := range trial.Run(s.Context(), s.env(), trial.Checks()) {
		if result.Verdict != doctor.OK {
			s.Errorf("%+v", result)
		}
	}
}

// connectDeployed opens a pipeline that Terraform has deployed, and returns the module's name too.
func connectDeployed(s *stage) (*cloud.Env, string) {
	path := os.Getenv("FRESHET_LIVE_CONFIG")
	if path == "" {
		s.Skip("FRESHET_LIVE_CONFIG names no freshet.yaml of a deployed pipeline")
	}
	cfg, err := config.Load(path, config.Options{Getenv: os.Getenv})
	s.must(err)
	if project := os.Getenv("FRESHET_LIVE_PROJECT"); cfg.Project != project {
		s.Fatalf("%s is for the project %s, and FRESHET_LIVE_PROJECT is %s; name one project in both", path, cfg.Project, project)
	}
	env, err := cloud.Connect(s.Context(), cfg, cloud.Endpoints{}, cloud.NewLogger(s.Output()))
	s.must(err)
	s.Cleanup(func() { _ = env.Close() })
	return env, cmp.Or(os.Getenv("FRESHET_LIVE_NAME"), "freshet")
}

// deployment only reads. It needs a pipeline that has been running, and fed, for an hour or more.
func deployment(s *stage) {
	env, name := connectDeployed(s)
	admin, err := doctor.Connect(s.Context(), cloud.Endpoints{})
	s.must(err)
	for _, finding := range doctor.Examine(s.Context(), env, admin, name) {
		if finding.Failed() {
			s.Errorf("%+v", finding)
		}
	}
	for _, source := range env.Config.SourceList() {
		health, err := ledger.Open(env, source.Name).Health(s.Context())
		s.must(err)
		if health.Fault != "" || time.Since(health.SweptAt) > 2*env.Config.Schedules.Sweep.Std() {
			s.Errorf("Merge is not sweeping %s: %+v", source.Name, health)
		}
	}
	if report := watchdog.Check(s.Context(), env, watchdog.Options{}); !report.OK || len(report.Warnings) > 0 {
		s.Errorf("the functions are not keeping every layer fresh with the roles that they have: %+v", report)
	}
}

func heartbeatMetric(s *stage) {
	env, name := connectDeployed(s)
	// The generated client cannot decode Prometheus's own JSON, which this method answers with.
	client, _, err := transport.NewClient(s.Context(), option.WithScopes("https://www.googleapis.com/auth/monitoring.read"))
	s.must(err)
	silent := func(metric string) bool {
		query := fmt.Sprintf(`(sum(increase(logging_googleapis_com:user_%s{monitored_resource="cloud_run_revision"}[%ds])) or vector(0)) == 0`,
			metric, int(2*env.Config.Schedules.Watchdog.Std().Seconds())+600)
		response, err := client.PostForm("https://monitoring.googleapis.com/v1/projects/"+env.Config.Project+"/location/global/prometheus/api/v1/query", url.Values{"query": {query}})
		s.must(err)
		defer response.Body.Close()
		s.must(googleapi.CheckResponse(response))
		var reply struct {
			Data struct{ Result []json.RawMessage }
		}
		s.must(json.NewDecoder(response.Body).Decode(&reply))
		return len(reply.Data.Result) > 0
	}
	equal(s, "the alert's query on a Watchdog that runs", silent(strings.ReplaceAll(name, "-", "_")+"_watchdog_heartbeat"), false)
	equal(s, "the alert's query on one that has never run", silent("never_"+s.id), true)
}
