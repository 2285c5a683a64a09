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

// This file erases people under the same faults. After every command, the tables must be what the landed files and the
// orders give, and no table, no job, no log and nothing in the work bucket may hold an erased address.
// A day passes in each round, and the mirror has `keep`.

var erasureSchedules = flag.Int("erasures", 5, "how many schedules with erasures to run")

// visit is a line of a file. Its n is unique, and ranks it.
type visit struct {
	id, person, n int
	// A visit that isBad has a value of the wrong type, and one that isCut is no whole record.
	isBad, isCut bool
}

func address(person int) string { return fmt.Sprintf("planted%d@example.com", person) }

func (v visit) String() string {
	text := fmt.Sprintf(`{"id":%d,"email":%q,"n":%d,"size":1}`, v.id, address(v.person), v.n)
	if v.isCut {
		return text[:len(text)-3]
	} else if v.isBad {
		return strings.Replace(text, `"size":1`, `"size":"large"`, 1)
	}
	return text
}

type visitFile struct {
	*upload
	visits    []visit
	retracted bool
}

// erasureWorld is one such schedule, with its model.
type erasureWorld struct {
	*world
	mode         modeName
	history      bool
	files        []*visitFile
	visits, day  int
	people, keys map[int]bool
}

func (w *erasureWorld) configuration() string {
	settings := "mode: " + string(w.mode) + ", allow: [repeated_file]"
	switch w.mode {
	case mergeMode:
		settings = fmt.Sprint("key: [id], order_by: [n], history: ", w.history)
	case mirrorMode:
		settings = "mode: mirror, keep: 9d"
	case latestMode:
		settings = "mode: latest, allow: [no_marker, shrink, rejected_rows]"
	default:
	}
	return "sources: {s: {prefix: raw/, partition_by: dt, " + settings + `,
  columns: [{name: id, type: INT64}, {name: email, type: STRING}, {name: n, type: INT64}, {name: size, type: INT64}]}}
marts:
  whole: {sql: people.sql}
  kept: {kind: incremental, key: [n], sql: whole.sql}
backups:
  lake_copy: {from: lake, to: {dataset: lake_kept}, overwrite: true}
  mart_copy: {from: mart, to: {dataset: mart_kept}, overwrite: true}
`
}

func (w *erasureWorld) land(random *rand.Rand) {
	f := &visitFile{}
	for i := range 2 + random.IntN(3) {
		w.visits++
		f.visits = append(f.visits, visit{id: random.IntN(12), person: random.IntN(6), n: w.visits, isBad: i > 0 && oneIn(random, 6), isCut: i > 0 && oneIn(random, 8)})
	}
	if w.day = 1 + random.IntN(11); w.mode == latestMode {
		w.day = min(11, 1+len(w.files)/2)
	}
	w.Advance(time.Second)
	content := strings.Join(texts(f.visits, visit.String), "\n")
	object := w.PutQuietly(fmt.Sprintf("raw/dt=2026-10-%02d/%d", w.day, len(w.files)), content)
	f.upload, w.files = &upload{name: object.Name, generation: object.Generation, folder: w.day}, append(w.files, f)
	w.tell("upload %s\n      %s", object.Name, strings.ReplaceAll(content, "\n", "\n      "))
	w.announce(finalized(object, "Ingest of "+object.Name, nil), oneIn(random, 5))
}

// standing returns the visits of the files that count. It first erases each key that has a version of an erased person.
func (w *erasureWorld) standing() (visits []visit) {
	files, newest := without(w.files, func(f *visitFile) bool { return f.retracted }), 0
	for _, f := range files {
		newest = max(newest, f.folder)
		for _, v := range f.visits {
			w.keys[v.id] = w.keys[v.id] || w.mode == mergeMode && w.people[v.person] && !v.isCut
		}
	}
	for _, f := range files {
		hasExpired := w.mode == mirrorMode && f.folder < w.Sandbox.Clock.Now().Day()-9
		if !hasExpired && (w.mode != latestMode || f.folder == newest) {
			visits = append(visits, without(f.visits, func(v visit) bool { return v.isBad || v.isCut || w.people[v.person] || w.keys[v.id] })...)
		}
	}
	return visits
}

func (w *erasureWorld) check(when string) {
	w.needsSweep = true
	w.settle()
	w.story = append(w.story, "the check "+when)
	all, number := w.standing(), func(v visit) string { return fmt.Sprint(v.n) }
	lake := all
	if w.mode == mergeMode {
		lake = without(all, func(v visit) bool {
			return slices.ContainsFunc(all, func(later visit) bool { return later.id == v.id && later.n > v.n })
		})
	}
	w.expectRows("SELECT n FROM lake.s", texts(lake, number))
	if w.history {
		w.expectRows("SELECT n FROM lake.s_history", texts(all, number))
	}
	for person := range w.people {
		if places := w.Holding(address(person), "lake_kept", "mart_kept"); len(places) > 0 {
			w.fail("%s, the address of erased person %d is in %v", when, person, places)
		}
	}
}

