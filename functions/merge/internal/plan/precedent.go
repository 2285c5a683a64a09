package plan

import (
	"cmp"
	"path"
	"slices"
	"strconv"

	"github.com/freshet-data/freshet/functions/merge/internal/hold"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
)

// This file finds the files that came before a delivery: one with its bytes, and those of its folder.

// index takes in the loaded files of a shard, once.
func (j *Judge) index(shard string) {
	if j.indexed[shard] {
		return
	}
	j.indexed[shard] = true
	for at, record := range (ledger.Shards{shard: j.Shards[shard]}).All() {
		for _, version := range j.Mode.Stored(record) {
			j.remember(j.Place(version.Object(at.Name)), version.Content)
		}
	}
}

func (j *Judge) remember(file landing.File, sum uint64) {
	if key := j.contentOf(file, sum); sum != 0 && j.loaded[key] == "" {
		j.loaded[key] = file.Name
	}
	for _, folder := range j.foldersOf(file) {
		j.folders[folder] = append(j.folders[folder], file.Name)
	}
}

func (j *Judge) contentOf(file landing.File, sum uint64) content {
	c := content{branch: file.Branch, day: file.Day, sum: sum}
	match := j.Source.ReadName(file.Name)
	for _, column := range j.Source.Template().Columns() {
		value, _ := match.Value(column)
		c.pathValues += strconv.Quote(value)
	}
	return c
}

// foldersOf returns the file's own folder and that of its day, if days have folders.
func (j *Judge) foldersOf(file landing.File) []string {
	if !j.Source.Dated() || !j.Source.Template().DayHasFolder() {
		return nil
	}
	own, _ := path.Split(file.Name)
	return slices.Compact([]string{own, file.Folder})
}

// repeatIn finds a file of the delivery with the bytes of a loaded one, or of an earlier one of its own.
func (j *Judge) repeatIn(d Delivery) *hold.Repeat {
	own := map[content]string{}
	for _, file := range d.Files {
		key := j.contentOf(j.Place(file.Object), ledger.ContentOf(file.Object))
		if earlier := cmp.Or(j.repeats(file), own[key]); earlier != "" && earlier != file.Name {
			return &hold.Repeat{Name: file.Name, Of: earlier}
		} else if key.sum != 0 {
			own[key] = file.Name
		}
	}
	return nil
}

// hasTwin reports whether the rows of a held file are safe in another: a loaded one, or a held one that is earlier or still in the bucket.
func (j *Judge) hasTwin(file ledger.BatchFile, held []ledger.BatchFile) bool {
	key := j.contentOf(j.Place(file.Object), ledger.ContentOf(file.Object))
	return j.repeats(file) != "" || key.sum != 0 && slices.ContainsFunc(held, func(other ledger.BatchFile) bool {
		stays := other.Compare(file.Object) < 0 && j.hasLeft(other) || j.Live[other.Name] == other.Generation
		return stays && ledger.ContentOf(other.Object) == key.sum && j.contentOf(j.Place(other.Object), key.sum) == key
	})
}

// repeats names a loaded file with the same bytes. Without days it reads the whole ledger, but only if a recent file had them.
func (j *Judge) repeats(file ledger.BatchFile) string {
	sum, shards := ledger.ContentOf(file.Object), []string{file.Shard()}
	if isRecent := slices.Contains(j.State().Arrivals.Contents, sum); !j.Source.Dated() && (isRecent || isHeldFor(file.Marker, config.RepeatedFile)) {
		shards = j.ShardNames[ListShards{}]
		if step := first(j.NeedShardNames(ListShards{}), j.NeedShards(shards...)); step != nil {
			j.other = step
			return ""
		}
	}
	for _, shard := range shards {
		j.index(shard)
	}
	if name := j.loaded[j.contentOf(j.Place(file.Object), sum)]; name != file.Name {
		return name
	}
	return ""
}

// rewrites returns the files that were merged from a file's folder, if all have left the bucket.
func (j *Judge) rewrites(file ledger.BatchFile) []string {
	j.index(file.Shard())
	for _, folder := range j.foldersOf(j.Place(file.Object)) {
		merged := j.withoutExpired(j.folders[folder])
		if len(merged) == 0 || slices.Contains(merged, file.Name) || slices.ContainsFunc(merged, func(name string) bool { return j.Live[name] != 0 }) {
			continue
		}
		if _, asked := j.Live[merged[0]]; !asked { // If that one is there, as it nearly always is, no other matters.
			j.names = append(j.names, merged[0])
		} else if unknown := missing(j.Live, merged); len(unknown) > 0 {
			j.names = append(j.names, unknown...)
		} else {
			return merged
		}
	}
	return nil
}
