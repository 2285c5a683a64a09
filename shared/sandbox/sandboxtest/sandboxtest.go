// Package sandboxtest gives a test of a shared package Google's clients and a sandbox, without the functions.
package sandboxtest

import (
	"errors"
	"io"
	"log/slog"
	"testing"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/sandbox"
)

// Start returns an environment for the text of a freshet.yaml.
func Start(t *testing.T, configuration string) *cloud.Env {
	t.Helper()
	cfg := Config(t, configuration)
	running, err := sandbox.Start(sandbox.Options{Dir: t.TempDir(), Config: cfg, Ephemeral: true})
	Must(t, err)
	env, err := cloud.Connect(t.Context(), cfg, running.Endpoints(), slog.New(slog.DiscardHandler))
	Must(t, err)
	t.Cleanup(func() { Must(t, errors.Join(env.Close(), running.Close())) })
	return env
}

// Config reads the text of a freshet.yaml.
func Config(t *testing.T, configuration string) *config.Config {
	t.Helper()
	cfg, err := config.Parse("freshet.yaml", []byte(configuration), config.Options{Sandbox: true})
	Must(t, err)
	return cfg
}

// Land writes an object to the landing bucket, and returns it as the source s sees it.
func Land(t *testing.T, env *cloud.Env, name, content string) landing.File {
	t.Helper()
	writer := env.Storage.Bucket(env.Config.Bucket).Object(name).NewWriter(t.Context())
	_, err := io.WriteString(writer, content)
	Must(t, errors.Join(err, writer.Close()))
	return landing.File{Object: landing.FromAttrs(writer.Attrs()), Placement: landing.Place(env.Config, env.Config.Sources["s"], name)}
}

// Must fails the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
