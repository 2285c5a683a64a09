package ledger

import (
	"context"
	"encoding/json"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/store"
)

// Tally is a shard's gist.
type Tally struct {
	// Digest covers the newest generation of each object. When a listing gives the same, nothing in it is new.
	Digest uint64 `json:"digest"`
	Files  int64  `json:"files"`
	Rows   int64  `json:"rows"`

	// A listing shows the rest as zero for a shard of format version 1.

	// OpenErrors counts the unresolved error records, and OpenRefusals those of them that stand for a whole file.
	OpenErrors   int64 `json:"open_errors,omitempty"`
	OpenRefusals int64 `json:"open_refusals,omitempty"`
	// Expired and Erased count the rows that were read and let go. They are not among Rows.
	Expired int64 `json:"expired,omitempty"`
	Erased  int64 `json:"erased,omitempty"`
	// Unloaded counts the files of which no generation stands.
	Unloaded int64 `json:"unloaded,omitempty"`
	// Held, Refused and Retracted count the files whose newest generation is so.
	Held      int64 `json:"held,omitempty"`
	Refused   int64 `json:"refused,omitempty"`
	Retracted int64 `json:"retracted,omitempty"`
}

func (t Tally) plus(other Tally) Tally {
	return Tally{
		t.Digest + other.Digest, t.Files + other.Files, t.Rows + other.Rows, t.OpenErrors + other.OpenErrors, t.OpenRefusals + other.OpenRefusals,
		t.Expired + other.Expired, t.Erased + other.Erased, t.Unloaded + other.Unloaded, t.Held + other.Held, t.Refused + other.Refused, t.Retracted + other.Retracted,
	}
}

// tally has no digest.
func (r Record) tally() Tally {
	if r.Deleted || len(r.Versions) == 0 {
		return Tally{}
	}
	current, stands := r.Current()
	t := Tally{Files: 1, Rows: current.Rows, Expired: current.Counts.Expired, Erased: current.Counts.Erased}
	if !stands {
		t.Unloaded = 1
	}
	switch r.Newest().Status {
	case Held:
		t.Held = 1
	case Refused:
		t.Refused = 1
	case Retracted:
		t.Retracted = 1
	}
	for _, version := range r.Versions {
		if t.OpenErrors += version.OpenErrors; version.Status == Refused {
			t.OpenRefusals += version.OpenErrors
		}
	}
	return t
}

// Tally counts the records themselves, so it is whole in any format version. It has no digest.
func (s Shard) Tally() (sum Tally) {
	for _, record := range s.Records {
		sum = sum.plus(record.tally())
	}
	return sum
}

func digest(name string, generation int64) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(strconv.FormatInt(generation, 10) + "/" + name))
	return hash.Sum64()
}

// shardSummary is what a listing shows of a segment, or of all those of a shard.
type shardSummary struct {
	Tally
	// Clean is the part of the digest that comes from files which are merged, and have no open error.
	Clean uint64 `json:"clean,omitempty"`
	// Stamp and Uploads are those of one segment.
	Stamp   string `json:"stamp,omitempty"`
	Uploads period `json:"uploads,omitzero"`
	// Branches holds a digest for each branch, since a listing in order of name has only some of a day's.
	Branches map[uint32]uint64 `json:"branches,omitempty"`
	// Misread has the files that BigQuery's own reader would get wrong, unless they are too many.
	Misread     []misreadGroup `json:"misread,omitempty"`
	ManyMisread bool           `json:"many_misread,omitempty"`
}

func summaryOf(entry store.Entry) (summary shardSummary) {
	_ = json.Unmarshal([]byte(entry.Summary), &summary) // Without a summary the segment is simply read.
	return summary
}

func (s shardSummary) plus(other shardSummary) shardSummary {
	s.Tally, s.Clean = s.Tally.plus(other.Tally), s.Clean+other.Clean
	s.Misread, s.ManyMisread = append(s.Misread, other.Misread...), s.ManyMisread || other.ManyMisread
	if s.Branches == nil {
		s.Branches = map[uint32]uint64{}
	}
	for key, sum := range other.Branches {
		s.Branches[key] += sum
	}
	return s
}

// period has the upload times of some generations. It is zero if they are not known.
type period struct {
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
}

func (p period) with(records map[string]Record) period {
	for _, record := range records {
		for _, version := range record.Versions {
			if p.First.IsZero() || version.Uploaded.Before(p.First) {
				p.First = version.Uploaded
			}
			if version.Uploaded.After(p.Last) {
				p.Last = version.Uploaded
			}
		}
	}
	return p
}

func (p period) mayHave(upload time.Time) bool {
	return p.Last.IsZero() || !upload.Before(p.First) && !upload.After(p.Last)
}

// maxBranches keeps a summary within the 8 KiB of an object's metadata. A shard with more is simply read.
const maxBranches = 200

