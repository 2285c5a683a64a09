package reference

import (
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/freshet-data/freshet/functions/internal/doctor/trial"
	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/internal/target"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/sandbox"
)

// local is the sandbox as a platform.
type local struct {
	// byHand has the stage deliver the events, as it does in Google Cloud.
	byHand bool
	quotas bool
	box    *sandbox.Sandbox
	env    *cloud.Env
}

func (*local) variables() map[string]string {
	return map[string]string{
		"PROJECT": "sandbox", "LOCATION": "asia-northeast1", "BACKUP_LOCATION": "asia-northeast2", "TRANSFER_ACCOUNT": "copier@sandbox.iam.gserviceaccount.com",
		"POLICY_TAG": "projects/sandbox/locations/asia-northeast1/taxonomies/1/policyTags/2",
	}
}

func (*local) patience() time.Duration { return 10 * time.Second }

func (l *local) pause(d time.Duration) { l.box.Clock.Set(l.box.Clock.Now().Add(d)) }

// slowQuery is slow by the configuration's job_latency.
func (*local) slowQuery() string { return "SELECT 1" }

func (l *local) provision(s *stage, cfg *config.Config) *cloud.Env {
	if l.box != nil {
		s.must(l.box.Provision(cfg))
		return l.env
	}
	var err error
	l.box, err = sandbox.Start(sandbox.Options{Dir: s.TempDir(), Config: cfg, Now: pipelinetest.Start, Ephemeral: true, EnforceQuotas: l.quotas})
	s.must(err)
	s.Cleanup(func() { s.must(l.box.Close()) })
	l.env, err = cloud.Connect(s.Context(), cfg, l.box.Endpoints(), cloud.NewLogger(s.Output()))
	s.must(err)
	s.Cleanup(func() { _ = l.env.Close() })
	l.env.Now = l.box.Clock.Now
	if !l.byHand {
		l.box.Route(s.functions.URL(target.Ingest), s.functions.URL(target.Merge))
	}
	return l.env
}

func (l *local) settle(s *stage) {
	if l.byHand {
		s.deliver()
	}
	s.must(l.box.Idle(s.Context()))
}

func TestCases(t *testing.T) {
	for name, run := range cases {
		t.Run(name, func(t *testing.T) { run(newStage(t, &local{quotas: name == aboutQuotas})) })
	}
	t.Run("delivered as in the live test", func(t *testing.T) { salesUpsert(newStage(t, &local{byHand: true})) })
}

// Passing here shows only that the sandbox shares the assumptions, and that their checks can run.
func TestSandboxSharesTheAssumptions(t *testing.T) {
	for name, check := range assumptions {
		t.Run(name, func(t *testing.T) { check(newStage(t, &local{})) })
	}
}

func TestDocsListTheAssumptions(t *testing.T) {
	page, err := fs.ReadFile(os.DirFS("../../.."), "docs/deploy-reference.md")
	if err != nil {
		t.Fatal(err)
	}
	section := regexp.MustCompile(`(?s)\n### Unconfirmed assumptions\n.*?\n#`).Find(page)
	var listed []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\|").FindAllSubmatch(section, -1) {
		listed = append(listed, string(row[1]))
	}
	checked := slices.Concat(slices.Collect(maps.Keys(assumptions)), cloudOnlyAssumptions)
	for _, check := range trial.Checks() {
		checked = append(checked, check.Name)
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(checked)), slices.Sorted(slices.Values(listed))); diff != "" {
		t.Errorf("docs/deploy-reference.md must list the assumptions that the trial and the live test check (-checked +listed):\n%s", diff)
	}
}
