package merge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/private"
)

// This file keeps a failed upload from replacing the rows of the file that it overwrote.

// emptyOverwrite says why a file must not replace the rows of an earlier generation that are in the table, or on their way there.
func (w *workload) emptyOverwrite(file ledger.Screened) (private.Text, bool) {
	if file.Rows > 1 {
		return private.Text{}, false
	}
	var earlier []ledger.Version
	for _, record := range []ledger.Record{w.record(file), w.lakeShards[file.Shard()].Records[file.Name]} {
		earlier = append(earlier, slices.DeleteFunc(slices.Clone(record.Versions), func(v ledger.Version) bool { return !slices.Contains(record.Holds, v.Generation) })...)
	}
	for _, other := range w.files {
		if other.Name == file.Name && other.Passed == "" {
			earlier = append(earlier, outline(other))
		}
	}
	i := slices.IndexFunc(earlier, func(v ledger.Version) bool { return empties(outline(file), v) })
	if i < 0 {
		return private.Text{}, false
	}
	cause := private.Plain("it has no good row")
	if file.Rows > 0 {
		cause = private.Sprintf("it has one record, which lacks %s and has undeclared fields, as an error page would", strings.Join(file.Absent, ", "))
	} else if len(file.Reasons) > 0 {
		cause = private.Sprintf("it has no good row (%s)", file.Reasons[0])
	}
	return private.Sprintf("%s, so it does not replace the rows of the file that it overwrote; upload it again, or take those rows back with `%s`",
		cause, finding.NewCommand("retract", fmt.Sprintf("%s#%d", file.Name, earlier[i].Generation))), true
}

// outline is as much of a file's version as empties needs.
func outline(file ledger.Screened) ledger.Version {
	return ledger.Version{Generation: file.Generation, Uploaded: file.Uploaded, Rows: file.Rows, Absent: file.Absent, Unknown: file.Unknown}
}

// empties reports whether a generation is a failed upload over an earlier one with rows. It has
// no good row, or it has one record in place of several with other fields than those had.
func empties(v, earlier ledger.Version) bool {
	isErrorPage := v.Rows == 1 && earlier.Rows > 1 && len(v.Absent) > len(earlier.Absent) && len(v.Unknown) > len(earlier.Unknown)
	return earlier.Rows > 0 && earlier.Object("").Compare(v.Object("")) < 0 && (v.Rows == 0 || isErrorPage)
}

// isCorrected reports whether a newer generation has taken the place of the object's, so that its error records no longer apply.
// One without a good row does not take the place of one that had some.
func isCorrected(record ledger.Record, object landing.Object) bool {
	version, _ := record.Version(object.Generation)
	return slices.ContainsFunc(record.Versions, func(newer ledger.Version) bool {
		return newer.Stands() && newer.Object(object.Name).Compare(object) > 0 && (newer.Rows > 0 || newer.Status != ledger.Merged || version.Rows == 0)
	})
}

// refuseEmptyOverwrites takes a generation with rows that is merged after a later one that empties it.
// Had it come first, that one would have been refused, and the order of events must leave no trace.
func refuseEmptyOverwrites(record ledger.Record, earlier ledger.Version) {
	for i, v := range record.Versions {
		if v.Status == ledger.Merged && empties(v, earlier) {
			record.Versions[i].Status = ledger.Refused
		}
	}
}
