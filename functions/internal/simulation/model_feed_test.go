package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// This file has the feeds in which a row depends on several files. Each has a producer, and a model that plays the landed files in order.

// feed is one of those.
type feed interface {
	// settings are the source's, besides its prefix and its columns.
	settings() string
	// next draws a file.
	next(random *rand.Rand) feedFile
	// play applies the files, which are in order of upload.
	play(files []feedFile) *database
}

// feedFile has changes, or the rows of a snapshot.
type feedFile struct {
	name, content string
	changes       []feedChange
	// branch and time place a snapshot. A later time on the same day has a greater last digit.
	branch, time int
}

// feedChange has the values that it states, of which null is one.
type feedChange struct {
	// op is c, u, d or t, as in Debezium.
	op           string
	id, position int
	values       map[string]int
}

var feedColumns = []string{"a", "day"}

func drawValues(random *rand.Rand, leavesOut bool) map[string]int {
	values := map[string]int{}
	for _, column := range feedColumns {
		if !leavesOut || oneIn(random, 2) {
			values[column] = pick(random, null, 1, 2, 3)
		}
	}
	return values
}

// fields writes a row. Missing is the text for a value that is left out, or is empty to leave out the field.
func (c feedChange) fields(missing string) string {
	text := fmt.Sprint(`"id":`, c.id)
	for _, column := range feedColumns {
		switch value, isStated := c.values[column]; {
		case isStated && value != null && column == "day":
			text += fmt.Sprintf(`,"day":"2026-01-0%d"`, value)
		case isStated:
			text += fmt.Sprintf(`,%q:%s`, column, number(value, "null"))
		case missing != "":
			text += fmt.Sprintf(`,%q:%q`, column, missing)
		}
	}
	return text
}

// database is a table, with every version that its rows have had.
type database struct {
	rows    map[int]*rowVersion
	history []*rowVersion
}

type rowVersion struct {
	id, from, to int
	values       map[string]int
}

func (v *rowVersion) row() string {
	text := fmt.Sprint(v.id)
	for _, column := range feedColumns {
		value, isKnown := v.values[column]
		if !isKnown {
			value = null
		}
		text += " " + number(value, nullText)
	}
	return text
}

func (v *rowVersion) interval() string {
	return fmt.Sprint(v.row(), " ", v.from, " ", number(v.to, nullText))
}

func newDatabase() *database { return &database{rows: map[int]*rowVersion{}} }

// remove returns the values that the row had, if there was one.
func (d *database) remove(id, at int) map[string]int {
	last := d.rows[id]
	if delete(d.rows, id); last == nil {
		return nil
	} else if last.to = at; last.from == at { // Of the changes at one position, the history has the last.
		d.history = without(d.history, func(v *rowVersion) bool { return v == last })
	}
	return last.values
}

// write gives a row the values of a change, on top of the earlier ones.
func (d *database) write(c feedChange, earlier map[string]int) {
	next := &rowVersion{c.id, c.position, null, map[string]int{}}
	maps.Copy(next.values, earlier)
	maps.Copy(next.values, c.values)
	d.rows[c.id], d.history = next, append(d.history, next)
}

func (d *database) removeAll(at int) {
	for id := range d.rows {
		d.remove(id, at)
	}
}

func changesIn(files []feedFile) (changes []feedChange) {
	for _, f := range files {
		changes = append(changes, f.changes...)
	}
	return changes
}

// partialFeed has partial updates that often tie.
type partialFeed struct{ files int }

func (*partialFeed) settings() string {
	return "layout: flat, key: [id], order_by: [n], partial_updates: true, delete_when: op = 'd'"
}

func (f *partialFeed) next(random *rand.Rand) feedFile {
	f.files++
	file := feedFile{name: fmt.Sprint("file-", f.files)}
	for range 1 + random.IntN(4) {
		c := feedChange{pick(random, "u", "u", "u", "u", "d"), random.IntN(3), random.IntN(8), drawValues(random, true)}
		file.changes, file.content = append(file.changes, c), file.content+fmt.Sprintf(`{"op":%q,"n":%d,%s}`+"\n", c.op, c.position, c.fields(""))
	}
	return file
}

func (*partialFeed) play(files []feedFile) *database {
	d := newDatabase()
	for _, c := range slices.SortedStableFunc(slices.Values(changesIn(files)), func(a, b feedChange) int { return a.position - b.position }) {
		if earlier := d.remove(c.id, c.position); c.op != "d" {
			d.write(c, earlier)
		}
	}
	return d
}

// loggedFeed has pieces of one log, which may overlap and leave gaps.
type loggedFeed struct {
	log   []feedChange
	files int
}