// maxSummaryBytes leaves room in those 8 KiB for other metadata.
const maxSummaryBytes = 7500

func branchKey(branch string) uint32 { return uint32(digest(branch, 0)) }

// Summary puts the segment's tally where a listing shows it.
func (s segment) Summary() string {
	summary := shardSummary{Stamp: s.Stamp, Uploads: period{}.with(s.Records), Branches: map[uint32]uint64{}}
	for _, name := range slices.Sorted(maps.Keys(s.Records)) {
		record := s.Records[name]
		if record.Deleted || len(record.Versions) == 0 {
			continue
		}
		newest := digest(name, record.Newest().Generation)
		summary.addMisread(newest, record.Newest().Misreading())
		if record.Newest().Status == Merged && record.Newest().OpenErrors == 0 {
			summary.Clean += newest
		}
		if record.Newest().Status == Held { // No listing then matches, so the shard is read.
			newest++
		}
		summary.Tally = summary.Tally.plus(record.tally())
		summary.Digest += newest
		if record.Branch != "" {
			summary.Branches[branchKey(record.Branch)] += newest
		}
	}
	if len(summary.Branches) > maxBranches {
		summary.Branches = nil
	}
	text, _ := json.Marshal(summary) // Numbers and strings always encode.
	if len(text) > maxSummaryBytes {
		summary.Misread, summary.ManyMisread = nil, true
		text, _ = json.Marshal(summary)
	}
	return string(text)
}

// summarize adds what one listing of the segments shows.
func (l Ledger) summarize(ctx context.Context, query store.Query, summaries map[string]shardSummary) ([]store.Entry, error) {
	entries, err := l.folder.List(ctx, query)
	for _, entry := range entries {
		summaries[shardOf(entry)] = summaries[shardOf(entry)].plus(summaryOf(entry))
	}
	return entries, err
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
	summaries, tallies := map[string]shardSummary{}, map[string]Tally{}
	_, err := l.summarize(ctx, query, summaries)
	for name, summary := range summaries {
		tallies[name] = summary.Tally
	}
	return tallies, err
}

// summariesOf covers the named shards, which are in order, and skips the gaps between them that fill a page.
func (l Ledger) summariesOf(ctx context.Context, names []string, summaries map[string]shardSummary) error {
	const page = 1000
	for after := ""; len(names) > 0; {
		query := spanning(max(names[0], after), names[len(names)-1])
		query.Limit = page
		entries, err := l.summarize(ctx, query, summaries)
		if err != nil || len(entries) < page {
			return err
		}
		covered, _ := slices.BinarySearch(names, shardOf(entries[page-1]))
		names, after = names[covered:], entries[page-1].Name+"~"
	}
	return nil
}

// Difference is where a listing and the ledger disagree.
type Difference struct {
	// New holds the listed generations that are not done.
	New []landing.File
	// Held has those that are held.
	Held []landing.File
	// Shards holds the shards that had to be read.
	Shards Shards
}

// Compare holds listed files against the ledger, reading only the shards whose digest differs.
// With whole set, the files are all that the source has, and shards with none of them are read too.
func (l Ledger) Compare(ctx context.Context, files []landing.File, whole bool) (Difference, error) {
	listed := map[string]shardSummary{}
	for _, file := range files {
		sum := listed[file.Shard()]
		if sum.Branches == nil {
			sum.Branches = map[uint32]uint64{}
		}
		sum.Digest += digest(file.Name, file.Generation)
		sum.Branches[branchKey(file.Branch)] += digest(file.Name, file.Generation)
		listed[file.Shard()] = sum
	}
	summaries := map[string]shardSummary{}
	var err error
	if whole {
		_, err = l.summarize(ctx, store.Query{}, summaries)
	} else {
		err = l.summariesOf(ctx, slices.Sorted(maps.Keys(listed)), summaries)
	}
	if err != nil {
		return Difference{}, err
	}
	var differing []string
	for name, stored := range summaries {
		if sum := listed[name]; sum.Digest != stored.Digest && (whole || !stored.hasBranches(sum.Branches)) {
			differing = append(differing, name)
		}
	}
	var difference Difference
	difference.Shards, err = l.Read(ctx, differing...)
	if err != nil {
		return Difference{}, err
	}
	for _, file := range files {
		_, exists := summaries[file.Shard()]
		shard, differs := difference.Shards[file.Shard()]
		record := shard.Records[file.Name]
		if version, done := record.Version(file.Generation); !exists || differs && (!done || record.Deleted) {
			difference.New = append(difference.New, file)
		} else if version.Status == Held {
			difference.Held = append(difference.Held, file)
		}
	}
	return difference, nil
}

func (s shardSummary) hasBranches(digests map[uint32]uint64) bool {
	for key, listed := range digests {
		if s.Branches[key] != listed {
			return false
		}
	}
	return true
}
