//go:build cgo

package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/freshet-data/freshet/functions/internal/host"
	"github.com/freshet-data/freshet/functions/internal/target"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/sandbox"
)

// local is a sandbox with the functions deployed to it.
type local struct {
	*sandbox.Sandbox
	functions host.Functions
	logFile   *os.File
	log       *output

	// reload reads the configuration again. It is nil unless the sandbox outlives one command.
	reload func() (*config.Config, error)
	mutex  sync.Mutex
	env    *cloud.Env
}

func (a *app) startLocal(ctx context.Context, state *stateFolder, options sandbox.Options, reload func() (*config.Config, error)) (*local, error) {
	l := &local{reload: reload}
	var err error
	l.logFile, err = state.openLog()
	if err != nil {
		return nil, err
	}
	l.log = &output{to: l.logFile}
	options.Dir = state.path
	l.Sandbox, err = sandbox.Start(options)
	if err != nil {
		return nil, errors.Join(err, l.logFile.Close())
	}
	l.env, err = cloud.Connect(ctx, options.Config, l.Endpoints(), a.logger(l.log))
	if err != nil {
		return nil, errors.Join(err, l.Close(), l.logFile.Close())
	}
	l.env.Now = l.Clock.Now
	l.functions, err = host.Serve(target.Instance{Connect: l.connect, Log: l.env.Log, Getenv: os.Getenv})
	if err != nil {
		return nil, errors.Join(err, l.stop())
	}
	l.Route(l.functions.URL(target.Ingest), l.functions.URL(target.Merge))
	l.Mux.HandleFunc("POST "+attachPath, controlled(l.attach))
	l.Mux.HandleFunc("POST "+idlePath, controlled(func(_ io.Writer, r *http.Request) error { return l.Idle(r.Context()) }))
	l.Mux.HandleFunc("POST "+announcePath, controlled(l.announce))
	return l, nil
}

func (l *local) stop() error {
	l.functions.Close()
	return errors.Join(l.Close(), l.env.Close(), l.log.failure(), l.logFile.Close())
}

// connect returns the functions' environment. A configuration that has been edited is deployed first.
func (l *local) connect(context.Context) (*cloud.Env, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.reload == nil {
		return l.env, nil
	}
	cfg, err := l.reload()
	if err != nil || ledger.Describe(cfg) == ledger.Describe(l.env.Config) {
		return l.env, err
	}
	if cfg.Project != l.env.Config.Project || cfg.Location != l.env.Config.Location {
		return nil, errors.New("the project or the location has changed; restart `freshet dev`")
	}
	env := *l.env
	env.Config, l.env = cfg, &env
	env.Log.Info("configuration reloaded", "file", cfg.Path)
	return l.env, l.Provision(cfg)
}

func controlled(handle func(io.Writer, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := handle(w, r); err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
		}
	}
}

func (l *local) attach(w io.Writer, r *http.Request) error {
	env, err := l.connect(r.Context())
	if err != nil {
		return err
	}
	if now, err := time.Parse(time.RFC3339Nano, r.FormValue("now")); err == nil {
		l.Clock.Set(now)
	}
	path, err := filepath.Abs(env.Config.Path)
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(attachment{Now: l.Clock.Now(), Config: path})
}

func (l *local) announce(_ io.Writer, r *http.Request) error {
	env, err := l.connect(r.Context())
	if err != nil {
		return err
	}
	if objects := l.Storage.Objects(env.Config.Bucket, r.FormValue("name")); len(objects) > 0 {
		l.Announce(objects[0])
	}
	return nil
}

// openSandbox attaches to `freshet dev` if that is running, and otherwise starts a sandbox in this process.
func (a *app) openSandbox(ctx context.Context, cfg *config.Config, now time.Time) (*session, error) {
	state, running, err := a.claimState(ctx, cfg)
	if err != nil {
		return nil, err
	}
	if running != nil {
		return a.attach(ctx, cfg, now, running)
	}
	a.notef("target: sandbox in %s", state.path)
	l, err := a.startLocal(ctx, state, sandbox.Options{Config: cfg, Now: now}, nil)
	if err != nil {
		return nil, errors.Join(err, state.release())
	}
	if newest := l.Storage.Newest(cfg.Bucket); newest.Sub(l.Clock.Now()) > time.Hour {
		a.notef("warning: the clock is behind the newest upload (%s), and upload times never go back; pass a later --now", newest.Format(time.RFC3339))
	}
	return &session{Env: l.env, sandbox: &control{l.Endpoints()}, close: func() error { return errors.Join(l.stop(), state.release()) }}, nil
}

func (a *app) attach(ctx context.Context, cfg *config.Config, now time.Time, running *control) (*session, error) {
	a.notef("target: sandbox of `freshet dev` at %s", running.endpoints.REST)
	if err := a.holdLifeline(ctx, running.endpoints.REST); err != nil {
		return nil, err
	}
	env, attached, err := running.connect(ctx, a, cfg, now)
	if err != nil {
		return nil, err
	}
	ours, ourErr := os.Stat(cfg.Path)
	if theirs, err := os.Stat(attached.Config); ourErr == nil && (err != nil || !os.SameFile(ours, theirs)) {
		return nil, errors.Join(usagef("`freshet dev` is running this sandbox with %s; use that configuration, or stop it", attached.Config), env.Close())
	}
	return &session{Env: env, sandbox: running, close: env.Close}, nil
}

// openThrowaway starts a sandbox whose state goes when it is closed.
func (a *app) openThrowaway(ctx context.Context, cfg *config.Config) (*session, error) {
	now, err := a.clock()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "freshet-test-")
	if err != nil {
		return nil, err
	}
	running := *cfg
	running.Paused, running.Sandbox = false, config.Sandbox{}
	l, err := a.startLocal(ctx, &stateFolder{path: dir}, sandbox.Options{Config: &running, Now: now, Ephemeral: true}, nil)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return &session{Env: l.env, sandbox: &control{l.Endpoints()}, close: func() error { return errors.Join(l.stop(), os.RemoveAll(dir)) }}, nil
}
