package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/shared/event"
	"github.com/freshet-data/freshet/shared/sandbox"
)

// delivery is an event that has not been acknowledged.
type delivery struct {
	function, description string
	event                 cloudevents.Event
	// about is the generation that a finalize event announces.
	about *landed
}

// landed is what the world has seen of an upload. announced is set once Ingest has acknowledged it, and read if it was not gone then.
type landed struct{ gone, announced, read atomic.Bool }

// world is one schedule as it runs.
type world struct {
	*pipelinetest.Pipeline
	t        *testing.T
	jobs     *jobs
	sabotage sabotage
	tally    *tally

	// models are the states that the tables may be in. All have the same settings and the same bucket.
	models []model
	// seen is the tables at the last check.
	seen   tables
	landed []*landed
	// completions counts the _SUCCESS objects so far.
	completions int
	// needsSweep is set once something has happened that no event stands for.
	needsSweep bool
	// leftHistory says that history has been turned off, and diverged that the tables have differed from a rebuild's.
	leftHistory, diverged bool
	everRetracted         bool
	// copied lists, by table, the rows that the backups have been seen to hold.
	copied map[string][]string
	// glimpses are those of the last command that was watched.
	glimpses *glimpses
	// instances are the calls since the pipeline last settled.
	instances []*instance

	mutex sync.Mutex // guards the rest
	queue []delivery
	story []string
}

func newWorld(t *testing.T, seed int, configuration string, without sabotage, counts *tally) *world {
	w := &world{
		t: t, sabotage: without, tally: counts, copied: map[string][]string{},
		jobs: &jobs{random: rand.New(rand.NewPCG(uint64(seed), 1)), calm: true, untilFluke: -1},
	}
	w.Pipeline = pipelinetest.New(t, configuration, pipelinetest.Options{
		Files: martFiles, Unrouted: true, BeforeCommit: w.jobs.beforeCommit,
		Transport: func(next http.RoundTripper) http.RoundTripper { return network{next, w.jobs, without} },
	})
	triggers := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if trigger, err := cehttp.NewEventFromHTTPRequest(r); err == nil {
			w.enqueue(delivery{function: mergeFunction, description: "Merge", event: *trigger})
		}
	}))
	t.Cleanup(triggers.Close)
	w.Sandbox.Route("", triggers.URL)
	return w
}

// model is any of the models, for the facts that all share.
func (w *world) model() model { return w.models[0] }

func (w *world) settings() settings { return w.model().settings }

func (w *world) product() product { return product{w.Env()} }

// evolve replaces each model by those that follow from it.
func (w *world) evolve(next func(model) []model) {
	var models []model
	for _, m := range w.models {
		models = append(models, next(m.clone())...)
	}
	w.models = distinct(models)
}

// maxModels is far more than a schedule needs. Forks multiply, so without a limit a mistake in the model would use up all memory.
const maxModels = 5000

// edit makes the same change in each model.
func (w *world) edit(change func(*model)) {
	w.evolve(func(m model) []model {
		change(&m)
		return []model{m}
	})
}

// surely reports whether something holds in every model.
func (w *world) surely(holds func(model) bool) bool { return len(without(w.models, holds)) == 0 }

func distinct(models []model) []model {
	if len(models) > maxModels {
		panic(violation("the simulation is at fault: its model has forked too often"))
	} else if len(models) == 1 {
		return models
	}
	seen := map[string]bool{}
	return only(models, func(m model) bool {
		text := fmt.Sprint(m) // It shows an upload as its address.
		defer func() { seen[text] = true }()
		return !seen[text]
	})
}

func (w *world) tell(format string, args ...any) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.story = append(w.story, "  "+fmt.Sprintf(format, args...))
}

// violation is why a schedule has failed.
type violation string

// fail ends the schedule, since the model says nothing of what follows a fault. Only the schedule's own goroutine may call it.
func (w *world) fail(format string, args ...any) { panic(violation(fmt.Sprintf(format, args...))) }

func (w *world) enqueue(d delivery) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.queue = append(w.queue, d)
}

// dequeue takes any of the waiting events.
func (w *world) dequeue(draw int) (delivery, bool) {
	w.Idle()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(w.queue) == 0 {
		return delivery{}, false
	}
	i := draw % len(w.queue)
	d := w.queue[i]
	w.queue = slices.Delete(w.queue, i, i+1)
	return d, true
}

func (w *world) sweep() delivery {
	message := map[string]map[string][]byte{"message": {"data": []byte(`{"sweep":true}`)}}
	return delivery{function: mergeFunction, description: "a sweep", event: sandbox.NewEvent(event.PublishedType, "scheduler", "", time.Now(), message)}
}

