package simulation

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
)

// retraction is the last command about a generation.
type retraction struct {
	undo      bool
	command   *instance
	succeeded atomic.Bool
}

// simulateChangeFeed has deletes and history, and an operator who also retracts and reloads.
// One schedule in five has no key, and so only the last two.
func simulateChangeFeed(t *testing.T, seed int) string {
	random := rand.New(rand.NewPCG(uint64(seed), 5))
	p := drawPipeline(random)
	p.mode, p.keyed, p.computesDay = []string{"append", "mirror"}[seed/5%2], false, random.IntN(10) == 0
	if seed%5 != 0 {
		p.mode, p.keyed, p.deletes, p.history, p.tracksDay = "merge", true, random.IntN(5) > 0, random.IntN(3) > 0, random.IntN(3) == 0
	}
	p.byDay = seed%6 == 0 || seed%2 == 0 && !p.keyHasDay
	o := &operator{world: newWorld(t, seed, random, p, "")}
	o.recovers = true
	first := o.drawFile(random)
	first.unreadable, first.rows = false, []row{{id: 0, version: 0, value: 100}, {id: 1, version: 0, value: 101}, {bad: true}}
	o.upload(first, false)
	o.repair()

	for range 20 + random.IntN(10) {
		o.changeFeedStep(rand.New(rand.NewPCG(random.Uint64(), 0)))
	}
	o.calmDown()
	o.repair()
	o.jobs.release(true)
	o.Must(o.merger().Replay(t.Context(), false))
	if left := o.tables("s_rebuild_"); len(left) > 0 {
		o.violate("rebuilds left tables behind: %v", left)
	}
	return o.verdict()
}

func (o *operator) changeFeedStep(random *rand.Rand) {
	some := o.generations[random.IntN(len(o.generations))]
	switch draw := random.IntN(100); {
	case draw < 24:
		o.upload(o.drawFile(random), random.IntN(5) == 0)
	case draw < 27:
		o.overwrite(some)
	case draw < 41:
		// An earlier generation is gone, so the rows of one that overwrote it could not be taken back exactly.
		if !slices.ContainsFunc(o.generations, func(g *generation) bool { return g != some && g.name == some.name }) {
			o.retract(random, some)
		}
	case draw < 44:
		o.command("reload", faultyCommand(random), func(m *merge.Merger, ctx context.Context) error {
			return m.Reload(ctx, civil.Date{Year: 2026, Month: 10, Day: 9}, civil.Date{Year: 2100, Month: 1, Day: 1}, false)
		})
	case draw < 47 && o.pipeline.keyed:
		o.pipeline.history, o.pipeline.tracksDay = random.IntN(3) > 0, random.IntN(2) == 0
		o.tell("deploy %+v", o.pipeline)
		o.Configure(o.pipeline.configuration(0))
	case draw < 49:
		o.reconfigure(random)
		o.rebuild(random)
	case draw < 51:
		o.rebuild(random)
	case draw < 53:
		o.command("cancel", faultyCommand(random), (*merge.Merger).CancelRebuild)
	case draw < 54:
		o.dropLake()
	case draw < 56:
		o.restore()
		o.command("adopt", faultyCommand(random), func(m *merge.Merger, ctx context.Context) error { return m.Adopt(ctx, civil.Date{}) })
	case draw < 61:
		o.tell("a sweep is due")
		<-o.call(o.sweep(), newInstance(random, true)).quiet
	case draw < 68:
		o.tell("held jobs commit")
		o.jobs.release(false)
	case draw < 75:
		o.tell("a stalled instance resumes")
		o.instances[random.IntN(len(o.instances))].resume()
	default:
		o.deliverSome(random)
	}
}

// retract takes a generation back, or undoes the command that did, unless that still runs.
func (w *world) retract(random *rand.Rand, g *generation) {
	if g.retraction != nil {
		select {
		case <-g.retraction.command.done:
		default:
			return
		}
	}
	r := &retraction{undo: w.isRetracted(g), command: faultyCommand(random)}
	g.retraction = r
	request := merge.Retraction{Files: []landing.Object{{Name: g.name}}, Undo: r.undo, AllowLoss: true}
	w.command(map[bool]string{false: "retract ", true: "undo "}[r.undo]+g.name, r.command, func(m *merge.Merger, ctx context.Context) error {
		err := m.Retract(ctx, request)
		r.succeeded.Store(err == nil)
		return err
	})
}

// isRetracted asks the stored orders only after a command that failed, which may have given its order or not.
func (w *world) isRetracted(g *generation) bool {
	if g.retraction == nil {
		return false
	} else if g.retraction.succeeded.Load() {
		return !g.retraction.undo
	}
	orders, err := ledger.Open(w.Env(), "s").Retractions(w.t.Context())
	w.Must(err)
	return orders.InForce(landing.Object{Name: g.name, Generation: g.object.Generation})
}
