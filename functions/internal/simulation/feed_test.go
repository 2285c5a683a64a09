package simulation

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// This file runs those feeds under the same faults. No file leaves the bucket and nobody edits a table,
// so whatever has happened, the tables must be what the landed files give.

var feedSchedules = flag.Int("feeds", 4, "how many schedules of change feeds and snapshots to run")

// feedWorld is one such schedule.
type feedWorld struct {
	*world
	feed                 feed
	history, partitioned bool
	// files are those in the bucket, in order of upload.
	files     []feedFile
	uploads   map[string]*upload
	retracted map[string]bool
}

func (w *feedWorld) configuration() string {
	text := fmt.Sprintf("sources: {s: {prefix: raw/, history: %t, %s", w.history, w.feed.settings())
	if w.partitioned {
		text += ", partition_by: day"
	}
	columns := "{name: id, type: INT64}, {name: a, type: INT64}, {name: day, type: DATE}"
	if _, isPartial := w.feed.(*partialFeed); isPartial {
		columns += ", {name: n, type: INT64}, {name: op, type: STRING}"
	}
	return text + ", columns: [" + columns + "]}}"
}

func (w *feedWorld) mayKeepHistory() bool { return w.feed != snapshotFeed{branches: 3} }

func (w *feedWorld) land(random *rand.Rand) {
	f := w.feed.next(random)
	w.Advance(time.Second)
	object := w.PutQuietly("raw/"+f.name, f.content)
	w.files = append(without(w.files, func(other feedFile) bool { return other.name == f.name }), f)
	w.uploads[f.name], w.retracted[f.name] = &upload{name: object.Name, generation: object.Generation}, false
	w.tell("upload %s", strings.ReplaceAll(strings.TrimSpace(f.name+"\n"+f.content), "\n", "\n      "))
	w.announce(finalized(object, "Ingest of "+f.name, nil), oneIn(random, 5))
}

// drawCommand returns one, and has the model take its order.
func (w *feedWorld) drawCommand(random *rand.Rand) (line string, act action) {
	switch name := pick(random, w.files...).name; random.IntN(9) {
	case 0:
		return "rebuild", rebuilding(true) // The flag is for a generation that was overwritten meanwhile.
	case 1:
		return "reload", reloading(1, 31, true)
	case 2:
		return "adopt", product.adopt
	case 3:
		if w.mayKeepHistory() && !w.history {
			w.history = true
			w.Configure(w.configuration())
		}
		return "sync", product.sync
	default:
		undo := w.retracted[name]
		w.retracted[name] = !undo
		return map[bool]string{false: "retract ", true: "undo "}[undo] + name, retracting(w.uploads[name], undo, true)
	}
}

func (w *feedWorld) round(random *rand.Rand) {
	w.jobs.release(false)
	for range 2 + random.IntN(4) {
		w.land(random)
		w.stir(fork(random))
		w.stir(fork(random))
	}
	w.check("after the traffic")

	line, act := w.drawCommand(random)
	w.jobs.release(false)
	in := w.start(line, act, faultyCommand(random))
	w.enqueue(w.sweep())
	for range 3 {
		w.stir(fork(random))
	}
	if w.settle(); in.err != nil { // It may have done its work all the same, and then says so.
		_ = w.runCalmly(line, act)
	}
	w.needsSweep = true
	w.check("after `" + line + "`")
}

func (w *feedWorld) check(when string) {
	w.settle()
	w.story = append(w.story, "the check "+when)
	d := w.feed.play(without(w.files, func(f feedFile) bool { return w.retracted[f.name] }))
	const row = "SELECT id, a, EXTRACT(DAY FROM day)"
	w.expectRows(row+" FROM lake.s", texts(slices.Collect(maps.Values(d.rows)), (*rowVersion).row))
	if !w.history {
		return
	}
	times := "EXTRACT(DAY FROM _valid_from), EXTRACT(DAY FROM _valid_to)"
	switch w.feed.(type) {
	case *partialFeed:
		times = "_valid_from, _valid_to"
	case *loggedFeed:
		times = "UNIX_SECONDS(_valid_from), UNIX_SECONDS(_valid_to)"
	}
	w.expectRows(row+", "+times+" FROM lake.s_history", texts(d.history, (*rowVersion).interval))
}

func TestSimulationOfFeeds(t *testing.T) {
	count, counts := *feedSchedules, newTally()
	if testing.Short() {
		count = 1
	}
	t.Cleanup(func() { t.Logf("%d schedules\n%s", count, counts) })
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			feeds := []feed{&partialFeed{}, newLoggedFeed(random), snapshotFeed{branches: 1}, snapshotFeed{branches: 3}}
			w := &feedWorld{feed: feeds[seed%len(feeds)], partitioned: oneIn(random, 2), uploads: map[string]*upload{}, retracted: map[string]bool{}}
			w.history = w.mayKeepHistory() && !oneIn(random, 4)
			w.world = newWorld(t, seed, w.configuration(), "", counts)
			report := w.run(seed, w.configuration(), func() {
				for range *rounds {
					w.round(fork(random))
				}
				if found, err := w.product().verify(t.Context()); err != nil || !found.agrees {
					w.fail("verify finds %s, error %v", found.details, err)
				}
				w.checkCounts()
			})
			if report != "" {
				t.Error(report)
			}
		})
	}
}
