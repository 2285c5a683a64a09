package backup

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/freshet-data/freshet/shared/backuplog"
	"github.com/freshet-data/freshet/shared/config"
)

// A year of ticks, each up to 30 seconds early or late, across both changes of the clocks.
func TestEachDayHasItsCopies(t *testing.T) {
	for _, test := range []struct {
		zone             string
		every            time.Duration
		tickHours, daily int
	}{
		{"UTC", day, 24, 1}, {"UTC", 12 * time.Hour, 12, 2}, {"Asia/Kolkata", day, 1, 1},
		{"Europe/London", day, 24, 1}, {"America/New_York", day, 1, 1}, {"America/New_York", 12 * time.Hour, 1, 2},
	} {
		cfg, backup := &config.Config{}, &config.Backup{Every: config.Duration(test.every)}
		if err := cfg.Timezone.UnmarshalText([]byte(test.zone)); err != nil {
			t.Fatal(err)
		}
		random := rand.New(rand.NewPCG(4, 4))
		var last *backuplog.Run
		for date := 1; date <= 365; date++ {
			copies := 0
			for hour := 0; hour < 24; hour += test.tickHours {
				tick := time.Date(2026, time.January, date, hour, 0, random.IntN(61)-30, 0, cfg.Timezone.Location())
				if !due(cfg, backup, last, tick) {
					continue
				}
				if last != nil && tick.Sub(last.Tick) < 12*time.Hour-time.Minute {
					t.Fatalf("%+v: copies at %s and %s", test, last.Tick, tick)
				}
				last, copies = &backuplog.Run{Tick: tick}, copies+1
			}
			if copies != test.daily {
				t.Fatalf("%+v: %d copies on day %d", test, copies, date)
			}
		}
	}
}

func TestALateCopyDelaysTheNextByTwelveHoursAtMost(t *testing.T) {
	late := time.Date(2026, time.October, 11, 23, 0, 0, 0, time.UTC)
	got := nextDue(&config.Config{}, &config.Backup{Every: config.Duration(day)}, &backuplog.Run{Tick: late})
	if want := late.Add(12 * time.Hour); !got.Equal(want) {
		t.Errorf("next due at %s, want %s", got, want)
	}
}