// runToItsEnd runs a command under faults, with files landing meanwhile if they may, and again if it has failed.
func (w *erasureWorld) runToItsEnd(random *rand.Rand, line string, act action, meanwhile func(*rand.Rand)) {
	w.jobs.release(false)
	in := w.start(line, act, faultyCommand(random))
	meanwhile(fork(random))
	w.enqueue(w.sweep())
	for range 3 {
		w.stir(fork(random))
	}
	w.needsSweep = true
	if w.settle(); in.err != nil {
		_ = w.runCalmly(line, act) // It may have done its work all the same, and then says so.
	}
}

func nothing(*rand.Rand) {}

// erase runs the command again only if it died before its order was stored. From then on the sweeps must finish it.
func (w *erasureWorld) erase(random *rand.Rand) {
	person := random.IntN(6)
	before, err := w.product().erasures(w.t.Context())
	w.Must(err)
	w.jobs.release(false)
	line, act := fmt.Sprint("erase person ", person), erasing("email", address(person))
	w.start(line, act, faultyCommand(random))
	for range 3 {
		w.stir(fork(random))
	}
	w.needsSweep = true
	w.settle()
	if after, err := w.product().erasures(w.t.Context()); err != nil || after == before {
		w.Must(w.runCalmly(line, act))
	}
	w.people[person] = true
}

func (w *erasureWorld) command(random *rand.Rand) (line string) {
	switch f := pick(random, w.files...); random.IntN(7) {
	case 0:
		w.runToItsEnd(random, "rebuild", rebuilding(false), w.land)
		return "rebuild"
	case 1:
		w.runToItsEnd(random, "reload", reloading(1, 31, false), w.land)
		return "reload"
	case 2:
		w.runToItsEnd(random, "replay", replaying(false), w.land)
		return "replay"
	case 3:
		if _, err := w.TryQuery("SELECT 1 FROM lake_kept.s"); err != nil {
			return "nothing"
		}
		for _, table := range append([]string{"s", "s_error_records"}, map[bool][]string{true: {"s_changes", "s_history"}}[w.history]...) {
			w.byHand(strings.ReplaceAll("DROP TABLE lake.@; CREATE TABLE lake.@ COPY lake_kept.@", "@", table))
		}
		w.runToItsEnd(random, "adopt", product.adopt, nothing)
		return "a restore"
	default:
		if w.mode == latestMode {
			return "nothing"
		}
		f.retracted = !f.retracted
		line = map[bool]string{true: "retract ", false: "undo "}[f.retracted] + f.name
		w.runToItsEnd(random, line, retracting(f.upload, !f.retracted, false), nothing)
		return line
	}
}

func (w *erasureWorld) round(random *rand.Rand, isFirst bool) {
	w.Advance(24 * time.Hour)
	w.jobs.release(false)
	for range 2 + random.IntN(2) {
		w.land(random)
		w.stir(fork(random))
	}
	if isFirst {
		w.check("after the first files")
		w.expectCopies()
	}
	if isFirst || oneIn(random, 2) { // Some of those files may still be on their way.
		w.erase(fork(random))
	}
	w.check("after the traffic and any erasure")
	w.check("after " + w.command(fork(random)))
}

// expectCopies fails if a backup is stopped.
func (w *erasureWorld) expectCopies() {
	for _, each := range w.product().backups() {
		w.Must(w.runCalmly("backup", each))
	}
	if w.mode == mirrorMode { // A copy waits if most rows have expired since the last.
		return
	}
	w.expectRows("SELECT n FROM lake_kept.s", w.Query("SELECT n FROM lake.s"))
	w.expectRows("SELECT n FROM mart_kept.kept", w.Query("SELECT n FROM mart.kept"))
}

func TestSimulationOfErasures(t *testing.T) {
	count, counts := *erasureSchedules, newTally()
	if testing.Short() {
		count = 1
	}
	t.Cleanup(func() { t.Logf("%d schedules\n%s", count, counts) })
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			w := &erasureWorld{mode: []modeName{mergeMode, mergeMode, appendMode, mirrorMode, latestMode}[seed%5], history: seed%5 == 1, people: map[int]bool{}, keys: map[int]bool{}}
			w.world = newWorld(t, seed, w.configuration(), "", counts)
			report := w.run(seed, w.configuration(), func() {
				for round := range *rounds {
					w.round(fork(random), round == 0)
				}
				if found, err := w.product().verify(t.Context()); err != nil || !found.agrees {
					w.fail("verify finds %s, error %v", found.details, err)
				}
				w.checkCounts()
				w.expectCopies()
				if places := w.Holding(strings.Join(texts(slices.Collect(maps.Keys(w.people)), address), "|")); len(places) > 0 && w.mode != mirrorMode {
					w.fail("after the next copies, an erased address is in %v", places)
				}
			})
			if report != "" {
				t.Error(report)
			}
		})
	}
}
