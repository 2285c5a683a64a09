package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/functions/internal/tracing"
	"github.com/freshet-data/freshet/shared/phrase"
)

func (a *app) lsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "ls [PREFIX]",
		Short: "List the landed objects, and the state of each",
		Long: `List the objects whose names start with PREFIX, each with its state in each source that takes it.
The trace command says more about one of them, such as why it was refused, and knows deleted ones too.`,
		Example:           "  freshet ls\n  freshet ls raw/orders/dt=2026-10 --json",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              a.inSession(reads, a.ls),
	}
}

func (a *app) ls(ctx context.Context, s *session, args []string) error {
	prefix, err := objectName(s.Config, strings.Join(args, ""))
	if err != nil {
		return err
	}
	entries, err := tracing.List(ctx, s.Env, prefix)
	switch {
	case err != nil:
		return err
	case a.json:
		return printJSON(a, entries)
	case len(entries) == 0:
		a.notef("no object has landed under gs://%s/%s", s.Config.Bucket, prefix)
		return nil
	}
	rows := make([][]string, len(entries))
	for i, e := range entries {
		rows[i] = []string{e.Object, size(e.Size), s.formatTime(e.Uploaded), e.Source, describeEntry(e)}
	}
	a.printTable(headings("OBJECT", "#SIZE", "UPLOADED", "SOURCE", "STATE"), rows)
	return nil
}

func describeEntry(e tracing.Entry) string {
	text := e.State
	if e.OpenErrors > 0 {
		text += ", " + phrase.Counted(e.OpenErrors, "open error record")
	}
	if e.DeliveryHeld {
		text += ", but its delivery is held"
	}
	return text
}
