package ledger

import (
	"slices"

	"cloud.google.com/go/civil"
)

// RecordedDay is a snapshot that a history has. Time and Completer are as in Snapshot.
type RecordedDay struct {
	Day       civil.Date `json:"day"`
	Time      string     `json:"time,omitempty"`
	Completer int64      `json:"completer,omitempty"`
}

// RecordedDays has one for each day, oldest first.
type RecordedDays []RecordedDay

// Find returns the position of a day, or where it would be.
func (all RecordedDays) Find(day civil.Date) (int, bool) {
	return slices.BinarySearchFunc(all, day, func(r RecordedDay, day civil.Date) int { return r.Day.Compare(day) })
}

// Of returns that of a day, if the history has it.
func (all RecordedDays) Of(day civil.Date) (RecordedDay, bool) {
	if i, found := all.Find(day); found {
		return all[i], true
	}
	return RecordedDay{}, false
}

// With returns them with another snapshot for its day.
func (all RecordedDays) With(s Snapshot) RecordedDays {
	others := all.Without(func(day civil.Date) bool { return day == s.Day })
	i, _ := others.Find(s.Day)
	return slices.Insert(others, i, RecordedDay{s.Day, s.Time, s.Completer})
}

// Without leaves out some days.
func (all RecordedDays) Without(isLeftOut func(civil.Date) bool) RecordedDays {
	return slices.DeleteFunc(slices.Clone(all), func(r RecordedDay) bool { return isLeftOut(r.Day) })
}

// Last is the newest day, or zero.
func (all RecordedDays) Last() civil.Date {
	if len(all) == 0 {
		return civil.Date{}
	}
	return all[len(all)-1].Day
}
