package statement

import (
	"regexp"
	"strings"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/reject"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file has the statements on the error table.

// The error table is partitioned by its files' upload day, which is known before a job runs.
const (
	ErrorsPartition = "timestamp"
	ErrorsGrain     = config.Daily
)

// uploads selects the partitions that have the files' records.
func uploads(files []landing.Object) *sqltext.PartitionFilter {
	var days schema.Partitions
	for _, file := range files {
		days.Starts = append(days.Starts, civil.DateOf(file.Uploaded.UTC()))
	}
	return &sqltext.PartitionFilter{Column: sqltext.Column{Name: ErrorsPartition, Type: schema.Timestamp}, Grain: ErrorsGrain, Partitions: schema.Partitions{}.Union(days)}
}

func ids(name string, files []landing.Object) warehouse.List {
	list := warehouse.List{Name: name}
	for _, file := range files {
		list.Values = append(list.Values, file.ID())
	}
	return list
}

// Records is where new error records are read from. The zero value has none.
type Records struct {
	from  string
	input *warehouse.Input
}

// RecordsInCopies reads them from the screen's copies.
func RecordsInCopies(uris []string) Records {
	if len(uris) == 0 {
		return Records{}
	}
	return Records{warehouse.InputTable, &warehouse.Input{URIs: uris, Columns: Bare(reject.Columns)}}
}

// RecordsInTable reads them from the error table of a trial.
func RecordsInTable(id schema.TableID) Records { return Records{from: id.SQL()} }

// WriteErrors stores the records of some files. Those of the closed files are resolved at once.
func WriteErrors(source *config.Source, records Records, files, closed []landing.Object, now time.Time) warehouse.Job {
	type errors struct {
		Table, Records string
		Uploads        *sqltext.PartitionFilter
		Now            time.Time
		// Withholds says that a stored record may hold more of its row than the source now keeps.
		Withholds bool
	}
	data := errors{source.ErrorsID().SQL(), records.from, uploads(files), now, !source.Withheld().IsZero()}
	return warehouse.Job{Task: ledger.ErrorsTask, SQL: render("errors.sql", data), Input: records.input, Lists: []warehouse.List{ids("files", files), ids("closed", closed)}}
}

// Resolve resolves the open records of some files, apart from those that are among the new ones.
func Resolve(source *config.Source, records Records, files []landing.Object, now time.Time) warehouse.Job {
	type resolve struct {
		Table, Records string
		Uploads        *sqltext.PartitionFilter
		Now            time.Time
	}
	data := resolve{source.ErrorsID().SQL(), records.from, uploads(files), now}
	return warehouse.Job{Task: ledger.ErrorsTask, SQL: render("resolve.sql", data), Input: records.input, Lists: []warehouse.List{ids("reviewed", files)}}
}

// ofFiles is the data of a statement about the records of some files.
type ofFiles struct {
	Table   string
	Uploads *sqltext.PartitionFilter
}

// DeleteErrors deletes all records of some files.
func DeleteErrors(source *config.Source, files []landing.Object) warehouse.Job {
	sql := render("delete_errors.sql", ofFiles{source.ErrorsID().SQL(), uploads(files)})
	return warehouse.Job{Task: ledger.ErrorsTask, SQL: sql, Lists: []warehouse.List{ids("files", files)}}
}

// EraseErrors deletes some records of the files, and clears the message of others. Both go by id.
func EraseErrors(source *config.Source, files []landing.Object, deleted, cleared []string) warehouse.Job {
	sql := render("erase_errors.sql", ofFiles{source.ErrorsID().SQL(), uploads(files)})
	return warehouse.Job{Task: ledger.ErrorsTask, SQL: sql, Lists: []warehouse.List{{Name: "deleted", Values: deleted}, {Name: "cleared", Values: cleared}}}
}

// Payloads gives a report.Payload for each rejected row of a file.
func Payloads(source *config.Source, file landing.Object) warehouse.Job {
	files := []landing.Object{file}
	return warehouse.Job{Task: "replay", SQL: render("payloads.sql", ofFiles{source.ErrorsID().SQL(), uploads(files)}), Lists: []warehouse.List{ids("files", files)}}
}

// OpenFile is a generation that has unresolved error records.
type OpenFile struct {
	OfFile
	Uploaded time.Time
	// Refused says that the records do not hold the file's rows.
	Refused bool
	Count   int64
}

// OpenErrors gives each OpenFile, oldest first.
func OpenErrors(source *config.Source) warehouse.Job {
	return warehouse.Job{Task: "replay", SQL: render("open_errors.sql", table{source.ErrorsID().SQL()})}
}

// Withhold clears what the source no longer keeps from the records of files uploaded before a time.
// If any files are given, it reads only their partitions.
func Withhold(source *config.Source, before time.Time, files []landing.Object) warehouse.Job {
	type withhold struct {
		Table   string
		Before  time.Time
		Uploads *sqltext.PartitionFilter
		// Fields matches the names of the ignored fields. It is empty where no payload is kept.
		Fields string
	}
	data := withhold{Table: source.ErrorsID().SQL(), Before: before}
	if len(files) > 0 {
		data.Uploads = uploads(files)
	}
	if source.KeepsPayloads() {
		data.Fields = "(?i)" + join(source.IgnoreFields, "|", func(pattern string) string {
			path := strings.Split(strings.TrimRight(pattern, ".*"), ".")
			return strings.ReplaceAll(regexp.QuoteMeta(path[len(path)-1]), "_", "[-_ ]")
		})
	}
	return warehouse.Job{Task: ledger.ErrorsTask, SQL: render("withhold.sql", data)}
}
