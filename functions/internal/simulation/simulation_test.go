package simulation

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/internal/target"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/event"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/sandbox"
	"github.com/freshet-data/freshet/shared/sandbox/gcs"
)

var (
	schedules = flag.Int("schedules", 6, "how many schedules to run")
	firstSeed = flag.Int("seed", 1, "seed of the first schedule")
)

func TestSimulation(t *testing.T) {
	runSchedules(t, func(t *testing.T, seed int) string { return simulate(t, seed, "") })
}

func TestRecoverySimulation(t *testing.T) { runSchedules(t, simulateRecovery) }

func TestDeliverySimulation(t *testing.T) { runSchedules(t, simulateDeliveries) }

func TestChangeFeedSimulation(t *testing.T) { runSchedules(t, simulateChangeFeed) }

func runSchedules(t *testing.T, run func(t *testing.T, seed int) string) {
	count := *schedules
	if testing.Short() {
		count = min(count, 3)
	}
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			if verdict := run(t, seed); verdict != "" {
				t.Errorf("%s\nrun it again with -seed %d -schedules 1", verdict, seed)
			}
		})
	}
}

func TestTheHarnessHasTeeth(t *testing.T) {
	for _, without := range []sabotage{withoutLog, withoutGuard, withoutSweep} {
		t.Run("without the "+string(without), func(t *testing.T) {
			t.Parallel()
			for seed := 1; seed <= 100; seed++ {
				if verdict := simulate(t, seed, without); strings.Contains(verdict, "the lake differs") {
					t.Logf("seed %d: %s", seed, verdict)
					return
				}
			}
			t.Error("no schedule ended with a wrong lake")
		})
	}
}

// delivery is an event that has not been acknowledged.
type delivery struct {
	function string
	event    cloudevents.Event
	// about is the generation that a finalize event announces.
	about *generation
}

type generation struct {
	upload
	object gcs.Object
	// live holds until it is overwritten or deleted. announced is set once Ingest has acknowledged it,
	// and read if it was still live then.
	live, announced, read atomic.Bool
	// retraction is set once an operator has tried to take it back.
	retraction *retraction
}

// world is one schedule as it runs.
type world struct {
	*pipelinetest.Pipeline
	t        *testing.T
	random   *rand.Rand
	pipeline pipeline
	jobs     *jobs
	sabotage sabotage

	generations []*generation
	deleted     map[string]bool
	// changesSchema is set for a schedule with schema changes, of which changes have happened.
	changesSchema bool
	changes       int
	// needsSweep is set once something has happened that no event stands for.
	needsSweep bool
	// recovers is set in a recovery schedule, where no row depends on a generation that is gone.
	recovers  bool
	instances []*instance
	story     []string
	// violations are the invariants that did not hold on the way.
	violations []string

	mutex sync.Mutex
	queue []delivery
}

func newWorld(t *testing.T, seed int, random *rand.Rand, p pipeline, without sabotage) *world {
	w := &world{
		t: t, random: random, pipeline: p, sabotage: without, deleted: map[string]bool{},
		jobs: &jobs{random: rand.New(rand.NewPCG(uint64(seed), 1))},
	}
	w.Pipeline = pipelinetest.New(t, p.configuration(0), pipelinetest.Options{
		Files: martFiles, Unrouted: true, BeforeCommit: w.jobs.beforeCommit,
		Transport: func(next http.RoundTripper) http.RoundTripper { return network{next, w.jobs, without} },
	})
	triggers := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if trigger, err := cehttp.NewEventFromHTTPRequest(r); err == nil {
			w.enqueue(delivery{function: target.Merge, event: *trigger})
		}
	}))
	t.Cleanup(triggers.Close)
	w.Sandbox.Route("", triggers.URL)
	return w
}

// simulate runs one schedule and returns what is wrong at its end.
func simulate(t *testing.T, seed int, without sabotage) string {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	p := drawPipeline(random)
	p.byDay = without == "" && (seed%4 == 0 || seed%2 == 0 && !p.keyHasDay)
	w := newWorld(t, seed, random, p, without)
	w.changesSchema = random.IntN(4) == 0
	losesEvents := random.IntN(2) == 0
	for range 30 + random.IntN(20) {
		w.step(losesEvents)
	}
	w.calmDown()
	return w.verdict()
}

