package mart

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/phrase"
)

// Status is where the marts and checks stand.
type Status struct {
	Graph *Graph
	// Marts is in the order in which they are built.
	Marts []MartStatus
	// FailedChecks holds those of sources and of marts.
	FailedChecks []FailedCheck
	// Running says that a step is under way. Busy says that too, or that the next call of Merge would start one.
	Running, Busy bool
	// Position is the number of the last step that has ended.
	Position int64
}

// MartStatus is where one mart stands. Several of its problems can hold at once; the most telling is
// Failure, then Blocker, then Behind. The mart is sound when it has none of them.
type MartStatus struct {
	Name string
	// Built is the last good build, or nil. Built.At is its time, and Built.Day a snapshot's last day.
	Built *Build
	// Failure is set while the last build is a failed one. The table is then as Built left it.
	Failure *Failure
	// Blocker is set while something upstream keeps the mart from being built.
	Blocker *Blocker
	// Behind describes why the mart is due, such as "sales has changed". It is empty for a current mart.
	// A change in a declared table does not show here: the sweep finds it and builds at once.
	Behind string
	// BehindSince is the first change that the mart lacks or, if it is due daily, the midnight after its last
	// build. It is zero when only a deployment made the mart due, which the next sweep makes good.
	BehindSince time.Time
	// NotBefore is set for a mart that is behind because of at_most_every, its own or that of a mart upstream.
	// The first merge or sweep from then on builds it.
	NotBefore time.Time
	// Paused says that nothing builds the mart by itself, because a source upstream or the pipeline is paused.
	Paused bool
	// Unerased names the sources whose last erasure its table has yet to follow.
	Unerased []string
	// FailedChecks are the mart's own.
	FailedChecks []FailedCheck
}

// Cause is the kind of thing that blocks a mart.
type Cause string

// The causes.
const (
	FailedMart    Cause = "failed_mart"
	StoppingCheck Cause = "failed_check"
	// NoLakeTable is no fault of the marts: a source has loaded nothing yet, or has lost its table.
	NoLakeTable Cause = "no_lake_table"
)

// Blocker is what keeps a mart from being built, at its origin.
type Blocker struct {
	Cause Cause `json:"cause"`
	// Name is the mart that failed, or the source or mart whose check did.
	Name string `json:"name"`
	// Reason is a clause such as "check unique(id) of sales failed".
	Reason string    `json:"reason"`
	Since  time.Time `json:"since,omitzero"`
}

// String describes the failure in one line.
func (f FailedCheck) String() string {
	if f.Error != "" {
		return fmt.Sprintf("check %s of %s could not run: %s", f.Check, f.Of, f.Error)
	}
	return fmt.Sprintf("check %s of %s found %s", f.Check, f.Of, f.Found())
}

// Found describes the failing rows, such as "2 rows".
func (f FailedCheck) Found() string {
	switch {
	case f.Unpublished:
		return "rows in a new build, which is not published"
	case f.Rows == 0:
		return "rows"
	}
	return phrase.Counted(f.Rows, "row")
}

// ChecksOf returns the failed checks of a source or mart.
func (s Status) ChecksOf(name string) []FailedCheck {
	return slices.DeleteFunc(slices.Clone(s.FailedChecks), func(f FailedCheck) bool { return f.Of != name })
}

// ReadStatus runs no query and writes nothing. It takes three storage calls, two for each source that is
// read or checked, and a few more for a mart that is behind. Without marts and checks it takes none.
func ReadStatus(ctx context.Context, env *cloud.Env) (Status, error) {
	status := Status{Graph: NewGraph(env.Config)}
	active := status.Graph.active()
	if len(active) == 0 {
		return status, nil
	}
	h, err := openLog(env).Head(ctx)
	if err != nil {
		return status, err
	}
	s, err := readProgress(ctx, openSources(env), status.Graph, h)
	if err != nil {
		return status, err
	}
	status.Running, status.Busy, status.Position = h.Open != nil, h.Open != nil, position(h)
	marts := map[string]MartStatus{}
	for _, node := range active {
		current := MartStatus{Name: node.Name, Blocker: s.blocker(node), Paused: s.paused(node), FailedChecks: s.failedChecks(node)}
		status.FailedChecks = append(status.FailedChecks, current.FailedChecks...)
		status.Busy = status.Busy || s.awaitsErasure(node) && s.state[node.Name].Unerased == nil || !current.Paused && current.Blocker == nil && (s.due(node, BuildTask) && !s.rests(node, BuildTask) || s.due(node, CheckTask))
		if node.Kind != MartNode {
			continue
		}
		current.Built, current.Failure = s.state[node.Name].Built, cmp.Or(s.state[node.Name].Unerased, s.state[node.Name].Failure)
		current.Unerased = s.unfollowed(node)
		if err := s.lag(ctx, openSources(env), node, &current, marts); err != nil {
			return status, err
		}
		status.Marts, marts[node.Name] = append(status.Marts, current), current
	}
	return status, nil
}

