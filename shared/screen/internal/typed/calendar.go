package typed

import (
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/screen/internal/convert"
)

// Calendar is how a file counts the days of old dates. The zero value is the Gregorian calendar
// extended backwards, which both formats specify.
type Calendar int

const (
	// hybrid is Spark's legacy calendar, which is Julian before October 1582.
	hybrid Calendar = iota + 1
	// doubtful may be hybrid, or is hybrid in a time zone whose old offsets were those of the writer's JVM.
	doubtful
)

// Calendars are those of one file. Timestamps without a zone are always Gregorian.
type Calendars struct{ Dates, Timestamps, Int96 Calendar }

var (
	gregorianReform = time.Date(1582, time.October, 15, 0, 0, 0, 0, time.UTC)
	// zonesAgree is when Java's old and new time zones begin to have the same offsets.
	zonesAgree = time.Date(1900, time.January, 1, 0, 0, 0, 0, time.UTC)

	namesOfUTC = []string{"UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z", "+00:00"}
)

// CalendarsOf reads a file's metadata by the rules of Spark's DataSourceUtils.
func CalendarsOf(metadata map[string][]byte) Calendars {
	has := func(key string) bool {
		_, found := metadata["org.apache.spark."+key]
		return found
	}
	if !has("version") {
		if has("sql.parquet.row.metadata") || has("legacyDateTime") || has("legacyINT96") { // An early Spark, or a tool that imitates one.
			return Calendars{doubtful, doubtful, doubtful}
		}
		return Calendars{}
	}
	version, legacyTimes := string(metadata["org.apache.spark.version"]), doubtful
	if slices.Contains(namesOfUTC, string(metadata["org.apache.spark.timeZone"])) {
		legacyTimes = hybrid
	}
	var c Calendars
	if version < "3.0.0" || has("legacyDateTime") {
		c.Dates, c.Timestamps = hybrid, legacyTimes
	}
	if version < "3.1.0" || has("legacyINT96") {
		c.Int96 = legacyTimes
	}
	return c
}

// read returns the time that the writer meant, in UTC, or else the stored one and a mark.
func (c Calendar) read(stored, certainFrom time.Time) (t time.Time, mark string) {
	switch t = stored.UTC(); {
	case c == doubtful && t.Before(certainFrom):
		return t, convert.DoubtfulMark
	case c == hybrid && t.Before(gregorianReform):
		return fromJulian(t), ""
	}
	return t, ""
}

// fromJulian gives a time the year, month and day that it has in the Julian calendar.
// A leap day that the Gregorian calendar lacks becomes March 1, as in Spark.
func fromJulian(t time.Time) time.Time {
	const cycle = (4*365 + 1) * 86400
	// Every four Julian years are like the four that began on 2000-03-01.
	julianYearZero := time.Date(0, time.February, 28, 0, 0, 0, 0, time.UTC) // Its March 1.
	seconds := t.Unix() - julianYearZero.Unix()
	within := (seconds%cycle + cycle) % cycle
	alike := time.Date(2000, time.March, 1, 0, 0, int(within), t.Nanosecond(), time.UTC)
	return alike.AddDate(int((seconds-within)/cycle*4)-2000, 0, 0)
}
