package main

import (
	"fmt"
	"slices"

	"github.com/freshet-data/freshet/shared/ledger"
)

// countColumns shows the counts of some batches, which add up to those given. It has EXPIRED and ERASED only if any row was.
type countColumns struct{ all ledger.Counts }

func (t countColumns) headings() []heading {
	return headings(slices.Concat([]string{"#READ", "#INSERTED", "#UPDATED", "#SUPERSEDED", "#FILTERED"}, t.letGo("#EXPIRED", "#ERASED"), []string{"#REJECTED"})...)
}

// cells takes the counts of a batch. There, unsplit rows were superseded or filtered.
func (t countColumns) cells(c ledger.Counts) []string {
	superseded, filtered := count(c.Superseded), count(c.Filtered)
	if c.Unsplit > 0 {
		superseded, filtered = "?", "?"
	}
	return slices.Concat([]string{count(c.Read), count(c.Inserted), count(c.Updated), superseded, filtered}, t.letGo(count(c.Expired), count(c.Erased)), []string{count(c.Rejected)})
}

func (t countColumns) letGo(expired, erased string) (cells []string) {
	if t.all.Expired > 0 {
		cells = append(cells, expired)
	}
	if t.all.Erased > 0 {
		cells = append(cells, erased)
	}
	return cells
}

// describeCounts writes the counts as a sum.
func describeCounts(c ledger.Counts) string {
	merged := fmt.Sprintf("%s inserted + %s updated + %s superseded", count(c.Inserted), count(c.Updated), count(c.Superseded))
	if c.Deleted > 0 {
		merged += " + " + count(c.Deleted) + " deleted"
	}
	switch unsplit := count(c.Unsplit) + " counted with their batch"; {
	case c.Unsplit == 0:
	case c.Inserted+c.Updated+c.Deleted+c.Superseded == 0:
		merged = unsplit
	default:
		merged += " + " + unsplit
	}
	if c.Expired > 0 {
		merged += " + " + count(c.Expired) + " expired"
	}
	if c.Erased > 0 {
		merged += " + " + count(c.Erased) + " erased"
	}
	return fmt.Sprintf("%s read = %s + %s filtered + %s rejected", count(c.Read), merged, count(c.Filtered), count(c.Rejected))
}
