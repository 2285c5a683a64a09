package ledger

import (
	"context"
	"encoding/json"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/store"
)

// Status is what became of a generation.
type Status string

// The statuses.
const (
	Merged     Status = "merged"
	Refused    Status = "refused"
	Superseded Status = "superseded" // overwritten or deleted before its turn, in append or mirror mode
	Adopted    Status = "adopted"    // already in the table when Freshet took it over
)

// Version is a generation that is done.
type Version struct {
	Generation int64     `json:"generation"`
	Uploaded   time.Time `json:"uploaded"`
	Fate       Status    `json:"fate"`
	Batch      int64     `json:"batch"`
	JobID      string    `json:"job_id,omitempty"`
	Rows       int64     `json:"rows,omitempty"`
	// OpenErrors counts its unresolved error records.
	OpenErrors int64 `json:"open_errors,omitempty"`
	// RejectedLines is the screen's digest of their lines.
	RejectedLines uint64   `json:"rejected_lines,omitempty"`
	Reasons       []string `json:"reasons,omitempty"`
	Unknown       []string `json:"unknown,omitempty"`
	Absent        []string `json:"absent,omitempty"`
	Replay        int      `json:"replay,omitempty"`
	Counts        Counts   `json:"counts,omitzero"`
}

// Object identifies the version of the named object.
func (v Version) Object(name string) landing.Object {
	return landing.Object{Name: name, Generation: v.Generation, Uploaded: v.Uploaded}
}

// Record is what is known of one object name.
type Record struct {
	// Versions holds the generations that are done, oldest first.
	Versions []Version `json:"versions,omitempty"`
	// Holds lists the generations whose rows may be in an append or mirror table, and Partitions where.
	Holds      []int64           `json:"holds,omitempty"`
	Partitions schema.Partitions `json:"partitions,omitzero"`
	// Deleted says that a mirror has let the object's rows go.
	Deleted bool `json:"deleted,omitempty"`
}

// keptVersions bounds the record of an object that is overwritten all the time.
const keptVersions = 20

// Version finds a generation.
func (r Record) Version(generation int64) (Version, bool) {
	i := slices.IndexFunc(r.Versions, func(v Version) bool { return v.Generation == generation })
	if i < 0 {
		return Version{}, false
	}
	return r.Versions[i], true
}

// Current returns the newest generation that was not refused.
func (r Record) Current() (Version, bool) {
	for _, v := range slices.Backward(r.Versions) {
		if v.Fate != Refused {
			return v, true
		}
	}
	return Version{}, false
}

// With returns the record with a version added or replaced.
func (r Record) With(version Version) Record {
	versions := slices.DeleteFunc(slices.Clone(r.Versions), func(v Version) bool { return v.Generation == version.Generation })
	r.Versions = append(versions, version)
	slices.SortFunc(r.Versions, func(a, b Version) int { return a.Object("").Compare(b.Object("")) })
	current, _ := r.Current()
	surplus := len(r.Versions) - keptVersions
	r.Versions = slices.DeleteFunc(r.Versions, func(v Version) bool {
		surplus--
		return surplus >= 0 && v.OpenErrors == 0 && v.Generation != current.Generation && v.Generation != version.Generation
	})
	return r
}

// Done reports whether the ledger already accounts for the screened file.
func (r Record) Done(file Screened) bool {
	version, found := r.Version(file.Generation)
	return found && version.Replay >= file.Replay
}

// Shard holds the records of one dt= folder, or a sixteenth of a flat source.
type Shard struct {
	// Through is the last batch that was applied, which makes applying one again harmless.
	Through int64             `json:"through"`
	Records map[string]Record `json:"records"`
}

// Tally is a shard's gist.
type Tally struct {
	// Digest covers the newest generation of each object. When a listing gives the same, nothing in it is new.
	Digest uint64 `json:"digest"`
	Files  int64  `json:"files"`
	Rows   int64  `json:"rows"`
}

func digest(name string, generation int64) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(strconv.FormatInt(generation, 10) + "/" + name))
	return hash.Sum64()
}

// Summary puts the shard's tally where a listing shows it.
func (s Shard) Summary() string {
	var tally Tally
	for name, record := range s.Records {
		if record.Deleted || len(record.Versions) == 0 {
			continue
		}
		current, _ := record.Current()
		tally.Digest += digest(name, record.Versions[len(record.Versions)-1].Generation)
		tally.Files++
		tally.Rows += current.Rows
	}
	summary, _ := json.Marshal(tally) // Three numbers always encode.
	return string(summary)
}

