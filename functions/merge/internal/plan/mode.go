package plan

import (
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Mode is all that Merge does differently for one mode than for another. Package mode has a file for each.
type Mode interface {
	// Choose returns the work of the next batch. Without any it returns the step that must come first, or nil if there is nothing to do.
	Choose(f *Facts) (*Work, Step)
	// Safeguards lists the rules by which its deliveries are held.
	Safeguards() []config.Safeguard
	// Refuses says why a file must not take the place of what its name has given the table, if it must not.
	Refuses(o Overwrite) (private.Text, bool)
	// Place decides which of an object's new generations are loaded and which stored rows go. It returns the object's record then.
	Place(source *config.Source, o Object) (ledger.Record, Rows)
	// Write adds the jobs that write a draft's rows, or returns the step that must come first.
	Write(d *Draft) Step
	// Reach says what those jobs read of the table.
	Reach(source *config.Source, state ledger.State) Reach

	// SkipsOlder reports whether Choose finds the newest files in the bucket itself, so that a sweep can record older ones unread.
	SkipsOlder() bool
	// WatchesDeletions reports whether each sweep must list the whole bucket.
	WatchesDeletions() bool

	// Stored returns the generations of an object whose rows the table may have.
	Stored(record ledger.Record) []ledger.Version
	// GivesBack reports whether a rebuilt table has a stored file's rows, or what rightly takes their place.
	GivesBack(file landing.File, rebuilt Rebuilt) bool
	// LostAdopted is the query that counts the stored rows without provenance which a rebuilt table does not give back.
	LostAdopted(stored statement.Lake, rebuilt schema.TableID, hasProvenance bool) warehouse.Job
	// OutlivesFile reports whether a file still counts once it has left the bucket: a held one is kept,
	// and rejected rows may be loaded from their error records.
	OutlivesFile() bool
	// Uncovers reports whether a generation is read again when a newer one of its name is retracted.
	Uncovers(earlier ledger.Version) bool
	// Reread says what else a repair must read.
	Reread(s Survey) Rereading
	// Adopt works out the ledger of a table that Freshet takes over.
	Adopt(a *Adoption) error
}

// Work is what a batch is composed from. The facts have the shards of all its objects.
type Work struct {
	Files []ledger.BatchFile
	// Deliveries are those of the files that show the feed to be alive.
	Deliveries []ledger.Delivery
	// Ended lists the objects whose rows and open errors end, because they have left a mirror or a snapshot.
	Ended []ledger.Place
	// Snapshots are those that the files make up, oldest first. Whole says that the last takes the place of all the table's rows.
	Snapshots []ledger.Snapshot
	Whole     bool
	// Refills says that the files are done, and are read again only for their rows.
	Refills bool
	// Holds, if set, takes the place of the state's. Held are added to those.
	Holds *ledger.Holds
	Held  []ledger.Hold
	// ShrinksTo and ShrinkAccepted become the state's.
	ShrinksTo      *int64
	ShrinkAccepted bool
	// Lessons are those of the deliveries that have passed.
	Lessons Lessons
	// Blank has, for each delivery that has passed, the usual columns that have no value in it. It goes by the id of its last file.
	Blank map[string][]string
}

// Overwrite is a file, and what is known of the other generations of its name.
type Overwrite struct {
	File ledger.Screened
	// Record is its record for the table being filled, and LakeRecord that for the lake table if this is another.
	Record, LakeRecord ledger.Record
	// Beside are the other generations that the same batch would load.
	Beside []ledger.Screened
}

// Object is one name in a batch.
type Object struct {
	Name string
	// After is the record Before, with a version for each of the batch's generations.
	Before, After ledger.Record
	// Offered are those of the generations that are fit to load.
	Offered []ledger.Screened
	Ended   bool
}

// Rows is what a batch does to the rows of a table.
type Rows struct {
	Loaded []ledger.Screened
	// Replaced are the generations whose stored rows go. Kept are the loaded ones of which the table may have rows already.
	Replaced, Kept []landing.Object
	// Region has all of those rows, stored and new.
	Region schema.Region
}

// Reach is what a batch reads of its table.
type Reach int

// The reaches.
const (
	// OwnPartitions are those of the batch's rows.
	OwnPartitions Reach = iota
	// FoundPartitions also has those that hold the batch's keys, which may be any.
	FoundPartitions
	// NewRows is nothing of a table without partitions, unless a file is replaced.
	NewRows
	// WholeTable is all of a table without partitions.
	WholeTable
	// WholeSnapshot is only what it replaces, which costs nothing if that is all of the table.
	WholeSnapshot
)

// RegionOf is where a file's rows lie.
func RegionOf(source *config.Source, file ledger.Screened) schema.Region {
	if source.PartitionBy == "" || file.Rows > 0 && file.Partitions.Len() == 0 { // A computed column may not have been evaluated.
		return schema.Anywhere()
	}
	return schema.Within(file.Partitions)
}
