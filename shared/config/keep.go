package config

import (
	"fmt"
	"slices"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/schema"
)

// Horizon is what `keep` leaves at one time. The zero value keeps everything.
type Horizon struct {
	// Rows is the start of the first partition that is kept, and Uploads the first day of uploads whose error records are.
	Rows    civil.Date `json:"rows"`
	Uploads civil.Date `json:"uploads"`
}

// Horizon goes as BigQuery does: a partition expires when `keep` has passed since its end, in UTC.
func (s *Source) Horizon(now time.Time) Horizon {
	if s.Keep == 0 {
		return Horizon{}
	}
	first := civil.DateOf(now.UTC().Add(-s.Keep.Std()))
	return Horizon{s.PartitionGrain.Start(first), first}
}

// Drops reports whether rows of a day have expired. The zero day is NULL, which never does.
func (h Horizon) Drops(day civil.Date) bool { return !day.IsZero() && day.Before(h.Rows) }

// DropsAll reports whether all rows of a region have.
func (h Horizon) DropsAll(region schema.Region) bool {
	partitions, isKnown := region.Partitions()
	return isKnown && !partitions.Null && len(partitions.Starts) > 0 && h.Drops(partitions.Starts[len(partitions.Starts)-1])
}

// DropsErrorsOf reports whether the error records of a file that was uploaded then have.
func (h Horizon) DropsErrorsOf(uploaded time.Time) bool {
	return civil.DateOf(uploaded.UTC()).Before(h.Uploads)
}

// FileHasExpired reports whether the day in a file's name shows that all its rows have.
func (s *Source) FileHasExpired(day civil.Date, h Horizon) bool {
	return s.PartitionBy == schema.DayColumn && s.Dated() && h.Drops(day)
}

func (l *loader) keep(at string, s *Source) {
	by, _ := s.Columns.Fields.Find(s.PartitionBy)
	switch at += ".keep"; {
	case s.Keep == 0:
	case s.Keep.Std()%day != 0:
		l.fail(at, "%s is no whole number of days; write it like 400d", s.Keep)
	case s.Mode.Promise().Replaces == ByDay:
		l.fail(at, "mode latest replaces its rows with each snapshot, so they have no age; remove keep")
	case s.InParts():
		l.fail(at, "a change can build on an earlier one of any age, so none may expire; remove keep, and delete old rows in the database")
	case s.PartitionBy == "":
		l.fail(at, "rows expire by their partition; set partition_by")
	case s.DeleteWhen != "" && !s.ranksByPartition():
		l.fail(at, "a delete could expire before the row that it deletes, which would then come back; add %s to key, or put it first in order_by", s.PartitionBy)
	case by.Computed():
		l.fail(at, "a row's age must show as its file is read, and %s is computed later; partition by dt or by a column of the files", by.Name)
	}
}

// ranksByPartition reports whether a version in an older partition can never beat one in a newer.
func (s *Source) ranksByPartition() bool {
	return slices.Contains(s.Key, s.PartitionBy) || append(slices.Clip(s.OrderBy), schema.DayColumn)[0] == s.PartitionBy
}

func describeKeep(before, after *Source) string {
	days := func(d Duration) int64 { return int64(d.Std() / day) }
	switch {
	case before.Keep == 0:
		return fmt.Sprintf("drop all but the last %d days of its rows and error records, for good", days(after.Keep))
	case after.Keep == 0:
		return "keep its rows for ever; a rebuild brings back those that have expired, if their files are there"
	case after.Keep < before.Keep:
		return fmt.Sprintf("drop %d more days of its rows and error records, for good, and keep the last %d", days(before.Keep-after.Keep), days(after.Keep))
	}
	return fmt.Sprintf("keep %d more days; a rebuild brings back those that have expired, if their files are there", days(after.Keep-before.Keep))
}
