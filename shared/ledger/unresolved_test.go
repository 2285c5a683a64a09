package ledger

import (
	"fmt"
	"strings"
	"testing"
)

func TestWhichShardsAreReadForOpenErrors(t *testing.T) {
	rows, refusal, none := Tally{OpenErrors: 2}, Tally{OpenErrors: 1, OpenRefusals: 1}, Tally{Files: 1}
	for _, c := range []struct {
		name string
		// oldestFirst are the shards 0, 1 and so on.
		oldestFirst []Tally
		open        int64
		want        string
	}{
		{"the newest first, and none without errors", []Tally{rows, none, rows, none}, 4, "2 0"},
		{"an old refusal does not wait behind rejected rows", []Tally{refusal, rows, rows, rows}, 7, "3 0 2 1"},
		{"nor do old rows behind refusals", []Tally{rows, refusal, refusal}, 4, "2 0 1"},
		{"shards of format version 1 may have the rest", []Tally{none, rows, none}, 3, "1 2 0"},
	} {
		tallies := map[string]Tally{}
		for i, tally := range c.oldestFirst {
			tallies[fmt.Sprint(i)] = tally
		}
		if got := strings.Join(shardsWithErrors(tallies, c.open), " "); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
