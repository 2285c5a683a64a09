package meaning

import (
	"fmt"
	"testing"

	"cloud.google.com/go/civil"
)

func TestTheRhythmOfAFeed(t *testing.T) {
	// Each day is counted from Thursday, 1 January 2026.
	for want, offsets := range map[string][]int{
		"[] 26h":         {0, 1, 2, 3, 4, 6, 7, 8, 9, 10},
		"[weekdays] 26h": {0, 1, 4, 5, 6, 7, 8, 11},
		"[mon thu] 26h":  {0, 4, 7, 11, 14},
		"[1] 26h":        {0, 31, 59, 90},
		"[last] 26h":     {30, 58, 89},
		"[irregular] 9d": {0, 2, 8, 10, 13},
	} {
		var days []civil.Date
		for _, offset := range offsets {
			days = append(days, civil.Date{Year: 2026, Month: 1, Day: 1}.AddDays(offset))
		}
		if r := RhythmOf(days); fmt.Sprint(r.Delivers, " ", r.FreshWithin) != want {
			t.Errorf("got %+v, want %s", r, want)
		}
	}
}
