package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-data/freshet/functions/merge"
)

// producer is a world in which folders are written file by file, given up, completed and written again.
// In one schedule of three, the source is rebuilt meanwhile.
type producer struct {
	*world
	folders []*folder
	// snapshots holds the rows of each state in which a folder has been complete, with its day.
	snapshots map[string]int
	// shownDay is the newest day that the lake has been seen to hold.
	shownDay int
}

type folder struct {
	day   int
	files []*generation
	// completer is nil until the folder is complete.
	completer   *generation
	wasComplete bool
}

func (f *folder) name(file string) string { return fmt.Sprintf("raw/2026/10/%d/%s", f.day, file) }

func (f *folder) uploads() []upload {
	var uploads []upload
	for _, g := range f.files {
		uploads = append(uploads, g.upload)
	}
	return uploads
}

// fit is the model of a snapshot that may be applied: no file is refused, and not every row is bad.
func (f *folder) fit() bool {
	good, bad := false, false
	for _, u := range f.uploads() {
		if u.refused() {
			return false
		}
		for _, r := range u.rows {
			good, bad = good || !r.bad && !r.keyless, bad || r.bad || r.keyless
		}
	}
	return good || !bad
}

func simulateDeliveries(t *testing.T, seed int) string {
	random := rand.New(rand.NewPCG(uint64(seed), 4))
	p := drawPipeline(random)
	p.flat, p.regions, p.delivers = false, false, true
	if seed%2 == 0 {
		p.mode = "latest"
	}
	o := &producer{world: newWorld(t, seed, random, p, ""), snapshots: map[string]int{}}
	for _, day := range []int{1, 9, 10} {
		o.folders = append(o.folders, &folder{day: day})
	}
	losesEvents, rebuilds := random.IntN(3) == 0, seed%3 == 0
	for range 40 + random.IntN(20) {
		step := rand.New(rand.NewPCG(random.Uint64(), 0))
		switch draw := step.IntN(100); {
		case draw < 40:
			o.produce(step, o.folders[step.IntN(len(o.folders))], losesEvents && step.IntN(3) == 0)
		case draw < 44:
			o.enqueue(o.sweep())
		case draw < 50:
			o.jobs.release(false)
		case draw < 58 && len(o.instances) > 0:
			o.instances[step.IntN(len(o.instances))].resume()
		case draw < 64 && rebuilds:
			o.needsSweep = true // A sweep goes on with a rebuild whose command died.
			o.command("rebuild", faultyCommand(step), func(m *merge.Merger, ctx context.Context) error { return m.Rebuild(ctx, false) })
		default:
			o.deliverSome(step)
		}
		o.checkNothingIsHalf()
	}
	for _, f := range o.folders {
		if f.wasComplete && f.completer == nil { // Otherwise timing would decide whether the earlier state was merged.
			o.complete(f, false)
		}
	}
	o.calmDown()
	if rebuilds {
		o.Must(o.merger().Replay(t.Context(), false)) // It resolves the records of files that the new ledger never saw.
	}
	o.checkNothingIsHalf()
	if verdict := o.compare(o.expected()); verdict != "" || p.mode != "latest" {
		return verdict
	}
	return o.retractSome(random)
}

// retractSome takes back files of complete folders. A folder that loses all is as if it had never been.
func (o *producer) retractSome(random *rand.Rand) string {
	for _, f := range o.folders {
		for _, g := range f.files {
			if f.completer != nil && random.IntN(2) == 0 {
				o.retract(random, g)
			}
		}
	}
	o.needsSweep = true
	o.calmDown()
	for _, f := range o.folders {
		had := len(f.files)
		f.files = slices.DeleteFunc(f.files, o.isRetracted)
		if len(f.files) == 0 && had > 0 {
			f.completer = nil
		}
	}
	lake, _ := o.expected()
	o.check("the lake", lakeRows, lake)
	return o.report()
}

