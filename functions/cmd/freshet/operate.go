package main

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/functions/internal/watching"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
)

// Pausing and muting write no data, so they work even from a checkout that differs from the deployment.

func (a *app) pauseCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "pause [SOURCE...]",
		Short:             "Stop merging; files keep landing",
		Long:              "Stop merging for some sources, or for all. Files keep landing and are screened, so nothing is lost.\nA batch that has begun still finishes.",
		Example:           "  freshet pause\n  freshet pause actual_daily --cloud",
		ValidArgsFunction: a.completeFrom(sourceNames),
		RunE: a.inSession(reads, func(ctx context.Context, s *session, names []string) error {
			sources, err := s.setPaused(ctx, names, true)
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(a, map[string][]string{"paused": sources})
			}
			for _, name := range sources {
				a.printf("%s is paused", name)
			}
			return nil
		}),
	}
}

func (a *app) resumeCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "resume [SOURCE...]",
		Short:             "Start merging again, and merge what has landed meanwhile",
		Example:           "  freshet resume\n  freshet resume actual_daily --cloud",
		ValidArgsFunction: a.completeFrom(sourceNames),
		RunE: a.inSession(writes, func(ctx context.Context, s *session, names []string) error {
			if _, err := s.setPaused(ctx, names, false); err != nil {
				return err
			}
			return a.merge(ctx, s, names, watching.AllHolds, func(ctx context.Context, m *merge.Merger) error { return m.Sync(ctx) })
		}),
	}
}

// setPaused returns the names of the sources that it applies to.
func (s *session) setPaused(ctx context.Context, names []string, paused bool) ([]string, error) {
	if _, err := s.sources(names); err != nil {
		return nil, err
	}
	err := ledger.SetPaused(ctx, s.Env, names, paused)
	if len(names) == 0 {
		names = sourceNames(s.Config)
	}
	return names, err
}

func alertNames(cfg *config.Config) []string {
	return slices.Concat(plannedNames(cfg), backupNames(cfg))
}

func (a *app) muteCommand() *cobra.Command {
	var until string
	command := &cobra.Command{
		Use:   "mute NAME --until TIME",
		Short: "Silence the alerts of a source, mart or backup for a time",
		Long:  "Silence the alerts of a source, mart or backup. The silence ends by itself, and `status` still shows the truth.",
		Example: `  freshet mute actual_daily --until 2026-10-13T09:00:00+09:00
  freshet mute actual_daily --until 8h
  freshet mute actual_daily --until 0s    # end the silence`,
		ValidArgsFunction: a.completeFrom(alertNames),
		RunE:              a.inSession(reads, func(ctx context.Context, s *session, args []string) error { return a.mute(ctx, s, args[0], until) }),
	}
	command.Flags().StringVar(&until, "until", "", "RFC 3339 `time`, date, or duration from now")
	return command
}

func (a *app) mute(ctx context.Context, s *session, name, until string) error {
	if known := alertNames(s.Config); !slices.Contains(known, name) {
		return usagef("%q is no source, mart or backup; %s", name, config.Suggest(name, known))
	}
	now := s.Now()
	var duration config.Duration
	end, err := time.Parse(time.RFC3339, until)
	if err != nil {
		end, err = time.ParseInLocation(time.DateOnly, until, s.Config.Timezone.Location())
	}
	switch {
	case err == nil && end.Before(now):
		return usagef("--until %s is in the past; give a later time, or 0s to end a silence", until)
	case err == nil:
	case duration.UnmarshalText([]byte(until)) == nil:
		end = now.Add(duration.Std())
	default:
		return usagef("--until needs the end of the silence, such as 2026-10-13T09:00:00+09:00, 2026-10-13 or 8h")
	}
	err = ledger.UpdateControls(ctx, s.Env, func(c *ledger.Controls) {
		c.MutedUntil[name] = end.UTC()
		maps.DeleteFunc(c.MutedUntil, func(_ string, end time.Time) bool { return !end.After(now) })
	})
	switch {
	case err != nil:
		return err
	case a.json:
		return printJSON(a, struct {
			Name  string    `json:"name"`
			Until time.Time `json:"until"`
		}{name, end.UTC()})
	case end.After(now):
		a.printf("%s is muted until %s", name, s.formatTime(end))
	default:
		a.printf("%s is no longer muted", name)
	}
	return nil
}
