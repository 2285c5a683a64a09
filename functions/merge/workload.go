package merge

import (
	"slices"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
)

// The bounds of a batch. A single file may pass the last two.
const (
	maxBatchFiles = 1000
	maxBatchBytes = 100 << 30
	// BigQuery lets a job modify 4,000 partitions. An update can also take a row out of another.
	maxJobPartitions = 2000
)

// workload is what a batch is composed from.
type workload struct {
	files  []ledger.Screened
	shards ledger.Shards
	// lakeShards are the same shards for the lake table, during a rebuild.
	lakeShards ledger.Shards
	// present holds the live generation of each name, in mirror mode only.
	present map[string]int64
	// deleted lists the recorded objects that a mirror no longer finds, or that a new snapshot lacks.
	deleted []recordKey
	// snapshot is what the table holds after the batch, in latest mode. replacesAll says that the batch puts it there.
	snapshot    *ledger.Snapshot
	replacesAll bool
	// found holds the partitions with stored rows of the files' keys, if they were looked up.
	found *schema.Partitions
	// retractions are the orders that the ledger has recorded.
	retractions ledger.Retractions
}

type recordKey struct{ shard, name string }

func (w *workload) record(file ledger.Screened) ledger.Record {
	return w.shards[file.Shard()].Records[file.Name]
}

// done reports whether the file needs no batch. A mirror takes back a file that it let go while
// the configuration did not match it.
func (w *workload) done(file ledger.Screened) bool {
	record := w.record(file)
	version, _ := record.Version(file.Generation)
	return record.Done(file) && (!record.Deleted || w.present[file.Name] != file.Generation || version.Status == ledger.Retracted)
}

// bound takes files in order while they fit one job, and each generation only once.
func bound(files []ledger.Screened) []ledger.Screened {
	var taken []ledger.Screened
	var size int64
	var partitions schema.Partitions
	seen := map[string]bool{}
	for _, file := range files {
		if seen[file.ID()] {
			continue
		}
		size, partitions = size+file.CopyBytes, partitions.Union(file.Partitions)
		if len(taken) > 0 && (size > maxBatchBytes || partitions.Len() > maxJobPartitions) {
			break
		}
		taken, seen[file.ID()] = append(taken, file), true
	}
	return taken
}

// unmergeable says why a file cannot be loaded whatever the screen found, if there is a reason.
func (w *workload) unmergeable(source *config.Source, state ledger.State, file ledger.Screened) (private.Text, bool) {
	current, _ := w.record(file).Current()
	switch {
	case file.Refusal != "" || file.Passed != "":
	case state.Failure != nil && state.Failure.Cause == ledger.DataCause && slices.Contains(state.Suspects, file.Marker()) &&
		(len(state.Suspects) == 1 || source.Mode.Rules().Snapshots):
		return private.Sprintf("its rows make the MERGE fail (%s); upload a fixed file, or fix its `where`, `delete_when` or `order_by` and run `freshet rebuild %s`", state.Failure.Message, source.Name), true
	case !source.Mode.Rules().Keyed && current.Status == ledger.Adopted && file.Compare(current.Object(file.Name)) > 0:
		return private.Sprintf("it overwrites a file whose rows were adopted and cannot be told from the others, so loading it would double them; run `freshet rebuild %s`", source.Name), true
	case !source.Mode.Rules().Keyed && !file.Partial:
		return w.emptyOverwrite(file)
	}
	return private.Text{}, false
}
