package watchdog

import (
	"testing"
	"time"

	"github.com/freshet-data/freshet/shared/config"
)

func TestDeadline(t *testing.T) {
	const layout = "Mon 2006-01-02 15:04"
	weekdays := config.Calendar{"weekdays"}
	for _, test := range []struct {
		name, zone    string
		delivers      config.Calendar
		hours         int
		arrival, want string
	}{
		{"daily", "UTC", nil, 26, "Fri 2026-10-16 06:00", "Sat 2026-10-17 08:00"},
		{"midweek", "UTC", weekdays, 26, "Tue 2026-10-13 06:00", "Wed 2026-10-14 08:00"},
		{"over the weekend", "UTC", weekdays, 26, "Fri 2026-10-16 06:00", "Mon 2026-10-19 08:00"},
		{"late on Fridays", "UTC", weekdays, 26, "Fri 2026-10-16 23:00", "Tue 2026-10-20 01:00"},
		{"Friday's file is missed", "UTC", weekdays, 26, "Thu 2026-10-15 23:00", "Sat 2026-10-17 01:00"},
		{"an arrival on Saturday", "UTC", weekdays, 26, "Sat 2026-10-17 06:00", "Mon 2026-10-19 08:00"},
		{"a short wait from Saturday", "UTC", weekdays, 4, "Sat 2026-10-17 06:00", "Mon 2026-10-19 10:00"},
		{"a wait that spans the weekend", "UTC", weekdays, 74, "Fri 2026-10-16 06:00", "Mon 2026-10-19 08:00"},
		{"weekdays are local", "Asia/Tokyo", weekdays, 26, "Fri 2026-10-16 06:00", "Mon 2026-10-19 08:00"},
		{"the clocks go back", "Europe/Berlin", weekdays, 26, "Fri 2026-10-23 06:00", "Mon 2026-10-26 08:00"},
		{"monthly", "UTC", config.Calendar{"1"}, 26, "Thu 2026-10-01 06:00", "Sun 2026-11-01 08:00"},
		{"monthly, with a month's wait", "UTC", config.Calendar{"1"}, 32 * 24, "Thu 2026-10-01 06:00", "Mon 2026-11-02 06:00"},
		{"month's end", "UTC", config.Calendar{"last"}, 26, "Sun 2027-01-31 06:00", "Sun 2027-02-28 08:00"},
		{"irregular", "UTC", config.Calendar{"irregular"}, 26, "Fri 2026-10-16 06:00", "Sat 2026-10-17 08:00"},
	} {
		var cfg config.Config
		if err := cfg.Timezone.UnmarshalText([]byte(test.zone)); err != nil {
			t.Fatal(err)
		}
		arrival, err := time.ParseInLocation(layout, test.arrival, cfg.Timezone.Location())
		if err != nil {
			t.Fatal(err)
		}
		source := config.Source{Delivers: test.delivers, FreshWithin: config.Duration(time.Duration(test.hours) * time.Hour)}
		if got := deadline(&cfg, &source, arrival.UTC()).Format(layout); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}
