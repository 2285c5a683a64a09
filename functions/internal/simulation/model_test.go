package simulation

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// The model shares no code with the product: it restates the guarantees over plain values.

// null stands for NULL in a row's id, day and version.
const null = -1

const (
	filteredValue = -5 // fails `where`
	poisonValue   = 13 // makes `where` throw
)

type row struct {
	id, day, version, value int
	bad                     bool
	// deletes meets delete_when. lacksValue is a bad row that would be fine as a delete.
	deletes, lacksValue bool
	// keyless has a NULL in a key that may have none. It is bad unless `where` keeps it out.
	keyless bool
}

// upload is one generation of one object.
type upload struct {
	name string
	// folder is the day of the month in its dt=, or zero in a flat source.
	folder int
	region int
	// order is its place among all uploads, and so its upload time.
	order      int
	rows       []row
	unreadable bool
	// dismissed says that an operator gave up its error records.
	dismissed bool
}

type pipeline struct {
	mode string
	// keyHasDay puts the partition column in the key, and keyHasFolder dt.
	flat, keyHasDay, keyHasFolder bool
	// unpartitioned and unfiltered are the changes that take a rebuild.
	unpartitioned, unfiltered bool
	// regions puts a value that is part of the key before the day in each name. delivers has folders wait for _SUCCESS.
	regions, delivers bool
	// keyed is set in merge mode, and may be in latest mode.
	keyed bool
	// matchesNulls is null_keys: match.
	matchesNulls bool
	// computesDay has an expr make the partition column from a text that is not stored.
	computesDay bool
	// downstream adds marts and backups.
	downstream bool
	// byDay adds a check and two partitioned marts, for which the batch's keys are looked up.
	byDay bool
	// deletes and history are those settings, and tracksDay collapses versions with the same day.
	deletes, history, tracksDay bool
}

func drawPipeline(random *rand.Rand) pipeline {
	p := pipeline{mode: []string{"merge", "merge", "append", "mirror"}[random.IntN(4)], flat: random.IntN(4) == 0, keyHasDay: random.IntN(3) > 0}
	p.keyHasFolder = !p.flat && random.IntN(4) == 0
	p.computesDay, p.regions, p.keyed = random.IntN(4) == 0, !p.flat && random.IntN(3) == 0, p.mode == "merge"
	p.matchesNulls = random.IntN(2) == 0
	return p
}

// configuration is the pipeline after some schema changes: first a new column, then a wider type.
func (p pipeline) configuration(changes int) string {
	text := fmt.Sprintf("sources:\n  s:\n    prefix: raw/\n    mode: %s\n", p.mode)
	if !p.unpartitioned {
		text += "    partition_by: day\n"
	}
	text += fmt.Sprintf("    where: IF(value = %d, ERROR('poison'), value != %d OR %t)\n", poisonValue, filteredValue, p.unfiltered)
	day := "{name: day, type: DATE}"
	if p.computesDay {
		day = "{name: written, type: STRING, from: day, store: false}, {name: day, type: DATE, expr: 'CAST(written AS DATE)'}"
	}
	switch {
	case p.delivers:
		text += "    path: '{yyyy}/{mm}/{dd}/*'\n    complete_when: _SUCCESS\n"
	case p.regions:
		text += "    path: region={region}/day={dd}.{mm}.{yyyy}/*\n"
		day += ", {name: region, type: INT64}"
	}
	if p.deletes {
		text += "    delete_when: op = 'd'\n"
		day += ", {name: op, type: STRING, store: false}, {name: name, type: STRING, mode: REQUIRED}"
	}
	if p.history {
		text += "    history: true\n"
	}
	if p.history && p.tracksDay {
		text += "    track: [day]\n"
	}
	text += "    columns: [{name: id, type: INT64}, " + day + ", {name: version, type: INT64}, " + []string{
		"{name: value, type: INT64}]\n",
		"{name: value, type: INT64}, {name: extra, type: STRING}]\n",
		"{name: value, type: NUMERIC}, {name: extra, type: STRING}]\n",
	}[changes]
	if p.flat {
		text += "    layout: flat\n"
	}
	if p.keyed {
		key := "id"
		if p.regions {
			key += ", region"
		}
		if p.keyHasDay {
			key += ", day"
		}
		if p.keyHasFolder {
			key += ", dt"
		}
		text += "    key: [" + key + "]\n    order_by: [version]\n"
		if p.matchesNulls {
			text += "    null_keys: match\n"
		}
	}
	if p.byDay {
		text += dayByDay
	} else if p.downstream {
		text += downstream
	}
	return text
}

