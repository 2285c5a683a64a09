package row

import (
	"math"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/convert"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// extent gathers where a file's good rows lie: their partitions, their keys in each, their latest times, and their positions in a log.
type extent struct {
	// Each of these columns is nil unless the source has one, and files fill it.
	partition, key, eventTime *Column

	// days has the keys by the day in the partition column. The zero day stands for a row without one.
	days       map[day]*keySpan
	lastDay    day
	lastSpan   *keySpan
	eventTimes greatest
	feed       report.Feed
	// hasWholeRow says that some row should have had every column.
	hasWholeRow bool
}

// day is written YYYY-MM-DD.
type day [len(time.DateOnly)]byte

// keySpan is empty while least is above greatest.
type keySpan struct{ least, greatest int64 }

func newExtent(r *Row) extent {
	return extent{partition: r.column(r.Source.PartitionBy), key: r.column(r.Source.RangedKey()), eventTime: r.column(r.Source.EventTime), days: map[day]*keySpan{}}
}

// add takes in a row that is being written.
func (e *extent) add(r *Row) {
	if r.changes.position == nil && !r.isPartial {
		e.hasWholeRow = true
	} else {
		e.feed, e.hasWholeRow = e.feed.Union(r.feedOf()), e.hasWholeRow || !r.isPartial && !r.operation().Removes()
	}
	var at day
	if value := r.valueOf(e.partition); value != nil {
		at = day(value[1:])
	}
	if at != e.lastDay || e.lastSpan == nil {
		e.lastDay, e.lastSpan = at, e.spanOf(at)
	}
	if value := r.valueOf(e.key); value != nil {
		key := canonicalInt(value)
		e.lastSpan.widen(keySpan{key, key})
	}
	if value := r.valueOf(e.eventTime); value != nil {
		// Canonical times sort as text, down to the second.
		length := len(time.DateTime)
		if e.eventTime.Type == schema.Date {
			length = len(time.DateOnly)
		}
		e.eventTimes.add(value[1 : 1+length])
	}
}

func (e *extent) spanOf(at day) *keySpan {
	if e.days[at] == nil {
		e.days[at] = &keySpan{math.MaxInt64, math.MinInt64}
	}
	return e.days[at]
}

func (s *keySpan) widen(other keySpan) {
	s.least, s.greatest = min(s.least, other.least), max(s.greatest, other.greatest)
}

// canonicalInt reads the INT64 at the start of a text that the screen has written.
func canonicalInt(text []byte) (n int64) {
	sign := int64(1)
	for _, b := range text {
		switch {
		case jsonscan.IsDigit(b):
			n = n*10 + sign*int64(b-'0')
		case b == '-':
			sign = -1
		case b == ',':
			return n
		}
	}
	return n
}

// takeOver moves all that a fork has gathered into this one.
func (e *extent) takeOver(fork *extent) {
	for at, span := range fork.days {
		e.spanOf(at).widen(*span)
	}
	clear(fork.days)
	fork.lastSpan, e.feed, e.hasWholeRow = nil, e.feed.Union(fork.feed), e.hasWholeRow || fork.hasWholeRow
	for _, text := range fork.eventTimes {
		e.eventTimes.add(text)
	}
}

// describe fills in the summary of a file that has rows.
func (e *extent) describe(s *report.Summary, file File) {
	source := file.Source
	var starts []civil.Date
	var keys []report.KeyRange
	for at, span := range e.days {
		var start civil.Date
		switch {
		case at != day{}:
			parsed, _ := civil.ParseDate(string(at[:])) // The screen wrote it.
			start = source.PartitionGrain.Start(parsed)
		case source.Dated() && source.PartitionBy == schema.DayColumn:
			start = source.PartitionGrain.Start(file.Day)
		case e.partition != nil:
			s.Partitions.Null = true
		}
		if !start.IsZero() {
			starts = append(starts, start)
		}
		if span.least <= span.greatest {
			keys = append(keys, report.NewKeyRange(start, span.least, span.greatest))
		}
	}
	s.Partitions = s.Partitions.Union(schema.Partitions{Starts: starts})
	s.Feed, s.KeyFilled = s.Feed.Union(e.feed), len(source.Key) > 0 && source.RejectsNullKeys() && e.feed.LastTruncate == ""
	if !e.hasWholeRow {
		s.Absent, s.Unstated = nil, s.Absent
	}
	if e.key != nil {
		s.Keys = report.KeyRanges{Column: e.key.Name}.With(keys...)
	}
	if source.Dated() && source.EventTime == schema.DayColumn {
		s.EventTime = file.Day.In(time.UTC)
	}
	for _, text := range e.eventTimes {
		if parsed, ok := convert.ParseTime(text, ""); ok {
			s.EventTimes = append(s.EventTimes, parsed.In(time.UTC))
			s.EventTime = s.EventTimes[0]
		}
	}
}
