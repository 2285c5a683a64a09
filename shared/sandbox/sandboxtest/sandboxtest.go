// Package sandboxtest gives a test of a shared package Google's clients and a sandbox, without the functions.
package sandboxtest

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/sandbox"
	"github.com/freshet-data/freshet/shared/sandbox/storetest"
)

// Start returns an environment for the text of a freshet.yaml.
func Start(t *testing.T, configuration string) *cloud.Env {
	t.Helper()
	cfg := storetest.Config(t, configuration)
	running, err := sandbox.Start(sandbox.Options{Dir: t.TempDir(), Config: cfg, Ephemeral: true})
	storetest.Must(t, err)
	env, err := cloud.Connect(t.Context(), cfg, running.Endpoints(), slog.New(slog.DiscardHandler))
	storetest.Must(t, err)
	t.Cleanup(func() { storetest.Must(t, errors.Join(env.Close(), running.Close())) })
	return env
}
