//go:build cgo

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/freshet-data/freshet/functions/internal/target"
	"github.com/freshet-data/freshet/functions/watchdog"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/event"
	"github.com/freshet-data/freshet/shared/phrase"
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
	defer func() { err = errors.Join(err, l.stop()) }()
	l.Mux.HandleFunc("GET /{$}", a.statusPage(l))
	l.Mux.HandleFunc("GET "+lifelinePath, serveLifeline(ctx))
	if err := a.advertise(l, state, cfg); err != nil {
		return err
	}
	return l.schedule(ctx)
}

// scheduledJob is one of Cloud Scheduler's.
type scheduledJob struct {
	name  string
	every func(config.Schedules) config.Duration
	call  func(context.Context, *cloud.Env) error
}

// schedule plays Cloud Scheduler until the context ends.
func (l *local) schedule(ctx context.Context) error {
	sweep := func(ctx context.Context, env *cloud.Env) error { return event.Trigger{Sweep: true}.Publish(ctx, env) }
	var running sync.WaitGroup
	for _, job := range []scheduledJob{
		{"sweep", func(s config.Schedules) config.Duration { return s.Sweep }, sweep},
		{target.Backup, func(s config.Schedules) config.Duration { return s.Backup }, l.caller(target.Backup)},
		{target.Watchdog, func(s config.Schedules) config.Duration { return s.Watchdog }, l.caller(target.Watchdog)},
	} {
		running.Go(func() { l.repeat(ctx, job) })
	}

	// Jobs keep the real pace, so the time that --now skips had no sweeps, and nor has the time after dev.
	excuse := func() error {
		l.mutex.Lock()
		env := l.env
		l.mutex.Unlock()
		return watchdog.ExcuseSweeps(context.WithoutCancel(ctx), env)
	}
	var err error
	for ahead := time.Duration(0); gax.Sleep(ctx, 100*time.Millisecond) == nil; {
		if now := time.Until(l.Clock.Now()); (now - ahead).Abs() > time.Minute {
			ahead, err = now, errors.Join(err, excuse())
		}
	}
	running.Wait()
	return errors.Join(err, excuse())
}

// repeat makes one job's calls, one at a time. It looks at the schedule often, as that may be edited.
func (l *local) repeat(ctx context.Context, job scheduledJob) {
	for last := time.Now(); gax.Sleep(ctx, 2*time.Second) == nil; {
		env, err := l.connect(ctx)
		if err != nil {
			continue // Commands and the status page say what is wrong with the configuration.
		}
		if every := job.every(env.Config.Schedules).Std(); time.Since(last) >= every {
			last = last.Add(time.Since(last).Truncate(every))
			if err := job.call(ctx, env); err != nil && ctx.Err() == nil {
				env.Log.Warn("scheduled call failed", "job", job.name, "error", err.Error())
			}
		}
	}
}

// caller calls an HTTP function with Cloud Scheduler's headers.
func (l *local) caller(function string) func(context.Context, *cloud.Env) error {
	return func(ctx context.Context, env *cloud.Env) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, l.functions.URL(function), nil)
		if err != nil {
			return err
		}
		request.Header.Set("X-CloudScheduler", "true")
		request.Header.Set("X-CloudScheduler-ScheduleTime", env.Now().UTC().Format(time.RFC3339))
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s answered %s", function, response.Status)
		}
		return nil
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
		cloud.RESTVariable, endpoints.REST, cloud.PubSubVariable, endpoints.PubSub, phrase.ShellWord(path))
	addresses, err := json.Marshal(endpoints)
	if err == nil {
		err = errors.Join(os.WriteFile(state.file("dev.env"), []byte(exports), 0o600), os.WriteFile(state.file(devFile), addresses, 0o600))
	}
	if err != nil {
		return err
	}

	statusPage := endpoints.REST + "/"
	services := [][]string{{"Status page", statusPage}, {"Storage, BigQuery, Transfer", endpoints.REST}, {"Pub/Sub", endpoints.PubSub}}
	functions := map[string]string{}
	for _, name := range []string{target.Ingest, target.Merge, target.Backup, target.Watchdog} {
		functions[name] = l.functions.URL(name)
		services = append(services, []string{name, functions[name]})
	}
	if a.json {
		return printJSON(a, struct {
			cloud.Endpoints
			StatusPage string            `json:"status_page"`
			Functions  map[string]string `json:"functions"`
		}{endpoints, statusPage, functions})
	}
	a.printTable(headings("SERVICE", "ADDRESS"), services)
	a.printf("\nTo point a function at this sandbox (also in %s):\n%s\nPress Ctrl-C to stop.", state.file("dev.env"), exports)
	return nil
}