func (w *world) tell(format string, args ...any) {
	w.story = append(w.story, fmt.Sprintf(format, args...))
}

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

func (w *world) step(losesEvents bool) {
	// Each step has a generator of its own, so that timing in one does not shift the draws of the next.
	random := rand.New(rand.NewPCG(w.random.Uint64(), 0))
	switch draw := random.IntN(100); {
	case draw < 22:
		w.upload(w.pipeline.drawUpload(random, len(w.generations)), losesEvents && random.IntN(3) == 0)
	case draw < 25 && len(w.generations) > 0:
		w.delete(w.generations[random.IntN(len(w.generations))])
	case draw < 31 && w.changesSchema && w.changes < 2:
		w.changes, w.needsSweep = w.changes+1, true
		w.tell("schema change %d", w.changes)
		w.Configure(w.pipeline.configuration(w.changes))
	case draw < 34 && w.sabotage != withoutSweep:
		w.enqueue(w.sweep())
	case draw < 40:
		w.tell("held jobs commit")
		w.jobs.release(false)
	case draw < 48 && len(w.instances) > 0:
		w.tell("a stalled instance resumes")
		w.instances[random.IntN(len(w.instances))].resume()
	default:
		w.deliverSome(random)
	}
}

// deliverSome starts a few calls at once, and returns when each has ended or stalled.
func (w *world) deliverSome(random *rand.Rand) {
	var started []*instance
	for range 1 + random.IntN(3) {
		if d, ok := w.dequeue(random.IntN(1000)); ok {
			if random.IntN(5) == 0 {
				w.enqueue(d)
			}
			started = append(started, w.call(d, newInstance(random, true)))
		}
	}
	for _, in := range started {
		<-in.quiet
	}
}

// retire ends an object's live generation. The guarantees hold for a fixed schema, so in a schedule
// that changes it a file may vanish only once it is merged.
func (w *world) retire(name string) bool {
	for _, g := range w.generations {
		if g.name == name && g.live.Load() {
			if w.changesSchema && !w.inLedger(g) {
				return false
			}
			g.live.Store(false)
		}
	}
	return true
}

func (w *world) upload(u upload, eventLost bool) {
	// Whether a mirror saw a deletion before a refused upload under that name is a matter of timing.
	if w.deleted[u.name] && w.pipeline.mode == "mirror" && !w.pipeline.hasGoodRow(u) && !strings.HasSuffix(u.name, "_SUCCESS") || !w.retire(u.name) {
		return
	}
	g := &generation{upload: u, object: w.PutQuietly(u.name, u.content())}
	g.live.Store(true)
	w.generations, w.deleted[u.name] = append(w.generations, g), false
	w.tell("upload %s %q, event lost: %v", u.name, u.content(), eventLost)
	w.needsSweep = w.needsSweep || eventLost
	if !eventLost {
		w.enqueue(delivery{target.Ingest, sandbox.NewEvent(event.FinalizedType, "storage", "", g.object.Created, g.object.Resource()), g})
	}
}

func (w *world) delete(g *generation) {
	if g.live.Load() && w.retire(g.name) {
		w.tell("delete %s", g.name)
		w.Remove(g.name)
		w.deleted[g.name], w.needsSweep = true, w.needsSweep || w.pipeline.mode == "mirror"
	}
}

func (w *world) sweep() delivery {
	message := map[string]map[string][]byte{"message": {"data": []byte(`{"sweep":true}`)}}
	return delivery{function: target.Merge, event: sandbox.NewEvent(event.PublishedType, "scheduler", "", time.Now(), message)}
}

// call starts a function under the configuration of this moment. An event that it does not acknowledge comes again.
func (w *world) call(d delivery, in *instance) *instance {
	env := w.Env()
	handler := target.Instance{Connect: func(context.Context) (*cloud.Env, error) { return env, nil }, Log: env.Log}.Handlers()[d.function]
	var ctx context.Context
	ctx, in.kill = context.WithCancel(context.WithValue(w.t.Context(), instanceKey{}, in))
	request, err := cehttp.NewHTTPRequestFromEvent(ctx, "/", d.event)
	w.Must(err)
	w.instances = append(w.instances, in)
	w.tell("%s %.60s with faults %v", d.function, d.event.Data()[max(0, strings.Index(string(d.event.Data()), `"id"`)):], in.faults)
	go func() {
		defer in.hush()
		defer close(in.done)
		answer := httptest.NewRecorder()
		handler(answer, request)
		if answer.Code != http.StatusOK || ctx.Err() != nil {
			w.enqueue(d)
		} else if d.about != nil {
			d.about.announced.Store(true)
			d.about.read.CompareAndSwap(false, d.about.live.Load())
		}
	}()
	return in
}

