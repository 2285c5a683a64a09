package main

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/functions/internal/watching"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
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
OBJECT is its newest generation, and OBJECT#GENERATION an earlier one, unless an object has that very name.
FOLDER/ is all the files that are held in it.`,
		Example: "  freshet retract raw/orders/dt=2026-10-11/a.csv --dry-run\n  freshet retract raw/orders/dt=2026-10-11/a.csv --undo",
		RunE: a.inSession(writes, func(ctx context.Context, s *session, args []string) error {
			files, err := a.filesBySource(ctx, s, args)
			if err != nil {
				return err
			}
			request := func(m *merge.Merger) merge.Retraction {
				return merge.Retraction{Files: files[m.Source.Name], Undo: options.Undo, AllowLoss: options.AllowLoss}
			}
			names := slices.Sorted(maps.Keys(files))
			var mergers []*merge.Merger
			for _, name := range names {
				mergers = append(mergers, merge.New(s.Env, s.Config.Sources[name]))
			}
			if dryRun {
				return a.previewRetraction(ctx, mergers, request)
			}
			order := sync.OnceValues(func() (merge.Ordered, error) { return merge.OrderRetractions(ctx, mergers, request) })
			return a.merge(ctx, s, names, watching.NewHolds, func(ctx context.Context, m *merge.Merger) error {
				ordered, err := order()
				if err != nil {
					return err
				}
				return ordered.Finish(ctx, m)
			})
		}),
	}
	command.Flags().BoolVar(&dryRun, "dry-run", false, "show the rows, the steps and the cost, and change nothing")
	command.Flags().BoolVar(&options.Undo, "undo", false, "load retracted files again")
	allowLossFlag(command, &options.AllowLoss)
	return command
}

func (a *app) filesBySource(ctx context.Context, s *session, args []string) (map[string][]landing.Object, error) {
	files := map[string][]landing.Object{}
	for _, arg := range args {
		name, err := objectName(s.Config, arg)
		if err != nil {
			return nil, err
		}
		object, err := s.objectNamed(ctx, name)
		if err != nil {
			return nil, err
		}
		taken := false
		for _, source := range s.Config.SourceList() {
			if meant, err := merge.New(s.Env, source).Meant(ctx, object); err != nil {
				return nil, err
			} else if len(meant) > 0 {
				files[source.Name], taken = append(files[source.Name], meant...), true
			}
		}
		if !taken && strings.HasSuffix(name, "/") {
			return nil, usagef("a folder stands for the files that are held in it, and %q has none; name each object instead", name)
		} else if !taken {
			return nil, usagef("no source loads a file named %q; give each object's whole name, or see why with %s", object.Name, a.suggest("trace", object.Name))
		}
	}
	return files, nil
}

var withGeneration = regexp.MustCompile(`(?s)^(.+)#([1-9]\d*)$`)

// objectNamed reads NAME#GENERATION, unless the bucket or a ledger knows an object of that very name.
func (s *session) objectNamed(ctx context.Context, name string) (landing.Object, error) {
	whole, parts := landing.Object{Name: name}, withGeneration.FindStringSubmatch(name)
	if parts == nil {
		return whole, nil
	}
	if _, exists, err := landing.Open(s.Config, s.Storage).Stat(ctx, name, 0); exists || err != nil {
		return whole, err
	}
	for _, source := range s.Config.SourceList() {
		book := ledger.Open(s.Env, source.Name)
		state, err := book.State(ctx)
		if err != nil {
			return whole, err
		}
		record, err := book.Ledger(state.Epoch).Record(ctx, name, landing.Place(s.Config, source, name).Day)
		if len(record.Versions) > 0 || err != nil {
			return whole, err
		}
	}
	if generation, err := strconv.ParseInt(parts[2], 10, 64); err == nil {
		return landing.Object{Name: parts[1], Generation: generation}, nil
	}
	return whole, nil
}

func (a *app) previewRetraction(ctx context.Context, mergers []*merge.Merger, request func(*merge.Merger) merge.Retraction) error {
	var previews []merge.RetractionPreview
	for _, m := range mergers {
		preview, err := m.PreviewRetraction(ctx, request(m))
		if err != nil {
			return err
		} else if preview.Refused != nil {
			preview.Refusal = a.flags().Explain(preview.Refused)
		}
		previews = append(previews, preview)
	}
	var result error
	for i, p := range previews {
		if !a.json {
			a.printRetraction(p, request(mergers[i]).Undo)
		}
		if p.Refusal != "" && !request(mergers[i]).AllowLoss {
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
	if p.Reread.Files > 0 {
		a.printf("It would read %s.", describeEstimate(p.Reread))
	}
	a.printSteps(p.Steps, p.SQL)
}
