package simulation

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

var (
	schedules = flag.Int("schedules", 12, "how many schedules to run")
	firstSeed = flag.Int("seed", 1, "seed of the first schedule")
	rounds    = flag.Int("rounds", 4, "how often in a schedule something happens to the source, and an operator runs a command")
	onlyMode  = flag.String("mode", "", "skip the schedules of other modes")
)

// move is one part of a schedule. It begins and ends with the pipeline settled and checked.
type move struct {
	name   string
	weight int
	// run reports false, and does nothing, if the move is not possible now.
	run func(*world, *rand.Rand) bool
}

func always(run func(*world, *rand.Rand)) func(*world, *rand.Rand) bool {
	return func(w *world, random *rand.Rand) bool {
		run(w, random)
		return true
	}
}

var (
	traffic    = move{"traffic", 10, always((*world).traffic)}
	happenings = []move{
		traffic,
		{"a race of commands", 8, (*world).race},
		{"a change of settings", 20, always((*world).changeSettings)},
		{"an edit by hand", 14, (*world).editByHand},
		{"a file is deleted", 5, (*world).deleteFile},
		{"many overwrites", 1, (*world).churn},
		{"a restore", 4, (*world).restore},
		{"a day passes", 12, (*world).day},
	}
	commands = []move{
		{"reload", 10, (*world).reload},
		{"replay", 10, (*world).replay},
		{"dismiss", 2, (*world).dismiss},
		{"retract", 12, (*world).retract},
		{"undo", 6, (*world).undo},
		{"rebuild", 5, always((*world).rebuild)},
		{"accept", 6, (*world).accept},
	}
)

// playOneOf draws moves by their weights, until one is possible.
func (w *world) playOneOf(moves []move, random *rand.Rand) {
	var tickets []move
	for _, each := range moves {
		tickets = append(tickets, slices.Repeat([]move{each}, each.weight)...)
	}
	for played := false; !played; {
		played = w.play(pick(random, tickets...), fork(random))
	}
}

// play reports whether the move was possible.
func (w *world) play(m move, random *rand.Rand) bool {
	w.story = append(w.story, m.name+":")
	if !m.run(w, random) {
		w.story = w.story[:len(w.story)-1]
		return false
	}
	w.checkGlimpses()
	return true
}

// simulate runs one schedule, and returns the report of what went wrong. Under sabotage it has only traffic.
func simulate(t *testing.T, seed int, without sabotage, counts *tally) string {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	s := drawSettings(random)
	if without != "" {
		s = settings{mode: mergeMode, keyed: true, shape: shape{orderBy: byVersion, unpartitioned: true}}
	} else if *onlyMode != "" && string(s.mode) != *onlyMode {
		t.Skip("its mode is", s.mode)
	}
	w := newWorld(t, seed, configuration(s), without, counts)
	if w.models = []model{{settings: s}}; without == "" && oneIn(random, 4) {
		w.jobs.untilFluke = random.IntN(12)
	}
	return w.run(seed, configuration(s), func() { w.playAll(random) })
}

// run returns the report of what went wrong in a schedule.
func (w *world) run(seed int, configuration string, schedule func()) (report string) {
	defer func() {
		w.jobs.release(true)
		w.awaitInstances()
		switch cause := recover().(type) {
		case nil:
			if w.t.Failed() {
				w.t.Logf("The configuration at first:\n%s\nThe steps:\n%s", configuration, strings.Join(w.story, "\n"))
			}
		case violation:
			report = fmt.Sprintf("seed %d: %s\n\nThe configuration at first:\n%s\nThe steps:\n%s\n\nRun it again with -seed %[1]d -schedules 1 -feeds 1 -erasures 1",
				seed, cause, configuration, strings.Join(w.story, "\n"))
		default:
			report = fmt.Sprintf("seed %d: panic: %v\n%s\n%s", seed, cause, debug.Stack(), strings.Join(w.story, "\n"))
		}
	}()
	schedule()
	return ""
}

