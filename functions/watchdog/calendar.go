package watchdog

import (
	"context"
	"fmt"
	"slices"

	"cloud.google.com/go/civil"
	"github.com/dustin/go-humanize"

	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/phrase"
)

// Day is one day in a source's calendar.
type Day struct {
	Date civil.Date
	Kind DayKind
	ledger.Tally
	// Usual is the row count that a low day falls far short of.
	Usual int64
	// Waiting says how many of its files are not merged yet, and what they wait for.
	Waiting []string
}

// Read counts the good rows of its files, with those that were let go.
func (d Day) Read() int64 { return d.Rows + d.Expired + d.Erased }

// DayKind is what a day's folder holds.
type DayKind string

// The kinds of day.
const (
	LoadedDay    DayKind = "loaded"
	LowDay       DayKind = "low"
	MissingDay   DayKind = "missing"
	WaitingDay   DayKind = "waiting"   // it has files that are not merged
	HeldDay      DayKind = "held"      // it has a delivery that is held
	RetractedDay DayKind = "retracted" // it has no rows, as its files were taken back
	ExpiredDay   DayKind = "expired"   // it is older than keep
	UncountedDay DayKind = "uncounted" // its rows were adopted, or it is an old day without any
	IdleDay      DayKind = "idle"      // no delivery was due
)

const (
	calendarDays = 91
	// listedDays is how long a low day, or a file that lacked a column, is listed.
	listedDays = 14
	// newsDays is how long those and a gap are an incident. Some are never put right, so the incident must end by itself.
	newsDays = 3
	// A day is low under 1/lowShare of the median of up to usualDays earlier ones, given fewestDays of them.
	lowShare   = 4
	usualDays  = 28
	fewestDays = 5
)

// calendar returns the last thirteen weeks from one listing. A source without days has none.
func (c *checker) calendar(ctx context.Context, e *evidence, arrivals ledger.Arrivals) ([]Day, error) {
	if !e.Source.Dated() {
		return nil, nil
	}
	today := c.Config.Today(c.now)
	first := today.AddDays(1 - calendarDays)
	book := e.Book.Ledger(e.state.Epoch)
	tallies, err := book.Tallies(ctx, first, today)
	if err != nil {
		return nil, err
	}
	// An empty day and an adopted one have the same tally, so recent ones are looked into.
	var doubtful []string
	for date := today.AddDays(1 - listedDays); !date.After(today); date = date.AddDays(1) {
		if shard := landing.Shard("", date); tallies[shard].Files > 0 && tallies[shard].Rows == 0 {
			doubtful = append(doubtful, shard)
		}
	}
	shards, err := book.Read(ctx, doubtful...)
	if err != nil {
		return nil, err
	}
	waiting := c.waitsByDay(e)
	// In a backfill too big to see whole, an old day without a record may just not have had its turn.
	backlog := e.moreWaiting && len(waiting) > 0
	overdue := e.Source.FreshWithin > 0 && c.now.After(deadline(c.Config, e.Source, arrivals.At))

	days, horizon := make([]Day, calendarDays), e.Source.Horizon(c.now)
	for i := range days {
		date := first.AddDays(i)
		tally := tallies[landing.Shard("", date)]
		shard, lookedInto := shards[landing.Shard("", date)]
		if lookedInto {
			tally = shard.Tally()
		}
		day := Day{Date: date, Kind: IdleDay, Tally: tally, Waiting: waiting[date]}
		switch {
		case e.held.days[date]:
			day.Kind = HeldDay
		case len(day.Waiting) > 0:
			day.Kind = WaitingDay
		case tally.Files > 0 && e.Source.FileHasExpired(date, horizon):
			day.Kind = ExpiredDay
		case tally.Retracted > 0 && day.Read() == 0 && !unread(shard):
			day.Kind = RetractedDay
		case tally.Files > 0 && day.Read() == 0 && horizon.Drops(date):
			day.Kind = UncountedDay
		case day.Read() > 0 || lookedInto && !unread(shard):
			day.Kind = LoadedDay
			if usual, low := fallsShort(day, days[:i], date == today); low {
				day.Kind, day.Usual = LowDay, usual
			}
		case tally.Files > 0:
			day.Kind = UncountedDay
		case arrivals.FirstDay.IsZero() || date.Before(arrivals.FirstDay) || backlog || horizon.Drops(date):
		case e.Source.Delivers.Irregular() || !e.Source.Delivers.Has(date):
		case date.Before(arrivals.Day) || overdue && date.Before(today):
			day.Kind = MissingDay
		}
		days[i] = day
	}
	return days, nil
}

