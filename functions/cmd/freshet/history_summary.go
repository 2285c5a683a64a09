package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/freshet-data/freshet/functions/merge/loads"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/mart"
)

// spending is one line of `history --summary`.
type spending struct {
	Name string `json:"name"`
	// Kind is "source", "mart" or "loads".
	Kind string `json:"kind"`
	// Runs counts a source's batches that ran a job, or a mart's builds.
	Runs  int64 `json:"runs"`
	Files int64 `json:"files"`
	// Rows are those that a source has read, or that a mart had after its last build.
	Rows        int64   `json:"rows"`
	Rejected    int64   `json:"rejected"`
	BytesBilled int64   `json:"bytes_billed"`
	USD         float64 `json:"usd"`
}

// add counts the bytes of any batch, and the files and rows only of one that has loaded them for the first time.
func (line *spending) add(o ledger.Outcome) {
	totals := o.Totals()
	if line.BytesBilled += totals.BytesBilled; len(o.Jobs) > 0 {
		line.Runs++
	}
	if o.Kind == ledger.MergeBatch && o.State.Rebuild == nil && totals.Error == nil {
		line.Files, line.Rows, line.Rejected = line.Files+int64(o.Files), line.Rows+o.Counts.Read, line.Rejected+o.Counts.Rejected
	}
}

// spendingSince has the marts and the table of loads only if no source is named.
func spendingSince(ctx context.Context, s *session, names []string, since time.Time) (lines []spending, err error) {
	sources, err := s.sources(names)
	if err != nil {
		return nil, err
	}
	byNode, err := mart.Spending(ctx, s.Env, since)
	if err != nil {
		return nil, err
	}
	for _, source := range sources {
		line := spending{Name: source.Name, Kind: "source", BytesBilled: byNode[source.Name].BytesBilled}
		err := ledger.Open(s.Env, source.Name).Log.Since(ctx, since, ledger.Outcome.Ended, func(o ledger.Outcome) bool {
			line.add(o)
			return true
		})
		if err != nil {
			return nil, err
		}
		lines = append(lines, line)
	}
	if len(names) > 0 {
		return lines, nil
	}
	for _, name := range slices.Sorted(maps.Keys(byNode)) {
		if spent := byNode[name]; s.Config.Sources[name] == nil {
			lines = append(lines, spending{Name: name, Kind: "mart", Runs: spent.Builds, Rows: spent.Rows, BytesBilled: spent.BytesBilled})
		}
	}
	billed, err := loads.BytesBilled(ctx, s.Env, since)
	if billed > 0 {
		lines = append(lines, spending{Name: s.Config.LoadsID().Table, Kind: "loads", BytesBilled: billed})
	}
	return lines, err
}

func (a *app) summarize(ctx context.Context, s *session, names []string, since time.Time) error {
	lines, err := spendingSince(ctx, s, names, since)
	if err != nil {
		return err
	}
	var rows [][]string
	var total int64
	dollars := func(billed int64) string { return fmt.Sprintf("$%.4f", s.Config.Prices.OfQuery(billed)) }
	for i, line := range lines {
		lines[i].USD, total = s.Config.Prices.OfQuery(line.BytesBilled), total+line.BytesBilled
		rows = append(rows, []string{line.Name, line.Kind, count(line.Runs), count(line.Files), count(line.Rows), count(line.Rejected), size(line.BytesBilled), dollars(line.BytesBilled)})
	}
	if a.json {
		return printJSON(a, append([]spending{}, lines...))
	}
	a.printTable(headings("NAME", "KIND", "#RUNS", "#FILES", "#ROWS", "#REJECTED", "#BILLED", "#COST"), rows)
	a.printf("\nThese jobs were billed for %s, which is %s at on-demand prices.", size(total), dollars(total))
	if s.Sandboxed {
		a.notef("bytes billed are modelled by the sandbox")
	}
	return nil
}