// spawn runs an instance under the configuration of this moment.
func (w *world) spawn(in *instance, run func(product, context.Context)) {
	p := w.product()
	var ctx context.Context
	ctx, in.kill = context.WithCancel(context.WithValue(w.t.Context(), instanceKey{}, in))
	w.instances = append(w.instances, in)
	go func() {
		defer in.hush()
		defer close(in.done)
		run(p, ctx)
	}()
}

// call starts a function. An event that it does not acknowledge comes again.
func (w *world) call(d delivery, in *instance) *instance {
	request, err := cehttp.NewHTTPRequestFromEvent(w.t.Context(), "/", d.event)
	w.Must(err)
	w.tell("%s%s", d.description, in.describe())
	w.spawn(in, func(p product, ctx context.Context) {
		answer := httptest.NewRecorder()
		p.handler(d.function)(answer, request.WithContext(ctx))
		if answer.Code != http.StatusOK || ctx.Err() != nil {
			w.enqueue(d)
		} else if d.about != nil {
			d.about.announced.Store(true)
			d.about.read.CompareAndSwap(false, !d.about.gone.Load())
		}
	})
	return in
}

// start runs a command, and returns when it has ended or stalled. The first word of the line names it in the tally.
func (w *world) start(line string, act action, in *instance) *instance {
	w.tell("$ %s%s", line, in.describe())
	w.spawn(in, func(p product, ctx context.Context) {
		in.err = act(p, ctx)
		w.tally.add(line, in.err)
		if in.err != nil {
			w.tell("  %s fails: %v", line, in.err)
		} else {
			w.tell("  %s succeeds", line)
		}
	})
	<-in.quiet
	return in
}

// runCalmly runs a command without faults. Jobs must be calm.
func (w *world) runCalmly(line string, act action) error {
	return w.start(line, act, calmInstance()).err
}

// stir takes one step of what goes on around any move: calls start, stalled ones resume and held jobs commit.
func (w *world) stir(random *rand.Rand) {
	switch draw := random.IntN(20); {
	case draw < 2 && w.sabotage != withoutSweep:
		<-w.call(w.sweep(), newInstance(random, true)).quiet
	case draw < 5:
		w.tell("held jobs commit")
		w.jobs.release(false)
	case draw < 8:
		if stalled := without(w.instances, (*instance).isDone); len(stalled) > 0 {
			w.tell("a stalled instance resumes")
			stalled[draw%len(stalled)].resume()
		}
	default:
		w.deliverSome(random)
	}
}

// deliverSome starts a few calls at once, and returns when each has ended or stalled.
func (w *world) deliverSome(random *rand.Rand) {
	var started []*instance
	for range 1 + random.IntN(3) {
		in, doubled := newInstance(random, true), oneIn(random, 5)
		if d, ok := w.dequeue(random.IntN(1000)); ok {
			if doubled {
				w.enqueue(d)
			}
			started = append(started, w.call(d, in))
		}
	}
	for _, in := range started {
		<-in.quiet
	}
}

// settle ends the faults and delivers what is left. Half of the stalled instances resume only
// after that. Without a cause for a sweep there is none, so a lost trigger message would show.
func (w *world) settle() {
	w.jobs.release(true)
	stalled := without(w.instances, (*instance).isDone)
	if len(stalled) > 0 {
		w.tell("the faults end")
	}
	for i, in := range stalled {
		if i%2 == 0 {
			in.resume()
		}
	}
	w.deliverAll()
	w.awaitInstances()
	if w.jobs.flukeDone.Swap(false) {
		w.tell("one job of this move has failed with invalidQuery, for no reason")
		w.needsSweep = true
	}
	if w.needsSweep && w.sabotage != withoutSweep {
		w.enqueue(w.sweep())
	}
	w.needsSweep = false
	w.deliverAll()
	if slices.ContainsFunc(w.instances, func(in *instance) bool { return in.calls.Load() > maxCalls }) {
		w.fail("a call went round in circles")
	}
	w.instances = nil
}

func (w *world) awaitInstances() {
	for _, in := range w.instances {
		in.resume()
		<-in.done
	}
}

func (w *world) deliverAll() {
	for range 300 {
		d, ok := w.dequeue(0)
		if !ok {
			return
		}
		<-w.call(d, calmInstance()).done
	}
	w.fail("events are still not acknowledged without any fault")
}

// deploy changes the configuration, and leaves the models to the caller.
func (w *world) deploy(next settings) {
	earlier := w.settings()
	w.tell("deploy:\n%s", difference("freshet.yaml", lines(earlier.source()), lines(next.source())))
	w.Configure(configuration(next))
	w.leftHistory, w.needsSweep = w.leftHistory || earlier.history && !next.history, true
}

func (w *world) setPaused(paused bool) {
	w.tell("paused: %v", paused)
	w.Must(w.product().setPaused(w.t.Context(), paused))
	w.needsSweep = true
}

func (w *world) byHand(sql string) {
	w.tell("by hand: %s", sql)
	w.Query(sql)
}
