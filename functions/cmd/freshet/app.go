package main

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/functions/internal/sqlcheck"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
)

// app is one run of the CLI.
type app struct {
	stdin          io.Reader
	stdout, stderr *output

	configPath, now      string
	cloud, json, verbose bool
	// started is set once the command line has been accepted.
	started bool
	// abort ends the command, which a lifeline does when it breaks.
	abort       context.CancelCauseFunc
	hasLifeline bool
}

// session is a connection to the sandbox or to Google Cloud.
type session struct {
	*cloud.Env
	// sandbox is nil with --cloud.
	sandbox *control
	close   func() error
}

// access is what a command does to the pipeline.
type access bool

const (
	reads  access = false
	writes access = true
)

// inSession makes a command's RunE from its work.
func (a *app) inSession(mode access, work func(ctx context.Context, s *session, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		cfg, err := a.loadConfig()
		if err != nil {
			return err
		}
		if mode == writes {
			if problems := sqlcheck.Sources(cfg); len(problems) > 0 {
				return usageError{problems}
			}
		}
		ctx := command.Context()
		s, err := a.open(ctx, cfg)
		if err != nil {
			return err
		}
		if mode == writes && a.cloud {
			err = a.checkDeployed(ctx, s)
		}
		if err == nil {
			err = work(ctx, s, args)
		}
		if closeErr := s.close(); closeErr != nil {
			return errors.Join(err, closeErr)
		}
		return err
	}
}

// flags make a suggested command act on the same pipeline as this call.
func (a *app) flags() finding.Flags {
	flags := finding.Flags{Cloud: a.cloud}
	if filepath.Clean(a.configPath) != "freshet.yaml" {
		flags.ConfigPath = a.configPath
	}
	return flags
}

// suggest writes a command for use in a sentence.
func (a *app) suggest(args ...string) string { return a.flags().Quote(args...) }

func (a *app) configOptions() config.Options {
	return config.Options{Getenv: os.Getenv, Sandbox: !a.cloud}
}

func (a *app) loadConfig() (*config.Config, error) {
	cfg, err := config.Load(a.configPath, a.configOptions())
	if err != nil {
		return nil, usageError{err}
	}
	return cfg, nil
}

// clock reads --now. It is zero without the flag.
func (a *app) clock() (time.Time, error) {
	if a.now == "" {
		return time.Time{}, nil
	}
	if a.cloud {
		return time.Time{}, usagef("--now sets the sandbox's clock, and cannot be used with --cloud")
	}
	now, err := time.Parse(time.RFC3339, a.now)
	if err != nil {
		return now, usagef("--now %q is not an RFC 3339 time; write it like 2026-10-11T06:00:00Z", a.now)
	}
	return now, nil
}

func (a *app) open(ctx context.Context, cfg *config.Config) (*session, error) {
	now, err := a.clock()
	if err != nil {
		return nil, err
	}
	if !a.cloud {
		return a.openSandbox(ctx, cfg, now)
	}
	endpoints := cloud.EndpointsFrom(os.Getenv)
	if endpoints.Sandboxed() {
		a.notef("target: project %s at %s, from %s", cfg.Project, endpoints.REST, cloud.RESTVariable)
		if err := a.holdLifeline(ctx, endpoints.REST); err != nil {
			return nil, err
		}
	} else {
		a.notef("target: Google Cloud project %s", cfg.Project)
	}
	env, err := cloud.Connect(ctx, cfg, endpoints, a.logger(io.Discard))
	if err != nil {
		return nil, err
	}
	return &session{Env: env, close: env.Close}, nil
}

// logger writes to file, and with --verbose to standard error too.
func (a *app) logger(file io.Writer) *slog.Logger {
	if a.verbose {
		file = io.MultiWriter(file, a.stderr)
	}
	return cloud.NewLogger(file)
}

// sources resolves the names on a command line. None means all.
func (s *session) sources(names []string) ([]*config.Source, error) {
	if len(names) == 0 {
		return s.Config.SourceList(), nil
	}
	var sources []*config.Source
	for _, name := range names {
		source, err := s.Config.Source(name)
		if err != nil {
			return nil, usageError{err}
		}
		if !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	return sources, nil
}

// completeFrom completes arguments with names from the configuration.
func (a *app) completeFrom(names func(*config.Config) []string) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
		cfg, err := a.loadConfig()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return names(cfg), cobra.ShellCompDirectiveNoFileComp
	}
}

func sourceNames(cfg *config.Config) []string { return slices.Sorted(maps.Keys(cfg.Sources)) }
