package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/mart"
	"github.com/freshet-data/freshet/shared/phrase"
)

// martResult is what became of a mart during a command.
type martResult string

const (
	martBuilt   martResult = "built"
	martFailed  martResult = "failed"
	martSkipped martResult = "skipped" // by a failed mart or check upstream
	martWaiting martResult = "waiting" // for a source that is paused, stopped or yet to load
)

const sourceHoldsMart = "a source that it reads has stopped or is still merging; `freshet status` says which"

type builtMart struct {
	Name   string          `json:"name"`
	Table  string          `json:"table"`
	Kind   config.MartKind `json:"kind"`
	Result martResult      `json:"result"`
	Rows   *int64          `json:"rows,omitempty"`
	Reason string          `json:"reason,omitempty"`
}

// martReport is what one command did to the marts, and what is amiss with those that it concerns.
type martReport struct {
	Marts        []builtMart        `json:"marts"`
	FailedChecks []mart.FailedCheck `json:"failed_checks"`
	// Fault says why building did not come to an end.
	Fault string `json:"mart_error,omitempty"`

	ranSteps bool
}

func noMarts() martReport {
	return martReport{Marts: []builtMart{}, FailedChecks: []mart.FailedCheck{}}
}

// newMartReport covers whatever was built or failed after lastStep, and the standing problems of the shown nodes.
func newMartReport(status mart.Status, lastStep int64, shown []*mart.Node) martReport {
	report := noMarts()
	report.ranSteps = status.Position > lastStep
	var names []string
	for _, node := range shown {
		names = append(names, node.Name)
	}
	for _, current := range status.Marts {
		node := status.Graph.Node(current.Name)
		m := builtMart{Name: node.Name, Table: node.Table.String(), Kind: node.Mart.Kind}
		built := current.Built != nil && current.Built.Step > lastStep
		failed := current.Failure != nil && current.Failure.Step > lastStep
		switch blocker := current.Blocker; {
		case built && !failed:
			m.Result, m.Rows = martBuilt, current.Built.Rows
		case !failed && !slices.Contains(names, node.Name):
			continue
		case !failed && blocker != nil && blocker.Cause != mart.NoLakeTable:
			m.Result, m.Reason = martSkipped, blocker.Reason
		case current.Failure != nil:
			m.Result, m.Reason = martFailed, current.Failure.Message
		case blocker != nil:
			m.Result, m.Reason = martWaiting, blocker.Reason
		case current.Behind == "":
			continue
		case current.Paused:
			m.Result, m.Reason = martWaiting, "it is paused until `freshet resume`"
		default:
			m.Result, m.Reason = martWaiting, sourceHoldsMart
		}
		// A mart's own checks count, and so does one that has stopped it.
		names = append(names, node.Name)
		if m.Result == martSkipped {
			names = append(names, current.Blocker.Name)
		}
		report.Marts = append(report.Marts, m)
	}
	for _, check := range status.FailedChecks {
		if slices.Contains(names, check.Of) {
			report.FailedChecks = append(report.FailedChecks, check)
		}
	}
	return report
}

func (r martReport) ok() bool {
	return r.Fault == "" &&
		!slices.ContainsFunc(r.Marts, func(m builtMart) bool { return m.Result == martFailed || m.Result == martSkipped }) &&
		!slices.ContainsFunc(r.FailedChecks, func(c mart.FailedCheck) bool { return c.OnFailure == config.Stop })
}

// downstream lists the watched sources and whatever reads them.
func downstream(graph *mart.Graph, watches []*watch) []*mart.Node {
	return slices.DeleteFunc(slices.Clone(graph.Nodes), func(node *mart.Node) bool {
		upstream := graph.Upstream(node.Name)
		return !slices.ContainsFunc(watches, func(w *watch) bool { return slices.Contains(upstream, graph.Node(w.source.Name)) })
	})
}

// runBuilder builds in this process, with no deadline.
func (a *app) runBuilder(ctx context.Context, s *session, builder *mart.Builder, lastStep int64, shown []*mart.Node) martReport {
	spinner := a.progress(-1, "building")
	fault := builder.Run(ctx)
	_ = spinner.Finish() // Drawing is best effort.
	report := noMarts()
	status, err := mart.ReadStatus(ctx, s.Env)
	if err == nil {
		report = newMartReport(status, lastStep, shown)
	}
	fault = errors.Join(fault, err)
	if fault != nil {
		report.Fault = fault.Error()
	}
	return report
}

// martPatience is how long `put --cloud` waits for the Merge function to begin its next step.
const martPatience = 30 * time.Second

// awaitMarts waits while the Merge function is building. A sandbox is idle by then.
func (s *session) awaitMarts(ctx context.Context) (mart.Status, error) {
	position, moved := int64(-1), time.Now()
	for {
		status, err := mart.ReadStatus(ctx, s.Env)
		if status.Position != position {
			position, moved = status.Position, time.Now()
		}
		patience := martPatience
		if status.Running {
			patience += s.Config.Timeouts.Query.Std()
		}
		if err != nil || s.sandbox != nil || !status.Busy || time.Since(moved) > patience {
			return status, err
		}
		_ = gax.Sleep(ctx, time.Second) // The next call reports a cancelled context.
	}
}

func (a *app) printBuilt(r martReport) {
	var built []string
	for _, m := range r.Marts {
		if m.Result == martBuilt && m.Rows != nil {
			built = append(built, fmt.Sprintf("%s (%s)", m.Table, phrase.Counted(*m.Rows, "row")))
		} else if m.Result == martBuilt {
			built = append(built, fmt.Sprintf("%s (%s)", m.Table, m.Kind))
		}
	}
	if len(built) > 0 {
		a.printf("Built %s.", strings.Join(built, ", "))
	}
}

func (a *app) explainMarts(r martReport) {
	for _, check := range r.FailedChecks {
		severity := "error"
		if check.OnFailure == config.Warn {
			severity = "warning"
		}
		a.notef("%s: %s", severity, check)
		for _, sample := range check.Samples {
			a.notef("  %s", sample)
		}
		if more := check.Rows - int64(len(check.Samples)); more > 0 {
			a.notef("  and %s more", count(more))
		}
	}
	for _, m := range r.Marts {
		switch m.Result {
		case martFailed:
			a.notef("error: mart %s failed: %s", m.Name, m.Reason)
		case martSkipped:
			a.notef("mart %s is skipped, because %s", m.Name, m.Reason)
		case martWaiting:
			a.notef("mart %s waits, because %s", m.Name, m.Reason)
		}
	}
	if r.Fault != "" {
		a.notef("error: %s", r.Fault)
	}
}
