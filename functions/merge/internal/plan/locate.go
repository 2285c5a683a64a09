package plan

import (
	"slices"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/report"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file finds the partitions that hold a batch's keys, where those may be any: by the index of keys, or else by a look-up.

// Locate returns a region that has every stored row of the draft's keys, or the step that must come first.
func (d *Draft) Locate() (schema.Region, Step) {
	batch := d.Incoming()
	incoming, isRanged := d.incomingKeys(batch)
	lookUp := func() (schema.Region, Step) {
		return d.lookedUp(LookUp{statement.Partitions(batch.Lake, batch.Tables(), batch.Keys())})
	}
	if !isRanged {
		return lookUp()
	} else if d.KeyIndex == nil {
		return schema.Anywhere(), ReadKeyIndex{}
	}
	index, isCurrent := d.currentIndex(batch.Lake)
	if !isCurrent {
		if d.StoredKeys != nil {
			d.Batch.Keys = &ledger.KeyChange{KeyRanges: d.StoredKeys.With(incoming.Ranges...)}
		}
		return d.lookedUp(MeasureKeys{statement.KeyRanges(batch)})
	}
	d.Batch.Keys = &ledger.KeyChange{KeyRanges: incoming, Widens: index.Through}
	if met := schema.Within(index.Meeting(incoming)); !met.Union(d.Rows.Region).Exceeds(len(incoming.Ranges) + d.sparePartitions(index)) {
		return met, nil
	}
	return lookUp()
}

// incomingKeys reports false unless the screen has seen the key and the partition of each row.
func (d *Draft) incomingKeys(batch statement.Batch) (report.KeyRanges, bool) {
	_, isPlaced := d.Rows.Region.Partitions()
	keys := batch.KeyRanges()
	return keys, keys.Column != "" && isPlaced && d.Source.IndexesKeys()
}

// currentIndex reports false if the tables may have keys that the index does not know of. Empty tables need none.
func (d *Draft) currentIndex(lake statement.Lake) (ledger.KeyIndex, bool) {
	var tables []*bigquery.TableMetadata
	for _, id := range lake.Tables() {
		tables = append(tables, d.Tables[id])
	}
	if !slices.ContainsFunc(tables, func(t *bigquery.TableMetadata) bool { return t == nil || t.NumRows > 0 || t.StreamingBuffer != nil }) {
		return ledger.KeyIndex{}, true
	}
	return *d.KeyIndex, d.KeyIndex.Describes(d.Source.RangedKey(), tables, d.Now)
}

// sparePartitions is how many a batch may take in beyond its own, rather than look its keys up. Random keys meet them all.
func (d *Draft) sparePartitions(index ledger.KeyIndex) int {
	const share, few = 20, 16
	if d.FeedsPartitionedMart { // It would build each of them again.
		return len(index.Ranges) / share
	}
	return len(index.Ranges)/share + few
}

// lookedUp returns what the step has found, or the step if it is worth its price.
func (d *Draft) lookedUp(step Step) (schema.Region, Step) {
	switch {
	case d.Found != nil:
		return *d.Found, nil
	case d.wantsLookup():
		return schema.Anywhere(), step
	}
	return schema.Anywhere(), nil
}

// wantsLookup reports whether to find the partitions that hold the batch's keys first: to save bytes,
// because a mart must know where rows leave, or because they may be too many for one job.
//
// The answer holds for the batch because of the log. The query runs after every earlier
// job has ended, and the batch is logged only if no other has come since.
func (d *Draft) wantsLookup() bool {
	var copies int64
	for _, file := range d.Rows.Loaded {
		copies += file.CopyBytes
	}
	return d.IsWary() || d.State().Rebuild == nil && d.FeedsPartitionedMart || billOf(d.Source, copies, d.Target().Stored).lookupPays()
}

// KeptIndex returns the times that go with a batch's change to the index. It reports false if something else has written to the tables too.
func KeptIndex(outcome ledger.Outcome, tables []*bigquery.TableMetadata) (modified []time.Time, isAlone bool) {
	ended := slices.MaxFunc(outcome.Jobs, func(a, b warehouse.Result) int { return a.Ended.Compare(b.Ended) }).Ended
	for _, table := range tables {
		if table == nil || table.LastModifiedTime.After(ended) {
			return nil, false
		}
		modified = append(modified, table.LastModifiedTime)
	}
	rows := outcome.State.Rows
	return modified, rows == nil || *rows == int64(tables[0].NumRows)
}
