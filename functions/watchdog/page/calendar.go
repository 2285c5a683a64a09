package page

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/freshet-data/freshet/functions/watchdog"
)

// calendar is one source's days, a week to a column.
type calendar struct {
	Name, Summary string
	Width         int
	Cells         []cell
	Months        []label
}

type cell struct {
	Kind watchdog.DayKind
	X, Y int
	// Side and Inset place a square whose area follows the row count.
	Side, Inset float64
	Mark, Title string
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

func drawCalendar(row watchdog.Row) calendar {
	c := calendar{Name: row.Name}
	var most, total int64 = 1, 0
	kinds := map[watchdog.DayKind]int{}
	for _, day := range row.Days {
		most, total = max(most, day.Rows), total+day.Rows
		kinds[day.Kind]++
	}
	c.Summary = fmt.Sprintf("%s rows · %d missing · %d low", humanize.Comma(total), kinds[watchdog.MissingDay], kinds[watchdog.LowDay])

	afterMonday := (int(row.Days[0].Date.Weekday()) + 6) % 7
	for i, day := range row.Days {
		box := cell{Kind: day.Kind, X: calendarLeft + (i+afterMonday)/7*cellPitch, Y: calendarTop + (i+afterMonday)%7*cellPitch}
		var text string
		switch rows := "rows: " + humanize.Comma(day.Rows); day.Kind {
		case watchdog.LoadedDay:
			text, box.Side = rows, max(4, math.Round(cellSide*math.Sqrt(float64(day.Rows)/float64(most))))
			box.Inset = (cellSide - box.Side) / 2
		case watchdog.LowDay:
			text, box.Mark = rows+", usually "+humanize.Comma(day.Usual), "▾"
		case watchdog.MissingDay:
			text, box.Mark = "missing", "✕"
		case watchdog.WaitingDay:
			text, box.Mark = "landed, and not merged yet", "…"
		case watchdog.UncountedDay:
			text, box.Mark = "has files, and no row count", "•"
		default:
			text = "no files"
		}
		box.Title = fmt.Sprintf("dt=%s %s", day.Date, text)
		if day.Date.Day == 1 || i == 0 && day.Date.Day < 15 {
			c.Months = append(c.Months, label{day.Date.Month.String()[:3], box.X})
		}
		c.Cells, c.Width = append(c.Cells, box), box.X+cellPitch+6
	}
	return c
}
