package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
)

// This file works out the ledger of a table that Freshet takes over.

// ErrUnattributed says that a mode cannot take over rows whose files it does not know.
// The table is then built again, and swapped in if no row would go.
var ErrUnattributed = errors.New("the table holds rows without provenance")

// NotAdoptable is the code of a refusal to adopt.
const NotAdoptable finding.Code = "not_adoptable"

// Found is what an adoption has found in the table and the bucket.
type Found struct {
	// Origins are those of the rows that Freshet loaded. Unattributed says that there are others.
	Origins      []statement.Origin
	Unattributed bool
	// OfChanges are the origins in the table of changes of a history of snapshots.
	OfChanges []statement.Origin
	// Days has each dt of those others, in order. It is nil if the table has no such column, or any row has no value in it.
	Days []civil.Date
	// Written is when rows were last written to the table.
	Written time.Time
	// Through is the last day whose files the user says that it holds, or zero.
	Through civil.Date
	Bucket  landing.Listing
	// Earlier is the ledger until now, if there is one.
	Earlier ledger.Shards
}

// Adoption is the batch that adopts a table, while its mode fills in the new ledger.
type Adoption struct {
	*Draft
	Found
}

// Adopt returns that batch. The facts must have no shards.
func (f *Facts) Adopt(found Found) (*ledger.Batch, error) {
	a := &Adoption{f.newDraft(ledger.AdoptBatch, nil), found}
	a.Batch.After = f.State().Adopting(a.Batch, f.Source, f.Life.Table)
	a.Batch.After.AdoptedRows = found.Unattributed
	return a.Batch, f.Mode.Adopt(a)
}

// CheckAdoptable refuses a table that does not match the configuration, as far as its metadata and the state can tell.
func CheckAdoptable(source *config.Source, state ledger.State, table Table) error {
	id := source.LakeID
	if table.Stored.Type != bigquery.RegularTable {
		return cloud.Permanentf("%s is not an ordinary table, so rows cannot be merged into it; set table to another name", id)
	}
	// The partitioning can be seen in the table. Nothing in it shows which settings chose its rows.
	state.Shape.PartitionBy, state.Shape.PartitionGrain = source.PartitionBy, source.PartitionGrain
	if changes := state.Changes(source); len(changes) > 0 && state.Table == id && statement.HasProvenance(table.Stored) {
		return finding.Error{Code: NotAdoptable, Cause: fmt.Sprintf("%s cannot be adopted, because %s since Freshet loaded its rows", id, strings.Join(changes, ", and ")),
			Remedy: finding.Remedy{Text: "undo the change and adopt it, or run {other}", Other: finding.NewCommand("rebuild", source.Name)}}
	}
	obstacles, stored := table.Obstacles, schema.FromBigQuery(table.Stored.Schema)
	for _, name := range source.Key {
		if stored.Index(name) < 0 {
			obstacles = append(obstacles, "it lacks the key column "+name)
		}
	}
	if len(obstacles) > 0 {
		return finding.Error{Code: NotAdoptable, Cause: fmt.Sprintf("%s cannot be adopted, because %s", id, strings.Join(obstacles, ", and ")),
			Remedy: finding.Remedy{Text: "make the configuration match it ({other} writes one that does)", Other: finding.NewCommand("init", "--from-table", id.String())}}
	}
	return nil
}

// Seed adds a version to the new ledger.
func (a *Adoption) Seed(file landing.File, version ledger.Version) {
	at := ledger.PlaceOf(file)
	record := a.record(at).With(version)
	record.Forgot = a.Earlier.Record(at).Forgot
	a.edit(at, record)
	a.Batch.After.Unprofiled = a.Batch.After.Unprofiled || version.Taught == 0
}

// SeedOrigins counts the files that the table has rows of as merged. It leaves out a retracted file, whose rows are
// then removed, and a file that mergeAgain chooses by its version in the earlier ledger.
func (a *Adoption) SeedOrigins(mergeAgain func(landing.File, ledger.Version) bool) {
	for _, origin := range a.Origins {
		file := a.Place(origin.Object())
		version, known := a.Earlier.Record(ledger.PlaceOf(file)).Version(file.Generation)
		if !known {
			version, _ = a.record(ledger.PlaceOf(file)).Version(file.Generation)
			version = ledger.Version{Generation: file.Generation, Uploaded: file.Uploaded, Status: ledger.Merged, Batch: a.Batch.Number, Rows: version.Rows + origin.Count}
			version.Counts = ledger.Counts{Read: version.Rows, Unsplit: version.Rows}
		}
		if version.Status != ledger.Retracted && !mergeAgain(file, version) {
			a.Seed(file, version)
		}
	}
}

