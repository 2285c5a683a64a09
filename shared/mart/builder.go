package mart

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/event"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/store"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Trigger is why a builder runs, which decides how hard it looks and how long it waits.
type Trigger int

// The triggers.
const (
	// AfterMerge builds what the lake's changes call for. It leaves a mart whose sources are still
	// merging to whoever merges last, and all the work to a builder that is already at it.
	AfterMerge Trigger = iota
	// DuringMerge is AfterMerge for a burst that will not end: it builds once from what there is.
	DuringMerge
	// Sweep also waits for a step that has begun, and looks at the declared tables and the marts' own.
	Sweep
	// OnDemand is a sweep that builds the wanted marts whether or not they are due, or paused.
	OnDemand
)

// Builder does what is due, for one call.
type Builder struct {
	// Wanted names the marts and sources that OnDemand builds and checks. Of the others it
	// touches only those upstream that are due or failing.
	Wanted []string
	// TakeOver lets the wanted marts have tables that Freshet did not create.
	TakeOver bool

	config    *config.Config
	sources   sources
	bucket    landing.Bucket
	folder    store.Folder
	now       func() time.Time
	logger    *slog.Logger
	trigger   Trigger
	graph     *Graph
	log       store.Log[step, outcome]
	warehouse warehouse.Client
	announce  event.Announcer
	name      string

	// opened and declared are as in progress; missing names the marts whose tables were then gone, or must be filled anew.
	opened   int64
	declared map[string]version
	missing  map[string]bool
	// stamps are those that the marts' tables then had.
	stamps map[string]stamp
	// leased is the number of a step that others may count on this call to finish.
	leased int64
	// rounds counts the passes over the graph, done the steps offered in this one, and retries those after a transient error.
	rounds        int
	done, retries map[work]int
	backoff       gax.Backoff
}

// work is a task on a node.
type work struct {
	node string
	task Task
}

// NewBuilder returns a builder for one call of Run.
func NewBuilder(env *cloud.Env, trigger Trigger) *Builder {
	return &Builder{
		config: env.Config, sources: openSources(env), bucket: landing.Open(env.Config, env.Storage), folder: folder(env), now: env.Now, logger: env.Log,
		trigger: trigger, graph: NewGraph(env.Config), log: openLog(env), warehouse: warehouse.New(env), announce: event.NewAnnouncer(env), name: rand.Text()[:8],
		opened: -1, missing: map[string]bool{}, done: map[work]int{}, retries: map[work]int{},
		backoff: gax.Backoff{Initial: 200 * time.Millisecond, Max: 30 * time.Second, Multiplier: 3},
	}
}

// Run builds and checks until nothing is due. A mart or check that fails for good is recorded, and is no error.
//
// No trigger message is lost. Run returns only after it has seen a committed log and then sources with nothing due,
// or else has left the work to a call that is sure to look at the sources later than this one did.
func (b *Builder) Run(ctx context.Context) error {
	if len(b.graph.active()) == 0 {
		return nil
	}
	err := b.log.Drive(ctx, driver{b})
	if err == nil {
		return nil
	}
	if b.leased > 0 {
		b.releaseLease(ctx, b.leased)
	}
	return fmt.Errorf("marts: %w", err)
}

// driver has a Builder drive the log.
type driver struct{ *Builder }

func (d driver) see(h head) {
	if d.opened < 0 {
		d.opened = h.Number
	}
}

// Finish implements store.Driver.
func (d driver) Finish(ctx context.Context, h head) (bool, error) {
	d.see(h)
	if h.Open.Author != d.name && d.trigger < Sweep {
		if mine, err := d.takeLease(ctx, *h.Open); err != nil || !mine {
			return false, err
		}
	}
	d.leased = h.Open.Step
	return true, d.commit(ctx, *h.Open)
}

// Plan implements store.Driver.
func (d driver) Plan(ctx context.Context, h head) (end store.Move[step], err error) {
	d.see(h)
	d.leased = 0
	s, err := readProgress(ctx, d.sources, d.graph, h)
	if err == nil && d.trigger >= Sweep && d.declared == nil {
		err = d.lookAround(ctx)
	}
	if err != nil {
		return end, err
	}
	s.opened, s.declared = d.opened, d.declared
	next, err := d.next(ctx, s)
	if next == nil && err == nil && len(d.done) > 0 {
		d.rounds++
		clear(d.done)
		next, err = d.next(ctx, s)
	}
	if err != nil {
		return end, err
	} else if next == nil {
		return end, d.unfinished(s)
	}
	d.leased = h.Number + 1
	d.identify(ctx, h, next)
	return store.Offer(*next), nil
}

// identify gives the step that follows a head its number, and its jobs their ids.
func (b *Builder) identify(ctx context.Context, h head, next *step) {
	next.Step, next.Author, next.LeasedUntil, next.Before = h.Number+1, b.name, b.deadline(ctx), maps.Clone(h.Last.State)
	maps.DeleteFunc(next.Before, func(name string, _ record) bool { return b.graph.Node(name) == nil })
	identify := func(job *warehouse.Job, i int) {
		job.ID = fmt.Sprintf("freshet_%s_%s_%d_%s_%d", next.Task, next.Node, next.Step, b.name, i)
		job.Task, job.Subject = string(next.Task), next.Node
	}
	if next.Job != nil {
		identify(next.Job, 0)
	}
	for i := range next.Checks {
		identify(&next.Checks[i].Job, i)
	}
}

// scope lists, in order, the nodes that this call looks after.
func (b *Builder) scope() []*Node {
	if b.trigger == OnDemand {
		return b.graph.Upstream(b.Wanted...)
	}
	return b.graph.active()
}

// unfinished asks for another call if a transient error has outlasted this one's retries.
func (b *Builder) unfinished(s *progress) error {
	for _, node := range b.scope() {
		for _, task := range []Task{BuildTask, CheckTask} {
			if fault := s.fault(node, task); fault.transient && b.retries[work{node.Name, task}] >= maxRetries {
				return fmt.Errorf("%s failed %d times in a row, and the next call will try again: %s", node.Name, maxRetries+1, fault.message)
			}
		}
	}
	return nil
}

func (b *Builder) wants(node *Node) bool {
	return b.trigger == OnDemand && slices.Contains(b.Wanted, node.Name)
}