// drawUpload uses few keys and versions, so that files collide and tie.
func (p pipeline) drawUpload(random *rand.Rand, order int) upload {
	u := upload{name: fmt.Sprintf("raw/file-%d", random.IntN(4)), order: order, unreadable: random.IntN(12) == 0}
	if !p.flat {
		u.folder = []int{1, 9, 10}[random.IntN(3)] // The first is older than a sweep's recent folders.
		u.name = fmt.Sprintf("raw/dt=2026-10-%02d/file-%d", u.folder, random.IntN(2))
	}
	if p.regions {
		u.region = random.IntN(2)
		u.name = fmt.Sprintf("raw/region=%d/day=%d.10.2026/file", u.region, u.folder)
	}
	for line := range random.IntN(5) {
		r := row{id: random.IntN(4) - 1, day: random.IntN(3) - 1, version: random.IntN(3) - 1, value: 1000*(order+1) + line}
		switch random.IntN(30) {
		case 0:
			r.value = poisonValue
		case 1, 2:
			r.value = filteredValue
		case 3, 4, 5:
			r.bad = true
		}
		if p.deletes {
			r.deletes, r.lacksValue = !r.bad && r.value > poisonValue && random.IntN(3) == 0, r.bad && random.IntN(2) == 0
		}
		if r.deletes && !p.keyHasDay {
			r.day = null
		}
		r.keyless = p.keyed && !p.matchesNulls && (r.id == null || p.keyHasDay && r.day == null)
		u.rows = append(u.rows, r)
	}
	return u
}

func formatValue(n int, format, ifNull string) string {
	if n == null {
		return ifNull
	}
	return fmt.Sprintf(format, n+1)
}

func (u upload) content() string {
	if u.unreadable {
		return "[{}" // An array that is cut short.
	}
	var text strings.Builder
	for _, r := range u.rows {
		if r.lacksValue {
			text.WriteString(`{"id":1,"day":null,"version":9,"value":1}` + "\n")
			continue
		} else if r.bad { // A bad day passes the screen where the day is computed.
			text.WriteString([]string{`{"id":"bad","day":null,"version":9}`, `{"id":1,"day":"bad","version":9,"value":1}`}[r.value%2] + "\n")
			continue
		}
		rest := fmt.Sprintf(`"name":"n","value":%d`, r.value)
		if r.deletes {
			rest = []string{`"op":"d"`, `"op":"d","name":["a bad value that a delete does not need"]`}[r.value%2]
		}
		fmt.Fprintf(&text, `{"id":%s,"day":%s,"version":%s,%s}`+"\n",
			formatValue(r.id, "%d", "null"), formatValue(r.day, `"2026-01-0%d"`, "null"), formatValue(r.version, "%d", "null"), rest)
	}
	return text.String()
}

func (u upload) refused() bool {
	return u.unreadable || u.failsMerge()
}

func (u upload) failsMerge() bool {
	return slices.ContainsFunc(u.rows, func(r row) bool { return !r.bad && r.value == poisonValue })
}

// rejects reports whether the row goes to the error table.
func (p pipeline) rejects(r row) bool { return r.bad || r.keyless && !p.filters(r) }

func (p pipeline) filters(r row) bool { return r.value == filteredValue && !p.unfiltered }

func (p pipeline) hasGoodRow(u upload) bool {
	return !u.refused() && slices.ContainsFunc(u.rows, func(r row) bool { return !p.rejects(r) })
}

// emptiesFile reports whether the upload has no good row, and overwrites one of the others that had some.
func (p pipeline) emptiesFile(u upload, others []upload) bool {
	return !u.refused() && !p.hasGoodRow(u) &&
		slices.ContainsFunc(others, func(earlier upload) bool {
			return earlier.name == u.name && earlier.order < u.order && p.hasGoodRow(earlier)
		})
}

