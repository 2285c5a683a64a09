package typed

import (
	"testing"
	"time"
)

// The test counts through the Julian calendar day by day, from its 0001-01-01 to its last day.
func TestEveryJulianDayKeepsItsName(t *testing.T) {
	stored := time.Unix(-719164*86400+86399, 999_999_000)
	for year := 1; stored.Before(gregorianReform); year++ {
		for month, length := range []int{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31} {
			if month == 1 && year%4 == 0 {
				length++
			}
			for day := 1; day <= length && stored.Before(gregorianReform); day++ {
				want := time.Date(year, time.Month(month+1), day, 23, 59, 59, 999_999_000, time.UTC)
				if got, _ := hybrid.read(stored, zonesAgree); !got.Equal(want) {
					t.Fatalf("got %s, want %s", got, want)
				}
				stored = stored.Add(24 * time.Hour)
			}
		}
	}
	if got, _ := hybrid.read(gregorianReform, zonesAgree); !got.Equal(gregorianReform) {
		t.Errorf("the first Gregorian day is read as %s", got)
	}
}
