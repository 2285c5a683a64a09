package watchdog

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/mart"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/phrase"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// withMarts adds a row for each mart to those of the sources, and gives the lakes their failed checks.
func (c *checker) withMarts(ctx context.Context, sources []Row) []Row {
	status, err := within(ctx, func(ctx context.Context) (mart.Status, error) { return mart.ReadStatus(ctx, c.Env) })
	report := Report{Layers: sources}
	for _, source := range c.Config.SourceList() {
		switch lake := report.Row(ID{Lake, source.Name}); {
		case err == nil:
			c.applyChecks(lake, status.FailedChecks)
		case len(source.Checks) > 0 && lake.State == Fresh:
			c.unknown(lake, err)
		}
	}

	type lookup struct {
		missing bool
		err     error
	}
	marts := status.Graph.Marts()
	tables := parallel.Map(parallel.Calls, marts, func(node *mart.Node) lookup {
		if err != nil || node.Mart.Kind == config.ScriptMart { // A script need not leave a table.
			return lookup{err: err}
		}
		table, err := within(ctx, func(ctx context.Context) (*bigquery.TableMetadata, error) {
			return warehouse.New(c.Env).Table(ctx, node.Table)
		})
		return lookup{table == nil, err}
	})
	for i, node := range marts {
		row := Row{ID: ID{Mart, node.Name}, Inputs: martInputs(status.Graph, node)}
		if tables[i].err != nil {
			c.unknown(&row, tables[i].err)
		} else {
			c.judgeMart(&row, node, status.Marts[i], tables[i].missing, report)
			c.applyChecks(&row, status.FailedChecks)
		}
		report.Layers = append(report.Layers, row)
	}
	return report.Layers
}

// martInputs leaves declarations out: others maintain them, so they have no state.
func martInputs(graph *mart.Graph, node *mart.Node) []ID {
	var inputs []ID
	for _, name := range node.Inputs {
		switch graph.Node(name).Kind {
		case mart.SourceNode:
			inputs = append(inputs, ID{Lake, name})
		case mart.MartNode:
			inputs = append(inputs, ID{Mart, name})
		}
	}
	return inputs
}

func (c *checker) judgeMart(row *Row, node *mart.Node, standing mart.MartStatus, missing bool, upstream Report) {
	build := c.command("build", node.Name)
	var builtAt time.Time
	summary := "not built yet"
	if built := standing.Built; built != nil {
		builtAt, summary = built.At, "built "+c.age(built.At)+" ago"
		if built.Rows != nil {
			summary = phrase.Counted(*built.Rows, "row") + ", " + summary
		}
	}
	grace := c.grace()
	if node.Mart.Kind == config.SnapshotMart { // Each day's snapshot waits for a sweep.
		grace += c.Config.Schedules.Sweep.Std()
	}
	waitsForInput := slices.ContainsFunc(row.Inputs, func(id ID) bool {
		input := upstream.Row(id)
		return input.waits || input.Code == MartBehind || input.Code == Paused
	})

	row.Paused = standing.Paused
	switch failure, since := standing.Failure, standing.BehindSince; {
	case failure != nil && (!failure.Passing || c.now.Sub(failure.Since) > c.grace()):
		row.setFault(Stale, Finding{Code: MartFailing, Message: "its build fails: " + c.relay(failure.Message), Since: failure.Since, Next: build})
	case missing && standing.Built != nil:
		row.setFault(Stale, Finding{Code: MartMissing, Message: "table " + node.Table.String() + " is missing", Next: build})
	case standing.Blocker != nil:
		row.setFresh(summary+"; waiting, as "+standing.Blocker.Reason, builtAt)
		row.waits, row.provisional = true, true
	case standing.Behind == "":
		row.setFresh(summary, builtAt)
	case waitsForInput || !since.IsZero() && c.now.Sub(since) <= grace:
		row.setFresh(summary+"; due, as "+standing.Behind, builtAt)
		row.waits, row.provisional = waitsForInput, waitsForInput
	default:
		fault := Finding{Code: MartBehind, Message: "it is behind: " + standing.Behind, Next: build}
		if since.IsZero() { // A deploy has made it due, and the next sweep builds it.
			fault.patience = c.Config.Schedules.Sweep.Std() + c.secondRun()
		} else {
			fault.Since = since.Add(grace)
		}
		if standing.Paused {
			fault.Code, fault.Message = Paused, "paused: "+fault.Message
		}
		row.setFault(Stale, fault)
	}
}

// applyChecks makes a layer stale for a failed check that stops what is downstream. Any other only warns.
func (c *checker) applyChecks(row *Row, failed []mart.FailedCheck) {
	for _, check := range failed {
		if check.Of != row.Name || check.Passing && c.now.Sub(check.Since) <= c.grace() {
			continue
		}
		finding := Finding{Code: DataCheckFails, Since: check.Since, Next: c.command("build")}
		finding.Message = fmt.Sprintf("check %s found %s, such as %s", check.Check, phrase.Counted(check.Rows, "row"), strings.Join(check.Samples[:min(len(check.Samples), 2)], ", "))
		if check.Error != "" {
			finding.Message = fmt.Sprintf("check %s could not run: %s", check.Check, c.relay(check.Error))
		}
		if row.Layer == Mart {
			finding.Next = c.command("build", row.Name)
		}
		if check.OnFailure == config.Stop && row.State == Fresh {
			row.setFault(Stale, finding)
			continue
		}
		if check.OnFailure == config.Warn {
			finding.alarm = "fails a check"
		}
		row.note(finding)
	}
}
