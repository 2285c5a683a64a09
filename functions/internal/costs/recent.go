package costs

import (
	"context"
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/mart"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/store"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// The recent batches of a source are those among its last recentBatches that ran within recentTime.
const (
	recentBatches = 100
	recentTime    = 7 * 24 * time.Hour
)

// routineDays holds the partitions of each source's last batch.
type routineDays map[string]schema.Partitions

// of returns the days of the sources that the node is made from.
func (r routineDays) of(graph *mart.Graph, node *mart.Node) *schema.Partitions {
	var days schema.Partitions
	for _, upstream := range graph.Upstream(node.Name) {
		days = days.Union(r[upstream.Name])
	}
	return &days
}

// Expected takes the sources to go on as in their recent batches. It runs no job.
func Expected(ctx context.Context, env *cloud.Env) ([]Line, error) {
	e := estimator{config: env.Config, graph: mart.NewGraph(env.Config), sources: map[string]usage{}, days: routineDays{}, terms: store.ReadTerms(ctx, env)}
	for _, source := range env.Config.SourceList() {
		log := ledger.Open(env, source.Name).Log
		head, err := log.Head(ctx)
		if err != nil {
			return nil, err
		}
		outcomes, err := log.Outcomes(ctx, head.Number-recentBatches+1, head.Number)
		if err != nil {
			return nil, err
		}
		if used := usageOf(outcomes, env.Now()); used.runsADay > 0 {
			e.sources[source.Name] = used
		}
		for _, outcome := range outcomes {
			if outcome.Extent != nil {
				e.days[source.Name] = outcome.Extent.Partitions
			}
		}
	}
	var failed error
	e.dryRun = func(sql string) int64 {
		bytes, err := warehouse.New(env).Estimate(ctx, warehouse.Job{SQL: sql, Task: "plan"})
		if cloud.Transient(err) {
			failed = err
		}
		return bytes
	}
	lines := e.lines()
	return lines, failed
}

func usageOf(outcomes []ledger.Outcome, now time.Time) usage {
	if len(outcomes) == 0 {
		return usage{}
	}
	// A whole log that is younger than a day may yet be all that the day brings.
	span := min(now.Sub(outcomes[0].Time), recentTime)
	if outcomes[0].Number == 1 {
		span = (span/(24*time.Hour) + 1) * 24 * time.Hour
	}
	span = min(max(span, time.Minute), recentTime)
	outcomes = slices.DeleteFunc(slices.Clone(outcomes), func(o ledger.Outcome) bool { return o.Kind != ledger.MergeBatch || now.Sub(o.Time) > span })
	var billed, files, copied int64
	for _, outcome := range outcomes {
		billed, files, copied = billed+outcome.Totals().BytesBilled, files+int64(outcome.Files), copied+outcome.CopyBytes
	}
	days := span.Hours() / 24
	return usage{runsADay: float64(len(outcomes)) / days, perRun: billed / int64(max(len(outcomes), 1)), files: float64(files) / days, copied: float64(copied) / days}
}
