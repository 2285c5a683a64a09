// Package costs says what a day of each source, mart and check is billed, and which of them grow with history.
package costs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/mart"
	"github.com/freshet-data/freshet/shared/store"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Basis is where a figure comes from.
type Basis string

// The bases.
const (
	// Minimum is BigQuery's least charge.
	Minimum Basis = "minimum"
	// Measured is what the recent batches were billed.
	Measured Basis = "measured"
	// DryRun is what BigQuery expects the query to read from the tables as they are.
	DryRun Basis = "dry_run"
)

// Line is the daily cost of a source's batches, of a mart's builds, or of one check.
type Line struct {
	// Name is that of the source or mart, and Check is set for one of its checks.
	Name  string `json:"name"`
	Check string `json:"check,omitempty"`
	// Reads describes what one run reads, and Grows says that this grows with the history.
	Reads    string  `json:"reads"`
	Grows    bool    `json:"grows_with_history"`
	RunsADay float64 `json:"runs_a_day"`
	// BilledBytes and USD are those of a day.
	BilledBytes int64   `json:"billed_bytes"`
	USD         float64 `json:"usd"`
	Basis       Basis   `json:"basis"`
	// StorageUSD is what Cloud Storage charges in a day for a source's copies and records, on top of USD.
	StorageUSD float64 `json:"storage_usd,omitempty"`
}

// usage is what is known of a source or a query besides the configuration. It may be zero.
type usage struct {
	runsADay float64
	perRun   int64
	// files and copied are a source's in a day, the second in bytes.
	files, copied float64
}

// Least takes each source to have one batch a day, and every job to be billed the minimum.
func Least(cfg *config.Config) []Line {
	return estimator{config: cfg, graph: mart.NewGraph(cfg), dryRun: func(string) int64 { return 0 }}.lines()
}

type estimator struct {
	config  *config.Config
	graph   *mart.Graph
	sources map[string]usage
	terms   store.Terms
	// dryRun returns zero for a query that cannot be analysed yet.
	dryRun func(sql string) int64
	// days are those that a routine batch touches.
	days routineDays
}

func (e estimator) lines() []Line {
	lines, runs := []Line{}, map[string]float64{}
	for _, node := range e.graph.Nodes {
		switch node.Kind {
		case mart.SourceNode:
			line := e.source(node.Source)
			runs[node.Name] = line.RunsADay
			if !node.IsHistory() {
				lines = append(lines, line)
			}
		case mart.DeclarationNode:
			runs[node.Name] = 1
		case mart.MartNode:
			runs[node.Name] = runsOf(node, runs)
			lines = append(lines, e.mart(node, runs[node.Name]))
		}
		for _, check := range node.Checks {
			lines = append(lines, e.check(node, check, runs[node.Name]))
		}
	}
	for i := range lines {
		lines[i].USD = e.config.Prices.OfQuery(lines[i].BilledBytes)
	}
	return lines
}

// runsOf takes each change of an input to have the mart built.
func runsOf(node *mart.Node, runs map[string]float64) (total float64) {
	for _, name := range node.Inputs {
		total += runs[name]
	}
	if every := node.Mart.AtMostEvery.Std(); every > 0 {
		total = min(total, 24/every.Hours())
	}
	if node.Daily(mart.BuildTask) {
		total = max(total, 1)
	}
	return total
}

func (e estimator) source(source *config.Source) Line {
	cost := merge.CostOf(source)
	line := Line{Name: source.Name, RunsADay: 1, Reads: cost.Reads, Grows: cost.Grows, BilledBytes: cost.LeastBilled, Basis: Minimum}
	if e.graph.FollowsPartitions(source) {
		line.BilledBytes += cost.LeastForLookup
	}
	use := store.Use{Files: 1, Batches: 1}
	if used, known := e.sources[source.Name]; known {
		use = store.Use{Files: used.files, Batches: used.runsADay, Written: used.copied, Read: used.copied * float64(cost.CopyReads)}
		line.RunsADay, line.BilledBytes, line.Basis = used.runsADay, int64(used.runsADay*float64(used.perRun)), Measured
	}
	line.StorageUSD = e.terms.Price(use)
	return line
}

func (e estimator) mart(node *mart.Node, runs float64) Line {
	line := Line{Name: node.Name, RunsADay: runs, Reads: "all of " + strings.Join(node.Inputs, ", "), Grows: e.anyGrows(node.Inputs)}
	sql, tables := node.Query.SQL(), len(node.Inputs)
	switch whole := e.unfiltered(node); {
	case node.Mart.Kind == config.ViewMart:
		return Line{Name: node.Name, Reads: "nothing until it is queried", Basis: Minimum}
	case node.Mart.Kind == config.ScriptMart:
		line.Reads, sql = "whatever its script does", ""
	case node.Mart.Kind == config.PartitionedMart && len(whole) < len(node.Inputs):
		line.Reads, line.Grows, tables = changedDays, e.anyGrows(whole), tables+1
		if len(whole) > 0 {
			line.Reads += fmt.Sprintf("; all days when %s changes", strings.Join(whole, " or "))
		}
		sql = node.Query.For(e.days.of(e.graph, node))
	case node.Mart.Kind.Accumulates():
		tables += 2 // The result is stored, and then merged.
		if node.Query.ReadsSelf() {
			line.Reads = "whatever its conditions let through" // BigQuery does not prune by a subquery.
		}
	}
	for _, source := range node.Guarded {
		for _, check := range source.Checks {
			if !check.Stops() {
				continue
			}
			tables++ // The build runs it again.
			if line.Reads == changedDays && (!check.ByDay(source) || !node.GuardedByDay(source)) {
				line.Reads, line.Grows = changedDays+", and all of "+source.Name+" for "+check.Title, e.anyGrows([]string{source.Name})
			}
		}
	}
	return e.priced(line, sql, tables)
}

const changedDays = "the changed days"

// unfiltered names the inputs whose routine change has the mart built whole.
func (e estimator) unfiltered(node *mart.Node) []string {
	return slices.DeleteFunc(slices.Clone(node.Inputs), func(name string) bool {
		return slices.Contains(node.Filtered, name) && e.graph.Node(name).ChangesByDay()
	})
}

// anyGrows reports whether one of the tables can get larger as time passes.
func (e estimator) anyGrows(names []string) bool {
	return slices.ContainsFunc(e.graph.Upstream(names...), func(node *mart.Node) bool {
		return node.Source != nil && node.Source.Accumulates() || node.Mart != nil && node.Mart.Kind.Accumulates()
	})
}

func (e estimator) check(node *mart.Node, check mart.Check, runs float64) Line {
	line := Line{Name: node.Name, Check: check.Title, RunsADay: runs, Reads: changedDays}
	tables := 1
	switch {
	case check.Template != nil:
		tables += len(node.CheckInputs)
		line.Reads, line.Grows = "whatever its query does", e.anyGrows(append([]string{node.Name}, node.CheckInputs...))
		if check.Relationships != nil {
			line.Reads = "its columns of both tables"
		}
	case !check.ByDay(node):
		line.Reads, line.Grows = "its columns of the whole table", e.anyGrows([]string{node.Name})
	}
	return e.priced(line, check.For(node, e.days.of(e.graph, node)), tables)
}

func (e estimator) priced(line Line, sql string, tables int) Line {
	perRun := int64(tables) * warehouse.MinimumBilled
	line.Basis = Minimum
	if sql != "" {
		if bytes := e.dryRun(sql); bytes > perRun {
			perRun, line.Basis = bytes, DryRun
		}
	}
	line.BilledBytes = int64(line.RunsADay * float64(perRun))
	return line
}