func newLoggedFeed(random *rand.Rand) *loggedFeed {
	f, exists := &loggedFeed{}, map[int]bool{}
	for position := 1; position < 40; position++ {
		id, other := random.IntN(4), random.IntN(4)
		switch draw := random.IntN(20); {
		case draw == 0:
			f.log, exists = append(f.log, feedChange{op: "t", position: position}), map[int]bool{}
		case !exists[id]:
			f.log, exists[id] = append(f.log, feedChange{"c", id, position, drawValues(random, false)}), true
		case draw < 3:
			f.log, exists[id] = append(f.log, feedChange{op: "d", id: id, position: position}), false
		case draw < 14 && !exists[other]:
			f.log = append(f.log, feedChange{op: "d", id: id, position: position}, feedChange{"c", other, position, drawValues(random, true)})
			exists[id], exists[other] = false, true
		default:
			f.log = append(f.log, feedChange{"u", id, position, drawValues(random, true)})
		}
	}
	return f
}

func (*loggedFeed) settings() string { return "layout: flat, key: [id], envelope: debezium" }

func (f *loggedFeed) next(random *rand.Rand) feedFile {
	f.files++
	first := random.IntN(len(f.log))
	file := feedFile{name: fmt.Sprint("file-", f.files), changes: f.log[first:min(len(f.log), first+1+random.IntN(10))]}
	for _, c := range file.changes {
		row := map[string]string{"c": `"after":{%s},`, "u": `"after":{%s},`, "d": `"before":{%s},`, "t": "%.0s"}[c.op]
		file.content += fmt.Sprintf("{"+row+`"op":%q,"source":{"lsn":%d,"ts_ms":%[3]d000}}`+"\n", c.fields("__debezium_unavailable_value"), c.op, c.position)
	}
	return file
}

func (*loggedFeed) play(files []feedFile) *database {
	// The delete of an old key comes before the row under its new one.
	inOrder := func(a, b feedChange) int { return cmp.Or(a.position-b.position, strings.Compare(b.op, a.op)) }
	changes := slices.CompactFunc(slices.SortedFunc(slices.Values(changesIn(files)), inOrder), func(a, b feedChange) bool { return inOrder(a, b) == 0 })
	d, deletedAt := newDatabase(), map[int]map[string]int{}
	for _, c := range changes {
		switch c.op {
		case "t":
			d.removeAll(c.position)
		case "d":
			deletedAt[c.position] = d.remove(c.id, c.position)
		case "c":
			d.remove(c.id, c.position)
			d.write(c, deletedAt[c.position])
		default:
			d.write(c, d.remove(c.id, c.position))
		}
	}
	return d
}

// snapshotFeed has a whole table in each delivery. With branches, each has ids of its own, and may come twice a day.
type snapshotFeed struct{ branches int }

const idsInBranch = 10

func (f snapshotFeed) settings() string {
	if f.branches > 1 {
		return "mode: latest, allow: [shrink, no_marker], path: '*/{dt}T*/*'"
	}
	return "mode: latest, allow: [shrink, no_marker], key: [id], path: 'b0/{dt}T*/*'"
}

func (f snapshotFeed) next(random *rand.Rand) feedFile {
	file, part := feedFile{branch: random.IntN(f.branches), time: 10*(1+random.IntN(6)) + random.IntN(f.branches)}, random.IntN(2)
	file.name = fmt.Sprintf("b%d/2026-10-%02dT0%d/%d", file.branch, file.time/10, file.time%10, part)
	for _, id := range random.Perm(3)[:1+random.IntN(3)] {
		c := feedChange{id: file.branch*idsInBranch + 2*id + part, position: file.time / 10, values: map[string]int{"a": pick(random, 1, 1, 2), "day": 1 + id}}
		file.changes, file.content = append(file.changes, c), file.content+"{"+c.fields("")+"}\n"
	}
	return file
}

func (snapshotFeed) play(files []feedFile) *database {
	deliveries := map[[2]int][]feedFile{}
	for _, f := range files {
		deliveries[[2]int{f.time, f.branch}] = append(deliveries[[2]int{f.time, f.branch}], f)
	}
	d := newDatabase()
	for _, at := range slices.SortedFunc(maps.Keys(deliveries), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) }) {
		day, isThere := at[0]/10, map[int]bool{}
		for _, c := range changesIn(deliveries[at]) {
			if isThere[c.id] = true; d.rows[c.id] == nil || !maps.Equal(d.rows[c.id].values, c.values) {
				d.remove(c.id, day)
				d.write(c, nil)
			}
		}
		for id := range d.rows {
			if id/idsInBranch == at[1] && !isThere[id] {
				d.remove(id, day)
			}
		}
	}
	return d
}