// Ledger is a source's shards in one epoch. Each rebuild starts a new epoch.
type Ledger struct{ folder store.Folder }

// Ledger returns the shards of an epoch.
func (b Book) Ledger(epoch int64) Ledger {
	return Ledger{b.root.In("ledger", strconv.FormatInt(epoch, 10))}
}

// Shards are shards by name.
type Shards map[string]Shard

// Read returns the named shards. One that does not exist is empty.
func (l Ledger) Read(ctx context.Context, names ...string) (Shards, error) {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	read := make([]Shard, len(names))
	err := parallel.Each(ctx, names, func(ctx context.Context, i int, name string) (err error) {
		read[i], _, err = store.Read[Shard](ctx, l.folder, name+".json")
		return err
	})
	shards := Shards{}
	for i, name := range names {
		shards[name] = read[i]
	}
	return shards, err
}

// ReadAll returns every shard.
func (l Ledger) ReadAll(ctx context.Context) (Shards, error) {
	tallies, err := l.Tallies(ctx, civil.Date{}, civil.Date{})
	if err != nil {
		return nil, err
	}
	return l.Read(ctx, slices.Collect(maps.Keys(tallies))...)
}

// Record reads one object's record.
func (l Ledger) Record(ctx context.Context, name string, day civil.Date) (Record, error) {
	shard := landing.Shard(name, day)
	shards, err := l.Read(ctx, shard)
	return shards[shard].Records[name], err
}

// Edits are the records that a batch rewrites, by shard and object name.
type Edits map[string]map[string]Record

// Set adds one record.
func (e Edits) Set(shard, name string, record Record) {
	if e[shard] == nil {
		e[shard] = map[string]Record{}
	}
	e[shard][name] = record
}

// Apply writes a batch's edits. An instance that stalled and comes late changes nothing.
func (l Ledger) Apply(ctx context.Context, batch int64, edits Edits) error {
	return parallel.Each(ctx, slices.Collect(maps.Keys(edits)), func(ctx context.Context, _ int, name string) error {
		_, err := store.Update(ctx, l.folder, name+".json", func(shard *Shard) bool {
			if shard.Through >= batch {
				return false
			}
			shard.Through = batch
			if shard.Records == nil {
				shard.Records = map[string]Record{}
			}
			maps.Copy(shard.Records, edits[name])
			return true
		})
		return err
	})
}

// Tallies returns the gist of each shard from one day to another, with one call per thousand.
// A zero day leaves that end open.
func (l Ledger) Tallies(ctx context.Context, first, last civil.Date) (map[string]Tally, error) {
	var query store.Query
	if !first.IsZero() {
		query.From = landing.Shard("", first)
	}
	if !last.IsZero() {
		query.Before = landing.Shard("", last) + "~"
	}
	entries, err := l.folder.List(ctx, query)
	tallies := map[string]Tally{}
	for _, entry := range entries {
		var tally Tally
		_ = json.Unmarshal([]byte(entry.Summary), &tally) // Without a summary the shard is simply read.
		tallies[strings.TrimSuffix(entry.Name, ".json")] = tally
	}
	return tallies, err
}

// Difference is where a listing and the ledger disagree.
type Difference struct {
	// New holds the listed generations that are not done.
	New []landing.File
	// Shards holds the shards that had to be read.
	Shards Shards
}

// Compare holds listed files against the ledger, reading only the shards whose digest differs.
// With whole set, the files are all that the source has, and shards with none of them are read too.
func (l Ledger) Compare(ctx context.Context, files []landing.File, whole bool) (Difference, error) {
	var first, last civil.Date
	if !whole {
		if len(files) == 0 {
			return Difference{}, nil
		}
		first, last = files[0].Day, files[len(files)-1].Day
	}
	tallies, err := l.Tallies(ctx, first, last)
	if err != nil {
		return Difference{}, err
	}
	listed := map[string]uint64{}
	for _, file := range files {
		listed[file.Shard()] += digest(file.Name, file.Generation)
	}
	var differing []string
	for name, tally := range tallies {
		if sum, found := listed[name]; sum != tally.Digest && (found || whole) {
			differing = append(differing, name)
		}
	}
	var difference Difference
	difference.Shards, err = l.Read(ctx, differing...)
	if err != nil {
		return Difference{}, err
	}
	for _, file := range files {
		_, exists := tallies[file.Shard()]
		shard, differs := difference.Shards[file.Shard()]
		record := shard.Records[file.Name]
		if _, done := record.Version(file.Generation); !exists || differs && (!done || record.Deleted) {
			difference.New = append(difference.New, file)
		}
	}
	return difference, nil
}