// produce takes the folder's next step.
func (o *producer) produce(random *rand.Rand, f *folder, eventLost bool) {
	replaces := o.pipeline.mode == "latest" || o.pipeline.mode == "mirror"
	switch draw := random.IntN(10); {
	case f.completer == nil && draw < 3:
		o.complete(f, eventLost)
	case f.completer == nil && draw < 5 && len(f.files) > 0:
		o.delete(f.files[0])
		f.files = f.files[1:]
	case f.completer == nil, draw < 3:
		o.write(random, f, eventLost)
	case replaces && draw < 7:
		o.delete(f.completer)
		f.completer = nil
	}
}

func (o *producer) write(random *rand.Rand, f *folder, eventLost bool) {
	u := o.pipeline.drawUpload(random, len(o.generations))
	u.folder, u.name = f.day, f.name(fmt.Sprint("part-", u.order))
	if f.completer == nil && len(f.files) > 0 && !f.wasComplete && random.IntN(3) == 0 {
		u.name, f.files = f.files[0].name, f.files[1:]
	}
	// A snapshot that was fit stays so, and the job of one never fails, which would refuse all its files.
	if o.pipeline.mode == "latest" {
		u.unreadable = u.unreadable && !f.wasComplete
		u.rows = slices.DeleteFunc(u.rows, func(r row) bool { return r.value == poisonValue || r.keyless && r.value == filteredValue })
		if f.wasComplete {
			u.rows = append(u.rows, row{id: 9, value: 1000*(u.order+1) + 9})
		}
	}
	o.upload(u, eventLost)
	f.files = append(f.files, o.generations[u.order])
	o.noteSnapshot(f)
}

func (o *producer) complete(f *folder, eventLost bool) {
	if o.pipeline.mode == "latest" && f.wasComplete && !f.fit() {
		for _, g := range f.files {
			o.delete(g)
		}
		f.files = nil
	}
	o.upload(upload{name: f.name("_SUCCESS"), order: len(o.generations)}, eventLost)
	f.completer, f.wasComplete = o.generations[len(o.generations)-1], true
	o.noteSnapshot(f)
}

func rowsKey(rows []string) string { return strings.Join(slices.Sorted(slices.Values(rows)), "\n") }

func (o *producer) noteSnapshot(f *folder) {
	if f.completer != nil && f.fit() {
		rows, _ := o.pipeline.expected(f.uploads(), nil)
		o.snapshots[rowsKey(rows)] = f.day
	}
}

// checkNothingIsHalf is the invariant that readers see no row of a folder that was never complete and,
// in latest mode, exactly one snapshot, which is never older than one that they have seen.
func (o *producer) checkNothingIsHalf() {
	rows, err := o.TryQuery(lakeRows)
	if err != nil || len(rows) == 0 {
		return
	}
	for _, f := range o.folders {
		if !f.wasComplete && strings.Contains(rowsKey(rows), f.name("")) {
			o.violate("the lake has rows of day %d, which was never complete", f.day)
		}
	}
	if day, known := o.snapshots[rowsKey(rows)]; o.pipeline.mode == "latest" && (!known || day < o.shownDay) {
		o.violate("after day %d, the lake held no whole snapshot of that or a later one:\n%s", o.shownDay, rowsKey(rows))
	} else {
		o.shownDay = day
	}
}

func (o *producer) expected() (lake, openErrors []string) {
	var uploads []upload
	for _, f := range slices.Backward(o.folders) {
		if f.completer == nil {
			continue
		}
		uploads = append(uploads, f.uploads()...)
		if o.pipeline.mode == "latest" && f.fit() {
			lake, _ = o.pipeline.expected(f.uploads(), nil)
			break
		}
	}
	merged, openErrors := o.pipeline.expected(uploads, nil)
	if o.pipeline.mode != "latest" {
		lake = merged
	}
	return lake, openErrors
}
