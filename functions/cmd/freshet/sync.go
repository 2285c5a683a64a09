package main

import (
	"cmp"
	"context"
	"errors"

	"cloud.google.com/go/civil"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/functions/internal/watching"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/functions/merge/loads"
	"github.com/freshet-data/freshet/shared/mart"
	"github.com/freshet-data/freshet/shared/private"
)

// merging makes the RunE of a command that has the Merge job work on the named sources, with no deadline,
// and then builds the marts that are due.
func (a *app) merging(work func(context.Context, *merge.Merger) error) func(*cobra.Command, []string) error {
	return a.inSession(writes, func(ctx context.Context, s *session, names []string) error {
		return a.merge(ctx, s, names, watching.AllHolds, work)
	})
}

func (a *app) merge(ctx context.Context, s *session, names []string, scope watching.Scope, work func(context.Context, *merge.Merger) error) error {
	watches, marts, err := a.mergeAndBuild(ctx, s, names, scope, work)
	if err != nil {
		return err
	}
	return a.reportWith(ctx, s, watches, marts)
}

func (a *app) mergeAndBuild(ctx context.Context, s *session, names []string, scope watching.Scope, work func(context.Context, *merge.Merger) error) (watches []*watching.Watch, marts watching.MartReport, err error) {
	sources, err := s.sources(names)
	if err != nil {
		return nil, marts, err
	}
	if watches, err = watching.Start(ctx, s.Env, sources); err != nil {
		return nil, marts, err
	}
	lastStep, err := mart.Position(ctx, s.Env)
	if err != nil {
		return nil, marts, err
	}
	for _, w := range watches {
		w.Scope, w.Err = scope, a.withProgress(ctx, merge.New(s.Env, w.Source), work)
	}
	graph := mart.NewGraph(s.Config)
	shown := graph.Nodes
	if len(names) > 0 {
		shown = watching.Downstream(graph, watches)
	}
	return watches, a.runBuilder(ctx, s, mart.NewBuilder(s.Env, mart.Sweep), lastStep, shown), nil
}

func (a *app) withProgress(ctx context.Context, m *merge.Merger, work func(context.Context, *merge.Merger) error) error {
	bar := a.progress(-1, m.Source.Name)
	defer func() { _ = bar.Finish() }() // Drawing is best effort.
	m.Progress = func(done, total int) {
		if done == 1 {
			_ = bar.Finish()
			bar = a.progress(int64(total)+1, m.Source.Name, progressbar.OptionSetPredictTime(true))
		}
		_ = bar.Set(done)
	}
	return work(ctx, m)
}

// allowLossFlag is the one flag of every command that passes the loss check.
func allowLossFlag(command *cobra.Command, allow *bool) {
	command.Flags().BoolVar(allow, "allow-data-loss", false, "go ahead even if a stored row or value would go that no landed file gives back")
}

func (a *app) syncCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "sync [SOURCE...]",
		Short:             "Merge whatever in the bucket is not yet merged",
		Long:              "List the whole bucket and merge whatever is not yet merged, newest folders first.\nThen run the checks and build the marts that are due. It is safe to interrupt.",
		Example:           "  freshet sync\n  freshet sync actual_daily --cloud",
		ValidArgsFunction: a.completeFrom(sourceNames),
		RunE: a.inSession(writes, func(ctx context.Context, s *session, names []string) error {
			watches, marts, err := a.mergeAndBuild(ctx, s, names, watching.AllHolds, func(ctx context.Context, m *merge.Merger) error { return m.Sync(ctx) })
			if err != nil {
				return err
			}
			ranJob, err := loads.Update(ctx, s.Env)
			marts.RanSteps = marts.RanSteps || ranJob
			return cmp.Or(a.reportWith(ctx, s, watches, marts), err)
		}),
	}
}

