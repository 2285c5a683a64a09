// Package functions registers Ingest, Merge, Backup and Watchdog with the Functions Framework.
// It is the only deployed code that reads the environment.
package functions

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	framework "github.com/GoogleCloudPlatform/functions-framework-go/functions"

	"github.com/freshet-data/freshet/functions/internal/target"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
)

func init() {
	instance := target.Instance{Connect: new(connection).get, Log: cloud.NewLogger(os.Stderr), Getenv: os.Getenv}
	for name, handler := range instance.Handlers() {
		framework.HTTP(name, handler)
	}
}

// connection is made once per instance. Unlike with sync.Once, a failure is tried again by the next request.
type connection struct {
	mutex sync.Mutex
	env   *cloud.Env
}

func (c *connection) get(ctx context.Context) (*cloud.Env, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.env != nil {
		return c.env, nil
	}
	endpoints := cloud.EndpointsFrom(os.Getenv)
	// A forgotten variable must not send a local experiment to production.
	if !endpoints.Sandboxed() && os.Getenv("K_SERVICE") == "" && os.Getenv("FRESHET_CLOUD") == "" {
		return nil, fmt.Errorf("this is not Cloud Run and no sandbox is named; export %s and %s as in .freshet/dev.env of a running sandbox, "+
			"or set FRESHET_CLOUD=1 to use Google Cloud", cloud.RESTVariable, cloud.PubSubVariable)
	}
	cfg, err := config.Load(configPath(), config.Options{Getenv: os.Getenv, Sandbox: endpoints.Sandboxed()})
	if err != nil {
		return nil, err
	}
	c.env, err = cloud.Connect(ctx, cfg, endpoints, cloud.NewLogger(os.Stderr))
	return c.env, err
}

// configPath takes a relative FRESHET_CONFIG from the root of the upload, wherever that now is.
func configPath() string {
	const upload = "serverless_function_source_code" // The buildpack moves the upload there.
	path := cmp.Or(os.Getenv("FRESHET_CONFIG"), "freshet.yaml")
	if _, err := os.Stat(upload); err == nil && !filepath.IsAbs(path) {
		return filepath.Join(upload, path)
	}
	return path
}
