package watchdog

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/phrase"
)

// columnFault is a way in which a merged file can have no values in a column.
type columnFault struct {
	code    finding.Code
	absence ledger.Absence
	// does is what such a file does, and title what its layer does.
	does, title string
	// ifUsual is the setting that ends the incident for good.
	ifUsual string
}

func columnFaults(state ledger.State) []columnFault {
	return []columnFault{
		{AbsentColumns, state.Absence, "lacks declared columns, which load as NULL", "has a file that lacks columns", "mark them often_absent: true"},
		{BlankColumns, state.Blank, "has only NULL in columns that are usually filled", "has a file with blank columns", "add allow: [blank_column]"},
	}
}

// lacks returns the files to report, newest first: the feed's newest file however old, and the others of the last listedDays.
func (c *checker) lacks(e *evidence, absence ledger.Absence) []ledger.Lack {
	lacks := []ledger.Lack{{Columns: absence.Columns, File: absence.File, Uploaded: absence.Uploaded}}
	for _, lack := range slices.Backward(absence.Recent) {
		// In a change feed, a file of deletes lacks columns as a matter of course.
		if lack.File != absence.File && c.isWithin(listedDays, lack.Uploaded) && e.Source.DeleteWhen == "" {
			lacks = append(lacks, lack)
		}
	}
	for i := range lacks {
		lacks[i].Columns = e.Source.Expected(lacks[i].Columns)
	}
	return slices.DeleteFunc(lacks, func(lack ledger.Lack) bool { return len(lack.Columns) == 0 })
}

func (c *checker) isWithin(days int, t time.Time) bool { return !c.now.After(t.AddDate(0, 0, days)) }

func (c *checker) placeOf(e *evidence, lack ledger.Lack) ledger.Place {
	return ledger.Place{Shard: landing.Shard(lack.File, landing.Place(c.Config, e.Source, lack.File).Day), Name: lack.File}
}

// readLacking makes no call for a source whose files have all their columns.
func (c *checker) readLacking(ctx context.Context, e *evidence) (err error) {
	var shards []string
	for _, fault := range columnFaults(e.state) {
		for _, lack := range c.lacks(e, fault.absence) {
			shards = append(shards, c.placeOf(e, lack).Shard)
		}
	}
	e.lacking, err = e.Book.Ledger(e.state.Epoch).Read(ctx, shards...)
	return err
}

// isGivenUp reports whether the file's rows have left the table with a retraction, or with the file in a mirror.
func (c *checker) isGivenUp(e *evidence, lack ledger.Lack) bool {
	record := e.lacking.Record(c.placeOf(e, lack))
	return record.Deleted || slices.ContainsFunc(record.Versions, func(v ledger.Version) bool {
		return v.Status == ledger.Retracted && v.Uploaded.Equal(lack.Uploaded)
	})
}

// noteLackingColumns raises an incident while the newest file lacks a column, and for newsDays after any other that did.
func (c *checker) noteLackingColumns(row *Row, e *evidence) {
	for _, fault := range columnFaults(e.state) {
		lacks := slices.DeleteFunc(c.lacks(e, fault.absence), func(lack ledger.Lack) bool { return c.isGivenUp(e, lack) })
		if len(lacks) == 0 {
			continue
		}
		last := lacks[0]
		found := finding.Finding{Code: fault.code, Since: last.Uploaded, Next: c.trace(last.File)}
		which, isNews := "an earlier file", c.isWithin(newsDays, last.Uploaded)
		if last.File == fault.absence.File {
			which, isNews, found.Since = "the newest file", true, fault.absence.Since
		}
		found.Message = fmt.Sprintf("%s, %q, %s: %s", which, last.File, fault.does, phrase.Few(last.Columns))
		var others []string
		for _, other := range lacks[1:] {
			others = append(others, fmt.Sprintf("%q (%s)", other.File, phrase.Few(other.Columns)))
		}
		if len(others) > 0 {
			found.Message += "; likewise " + phrase.Few(others)
		}
		found.Message += "; upload a fixed file under its name, or retract it; if that is usual, " + fault.ifUsual
		row.raiseIf(isNews, found, fault.title)
	}
}

// noteUnstated reports values that partial updates have left out. Files come in any order, so that is an incident only if it lasts.
func (c *checker) noteUnstated(row *Row, e *evidence) {
	counts := slices.DeleteFunc(slices.Clone(e.state.Unstated), func(each ledger.Unstated) bool { return len(e.Source.Expected([]string{each.Name})) == 0 })
	if len(counts) == 0 {
		return
	}
	row.raiseIf(c.now.Sub(e.state.UnstatedSince) > c.grace(), finding.Finding{
		Code: UnstatedValues, Since: e.state.UnstatedSince,
		Message: ledger.DescribeUnstated(counts) + "; upload the earlier changes or a snapshot of those rows; if NULL is meant, mark the columns often_absent: true",
	}, "has values that no file states")
}