// calmDown ends the faults and delivers what is left. Half of the stalled instances resume only
// after that. Without a cause for a sweep there is none, so a lost trigger message would show.
func (w *world) calmDown() {
	w.jobs.release(true)
	stalled := slices.Clone(w.instances)
	for i, in := range stalled {
		if i%2 == 0 {
			in.resume()
		}
	}
	w.deliverAll()
	for _, in := range stalled {
		in.resume()
		<-in.done
	}
	if w.needsSweep && w.sabotage != withoutSweep {
		w.enqueue(w.sweep())
	}
	w.deliverAll()
}

func (w *world) deliverAll() {
	for range 300 {
		d, ok := w.dequeue(0)
		if !ok {
			return
		}
		<-w.call(d, newInstance(nil, false)).done
	}
	w.t.Fatalf("events are still not acknowledged without any fault:\n%s", strings.Join(w.story, "\n"))
}

func (w *world) inLedger(g *generation) bool {
	day := landing.Place(w.Env().Config, w.Env().Config.Sources["s"], g.name).Day
	record, err := ledger.Open(w.Env(), "s").Ledger(0).Record(w.t.Context(), g.name, day)
	w.Must(err)
	_, found := record.Version(g.object.Generation)
	return found
}

func (w *world) verdict() string {
	notes, err := ledger.Open(w.Env(), "s").Notes(w.t.Context())
	w.Must(err)
	faults := w.violations
	var read []upload
	for _, g := range w.generations {
		// Only for a generation that vanished in a race with its reader may the ledger say who won.
		if w.isRetracted(g) {
			continue
		} else if g.live.Load() || g.read.Load() || w.inLedger(g) {
			read = append(read, g.upload)
		} else if !w.recovers && g.announced.Load() && !slices.ContainsFunc(notes, func(n ledger.Note) bool { return n.Object.Generation == g.object.Generation }) {
			faults = append(faults, fmt.Sprintf("upload %d vanished unread and was not reported as missed", g.order))
		}
	}
	w.violations = faults
	if w.pipeline.history {
		w.check("the history", historyRows, w.pipeline.expectedHistory(read))
	}
	return w.compare(w.pipeline.expected(read, w.deleted))
}

const (
	lakeRows    = "SELECT id, day, CAST(value AS INT64), _source_file, _source_line FROM lake.s"
	historyRows = "SELECT id, day, CAST(value AS INT64), _source_file, _source_line, _valid_from, _valid_to FROM lake.s_history"
)

func (w *world) check(what, sql string, want []string) {
	got, err := w.TryQuery(sql)
	if err != nil && !strings.Contains(err.Error(), "Not found") {
		w.t.Fatal(err)
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		w.violations = append(w.violations, fmt.Sprintf("%s differs (-model +got):\n%s", what, diff))
	}
}

// compare returns the violations and the differences from the model, with the story.
func (w *world) compare(wantLake, wantErrors []string) string {
	w.check("the lake", lakeRows, wantLake)
	w.check("the error table", "SELECT file, line FROM lake.s_error_records WHERE resolved_at IS NULL", wantErrors)
	w.check("the list of repeated error ids", "SELECT id FROM lake.s_error_records GROUP BY id HAVING COUNT(*) > 1", nil)
	w.checkDays()
	return w.report()
}

func (w *world) report() string {
	if slices.ContainsFunc(w.instances, func(in *instance) bool { return in.calls.Load() > maxCalls }) {
		w.violate("a call went round in circles")
	}
	if len(w.violations) == 0 {
		return ""
	}
	return fmt.Sprintf("%s\npipeline: %+v\n%s", strings.Join(w.violations, "\n"), w.pipeline, strings.Join(w.story, "\n"))
}
