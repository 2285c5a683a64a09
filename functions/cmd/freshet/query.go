package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/shared/phrase"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/warehouse"
)

func (a *app) queryCommand() *cobra.Command {
	var format string
	formats := []string{"table", "csv", "json", "spreadsheet"}
	command := &cobra.Command{
		Use:   "query SQL",
		Short: "Run GoogleSQL",
		Long: `Run GoogleSQL, or read it from standard input if SQL is a dash.

csv has a header row and exact values, with NULL empty; only a terminal gets control characters escaped.
spreadsheet is CSV that is safe to open: it puts an apostrophe before any text that would run as a formula.`,
		Example: `  freshet query "SELECT * FROM lake.actual_daily ORDER BY date DESC LIMIT 5"
  freshet query --format csv - < report.sql`,
		ValidArgsFunction: cobra.NoFileCompletions,
		PreRunE: func(*cobra.Command, []string) error {
			if a.json {
				format = "json"
			}
			if !slices.Contains(formats, format) {
				return usagef("--format %q is not a format; use table, csv, json or spreadsheet", format)
			}
			return nil
		},
		RunE: a.inSession(reads, func(ctx context.Context, s *session, args []string) error { return a.query(ctx, s, args[0], format) }),
	}
	command.Flags().StringVarP(&format, "format", "f", "table", "table, csv, json or spreadsheet")
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
	return command
}

// pageRows keeps memory flat: Google's client holds a page at about 30 times its size on the wire.
const pageRows = 10_000

func (a *app) query(ctx context.Context, s *session, sql, format string) error {
	if sql == "-" {
		a.stderr.pulse.hide(true) // Someone may be typing.
		text, err := io.ReadAll(a.stdin)
		if a.stderr.pulse.hide(false); err != nil {
			return err
		}
		sql = string(text)
	}
	answer, err := warehouse.New(s.Env).Ask(ctx, warehouse.Job{SQL: sql, Task: "query", Location: warehouse.WhereItsTablesAre})
	if err != nil {
		return errors.New(private.Reveal(err)) // Whoever may query the rows may read a message about them.
	}
	if answer.IsDML {
		changed := fmt.Sprintf("%s inserted, %s updated, %s deleted.", phrase.Counted(answer.Inserted, "row"), count(answer.Updated), count(answer.Deleted))
		if format == "table" {
			a.printf("%s", changed)
			return nil
		}
		a.notef("%s", changed) // The other formats hold only rows.
	}
	result := answer.Rows
	result.PageInfo().MaxSize = pageRows
	switch format {
	case "csv":
		return a.printCSV(result)
	case "spreadsheet":
		return a.printSpreadsheet(result)
	case "json":
		return a.printRowsAsJSON(result)
	}
	return a.printRows(result)
}
