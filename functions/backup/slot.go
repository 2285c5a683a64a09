package backup

import (
	"time"

	"github.com/freshet-data/freshet/shared/backuplog"
	"github.com/freshet-data/freshet/shared/config"
)

// earliness is how long before its time a tick may come and still count.
const earliness = time.Minute

// due reports whether a call at tick should start a scheduled copy.
func due(cfg *config.Config, backup *config.Backup, last *backuplog.Run, tick time.Time) bool {
	return backup.Every > 0 && !tick.Add(earliness).Before(nextDue(cfg, backup, last))
}

// nextDue is the start of the slot after the last run's, or later if that would come too soon after
// it. It is zero before the first run.
//
// Slots lie on a fixed grid of the pipeline's wall clock, so that late runs do not make the schedule
// drift, and a change to summer time neither skips a day nor doubles one.
func nextDue(cfg *config.Config, backup *config.Backup, last *backuplog.Run) time.Time {
	if last == nil {
		return time.Time{}
	}
	zone, every := cfg.Timezone.Location(), backup.Every.Std()
	wall := sameClock(last.Tick.Add(earliness).In(zone), time.UTC)
	slot := sameClock(wall.Truncate(every).Add(every), zone)
	return later(slot, last.Tick.Add(config.LeastCopyInterval)).UTC()
}

// sameClock is the time at which a clock in zone reads as t does.
func sameClock(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
