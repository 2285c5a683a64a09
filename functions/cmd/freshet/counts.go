package main

import (
	"fmt"

	"github.com/freshet-data/freshet/shared/ledger"
)

var countHeadings = headings("#READ", "#INSERTED", "#UPDATED", "#SUPERSEDED", "#FILTERED", "#REJECTED")

// countCells fills countHeadings for a batch. There, unsplit rows were superseded or filtered.
func countCells(c ledger.Counts) []string {
	superseded, filtered := count(c.Superseded), count(c.Filtered)
	if c.Unsplit > 0 {
		superseded, filtered = "?", "?"
	}
	return []string{count(c.Read), count(c.Inserted), count(c.Updated), superseded, filtered, count(c.Rejected)}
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
	return fmt.Sprintf("%s read = %s + %s filtered + %s rejected", count(c.Read), merged, count(c.Filtered), count(c.Rejected))
}
