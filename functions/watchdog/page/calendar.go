package page

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"cloud.google.com/go/civil"
	"github.com/dustin/go-humanize"

	"github.com/freshet-data/freshet/functions/watchdog"
	"github.com/freshet-data/freshet/shared/phrase"
)

// calendar is one source's days, a week to a column.
type calendar struct {
	Name, Summary string
	Width         int
	Cells         []cell
	Months        []label
}

type cell struct {
	Date civil.Date
	Kind watchdog.DayKind
	X, Y int
	// Side and Inset place a square whose area follows the row count.
	Side, Inset float64
	Mark        string
	// Title says in words what the cell shows.
	Title string
}

type label struct {
	Text string
	X    int
}

const (
	cellSide     = 19
	cellPitch    = 22
	calendarLeft = 32
	calendarTop  = 18
)

// Listed are the cells that have something to say, newest first.
func (c calendar) Listed() []cell {
	listed := slices.DeleteFunc(slices.Clone(c.Cells), func(box cell) bool { return box.Kind == watchdog.IdleDay })
	slices.Reverse(listed)
	return listed
}

func drawCalendar(row watchdog.Row) calendar {
	c := calendar{Name: row.Name}
	var most, total int64 = 1, 0
	kinds := map[watchdog.DayKind]int{}
	// As in the finding, a missing day is one between deliveries. Those since the last are overdue.
	lastDelivery := -1
	for i, day := range row.Days {
		most, total = max(most, day.Read()), total+day.Read()
		kinds[day.Kind]++
		if day.Delivered() {
			lastDelivery = i
		}
	}
	overdue := len(slices.DeleteFunc(slices.Clone(row.Days[lastDelivery+1:]), func(day watchdog.Day) bool { return day.Kind != watchdog.MissingDay }))
	c.Summary = fmt.Sprintf("%s read · %s · %s", phrase.Counted(total, "row"),
		phrase.Counted(kinds[watchdog.MissingDay]-overdue, "missing day"), phrase.Counted(kinds[watchdog.LowDay], "low day"))
	for _, kind := range []watchdog.DayKind{watchdog.HeldDay, watchdog.RetractedDay, watchdog.WaitingDay} {
		if kinds[kind] > 0 {
			c.Summary += " · " + phrase.Counted(kinds[kind], string(kind)+" day")
		}
	}
	if overdue > 0 {
		c.Summary += " · " + phrase.Counted(overdue, "day") + " overdue"
	}

	afterMonday := (int(row.Days[0].Date.Weekday()) + 6) % 7
	for i, day := range row.Days {
		box := cell{Kind: day.Kind, X: calendarLeft + (i+afterMonday)/7*cellPitch, Y: calendarTop + (i+afterMonday)%7*cellPitch}
		box.Date, box.Mark, box.Title = day.Date, marks[day.Kind], fmt.Sprintf("dt=%s %s", day.Date, describeDay(day, i > lastDelivery))
		if day.Kind == watchdog.LoadedDay || day.Rows > 0 && (day.Kind == watchdog.WaitingDay || day.Kind == watchdog.HeldDay) {
			box.Side = max(4, math.Round(cellSide*math.Sqrt(float64(day.Read())/float64(most))))
			box.Inset = (cellSide - box.Side) / 2
		}
		if day.Date.Day == 1 || i == 0 && day.Date.Day < 15 {
			c.Months = append(c.Months, label{day.Date.Month.String()[:3], box.X})
		}
		c.Cells, c.Width = append(c.Cells, box), box.X+cellPitch+6
	}
	return c
}

// marks give each kind of day a shape, so that none rests on colour.
var marks = map[watchdog.DayKind]string{
	watchdog.LowDay: "▾", watchdog.MissingDay: "✕", watchdog.WaitingDay: "…", watchdog.HeldDay: "‖",
	watchdog.RetractedDay: "↶", watchdog.ExpiredDay: "–", watchdog.UncountedDay: "•",
}

// describeDay says all that is known of a day, so that no file hides the others.
func describeDay(day watchdog.Day, isAfterLastDelivery bool) string {
	var parts []string
	switch files := day.Files - day.Unloaded; {
	case day.Kind == watchdog.IdleDay:
		return "no files"
	case day.Kind == watchdog.MissingDay && isAfterLastDelivery:
		return "overdue"
	case day.Kind == watchdog.MissingDay:
		return "missing"
	case files == 0:
	case day.Read() > 0 || day.Kind == watchdog.LoadedDay || day.Kind == watchdog.LowDay:
		parts = append(parts, describeRows(day, files))
	default:
		parts = append(parts, phrase.Counted(files, "file")+" without a row count")
	}
	if day.Kind == watchdog.HeldDay && day.Held == 0 { // Such as an empty snapshot, or a mirror's deletions.
		parts = append(parts, "its delivery is held")
	}
	for _, files := range []share{{day.Held, "held"}, {day.Refused, "refused"}, {day.Retracted, "retracted"}} {
		if files.count > 0 {
			parts = append(parts, phrase.Counted(files.count, "file")+" "+files.fate)
		}
	}
	if day.Kind == watchdog.ExpiredDay {
		parts = append(parts, "older than keep, so the table has none of its rows")
	}
	return strings.Join(append(parts, day.Waiting...), "; ")
}

func describeRows(day watchdog.Day, files int64) string {
	text := phrase.Counted(day.Read(), "row") + " read from " + phrase.Counted(files, "file")
	if letGo := describeShares(share{day.Expired, "expired"}, share{day.Erased, "erased"}); letGo != "" {
		text += " (" + letGo + ")"
	}
	if day.Kind == watchdog.LowDay {
		text += ", usually " + humanize.Comma(day.Usual)
	}
	return text
}

// share is how many rows or files have met one fate.
type share struct {
	count int64
	fate  string
}

// describeShares leaves out those that are zero.
func describeShares(shares ...share) string {
	var parts []string
	for _, each := range shares {
		if each.count > 0 {
			parts = append(parts, humanize.Comma(each.count)+" "+each.fate)
		}
	}
	return strings.Join(parts, ", ")
}
