package ledger

import (
	"slices"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
)

// Arrivals is the evidence that a feed is alive.
type Arrivals struct {
	// At is when new data last arrived, in File.
	At   time.Time `json:"at,omitzero"`
	File string    `json:"file,omitempty"`
	// FirstDay and Day are the oldest and newest dt that hold rows.
	FirstDay civil.Date `json:"first_day,omitzero"`
	Day      civil.Date `json:"day,omitzero"`
	// EventTime is the greatest value of the event_time column.
	EventTime time.Time `json:"event_time,omitzero"`
	// EventTimes are its greatest distinct values, greatest first.
	EventTimes []time.Time `json:"event_times,omitempty"`
	// Discounted says why the newest file with rows did not count, if it did not.
	Discounted Problem `json:"discounted,omitzero"`
	// Contents holds the size and checksum of recent files.
	Contents []uint64 `json:"contents,omitempty"`
}

const (
	keptContents   = 256
	keptEventTimes = 16
	// A folder's files may come until the end of the next day and still count in full.
	deliveryDays = 2
)

// Delivery is a file, as far as it shows that its feed is alive.
type Delivery struct {
	landing.Object
	Day civil.Date
	// Rows counts its good rows. A refused file has none.
	Rows int64
	// IsEmpty says that it is sound, and has no row at all.
	IsEmpty bool
	// EventTimes are the greatest values of its event_time column.
	EventTimes []time.Time
	// Unread says that the file has not been screened, so that it is taken to advance the event time.
	Unread bool
}

// Delivery returns what the screen has found.
func (s Screened) Delivery() Delivery {
	return Delivery{Object: s.Object, Day: s.Day, Rows: s.Rows, IsEmpty: s.Rows+s.Rejected == 0 && s.Refusal == "", EventTimes: distinctTimes(s.EventTimes, s.EventTime)}
}

// Unread is the delivery of a file that has not been screened. One that is not empty is taken to have rows.
func Unread(file landing.File) Delivery {
	return Delivery{Object: file.Object, Day: file.Day, Rows: min(file.Size, 1), Unread: true}
}

// With returns the evidence after more files, of which only those with rows can count.
func (a Arrivals) With(cfg *config.Config, source *config.Source, files []Delivery) Arrivals {
	a, _ = a.Judge(cfg, source, files)
	return a
}

// Judge is With, and also says by id why a file did not count.
func (a Arrivals) Judge(cfg *config.Config, source *config.Source, files []Delivery) (Arrivals, map[string]string) {
	a.Contents = slices.Clone(a.Contents)
	discounted := map[string]string{}
	for _, file := range slices.SortedFunc(slices.Values(files), func(x, y Delivery) int { return x.Compare(y.Object) }) {
		discounted[file.ID()] = "it has no good row"
		if file.Rows > 0 || file.IsEmpty && source.AllowIdentical && source.Mode.Promise().Replaces == config.ByDay { // The dump of an empty table.
			discounted[file.ID()] = a.add(cfg, source, file)
		}
	}
	a.Contents = a.Contents[max(0, len(a.Contents)-keptContents):]
	return a, discounted
}

// add returns why the file does not count in full, if it does not.
func (a *Arrivals) add(cfg *config.Config, source *config.Source, file Delivery) (reason string) {
	repeated := a.remember(file.Object)
	if a.FirstDay.IsZero() || file.Day.Before(a.FirstDay) {
		a.FirstDay = file.Day
	}

	// A mistyped date far ahead must not make every later file look old.
	horizon := cfg.Today(file.Uploaded).AddDays(1)
	backfill := file.Day.Before(a.Day)
	if !backfill && !file.Day.After(horizon) {
		a.Day = file.Day
	}
	advances := a.advance(file)
	at := file.Uploaded
	if due := file.Day.AddDays(deliveryDays).In(cfg.Timezone.Location()); !file.Day.IsZero() && due.Before(at) {
		at = due.UTC()
	}

	switch {
	case backfill:
		reason = "it is a backfill of an older day"
	case repeated && !source.AllowIdentical:
		reason = "it repeats an earlier file byte for byte"
	case source.EventTime != "" && !advances && !file.Unread:
		reason = "its " + source.EventTime + " does not advance"
	case !at.After(a.At):
	case at.Before(file.Uploaded):
		a.At, a.File, a.Discounted, reason = at, file.Name, Problem{}, "its dt is days older than its upload"
	default:
		a.At, a.File, a.Discounted = at, file.Name, Problem{}
	}
	if reason != "" && file.Uploaded.After(a.At) && file.Uploaded.After(a.Discounted.At) {
		a.Discounted = Problem{file.Name, reason, file.Uploaded}
	}
	return reason
}

// ContentOf joins a file's size and checksum. It is zero without a checksum, because a size alone proves nothing.
func ContentOf(file landing.Object) uint64 {
	if !file.HasChecksum() {
		return 0
	}
	return uint64(file.Size)<<32 | uint64(file.CRC32C)
}

// remember reports whether a recent file had the same bytes.
func (a *Arrivals) remember(file landing.Object) (repeated bool) {
	if !file.HasChecksum() {
		return false
	}
	content := ContentOf(file)
	repeated = slices.Contains(a.Contents, content)
	a.Contents = append(slices.DeleteFunc(a.Contents, func(c uint64) bool { return c == content }), content)
	return repeated
}

// advance takes in the file's event times, and reports whether any is new and later than all that
// had come to pass at its upload. Times in the future set no bar, as they may be mistyped.
func (a *Arrivals) advance(file Delivery) bool {
	known := distinctTimes(a.EventTimes, a.EventTime)
	var bar time.Time
	if i := slices.IndexFunc(known, func(t time.Time) bool { return !t.After(file.Uploaded) }); i >= 0 {
		bar = known[i]
	}
	advances := slices.ContainsFunc(file.EventTimes, func(t time.Time) bool { return t.After(bar) && !slices.ContainsFunc(known, t.Equal) })
	if all := distinctTimes(known, file.EventTimes...); len(all) > 0 {
		a.EventTime, a.EventTimes = all[0], all[:min(len(all), keptEventTimes)]
	}
	return advances
}

// distinctTimes sorts the times that are set, greatest first.
func distinctTimes(times []time.Time, more ...time.Time) []time.Time {
	all := slices.DeleteFunc(slices.Concat(times, more), time.Time.IsZero)
	slices.SortFunc(all, func(a, b time.Time) int { return b.Compare(a) })
	return slices.CompactFunc(all, time.Time.Equal)
}