// last returns the newest attempt at the task, or nil.
func (s *progress) last(node *Node, task Task) *Attempt {
	switch record := s.state[node.Name]; {
	case task == CheckTask && record.Checked != nil:
		return &record.Checked.Attempt
	case task == BuildTask && record.Failure != nil:
		return &record.Failure.Attempt
	case task == BuildTask && record.Built != nil:
		return &record.Built.Attempt
	}
	return nil
}

// applies reports whether the node has the task. Checks need a table, and that of a failing mart was checked before.
func (s *progress) applies(node *Node, task Task) bool {
	switch record := s.state[node.Name]; {
	case task == BuildTask:
		return node.Kind == MartNode
	case len(node.Checks) == 0:
		return false
	case node.Kind == MartNode && (record.Built == nil || record.Failure != nil):
		return false
	}
	return !slices.ContainsFunc(reads(node, CheckTask), func(name string) bool {
		kind := s.graph.Node(name).Kind
		return kind == SourceNode && s.lake(name).Created.IsZero() || kind == MartNode && s.state[name].Built == nil
	})
}

// due reports whether the task has not been tried with what there is now.
func (s *progress) due(node *Node, task Task) bool {
	switch last, record := s.last(node, task), s.state[node.Name]; {
	case !s.applies(node, task):
		return false
	case last == nil || s.outdated(node, task, *last) != "":
		return true
	case task == CheckTask:
		return record.Checked.Recheck
	default:
		return record.Failure != nil && record.Failure.Gates != nil && s.outdated(node, CheckTask, *record.Failure.Gates) != ""
	}
}

// lag fills in how far the mart is behind. The statuses of the marts before it are known.
func (s *progress) lag(ctx context.Context, from sources, node *Node, current *MartStatus, known map[string]MartStatus) error {
	lacks := func(at time.Time) {
		if !at.IsZero() && (current.BehindSince.IsZero() || at.Before(current.BehindSince)) {
			current.BehindSince = at
		}
	}
	built := current.Built
	if built == nil {
		current.Behind = "it has not been built yet"
		for _, source := range s.sourcesOf(node) {
			lacks(s.lake(source.Name).ChangedAt)
		}
		return nil
	}
	current.Behind = s.outdated(node, BuildTask, built.Attempt)
	if built.Day.IsValid() && s.today.After(built.Day) && node.Mart.Kind == config.SnapshotMart {
		lacks(built.Day.AddDays(1).In(s.config.Timezone.Location()))
	}
	if built.expired(s.now) {
		lacks(built.Expires)
	}
	for _, name := range s.changed(node, BuildTask, built.Attempt) {
		if input := known[name].Built; input != nil {
			lacks(input.At)
		} else if source := s.graph.Node(name).Source; source != nil {
			at, err := firstChange(ctx, from.book(source.Name), s.lake(name), built.Inputs[name].Number)
			if err != nil {
				return err
			}
			lacks(at)
		}
	}
	var late []string
	for _, name := range node.Inputs {
		if input := known[name]; input.Behind != "" {
			late = append(late, name)
			lacks(input.BehindSince)
		}
	}
	if current.Behind == "" && len(late) > 0 {
		current.Behind = "it waits for " + strings.Join(late, ", ")
	}
	if notBefore := s.notBefore(node); current.Behind != "" && notBefore.After(current.BehindSince) {
		current.NotBefore = notBefore
	}
	for _, name := range late {
		if notBefore := known[name].NotBefore; notBefore.After(current.NotBefore) {
			current.NotBefore = notBefore
		}
	}
	return nil
}

// firstChange finds, by bisection, when the lake first changed after a batch. The time of the last
// change would not do: under a steady feed, a mart that is never built would seem just behind.
func firstChange(ctx context.Context, book ledger.Book, now ledger.State, after int64) (time.Time, error) {
	if now.Changed <= after {
		return time.Time{}, nil
	}
	for low := after + 1; low < now.Changed; {
		middle := (low + now.Changed - 1) / 2
		outcome, err := book.Log.Outcome(ctx, middle)
		if err != nil {
			return time.Time{}, err
		}
		if outcome.State.Changed > after {
			now = outcome.State
		} else {
			low = middle + 1
		}
	}
	return now.ChangedAt, nil
}
