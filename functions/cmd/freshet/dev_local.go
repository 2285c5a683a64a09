//go:build cgo

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/freshet-data/freshet/functions/internal/target"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/event"
	"github.com/freshet-data/freshet/shared/sandbox"
)

func (a *app) dev(ctx context.Context, port int) (err error) {
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	now, err := a.clock()
	if err != nil {
		return err
	}
	state, running, err := a.claimState(ctx, cfg)
	if err != nil {
		return err
	} else if running != nil {
		return fmt.Errorf("`freshet dev` is already running at %s; stop that one first", running.endpoints.REST)
	}
	defer func() { err = errors.Join(err, state.release()) }()

	a.verbose = true
	a.notef("target: sandbox in %s", state.path)
	l, err := a.startLocal(ctx, state, sandbox.Options{Config: cfg, Now: now, Port: port}, a.loadConfig)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.close()) }()
	if err := a.advertise(l, state, cfg); err != nil {
		return err
	}

	go l.every(ctx, cfg.Schedules.Sweep, func(env *cloud.Env) error { return event.Waking{Sweep: true}.Publish(ctx, env) })
	<-ctx.Done()
	return nil
}

// every plays one Cloud Scheduler job.
func (l *local) every(ctx context.Context, interval config.Duration, call func(*cloud.Env) error) {
	ticker := time.NewTicker(interval.Std())
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if env, err := l.connect(ctx); err == nil {
			if err := call(env); err != nil {
				env.Log.Warn("scheduled call failed", "error", err.Error())
			}
		}
	}
}

// advertise tells other commands, other shells and the user where the sandbox is.
func (a *app) advertise(l *local, state *stateFolder, cfg *config.Config) error {
	endpoints := l.Endpoints()
	path, err := filepath.Abs(cfg.Path)
	if err != nil {
		return err
	}
	exports := fmt.Sprintf("export %s=%s\nexport %s=%s\nexport FRESHET_CONFIG=%s\n",
		cloud.RESTVariable, endpoints.REST, cloud.PubSubVariable, endpoints.PubSub, shellWord(path))
	addresses, err := json.Marshal(endpoints)
	if err == nil {
		err = errors.Join(os.WriteFile(state.file("dev.env"), []byte(exports), 0o600), os.WriteFile(state.file(devFile), addresses, 0o600))
	}
	if err != nil {
		return err
	}

	services := [][]string{{"Storage, BigQuery, Transfer", endpoints.REST}, {"Pub/Sub", endpoints.PubSub}}
	functions := map[string]string{}
	for _, name := range []string{target.Ingest, target.Merge, target.Backup, target.Watchdog} {
		functions[name] = l.functions.URL(name)
		services = append(services, []string{name, functions[name]})
	}
	if a.json {
		return printJSON(a, struct {
			cloud.Endpoints
			Functions map[string]string `json:"functions"`
		}{endpoints, functions})
	}
	a.printTable(headings("SERVICE", "ADDRESS"), services)
	a.printf("\nTo point a function at this sandbox (also in %s):\n%s\nPress Ctrl-C to stop.", state.file("dev.env"), exports)
	return nil
}
