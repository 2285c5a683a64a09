package meaning

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
)

// Rhythm is when a feed delivers.
type Rhythm struct {
	// Delivers is empty for every day.
	Delivers config.Calendar
	// FreshWithin is as the configuration writes it.
	FreshWithin string
	Why         string
}

// Daily is what is expected without evidence: a day, and two hours' grace.
var Daily = Rhythm{FreshWithin: "26h", Why: "the feed is stale after this long without new data"}

// judgedDays is how many of the last deliveries show the rhythm.
const judgedDays = 60

// RhythmOf takes the days that have a delivery, in order.
func RhythmOf(days []civil.Date) Rhythm {
	if days = days[max(0, len(days)-judgedDays):]; len(days) < 3 {
		return Daily
	}
	weekdays, longestGap := map[time.Weekday]int{}, 0
	for i, day := range days {
		weekdays[day.Weekday()]++
		longestGap = max(longestGap, day.DaysSince(days[max(0, i-1)]))
	}
	var weekly config.Calendar
	for _, weekday := range []time.Weekday{1, 2, 3, 4, 5, 6, 0} {
		if weekdays[weekday] > 1 {
			weekly = append(weekly, config.DeliveryDay(strings.ToLower(weekday.String()[:3])))
		}
	}
	candidates := []config.Calendar{nil, {"weekdays"}, weekly, {"last"}, {config.DeliveryDay(strconv.Itoa(days[0].Day))}}
	if weekdays[time.Saturday]+weekdays[time.Sunday] == 0 && longestGap > 2 {
		candidates = candidates[1:]
	}
	if i := slices.IndexFunc(candidates, func(c config.Calendar) bool { return fits(c, days) }); i >= 0 {
		return Rhythm{candidates[i], Daily.FreshWithin, Daily.Why}
	}
	return Rhythm{config.Calendar{"irregular"}, strconv.Itoa(longestGap+(longestGap+1)/2) + "d", "half as long again as the longest gap so far"}
}

// fits reports whether the calendar has every delivery, and nine in ten of its days have one.
func fits(calendar config.Calendar, days []civil.Date) bool {
	due := 0
	for day := days[0]; !day.After(days[len(days)-1]); day = day.AddDays(1) {
		if calendar.Has(day) {
			due++
		}
	}
	return 10*len(days) >= 9*due && !slices.ContainsFunc(days, func(day civil.Date) bool { return !calendar.Has(day) })
}
