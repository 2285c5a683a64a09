package mart

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"cloud.google.com/go/bigquery"
	"github.com/googleapis/gax-go/v2"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

const (
	// maxRetries is how often one call repeats a task after a transient error.
	maxRetries = 3
	// retryPermanent is how long a sweep leaves a failed job alone. Its cause may be a quota or a permission.
	retryPermanent = 6 * time.Hour
	// maxRechecks is how often a round goes back to check a lake that changes under it.
	maxRechecks = 3
)

// next plans the first task that is due. A round builds each mart once, so that under a steady
// feed the first marts cannot keep the last from their turn.
func (b *Builder) next(ctx context.Context, s *progress) (*step, error) {
	held := map[string]bool{}
	for _, node := range b.scope() {
		if next, err := b.planErasure(ctx, s, node); next != nil || err != nil { // Nothing holds that up.
			return next, err
		}
		if !node.keepsRows() && b.isRestored(s, node) {
			b.missing[node.Name] = true
		}
		held[node.Name] = s.blocker(node) != nil || b.trigger != OnDemand && s.paused(node) && node.Kind != DeclarationNode ||
			slices.ContainsFunc(node.needs(), func(name string) bool { return held[name] })
		for _, task := range []Task{BuildTask, CheckTask} {
			w, limit := work{node.Name, task}, 1
			if task == CheckTask {
				limit = maxRechecks
			}
			if held[node.Name] || !s.applies(node, task) {
				continue
			}
			again := b.retry(s, node, task)
			if !again && (b.done[w] >= limit || !b.calledFor(s, node, task)) {
				continue
			}
			ready, err := b.ready(ctx, s, node, task)
			if err != nil {
				return nil, err
			}
			held[node.Name] = !ready
			if !ready {
				continue
			}
			if again && s.last(node, task).Step > b.opened {
				b.retries[w]++
				if err := gax.Sleep(ctx, b.backoff.Pause()); err != nil {
					return nil, err
				}
			}
			next, err := b.plan(ctx, s, node, task)
			if next != nil || err != nil {
				b.done[w]++
				return next, err
			}
		}
	}
	return nil, nil
}

// fault is how a task's last attempt failed to run. A check that found rows has run.
type fault struct {
	message            string
	transient, refused bool
}

func (s *progress) fault(node *Node, task Task) fault {
	var found fault
	if failure := s.state[node.Name].Failure; task == BuildTask && failure != nil {
		found = fault{failure.Message, failure.Transient, failure.Refused}
	}
	for _, failed := range s.failedChecks(node) {
		if task == CheckTask && failed.Error != "" && !found.transient {
			found = fault{message: failed.Error, transient: failed.Transient}
		}
	}
	return found
}

func (b *Builder) retry(s *progress, node *Node, task Task) bool {
	return s.fault(node, task).transient && b.retries[work{node.Name, task}] < maxRetries
}

// calledFor reports whether the task is due, or the trigger gives another reason for it.
func (b *Builder) calledFor(s *progress, node *Node, task Task) bool {
	last := s.last(node, task)
	if s.due(node, task) {
		return b.trigger == OnDemand || b.missing[node.Name] && last != nil && last.Step <= b.opened || !s.rests(node, task)
	} else if last.Step > b.opened || b.trigger < Sweep {
		return false
	}
	fault := s.fault(node, task)
	if b.trigger == OnDemand && (b.wants(node) || fault.message != "" || task == CheckTask && len(s.failedChecks(node)) > 0) {
		return true
	} else if fault.message != "" {
		return fault.refused || b.now().Sub(last.At) >= retryPermanent
	}
	return task == BuildTask && b.missing[node.Name]
}

// ready reports whether the lake tables under the task are there and, if the call is patient, at rest.
func (b *Builder) ready(ctx context.Context, s *progress, node *Node, task Task) (bool, error) {
	patient := b.trigger == AfterMerge || b.trigger != OnDemand && b.rounds > 0
	for _, source := range s.sourcesOf(node) {
		if patient {
			if merging, err := b.merging(ctx, s, source); merging || err != nil {
				return false, err
			}
		}
		if s.readsDirectly(reads(node, task), source) {
			stored, err := b.warehouse.Table(ctx, source.Source.LakeID)
			if err != nil || s.lake(source.Name).CheckOwnership(source.Source, stored) != nil {
				return false, err // The source says why it has stopped.
			}
		}
	}
	return true, nil
}

// readsDirectly reports whether the source is among the named nodes, or under a view that is.
func (s *progress) readsDirectly(names []string, source *Node) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		input := s.graph.Node(name)
		return input == source || input.Is(config.ViewMart) && s.readsDirectly(input.Inputs, source)
	})
}

// merging reports whether more batches are on their way. Whoever merges them builds afterwards.
func (b *Builder) merging(ctx context.Context, s *progress, source *Node) (bool, error) {
	if s.lake(source.Name).Rebuild != nil {
		return false, nil
	}
	book := b.sources.book(source.Source.Name)
	if s.lakes[source.Name].Open == nil {
		if pending, err := b.canMerge(ctx, source.Source); !pending || err != nil {
			return false, err
		}
	}
	health, err := book.Health(ctx)
	return health.Fault == "", err
}

