package ledger

import (
	"context"
	"maps"
	"slices"

	"github.com/freshet-data/freshet/shared/landing"
)

// Statuses returns, by name, the version of each listed file that is done. It does not read a shard whose summary
// shows that all these files are merged without open errors: their versions have only generation and status.
func (l Ledger) Statuses(ctx context.Context, files []landing.File) (map[string]Version, error) {
	listed := map[string]uint64{}
	for _, file := range files {
		listed[file.Shard()] += digest(file.Name, file.Generation)
	}
	summaries := map[string]shardSummary{}
	if err := l.summariesOf(ctx, slices.Sorted(maps.Keys(listed)), summaries); err != nil {
		return nil, err
	}
	var mixed []string
	for name, sum := range listed {
		if stored, exists := summaries[name]; exists && stored.Clean != sum {
			mixed = append(mixed, name)
		}
	}
	shards, err := l.Read(ctx, mixed...)
	if err != nil {
		return nil, err
	}
	versions := map[string]Version{}
	for _, file := range files {
		if shard := file.Shard(); summaries[shard].Clean == listed[shard] {
			versions[file.Name] = Version{Generation: file.Generation, Status: Merged}
		} else if version, isDone := shards.Record(PlaceOf(file)).Version(file.Generation); isDone {
			versions[file.Name] = version
		}
	}
	return versions, nil
}
