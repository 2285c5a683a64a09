package plan

import (
	"maps"
	"reflect"
	"slices"

	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file works out which rows a repair is about. Its facts have every shard.

// MaxNamedFiles keeps the log entry and the parameters of a repair within BigQuery's limit on a request.
const MaxNamedFiles = 10_000

// Repair names what a reload, a replay or a retraction is about.
type Repair struct {
	Kind ledger.BatchKind
	// Orders are those that the tables do not obey yet, and Revision is that of the last.
	Orders   []ledger.Retraction
	Revision int64
	// Reread are the files that are read again. FromRecords are those that are gone, of which only the rejected rows are.
	Reread, FromRecords []landing.File
	// Outdated are files whose error records are resolved without reading anything.
	Outdated []landing.File
	Notes    []string
}

// Retracted returns the files whose rows go.
func (r Repair) Retracted() (files []landing.Object) {
	for _, order := range r.Orders {
		if !order.Undone {
			files = append(files, order.Object)
		}
	}
	return files
}

// Survey is what a mode needs to say what else a repair must read.
type Survey struct {
	Setup
	State ledger.State
	// Shards is the ledger once it has the repair's orders, and Before as it stands.
	Shards, Before   ledger.Shards
	Retracted, Named []landing.File
	// Region is where the named rows lie. HasRows says that the tables have any.
	Region  schema.Region
	HasRows bool
}

// Rereading is a mode's answer.
type Rereading struct {
	// Rivals are the files that may hold earlier versions of the named rows.
	Rivals []Done
	// Forgotten are objects of which generations that the ledger has forgotten may hold some too.
	Forgotten []landing.Object
	// Adopted says that rows without provenance may have been earlier versions too.
	Adopted bool
	// Choice is set if the trial chooses snapshots.
	Choice *Choice
}

// Choice is where such a trial starts.
type Choice struct {
	// From has one for each branch whose rows in the lake table it is about. The first snapshot there is measured against it.
	From ledger.Snapshots
	// Takes says which deliveries it reads, and RecordedDays are the history's other days.
	Takes        func(landing.Placement) bool
	RecordedDays ledger.RecordedDays
}

// Trial is what has come of reading a repair's files again.
type Trial struct {
	Rebuilt
	// Files has each as its batch took it, by id.
	Files  map[string]ledger.BatchFile
	Choice *Choice
	// Statement is nil if there was no trial, because no row changes.
	Statement *statement.Repair
	// Region has the rows of the named keys, in all tables.
	Region schema.Region
	// Erasures is the revision of the orders to erase when it began.
	Erasures int
	Scratch  []schema.TableID
	Cost     warehouse.Result
}

// replaced returns the trial's snapshots that are others than the table's. In any other branch, only the rows of the named files change.
func (f *Facts) replaced(t Trial) (others ledger.Snapshots) {
	if t.Choice == nil {
		return nil
	}
	wasHeldBack := map[string]bool{}
	for _, file := range t.Files {
		record, at := f.Shards.Record(file.Place()), f.Place(file.Object).Placement
		if _, known := record.Version(file.Generation); known && t.Snapshots.Has(at) && len(t.Records[file.Name].Stored) > 0 && !slices.Contains(record.Stored, file.Generation) {
			wasHeldBack[at.Branch] = true
		}
	}
	for _, from := range t.Choice.From {
		if chosen := t.Snapshots.Of(from.Branch); wasHeldBack[from.Branch] || chosen.Compare(f.State().Snapshots.Of(from.Branch)) != 0 || f.State().AdoptedRows {
			others = append(others, chosen)
		}
	}
	return others
}

func isOfAny(snapshots ledger.Snapshots, file landing.File) bool {
	return slices.ContainsFunc(snapshots, func(s ledger.Snapshot) bool { return s.Branch == file.Branch })
}

// replacesAll reports whether the trial's rows take the place of all that any table has.
func (f *Facts) replacesAll(t Trial) bool { return !f.Source.Accumulates() && len(f.replaced(t)) > 0 }

// taken returns the files whose records the repair takes from the trial.
func (f *Facts) taken(r Repair, t Trial) (files []ledger.BatchFile) {
	named, replaced := map[string]bool{}, f.replaced(t)
	for _, file := range slices.Concat(r.Reread, r.FromRecords) {
		named[file.ID()] = true
	}
	for _, id := range slices.Sorted(maps.Keys(t.Files)) {
		file := t.Files[id]
		record := f.Shards.Record(file.Place())
		_, known := record.Version(file.Generation) // A file that has landed meanwhile is left to its own batch.
		joinsHistory := f.Source.RecordsSnapshots() && file.Fate == ledger.Merged && len(t.Records[file.Name].Stored) > 0 && !slices.Contains(record.Stored, file.Generation)
		if named[id] || known && file.Fate != ledger.Superseded && (joinsHistory || isOfAny(replaced, f.Place(file.Object))) {
			files = append(files, file)
		}
	}
	return files
}

func (r Repair) isFromRecords(file ledger.BatchFile) bool {
	return slices.ContainsFunc(r.FromRecords, func(gone landing.File) bool { return gone.ID() == file.ID() })
}

// isReplayed reports whether only the file's rejected lines may be new to the table.
// That takes the same lines as before, which other settings may not cut the file into.
func (r Repair) isReplayed(file ledger.BatchFile, earlier ledger.Version) bool {
	return r.Kind != ledger.ReloadBatch && earlier.Status == ledger.Merged && file.Fate == ledger.Merged &&
		file.Rejected <= earlier.Counts.Rejected && hasSameLines(file, earlier)
}

func hasSameLines(file ledger.BatchFile, earlier ledger.Version) bool {
	return file.Rows+file.Rejected+file.LetGo() == earlier.Rows+earlier.Counts.Rejected+earlier.LetGo
}

// Repaired is the lake as the repair's statements see it.
func (f *Facts) Repaired(r Repair, t Trial) statement.Lake {
	lake, stored := f.Lake(), f.Target().Stored
	// A reload or a retraction also looks for a row that someone has moved to another partition.
	if r.Kind == ledger.ReplayBatch {
		lake.Within = f.Confine(f.named(r), t.Files)
	}
	filledRetired := func(file landing.Object) bool {
		version, _ := f.Version(f.Place(file))
		return version.Batch < f.State().RetiredIn
	}
	if slices.ContainsFunc(r.Retracted(), filledRetired) { // Its values there must not stay on the rows that take its place.
		retired := schema.FromBigQuery(stored.Schema).Without(func(c schema.Field) bool { return !containsFold(f.State().Retired, c.Name) })
		lake.Columns = slices.Concat(lake.Columns, statement.Bare(retired))
	}
	return lake
}

func (f *Facts) named(r Repair) []landing.File {
	named := slices.Concat(r.Reread, r.FromRecords)
	for _, object := range r.Retracted() {
		named = append(named, f.Place(object))
	}
	return named
}

// Recut returns the files that today's settings cut into other lines. Without a key, their new rows cannot be matched with the stored ones.
func (f *Facts) Recut(r Repair, t Trial) (files []landing.Object) {
	for _, file := range f.taken(r, t) {
		earlier, _ := f.Shards.Record(file.Place()).Version(file.Generation)
		if len(f.Source.Key) == 0 && !r.isFromRecords(file) && earlier.Rows > 0 && !hasSameLines(file, earlier) {
			files = append(files, file.Object)
		}
	}
	return files
}

// Name says whose rows the repair is about, once the trial has the named files.
func (f *Facts) Name(r Repair, t Trial, s *statement.Repair) {
	s.Replaced, s.Read, s.Replayed = statement.Files{Objects: r.Retracted()}, statement.Files{}, nil
	if f.replacesAll(t) {
		s.Replaced.All, s.Read.All = true, true
		return
	}
	replaced := f.replaced(t)
	for at, record := range f.Shards.All() {
		if file := (landing.Object{Name: at.Name}); len(replaced) > 0 && isOfAny(replaced, f.Place(file)) && f.State().Snapshots.Has(f.Place(file).Placement) {
			for _, file.Generation = range record.Stored {
				s.Replaced.Objects = append(s.Replaced.Objects, file)
			}
		}
	}
	for _, file := range f.taken(r, t) {
		stored := f.Shards.Record(file.Place())
		earlier, _ := stored.Version(file.Generation)
		s.Read.Objects = append(s.Read.Objects, file.Object)
		if !r.isFromRecords(file) {
			s.Replaced.Objects = append(s.Replaced.Objects, file.Object)
		}
		// An uncovered generation without a key has no rows yet, so all of them are new.
		if len(replaced) == 0 && !r.isFromRecords(file) && r.isReplayed(file, earlier) && slices.ContainsFunc(f.Mode.Stored(stored), isGeneration(file.Generation)) {
			s.Replayed = append(s.Replayed, statement.Replayed{Object: file.Object, ReadAt: earlier.At})
		}
		for _, generation := range stored.Stored {
			if read := t.Records[file.Name].Stored; len(read) > 0 && !slices.Contains(read, generation) {
				s.Replaced.Objects = append(s.Replaced.Objects, landing.Object{Name: file.Name, Generation: generation})
			}
		}
	}
}

// Confine returns the partitions that have all rows of the keys of some files: as the ledger has them, and as a trial has read them.
func (f *Facts) Confine(files []landing.File, read map[string]ledger.BatchFile) schema.Region {
	if f.Mode.Reach(f.Source, f.State()) != OwnPartitions || f.State().Feed.LinksKeys() {
		return schema.Anywhere()
	}
	region := schema.Nowhere()
	for _, file := range files {
		record := f.Shards.Record(ledger.PlaceOf(file))
		for _, version := range f.Mode.Stored(record) {
			if _, isListed := version.Region.Partitions(); isListed {
				region = region.Union(version.Region)
			} else {
				region = region.Union(record.Region)
			}
		}
	}
	for _, file := range read {
		region = region.Union(RegionOf(f.Source, file.Screened))
	}
	return region
}

func isGeneration(generation int64) func(ledger.Version) bool {
	return func(v ledger.Version) bool { return v.Generation == generation }
}

// TrialSource is the source as a trial has it, with a scratch table in place of the lake table.
func (f *Facts) TrialSource() *config.Source {
	source := *f.Source
	source.LakeID = f.Scratch
	return &source
}

// CheckReady returns why the tables cannot be repaired or verified as they stand, if they cannot.
func (f *Facts) CheckReady() error {
	if err := f.CheckTarget(); err != nil {
		return err
	}
	unready := finding.Error{Code: NotReady, Remedy: finding.Remedy{Text: "run {next} first", Next: finding.NewCommand("sync", f.Source.Name)}}
	switch left := f.State().Unfinished; {
	case f.Target().Stored == nil || f.State().LacksCompanions(f.Source):
		unready.Cause = "Merge has yet to make its tables"
	case left != nil:
		unready.Cause = "Merge has yet to finish a " + string(left.Kind)
	default:
		return nil
	}
	return unready
}

// NotReady is the code of a command that must wait for a sync.
const NotReady finding.Code = "not_ready"

// Outdates reports whether a batch since the earlier facts has changed what a repair was prepared from.
func (f *Facts) Outdates(earlier *Facts, r Repair) bool {
	was, is := earlier.State(), f.State()
	if was.Epoch != is.Epoch || !was.HasSnapshotsOf(is) || was.Retractions != is.Retractions || f.Pending.Orders.Revision != max(r.Revision, is.Retractions) ||
		!slices.Equal(was.Columns, is.Columns) || (was.History == nil) != (is.History == nil) || is.Unfinished != nil || f.hasNewValuesToErase(earlier) {
		return true
	}
	return slices.ContainsFunc(f.named(r), func(file landing.File) bool {
		return !reflect.DeepEqual(earlier.Shards.Record(ledger.PlaceOf(file)), f.Shards.Record(ledger.PlaceOf(file)))
	})
}

func (f *Facts) hasNewValuesToErase(earlier *Facts) bool {
	return f.Pending.Erasures.Due(earlier.Pending.Erasures.Revision()).NameValues()
}
