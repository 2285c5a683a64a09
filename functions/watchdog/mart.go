package watchdog

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/mart"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/phrase"
	"github.com/freshet-data/freshet/shared/sqltext"
)

// withMarts adds a row for each mart to those of the sources, and gives the lakes their failed checks.
func (c *checker) withMarts(ctx context.Context, sources []Row) []Row {
	status, err := within(ctx, c.readMarts)
	report := Report{Layers: sources}
	for _, source := range c.Config.SourceList() {
		switch lake := report.Row(ID{Lake, source.Name}); {
		case err == nil:
			c.applyChecks(lake, status)
		case len(source.Checks) > len(source.RejectingChecks()) && lake.State == Fresh:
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
		table, err := c.readTable(ctx, node.Table)
		return lookup{table == nil, err}
	})
	for i, node := range marts {
		row := Row{ID: ID{Mart, node.Name}, Inputs: martInputs(status.Graph, node)}
		if tables[i].err != nil {
			c.unknown(&row, tables[i].err)
		} else {
			c.judgeMart(&row, node, status.Marts[i], tables[i].missing, report)
			c.applyChecks(&row, status)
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
			inputs = append(inputs, ID{Lake, graph.Node(name).Source.Name})
		case mart.MartNode:
			inputs = append(inputs, ID{Mart, name})
		}
	}
	return inputs
}

func (c *checker) judgeMart(row *Row, node *mart.Node, status mart.MartStatus, missing bool, upstream Report) {
	build := c.command("build", node.Name)
	var builtAt time.Time
	summary := "not built yet"
	if built := status.Built; built != nil {
		builtAt, summary = built.At, "built "+c.age(built.At)+" ago"
		if built.Rows != nil {
			summary = phrase.Counted(*built.Rows, "row") + ", " + summary
		}
	}
	grace := c.grace()
	if node.Daily(mart.BuildTask) { // Each day's build waits for a sweep.
		grace += c.Config.Schedules.Sweep.Std()
	}
	since := status.BehindSince
	if !status.NotBefore.IsZero() {
		since, grace = status.NotBefore, c.grace()+c.Config.Schedules.Sweep.Std()
	}
	waitsForInput := slices.ContainsFunc(row.Inputs, func(id ID) bool {
		input := upstream.Row(id)
		return input.waits || input.Code == MartBehind || input.Code == Paused
	})

	row.Paused = status.Paused
	switch failure := status.Failure; {
	case failure != nil && failure.Check != nil && len(status.FailedChecks) > 0: // The check is the fault.
		row.setFresh(summary, builtAt)
	case failure != nil && (!failure.Transient || c.now.Sub(failure.Since) > c.grace()):
		row.setFault(finding.Finding{Code: MartFailing, Message: "its build fails: " + c.describe(failure.Message, failure.Detail), Since: failure.Since, Next: build})
	case missing && status.Built != nil:
		row.setFault(finding.Finding{Code: MartMissing, Message: "table " + node.Table.String() + " is missing", Next: build})
	case status.Blocker != nil:
		row.setFresh(summary+"; waiting, as "+status.Blocker.Reason, builtAt)
		row.waits, row.provisional = true, true
	case status.Behind == "":
		row.setFresh(summary, builtAt)
	case c.now.Before(status.NotBefore) && !status.Paused:
		row.setFresh(summary+", and at_most_every holds it until "+c.formatTime(status.NotBefore), builtAt)
	case waitsForInput || !since.IsZero() && c.now.Sub(since) <= grace:
		row.setFresh(summary+"; due, as "+status.Behind, builtAt)
		row.waits, row.provisional = waitsForInput, waitsForInput
	default:
		fault := finding.Finding{Code: MartBehind, Message: "it is behind: " + status.Behind, Next: build}
		var patience time.Duration
		if since.IsZero() { // A deploy has made it due, and the next sweep builds it.
			patience = c.Config.Schedules.Sweep.Std() + c.secondRun()
		} else {
			fault.Since = since.Add(grace)
		}
		if status.Paused {
			fault.Code, fault.Message = Paused, "paused: "+fault.Message
		}
		row.setPatientFault(Stale, fault, patience)
	}
}

// applyChecks makes a layer stale for a failed check that stops what is downstream. Any other only warns.
func (c *checker) applyChecks(row *Row, status mart.Status) {
	for _, check := range status.ChecksOf(row.Name) {
		if check.Transient && c.now.Sub(check.Since) <= c.grace() {
			continue
		}
		switch found := c.failedCheck(status.Graph.Node(row.Name), check); {
		case check.OnFailure == config.Warn:
			row.raise(found, "fails a check")
		case row.State == Fresh:
			row.setFault(found)
		default:
			row.note(found)
		}
	}
}

// failedCheck gives a count and the query that shows the rows. It holds no value of theirs, because
// those who read alerts, logs and the page may have no right to the table.
func (c *checker) failedCheck(node *mart.Node, failed mart.FailedCheck) finding.Finding {
	build := c.command("build")
	if node.Kind == mart.MartNode {
		build = c.command("build", node.Name)
	}
	found := finding.Finding{Code: DataCheckFails, Since: failed.Since, Next: build}
	if failed.Error != "" {
		// BigQuery's message may quote the value that it failed on.
		found.Message = fmt.Sprintf("check %s could not run; building shows why", failed.Check)
		return found
	}
	found.Message = fmt.Sprintf("check %s found %s; after fixing the data, run `%s`", failed.Check, failed.Found(), build)
	found.Statement = node.FailingRows(failed, c.Config.Today(c.now))
	if found.Statement != "" {
		found.Next = c.command("query", sqltext.OneLine(found.Statement))
	}
	return found
}