// stored is a row with where it came from.
type stored struct {
	row
	from upload
	line int
}

// expected returns the lake's rows and the open error records, given the uploads that were read
// and the names that are deleted in the end.
func (p pipeline) expected(uploads []upload, deleted map[string]bool) (lake, openErrors []string) {
	rows, openErrors := p.loaded(uploads, deleted)
	if p.keyed {
		rows = p.newestPerKey(rows)
	}
	for _, r := range rows {
		if !r.deletes {
			lake = append(lake, r.String())
		}
	}
	return lake, openErrors
}

func (r stored) String() string {
	return fmt.Sprint(formatValue(r.id, "%d", "NULL"), " ", formatValue(r.day, "2026-01-0%d", "NULL"), " ", r.value, " ", r.from.name, " ", r.line)
}

// loaded returns the rows that reach the table, before any loses to another.
func (p pipeline) loaded(uploads []upload, deleted map[string]bool) (rows []stored, openErrors []string) {
	// newest is the last upload of each name that was not refused, and current the last whose rows stand for the file.
	newest, current := map[string]int{}, map[string]int{}
	for _, u := range uploads {
		if empties := p.emptiesFile(u, uploads); !u.refused() && (!empties || p.mode == "merge") {
			newest[u.name] = u.order + 1
			if !empties {
				current[u.name] = u.order + 1
			}
		}
	}
	for _, u := range uploads {
		isCurrent, gone := current[u.name] == u.order+1, p.mode == "mirror" && deleted[u.name]
		refused := u.refused() || p.mode != "merge" && p.emptiesFile(u, uploads)
		if refused && u.order >= newest[u.name] && !gone && !u.dismissed {
			openErrors = append(openErrors, u.name+" NULL")
		}
		if refused || gone {
			continue
		}
		for i, r := range u.rows {
			switch {
			case p.rejects(r) && (isCurrent || newest[u.name] == u.order+1) && !u.dismissed:
				openErrors = append(openErrors, fmt.Sprint(u.name, " ", i+1))
			case !p.rejects(r) && !p.filters(r) && (isCurrent || p.mode == "merge"):
				rows = append(rows, stored{r, u, i + 1})
			}
		}
	}
	return rows, openErrors
}

func (p pipeline) keyOf(r stored) [4]int {
	key := [4]int{0: r.id, 3: r.from.region}
	if p.keyHasDay {
		key[1] = r.day
	}
	if p.keyHasFolder {
		key[2] = r.from.folder
	}
	return key
}

func newestFirst(a, b stored) int {
	return cmp.Or(b.version-a.version, b.from.folder-a.from.folder, b.from.order-a.from.order, b.line-a.line)
}

func (p pipeline) newestPerKey(rows []stored) []stored {
	slices.SortFunc(rows, newestFirst)
	seen := map[[4]int]bool{}
	return slices.DeleteFunc(rows, func(r stored) bool {
		defer func() { seen[p.keyOf(r)] = true }()
		return seen[p.keyOf(r)]
	})
}

// expectedHistory returns each version with its interval.
func (p pipeline) expectedHistory(uploads []upload) (history []string) {
	rows, _ := p.loaded(uploads, nil)
	slices.SortFunc(rows, newestFirst)
	byKey := map[[4]int][]stored{}
	for _, r := range rows {
		byKey[p.keyOf(r)] = append(byKey[p.keyOf(r)], r)
	}
	for _, changes := range byKey {
		changes = slices.CompactFunc(changes, func(a, b stored) bool { return a.version == b.version })
		slices.Reverse(changes)
		if p.tracksDay {
			changes = slices.CompactFunc(changes, func(a, b stored) bool { return a.deletes == b.deletes && (a.deletes || a.day == b.day) })
		}
		for i, r := range changes {
			until := null
			if i+1 < len(changes) {
				until = changes[i+1].version
			}
			if !r.deletes {
				history = append(history, fmt.Sprint(r, " ", formatValue(r.version, "%d", "NULL"), " ", formatValue(until, "%d", "NULL")))
			}
		}
	}
	return history
}