// MayBeOlder reports whether a restored table may lack rows that a repair has since added from the file.
// Merging it again doubles nothing.
func (a *Adoption) MayBeOlder(file landing.File, version ledger.Version) bool {
	return version.Reread > 0 && a.IsLive(file.Object)
}

// IsLive reports whether the bucket lists the generation.
func (a *Adoption) IsLive(object landing.Object) bool {
	i, listed := slices.BinarySearchFunc(a.Bucket.Files, object.Name, func(file landing.File, name string) int { return strings.Compare(file.Name, name) })
	return listed && a.Bucket.Files[i].Generation == object.Generation
}

// SeedHolds records where the table has the rows of each file.
func (a *Adoption) SeedHolds() {
	for _, origin := range a.Origins {
		at, region := ledger.PlaceOf(a.Place(origin.Object())), statement.RegionOf(a.Source, statement.Day{Day: origin.Day})
		record := a.record(at)
		if len(record.Stored) > 0 {
			region = region.Union(record.Region)
		}
		record.Stored, record.Region = slices.Compact(slices.Sorted(slices.Values(append(record.Stored, origin.Generation.Int64)))), region
		a.edit(at, record)
	}
}

// Carry takes over the chosen versions of the earlier ledger, and reports whether there were any.
func (a *Adoption) Carry(chosen func(landing.File, ledger.Version) bool) (carried bool) {
	for at, record := range a.Earlier.All() {
		for _, version := range record.Versions {
			if file := a.Place(version.Object(at.Name)); chosen(file, version) {
				a.Seed(file, version)
				carried = true
			}
		}
	}
	return carried
}

// CarryStored takes over which generations of the chosen files have rows, where the lake table does not show that.
func (a *Adoption) CarryStored(chosen func(landing.File) bool) {
	for at, earlier := range a.Earlier.All() {
		if record := a.record(at); len(earlier.Stored) > 0 && len(record.Versions) > 0 && chosen(a.Place(landing.Object{Name: at.Name})) {
			record.Stored, record.Region = earlier.Stored, earlier.Region
			a.edit(at, record)
		}
	}
}

// CarryAdopted takes over what an earlier adoption has counted as loaded.
func (a *Adoption) CarryAdopted() bool {
	return a.Carry(func(_ landing.File, v ledger.Version) bool { return v.Status == ledger.Adopted })
}

// SeedDays counts the files of some days as loaded: by the day in their name, or without one by their upload.
func (a *Adoption) SeedDays(loaded func(civil.Date) bool) {
	files := a.Bucket.With(landing.Admitted)
	// A file that came after the table was last written cannot be in it. If all did, they were
	// moved here from elsewhere, and their times say nothing.
	isLate := func(file landing.File) bool { return file.Uploaded.After(a.Written) }
	timesTell := slices.ContainsFunc(files, func(file landing.File) bool { return !isLate(file) })
	var adopted []ledger.Delivery
	for _, file := range files {
		switch record := a.record(ledger.PlaceOf(file)); {
		case !loaded(a.DayOf(file)) || len(record.Versions)+len(record.Stored) > 0:
		case timesTell && isLate(file):
			a.Batch.Notes = append(a.Batch.Notes, fmt.Sprintf("merge %q, which was uploaded after the table was last written", file.Name))
		default:
			a.Seed(file, ledger.Version{Generation: file.Generation, Uploaded: file.Uploaded, Status: ledger.Adopted, Batch: a.Batch.Number})
			adopted = append(adopted, ledger.Unread(file))
		}
	}
	a.Batch.After.Arrivals = a.Batch.After.Arrivals.With(a.Config, a.Source, adopted)
}

// DayOf is the day in a file's name or, without one, that of its upload.
func (s Setup) DayOf(file landing.File) civil.Date {
	if s.Source.Dated() {
		return file.Day
	}
	return s.Config.Today(file.Uploaded)
}

// NeedsThrough is the refusal of a table of which Freshet cannot tell how far it has come.
func (a *Adoption) NeedsThrough(because string) error {
	return cloud.Permanentf("%s %s; give the last day that was loaded with --merged-through YYYY-MM-DD", a.Source.LakeID, because)
}
