package ledger

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// MisreadCounts sums up, over the newest generation of each object, what BigQuery's own reader would get wrong.
type MisreadCounts struct {
	// Judged counts the files that the screen has judged so. Odd counts those with any misreading.
	Judged int64 `json:"judged,omitempty"`
	Odd    int64 `json:"odd,omitempty"`
	// Whole counts those of which no column can be read, and Bad the others that have bad rows.
	Bad     int64                    `json:"bad,omitempty"`
	Whole   int64                    `json:"whole,omitempty"`
	Columns map[string]MisreadColumn `json:"columns,omitempty"`
}

// MisreadColumn counts the files in which a column would be misread, and has the latest cause.
type MisreadColumn struct {
	Files int64         `json:"files"`
	Why   report.Oddity `json:"why"`
}

// Replace returns the counts after an object's record has changed.
func (c MisreadCounts) Replace(before, after Record) MisreadCounts {
	c.Columns = maps.Clone(c.Columns)
	c.add(before, -1)
	c.add(after, +1)
	return c
}

func (c *MisreadCounts) add(record Record, sign int64) {
	m := record.Newest().Misread
	if m == nil || record.Deleted {
		return
	}
	c.Judged += sign
	if !m.IsZero() {
		c.Odd += sign
	}
	if m.File != "" {
		c.Whole += sign
	} else if m.BadRows > 0 {
		c.Bad += sign
	}
	for name, why := range m.Columns {
		if c.Columns == nil {
			c.Columns = map[string]MisreadColumn{}
		}
		c.Columns[name] = MisreadColumn{c.Columns[name].Files + sign, why}
		if c.Columns[name].Files == 0 {
			delete(c.Columns, name)
		}
	}
}

// Newest returns the latest generation that is done, whatever became of it.
func (r Record) Newest() Version {
	if len(r.Versions) == 0 {
		return Version{}
	}
	return r.Versions[len(r.Versions)-1]
}

// Misreading is what BigQuery's own reader would get wrong in the generation, as far as is known.
func (v Version) Misreading() report.Misreading {
	if v.Misread == nil {
		return report.Misreading{}
	}
	return *v.Misread
}

// misreadGroup lists the digests of a shard's files that are misread in one way.
type misreadGroup struct {
	report.Misreading
	Files []uint64 `json:"files"`
}

// maxGroups spares the search among more groups than a summary has room for.
const maxGroups = 50

func (s *shardSummary) addMisread(file uint64, m report.Misreading) {
	if m.IsZero() || s.ManyMisread {
		return
	}
	if i := slices.IndexFunc(s.Misread, func(g misreadGroup) bool { return reflect.DeepEqual(g.Misreading, m) }); i >= 0 {
		s.Misread[i].Files = append(s.Misread[i].Files, file)
	} else if s.Misread = append(s.Misread, misreadGroup{m, []uint64{file}}); len(s.Misread) > maxGroups {
		s.Misread, s.ManyMisread = nil, true
	}
}

// Misreadings returns those that the files have, by name. It takes one listing, and reads only the shards that have very many.
func (l Ledger) Misreadings(ctx context.Context, files []landing.File) (map[string]report.Misreading, error) {
	names := map[string]bool{}
	for _, file := range files {
		names[file.Shard()] = true
	}
	summaries := map[string]shardSummary{}
	if err := l.summariesOf(ctx, slices.Sorted(maps.Keys(names)), summaries); err != nil {
		return nil, err
	}
	byDigest := map[uint64]report.Misreading{}
	var crowded []string
	for name := range names {
		if summaries[name].ManyMisread {
			crowded = append(crowded, name)
		}
		for _, group := range summaries[name].Misread {
			for _, file := range group.Files {
				byDigest[file] = group.Misreading
			}
		}
	}
	shards, err := l.Read(ctx, crowded...)
	found := map[string]report.Misreading{}
	for _, file := range files {
		if m, listed := byDigest[digest(file.Name, file.Generation)]; listed {
			found[file.Name] = m
		} else if version, done := shards[file.Shard()].Records[file.Name].Version(file.Generation); done {
			found[file.Name] = version.Misreading()
		}
	}
	return found, err
}
