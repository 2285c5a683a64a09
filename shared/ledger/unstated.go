package ledger

import (
	"fmt"
	"strings"

	"github.com/freshet-data/freshet/shared/phrase"
)

// Unstated is a column's name in lower case, and the number of rows in which no version has stated it.
type Unstated struct {
	Name  string `json:"name"`
	Count int64  `json:"count"`
}

// DescribeUnstated names the first few.
func DescribeUnstated(counts []Unstated) string {
	const shown = 3
	var parts []string
	for _, each := range counts[:min(len(counts), shown)] {
		parts = append(parts, fmt.Sprintf("%s in %s", each.Name, phrase.Counted(each.Count, "row")))
	}
	if len(counts) > shown {
		parts = append(parts, phrase.Counted(len(counts)-shown, "more column"))
	}
	return "some values are NULL because every update has left them out: " + strings.Join(parts, ", ")
}
