package plan

import (
	"maps"
	"slices"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
)

// This file records the orders to retract files in a ledger.

// Obeying returns the edits that record the orders in a ledger.
func (f *Facts) Obeying(orders []ledger.Retraction, shards ledger.Shards) ledger.Edits {
	facts := *f
	facts.Shards = shards
	d := facts.newDraft(ledger.RetractBatch, nil)
	d.addOrders(orders)
	return d.Batch.Edits
}

// Obeyed returns the ledger with the orders, and the earlier generations that those uncover.
func (f *Facts) Obeyed(orders []ledger.Retraction) (shards ledger.Shards, uncovered []landing.File) {
	edits, shards := f.Obeying(orders, f.Shards), ledger.Shards{}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(f.Shards)), slices.Collect(maps.Keys(edits))) {
		shards[name] = ledger.Shard{Records: map[string]ledger.Record{}}
		maps.Copy(shards[name].Records, f.Shards[name].Records)
		maps.Copy(shards[name].Records, edits[name])
	}
	for _, order := range orders {
		at := ledger.PlaceOf(f.Place(order.Object))
		before, _ := f.Shards.Record(at).Current()
		after, stands := shards.Record(at).Current()
		if !order.Undone && stands && before.Generation == order.Object.Generation && f.Mode.Uncovers(after) {
			uncovered = append(uncovered, f.Place(after.Object(at.Name)))
		}
	}
	return shards, uncovered
}

// addOrders records retractions. An undone generation is forgotten, so that it is merged like a new one.
func (d *Draft) addOrders(orders []ledger.Retraction) {
	for _, order := range orders {
		at, generation := ledger.PlaceOf(d.Place(order.Object)), order.Object.Generation
		record := d.record(at)
		switch version, _ := record.Version(generation); {
		case order.Undone && version.Status == ledger.Retracted:
			d.edit(at, record.Without(generation))
		case !order.Undone && version.Status != ledger.Retracted:
			record.Stored = slices.DeleteFunc(slices.Clone(record.Stored), func(held int64) bool { return held == generation })
			record.Deleted = false // A mirror looks again.
			d.unlearn(at.Name, version)
			d.edit(at, record.With(ledger.Version{Generation: generation, Uploaded: order.Object.Uploaded, Status: ledger.Retracted, Batch: d.Batch.Number}))
		}
	}
}

// HeldFiles lists the generations that the ledger has as held.
func (f *Facts) HeldFiles() (files []landing.Object) {
	for at, record := range f.Shards.All() {
		for _, version := range record.Versions {
			if version.Status == ledger.Held {
				files = append(files, version.Object(at.Name))
			}
		}
	}
	return files
}
