package main

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/civil"
	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/phrase"
)

func (a *app) retractCommand() *cobra.Command {
	var options merge.Retraction
	var dryRun bool
	command := &cobra.Command{
		Use:   "retract OBJECT...",
		Short: "Take files back, as if they had never landed",
		Long: `Leave the lake, the history, the error records and the marts as if the files had never landed.
The objects stay in the bucket, and a new upload under the same name loads as usual.
OBJECT is its newest generation, and OBJECT#GENERATION an earlier one.`,
		Example: "  freshet retract raw/orders/dt=2026-10-11/a.csv --dry-run\n  freshet retract raw/orders/dt=2026-10-11/a.csv --undo",
		Args:    cobra.MinimumNArgs(1),
		RunE: a.inSession(writes, func(ctx context.Context, s *session, args []string) error {
			files, err := filesBySource(s.Config, args)
			if err != nil {
				return err
			}
			request := func(source string) merge.Retraction {
				return merge.Retraction{Files: files[source], Undo: options.Undo, AllowLoss: options.AllowLoss}
			}
			names := slices.Sorted(maps.Keys(files))
			if dryRun {
				return a.previewRetraction(ctx, s, names, request)
			}
			return a.merge(ctx, s, names, func(ctx context.Context, m *merge.Merger) error { return m.Retract(ctx, request(m.Source.Name)) })
		}),
	}
	command.Flags().BoolVar(&dryRun, "dry-run", false, "show the rows and the cost, and change nothing")
	command.Flags().BoolVar(&options.Undo, "undo", false, "load retracted files again")
	command.Flags().BoolVar(&options.AllowLoss, "allow-data-loss", false, "go ahead even if files with earlier versions are gone")
	return command
}

func filesBySource(cfg *config.Config, args []string) (map[string][]landing.Object, error) {
	files := map[string][]landing.Object{}
	for _, arg := range args {
		name, err := objectName(cfg, arg)
		if err != nil {
			return nil, err
		}
		object := landing.Object{Name: name}
		if i := strings.LastIndexByte(name, '#'); i >= 0 {
			if generation, err := strconv.ParseInt(name[i+1:], 10, 64); err == nil {
				object = landing.Object{Name: name[:i], Generation: generation}
			}
		}
		takers := slices.DeleteFunc(cfg.SourceList(), func(source *config.Source) bool {
			return landing.Place(cfg, source, object.Name).Verdict != landing.Admitted
		})
		if len(takers) == 0 {
			return nil, usagef("no source loads a file named %q; give each object's whole name, and see `freshet trace` for why one is not loaded", object.Name)
		}
		for _, source := range takers {
			files[source.Name] = append(files[source.Name], object)
		}
	}
	return files, nil
}

func (a *app) previewRetraction(ctx context.Context, s *session, names []string, request func(source string) merge.Retraction) error {
	var previews []merge.RetractionPreview
	for _, name := range names {
		preview, err := merge.New(s.Env, s.Config.Sources[name]).PreviewRetraction(ctx, request(name))
		if err != nil {
			return err
		}
		previews = append(previews, preview)
	}
	var result error
	for _, p := range previews {
		if !a.json {
			a.printRetraction(p, request(p.Source).Undo)
		}
		if p.Refusal != "" && !request(p.Source).AllowLoss {
			a.notef("error: %s", p.Refusal)
			result = errReported
		}
	}
	if a.json {
		if err := printJSON(a, previews); err != nil {
			return err
		}
	}
	return result
}

func (a *app) printRetraction(p merge.RetractionPreview, undo bool) {
	if !undo {
		a.printf("%s would lose %s and %s of %s.", p.Table, phrase.Counted(p.Rows, "row"), phrase.Counted(p.ErrorRecords, "open error record"), phrase.Counted(len(p.Files), "file"))
	}
	if p.Changes > 0 {
		a.printf("So would its table of changes, which has %s of theirs.", phrase.Counted(p.Changes, "row"))
	}
	if p.Rows > 0 {
		a.printf("To see them: %s", p.RowsSQL)
	}
	a.printf("%s (%s) would be merged again, billing about %s ($%.2f).", phrase.Counted(p.Reread.Files, "file"), size(p.Reread.Bytes), size(p.Reread.BilledBytes), p.Reread.USD)
}

func (a *app) reloadCommand() *cobra.Command {
	var from, to string
	var first, last civil.Date
	var allowLoss bool
	command := &cobra.Command{
		Use:   "reload SOURCE --from DAY --to DAY",
		Short: "Merge some days' files again",
		Long: `Merge the files of some days again, under the configuration as it is now. That fills a newly
declared column, and repairs rows that were changed by hand. Newer versions of a row still win.`,
		Example:           "  freshet reload actual_daily --from 2026-10-01 --to 2026-10-11",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeFrom(sourceNames),
		PreRunE: func(*cobra.Command, []string) error {
			var badFirst, badLast error
			first, badFirst = civil.ParseDate(from)
			last, badLast = civil.ParseDate(to)
			if badFirst != nil || badLast != nil || last.Before(first) {
				return usagef("--from %q --to %q is no run of days; write them like --from 2026-10-01 --to 2026-10-11", from, to)
			}
			return nil
		},
		RunE: a.merging(func(ctx context.Context, m *merge.Merger) error { return m.Reload(ctx, first, last, allowLoss) }),
	}
	command.Flags().StringVar(&from, "from", "", "first `day` to reload")
	command.Flags().StringVar(&to, "to", "", "last `day` to reload")
	command.Flags().BoolVar(&allowLoss, "allow-data-loss", false, "go ahead even if stored rows are now rejected")
	return command
}