func (w *world) playAll(random *rand.Rand) {
	w.play(move{name: "the first file", run: always((*world).open)}, fork(random))
	if w.sabotage == withoutLog {
		w.play(move{name: "two merges overlap", run: always((*world).overlap)}, fork(random))
	}
	w.play(traffic, fork(random))
	for range *rounds {
		if w.sabotage != "" {
			w.play(traffic, fork(random))
			continue
		}
		for _, moves := range pick(random, [][]move{happenings, commands}, [][]move{happenings, happenings, commands}) {
			w.playOneOf(moves, fork(random))
		}
	}
	if w.sabotage == "" {
		w.play(move{name: "a doubtful delivery", run: always((*world).doubt)}, fork(random))
	}
	w.story = append(w.story, "the end:")
	w.needsSweep = true
	w.check("after a last sweep")
	w.checkNoStagingIsLeft()
	w.checkNothingIsHeld()
	w.checkCounts()
	w.checkConsumers()
	w.checkVerify()
}

func TestSimulation(t *testing.T) {
	count, counts := *schedules, newTally()
	if testing.Short() {
		count = min(count, 4)
	}
	t.Cleanup(func() {
		t.Logf("%d schedules\n%s", count, counts)
		if never := counts.neverSucceeded(); len(never) > 0 {
			t.Errorf("these commands ran often and never succeeded: %v", never)
		}
	})
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			if report := simulate(t, seed, "", counts); report != "" {
				t.Error(report)
			}
		})
	}
}

// overlap has a second merge read the table before the first has committed a new key. Traffic does that only by chance.
// With the batch log there is no second job, so it would wait for ever.
func (w *world) overlap(*rand.Rand) {
	w.settle()
	u := &upload{folder: 10, rows: []row{{id: 900}}}
	u.name = w.model().nameIn(u, "overlap")
	w.ingest(u)
	trigger, _ := w.dequeue(0)
	arrivals := w.jobs.holdAll()
	for range 2 {
		w.call(trigger, calmInstance())
		<-arrivals
	}
	w.check("after both have committed")
}

func TestTheHarnessHasTeeth(t *testing.T) {
	for without, likelySeed := range map[sabotage]int{withoutLog: 1, withoutGuard: 1, withoutSweep: 6} {
		t.Run("without the "+string(without), func(t *testing.T) {
			t.Parallel()
			for seed := likelySeed; seed <= 30; seed++ {
				if report := simulate(t, seed, without, newTally()); strings.Contains(report, "the lake differs") {
					t.Logf("seed %d ends with a wrong lake", seed)
					return
				}
			}
			t.Error("no schedule ended with a wrong lake")
		})
	}
}

// tally counts how commands ended, so that a simulation in which all are refused shows.
type tally struct {
	mutex  sync.Mutex
	counts map[string]endings
}

type endings struct{ ran, succeeded, refused int }

func newTally() *tally { return &tally{counts: map[string]endings{}} }

func (t *tally) add(line string, err error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	name, _, _ := strings.Cut(line, " ")
	count := t.counts[name]
	count.ran++
	if err == nil {
		count.succeeded++
	} else if namesLossFlag(err) || namesRebuild(err) {
		count.refused++
	}
	t.counts[name] = count
}

func (t *tally) neverSucceeded() []string {
	return only(slices.Sorted(maps.Keys(t.counts)), func(name string) bool { return t.counts[name].ran >= 50 && t.counts[name].succeeded == 0 })
}

func (t *tally) String() string {
	text := fmt.Sprintf("%-8s %6s %10s %8s %7s\n", "command", "ran", "succeeded", "refused", "failed")
	for _, name := range slices.Sorted(maps.Keys(t.counts)) {
		count := t.counts[name]
		text += fmt.Sprintf("%-8s %6d %10d %8d %7d\n", name, count.ran, count.succeeded, count.refused, count.ran-count.succeeded-count.refused)
	}
	return text
}
