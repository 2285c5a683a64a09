package infra_test

import (
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/freshet-data/freshet/infra"
	"github.com/freshet-data/freshet/shared/config"
)

var update = flag.Bool("update", false, "write tests/fixtures/full.grants.txt from grants.yaml")

// reading is what the module takes from a configuration. Terraform's tests check the same files.
type reading struct {
	Variables map[string]string
	WakeTopic string `json:"wake_topic"`
	Timezone  string
	Seconds   map[string]float64
	Datasets  []string
	Prefixes  map[string]string
	Backups   map[string]destination
}

type destination struct {
	Project, Location, Billing string
	TimeTravelHours            float64 `json:"time_travel_hours"`
	Overwrite                  bool
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func fixture(t *testing.T, name, path string) (*config.Config, reading) {
	t.Helper()
	var want reading
	if err := json.Unmarshal(read(t, "tests/fixtures/"+name+".expected.json"), &want); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load("tests/fixtures/"+path, config.Options{Getenv: func(name string) string { return want.Variables[name] }})
	if err != nil {
		t.Fatal(err)
	}
	return cfg, want
}

func TestGoReadsTheConfigurationAsTerraformDoes(t *testing.T) {
	for name, path := range map[string]string{"minimal": "minimal.yaml", "full": "full/freshet.yaml"} {
		cfg, want := fixture(t, name, path)
		got := reading{
			Variables: want.Variables, WakeTopic: cfg.WakeTopic, Timezone: cfg.Timezone.Location().String(), Datasets: cfg.DatasetNames(),
			Seconds: map[string]float64{
				"function": cfg.Timeouts.Function.Std().Seconds(), "sweep": cfg.Schedules.Sweep.Std().Seconds(),
				"backup": cfg.Schedules.Backup.Std().Seconds(), "watchdog": cfg.Schedules.Watchdog.Std().Seconds(),
			},
			Prefixes: map[string]string{}, Backups: map[string]destination{},
		}
		for _, source := range cfg.Sources {
			got.Prefixes[source.Name] = source.Prefix
		}
		for _, b := range cfg.Backups {
			got.Backups[b.Name] = destination{b.To.Project, b.To.Location, strings.ToUpper(string(b.To.Billing)), b.To.TimeTravel.Std().Hours(), b.Overwrite}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

// Terraform's tests hold the module's own expansion of grants.yaml against the same list.
func TestGoExpandsTheGrantsAsTerraformDoes(t *testing.T) {
	const path = "tests/fixtures/full.grants.txt"
	cfg, _ := fixture(t, "full", "full/freshet.yaml")
	var got strings.Builder
	for _, grant := range infra.Grants(cfg) {
		got.WriteString(grant.String() + "\n")
	}
	if *update {
		if err := os.WriteFile(path, []byte(got.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(string(read(t, path)), got.String()); diff != "" {
		t.Errorf("the grants changed; if that is meant, run `go test ./infra -update` (-want +got):\n%s", diff)
	}
}
