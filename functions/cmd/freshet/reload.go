package main

import (
	"cmp"
	"context"

	"cloud.google.com/go/civil"
	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/functions/merge"
)

// dayFlags are --from and --to.
type dayFlags struct {
	from, to string
	merge.Days
}

func (d *dayFlags) add(command *cobra.Command) {
	command.Flags().StringVar(&d.from, "from", "", "first `day` to "+command.Name())
	command.Flags().StringVar(&d.to, "to", "", "last `day` to "+command.Name())
}

// parse lets a flag be left out only if openEnds is set.
func (d *dayFlags) parse(openEnds bool) error {
	var badFirst, badLast error
	d.First, badFirst = parseDay("--from", d.from)
	d.Last, badLast = parseDay("--to", d.to)
	switch {
	case badFirst != nil || badLast != nil:
		return cmp.Or(badFirst, badLast)
	case !openEnds && (d.from == "" || d.to == ""):
		return usagef("give both the first day and the last, like --from 2026-10-01 --to 2026-10-11")
	case d.to != "" && d.Last.Before(d.First):
		return usagef("--to %s is before --from %s; give the earlier day first", d.Last, d.First)
	}
	return nil
}

// parseDay returns the zero day for a flag that was left out.
func parseDay(flag, value string) (civil.Date, error) {
	day, err := civil.ParseDate(value)
	if value != "" && err != nil {
		return day, usagef("%s %q is not a date; write it like 2026-10-10", flag, value)
	}
	return day, nil
}

func (a *app) reloadCommand() *cobra.Command {
	var days dayFlags
	var allowLoss bool
	command := &cobra.Command{
		Use:   "reload SOURCE --from DAY --to DAY",
		Short: "Merge some days' files again",
		Long: `Give the files of some days the rows that a rebuild would, and change no other row. That fills a newly
declared column, and repairs rows that were changed or deleted by hand. Newer versions of a row still win.`,
		Example:           "  freshet reload actual_daily --from 2026-10-01 --to 2026-10-11",
		ValidArgsFunction: a.completeFrom(sourceNames),
		PreRunE:           func(*cobra.Command, []string) error { return days.parse(false) },
		RunE: a.merging(func(ctx context.Context, m *merge.Merger) error {
			return m.Reload(ctx, days.First, days.Last, allowLoss)
		}),
	}
	days.add(command)
	allowLossFlag(command, &allowLoss)
	return command
}
