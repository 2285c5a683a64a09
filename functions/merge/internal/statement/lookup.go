package statement

import (
	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/report"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// lookup is the data of partitions.sql.
type lookup struct {
	Keys      *Keys
	Tables    []string
	Join      keyJoin
	Read      columns
	Partition column
	Touched   *sqltext.PartitionFilter
	// Ranged is set to measure that column on every day.
	Ranged *column
}

func newLookup(l Lake, tables []schema.TableID, of *Keys) lookup {
	data := lookup{Keys: of, Join: of.join(l), Partition: named(l.Source.PartitionBy), Touched: l.filter(l.Within)}
	data.Read = columns{data.Partition}
	if of != nil {
		data.Read = l.all().among(l.key(), data.Read)
	}
	for _, id := range tables {
		data.Tables = append(data.Tables, id.SQL())
	}
	return data
}

func (l lookup) job() warehouse.Job { return l.Keys.job("lookup", render("partitions.sql", l)) }

// Day is a row of Partitions.
type Day struct{ Day bigquery.NullDate }

// Partitions finds the days on which some tables have rows of some keys.
func Partitions(l Lake, tables []schema.TableID, of *Keys) warehouse.Job {
	return newLookup(l, tables, of).job()
}

// RegionOf returns the partitions that have the days. That is Anywhere in a table without partitions.
func RegionOf(source *config.Source, days ...Day) schema.Region {
	if source.PartitionBy == "" {
		return schema.Anywhere()
	}
	var found schema.Partitions
	for _, each := range days {
		if each.Day.Valid {
			found.Starts = append(found.Starts, source.PartitionGrain.Start(each.Day.Date))
		}
		found.Null = found.Null || !each.Day.Valid
	}
	return schema.Within(schema.Partitions{}.Union(found))
}

// KeysOfDay is a row of KeyRanges. Its keys are NULL if all of the day's are.
type KeysOfDay struct {
	Day             bigquery.NullDate
	Lowest, Highest bigquery.NullInt64
	Found           bool
}

// KeyRanges is Partitions for a batch's keys. For the same bytes it also gives the least and greatest stored key of every day.
func KeyRanges(b Batch) warehouse.Job {
	data := newLookup(b.Lake, b.Tables(), b.Keys())
	data.Ranged = new(named(b.Source.RangedKey()))
	return data.job()
}

// Measured returns the partitions that have the batch's keys, and the ranges of all.
func Measured(source *config.Source, days []KeysOfDay) (schema.Region, report.KeyRanges) {
	var found []Day
	var ranges []report.KeyRange
	for _, each := range days {
		var partition civil.Date
		if each.Day.Valid {
			partition = source.PartitionGrain.Start(each.Day.Date)
		}
		if each.Lowest.Valid {
			ranges = append(ranges, report.NewKeyRange(partition, each.Lowest.Int64, each.Highest.Int64))
		}
		if each.Found {
			found = append(found, Day{each.Day})
		}
	}
	return RegionOf(source, found...), report.KeyRanges{Column: source.RangedKey()}.With(ranges...)
}
