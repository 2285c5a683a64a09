package report

import (
	"regexp"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
)

// RawType is set for a column that BigQuery's reader would not read as the screen does. The Source table
// then shows what the file holds, and not a value that differs from the lake's.
func RawType(reading config.Reading, f schema.Field) schema.Type {
	isNumber := f.Type.Exact() || f.Type == schema.Float64
	switch parquet := reading.Format == config.Parquet; {
	case parquet && f.Unit != "":
		return schema.Int64
	case parquet && f.Type == schema.Timestamp && reading.TimestampZone.Location() != time.UTC:
		return schema.DateTime // The reader has no time zone for Parquet.
	case parquet && (f.Type == schema.JSON || f.Type == schema.Interval || f.Type == schema.Range):
		return schema.String // The reader makes none of these from Parquet.
	case parquet:
	case f.Unit != "", isNumber && reading.DecimalSeparator == ",":
		return schema.String
	case f.Type == schema.Date && reading.DateFormat != "" && ReaderDateFormat(reading.DateFormat) == "":
		return schema.String
	case f.Type == schema.Range && !reading.Format.HasCells(): // Google documents its form in CSV alone.
		return schema.JSON
	}
	return ""
}

var (
	// BigQuery has no M, and its D is the day of the week. Before a separator, MM and DD take one digit too.
	toTwoLetters = strings.NewReplacer("MONTH", "MONTH", "MON", "MON", "MM", "MM", "M", "MM", "DD", "DD", "D", "DD")
	// YY is left out, as BigQuery puts every such year in this century.
	readableDate = regexp.MustCompile(`^(YYYY|MONTH|MON|MM|DD|[-./,';: ])+$`)
)

// ReaderDateFormat returns the format as BigQuery's reader takes it, or "" if it cannot.
func ReaderDateFormat(format config.DateFormat) string {
	if elements := toTwoLetters.Replace(string(format)); readableDate.MatchString(elements) {
		return elements
	}
	return ""
}
