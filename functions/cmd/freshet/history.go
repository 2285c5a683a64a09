package main

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/shared/ledger"
)

func (a *app) historyCommand() *cobra.Command {
	var limit int
	var since string
	var isSummary bool
	command := &cobra.Command{
		Use:               "history [SOURCE...]",
		Short:             "List past merges, or sum up what they cost",
		Example:           "  freshet history\n  freshet history actual_daily --json\n  freshet history --since 2026-10-01 --summary",
		ValidArgsFunction: a.completeFrom(sourceNames),
		RunE: a.inSession(reads, func(ctx context.Context, s *session, names []string) error {
			day, err := parseDay("--since", since)
			var start time.Time
			if err != nil {
				return err
			} else if !day.IsZero() {
				start = day.In(s.Config.Timezone.Location())
			}
			if isSummary {
				return a.summarize(ctx, s, names, start)
			}
			return a.history(ctx, s, names, start, limit)
		}),
	}
	command.Flags().IntVar(&limit, "limit", 1000, "look at this many of each source's latest `batches`")
	command.Flags().StringVar(&since, "since", "", "start at this `day`")
	command.Flags().BoolVar(&isSummary, "summary", false, "give files, rows and dollars for each source and mart")
	command.MarkFlagsMutuallyExclusive("limit", "summary")
	return command
}

type pastMerge struct {
	JobID string    `json:"job_id"`
	Time  time.Time `json:"time"`
	// State is "done" or "failed".
	State string `json:"state"`
	Error string `json:"error"`
	Table string `json:"table"`
	Files int    `json:"files"`
	ledger.Counts
	BytesProcessed int64            `json:"bytes_processed"`
	Source         string           `json:"source"`
	Kind           ledger.BatchKind `json:"kind"`
	Rows           int64            `json:"rows"`
	Deleted        int64            `json:"deleted"`
	BytesBilled    int64            `json:"bytes_billed"`
}

func (a *app) history(ctx context.Context, s *session, names []string, since time.Time, limit int) error {
	sources, err := s.sources(names)
	if err != nil {
		return err
	}
	merges := []pastMerge{}
	for _, source := range sources {
		var outcomes []ledger.Outcome
		err := ledger.Open(s.Env, source.Name).Log.Since(ctx, since, ledger.Outcome.Ended, func(o ledger.Outcome) bool {
			isWanted := len(outcomes) < limit
			if isWanted {
				outcomes = append(outcomes, o)
			}
			return isWanted
		})
		if slices.Reverse(outcomes); err != nil {
			return err
		}
		for _, o := range slices.DeleteFunc(outcomes, func(o ledger.Outcome) bool { return len(o.Jobs) == 0 }) {
			t := o.Totals()
			past := pastMerge{
				JobID: t.JobID, Time: o.Time, State: "done", Table: source.LakeID.String(), Files: o.Files, Counts: o.Counts,
				BytesProcessed: t.BytesProcessed, Source: source.Name, Kind: o.Kind, Rows: o.Rows, Deleted: t.Deleted, BytesBilled: t.BytesBilled,
			}
			if t.Error != nil {
				past.State, past.Error = "failed", t.Error.Message
			}
			merges = append(merges, past)
		}
	}
	slices.SortStableFunc(merges, func(x, y pastMerge) int { return x.Time.Compare(y.Time) })
	if a.json {
		return printJSON(a, merges)
	}
	if len(merges) == 0 && !since.IsZero() {
		a.printf("No merge has run since %s.", since.Format(time.DateOnly))
		return nil
	} else if len(merges) == 0 {
		a.printf("No merge has run yet.")
		return nil
	}
	var columns countColumns
	for _, m := range merges {
		columns.all = columns.all.Plus(m.Counts)
	}
	var rows [][]string
	for _, m := range merges {
		state := m.State
		if m.Kind != ledger.MergeBatch {
			state += " (" + string(m.Kind) + ")"
		}
		rows = append(rows, slices.Concat(
			[]string{s.formatTime(m.Time), m.Table, state, count(m.Files)}, columns.cells(m.Counts), []string{count(m.Deleted), size(m.BytesProcessed), m.JobID}))
	}
	a.printTable(slices.Concat(headings("TIME", "TABLE", "STATE", "#FILES"), columns.headings(), headings("#DELETED", "#SCANNED", "JOB")), rows)
	for _, m := range merges {
		if m.Error != "" {
			a.printf("%s: %s", m.JobID, m.Error)
		}
	}
	if s.Sandboxed {
		a.notef("bytes scanned are modelled by the sandbox")
	}
	return nil
}