func (a *app) replayCommand() *cobra.Command {
	var dismiss, allowLoss bool
	command := &cobra.Command{
		Use:   "replay SOURCE... | --all",
		Short: "Retry the rejected rows and refused files",
		Long: `Read the files that have rejected rows, or were refused, again under the configuration as it is now.
Rows keep their file's rank, nothing is doubled, and records that load are marked resolved.`,
		Example:           "  freshet replay actual_daily\n  freshet replay actual_daily --dismiss\n  freshet replay --all",
		ValidArgsFunction: a.completeFrom(sourceNames),
		RunE: a.merging(func(ctx context.Context, m *merge.Merger) error {
			if dismiss {
				return m.Dismiss(ctx)
			}
			return m.Replay(ctx, allowLoss)
		}),
	}
	command.Flags().BoolVar(&dismiss, "dismiss", false, "mark the open error records resolved without loading them")
	allowLossFlag(command, &allowLoss)
	someOrAll(command)
	command.MarkFlagsMutuallyExclusive("allow-data-loss", "dismiss")
	return command
}

func (a *app) acceptCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "accept SOURCE [OBJECT...]",
		Short: "Let held deliveries through",
		Long: `Merge all that the source holds, or only the named objects or folders. Later deliveries are
measured against these, so one accept ends a lasting change. To give a delivery up, retract it.`,
		Example:           "  freshet accept prices\n  freshet accept orders raw/orders/dt=2026-10-11/a.csv",
		ValidArgsFunction: a.completeFrom(sourceNames),
		RunE: a.inSession(writes, func(ctx context.Context, s *session, args []string) (err error) {
			objects := make([]string, len(args)-1)
			for i := range objects {
				if objects[i], err = objectName(s.Config, args[i+1]); err != nil {
					return err
				}
			}
			return a.merge(ctx, s, args[:1], watching.NewHolds, func(ctx context.Context, m *merge.Merger) error { return m.Accept(ctx, objects...) })
		}),
	}
}

func (a *app) rebuildCommand() *cobra.Command {
	var allowLoss, cancel bool
	command := &cobra.Command{
		Use:   "rebuild SOURCE... | --all",
		Short: "Build the lake table again from the landed files",
		Long: `Fill a new table from the landed files, and swap it in once it is complete.
An interrupted rebuild goes on where it stopped.`,
		Example:           "  freshet rebuild actual_daily\n  freshet rebuild actual_daily --allow-data-loss\n  freshet rebuild orders customers",
		ValidArgsFunction: a.completeFrom(sourceNames),
		RunE: a.merging(func(ctx context.Context, m *merge.Merger) error {
			if !cancel {
				return m.Rebuild(ctx, allowLoss)
			}
			if err := m.CancelRebuild(ctx); err != nil {
				return err
			}
			return m.Sync(ctx)
		}),
	}
	allowLossFlag(command, &allowLoss)
	command.Flags().BoolVar(&cancel, "cancel", false, "give up a rebuild under way, and carry on with the table as it is")
	someOrAll(command)
	command.MarkFlagsMutuallyExclusive("allow-data-loss", "cancel")
	return command
}

func (a *app) adoptCommand() *cobra.Command {
	var through string
	var day civil.Date
	command := &cobra.Command{
		Use:   "adopt SOURCE",
		Short: "Take over an existing or restored table",
		Long: `Take over a lake table that Freshet did not create, or one restored from a backup,
and merge the files that it lacks. An existing external table is taken over too.`,
		Example:           "  freshet adopt actual_daily\n  freshet adopt events --merged-through 2026-10-10",
		ValidArgsFunction: a.completeFrom(sourceNames),
		PreRunE: func(*cobra.Command, []string) (err error) {
			day, err = parseDay("--merged-through", through)
			return err
		},
		RunE: a.merging(func(ctx context.Context, m *merge.Merger) error {
			if err := m.Adopt(ctx, day); err != nil {
				return errors.New(private.Reveal(err)) // It may name the keys that the user's own table repeats.
			}
			return nil
		}),
	}
	command.Flags().StringVar(&through, "merged-through", "", "last `day` whose files the table already holds")
	return command
}