// waitsByDay describes the files that have landed and are not merged.
func (c *checker) waitsByDay(e *evidence) map[civil.Date][]string {
	awaited := "the next merge"
	if c.controls.IsPaused(e.Source.Name) {
		awaited = "the pause to end"
	} else if e.rebuilding() {
		awaited = "the rebuild to end"
	}
	waits := map[civil.Date][]string{}
	for day, files := range byDay(e.waiting()) {
		waits[day] = append(waits[day], e.countWaiting(files)+" waiting for "+awaited)
	}
	for day, files := range byDay(e.incomplete) {
		waits[day] = append(waits[day], e.describeWait(files))
	}
	return waits
}

func byDay(files []ledger.Delivery) map[civil.Date][]ledger.Delivery {
	days := map[civil.Date][]ledger.Delivery{}
	for _, file := range files {
		days[file.Day] = append(days[file.Day], file)
	}
	return days
}

// unread reports whether the shard has files whose rows were never counted.
func unread(shard ledger.Shard) bool {
	for _, record := range shard.Records {
		if current, _ := record.Current(); current.Status == ledger.Adopted || current.Status == ledger.Superseded {
			return true
		}
	}
	return false
}

// fallsShort compares a day with the median of earlier ones, or with that of its weekday where
// that is lower. A day in progress is judged only once it has the usual number of files.
func fallsShort(day Day, earlier []Day, inProgress bool) (usual int64, low bool) {
	var rows, files, sameWeekday []int64
	for _, other := range slices.Backward(earlier) {
		if other.Read() == 0 || other.Kind == WaitingDay || other.Kind == HeldDay || len(rows) == usualDays {
			continue
		}
		rows, files = append(rows, other.Read()), append(files, other.Files)
		if other.Date.Weekday() == day.Date.Weekday() {
			sameWeekday = append(sameWeekday, other.Read())
		}
	}
	if len(rows) < fewestDays || inProgress && day.Files < median(files) {
		return 0, false
	}
	usual = median(rows)
	if len(sameWeekday) >= 2 {
		usual = min(usual, median(sameWeekday))
	}
	return usual, day.Read()*lowShare < usual
}

func median(values []int64) int64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// Delivered reports whether the day has files.
func (d Day) Delivered() bool { return d.Kind != MissingDay && d.Kind != IdleDay }

// noteDays reports the gaps between deliveries, newest first, and the recent low and retracted days.
// Each is an incident while it is news. A gap is news from the delivery that follows it.
func (c *checker) noteDays(row *Row, e *evidence) {
	row.provisional = e.Source.Dated() && len(row.Days) == 0 // The calendar could not be read.
	firstNews := c.firstNewsDay(e)
	var gapIsNews, lowIsNews bool
	var gaps, low, retracted []string
	var gapEnd civil.Date
	var nextDelivery civil.Date
	missing := 0
	for i, day := range slices.Backward(row.Days) {
		switch {
		case day.Kind == MissingDay && !nextDelivery.IsZero(): // The days since the last delivery are the feed's staleness.
			missing, gapIsNews = missing+1, gapIsNews || !nextDelivery.Before(firstNews)
			if row.Days[i+1].Kind == MissingDay {
				gaps[len(gaps)-1] = day.Date.String() + " to " + gapEnd.String()
			} else {
				gaps, gapEnd = append(gaps, day.Date.String()), day.Date
			}
		case day.Kind == LowDay && i >= calendarDays-listedDays:
			lowIsNews = lowIsNews || !day.Date.Before(firstNews) && !e.Source.Delivers.Irregular()
			low = append(low, fmt.Sprintf("dt=%s has %s (usually %s)", day.Date, phrase.Counted(day.Read(), "row"), humanize.Comma(day.Usual)))
		case day.Kind == RetractedDay && i >= calendarDays-listedDays:
			retracted = append(retracted, "dt="+day.Date.String())
		}
		if day.Delivered() {
			nextDelivery = day.Date
		}
	}
	if missing > 0 {
		found := finding.Finding{Code: MissingDays, Message: phrase.Counted(missing, "missing day") + ": " + phrase.Few(gaps), Next: c.command("sync", e.Source.Name)}
		row.raiseIf(gapIsNews, found, "has missing days")
	}
	if len(low) > 0 {
		row.raiseIf(lowIsNews, finding.Finding{Code: LowVolume, Message: phrase.Few(low), Next: c.command("history", e.Source.Name)}, "has a day with few rows")
	}
	if len(retracted) > 0 { // Someone meant it, so it is no incident.
		row.note(finding.Finding{Code: RetractedDays, Message: "a retraction has left no rows of " + phrase.Few(retracted) + "; upload the right files, if there are any"})
	}
}

// firstNewsDay is the oldest dt that is still news. It allows for a feed whose files come days after their dt.
func (c *checker) firstNewsDay(e *evidence) civil.Date {
	lag := 0
	if newest := e.state.Absence; !newest.Day.IsZero() {
		lag = max(0, c.Config.Today(newest.Uploaded).DaysSince(newest.Day))
	}
	return c.Config.Today(c.now).AddDays(-newsDays - lag)
}
