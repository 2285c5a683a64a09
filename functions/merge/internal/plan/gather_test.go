package plan

import (
	"testing"

	"github.com/freshet-data/freshet/shared/ledger"
)

func TestABatchWaitsOnlyWhileABurstGrows(t *testing.T) {
	for name, c := range map[string]struct {
		goal Goal
		// pending is how many files each look finds.
		pending func(look int) int
		want    int
	}{
		"one file":            {UntilIdle, func(int) int { return 1 }, 0},
		"some that have come": {UntilIdle, func(int) int { return 5 }, 1},
		"a short burst":       {UntilIdle, func(look int) int { return min(10+10*look, 40) }, 4},
		"a full batch":        {UntilIdle, func(look int) int { return 400 + 400*look }, 2},
		"a steady feed":       {UntilIdle, func(look int) int { return 2 + look }, 26}, // 1.1 to that power passes 11.
		"a command":           {BacklogOnly, func(look int) int { return 2 + look }, 0},
	} {
		f, waits := &Facts{Call: &Call{Goal: c.goal}}, 0
		for ; waits < 100; waits++ {
			f.Pending = &Pending{Waiting: make([]ledger.Waiting, c.pending(waits))}
			step, waitsOn := gather(f).(Gather)
			if !waitsOn {
				break
			}
			f.Call.Gathered(step)
		}
		if waits != c.want {
			t.Errorf("%s: waited %d times, want %d", name, waits, c.want)
		}
	}
}
