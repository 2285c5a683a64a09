package ledger

import (
	"context"
	"encoding/json"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/store"
)

const deployedName = "deployed.json"

// Describe formats a configuration with its defaults, schema files and mart SQL filled in, so that
// two that mean the same read the same.
func Describe(cfg *config.Config) string {
	settings, _ := json.MarshalIndent(cfg, "", "  ") // A configuration holds nothing that JSON cannot.
	text := string(settings) + "\n"
	for _, mart := range cfg.MartList() {
		text += "-- mart " + mart.Name + "\n" + mart.Text + "\n"
	}
	return text
}

// RecordDeployed stores the running configuration. Each call gives the record a new generation.
func RecordDeployed(ctx context.Context, env *cloud.Env) error {
	return store.Put(ctx, store.Root(env), deployedName, Describe(env.Config))
}

// Deployed returns the recorded configuration and the record's generation, which is zero for none.
func Deployed(ctx context.Context, env *cloud.Env) (string, int64, error) {
	return store.Read[string](ctx, store.Root(env), deployedName)
}
