// Package storetest serves tests of what is kept in buckets. It leaves out the sandbox's BigQuery,
// which takes seconds to link into each test binary.
package storetest

import (
	"errors"
	"io"
	"log/slog"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/sandbox/gcs"
)

// Start returns an environment for the text of a freshet.yaml, in which only Cloud Storage answers.
func Start(t *testing.T, configuration string) *cloud.Env {
	t.Helper()
	cfg := Config(t, configuration)
	storage, err := gcs.Open(gcs.Options{Dir: t.TempDir(), Now: time.Now})
	Must(t, err)
	storage.EnsureBucket(cfg.Bucket, cfg.Location)
	storage.EnsureBucket(cfg.WorkBucket, cfg.Location)
	server := httptest.NewServer(storage)
	env, err := cloud.Connect(t.Context(), cfg, cloud.Endpoints{REST: server.URL, PubSub: server.Listener.Addr().String()}, slog.New(slog.DiscardHandler))
	Must(t, err)
	t.Cleanup(func() {
		server.Close()
		Must(t, errors.Join(env.Close(), storage.Close()))
	})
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