// canMerge reports whether a source has pending files, apart from those whose folder is not complete. No call is on its way to merge those.
func (b *Builder) canMerge(ctx context.Context, source *config.Source) (bool, error) {
	book := b.sources.book(source.Name)
	if source.CompleteWhen == "" {
		pending, err := book.MarkerKeys(ctx, 1)
		return len(pending) > 0, err
	}
	waiting, err := book.Waiting(ctx)
	if err != nil {
		return false, err
	}
	var names []string
	for _, file := range waiting {
		names = append(names, file.Object)
	}
	completion, err := b.bucket.Completion(ctx, source, names...)
	return slices.ContainsFunc(waiting, func(file ledger.Waiting) bool { return file.IsReplay || completion.Awaited(file.Object) == "" }), err
}

// plan makes the task's step. It is nil if that would only repeat a refusal.
func (b *Builder) plan(ctx context.Context, s *progress, node *Node, task Task) (*step, error) {
	attempt, err := b.attempt(ctx, s, node, task)
	if err != nil {
		return nil, err
	}
	next := &step{Node: node.Name, Task: task, Table: node.Table, Attempt: attempt}
	days, err := b.daysOf(ctx, s, node, next)
	if err != nil {
		return nil, err
	}
	record := s.state[node.Name]
	if task == CheckTask {
		next.Checks = planChecks(node, days, record.Checked, record.gatesCover(attempt, s.now))
		return next, nil
	}
	if node.stops() {
		checks, err := b.attempt(ctx, s, node, CheckTask)
		if err != nil {
			return nil, err
		}
		next.OwnGates = &checks
	}
	next.Descriptions, next.KeepsRows = node.Mart.Columns, node.keepsRows()
	p := planner{
		warehouse: b.warehouse, node: node, day: next.Day, days: days, now: b.now(), takeOver: b.TakeOver && b.wants(node),
		defined: record.Built != nil && record.Built.Recipe == next.Recipe && !b.wants(node),
	}
	script, err := p.plan(ctx)
	next.Days, next.Partial, next.Gates, next.Cluster = p.days, p.days != nil, p.gates, p.cluster
	// A build without a day to write runs no gate, and so shows nothing new.
	next.Conclusive = node.stops() && len(p.gates) > 0 && (p.days == nil || s.passedBefore(node, *next.OwnGates))
	if p.stored != nil {
		next.RowsBefore, next.Found = new(int64(p.stored.NumRows)), stampOf(p.stored)
	}
	if err == nil && p.stored == nil {
		err = b.warehouse.EnsureDataset(ctx, node.Table)
	}
	switch {
	case cloud.Transient(err):
		return nil, err
	case err != nil && record.Failure != nil && record.Failure.Message == err.Error() && !s.due(node, task):
		return nil, nil
	case err != nil:
		next.Refusal = err.Error()
		next.RefusalDetail, _ = errors.AsType[finding.Error](err)
	case script != "":
		next.Job = &warehouse.Job{SQL: script}
	}
	return next, nil
}

// attempt is that of progress, with the declared tables as they are now.
func (b *Builder) attempt(ctx context.Context, s *progress, node *Node, task Task) (Attempt, error) {
	attempt := s.attempt(node, task)
	for _, name := range reads(node, task) {
		if input := s.graph.Node(name); input.Kind == DeclarationNode {
			var err error
			if attempt.Inputs[name], err = b.declaredVersion(ctx, input); err != nil {
				return attempt, err
			}
		}
	}
	return attempt, nil
}

// daysOf returns nil if the step must cover the whole table, as it does when someone asks for it.
func (b *Builder) daysOf(ctx context.Context, s *progress, node *Node, next *step) (*schema.Partitions, error) {
	switch log := (changes{s, b.sources, b.log}); {
	case b.wants(node), b.missing[node.Name] && !node.keepsRows():
		return nil, nil
	case next.Task == CheckTask:
		return log.toCheck(ctx, node, next.Attempt)
	default:
		return log.toBuild(ctx, node, next.Attempt)
	}
}

// lookAround finds what no merge announces: declared tables that have changed, and marts' tables that are gone or restored.
func (b *Builder) lookAround(ctx context.Context) error {
	nodes := b.scope()
	versions, missing, stamps := make([]version, len(nodes)), make([]bool, len(nodes)), make([]stamp, len(nodes))
	err := parallel.Each(ctx, nodes, func(ctx context.Context, i int, node *Node) (err error) {
		switch node.Kind {
		case DeclarationNode:
			versions[i], err = b.declaredVersion(ctx, node)
		case MartNode:
			table, err := b.warehouse.Table(ctx, node.Table)
			missing[i], stamps[i] = table == nil && err == nil && !node.Is(config.ScriptMart), stampOf(table)
			if cloud.Transient(err) {
				return err
			}
		}
		return err
	})
	b.declared, b.stamps = map[string]version{}, map[string]stamp{}
	for i, node := range nodes {
		b.declared[node.Name], b.missing[node.Name], b.stamps[node.Name] = versions[i], missing[i], stamps[i]
	}
	return err
}

// declaredVersion reads a declared table's version from its metadata. That of a view or an external
// table says nothing of its rows, so these count as changed once a day.
func (b *Builder) declaredVersion(ctx context.Context, node *Node) (version, error) {
	table, err := b.warehouse.Table(ctx, node.Table)
	if cloud.Transient(err) {
		return version{}, err
	} else if table == nil {
		return version{Mark: "missing or unreadable"}, nil
	}
	mark := fmt.Sprint(table.CreationTime.UnixMilli(), table.LastModifiedTime.UnixMilli(), table.NumRows)
	if buffer := table.StreamingBuffer; buffer != nil {
		mark += fmt.Sprintf(" +%d", buffer.EstimatedRows)
	}
	if table.Type != bigquery.RegularTable && table.Type != bigquery.Snapshot {
		mark += " " + b.config.Today(b.now()).String()
	}
	return version{Mark: mark}, nil
}
