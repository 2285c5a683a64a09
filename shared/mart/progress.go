package mart

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/schema"
)

// progress is the records of the marts and the sources at one time. From it follows what is due and what is blocked.
type progress struct {
	config *config.Config
	graph  *Graph
	state  state
	// lakes is read after state, so it is never older than what a step recorded.
	lakes    map[string]ledger.Head
	controls ledger.Controls
	now      time.Time
	today    civil.Date
	// declared holds the versions of the declared tables, if they were looked up.
	declared map[string]version
	// opened is the last step that had begun when the call did. The SQL and declared tables of a later
	// one are taken as current, or two builders that disagree about them would undo each other forever.
	opened int64
}

// sources reads what the marts need to know of the sources.
type sources struct {
	config   *config.Config
	book     func(name string) ledger.Book
	controls func(context.Context) (ledger.Controls, error)
	now      func() time.Time
}

func openSources(env *cloud.Env) sources {
	return sources{
		config: env.Config, now: env.Now,
		book:     func(name string) ledger.Book { return ledger.Open(env, name) },
		controls: func(ctx context.Context) (ledger.Controls, error) { return ledger.ReadControls(ctx, env) },
	}
}

func readProgress(ctx context.Context, from sources, graph *Graph, h head) (*progress, error) {
	s := &progress{config: from.config, graph: graph, state: stateOf(h), lakes: map[string]ledger.Head{}, opened: h.Number}
	sources := slices.DeleteFunc(graph.active(), func(n *Node) bool { return n.Kind != SourceNode })
	heads := make([]ledger.Head, len(sources))
	err := parallel.Each(ctx, sources, func(ctx context.Context, i int, source *Node) (err error) {
		heads[i], err = from.book(source.Source.Name).Log.Head(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, source := range sources {
		s.lakes[source.Name] = heads[i]
	}
	s.controls, err = from.controls(ctx)
	s.now = from.now()
	s.today = from.config.Today(s.now)
	return s, err
}

// lake returns the state of a source's node. A history that is yet to be filled has none.
func (s *progress) lake(name string) ledger.State {
	state := ledger.StateOf(s.lakes[name])
	if s.graph.Node(name).IsHistory() && state.Lake().History == nil {
		return ledger.State{}
	}
	return state
}

func (s *progress) version(name string) version {
	switch s.graph.Node(name).Kind {
	case SourceNode:
		return version{Number: s.lake(name).Changed, Mark: strconv.Itoa(len(s.lake(name).Columns))}
	case DeclarationNode:
		return s.declared[name]
	}
	if built := s.state[name].Built; built != nil {
		return version{Number: built.Step, Mark: built.Purge.mark()}
	}
	return version{}
}

// reads names the nodes whose change calls for the task again.
func reads(node *Node, task Task) []string {
	if task == BuildTask {
		return node.Inputs
	}
	return append([]string{node.Name}, node.CheckInputs...)
}

// recipe changes with anything in the configuration that bears on the task's jobs.
func recipe(node *Node, task Task) string {
	var parts struct {
		Table  schema.TableID
		Mart   config.Mart
		Checks []config.Check
		SQL    []string
		// These follow from the SQL. They are here so that a release which reads more from it builds the mart again.
		Direct, Whole []string `json:",omitempty"`
		Daily         bool     `json:",omitempty"`
	}
	parts.Table, parts.Daily = node.Table, len(node.zones(task)) > 0
	if task == BuildTask {
		parts.Mart, parts.SQL = *node.Mart, []string{node.Query.SQL(), strconv.Itoa(len(node.Query.Problems))}
		parts.Mart.SQL, parts.Mart.Tags, parts.Mart.Checks, parts.Mart.AtMostEvery = "", nil, nil, 0
		parts.Direct = node.Query.directNames()
		if node.Is(config.PartitionedMart) {
			parts.Whole = node.unfiltered()
		}
	} else {
		for _, check := range node.Checks {
			parts.Checks = append(parts.Checks, check.Check)
			if check.Template != nil {
				parts.Direct = append(parts.Direct, check.Template.directNames()...)
				parts.SQL = append(parts.SQL, check.Template.SQL(), strconv.Itoa(len(check.Template.Problems)))
			}
		}
	}
	data, _ := json.Marshal(parts) // They hold nothing that JSON cannot.
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}

// attempt is what a step that began now would be made from.
func (s *progress) attempt(node *Node, task Task) Attempt {
	now := Attempt{Recipe: recipe(node, task), Inputs: map[string]version{}, Expires: nextMidnight(s.now, node.zones(task))}
	for _, name := range reads(node, task) {
		now.Inputs[name] = s.version(name)
	}
	if task == BuildTask {
		now.Erasures = s.followedByInputs(node)
	}
	if task == BuildTask && node.Mart.Kind == config.SnapshotMart {
		now.Day = s.today
	}
	return now
}

// changed names the inputs that have changed since an attempt.
func (s *progress) changed(node *Node, task Task, last Attempt) []string {
	return slices.DeleteFunc(slices.Clone(reads(node, task)), func(name string) bool {
		was, known := last.Inputs[name]
		if !known || s.graph.Node(name).Kind == DeclarationNode && (s.declared == nil || last.Step > s.opened) {
			return true // An input that is new to the SQL shows in the recipe.
		}
		return was == s.version(name)
	})
}

// outdated describes how an attempt differs from one made now. It is empty if it does not.
func (s *progress) outdated(node *Node, task Task, last Attempt) string {
	switch changed := s.changed(node, task, last); {
	case len(changed) > 0:
		return changed[0] + " has changed"
	case last.Step <= s.opened && last.Recipe != recipe(node, task):
		return "its SQL or settings have changed"
	case last.Day.IsValid() && s.today.After(last.Day):
		return "it has no snapshot of " + s.today.String()
	case last.expired(s.now):
		return "its result depends on the date, which has changed"
	}
	return ""
}

// notBefore is the time until which at_most_every keeps a change of its inputs from having the mart built, or zero.
func (s *progress) notBefore(node *Node) time.Time {
	last, fault := s.last(node, BuildTask), s.fault(node, BuildTask)
	if last == nil || node.Mart.AtMostEvery == 0 || fault.transient || fault.refused || s.gatesEdited(node) || !maps.Equal(last.Erasures, s.followedByInputs(node)) ||
		last.Recipe != recipe(node, BuildTask) || last.Day.IsValid() && s.today.After(last.Day) {
		return time.Time{}
	}
	return last.At.Add(node.Mart.AtMostEvery.Std())
}

// gatesEdited reports whether the checks have been edited since a build failed.
func (s *progress) gatesEdited(node *Node) bool {
	failure := s.state[node.Name].Failure
	return failure != nil && failure.Gates != nil && failure.Gates.Recipe != recipe(node, CheckTask)
}

func (s *progress) rests(node *Node, task Task) bool {
	return task == BuildTask && s.now.Before(s.notBefore(node))
}

// failedChecks are the verdicts that stand. Those of checks that have been removed do not.
func (s *progress) failedChecks(node *Node) []FailedCheck {
	var verdicts, failed []FailedCheck
	record := s.state[node.Name]
	if record.Failure != nil && record.Failure.Check != nil {
		verdicts = append(verdicts, *record.Failure.Check)
	}
	if record.Checked != nil {
		verdicts = append(verdicts, record.Checked.Failed...)
	}
	for _, verdict := range verdicts {
		if slices.ContainsFunc(node.Checks, func(c Check) bool { return c.Title == verdict.Check }) &&
			!slices.ContainsFunc(failed, func(f FailedCheck) bool { return f.Check == verdict.Check }) {
			failed = append(failed, verdict)
		}
	}
	return failed
}

// obstacle is what the node itself puts in the way of those that read it.
func (s *progress) obstacle(node *Node) *Blocker {
	failure := s.state[node.Name].Failure
	if node.Kind == MartNode && failure != nil && failure.Check != nil {
		return stoppedBy(*failure.Check)
	} else if node.Kind == MartNode && failure != nil {
		return &Blocker{Cause: FailedMart, Name: node.Name, Since: failure.Since, Reason: fmt.Sprintf("mart %s failed", node.Name)}
	}
	for _, failed := range s.failedChecks(node) {
		if failed.OnFailure == config.Stop {
			return stoppedBy(failed)
		}
	}
	return s.missingLake(reads(node, CheckTask))
}

func stoppedBy(failed FailedCheck) *Blocker {
	return &Blocker{Cause: StoppingCheck, Name: failed.Of, Since: failed.Since, Reason: fmt.Sprintf("check %s of %s failed", failed.Check, failed.Of)}
}

// missingLake finds the first of the named nodes that is a source without a table.
func (s *progress) missingLake(names []string) *Blocker {
	for _, name := range names {
		if needed := s.graph.Node(name); needed.Kind == SourceNode && s.lake(name).Created.IsZero() {
			return noTable(needed)
		}
	}
	return nil
}

func noTable(source *Node) *Blocker {
	return &Blocker{Cause: NoLakeTable, Name: source.Name, Reason: fmt.Sprintf("source %s has no lake table yet", source.Name)}
}

// blocker finds the first obstacle upstream of a mart, preferring a failure to a mere wait.
func (s *progress) blocker(node *Node) *Blocker {
	var waiting *Blocker
	if node.Kind == MartNode && node.stops() {
		waiting = s.missingLake(node.CheckInputs)
	}
	needed := node.needs()
	for _, upstream := range slices.Backward(s.graph.Nodes) {
		if slices.Contains(needed, upstream.Name) {
			needed = slices.Concat(needed, upstream.needs())
			if found := s.obstacle(upstream); found != nil && (waiting == nil || found.Cause != NoLakeTable) {
				waiting = found
			}
		}
	}
	return waiting
}

// paused reports whether a source upstream is paused or, for a mart that has none, the pipeline.
func (s *progress) paused(node *Node) bool {
	sources := s.sourcesOf(node)
	if len(sources) == 0 {
		return s.controls.IsPaused(ledger.Everything)
	}
	return slices.ContainsFunc(sources, func(source *Node) bool { return s.controls.IsPaused(source.Source.Name) })
}

func (s *progress) sourcesOf(node *Node) []*Node {
	return slices.DeleteFunc(s.graph.Upstream(node.Name), func(n *Node) bool { return n.Kind != SourceNode })
}
