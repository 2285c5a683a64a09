package plan

import (
	"slices"
	"strings"

	"github.com/freshet-data/freshet/functions/merge/internal/hold"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
)

// This file has the rules of the loss check, which a rebuild and every repair pass.

// Rebuilt is what reading files again has given, or is foreseen to give.
type Rebuilt struct {
	// Records go by the name of the object.
	Records map[string]ledger.Record
	// Snapshots and RecordedDays are as in the state.
	Snapshots    ledger.Snapshots
	RecordedDays ledger.RecordedDays
	// Waiting has the names of the landed files whose folder is not complete.
	Waiting map[string]bool
}

// RebuiltIn takes the state and the ledger of the table that was filled.
func RebuiltIn(state ledger.State, shards ledger.Shards) Rebuilt {
	return Rebuilt{Records: shards.ByName(), Snapshots: state.Snapshots, RecordedDays: state.RecordedDays}
}

// Waiting returns those names from a listing.
func (s Setup) Waiting(listing landing.Listing) map[string]bool {
	waiting, completion := map[string]bool{}, listing.Completion(s.Source)
	for _, file := range listing.With(landing.Admitted) {
		if completion.Awaited(file.Name) != "" {
			waiting[file.Name] = true
		}
	}
	return waiting
}

// GivesBack reports whether a rebuilt table has a stored file's rows, or what rightly takes their place.
func (s Setup) GivesBack(file landing.File, rebuilt Rebuilt) bool {
	_, wasRead := rebuilt.Records[file.Name]
	return (wasRead || !rebuilt.Waiting[file.Name] || rebuilt.Snapshots.Outdates(file.Placement)) && s.Mode.GivesBack(file, rebuilt)
}

// Version returns what became of a generation, if it was read.
func (r Rebuilt) Version(object landing.Object) (ledger.Version, bool) {
	return r.Records[object.Name].Version(object.Generation)
}

// Done is a generation, with what the ledger says of it.
type Done struct {
	landing.File
	Version ledger.Version
}

// Foreseen takes each of the files to load with the rows that its version has, and at least one.
func Foreseen(files []Done) Rebuilt {
	foreseen := Rebuilt{Records: map[string]ledger.Record{}}
	for _, file := range files {
		version := ledger.Version{Generation: file.Generation, Uploaded: file.Uploaded, Status: ledger.Merged, Rows: max(file.Version.Rows, 1)}
		foreseen.Records[file.Name] = foreseen.Records[file.Name].With(version)
		foreseen.Snapshots = foreseen.Snapshots.WithNewer(ledger.SnapshotOf(file.Placement))
	}
	return foreseen
}

// LostFiles counts the stored rows whose files are not given back, and returns those files.
func (s Setup) LostFiles(stored []statement.Origin, rebuilt Rebuilt) (rows int64, files []landing.Object) {
	for _, origin := range stored {
		if origin.File.Valid && !s.GivesBack(s.Place(origin.Object()), rebuilt) {
			rows, files = rows+origin.Count, append(files, origin.Object())
		}
	}
	return rows, files
}

// HeldShrink says why a mirror would hold the change from the stored rows to the rebuilt ones, if it would.
// It also returns the rows and the files that have been deleted or overwritten.
func (s Setup) HeldShrink(stored []statement.Origin, rebuilt Rebuilt) (reason string, rows int64, files []landing.Object) {
	var size hold.Size
	isStored := map[string]bool{}
	for _, origin := range stored {
		file := s.Place(origin.Object())
		_, isRead := rebuilt.Version(file.Object)
		if size.Before, isStored[file.ID()] = size.Before+origin.Count, true; !isRead && file.Verdict == landing.Admitted {
			rows, files = rows+origin.Count, append(files, file.Object)
		}
	}
	size.After = size.Before - rows
	for name, record := range rebuilt.Records {
		for _, version := range s.Mode.Stored(record) {
			if !isStored[version.Object(name).ID()] {
				size.After += version.Rows - version.Counts.Filtered
			}
		}
	}
	if doubts := hold.Judge(hold.Case{Source: s.Source, Size: &size}, []config.Safeguard{config.Shrink}); len(doubts) > 0 && s.Mode.WatchesDeletions() {
		return doubts[0].Reason, rows, files
	}
	return "", 0, nil
}

// LostRivals returns those of the files that may hold earlier versions, and that do not give all their rows again.
func (s Setup) LostRivals(rivals []Done, rebuilt Rebuilt) (files []landing.Object) {
	for _, rival := range rivals {
		again, read := rebuilt.Version(rival.Object)
		heldBehindAnother := again.Status == ledger.Held && !rebuilt.Snapshots.Of(rival.Branch).Day.IsZero()
		if !heldBehindAnother && (!s.GivesBack(rival.File, rebuilt) || read && again.Rows+again.LetGo < rival.Version.Rows) {
			files = append(files, rival.Object)
		}
	}
	return files
}

// Rejecting returns the generations that have loaded with some of their lines rejected.
func (r Rebuilt) Rejecting() (files []landing.Object) {
	for name, record := range r.Records {
		for _, v := range record.Versions {
			if v.Status == ledger.Merged && v.Counts.Rejected > 0 {
				files = append(files, v.Object(name))
			}
		}
	}
	return files
}

// ForeignColumns returns the dotted paths of a stored table's columns that no landed file has filled,
// apart from those that the source has been told not to store.
func ForeignColumns(table Table, state ledger.State, unwanted []string) (paths []string) {
	for _, kept := range table.Kept {
		// Whoever wrote adopted rows has filled a column that was declared, too.
		fromFiles := WasDeclared(state, kept.Column) && !state.AdoptedRows
		if !fromFiles && !containsFold(unwanted, kept.Column) {
			paths = append(paths, kept.Column)
		}
	}
	return paths
}

// Nested returns those of the paths that lie inside a record. A statement writes a record whole, and leaves any other column alone.
func Nested(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !strings.Contains(path, ".") })
}

// Comparable returns the declared columns that a stored table has with the same type.
func Comparable(declared, stored schema.Schema) schema.Schema {
	return declared.Without(func(f schema.Field) bool {
		have, found := stored.Find(f.Name)
		return !found || have.Type != f.Type
	})
}
